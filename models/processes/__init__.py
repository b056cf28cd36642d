"""How data get spoiled: one file a process."""

from inlier.models.processes.coin import Coin, Index

__all__ = ["Coin", "Index"]

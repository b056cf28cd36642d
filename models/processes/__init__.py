"""How data get spoiled: the interface of each site in `base`, and one file a process."""

from inlier.models.processes.coin import Coin
from inlier.models.processes.index import Index

__all__ = ["Coin", "Index"]

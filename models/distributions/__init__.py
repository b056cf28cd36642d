"""PyMC distributions: `CoinFlip`, `OneInlier`, and the few that the zoo needs. Importing any of them imports PyMC."""

from inlier.models.distributions.contaminated import CoinFlip, CoinFlipRV, OneInlier, OneInlierRV

__all__ = ["CoinFlip", "CoinFlipRV", "OneInlier", "OneInlierRV"]

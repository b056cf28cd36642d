"""The Laplace approximation: a normal distribution with the posterior's mode and curvature."""

import numpy as np

from inlier.inference.optimize.curvature import covariance_root
from inlier.models.aliases import Array, Objective
from inlier.models.wording import setting

MAX_SIZE = 5000


def laplace(objective: Objective, mode: Array, *, draws: int, chains: int, rng: np.random.Generator) -> Array:
    """Independent draws, of shape (chain, draw, size), around a mode of the unconstrained log density."""
    if mode.size > MAX_SIZE:
        raise ValueError(
            f"The Laplace approximation needs a full covariance matrix, and {mode.size:,} parameters are too many for "
            f"that (the limit is {MAX_SIZE:,}). Use {setting(method='map')} or {setting(method='nuts')}."
        )
    root = covariance_root(objective, mode)
    if root is None:
        raise ValueError(
            "The Laplace approximation does not exist here: the log posterior does not curve downward in every "
            "direction at the best point found. A parameter may be unidentified or have no finite mode. Use a "
            f"tighter prior, or {setting(method='nuts')}."
        )
    return mode + rng.standard_normal((chains, draws, mode.size)) @ root.T

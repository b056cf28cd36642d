"""A coin on each group's random effects.

effects ~ the groups' normal distribution, or with a small chance a wide Student-t
"""

import math

import numpy as np
from scipy.special import expit

from inlier.models.aliases import Array

DOF, WIDENING = 2.0, 4.0
RATE_PRIOR = 1.0, 19.0
LOG_WIDE_OVER_NORMAL = math.lgamma((DOF + 1) / 2) - math.lgamma(DOF / 2) + math.log(math.sqrt(2 / DOF) / WIDENING)
"""Of their densities at 0."""


def chance_of_tails(log_odds: Array, z: Array) -> Array:
    """For standard effects of shape (..., column, group)."""
    log_ratio = LOG_WIDE_OVER_NORMAL + z**2 / 2 - (DOF + 1) / 2 * np.log1p(z**2 / (DOF * WIDENING**2))
    return expit(log_odds + log_ratio.sum(axis=-2))

"""The odds that a whole row is junk. There are two kinds: scrambled rows, and rows from somewhere else."""

import numpy as np
from scipy.special import expit, logit

from inlier.inference.auditing.cell_coins import log_student
from inlier.inference.auditing.warping import straight_warp
from inlier.models.aliases import Array
from inlier.models.column_summary import robust_sd

_PRIOR_RATE = 0.002
_PRIOR_ROWS = 200
_MOST_LEARNED_RATE = 0.1
_KEPT_SHARE = 0.75
_SHRINKAGE = 0.25
_FARTHEST_CELL = 8.0
_LEAST_COLUMNS = 3
_STILL_GOOD = 0.97
"""More remote rows than this leaves are a part of the population, and set the scale."""


def log_background(z: Array) -> Array:
    """A scrambled row's cell, on the warped scale: from its column's margin, or wider."""
    return np.logaddexp(log_student(z**2, 8.0) + np.log(0.85), log_student((z / 4) ** 2, 1.0) + np.log(0.15 / 4))


def log_remoteness(numbers: Array, trained: Array) -> Array:
    """The log likelihood ratio that a row comes from elsewhere, from its robust distance in the table's own units.

    Normalising warps would hide just this, since they draw a long tail in. Good rows' log distances are taken to be
    Student-t, and those of strangers to be spread far more widely.
    """
    z = np.column_stack([straight_warp(column[trained]).forward(column) for column in numbers.T])
    z = np.clip(z, -_FARTHEST_CELL, _FARTHEST_CELL)
    sample = core = z[trained]
    for _ in range(6):
        mean, covariance = core.mean(0), np.atleast_2d(np.cov(core.T, bias=True))
        size = max(np.trace(covariance) / len(covariance), 1e-3)
        precision = np.linalg.inv((1 - _SHRINKAGE) * covariance + _SHRINKAGE * size * np.eye(len(covariance)))
        distance = np.vecdot((sample - mean) @ precision, sample - mean)
        core = sample[distance <= np.quantile(distance, _KEPT_SHARE)]
    logs = np.log1p(np.vecdot((z - mean) @ precision, z - mean))
    logs -= np.median(logs)
    excess = logs / max(robust_sd(logs), np.quantile(logs, _STILL_GOOD) / 2, np.sqrt(2 / (len(mean) + 1)), 0.3)
    return np.minimum(excess, 0) - log_student(np.maximum(excess, 0) ** 2, 12.0) - np.log(20)


def junk_proba(log_scrambled: Array, log_remote: Array, columns: int) -> Array:
    """From the two log likelihood ratios. The rate of scrambled rows is learned."""
    # With one or two columns a junk row cannot be told from a bad cell, and the cell is the more useful finding.
    if columns < _LEAST_COLUMNS:
        return np.minimum(expit(logit(_PRIOR_RATE) + log_remote), 0.1)
    rate = _PRIOR_RATE
    for _ in range(20):
        expected = expit(logit(rate) + log_scrambled).sum()
        rate = min((expected + _PRIOR_RATE * _PRIOR_ROWS) / (len(log_scrambled) + _PRIOR_ROWS), _MOST_LEARNED_RATE)
    return expit(np.logaddexp(logit(rate) + log_scrambled, logit(_PRIOR_RATE) + log_remote))

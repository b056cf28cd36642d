"""The odds that a whole row is junk. There are two kinds: scrambled rows, and rows from somewhere else."""

import numpy as np
from scipy.special import expit, logit

from inlier.inference.auditing.cell_coins import log_student
from inlier.inference.auditing.warping import straight_warp
from inlier.models.aliases import Array
from inlier.models.log_space import normalise
from inlier.models.priors.column_summary import robust_sd

_PRIOR_RATE = 0.005
_PRIOR_ROWS = 200
_MOST_STRANGERS_EXPECTED = 10
_MOST_LEARNED_RATE = 0.1
_KEPT_SHARE = 0.75
_SHRINKAGE = 0.25
_FARTHEST_CELL = 8.0
_LEAST_COLUMNS = 3
_JUNK_WIDTHS = (0.9, 1.6, 4.0)
_STILL_GOOD = 0.97
"""More remote rows than this leaves are a part of the population, and set the scale."""


def log_scrambled_density(z: Array, present: Array) -> Array:
    """A scrambled row's cells are independent, and on the warped scale as wide as their columns or wider."""
    widths = [((log_student((z / width) ** 2, 6.0) - np.log(width)) * present).sum(1) for width in _JUNK_WIDTHS]
    return normalise(np.array(widths))[0] - np.log(len(widths))


def log_distances(numbers: Array, trained: Array) -> Array:
    """Each row's robust distance from the bulk, over the median one. Warps would hide it, by drawing long tails in."""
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
    return logs - np.median(logs)


def far_group(logs: Array) -> Array:
    """The rows beyond a wide gap in the distances, if they are a minority."""
    ordered = np.sort(logs)[int(_KEPT_SHARE * len(logs)) - 1 :]
    gaps = np.diff(ordered)
    wide = np.flatnonzero(gaps > max(1.0, 1.5 * robust_sd(logs)))
    return logs > (ordered[wide[0]] if len(wide) else np.inf)


def log_remoteness(logs: Array, columns: int) -> Array:
    """The log likelihood ratio of coming from elsewhere: good rows' log distances are Student-t, strangers' wider."""
    excess = logs / max(robust_sd(logs), np.quantile(logs, _STILL_GOOD) / 2, np.sqrt(2 / (columns + 1)), 0.3)
    return np.minimum(excess, 0) - log_student(np.maximum(excess, 0) ** 2, 12.0) - np.log(20)


def scrambled_rate(log_scrambled: Array) -> float:
    rate = _PRIOR_RATE
    for _ in range(20):
        expected = expit(logit(rate) + log_scrambled).sum()
        rate = min((expected + _PRIOR_RATE * _PRIOR_ROWS) / (len(log_scrambled) + _PRIOR_ROWS), _MOST_LEARNED_RATE)
    return rate


def junk_proba(log_scrambled: Array, log_remote: Array, columns: int) -> Array:
    """From the two log likelihood ratios. The rate of scrambled rows is learned."""
    log_remote = log_remote + logit(min(_PRIOR_RATE, _MOST_STRANGERS_EXPECTED / len(log_remote)))
    # With one or two columns a junk row cannot be told from a bad cell, and the cell is the more useful finding.
    if columns < _LEAST_COLUMNS:
        return np.minimum(expit(log_remote), 0.1)
    return expit(np.logaddexp(logit(scrambled_rate(log_scrambled)) + log_scrambled, log_remote))

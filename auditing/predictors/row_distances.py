"""How far a good row lies from the bulk of the table, and how far each row does."""

import numpy as np

from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.warping import straight_warp
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd
from inlier.models.student_t import log_student

_SHRINKAGE = 0.25
_FARTHEST_CELL = 8.0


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
        core = sample[distance <= np.quantile(distance, SETTINGS.bulk_share)]
    logs = np.log1p(np.vecdot((z - mean) @ precision, z - mean))
    return logs - np.median(logs)


def far_group(logs: Array) -> Array:
    """The rows beyond a wide gap in the distances, if they are a minority."""
    ordered = np.sort(logs)[int(SETTINGS.bulk_share * len(logs)) - 1 :]
    gaps = np.diff(ordered)
    wide = np.flatnonzero(gaps > max(1.0, 1.5 * robust_sd(logs)))
    return logs > (ordered[wide[0]] if len(wide) else np.inf)


def log_remoteness(logs: Array, columns: int) -> Array:
    """The log likelihood ratio of coming from elsewhere: good rows' log distances are Student-t, others' wider."""
    scale = max(robust_sd(logs), np.quantile(logs, SETTINGS.population_share) / 2, np.sqrt(2 / (columns + 1)), 0.3)
    excess = logs / scale
    return np.minimum(excess, 0) - log_student(np.maximum(excess, 0) ** 2, 12.0) - np.log(20)

"""Each cell's normal distribution given the rest of its row, when some of the row's cells are hidden."""

from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array
from inlier.models.families.missing_cells import Gaps


class Conditionals(NamedTuple):
    mean: Array
    variance: Array
    """Both are (row, column), given the row's other visible cells."""
    distance: Array
    """The squared Mahalanobis distance of each row's visible cells."""
    log_root: Array
    """Half the log determinant of their precision."""


def condition(z: Array, gaps: list[Gaps], mean: Array, precision: Array) -> Conditionals:
    residuals = z - mean
    for rows, columns in gaps:
        residuals[rows[:, None], columns] = 0
    score = residuals @ precision
    distance = np.vecdot(score, residuals)
    curvature = np.tile(precision.diagonal(), (len(z), 1))
    log_root = np.full(len(z), np.linalg.slogdet(precision)[1] / 2)
    hidden = []
    for rows, columns in gaps:
        block, cross = precision[columns[:, :, None], columns[:, None, :]], precision[columns]
        covariance, hidden_score = np.linalg.inv(block), score[rows[:, None], columns]
        fill = -(covariance @ hidden_score[..., None])
        distance[rows] += np.vecdot(hidden_score, fill[..., 0])
        score[rows] += (fill.mT @ cross)[:, 0]
        curvature[rows] -= ((covariance @ cross) * cross).sum(1)
        log_root[rows] -= np.linalg.slogdet(block)[1] / 2
        hidden.append((mean[columns] + fill[..., 0], covariance.diagonal(axis1=1, axis2=2)))
    variance = 1 / np.maximum(curvature, 1e-12)
    expected = z - score * variance
    for (rows, columns), (means, variances) in zip(gaps, hidden, strict=True):
        expected[rows[:, None], columns], variance[rows[:, None], columns] = means, variances
    return Conditionals(expected, variance, np.maximum(distance, 0), log_root)


def chunks(rows: Array, columns: int) -> list[Array]:
    """Pieces small enough for `condition`, even if nearly every cell is hidden."""
    return np.array_split(rows, max(1, len(rows) // max(64, min(4096, 2**23 // columns**2))))

"""How heavy a t's tails may be, on a table in some of whose directions the prior's floor sets the variance.

Rows lie much nearer the mean in such a direction than its variance says: beside a dummy's floor, a derived column, or
more columns than rows. Heavy tails would gain from that by narrowing the core, and inflate all the other variances.
"""

import numpy as np

from inlier.models.aliases import Array
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.gamma import LEAST_DOF
from inlier.models.priors.hyperparameters import Hyperparameters

_DOF_FOR_EACH_DIRECTION = 15.0
"""A direction inflates the others by about 1/dof."""
_FARTHEST = 6.0
_KEPT_SHARE = 0.9


def least_dof(x: Array, labels: Array | None, summary: ColumnSummary, hyper: Hyperparameters, full: bool) -> Array:
    """One number under a `full` covariance, and otherwise one a column."""
    labels = np.zeros(len(x), int) if labels is None else labels
    standard = np.clip(np.nan_to_num((x - summary.centre) / summary.scale), -1e4, 1e4)
    for label in np.unique(labels):
        standard[labels == label] -= np.median(standard[labels == label], axis=0)
    floor = hyper.least_variance(summary, len(x) / len(np.unique(labels))) / summary.scale**2
    if not full:
        variance = np.clip(standard, -_FARTHEST, _FARTHEST).var(0)
        return LEAST_DOF + _DOF_FOR_EACH_DIRECTION * floor / (variance + floor)
    kept = np.clip(standard, -_FARTHEST, _FARTHEST)
    for _ in range(2):  # Outliers would fill out the flat directions.
        centred = standard - kept.mean(0)
        squares = np.vecdot(centred @ _precision(kept, floor), centred)
        kept = standard[squares <= np.quantile(squares, _KEPT_SHARE)]
    return np.array(LEAST_DOF + _DOF_FOR_EACH_DIRECTION * (_precision(kept, floor).diagonal() @ floor))


def _precision(x: Array, floor: Array) -> Array:
    centred = x - x.mean(0)
    return np.linalg.pinv(centred.T @ centred / len(x) + np.diag(floor), hermitian=True)

"""Integrate missing cells out of a multivariate normal, for any number of patterns at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array
from inlier.models.log_space import LOG_2PI


class Gaps(NamedTuple):
    """Rows that miss the same number of cells, and for each its missing columns."""

    rows: Array
    columns: Array


def find_gaps(missing: Array) -> list[Gaps]:
    """`missing` is (column, row)."""
    if not missing.any():
        return []
    counts = missing.sum(0)
    groups = [np.flatnonzero(counts == count) for count in np.unique(counts[counts > 0])]
    return [Gaps(rows, np.nonzero(missing[:, rows].T)[1].reshape(len(rows), -1)) for rows in groups]


def fill_gaps(residuals: Array, precision: Array, gaps: list[Gaps]) -> tuple[Array, Callable[[Array], Array]]:
    """Put the conditional means into `residuals`, which is (class, column, row).

    Returns what to add to the filled rows' log density to get that of their present cells, and a function from
    the rows' weights to the scatter that the filling leaves out.
    """
    classes, side, row_count = residuals.shape
    for rows, columns in gaps:
        residuals[:, columns, rows[:, None]] = 0
    pull = precision @ residuals
    correction = np.zeros((classes, row_count))
    conditionals = []
    for rows, columns in gaps:
        block = precision[:, columns[:, :, None], columns[:, None, :]]
        covariance = np.linalg.inv(block)
        residuals[:, columns, rows[:, None]] = -(covariance @ pull[:, columns, rows[:, None], None])[..., 0]
        correction[:, rows] = (columns.shape[1] * LOG_2PI - np.linalg.slogdet(block)[1]) / 2
        conditionals.append(covariance)

    def unseen_scatter(weights: Array) -> Array:
        scatter = np.zeros((classes, side * side))
        for (rows, columns), covariance in zip(gaps, conditionals, strict=True):
            places = (columns[:, :, None] * side + columns[:, None, :]).ravel()
            for total, weighted in zip(scatter, weights[:, rows, None, None] * covariance, strict=True):
                total += np.bincount(places, weighted.ravel(), side * side)
        return scatter.reshape(classes, side, side)

    return correction, unseen_scatter

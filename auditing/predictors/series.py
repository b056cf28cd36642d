"""What a cell should be by its own group's other values, and above all by its neighbours in time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.core.table import Table
from inlier.models.aliases import Array
from inlier.models.student_t import student_weights

_DOF, _STEPS, _LEAST_ROWS, _MOST_ROWS = 4.0, 8, 30, 6_000
_LEAST_MOVES, _MOST_MOVING = 20, 0.6
_ROWS_IN_A_SPREAD = 6.0
"""The weight of the table's spread in a group's own."""


class Series(NamedTuple):
    order: Array
    """The rows that have a group and a time, by group and then by time."""
    group: Array
    time: Array | None

    @classmethod
    def of(cls, table: Table) -> "Series | None":
        if not (table.group or table.time):
            return None
        constant, time = np.zeros(len(table), int), table.time.x if table.time else None
        group = table.group.codes if table.group else constant
        order = np.lexsort((constant if time is None else time, group))
        known = (group >= 0) & (True if time is None else ~np.isnan(time))
        return cls(order[known[order]], group, time)


class SeriesPrediction(NamedTuple):
    mean: Array
    variance: Array
    neighbours: Array
    """The rows before and after that were used, as (2, row); −1 for none."""
    by_series: Array
    """Whether the group says more of the cell than its row does."""


def _neighbours(series: Series, visible: Array) -> Array:
    """For each row, the two visible rows before it and the two after it in its series, nearest first; or −1."""
    found = np.full((4, len(visible)), -1)
    seen = np.flatnonzero(visible[series.order])
    places = np.arange(len(series.order))
    before, after = np.searchsorted(seen, places, "left"), np.searchsorted(seen, places, "right")
    for side, at in enumerate((before - 1, after, before - 2, after + 1) if len(seen) else ()):
        rows = series.order[seen[at.clip(0, len(seen) - 1)]]
        valid = (at >= 0) & (at < len(seen)) & (series.group[rows] == series.group[series.order])
        found[side, series.order] = np.where(valid, rows, -1)
    return found


def _others_mean(group: Array, values: Array, visible: Array) -> tuple[Array, Array]:
    codes, counted = group + 1, np.where(visible, values, 0)
    others = (np.bincount(codes, visible)[codes] - visible) * (group >= 0)
    return (np.bincount(codes, counted)[codes] - counted) / np.maximum(others, 1), others


def _features(series: Series, values: Array, visible: Array, near: Array) -> list[Array]:
    level = _others_mean(series.group, values, visible)[0]
    if series.time is None:
        return [level]
    (before, after, earlier, later), time = near, series.time
    one = np.where(before >= 0, before, after)
    two = np.where(before < 0, later, np.where(after < 0, earlier, after))
    two = np.where(two < 0, one, two)
    width = time[two] - time[one]
    along = np.nan_to_num((time - time[one]) / np.where(width == 0, np.inf, width)).clip(-2, 1)
    line = values[one] + along * (values[two] - values[one])
    outer = (values[np.where(earlier >= 0, earlier, one)] + values[np.where(later >= 0, later, two)]) / 2
    return [level, line, values[one], np.where((earlier >= 0) & (later >= 0), outer, line)]


def _student_regression(design: Array, z: Array) -> tuple[Array, float]:
    weights = np.ones(len(z))
    for _ in range(_STEPS):
        weighted = design.T * weights
        gram = weighted @ design
        coef = np.linalg.solve(gram + 1e-8 * np.trace(gram) * np.eye(len(gram)), weighted @ z)
        squares = (z - design @ coef) ** 2
        variance = max(weights @ squares / weights.sum(), 1e-8) * len(z) / (len(z) - len(coef))
        weights = student_weights(squares / variance, _DOF)
    return coef, variance


def _stacked(
    series: Series, z: Array, mean: Array, variance: Array, visible: Array, learned: Array
) -> SeriesPrediction:
    """A regression on the row's prediction and the series' own, apart for a series' middle, first and last rows."""
    near = _neighbours(series, visible)
    columns = [*_features(series, z, visible, near), *_features(series, mean, visible, near), mean, np.ones(len(z))]
    others = _others_mean(series.group, z, visible)[1]
    if series.time is None:
        places, near = np.digitize(others, [1, 2, 5]), np.full((4, len(z)), -1)
    else:
        places = (near[0] >= 0) + 2 * (near[1] >= 0)
    stacked, spread, by_series = mean.copy(), variance.copy(), np.zeros(len(z), bool)
    for place in 1, 2, 3:
        rows = np.flatnonzero(places == place)
        trained = rows[visible[rows] & learned[rows]]
        # The last rows of a reference are not the last once a batch follows them.
        trained = (trained if len(trained) >= _LEAST_ROWS else rows[visible[rows]])[:: len(trained) // _MOST_ROWS + 1]
        if len(trained) < _LEAST_ROWS:  # As the two ends of a single series, which borrow from its middle.
            continue
        coef, scale = _student_regression(np.column_stack([one[trained] for one in columns]), z[trained])
        prediction = sum(weight * one[rows] for weight, one in zip(coef, columns, strict=True))
        by_row = _student_regression(np.column_stack([mean[trained], np.ones(len(trained))]), z[trained])[1]
        if scale < 0.8 * by_row:
            stacked[rows], spread[rows], by_series[rows] = prediction, scale, True
    # Some groups are steadier than others, and so are some stretches of time.
    squares = np.minimum((z - stacked) ** 2 / spread, 50) * 0.6
    own, count = _others_mean(series.group, squares, visible & by_series)
    spread *= np.where(by_series, (own * count + _ROWS_IN_A_SPREAD) / (count + _ROWS_IN_A_SPREAD), 1)
    return SeriesPrediction(stacked, spread, near[:2], by_series)


def variance_of_a_step(series: Series, z: Array, present: Array) -> float:
    """In a column that seldom changes, such as a price, compare each change with the other nonzero changes."""
    before = _neighbours(series, present)[0]
    rows = np.flatnonzero(present & (before >= 0))
    moves = z[rows] - z[before[rows]]
    moves = moves[moves != 0]
    return float(np.median(moves**2)) if _LEAST_MOVES <= len(moves) < _MOST_MOVING * len(rows) else 0.0


def predict_in_series(
    series: Series, z: Array, mean: Array, variance: Array, present: Array, learned: Array
) -> SeriesPrediction:
    """For one column on its warped scale, from what the rest of each row predicts: its `mean` and `variance`.

    A bad cell spoils its neighbours' predictions. So the worst cell of each stretch is hidden, and all is done again.
    """
    visible = present.copy()
    for _ in range(2):
        found = _stacked(series, z, mean, variance, visible, learned)
        squares = np.where(visible, (z - found.mean) ** 2, 0)
        surprise = np.append(squares / found.variance, 0)
        if series.time is None:
            worst = pd.Series(surprise[:-1]).groupby(series.group).transform("max").to_numpy()
        else:
            worst = surprise[_neighbours(series, visible)].max(0)
        visible &= ~((surprise[:-1] > 16) & (surprise[:-1] >= worst))
    return _stacked(series, z, mean, variance, visible, learned)

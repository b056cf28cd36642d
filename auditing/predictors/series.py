"""What a cell should be by its neighbours in its group and in time, under the model of `TimeSeries`.

    value = level + seasons + the other groups' course + noise + spikes and bursts

Without a time the level stands still, and a group's rows are taken in a random order. Where the rest of the row
predicts a column better, the series speaks only of the cells that it clearly excuses or accuses.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.optimize import nnls

from inlier.auditing.core.table import Table
from inlier.auditing.predictors.seasons import find_patterns
from inlier.auditing.predictors.trend import CANDIDATES, REACH, Course, Forecast, Shapes, forecast
from inlier.auditing.predictors.warping import Warp, straight_warp
from inlier.models.aliases import Array
from inlier.models.series.setting import knees
from inlier.models.series.story import CLEAR_ERROR
from inlier.models.student_t import log_student, student_weights

_DOF, _MEDIAN_SQUARE = 4.0, 0.55
"""Of a Student-t, and its median square."""
_LEAST_ROWS, _SAMPLE, _LEARNED = 20, 300, 4_000
_LONGEST_BURST = 8
"""What lasts longer is taken for two shifts, and a shift is no error."""
_ODD = 3.0
"""In sds."""
_LEAST_MOVES, _MOST_MOVING = 20, 0.6


class Series(NamedTuple):
    order: Array
    """The rows that have a group and a time, by group and then by time."""
    group: Array
    time: Array | None

    @classmethod
    def of(cls, table: Table) -> "Series | None":
        if not (table.group or table.time):
            return None
        group = table.group.codes if table.group else np.zeros(len(table), int)
        time = table.time.x if table.time else None
        within = np.random.default_rng(0).random(len(table)) if time is None else time
        order = np.lexsort((within, group))
        return cls(order[(group[order] >= 0) & ~np.isnan(within[order])], group, time)


class SeriesPrediction(NamedTuple):
    mean: Array
    variance: Array
    rounding: Array
    neighbours: Array
    """The rows before and after that were used, as (2, row); −1 for none."""
    by_series: Array
    """Whether the group says more of the cell than its row does."""


def _sample(places: Array, most: int) -> Array:
    """A sample. Every so many places might all be the same visit, or the same phase of a season."""
    return places if len(places) <= most else np.sort(np.random.default_rng(0).choice(places, most, replace=False))


def _explained(course: Course, stepped: Array) -> Array:
    """By a drift and the patterns. Their weights come from the steps up to the places `stepped`."""
    # No pattern counts against itself, but the drift may have either sign.
    design = np.column_stack([course.time, -course.time, *(find_patterns(course) if course.time.any() else ())])
    moves, steps = design[stepped] - design[stepped - 1], course.values[stepped] - course.values[stepped - 1]
    weights = np.zeros(design.shape[1])
    for _ in range(6):
        squares = (steps - moves @ weights) ** 2
        roots = np.sqrt(student_weights(squares / (np.median(squares) / _MEDIAN_SQUARE + 1e-12), _DOF))
        weights = nnls(moves * roots[:, None], steps * roots)[0]
    return design @ weights


def _fit(errors: Array, variance: Array, floor: Array | float) -> tuple[Array, Array]:
    """The factor that the variances need, and the mean log density with it, along the last axis."""
    scale = np.median(errors**2 / variance, axis=-1, keepdims=True) / _MEDIAN_SQUARE + 1e-12
    variance = scale * variance + floor
    return scale[..., 0], (log_student(errors**2 / variance, _DOF) - np.log(variance) / 2).mean(-1)


class _Model(NamedTuple):
    fit: float
    """The mean log density of held-out values, on the column's own scale."""
    warp: Warp
    course: Course
    shapes: Shapes
    scale: float
    floor: Array
    """The variance of rounding."""


def _best_model(course: Course, warp: Warp, step: Array, stepped: Array) -> _Model:
    """On one scale. Values are held out and predicted from both sides, and from one, as a series' ends must be.

    `step` is the sd of rounding, and `stepped` the places to learn from, which follow another value of their group.
    """
    z, log_slope, sample = warp.forward(course.values), warp.log_slope(course.values), _sample(stepped, _SAMPLE)
    course, floor = course._replace(values=z), (step * np.exp(log_slope)) ** 2
    course = course._replace(values=z - _explained(course, _sample(stepped, _LEARNED)))
    before, after = course.sides(CANDIDATES, sample, np.arange(len(z)))
    found = (forecast(CANDIDATES, information) for information in (before, before + after))
    (_, ahead), (scales, between) = (_fit(one.error, one.variance, floor[sample]) for one in found)
    fits = (ahead + between) / 2 + log_slope[sample].mean()
    best = np.unravel_index(fits.argmax(), fits.shape)
    shapes = Shapes(*(one[best].item() for one in np.broadcast_arrays(*CANDIDATES)))
    return _Model(fits[best], warp, course, shapes, scales[best].item(), floor)


def _on_the_best_scale(course: Course, warp: Warp, step: Array, stepped: Array) -> _Model:
    """The warp that suits a column's histogram may bend a straight trend, so a line and a logarithm are tried too."""
    end = stepped[:_LEARNED][-1] + 1
    first, logarithms = Course(*(one[:end] for one in course)), knees(course.values)[2:]
    warps = dict.fromkeys([warp, straight_warp(course.values), *(Warp(0.0, knee) for knee in logarithms)])
    best = max((_best_model(first, one, step[:end], stepped[:_LEARNED]) for one in warps), key=lambda one: one.fit)
    return best if end == len(step) else _best_model(course, best.warp, step, stepped)


def _events(course: Course, errors: Array, variances: Array, by_row: Array) -> Array:
    """A mask of the spikes and bursts, which would spoil their neighbours' predictions.

    The errors are those from before, from after and from both. A burst ends with about the leap that it began with.
    """
    surprise = errors**2 / variances
    entered, left, hidden = surprise > CLEAR_ERROR**2
    # Among values that contradict each other, the rows help to say which is wrong.
    odd, blame = np.flatnonzero(hidden), np.append(surprise[2] + by_row, 0)
    hidden[odd] = blame[odd] >= blame[course.near(odd, np.arange(len(hidden)))].max((0, 1))
    firsts, lasts = np.flatnonzero(entered), np.append(np.flatnonzero(left), len(left) + _LONGEST_BURST)
    for first, last in zip(firsts, lasts[np.searchsorted(lasts, firsts)], strict=True):
        if last - first < _LONGEST_BURST and course.group[first] == course.group[last]:
            hidden[first : last + 1] |= 0.5 < errors[0, first] / errors[1, last] < 2
    return hidden


def _held_out(model: _Model, by_row: Array, row_surprise: Array, row_variance: Array) -> tuple[Forecast, Array]:
    """Each value's forecasts with the events hidden, and the places that are not."""
    course, places = model.course, np.arange(len(by_row))
    found = Forecast(*(fields := course.forecasts(model.shapes, places, places)))
    hidden = _events(course, found.error, found.local_variance(model.scale) + model.floor, row_surprise)
    touched, seen = np.flatnonzero(maximum_filter1d(hidden, 2 * REACH + 1)), np.flatnonzero(~hidden | hidden.all())
    fields[..., touched] = course.forecasts(model.shapes, touched, seen)
    # What the rest of the row bears out, as when sales and takings leap together, is no error. A row whose
    # other cells are missing or hidden predicts vaguely, and bears out nothing.
    is_sharp = row_variance < _ODD**2 * np.median(row_variance)
    odd = np.flatnonzero(is_sharp & (found.error[2] ** 2 > _ODD**2 * found.local_variance(model.scale)[2]))
    error, borne_out = found.error[2, odd], course._replace(values=by_row).forecasts(model.shapes, odd, seen)[0, 2]
    found.error[2, odd] = np.median([error, error - borne_out, 0 * error], axis=0)
    return found, seen


def predict_in_series(
    series: Series, warp: Warp, z: Array, by_row: SeriesPrediction, present: Array, learned: Array
) -> SeriesPrediction:
    """For one column on its warped scale."""
    rows = series.order[present[series.order]]
    if len(stepped := np.flatnonzero((np.diff(series.group[rows], prepend=-1) == 0) & learned[rows])) < _LEAST_ROWS:
        return by_row
    z, row_mean, row_variance, rounding = (one[rows] for one in (z, *by_row[:3]))
    x, time = warp.backward(z), np.zeros(len(rows)) if series.time is None else series.time[rows]
    gaps, moves = (one[stepped] - one[stepped - 1] for one in (time, z))
    row_surprise = (z - row_mean) ** 2 / (row_variance + rounding)
    # In a column that seldom changes, such as a price, a change is compared with the other changes.
    if _LEAST_MOVES <= len(moves := moves[moves != 0]) < _MOST_MOVING * len(stepped):
        rounding = rounding + np.median(moves**2) / 2
    course = Course(series.group[rows], (time - time.min()) / (np.median(gaps[gaps > 0]) if gaps.any() else 1), x)
    model = _on_the_best_scale(course, warp, np.sqrt(rounding) / np.exp(warp.log_slope(x)), stepped)
    found, seen = _held_out(model, model.warp.forward(warp.backward(row_mean)), row_surprise, row_variance)

    # Back on the column's warped scale, each value lies as many sds from its prediction.
    error = np.copysign(np.maximum(np.abs(found.error[2]), 1e-6), found.error[2])
    mean = warp.forward(model.warp.backward(model.warp.forward(x) - error))
    stretch, used = ((z - mean) / error) ** 2, found.neighbours[2] > 0
    local, usual = stretch * found.local_variance(model.scale)[2], stretch * found.variance[2] * model.scale
    # The coin rescales the variance but not the rounding, and must not shrink what a shift or a wild spell adds.
    variance, rounding = np.minimum(local, usual), rounding + np.maximum(local - usual, 0)
    for is_end in found.neighbours[:2] == 0:  # Curves often start or end more wildly than they go on.
        if len(ends := np.flatnonzero(is_end & used)) >= _LEAST_ROWS / 2:
            variance[ends] *= max(_fit((z - mean)[ends], local[ends], 0.0)[0], 1)
    if not len(sample := _sample(np.flatnonzero(used & learned[rows]), _LEARNED)):
        return by_row
    own, rival = (
        _fit((z - centre)[sample], spread[sample], floor[sample])[1]
        for centre, spread, floor in ((mean, variance, rounding), (row_mean, row_variance, by_row.rounding[rows]))
    )
    if own < rival:  # A row can show that two of its cells disagree, and the series which of them is wrong.
        excused = (row_surprise > _ODD**2) & (np.abs(z - mean) < np.abs(z - row_mean) / 2)
        used &= excused | ((z - mean) ** 2 > CLEAR_ERROR**2 * (variance + rounding))
    near = course.near(np.arange(len(rows)), seen, 1)[:, 0]
    result = SeriesPrediction(*(one.copy() for one in by_row))
    for whole, part in zip(result, (mean, variance, rounding, np.where(near < 0, -1, rows[near]), used), strict=True):
        whole[..., rows[used]] = part[..., used]
    return result

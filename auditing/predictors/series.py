"""What a cell should be by its neighbours in its group and in time, under the model of `TimeSeries`.

    value = level + seasons + the other groups' course + the row's prediction + noise + spikes and bursts

Without a time the level stands still, and a group's rows are taken in a random order.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from inlier.auditing.core.table import Table
from inlier.auditing.predictors.trend import CANDIDATES, REACH, Forecast, Shapes, forecast, one_side
from inlier.models.aliases import Array
from inlier.models.series.seasons import usual_steps
from inlier.models.series.story import CLEAR_ERROR
from inlier.models.student_t import log_student, student_weights

_DOF, _MEDIAN_SQUARE = 4.0, 0.55
"""Of a Student-t, and its median square."""
_LEAST_ROWS, _SAMPLE, _CHUNK = 20, 400, 8_000
_SEASONS = (4, 7, 12, 24, 48, 52, 168, 365)
"""In usual steps."""
_LONGEST_BURST = 8
"""What lasts longer is taken for two shifts, and a shift is no error."""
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
        group, time = table.group.codes if table.group else np.zeros(len(table), int), table.time and table.time.x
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


class _Course(NamedTuple):
    """One column's values, by group and then by time, which is in usual steps."""

    group: Array
    time: Array
    values: Array

    def near(self, places: Array, seen: Array) -> Array:
        """The nearest among the places `seen`, as (side, neighbour, place); −1 for none."""
        steps = np.arange(REACH)[:, None]
        at = np.array([np.searchsorted(seen, places) - 1 - steps, np.searchsorted(seen, places, "right") + steps])
        found = seen.take(at, mode="clip")
        return np.where((at >= 0) & (at < len(seen)) & (self.group[found] == self.group[places]), found, -1)

    def sides(self, shapes: Shapes, places: Array, seen: Array) -> list[Array]:
        return [
            one_side(shapes, self.time[near] - self.time[places], self.values[near] - self.values[places], near >= 0)
            for near in self.near(places, seen)
        ]

    def forecasts(self, shapes: Shapes, places: Array, seen: Array) -> Array:
        """The fields of a `Forecast`, each from the values before, from those after, and from both."""
        found = np.empty((4, 3, len(places)))
        for start in range(0, len(places), _CHUNK):
            before, after = self.sides(shapes, places[start : start + _CHUNK], seen)
            found[..., start : start + _CHUNK] = forecast(shapes, np.stack([before, after, before + after], axis=1))
        return found


def _evenly(places: Array, most: int) -> Array:
    """A sample. Every so many places might all be the same visit, or the same phase of a season."""
    return places if len(places) <= most else np.sort(np.random.default_rng(0).choice(places, most, replace=False))


def _patterns(course: _Course) -> list[Array]:
    """The course of the seasons that the steps show, and that of the other groups. No value is in its own."""
    times, rank = np.unique(course.time, return_inverse=True)
    starts = np.diff(course.group, prepend=-1) != 0
    member, places, patterns = starts.cumsum() - 1, np.arange(len(rank)), []

    def lay_out(step: Array, length: int) -> tuple[Array, Array]:
        """The groups end to end, each on whole cycles: the places of the values, and the steps between them."""
        at = step + member * length * ((step.max() + 1) // length + 1)
        values = np.full(at[-1] + 1, np.nan)
        values[at] = course.values
        return at, np.diff(values, prepend=np.nan)

    def is_dense(step: Array) -> bool:
        return (member[-1] + 1) * step.max() < 4 * len(step) and (np.diff(step)[~starts[1:]] > 0).all()

    if is_dense(step := np.diff(times, prepend=times[0]).round().cumsum().astype(int)[rank]):
        steps = lay_out(step, 1)[1]
        signs = np.nan_to_num(np.sign(steps - np.nanmedian(steps)))
        lengths = [length for length in _SEASONS if 3 * length <= step.max() + 1]
        for length in lengths:
            if signs[length:] @ signs[:-length] > max(2 * np.sqrt(signs @ signs), 0.05 * signs @ signs):
                at, steps = lay_out(step, length)
                patterns.append(usual_steps(steps, length).cumsum()[at])
    # Each group is one cycle of a season: by the times if they share those, and else visit by visit.
    if member[-1] >= 2 and is_dense(step := rank if is_dense(rank) else places - places[starts][member]):
        at, steps = lay_out(step, step.max() + 2)
        patterns.append(usual_steps(steps, step.max() + 2).cumsum()[at])
    return patterns


def _explained(course: _Course, by_row: Array, stepped: Array) -> Array:
    """By a drift, the patterns and the row. Their weights come from the steps up to the places `stepped`."""
    design = np.column_stack([course.time, -course.time, by_row, *(_patterns(course) if course.time.any() else ())])
    moves, steps = design[stepped] - design[stepped - 1], course.values[stepped] - course.values[stepped - 1]
    weights = np.zeros(design.shape[1])
    for _ in range(6):
        squares = (steps - moves @ weights) ** 2
        roots = np.sqrt(student_weights(squares / (np.median(squares) / _MEDIAN_SQUARE + 1e-12), _DOF))
        weights = nnls(moves * roots[:, None], steps * roots)[0]
    return design @ weights


def _fit(errors: Array, variance: Array, floor: float) -> tuple[Array, Array]:
    """The factor that the variances need, and the mean log density with it, along the last axis."""
    scale = np.median(errors**2 / variance, axis=-1, keepdims=True) / _MEDIAN_SQUARE + 1e-12
    variance = scale * variance + floor
    return scale[..., 0], (log_student(errors**2 / variance, _DOF) - np.log(variance) / 2).mean(-1)


def _best_shapes(course: _Course, stepped: Array, floor: float) -> tuple[Shapes, float]:
    """Those that best predict values from the earlier ones, and their scale."""
    found = forecast(CANDIDATES, course.sides(CANDIDATES, stepped, np.arange(len(course.values)))[0])
    scales, fits = _fit(found.error, found.variance, floor)
    best = np.unravel_index(fits.argmax(), fits.shape)
    return Shapes(*(one[best].item() for one in np.broadcast_arrays(*CANDIDATES))), float(scales[best])


def _events(course: _Course, surprise: Array, by_row: Array) -> Array:
    """A mask of the spikes and bursts, which would spoil their neighbours' predictions.

    `surprise` is the squared, standardised error from before, from after and from both.
    """
    entered, left, hidden = surprise > CLEAR_ERROR**2
    # Among values that contradict each other, the rows help to say which is wrong.
    odd, blame = np.flatnonzero(hidden), np.append(surprise[2] + by_row, 0)
    hidden[odd] = blame[odd] >= blame[course.near(odd, np.arange(len(hidden)))].max((0, 1))
    firsts, lasts = np.flatnonzero(entered), np.append(np.flatnonzero(left), len(left) + _LONGEST_BURST)
    for first, last in zip(firsts, lasts[np.searchsorted(lasts, firsts)], strict=True):
        if last - first < _LONGEST_BURST and course.group[first] == course.group[last]:
            hidden[first : last + 1] = True
    return hidden


def predict_in_series(
    series: Series, z: Array, mean: Array, variance: Array, rounding: Array, present: Array, learned: Array
) -> SeriesPrediction:
    """For one column on its warped scale, from what the rest of each row predicts: its `mean` and `variance`."""
    result = SeriesPrediction(mean.copy(), variance.copy(), rounding.copy(), np.full((2, len(z)), -1), present & False)
    rows = series.order[present[series.order]]
    group, places = series.group[rows], np.arange(len(rows))
    follows = np.diff(group, prepend=-1) == 0
    if len(stepped := np.flatnonzero(follows & learned[rows])) < _LEAST_ROWS:
        return result
    time = np.zeros(len(rows)) if series.time is None else series.time[rows] - series.time[rows].min()
    gaps, moves = (one[stepped] - one[stepped - 1] for one in (time, z[rows]))
    course = _Course(group, time / (np.median(gaps[gaps > 0]) if gaps.any() else 1), z[rows])
    course = course._replace(values=z[rows] - _explained(course, mean[rows], _evenly(stepped, 10 * _SAMPLE)))
    floor = rounding[rows]
    # In a column that seldom changes, such as a price, a change is compared with the other changes.
    if _LEAST_MOVES <= len(moves := moves[moves != 0]) < _MOST_MOVING * len(stepped):
        floor = floor + np.median(moves**2) / 2
    least = float(np.median(floor))
    shapes, scale = _best_shapes(course, _evenly(stepped, _SAMPLE), least)

    fields = course.forecasts(shapes, places, places)
    found = Forecast(*fields)
    surprise = found.error**2 / (found.local_variance(scale) + floor)
    hidden = _events(course, surprise, ((z - mean) ** 2 / (variance + rounding))[rows])
    if not len(seen := np.flatnonzero(~hidden)):
        return result
    touched = np.flatnonzero(np.convolve(hidden, np.ones(2 * REACH + 1), "same"))
    fields[..., touched] = course.forecasts(shapes, touched, seen)

    error, spread, known = found.error[2], found.local_variance(scale)[2], found.neighbours[2] > 0
    sample = _evenly(np.flatnonzero(known & learned[rows]), 10 * _SAMPLE)
    factor, fit = _fit(error[sample], spread[sample], least)
    if not fit > _fit((z - mean)[rows[sample]], variance[rows[sample]], least)[1]:
        return result
    for side, is_last in enumerate(found.neighbours[:2] == 0):  # Curves often start or end more wildly than they go on.
        if len(ends := np.flatnonzero(is_last & known)) >= _LEAST_ROWS / 2:
            spread[ends] *= max(_fit(error[ends], spread[ends], least)[0] / factor, 1)
        at = (np.searchsorted(seen, places) - 1, np.searchsorted(seen, places, "right"))[side]
        result.neighbours[side, rows] = np.where(is_last, -1, rows[seen.take(at, mode="clip")])
    rows = rows[known]
    result.mean[rows], result.variance[rows] = z[rows] - error[known], factor * spread[known]
    result.rounding[rows], result.by_series[rows] = floor[known], True
    return result

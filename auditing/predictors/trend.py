"""A quick form of the model in `models/series/story.py`: a level and a slope that wander, and noise.

Each value is predicted from its few nearest neighbours only. So the Kalman filter takes a few steps, for all values at
once, from either side. The cycle is left out, since over so few steps it looks like a wandering level.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array
from inlier.models.series.story import FIRST_LEVEL_SD

REACH = 4
"""The neighbours on each side."""
_CHUNK = 8_000
_LONGEST_GAP = 1e3
"""In usual steps. The variance across a longer one would take the filter's digits."""
_NEIGHBOURS_IN_A_SPREAD = 4.0
"""The weight of the column's spread, beside that which a value's neighbours show."""


class Shapes(NamedTuple):
    """As the story has them, but `slope_size` is of the slope at the value that is predicted. They broadcast."""

    slope_share: Any
    level_share: Any
    slope_size: Any

    @property
    def noise(self) -> Any:
        return (1 - self.slope_share) * (1 - self.level_share)


_SHARES = np.array(list(product([0, 0.02, 0.2, 0.6, 0.95], [0, 0.3, 0.9])))
CANDIDATES = Shapes(_SHARES[:, :1], _SHARES[:, 1:], np.array([0.01, 0.3, 1, 3, 20])[:, None, None])


class Forecast(NamedTuple):
    """Variances and squares are in units of one step's variance."""

    error: Array
    variance: Array
    misfit: Array
    """The neighbours' own sum of squared, standardised errors."""
    neighbours: Array

    def local_variance(self, scale: Array | float) -> Array:
        """Where the neighbours disagree, as in a wild spell or across a shift, little is known of a value."""
        weight = _NEIGHBOURS_IN_A_SPREAD
        return self.variance * (weight * scale + self.misfit) / (weight + np.maximum(self.neighbours - 1, 0))


def one_side(shapes: Shapes, lags: Array, rises: Array, known: Array) -> Array:
    """What the neighbours on one side say of the level and slope. The sum of two sides is what both say.

    The arguments are (neighbour, value), nearest first: times and values less the value's own, and a mask. The result
    is a normal likelihood in information form: its precision, its linear terms, its squares and its count.
    """
    on_level = on_both = on_slope = level = slope = squares = np.zeros(())
    gaps = np.diff(lags, axis=0, prepend=0).clip(-_LONGEST_GAP, _LONGEST_GAP)
    for gap, rise, is_known in zip(gaps[::-1], rises[::-1], known[::-1], strict=True):
        weight = is_known / shapes.noise
        on_level, level, squares = on_level + weight, level + weight * rise, squares + weight * rise**2
        # Over the gap, the level wanders by itself, and then by half a gap of what the slope has wandered.
        wander = abs(gap) * ((1 - shapes.slope_share) * shapes.level_share + shapes.slope_share * gap**2 / 12)
        for variance, is_level in (wander, True), (abs(gap) * shapes.slope_share, False):
            a, b, linear = (on_level, on_both, level) if is_level else (on_both, on_slope, slope)
            gain = variance / (1 + variance * (a if is_level else b))
            on_level, on_both, on_slope = on_level - gain * a * a, on_both - gain * a * b, on_slope - gain * b * b
            level, slope, squares = level - gain * a * linear, slope - gain * b * linear, squares - gain * linear**2
            half = gap / 2
            on_slope = on_slope + half * (2 * on_both + half * on_level)
            on_both, slope = on_both + half * on_level, slope + half * level
    return np.array(np.broadcast_arrays(on_level, on_both, on_slope, level, slope, squares, known.sum(0)))


def forecast(shapes: Shapes, information: Array) -> Forecast:
    on_level, on_both, on_slope, level, slope, squares, count = information
    on_slope = on_slope + shapes.slope_size**-2.0
    variance = 1 / (np.maximum(on_level - on_both**2 / on_slope, 0) + FIRST_LEVEL_SD**-2)
    linear = level - on_both * slope / on_slope
    misfit = np.maximum(squares - slope**2 / on_slope - variance * linear**2, 0)
    return Forecast(-variance * linear, variance + shapes.noise, misfit, count)


class Course(NamedTuple):
    """One column's values, by group and then by time, which is in usual steps."""

    group: Array
    time: Array
    values: Array

    def near(self, places: Array, seen: Array, reach: int = REACH) -> Array:
        """The nearest among the places `seen`, as (side, neighbour, place); −1 for none."""
        steps = np.arange(reach)[:, None]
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

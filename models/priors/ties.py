"""Columns in which many cells share one value. A density can shrink onto that value, and call the rest outliers."""

from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.slips import NINES

_LEAST_SHARE = 0.1
_LEAST_TIED = 5
_LONE_ROWS, _LONE_SHARE = 2, 0.02
_OTHER_MAGNITUDE, _OTHER_MAGNITUDE_SHARE = 20.0, 0.05
_NINES_APART = 2.0
"""In sds of the other cells."""
_BOX_SDS = 5.0
_BOX_WIDTHS = 15.0


class Spike(NamedTuple):
    value: float
    share: float
    width: float
    """How far from it one must go to pass as many other cells, or half of them."""


def _commonest(values: Array) -> tuple[float, Array]:
    """With the sorted distances of the other cells from it."""
    distinct, counts = np.unique(values, return_counts=True)
    value = distinct[counts.argmax()]
    return value, np.sort(np.abs(values[values != value] - value))


def constant_but_for_exceptions(values: Array) -> float | None:
    """That constant, if the cells that differ are too few to be a level or a tail: one or two, or of another size."""
    value, distances = _commonest(values)
    are_lone = len(distances) <= min(_LONE_ROWS, _LONE_SHARE * len(values))
    are_few = len(distances) <= _OTHER_MAGNITUDE_SHARE * len(values)
    return value if are_lone or (are_few and 0 < _OTHER_MAGNITUDE * abs(value) < distances[0]) else None


def find_spike(values: Array, resolution: float) -> Spike | None:
    """A value that is far commoner than rounding would make it."""
    value, distances = _commonest(values)
    tied = len(values) - len(distances)
    if tied < max(_LEAST_SHARE * len(values), _LEAST_TIED) or constant_but_for_exceptions(values) is not None:
        return None
    width = distances[min(tied, len(distances) // 2)]
    is_rounding = width < 2.5 * resolution
    # The gap to a stand-in would otherwise pass for the good values' spread.
    stands_in = distances[0] > (_NINES_APART if value in NINES else _OTHER_MAGNITUDE) * distances.std() > 0
    return None if (is_rounding or stands_in) and tied < len(values) / 2 else Spike(value, tied / len(values), width)


def allowing_for_ties(summary: ColumnSummary, x: Array) -> ColumnSummary:
    """A spike counts as a coarse rounding, which floors the scale. A column of one value and exceptions is narrow."""
    centre, scale, noise, resolution, lower, upper = astuple(summary)
    for place, column in enumerate(x.T):
        if not len(values := column[~np.isnan(column)]):
            continue
        if (value := constant_but_for_exceptions(values)) is not None:
            resolution[place] = min(resolution[place], abs(value) or np.inf) / 100
            noise[place] = resolution[place] / np.sqrt(12)
            lower[place], upper[place] = value - _BOX_SDS * noise[place], value + _BOX_SDS * noise[place]
        elif spike := find_spike(values, resolution[place]):
            # The more cells tie, the further out the others are in sds, and the higher the floor must be.
            resolution[place] = max(resolution[place], spike.width * (1 + 3 * max(spike.share - 0.5, 0)))
            reach = _BOX_WIDTHS * spike.width
            lower[place], upper[place] = min(lower[place], spike.value - reach), max(upper[place], spike.value + reach)
    return ColumnSummary(centre, scale, noise, resolution, lower, upper)

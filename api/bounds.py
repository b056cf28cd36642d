"""The user's `bounds`, as the box that outliers are drawn from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.column_summary import ColumnSummary
from inlier.models.families.base import Box
from inlier.schema import Scalar, plain


def make_box(bounds: Any, names: list[Scalar], used: Array, summary: ColumnSummary) -> Box:
    """`names` are all the columns that `bounds` may speak of; `used` and `summary` are about those with a box."""
    if bounds is None:
        return Box(summary.lower, summary.upper)
    limits = np.zeros((2, len(names)))
    limits[:, used] = summary.lower, summary.upper
    if isinstance(bounds, Mapping):
        for name, pair in bounds.items():
            if plain(name) not in names:
                raise ValueError(f"bounds names the column {name!r}, which this model has no outliers in.")
            limits[:, names.index(plain(name))] = _limits(pair, 1)[:, 0]
    else:
        limits[:] = _limits(bounds, len(names))
    for place in used:
        if not (np.isfinite(limits[:, place]).all() and limits[0, place] < limits[1, place]):
            lower, upper = limits[:, place]
            raise ValueError(
                f"The bounds of column {names[place]!r} must be finite and rising, not {lower:g} to {upper:g}."
            )
    return Box(*limits[:, used])


def _limits(bounds: Any, columns: int) -> Array:
    """(lower, upper), each a number or one for each column; or one (lower, upper) pair for each column."""
    try:
        array = np.array(np.broadcast_arrays(*bounds), float)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.shape == (2,):
        return array[:, None]
    readings = [reading for reading in (array, array.T) if reading.shape == (2, columns)]
    if len(readings) == 2:
        readings = [reading for reading in readings if (reading[0] < reading[1]).all()] or readings[:1]
    if len(readings) == 2 and not isinstance(bounds, tuple | list):
        raise ValueError("A 2 x 2 array of bounds can be read two ways. Give a dict: {column: (lower, upper)}.")
    if not readings:
        raise ValueError(
            f"bounds must be (lower, upper), each a number or {columns} of them, or a dict of such pairs by column."
        )
    return readings[-1] if isinstance(bounds, list) else readings[0]

"""The user's `bounds`, as the box that outliers are drawn from."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.families.base import Box
from inlier.models.priors.column_summary import ColumnSummary
from inlier.tables.schema import Scalar, plain, shown


def make_box(
    bounds: Any, names: list[Scalar], used: Array, summary: ColumnSummary, discrete: Collection[Scalar] = ()
) -> Box:
    """`names` are all the columns that `bounds` may speak of; `used` and `summary` are about those in the model.

    The outliers of a `discrete` column are drawn from its categories, so it keeps its default.
    """
    if bounds is None:
        return Box(summary.lower, summary.upper)
    limits = np.zeros((2, len(names)))
    limits[:, used] = summary.lower, summary.upper
    numeric = np.array([name not in discrete for name in names])
    if isinstance(bounds, Mapping):
        for name, pair in bounds.items():
            if plain(name) not in names or plain(name) in discrete:
                raise ValueError(f"bounds names {shown(name)}, which is not a numeric column with outliers.")
            if (given := _as_array(pair, names)).shape != (2,):
                raise ValueError(f"The bounds of column {shown(name)} must be (lower, upper), not {shown(pair)}.")
            limits[:, names.index(plain(name))] = given
    else:
        np.copyto(limits, _for_all_columns(bounds, names), where=numeric)
    for place in used:
        lower, upper = limits[:, place].tolist()
        if not 0 < upper - lower < np.inf:
            raise ValueError(
                f"The bounds of column {names[place]!r} must be finite and rising, not {lower:g} to {upper:g}."
            )
    return Box(*limits[:, used])


def _as_array(bounds: Any, names: list[Scalar]) -> Array:
    """Empty if `bounds` is not made of numbers."""
    parts = [row for _, row in bounds.iterrows()] if isinstance(bounds, pd.DataFrame) else bounds
    try:
        return np.array(np.broadcast_arrays(*(_in_order(part, names) for part in parts)), float)
    except (TypeError, ValueError):
        return np.zeros(0)


def _in_order(part: Any, names: list[Scalar]) -> Any:
    """A Series over the columns, such as X.min(), goes by name."""
    if isinstance(part, pd.Series) and set(by_name := dict(zip(map(plain, part.index), part, strict=True))) == set(
        names
    ):
        return [by_name[name] for name in names]
    return part


def _for_all_columns(bounds: Any, names: list[Scalar]) -> Array:
    """From (lower, upper), each a number or one for each column; or from one (lower, upper) pair for each column."""
    array = _as_array(bounds, names)
    if array.shape == (2,):
        return array[:, None]
    readings = [reading for reading in (array, array.T) if reading.shape == (2, len(names))]
    if not readings:
        raise ValueError(
            f"bounds must be (lower, upper), each a number or {len(names)} of them, a list of {len(names)} "
            f"(lower, upper) pairs, or a dict of pairs by column; not {shown(bounds)}."
        )
    return readings[0] if len(readings) == 1 else _for_two_columns(bounds, array)


def _for_two_columns(bounds: Any, array: Array) -> Array:
    """Both forms are 2 × 2 here. The tuple is the (lower, upper); failing that, only one reading may be valid."""
    pairs_inside = any(isinstance(part, tuple) for part in bounds)
    if isinstance(bounds, tuple) != pairs_inside:
        return array.T if pairs_inside else array
    rising = [reading for reading in (array, array.T) if (reading[0] < reading[1]).all()]
    if len(rising) == 2 and not np.array_equal(array, array.T):
        raise ValueError("These 2 x 2 bounds can be read two ways. Give a dict: {column: (lower, upper)}.")
    return rising[0] if rising else array

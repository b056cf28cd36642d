"""The change of units that a finding's `expected` asks for."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from inlier.models.aliases import Array
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.numbers import parse_numbers

_FORM = re.compile(r"([×x*÷/:]?)\s*([\d.,][^()]*?)\s*(\(.*\))?", re.IGNORECASE)


def converted(numbers: Array, expected: Any) -> Array:
    """To 15 digits, so that 1.1 × 100 is 110."""
    text = str(expected).strip()
    found = _FORM.fullmatch(text)
    sign, digits = (found[1], found[2]) if found else ("", "")
    point, comma = (float(parse_numbers(pa.array([digits]), mark)[0]) for mark in ".,")
    # The audit writes its × and ÷ with a decimal point. A bare number was settled with the findings' others.
    if digits in ("1,000", "1.000"):
        point = 1000.0
    elif abs(point - comma) > 0 and "," in digits and sign not in ("×", "÷"):
        raise ValueError(f"{quoted(text)} could have a decimal mark or a thousands mark; write it without the comma")
    factor = comma if np.isnan(point) else point
    if not 0 < factor < np.inf:
        raise ValueError(f"{quoted(text)} is no factor; write one such as x1000, /2.54 or 0.01")
    results = numbers / factor if sign in ("÷", "/", ":") else numbers * factor
    return np.array([float(f"{number:.15g}") for number in results.tolist()])


def unconverted(number: float, expected: Any, column: Array) -> float:
    """A replacement in the units of a `column` that the audit converted by `expected` to judge it.

    The audit's guess is in the converted units. The user may have typed over it in the column's own: such a number
    is nearer to the column as it stands, and converting it back would take it beyond all of the column's cells.
    """
    own = float(f"{number / converted(np.ones(1), expected)[0]:.13g}")
    sizes = np.log(np.abs(column[np.isfinite(column) & (column != 0)]))
    if not len(sizes):
        return own
    as_typed, back = np.log(np.abs([number, own]))
    is_nearer = abs(as_typed - np.median(sizes)) < abs(back - np.median(sizes))
    return number if is_nearer and not sizes.min() <= back <= sizes.max() else own

"""Values and names inside a sentence."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

WITHHELD = "(ignored)"
"""What an output has in place of a cell of an ignored column."""


def said(value: Any, width: int = 40, digits: int = 10) -> str:
    if isinstance(value, float | np.floating):
        value = float(f"{value:.{digits}g}") if abs(value) < 10**digits else round(value, 2)
        return f"{value:,.15g}" if abs(value) >= 1e4 or value % 1 else f"{value:.15g}"  # A year has no comma.
    text = " ".join(str(value).split())
    text = text.removesuffix(" 00:00:00") if isinstance(value, datetime) else text
    return text if len(text) <= width else text[: width - 3] + "..."


def named(columns: Sequence[Any], most: int = 4) -> str:
    """As in "a, b and c"."""
    more = [f"{len(columns) - most} more"] if len(columns) > most else []
    names = [said(column) for column in columns[:most]] + more
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

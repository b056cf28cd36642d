"""A value as a reader sees it, in the findings, the report and the terminal alike."""

from typing import Any

import numpy as np
import pandas as pd

from inlier.printable import printable


def written(value: Any, width: int | None = 60) -> str:
    """A cell, name or class on one line. Nothing for a missing one, and 210 for 210.0."""
    if isinstance(value, tuple):
        return printable(", ".join(written(part, width) for part in value), width)
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{float(str(value)):.15g}"  # By way of text, or a 32-bit 0.1 would gain digits.
    return printable(value if width is None else str(value)[: width + 1], width)

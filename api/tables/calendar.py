"""Dates as days since 1970, and their parts."""

import numpy as np

from inlier.models.aliases import Array


def parts(days: Array) -> tuple[Array, Array, Array]:
    """Year, month and day of the month; NaN where the date is."""
    whole = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
    months = whole.astype("datetime64[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    gap = np.where(np.isnan(days), np.nan, 0)
    return year + 1970 + gap, month + 1 + gap, (whole - months).astype(np.int64) + 1 + gap


def from_parts(year: Array, month: Array, day: Array) -> Array:
    """NaN where the calendar has no such day."""
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, following = (
        start.astype("datetime64[D]").astype(np.int64) for start in (months, months + np.timedelta64(1, "M"))
    )
    return np.where(valid & (day <= following - first), first + day - 1, np.nan)


def swapped(days: Array) -> Array:
    """With day and month exchanged; NaN where that gives no other date."""
    year, month, day = parts(days)
    return np.where(month == day, np.nan, from_parts(year, day, month) + days % 1)

"""Read the times of a series, and count them in its usual steps."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.tables.calendar import from_parts
from inlier.tables.dates import are_packed_dates, read_dates

_DAYS_IN_A_YEAR = 365.25
_SEASONS = {
    "numbers": (),
    "months": (12,),
    "weekdays": (5, _DAYS_IN_A_YEAR * 5 / 7),
    "days": (7, _DAYS_IN_A_YEAR),
    "seconds": (86_400, 7 * 86_400, _DAYS_IN_A_YEAR * 86_400),
}
_SHORTEST_SEASON = 2


class Clock(NamedTuple):
    unit: str
    """One of `_SEASONS`. Days and months go by the calendar, so that neither their lengths nor summer time count."""
    step: float

    @classmethod
    def of(cls, times: pd.Index) -> "Clock":
        """`times` are distinct and in order."""
        if len(times) < 2:
            return cls("numbers" if pd.api.types.is_numeric_dtype(times) else "days", 1.0)
        unit = _unit(times)
        gaps = np.diff(_counted(times, unit))
        # Values that are missing make long gaps, but not the usual step longer.
        small, middle = np.quantile(gaps, [0.1, 0.5], method="lower")
        step = small if np.allclose(gaps / small, (gaps / small).round(), atol=0.05) else middle
        whole = (gaps / step).round()
        if np.allclose(gaps / step, whole, atol=0.2) and not np.allclose(gaps / step, whole, rtol=0, atol=1e-9):
            step = gaps.sum() / whole.sum()  # Times that jitter, or are rounded as 1949.083 is, must not drift.
        return cls(unit, float(step))

    def steps(self, times: pd.Index) -> Array:
        steps = _counted(times, self.unit) / self.step
        return (
            steps.round()
            if np.allclose(steps, steps.round(), rtol=0, atol=0.02) and np.diff(steps.round()).all()
            else steps
        )

    @property
    def seasons(self) -> tuple[float, ...]:
        """The day, the week and the year, in steps."""
        lengths = [length / self.step for length in _SEASONS[self.unit]]
        return tuple(
            float(round(one)) if abs(one - round(one)) < 0.01 else one for one in lengths if one >= _SHORTEST_SEASON
        )

    def after(self, times: pd.Index, count: int) -> pd.Index:
        ahead, dates = self.step * np.arange(1, count + 1), _as_dates(times)
        if self.unit == "numbers":
            later = pd.Index(times[-1] + (ahead.astype(int) if self.step % 1 == 0 else ahead))
        elif self.unit == "seconds":
            later = dates[-1] + pd.to_timedelta(ahead, "s")
        elif self.unit == "days":
            later = dates[-1].tz_localize(None) + pd.to_timedelta(ahead, "D")
            later = later.tz_localize(dates.tz, ambiguous=np.ones(count, bool), nonexistent="shift_forward")
        else:
            offset = pd.offsets.BDay() if self.unit == "weekdays" else _month(dates)
            later = pd.DatetimeIndex([dates[-1] + offset * round(steps) for steps in ahead])
        return (later.to_period(times.freq) if isinstance(times, pd.PeriodIndex) else later).rename(times.name)


def _month(dates: pd.DatetimeIndex) -> pd.DateOffset:
    """A month on, to the same place in it."""
    places = pd.offsets.MonthBegin(), pd.offsets.MonthEnd(), pd.offsets.BMonthBegin(), pd.offsets.BMonthEnd()
    return next((place for place in places if all(map(place.is_on_offset, dates))), pd.DateOffset(months=1))


def _as_dates(times: pd.Index) -> Any:
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times


def _unit(times: pd.Index) -> str:
    if pd.api.types.is_numeric_dtype(times):
        return "numbers"
    if isinstance(times, pd.TimedeltaIndex):
        return "seconds"
    dates = _as_dates(times).tz_localize(None)
    days = np.diff(_counted(dates, "days"))
    months = np.diff(_counted(dates, "months"))
    if months.all() and (np.abs(days - months * _DAYS_IN_A_YEAR / 12) < 5).all() and (days % 28).any():
        return "months"
    if (days % 1).any() or not days.all():
        return "seconds"
    return "weekdays" if dates.day_of_week.max() < 5 and np.median(days) == 1 and days.sum() > 7 else "days"


def _counted(times: pd.Index, unit: str) -> Array:
    """From the first."""
    dates = _as_dates(times)
    if unit == "numbers":
        return (times - times[0]).to_numpy(float)
    if unit == "seconds":
        return ((dates - dates[0]) / pd.Timedelta(seconds=1)).to_numpy(float)
    dates = dates.tz_localize(None)
    if unit == "months":
        return (12.0 * (dates.year - dates[0].year) + dates.month - dates[0].month).to_numpy(float)
    if unit == "weekdays":
        days = dates.to_numpy().astype("datetime64[D]")
        return np.busday_count(days[0], days).astype(float)
    return ((dates - dates[0]) / pd.Timedelta(days=1)).to_numpy(float)


def read_times(column: pd.Index) -> pd.Index:
    """Numbers, dates or periods. What is none of them is missing."""
    if isinstance(column, pd.CategoricalIndex):
        column = pd.Index(column.to_numpy(), name=column.name)
    if column.dtype == object:
        column = column.infer_objects()
    if isinstance(column, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return column
    if column.dtype.kind == "M":  # Arrow's.
        return pd.DatetimeIndex(column)
    codes, distinct = pd.factorize(column)
    if not len(distinct):
        return pd.Index(np.full(len(column), np.nan), name=column.name)
    numbers = pd.Index(pd.to_numeric(distinct.to_numpy(object), errors="coerce"))
    read = _from_numbers(numbers) if numbers.notna().mean() > 0.5 else _from_text(distinct)
    return (read.take(codes).where(codes >= 0) if (codes < 0).any() else read.take(codes)).rename(column.name)


def _from_numbers(numbers: pd.Index) -> pd.Index:
    """20240131 and 202401 are dates, since as numbers they would jump at the end of each month or year."""
    plain = numbers.to_numpy(float)
    for packed in plain, 100 * plain + 1:
        if np.isfinite(packed).all() and are_packed_dates(packed).all():
            return _from_days(from_parts(packed // 10_000, packed // 100 % 100, packed % 100))
    return numbers.where(np.isfinite(plain))


def _from_text(distinct: pd.Index) -> pd.Index:
    texts = distinct.astype(str).str.strip()
    if texts.str.fullmatch(r"\d{4}[- ]?[Qq][1-4]").all():
        return pd.PeriodIndex(texts.str.replace(" ", ""), freq="Q")
    if texts.str.fullmatch(r"\d{4}-\d\d-\d\d[T ]00:00(?::00)?[+-]\d\d:?\d\d").all():
        return pd.to_datetime(texts.str[:10], format="ISO8601", errors="coerce")  # In UTC they may be the day before.
    if texts.str.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d").all():  # These may have zones, and fractions of a second.
        has_zones = texts.str.contains(r"(?:Z|[+-]\d\d:?\d\d)$").any()
        return pd.to_datetime(texts, format="ISO8601", utc=has_zones, errors="coerce")
    read = read_dates(distinct.to_numpy(object), np.ones(len(texts)), distinct.dtype, np.full(len(texts), np.nan))
    readings: list[Any] = [read.numbers, read.swapped] if read.order_is_a_guess else [read.numbers]
    # Of 01/02/2024 and 01/03/2024, the right reading is the one whose steps are more even.
    return _from_days(min(readings, key=_unevenness))


def _unevenness(days: Any) -> float:
    gaps = np.diff(np.unique(days))
    return round(gaps.max() / gaps.min()) if len(gaps) and np.isfinite(gaps).all() else np.inf


def _from_days(days: Array) -> pd.Index:
    return pd.DatetimeIndex((days * 86_400).round().astype("timedelta64[s]") + np.datetime64(0, "s"))

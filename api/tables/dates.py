"""Dates and clock times as people write them, and new ones written the same way."""

import datetime
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.tables.calendar import from_parts, parts

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_TIME = r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?\s?(?P<half>[ap])?(?:\.?m\.?)?"
CLOCK = re.compile(_TIME, re.IGNORECASE)
DATE = re.compile(
    rf"(?:[a-z]{{3,9}},\s)?(?P<a>\d{{1,4}}|{_NAME})(?:st|nd|rd|th)?(?P<first>[-/. ]+)(?P<b>\d{{1,4}}|{_NAME})"
    rf"(?:st|nd|rd|th)?(?:(?P<then>[-/., ]+)(?P<c>\d{{1,4}}))?"
    rf"(?:(?P<gap>[T, ]+){_TIME}(?P<zone>\s?(?:Z|UTC|[-+]\d\d:?\d\d))?)?",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"(?i)((?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)(,? )")
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # Of the years 1 and 9999.
_SERIAL_OF_1970 = 25_569


class ReadTimes(NamedTuple):
    """For each distinct value: days since 1970, or minutes since midnight; NaN if it is none."""

    numbers: Array
    spell: Callable[[float], Any]
    step: float
    swapped: Array | None = None
    """For those that are dates only with day and month exchanged."""
    order_is_a_guess: bool = False


def looks_like_a_date(text: str) -> bool:
    found = DATE.fullmatch(text[:60])
    if not found or found["c"]:
        return bool(found) and max(len(found[part]) for part in "abc") > 1 + ("." in found["first"])  # type: ignore[index]
    return bool(re.fullmatch(rf"(?i)(19|20)\d\d[-/][01]\d|{_NAME}[- ]\d{{4}}", text))


def are_packed_dates(numbers: Array) -> Array:
    """Whole numbers such as 20240131."""
    return (numbers >= 18e6) & (numbers < 22e6) & (numbers % 1 == 0) & ~np.isnan(_unpacked(numbers))


def _unpacked(numbers: Array) -> Array:
    return from_parts(numbers // 10_000, numbers // 100 % 100, numbers % 100)


def read_dates(distinct: Array, counts: Array, dtype: Any, numbers: Array) -> ReadTimes:
    if isinstance(dtype, pd.PeriodDtype):
        distinct = np.array([period.start_time for period in distinct], object)
    if len(distinct) and all(isinstance(value, datetime.date) for value in distinct):
        return _from_stamps(distinct)
    if counts[np.isfinite(numbers)].sum() > counts.sum() / 2:
        return _from_numbers(numbers, counts)
    return _from_text(distinct, counts)


def _step(days: Array) -> float:
    return 1.0 if (days[~np.isnan(days)] % 1 == 0).all() else 1 / 86_400


def _stamp(days: float, step: float) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(round(round(days / step) * step * 86_400), "s"))


def _from_stamps(distinct: Array) -> ReadTimes:
    zone = getattr(distinct[0], "tzinfo", None)
    local = [value.replace(tzinfo=None) if isinstance(value, datetime.datetime) else value for value in distinct]
    days = np.array(local, "datetime64[s]").astype(np.int64) / 86_400
    step = _step(days)
    return ReadTimes(days, lambda x: _stamp(x, step).tz_localize(zone, True, "shift_forward"), step)


def _from_numbers(numbers: Array, counts: Array) -> ReadTimes:
    """Packed, or else a spreadsheet's serial numbers."""
    if counts[numbers > 1e7].sum() <= counts.sum() / 2:
        days = np.where(np.abs(numbers) < 2.9e6, numbers - _SERIAL_OF_1970, np.nan)
        step = _step(days)
        return ReadTimes(days, lambda x: round(x + _SERIAL_OF_1970, 0 if step >= 1 else 6), step)
    swapped = from_parts(numbers // 10_000, numbers % 100, numbers // 100 % 100)
    return ReadTimes(_unpacked(numbers), lambda x: float(np.dot(parts(np.array(x)), [10_000, 100, 1])), 1.0, swapped)


def _extract(distinct: Array, pattern: re.Pattern[str]) -> pd.DataFrame:
    texts = pd.Series([str(value)[:60].strip().encode(errors="replace").decode() for value in distinct], dtype=object)
    return texts.str.extract(re.compile(f"^{pattern.pattern}$", re.IGNORECASE))


def _minutes(found: pd.DataFrame) -> Array:
    hour, minute, second = (pd.to_numeric(found[part]).to_numpy(float) for part in ("hour", "minute", "second"))
    half = found["half"].fillna("").astype(str).str.lower().to_numpy(str)
    valid = (minute < 60) & (hour * 60 + minute <= np.where(half == "", 24 * 60, 12 * 60 + 59))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    return np.where(valid, 60 * hour + minute + np.nan_to_num(second) / 60, np.nan)


def _from_text(distinct: Array, counts: Array) -> ReadTimes:
    found = _extract(distinct, DATE)
    tokens = found[["a", "b", "c"]].fillna("").astype(str)
    is_name = np.array([tokens[part].str[:1].str.isalpha().to_numpy(bool) for part in "ab"])
    is_year = np.array([(tokens[part].str.len() == 4).to_numpy(bool) for part in "abc"])
    is_year[:2] &= ~is_name
    months = {name: number for number, name in enumerate(_MONTHS, 1)}
    a, b, c = (
        pd.to_numeric(tokens[part], errors="coerce")
        .fillna(tokens[part].str[:3].str.lower().map(months))
        .to_numpy(float)
        for part in "abc"
    )
    year = np.where(is_year[2], c, c + np.where(c < 69, 2000, 1900))
    day_first, month_first = from_parts(year, b, a), from_parts(year, a, b)
    plain = ~is_year[0] & ~is_name.any(0)
    votes = [
        counts[plain & np.isnan(other) & ~np.isnan(one)].sum()
        for one, other in [(day_first, month_first), (month_first, day_first)]
    ]
    is_guess = bool(votes[0] == votes[1] and (plain & (a != b) & ~np.isnan(day_first)).any())
    # With nothing to go by, the true order is the one under which the dates lie closer together.
    by_day = _spread(day_first) <= _spread(month_first) if is_guess else votes[0] >= votes[1]
    usual, other = (day_first, month_first) if by_day else (month_first, day_first)
    days = np.select(
        [is_year[0], is_name[0] & is_year[1], is_name[0], is_name[1]],
        [from_parts(a, b, np.nan_to_num(c, nan=1)), from_parts(b, a, np.ones(len(a))), month_first, day_first],
        usual,
    )
    time = np.where(found["hour"].isna(), 0, _minutes(found) / 1440)
    days, swapped = days + time, np.where(is_year[0], from_parts(a, c, b), np.where(plain, other, np.nan)) + time
    step, read = _step(days), np.flatnonzero(~np.isnan(days))
    if not len(read):
        return ReadTimes(days, str, step)
    sample = read[:: len(read) // 200 + 1]
    forms = Counter(form for at in sample for form in _plain_forms(str(distinct[at]).strip(), by_day))
    form = forms.most_common(1)[0][0]
    padded = form.startswith("%Y") or any(token[:1] == "0" for token in tokens.iloc[sample, :2].to_numpy().ravel())

    def spell(day: float) -> str:
        stamp = _stamp(min(max(day, _FIRST_DAY), _LAST_DAY + 1 - step), step)
        return written_date(stamp, form.replace("%I", str(stamp.hour % 12 or 12)), padded)

    return ReadTimes(days, spell, step, swapped, is_guess)


def _spread(days: Array) -> float:
    return float(np.std(days[~np.isnan(days)])) if (~np.isnan(days)).any() else np.inf


def _month_names(found: re.Match[str]) -> tuple[str, ...]:
    """May is both, and the likelier comes first: "3 May 2024" is mostly written in full, and "03-May-24" cut short."""
    if "may" in (found["a"].lower(), found["b"].lower()):
        return ("%B", "%b") if " " in found["first"] else ("%b", "%B")
    return ("%B",) if any(len(found[part]) > 3 and not found[part].isdigit() for part in "ab") else ("%b",)


def _day_form(found: re.Match[str], day_first: bool, name: str) -> str:
    a, b, c = (found[part] or "" for part in "abc")
    year = "%Y" if len(c) == 4 else "%y"
    if a.isdigit() and len(a) == 4:
        fields = "%Y", "%m" if b.isdigit() else name, "%d"
    elif not a.isdigit():
        fields = name, "%d" if c else "%Y", year
    elif not b.isdigit():
        fields = "%d", name, year
    else:
        fields = ("%d", "%m", year) if day_first else ("%m", "%d", year)
    return fields[0] + found["first"] + fields[1] + (found["then"] + fields[2] if c else "")


def _time_form(found: re.Match[str]) -> str:
    return found["gap"] + ("%I" if found["half"] else "%H") + (":%M:%S" if found["second"] else ":%M")


def _zone(found: re.Match[str]) -> str:
    """With any space before it, which the pattern of the time may have taken."""
    zone = (found["zone"] or "").strip()
    return " " + zone if zone and found[0].endswith(" " + zone) else zone


def _plain_forms(text: str, day_first: bool) -> list[str]:
    """The `strftime` forms for an estimate, which has no weekday and no fraction of a second."""
    if not (found := DATE.fullmatch(text[:60])):
        return ["%Y-%m-%d"]
    time = _time_form(found) + (" %p" if found["half"] else "") + _zone(found) if found["hour"] else ""
    return [_day_form(found, day_first, name) + time for name in _month_names(found)]


def exact_forms(text: str) -> list[str]:
    """The `strptime` forms that a whole date may have: two, if the month or the day may come first, or is in May."""
    before = after = ""
    if weekday := _WEEKDAY.match(text):
        before, text = ("%a" if len(weekday[1]) == 3 else "%A") + weekday[2], text[weekday.end() :]
    text, on_the_hour = re.subn(r"(?i)( \d\d?)( ?[ap]m)$", r"\1:00\2", text[:60].replace("GMT", "UTC"))
    if not (found := DATE.fullmatch(text)) or not found["c"]:
        return []
    if found["hour"]:
        after = _time_form(found).removesuffix(":%M") if on_the_hour else _time_form(found)
        after += ".%f" if "." in (found["second"] or "") else ""
        if found["half"]:
            after += " %p" if text[found.start("half") - 1] == " " else "%p"
        if zone := _zone(found):
            after += zone.replace(zone.strip(), "%Z" if "UTC" in zone.upper() else "%z")
    days = (_day_form(found, day_first, name) for name in _month_names(found) for day_first in (False, True))
    return [before + day + after for day in dict.fromkeys(days)]


def written_date(moment: datetime.datetime, form: str, padded: bool) -> str:
    if not padded:
        form = form.replace("%d", str(moment.day)).replace("%m", str(moment.month))
    return moment.strftime(form.replace("%Y", f"{moment.year:04}"))


def from_hhmm(numbers: Array) -> Array:
    """Whole numbers such as 1259 and 1300, as minutes."""
    valid = (numbers >= 0) & (numbers <= 2400) & (numbers % 100 < 60) & (numbers % 1 == 0)
    return np.where(valid, numbers // 100 * 60 + numbers % 100, np.nan)


def read_clock_times(distinct: Array, numbers: Array) -> ReadTimes:
    if np.isfinite(numbers).mean() > 0.5:
        return ReadTimes(from_hhmm(numbers), lambda x: float(round(x) // 60 * 100 + round(x) % 60), 1.0)
    return ReadTimes(_minutes(_extract(distinct, CLOCK)), lambda x: "{:02}:{:02}".format(*divmod(round(x), 60)), 1.0)

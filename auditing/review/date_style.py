"""How a column of text writes its dates, and the date that a user means."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

import pandas as pd

from inlier.tables.dates import exact_forms, written_date
from inlier.tables.reading.errors import quoted

_PAST_MICROSECONDS = re.compile(r"(?<=:\d\d\.\d{6})\d+")
"""A datetime cannot hold these digits."""


def _parsed(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(_PAST_MICROSECONDS.sub("", text), form)
    except (ValueError, re.error):
        return None


def _forms(text: str) -> list[str]:
    return [form for form in exact_forms(text) if _parsed(text, form)]


def meant_date(expected: Any) -> pd.Timestamp:
    """01/02/2024 is refused, since a spreadsheet may have written it in either order."""
    if not isinstance(expected, str | int | float):
        return pd.Timestamp(expected)
    text = str(expected).strip()
    meanings = {pd.to_datetime(text, format=form) for form in _forms(text) if not form.startswith("%m.")}
    if len(meanings) != 1:
        problem = "could have the day or the month first" if meanings else "is no date"
        raise ValueError(f"{quoted(text)} {problem}; write it as year-month-day, such as 2024-01-31")
    return meanings.pop()


@dataclass(frozen=True)
class DateStyle:
    forms: list[str]
    """Two, if the column does not show whether the day or the month comes first, or has only May."""
    padded: bool
    example: str

    @classmethod
    def of(cls, texts: list[str]) -> Self | None:
        dates = [text for text in texts if exact_forms(text)]
        if 2 * len(dates) <= len(texts):
            return None
        forms = dict.fromkeys(form for text in dates[:: len(dates) // 10 + 1] for form in _forms(text))
        fitting = {form: [text for text in dates if _parsed(text, form)] for form in forms}
        most = max(map(len, fitting.values()), default=0)
        if 2 * most <= len(texts):
            return None
        best = [form for form in forms if len(fitting[form]) == most]
        best = [form for form in best if not form.startswith("%m.")] or best  # Dots go with the day first.
        unpadded = sum(bool(re.search(r"(?<![\d:])\d(?![\d:])", text)) for text in fitting[best[0]])
        return cls(best, unpadded <= 0.1 * most, fitting[best[0]][0])

    def write(self, expected: Any) -> str:
        finer = "".join(_PAST_MICROSECONDS.findall(str(expected)))
        if isinstance(expected, str) and (own := _parsed(expected.strip(), self.forms[0])):
            return self._spelled(own, self.forms[0], finer)
        moment = meant_date(expected)
        if len({self._spelled(moment, form.replace("%B", "%b")) for form in self.forms}) > 1:
            raise ValueError(f"it does not show if the day or the month is first; write the date like {self.example!r}")
        return self._spelled(moment, self.forms[0], finer)

    def _spelled(self, moment: datetime, form: str, finer: str = "") -> str:
        if fraction := re.search(r":\d\d\.(\d+)", self.example):
            form = form.replace("%f", f"{moment.microsecond:06}{finer}".rstrip("0").ljust(len(fraction[1]), "0"))
        if zone := re.search(r"Z$|[-+]\d\d:?\d\d$", self.example):
            is_usual = moment.utcoffset() in (None, datetime.strptime(zone[0], "%z").utcoffset())
            form = form.replace("%z", zone[0] if is_usual else "%:z" if ":" in zone[0] else "%z")
        if "%Z" in form:  # UTC or GMT.
            form = form.replace("%Z", self.example[-3:])
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
        if "%H" not in form and "%I" not in form and moment.time() != datetime.min.time():
            form += " %H:%M:%S"
        return written_date(moment, form, self.padded)

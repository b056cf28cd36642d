"""What `apply` takes for a column, told to the page so that it can refuse the rest as it is typed.

No rule is repeated here: `apply`'s own code is asked about one example of each form of value.
"""

import zlib
from datetime import UTC, datetime
from functools import cache
from itertools import product
from typing import Any

import pandas as pd

from inlier.auditing.display import written
from inlier.auditing.review.categories import Categories, folded
from inlier.auditing.review.replacements import Replacer

_EXAMPLES = {"text": "any words", "number": "12.5", "truth": "true", "clock": "12:30"}
_DAYS = [
    *(mark.join(order) for mark in "-/." for order in (("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S"]
_DATE_FORMS = [*map("".join, product(_DAYS, _TIMES)), *(f"%Y-%m-%d{t}%H:%M:%S{z}" for t in "T " for z in ("", "%z"))]
# Whether a date is clear can depend on its day: the same as its month, another that could be a month, or a later one.
_SOME_DAYS = {"same": 1, "early": 2, "late": 31}


def _checksum(text: str) -> int:
    return zlib.crc32(written(text, None).encode())


class ColumnValidity:
    def __init__(self, column: pd.Series) -> None:
        self._replacer, self._categories = Replacer(column, None), Categories(column)
        self._fits = cache(self._can_write)

    def _can_write(self, text: str) -> bool:
        try:
            self._replacer.value(text)
        except ValueError:
            return False
        return True

    def takes_expected(self, finding: Any) -> bool:
        """Whether a cell's or a label's `expected` can be applied as it stands."""
        if not (text := written(finding.expected, None)):
            return False
        try:
            self._categories.require_known(self._replacer.value(text, finding.value), finding)
        except ValueError:
            return False
        return True

    def for_page(self, is_label: bool, unit: str) -> dict[str, Any]:
        forms = [form for form, example in _EXAMPLES.items() if self._fits(example)]
        has_dates = not {"text", "number"} & set(forms) and self._fits("2024-01-01")
        dates = {form: self._days_taken(form) for form in _DATE_FORMS} if has_dates else {}
        words = [text for text in self._categories.established if self._fits(text)]
        return {
            "forms": forms,
            "unit": unit,
            "dates": {form: days for form, days in dates.items() if days},
            "classes": [written(text, None) for text in self._categories.all] if is_label else [],
            "spellings": {_checksum(text): _checksum(folded(text)) for text in words},
        }

    def _days_taken(self, form: str) -> list[str]:
        days = {name: datetime(2024, 1, day, 10, 30, tzinfo=UTC) for name, day in _SOME_DAYS.items()}
        return [name for name, day in days.items() if self._fits(day.strftime(form))]

"""New values for a column, stored or spelled as its other cells are."""

import datetime
import re
import warnings
from collections import Counter
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from inlier.auditing.review.cell_values import distinct_cells, value_bits
from inlier.auditing.review.date_style import DateStyle, meant_date
from inlier.auditing.review.factors import converted, unconverted
from inlier.auditing.review.locating import as_shown
from inlier.auditing.review.number_style import NumberStyle
from inlier.models.aliases import Array
from inlier.printable import printable
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.grid import as_texts
from inlier.tables.reading.numbers import TextColumn, parse_numbers, without_missing

_SAMPLE = 1000
_CURRENCIES = "$€£¥"
_FORMS = {"truth": "(?i)true|false", "clock": r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?"}
_TYPES = (bool, np.bool_, str, Decimal, datetime.timedelta, Real, datetime.datetime, datetime.date, datetime.time)


class Replacer:
    """`decimal` is the file's mark, if the column is from one. What does not fit the column raises ValueError."""

    def __init__(self, column: pd.Series, decimal: str | None) -> None:
        self._column = column
        filled = np.flatnonzero(column.notna())
        sample = column.iloc[filled[:: len(filled) // _SAMPLE + 1]].tolist()
        is_text = [isinstance(cell, str) for cell in sample]
        texts = TextColumn(as_texts([cell for cell, text in zip(sample, is_text, strict=True) if text]))
        known = iter(texts.known)
        sample = [cell for cell, text in zip(sample, is_text, strict=True) if not text or next(known)]
        types = [next((one for one in _TYPES if isinstance(cell, one)), type(cell)) for cell in sample]
        self._type = Counter(types).most_common(1)[0][0] if sample else Real if column.dtype.kind in "iuf" else str
        self._example = sample[types.index(self._type)] if sample else None
        self._numbers = NumberStyle.of(texts, decimal) if texts.is_numeric else None
        self._holds_numbers = self._type in (Real, Decimal) or (self._type is str and texts.is_numeric)
        self._texts = without_missing(texts.written).drop_null().to_pylist()

    @cached_property
    def _dates(self) -> DateStyle | None:
        return DateStyle.of(self._texts)

    @cached_property
    def _only(self) -> str | None:
        """The form that nearly all of the column's texts have, if any. Another format would store them as that."""
        counts = {name: sum(bool(re.fullmatch(form, text)) for text in self._texts) for name, form in _FORMS.items()}
        return next((name for name, count in counts.items() if count > 0.9 * len(self._texts)), None)

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        return distinct_cells(self._column)

    @cached_property
    def _words(self) -> dict[str, str]:
        """The column's own texts, by the way that a findings file spells those with control characters."""
        cells = (cell for cell in self._distinct[1] if isinstance(cell, str))
        return {cell if cell.isprintable() else printable(cell): cell for cell in cells}

    def value(self, expected: Any, old: Any = None) -> Any:
        text = as_shown(expected).strip()
        if self._holds_numbers:
            return self._number(text, old)
        if self._type is str:
            return self._text(expected, text)
        if self._type in (bool, np.bool_):
            return _truth(text)
        if self._type in (datetime.datetime, datetime.date):
            return self._moment(meant_date(expected))
        if self._type is datetime.timedelta:  # The command reads durations as seconds.
            return pd.Timedelta(seconds=float(text)) if re.fullmatch(r"-?[\d.]+", text) else pd.Timedelta(expected)
        if self._type is datetime.time:
            return datetime.time.fromisoformat(re.sub(r"^(\d:)", r"0\1", text))
        return pd.Period(text, self._example.freq) if isinstance(self._example, pd.Period) else expected

    def _text(self, expected: Any, text: str) -> str:
        if self._dates:
            return self._dates.write(expected)
        if self._only == "truth" and text not in self._words:
            text = str(_truth(text))
        if self._only == "clock" and not re.fullmatch(_FORMS["clock"], text) and text not in self._words:
            raise ValueError(f"{quoted(text)} is no time of day; write one such as 14:30")
        if text.lower() in ("true", "false"):  # A spreadsheet puts these in capitals.
            return next((cell for cell in self._texts if cell.lower() == text.lower()), text)
        return self._words.get(text, text) if "\\" in text else text

    def _moment(self, moment: pd.Timestamp) -> Any:
        if zone := getattr(self._example, "tzinfo", None):
            return moment.tz_convert(zone) if moment.tz else moment.tz_localize(zone, True, "shift_forward")
        if moment.tz:
            raise ValueError(f"{quoted(str(moment))} has a time zone, and the other cells have none")
        is_day = self._type is datetime.date and moment == moment.normalize()
        return moment.date() if is_day else moment

    def _number(self, text: str, old: Any) -> Any:
        unit = self._numbers.unit if self._numbers else ""
        digits = text.removeprefix(unit).removesuffix(unit).strip(_CURRENCIES + " \u00a0")
        if re.fullmatch(r"-?\d+", digits):
            # A code such as 007 is written as it was typed, where the column has others like it.
            if self._type is str and re.match(r"0\d", text) and any(re.match(r"0\d", cell) for cell in self._texts):
                return text
            return self._stored(int(digits))
        number = _parsed(digits)
        if np.isfinite(number):
            if self._type is str and self._numbers and self._numbers.decimal == "." and text in self._texts:
                return text if "," not in text else self._stored(number)  # As a label, 1.10 is not 1.1.
            return self._stored(number)
        if text != as_shown(old).strip() and text in self._words:  # Such as "5+" among counts.
            return self._words[text]
        raise ValueError(f"{quoted(text)} is no number; write one, or decide blank")

    def _stored(self, number: float) -> Any:
        if self._type is str and self._numbers:
            return self._numbers.write(number)
        return Decimal(repr(number)) if self._type is Decimal else number

    @cached_property
    def _distinct_numbers(self) -> Array:
        """NaN for a word."""
        distinct = self._distinct[1]
        numbers = np.array([cell if isinstance(cell, Real | Decimal) else np.nan for cell in distinct], float)
        is_text = np.array([isinstance(cell, str) for cell in distinct], bool)
        if self._numbers:
            # The sample comes first, so that a shared unit is judged by the cells and not the distinct values.
            texts = TextColumn(as_texts([*self._texts * (len(distinct) // _SAMPLE + 1), *distinct[is_text]]))
            numbers[is_text] = texts.values[self._numbers.decimal][len(texts.cells) - is_text.sum() :]
        return numbers

    def in_own_units(self, expected: Any, old: Any, factor: Any) -> Any:
        """`value`, for a column that the audit converted by `factor` and that stays as it is. None is no factor."""
        new = self.value(expected, old)
        if factor is None or not self._holds_numbers:
            return new
        number = new
        if isinstance(new, str) and self._numbers:
            number = TextColumn(as_texts([*self._texts, new])).values[self._numbers.decimal][-1]
        if isinstance(number, str) or not abs(number) > 0:
            return new
        codes = self._distinct[0]
        own = unconverted(float(number), factor, self._distinct_numbers[codes[codes >= 0]])
        message = f"column {self._column.name!r} keeps its units, so {as_shown(expected)} is written as {as_shown(own)}"
        warnings.warn(message, stacklevel=2)
        return self._stored(own)

    def converted(self, expected: Any) -> tuple[Array, list[Any]]:
        """The positions of all the column's numbers, and those in the other units. Words among them stay."""
        if not self._holds_numbers:
            raise ValueError("it holds no numbers to convert")
        (codes, distinct), numbers = self._distinct, self._distinct_numbers
        if self._numbers and self._numbers.unit.strip(_CURRENCIES):
            unit = quoted(self._numbers.unit)
            warnings.warn(f"the converted cells of {self._column.name!r} still say {unit}", stacklevel=2)
        results = converted(numbers, expected)
        is_number = np.isfinite(results)
        new = np.full(len(distinct), None)
        new[is_number] = [self._stored(number) for number in results[is_number].tolist()]
        at = np.flatnonzero(np.append(is_number, False)[codes])
        return at, new[codes[at]].tolist()

    def rows_of(self, category: Any) -> Array:
        """As it is spelled; or else by its value, since a spreadsheet makes 7 of 007."""
        codes, distinct = self._distinct
        wanted = printable(as_texts([as_shown(category)])[0].as_py())
        shown = as_texts(list(map(as_shown, distinct))).to_pylist()
        found = np.flatnonzero([printable(cell) == wanted for cell in shown])
        if not len(found) and (bits := value_bits(pd.Series([category], dtype=object))[0]):
            found = np.flatnonzero(value_bits(pd.Series(distinct, dtype=object)) == bits)
            if len(found) > 1:
                raise ValueError(f"{quoted(wanted)} could be {shown[found[0]]!r} or {shown[found[1]]!r}")
        if category is None or not len(found):
            raise ValueError(f"no cell has the category {quoted(wanted)} that the finding's value names")
        return np.flatnonzero(np.isin(codes, found))


def _parsed(digits: str) -> float:
    if re.fullmatch(r"-?\d+\.\d+", digits):  # As nearly all are, and far quicker.
        return float(digits)
    point, comma = (float(parse_numbers(pa.array([digits]), mark)[0]) for mark in ".,")
    return comma if np.isnan(point) else point


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{quoted(text)} is neither true nor false")
    return text.lower() in ("true", "1")

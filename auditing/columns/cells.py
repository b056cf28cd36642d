"""A column's distinct cells, read as the command reads a file's, so that Python and the command agree."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from inlier.models.aliases import Array
from inlier.printable import as_text
from inlier.tables.dates import ReadTimes, read_clock_times, read_dates
from inlier.tables.reading.grid import as_texts
from inlier.tables.reading.numbers import (
    LARGEST_VALUE,
    TextColumn,
    cell_numbers,
    na_is_a_code,
    parse_numbers,
    shared_unit,
    without_missing,
)

_LIMIT = re.compile(
    r"(?i)\s*([<>≤≥]=?\s*([-+]?\d*[.,]?\d+(e-?\d+)?|lo[dq]|l?loq|dl|mdl).{0,10}|nd|n\.d\.|bdl"
    r"|(under|over|below|above|(less|more|fewer) than) \d.*"
    r"|[\d.,]+(\+| (or|and) (less|more|fewer|over|under|older)).*)\s*"
)
_SAMPLE = 400
UNITS = "inlier_units"
"""The key in a table's `attrs` for the units that the command took off its file's numbers, by column."""


def without_blanks(column: pd.Series) -> pd.Series:
    """As objects, with None for a cell that is missing or only spaces, and text for one that is a list or a dict."""
    codes, distinct = _factorized(column)
    kept = np.full(len(distinct) + 1, None)
    for place, value in enumerate(distinct):
        kept[place] = None if isinstance(value, str) and not value.strip() else value
    return pd.Series(kept[codes], column.index, object, column.name)


def _factorized(column: pd.Series) -> tuple[Array, Array]:
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):
        cells = column.astype(object).map(lambda cell: cell if types.is_hashable(cell) else str(cell))
        codes, distinct = pd.factorize(cells)
    return codes, np.asarray(distinct if column.dtype.kind in "iuf" else distinct.astype(object))


class DistinctCells:
    """`codes` point into `distinct`, and are −1 where a cell is missing. All else is by distinct value."""

    def __init__(self, column: pd.Series, keep_na: bool = False) -> None:
        self.name, self.dtype = column.name, column.dtype
        self._unit_in_file = column.attrs.get(UNITS, {}).get(column.name, "")
        self.codes, self.distinct = _factorized(column)
        self.is_text = np.zeros(len(self.distinct), bool)
        if self.distinct.dtype == object:
            self.is_text = np.array([isinstance(value, str) for value in self.distinct], bool)
            texts = as_texts(self.distinct[self.is_text])
            missing = without_missing(texts, keep_na=keep_na or na_is_a_code(texts))
            kept = np.ones(len(self.distinct), bool)
            kept[self.is_text] = missing.fill_null("").to_numpy(zero_copy_only=False) != ""
            self.distinct = self.distinct.copy()
            self.distinct[self.is_text] = texts.to_numpy(zero_copy_only=False)  # Padding makes no other value.
            merged, self.distinct = pd.factorize(np.where(kept, self.distinct, np.array(None)))
            self.codes = np.append(merged, -1)[self.codes]
            self.is_text = np.array([isinstance(value, str) for value in self.distinct], bool)
        self.codes = self.codes.astype(np.int32)
        present = self.codes[self.codes >= 0]
        self.counts = np.bincount(present, minlength=len(self.distinct))
        self.sampled = present[:: len(present) // _SAMPLE + 1]

    def share(self, mask: Array) -> float:
        return int(self.counts[mask].sum()) / max(int(self.counts.sum()), 1)

    @cached_property
    def sample(self) -> list[str]:
        return [as_text(self.distinct[code]).strip() for code in self.sampled]

    @cached_property
    def _numbers_and_gaps(self) -> tuple[Array, Array]:
        numbers, unknown = np.full(len(self.distinct), np.nan), np.zeros(len(self.distinct), bool)
        if self.distinct.dtype != object:
            numbers = self.distinct.astype(float)
        elif self.dtype.kind not in "mM":
            plain = ~self.is_text & ~np.array([isinstance(value, bool | np.bool_) for value in self.distinct], bool)
            numbers[plain] = cell_numbers(self.distinct[plain])
            if any(character.isdigit() for text in self.sample for character in text[:20]):
                # The sample comes first, so that a shared currency is judged by the cells and not the distinct values.
                sampled = self.sampled[self.is_text[self.sampled]]
                text = TextColumn(as_texts([*self.distinct[sampled], *self.distinct[self.is_text]]))
                if self.share(self.is_text) > 0.5:
                    read = text.values[(text.shown_mark() or ".")[0]]
                else:  # A stray "12,5" or "12 lb" sets no decimal mark or unit for the true numbers.
                    read = parse_numbers(text.cells, ".")
                numbers[self.is_text] = read[len(sampled) :]
                unknown[self.is_text] = ~text.known[len(sampled) :]
        return np.where(np.abs(numbers) > LARGEST_VALUE, np.nan, numbers), unknown

    @property
    def numbers(self) -> Array:
        return self._numbers_and_gaps[0]

    @property
    def unit(self) -> str:
        """What is typed beside nearly every number, such as "kg"."""
        return self._unit_in_file or shared_unit(as_texts(self.sample))

    @property
    def unknown(self) -> Array:
        """Words such as "none", which are gaps among numbers."""
        return self._numbers_and_gaps[1]

    @cached_property
    def limits(self) -> Array:
        """Readings beyond an instrument's range, such as "<1"."""
        found = np.zeros(len(self.distinct), bool)
        if np.isfinite(self.numbers).any():
            at = np.flatnonzero(self.is_text & np.isnan(self.numbers))
            found[at] = [bool(_LIMIT.fullmatch(text[:40])) for text in self.distinct[at]]
        return found

    @cached_property
    def dates(self) -> ReadTimes:
        return read_dates(self.distinct, self.counts, self.dtype, self.numbers)

    @cached_property
    def clock_times(self) -> ReadTimes:
        return read_clock_times(self.distinct, self.numbers)


def stacked(usual: pd.Series, own: pd.Series) -> pd.Series:
    """A reference's column, and then the batch's."""
    if usual.dtype != own.dtype and not (usual.dtype.kind in "iuf" and own.dtype.kind in "iuf"):
        are_moments = usual.dtype.kind == own.dtype.kind == "M"
        usual, own = (usual, own) if are_moments else (_as_objects(usual, own), _as_objects(own, usual))
    return pd.concat([usual, own], ignore_index=True)


def _as_objects(column: pd.Series, other: pd.Series) -> pd.Series:
    """Dates and codes that were parsed in one table and not in the other are text in both."""
    is_whole = column.dtype.kind in "iuf" and (column.dropna() % 1 == 0).all()
    if is_whole and pd.api.types.infer_dtype(other.astype(object)) == "string":
        return column.astype(object).map(as_text, na_action="ignore")
    is_parsed = column.dtype.kind == "M" and other.dtype.kind != "M"
    return (column.astype(str).where(column.notna()) if is_parsed else column).astype(object)

"""Decide what each column of the user's table is: numbers, categories, or something to set aside."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from inlier.inference.auditing.coins.exceptions import misspelling_proba, word_proba
from inlier.inference.auditing.settings import SETTINGS
from inlier.models.aliases import Array
from inlier.tables.encoding import LARGEST_VALUE, parse_numbers

MOST_CATEGORIES = 1_000
_LEAST_ROWS_FOR_AN_ID = 10
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|zip|zipcode|postcode|phone)$|^id[\W_]|^unnamed: \d+$)|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(r"(?i)(^|[\W_])(index|key|no|nr|num|number|code|serial)\.?$|^[a-z]{1,3}(?-i:ID)$")
_TIME_NAME = re.compile(r"(?i)year|month|week|day|age|time")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|(19|20)\d\d[-/][01]\d"
    rf"|\d{{1,2}}(st|nd|rd|th)?[- ]{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH}[- ](\d{{1,2}}(st|nd|rd|th)?,? )?\d{{4}}|\d{{1,2}}:\d\d(:\d\d)?( ?[ap]m)?)([T, ].*)?"
)


@dataclass
class AuditedColumn:
    name: Any
    values: Array
    """Floats with NaN for missing; or, if there are `levels`, their codes with −1 for missing."""
    levels: list[Any] | None = None
    plain_faults: Array = field(default_factory=lambda: np.zeros(1))
    """The probability of a fault that shows in the cell itself: a word among numbers, or a misspelling."""


def without_blanks(column: pd.Series) -> pd.Series:
    """As objects, with None for a cell that is missing or only spaces, and text for one that is a list or a dict."""
    cells = column.astype(object)
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:
        codes, distinct = pd.factorize(cells.map(lambda cell: cell if types.is_hashable(cell) else str(cell)))
    kept = np.full(len(distinct) + 1, None)
    for place, value in enumerate(distinct):
        kept[place] = None if isinstance(value, str) and not value.strip() else value
    return pd.Series(kept[codes], column.index, object, column.name)


def as_categories(column: pd.Series) -> AuditedColumn:
    """A misspelt cell gets the code of the category that was meant."""
    codes, distinct = pd.factorize(column)
    levels = list(distinct)
    proba, meant = misspelling_proba(levels, np.bincount(codes[codes >= 0], minlength=len(levels)))
    kept, corrected = np.unique(
        np.where(proba > SETTINGS.flagged_above, meant, np.arange(len(levels))), return_inverse=True
    )
    faults = np.append(proba, 0)[codes]
    return AuditedColumn(column.name, np.append(corrected, -1)[codes], [levels[place] for place in kept], faults)


def _counts_rows(name: str, values: Array) -> bool:
    present = values[~np.isnan(values)]
    if len(present) < _LEAST_ROWS_FOR_AN_ID or (present % 1).any() or len(np.unique(present)) < 0.95 * len(present):
        return False
    low, high = np.quantile(present, [0.05, 0.95])
    return bool(_COUNTER_NAME.search(name) or (high - low <= 1.2 * len(present) and not _TIME_NAME.search(name)))


def _are_dates(values: Array) -> bool:
    """Whole numbers such as 20240131."""
    present = values[~np.isnan(values)]
    month, day = present // 100 % 100, present % 100
    valid = (present >= 19e6) & (present < 21e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool((valid & (present % 1 == 0)).mean() > 0.95)


def _read_numbers(column: pd.Series, values: Array, stray: Array) -> AuditedColumn | str:
    stray = stray | (np.abs(values) > LARGEST_VALUE)
    values = np.where(stray, np.nan, values)
    distinct, faults = np.unique(values[~np.isnan(values)]), word_proba(stray, values)
    if len(distinct) < 2 and not stray.any():
        return "constant"
    if len(distinct) <= 2:
        codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
        levels = [int(value) if value % 1 == 0 else float(value) for value in distinct]
        return AuditedColumn(column.name, codes, levels, faults) if levels else "no finite numbers"
    if _counts_rows(str(column.name), values):
        return "an ID: its whole numbers count the rows"
    return "dates or times" if _are_dates(values) else AuditedColumn(column.name, values, None, faults)


def _read_objects(column: pd.Series) -> AuditedColumn | str:
    declared_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    column = without_blanks(column)
    codes, distinct = pd.factorize(column)
    present = codes[codes >= 0]
    if len(distinct) < 2:
        return "constant" if len(distinct) else "empty"
    sample = [str(distinct[code]).strip() for code in present[:: max(1, len(present) // 200)]]
    if np.mean([bool(_DATE.fullmatch(text[:60])) for text in sample]) > 0.8:
        return "dates or times"
    if not declared_categorical and not all(isinstance(value, bool | np.bool_) for value in distinct):
        numbers = np.append(parse_numbers(pd.Series(distinct, dtype=object)), np.nan)
        share = np.isfinite(numbers[present]).mean()
        # A frequent word beside a few numbers, as in "2", "3", "more", is one of the categories.
        if share > (0.5 if np.isfinite(numbers).sum() > 10 else 0.85):
            return _read_numbers(column, numbers[codes], np.isnan(numbers[codes]) & (codes >= 0))
    variety, words = len(distinct) / len(present), np.mean([len(text.split()) for text in sample])
    if words > 3 and variety > 0.3:
        return "free text"
    if variety > 0.5 and len(distinct) >= min(_LEAST_ROWS_FOR_AN_ID, len(present)):
        return "an ID or a name: most values differ"
    return f"more than {MOST_CATEGORIES:,} categories" if len(distinct) > MOST_CATEGORIES else as_categories(column)


def _read(column: pd.Series) -> AuditedColumn | str:
    if not column.count():
        return "empty"
    if _ID_NAME.search(str(column.name)) and column.nunique() > 2:
        return "an ID, by its name"
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return "dates or times"
    if column.dtype.kind in "iuf":
        return _read_numbers(column, column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool))
    return "complex numbers" if column.dtype.kind == "c" else _read_objects(column)


def read_columns(table: pd.DataFrame, ignore: Collection[Any]) -> tuple[list[AuditedColumn], dict[Any, str]]:
    """The columns to judge, and the reason for each of the others."""
    judged, set_aside = [], {}
    first_with: dict[int, Any] = {}
    for name, cells in table.items():
        column = "ignored, as asked" if name in ignore else _read(cells)
        if isinstance(column, AuditedColumn):
            content = hash((column.values.tobytes(), column.plain_faults.tobytes(), str(column.levels)))
            column = column if first_with.setdefault(content, name) == name else f"repeats {first_with[content]}"
        if isinstance(column, str):
            set_aside[name] = column
        else:
            judged.append(column)
    return judged, set_aside

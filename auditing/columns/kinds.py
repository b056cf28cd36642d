"""Tell what kind of thing a column holds, from its cells and its name."""

import datetime
import re

import numpy as np
import pandas as pd

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.scales import set_levels
from inlier.models.aliases import Array
from inlier.tables.dates import CLOCK, are_packed_dates, from_hhmm, looks_like_a_date

_LEAST_ROWS_FOR_AN_ID = 10
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|zip|zipcode|postcode|phone)$|^id[\W_]|^unnamed: \d+$)|[a-z]I[dD]$")
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(code|sku|fips|isbn|ean|upc|icd\d*)$)|[a-z]Code$")
_COUNTER_NAME = re.compile(r"(?i:(^|[\W_])(index|key|no|nr|num|number|serial)\.?$)|^[a-z]{1,3}ID$|[a-z](No|Number)$")
_LETTERED = re.compile(r"[A-Za-z]*\d+[A-Za-z]?|[A-Z\d]+\d[A-Z\d]*")
_TIME_NAME = re.compile(r"(?i)year|month|week|day|age|time")
_ANGLE_NAME = re.compile(r"(?i)dir(ection)?($|[\W_])|bearing|heading|azimuth|aspect|angle|deg(rees)?$")


def infer_kind(cells: DistinctCells) -> str:
    name, dtype = str(cells.name), cells.dtype
    if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype) or isinstance(cells.distinct[0], datetime.date):
        return "date"
    if _ID_NAME.search(name) and len(cells.distinct) > 2:
        return "identifier"
    if dtype.kind in "iuf":
        return _of_numbers(cells, name)
    # Enough for a column in which a tenth is typed some other way.
    for kind, looks in ("date", looks_like_a_date), ("clock", CLOCK.fullmatch):
        if np.mean([bool(looks(text[:60])) for text in cells.sample]) > 0.7:
            read = cells.dates if kind == "date" else cells.clock_times
            if cells.share(~np.isnan(read.numbers)) > 0.5:  # The code 538-41-7702 only looks like a date.
                return kind
    if not isinstance(dtype, pd.CategoricalDtype):
        numbers, neutral = np.isfinite(cells.numbers), cells.unknown | cells.limits
        # A frequent word beside a few numbers, as in "2", "3", "more", is one of the categories. So is "<5".
        many = numbers.sum() > 10
        share = cells.share(numbers | (cells.limits & many)) / max(cells.share(~cells.unknown), 1e-9)
        if share > (0.5 if many else 0.85):
            is_code = _has_codes(cells, ~numbers & ~neutral) or (many and _CODE_NAME.search(name))
            return code_or_identifier(cells) if is_code else _of_numbers(cells, name)
    return _of_words(cells, name)


def _has_codes(cells: DistinctCells, words: Array) -> bool:
    """Numbers with leading zeros, or whole numbers among many such as 85123A."""
    padded = np.mean([bool(re.fullmatch(r"0\d+", text)) for text in cells.sample]) > 0.02
    if padded and len(cells.distinct) > 31:  # Fewer are days or months.
        return not _are_clock_times(cells, str(cells.name))
    lettered = [bool(_LETTERED.fullmatch(str(text))) for text in cells.distinct[words][:200]]
    numbers = np.isfinite(cells.numbers)
    if not lettered or np.mean(lettered) <= 0.8 or (cells.numbers[numbers] % 1).any():
        return False
    # A slip is made once. A code is used as often as the others are.
    recur = np.median(cells.counts[words]) >= max(3, np.median(cells.counts[numbers]) / 2)
    return bool(recur or (sum(lettered) >= 10 and cells.share(words) > 0.05))


def code_or_identifier(cells: DistinctCells) -> str:
    return "identifier" if len(cells.distinct) > 0.9 * cells.counts.sum() else "code"


def _of_words(cells: DistinctCells, name: str) -> str:
    variety, words = len(cells.distinct) / cells.counts.sum(), np.mean([len(text.split()) for text in cells.sample])
    if words > 3 and variety > 0.3:
        return "text"
    if variety > 0.5 and len(cells.distinct) >= min(_LEAST_ROWS_FOR_AN_ID, int(cells.counts.sum())):
        return "identifier"
    coded = np.mean([bool(re.fullmatch(r"[A-Z]{2,4}|\S*\d\S*", text)) for text in cells.sample]) > 0.9
    return "code" if _CODE_NAME.search(name) or (coded and len(cells.distinct) > 20) else "category"


def _of_numbers(cells: DistinctCells, name: str) -> str:
    known = np.isfinite(cells.numbers)
    values, counts = cells.numbers[known], cells.counts[known]
    if len(np.unique(values)) <= 2:
        # Two values are two classes, unless one is so rare that it may be a slip.
        return "quantity" if len(values) and _is_one_value(values, counts) else "category"
    cells_of = np.repeat(values, counts)
    whole = counts[values % 1 == 0].sum() >= 0.98 * counts.sum()
    if whole:
        low, high = np.quantile(cells_of, [0.05, 0.95])
        if counts[are_packed_dates(values)].sum() > 0.9 * counts.sum():
            return "date"
        if _CODE_NAME.search(name) or (_COUNTER_NAME.search(name) and low >= 100 and high < 10 * low):
            return code_or_identifier(cells)
        if len(values) >= max(_LEAST_ROWS_FOR_AN_ID, 0.95 * len(cells_of)) and (
            _COUNTER_NAME.search(name) or (high - low <= 1.2 * len(cells_of) and not _TIME_NAME.search(name))
        ):
            return "identifier"
        if _are_clock_times(cells, name):
            return "clock"
    if _are_angles(cells_of, len(values), name):
        return "angle"
    if len(levels := set_levels(cells_of)) > 2 and np.ptp(gaps := np.diff(levels)) > 1e-6 * gaps.max():
        # A count can have a rare value between common ones.
        return "count" if whole and levels[0] >= 0 and gaps.max() <= 3 and np.median(gaps) == 1 else "levels"
    return "count" if whole and counts[values >= 0].sum() >= 0.98 * counts.sum() else "quantity"


def _is_one_value(values: Array, counts: Array) -> bool:
    """A rare 0, or a rare neighbour, is the other class of a flag."""
    usual, rare = values[counts.argmax()], values[counts.argmin()]
    is_rare = counts.min() <= max(0.02 * counts.sum(), counts.sum() >= 20)
    return bool(is_rare and usual * rare != 0 and abs(np.log(abs(rare / usual))) > np.log(5))


def _are_clock_times(cells: DistinctCells, name: str) -> bool:
    """Many whole numbers that skip from 59 to 00. Round amounts do that too, by ending in 0, 25 or 50."""
    values = cells.numbers[np.isfinite(cells.numbers)]
    times = values[~np.isnan(from_hhmm(values))]
    least = 8 if re.search(r"(?i)time|clock|hhmm", name) else 20
    varied = len(np.unique(times[times % 25 != 0] // 100)) >= least / 2 and len(times) >= least
    # Codes that go by hundreds, as 101, 102 and 201 do, never reach the half hour.
    varied = varied and float(np.mean(times % 100 >= 30)) > 0.2
    return bool(varied and len(times) >= 0.93 * len(values) and cells.share(np.isin(cells.numbers, times)) > 0.97)


def _are_angles(x: Array, distinct: int, name: str) -> bool:
    """They fill a circle's degrees right up to its end."""
    low, high = np.quantile(x, [0.01, 0.985])
    if distinct < 8 or low < 0 or high > 360:
        return False
    if _ANGLE_NAME.search(name):
        return bool(high - low > 250)
    return bool(distinct > 15 and len(x) >= 100 and low <= 10 and high >= 350 and not _TIME_NAME.search(name))

"""What a cell holds, whichever way it is stored or spelled: nothing, a number, a moment or text, as 64 bits.

Findings files keep these bits for years. Any change here makes them refuse their own tables.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inlier.auditing.review.moments import NO_MOMENT, moments
from inlier.models.aliases import Array
from inlier.tables.reading.grid import as_texts
from inlier.tables.reading.numbers import LEDGER_NEGATIVE, MISSING_NUMBER, SPACES, parse_numbers, shared_unit

# All that either the command or pandas takes for a gap, in any column.
_GAPS = pa.array(
    [*MISSING_NUMBER.to_pylist(), "", "?", "\\n", "<na>", "nat", "#n/a", "#na", "#n/a n/a"]
    + [sign + word for sign in ("", "-") for word in ("1.#ind", "1.#qnan")]
)
# pandas reads a workbook's booleans as 1 and 0 if there is a gap among them.
_WORDS = {"true": 1.0, "false": 0.0} | {s + w: float(s + w) for s in ("", "+", "-") for w in ("inf", "infinity")}
_EXACT = 2**53
_NOISE_BITS = 20  # Nine digits stay. Parsers differ in the last bits, and a spreadsheet keeps only 15 digits.
_NUMBER, _MOMENT = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


def value_bits(column: pd.Series, other_way: bool = False) -> Array:
    """Equal for cells that hold the same, and 0 for a gap.

    01/02/2024 and 1,234 are read as the column's other cells suggest, so one new row can change their bits.
    `other_way` gives the bits of the reading that is not suggested.
    """
    if column.dtype.kind in "fb":
        return _number_bits(column.to_numpy(float, na_value=np.nan))
    if column.dtype.kind in "iu":
        numbers = column.to_numpy(float, na_value=np.nan)
        bits, long = _number_bits(numbers), np.abs(numbers) >= _EXACT
        bits[long] = text_bits([str(number) for number in column[long].tolist()])
        return bits
    if column.dtype.kind == "m":
        return value_bits(column.dt.total_seconds())
    if isinstance(column.dtype, pd.DatetimeTZDtype) or (
        isinstance(column.dtype, np.dtype) and column.dtype.kind == "M"
    ):
        in_utc = column.dt.tz_convert(None) if column.dt.tz else column
        return _moment_bits(in_utc.to_numpy().astype("datetime64[us]").view(np.int64))
    codes, distinct = distinct_cells(column)
    return np.append(_distinct_bits(distinct, codes[codes >= 0], other_way), np.uint64(0))[codes]


def distinct_cells(column: pd.Series) -> tuple[Array, Array]:
    """Each cell's place among the distinct ones, or −1 for a gap; and those, as objects."""
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # Lists and dicts.
        codes, distinct = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    return codes, np.asarray(distinct.astype(object))


def mixed(bits: Array) -> Array:
    """The finaliser of SplitMix64: one to one, and 0 stays 0."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def text_bits(texts: Array | list[str]) -> Array:
    return pd.util.hash_array(np.array(texts, object), hash_key="0123456789123456", categorize=False)


def _moment_bits(microseconds: Array) -> Array:
    return np.where(microseconds == NO_MOMENT, np.uint64(0), mixed(microseconds.view(np.uint64) ^ _MOMENT))


def _number_bits(numbers: Array) -> Array:
    numbers = numbers + 0.0  # A copy, in which −0 is 0.
    with np.errstate(over="ignore", invalid="ignore"):
        short = numbers.astype(np.float32)
        single = (np.abs(short - numbers) < 1e-14 * np.abs(numbers)) & (short != np.round(short))
    # A 32-bit 0.1 is the 0.1 that it is written as.
    numbers[single] = pa.array(short[single]).cast(pa.string()).cast(pa.float64()).to_numpy()
    rounded = (numbers.view(np.uint64) + np.uint64(1 << _NOISE_BITS - 1)) >> _NOISE_BITS << _NOISE_BITS
    may_be_an_id = (np.abs(numbers) >= 2 ** (52 - _NOISE_BITS)) & (np.abs(numbers) < _EXACT)
    bits = np.where(may_be_an_id, np.round(numbers).view(np.uint64), rounded)
    return np.where(np.isnan(numbers), np.uint64(0), mixed(bits ^ _NUMBER))


def _distinct_bits(distinct: Array, codes: Array, other_way: bool) -> Array:
    texts = as_texts(distinct)
    lower = pc.utf8_lower(texts)
    is_gap = _mask(pc.is_in(lower, _GAPS))
    numbers = np.full(len(distinct), np.nan)
    is_float = np.zeros(len(distinct), bool)
    if pd.api.types.infer_dtype(distinct) != "string":
        is_float = np.array([isinstance(cell, float | np.floating) for cell in distinct], bool)
        numbers[is_float] = distinct[is_float]
    word = pc.index_in(lower, pa.array(list(_WORDS))).fill_null(-1).to_numpy()
    numbers[word >= 0] = np.array(list(_WORDS.values()))[word[word >= 0]]

    digits = texts
    if unit := re.escape(shared_unit(texts.take(codes[~is_gap[codes]]))):
        digits = pc.replace_substring_regex(texts, f"^{unit}[{SPACES}]?|[{SPACES}]?{unit}$", "")
    at = np.flatnonzero(_mask(pc.match_substring_regex(digits, rf"^[-+−(]?[\d.,'’{SPACES}]+([eE][-+−]?\d+|[-)])?$")))
    at = at[~is_float[at]]
    numbers[at] = _numbers(digits.take(at), other_way)
    bits = _number_bits(numbers)

    long = at[(np.abs(numbers[at]) >= _EXACT) & _mask(pc.match_substring_regex(digits.take(at), r"^[-+]?\d+$"))]
    bits[long] = text_bits(pc.utf8_ltrim(digits.take(long), "+0").to_pylist())
    rest = np.flatnonzero(np.isnan(numbers) & ~is_gap)
    bits[rest] = _moment_bits(moments(texts.take(rest), other_way))
    rest = rest[bits[rest] == 0]
    # Arrow gives a time of day its empty fraction, and a workbook makes every line end the same.
    words = pc.replace_substring_regex(texts.take(rest), r"^(\d\d:\d\d:\d\d)\.0+$", r"\1")
    bits[rest] = text_bits(pc.replace_substring(words, "\r\n", "\n").to_numpy(zero_copy_only=False))
    return bits


def _numbers(digits: pa.Array, other_way: bool) -> Array:
    """Only a cell like 1,234 depends on the others: it has the decimal mark that most of them need."""
    digits = pc.replace_substring_regex(digits, LEDGER_NEGATIVE, r"-\1\2")
    point, comma = (parse_numbers(digits, mark) for mark in ".,")
    needs_comma = np.isnan(point).sum() > np.isnan(comma).sum()
    usual, other = (comma, point) if needs_comma != other_way else (point, comma)
    return np.where(np.isnan(usual), other, usual)


def _mask(flags: pa.Array) -> Array:
    return flags.to_numpy(zero_copy_only=False)

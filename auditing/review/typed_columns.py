"""A column of delimited text, for a format that tells numbers from text. It gets a type only if nothing is lost."""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inlier.models.aliases import Array
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.grid import tidy
from inlier.tables.reading.numbers import TextColumn, parse_numbers

# What programs write for a number. That leaves out codes such as 007, +44 and 101E2, and more digits than a float has.
_NUMBER = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,14})?\.\d+|-?\d(\.\d+)?[eE][-+]\d\d?\d?)$"
_TOO_FINE = r"^-?[0.]*(\d\.?){18,}$"


def typed_column(column: pd.Series, decimal: str, decided: Array) -> pd.Series:
    """Booleans; numbers; numbers with the words among them, as objects; or the text as it is.

    The new values at `decided` have no say in how the column spells its numbers.
    """
    written = pa.chunked_array(pa.array(column, pa.large_string())).combine_chunks()
    cells = tidy(written)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    if cells.null_count == len(cells):
        return column
    if pc.all(pc.is_in(pc.utf8_lower(cells.drop_null()), pa.array(["true", "false"]))).as_py():
        return pd.Series(pd.arrays.ArrowExtensionArray(pc.equal(pc.utf8_lower(cells), "true"))).astype("boolean")
    read = TextColumn(cells)
    if not read.is_numeric:
        return column

    digits = _plain_digits(cells, decimal)
    is_plain = _matches(digits, _NUMBER) & ~_matches(digits, _TOO_FINE)
    numbers = np.where(is_plain, parse_numbers(digits, "."), np.nan)
    is_plain &= np.isfinite(numbers)
    is_own = is_plain.copy()
    is_own[decided] = False
    own = digits.filter(is_own)
    padded = own.filter(_matches(own, r"\.\d+0$"))  # Such as 1.10, which a float would make 1.1.
    places = pc.utf8_length(pc.replace_substring_regex(own, r"^-?\d*\.?", ""))
    is_fixed = len(pc.unique(places)) == 1 and not _matches(own, "[eE]").any()
    spoilt = None  # A cell whose spelling a number would lose.
    if (odd := read.is_number & ~is_plain).any():
        spoilt = cells[int(odd.argmax())]
    elif len(padded) and not is_fixed:
        spoilt = padded[0]
    elif len(pc.unique(own)) > len(np.unique(numbers[is_own].view(np.int64))):  # Such as 1 and 1.0.
        spoilt = own[int(pd.Series(numbers[is_own]).duplicated().argmax())]
    if spoilt is not None:
        warn_of_text(column.name, spoilt.as_py())
        return column

    is_word = ~is_plain & cells.is_valid().to_numpy(zero_copy_only=False)
    is_whole = not _matches(digits.filter(is_plain), "[.eE]").any()
    if not (len(padded) or is_word.any()):
        return pd.Series(numbers).astype("Int64" if is_whole else float)
    values = np.where(is_word, written.to_numpy(zero_copy_only=False), np.array(None))
    number = Decimal if len(padded) else int if is_whole else float
    values[is_plain] = list(map(number, digits.filter(is_plain).tolist()))
    return pd.Series(values, dtype=object)


def _plain_digits(cells: pa.Array, decimal: str) -> pa.Array:
    """With a decimal point and no thousands marks."""
    thousands = "," if decimal == "." else "."
    marks = f"[{thousands}'’\u00a0\u202f]"  # Not a plain space, which codes have too.
    is_grouped = pc.match_substring_regex(cells, rf"^-?[1-9]\d?\d?({marks}\d{{3}})+(\{decimal}\d+)?$")
    cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, marks, ""), cells)
    return pc.replace_substring(pc.if_else(pc.match_substring(cells, thousands), None, cells), decimal, ".")


def _matches(cells: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def warn_of_text(name: object, example: str) -> None:
    warnings.warn(f"column {quoted(str(name))} is written as text, to keep {quoted(example)} as it is", stacklevel=2)

"""Numbers as people write them, with either decimal mark."""

import re
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import as_texts

LARGEST_VALUE = 1e100
# These mean "unknown" anywhere. They match by case: "Na" is sodium.
MISSING_MARKERS = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?"]
_MISSING = pa.array(MISSING_MARKERS)
# These mean it only among numbers: "None" is a fair category.
MISSING_NUMBER = pa.array(
    ["na", "n.a.", "n/a", "nan", "-nan", "null", "none", "missing", "empty", "blank", ".", "-", "--", "–", "—"]
)
SPACES = " \u00a0\u202f"
_UNIT = re.compile(rf"([$€£¥])[{SPACES}]?[-+.,\d]+|[-+.,\d{SPACES}]*\d(?:[{SPACES}]?([%$€£¥])|[{SPACES}](\D+))")
LEDGER_NEGATIVE = rf"^(?:\((\d[\d.,'’{SPACES}]*)\)|(\d[\d.,'’{SPACES}]*)-)$"


def without_missing(cells: pa.Array, keep_na: bool = False) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _MISSING[int(keep_na) :]), None, cells)


def na_is_a_code(cells: pa.Array) -> bool:
    """Whether NA is there among codes of its form, as North America is beside EU and AS."""
    if not pc.any(pc.equal(cells, "NA")).as_py():
        return False
    others = without_missing(pc.unique(cells)).drop_null()
    pairs, codes = (
        pc.sum(pc.match_substring_regex(others, f"^[A-Z]{{{n}}}$"), min_count=0).as_py() for n in ("2", "2,5")
    )
    return 2 * pairs > len(others) and codes >= 0.9 * len(others)


def parse_numbers(cells: pa.Array, decimal: str) -> np.ndarray:
    """Each cell's value under that decimal mark, or NaN."""
    grouping = "[" + ("," if decimal == "." else ".") + f"'’{SPACES}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)"
    encoded = pc.dictionary_encode(cells)  # Most columns repeat themselves, and the patterns are slow.
    cells = pc.replace_substring(encoded.dictionary, "−", "-")
    valid = pc.match_substring_regex(cells, rf"^[-+]?({whole}(\{decimal}\d*)?|\{decimal}\d+)([eE][-+]?\d+)?$")
    digits = pc.replace_substring_regex(pc.if_else(valid, cells, None), grouping, "")
    values = pc.replace_substring(digits, decimal, ".").cast(pa.float64())
    return values.take(encoded.indices).to_numpy(zero_copy_only=False)


def cell_numbers(cells: pd.Series | np.ndarray | list) -> np.ndarray:
    """The value of each cell of any type, or NaN.

    No cell's value depends on the others, so a model reads new rows as it read those of its fit. Text therefore has a
    decimal point, and 1,234, which may have a decimal comma, is no number.
    """
    if isinstance(cells, pd.Series) and pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    # A Python integer can be too large for any float, which pandas takes for an error of its own.
    tamed = [np.inf if isinstance(cell, int) and abs(cell) > LARGEST_VALUE else cell for cell in cells]
    numbers = pd.to_numeric(pd.Series(tamed, dtype=object), errors="coerce").to_numpy(float, True, np.nan)
    if typed := [at for at in np.flatnonzero(np.isnan(numbers)) if isinstance(tamed[at], str)]:
        texts = as_texts(tamed[at] for at in typed)
        point, comma = (parse_numbers(texts, mark) for mark in ".,")
        numbers[typed] = np.where(~np.isnan(comma) & np.asarray(pc.match_substring(texts, ",")), np.nan, point)
    return numbers


class TextColumn:
    """A column of text, read as numbers under both decimal marks."""

    def __init__(self, cells: pa.Array) -> None:
        self.written, self.cells = cells, without_missing(cells)
        unknown = pc.is_in(pc.utf8_lower(self.cells), MISSING_NUMBER)
        digits = pc.if_else(unknown, None, self.cells)
        self.known = digits.is_valid().to_numpy(zero_copy_only=False)
        self.unit = shared_unit(digits.drop_null())
        if self.unit:
            unit = re.escape(self.unit)
            digits = pc.replace_substring_regex(digits, f"^{unit}[{SPACES}]?|[{SPACES}]?{unit}$", "")
        self.ledger_negative = _first_ledger_negative(digits)
        if self.ledger_negative:
            digits = pc.replace_substring_regex(digits, LEDGER_NEGATIVE, r"-\1\2")
        self.values = {decimal: parse_numbers(digits, decimal) for decimal in ".,"}
        self.is_number = ~(np.isnan(self.values["."]) & np.isnan(self.values[","]))

    @property
    def is_numeric(self) -> bool:
        return bool(2 * self.is_number.sum() > self.known.sum())

    def shown_mark(self) -> tuple[str, int] | None:
        """The decimal mark that most cells need, and the first cell that needs it."""
        needs = {mark: self.is_number & np.isnan(self.values[other]) for mark, other in (".,", ",.")}
        mark = max(needs, key=lambda mark: needs[mark].sum())
        return (mark, int(needs[mark].argmax())) if needs[mark].any() else None

    def first_ambiguous(self) -> int | None:
        """The first cell like 1,234 that is a different number under each mark."""
        differs = np.abs(self.values["."] - self.values[","]) > 0
        return int(differs.argmax()) if differs.any() else None

    def numbers(self, name: str, decimal: str) -> np.ndarray:
        """Floats; or, where some cells are not numbers, objects: floats and those cells' text."""
        if self.unit:
            warnings.warn(f"column {quoted(name)} is read as numbers, without {quoted(self.unit)}", stacklevel=2)
        if self.ledger_negative:
            example = quoted(self.ledger_negative)
            warnings.warn(f"in column {quoted(name)}, numbers like {example} are read as negative", stacklevel=2)
        values = self.values[decimal]
        stray = self.known & np.isnan(values)
        if not stray.any():
            return values
        mixed = values.astype(object)
        mixed[stray] = self.cells.filter(stray).to_pylist()
        return mixed


def decimal_mark(columns: Mapping[str, TextColumn], rows: np.ndarray, point_is_usual: bool) -> str:
    """The one mark that the numeric columns agree on. Where they disagree or cannot tell, the user must say."""

    def place(name: str, at: int) -> str:
        return f"{quoted(columns[name].cells[at].as_py())} (row {rows[at]}, column {quoted(name)})"

    fix = "pass --decimal point or --decimal comma"
    numeric = {name: column for name, column in columns.items() if column.is_numeric}
    evidence: dict[str, str] = {}
    for name, column in numeric.items():
        if shown := column.shown_mark():
            evidence.setdefault(shown[0], place(name, shown[1]))
    if len(evidence) == 2:
        raise TableError(f"{evidence['.']} has a decimal point but {evidence[',']} a decimal comma; {fix}")
    if evidence:
        return next(iter(evidence))
    for name, column in numeric.items():
        at = column.first_ambiguous()
        if at is not None and not (point_is_usual and "." in column.cells[at].as_py()):
            raise TableError(f"{place(name, at)} could have a decimal mark or a thousands mark; {fix}")
    return "."


def _first_ledger_negative(cells: pa.Array) -> str:
    """A cell like (12.5) or 12.5-, as accounts write a negative number, unless the column also has ones like -12.5."""
    found = cells.filter(pc.match_substring_regex(cells, LEDGER_NEGATIVE))
    return found[0].as_py() if len(found) and not pc.any(pc.match_substring_regex(cells, r"^[-−]\d")).as_py() else ""


def shared_unit(cells: pa.Array) -> str:
    """The currency, percent sign or unit that is typed beside nearly every number, if there is one."""
    sample = [_UNIT.fullmatch(cell[:50]) for cell in cells[:20].to_pylist()]
    for unit in {match[match.lastindex or 0] for match in sample if match}:
        carries_it = pc.or_(pc.starts_with(cells, unit), pc.ends_with(cells, unit))
        if pc.sum(carries_it).as_py() >= 0.9 * len(cells):
            return unit
    return ""

"""Findings with their decisions, as they come back from Python, the report or a spreadsheet."""

import os
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import webencodings

from inlier.auditing.review.fingerprints import Fingerprint
from inlier.auditing.review.refusals import table_place
from inlier.migrations.findings import was_exact
from inlier.tables.columnar import as_pandas
from inlier.tables.reading.delimited import read_delimited
from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.numbers import parse_numbers
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.table import file_format, read_bytes
from inlier.tables.reading.workbook import read_workbook

_NEEDED = ("decision", "fingerprint")
COLUMNS = ("kind", "row", "column", "value", "expected", "probability", "reason", "source", "exact", "key", *_NEEDED)
DECISIONS = ("keep", "blank", "replace", "drop")
KINDS = ("cell", "label", "row", "duplicate", "column")
_APOSTROPHE = re.compile(r"^'(?=[=+\-@])")


def _refusal(cells: dict[str, list], at: int, line: Any, problem: str) -> ValueError:
    place = table_place(*(cells[name][at] if name in cells else None for name in ("row", "key", "column")))
    return ValueError(f"row {line} of the findings{place}: {problem}")


def read_findings(findings: Any) -> pd.DataFrame:
    """From a DataFrame, an `Audit` or a path: the standard columns as objects, with `key` only if it was there.

    Gaps are None, but `decision` is "" or one of `DECISIONS`, and `exact` a bool. The index is the DataFrame's own, or
    a file's row numbers. A file's `value` and `expected` stay text, with any decimal comma made a point.
    """
    return read_with_own_columns(findings)[0]


def read_with_own_columns(findings: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `read_findings`, and beside them the columns that the reviewer added, whose names may be blank or repeat."""
    separator = None
    if isinstance(findings, str | os.PathLike):
        given, separator = _read_file(Path(findings))
    else:
        findings = as_pandas(findings)
        given = findings if isinstance(findings, pd.DataFrame) else getattr(findings, "findings", None)
    if not isinstance(given, pd.DataFrame):
        raise TypeError(f"findings must be a DataFrame, an Audit or a path, not {type(findings).__name__}")
    names = [str(name).strip().casefold() for name in given.columns]
    for name in COLUMNS:
        if names.count(name) > 1:
            raise ValueError(f"the findings have two columns named {name!r}; delete one")
        if name in _NEEDED and name not in names:
            raise ValueError(f"the findings have no column {name!r}; use those of an audit, with that column kept")
    cells = {
        name: list(map(_cell, given.iloc[:, names.index(name)].tolist())) if name in names else [None] * len(given)
        for name in COLUMNS
        if name != "key" or name in names
    }
    cells["decision"] = [_word(cell) for cell in cells["decision"]]
    if "exact" in names:  # A spreadsheet writes TRUE, or 1.
        cells["exact"] = [_word(cell) in ("true", "1", "1.0") for cell in cells["exact"]]
    else:
        cells["exact"] = list(map(was_exact, cells["source"], cells["expected"]))
    for at, line in enumerate(given.index):
        if cells["decision"][at]:
            _check(cells, at, line)
    if separator is not None:
        _read_numbers(cells, given.index, separator)
    cells["row"] = [int(row) if isinstance(row, float) and row.is_integer() else row for row in cells["row"]]
    own = given.loc[:, [name not in COLUMNS for name in names]].astype(object).map(_cell)
    lines = pd.DataFrame({name: pd.Series(column, dtype=object) for name, column in cells.items()})
    return lines.set_axis(given.index), own.rename(columns=lambda name: _cell(name) or "")


def kind_of(kind: Any, column: Any, mark: Fingerprint) -> str:
    """A line's kind, even if that was deleted."""
    return _word(kind) or ("cell" if mark.cell else "row" if column is None else "column")


def allowed_decisions(kind: str, source: Any) -> tuple[str, ...]:
    if kind == "column":
        return ("keep", "replace") if _word(source) in ("units", "new category") else ("keep",)
    return DECISIONS if kind in ("cell", "label") else ("keep", "drop")


def _cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return _APOSTROPHE.sub("", cell) if cell.strip() else None
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def _word(cell: Any) -> str:
    return "" if cell is None else str(cell).strip().casefold()


def _check(cells: dict[str, list], at: int, line: Any) -> None:
    """Also restores the line's `kind`, if that was deleted."""
    decision, text = cells["decision"][at], cells["fingerprint"][at]
    refusal = partial(_refusal, cells, at, line)
    if decision not in DECISIONS:
        raise refusal(f"{quoted(decision)} is no decision; write keep, blank, replace or drop, or nothing")
    try:
        mark = Fingerprint.parse(text)
    except ValueError:
        state = "is missing" if text is None else f"{quoted(str(text))} is damaged"
        raise refusal(f"its fingerprint {state}; copy it from the audit's findings") from None
    kind = kind_of(cells["kind"][at], cells["column"][at], mark)
    if kind not in KINDS:
        raise refusal(f"{quoted(kind)} is no kind of finding; the kinds are {', '.join(KINDS)}")
    if decision == "replace" and "\ufffd" in str(cells["expected"][at]):
        raise refusal(f"{quoted(cells['expected'][at])} has lost a character; save the findings as CSV UTF-8")
    cells["kind"][at], cells["fingerprint"][at] = kind, str(mark)


def _read_file(path: Path) -> tuple[pd.DataFrame, str]:
    """The cells under the header, as text, and the separator between them."""
    try:
        if file_format(path) in ("parquet", "json lines"):
            raise TableError("findings are read from CSV or a workbook, not from Parquet, JSON Lines or a folder")
        content, separator = read_bytes(path), ""
        if file_format(path) == "workbook":
            grid = read_workbook(content, ReadOptions())[0]
        else:
            # A letter lost from a reason does no harm. One lost from a replacement is refused on its own line.
            text = webencodings.decode(content, "utf-8", errors="replace")[0]
            header = next((line for line in text.splitlines() if _is_header(re.findall(r"\w+", line))), "")
            separator = max(",;\t|", key=header.count)
            grid = read_delimited(text.encode(), ReadOptions(separator=separator), separator)[0]
        used = np.flatnonzero(grid.filled.any(axis=1))
        top = next((row for row in used.tolist() if _is_header(grid.row(row))), None)
        if top is None:
            raise TableError("no row names the columns 'decision' and 'fingerprint', as the findings of an audit do")
        body = used[used > top]
        if (too_long := body[grid.filled[body, grid.lengths[top] :].any(axis=1)]).size:
            raise TableError(f"row {too_long[0] + 1} has more cells than the header; quote those with the separator")
    except TableError as error:
        raise TableError(f"{path}: {error}") from None
    columns = {at: grid.column(at, body).to_pylist() for at in range(grid.filled.shape[1])}
    return pd.DataFrame(columns, body + 1, dtype=object).set_axis(grid.row(top), axis=1), separator


def _is_header(cells: list[str]) -> bool:
    return set(_NEEDED) <= set(map(_word, cells))


def _read_numbers(cells: dict[str, list], lines: pd.Index, separator: str) -> None:
    """Undo what a spreadsheet did to the numbers."""
    read = {
        name: {mark: parse_numbers(pa.array(cells[name], pa.large_string()), mark) for mark in ".,"}
        for name in ("probability", "value", "expected", "row")
    }
    mark = _shown_mark(read["probability"]) or _shown_mark(read["value"], read["expected"])
    mark = mark or ("." if separator in ("", ",") else "")
    for at, (text, point, comma) in enumerate(zip(cells["expected"], *read["expected"].values(), strict=True)):
        # A mark that is not the file's decimal one is for thousands, unless the user typed it in another habit.
        is_clear = (mark and mark in str(text)) or (mark, separator) == (".", ",")
        if cells["decision"][at] == "replace" and abs(point - comma) > 0 and not is_clear:
            problem = f"{quoted(text)} could have a decimal mark or a thousands mark"
            raise _refusal(cells, at, lines[at], f"{problem}; write it without the mark, or with one more decimal")
    for name in ("value", "expected") if mark == "," else ():
        for at in np.flatnonzero(~np.isnan(read[name][","])).tolist():
            cells[name][at] = re.sub(r"[.'’\s]", "", cells[name][at]).replace(",", ".")
    for name in ("probability", "row"):
        numbers = read[name][mark or "."]
        for at in np.flatnonzero(numbers % 1 == 0 if name == "row" else ~np.isnan(numbers)).tolist():
            if not re.match(r"0\d|\d{16}", cells[name][at]):  # Such an index is text.
                cells[name][at] = float(numbers[at])
    if "replace" in cells["decision"] and (read["probability"][mark or "."] > 1).any():
        warnings.warn(
            "the findings have probabilities over 1, so a spreadsheet may have taken their decimal points for "
            "thousands marks; check the new values",
            stacklevel=2,
        )


def _shown_mark(*columns: dict[str, np.ndarray]) -> str:
    """The decimal mark that some cells need, unless others need the other."""
    point, comma = (np.concatenate([~np.isnan(column[mark]) for column in columns]) for mark in ".,")
    needs_point, needs_comma = (point & ~comma).any(), (comma & ~point).any()
    return "" if needs_point == needs_comma else "." if needs_point else ","

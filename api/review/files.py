"""From a table's file and its findings to a corrected file, and the log of what changed."""

import csv
import gzip
import re
import warnings
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from inlier.printable import inert
from inlier.review.changes import Changes, plan_changes
from inlier.review.locating import as_shown
from inlier.review.sources import ParquetSource, TableSource, TextSource, WorkbookSource
from inlier.review.workbooks import write_workbook
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.table import ending, file_format, read_file

_WRITTEN = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".pq")
_HARMLESS = re.compile(r"-?\d+(\.\d+)?|")


def log_path(out: Path) -> Path:
    return out.with_name(Path(re.sub(r"(?i)\.gz$", "", out.name)).stem + ".changes.csv")


def require_known_ending(source: Path, out: Path) -> None:
    if ending(out) not in _WRITTEN and not (ending(out) == ending(source) and file_format(out) == "text"):
        raise ValueError(f"cannot write {out}: its name must end in .csv, .tsv, .xlsx or .parquet")


def write_corrected(source: Path, options: ReadOptions, findings: pd.DataFrame, out: Path, log: Path) -> Changes:
    with warnings.catch_warnings(record=True, action="always") as told:
        file = read_file(source, replace(options, keep_codes=True), [])
    table: TableSource
    if file.layout is None:
        table = ParquetSource(file)
    else:
        table = (TextSource if file.layout.separator else WorkbookSource)(file, file.layout, options)
    changes = plan_changes(file.table, findings, table.stored, file.decimal if file.layout else None)

    # Text keeps its separator, unless the name goes to or from .tsv.
    separator = "\t" if ending(out) == ".tsv" else ","
    keeps_separator = (ending(source) == ".tsv") == (ending(out) == ".tsv") or (
        file.layout is not None and file.layout.separator == separator
    )
    is_rewritten = file_format(source) == file_format(out) and keeps_separator
    with gzip.open(out, "wb", 6) if out.suffix.lower() == ".gz" else out.open("wb") as stream:
        if is_rewritten:
            table.rewrite(changes, stream)  # type: ignore[arg-type]
        else:
            _convert(table.corrected(changes, typed=file_format(out) != "text"), file_format(out), separator, stream)
    _write_log(changes.log(file.table.index), log)

    # What the reader leaves out of the table stays in a file that is written again, and is lost from another.
    for message in (str(warning.message) for warning in told):
        if is_rewritten and "sums up" in message and (changes.cells or changes.dropped):
            warnings.warn("the totals under the table stay as they were written", stacklevel=2)
        elif not is_rewritten and re.match("left out|took row|columns with a blank", message):
            warnings.warn(message, stacklevel=2)
    if isinstance(table, WorkbookSource):
        warnings.warn(table.losses, stacklevel=2)
    elif file_format(out) == "workbook":
        warnings.warn(
            "a workbook loses how numbers were spelled (1.50 is 1.5) and shows 15 digits of them; codes, numbers "
            "with a unit, long identifiers and times with a zone are stored as text",
            stacklevel=2,
        )
    return changes


def _convert(table: pd.DataFrame, kind: str, separator: str, stream: Any) -> None:
    if kind == "workbook":
        cells = zip(*(column.tolist() for _, column in table.items()), strict=True)
        write_workbook([list(table.columns), *cells], "Sheet1", stream)
    elif kind == "parquet":
        pd.DataFrame({name: _of_one_type(column) for name, column in table.items()}).to_parquet(stream, index=False)
    else:
        table.to_csv(stream, sep=separator, index=False, lineterminator="\n")


def _of_one_type(column: pd.Series) -> pd.Series:
    """A column of Parquet cannot hold both numbers and words."""
    if column.dtype != object:
        return column
    held = pd.api.types.infer_dtype(column)
    if held in ("date", "datetime") and len(set(map(type, column.dropna()))) > 1:  # A sheet's midnights are dates.
        return column.map(pd.Timestamp)
    is_mixed = held in ("mixed", "mixed-integer")
    return column.map(as_shown, na_action="ignore") if is_mixed else column


def _write_log(log: pd.DataFrame, path: Path) -> None:
    @lru_cache(2**16, typed=True)
    def field(cell: Any) -> str:
        text = as_shown(cell)
        return text if _HARMLESS.fullmatch(text) else inert(text)

    columns = [cells.tolist() if cells.dtype.kind == "i" else map(field, cells.tolist()) for _, cells in log.items()]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(chain([log.columns], zip(*columns, strict=True)))

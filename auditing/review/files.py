"""From a table's file and its findings to a corrected file, and the log of what changed."""

import csv
import gzip
import io
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from inlier.auditing.review.changes import Changes, plan_changes
from inlier.auditing.review.locating import as_shown
from inlier.auditing.review.sources import JsonLinesSource, OutputColumn, ParquetSource, TextSource, WorkbookSource
from inlier.auditing.review.workbooks import write_workbook
from inlier.printable import inert
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.table import ending, file_format, read_file
from inlier.whole_files import csv_bytes

_WRITTEN = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".pq")
_HARMLESS = re.compile(r"-?\d+(\.\d+)?|")


def log_path(out: Path) -> Path:
    return out.with_name(Path(re.sub(r"(?i)\.gz$", "", out.name)).stem + ".changes.csv")


def require_known_ending(source: Path, out: Path) -> None:
    if file_format(out) == "json lines":
        if file_format(source) != "json lines":
            raise ValueError(f"cannot write {out}: JSON Lines are written only from JSON Lines; write .csv or .parquet")
    elif ending(out) not in _WRITTEN and not (ending(out) == ending(source) and file_format(out) == "text"):
        raise ValueError(f"cannot write {out}: its name must end in .csv, .tsv, .xlsx or .parquet")


def write_corrected(source: Path, options: ReadOptions, findings: pd.DataFrame, out: Path, log: Path) -> Changes:
    with warnings.catch_warnings(record=True, action="always") as told:
        file = read_file(source, replace(options, keep_codes=True), [])
    table: JsonLinesSource | ParquetSource | TextSource | WorkbookSource
    if file.layout is None:
        table = ParquetSource(file) if file_format(source) == "parquet" else JsonLinesSource(file, options)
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
            _convert(table.corrected(changes, file_format(out)), file_format(out), separator, stream)
    _write_log(changes.log(file.table.index), log)

    # What the reader leaves out of the table stays in a file that is written again, and is lost from another.
    lost = "left out (row|the note)|took row"
    if file_format(out) == "parquet":
        lost += "|columns with a blank"
    for message in (str(warning.message) for warning in told):
        if is_rewritten and "sums up" in message and (changes.cells or changes.dropped):
            warnings.warn("the totals under the table stay as they were written", stacklevel=2)
        elif not is_rewritten and re.match(lost, message):
            warnings.warn(message, stacklevel=2)
    if isinstance(table, WorkbookSource):
        warnings.warn(table.losses, stacklevel=2)
    return changes


def _convert(columns: list[OutputColumn], kind: str, separator: str, stream: Any) -> None:
    titles = [column.title for column in columns]
    if kind == "workbook":
        write_workbook([titles, *zip(*(column.cells.tolist() for column in columns), strict=True)], "Sheet1", stream)
    elif kind == "parquet":
        # Its columns need names that differ.
        uses = Counter(map(as_shown, titles))
        named = {
            as_shown(title) if as_shown(title).strip() and uses[as_shown(title)] == 1 else name: cells
            for title, name, cells in columns
            if name
        }
        index = next((pd.Index(cells.tolist()) for _, name, cells in columns if not name), None)
        table = pd.DataFrame(named)
        (table if index is None else table.set_axis(index)).to_parquet(stream, index=index is not None)
    else:
        table = pd.DataFrame(dict(enumerate(column.cells for column in columns)))
        text = partial(table.to_csv, sep=separator, index=False, header=list(map(as_shown, titles)))
        lines = text(lineterminator="\n")
        # Python quotes a carriage return only where lines end with one.
        stream.write(csv_bytes(text(lineterminator="\r\n") if "\r" in lines else lines))


def _write_log(log: pd.DataFrame, path: Path) -> None:
    @lru_cache(2**16, typed=True)
    def field(cell: Any) -> str:
        text = as_shown(cell)
        return text if _HARMLESS.fullmatch(text) else inert(text)

    columns = [cells.tolist() if cells.dtype.kind == "i" else map(field, cells.tolist()) for _, cells in log.items()]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(chain([log.columns], zip(*columns, strict=True)))
    path.write_bytes(csv_bytes(text.getvalue()))

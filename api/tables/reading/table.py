"""From a file to a DataFrame whose index is the row number that a spreadsheet shows."""

import gzip
import warnings
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inlier.tables.reading.delimited import read_delimited
from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import CellGrid
from inlier.tables.reading.json_lines import columns_of_records, read_records
from inlier.tables.reading.layout import find_table
from inlier.tables.reading.limits import LIMITS, require_within_limits
from inlier.tables.reading.names import matching_columns
from inlier.tables.reading.numbers import TextColumn, decimal_mark, na_is_a_code, without_missing
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.parquet import read_parquet
from inlier.tables.reading.parquet_folder import joined_parts
from inlier.tables.reading.workbook import read_workbook

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_JSON_LINES = {".jsonl", ".ndjson"}


class FileLayout(NamedTuple):
    """Where a table's cells are in a workbook or in delimited text."""

    grid: CellGrid
    places: dict[str, int]
    header: int
    """Its row, counted from 0, or −1 if there is none."""
    separator: str = ""


class TableFile(NamedTuple):
    """A table, with what it takes to write its file again."""

    table: pd.DataFrame
    content: bytes
    decimal: str
    layout: FileLayout | None
    units: dict[str, str]
    """By column: what is typed beside its numbers, such as "kg"."""


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def file_format(path: Path) -> str:
    if path.is_dir() or ending(path) in _PARQUET:
        return "parquet"
    return "workbook" if ending(path) in _WORKBOOKS else "json lines" if ending(path) in _JSON_LINES else "text"


def read_table(path: str | Path, options: ReadOptions | None = None, as_written: Iterable[str] = ()) -> pd.DataFrame:
    """Read CSV, TSV, JSON Lines, a workbook or Parquet, gzipped or not, or a folder of Parquet files.

    Columns come back as integers, floats, booleans or text, with NaN for missing cells. A column of mostly
    numbers with some words among them holds objects: floats, and those words. Columns named in `as_written`,
    such as class labels, keep their spelling ("007", "1.10") unless they hold plain integers.

    Whatever is skipped or renamed is told in a warning. A file that could be read two ways raises `TableError`.
    """
    return read_file(Path(path), options or ReadOptions(), list(as_written)).table


def read_file(path: Path, options: ReadOptions, as_written: list[str]) -> TableFile:
    try:
        content = read_bytes(path)
        columns, rows, layout = _read_columns(path, content, options, as_written)
        point_is_usual = layout is None or layout.separator in ("", ",")  # Whether 1.234 is surely a little over one.
        verbatim = {match for name in as_written for match in matching_columns(name, columns)}
        verbatim |= {name for name, cells in columns.items() if options.keep_codes and _holds_codes(cells)}
        parsed = {
            name: cells for name, cells in columns.items() if isinstance(cells, TextColumn) and name not in verbatim
        }
        decimal = options.decimal or decimal_mark(parsed, rows, point_is_usual)
    except TableError as error:
        raise TableError(f"{path}: {error}") from None
    index = pd.Index(rows, name="row")
    known = {match for name in options.na_columns for match in matching_columns(name, columns)}
    for name, column in columns.items():
        if isinstance(column, TextColumn) and options.only_empty_is_missing and name in verbatim:
            column.cells = column.written
        elif isinstance(column, TextColumn) and _keeps_na(
            name, column, options.na or ("category" if name in known else None)
        ):
            column.cells = without_missing(column.written, keep_na=True)
    values = {name: _values(name, column, decimal, name in verbatim) for name, column in columns.items()}
    units = {name: column.unit for name, column in parsed.items() if column.unit and column.is_numeric}
    return TableFile(pd.DataFrame(values, index=index, copy=False), content, decimal, layout, units)


def _holds_codes(column: TextColumn | np.ndarray) -> bool:
    if not isinstance(column, TextColumn) or not column.is_numeric:
        return False
    padded, digits = (pc.mean(pc.match_substring_regex(column.cells, form)).as_py() for form in (r"^0\d+$", r"^\d+$"))
    is_long = (np.abs(column.values["."]) >= 2**53).any() and _any_match(column.cells, r"-?\d{16,}")
    return (padded > 0.02 and digits > 0.9) or bool(is_long and not _any_match(column.cells, r".*\d[.,]\d.*"))


def _keeps_na(name: str, column: TextColumn, choice: str | None) -> bool:
    if column.is_numeric or choice:
        return choice == "category" and not column.is_numeric
    if is_code := na_is_a_code(column.written):
        warnings.warn(
            f"in column {quoted(name)}, NA is read as a code, like the others; if it is a gap, pass --na missing",
            stacklevel=2,
        )
    return is_code


def _read_columns(
    path: Path, content: bytes, options: ReadOptions, as_written: list[str]
) -> tuple[Mapping[str, TextColumn | np.ndarray], np.ndarray, FileLayout | None]:
    """The columns, their row numbers, and where they are."""
    if file_format(path) in ("parquet", "json lines"):
        if file_format(path) == "parquet":
            arrays = read_parquet(content, as_written, options.keep_codes)
            rows = np.arange(max(map(len, arrays.values()), default=0)) + 2
        else:
            records = read_records(content, options.encoding)
            arrays, rows = columns_of_records(records, options, as_written), records.lines
        if not (arrays and len(rows)):
            raise TableError("there are no rows of data")
        columns = {
            name: cells.to_numpy(zero_copy_only=False) if pa.types.is_floating(cells.type) else TextColumn(cells)
            for name, cells in arrays.items()
        }
        return columns, rows, None
    if file_format(path) == "workbook":
        (grid, merged), separator = read_workbook(content, options), ""
    else:
        (grid, separator), merged = read_delimited(content, options, "\t" if ending(path) == ".tsv" else ","), []
    found, rows, places, header = find_table(grid, options.header_row, merged)
    return found, rows, FileLayout(grid, places, header, separator)


def read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            return joined_parts(path)
        require_within_limits(bytes=path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(LIMITS["bytes"] + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"it is not a whole gzip file ({error})") from None
    except OSError as error:
        is_a_part = error.filename and Path(error.filename) != path
        raise TableError(f"{error.filename}: {error.strerror}" if is_a_part else error.strerror or error) from None
    require_within_limits(bytes=len(content))
    return content


def _values(name: str, column: TextColumn | np.ndarray, decimal: str, as_written: bool) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return _integers_if_whole(column)
    if column.cells.null_count == len(column.cells):
        return np.full(len(column.cells), np.nan)
    if _all_match(column.cells, r"-?(0|[1-9]\d{0,14})(\.0{1,2})?") if as_written else column.is_numeric:
        return _integers_if_whole(column.numbers(name, "." if as_written else decimal))
    if not as_written and _all_match(column.cells, "(?i:true|false)"):
        values = pc.equal(pc.utf8_lower(column.cells), "true").to_numpy(zero_copy_only=False)
    else:
        values = column.cells.to_numpy(zero_copy_only=False)
    return np.where(pd.isna(values), np.nan, values) if column.cells.null_count else values


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(cells, f"^{pattern}$")).as_py()


def _any_match(cells: pa.Array, pattern: str) -> bool:
    return pc.any(pc.match_substring_regex(cells, f"^{pattern}$")).as_py()


def _integers_if_whole(values: np.ndarray) -> np.ndarray:
    if values.dtype == float and (np.abs(values) < 2**53).all() and (values == np.round(values)).all():
        return values.astype(np.int64)
    return values

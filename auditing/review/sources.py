"""A table's file in each format. Each source has the same three methods.

`stored` gives a column as the file keeps it. `rewrite` writes the corrected file in the same format, with all that
stands around the table. `corrected` gives the table alone, with its index, for the format `to`.
"""

import datetime
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from inlier.auditing.review.applying import edited
from inlier.auditing.review.changes import Changes
from inlier.auditing.review.json_files import spliced_records
from inlier.auditing.review.locating import as_shown
from inlier.auditing.review.parquet_files import as_series, corrected_arrow, index_levels, portable, with_stored_index
from inlier.auditing.review.text_files import spliced, written_grid
from inlier.auditing.review.typed_columns import typed_column, warn_of_text
from inlier.auditing.review.workbooks import sheet_values, write_workbook
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.grid import CellGrid
from inlier.tables.reading.json_lines import as_json_text, read_records
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.parquet import column_names, period_frequency
from inlier.tables.reading.table import FileLayout, TableFile


class OutputColumn(NamedTuple):
    title: Any
    """As the file has it, which may be blank or repeated."""
    name: str | None
    """As the audit has it. None for an index that the audit leaves out."""
    cells: pd.Series


def _of_one_type(cells: pd.Series) -> pd.Series:
    """As a column of Parquet must be."""
    types = set(map(type, cells.dropna()))
    exact = 2**63 if types == {int} else 2**53  # The whole numbers that an integer, or a float, can hold.
    is_too_long = int in types and any(type(cell) is int and abs(cell) >= exact for cell in cells)
    if (len(types) < 2 or types == {int, float}) and not is_too_long:
        return cells
    if all(issubclass(one, datetime.date) for one in types):  # A sheet's midnights are dates.
        return cells.map(pd.Timestamp)
    if all(issubclass(one, datetime.timedelta) for one in types):
        return cells.map(pd.Timedelta)
    warn_of_text(cells.name, as_shown(min(cells.dropna(), key=lambda cell: not isinstance(cell, str))))
    return cells.map(as_shown, na_action="ignore")


class _GridSource(ABC):
    def __init__(self, file: TableFile, layout: FileLayout, options: ReadOptions) -> None:
        self._file, self._layout, self._encoding = file, layout, options.encoding
        self._rows = file.table.index.to_numpy() - 1

    @abstractmethod
    def _written(self, place: int, rows: np.ndarray) -> pd.Series: ...

    @abstractmethod
    def _output(self, cells: pd.Series, decided: np.ndarray, to: str) -> pd.Series: ...

    def corrected(self, changes: Changes, to: str) -> list[OutputColumn]:
        names = {place: name for name, place in self._layout.places.items()}
        filled = np.flatnonzero(self._layout.grid.filled[self._rows].any(axis=0)).tolist()
        header, kept, columns = self._layout.header, changes.kept(len(self._rows)), []
        for place in sorted({*names, *filled}):
            name = names.get(place)
            title = self._written(place, np.array([header])).iloc[0] if header >= 0 else name
            positions, values = changes.of(name)
            cells = edited(self._written(place, self._rows), positions, values).take(kept).reset_index(drop=True)
            cells = self._output(cells.rename(name or "(index)"), np.flatnonzero(np.isin(kept, positions)), to)
            columns.append(OutputColumn(None if pd.isna(title) else title, name, cells))
        return columns


class TextSource(_GridSource):
    def stored(self, name: str) -> pd.Series:
        return as_series(self._layout.grid.column(self._layout.places[name], self._rows), name)

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        out.write(spliced(self._file.content, self._encoding, self._layout, self._file.table.index, changes))

    @cached_property
    def _grid(self) -> CellGrid:
        return written_grid(self._file.content, self._encoding, self._layout)

    def _written(self, place: int, rows: np.ndarray) -> pd.Series:
        return as_series(self._grid.column(place, rows), "")

    def _output(self, cells: pd.Series, decided: np.ndarray, to: str) -> pd.Series:
        if to == "text":
            return cells
        typed = typed_column(cells, self._file.decimal, decided)
        if to == "parquet" and typed.dtype == object and (words := [one for one in typed if isinstance(one, str)]):
            warn_of_text(cells.name, words[0])
            return cells
        return typed


class WorkbookSource(_GridSource):
    def __init__(self, file: TableFile, layout: FileLayout, options: ReadOptions) -> None:
        super().__init__(file, layout, options)
        with warnings.catch_warnings(action="ignore"):  # The reader has chosen the sheet once already.
            self._title, self._cells = sheet_values(file.content, options, file.table.index)

    def stored(self, name: str) -> pd.Series:
        return self._written(self._layout.places[name], self._rows).rename(name)

    def _written(self, place: int, rows: np.ndarray) -> pd.Series:
        return pd.Series([self._cells[row][place] for row in rows.tolist()], dtype=object)

    def _output(self, cells: pd.Series, decided: np.ndarray, to: str) -> pd.Series:
        return _of_one_type(cells) if to == "parquet" else cells

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        cells: list[list[Any]] = [list(row) for row in self._cells]
        for name, changed in changes.cells.items():
            for at, change in changed.items():
                cells[self._rows[at]][self._layout.places[name]] = change.new
        dropped = {self._rows[at] for at in changes.dropped}
        rows = [row for number, row in enumerate(cells) if number not in dropped]
        write_workbook(rows, self._title, out, self._layout.header)

    @property
    def losses(self) -> str:
        return (
            f"only the values of sheet {quoted(self._title)} are written: formulas become their results, and formats, "
            "merged cells, error cells, comments, charts, macros and any other sheets are left out"
        )


class JsonLinesSource:
    def __init__(self, file: TableFile, options: ReadOptions) -> None:
        self._content, self._encoding = file.content, options.encoding
        with warnings.catch_warnings(action="ignore"):  # The reader has named the columns once already.
            self._records = read_records(file.content, options.encoding)

    def stored(self, name: str) -> pd.Series:
        cells = self._records.cells[self._records.keys[name]]
        flat = [as_json_text(cell) if isinstance(cell, list | dict) else cell for cell in cells]
        return pd.Series(flat, dtype=object, name=name)

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        out.write(spliced_records(self._content, self._encoding, self._records, changes))

    def corrected(self, changes: Changes, to: str) -> list[OutputColumn]:
        kept, columns = changes.kept(len(self._records.lines)), []
        for name, key in self._records.keys.items():
            cells = edited(self.stored(name), *changes.of(name)).take(kept).reset_index(drop=True).rename(name)
            columns.append(OutputColumn(key, name, _of_one_type(cells) if to == "parquet" else cells))
        return columns


class ParquetSource:
    def __init__(self, file: TableFile) -> None:
        self._file, self._table = file, pq.ParquetFile(pa.BufferReader(file.content)).read()
        with warnings.catch_warnings(action="ignore"):  # The reader has named the columns once already.
            self._names = column_names(self._table)
        self._places = {name: at for at, name in self._names.items()}

    def stored(self, name: str) -> pd.Series:
        if period_frequency(self._table.field(self._places[name])):
            return self._file.table[name].astype(object).reset_index(drop=True)
        return as_series(self._table.column(self._places[name]), name)

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        table = with_stored_index(self._table) if changes.dropped else self._table
        pq.write_table(corrected_arrow(table, self._places, changes), out)

    def corrected(self, changes: Changes, to: str) -> list[OutputColumn]:
        table = with_stored_index(self._table)
        levels, kept, columns = index_levels(table), changes.kept(len(table)), []
        for at in dict.fromkeys([*levels, *range(table.num_columns)]):
            name, field = self._names.get(at), table.field(at)
            cells = edited(portable(field, table.column(at)), *changes.of(name)).take(kept).reset_index(drop=True)
            columns.append(OutputColumn(levels.get(at, name and field.name), name, cells))
        return columns

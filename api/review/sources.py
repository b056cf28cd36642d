"""A table's file in each format: its columns as they are stored, and the corrected table in that format or another."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from inlier.review.applying import edited
from inlier.review.changes import Changes
from inlier.review.parquet_files import as_series, corrected_arrow
from inlier.review.text_files import spliced
from inlier.review.workbooks import sheet_values, write_workbook
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.numbers import TextColumn
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.parquet import column_names, period_frequency
from inlier.tables.reading.table import FileLayout, TableFile


class TableSource(ABC):
    def __init__(self, file: TableFile) -> None:
        self.file = file

    @abstractmethod
    def stored(self, name: str) -> pd.Series: ...

    @abstractmethod
    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        """In the same format, with all that stands around the table."""

    def corrected(self, changes: Changes, typed: bool) -> pd.DataFrame:
        """The table alone, for another format. `typed` is whether that one tells numbers from text."""
        columns = {name: edited(self.stored(name), *changes.of(name)) for name in self.file.table}
        return pd.DataFrame(columns).take(changes.kept(len(self.file.table)))


class TextSource(TableSource):
    def __init__(self, file: TableFile, layout: FileLayout, options: ReadOptions) -> None:
        super().__init__(file)
        self._layout, self._encoding = layout, options.encoding

    def stored(self, name: str) -> pd.Series:
        rows = self.file.table.index.to_numpy() - 1
        return as_series(self._layout.grid.column(self._layout.places[name], rows), name)

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        out.write(spliced(self.file.content, self._encoding, self._layout, self.file.table.index, changes))

    def corrected(self, changes: Changes, typed: bool) -> pd.DataFrame:
        table = super().corrected(changes, typed).reset_index(drop=True)
        return pd.DataFrame({name: self._typed(column) for name, column in table.items()}) if typed else table

    def _typed(self, column: pd.Series) -> pd.Series:
        """Numbers, unless they would lose a unit, a leading zero, a plus sign or digits."""
        if self.file.table[column.name].dtype == bool and not column.hasnans:
            return column.str.lower() == "true"
        if not pd.api.types.is_numeric_dtype(read := self.file.table[column.name]) and not _has_numbers(read):
            return column
        cells = TextColumn(_whole(column))
        if cells.unit or pc.any(pc.match_substring_regex(cells.written, r"^(\+|-?0\d|-?\d{16,}$)")).as_py():
            return column
        numbers = cells.values[self.file.decimal]
        if (words := cells.known & np.isnan(numbers)).any():
            return pd.Series(np.where(words, column.to_numpy(object), numbers), dtype=object)
        is_whole = ((numbers % 1 == 0) & (np.abs(numbers) < 2**53) | np.isnan(numbers)).all()
        return pd.Series(numbers).astype("Int64" if is_whole else float)


def _has_numbers(column: pd.Series) -> bool:
    return column.dtype == object and any(isinstance(cell, float) for cell in column.dropna())


def _whole(column: pd.Series) -> pa.Array:
    cells = pa.array(column)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


class WorkbookSource(TableSource):
    def __init__(self, file: TableFile, layout: FileLayout, options: ReadOptions) -> None:
        super().__init__(file)
        self._places, self._rows = layout.places, (file.table.index - 1).tolist()
        with warnings.catch_warnings(action="ignore"):  # The reader has chosen the sheet once already.
            self._title, self._cells = sheet_values(file.content, options, file.table.index)

    def stored(self, name: str) -> pd.Series:
        return pd.Series([self._cells[row][self._places[name]] for row in self._rows], dtype=object, name=name)

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        cells: list[list[Any]] = [list(row) for row in self._cells]
        for name, changed in changes.cells.items():
            for at, change in changed.items():
                cells[self._rows[at]][self._places[name]] = change.new
        dropped = {self._rows[at] for at in changes.dropped}
        write_workbook([row for number, row in enumerate(cells) if number not in dropped], self._title, out)

    @property
    def losses(self) -> str:
        return (
            f"only the values of sheet {quoted(self._title)} are written: formulas become their results, and formats, "
            "merged cells, error cells, comments, charts, macros and any other sheets are left out"
        )


class ParquetSource(TableSource):
    def __init__(self, file: TableFile) -> None:
        super().__init__(file)
        self._table = pq.ParquetFile(pa.BufferReader(file.content)).read()
        with warnings.catch_warnings(action="ignore"):  # The reader has named the columns once already.
            self._places = {name: at for at, name in column_names(self._table).items()}

    def stored(self, name: str) -> pd.Series:
        if period_frequency(self._table.field(self._places[name])):
            return self.file.table[name].astype(object).reset_index(drop=True)
        return as_series(self._table.column(self._places[name]), name)

    def rewrite(self, changes: Changes, out: BinaryIO) -> None:
        pq.write_table(corrected_arrow(self._table, self._places, changes), out)

    def corrected(self, changes: Changes, typed: bool) -> pd.DataFrame:
        table = super().corrected(changes, typed)
        for name, column in table.items():
            if column.dtype.kind == "f":  # By way of text, or a 32-bit 0.1 would gain digits.
                table[name] = pd.arrays.ArrowExtensionArray(_whole(column).cast(pa.string()).cast(pa.float64()))
            elif column.dtype == pd.ArrowDtype(pa.binary()):
                table[name] = column.astype(pd.ArrowDtype(pa.string()))
        return table

"""A sheet's values as they are stored, and a new workbook that holds them."""

import datetime
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, BinaryIO

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from inlier.tables.reading.names import cell_address
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.workbook import open_sheet

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_DIGITS = 1_048_576, 16_384, 32_767, 15


def sheet_values(content: bytes, options: ReadOptions, rows: pd.Index) -> tuple[str, list[list[Any]]]:
    """The sheet's name, and its cells from A1 on. Those merged down the table's `rows` each get the value."""
    sheet, merged = open_sheet(content, options)
    cells = [[_plain(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for top, left, bottom, _ in merged or []:
        for number in rows[rows.searchsorted(top + 2) : rows.searchsorted(bottom + 2)]:
            if left < len(cells[top]) and cells[number - 1][left] is None:
                cells[number - 1][left] = cells[top][left]
    return sheet.name, cells


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 10**_MOST_DIGITS:
        return int(cell)
    return None if cell == "" else cell


def write_workbook(rows: Sequence[Sequence[Any]], title: str, file: BinaryIO) -> None:
    if len(rows) > _MOST_ROWS or max(map(len, rows)) > _MOST_COLUMNS:
        raise ValueError(f"a sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns; write CSV or Parquet")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            if isinstance(cell, str) and (len(cell) > _MOST_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(cell)):
                raise ValueError(
                    f"cell {cell_address(number, place)} would have a control character or over {_MOST_CHARACTERS:,} "
                    "characters, which a workbook cannot hold; write CSV or Parquet"
                )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    for row in rows:
        sheet.append([_cell(sheet, _storable(value)) for value in row])
    workbook.save(file)


def _storable(value: Any) -> Any:
    """Text, for what a spreadsheet would round or cannot show."""
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return None
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return str(value) if len(Decimal(value).as_tuple().digits) > _MOST_DIGITS else value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if getattr(value, "tzinfo", None) or getattr(value, "year", 1900) < 1900 or getattr(value, "microsecond", 0) % 1000:
        return str(value)
    return value if isinstance(value, bool | datetime.date | datetime.time | datetime.timedelta) else str(value)


def _cell(sheet: Any, value: Any) -> Any:
    # openpyxl would make a formula of "=1", an error of "#N/A", and write a float with only 16 digits.
    is_text = isinstance(value, str) and value.startswith(("=", "#"))
    if not (is_text or (isinstance(value, float) and float(f"{value:.16g}") != value)):
        return value
    cell = WriteOnlyCell(sheet, str(value))
    cell.data_type = "s" if is_text else "n"
    return cell

"""A sheet's values as they are stored, and a new workbook that holds them."""

import datetime
import io
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, BinaryIO

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText

from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import cell_address
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.workbook import open_sheet

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_DIGITS = 1_048_576, 16_384, 32_767, 15
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INSIDE_AN_ESCAPE = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4})")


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


def write_workbook(rows: Sequence[Sequence[Any]], title: str, file: BinaryIO, header: int = 0) -> None:
    """`header` is the row that names the columns, or −1."""
    if len(rows) > _MOST_ROWS or max(map(len, rows), default=0) > _MOST_COLUMNS:
        raise ValueError(f"a sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns; write CSV or Parquet")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            if isinstance(cell, str) and ((found := _NOT_IN_XML.search(cell)) or len(cell) > _MOST_CHARACTERS):
                problem = f"the character U+{ord(found[0]):04X}" if found else f"over {_MOST_CHARACTERS:,} characters"
                name = rows[header][place] if header >= 0 else None
                column = "" if name is None else f" (column {quoted(str(name))})"
                raise ValueError(
                    f"cell {cell_address(number, place)}{column} would have {problem}, which a workbook cannot hold; "
                    "write CSV or Parquet"
                )
    workbook, content = Workbook(write_only=True), io.BytesIO()
    sheet = workbook.create_sheet(title)
    # If a write fails, whatever openpyxl has left open prints a traceback when Python collects it.
    try:
        for row in rows:
            sheet.append([_cell(sheet, _storable(value)) for value in row])
        sheet.close()
    except BaseException:
        for stream in filter(None, [sheet._rows, sheet._writer]):
            with suppress(Exception):
                stream.close()
        raise
    workbook.save(content)
    file.write(content.getvalue())


def _storable(value: Any) -> Any:
    """Text, for what a spreadsheet would round or cannot show."""
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return None
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return str(value) if len(Decimal(value).as_tuple().digits) > _MOST_DIGITS else value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        # A sheet counts milliseconds from 1900, and takes that for a leap year.
        is_fine = getattr(value, "microsecond", 0) % 1000 or getattr(value, "microseconds", 0) % 1000
        is_finer = getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0)
        is_early = isinstance(value, datetime.date) and (value.year, value.month) < (1900, 3)
        return str(value) if is_fine or is_finer or is_early or getattr(value, "tzinfo", None) else value
    return value if isinstance(value, bool) else str(value)


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, str) and ("\r" in value or _INSIDE_AN_ESCAPE.search(value)):
        # In a workbook _x0020_ stands for a space. Split into two runs, it is text to Excel and to pandas alike.
        runs = [run.replace("\r", "_x000D_") for run in _INSIDE_AN_ESCAPE.split(value)]
        return WriteOnlyCell(sheet, CellRichText(runs))
    if isinstance(value, Decimal):
        cell, (_, point, places) = WriteOnlyCell(sheet, value), f"{value:f}".partition(".")
        cell.number_format = "0" + point + "0" * len(places)
        return cell
    # openpyxl would make a formula of "=1", an error of "#N/A", and write a float with only 16 digits.
    is_text = isinstance(value, str) and value.startswith(("=", "#"))
    if not (is_text or (isinstance(value, float) and float(f"{value:.16g}") != value)):
        return value
    cell = WriteOnlyCell(sheet, str(value))
    cell.data_type = "s" if is_text else "n"
    return cell

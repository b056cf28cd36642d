"""Excel and OpenDocument workbooks: from bytes to rows of text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import CellGrid
from inlier.tables.reading.limits import require_within_limits
from inlier.tables.reading.merged import MergedRange, filled_down
from inlier.tables.reading.names import listed
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.sheet_xml import is_ods, merged_in_ods, uncomputed_formula


def open_sheet(content: bytes, options: ReadOptions) -> tuple[CalamineSheet, list[MergedRange] | None]:
    with _refusing("it is not a workbook that can be read", "save it again, or as CSV"):
        archive = zipfile.ZipFile(io.BytesIO(content)) if zipfile.is_zipfile(io.BytesIO(content)) else None
        if archive:
            require_within_limits(bytes=sum(part.file_size for part in archive.filelist))
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), archive, options.sheet)
        return sheet, _merged_ranges(sheet, archive)


def read_workbook(content: bytes, options: ReadOptions) -> tuple[CellGrid, list[MergedRange]]:
    """One sheet's cells, and which are merged. Numbers are spelled out, to be read alongside those stored as text."""
    sheet, merged = open_sheet(content, options)
    last_row, last_column = sheet.end or (0, 0)
    require_within_limits(cells=(last_row + 1) * (last_column + 1))
    grid = CellGrid(filled_down(_rows(sheet, options.decimal or "."), merged or []))
    if merged is None and not grid.filled[grid.filled.any(axis=1)][:, grid.filled.any(axis=0)].all():
        warnings.warn(
            "this format hides which cells are merged, so all blanks are missing; if any are merged, save as .xlsx",
            stacklevel=2,
        )
    return grid, merged or []


def _merged_ranges(sheet: CalamineSheet, archive: zipfile.ZipFile | None) -> list[MergedRange] | None:
    """None for .xlsb, of which calamine does not tell."""
    if archive and is_ods(archive):
        return merged_in_ods(archive, sheet.name)
    ranges = sheet.merged_cell_ranges
    return None if ranges is None else [MergedRange(*first, *last) for first, last in ranges]


@contextmanager
def _refusing(problem: str, fix: str) -> Iterator[None]:
    """calamine raises errors of many kinds, and a panic of Rust, which is no `Exception` and cannot be imported."""
    try:
        yield
    except (TableError, Warning, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise TableError(f"{problem} ({error}); {fix}") from None


def _rows(sheet: CalamineSheet, decimal: str) -> Iterator[list[str]]:
    if sheet.start is None or sheet.end is None:
        return
    rows, margin = sheet.iter_rows(), [""] * sheet.start[1]  # It starts at row 1, but at the first filled column.
    for number in range(1, sheet.end[0] + 2):
        with _refusing(f"row {number} has a cell that cannot be read", "check its dates and times, or save as CSV"):
            cells = next(rows)
        yield margin + [_spell(cell, decimal) for cell in cells]


def _choose_sheet(workbook: CalamineWorkbook, archive: zipfile.ZipFile | None, wanted: str | None) -> CalamineSheet:
    if wanted is not None:
        for name in workbook.sheet_names:
            if name.strip().casefold() == wanted.strip().casefold():
                return _computed_sheet(workbook, archive, name)
        raise TableError(f"there is no sheet {quoted(wanted)}; the sheets are {listed(workbook.sheet_names)}")
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    for name in visible:
        sheet = _computed_sheet(workbook, archive, name)
        if sheet.height:
            if len(visible) > 1:
                warnings.warn(f"read sheet {quoted(name)} of {listed(visible)}; --sheet picks another", stacklevel=2)
            return sheet
    raise TableError("the workbook is empty")


def _computed_sheet(workbook: CalamineWorkbook, archive: zipfile.ZipFile | None, name: str) -> CalamineSheet:
    if archive and (address := uncomputed_formula(archive, name)):
        raise TableError(
            f"cell {address} of sheet {quoted(name)} has a formula whose result is not in the file; "
            "open the file in a spreadsheet, recalculate and save it"
        )
    return workbook.get_sheet_by_name(name)


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)

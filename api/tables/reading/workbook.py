"""Excel and OpenDocument workbooks: from bytes to rows of text."""

import io
import warnings
import zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import Grid
from inlier.tables.reading.limits import require_within_limits
from inlier.tables.reading.names import listed
from inlier.tables.reading.options import ReadOptions


def read_workbook(content: bytes, options: ReadOptions) -> Grid:
    """One sheet's cells. Numbers are spelled out, so that numbers stored as text are read alongside them."""
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            require_within_limits(bytes=sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist))
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), options.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TableError(f"it is not a workbook that can be read ({error}); save it again, or as CSV") from None
    last_row, last_column = sheet.end or (0, 0)
    require_within_limits(cells=(last_row + 1) * (last_column + 1))
    decimal = options.decimal or "."
    return Grid([_spell(cell, decimal) for cell in row] for row in sheet.to_python(skip_empty_area=False))


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    if wanted is not None:
        for name in workbook.sheet_names:
            if name.strip().casefold() == wanted.strip().casefold():
                return workbook.get_sheet_by_name(name)
        raise TableError(f"there is no sheet {quoted(wanted)}; the sheets are {listed(workbook.sheet_names)}")
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    for name in visible:
        sheet = workbook.get_sheet_by_name(name)
        if sheet.height:
            if len(visible) > 1:
                warnings.warn(f"read sheet {quoted(name)} of {listed(visible)}; --sheet picks another", stacklevel=2)
            return sheet
    raise TableError("the workbook is empty")


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)

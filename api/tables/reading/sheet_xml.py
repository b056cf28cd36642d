"""What calamine does not tell of a sheet, from the workbook's XML."""

import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from inlier.tables.reading.merged import MergedRange
from inlier.tables.reading.names import cell_address, column_letter

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_FORMULA_TAG = re.compile(rb"[<:]f[\s/>]")


def uncomputed_formula(archive: ZipFile, sheet: str) -> str | None:
    """The address of a formula whose result is not in the file. The binary formats always store one."""
    if "xl/workbook.xml" in archive.namelist():
        return _uncomputed_in_xlsx(archive, sheet)
    if is_ods(archive):
        for row, column, cell in _ods_cells(archive, sheet, b"formula"):
            if cell.get(_TABLE + "formula") and cell.get(_VALUE_TYPE) is None and not len(cell):
                return cell_address(row, column)
    return None


def merged_in_ods(archive: ZipFile, sheet: str) -> list[MergedRange]:
    ranges = []
    for row, column, cell in _ods_cells(archive, sheet, b"-spanned"):
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            ranges.append(MergedRange(row, column, row + height - 1, column + width - 1))
    return ranges


def is_ods(archive: ZipFile) -> bool:
    return "content.xml" in archive.namelist()


def _uncomputed_in_xlsx(archive: ZipFile, sheet: str) -> str | None:
    book = fromstring(archive.read("xl/workbook.xml"))
    part = _sheet_part(archive, book, sheet)
    if not _FORMULA_TAG.search(archive.read(part)):  # Far quicker than parsing.
        return None
    first, all_zero = None, True
    for address, cell in _xlsx_formulas(archive, part):
        value = cell.findtext("{*}v")
        is_text = cell.find("{*}is") is not None or (cell.get("t") == "str" and value is not None)
        if not value and not is_text:
            return address
        first, all_zero = first or address, all_zero and value == "0"
    # XlsxWriter stores 0 for each result, and asks the spreadsheet to compute them.
    is_stale = any(settings.get("fullCalcOnLoad") in ("1", "true") for settings in book.iterfind("{*}calcPr"))
    return first if all_zero and is_stale else None


def _sheet_part(archive: ZipFile, book: Element, sheet: str) -> str:
    entry = next(entry for entry in book.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {one.get("Id"): one.get("Target", "") for one in fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
    part = posixpath.normpath(posixpath.join("/xl", targets[link].removeprefix("xl/"))).lstrip("/")
    return {name.lower(): name for name in archive.namelist()}[part.lower()]


def _xlsx_formulas(archive: ZipFile, part: str) -> Iterator[tuple[str, Element]]:
    number = 0
    with archive.open(part) as file:
        for _, row in iterparse(file):
            if row.tag.endswith("}row"):
                number = int(row.get("r", number + 1))
                for column, cell in enumerate(row):
                    if cell.find("{*}f") is not None:
                        yield cell.get("r") or f"{column_letter(column)}{number}", cell
                row.clear()


def _ods_cells(archive: ZipFile, sheet: str, mention: bytes) -> Iterator[tuple[int, int, Element]]:
    """The sheet's cells with their row and column, a run of equal ones once. None, if the file lacks `mention`."""
    if mention not in archive.read("content.xml"):
        return
    name, row = None, 0
    with archive.open("content.xml") as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start" and element.tag == _TABLE + "table":
                name, row = element.get(_TABLE + "name"), 0
            elif event == "end" and element.tag == _TABLE + "table-row":
                column = 0
                for cell in element if name == sheet else ():
                    yield row, column, cell
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
                element.clear()


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))

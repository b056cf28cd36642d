"""Delimited text, written again with only the decided cells and rows changed."""

import codecs
import csv
import io
import re
from collections.abc import Callable

import pandas as pd

from inlier.auditing.review.changes import Changes
from inlier.auditing.review.refusals import refused
from inlier.tables.reading.delimited import EXCEL_SEPARATOR_LINE, decode
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.grid import CellGrid
from inlier.tables.reading.table import FileLayout

_MARKS = {  # That of UTF-32 starts like that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def mark_and_codec(content: bytes, encoding: str) -> tuple[bytes, str]:
    """The file's byte-order mark, and the codec for what follows it."""
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    name = codecs.lookup(encoding).name
    return mark, _MARKS[mark] if mark else _UNMARKED.get(name, name)


def spliced(content: bytes, encoding: str, layout: FileLayout, rows: pd.Index, changes: Changes) -> bytes:
    """`rows` has the number of each of the table's rows in the file."""
    mark, codec = mark_and_codec(content, encoding)
    (preamble, records), numbers = _records(decode(content, encoding), layout), rows.tolist()

    for column, changed in changes.cells.items():
        edited = _editor(layout.separator, layout.places[column])
        for at, change in changed.items():
            new, number = change.new or "", numbers[at] - 1
            try:
                new.encode(codec)
            except UnicodeEncodeError:
                raise refused(change.finding, f"{quoted(new)} cannot be written in the table's {codec}") from None
            records[number] = edited(records[number], new)
    for at in changes.dropped:
        records[numbers[at] - 1] = ""
    return mark + (preamble + "".join(records)).encode(codec)


def written_grid(content: bytes, encoding: str, layout: FileLayout) -> CellGrid:
    """The cells with the padding and the accents that they were written with, which the reader evens out."""
    separator, records = layout.separator, _records(decode(content, encoding), layout)[1]
    header = records[max(layout.header, 0)]
    is_spaced = separator == " " or 0 < header.count(separator) == header.count(separator + " ")  # As in "a, b, c".
    escaped, skipped = re.escape(separator), " *+" if is_spaced else ""
    fields = re.compile(rf'{escaped}(?: *+"((?:[^"]|"")*+)"|{skipped}([^{escaped}\r\n]*))').findall
    rows = ([plain or inner.replace('""', '"') for inner, plain in fields(separator + one)] for one in records)
    return CellGrid(rows, tidied=False)


def _records(text: str, layout: FileLayout) -> tuple[str, list[str]]:
    """Any line that declares the separator. Then each row's text, of several lines if a quoted cell has a break."""
    start = declared.end() if (declared := EXCEL_SEPARATOR_LINE.match(text)) else 0
    lines = io.StringIO(text[start:], newline="").readlines()
    if len(lines) == len(layout.grid.lengths):
        return text[:start], lines
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    ends = [reader.line_num for _ in reader]
    return text[:start], ["".join(lines[first:last]) for first, last in zip([0, *ends], ends, strict=False)]


def _editor(separator: str, place: int) -> Callable[[str, str], str]:
    """A function from a record and a new value to the record with that value in the field at `place`."""
    escaped = re.escape(separator)
    value = rf'(?>"(?:[^"]|"")*"(?![^{escaped}\r\n])|[^{escaped}\r\n]*)'
    find = re.compile(rf"(?: *+{value}{escaped}){{{place}}} *+({value})").match
    needs_quotes = re.compile(rf'[{escaped}"\r\n]').search

    def edited(record: str, new: str) -> str:
        while not (field := find(record)):  # A short row.
            body = record.rstrip("\r\n")
            record = body + (' ""' if separator == " " else separator) + record[len(body) :]
        before, after = record[: field.start(1)], record[field.end(1) :]
        # Without quotes, a blank would be no cell at all where it is alone or spaces separate.
        is_alone = not place and not after.startswith(separator)
        if needs_quotes(new) or (field[1].startswith('"') if new else is_alone or separator == " "):
            new = '"' + new.replace('"', '""') + '"'
        return before + new + after

    return edited

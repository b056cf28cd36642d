"""Delimited text, written again with only the decided cells and rows changed."""

import codecs
import csv
import io
import re
from collections import defaultdict

import pandas as pd

from inlier.review.changes import Changes
from inlier.review.decisions import refusal
from inlier.tables.reading.delimited import EXCEL_SEPARATOR_LINE, decode
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.table import FileLayout

_MARKS = {  # That of UTF-32 starts like that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def spliced(content: bytes, encoding: str, layout: FileLayout, rows: pd.Index, changes: Changes) -> bytes:
    """`rows` has the number of each of the table's rows in the file."""
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    name = codecs.lookup(encoding).name
    codec = _MARKS[mark] if mark else _UNMARKED.get(name, name)
    text = decode(content, encoding)
    start = declared.end() if (declared := EXCEL_SEPARATOR_LINE.match(text)) else 0
    records, numbers = _records(text[start:], layout), rows.tolist()

    edits: dict[int, dict[int, str]] = defaultdict(dict)
    for column, changed in changes.cells.items():
        for at, change in changed.items():
            new = edits[numbers[at] - 1][layout.places[column]] = change.new or ""
            try:
                new.encode(codec)
            except UnicodeEncodeError:
                raise refusal(change.finding.Index, f"{quoted(new)} cannot be written in the table's {codec}") from None
    escaped = re.escape(layout.separator)
    field = re.compile(rf'( *"(?:[^"]|"")*"| *[^{escaped}]*){escaped}')
    for number, cells in edits.items():
        records[number] = _edited(records[number], cells, field, layout.separator)
    for at in changes.dropped:
        records[numbers[at] - 1] = ""
    return mark + (text[:start] + "".join(records)).encode(codec)


def _records(text: str, layout: FileLayout) -> list[str]:
    """The text of each row with its line end: more than one line, if a quoted cell has a break."""
    lines = io.StringIO(text, newline="").readlines()
    if len(lines) == len(layout.grid.lengths):
        return lines
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    ends = [reader.line_num for _ in reader]
    return ["".join(lines[first:last]) for first, last in zip([0, *ends], ends, strict=False)]


def _edited(record: str, cells: dict[int, str], field: re.Pattern[str], separator: str) -> str:
    body = record.rstrip("\r\n")
    is_plain = '"' not in body and separator != " "
    fields = body.split(separator) if is_plain else field.findall(body + separator)
    fields += [""] * (max(cells) + 1 - len(fields))
    for place, new in cells.items():
        old = fields[place].lstrip(" ")
        needs_quotes = separator in new or '"' in new or "\n" in new or "\r" in new
        # Without them, a blank would be no cell at all where it is alone or spaces separate.
        if needs_quotes or (old.startswith('"') if new else len(fields) == 1 or separator == " "):
            new = '"' + new.replace('"', '""') + '"'
        fields[place] = fields[place].removesuffix(old) + new
    return separator.join(fields) + record[len(body) :]

"""CSV and TSV: from bytes to rows of text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import clevercsv
import webencodings

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import CellGrid
from inlier.tables.reading.limits import LIMITS, require_within_limits
from inlier.tables.reading.options import ReadOptions

_SEPARATORS = [",", ";", "\t", "|"]
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?:\r\n|\r|\n)')
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 100_000


def read_delimited(content: bytes, options: ReadOptions, usual_separator: str) -> tuple[CellGrid, str]:
    """The file's cells, and the separator between them."""
    text = decode(content, options.encoding)
    if "\0" in text[:4]:
        raise TableError(
            "line 1 holds zero bytes, as UTF-32 and UTF-16 do; pass --encoding utf-32 or, for a file with no "
            "byte-order mark, --encoding utf-16-le, utf-16-be, utf-32-le or utf-32-be"
        )
    separator = options.separator
    # A spreadsheet obeys this line and hides it, so it is not a row.
    if declared := EXCEL_SEPARATOR_LINE.match(text):
        separator, text = separator or declared[1], text[declared.end() :]
    separator = separator or _sniff_separator(text) or usual_separator
    # Counting is quick, so that a file far past the limits is refused before it is parsed.
    if '"' not in text:
        require_within_limits(rows=text.count("\n"), cells=text.count(separator))
    return CellGrid(_rows(text, separator)), separator


def decode(content: bytes, encoding: str) -> str:
    try:
        codec = codecs.lookup(encoding)
        if codec.name.startswith("utf-32"):  # The web has no UTF-32, and takes its byte-order mark for UTF-16's.
            return content.decode(encoding).removeprefix("\ufeff")
        return webencodings.decode(content, webencodings.Encoding(encoding, codec), errors="strict")[0]
    except LookupError:
        raise TableError(f"there is no encoding {quoted(encoding)}; try utf-8, cp1252 or utf-16") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise TableError(
            f"line {line} is not {error.encoding} text (byte 0x{error.object[error.start]:02x}); "
            "name the file's encoding, such as --encoding cp1252 for Excel in western Europe and the Americas"
        ) from None


def _sniff_separator(text: str) -> str | None:
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS].replace("\0", ""), newline=None)
    sample = "".join(islice(lines, _SAMPLE_LINES))
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    return dialect.delimiter if dialect and dialect.delimiter in _SEPARATORS else None


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(LIMITS["bytes"])  # The default is shorter than some documents.
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))
    # Strict, or one stray quote would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    lines_read = 0
    try:
        for row in reader:
            lines_read = reader.line_num
            yield row
    except csv.Error:
        raise TableError(
            f'line {lines_read + 1} has a cell that opens with " and does not end with one; '
            "put the whole cell in quotes, and double any quote inside it"
        ) from None

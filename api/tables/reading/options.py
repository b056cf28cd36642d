"""What a user can say about a file when the file does not say it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"  # A byte-order mark overrides it.
    separator: str | None = None
    decimal: str | None = None  # "." or ","
    header_row: int | None = None  # As a spreadsheet counts; 0 for a table with no header.
    sheet: str | None = None

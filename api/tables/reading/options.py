"""What a user can say about a file when the file does not say it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"  # The byte-order mark of UTF-8 or UTF-16 overrides it.
    separator: str | None = None
    decimal: str | None = None  # "." or ","
    header_row: int | None = None  # As a spreadsheet counts; 0 for a table with no header.
    sheet: str | None = None
    na: str | None = None  # Whether NA among text is a "category" or "missing". By default its column decides.
    na_columns: tuple[str, ...] = ()  # Those in which it is known to be a category.
    only_empty_is_missing: bool = False  # Whether N/A, ? and the like are values, in columns that are kept as written.
    keep_codes: bool = False  # Whether digits stay text if they have leading zeros, or are too many for a float.

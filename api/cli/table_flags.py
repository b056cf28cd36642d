"""The flags of every command that reads a table."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from inlier.tables.reading import ReadOptions

_DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_table_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", metavar="TABLE", help="CSV, TSV, Excel, JSON Lines or Parquet, gzipped or not; or a Parquet folder"
    )
    flags = parser.add_argument_group("reading the table (rarely needed)")
    flags.add_argument("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    flags.add_argument("--separator", type=_separator, metavar="CHAR", help="between cells: a character, or 'tab'")
    flags.add_argument("--decimal", choices=_DECIMAL_MARKS, help="the decimal mark")
    flags.add_argument("--header-row", type=whole_number, metavar="N", help="the row of column names; 0 for none")
    flags.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    flags.add_argument("--na", choices=("missing", "category"), help="what NA is among text (default: by its column)")


def read_given_table(arguments: argparse.Namespace, as_written: Iterable[str] = (), **known: Any) -> "pd.DataFrame":
    from inlier.tables.reading.table import read_table

    return read_table(arguments.table, given_options(arguments, **known), as_written)


def given_options(arguments: argparse.Namespace, **known: Any) -> "ReadOptions":
    from inlier.tables.reading import ReadOptions

    return ReadOptions(
        encoding=arguments.encoding,
        separator=arguments.separator,
        decimal=_DECIMAL_MARKS.get(arguments.decimal),
        header_row=arguments.header_row,
        sheet=arguments.sheet,
        na=arguments.na,
        **known,
    )


def given_flags(arguments: argparse.Namespace) -> list[tuple[str, str]]:
    """The flags, with their values, that another command needs to read the table in the same way."""
    defaults = argparse.ArgumentParser()
    add_table_flags(defaults)
    return [
        ("--" + name.replace("_", "-"), "tab" if value == "\t" else str(value))
        for name, default in vars(defaults.parse_args(["TABLE"])).items()
        if name != "table" and (value := getattr(arguments, name)) != default
    ]


def column_and_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise argparse.ArgumentTypeError(f"expected COL=KIND, not {text!r}")
    return column, kind


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one character or 'tab', not {text!r}")
    return separator

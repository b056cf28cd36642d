"""Aligned columns for the terminal."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from rich.cells import cell_len

from inlier.printable import printable


def show(value: object) -> str:
    """A value as it appears in a column: numbers to four digits, and none in place of NaN."""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return printable(value, width=60)
    number = float(value)
    if number != number:
        return ""
    return f"{number:.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:.4g}"


def print_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[show(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print(("  " + "  ".join(padded)).rstrip())

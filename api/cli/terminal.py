"""Aligned columns for the terminal."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from rich.cells import cell_len

from inlier.printable import printable


def show(value: object, width: int = 60) -> str:
    """A value as it appears in a column: numbers to four digits, and none in place of NaN."""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return printable(value, width)
    number = float(value)
    if number != number:
        return ""
    return f"{number:.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:.4g}"


def print_columns(header: Sequence[str], rows: Iterable[Sequence[object]], width: int = 60) -> None:
    lines = [[show(cell, width) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (room - cell_len(cell)) for cell, room in zip(line, widths, strict=True))
        print(("  " + "  ".join(padded)).rstrip())

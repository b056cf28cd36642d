"""Merged cells. A workbook stores the value in the first of them, and leaves the others blank."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from inlier.tables.reading.errors import TableError
from inlier.tables.reading.names import cell_address


class MergedRange(NamedTuple):
    """Counted from 0, both ends included."""

    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        return f"{cell_address(self.top, self.left)}:{cell_address(self.bottom, self.right)}"


def filled_down(rows: Iterable[list[str]], ranges: Iterable[MergedRange]) -> Iterator[list[str]]:
    """Repeat a merged value in the rows that it spans. Rows that hold nothing else stay empty."""
    waiting = sorted((merged for merged in ranges if merged.bottom > merged.top), reverse=True)
    spanning: list[tuple[MergedRange, str]] = []
    for number, row in enumerate(rows):
        spanning = [(merged, value) for merged, value in spanning if merged.bottom >= number]
        if spanning and any(cell.strip() for cell in row):
            for merged, value in spanning:
                row[merged.left] = row[merged.left] or value
        while waiting and waiting[-1].top == number:
            if (merged := waiting.pop()).left < len(row):
                spanning.append((merged, row[merged.left]))
        yield row


def check_merged(ranges: Iterable[MergedRange], filled: np.ndarray, body: np.ndarray, columns: Sequence[int]) -> None:
    """Refuse a range in the table's body that could mean several things, and tell of those that were filled down."""
    repeated = []
    for merged in sorted(ranges):
        rows = body[np.searchsorted(body, merged.top) : np.searchsorted(body, merged.bottom, side="right")]
        if not rows.size or merged.left >= filled.shape[1] or not filled[merged.top, merged.left]:
            continue
        if merged.top < body[0]:
            raise TableError(
                f"cells {merged} are merged from the header into row {rows[0] + 1}; unmerge them, or pass "
                f"--header-row {rows[-1] + 1} if that row has the names"
            )
        if any(merged.left < at <= merged.right and not filled[rows, at].all() for at in columns):
            raise TableError(f"cells {merged} are merged across columns; unmerge them, and give each its own value")
        if rows.size > 1:
            repeated.append(merged)
    if repeated:
        others = f" and {len(repeated) - 1:,} more" if repeated[1:] else ""
        warnings.warn(f"merged cells give their value to each of their rows: {repeated[0]}{others}", stacklevel=2)

"""What tells a finding's row from every other, however the table was read and its rows are numbered.

A fingerprint is `fp-ROW-CELL-COPY-POSITION`, then `-LATER` if copies of the row follow it, and `-xIGNORED` if it leaves
out columns. The letters in front keep a spreadsheet from taking it for a number.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.review.cell_values import mixed, text_bits, value_bits
from inlier.models.aliases import Array
from inlier.tables.reading.grid import as_texts
from inlier.tables.reading.names import column_letter

_FORM = re.compile(
    r"fp-([0-9a-f]{1,16})-([0-9a-f]{1,16})-(\d{1,12})-(\d{1,12})(?:-(\d{1,12}))?(?:-x((?:[0-9a-f]{8})+))?"
)


class Fingerprint(NamedTuple):
    row: int
    """The sum of the hashes of the row's cells. For a finding about a column, that of the column's."""
    cell: int
    """The hash of the finding's own cell; 0 if it has none."""
    copy: int
    """How many rows before it have the same cells."""
    position: int
    later: int = 0
    """How many rows after it have the same cells. Once it is dropped, the next would otherwise pass for it."""
    ignored: tuple[str, ...] = ()
    """The `name_codes` of the columns that count for none of the above, since a short cell can be had from a hash."""

    def __str__(self) -> str:
        later = f"-{self.later}" if self.later else ""
        ignored = f"-x{''.join(self.ignored)}" if self.ignored else ""
        return f"fp-{self.row:x}-{self.cell:x}-{self.copy}-{self.position}{later}{ignored}"

    @classmethod
    def parse(cls, text: str) -> "Fingerprint":
        if not (parts := _FORM.fullmatch(str(text).strip().lower())):
            raise ValueError(f"{str(text)[:70]!r} is not a fingerprint")
        row, cell, copy, position, later, ignored = parts.groups("")
        codes = tuple(re.findall(".{8}", ignored))
        return cls(int(row, 16), int(cell, 16), int(copy), int(position), int(later or 0), codes)


def plain_name(name: Any) -> str:
    """A column's name as the command's reader gives it."""
    text = " ".join(as_texts([name])[0].as_py().split())
    return re.sub(r"^Unnamed: (\d+)$", lambda place: f"(column {column_letter(int(place[1]))})", text)


def name_codes(names: Iterable[Any]) -> tuple[str, ...]:
    """Eight hexadecimal digits for each column's name."""
    return tuple(f"{zlib.crc32(plain_name(name).encode()):08x}" for name in names)


def cell_hashes(column: pd.Series, other_way: bool = False) -> Array:
    """Of each cell with its column's name, as uint64; 0 for a gap. Sums of them wrap around."""
    bits = value_bits(column, other_way)
    if str(column.name) == "Unnamed: 0" and pd.Index(bits).is_unique:  # A saved index, which the command leaves out.
        return np.zeros_like(bits)
    return np.where(bits == 0, bits, mixed(bits ^ text_bits([plain_name(column.name)])))


def row_hashes(table: pd.DataFrame) -> Array:
    return sum((cell_hashes(column) for _, column in table.items()), np.zeros(len(table), np.uint64))


def fingerprints(
    table: pd.DataFrame, positions: Sequence[int], columns: Sequence[Any], ignored: Sequence[Any] = ()
) -> list[Fingerprint]:
    """One for each finding. Its position is −1 if it is about a whole column, and its column None if about a row.

    `ignored` names the columns that were taken out of `table`.
    """
    if not len(positions):
        return []
    wanted, places, codes = set(columns), np.asarray(positions), name_codes(ignored)
    rows, cells, sums = np.zeros(len(table), np.uint64), {}, {}
    for name, column in table.items():
        rows += (hashes := cell_hashes(column))
        if name is not None and name in wanted:
            cells[name], sums[name] = hashes[places].tolist(), int(hashes.sum())
    alike = pd.Series(rows).groupby(rows, sort=False)
    before, after = alike.cumcount().to_numpy(), alike.cumcount(ascending=False).to_numpy()
    return [
        Fingerprint(int(rows[at]), cells[name][n] if name in cells else 0, int(before[at]), at, int(after[at]), codes)
        if at >= 0
        else Fingerprint(sums.get(name, 0), 0, 0, 0)
        for n, (at, name) in enumerate(zip(places.tolist(), columns, strict=True))
    ]

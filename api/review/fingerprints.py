"""What tells a finding's row from every other, however the table was read and its rows are numbered.

A fingerprint is `fp-ROW-CELL-COPY-POSITION`. The letters in front keep a spreadsheet from taking it for a number.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array


class Fingerprint(NamedTuple):
    row: int
    """The sum of the hashes of the row's cells. For a finding about a column, that of the column's."""
    cell: int
    """The hash of the finding's own cell; 0 if it has none."""
    copy: int
    """How many rows before it have the same cells."""
    position: int

    def __str__(self) -> str:
        return f"fp-{self.row:x}-{self.cell:x}-{self.copy}-{self.position}"

    @classmethod
    def parse(cls, text: str) -> "Fingerprint":
        _, row, cell, copy, position = text.strip().split("-")
        return cls(int(row, 16), int(cell, 16), int(copy), int(position))


def cell_hashes(column: pd.Series) -> Array:
    """Of each cell with its column's name, as uint64. Sums of them wrap around."""
    return pd.util.hash_array((f"{column.name}\0" + column.astype(str).fillna("")).to_numpy(object))


def row_hashes(table: pd.DataFrame) -> Array:
    return sum((cell_hashes(column) for _, column in table.items()), np.zeros(len(table), np.uint64))


def fingerprints(table: pd.DataFrame, positions: Sequence[int], columns: Sequence[Any]) -> list[Fingerprint]:
    """One for each finding. Its position is −1 if it is about a whole column, and its column None if about a row."""
    if not len(positions):
        return []
    rows = row_hashes(table)
    copies = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    cells = {name: cell_hashes(table[name]) for name in set(columns) if name is not None and name in table}
    return [
        Fingerprint(int(cells[name].sum()) if name in cells else 0, 0, 0, 0)
        if at < 0
        else Fingerprint(int(rows[at]), int(cells[name][at]) if name in cells else 0, int(copies[at]), int(at))
        for at, name in zip(positions, columns, strict=True)
    ]

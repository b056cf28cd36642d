"""A file's cells as text, where a spreadsheet would show them."""

from collections.abc import Iterable, Sequence
from itertools import batched, chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inlier.tables.reading.limits import require_within_limits

_PADDING = " \t\r\n\0\u00a0\u2007\u200b\u202f\u3000\ufeff"


def tidy(cells: pa.Array) -> pa.Array:
    """Strip padding, and write each accented letter one way, so that cells that look equal are equal."""
    return pc.utf8_trim(pc.utf8_normalize(cells, "NFC"), _PADDING)


def as_texts(cells: Iterable[object]) -> pa.Array:
    """Cells of any type, as tidy text."""
    encoded = [cell if isinstance(cell, bytes) else str(cell).encode(errors="replace") for cell in cells]
    binary = pa.array(encoded, pa.large_binary())
    try:
        return tidy(binary.cast(pa.large_string()))
    except pa.ArrowInvalid:  # Bytes that are no text.
        return as_texts([cell.decode(errors="backslashreplace") for cell in encoded])


class CellGrid:
    """Rows of any lengths, counted from 0. Cells live in one Arrow array, far smaller than as Python strings."""

    def __init__(self, rows: Iterable[Sequence[str]], tidied: bool = True) -> None:
        lengths: list[int] = []
        chunks = [pa.array([], pa.large_string())]
        width = 0
        for batch in batched(rows, 256):
            lengths.extend(map(len, batch))
            width = max(width, *map(len, batch))
            require_within_limits(rows=len(lengths), columns=width, cells=len(lengths) * width)
            cells = pa.array(list(chain.from_iterable(batch)), pa.large_string())
            chunks.append(tidy(cells) if tidied else cells)
        self._cells = pa.concat_arrays(chunks)
        self.lengths = np.array(lengths, dtype=np.int64)
        self._starts = np.cumsum(self.lengths) - self.lengths

        is_filled = pc.not_equal(self._cells, "").to_numpy(zero_copy_only=False)
        self.filled = np.zeros((len(lengths), width), dtype=bool)
        self.filled[np.arange(width) < self.lengths[:, None]] = is_filled

    def row(self, row: int) -> list[str]:
        """The row's cells, with blanks added up to the grid's width."""
        cells = self._cells.slice(self._starts[row], self.lengths[row]).to_pylist()
        return cells + [""] * (self.filled.shape[1] - len(cells))

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        """The column's cells in those rows; blank ones are null."""
        return self._cells.take(pa.array(self._starts[rows] + position, mask=~self.filled[rows, position]))

"""A table's rows in blocks, each of one label, and small enough to be still in the cache on the way back."""

from typing import Any

import numpy as np
from scipy import sparse

from inlier.inference.kernels.compiling import RowBlock
from inlier.models.aliases import Array

_MOST_ROWS = 256
_ROWS_AT_ONCE = 16
"""Vector instructions take so many in one turn of a loop. Empty rows fill a block up to a multiple of it."""
_CACHE_LINE = 64


def zeros(*shape: int) -> Array:
    """Aligned, so that no vector straddles two lines of the cache."""
    size = int(np.prod(shape))
    room = np.zeros(size + _CACHE_LINE // 8)
    start = -room.ctypes.data % _CACHE_LINE // 8
    return room[start : start + size].reshape(shape)


def filled(values: Any, *shape: int) -> Array:
    result = zeros(*shape)
    result[...] = values
    return result


class RowBlocks:
    """With `own_class_only`, a block's label is the only class that its rows can have.

    `slots` holds each row's place, with the blocks laid end to end.
    """

    def __init__(self, labels: Array, classes: int, own_class_only: bool = False, weights: Array | None = None) -> None:
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        self.size = min(_MOST_ROWS, _padded(max(map(len, groups))))
        self.classes, self.slots = classes, np.empty(len(labels), np.int64)
        blocks: list[RowBlock] = []
        for group in groups:
            label = labels[group[0]]
            span = (label, label + 1) if own_class_only else (0, classes)
            self.slots[group] = len(blocks) * self.size + np.arange(len(group))
            for start in range(0, len(group), self.size):
                blocks.append(RowBlock(len(blocks), min(self.size, _padded(len(group) - start)), label, *span))
        self.blocks = np.array(blocks, np.int64)
        self.live = self.pack(np.ones(len(labels)) if weights is None else weights)
        """How often each row counts, which for an empty one is 0."""

    def pack(self, values: Array) -> Array:
        """From (..., row) to (block, ..., row of the block)."""
        packed = zeros(len(self.blocks), *values.shape[:-1], self.size)
        packed[self.slots // self.size, ..., self.slots % self.size] = np.moveaxis(values, -1, 0)
        return packed

    def pack_sparse(self, counts: Any) -> sparse.csr_array:
        """With the blocks' rows end to end."""
        rows = np.arange(len(self.slots))
        return sparse.csr_array((np.ones(len(rows)), (self.slots, rows)), (self.live.size, len(rows))) @ counts

    def unpack(self, packed: Array) -> Array:
        """From (block, ..., row of the block) to (row, ...)."""
        return packed[self.slots // self.size, ..., self.slots % self.size]

    def room(self, *shape: int) -> Array:
        """For one block at a time, as (..., row)."""
        return zeros(*shape, self.size)

    def room_for_all(self, *shape: int) -> Array:
        return zeros(len(self.blocks), *shape, self.size)


def _padded(rows: int) -> int:
    return -(-rows // _ROWS_AT_ONCE) * _ROWS_AT_ONCE

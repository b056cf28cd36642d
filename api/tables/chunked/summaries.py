"""The robust summaries of columns that come in chunks: the same numbers as for the table in memory."""

from functools import partial
from typing import NamedTuple

import numpy as np

from inlier.inference.zoo.chunks import Chunks
from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.families.linear import summarise_regression
from inlier.models.priors.column_summary import (
    ColumnSummary,
    lowest_values,
    range_within,
    sampled_places,
    summarise_sample,
)


class Extent(NamedTuple):
    """What one pass tells of a column."""

    lowest: Array
    """Its `lowest_values`."""
    highest: float
    present: list[int]
    fingerprint: tuple[int, ...]
    """These two have an entry for each chunk."""

    @classmethod
    def of(cls, values: Array) -> "Extent":
        present = values[~np.isnan(values)]
        # A hash differs between processes, but one process makes all those of a chunk.
        return cls(lowest_values(present), np.fmax.reduce(values), [len(present)], (hash(values.tobytes()),))

    def join(self, other: "Extent") -> "Extent":
        lowest, highest = lowest_values(np.append(self.lowest, other.lowest)), np.fmax(self.highest, other.highest)
        return Extent(lowest, highest, self.present + other.present, self.fingerprint + other.fingerprint)


def summarise_chunks(chunks: Chunks, extents: list[Extent], by_class: bool, response: bool) -> ColumnSummary:
    """With `response`, the target is the last of `extents` and of the result."""
    present = np.array([extent.present for extent in extents]).T
    work = partial(_sample, by_class, response, present.sum(0).tolist())
    samples = chunks.fold(work, _join_samples, present.cumsum(0) - present)
    noises: list[float | None] = [None] * len(extents)
    if response:  # No cell is missing, so every column's sample is of the same rows.
        table = np.column_stack([values for values, _ in samples])
        noises[-1] = summarise_regression(table[:, :-1], table[:, -1]).noise[-1]
    sketches = [
        summarise_sample(values, labels if by_class else None, extent.lowest, noise)
        for (values, labels), extent, noise in zip(samples, extents, noises, strict=True)
    ]
    ranges = chunks.fold(partial(_tame_ranges, [sketch.tame for sketch in sketches], response), _join_ranges)
    return ColumnSummary(*np.array([sketch.fields(*ends) for sketch, ends in zip(sketches, ranges, strict=True)]).T)


def columns_of(data: Data, response: bool) -> list[Array]:
    return [*data.x.T, data.y] if response and data.y is not None else list(data.x.T)


def _sample(by_class: bool, response: bool, totals: list[int], data: Data, before: Array) -> list[tuple[Array, Array]]:
    """`totals` and `before` count each column's present cells: in all the chunks, and in the earlier ones."""
    samples = []
    for values, start, total in zip(columns_of(data, response), before, totals, strict=True):
        present, places = np.flatnonzero(~np.isnan(values)), sampled_places(total) - start
        rows = present[places[(places >= 0) & (places < len(present))]]
        samples.append((values[rows], data.y[rows] if by_class and data.y is not None else np.empty(0, int)))
    return samples


def _join_samples(first: list[tuple[Array, Array]], second: list[tuple[Array, Array]]) -> list[tuple[Array, Array]]:
    return [(np.append(a[0], b[0]), np.append(a[1], b[1])) for a, b in zip(first, second, strict=True)]


def _tame_ranges(limits: list[tuple[float, float]], response: bool, data: Data) -> Array:
    columns = zip(columns_of(data, response), limits, strict=True)
    return np.array([range_within(values, *tame) for values, tame in columns])


def _join_ranges(first: Array, second: Array) -> Array:
    return np.column_stack([np.minimum(first, second)[:, 0], np.maximum(first, second)[:, 1]])

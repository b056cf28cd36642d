"""Cut a table into batches, each small enough for a (class, column, row) array to stay in the cache."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.families.base import Block
from inlier.models.processes.base import Labels
from inlier.models.story import Story

_FLOATS_PER_BATCH = 2**16
_LEAST_ROWS = 256
_FLOATS_WORTH_A_BATCH = 10_000


class Batch(NamedTuple):
    rows: slice | Array
    classes: slice
    """The true classes that its rows can have."""
    labels: Labels | None
    blocks: list[Block]
    """One for each of the story's components."""
    log_background: Any
    """Of each whole row."""
    weights: Array | None


def batches(story: Story, data: Data, by_class: bool = True) -> Iterator[Batch]:
    """With `by_class`, trusted labels spare the work on every class but a row's own."""
    data = story.seen(data)
    x, y, count = data.x, data.y, len(data)
    width = sum(component.width for component in story.components)
    size = count if story.rows_are_dependent else max(_LEAST_ROWS, _FLOATS_PER_BATCH // (width * story.classes))
    if story.cells:
        size = story.cells.rows_per_batch(story.classes) or size
    if sparse.issparse(x):  # Its tables are as wide as the vocabulary, however few rows they serve.
        size = max(size, x.shape[1])
    own_class_only = story.families and story.classes > 1 and not story.labels and not story.marginal_background
    if by_class and y is not None and own_class_only and count * width > _FLOATS_WORTH_A_BATCH:
        for label in np.unique(y):
            members = np.flatnonzero(y == label)
            for rows in np.array_split(members, -(-len(members) // (size * story.classes))):
                yield _batch(story, data, rows, slice(label, label + 1))
    else:
        for start in range(0, count, size):
            yield _batch(story, data, slice(start, start + size), slice(None))


def single_batch(story: Story, data: Data) -> Batch:
    return _batch(story, data, slice(None), slice(None))


def _batch(story: Story, data: Data, rows: slice | Array, classes: slice) -> Batch:
    if data.weights is not None and story.rows_are_dependent:
        raise ValueError("Here the rows compete to be the inlier, so they take no weights.")
    data = data[rows]
    x, y = data.x, data.y
    blocks = [component.prepare(x, y) for component in story.components]
    log_background = sum(block.layout.total(block.log_background) for block in blocks[: len(story.families)])
    labels = None
    if story.class_model and y is not None:
        labels = story.labels.prepare(x, y) if story.labels else Labels.of(y)
        labels = labels._replace(weights=data.weights)
    return Batch(rows, classes, labels, blocks, log_background, data.weights)

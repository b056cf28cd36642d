"""What an estimator learns of its table before any parameter is fitted."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from inlier.inference.zoo.chunks import Chunks
from inlier.inference.zoo.copies import as_copies
from inlier.inference.zoo.modes import subsample_of
from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.priors.column_summary import ColumnSummary
from inlier.tables.defaults import Defaults
from inlier.tables.schema import Schema

_LEAST_SAMPLED, _MOST_SAMPLED = 3_000, 50_000
_LEAST_OF_A_CLASS = 100


@dataclass(frozen=True)
class Training:
    """All that a story is made from. It is saved with the fit, so a later release makes the same story."""

    schema: Schema
    summary: ColumnSummary
    x: Any
    y: Array | None
    index: pd.Index | None
    columns: pd.Index | None
    """`index` and `columns` are the table's own, if it has them."""
    defaults: Defaults = field(default_factory=Defaults)
    chunks: Chunks | None = None
    """The rows of a Dask table, while it is being fitted."""
    weights: Array | None = None
    """How many rows each counts as."""

    @property
    def data(self) -> Data:
        return Data(self.x, self.y, self.weights)

    @cached_property
    def sample(self) -> Data:
        """The rows that defaults are learned from, with weighted ones as copies."""
        return self.sample_of(as_copies(self.data))

    def sample_of(self, data: Data) -> Data:
        """All of a small or sparse table, and else the same random rows. A Dask table's come from its chunks."""
        rows = self.defaults.rows or len(data)
        wanted = np.clip(rows // 25, _LEAST_SAMPLED, _MOST_SAMPLED)
        chances = np.array(wanted / rows if rows > 2 * wanted else 1.0)
        if self.schema.classes:
            sizes = self.class_sizes if self.weights is None or data.y is None else np.bincount(data.y)
            chances = np.maximum(chances, _LEAST_OF_A_CLASS / np.maximum(sizes, 1))
        rng = np.random.default_rng(0)
        if self.chunks:
            return self.chunks.sample(chances, rng)
        if chances.min() >= 1 or sparse.issparse(self.x):
            return data
        return subsample_of(data, chances, rng)

    @property
    def rows(self) -> Any:
        """With their weights. A fit on a Dask table keeps no rows in `x` and `y`, and their counts in `defaults`."""
        return self.defaults.rows or (self.x.shape[0] if self.weights is None else float(self.weights.sum()))

    @property
    def class_sizes(self) -> Array:
        if self.defaults.class_sizes is not None:
            return self.defaults.class_sizes
        assert self.y is not None
        return np.bincount(self.y, self.weights, minlength=len(self.schema.classes or ()))

    def without_rows(self, columns: pd.Index) -> "Training":
        """As a fit on a Dask table has it."""
        counts = replace(self.defaults, rows=self.rows, class_sizes=self.class_sizes if self.schema.classes else None)
        no_x = np.empty((0, self.x.shape[1]))
        return replace(self, x=no_x, y=None, weights=None, index=None, columns=columns, defaults=counts)

    @property
    def names(self) -> Any:
        """One for each of the schema's columns, as the user wrote it."""
        return (
            self.schema.names
            if self.columns is None or self.schema.from_text or self.schema.is_expanded
            else self.columns
        )

"""How a family's table of log-likelihoods maps to rows.

A table has the classes on its first axis, and then its *entries*. For measurements an entry is one cell. For
discrete data it is one possible value, so that a process does its work once for all the cells that hold it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from inlier.models.aliases import Array


class Layout(ABC):
    @abstractmethod
    def total(self, table: Array) -> Array:
        """Sum each row's cells: (class, entries) to (class, row)."""

    @abstractmethod
    def spread(self, weights: Array) -> Array:
        """The transpose of `total`: each entry's weight, given each row's. It may only broadcast to the entries."""

    @abstractmethod
    def per_cell(self, weights: Array, table: Array) -> Any:
        """Sum weight times entry over the classes, for each (row, column). Missing cells get 0."""

    def exponentiate(self, logs: Array) -> tuple[Array, Array | float]:
        """`exp(logs - shift)` and a shift for each (class, row) that prevents underflow."""
        return np.exp(logs), 0.0


class Whole(Layout):
    """One entry a row."""

    def total(self, table: Array) -> Array:
        return table

    def spread(self, weights: Array) -> Array:
        return weights

    def per_cell(self, weights: Array, table: Array) -> Array:
        return (weights * table).sum(0)


@dataclass(frozen=True)
class Grid(Layout):
    """Entries are (column, row). `present` is None when no cell is missing."""

    present: Array | None

    def total(self, table: Array) -> Array:
        return (table if self.present is None else table * self.present).sum(1)

    def spread(self, weights: Array) -> Array:
        return weights[:, None] if self.present is None else weights[:, None] * self.present

    def per_cell(self, weights: Array, table: Array) -> Array:
        return (self.spread(weights) * table).sum(0).T

    def exponentiate(self, logs: Array) -> tuple[Array, Array]:
        if self.present is not None:
            logs = np.where(self.present, logs, -1e300)
        shift = logs.max(1)
        return np.exp(logs - shift[:, None]), shift


def _at_stored(weights: Array, table: Array, stored: sparse.csr_array) -> sparse.csr_array:
    rows = np.repeat(np.arange(stored.shape[0]), np.diff(stored.indptr))
    values = np.zeros(stored.nnz)
    for weight, entries in zip(weights, table, strict=True):
        values += weight[rows] * entries[stored.indices]
    return sparse.csr_array((values, stored.indices, stored.indptr), shape=stored.shape)


class Tally(Layout):
    """Entries are the possible values; `counts` says how often each row holds each."""

    def __init__(self, counts: sparse.csr_array, one_column: bool) -> None:
        self.counts, self._transposed, self._one_column = counts, counts.T, one_column

    def total(self, table: Array) -> Array:
        return (self.counts @ table.T).T

    def spread(self, weights: Array) -> Array:
        return (self._transposed @ weights.T).T

    def per_cell(self, weights: Array, table: Array) -> Any:
        cells = _at_stored(weights, table, self.counts)
        return cells.sum(1)[:, None] if self._one_column else cells


@dataclass(frozen=True)
class Presence(Layout):
    """Entries are (absent or present, column). Absences are implied, so sparse `ones` stay sparse."""

    ones: Any
    missing: Any

    def total(self, table: Array) -> Array:
        absent, present = table[:, 0], table[:, 1]
        total = (self.ones @ (present - absent).T).T + absent.sum(1, keepdims=True)
        return total if self.missing is None else total - absent @ self.missing.T

    def spread(self, weights: Array) -> Array:
        ones = weights @ self.ones
        zeros = weights.sum(1, keepdims=True) - ones
        if self.missing is not None:
            zeros -= weights @ self.missing
        return np.stack([np.maximum(zeros, 0), ones], axis=1)

    def per_cell(self, weights: Array, table: Array) -> Any:
        if sparse.issparse(self.ones):
            return _at_stored(weights, table[:, 1], self.ones)
        cells = np.where(self.ones, weights.T @ table[:, 1], weights.T @ table[:, 0])
        return cells if self.missing is None else cells * (1 - self.missing)

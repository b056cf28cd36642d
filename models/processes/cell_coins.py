"""Processes on the cells within a row: from each family's table to one log-likelihood a (class, row)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.families.layouts import Layout
from inlier.models.log_space import normalise
from inlier.models.priors import Prior
from inlier.models.processes.coin import Coin


class MixedCells(NamedTuple):
    """For each family, P(a cell is an inlier | class) is its row's factor times its entry's. None stands for 1."""

    log_likelihood: Array
    entry_factors: Sequence[Array | None]
    row_factors: Sequence[Array | None]


@dataclass(frozen=True)
class CellCoins:
    """A coin for each cell (eq. 15). `coins` has one a family, or None for a family whose cells are trusted."""

    site: str
    coins: tuple[Coin | None, ...]
    marginal: bool = False
    """Whether an outlier comes from the column's margin over the classes, and not from its uniform background."""
    by_column: bool = False
    """Whether the rates are reported column by column."""

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: prior for coin in self.coins if coin for name, prior in coin.priors.items()}

    def mix(self, params: Params, tables: list[Array], backgrounds: list[Any], layouts: list[Layout]) -> MixedCells:
        total: Any = 0.0
        factors = []
        for coin, table, background, layout in zip(self.coins, tables, backgrounds, layouts, strict=True):
            table, heads = coin.mix(params, table, background) if coin else (table, None)
            total = total + layout.total(table)
            factors.append(heads)
        return MixedCells(total, factors, [None] * len(factors))


@dataclass(frozen=True)
class OneInlierCell:
    """One cell of each row is the inlier (eq. 14). With the marginal background this is eq. 18-22."""

    marginal: bool = False
    site = "cells"

    @property
    def priors(self) -> dict[str, Prior]:
        return {}

    def mix(self, params: Params, tables: list[Array], backgrounds: list[Any], layouts: list[Layout]) -> MixedCells:
        log_background, cells = np.zeros(1), np.zeros(1)
        ratios, shifts, log_sums = [], [], []
        for table, background, layout in zip(tables, backgrounds, layouts, strict=True):
            ratio, shift = layout.exponentiate(table - background)
            ratios.append(ratio)
            shifts.append(shift)
            log_sums.append(np.log(np.maximum(layout.total(ratio), 0)) + shift)
            log_background = log_background + layout.total(np.broadcast_to(background, table[:1].shape))
            cells = cells + layout.total(np.ones_like(table[:1]))
        log_sum, _ = normalise(np.maximum(log_sums, -1e300))
        log_mean = np.where(cells > 0, log_sum - np.log(np.where(cells > 0, cells, 1)), 0.0)
        row_factors = [np.exp(np.minimum(shift - log_sum, 600)) * (cells > 0) for shift in shifts]
        return MixedCells(log_background + log_mean, ratios, row_factors)

"""One inlier among the cells of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Cells, Family, choose
from inlier.models.log_space import normalise
from inlier.models.processes.base import (
    Builder,
    CellPosterior,
    CellProcess,
    FamilyDraws,
    FamilyTable,
    Latents,
    MixedCells,
)


@dataclass(frozen=True)
class OneInlierCell(CellProcess):
    """One cell of each row is the inlier (eq. 14). With the marginal background this is eq. 18-22."""

    marginal: bool = False
    site = "cells"

    def count_outliers(
        self, cells: Callable[[], Array], outlier_proba: Callable[[], Array], weights: Array
    ) -> tuple[float, float]:
        by_row = np.broadcast_to(cells(), weights.shape)
        return float(weights @ (by_row - (by_row != 0))), float(weights @ by_row)

    def mix(self, params: Params, tables: Sequence[FamilyTable], backgrounds: Sequence[Any]) -> MixedCells:
        log_background, cells = np.zeros(1), np.zeros(1)
        ratios, shifts, log_sums = [], [], []
        for (logs, layout, *_), background in zip(tables, backgrounds, strict=True):
            ratio, shift = layout.exponentiate(logs - background)
            ratios.append(ratio)
            shifts.append(shift)
            log_sums.append(np.log(np.maximum(layout.total(ratio), 0)) + shift)
            log_background = log_background + layout.total(np.broadcast_to(background, logs[:1].shape))
            cells = cells + layout.total(np.ones_like(logs[:1]))
        log_sum, _ = normalise(np.maximum(log_sums, -1e300))
        log_mean = np.where(cells > 0, log_sum - np.log(np.where(cells > 0, cells, 1)), 0.0)
        row_factors = [np.exp(np.minimum(shift - log_sum, 600)) * (cells > 0) for shift in shifts]
        return MixedCells(log_background + log_mean, ratios, row_factors)

    def flip(
        self, params: Params, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> list[Array]:
        inlier = choose(_by_slot(families, listed, [np.ones(1)] * len(listed)), rng)
        return [family.slots(cells) != inlier[cells.row] for family, cells in zip(families, listed, strict=True)]

    def draw_latents(
        self, posterior: CellPosterior, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> Latents:
        heads = [1 - tails for tails in posterior.tails() if tails is not None]
        return {"inlier": choose(_by_slot(families, listed, heads), rng)}

    def declare(self, builder: Builder, families: Sequence[Family], listed: Sequence[Cells]) -> None:
        import pymc as pm

        pm.Categorical("inlier", _by_slot(families, listed, [np.ones(1)] * len(listed)), dims="row")

    def wrap(self, builder: Builder, draws: FamilyDraws) -> Tensor:
        import pytensor.tensor as pt

        from inlier.models.distributions import CoinFlip

        tails = pt.neq(draws.family.slots(draws.cells), builder.model["inlier"][draws.cells.row])
        return CoinFlip.dist(draws.good(builder.params), draws.background(), rate=tails)

    def logp(self, params: Params, tables: Sequence[tuple[Tensor, Tensor, Any]], classes: int) -> Tensor:
        import pytensor.tensor as pt

        cells = sum(pt.sum(count, axis=-1) for _, _, count in tables)
        log_ratios = [log_p - log_q + pt.log(pt.as_tensor(count).astype("float64")) for log_p, log_q, count in tables]
        # A row without cells gets one with ratio 1, and so says nothing.
        stand_in = pt.zeros((classes, 1, 1)) + pt.switch(pt.eq(cells, 0), 0.0, -np.inf)[:, None]
        log_sum = pt.logsumexp(pt.concatenate([*log_ratios, stand_in], axis=-1), axis=-1)
        return sum((log_q * count).sum(-1) for _, log_q, count in tables) + log_sum - pt.log(pt.maximum(cells, 1.0))


def _by_slot(families: Sequence[Family], listed: Sequence[Cells], values: Sequence[Array]) -> Array:
    """Lay one value a cell out as shares by (row, slot), for picking one cell of each row. An empty row gets slot 0."""
    slots = [family.slots(cells) for family, cells in zip(families, listed, strict=True)]
    table = np.zeros((len(listed[0].x), max(slot.max(initial=0) for slot in slots) + 1))
    for cells, slot, value in zip(listed, slots, values, strict=True):
        table[cells.row, slot] = value
    table[table.sum(1) == 0, 0] = 1
    return table / table.sum(1, keepdims=True)

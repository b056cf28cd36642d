"""A coin for each cell, where the cells of a row are independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Cells, Family
from inlier.models.processes.base import (
    Builder,
    CellPosterior,
    CellProcess,
    FamilyDraws,
    FamilyTable,
    Latents,
    MixedCells,
    Rate,
)
from inlier.models.processes.coin import Coin


@dataclass(frozen=True)
class CellCoins(CellProcess):
    """A coin for each cell (eq. 15)."""

    site: str
    by_family: tuple[Coin | None, ...]
    """None for a family whose cells are trusted."""
    marginal: bool = False
    by_column: bool = False
    """Whether the rates are reported column by column."""

    @property
    def coins(self) -> Sequence[Rate]:
        return [coin for coin in self.by_family if coin]

    def rate(self, params: Params, families: Sequence[Family]) -> Any:
        if not self.by_column:
            return float(np.ravel(self.coins[0].value(params))[0])
        rates = np.zeros(sum(len(family.columns) for family in families))
        for family, coin in zip(families, self.by_family, strict=True):
            rates[family.columns] = coin.value(params) if coin else 0.0
        return rates

    def rate_dims(self, families: Sequence[Family]) -> list[str | None]:
        pairs = zip(families, self.by_family, strict=True)
        return [(family.dim or "feature") if self.by_column else None for family, coin in pairs if coin]

    def mix(self, params: Params, tables: Sequence[FamilyTable], backgrounds: Sequence[Any]) -> MixedCells:
        total: Any = 0.0
        factors = []
        for coin, table, background in zip(self.by_family, tables, backgrounds, strict=True):
            logs, heads = coin.mix(params, table.logs, background) if coin else (table.logs, None)
            total = total + table.layout.total(logs)
            factors.append(heads)
        return MixedCells(total, factors, [None] * len(factors))

    def statistics(self, number: int, reach: Array, heads: Array) -> dict[str, Any]:
        return coin.statistics(reach, heads) if (coin := self.by_family[number]) else {}

    def prior_tails(self, params: Params, number: int) -> Array | None:
        return coin.value(params) if (coin := self.by_family[number]) else None

    def flip(
        self, params: Params, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> list[Array]:
        rates = [coin.value(params) if coin else np.zeros(()) for coin in self.by_family]
        return [rng.random(len(c.row)) < (e[c.column] if e.ndim else e) for c, e in zip(listed, rates, strict=True)]

    def draw_latents(
        self, posterior: CellPosterior, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> Latents:
        latents: Latents = {}
        for coin, tails in zip(self.by_family, posterior.tails(), strict=True):
            latents |= coin.draw_latents(tails, rng) if coin and tails is not None else {}
        return latents

    def wrap(self, builder: Builder, draws: FamilyDraws) -> Tensor:
        from inlier.models.distributions import CoinFlip

        good = draws.good(builder.params)
        if not (coin := self.by_family[draws.number]):
            return good
        rate = coin.value(builder.params)
        tails = coin.variable(builder, rate[draws.cells.column] if rate.ndim else rate, draws.dims)
        return CoinFlip.dist(good, draws.background(), rate=tails)

    def logp(self, params: Params, tables: Sequence[tuple[Tensor, Tensor, Any]], classes: int) -> Tensor:
        return sum(
            ((coin.logp(params, log_p, log_q) if coin else log_p) * count).sum(-1)
            for coin, (log_p, log_q, count) in zip(self.by_family, tables, strict=True)
        )

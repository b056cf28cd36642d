"""A coin for each cell of a row whose cells are correlated, so that the coins cannot be summed out one by one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Cells, Family
from inlier.models.families.layouts import Grid
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.processes.base import (
    Builder,
    CellPosterior,
    FamilyDraws,
    FamilyTable,
    Latents,
    MixedCells,
)
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.cell_patterns import IMPOSSIBLE, AllPatterns, NearbyPatterns, every_pattern
from inlier.models.processes.coin import Coin
from inlier.models.wording import model_name, phrase, setting

MAX_EXACT_COLUMNS = 8
MAX_COLUMNS = 50
_FLOATS_PER_BATCH = 2**17
_LEAST_EXACT_ROWS = 512


@dataclass(frozen=True, kw_only=True)
class CorrelatedCellCoins(CellCoins):
    """The row comes from `family`. Each cell whose coin is tails is then replaced from its column's background.

    A row's likelihood is a sum over the 2^k patterns of its coins: over all of them if `exact`, else a lower bound.
    """

    family: MultivariateNormal
    exact: bool = True

    @classmethod
    def of(cls, family: MultivariateNormal, coin: Coin, exact_columns: int) -> "CorrelatedCellCoins":
        if family.width > MAX_COLUMNS:
            raise ValueError(
                f"{setting(outliers='cells')} under a full covariance takes at most {MAX_COLUMNS} columns, not "
                f"{family.width:,}. Use {setting(outliers='rows')}, {model_name('NaiveBayes')}, or fewer columns."
            )
        return cls("cells", (coin,), by_column=True, family=family, exact=family.width <= exact_columns)

    @property
    def coin(self) -> Coin:
        assert self.by_family[0]
        return self.by_family[0]

    def rows_per_batch(self, classes: int) -> int:
        if self.exact:  # Each batch inverts a matrix for every pattern, which takes many rows to repay.
            return max(_LEAST_EXACT_ROWS, _FLOATS_PER_BATCH // (2**self.family.width * classes))
        return max(1, _FLOATS_PER_BATCH // (self.family.width**2 * classes))

    def refuse_if_approximate(self, what: str) -> None:
        if not self.exact:
            raise ValueError(
                f"{what} needs the exact sum over the cells' coins, which under a full covariance takes at most "
                f"{MAX_EXACT_COLUMNS} columns, not {self.family.width}. Use {setting(method='map')}, which "
                f"approximates the sum; build(..., explicit=True){phrase('', ' (in Python)')}; "
                f"{model_name('NaiveBayes')}; or fewer columns."
            )

    def starts(self, x: Array, y: Array | None, with_junk_rows: bool, rng: np.random.Generator) -> list[Params]:
        # The family's own starts need many rows that are wholly good, and are worth their cost only against junk rows.
        return [self.family.cellwise_start(x, y), *(self.family.starts(x, y, rng) if with_junk_rows else [])]

    def table(self, params: Params, family: Family, block: Block, classes: slice) -> FamilyTable:
        rate = self.coin.value(params)
        deviations, to_statistics = self.family.deviations(params, block.values, classes)
        log_heads = np.maximum(np.log1p(-rate), IMPOSSIBLE) - np.log(self.family.unit)
        log_tails = np.maximum(np.log(rate), IMPOSSIBLE) + self.family.box.log_density
        patterns = (AllPatterns if self.exact else NearbyPatterns)(deviations, log_heads, log_tails)
        return FamilyTable(
            patterns.log_likelihood,
            Grid(deviations.present.T),
            lambda weights: to_statistics(weights.sum(1), *patterns.moments(weights)),
            patterns,
        )

    def mix(self, params: Params, tables: Sequence[FamilyTable], backgrounds: Sequence[Any]) -> MixedCells:
        return MixedCells(tables[0].logs, [tables[0].cells_summed.heads.mT], [None])

    def _toss(self, params: Params, rows: int, rng: np.random.Generator) -> Array:
        return rng.random((rows, self.family.width)) < self.coin.value(params)

    def flip(
        self, params: Params, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> list[Array]:
        return [self._toss(params, len(listed[0].row), rng).T]

    def draw_latents(
        self, posterior: CellPosterior, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> Latents:
        table: Any = posterior.tables[0]
        of_junk = self._toss(posterior.params, len(posterior.true), rng)  # A junk row says nothing of its cells' coins.
        coins = np.where(posterior.sound[:, None], table.cells_summed.draw_dropped(posterior.true, rng), of_junk)
        return {self.coin.tails_name: coins[table.layout.present.T].astype(np.int8)}

    def _spoiled(self, params: Params, label: Tensor, present: Array, tails: Tensor, summed: bool) -> Tensor:
        from inlier.models.distributions.spoiled_normal import spoiled_normal

        patterns = every_pattern(self.family.width) if summed else None
        return spoiled_normal(
            *self.family.mean_and_covariance(params, label), self.family.box, present, tails, patterns
        )

    def distribution(self, family: Family, params: Params, label: Tensor, cells: Cells) -> Tensor:
        return self._spoiled(params, label, cells.present, self.coin.value(params), summed=True)

    def wrap(self, builder: Builder, draws: FamilyDraws) -> Tensor:
        """A row's cells are drawn together, so their coins act inside its distribution. A missing cell has none."""
        import pytensor.tensor as pt

        present = draws.cells.present
        tails = self.coin.value(builder.params) * np.ones(present.shape[1])
        if builder.explicit and present.all():
            tails = self.coin.variable(builder, tails, ("row", "feature"))
        elif builder.explicit:
            rows, columns = np.nonzero(present)
            builder.model.add_coord("cell", np.arange(len(rows)))
            tails = pt.zeros(present.shape)[rows, columns].set(self.coin.variable(builder, tails[columns], ("cell",)))
        return self._spoiled(builder.params, draws.true_class, present, tails, summed=not builder.explicit)

    def logp(self, params: Params, tables: Sequence[tuple[Tensor, Tensor, Any]], classes: int) -> Tensor:
        return tables[0][0].sum(-1)

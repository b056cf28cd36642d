"""A coin for each cell of a row whose cells are correlated, so that the coins cannot be summed out one by one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.families.base import Block, Statistics
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.cell_patterns import IMPOSSIBLE, AllPatterns, NearbyPatterns, PatternSum
from inlier.models.processes.coin import Coin

MAX_EXACT_COLUMNS = 8
MAX_COLUMNS = 50
_FLOATS_PER_BATCH = 2**17
_LEAST_EXACT_ROWS = 512


class SummedCells(NamedTuple):
    patterns: PatternSum
    present: Array
    statistics: Callable[[Array], Statistics]
    """From the weight on each (class, row) to the family's statistics."""


@dataclass(frozen=True, kw_only=True)
class CorrelatedCellCoins(CellCoins):
    """The row comes from `family`. Each cell whose coin is tails is then replaced from its column's background.

    A row's likelihood is a sum over the 2^k patterns of its coins: over all of them if `exact`, else a lower bound.
    """

    family: MultivariateNormal
    exact: bool

    @classmethod
    def of(cls, family: MultivariateNormal, coin: Coin, exact_columns: int) -> "CorrelatedCellCoins":
        if family.width > MAX_COLUMNS:
            raise ValueError(
                f"outliers='cells' under a full covariance takes at most {MAX_COLUMNS} columns, not "
                f"{family.width:,}. Use outliers='rows', NaiveBayes, or fewer columns."
            )
        return cls("cells", (coin,), by_column=True, family=family, exact=family.width <= exact_columns)

    @property
    def coin(self) -> Coin:
        assert self.coins[0]
        return self.coins[0]

    def rows_per_batch(self, classes: int) -> int:
        if self.exact:  # Each batch inverts a matrix for every pattern, which takes many rows to repay.
            return max(_LEAST_EXACT_ROWS, _FLOATS_PER_BATCH // (2**self.family.width * classes))
        return max(1, _FLOATS_PER_BATCH // (self.family.width**2 * classes))

    def sum_out(self, params: Params, block: Block, classes: slice) -> SummedCells:
        family, rate = self.family, self.coin.value(params)
        deviations, to_statistics = family.deviations(params, block.values, classes)
        log_heads = np.maximum(np.log1p(-rate), IMPOSSIBLE) - np.log(family.unit)
        log_tails = np.maximum(np.log(rate), IMPOSSIBLE) + family.box.log_density
        patterns = (AllPatterns if self.exact else NearbyPatterns)(deviations, log_heads, log_tails)
        return SummedCells(
            patterns, deviations.present, lambda weights: to_statistics(weights.sum(1), *patterns.moments(weights))
        )

    def flip(self, params: Params, rows: int, rng: np.random.Generator) -> Array:
        """Tails from the prior, as (row, column)."""
        return rng.random((rows, self.family.width)) < self.coin.value(params)

    def refuse_if_approximate(self, what: str) -> None:
        if not self.exact:
            raise ValueError(
                f"{what} needs the exact sum over the cells' coins, which under a full covariance takes at most "
                f"{MAX_EXACT_COLUMNS} columns, not {self.family.width}. Use method='map', which approximates the sum; "
                "build(..., explicit=True); NaiveBayes; or fewer columns."
            )

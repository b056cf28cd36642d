"""One inlier among the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import choose
from inlier.models.log_space import normalise
from inlier.models.processes.base import Builder, Latents, Mixed, RowProcess


@dataclass(frozen=True)
class Index(RowProcess):
    """One row, picked at random, is the inlier. All the others come from the background (eq. 5-7, 9)."""

    site: str
    couples_rows = True

    def count_outliers(
        self, cells: Callable[[], Array], outlier_proba: Callable[[], Array], weights: Array
    ) -> tuple[float, float]:
        return len(weights) - 1, len(weights)

    def mix(self, params: Params, log_p: Array, log_q: Any) -> Mixed:
        """The rows are dependent, so only the sum of the log-likelihood over them has a meaning."""
        rows = log_p.shape[-1]
        log_sum, heads = normalise((log_p - log_q).T)
        return Mixed(np.broadcast_to(log_q + (log_sum[..., None] - np.log(rows)) / rows, log_p.shape), heads.T)

    def flip(self, params: Params, rows: int, rng: np.random.Generator) -> Array:
        return np.arange(rows) != rng.integers(rows)

    def draw_latents(self, tails: Array, rng: np.random.Generator) -> Latents:
        return {"inlier": choose(1 - tails, rng)}

    def wrap(self, builder: Builder, good: Tensor, bad: Tensor, row: Array) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        from inlier.models.distributions import CoinFlip, OneInlier

        if not builder.explicit:
            return OneInlier.dist(good, pm.distributions.shape_utils.change_dist_size(bad, (len(row),)))
        rows = len(builder.model.coords["row"])
        inlier = builder.once("inlier", lambda: pm.Categorical("inlier", np.full(rows, 1 / rows)))
        return CoinFlip.dist(good, bad, rate=pt.neq(row, inlier))

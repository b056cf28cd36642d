"""A coin for each entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.log_space import add_pair, coin_sides
from inlier.models.priors import Beta, Prior
from inlier.models.processes.base import RATE_NAMES, TAILS_NAMES, Builder, Latents, Mixed, Rate, RowProcess

_MOST_LOG_ODDS = 40.0
"""Of heads. Below this the sum loses no digit that counts outside log space, where it takes half the time."""


@dataclass(frozen=True)
class Coin(RowProcess):
    """Each entry flips a coin: tails, with probability `chance`, draws it from the background (eq. 3, 11, 15)."""

    site: str
    chance: Beta | float
    """The rate's prior, or the fixed rate."""
    suffix: str = ""

    @property
    def name(self) -> str:
        return RATE_NAMES[self.site] + self.suffix

    @property
    def tails_name(self) -> str:
        return TAILS_NAMES[self.site] + self.suffix

    @property
    def coins(self) -> Sequence[Rate]:
        return (self,)

    @property
    def priors(self) -> dict[str, Prior]:
        return {self.name: self.chance} if isinstance(self.chance, Beta) else {}

    def value(self, params: Params) -> Any:
        return params[self.name] if isinstance(self.chance, Beta) else np.float64(self.chance)

    def mix(self, params: Params, log_p: Array, log_q: Any) -> Mixed:
        rate = self.value(params)[..., None]
        log_tails = log_q + np.log(rate)
        with np.errstate(invalid="ignore"):
            odds = log_p + (np.log1p(-rate) - log_tails)
        if not odds.max(initial=0) < _MOST_LOG_ODDS:
            return Mixed(*add_pair(*coin_sides(rate, log_p, log_q)))
        total = 1 + np.exp(odds, out=odds)
        heads = np.divide(odds, total, out=odds)
        return Mixed(np.add(np.log(total, out=total), log_tails, out=total), heads)

    def tails(self, params: Params, log_q: Any, mixed: Mixed) -> Array:
        """1 − heads, without the rounding that would tie all the clear inliers at 0."""
        return np.minimum(np.exp(log_q + np.log(self.value(params)) - mixed.log_likelihood), 1.0)

    def statistics(self, reach: Array, heads: Array) -> dict[str, Any]:
        if not self.priors:
            return {}
        kept = heads.sum((0, -1))
        return {self.name: (reach.sum((0, -1)) - kept, kept)}

    def flip(self, params: Params, rows: int, rng: np.random.Generator) -> Array:
        return rng.random(rows) < self.value(params)

    def draw_latents(self, tails: Array, rng: np.random.Generator) -> Latents:
        return {self.tails_name: (rng.random(tails.shape) < tails).astype(np.int8)}

    def variable(self, builder: Builder, rate: Any, dims: tuple[str, ...]) -> Tensor:
        """The coins. Summed out, their rate takes their place, which is right only if no two draws share one."""
        import pymc as pm
        import pytensor.tensor as pt

        if not builder.explicit:
            return pt.as_tensor(rate)
        return builder.once(self.tails_name, lambda: pm.Bernoulli(self.tails_name, rate, dims=dims))

    def wrap(self, builder: Builder, good: Tensor, bad: Tensor, row: Array) -> Tensor:
        from inlier.models.distributions import CoinFlip

        tails = self.variable(builder, self.value(builder.params), ("row",))
        return CoinFlip.dist(good, bad, rate=tails[row] if tails.ndim else tails)

    def logp(self, params: Params, log_p: Tensor, log_q: Tensor) -> Tensor:
        from inlier.models.distributions.marginals import coin_flip_logp

        return coin_flip_logp(log_p, log_q, self.value(params))

"""The two ways in which data get spoiled. A process sees only log-likelihoods, and knows no family."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.log_space import add_pair, normalise
from inlier.models.priors import Beta, Prior

RATE_NAMES = {"labels": "label_rate", "rows": "row_rate", "cells": "cell_rate"}


class Mixed(NamedTuple):
    """The log-likelihood with the latent summed out, and each entry's probability of being an inlier."""

    log_likelihood: Array
    heads: Array


@dataclass(frozen=True)
class Coin:
    """Each entry flips a coin: tails, with probability `rate`, draws it from the background (eq. 3, 11, 15)."""

    site: str
    rate: Beta | float
    suffix: str = ""

    @property
    def name(self) -> str:
        return RATE_NAMES[self.site] + self.suffix

    @property
    def priors(self) -> dict[str, Prior]:
        return {self.name: self.rate} if isinstance(self.rate, Beta) else {}

    def value(self, params: Params) -> Any:
        return params[self.name] if isinstance(self.rate, Beta) else np.float64(self.rate)

    def mix(self, params: Params, log_p: Array, log_q: Any) -> Mixed:
        rate = self.value(params)[..., None]
        return Mixed(*add_pair(log_p + np.log1p(-rate), log_q + np.log(rate)))

    def tails(self, params: Params, log_q: Any, mixed: Mixed) -> Array:
        """1 − heads, without the rounding that would tie all the clear inliers at 0."""
        return np.minimum(np.exp(log_q + np.log(self.value(params)) - mixed.log_likelihood), 1.0)

    def statistics(self, reach: Array, heads: Array) -> dict[str, Any]:
        """Evidence on the rate, from the weight on each (class, ..., row) entry and the part of it that is heads."""
        if not isinstance(self.rate, Beta):
            return {}
        kept = heads.sum((0, -1))
        return {self.name: (reach.sum((0, -1)) - kept, kept)}


@dataclass(frozen=True)
class Index:
    """One row, picked at random, is the inlier. All the others come from the background (eq. 5-7, 9)."""

    site: str

    @property
    def priors(self) -> dict[str, Prior]:
        return {}

    def mix(self, params: Params, log_p: Array, log_q: Any) -> Mixed:
        """The rows are dependent, so only the sum of the log-likelihood over them has a meaning."""
        rows = log_p.shape[-1]
        log_sum, heads = normalise((log_p - log_q).T)
        return Mixed(np.broadcast_to(log_q + (log_sum[..., None] - np.log(rows)) / rows, log_p.shape), heads.T)

    def tails(self, params: Params, log_q: Any, mixed: Mixed) -> Array:
        return 1 - mixed.heads

    def statistics(self, reach: Array, heads: Array) -> dict[str, Any]:
        return {}

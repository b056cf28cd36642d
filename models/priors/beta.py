"""The beta prior, for rates and other probabilities."""

from typing import Any

import numpy as np
from scipy.special import expit

from inlier.models.aliases import Array
from inlier.models.log_space import safe_log
from inlier.models.priors.base import Prior


class Beta(Prior):
    """Independent probabilities. Evidence: the expected numbers of ones and of zeros."""

    def __init__(
        self, dims: tuple[str, ...], shape: tuple[int, ...], a: float, b: float, smoothed: bool = False
    ) -> None:
        self.dims, self.shape, self.a, self.b, self.smoothed = dims, shape, a, b, smoothed

    def constrain(self, point: Array) -> Array:
        return expit(point).reshape(point.shape[:-1] + self.shape)

    def unconstrain(self, value: Array) -> Array:
        return np.ravel(safe_log(value) - safe_log(1 - value))

    def _pseudo_counts(self, jacobian: bool) -> tuple[float, float]:
        return (self.a, self.b) if jacobian or self.smoothed else (self.a - 1, self.b - 1)

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        a, b = self._pseudo_counts(jacobian)
        log_density = a * point.sum() - (a + b) * np.logaddexp(0, point).sum()
        return float(log_density), np.ravel((evidence[0] + a) * (1 - value) - (evidence[1] + b) * value)

    def mode(self, value: Array, evidence: Any) -> Array:
        ones, zeros = (np.maximum(e + c, 1e-300) for e, c in zip(evidence, self._pseudo_counts(False), strict=True))
        return np.asarray(ones / (ones + zeros))

    def draw(self, evidence: Any, rng: np.random.Generator) -> Array:
        drawn = rng.beta(evidence[0] + self.a, evidence[1] + self.b, self.shape)
        return np.clip(drawn, 1e-300, 1 - 1e-16)

    def initial(self) -> Array:
        return np.full(self.shape, 0.5 if self.smoothed else 0.1)

    def gauge(self, value: Array) -> Array:
        return value

    def __str__(self) -> str:
        return f"Beta({self.a:g}, {self.b:g})"

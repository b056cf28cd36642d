"""The gamma prior, for precisions and the means of counts."""

from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.log_space import safe_log
from inlier.models.priors.base import NEAR_FLOOR, Prior, brief

LEAST_DOF = 3.0
"""A t's variance is then finite, and at most three times that of its core."""


class Gamma(Prior):
    """Positive values, flat up to `ceiling` if `rate` is 0. Evidence: (s, r) in a log-likelihood s·log(v) − r·v."""

    def __init__(
        self, dims: tuple[str, ...], shape: tuple[int, ...], a: Any, rate: Any, unit: Any, ceiling: Any = np.inf
    ) -> None:
        self.dims, self.shape, self.flat = dims, shape, not np.any(rate)
        self.a, self.rate, self.unit, self.ceiling = (np.asarray(v, float) for v in (a, rate, unit, ceiling))

    def constrain(self, point: Array) -> Array:
        return self.unit * np.exp(point).reshape(point.shape[:-1] + self.shape)

    def unconstrain(self, value: Array) -> Array:
        return np.ravel(safe_log(value / self.unit))

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        power = self.a - (not jacobian)
        log_density = (power * point.reshape(self.shape) - self.rate * value).sum()
        return float(log_density), np.ravel(evidence[0] + power - (evidence[1] + self.rate) * value)

    def mode(self, value: Array, evidence: Any) -> Array:
        power, rate = evidence[0] + (self.a - 1), np.maximum(evidence[1] + self.rate, 1e-200)
        return self.clip(power / rate)

    def clip(self, value: Array) -> Array:
        return np.asarray(np.clip(value, 1e-200 * self.unit, self.ceiling))

    def on_floor(self, value: Array) -> bool:
        return bool((value * NEAR_FLOOR > self.ceiling).any())

    def __str__(self) -> str:
        return "Flat" if self.flat else f"Gamma(shape={brief(self.a)}, rate={brief(self.rate)})"


class ExcessDof(Gamma):
    """Degrees of freedom beyond the `least`. Evidence: the first and second derivatives of the log-likelihood."""

    def __init__(self, dims: tuple[str, ...], shape: tuple[int, ...], a: Any, rate: Any, least: Any) -> None:
        super().__init__(dims, shape, a, rate, a / rate)
        self.least = np.asarray(least, float)

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        return super().term(point, value, (0.0, -evidence[0]), jacobian)

    def mode(self, value: Array, evidence: Any) -> Array:
        """A step of Newton's method in 1 / dof, in which the log-likelihood is nearly quadratic."""
        slope = evidence[0] + (self.a - 1) / value - self.rate
        bend = np.minimum(evidence[1] - (self.a - 1) / value / value, 0)
        dof = self.least + value
        step = dof * slope / np.maximum(-dof * bend - 3 * slope, 1e-200)
        return self.clip(value + np.clip(step, -value / 2, 2 * value))

    def gauge(self, value: Array) -> Array:
        """The weight of the tails. A change from 100 to 101 is next to none."""
        return 1 / (self.least + value)

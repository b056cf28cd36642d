"""Priors in NumPy: each knows its unconstrained coordinates, its gradient and its conjugate mode.

A family sums up the data as *evidence* on each parameter. The same evidence gives the M-step of EM and, by
Fisher's identity, the gradient of the summed-out likelihood. `pymc_forms.parameters` declares the PyMC twins.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit

from inlier.models.aliases import Array
from inlier.models.log_space import safe_log

_NEAR_FLOOR = 1.01


def _shown(values: Array) -> str:
    distinct = np.unique(values)
    if len(distinct) == 1:
        return f"{distinct[0]:.3g}"
    text = np.array2string(np.squeeze(values), formatter={"all": "{:.3g}".format}, threshold=12, separator=", ")
    return " ".join(text.split())


class Prior(ABC):
    """The prior of one named parameter."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    flat = False
    smoothed = False
    """Whether MAP keeps this parameter's Jacobian, and so reports count + alpha."""

    @property
    def size(self) -> int:
        """The number of unconstrained coordinates."""
        return prod(self.shape)

    @abstractmethod
    def constrain(self, point: Array) -> Array:
        """Map unconstrained coordinates, on the last axis, to a value."""

    @abstractmethod
    def unconstrain(self, value: Array) -> Array:
        """Map one value to its flat unconstrained coordinates."""

    @abstractmethod
    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        """The log prior, up to a constant, and the gradient of the log prior plus the log-likelihood."""

    @abstractmethod
    def mode(self, value: Array, evidence: Any) -> Array:
        """The best value given the evidence, other parameters held."""

    def initial(self) -> Array:
        return self.constrain(np.zeros(self.size))

    def clip(self, value: Array) -> Array:
        """The nearest value that respects the floor on a scale."""
        return value

    def on_floor(self, value: Array) -> bool:
        """Whether only that floor keeps a scale from shrinking further."""
        return False

    def gauge(self, value: Array) -> Array:
        """The value on a scale free of units, on which EM measures its steps."""
        return self.unconstrain(value)


class Normal(Prior):
    """Independent normals, flat if `sd` is None. Evidence: the log-likelihood's gradient and negative Hessian."""

    def __init__(
        self, dims: tuple[str, ...], shape: tuple[int, ...], mean: Any, sd: Any, unit: Any, zero_sum: bool = False
    ) -> None:
        self.dims, self.shape, self.flat, self.zero_sum = dims, shape, sd is None, zero_sum
        self.mean, self.unit = np.asarray(mean, float), np.asarray(unit, float)
        self.sd = np.asarray(np.inf if sd is None else sd, float)
        self._basis = helmert(shape[-1]) if zero_sum else None
        self._free_shape = (*shape[:-1], shape[-1] - 1) if zero_sum else shape

    @cached_property
    def _precision(self) -> Array:
        return self.sd**-2.0

    @property
    def size(self) -> int:
        return prod(self._free_shape)

    def constrain(self, point: Array) -> Array:
        free = point.reshape(point.shape[:-1] + self._free_shape)
        return self.mean + self.unit * (free if self._basis is None else free @ self._basis)

    def _project(self, array: Array) -> Array:
        return np.ravel(array if self._basis is None else array @ self._basis.T)

    def unconstrain(self, value: Array) -> Array:
        return self._project((value - self.mean) / self.unit)

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        offset = value - self.mean
        pull = offset * self._precision
        return -0.5 * float(np.vdot(pull, offset)), self._project((evidence[0] - pull) * self.unit)

    def mode(self, value: Array, evidence: Any) -> Array:
        gradient, curvature = evidence
        gradient = gradient - (value - self.mean) * self._precision
        if np.ndim(curvature) <= len(self.shape):
            return value + gradient / np.maximum(curvature + self._precision, 1e-300)
        curvature = curvature + np.eye(self.shape[-1]) * np.broadcast_to(self._precision, self.shape)[..., None]
        # Equilibrated, so that the pseudo-inverse drops collinear directions and not those in small units.
        root = np.sqrt(np.maximum(np.diagonal(curvature, axis1=-2, axis2=-1), 1e-150))
        inverse = np.linalg.pinv(curvature / root[..., None] / root[..., None, :], hermitian=True, rtol=1e-14)
        return value + (inverse @ (gradient / root)[..., None])[..., 0] / root

    def __str__(self) -> str:
        if self.flat:
            return "Flat"
        if self.zero_sum:
            return f"ZeroSumNormal(sd={_shown(self.sd)})"
        return f"Normal(mean={_shown(self.mean)}, sd={_shown(self.sd)})"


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

    def initial(self) -> Array:
        return np.full(self.shape, 0.5 if self.smoothed else 0.1)

    def gauge(self, value: Array) -> Array:
        return value

    def __str__(self) -> str:
        return f"Beta({self.a:g}, {self.b:g})"


class Dirichlet(Prior):
    """Probabilities that sum to one along the last axis. Evidence: the expected counts."""

    def __init__(
        self, dims: tuple[str, ...], shape: tuple[int, ...], concentration: Any, smoothed: bool = False
    ) -> None:
        self.dims, self.shape, self.smoothed = dims, shape, smoothed
        self.concentration = np.asarray(concentration, float)

    @property
    def size(self) -> int:
        return prod(self.shape[:-1]) * (self.shape[-1] - 1)

    def _logs(self, point: Array) -> Array:
        logits = np.zeros(point.shape[:-1] + self.shape)
        logits[..., :-1] = point.reshape(logits[..., :-1].shape)
        logits -= logits.max(-1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(-1, keepdims=True))

    def constrain(self, point: Array) -> Array:
        return np.exp(self._logs(point))

    def unconstrain(self, value: Array) -> Array:
        logs = safe_log(value)
        return np.ravel(logs[..., :-1] - logs[..., -1:])

    def _pseudo_counts(self, jacobian: bool) -> Array:
        return self.concentration if jacobian or self.smoothed else self.concentration - 1

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        pseudo = self._pseudo_counts(jacobian)
        counts = evidence + pseudo
        gradient = counts - value * counts.sum(-1, keepdims=True)
        return float((pseudo * self._logs(point)).sum()), np.ravel(gradient[..., :-1])

    def mode(self, value: Array, evidence: Any) -> Array:
        counts = np.maximum(evidence + self._pseudo_counts(False), 1e-300)
        return counts / counts.sum(-1, keepdims=True)

    def gauge(self, value: Array) -> Array:
        return value

    def __str__(self) -> str:
        return f"Dirichlet({_shown(self.concentration)})"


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
        return bool((value * _NEAR_FLOOR > self.ceiling).any())

    def __str__(self) -> str:
        return "Flat" if self.flat else f"Gamma(shape={_shown(self.a)}, rate={_shown(self.rate)})"


class Wishart(Prior):
    """Precision matrices with a diagonal inverse scale. Evidence: the number of rows and their scatter matrix.

    The prior is flat if `scatter` is 0, over the matrices whose inverse exceeds diag(`floor`).
    """

    def __init__(
        self, dims: tuple[str, ...], shape: tuple[int, ...], dof: int, scatter: Array, unit: Array, floor: Array
    ) -> None:
        self.dims, self.shape, self.flat = dims, shape, not np.any(scatter)
        self.dof, self.scatter, self.unit, self.floor = dof, scatter, unit, floor
        self._side = shape[-1]
        self._units = np.outer(unit, unit)

    @property
    def size(self) -> int:
        return prod(self.shape[:-2]) * self._side * (self._side + 1) // 2

    @cached_property
    def _triangle(self) -> tuple[Array, Array, Array]:
        """Rows and columns of the packed Cholesky factor, and where its diagonal lies."""
        rows, columns = np.tril_indices(self._side)
        return rows, columns, np.flatnonzero(rows == columns)

    @cached_property
    def _scatter_matrix(self) -> Array:
        return self.scatter[..., None] * np.eye(self._side)

    def _factor(self, point: Array) -> Array:
        rows, columns, diagonal = self._triangle
        packed = point.reshape(*point.shape[:-1], *self.shape[:-2], -1).copy()
        packed[..., diagonal] = np.exp(packed[..., diagonal])
        factor = np.zeros(point.shape[:-1] + self.shape)
        factor[..., rows, columns] = packed
        return factor

    def constrain(self, point: Array) -> Array:
        factor = self._factor(point)
        return factor @ factor.mT / self._units

    def unconstrain(self, value: Array) -> Array:
        rows, columns, diagonal = self._triangle
        packed = np.linalg.cholesky(value * self._units)[..., rows, columns]
        packed[..., diagonal] = np.log(packed[..., diagonal])
        return packed.ravel()

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        rows, columns, diagonal = self._triangle
        count, scatter = evidence
        factor = self._factor(point)
        power = self.dof - self._side - 1 + jacobian * np.arange(self._side + 1.0, 1, -1)
        log_diagonal = point.reshape(*self.shape[:-2], -1)[..., diagonal]
        log_density = (power * log_diagonal).sum() - 0.5 * (value * self._scatter_matrix).sum()
        gradient = (-(scatter + self._scatter_matrix) / self._units @ factor)[..., rows, columns]
        gradient[..., diagonal] = gradient[..., diagonal] * np.exp(log_diagonal) + power + count[..., None]
        return float(log_density), gradient.ravel()

    def mode(self, value: Array, evidence: Any) -> Array:
        count, scatter = evidence
        divisor = np.maximum(count + (self.dof - self._side - 1), 1e-100)
        return self._inverse((scatter + self._scatter_matrix) / divisor[..., None, None])

    def clip(self, value: Array) -> Array:
        return self._inverse(np.linalg.inv(value)) if self.flat else value

    def on_floor(self, value: Array) -> bool:
        floors = np.sqrt(np.outer(self.floor, self.floor))
        return self.flat and bool(np.linalg.eigvalsh(value * floors).max() * _NEAR_FLOOR > 1)

    def _inverse(self, covariance: Array) -> Array:
        if self.flat:
            covariance = self._floored(covariance)
        # One wild row can make the matrix singular to rounding error; the ridge is far below any statistical effect.
        covariance = covariance * (1 + 1e-12 * np.eye(self._side))
        root = np.linalg.inv(np.linalg.cholesky(covariance))
        return root.mT @ root

    def _floored(self, covariance: Array) -> Array:
        floors = np.sqrt(np.outer(self.floor, self.floor))
        values, vectors = np.linalg.eigh(covariance / floors)
        return covariance + (vectors * np.maximum(1 - values, 0)[..., None, :]) @ vectors.mT * floors

    def __str__(self) -> str:
        return "Flat" if self.flat else f"Wishart(dof={self.dof}, inverse scale=diag({_shown(self.scatter)}))"

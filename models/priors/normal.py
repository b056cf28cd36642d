"""The normal prior, for means and slopes."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import helmert

from inlier.models.aliases import Array
from inlier.models.priors.base import Prior, brief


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
            return f"ZeroSumNormal(sd={brief(self.sd)})"
        return f"Normal(mean={brief(self.mean)}, sd={brief(self.sd)})"

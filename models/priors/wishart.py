"""The Wishart prior, for precision matrices."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.priors.base import NEAR_FLOOR, Prior, brief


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
        return self.flat and bool(np.linalg.eigvalsh(value * floors).max() * NEAR_FLOOR > 1)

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
        return "Flat" if self.flat else f"Wishart(dof={self.dof}, inverse scale=diag({brief(self.scatter)}))"

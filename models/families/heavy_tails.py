"""Student's t in place of the normal, with the same mean and covariance, and learned degrees of freedom."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, zeta

from inlier.models.aliases import Array, Params
from inlier.models.priors import Prior
from inlier.models.priors.hyperparameters import Axes, Hyperparameters
from inlier.models.student_t import log_student_peak


class Weighed(NamedTuple):
    log_density: Array
    """Of a draw with unit covariance."""
    weights: Array
    """The expected precision of the normal that made each draw. A far one gets little."""
    statistics: Callable[[Array], Array]
    """From a weight on each draw to sums over the last axis, stacked on a new one: the weights, and the first and
    second derivatives of the log-likelihood by the degrees of freedom."""


class Tails:
    """dof = least + excess_dof, with excess_dof ~ Gamma."""

    def __init__(
        self, name: str, hyper: Hyperparameters, least: Any, axes: Axes | None = None, prior_rows: float = 0.0
    ) -> None:
        self.name, self.free = name, f"excess_{name}"
        self._prior = hyper.excess_dof(axes or {}, least, prior_rows)
        self.priors: dict[str, Prior] = {self.free: self._prior}

    def dof(self, params: Params) -> Any:
        return self._prior.least + params[self.free]

    def core_share(self, params: Params) -> Any:
        """The square of the t's scale, over its variance."""
        return 1 - 2 / self.dof(params)

    def weigh(self, params: Params, squares: Array, side: Any = 1) -> Weighed:
        """From the squared Mahalanobis distances of draws that each have `side` coordinates."""
        dof = np.asarray(self.dof(params))[..., None]
        half, spare = (dof + side) / 2, dof - 2
        logs = np.log1p(near := squares * (1 / spare))
        near += 1
        np.reciprocal(near, out=near)

        def statistics(weights: Array) -> Array:
            weights, far = np.broadcast_to(weights, logs.shape), 1 - near
            count = weights.sum(-1)

            def total(factor: Any, values: Any = None) -> Array:
                if np.shape(factor)[-1] > 1:  # Rows with gaps each have their own.
                    return (weights * factor * (1 if values is None else values)).sum(-1)
                return factor[..., 0] * (count if values is None else np.vecdot(weights, values))

            slope = total(digamma(half) - digamma(dof / 2) - side / spare) - np.vecdot(weights, logs)
            bend = total((zeta(2, half) - zeta(2, dof / 2)) / 2 + side / spare**2)
            slope = slope + total(2 * half / spare, far)
            bend = (
                bend
                + total((spare - side - 2) / spare**2, far)
                - total(2 * half / spare**2, np.multiply(far, near, out=far))
            )
            return np.stack([count, slope / 2, bend / 2], axis=-1)

        constant = log_student_peak(dof, side) - side / 2 * np.log(spare / dof)  # For unit variance, not unit scale.
        log_density = -half * logs
        log_density += constant
        return Weighed(log_density, (2 * half / spare) * near, statistics)

    def evidence(self, params: Params, sums: Array) -> dict[str, Any]:
        return {self.free: (sums[..., 1], sums[..., 2])}

    def derived(self, params: Params) -> dict[str, Any]:
        return {self.name: (self.priors[self.free].dims, self.dof(params))}

    def draw(self, params: Params, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """With unit variance. One coordinate of a bivariate t, by radius and angle, is twice as quick as NumPy's t."""
        dof, values = self.dof(params), rng.standard_exponential(shape)
        values *= 2 / dof
        np.expm1(values, out=values)
        values *= dof - 2
        np.sqrt(values, out=values)
        values *= np.cos(np.float32(np.pi) * rng.random(shape, np.float32))
        return values

    def draw_stretch(self, dof: Any, size: int, rng: np.random.Generator) -> Array:
        """What to multiply normal deviations by."""
        return np.sqrt((dof - 2) / rng.chisquare(dof, size))

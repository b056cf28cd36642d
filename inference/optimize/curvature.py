"""Second derivatives of an objective, from differences of its gradient."""

import numpy as np
from scipy import linalg

from inlier.models.aliases import Array, Objective

RELATIVE_STEP = 1e-5
# Tried in this order until the objective looks quadratic across the step.
_STEP_FACTORS = (1.0, 1e-2, 1e2, 1e-4, 1e4, 1e-6, 1e6, 1e-8, 1e-10)
_QUADRATIC_ENOUGH = 1e-3
# Of the Hessian scaled to a unit diagonal. Differencing errors are about this large.
SMALLEST_EIGENVALUE = 1e-9


def evaluate(objective: Objective, point: Array) -> tuple[float, Array]:
    """The objective, with every kind of numerical failure turned into a value of −inf."""
    try:
        with np.errstate(all="ignore"):
            value, gradient = objective(point)
    except np.linalg.LinAlgError:
        return -np.inf, np.zeros_like(point)
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        return -np.inf, np.zeros_like(point)
    return float(value), np.array(gradient, dtype=float)


def rounding_error(value: float) -> float:
    """Differences smaller than this, in an objective summed over many rows, mean nothing."""
    return 1e-14 * abs(value)


def hessian(objective: Objective, point: Array) -> Array:
    """The matrix of second derivatives. Costs two gradients a coordinate, and more where one is oddly scaled."""
    return hessian_and_steps(objective, point)[0]


def hessian_and_steps(objective: Objective, point: Array) -> tuple[Array, Array]:
    """The Hessian, and for each coordinate a step across which the objective is all but quadratic."""
    point = np.asarray(point, dtype=float)
    value, gradient = evaluate(objective, point)
    found = [_hessian_column(objective, point, value, gradient, axis) for axis in range(point.size)]
    columns, steps = zip(*found, strict=True)
    matrix = np.array(columns)
    return (matrix + matrix.T) / 2, np.array(steps)


def covariance_root(objective: Objective, point: Array) -> Array | None:
    """R with R Rᵀ = (−Hessian)⁻¹, or None unless the objective curves downward in every direction."""
    precision = -hessian(objective, point)
    if not (np.isfinite(precision).all() and (np.diag(precision) > 0).all()):
        return None
    scale = np.diag(precision) ** -0.5
    precision *= np.outer(scale, scale)
    if linalg.eigvalsh(precision, subset_by_index=(0, 0))[0] < SMALLEST_EIGENVALUE:
        return None
    return scale[:, None] * linalg.solve_triangular(linalg.cholesky(precision), np.eye(len(scale)))


def coordinate_scales(objective: Objective, point: Array) -> Array:
    """Units in which every coordinate has about the same curvature, without forming the Hessian.

    This is Ruiz's equilibration, with the norm of each row estimated from random products.
    """
    rng = np.random.default_rng(0)
    gradient = evaluate(objective, point)[1]
    scales = np.ones(point.size)
    for _ in range(5):
        products = []
        for signs in rng.choice([-1.0, 1.0], size=(4, point.size)):
            value, moved = evaluate(objective, point + RELATIVE_STEP * scales * signs)
            if np.isfinite(value):
                products.append(scales * (moved - gradient))
        norms = np.abs(products).mean(axis=0) if products else np.zeros(point.size)
        if not (curved := norms > 0).any():
            break
        scales[curved] *= np.sqrt(np.median(norms[curved]) / norms[curved])
    return scales


def _hessian_column(
    objective: Objective, point: Array, value: float, gradient: Array, axis: int
) -> tuple[Array, float]:
    first_step = RELATIVE_STEP * max(abs(point[axis]), 1.0)
    least_error, best = np.inf, (np.full(point.size, np.nan), first_step)
    for factor in _STEP_FACTORS:
        offset = np.zeros(point.size)
        offset[axis] = step = (point[axis] + factor * first_step) - point[axis]
        above, gradient_above = evaluate(objective, point + offset)
        below, gradient_below = evaluate(objective, point - offset)
        if not np.isfinite(above + below):
            continue
        change = gradient_above - gradient_below
        # A skewed objective shows in the gradients. A narrow symmetric one shows only in the values.
        skew = abs(gradient_above[axis] + gradient_below[axis] - 2 * gradient[axis])
        misfit = abs(above + below - 2 * value - step * change[axis] / 2) - 4 * rounding_error(value)
        error = max(skew, misfit / step) / abs(change[axis]) if change[axis] else 1.0
        if error < least_error:
            least_error, best = error, (change / (2 * step), step)
        if error < _QUADRATIC_ENOUGH:
            break
    return best

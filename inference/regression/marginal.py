"""Integrate out a formula's coefficients and random effects by Laplace's method, as lme4 does.

What is left is a density of the few outer parameters, whose mode estimates the groups' sds. For a normal response the
integral is exact, and that mode is the one of restricted maximum likelihood, times the prior.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import splu

from inlier.inference.kernels.formula_kernel import FormulaKernel
from inlier.inference.optimize.curvature import rounding_error
from inlier.inference.optimize.maximise import Mode
from inlier.models.aliases import Array
from inlier.models.regression.priors import WIDTH

_NEGLIGIBLE_GAIN, _MOST_STEPS = 1e-11, 200
_FLAT_ENOUGH, _NUDGE, _STRIDE = 0.01, 1e-4, 0.1
"""A slope, and the steps for the first and the second differences. All are for about one posterior sd."""


class InnerPrecision:
    """Minus the Hessian in the coefficients and the effects. The effects' block is sparse, and is eliminated first."""

    def __init__(self, kernel: FormulaKernel, point: Array, step: float) -> None:
        weights, x = np.maximum(kernel.curvatures(point, step), 0), kernel.predictors[0].columns
        values, places, priors = [], [], []
        for one in kernel.effects:
            to_effects, to_standard = one.unfolded(point, np.eye(len(one.places)))
            values.append(to_effects.T @ one.columns)
            places.append(one.places[:, one.members] - len(x))
            priors.append(sparse.kron(to_standard.T @ to_standard, sparse.eye_array(one.places.shape[1])))
        entries, prior = np.vstack(values), sparse.block_diag(priors, format="csc")
        layout = np.vstack(places).T.ravel(), np.arange(0, entries.size + 1, len(entries))
        z, weighted = (
            sparse.csc_array((own.T.ravel(), *layout), (prior.shape[0], len(weights)))
            for own in (entries, entries * weights)
        )
        options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
        self._effects = splu((weighted @ z.T + prior).tocsc(), **options)
        cross = weighted @ x.T
        self._follow = self._effects.solve(cross)
        self._root = linalg.cholesky(x * weights @ x.T + np.eye(len(x)) / WIDTH**2 - cross.T @ self._follow)
        self.log_determinant = np.log(self._effects.U.diagonal()).sum() + 2 * np.log(np.diag(self._root)).sum()

    def solve(self, gradient: Array) -> Array:
        of_coefficients, of_effects = np.split(gradient, [len(self._root)])
        coefficients = linalg.cho_solve((self._root, False), of_coefficients - of_effects @ self._follow)
        return np.concatenate([coefficients, self._effects.solve(of_effects) - self._follow @ coefficients])

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Normal, around 0."""
        factors = self._effects
        coefficients = linalg.solve_triangular(self._root, rng.standard_normal((len(self._root), count)))
        noise = np.sqrt(factors.U.diagonal())[:, None] * rng.standard_normal((factors.shape[0], count))
        effects = factors.solve((factors.L @ noise)[factors.perm_r]) - self._follow @ coefficients
        return np.vstack([coefficients, effects]).T


class MarginalPosterior:
    """Each call starts from the inner mode of the call before."""

    def __init__(self, kernel: FormulaKernel) -> None:
        flat = kernel.flat
        self._kernel, self._size, self._point = kernel, flat.inner_size, flat.start
        self._precision: InnerPrecision | None = None
        self._step = 1e-5 * min(
            np.exp(flat.start[one.spread[0, 0]]) * abs(one.columns[0]).max() for one in kernel.effects
        )
        rows = flat.model.rows
        counts = np.full(len(flat.start), len(rows) if rows.weights is None else rows.weights.sum())
        for one in kernel.effects:
            counts[one.spread[one.spread >= 0]] = one.places.shape[1]
        self._units = (2 * counts[self._size :]) ** -0.5

    def __call__(self, outer: Array) -> float:
        point = np.concatenate([self._point[: self._size], outer])
        try:
            with np.errstate(all="ignore"):
                value, precision = self._climb(point)
        except (RuntimeError, ValueError):  # So far out that the precision is singular, or not finite.
            return -np.inf
        if not np.isfinite(value := value - precision.log_determinant / 2):
            return -np.inf
        self._point, self._precision = point, precision
        return value

    def _climb(self, point: Array) -> tuple[float, InnerPrecision]:
        """Newton's method, in place. The precision is dear, so an old one serves while it makes good progress."""
        (value, gradient), inner = self._kernel(point), slice(self._size)
        precision, is_fresh, last_gain = self._precision, False, np.inf
        for _ in range(_MOST_STEPS):
            if precision is None:
                precision, is_fresh = InnerPrecision(self._kernel, point, self._step), True
            step = precision.solve(gradient[inner])
            is_top = (gain := float(step @ gradient[inner])) < _NEGLIGIBLE_GAIN
            if is_top and is_fresh:
                return value, precision
            if not is_fresh and (is_top or gain > last_gain / 10):
                precision = None
                continue
            least, start = value - 100 * rounding_error(value), point[inner].copy()
            for share in 0.5 ** np.arange(40):
                point[inner] = start + share * step
                if (found := self._kernel(point))[0] >= least:
                    break
            (value, gradient), is_fresh, last_gain = found, False, gain
        raise RuntimeError

    def start(self) -> Array:
        """The inner parameters' mode, with the outer ones at their start."""
        self(self._point[self._size :])
        return self._point

    def mode(self) -> Mode:
        """The outer parameters' mode, and the inner ones' there."""
        # SciPy's first step is of length 1 at most, so the coordinates are in units that the start may be off by.
        origin, sd = self._point[self._size :].copy(), self._units.min()
        units = self._units / sd

        def loss(z: Array) -> float:
            return min(-self(origin + units * z), 1e300)

        blur = np.sqrt(rounding_error(self(origin))) / 10  # Large weights leave the density few digits.
        flat_enough = max(_FLAT_ENOUGH, blur)
        options = {"gtol": flat_enough / sd, "eps": max(_NUDGE, blur) * sd, "hess_inv0": np.eye(len(units)) * sd**2}
        with np.errstate(all="ignore"):
            found = optimize.minimize(loss, 0 * origin, method="BFGS", options=options)
        value = self(origin + units * found.x)
        return Mode(self._point, value, np.isfinite(value) and abs(found.jac).max() * sd < 10 * flat_enough)

    def approximation(self, mode: Mode) -> tuple[Array, Callable[[Array, np.random.Generator], Array]]:
        """The outer parameters' precision, and a function from their draws to whole points.

        The inner parameters are normal around their mode, which follows the outer ones along its tangent.
        """
        centre, steps = mode.point[self._size :], np.diag(_STRIDE * self._units)

        def at(step: Array) -> tuple[float, Array]:
            return self(centre + step), self._point[: self._size]

        bends, tangents = np.empty(steps.shape), []
        for i, j in combinations_with_replacement(range(len(steps)), 2):
            step = steps[i] if i == j else steps[i] + steps[j]
            (above, ahead), (below, behind) = at(step), at(-step)
            bends[i, j] = bends[j, i] = 2 * mode.value - above - below
            tangents += [(ahead - behind) / (2 * steps[i, i])] if i == j else []
        own = np.diag(bends)
        bends = np.where(np.eye(len(own), dtype=bool), bends, (bends - own - own[:, None]) / 2)
        precision = InnerPrecision(self._kernel, mode.point, self._step)

        def completed(outer: Array, rng: np.random.Generator) -> Array:
            noise = precision.draws(outer[..., 0].size, rng).reshape(*outer.shape[:-1], -1)
            return np.concatenate([mode.point[: self._size] + (outer - centre) @ tangents + noise, outer], axis=-1)

        return bends / np.outer(np.diag(steps), np.diag(steps)), completed

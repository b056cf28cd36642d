"""One run of SciPy's L-BFGS, made indifferent to the objective's scale and safe beside impossible regions."""

from collections import deque
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize
from threadpoolctl import ThreadpoolController

from inlier.inference.optimize.curvature import evaluate, rounding_error
from inlier.inference.threads import one_thread
from inlier.models.aliases import Array, Objective


class Position(NamedTuple):
    point: Array
    value: float
    gradient: Array

    @classmethod
    def at(cls, objective: Objective, point: Array) -> "Position":
        return cls(point, *evaluate(objective, point))


def negligible_gradient(objective: Objective, here: Position, nudge: Array) -> Array:
    """How much each entry of the gradient changes under a nudge; all zeros if the objective curves upward.

    A gradient under this is as good as zero, whatever the units of the objective or of a coordinate, and
    however steep the start was. One that merely dies away on a slope without end never gets under it.
    """
    change = np.zeros(nudge.size)
    for signs in np.random.default_rng(0).choice([-1.0, 1.0], size=(2, nudge.size)):
        value, gradient = evaluate(objective, here.point + signs * nudge)
        if not np.isfinite(value) or (gradient - here.gradient) @ (signs * nudge) >= 0:
            return np.zeros(nudge.size)
        change = np.maximum(change, np.abs(gradient - here.gradient))
    return change


@cache
def _scipy_blas() -> ThreadpoolController:
    """The BLAS in SciPy's wheel. It wakes its threads for L-BFGS's tiny solves, which stalls a busy machine."""
    pools = ThreadpoolController()
    return pools.select(filepath=[pool["filepath"] for pool in pools.info() if "scipy.libs" in pool["filepath"]])


class Ascent:
    """L-BFGS from `start`, in the coordinates z of point = start + basis · z. A 1-D basis is a diagonal."""

    def __init__(self, objective: Objective, start: Position, basis: Array, origin: Array, tolerance: float) -> None:
        self.objective, self.start, self.basis, self.origin, self.tolerance = objective, start, basis, origin, tolerance
        self.here = self._trial = start
        self.iterations = 0
        self._recent = deque([start], maxlen=30)
        self._loss = self._trial_loss = 0.0
        self._unit = np.abs(self._pull_back(start.gradient)).max()
        self._negligible: Array | None = None

    def run(self, max_iter: int) -> None:
        if self._unit == 0:
            return
        with one_thread(_scipy_blas()):
            optimize.minimize(
                self._loss_and_gradient,
                np.zeros(self.start.point.size),
                jac=True,
                method="L-BFGS-B",
                callback=self._accept,
                options={"maxiter": max_iter, "maxfun": 50 * max_iter, "maxls": 40, "maxcor": 20, "ftol": 0, "gtol": 0},
            )

    @property
    def settled(self) -> bool:
        """Whether the gradient vanished, and the point came to rest with it rather than sliding along a ridge."""
        if self._negligible is None or not (np.abs(self.here.gradient) < self._negligible).all():
            return False
        late = (past for past in self._recent if (np.abs(past.gradient) < 1e3 * self._negligible).all())
        return self._is_near(next(late), 1e5 * self.tolerance)

    def _loss_and_gradient(self, z: Array) -> tuple[float, Array]:
        if not z.any():
            return 0.0, -self._pull_back(self.start.gradient) / self._unit
        here, point = self.here, self.start.point + (self.basis @ z if self.basis.ndim == 2 else self.basis * z)
        self._trial = trial = Position.at(self.objective, point)
        step = point - here.point
        gain, promised, gradient = trial.value - here.value, abs(here.gradient @ step), trial.gradient
        if not gain > -1e10 * promised - rounding_error(here.value) or np.abs(gradient).max() > 1e100 * self._unit:
            # SciPy gives up at an infinite value. From a finite wall, its line search backs away.
            self._trial, gain, gradient = here, -promised, -here.gradient
        elif abs(gain) <= 10 * rounding_error(here.value):
            # The values no longer resolve the gain, but the gradients do.
            gain = (here.gradient + gradient) @ step / 2
        self._trial_loss = self._loss - gain / self._unit
        if gain > 0:  # SciPy would stop at a gain that is too small to change the running total.
            self._trial_loss = min(self._trial_loss, np.nextafter(self._loss, -np.inf))
        return self._trial_loss, -self._pull_back(gradient) / self._unit

    def _accept(self, _: Array) -> None:
        previous, self.here, self._loss = self.here, self._trial, self._trial_loss
        self._recent.append(self.here)
        self.iterations += 1
        if self._negligible is None and self._is_near(previous, 1e3 * self.tolerance):
            self._negligible = negligible_gradient(self.objective, self.here, self.tolerance * self._lengths())
        if self._negligible is not None and (np.abs(self.here.gradient) <= self._negligible).all():
            raise StopIteration
        # Past these limits the unit of the loss is out of date, and a fresh run does better.
        if not 1e-14 < np.abs(self._pull_back(self.here.gradient)).max() / self._unit < 1e14:
            raise StopIteration

    def _pull_back(self, gradient: Array) -> Array:
        return gradient @ self.basis if self.basis.ndim == 2 else gradient * self.basis

    def _lengths(self) -> Array:
        """What a change in each coordinate is relative to: its size, or near zero the way that it has come."""
        return np.maximum(np.abs(self.here.point), np.minimum(np.abs(self.here.point - self.origin), 1))

    def _is_near(self, other: Position, tolerance: float) -> bool:
        return bool(np.abs(self.here.point - other.point).max() <= tolerance * self._lengths().max())

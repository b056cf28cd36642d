"""Find the maxima of an objective, whatever its scale: L-BFGS, then Newton's method if that was not enough."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.inference.optimize.curvature import (
    RELATIVE_STEP,
    SMALLEST_EIGENVALUE,
    coordinate_scales,
    evaluate,
    hessian_and_steps,
    rounding_error,
)
from inlier.inference.optimize.lbfgs import Ascent, Position, negligible_gradient
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array, Objective

MAX_NEWTON_SIZE = 300
_MAX_ROUNDS = 12

RUNS_AWAY = Remark(
    "no_maximum",
    "There is no finite maximum: the fit keeps improving as a parameter grows without limit or nears the edge of "
    "its range.",
    "A proper prior or a bound on the parameters gives it one.",
)
IMPOSSIBLE_START = Remark("no_maximum", "The log density or its gradient is not finite at the starting point.")
FLAT = Remark(
    "no_maximum",
    "The log density is flat around the starting point, so there is no slope to follow.",
    "Start nearer the data.",
)
STALLED = Remark(
    "no_maximum", "The optimiser stalled where the slope is not zero. The log density may have a kink or an edge there."
)


@dataclass(frozen=True)
class Mode:
    """Where the optimiser ended, the objective there, and whether that is a maximum."""

    point: Array
    value: float
    converged: bool
    remark: Remark | None = None
    """Why it is no maximum, or a caution about one."""


def maximise(
    objective: Objective, start: Array, *, max_iter: int = 2000, tolerance: float = 1e-9, basis: Array | None = None
) -> Mode:
    """Maximise the objective from one start, to a relative `tolerance` in the point.

    Each round runs L-BFGS. If that does not settle, the curvature is measured, and serves both for Newton steps
    and to rescale the next round. A `basis` from `rescaling` rescales the first.
    """
    origin = np.array(start, dtype=float)
    here = Position.at(objective, origin)
    if not np.isfinite(here.value):
        return Mode(origin, -np.inf, False, IMPOSSIBLE_START)

    basis, remaining = np.ones(origin.size) if basis is None else basis, max_iter
    for attempt in range(_MAX_ROUNDS):
        ascent = Ascent(objective, here, basis, origin, tolerance)
        ascent.run(min(remaining, 100 * 2**attempt))
        here, remaining = ascent.here, remaining - ascent.iterations
        if ascent.settled:
            return _ending(here)
        if _rises_for_ever(objective, here, here.point - origin) or _rises_for_ever(objective, here, here.point):
            return _ending(here, RUNS_AWAY)
        if remaining <= 0:
            return _ending(here, Remark("no_maximum", f"The optimiser was still moving after {max_iter} iterations."))

        if origin.size > MAX_NEWTON_SIZE:
            basis = coordinate_scales(objective, here.point)
            nudge = 10 * tolerance * np.maximum(np.abs(here.point), np.minimum(basis, 1))
            negligible = negligible_gradient(objective, here, nudge)
            if negligible.any() and (np.abs(here.gradient) <= negligible).all():
                return _ending(here)
        elif (quadratic := _Quadratic.around(objective, here.point)) is not None:
            here, ending = _polish(objective, here, quadratic, origin)
            if ending is not None:
                return ending
            basis = quadratic.basis
        if here is ascent.start and (attempt > 0 or not here.gradient.any()):
            break
    return _ending(here, STALLED if here.gradient.any() else FLAT)


def _ending(here: Position, failure: Remark | None = None) -> Mode:
    return Mode(here.point, here.value, failure is None, failure)


def rescaling(objective: Objective, point: Array) -> Array:
    """A basis for `Ascent` in which the objective is about round near the point."""
    quadratic = _Quadratic.around(objective, point) if point.size <= MAX_NEWTON_SIZE else None
    return coordinate_scales(objective, point) if quadratic is None else quadratic.basis


def find_maxima(
    objective: Objective, starts: Iterable[Array], *, tolerance: float = 1e-9, **options: Any
) -> list[Mode]:
    """Maximise from every start, and return the distinct endings, highest first. Check each one's `converged`.

    Impossible starts are dropped, unless there is nothing else.
    """
    modes = [maximise(objective, start, tolerance=tolerance, **options) for start in starts]
    kept: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.value):
        if kept and not np.isfinite(mode.value):
            break
        twin = next((i for i, other in enumerate(kept) if _coincide(objective, mode, other, tolerance)), None)
        if twin is None:
            kept.append(mode)
        elif mode.converged and not kept[twin].converged:
            kept[twin] = mode
    return kept


@dataclass(frozen=True)
class _Quadratic:
    """−Hessian, scaled to a unit diagonal by `scale` and diagonalised. `steps` are the differencing steps."""

    scale: Array
    eigenvalues: Array
    eigenvectors: Array
    steps: Array

    @classmethod
    def around(cls, objective: Objective, point: Array) -> "_Quadratic | None":
        matrix, steps = hessian_and_steps(objective, point)
        bends = np.abs(np.diag(matrix)) * steps**2
        if not (np.isfinite(matrix).all() and bends.any()):
            return None
        scale = steps / np.sqrt(np.where(bends > 0, bends, bends.max()))
        eigenvalues, eigenvectors = np.linalg.eigh(-scale[:, None] * matrix * scale)
        return cls(scale, eigenvalues, eigenvectors, steps)

    @property
    def root(self) -> Array:
        """R such that R Rᵀ · gradient is Newton's step, turned uphill where the curvature has the wrong sign."""
        return self.scale[:, None] * self.eigenvectors / np.sqrt(np.abs(self.eigenvalues) + SMALLEST_EIGENVALUE)

    @property
    def basis(self) -> Array:
        """The root, sized so that a unit step is moderate in every coordinate."""
        root = self.root
        return root / (RELATIVE_STEP * np.abs(root) / self.steps[:, None]).max()

    def level_part(self, direction: Array) -> Array:
        """The part of a direction along which there is no curvature."""
        level = self.eigenvectors[:, np.abs(self.eigenvalues) < 100 * SMALLEST_EIGENVALUE]
        return self.scale * (level @ (level.T @ (direction / self.scale)))


def _polish(objective: Objective, here: Position, quadratic: _Quadratic, origin: Array) -> tuple[Position, Mode | None]:
    """Newton steps, judged by the gradient that they leave. Returns the climb's ending, or None to go on."""
    if quadratic.eigenvalues[0] < -1e-5:  # A saddle or a valley floor, where the gradient may give no lead.
        away = quadratic.scale * quadratic.eigenvectors[:, 0]
        away *= np.copysign(100 / np.abs(away / quadratic.steps).max(), away @ here.gradient)
        moved = Position.at(objective, here.point + away)
        return (moved if moved.value >= here.value - rounding_error(here.value) else here), None

    root = quadratic.root
    for _ in range(10):
        slope = here.gradient @ root
        step = root @ slope
        moved = Position.at(objective, here.point + step)
        tiny = (np.abs(step) <= quadratic.steps).all()
        no_worse = np.isfinite(moved.value) and (tiny or moved.value >= here.value - rounding_error(here.value))
        if not (no_worse and np.linalg.norm(moved.gradient @ root) < 0.9 * np.linalg.norm(slope)):
            break
        here = moved
        if (np.abs(step) <= 1e-6 * quadratic.steps).all():
            break

    travel = here.point - origin
    if not tiny:
        onward = step * (max(np.abs(travel).max(), 1) / np.abs(step).max())
        if _rises_for_ever(objective, here, onward):
            return here, _ending(here, RUNS_AWAY)
    if _rises_for_ever(objective, here, quadratic.level_part(travel)):
        return here, _ending(here, RUNS_AWAY)
    return here, _ending(here) if tiny else None


def _rises_for_ever(objective: Objective, here: Position, direction: Array) -> bool:
    """Whether the objective is lower behind, and never falls however far one goes ahead."""
    if not direction.any():
        return False
    risen = here.value - evaluate(objective, here.point - direction)[0]
    if risen <= 100 * rounding_error(here.value):
        return False
    nearer = here.value
    for distance in (0.1, 1, 10):
        value, gradient = evaluate(objective, here.point + distance * direction)
        allowed_fall = rounding_error(value) + min(1e-9 * abs(value), 1e-6 * risen)
        if not np.isfinite(value) or value < nearer - allowed_fall or gradient @ direction < -allowed_fall:
            return False
        nearer = value
    return True


def _coincide(objective: Objective, one: Mode, other: Mode, tolerance: float) -> bool:
    """Whether two runs ended at one point, or on one level ridge."""
    gap = other.point - one.point
    if (np.abs(gap) <= 1e3 * tolerance * (np.abs(one.point) + 1e-2)).all():
        return True
    noise = 10 * rounding_error(one.value)
    # Off centre, since symmetry may put a third mode midway.
    return abs(one.value - other.value) <= noise and evaluate(objective, one.point + 0.38 * gap)[0] >= one.value - noise

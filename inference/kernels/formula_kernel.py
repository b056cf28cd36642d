"""A formula's kernel: linear predictors from design matrices and group indices, and then the responses."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Annotated, Any

import numpy as np
from numba import types

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import Cube, Indices, Matrix, Step, Vector
from inlier.inference.kernels.families.responses import FAMILIES, HURDLE, INFLATED, LINKS, NO_ZEROS, add_responses
from inlier.inference.kernels.kernel import Compiled
from inlier.inference.kernels.numerics import add_combination, add_multiple, add_projections, dot, fill
from inlier.inference.kernels.tape import Program
from inlier.models.aliases import Array
from inlier.models.regression.flat import BETA, GAMMA, HALF_NORMAL, NORMAL, FlatFormula, GroupEffects, Predictor
from inlier.models.regression.group_coins import DOF, LOG_WIDE_OVER_NORMAL, WIDENING

Places = Annotated[Array, types.int64[:, ::1]]
_ABSENT = Predictor(np.arange(0), np.empty((1, 0)), np.zeros(1))


class _FormulaProgram(Program):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.states: list[Array] = []
        """Of the mean and of each other parameter, as `add_responses` takes them."""


class FormulaKernel(Compiled):
    """The twin of the formula's PyMC model, up to a constant. Row `taken[i]` counts `weights[i]` times, with `y[i]`."""

    def __init__(self, flat: FlatFormula, taken: Array, y: Array, weights: Array, *, jacobian: bool) -> None:
        super().__init__()
        self.flat, self._taken, self._jacobian = flat, taken, jacobian
        # A level far from 0 would leave the errors few digits.
        likelihood, offset = flat.model.likelihood, flat.mean.offset
        is_level = likelihood.values == "real" and likelihood.link_function.name == "identity"
        self._origin = np.median(offset) if is_level else 0.0
        first, second, *_ = *(one for name, one in flat.others.items() if name != "psi"), _ABSENT, _ABSENT
        mean, psi = flat.mean._replace(offset=offset - self._origin), flat.others.get("psi", _ABSENT)
        self.predictors = [_by_column(one, taken) for one in (mean, first, second, psi)]
        self.effects = [
            one._replace(
                members=one.members[taken].astype(np.int64), columns=np.ascontiguousarray(one.columns[taken].T)
            )
            for one in flat.effects.values()
        ]
        self._rows = self._as_rows(y, weights)

    def gradients(self, point: Array, responses: Iterable[Array]) -> Iterator[Array]:
        """At one point, with each of these in place of `y` and `weights`."""
        other = copy(self)  # It has no program yet.
        other._rows = self._rows.copy()
        for y, weights in responses:
            other._rows[:] = self._as_rows(y, weights)
            yield other(point)[1]

    def _as_rows(self, y: Array, weights: Array) -> Array:
        rows, likelihood = self.flat.model.rows, self.flat.model.likelihood
        censoring = 0 if rows.censoring is None else rows.censoring[self._taken]
        with np.errstate(all="ignore"):
            if likelihood.values in ("classes", "successes"):
                extra = 1 if rows.trials is None else rows.trials[self._taken]
            elif likelihood.values == "share":
                extra = np.log1p(-y)
            else:
                extra = 0 if rows.errors is None else rows.errors[self._taken] ** 2
            return np.array(
                np.broadcast_arrays(weights, y - self._origin, np.log(y), censoring, extra), float, order="C"
            )

    def assemble(self) -> Program:
        program = _FormulaProgram(len(self.flat.priors))
        point, gradient, tape, states = program.point, program.gradient, program.once, program.states
        tape.add(_add_priors(point, gradient, self.flat.priors, int(self._jacobian)))
        for places, columns, offset in self.predictors:
            span = slice(places[0], places[-1] + 1) if len(places) else slice(0)
            states.append(state := zeros(4 if states else 2, len(offset)))
            tape.add(_predict(point[span], columns, offset, state), _from_predictor(gradient[span], columns, state))
        for one in self.effects:
            self._add_effects(program, one, states[0])
        tape.add(add_responses(*self._codes, self._rows, *states, filled(np.nan, 3, 3)))
        return program

    @staticmethod
    def _add_effects(program: Program, one: GroupEffects, mean: Array) -> None:
        layout = int(one.places[0, 0]), one.spread, one.is_noncentred.astype(np.int64), one.members, one.columns
        work = zeros(4, *one.places.shape)
        arguments = program.point, program.gradient, *layout, work, mean
        program.once.add(_add_effects(*arguments, int(one.rate)), _from_effects(*arguments))

    @property
    def _codes(self) -> tuple[int, int, int]:
        likelihood = self.flat.model.likelihood
        family = likelihood.name.rpartition("_")[2].replace("bernoulli", "binomial")
        zeros = NO_ZEROS if not likelihood.has_zeros else HURDLE if likelihood.name.startswith("hurdle") else INFLATED
        return FAMILIES.index(family), LINKS.index(likelihood.link_function.name), zeros

    def curvatures(self, point: Array, step: float) -> Array:
        """For each row, minus the second derivative of its log-likelihood by its linear predictor."""
        runner: Any = self.runner()
        runner(point)
        states = runner.program.states
        eta, slopes = states[0].copy()
        states[0][0] += step
        add_responses.run(*self._codes, self._rows, *states, filled(np.nan, 3, 3))
        return (slopes - states[0][1]) / (states[0][0] - eta)


def _by_column(predictor: Predictor, taken: Array) -> Predictor:
    places, columns, offset = predictor
    taken = taken if len(offset) > 1 else np.zeros(1, int)
    return Predictor(places, np.ascontiguousarray(columns.T[:, taken]), offset[taken].astype(float))


@Step
def _add_priors(point: Vector, gradient: Vector, priors: Matrix, jacobian: int) -> float:
    """It comes first, and so sets the gradient."""
    value = 0.0
    for i in range(len(point)):
        kind, first, second, t = priors[i, 0], priors[i, 1], priors[i, 2], point[i]
        if kind == NORMAL:
            gradient[i] = -t / first**2
            value += t * gradient[i] / 2
            continue
        x = np.exp(t)
        if kind == BETA:
            first, whole = first - 1 + jacobian, first + second - 2 + 2 * jacobian
            value, gradient[i] = value + first * t - whole * np.log1p(x), first - whole * x / (1 + x)
            continue
        square = (x / first) ** 2
        if kind == GAMMA:
            own, slope = (first - 1) * t - second * x, first - 1 - second * x
        elif kind == HALF_NORMAL:
            own, slope = -square / 2, -square
        else:
            own, slope = -(second + 1) / 2 * np.log1p(square / second), -(second + 1) * square / (second + square)
        value, gradient[i] = value + own + jacobian * t, slope + jacobian
    return value


@Step
def _predict(coefficients: Vector, columns: Matrix, offset: Vector, state: Matrix) -> float:
    eta, slopes = state[0], state[1]
    for i in range(len(offset)):
        eta[i], slopes[i] = offset[i], 0.0
    add_combination(coefficients, columns, 0, eta, len(offset))
    return 0.0


@Step
def _from_predictor(gradient: Vector, columns: Matrix, state: Matrix) -> float:
    add_projections(state[1], columns, 0, gradient, state.shape[1])
    return 0.0


@Step
def _add_effects(
    point: Vector,
    gradient: Vector,
    start: int,
    spread: Places,
    is_noncentred: Indices,
    index: Indices,
    columns: Matrix,
    work: Cube,
    mean: Matrix,
    rate: int,
) -> float:
    """`work` gets the effects, their standard normals z, and the prior's pull on those. Its last part is for slopes."""
    effects, z, pulls, eta = work[0], work[1], work[2], mean[0]
    (width, groups), value = effects.shape, 0.0
    for j in range(width):
        own, log_sd = effects[j], point[spread[j, j]]
        sd = np.exp(log_sd)
        fill(own, 0.0, groups)
        for i in range(j):
            add_multiple(point[spread[i, j]] if spread[i, j] >= 0 else 0.0, effects[i], own, groups)
        for g in range(groups):
            given = point[start + j * groups + g]
            z[j, g] = pulls[j, g] = given if is_noncentred[j] else (given - own[g]) / sd
            own[g] += sd * z[j, g]
        value -= dot(z[j], z[j], groups) / 2 + (0.0 if is_noncentred[j] else groups * log_sd)
        for row in range(len(eta)):
            eta[row] += columns[j, row] * own[index[row]]
    for g in range(groups if rate >= 0 else 0):
        log_odds = point[rate] + width * LOG_WIDE_OVER_NORMAL
        for j in range(width):
            log_odds += z[j, g] ** 2 / 2 - (DOF + 1) / 2 * np.log1p(z[j, g] ** 2 / (DOF * WIDENING**2))
        tails = 1 / (1 + np.exp(-log_odds))
        value += max(log_odds, 0.0) + np.log1p(np.exp(-abs(log_odds))) - np.log1p(np.exp(point[rate]))
        gradient[rate] += tails - 1 / (1 + np.exp(-point[rate]))
        for j in range(width):
            pulls[j, g] *= 1 - tails + tails * (DOF + 1) / (DOF * WIDENING**2 + z[j, g] ** 2)
    return value


@Step
def _from_effects(
    point: Vector,
    gradient: Vector,
    start: int,
    spread: Places,
    is_noncentred: Indices,
    index: Indices,
    columns: Matrix,
    work: Cube,
    mean: Matrix,
) -> float:
    effects, z, pulls, slopes, by_eta = work[0], work[1], work[2], work[3], mean[1]
    width, groups = effects.shape
    for j in range(width):
        fill(slopes[j], 0.0, groups)
        for row in range(len(by_eta)):
            slopes[j, index[row]] += columns[j, row] * by_eta[row]
    for j in range(width - 1, -1, -1):
        sd, own = np.exp(point[spread[j, j]]), slopes[j]
        gradient[spread[j, j]] += (
            sd * dot(own, z[j], groups) if is_noncentred[j] else dot(pulls[j], z[j], groups) - groups
        )
        for g in range(groups):  # `own` becomes the slope by the mean of the effects.
            if is_noncentred[j]:
                gradient[start + j * groups + g] += sd * own[g] - pulls[j, g]
            else:
                gradient[start + j * groups + g] += own[g] - pulls[j, g] / sd
                own[g] = pulls[j, g] / sd
        for i in range(j):
            if spread[i, j] >= 0:
                gradient[spread[i, j]] += dot(own, effects[i], groups)
                add_multiple(point[spread[i, j]], own, slopes[i], groups)
    return 0.0

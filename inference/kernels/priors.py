"""Each prior's part of a kernel: from the point to a value, and from that value's slope to the gradient."""

from typing import Any

import numpy as np
from scipy.linalg import helmert

from inlier.inference.kernels.blocks import filled
from inlier.inference.kernels.compiling import Cube, Matrix, Step, Vector
from inlier.inference.kernels.tape import Parameter, Program
from inlier.models.priors import Beta, Dirichlet, Normal, Prior, Wishart
from inlier.models.priors.gamma import Gamma


def declare(program: Program, prior: Prior, start: int, from_mean: bool = True) -> Parameter:
    """Shares come as their logs, a Beta's as those of (p, 1 − p), and a precision matrix as Lᵀ, where it is L Lᵀ.

    A normal's coordinates are measured `from_mean`, or else from 0.
    """
    point, gradient = (whole[start : start + prior.size] for whole in (program.point, program.gradient))

    def spread(values: Any, *shape: int) -> Any:
        return filled(values, *prior.shape).reshape(shape)

    if isinstance(prior, Normal):
        basis = helmert(prior.shape[-1]) if prior.zero_sum else np.ones((1, 1))
        own, width = Parameter.of_shape(*prior.shape), basis.shape[1]
        mean, unit, precision = (spread(one, -1, width) for one in (prior.mean, prior.unit, prior.sd**-2.0))
        shared = np.ascontiguousarray(basis), unit, *own.reshape(-1, width)
        forward = _locate(point.reshape(len(mean), -1), mean * (not from_mean), mean, precision, *shared)
        back = _from_location(gradient.reshape(len(mean), -1), *shared[:2], shared[3])
    elif isinstance(prior, Gamma):
        own = Parameter.of_shape(*prior.shape)
        shared = spread(prior.a, -1), spread(prior.rate, -1), *own.reshape(-1)
        forward, back = _scale(point, spread(prior.unit, -1), *shared), _from_scale(gradient, *shared)
    elif isinstance(prior, Wishart):
        own, side = Parameter.of_shape(*prior.shape), prior.shape[-1]
        scatter = filled(prior.scatter, *prior.shape[:-1]).reshape(-1, side)
        shared = filled(prior.dof - np.arange(side), side), filled(prior.unit, side), *own.reshape(-1, side, side)
        forward, back = _factorise(point, scatter, *shared), _from_factor(gradient, *shared)
    else:
        assert isinstance(prior, Beta | Dirichlet)
        shape = (*prior.shape, 2) if isinstance(prior, Beta) else prior.shape
        own = Parameter.of_shape(*shape)
        counts = filled([prior.a, prior.b] if isinstance(prior, Beta) else prior.concentration, *shape)
        logs = own.reshape(-1, shape[-1])
        forward, back = _share(point, counts.reshape(-1, shape[-1]), *logs), _from_shares(gradient, *logs)
    program.once.add(forward, back)
    return own


@Step
def _locate(
    point: Matrix,
    shift: Matrix,
    mean: Matrix,
    precision: Matrix,
    basis: Matrix,
    unit: Matrix,
    value: Matrix,
    slope: Matrix,
) -> float:
    log_prior = 0.0
    for n in range(len(value)):
        for k in range(value.shape[1]):
            offset = -shift[n, k]
            for free in range(len(basis)):
                offset += point[n, free] * basis[free, k] * unit[n, k]
            value[n, k], slope[n, k] = mean[n, k] + offset, -offset * precision[n, k]
            log_prior += 0.5 * offset * slope[n, k]
    return log_prior


@Step
def _from_location(gradient: Matrix, basis: Matrix, unit: Matrix, slope: Matrix) -> float:
    for n in range(len(slope)):
        for free in range(len(basis)):
            gradient[n, free] = 0.0
            for k in range(slope.shape[1]):
                gradient[n, free] += slope[n, k] * unit[n, k] * basis[free, k]
    return 0.0


@Step
def _scale(point: Vector, unit: Vector, power: Vector, rate: Vector, value: Vector, slope: Vector) -> float:
    log_prior = 0.0
    for n in range(len(point)):
        value[n], slope[n] = unit[n] * np.exp(point[n]), 0.0
        log_prior += power[n] * point[n] - rate[n] * value[n]
    return log_prior


@Step
def _from_scale(gradient: Vector, power: Vector, rate: Vector, value: Vector, slope: Vector) -> float:
    for n in range(len(gradient)):
        gradient[n] = power[n] + (slope[n] - rate[n]) * value[n]
    return 0.0


@Step
def _factorise(point: Vector, scatter: Matrix, power: Vector, unit: Vector, factor: Cube, slope: Cube) -> float:
    log_prior, place = 0.0, 0
    for n in range(len(factor)):
        for j in range(len(unit)):
            for k in range(j + 1):
                entry = (np.exp(point[place]) if k == j else point[place]) / unit[j]
                factor[n, k, j], slope[n, k, j] = entry, -scatter[n, j] * entry
                log_prior -= 0.5 * scatter[n, j] * entry * entry
                place += 1
            log_prior += power[j] * point[place - 1]
    return log_prior


@Step
def _from_factor(gradient: Vector, power: Vector, unit: Vector, factor: Cube, slope: Cube) -> float:
    place = 0
    for n in range(len(factor)):
        for j in range(len(unit)):
            for k in range(j):
                gradient[place + k] = slope[n, k, j] / unit[j]
            gradient[place + j] = power[j] + slope[n, j, j] * factor[n, j, j]
            place += j + 1
    return 0.0


@Step
def _share(point: Vector, concentration: Matrix, logs: Matrix, counts: Matrix) -> float:
    log_prior, free = 0.0, logs.shape[1] - 1
    for n in range(len(logs)):
        top = 0.0
        for k in range(free):
            top = max(top, point[n * free + k])
        whole = np.exp(-top)
        for k in range(free):
            whole += np.exp(point[n * free + k] - top)
        top += np.log(whole)
        for k in range(free + 1):
            logs[n, k], counts[n, k] = (point[n * free + k] if k < free else 0.0) - top, concentration[n, k]
            log_prior += concentration[n, k] * logs[n, k]
    return log_prior


@Step
def _from_shares(gradient: Vector, logs: Matrix, counts: Matrix) -> float:
    free = logs.shape[1] - 1
    for n in range(len(logs)):
        whole = 0.0
        for k in range(free + 1):
            whole += counts[n, k]
        for k in range(free):
            gradient[n * free + k] = counts[n, k] - whole * np.exp(logs[n, k])
    return 0.0

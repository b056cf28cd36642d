"""Student-t tails for the normal kernel, as a change to each whitened value and to the density's peak."""

import math

import numpy as np

from inlier.inference.zoo.kernels.parts import compiled, log
from inlier.models.aliases import Array


@compiled
def _digamma(x: float) -> float:
    """To 12 digits for x over 1, by the recurrence and then the asymptotic series."""
    total = 0.0
    while x < 12:
        total, x = total - 1 / x, x + 1
    t = 1 / (x * x)
    return total + np.log(x) - 0.5 / x - t * (1 / 12 - t * (1 / 120 - t * (1 / 252 - t * (1 / 240 - t / 132))))


@compiled
def as_student(
    whitened: Array, dofs: Array, full: bool, rows: int, softened: Array, lifts: Array, weights: Array, scores: Array
) -> None:
    """Fill the last four, so that a unit normal at `softened`, raised by `lifts`, has the t's log density.

    `weights` scale each value's pull on the mean and the factor, and `scores` are derivatives by the degrees of
    freedom. Under a full covariance a row has one of each, which its columns share equally.
    """
    side = len(whitened) if full else 1
    for first in range(0, len(whitened), side):
        dof, soft, weight, score = dofs[first], softened[first], weights[first], scores[first]
        half, inverse = (dof + side) / 2, 1 / (dof - 2)
        lift = (math.lgamma(half) - math.lgamma(dof / 2)) / side + 0.5 * np.log(2 * inverse)
        level = _digamma(half) - _digamma(dof / 2) - side * inverse
        for i in range(rows):
            soft[i] = 0.0
        for j in range(first, first + side):
            own, lifts[j] = whitened[j], lift
            for i in range(rows):
                soft[i] += own[i] * own[i] * inverse
        for i in range(rows):
            ratio, logs = soft[i], log(1 + soft[i])
            weight[i] = 2 * half * inverse / (1 + ratio)
            score[i] = (level - logs + weight[i] * ratio) * (0.5 / side)
            soft[i] = np.sqrt(logs * (2 * half / side))
        for j in range(first + 1, first + side):
            for i in range(rows):
                softened[j, i], weights[j, i], scores[j, i] = soft[i], weight[i], score[i]

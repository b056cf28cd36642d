"""From squared distances to log densities, under normal or Student-t tails, for every family that has distances."""

import math

import numpy as np

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.numerics import digamma, log_and_inverse, total
from inlier.inference.kernels.parts import Pass
from inlier.models.aliases import Array
from inlier.models.families.base import Family
from inlier.models.log_space import LOG_2PI
from inlier.models.priors.gamma import ExcessDof


def add_tails(work: Pass, family: Family, squares: Array, peaks: Array, side: int) -> None:
    """`peaks` is (class, column), and holds half the log determinant of each precision. A draw has `side` values.

    On the way back `peaks` holds their slopes, and `squares` the slopes of −squares / 2.
    """
    for name, prior in family.priors.items():
        if isinstance(prior, ExcessDof):
            excess, columns = work.params[name].reshape(-1), squares.shape[1]
            terms, em_weights, scores = zeros(columns, 4), zeros(*squares.shape), zeros(*squares.shape)
            work.program.once.add(_prepare(excess.value, filled(prior.least, columns), side, terms))
            back = _from_student(squares, peaks, em_weights, scores, excess.slope)
            return work.tape.add(_student(squares, peaks, terms, em_weights, scores), back)
    return work.tape.add(_normal(squares, peaks, side), _from_normal(squares, peaks))


@Step
def _normal(block: RowBlock, table: Cube, peaks: Matrix, side: int) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            own, peak = table[c, j], peaks[c, j] - side * LOG_2PI / 2
            for i in range(block.rows):
                own[i] = peak - 0.5 * own[i]
    return 0.0


@Step
def _from_normal(block: RowBlock, table: Cube, peaks: Matrix) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            peaks[c, j] = total(table[c, j], block.rows)
    return 0.0


@Step
def _prepare(excess: Vector, least: Vector, side: int, terms: Matrix) -> float:
    for j in range(len(excess)):
        dof = least[j] + excess[j]
        half, inverse = (dof + side) / 2, 1 / (dof - 2)
        terms[j, 0], terms[j, 1] = half, inverse
        terms[j, 2] = math.lgamma(half) - math.lgamma(dof / 2) + side / 2 * np.log(inverse / np.pi)
        terms[j, 3] = digamma(half) - digamma(dof / 2) - side * inverse
    return 0.0


@Step
def _student(block: RowBlock, table: Cube, peaks: Matrix, terms: Matrix, em_weights: Cube, scores: Cube) -> float:
    """A weight is the slope of the log density in −square / 2, and a score twice its slope in the dof."""
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            half, inverse, peak, level = terms[j, 0], terms[j, 1], terms[j, 2] + peaks[c, j], terms[j, 3]
            own, em_weight, score = table[c, j], em_weights[c, j], scores[c, j]
            for i in range(block.rows):
                ratio = own[i] * inverse
                logs, share = log_and_inverse(1 + ratio)
                weight = 2 * half * inverse * share
                own[i], em_weight[i], score[i] = peak - half * logs, weight, level - logs + weight * ratio
    return 0.0


@Step
def _from_student(block: RowBlock, table: Cube, peaks: Matrix, em_weights: Cube, scores: Cube, by_dof: Vector) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            own, em_weight, score, count, slope = table[c, j], em_weights[c, j], scores[c, j], 0.0, 0.0
            for i in range(block.rows):
                count += own[i]
                slope += own[i] * score[i]
                own[i] *= em_weight[i]
            peaks[c, j] = count
            by_dof[j] += slope / 2
    return 0.0

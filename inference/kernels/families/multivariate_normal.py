"""Rows with a full covariance."""

from typing import Any

import numpy as np

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.families.tails import add_tails
from inlier.inference.kernels.numerics import add_combination, add_multiple, add_projections, fill
from inlier.inference.kernels.parts import Entries, NoKernel, Pass
from inlier.inference.kernels.tape import Parameter

_WIDEST = 60
"""With more columns, NumPy's matrix products are the quicker."""


def normal_rows(work: Pass, family: Any, given: Any) -> Entries:
    (values, gaps), side, rows = given.values, family.width, work.rows
    if gaps or side > _WIDEST:
        raise NoKernel
    mean = work.params["mean"].reshape(-1, side)
    factor = work.params["precision"] if family.scale is None else Parameter.fixed(np.diag(1 / family.scale))
    factor = factor.reshape(-1, side, side)
    table, peaks = rows.room(rows.classes, 1), zeros(rows.classes, 1)
    shared = factor.value, rows.room(rows.classes, side), rows.room(rows.classes, side), table, peaks
    forward = _whiten(rows.pack(values), filled(family.centre, side), mean.value, *shared)
    work.tape.add(forward, _from_whitened(*shared, mean.slope, factor.slope))
    add_tails(work, family, table, peaks, side)
    return Entries(table, filled(1, 1, 1, rows.size), rows.pack(given.log_background))


@Step
def _whiten(
    block: RowBlock,
    values: Cube,
    centre: Vector,
    mean: Matrix,
    factors: Cube,
    residuals: Cube,
    whitened: Cube,
    table: Cube,
    peaks: Matrix,
) -> float:
    for c in range(block.first_class, block.end_class):
        factor, squares = factors[min(c, len(factors) - 1)], table[c, 0]
        for j in range(len(centre)):
            own, column, middle = residuals[c, j], values[block.number, j], mean[c, j] - centre[j]
            for i in range(block.rows):
                own[i] = column[i] - middle
        fill(squares, 0.0, block.rows)
        peaks[c, 0] = 0.0
        for k in range(len(centre)):
            own = whitened[c, k]
            fill(own, 0.0, block.rows)
            add_combination(factor[k], residuals[c], k, own, block.rows)
            for i in range(block.rows):
                squares[i] += own[i] * own[i]
            peaks[c, 0] += np.log(factor[k, k])
    return 0.0


@Step
def _from_whitened(
    block: RowBlock,
    factors: Cube,
    residuals: Cube,
    whitened: Cube,
    table: Cube,
    peaks: Matrix,
    by_mean: Matrix,
    by_factors: Cube,
) -> float:
    for c in range(block.first_class, block.end_class):
        place, weights = min(c, len(factors) - 1), table[c, 0]
        factor, by_factor = factors[place], by_factors[place]
        for k in range(len(factor)):
            own, pull = whitened[c, k], 0.0
            for i in range(block.rows):
                own[i] *= -weights[i]
                pull -= own[i]
            add_projections(own, residuals[c], k, by_factor[k], block.rows)
            by_factor[k, k] += peaks[c, 0] / factor[k, k]
            add_multiple(pull, factor[k], by_mean[c], len(factor))
    return 0.0

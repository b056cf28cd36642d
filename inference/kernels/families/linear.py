"""A response about a line."""

from typing import Any

import numpy as np

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.families.tails import add_tails
from inlier.inference.kernels.numerics import add_combination, add_multiple, add_projections, dot
from inlier.inference.kernels.parts import Entries, Pass
from inlier.inference.kernels.tape import Parameter


def response(work: Pass, family: Any, given: Any) -> Entries:
    values, log_width = given.values if isinstance(given.values, tuple) else (given.values, 0.0)
    rows, coef, intercept = work.rows, work.params["coef"], work.params["centred_intercept"].reshape(1)
    precision = work.params["noise_precision"] if family.scale is None else Parameter.fixed(family.scale**-2.0)
    precision, table, peaks = precision.reshape(1), rows.room(1, 1), zeros(1, 1)
    shared = rows.pack(values), precision.value, rows.room(), table, peaks
    forward = _square_residuals(*shared, coef.value, intercept.value, filled(family.response_centre, 1))
    work.tape.add(forward, _from_residuals(*shared, coef.slope, intercept.slope, precision.slope))
    add_tails(work, family, table, peaks, 1)
    if np.any(log_width):
        work.tape.add(_widen(rows.pack(log_width), table))
    return Entries(table, filled(1, 1, 1, rows.size), rows.pack(given.log_background))


@Step
def _square_residuals(
    block: RowBlock,
    values: Cube,
    precision: Vector,
    excess: Vector,
    table: Cube,
    peaks: Matrix,
    coef: Vector,
    intercept: Vector,
    centre: Vector,
) -> float:
    """`values` holds the predictors, the constant and the response. `excess` is the line less the response."""
    terms, squares, level, weight = values[block.number], table[0, 0], intercept[0] - centre[0], precision[0]
    constant, responses = terms[len(coef)], terms[len(coef) + 1]
    for i in range(block.rows):
        excess[i] = level * constant[i] - responses[i]
    add_combination(coef, terms, 0, excess, block.rows)
    for i in range(block.rows):
        squares[i] = weight * excess[i] * excess[i]
    peaks[0, 0] = 0.5 * np.log(weight)
    return 0.0


@Step
def _from_residuals(
    block: RowBlock,
    values: Cube,
    precision: Vector,
    excess: Vector,
    table: Cube,
    peaks: Matrix,
    by_coef: Vector,
    by_intercept: Vector,
    by_precision: Vector,
) -> float:
    terms, pulls, weight = values[block.number], table[0, 0], precision[0]
    for i in range(block.rows):
        pulls[i] *= -weight * excess[i]
    add_projections(pulls, terms, 0, by_coef, block.rows)
    by_intercept[0] += dot(pulls, terms[len(by_coef)], block.rows)
    by_precision[0] += 0.5 * (peaks[0, 0] + dot(pulls, excess, block.rows)) / weight
    return 0.0


@Step
def _widen(block: RowBlock, log_width: Matrix, table: Cube) -> float:
    add_multiple(-1.0, log_width[block.number], table[0, 0], block.rows)
    return 0.0

"""Class models that read the row. Each fills logits as (class, row), and gets their slopes back in their place."""

from typing import Any

import numpy as np

from inlier.inference.kernels.blocks import filled
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.numerics import add_combination, add_projections, dot, fill, total
from inlier.inference.kernels.parts import NoKernel, Pass
from inlier.inference.kernels.tape import Parameter
from inlier.models.aliases import Array


def logistic(work: Pass, model: Any, given: Any) -> Array:
    """Logits are taken against the first class, which spares one class's products."""
    if "coef" not in model.priors:
        raise NoKernel
    rows, terms = work.rows, len(given.values)
    coef, intercept = work.params["coef"].reshape(terms - 1, -1), work.params["centred_intercept"].reshape(-1)
    weights, logits, design = Parameter.of_shape(rows.classes, terms), rows.room(rows.classes), rows.pack(given.values)
    forward = _contrast(coef.value, intercept.value, *weights)
    work.program.once.add(forward, _from_contrasts(coef.slope, intercept.slope, weights.slope))
    work.tape.add(_combine(design, weights.value, logits), _from_combined(design, weights.slope, logits))
    return logits


def recalibrated(work: Pass, model: Any, given: Any) -> Array:
    sharpness, offsets = work.params["log_sharpness"].reshape(1), work.params["class_offset"]
    logits = work.rows.room(work.rows.classes)
    shared = work.rows.pack(given.values), sharpness.value, logits
    forward = _sharpen(*shared, filled(model.base, len(model.base)), offsets.value)
    work.tape.add(forward, _from_sharpened(*shared, sharpness.slope, offsets.slope))
    return logits


@Step
def _contrast(coef: Matrix, intercept: Vector, weights: Matrix, by_weights: Matrix) -> float:
    for j in range(len(coef) + 1):
        own = coef[j] if j < len(coef) else intercept
        for c in range(1, len(weights)):
            weights[c, j], by_weights[c, j] = own[0] if len(own) == 1 else own[c] - own[0], 0.0
    return 0.0


@Step
def _from_contrasts(by_coef: Matrix, by_intercept: Vector, by_weights: Matrix) -> float:
    for j in range(len(by_coef) + 1):
        own = by_coef[j] if j < len(by_coef) else by_intercept
        for c in range(1, len(by_weights)):
            if len(own) == 1:
                own[0] += by_weights[c, j]
            else:
                own[c] += by_weights[c, j]
                own[0] -= by_weights[c, j]
    return 0.0


@Step
def _combine(block: RowBlock, design: Cube, weights: Matrix, logits: Matrix) -> float:
    for c in range(len(logits)):
        fill(logits[c], 0.0, block.rows)
        if c:
            add_combination(weights[c], design[block.number], 0, logits[c], block.rows)
    return 0.0


@Step
def _from_combined(block: RowBlock, design: Cube, by_weights: Matrix, by_logits: Matrix) -> float:
    for c in range(1, len(by_logits)):
        add_projections(by_logits[c], design[block.number], 0, by_weights[c], block.rows)
    return 0.0


@Step
def _sharpen(
    block: RowBlock, given: Cube, log_sharpness: Vector, logits: Matrix, base: Vector, offsets: Vector
) -> float:
    sharpness = np.exp(log_sharpness[0])
    for c in range(len(logits)):
        own, before, shift = logits[c], given[block.number, c], base[c] + offsets[c]
        for i in range(block.rows):
            own[i] = shift + sharpness * before[i]
    return 0.0


@Step
def _from_sharpened(
    block: RowBlock, given: Cube, log_sharpness: Vector, by_logits: Matrix, by_sharpness: Vector, by_offsets: Vector
) -> float:
    sharpness = np.exp(log_sharpness[0])
    for c in range(len(by_logits)):
        by_offsets[c] += total(by_logits[c], block.rows)
        by_sharpness[0] += sharpness * dot(by_logits[c], given[block.number, c], block.rows)
    return 0.0

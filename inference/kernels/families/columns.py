"""Independent columns of measurements or counts."""

from typing import Any

import numpy as np

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.families.tails import add_tails
from inlier.inference.kernels.numerics import dot, total
from inlier.inference.kernels.parts import Entries, Pass


def _entries(work: Pass, width: int, given: Any) -> Entries:
    rows, present = work.rows, given.layout.present
    present = filled(1, 1, width, rows.size) if present is None else rows.pack(present)
    return Entries(rows.room(rows.classes, width), present, filled(given.log_background, 1, width, rows.size))


def normal_columns(work: Pass, family: Any, given: Any) -> Entries:
    entries, peaks = _entries(work, family.width, given), zeros(work.rows.classes, family.width)
    mean, precision = work.params["mean"], work.params["precision"]
    values, centre = work.rows.pack(given.values), filled(family.centre, family.width)
    shared = values, centre, mean.value, precision.value, entries.logs, peaks
    work.tape.add(_square(*shared), _from_squares(*shared, mean.slope, precision.slope))
    add_tails(work, family, entries.logs, peaks, 1)
    return entries


def count_columns(work: Pass, family: Any, given: Any) -> Entries:
    entries, mean = _entries(work, family.width, given), work.params["count_mean"]
    counts, log_factorials = map(work.rows.pack, given.values)
    shared = counts, mean.value, entries.logs
    work.tape.add(_poisson(*shared, log_factorials), _from_poisson(*shared, mean.slope))
    return entries


@Step
def _square(
    block: RowBlock, values: Cube, centre: Vector, mean: Matrix, precision: Matrix, table: Cube, peaks: Matrix
) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(len(centre)):
            own, column, middle, weight = table[c, j], values[block.number, j], mean[c, j] - centre[j], precision[c, j]
            peaks[c, j] = 0.5 * np.log(weight)
            for i in range(block.rows):
                own[i] = weight * (column[i] - middle) ** 2
    return 0.0


@Step
def _from_squares(
    block: RowBlock,
    values: Cube,
    centre: Vector,
    mean: Matrix,
    precision: Matrix,
    table: Cube,
    peaks: Matrix,
    by_mean: Matrix,
    by_precision: Matrix,
) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(len(centre)):
            own, column, middle, first, second = table[c, j], values[block.number, j], mean[c, j] - centre[j], 0.0, 0.0
            for i in range(block.rows):
                pull = own[i] * (column[i] - middle)
                first += pull
                second += pull * (column[i] - middle)
            by_mean[c, j] += precision[c, j] * first
            by_precision[c, j] += 0.5 * (peaks[c, j] / precision[c, j] - second)
    return 0.0


@Step
def _poisson(block: RowBlock, counts: Cube, mean: Matrix, table: Cube, log_factorials: Cube) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(mean.shape[1]):
            own, column, constant = table[c, j], counts[block.number, j], log_factorials[block.number, j]
            rate, log_rate = mean[c, j], np.log(mean[c, j])
            for i in range(block.rows):
                own[i] = column[i] * log_rate - rate - constant[i]
    return 0.0


@Step
def _from_poisson(block: RowBlock, counts: Cube, mean: Matrix, table: Cube, by_mean: Matrix) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(mean.shape[1]):
            own = table[c, j]
            by_mean[c, j] += dot(own, counts[block.number, j], block.rows) / mean[c, j] - total(own, block.rows)
    return 0.0

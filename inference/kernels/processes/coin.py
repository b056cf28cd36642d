"""Add up a table's entries row by row, with or without a coin on each. Cells and whole rows are treated alike."""

import numpy as np

from inlier.inference.kernels.blocks import zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step
from inlier.inference.kernels.numerics import exp, fill, log, place_in
from inlier.inference.kernels.parts import Entries, Pass
from inlier.inference.kernels.tape import Parameter, Tape
from inlier.models.aliases import Array
from inlier.models.processes.coin import Coin

_COLUMNS_TO_A_LOG = 512
"""Each factor is at most 2, so a product of this many is finite."""


def log_rates(work: Pass, coin: Coin) -> Parameter:
    """The logs of the chances of tails and heads, in a row for each column, or in one for all."""
    if coin.priors:
        return work.params[coin.name].reshape(-1, 2)
    with np.errstate(divide="ignore"):
        return Parameter.fixed([[np.log(coin.value({})), np.log1p(-coin.value({}))]])


def new_sums(tape: Tape, classes: int, rows: int) -> Array:
    """As (class, row), and 0 at the start of each block."""
    sums = zeros(classes, rows)
    tape.add(_clear(sums))
    return sums


def add_trusted(tape: Tape, entries: Entries, sums: Array) -> None:
    tape.add(_add(entries.logs, entries.present, sums), _from_added(entries.logs, entries.present, sums))


def add_flipped(tape: Tape, entries: Entries, rates: Parameter, sums: Array) -> None:
    """Between the two ways, the entries hold their probabilities of tails."""
    shared = entries.logs, entries.present, sums
    tape.add(_mix(*shared, entries.log_background, rates.value, zeros(1, sums.shape[1])), _unmix(*shared, rates.slope))


@Step
def _clear(block: RowBlock, sums: Matrix) -> float:
    for c in range(block.first_class, block.end_class):
        fill(sums[c], 0.0, block.rows)
    return 0.0


@Step
def _add(block: RowBlock, table: Cube, present: Cube, sums: Matrix) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            own, counts, summed = table[c, j], present[place_in(present, block), j], sums[c]
            for i in range(block.rows):
                summed[i] += counts[i] * own[i]
    return 0.0


@Step
def _from_added(block: RowBlock, table: Cube, present: Cube, weights: Matrix) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            own, counts, reach = table[c, j], present[place_in(present, block), j], weights[c]
            for i in range(block.rows):
                own[i] = counts[i] * reach[i]
    return 0.0


@Step
def _mix(
    block: RowBlock, table: Cube, present: Cube, sums: Matrix, background: Cube, rates: Matrix, scratch: Matrix
) -> float:
    """log(a + b) is the larger log plus log(1 + the smaller over the larger), and those factors share one log."""
    columns, factors = table.shape[1], scratch[0]
    for c in range(block.first_class, block.end_class):
        summed = sums[c]
        for first in range(0, columns, _COLUMNS_TO_A_LOG):
            fill(factors, 1.0, block.rows)
            for j in range(first, min(first + _COLUMNS_TO_A_LOG, columns)):
                own, counts = table[c, j], present[place_in(present, block), j]
                log_q = background[place_in(background, block), j]
                log_tails, log_heads = rates[min(j, len(rates) - 1), 0], rates[min(j, len(rates) - 1), 1]
                for i in range(block.rows):
                    good, bad = own[i] + log_heads, log_q[i] + log_tails
                    small = exp(-abs(good - bad))
                    summed[i] += counts[i] * (bad if bad > good else good)
                    factors[i] *= 1 + counts[i] * small
                    own[i] = (1.0 if bad > good else small) / (1 + small)
            for i in range(block.rows):
                summed[i] += log(factors[i])
    return 0.0


@Step
def _unmix(block: RowBlock, table: Cube, present: Cube, weights: Matrix, by_rates: Matrix) -> float:
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            own, counts, reach, tails, heads = table[c, j], present[place_in(present, block), j], weights[c], 0.0, 0.0
            for i in range(block.rows):
                weight = counts[i] * reach[i]
                tails += weight * own[i]
                own[i] = weight * (1 - own[i])
                heads += own[i]
            by_rates[min(j, len(by_rates) - 1), 0] += tails
            by_rates[min(j, len(by_rates) - 1), 1] += heads
    return 0.0


@Step
def add_up_tails(block: RowBlock, table: Cube, present: Cube, weights: Matrix, totals: Cube) -> float:
    """Add each entry's probability of tails, over the classes, to `totals`."""
    for c in range(block.first_class, block.end_class):
        for j in range(table.shape[1]):
            own, counts = table[c, j], present[place_in(present, block), j]
            reach, summed = weights[c], totals[place_in(totals, block), j]
            for i in range(block.rows):
                summed[i] += counts[i] * reach[i] * own[i]
    return 0.0

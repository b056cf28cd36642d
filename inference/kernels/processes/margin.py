"""A coin whose outliers come from a class drawn afresh, so that they inform every class and the class weights."""

import numpy as np

from inlier.inference.kernels.blocks import zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.numerics import exp, fill, log, raise_to
from inlier.inference.kernels.parts import Entries
from inlier.inference.kernels.processes.coin import add_flipped, add_up_tails
from inlier.inference.kernels.tape import Parameter, Tape
from inlier.models.aliases import Array


def add_flipped_to_margin(tape: Tape, entries: Entries, rates: Parameter, log_shares: Parameter, sums: Array) -> None:
    logs = entries.logs
    margin, outlier_weights, class_proba = zeros(1, *logs.shape[1:]), zeros(1, *logs.shape[1:]), zeros(*logs.shape)
    forward = _fill_margin(logs, log_shares.value, margin[0], class_proba, outlier_weights[0])
    tape.add(forward, _from_margin(logs, log_shares.slope, class_proba, outlier_weights[0]))
    add_flipped(tape, entries._replace(log_background=margin), rates, sums)
    tape.add(None, add_up_tails(logs, entries.present, sums, outlier_weights))


@Step
def _fill_margin(
    block: RowBlock, table: Cube, log_shares: Vector, margin: Matrix, class_proba: Cube, spare: Matrix
) -> float:
    """Leaves `spare` at 0."""
    for j in range(table.shape[1]):
        top, whole = margin[j], spare[j]
        fill(top, -np.inf, block.rows)
        fill(whole, 0.0, block.rows)
        for c in range(len(table)):
            raise_to(top, table[c, j], log_shares[c], block.rows)
        for c in range(len(table)):
            own, shares, shift = table[c, j], class_proba[c, j], log_shares[c]
            for i in range(block.rows):
                shares[i] = exp(own[i] + shift - top[i])
                whole[i] += shares[i]
        for c in range(len(table)):
            shares = class_proba[c, j]
            for i in range(block.rows):
                shares[i] /= whole[i]
        for i in range(block.rows):
            top[i], whole[i] = top[i] + log(whole[i]), 0.0
    return 0.0


@Step
def _from_margin(block: RowBlock, table: Cube, by_shares: Vector, class_proba: Cube, outlier_weights: Matrix) -> float:
    for c in range(len(table)):
        for j in range(table.shape[1]):
            own, shares, tails, by_share = table[c, j], class_proba[c, j], outlier_weights[j], 0.0
            for i in range(block.rows):
                own[i] += tails[i] * shares[i]
                by_share += tails[i] * shares[i]
            by_shares[c] += by_share
    return 0.0

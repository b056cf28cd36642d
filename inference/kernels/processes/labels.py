"""Sum the true class out. Any noise on the labels is a matrix of the chances of each label, by true class."""

from typing import Any

import numpy as np

from inlier.inference.kernels.blocks import zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.numerics import add_multiple, dot, exponentiate, fill, log, raise_to
from inlier.inference.kernels.parts import NoKernel, Pass
from inlier.inference.kernels.processes.coin import log_rates
from inlier.inference.kernels.tape import Parameter
from inlier.models.aliases import Array
from inlier.models.processes.coin import Coin
from inlier.models.processes.confusion import Confusion
from inlier.models.processes.uniform_labels import UniformLabels

_LEAST_FIXED_CHANCE = 1e-40
"""Above this, holding exponents at their lowest changes nothing but rounding error."""


def noise_on_labels(work: Pass, process: Any, membership: Array) -> Parameter:
    """The logs of that matrix. Records what the `membership`, as (class, row), says of the labels."""
    rows, classes = work.rows, work.rows.classes
    if process is None:
        with np.errstate(divide="ignore"):
            return Parameter.fixed(np.log(np.eye(classes)))
    wrong = 1 - np.eye(classes)
    if type(process) is Confusion:
        fixed, of_tails = process.fixed, wrong
        least = 1.0 if fixed is None else fixed.min()
        logs = work.params["confusion"] if fixed is None else Parameter.fixed(np.log(fixed.clip(1e-300)))
    elif type(process) is UniformLabels and type(coin := process.process) is Coin:
        least, of_tails = 1.0 if coin.priors else coin.value({}), zeros(classes, classes)
        logs, rates = Parameter.of_shape(classes, classes), log_rates(work, coin)
        work.program.once.add(_confuse(rates.value, *logs, of_tails), _from_confused(rates.slope, logs.slope, of_tails))
    else:
        raise NoKernel
    if least < _LEAST_FIXED_CHANCE:
        raise NoKernel
    work.totals |= {"class": rows.room_for_all(classes), "wrong": rows.room_for_all(), "labels": rows.room_for_all()}
    work.tape.record(
        _add_up(membership, wrong, of_tails, *(work.totals[name] for name in ("class", "wrong", "labels")))
    )
    return logs


def sum_out_class(work: Pass, joint: Array, log_shares: Parameter, log_noise: Parameter) -> None:
    """`joint` holds the log-likelihood of each (class, row), and then the probability of that class."""
    by_row = work.rows.live, work.log_likelihood, work.rows.room(2)
    work.tape.add(_weigh_classes(joint, *log_shares, *log_noise, *by_row))


def observe_labels(work: Pass, logits: Array, process: Any) -> None:
    """For a model of the class given the row. The `logits` are replaced by their slopes."""
    by_row, membership = (work.rows.live, work.log_likelihood, work.rows.room(4)), zeros(*logits.shape)
    if process is None:
        work.tape.add(_trust(logits, *by_row))
    else:
        work.tape.add(_doubt(logits, membership, *noise_on_labels(work, process, membership), *by_row))


@Step
def _confuse(rates: Matrix, logs: Matrix, by_logs: Matrix, of_tails: Matrix) -> float:
    """`of_tails` is the probability that the coin was tails, given the class and the label."""
    stray, kept = np.exp(rates[0, 0]) / len(logs), np.exp(rates[0, 1])
    log_wrong, log_right = rates[0, 0] - np.log(len(logs)), np.log(stray + kept)
    for true in range(len(logs)):
        for given in range(len(logs)):
            logs[true, given], by_logs[true, given] = log_right if true == given else log_wrong, 0.0
            of_tails[true, given] = stray / (stray + kept) if true == given else 1.0
    return 0.0


@Step
def _from_confused(by_rates: Matrix, counts: Matrix, of_tails: Matrix) -> float:
    for true in range(len(counts)):
        by_rates[0, 0] += dot(counts[true], of_tails[true], len(counts))
        by_rates[0, 1] += counts[true, true] * (1 - of_tails[true, true])
    return 0.0


@Step
def _weigh_classes(
    block: RowBlock,
    joint: Matrix,
    log_shares: Vector,
    by_shares: Vector,
    log_noise: Matrix,
    by_noise: Matrix,
    live: Matrix,
    log_likelihood: Matrix,
    scratch: Matrix,
) -> float:
    rows, counts, top, whole = block.rows, live[block.number], log_likelihood[block.number], scratch[0]
    if block.end_class - block.first_class == 1:
        own, shift, count = joint[block.first_class], log_shares[block.first_class], 0.0
        for i in range(rows):
            top[i], own[i] = own[i] + shift, counts[i]
            count += counts[i]
        by_shares[block.first_class] += count
        return dot(top, counts, rows)
    fill(top, -np.inf, rows)
    fill(whole, 0.0, rows)
    for c in range(len(joint)):
        raise_to(top, joint[c], log_shares[c] + log_noise[c, block.label], rows)
    for c in range(len(joint)):
        exponentiate(joint[c], log_shares[c] + log_noise[c, block.label], top, whole, rows)
    for i in range(rows):
        top[i], whole[i] = top[i] + log(whole[i]), counts[i] / whole[i]
    for c in range(len(joint)):
        own, count = joint[c], 0.0
        for i in range(rows):
            own[i] *= whole[i]
            count += own[i]
        by_shares[c] += count
        by_noise[c, block.label] += count
    return dot(top, counts, rows)


@Step
def _trust(block: RowBlock, logits: Matrix, live: Matrix, log_likelihood: Matrix, scratch: Matrix) -> float:
    rows, counts, by_row, top, whole = (
        block.rows,
        live[block.number],
        log_likelihood[block.number],
        scratch[0],
        scratch[1],
    )
    given = logits[block.label]
    for i in range(rows):
        top[i], by_row[i], whole[i] = given[i], given[i], 0.0
    for c in range(len(logits)):
        raise_to(top, logits[c], 0.0, rows)
    for c in range(len(logits)):
        exponentiate(logits[c], 0.0, top, whole, rows)
    for i in range(rows):
        by_row[i], whole[i] = by_row[i] - top[i] - log(whole[i]), -counts[i] / whole[i]
    for c in range(len(logits)):
        own = logits[c]
        for i in range(rows):
            own[i] *= whole[i]
    add_multiple(1.0, counts, given, rows)
    return dot(by_row, counts, rows)


@Step
def _doubt(
    block: RowBlock,
    logits: Matrix,
    membership: Matrix,
    log_noise: Matrix,
    by_noise: Matrix,
    live: Matrix,
    log_likelihood: Matrix,
    scratch: Matrix,
) -> float:
    rows, counts, by_row = block.rows, live[block.number], log_likelihood[block.number]
    top, whole, labelled, chances = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(rows):
        top[i], whole[i], labelled[i] = -np.inf, 0.0, 0.0
    for c in range(len(logits)):
        raise_to(top, logits[c], 0.0, rows)
    for c in range(len(logits)):
        exponentiate(logits[c], 0.0, top, whole, rows)
        add_multiple(np.exp(log_noise[c, block.label]), logits[c], labelled, rows)
    for i in range(rows):
        inverse = 1 / (whole[i] * labelled[i])
        chances[i] = labelled[i] * labelled[i] * inverse
        whole[i], labelled[i] = counts[i] * labelled[i] * inverse, counts[i] * whole[i] * inverse
    for i in range(rows):
        by_row[i] = log(chances[i])
    for c in range(len(logits)):
        own, shares, chance, count = logits[c], membership[c], np.exp(log_noise[c, block.label]), 0.0
        for i in range(rows):
            shares[i] = chance * own[i] * labelled[i]
            own[i] = shares[i] - own[i] * whole[i]
            count += shares[i]
        by_noise[c, block.label] += count
    return dot(by_row, counts, rows)


@Step
def _add_up(
    block: RowBlock, membership: Matrix, of_wrong: Matrix, of_tails: Matrix, classes: Cube, wrong: Matrix, tails: Matrix
) -> float:
    for c in range(len(membership)):
        add_multiple(1.0, membership[c], classes[block.number, c], block.rows)
        add_multiple(of_wrong[c, block.label], membership[c], wrong[block.number], block.rows)
        add_multiple(of_tails[c, block.label], membership[c], tails[block.number], block.rows)
    return 0.0

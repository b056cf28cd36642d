"""The explanations of a number, which compete.

    as predicted  ~ Student-t about the prediction, with a scale and tails that are learned for each column
    slipped       ~ such a value, with its decimal point moved, a digit added or its sign turned
    unexplained   ~ another row's value, or anything at all

The rates are learned for each column around the table's, and so are the shares of the kinds. An unexplained value may
be wrong, or rare and true: `true_surprises.py` tells them apart as far as similar rows can.
"""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.true_surprises import log_sign_chance, log_tail_chance
from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.auditing.predictors.numeric_columns import NumericColumn
from inlier.models.aliases import Array
from inlier.models.log_space import add_pair, coin_sides, normalise
from inlier.models.slips import DECIMAL_FACTORS, Slip, SlipKind
from inlier.models.student_t import log_student, student_weights

SLIPS = (*(Slip(SlipKind.DECIMAL, factor) for factor in DECIMAL_FACTORS), Slip(SlipKind.SIGN, -1.0))
_SLIP_SHARES = np.array([0.3, 0.3, 0.1, 0.1, 0.05, 0.05, 0.1])
_KINDS_PRIOR = np.array([8.0, 8.0, 1.0])
"""Dirichlet, of another row's value, any value and a slip."""
_RATE, _TABLE_PRIOR_CELLS, _COLUMN_PRIOR_CELLS = 0.001, 500, 500
"""The prior of the table's rate, its weight, and the weight of the table's rate in a column's."""
_DOFS = np.array([2.5, 3, 4, 5, 7, 10, 15, 30])
_MARGIN_DOF, _SLIP_DOF, _EM_STEPS = 8.0, 6.0, 12
_SHARP = 0.15
"""A prediction is sharp if its sd is under this share of the value."""


class NumberLikelihoods(NamedTuple):
    """All are (row, column), and `log_bad` has the kinds before that. Densities are on the warped scale."""

    squares: Array
    variance: Array
    unsure: Array
    """The part far beyond the column's usual variance, as where a cell is missing. Other rows cannot shrink it."""
    rounding: Array
    log_taper: Array
    log_bad: Array
    judged: Array

    def take(self, rows: Array) -> "NumberLikelihoods":
        return NumberLikelihoods(*(part[..., rows, :] for part in self))


class NumberCoins(NamedTuple):
    inflation: Array
    dof: Array
    rate: Array
    kinds: Array


class Explanations(NamedTuple):
    """The arrays are (row, column), but for `rate`."""

    rate: Array
    """Of cells that are not as predicted."""
    surprise: Array
    """The probability that a cell is one."""
    log_ratio: Array
    """Of its likelihood if so, to that if it is as predicted."""
    slipped: Array
    """The share of the former that a slip accounts for."""
    variance: Array
    """Of a value that is as predicted."""
    log_density: Array
    log_taper: Array


def log_slips(column: NumericColumn, x: Array, mean: Array, variance: Array) -> Array:
    """The density of each value under each of `SLIPS`, times its share.

    Under a vague prediction some power of ten fits any value. So a slip counts only as far as the prediction is sharp.
    """
    warp, logs = column.warp, []
    for slip, share in zip(SLIPS, _SLIP_SHARES, strict=True):
        true = slip.undo(x)
        log_slope, squares = warp.log_slope(true), (warp.forward(true) - mean) ** 2 / variance
        log_true = log_student(squares, _SLIP_DOF) - np.log(variance) / 2 + log_slope
        with np.errstate(divide="ignore"):  # None of them can produce a zero.
            log_sharp = -np.logaddexp(0, np.log(variance) - 2 * (log_slope + np.log(_SHARP * np.abs(true))))
        logs.append(np.log(share) + log_true + log_sharp + slip.log_factor(x) - warp.log_slope(x))
    return np.array(logs)


def _likelihoods(cells: PredictedNumbers) -> NumberLikelihoods:
    log_taper, log_bad = np.zeros(cells.z.shape), np.full((3, *cells.z.shape), -np.inf)
    squares = (cells.z - cells.mean) ** 2
    for at, column in enumerate(cells.columns):
        x, z, judged = cells.x[:, at], cells.z[:, at], cells.judged[:, at]
        variance = cells.variance[:, at] + cells.rounding[:, at]
        # A t on a log scale would excuse any value. So it is cut down beyond a gap, unless the prediction is there too.
        log_taper[judged, at] = log_tail_chance(x[judged], column.resolution)
        log_taper[judged, at] = np.minimum(log_taper[judged, at], log_sign_chance(x[judged]))
        log_taper[:, at] *= np.minimum(squares[:, at] / variance / 9, 1)
        log_bad[:2, :, at] = log_student(z**2, _MARGIN_DOF), log_student((z / 4) ** 2, 1.0) - np.log(4)
        odd = np.flatnonzero(squares[:, at] > 2 * variance)  # The others need no slip.
        log_bad[2, odd, at] = np.logaddexp.reduce(log_slips(column, x[odd], cells.mean[odd, at], variance[odd]))
    unsure = (cells.variance - 4 * np.median(cells.variance, axis=0)).clip(0)
    return NumberLikelihoods(squares, cells.variance, unsure, cells.rounding, log_taper, log_bad, cells.judged)


def _e_step(cells: NumberLikelihoods, coins: NumberCoins) -> tuple[Explanations, Array]:
    """With the shares of the kinds, for a cell that is not as predicted."""
    variance = (cells.variance - cells.unsure) * coins.inflation + cells.unsure * np.maximum(coins.inflation, 1)
    variance += cells.rounding
    log_good = log_student(cells.squares / variance, coins.dof) - np.log(variance) / 2 + cells.log_taper
    log_bad, kinds = normalise(cells.log_bad + np.log(coins.kinds)[:, None, None])
    heads, tails = coin_sides(coins.rate, log_good, log_bad)
    log_density, surprise = add_pair(tails, heads)
    return Explanations(
        coins.rate, surprise * cells.judged, log_bad - log_good, kinds[-1], variance, log_density, cells.log_taper
    ), kinds


def _learn_coins(cells: NumberLikelihoods) -> NumberCoins:
    # Cells that are rounded to one value lie anywhere within its step, so they do not make the spread vanish.
    cells = cells._replace(squares=cells.squares + 2 * cells.rounding)
    ones, sizes = np.ones(cells.squares.shape[1]), cells.judged.sum(0)
    coins = NumberCoins(ones, 7 * ones, _RATE * ones, _KINDS_PRIOR / _KINDS_PRIOR.sum())
    for step in range(_EM_STEPS):
        found, kinds = _e_step(cells, coins)
        bad, good, squares = found.surprise, (1 - found.surprise) * cells.judged, cells.squares / found.variance
        inflation = coins.inflation * ((good * squares * student_weights(squares, coins.dof)).sum(0) + 2)
        inflation, dof = inflation / (good.sum(0) + 2), coins.dof
        if step % 3 == 1:
            # Heavier tails go with a narrower centre, by about this factor, so the two move together.
            factors = np.exp(1.4 * (1 / coins.dof - 1 / _DOFS[:, None]))
            logs = (log_student(squares / f, d) - np.log(f) / 2 for d, f in zip(_DOFS, factors, strict=True))
            best = np.argmax([(good * log).sum(0) for log in logs], axis=0)
            inflation, dof = inflation * factors[best, np.arange(len(best))], _DOFS[best]
        table_rate = (bad.sum() + _RATE * _TABLE_PRIOR_CELLS) / (sizes.sum() + _TABLE_PRIOR_CELLS)
        rate = (bad.sum(0) + table_rate * _COLUMN_PRIOR_CELLS) / (sizes + _COLUMN_PRIOR_CELLS)
        counts = (kinds * bad).sum((1, 2)) + _KINDS_PRIOR
        coins = NumberCoins(inflation, dof, rate, counts / counts.sum())
    return coins


def explain_numbers(cells: PredictedNumbers, trained: Array) -> Explanations:
    likelihoods = _likelihoods(cells)
    return _e_step(likelihoods, _learn_coins(likelihoods.take(trained)))[0]

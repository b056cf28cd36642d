"""The explanations of a number, which compete.

    as predicted  ~ Student-t about the prediction, with a scale and tails that are learned for each column
    slipped       ~ such a value, with its decimal point moved, a digit added or its sign turned
    unexplained   ~ another row's value, or anything at all

The rates are learned for each column around the table's, and so are the shares of the kinds. An unexplained value may
be wrong, or rare and true: `true_surprises.py` tells them apart as far as similar rows can.
"""

from typing import NamedTuple

import numpy as np

from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.auditing.predictors.numeric_columns import NumericColumn
from inlier.models.aliases import Array
from inlier.models.log_space import add_pair, coin_sides, normalise
from inlier.models.slips import DECIMAL_FACTORS, Slip, SlipKind
from inlier.models.student_t import log_student, student_weights

SLIPS = (*(Slip(SlipKind.DECIMAL, factor) for factor in DECIMAL_FACTORS), Slip(SlipKind.SIGN, -1.0))
_SLIP_SHARES = np.array([0.3, 0.3, 0.1, 0.1, 0.05, 0.05, 0.1])
_KINDS_PRIOR = np.array([4.0, 4.0, 2.0])
"""Dirichlet, of another row's value, any value and a slip."""
_RATE, _TABLE_PRIOR_CELLS, _COLUMN_PRIOR_CELLS = 0.001, 500, 500
"""The prior of the table's rate, its weight, and the weight of the table's rate in a column's."""
_DOFS = np.array([2.5, 3, 4, 5, 7, 10, 15, 30])
_MARGIN_DOF, _SLIP_DOF, _EM_STEPS = 8.0, 6.0, 12
_TAPER, _FREE = 8.0, 1.0


class NumberLikelihoods(NamedTuple):
    """All are (row, column), and `log_bad` has the kinds before that. Densities are on the warped scale."""

    squares: Array
    variance: Array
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


def log_slips(column: NumericColumn, x: Array, mean: Array, variance: Array) -> Array:
    """The density of each value under each of `SLIPS`, times its share."""
    warp, logs = column.warp, []
    for slip, share in zip(SLIPS, _SLIP_SHARES, strict=True):
        true = slip.undo(x)
        log_true = log_student((warp.forward(true) - mean) ** 2 / variance, _SLIP_DOF) - np.log(variance) / 2
        logs.append(np.log(share) + log_true + warp.log_slope(true) + slip.log_factor(x) - warp.log_slope(x))
    return np.where(x == 0, -np.inf, logs)  # None of them can produce a zero.


def _log_taper(z: Array, mean: Array, judged: Array) -> Array:
    """A t on a log scale would excuse any value. So it is cut down beyond a gap, measured by the column's own tail."""
    clear = np.zeros(len(z))
    for side in (1, -1) if judged.sum() > 3 else ():
        values = np.sort(side * z[judged])
        outer = max(len(values) // 50, 1)
        inner = min(max(len(values) // 5, 2 * outer + 1), len(values) - 1)
        scale = max((values[-1 - outer] - values[-1 - inner]) / np.log((inner + 0.5) / (outer + 0.5)), 0.3)
        tail = values[-1 - inner :]
        gaps = np.maximum.accumulate(np.diff(tail, prepend=tail[0]))
        gap = gaps[np.searchsorted(tail, side * z).clip(max=len(tail) - 1)]
        clear = np.maximum(clear, np.minimum(gap, side * (z - mean)) / scale)
    return -(np.maximum(clear - _FREE, 0) ** 2) / _TAPER


def _likelihoods(cells: PredictedNumbers) -> NumberLikelihoods:
    log_taper, log_bad = np.empty(cells.z.shape), np.empty((3, *cells.z.shape))
    for at, column in enumerate(cells.columns):
        x, z, mean = cells.x[:, at], cells.z[:, at], cells.mean[:, at]
        log_taper[:, at] = _log_taper(z, mean, cells.judged[:, at])
        slipped = np.logaddexp.reduce(log_slips(column, x, mean, cells.variance[:, at] + cells.rounding[:, at]))
        log_bad[:, :, at] = log_student(z**2, _MARGIN_DOF), log_student((z / 4) ** 2, 1.0) - np.log(4), slipped
    squares = (cells.z - cells.mean) ** 2
    return NumberLikelihoods(squares, cells.variance, cells.rounding, log_taper, log_bad, cells.judged)


def _e_step(cells: NumberLikelihoods, coins: NumberCoins) -> tuple[Explanations, Array]:
    """With the shares of the kinds, for a cell that is not as predicted."""
    variance = cells.variance * coins.inflation + cells.rounding
    log_good = log_student(cells.squares / variance, coins.dof) - np.log(variance) / 2 + cells.log_taper
    log_bad, kinds = normalise(cells.log_bad + np.log(coins.kinds)[:, None, None])
    heads, tails = coin_sides(coins.rate, log_good, log_bad)
    log_density, surprise = add_pair(tails, heads)
    return Explanations(
        coins.rate, surprise * cells.judged, log_bad - log_good, kinds[-1], variance, log_density
    ), kinds


def _learn_coins(cells: NumberLikelihoods) -> NumberCoins:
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

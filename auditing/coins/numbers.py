"""From each numeric cell's prediction to the probability that its coin was tails.

    good cell ~ Student-t about the prediction, with a scale and tails that are learned for each column
    bad cell  ~ another row's value, a value with its decimal point slipped, or anything at all

The rates are learned for each column around the table's, and so are the shares of the three kinds of error.
Cells that are wrong together share one coin.
"""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.auditing.predictors.numeric_columns import NumericColumn
from inlier.auditing.predictors.screening import Screen, log_scrambled_density
from inlier.models.aliases import Array
from inlier.models.log_space import add_pair, coin_sides, normalise
from inlier.models.student_t import log_student, student_weights

_DOFS = np.array([4.0, 5, 7, 10, 15, 30])
_MARGIN_DOF = 8.0
_EM_STEPS = 12


class NumberLikelihoods(NamedTuple):
    """All are (row, column), and `log_bad` has the kinds of error before that. Densities are on the warped scale."""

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


def _column_likelihoods(column: NumericColumn, x: Array, mean: Array) -> tuple[Array, Array]:
    """The `log_taper` and `log_bad` of one column, whose warped values are predicted to be `mean`."""
    warp = column.warp
    z, log_slope = warp.forward(x), warp.log_slope(x)

    def log_margin(values: Array) -> Array:
        return log_student(warp.forward(values) ** 2, _MARGIN_DOF) + warp.log_slope(values) - log_slope

    anything = log_student((z / 4) ** 2, 1.0) - np.log(4)
    slipped = np.logaddexp(*(log_margin(x * factor) + np.log(factor / 2) for factor in (10, 0.1)))
    slipped[x == 0] = -np.inf  # A misplaced decimal point cannot produce a zero.
    # A t on a log scale would excuse any value. Beyond both the column and the prediction, its tails are cut down.
    reach = np.maximum(SETTINGS.tails_cut_beyond, np.abs(mean) + 1)
    return -(np.maximum(np.abs(z) - reach, 0) ** 2) / 4, np.array([log_margin(x), slipped, anything])


def _e_step(cells: NumberLikelihoods, coins: NumberCoins) -> tuple[Array, Array, Array, Array]:
    """Each cell's probability of being bad, its log density, its variance if good, and its kinds' shares if bad."""
    variance = cells.variance * coins.inflation + cells.rounding
    squares = cells.squares / variance
    log_good = log_student(squares, coins.dof) - np.log(variance) / 2 + cells.log_taper
    log_bad, kinds = normalise(cells.log_bad + np.log(coins.kinds)[:, None, None])
    heads, tails = coin_sides(coins.rate, log_good, log_bad)
    log_density, proba = add_pair(tails, heads)
    return proba * cells.judged, log_density, variance, kinds


def _learn_coins(cells: NumberLikelihoods) -> NumberCoins:
    ones, sizes = np.ones(cells.squares.shape[1]), cells.judged.sum(0)
    coins = NumberCoins(ones, 7 * ones, SETTINGS.number_error_rate * ones, np.full(3, 1 / 3))
    for step in range(_EM_STEPS):
        bad, _, variance, kinds = _e_step(cells, coins)
        good, squares = (1 - bad) * cells.judged, cells.squares / variance
        inflation = coins.inflation * ((good * squares * student_weights(squares, coins.dof)).sum(0) + 2)
        inflation, dof = inflation / (good.sum(0) + 2), coins.dof
        if step % 3 == 1:
            # Heavier tails go with a narrower centre, by about this factor, so the two move together.
            factors = np.exp(1.4 * (1 / coins.dof - 1 / _DOFS[:, None]))
            logs = (log_student(squares / f, d) - np.log(f) / 2 for d, f in zip(_DOFS, factors, strict=True))
            best = np.argmax([(good * log).sum(0) for log in logs], axis=0)
            inflation, dof = inflation * factors[best, np.arange(len(best))], _DOFS[best]
        prior_errors = SETTINGS.number_error_rate * SETTINGS.table_prior_cells
        table_rate = (bad.sum() + prior_errors) / (sizes.sum() + SETTINGS.table_prior_cells)
        rate = (bad.sum(0) + table_rate * SETTINGS.column_prior_cells) / (sizes + SETTINGS.column_prior_cells)
        counts = (kinds * bad).sum((1, 2)) + 3
        coins = NumberCoins(inflation, dof, rate, counts / counts.sum())
    return coins


def number_posterior(cells: PredictedNumbers, trained: Array) -> tuple[Array, Array, Array, Array]:
    """Each cell's probability, expected value and warped variance; and each row's log ratio of being scrambled."""
    z, joint, judged, screened = cells.z, cells.joint, cells.judged, cells.screened
    tapers, log_bad = zip(*map(_column_likelihoods, cells.columns, cells.x.T, cells.mean.T), strict=True)
    densities = np.stack(tapers, -1), np.stack(log_bad, -1)
    likelihoods = NumberLikelihoods((z - cells.mean) ** 2, cells.variance, cells.rounding, *densities, judged)
    proba, log_cell_density, variance, _ = _e_step(likelihoods, _learn_coins(likelihoods.take(trained)))
    hidden = np.zeros(z.shape, bool)
    if screened:
        hidden[:, joint] = screened.hidden
        proba[:, joint] = _shared_out(proba[:, joint], screened) * judged[:, joint]
    # A good row's likelihood is its visible cells' joint density, times the error rate for each hidden cell.
    log_density = cells.log_density + (log_cell_density * (hidden & judged)).sum(1)
    scrambled = log_scrambled_density(z[:, joint], judged[:, joint]) - log_density
    rows, worst, partner = _swaps(cells, proba, variance)
    proba[rows, partner] = proba[rows, worst]
    scrambled[rows] -= SETTINGS.log_ratio_of_a_swap
    return proba, cells.unwarped(cells.mean), variance, scrambled


def _shared_out(proba: Array, screened: Screen) -> Array:
    """A hidden cell shares its probability with the cells whose hiding would have served as well."""
    share_of_hidden = np.take_along_axis(proba, screened.stands_for, axis=1) * screened.share
    return np.maximum(np.where(screened.hidden, 0, proba), share_of_hidden)


def _swaps(cells: PredictedNumbers, proba: Array, variance: Array) -> tuple[Array, Array, Array]:
    """The rows, and pairs of columns, where a bad cell and another odd one would each fit in the other's place."""
    reach = SETTINGS.swap_fits_within * np.sqrt(variance)
    odd = (np.abs(cells.z - cells.mean) > reach) & cells.judged
    # Among many odd cells, some pair would fit by chance.
    rows = np.flatnonzero((proba.max(1) > SETTINGS.flagged_above) & (odd.sum(1) == 2))
    worst, x, mean, reach = proba[rows].argmax(1), cells.x[rows], cells.mean[rows], reach[rows]
    low, high = (cells.unwarped(mean + side * reach) for side in (-1, 1))
    at = np.arange(len(rows)), worst
    fits = odd[rows] & (low < x[at][:, None]) & (x[at][:, None] < high)
    fits &= (low[at][:, None] < x) & (x < high[at][:, None])
    found = fits.any(1)
    return rows[found], worst[found], fits.argmax(1)[found]

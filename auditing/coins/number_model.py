"""From each numeric cell's prediction to the probability that its coin was tails.

    good cell ~ Student-t about the prediction, with a scale and tails that are learned for each column
    bad cell  ~ another row's value, a value with its decimal point slipped, or anything at all

The rates are learned for each column around the table's, and so are the shares of the three kinds of error.
"""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.numeric_columns import NumericColumn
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


class NumberResponsibilities(NamedTuple):
    proba: Array
    log_density: Array
    variance: Array
    kinds: Array
    """The share of each kind of error, if the cell is bad."""


def column_likelihoods(column: NumericColumn, x: Array, mean: Array) -> tuple[Array, Array]:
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


def e_step(cells: NumberLikelihoods, coins: NumberCoins) -> NumberResponsibilities:
    variance = cells.variance * coins.inflation + cells.rounding
    squares = cells.squares / variance
    log_good = log_student(squares, coins.dof) - np.log(variance) / 2 + cells.log_taper
    log_bad, kinds = normalise(cells.log_bad + np.log(coins.kinds)[:, None, None])
    heads, tails = coin_sides(coins.rate, log_good, log_bad)
    log_density, proba = add_pair(tails, heads)
    return NumberResponsibilities(proba * cells.judged, log_density, variance, kinds)


def learn_coins(cells: NumberLikelihoods) -> NumberCoins:
    ones, sizes = np.ones(cells.squares.shape[1]), cells.judged.sum(0)
    coins = NumberCoins(ones, 7 * ones, SETTINGS.number_error_rate * ones, np.full(3, 1 / 3))
    for step in range(_EM_STEPS):
        bad, _, variance, kinds = e_step(cells, coins)
        good, squares = (1 - bad) * cells.judged, cells.squares / variance
        inflation = coins.inflation * ((good * squares * student_weights(squares, coins.dof)).sum(0) + 2)
        inflation, dof = inflation / (good.sum(0) + 2), coins.dof
        if step % 3 == 1:
            # Heavier tails go with a narrower centre, by about this factor, so the two move together.
            factors = np.exp(1.4 * (1 / coins.dof - 1 / _DOFS[:, None]))
            fits = [
                (good * (log_student(squares / f, d) - np.log(f) / 2)).sum(0)
                for d, f in zip(_DOFS, factors, strict=True)
            ]
            best = np.argmax(fits, axis=0)
            inflation, dof = inflation * factors[best, np.arange(len(best))], _DOFS[best]
        table_rate = (bad.sum() + SETTINGS.number_error_rate * SETTINGS.table_prior_cells) / (
            sizes.sum() + SETTINGS.table_prior_cells
        )
        rate = (bad.sum(0) + table_rate * SETTINGS.column_prior_cells) / (sizes + SETTINGS.column_prior_cells)
        counts = (kinds * bad).sum((1, 2)) + 3
        coins = NumberCoins(inflation, dof, rate, counts / counts.sum())
    return coins

"""The probability that each numeric cell is wrong, where cells that are wrong together share one coin."""

from typing import NamedTuple

import numpy as np

from inlier.auditing.coins.number_model import NumberLikelihoods, column_likelihoods, e_step, learn_coins
from inlier.auditing.core.densities import log_scrambled_density
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.auditing.predictors.screening import Screen
from inlier.models.aliases import Array


class NumberPosterior(NamedTuple):
    proba: Array
    expected: Array
    variance: Array
    """Of a good cell, on the warped scale."""
    log_scrambled: Array
    """For each row, the log likelihood ratio that its cells have nothing to do with each other."""


def number_posterior(cells: PredictedNumbers, trained: Array) -> NumberPosterior:
    """The coins are learned from the rows `trained`."""
    z, joint, judged, screened = cells.z, cells.joint, cells.judged, cells.screened
    tapers, log_bad = zip(*map(column_likelihoods, cells.columns, cells.x.T, cells.mean.T), strict=True)
    densities = np.stack(tapers, -1), np.stack(log_bad, -1)
    likelihoods = NumberLikelihoods((z - cells.mean) ** 2, cells.variance, cells.rounding, *densities, judged)
    proba, log_cell_density, variance, _ = e_step(likelihoods, learn_coins(likelihoods.take(trained)))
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
    return NumberPosterior(proba, cells.unwarped(cells.mean), variance, scrambled)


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

"""From the explanations of each number to the case that it is wrong, and its repair."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from inlier.auditing.cells.number_coin import SLIPS, Explanations, log_slips
from inlier.auditing.core.bayes_rule import DOUBTFUL_ABOVE, FLAGGED_ABOVE
from inlier.auditing.core.true_surprises import (
    NEIGHBOURS,
    ODDS_IN_A_TAIL,
    log_tail_chance,
    odds_of_a_second_kind,
    rate_in_a_circle,
    rate_in_categories,
    share_in_a_tail,
)
from inlier.auditing.predictors.neighbours import nearest_rows
from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.auditing.predictors.rows import RowPredictions
from inlier.models.aliases import Array

_SHARED_SLIPS = 0.1
"""A circle may share a slip, as a patient's visits share a height. It is this likely, beside sharing a true value."""
_HEAPS_WITHIN = 15.0
"""In sds. True values heap, at round numbers and set rates, and slips seldom do. But a heap far out is a code."""
_SWAP_FITS_WITHIN = 3.0
"""In sds. Two odd cells were swapped if each would be this near its prediction in the other's place."""


class NumberCases(NamedTuple):
    """The arrays are (row, column)."""

    log_ratio: Array
    """Of each cell's likelihood if it is wrong, to that if it is as predicted or a true surprise."""
    evident: Array
    """The share of that case which rests on a slip."""
    mended: Array
    """The value with its likeliest slip undone, where that is probably the true one; else NaN."""
    swapped_with: Array
    """The place of another column, or −1."""


def number_cases(predicted: RowPredictions, found: Explanations, circles: list[Array]) -> NumberCases:
    """`circles` are the ways to sort the rows, as codes."""
    cells, codes, sample = predicted.cells, predicted.codes, predicted.trained
    assert cells
    as_written = np.array([column.kind != "levels" for column in predicted.numeric])  # Set levels are ranked.
    log_ratio, evident = np.where(cells.judged, found.log_ratio, -np.inf), found.slipped * as_written
    mended = np.full(log_ratio.shape, np.nan)
    for at, column in enumerate(cells.columns):
        if not len(rows := np.flatnonzero(found.surprise[:, at] > DOUBTFUL_ABOVE)):
            continue
        rate, slipped = found.rate[at], evident[rows, at]
        shared = _rate_among_similar_rows(cells, found.surprise[:, at], at, rows, codes, circles, sample) / rate
        true = shared + odds_of_a_second_kind(rate) + _odds_of_a_rare_value(cells, found, at, rows)
        by_slip, unexplained = slipped * (1 + _SHARED_SLIPS * shared), 1 - slipped
        # Where many values are off and no slip fits them, a slip fits some more by chance.
        strays = odds_of_a_second_kind((found.surprise[:, at] * (1 - found.slipped[:, at]))[cells.judged[:, at]].mean())
        if_true = unexplained + slipped * (_SHARED_SLIPS + strays) / (1 + strays)
        log_right = np.logaddexp(-log_ratio[rows, at], np.log(rate * true * if_true))
        log_ratio[rows, at] = np.log(by_slip + unexplained) - log_right
        x = cells.x[rows, at]
        logs = log_slips(column, x, cells.mean[rows, at], found.variance[rows, at])
        undone = np.choose(logs.argmax(0), [slip.undo(x) for slip in SLIPS])
        likeliest = 1 / np.exp(logs - logs.max(0).clip(-1e300)).sum(0).clip(1)
        # Slips are independent, so a second surprise in the row suggests an unusual row.
        named = slipped * likeliest * (1 - np.delete(found.surprise[rows], at, axis=1).max(1, initial=0) / 3)
        evident[rows, at] = named * (named > FLAGGED_ABOVE)
        mended[rows, at] = np.where(named > FLAGGED_ABOVE, undone, np.nan)
    _share_the_blame(log_ratio, cells, found)
    swapped_with = np.full(log_ratio.shape, -1, np.int16)
    rows, worst, partner = _swaps(cells, found, as_written)
    log_ratio[rows, partner] = log_ratio[rows, worst] + logit(found.rate[worst]) - logit(found.rate[partner])
    for own, other in (worst, partner), (partner, worst):
        swapped_with[rows, own], mended[rows, own], evident[rows, own] = other, cells.x[rows, other], 0.5
    return NumberCases(log_ratio, evident, mended, swapped_with)


def _odds_of_a_rare_value(cells: PredictedNumbers, found: Explanations, at: int, rows: Array) -> Array:
    """Against an error. It continues a tail, both by itself and as a residual, or it lies in a heap of equal values."""
    judged, in_a_tail = cells.judged[:, at], np.exp(found.log_taper[:, at])
    residuals = (cells.z[:, at] - cells.mean[:, at]) / np.sqrt(found.variance[:, at])
    step = np.sqrt(24 * np.median(cells.rounding[:, at] / found.variance[:, at]))
    _, value, ties = np.unique(cells.x[rows, at], return_inverse=True, return_counts=True)
    in_a_heap = (ties[value] - 1) / 2 * np.sqrt(in_a_tail[rows]) / (1 + (residuals[rows] / _HEAPS_WITHIN) ** 2)
    residuals = residuals[judged]
    in_a_tail[judged] *= np.exp(log_tail_chance(residuals, step)) * share_in_a_tail(residuals, cells.x[judged, at])
    return ODDS_IN_A_TAIL * in_a_tail[rows] + in_a_heap


def _rate_among_similar_rows(
    cells: PredictedNumbers, surprise: Array, at: int, rows: Array, codes: Array, circles: list[Array], sample: Array
) -> Array:
    """Of true surprises in one column. A row's fellows are off on the same side, and about half as far or more."""
    judged, off = cells.judged[:, at], cells.z[:, at] - cells.mean[:, at]
    bars = np.where(off[rows] < 0, -1, 1) * 2 ** np.floor(np.log2(np.abs(off[rows]).clip(1e-3)) - 0.5)
    among, rate = sample[judged[sample]], np.zeros(len(judged))
    related = [other for other in np.argsort(-np.abs(cells.z[among, at].clip(-4, 4) @ cells.z[among])) if other != at]
    has_neighbours = len(rows) > 1 and len(among) >= 4 * NEIGHBOURS and (related or codes.shape[1])
    near = nearest_rows(cells.z, codes, rows, among, NEIGHBOURS, related) if has_neighbours else None
    for bar in np.unique(bars):
        alike, own = surprise * (off / bar >= 1), bars == bar
        rate[rows[own]] = rate_in_categories(alike, judged, rows[own], circles)
        if near is not None:
            nearby = rate_in_a_circle(alike[near[own]].sum(1), NEIGHBOURS, alike.sum() / judged.sum())
            rate[rows[own]] = np.maximum(rate[rows[own]], nearby)
    if near is None or rate.max() < surprise.mean():
        return rate[rows]
    # A row that lies among true surprises is one of them, even if its category is wrong.
    twins = nearest_rows(cells.z, codes[:, :0], rows, among, NEIGHBOURS, [at, *related])
    return np.maximum(rate[rows], np.median(rate[twins] * (off[twins] / bars[:, None] >= 1), axis=1))


def _share_the_blame(log_ratio: Array, cells: PredictedNumbers, found: Explanations) -> None:
    """A hidden cell shares its probability with the cells whose hiding would have served as well."""
    if screened := cells.screened:
        joint, log_odds = cells.joint, logit(found.rate[cells.joint])
        proba = 1 / (1 + np.exp(np.minimum(-log_ratio[:, joint] - log_odds, 700)))
        shared = np.take_along_axis(proba, screened.stands_for, axis=1) * screened.share
        is_shared = (screened.share < 1) & cells.judged[:, joint] & (screened.hidden | (shared > proba))
        for place, in_series in cells.in_series.items():  # A cell's own series has settled whether it is to blame.
            is_shared[:, joint == place] &= ~in_series.by_series[:, None]
        log_ratio[:, joint] = np.where(is_shared, logit(shared) - log_odds, log_ratio[:, joint])


def _swaps(cells: PredictedNumbers, found: Explanations, as_written: Array) -> tuple[Array, Array, Array]:
    """The rows, and pairs of columns, where a surprising cell and another odd one would each fit the other's place."""
    reach = _SWAP_FITS_WITHIN * np.sqrt(found.variance)
    odd = (np.abs(cells.z - cells.mean) > reach) & cells.judged
    # Among many odd cells, some pair would fit by chance.
    rows = np.flatnonzero((found.surprise.max(1) > FLAGGED_ABOVE) & (odd.sum(1) == 2))
    worst, x, mean, reach = found.surprise[rows].argmax(1), cells.x[rows], cells.mean[rows], reach[rows]
    low, high = (cells.unwarped(mean + side * reach) for side in (-1, 1))
    at = np.arange(len(rows)), worst
    fits = odd[rows] & (low < x[at][:, None]) & (x[at][:, None] < high)
    fits &= (low[at][:, None] < x) & (x < high[at][:, None])
    is_swap = (fits := fits & as_written).any(1) & as_written[worst]
    return rows[is_swap], worst[is_swap], fits.argmax(1)[is_swap]

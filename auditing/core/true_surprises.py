"""The marks of a surprise that is true: it continues a tail, similar rows share it, or very many do.

A *circle* is a category, a group, or the rows nearest to one. Slips strike any row alike, so most circles are surprised
as often as the table is. A few are badly fitted, and have a rate of their own.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaln

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.models.aliases import Array

NEIGHBOURS = 8
ODDS_IN_A_TAIL = 4.0
"""That a surprise which continues a tail, with no gap at all, is true."""
_TAIL_CELLS, _LEAST_INDEX = 12, 0.1
"""A tail's index, or one over its power, is learned from this many values. Ties must not make it vanish."""
_USUAL_POWER = 3
"""Of a tail of residuals. That of a Student-t with 3 degrees of freedom is about the longest in clean tables."""
_USUAL_RATE_OF_ERRORS = 0.05
"""The mean of an exponential prior."""
_BADLY_FITTED = 0.01
"""The share of circles, beforehand."""


def _outermost(distance: Array, among: Array) -> Array:
    """About a tenth of the rows, from the inside out."""
    rows = np.flatnonzero(among)
    return rows[np.argsort(distance[rows])][-(len(distance) // 10 + _TAIL_CELLS) :]


def log_tail_chance(x: Array, step: float = 0.0) -> Array:
    """For each value, the chance that a tail has a gap like the widest on the way out to it from the median.

    A tail is Pareto, with a power that is learned from the values just inside the gap. So a long tail excuses a wide
    gap, and a wall at 0 excuses none. A gap of one `step` is only rounding.
    """
    chance = np.zeros(len(x))
    if not len(x):
        return chance
    middle, spread = np.median(x), np.ptp(np.quantile(x, [0.1, 0.9])) / 2
    for distance in x - middle, middle - x:
        rows = _outermost(distance, distance >= 0)
        far, at = distance[rows] + max(spread, step, 1e-300), np.arange(1, len(rows))
        logs, first = np.log(far), np.maximum(at - 1 - _TAIL_CELLS, 0)
        sums, cells = np.cumsum(logs), at - 1 - first
        index = (sums[at - 1] - sums[first] - cells * logs[first]) / np.maximum(cells, 1)
        gaps = np.log(far[1:] / (far[:-1] + step)).clip(0) / np.maximum(index, _LEAST_INDEX)
        # The widest of many gaps is about one index wider than a single one.
        chance[rows[1:]] += np.minimum(1 - _TAIL_CELLS * np.log1p(np.maximum.accumulate(gaps) / _TAIL_CELLS), 0)
    return chance


def log_sign_chance(x: Array) -> Array:
    """For each negative value, its part of the chance that a column which can pass 0 would keep so clear of it.

    Had the column gone on, the stretch below its least other value would hold about as many as that width above it.
    """
    negative = x < 0
    if not (count := negative.sum()) or negative.all():
        return np.zeros(len(x))
    chance = bdtr(count, (x < 2 * x[~negative].min()).sum(), 0.5)
    return negative * np.log(max(chance, 1e-300)) / count


def share_in_a_tail(residuals: Array, x: Array) -> Array:
    """Of the residuals as far out as each, the share that a tail could hold. It falls as a power.

    Cells with one value `x` count once, since true values heap at round numbers.
    """
    share = np.ones(len(residuals))
    for distance in residuals, -residuals:
        if len(rows := _outermost(distance, distance > 1)):
            held = len(rows) * (distance[rows[0]] / distance[rows]) ** _USUAL_POWER
            beyond = np.cumsum(~pd.Series(x[rows][::-1]).duplicated().to_numpy())[::-1]
            share[rows] = np.minimum.accumulate((held / beyond).clip(max=1))
    return share


def odds_of_a_second_kind(rate: float) -> float:
    """Against errors, where this share of all rows is surprising. Errors are few, and a second kind has any share."""
    return _USUAL_RATE_OF_ERRORS * np.expm1(rate / _USUAL_RATE_OF_ERRORS)


def rate_in_a_circle(surprised: Array, others: Array | int, usual: Array | float) -> Array:
    """Of true surprises, from how many of the circle's other rows are surprising, and the table's `usual` share."""
    calm, usual = np.maximum(others - surprised, 0), np.clip(usual, 1e-6, 0.5)
    log_ratio = betaln(1 + surprised, 1 + calm) - surprised * np.log(usual) - calm * np.log1p(-usual)
    return posterior_proba(_BADLY_FITTED, log_ratio) * np.maximum(surprised / (others + 1) - usual, 0)


def rate_in_categories(surprise: Array, judged: Array, rows: Array, circles: Iterable[Array]) -> Array:
    """For each of `rows`, the highest among its circles. `surprise` is a probability, and a circle is −1 for none."""
    rate, usual = np.zeros(len(rows)), surprise.sum() / max(judged.sum(), 1)
    for codes in circles:
        surprised, others = (np.bincount(codes + 1, one)[codes[rows] + 1] - one[rows] for one in (surprise, judged))
        rate = np.maximum(rate, rate_in_a_circle(surprised, others, usual) * (codes[rows] >= 0))
    return rate

"""Errors are independent, so a surprise that similar rows share is a pattern that the model lacks, not an error."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from inlier.auditing.core.bayes_rule import learn_rate, posterior_proba
from inlier.auditing.core.ledger import Field
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.models.aliases import Array

_NEIGHBOURS, _LEAST_DOUBTED, _MOST_COLUMNS, _AT_ONCE = 8, 4, 30, 500
_LEAST_FILLING = 3


def among_odd_neighbours(predicted: PredictedNumbers, codes: Array, place: int, proba: Array, sample: Array) -> Array:
    """For each cell of a column, the probability that it is odd in the way that is usual for rows like its own.

    If cells slip at random, the rows nearest to a slipped one have slipped no more often than others.
    """
    found, sides = np.zeros(len(proba)), np.sign(predicted.z[:, place] - predicted.mean[:, place])
    sides *= proba > SETTINGS.doubtful_above
    rows = np.flatnonzero(sides)
    if np.count_nonzero(sides[sample]) < _LEAST_DOUBTED or len(sample) < 4 * _NEIGHBOURS:
        return found
    z = predicted.z[sample].clip(-4, 4)
    others = [at for at in np.argsort(-np.abs(z[:, place] @ z)) if at != place][:_MOST_COLUMNS]
    if not others and not codes.shape[1]:
        return found
    z, alike = z[:, others].astype(np.float32), []
    for part in np.array_split(rows, len(rows) // _AT_ONCE + 1):
        distance = (z**2).sum(1) - 2 * predicted.z[part][:, others].clip(-4, 4).astype(np.float32) @ z.T
        for column in codes.T[:_MOST_COLUMNS]:
            distance += np.float32(2) * (column[part, None] != column[sample])
        distance[part[:, None] == sample] = np.inf
        nearest = sample[np.argpartition(distance, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]]
        alike.append((sides[nearest] == sides[part, None]).sum(1))
    counts = np.concatenate(alike)
    chance = np.where(sides[rows] > 0, (sides[sample] > 0).mean(), (sides[sample] < 0).mean()).clip(1e-4)
    log_ratio = np.where(counts > 0, -np.log(_NEIGHBOURS) - binom.logpmf(counts, _NEIGHBOURS, chance), -3.0)
    share = learn_rate(log_ratio, SETTINGS.pattern_prior, SETTINGS.pattern_prior_cells, 0.95)
    found[rows] = posterior_proba(share, log_ratio)
    return found


def set_by_a_category(column: Field, proba: Array, categorical: list[Field]) -> Array:
    """The doubted cells whose value is rare overall but common in their category, such as a route's length."""
    found, rows = np.zeros(len(proba), bool), np.flatnonzero(proba > SETTINGS.doubtful_above)
    sizes = np.bincount(column.codes + 1)
    values = np.unique(column.codes[rows])
    values = values[(values >= 0) & (sizes[values + 1] > 1) & (sizes[values + 1] < len(proba) / 10)]
    rows = np.flatnonzero(np.isin(column.codes, values))
    for category in categorical if len(rows) else ():
        codes = category.codes[rows] + 1
        pairs = pd.factorize(codes.astype(np.int64) * len(sizes) + column.codes[rows])[0]
        shared = np.bincount(pairs)[pairs]
        found[rows] |= (shared >= np.maximum(2, 0.3 * np.bincount(category.codes + 1)[codes])) & (codes > 0)
    return found


def filling_a_category(proba: Array, categorical: list[Field]) -> Array:
    """The cells of any category in which most cells are doubted. That category has a level of its own."""
    found, doubted = np.zeros(len(proba), bool), proba > SETTINGS.doubtful_above
    for category in categorical if doubted.sum() >= _LEAST_FILLING else ():
        codes = category.codes + 1
        counts = np.bincount(codes, doubted)
        found |= (counts >= np.maximum(_LEAST_FILLING, 0.75 * np.bincount(codes)))[codes] & (codes > 0)
    return found


def share_in_a_long_tail(column: Field, proba: Array) -> Array:
    """A factor on each probability. Of k similar counts in a skewed column's tail at most one is wrong, so 1/k."""
    share, x = np.ones(len(proba)), column.x
    if column.kind != "count":
        return share
    if np.nanmedian(x) > SETTINGS.small_count:  # A score with a ceiling.
        x = np.nanquantile(x, 0.995) - x
    known = np.sort(x[~np.isnan(x)])
    if known[len(known) // 2] <= SETTINGS.small_count:
        tail = known[known > max(np.quantile(known, 0.9), 1)]
        end = tail[np.argmax(np.append(tail[1:] > 2 * tail[:-1], True))] if len(tail) else 0
        rows = np.flatnonzero((x >= tail[0]) & (x <= end)) if len(tail) else np.zeros(0, int)
        band = np.searchsorted(tail, 1.5 * x[rows], "right") - np.searchsorted(tail, x[rows] / 1.5)
        share[rows] = 1 / band
    return share

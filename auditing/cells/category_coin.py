"""The probability that each categorical cell is wrong.

A category can be told from an error only where the other columns all but dictate it. So the rows are grouped by the
category that a forest, out of bag, is sure of. A group either follows a rule, and its exceptions are errors at a rate
of a percent or two, or follows a tendency, and has exceptions at any rate. Their number says which.
"""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.patterns import log_ratio_of_a_rule
from inlier.auditing.predictors.categories import LEAST_EXAMPLES, SURE, PredictedCategories
from inlier.models.aliases import Array

_RATE = 0.0005
"""Of errors outside any rule. The data cannot tell it, so it is fixed, and only ranks the cells."""


class CategoryPosterior(NamedTuple):
    proba: Array
    expected: Array
    log_lift: Array
    """The log of how much likelier the rest of the row makes the cell's category."""


def category_posterior(codes: Array, predictions: list[PredictedCategories]) -> CategoryPosterior:
    proba, log_lift, expected = np.zeros(codes.shape), np.zeros(codes.shape), codes.copy()
    for column in predictions:
        at = column.present, column.place
        proba[at], expected[at], log_lift[at] = _column_posterior(codes[at], column)
    # Cells that contradict each other share one coin.
    odds = (proba / (1 - np.minimum(proba, 0.999))) ** 2
    worst = proba.max(1, initial=0, keepdims=True)
    shared = worst * odds / np.maximum(odds.sum(1, keepdims=True), 1e-300)
    return CategoryPosterior(np.minimum(proba, shared), expected, log_lift)


def _column_posterior(codes: Array, column: PredictedCategories) -> CategoryPosterior:
    counts, expected, own = np.bincount(codes), column.expected, column.own
    margin, sure = counts / len(codes), column.confidence >= SURE
    # A category that is not predicted where it does belong, such as a rare one, is an exception everywhere.
    recall = np.bincount(codes, own) / np.maximum(counts, 1)
    learnable = np.minimum(2 * recall, 1) ** 2 * (counts >= LEAST_EXAMPLES)
    lift = 0.1 + 0.9 * own / margin[codes]  # A forest's zero is not an impossibility.
    proba = posterior_proba(_RATE, -np.log(lift))
    prior = float(np.clip(sure.mean() ** 8, 0.05, 0.9))  # Rules are likelier where nearly every row is sure.
    for level in np.unique(expected[sure]):
        group = sure & (expected == level)
        exception = group & (codes != level)
        if exception.any():
            chance = float(1 - margin[level])
            rule = posterior_proba(prior, log_ratio_of_a_rule(group.sum(), exception.sum(), chance))
            # An exception is wrong if there is a rule, the forest knows its category, and no finer rule allows it.
            proba[exception] = np.maximum(proba[exception], rule * learnable[codes[exception]] * (1 - own[exception]))
    # For junk rows, the forest counts only as far as it beats the margin out of bag. Its noise would pass for junk.
    trust = max(np.linspace(0, 0.9, 10), key=lambda share: np.log1p(share * (own / margin[codes] - 1)).sum())
    return CategoryPosterior(proba, expected, np.log1p(trust * (own / margin[codes] - 1)))

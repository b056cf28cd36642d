"""The probability that each categorical cell is wrong.

    an error          comes at one small rate in any row, however sure the forest is
    a true exception  comes as often as the square of the forest's doubt, out of bag

The data cannot tell errors from a tendency's exceptions, so the rate is fixed. A forest is never quite sure, and the
more of a column it gets wrong, the less its sureness means. So a category is flagged only where the other columns all
but dictate it.
"""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.bayes_rule import DOUBTFUL_ABOVE
from inlier.auditing.core.true_surprises import NEIGHBOURS, rate_in_a_circle
from inlier.auditing.predictors.categories import LEAST_EXAMPLES, PredictedCategories
from inlier.auditing.predictors.neighbours import nearest_rows
from inlier.auditing.predictors.rows import RowPredictions
from inlier.models.aliases import Array

_RATE = 0.004
_VERY_SURE = 0.95
"""Exceptions in such rows, beyond what errors would give, show how far the forest overrates itself."""


class CategoryPosterior(NamedTuple):
    proba: Array
    expected: Array
    log_lift: Array
    """The log of how much likelier the rest of the row makes the cell's category."""


def category_posterior(predicted: RowPredictions) -> CategoryPosterior:
    codes = predicted.codes
    proba, log_lift, expected = np.zeros(codes.shape), np.zeros(codes.shape), codes.copy()
    for column in predicted.forests:
        at = column.present, column.place
        proba[at], expected[at], log_lift[at] = _column_posterior(codes[at], column)
        proba[:, column.place] /= 1 + _odds_of_a_pattern(predicted, column, proba[:, column.place])
    # Cells that contradict each other share one coin.
    odds = (proba / (1 - np.minimum(proba, 0.999))) ** 2
    worst = proba.max(1, initial=0, keepdims=True)
    shared = worst * odds / np.maximum(odds.sum(1, keepdims=True), 1e-300)
    return CategoryPosterior(np.minimum(proba, shared), expected, log_lift)


def _column_posterior(codes: Array, column: PredictedCategories) -> CategoryPosterior:
    counts, own, exception = np.bincount(codes), column.own, codes != column.expected
    margin = counts[codes] / len(codes)
    # A category that is not predicted where it does belong, such as a rare one, is an exception everywhere.
    missed = np.where(counts >= LEAST_EXAMPLES, np.bincount(codes, exception) / np.maximum(counts, 1), 1)[codes]
    sure = column.confidence >= _VERY_SURE
    beyond_errors = max((exception[sure].sum() - 1) / max(sure.sum(), 1) - _RATE, 0)
    doubt = (1 - column.confidence) ** 2 + exception.mean() ** 2 + beyond_errors
    wrong = exception * _RATE / (_RATE + doubt) * (1 - missed**2)
    # For junk rows, the forest counts only as far as it beats the margin out of bag. Its noise would pass for junk.
    trust = max(np.linspace(0, 0.9, 10), key=lambda share: np.log1p(share * (own / margin - 1)).sum())
    return CategoryPosterior(wrong, column.expected, np.log1p(trust * (own / margin - 1)))


def _odds_of_a_pattern(predicted: RowPredictions, column: PredictedCategories, proba: Array) -> Array:
    """Against an error, from the exceptions among the nearest rows."""
    odds, exception = np.zeros(len(proba)), np.zeros(len(proba))
    exception[column.present] = predicted.codes[column.present, column.place] != column.expected
    rows, among = np.flatnonzero(proba > DOUBTFUL_ABOVE), predicted.trained[column.present[predicted.trained]]
    if len(rows) and len(among) >= 4 * NEIGHBOURS:
        z = predicted.cells.z if predicted.cells else predicted.numbers
        near = nearest_rows(z, np.delete(predicted.codes, column.place, axis=1), rows, among, NEIGHBOURS)
        usual = proba.mean()
        odds[rows] = rate_in_a_circle(exception[near].sum(1), NEIGHBOURS, usual) / usual
    return odds

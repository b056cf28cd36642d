"""Run the rules, predictors and coins of cells and rows, in such an order that each fault counts once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from inlier.auditing.coins.categories import category_posterior
from inlier.auditing.coins.numbers import number_posterior
from inlier.auditing.core.bayes_rule import against_the_bulk, learn_rate
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors import row_distances
from inlier.auditing.predictors.categories import predict_categories
from inlier.auditing.predictors.numbers import NumberPredictor, PredictedNumbers
from inlier.auditing.predictors.series import Series
from inlier.auditing.rules.stand_ins import stand_in_proba
from inlier.auditing.rules.structural_cells import find_structural_cells
from inlier.models.aliases import Array


class Context(NamedTuple):
    """What is known of the table beside its cells."""

    learned: Array
    """A mask of the rows to learn from."""
    series: Series | None
    varies: Array
    """The numeric columns that may change along a series."""
    predictable: Array
    """The categorical columns that no rule has judged already."""
    as_written: Array
    """The numbers as written, since a code such as 999 cannot be recognised after a change of scale."""
    smooth: Array
    """The numeric columns in which a gap above 0 means something."""


class TablePosterior(NamedTuple):
    """A cell's probability is given that its row is not junk. Missing cells have 0, and an expected value too."""

    number_proba: Array
    expected_numbers: Array
    is_stand_in: Array
    category_proba: Array
    expected_codes: Array
    row_proba: Array
    far: Array
    """Rows in a group apart from the rest, which may as well be a population of its own as junk."""
    split: Array
    """The numeric columns that fall into groups, none of which is flagged."""
    predicted: PredictedNumbers | None
    variance: Array
    leading: dict[int, Array]
    """For each predicted categorical column, the columns that told most: places among the codes, then the numbers."""


def table_posterior(
    numbers: Array, codes: Array, context: Context, rng: np.random.Generator, step: Callable[[str], None]
) -> TablePosterior:
    """`numbers` are NaN where missing and `codes` are −1. Either may have no columns; each column has a value."""
    rows = len(numbers)
    most = max(SETTINGS.number_rows, 20 * numbers.shape[1])
    trained = np.sort(rng.permutation(np.flatnonzero(context.learned))[:most])
    step("screening the numbers")
    stand_in = stand_in_proba(context.as_written, codes) * (context.smooth | (context.as_written != 0))
    if not context.learned.all():
        stand_in *= ~_common_in(context.as_written, context.learned)
    is_stand_in = stand_in > SETTINGS.flagged_above
    numbers = np.where(is_stand_in, np.nan, numbers)
    structural = find_structural_cells(numbers, codes)
    numeric = NumberPredictor(numbers, structural, context.learned, trained) if numbers.shape[1] else None
    tidy, written = numeric.tidied() if numeric else (numbers, numbers)
    written = np.where(np.isnan(numbers), tidy, written)
    forests = predict_categories(codes, tidy, written, context.predictable, context.learned, rng, step)
    categories = category_posterior(codes, forests)
    # The categorical columns' log ratios are not independent, so their sum is halved.
    scrambled, remote = -categories.log_lift.sum(1) / 2, np.full(rows, -np.inf)
    proba, expected, far = stand_in, numbers, np.zeros(rows, bool)
    split, predicted, variance = np.zeros(numbers.shape[1], bool), None, numbers
    if numeric:
        step("predicting the numbers")
        repaired = np.where(categories.proba > SETTINGS.flagged_above, categories.expected, codes)
        predicted = numeric.predict(repaired, rng)
        if context.series:
            predicted = predicted.along(context.series, context.varies, context.learned)
        proba, expected, variance, of_numbers = number_posterior(predicted, trained)
        too_many = np.maximum(SETTINGS.most_flagged_share * (~np.isnan(numbers)).sum(0), 10)
        split = (proba > SETTINGS.flagged_above).sum(0) > too_many
        proba, scrambled = np.maximum(proba * ~split, stand_in), scrambled + of_numbers
        # A row is not remote for a cell or two that are already flagged.
        flagged = (proba > SETTINGS.flagged_above) & (proba >= np.sort(proba, axis=1)[:, -min(2, proba.shape[1]), None])
        filled = np.where(flagged | np.isnan(numbers) | split, expected, numbers)
        distances = row_distances.log_distances(filled, trained)
        remote, far = row_distances.log_remoteness(distances, numbers.shape[1]), row_distances.far_group(distances)
    if context.series and np.ptp(context.series.group):
        scrambled, remote = (_beyond_its_group(ratio, context.series.group) for ratio in (scrambled, remote))
    row_proba = _junk_proba(scrambled, remote, numbers.shape[1] + codes.shape[1])
    leading = {column.place: column.leading for column in forests}
    of_categories = categories.proba, categories.expected
    return TablePosterior(
        proba, expected, is_stand_in, *of_categories, row_proba, far, split, predicted, variance, leading
    )


def _common_in(numbers: Array, trusted: Array) -> Array:
    """The cells whose value is common in the reference table, and so is taken to be right."""
    common = np.zeros(numbers.shape, bool)
    for place, column in enumerate(numbers.T):
        values, counts = np.unique(column[trusted], return_counts=True)
        common[:, place] = np.isin(column, values[counts >= SETTINGS.least_examples])
    return common


def _beyond_its_group(log_ratio: Array, group: Array) -> Array:
    """If most of a group's rows are unusual, put that down to the group, and do not call each row junk."""
    grouped = pd.Series(log_ratio).groupby(group)
    usual = grouped.transform("median").where((grouped.transform("size") > 2) & (group >= 0), 0)
    return log_ratio - usual.clip(lower=0).to_numpy()


def _junk_proba(log_scrambled: Array, log_remote: Array, columns: int) -> Array:
    """A junk row is scrambled, at a rate that is learned, or from elsewhere. Each has a log likelihood ratio."""
    log_remote = log_remote + logit(min(SETTINGS.junk_rate, SETTINGS.most_remote_rows / len(log_remote)))
    if columns < SETTINGS.least_columns_for_junk:
        # The row is good, or junk, or has a bad cell that puts it just as far away.
        either = 1 + SETTINGS.bad_cells_a_junk_row
        return expit(log_remote + np.log(either)) / either
    log_scrambled = against_the_bulk(log_scrambled)
    rate = learn_rate(log_scrambled, SETTINGS.junk_rate, SETTINGS.junk_prior_rows, SETTINGS.most_junk)
    return expit(np.logaddexp(logit(rate) + log_scrambled, log_remote))

"""Run the rules, predictors and coins of cells and rows, in such an order that each fault counts once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inlier.inference.auditing.coins.categories import category_posterior
from inlier.inference.auditing.coins.exceptions import stand_in_proba
from inlier.inference.auditing.coins.numbers import number_posterior
from inlier.inference.auditing.coins.rows import junk_proba
from inlier.inference.auditing.predictors import row_distances
from inlier.inference.auditing.predictors.categories import predict_categories
from inlier.inference.auditing.predictors.numbers import NumberPredictor
from inlier.inference.auditing.rules.structural_cells import find_structural_cells
from inlier.inference.auditing.settings import SETTINGS
from inlier.models.aliases import Array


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


def table_posterior(
    numbers: Array, codes: Array, rng: np.random.Generator, step: Callable[[str], None]
) -> TablePosterior:
    """`numbers` are NaN where missing and `codes` are −1. Either may have no columns; each column has a value."""
    rows = len(numbers)
    trained = np.sort(rng.permutation(rows)[: max(SETTINGS.number_rows, 20 * numbers.shape[1])])
    step("screening the numbers")
    stand_in = stand_in_proba(numbers, codes)
    is_stand_in = stand_in > SETTINGS.flagged_above
    numbers = np.where(is_stand_in, np.nan, numbers)
    numeric = NumberPredictor(numbers, find_structural_cells(numbers, codes), trained) if numbers.shape[1] else None
    forests = predict_categories(codes, numeric.tidied() if numeric else numbers, rng, step)
    categories = category_posterior(codes, forests)
    # Each category's lift counts again what the others' already have, so half of their sum is taken.
    scrambled, remote = -categories.log_lift.sum(1) / 2, np.full(rows, -np.inf)
    proba, expected, far = stand_in, numbers, np.zeros(rows, bool)
    split = np.zeros(numbers.shape[1], bool)
    if numeric:
        step("predicting the numbers")
        repaired = np.where(categories.proba > SETTINGS.flagged_above, categories.expected, codes)
        proba, expected, of_numbers = number_posterior(numeric.predict(repaired, rng), trained)
        split = (proba > SETTINGS.flagged_above).sum(0) > np.maximum(
            SETTINGS.most_flagged_share * (~np.isnan(numbers)).sum(0), 10
        )
        proba, scrambled = np.maximum(proba * ~split, stand_in), scrambled + of_numbers
        # A row is not remote for a cell or two that are already flagged.
        flagged = (proba > SETTINGS.flagged_above) & (proba >= np.sort(proba, axis=1)[:, -min(2, proba.shape[1]), None])
        filled = np.where(flagged | np.isnan(numbers) | split, expected, numbers)
        distances = row_distances.log_distances(filled, trained)
        remote, far = row_distances.log_remoteness(distances, numbers.shape[1]), row_distances.far_group(distances)
    row_proba = junk_proba(scrambled, remote, numbers.shape[1] + codes.shape[1])
    return TablePosterior(proba, expected, is_stand_in, categories.proba, categories.expected, row_proba, far, split)

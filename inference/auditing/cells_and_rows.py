"""Judge every cell against the rest of its row, and every row as a whole, so that each fault is blamed once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inlier.inference.auditing import junk_rows
from inlier.inference.auditing.categories import judge_categories
from inlier.inference.auditing.numbers import Numbers
from inlier.inference.auditing.stand_ins import find_stand_ins
from inlier.inference.auditing.vouching import vouched_for
from inlier.models.aliases import Array

_ROWS_TO_TRAIN_ON = 6_000
_MOST_BLAMED = 0.3
"""With more of a column at odds with the model, there is no telling which part is the wrong one."""


class Judgement(NamedTuple):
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
    """The numeric columns that fall into groups, none of which is blamed."""


def judge_cells_and_rows(
    numbers: Array, codes: Array, rng: np.random.Generator, step: Callable[[str], None]
) -> Judgement:
    """`numbers` are NaN where missing and `codes` are −1. Either may have no columns; each column has a value."""
    rows = len(numbers)
    trained = np.sort(rng.permutation(rows)[: max(_ROWS_TO_TRAIN_ON, 20 * numbers.shape[1])])
    step("screening the numbers")
    stand_in = find_stand_ins(numbers, codes)
    numbers = np.where(stand_in > 0, np.nan, numbers)
    numeric = Numbers(numbers, vouched_for(numbers, codes), trained) if numbers.shape[1] else None
    categories = judge_categories(codes, numeric.tidied() if numeric else numbers, rng, step)
    # Each category's lift counts again what the others' already have, so half of their sum is taken.
    scrambled, remote = -categories.log_lift.sum(1) / 2, np.full(rows, -np.inf)
    proba, expected, far = stand_in, numbers, np.zeros(rows, bool)
    split = np.zeros(numbers.shape[1], bool)
    if numeric:
        step("judging the numbers and the rows")
        proba, expected, of_numbers = numeric.judge(np.where(categories.proba > 0.5, categories.expected, codes), rng)
        split = (proba > 0.5).sum(0) > np.maximum(_MOST_BLAMED * (~np.isnan(numbers)).sum(0), 10)
        proba, scrambled = np.maximum(proba * ~split, stand_in), scrambled + of_numbers
        # A row is not remote for a cell or two that are already blamed.
        blamed = (proba > 0.5) & (proba >= np.sort(proba, axis=1)[:, -min(2, proba.shape[1]), None])
        distances = junk_rows.log_distances(np.where(blamed | np.isnan(numbers) | split, expected, numbers), trained)
        remote, far = junk_rows.log_remoteness(distances, numbers.shape[1]), junk_rows.far_group(distances)
    row_proba = junk_rows.junk_proba(scrambled, remote, numbers.shape[1] + codes.shape[1])
    return Judgement(proba, expected, stand_in > 0, categories.proba, categories.expected, row_proba, far, split)

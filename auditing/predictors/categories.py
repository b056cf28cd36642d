"""What each categorical cell should be, by a forest on the rest of its row, out of bag."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier

from inlier.models.aliases import Array

LEAST_EXAMPLES = 5
"""A forest cannot learn where a rarer category belongs."""
_SURE = 0.85
_MOST_LEVELS = 60
"""A column with more is not predicted, since every node of a forest keeps a value for each."""
_ROWS_A_TREE = 4000
_MOST_PREDICTORS = 40


class PredictedCategories(NamedTuple):
    """Of one column, in the rows where it is `present`."""

    place: int
    present: Array
    expected: Array
    confidence: Array
    """The probability of the expected category."""
    own: Array
    """The probability of the cell's own category."""
    leading: Array
    """The places of the columns that the forest leans on most."""

    @property
    def is_contradicted(self) -> Array:
        return (self.confidence >= _SURE) & (self.own <= 1 - _SURE)


def _out_of_bag(predictors: Array, written: Array, codes: Array, learned: Array, seed: int) -> tuple[Array, Array]:
    """The probabilities, and each predictor's importance."""
    small = learned.sum() <= _ROWS_A_TREE
    forest = RandomForestClassifier(
        n_estimators=50 if small else 24,
        min_samples_leaf=2,
        max_features=min(predictors.shape[1], max(4, min(predictors.shape[1], _MOST_PREDICTORS) // 2)),
        max_samples=None if small else _ROWS_A_TREE,
        oob_score=True,
        random_state=seed,
    )
    forest.fit(predictors[learned], codes[learned])
    proba = np.zeros((len(codes), codes.max() + 1))
    proba[np.ix_(learned, forest.classes_)] = np.nan_to_num(forest.oob_decision_function_)
    if not learned.all():
        proba[np.ix_(~learned, forest.classes_)] = forest.set_params(n_jobs=1).predict_proba(predictors[~learned])
    # A suspect number may be true after all, so a category stands if either reading of its row supports it.
    if len(rows := np.flatnonzero((written != predictors).any(1))):
        second = np.zeros((len(rows), proba.shape[1]))
        places = np.where(learned, np.cumsum(learned) - 1, -1)[rows]
        second[:, forest.classes_] = _by_trees_without(forest, written[rows], places)
        better = second[np.arange(len(rows)), codes[rows]] > proba[rows, codes[rows]]
        proba[rows[better]] = second[better]
    return proba, forest.feature_importances_


def _by_trees_without(forest: RandomForestClassifier, predictors: Array, places: Array) -> Array:
    """Each row's probabilities, from the trees that did not see the training row at its place."""
    votes: Any = sum(
        tree.predict_proba(predictors) * ~np.isin(places, seen)[:, None]
        for tree, seen in zip(forest.estimators_, forest.estimators_samples_, strict=True)
    )
    return votes / np.maximum(votes.sum(1, keepdims=True), 1)


def _predict_column(
    table: Array, written: Array, given: Array, place: int, learned: Array, seed: int
) -> PredictedCategories:
    present = given[:, place] >= 0
    predictors, as_written = (np.delete(own[present], place, axis=1) for own in (table, written))
    codes = table[present, place].astype(int)
    held_out, importance = _out_of_bag(predictors, as_written, codes, learned[present], seed)
    leading = np.delete(np.arange(table.shape[1]), place)[np.argsort(-importance)[:4]]
    # A forest reads a category that it has not learned as whichever has the next code, so there it says nothing.
    blind = np.bincount(codes, learned[present])[codes] == 0
    if leading[0] < given.shape[1]:
        telling = given[present, leading[0]] + 1
        blind |= (np.bincount(telling)[telling] < LEAST_EXAMPLES) | (telling == 0)
    held_out[blind] = np.bincount(codes) / len(codes)
    own = held_out[np.arange(len(codes)), codes]
    return PredictedCategories(place, present, held_out.argmax(1), held_out.max(1) * ~blind, own, leading)


def predict_categories(
    codes: Array,
    filled: Array,
    numbers: Array,
    written: Array,
    wanted: Array,
    learned: Array,
    rng: np.random.Generator,
    step: Callable[[str], None],
) -> list[PredictedCategories]:
    """`codes` are −1 where missing, and `filled` has guesses. `numbers` lack their worst cells; `written` has them."""
    table, written = (np.column_stack([filled, own]).astype(np.float32) for own in (numbers, written))
    sizes, highest = (codes[learned] >= 0).sum(0), codes.max(0)
    learnable = (highest > 0) & (highest < _MOST_LEVELS) & (sizes >= 2 * LEAST_EXAMPLES)
    places = np.flatnonzero(wanted & learnable & (table.shape[1] > 1))
    jobs = [delayed(_predict_column)(table, written, codes, at, learned, int(rng.integers(2**31))) for at in places]
    step("predicting the categories")
    columns = []
    # The forests warn of many classes, and of a row that was in every bag.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for column in Parallel(return_as="generator")(jobs):
            columns.append(column)
            step(f"predicting the categories, {column.place + 1} of {codes.shape[1]} done")
    return columns

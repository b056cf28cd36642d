"""Judge a categorical cell against the rest of its row.

A category can be told from an error only where the other columns all but dictate it. So the rows are grouped by the
category that a forest, out of bag, is sure of. A group either follows a rule, and its exceptions are errors at a rate
of a percent or two, or follows a tendency, and has exceptions at any rate. Their number says which.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit, logit, logsumexp
from sklearn.ensemble import RandomForestClassifier

from inlier.models.aliases import Array

MOST_JUDGED_LEVELS = 60
_SURE = 0.85
_TYPICAL_ERROR_RATE = 0.015
_LEAST_EXAMPLES = 5
_ROWS_A_TREE = 4000
_MOST_PREDICTORS = 40
_RATES = np.geomspace(1e-5, 1, 200)


class JudgedCategories(NamedTuple):
    proba: Array
    expected: Array
    log_lift: Array
    """The log of how much likelier the rest of the row makes the cell's category."""


def _out_of_bag(predictors: Array, codes: Array, levels: int, seed: int) -> Array:
    small = len(codes) <= _ROWS_A_TREE
    forest = RandomForestClassifier(
        n_estimators=50 if small else 24,
        min_samples_leaf=2,
        max_features=min(predictors.shape[1], max(4, min(predictors.shape[1], _MOST_PREDICTORS) // 2)),
        max_samples=None if small else _ROWS_A_TREE,
        oob_score=True,
        random_state=seed,
    )
    forest.fit(predictors, codes)
    proba = np.zeros((len(codes), levels))
    proba[:, forest.classes_] = np.nan_to_num(forest.oob_decision_function_)
    return proba


def _rule_proba(rows: int, exceptions: int, chance: float, prior: float) -> float:
    """`chance` is how often a category drawn from the column's margin is an exception."""
    log_likelihood = exceptions * np.log(_RATES * chance) + (rows - exceptions) * np.log1p(-_RATES * chance)
    as_tendency = log_likelihood + np.log(_RATES)  # The grid is even in the log of the rate.
    as_rule = as_tendency - _RATES / _TYPICAL_ERROR_RATE - np.log(_TYPICAL_ERROR_RATE)
    return float(expit(logit(prior) + logsumexp(as_rule) - logsumexp(as_tendency)))


def _judge_column(table: Array, place: int, seed: int) -> tuple[Array, Array, Array]:
    """For the rows where the column is present."""
    present = table[:, place] >= 0
    predictors, codes = np.delete(table[present], place, axis=1), table[present, place].astype(int)
    counts = np.bincount(codes)
    margin, held_out = counts / len(codes), _out_of_bag(predictors, codes, len(counts), seed)
    expected, own = held_out.argmax(1), held_out[np.arange(len(codes)), codes]
    sure = held_out.max(1) >= _SURE
    # A category that is not predicted where it does belong, such as a rare one, is an exception everywhere.
    recall = np.bincount(codes, own) / np.maximum(counts, 1)
    learnable = np.minimum(2 * recall, 1) ** 2 * (counts >= _LEAST_EXAMPLES)
    lift = 0.1 + 0.9 * own / margin[codes]
    proba = 0.0005 / lift
    prior = float(np.clip(sure.mean() ** 8, 0.05, 0.9))
    for level in np.unique(expected[sure]):
        group = sure & (expected == level)
        exception = group & (codes != level)
        if exception.any():
            rule = _rule_proba(group.sum(), exception.sum(), 1 - margin[level], prior)
            proba[exception] = np.maximum(proba[exception], rule * learnable[codes[exception]] * (1 - own[exception]))
    return proba, expected, np.log(lift)


def judge_categories(
    codes: Array, numbers: Array, rng: np.random.Generator, step: Callable[[str], None]
) -> JudgedCategories:
    """`codes` are −1 where missing. `numbers` have no gaps, and have had their worst cells replaced."""
    proba, log_lift, expected = np.zeros(codes.shape), np.zeros(codes.shape), codes.copy()
    table = np.column_stack([codes, numbers]).astype(np.float32)
    present, highest = codes >= 0, codes.max(0)
    judgeable = (highest > 0) & (highest < MOST_JUDGED_LEVELS) & (present.sum(0) >= 2 * _LEAST_EXAMPLES)
    places = np.flatnonzero(judgeable & (table.shape[1] > 1))
    jobs = [delayed(_judge_column)(table, place, int(rng.integers(2**31))) for place in places]
    step("judging the categories")
    # The forests warn of many classes, and of a row that was in every bag.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for judged, place in zip(Parallel(return_as="generator")(jobs), places, strict=True):
            at = present[:, place], place
            proba[at], expected[at], log_lift[at] = judged
            step(f"judging the categories, {place + 1} of {codes.shape[1]} done")
    # Cells that contradict each other share one blame.
    odds = (proba / (1 - np.minimum(proba, 0.999))) ** 2
    worst = proba.max(1, initial=0, keepdims=True)
    return JudgedCategories(
        np.minimum(proba, worst * odds / np.maximum(odds.sum(1, keepdims=True), 1e-300) + 0.02), expected, log_lift
    )

"""How models would score on the true classes of a test set, some of whose labels are wrong.

One noise model pools all the models, so each is scored against the same draws of the true classes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from inlier.inference.label_noise.posterior import SHARED_ERROR, LabelClasses, PooledProba
from inlier.inference.label_noise.rates import prior_rates
from inlier.models.aliases import Array

DRAWS = (300, 2_000)
"""The least and the most. A larger test set gets fewer."""
ROWS_DRAWN = 50_000_000
TRUE_EXCEPTIONS = (0.4, 0.025)
"""Gamma, by shape and scale: the share of rows whose class nothing foretells. They look just like wrong labels."""


class TrueScores(NamedTuple):
    """The metrics are the accuracy, then each class's precision, then each class's recall."""

    as_given: Array
    """As (model, metric)."""
    on_these_rows: Array
    """As (draw, model, metric)."""
    on_new_rows: Array
    """Likewise, with the doubt that comes of having only so many rows."""
    worth_checking: Array
    """For each row, how unsure it is which models were right."""


def true_scores(labels: Array, checked: Array, probabilities: Sequence[Array], rng: np.random.Generator) -> TrueScores:
    """`checked` has the true class where someone has looked it up, and -1 elsewhere. No label is blank."""
    rows, classes = probabilities[0].shape
    predicted = np.array([proba.argmax(1) for proba in probabilities])
    draws = int(np.clip(ROWS_DRAWN // predicted.size, *DRAWS))
    on_these, on_new, rights, totals = [], [], np.zeros(predicted.shape), np.zeros(rows)
    for true in _true_classes(LabelClasses.of(labels, classes, checked=checked), probabilities, draws, rng):
        true = np.where(checked < 0, true, checked)
        on_these.append(_ratios(*_counts(predicted, true, classes, np.ones(rows))))
        # The Bayesian bootstrap, with Jeffreys' half a row each way, so that five right of five is no certainty.
        right, total = _counts(predicted, true, classes, rng.standard_exponential((rows,)))
        more_right, more_wrong = rng.gamma(0.5, size=(2, right.shape[1]))
        on_new.append(np.where(total > 0, (right + more_right) / (total + more_right + more_wrong), np.nan))
        rights += predicted == true
        totals += (predicted == true).mean(0) ** 2
    rights /= draws
    of_each, of_all = (rights * (1 - rights)).mean(0), totals / draws - rights.mean(0) ** 2
    # What the models do not share decides which is best, so it counts again, as much as the variance of a
    # difference between two of them.
    worth_checking = of_each + 4 * (of_each - of_all)
    as_given = _ratios(*_counts(predicted, labels, classes, np.ones(rows)))
    return TrueScores(as_given, np.array(on_these), np.array(on_new), worth_checking)


def _counts(predicted: Array, true: Array, classes: int, weights: Array) -> tuple[Array, Array]:
    """Each metric's numerator and denominator, as (model, metric)."""
    hits = np.array([np.bincount(true, weights * (one == true), classes) for one in predicted])
    called = np.array([np.bincount(one, weights, classes) for one in predicted])
    present = np.broadcast_to(np.bincount(true, weights, classes), hits.shape)
    return np.column_stack([hits.sum(1), hits, hits]), np.column_stack([called.sum(1), called, present])


def _ratios(right: Array, total: Array) -> Array:
    return np.divide(right, total, out=np.full(right.shape, np.nan), where=total > 0)


def _true_classes(
    classes: LabelClasses, probabilities: Sequence[Array], draws: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Draws of every row's true class. A label whose class is too small to learn is taken as it is."""
    given = classes.given
    if len(classes.learned) < 2:  # Nothing can be learned, so any label may be any other.
        for rate in prior_rates(draws, rng):
            yield (given + (rng.random(len(given)) < rate) * rng.integers(1, classes.total, len(given))) % classes.total
        return
    pooled, judged = PooledProba(classes, probabilities, rng, of_test_set=True), np.flatnonzero(classes.codes >= 0)
    codes, (settings, mass) = classes.codes[judged], pooled.posterior
    chunks = np.array_split(judged, -(-len(judged) // classes.rows_at_once))
    for noise, count in zip(settings, np.diff(np.rint(draws * np.r_[0, mass.cumsum()])).astype(int), strict=True):
        if not count:
            continue
        others = np.hstack([noise.after_label(pooled.scores(rows), classes.codes[rows]) for rows in chunks])
        others[codes, np.arange(len(codes))] = 0
        others = others.cumsum(0)
        log_odds = logit(others[-1].clip(0, 1))
        for _ in range(count):
            # The setting is itself a guess, so its odds are off for all rows together, and for each label's rows.
            errors = SHARED_ERROR * (rng.normal() + rng.normal(size=len(others)))
            proba = expit(log_odds + errors[codes])
            proba *= max(0, 1 - rng.gamma(*TRUE_EXCEPTIONS) / (proba.mean() + 1e-12))
            wrong = np.flatnonzero(rng.random(len(codes)) < proba)
            instead = (others[:, wrong] < rng.random(len(wrong)) * others[-1, wrong]).sum(0)
            true = given.copy()
            true[judged[wrong]] = classes.learned[instead]
            yield true

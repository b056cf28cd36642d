"""The classifiers that are pooled. Each scores every row without having seen its label."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import inv
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from inlier.auditing.labels.label_features import Views
from inlier.estimators.classifier import Classifier
from inlier.estimators.discriminant import LDA, QDA
from inlier.estimators.logistic import LogisticRegression
from inlier.estimators.rough_fits import RoughFits
from inlier.estimators.text import MultinomialNB
from inlier.inference.label_noise.folds import FOLDS, deal_folds
from inlier.inference.label_noise.posterior import leading_rows
from inlier.models.aliases import Array

_ZOO_ROWS, _KERNEL_ROWS = 6_000, 2_000
"""The rows to learn from. The zoo's classifiers have few parameters, and a kernel model costs their cube."""
TREES = 150
PRIOR_ROWS = 5
"""The weight of the prior that shrinks a covariance."""


class HeldOut(NamedTuple):
    """Scores as (reading, class, row)."""

    inside: Array
    """Of the rows that were learned from."""
    outside: Callable[[Views], Array]
    """Of any other rows."""


def scores_of(probabilities: Array) -> Array:
    """Two readings of (row, class) probabilities for the pool to weigh, as (reading, class, row).

    The logarithm suits a model of the true class, and is floored so that an exact zero vetoes nothing. The plain
    probability suits a model that has learned the noise too, whose small values mean little.
    """
    return np.stack([np.log(probabilities.T + 1e-3), 4 * probabilities.T])


def mean_proba(scores: Array) -> Array:
    """The mean of the probabilities behind several results of `scores_of`, as (class, row)."""
    return scores[1::2].mean(0) / 4


def logistic(views: Views, labels: Array, seed: int) -> HeldOut:
    estimator = LogisticRegression(strict=True, label_noise="confusion", prior={"coef": (0, 1)})
    return _cross_fit(estimator, lambda v: v.plain, views, labels)


def lda(views: Views, labels: Array, seed: int) -> HeldOut:
    estimator = LDA(strict=True, label_noise="confusion", prior={"scale": (PRIOR_ROWS, 1.0)})
    return _cross_fit(estimator, lambda v: v.ranked, views, labels)


def qda(views: Views, labels: Array, seed: int) -> HeldOut:
    estimator = QDA(strict=True, label_noise="confusion", prior={"scale": (PRIOR_ROWS, 1.0)})
    return _cross_fit(estimator, lambda v: v.whitened, views, labels)


def kernel(views: Views, labels: Array, seed: int) -> HeldOut:
    """Kernel ridge regression on the class indicators, whose leave-one-out predictions have a closed form."""
    used = leading_rows(labels, _KERNEL_ROWS)
    anchors, indicators = views.whitened[used], np.eye(labels.max() + 1)[labels[used]]
    shares, gamma = indicators.mean(0), 0.5 / anchors.var(0).sum()
    inverse = inv(rbf_kernel(anchors, gamma=gamma) + 0.5 * np.eye(len(anchors)), overwrite_a=True, assume_a="pos")
    weights = inverse @ (indicators - shares)

    def predict(x: Array) -> Array:
        pieces = np.array_split(x, len(x) // _KERNEL_ROWS + 1)
        return shares + np.concatenate([rbf_kernel(piece, anchors, gamma=gamma) @ weights for piece in pieces])

    fitted = predict(views.whitened)
    fitted[used] = indicators - weights / inverse.diagonal()[:, None]
    if views.group is not None:  # A whole group is left out, by the same identity for a block of rows.
        places, group = np.flatnonzero(used), views.group[used]
        for rows in (np.flatnonzero(group == one) for one in np.unique(group[group >= 0])):
            fitted[places[rows]] = indicators[rows] - np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
    return HeldOut(_ridge_scores(fitted), lambda others: _ridge_scores(predict(others.whitened)))


def _ridge_scores(fitted: Array) -> Array:
    clipped = fitted.clip(0, 1)
    return scores_of(clipped / clipped.sum(1, keepdims=True))


def forest(views: Views, labels: Array, seed: int) -> HeldOut:
    """Each row is scored by the trees that did not draw it, so one fit serves for all."""
    # Every node keeps a value a class, so leaves grow with rows and classes to bound the memory.
    leaf = max(2, len(labels) // 4_000, len(labels) * int(labels.max()) // 60_000)
    tried = int(np.clip(0.3 * views.ordinal.shape[1], 1, 30))
    if views.group is not None:  # A tree that did not draw a row has still seen the rest of its group.
        trees = ExtraTreesClassifier(TREES // 3, max_features=tried, min_samples_leaf=leaf, random_state=seed, n_jobs=1)
        return _by_folds(trees, lambda v: v.ordinal, views, labels, lambda fit, x: scores_of(fit.predict_proba(x)))
    fit = ExtraTreesClassifier(
        TREES, max_features=tried, min_samples_leaf=leaf, bootstrap=True, oob_score=True, random_state=seed
    ).fit(views.ordinal, labels)
    fit.set_params(n_jobs=1)  # Threads would add up the trees' votes in any order, and so round differently.
    return HeldOut(scores_of(fit.oob_decision_function_), lambda others: scores_of(fit.predict_proba(others.ordinal)))


def word_counts(views: Views, labels: Array, seed: int) -> HeldOut:
    """Each word counts once in a text, since one that has come is likely to come again."""
    estimator = MultinomialNB(strict=True, outliers=None, alpha=0.3)
    return _by_folds(estimator, lambda v: (v.words > 0) * 1.0, views, labels, _word_scores)


def word_shares(views: Views, labels: Array, seed: int) -> HeldOut:
    """Every text counts the same, however long, and a rare word for more than a common one."""
    rarity = np.log(len(labels) / (views.words > 0).sum(0).clip(1))
    estimator = MultinomialNB(strict=True, outliers=None, alpha=0.05)
    return _by_folds(estimator, lambda v: normalize((v.words.log1p() * rarity).tocsr()), views, labels, _word_scores)


def _word_scores(fit: Any, x: Any) -> Array:
    """Naive Bayes is overconfident, and the more so the longer the text. So the pool also gets it tempered."""
    logs = x @ fit.feature_log_prob_.T
    tempered = logs / np.sqrt(np.maximum(x.sum(1), 1))[:, None]
    return np.concatenate([scores_of(softmax(one + fit.class_log_prior_, axis=1)) for one in (logs, tempered)])


def groups_to_hold_out(labels: Array, group: Array) -> Array:
    """−1 for the rows of a group that has most of a class, which could not be learned without it."""
    pairs, counts = np.unique(np.column_stack([group, labels]), axis=0, return_counts=True)
    return np.where(np.isin(group, pairs[2 * counts > np.bincount(labels)[pairs[:, 1]], 0]), -1, group)


def folds_of(labels: Array, group: Array | None) -> Array:
    """The rows come in random order, so dealing each class out in turn gives stratified random folds.

    A group stays together, unless its class would then be missing from the other folds.
    """
    folds = deal_folds(labels)
    if group is None:
        return folds
    together = deal_folds(labels, np.where(group < 0, -1 - np.arange(len(group)), group))
    spread = np.array([len(np.unique(together[labels == label])) > 1 for label in range(labels.max() + 1)])
    return np.where(spread[labels], together, folds)


def _by_folds(
    estimator: Any, view: Callable[[Views], Any], views: Views, labels: Array, score: Callable[[Any, Any], Array]
) -> HeldOut:
    x, folds = view(views), folds_of(labels, views.group)
    held_out = [rows for fold in range(FOLDS) if len(rows := np.flatnonzero(folds == fold))]
    fits = [clone(estimator).fit(x[kept], labels[kept]) for kept in (folds != folds[rows[0]] for rows in held_out)]
    scores = np.concatenate([score(fit, x[rows]) for fit, rows in zip(fits, held_out, strict=True)], axis=2)
    return HeldOut(scores[:, :, np.argsort(np.concatenate(held_out))], lambda others: score(fits[0], view(others)))


def _cross_fit(estimator: Classifier, view: Callable[[Views], Array], views: Views, labels: Array) -> HeldOut:
    x, used, folds = view(views), leading_rows(labels, _ZOO_ROWS), folds_of(labels, views.group)
    fits, proba = RoughFits(estimator, x[used], labels[used]), np.empty((len(labels), labels.max() + 1))
    trainings = (used & (folds != fold) for fold in np.unique(folds))
    fitted = Parallel()(delayed(fits.fit)(x[rows], labels[rows]) for rows in trainings)
    for fold, params in zip(np.unique(folds), fitted, strict=True):
        proba[folds == fold] = fits.predict(params, x[folds == fold])
    return HeldOut(scores_of(proba), lambda others: scores_of(fits.predict(params, view(others))))


MODELS = {"logistic regression": logistic, "LDA": lda, "QDA": qda, "a kernel model": kernel, "a forest": forest}
TEXT_MODELS = {"naive Bayes on the words": word_counts, "naive Bayes on their shares": word_shares}

"""The classifiers that are pooled. Each scores every row without having seen its label."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import inv
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import rbf_kernel

from inlier.auditing.predictors.label_features import Views
from inlier.auditing.rough_fits import RoughFits
from inlier.estimators.classifier import Classifier
from inlier.estimators.discriminant import LDA, QDA
from inlier.estimators.logistic import LogisticRegression
from inlier.inference.auditing.coins.labels import leading_rows, scores_of
from inlier.inference.auditing.settings import SETTINGS
from inlier.models.aliases import Array

TREES = 150
IMAGINED_ROWS = 5
"""The weight of the prior that shrinks a covariance."""


class HeldOut(NamedTuple):
    """Scores as (reading, class, row)."""

    inside: Array
    """Of the rows that were learned from."""
    outside: Callable[[Views], Array]
    """Of any other rows."""


def logistic(views: Views, labels: Array, seed: int) -> HeldOut:
    estimator = LogisticRegression(strict=True, label_noise="confusion", prior={"coef": (0, 1)})
    return _cross_fit(estimator, lambda v: v.plain, views, labels)


def lda(views: Views, labels: Array, seed: int) -> HeldOut:
    estimator = LDA(strict=True, label_noise="confusion", prior={"scale": (IMAGINED_ROWS, 1.0)})
    return _cross_fit(estimator, lambda v: v.ranked, views, labels)


def qda(views: Views, labels: Array, seed: int) -> HeldOut:
    estimator = QDA(strict=True, label_noise="confusion", prior={"scale": (IMAGINED_ROWS, 1.0)})
    return _cross_fit(estimator, lambda v: v.whitened, views, labels)


def kernel(views: Views, labels: Array, seed: int) -> HeldOut:
    """Kernel ridge regression on the class indicators, whose leave-one-out predictions have a closed form."""
    used = leading_rows(labels, SETTINGS.kernel_rows)
    anchors, indicators = views.whitened[used], np.eye(labels.max() + 1)[labels[used]]
    shares, gamma = indicators.mean(0), 0.5 / anchors.var(0).sum()
    inverse = inv(rbf_kernel(anchors, gamma=gamma) + 0.5 * np.eye(len(anchors)), overwrite_a=True, assume_a="pos")
    weights = inverse @ (indicators - shares)

    def predict(x: Array) -> Array:
        pieces = np.array_split(x, len(x) // SETTINGS.kernel_rows + 1)
        return shares + np.concatenate([rbf_kernel(piece, anchors, gamma=gamma) @ weights for piece in pieces])

    def scores(fitted: Array) -> Array:
        clipped = fitted.clip(0, 1)
        return scores_of(clipped / clipped.sum(1, keepdims=True))

    fitted = predict(views.whitened)
    fitted[used] = indicators - weights / inverse.diagonal()[:, None]
    return HeldOut(scores(fitted), lambda others: scores(predict(others.whitened)))


def forest(views: Views, labels: Array, seed: int) -> HeldOut:
    """Each row is scored by the trees that did not draw it, so one fit serves for all."""
    # Every node keeps a value a class, so leaves grow with rows and classes to bound the memory.
    leaf = max(2, len(labels) // 4_000, len(labels) * int(labels.max()) // 60_000)
    tried = int(np.clip(0.3 * views.ordinal.shape[1], 1, 30))
    fit = ExtraTreesClassifier(
        TREES, max_features=tried, min_samples_leaf=leaf, bootstrap=True, oob_score=True, random_state=seed
    ).fit(views.ordinal, labels)
    fit.set_params(n_jobs=1)  # Threads would add up the trees' votes in any order, and so round differently.
    return HeldOut(scores_of(fit.oob_decision_function_), lambda others: scores_of(fit.predict_proba(others.ordinal)))


def _cross_fit(estimator: Classifier, view: Callable[[Views], Array], views: Views, labels: Array) -> HeldOut:
    """The rows come in random order, so dealing each class out in turn gives stratified random folds."""
    x, used = view(views), leading_rows(labels, SETTINGS.zoo_rows)
    folds = np.empty(len(labels), dtype=int)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % SETTINGS.folds
    fits, proba = RoughFits(estimator, x[used], labels[used]), np.empty((len(labels), labels.max() + 1))
    trainings = (used & (folds != fold) for fold in range(SETTINGS.folds))
    for fold, params in enumerate(Parallel()(delayed(fits.fit)(x[rows], labels[rows]) for rows in trainings)):
        proba[folds == fold] = fits.predict(params, x[folds == fold])
    return HeldOut(scores_of(proba), lambda others: scores_of(fits.predict(params, view(others))))


MODELS = {"logistic regression": logistic, "LDA": lda, "QDA": qda, "a kernel model": kernel, "a forest": forest}

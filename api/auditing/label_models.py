"""The classifiers that are pooled. Each scores every row without having seen its label."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from inlier.auditing.label_features import Views
from inlier.estimators.discriminant import LDA, QDA
from inlier.estimators.logistic import LogisticRegression
from inlier.inference.auditing.label_pool import scores_of
from inlier.models.aliases import Array

FOLDS = 5


class HeldOut(NamedTuple):
    """Scores as (reading, class, row)."""

    inside: Array
    """Of the rows that were learned from."""
    outside: Callable[[Views], Array]
    """Of any other rows."""


def _cross_fit(make: Callable[[], Any], view: str, views: Views, labels: Array, most: int) -> HeldOut:
    x, classes = getattr(views, view), labels.max() + 1
    order = np.argsort(labels, kind="stable")
    folds = np.empty(len(labels), dtype=int)
    folds[order] = np.arange(len(labels)) % FOLDS
    small = np.arange(len(labels)) < most
    for code in range(classes):
        small[np.flatnonzero(labels == code)[:20]] = True
    proba = np.empty((len(labels), classes))
    for fold in range(FOLDS):
        training = small & (folds != fold)
        fit = make().fit(x[training], labels[training])
        proba[folds == fold] = fit.predict_proba(x[folds == fold])
    return HeldOut(scores_of(proba), lambda others: scores_of(fit.predict_proba(getattr(others, view))))


def logistic(views: Views, labels: Array, seed: int) -> HeldOut:
    return _cross_fit(LogisticRegression, "plain", views, labels, 4000)


def lda(views: Views, labels: Array, seed: int) -> HeldOut:
    return _cross_fit(LDA, "ranked", views, labels, 4000)


def qda(views: Views, labels: Array, seed: int) -> HeldOut:
    return _cross_fit(QDA, "components", views, labels, 4000)


def forest(views: Views, labels: Array, seed: int) -> HeldOut:
    """Each row is scored by the trees that did not draw it, so one fit serves for all."""
    fit = ExtraTreesClassifier(
        200, max_features=0.3, min_samples_leaf=2, bootstrap=True, oob_score=True, random_state=seed
    ).fit(views.ordinal, labels)
    return HeldOut(scores_of(fit.oob_decision_function_), lambda others: scores_of(fit.predict_proba(others.ordinal)))


MODELS = {"logistic regression": logistic, "LDA": lda, "QDA": qda, "a forest": forest}

"""What a wide gap between two classes says: a row on one side of it is not of the class on the other.

The pool cannot learn that. With only a wrong label or two to go by, it does as well to call them overlap.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from inlier.auditing.labels.label_features import Views
from inlier.auditing.labels.label_models import HeldOut, folds_of
from inlier.models.aliases import Array

_APART = 4.8
"""In sds between two centres. Of nearer classes, one row in a hundred truly lies on the other's side."""
_BULK = 0.9
"""The share of a class that sets its width, so that the rest can be wrong labels."""
_EDGE = 3.0
"""A row over this many sds from both centres lies in the gap. Many such show tails that are too long for a normal."""
_STRAY_NATS, _MOST_STRAYS = 7.0, 0.02
"""A row that suits another class this much better is not learned from, up to this share of the rows."""
_RIDGE = 0.2
_MOST_NATS = 20.0


def class_gaps(views: Views, labels: Array) -> HeldOut | None:
    """One reading: each class's log likelihood ratio, at most 0, against the classes that lie apart from it."""
    x, folds, classes = views.whitened, folds_of(labels, views.group), labels.max() + 1
    scores = np.empty((len(labels), classes))
    for fold in np.unique(folds):
        fit = _without_strays(x[folds != fold], labels[folds != fold])
        scores[folds == fold] = fit.scores(x[folds == fold])
    # Indexed by (own class, other class), along the line on which the two differ most.
    leads = [scores[labels == own, own, None] - scores[labels == own] for own in range(classes)]
    centres = np.array([np.median(lead, axis=0) for lead in leads])
    reach = [np.quantile(np.abs(lead - np.median(lead, axis=0)), _BULK, axis=0, method="lower") for lead in leads]
    # The pooled sd of a lead is the distance between the means. It is a floor, as tied rows have no spread.
    widths = np.maximum(np.array(reach) / ndtri((1 + _BULK) / 2), fit.distances + 1e-9)

    def sds(own: int, lead: Array) -> tuple[Array, Array]:
        """How far each row is from its own centre towards the other, and from the other towards its own."""
        return (centres[own] - lead) / widths[own], (lead + centres[:, own]) / widths[:, own]

    apart = centres + centres.T > _APART * (widths + widths.T) / 2
    in_gaps = np.array([(np.minimum(*sds(own, lead)) > _EDGE).sum(0) for own, lead in enumerate(leads)])
    far_edges = (centres + centres.T - _EDGE * widths.T) / widths
    if_normal = np.bincount(labels)[:, None] * (ndtr(far_edges) - ndtr(_EDGE)).clip(0)
    if not apart.any() or in_gaps[apart].sum() > 2 + 2 * if_normal[apart].sum():
        return None

    def reading(scores: Array) -> Array:
        against = np.zeros(scores.T.shape)
        for own in np.flatnonzero(apart.any(1)).tolist():
            from_own, from_other = sds(own, scores[:, [own]] - scores)
            against[own] = (from_own.clip(0) ** 2 - from_other**2)[:, apart[own]].max(1) / 2
        return -against.clip(0, _MOST_NATS)[None]

    return HeldOut(reading(scores), lambda others: reading(fit.scores(others.whitened)))


class _Discriminant:
    """LDA in closed form. `distances` are the Mahalanobis distances between the classes."""

    def __init__(self, x: Array, labels: Array) -> None:
        means = np.array([x[labels == label].mean(0) for label in range(labels.max() + 1)])
        residuals = x - means[labels]
        covariance = (residuals.T @ residuals + _RIDGE * np.eye(x.shape[1])) / len(x)
        self._whitening = np.linalg.cholesky(np.linalg.inv(covariance))
        self._means = means @ self._whitening
        self.distances = cdist(self._means, self._means)

    def scores(self, x: Array) -> Array:
        """Log densities but for a constant, as (row, class)."""
        return -cdist(x @ self._whitening, self._means, "sqeuclidean") / 2


def _without_strays(x: Array, labels: Array) -> _Discriminant:
    """In a short table, one wrong label widens its class enough to hide the gap."""
    scores = _Discriminant(x, labels).scores(x)
    behind = scores.max(1) - scores[np.arange(len(x)), labels]
    kept = behind <= max(_STRAY_NATS, np.quantile(behind, 1 - _MOST_STRAYS))
    return _Discriminant(x[kept], labels[kept])

"""The posterior of logistic regression on the compiled kernel: `Posterior`'s twin, for the many calls of NUTS."""

import math

import numpy as np
from scipy.linalg import helmert

from inlier.inference.logistic_kernel import ROWS_PER_BLOCK, log_posterior
from inlier.inference.posterior import Posterior
from inlier.models.aliases import Array
from inlier.models.label_processes import Confusion
from inlier.models.priors import Beta, Normal


class LogisticPosterior:
    """For unbounded weights, and labels that are trusted, flip a coin or follow a confusion matrix."""

    def __init__(self, general: Posterior) -> None:
        self._general, story = general, general.story
        classes, batches = story.classes, general.batches
        labels = np.concatenate([batch.labels.codes for batch in batches if batch.labels])
        self._design, self._blocks = _blocks_by_label(np.hstack([b.blocks[0].values for b in batches]), labels)
        self._terms = np.hstack([_term_priors(story.priors[name]) for name in ("coef", "centred_intercept")])
        basis = helmert(classes) if classes > 2 else np.array([[0.0, 1.0]])
        self._contrasts = basis - basis[:, :1]
        self._trusted, self._spoiled = np.eye(classes), 1 / classes - np.eye(classes)
        self._confusion = story.labels.prior if isinstance(story.labels, Confusion) else None
        self._rate = story.coins[0].rate if story.coins else 0.0

    def __call__(self, point: Array) -> tuple[float, Array]:
        gradient = np.empty(len(point))
        if self._confusion:
            span = self._general.spans["confusion"]
            confusion = self._confusion.constrain(point[span])
            value, by_confusion = self._kernel(point, confusion, gradient)
            log_prior, gradient[span] = self._confusion.term(point[span], confusion, confusion * by_confusion, True)
            value += log_prior
        elif isinstance(prior := self._rate, Beta):
            # In plain floats: on one number, NumPy's overhead would be a third of the whole call.
            logit = float(point[0])
            log_heads = -max(logit, 0.0) - math.log1p(math.exp(-abs(logit)))
            rate, heads = math.exp(logit + log_heads), math.exp(log_heads)
            value, by_confusion = self._kernel(point, self._trusted + rate * self._spoiled, gradient)
            value += prior.a * logit + (prior.a + prior.b) * log_heads
            gradient[0] = (float(np.vdot(by_confusion, self._spoiled)) * rate + prior.a) * heads - prior.b * rate
        else:
            value, _ = self._kernel(point, self._trusted + prior * self._spoiled, gradient)
        return (value, gradient) if math.isfinite(value) else self._general(point)

    def _kernel(self, point: Array, confusion: Array, gradient: Array) -> tuple[float, Array]:
        return log_posterior(point, self._contrasts, self._terms, confusion, self._design, self._blocks, gradient)


def _term_priors(prior: object) -> Array:
    """Rows of mean, unit and precision, with a column for each term."""
    assert isinstance(prior, Normal)
    parts = prior.mean, prior.unit, (prior.unit / prior.sd) ** 2
    spread = np.array([np.broadcast_to(part, prior.shape) for part in parts])
    return (spread[..., 0] if prior.zero_sum else spread).reshape(3, -1)


def _blocks_by_label(design: Array, labels: Array) -> tuple[Array, Array]:
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    members = [
        group[start : start + ROWS_PER_BLOCK] for group in groups for start in range(0, len(group), ROWS_PER_BLOCK)
    ]
    packed = np.zeros((len(members), len(design), ROWS_PER_BLOCK))
    for block, rows in zip(packed, members, strict=True):
        block[:, : len(rows)] = design[:, rows]
    return packed, np.array([(labels[rows[0]], len(rows)) for rows in members], dtype=np.int64)

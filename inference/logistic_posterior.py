"""The posterior of logistic regression on the compiled kernel: `Posterior`'s twin, for the many calls of NUTS."""

from functools import partial

import numpy as np
from scipy.linalg import helmert

from inlier.inference.logistic_kernel import ROWS_PER_BLOCK, log_posterior
from inlier.inference.posterior import Posterior
from inlier.models.aliases import Array, Objective
from inlier.models.label_processes import Confusion
from inlier.models.priors import Beta, Normal
from inlier.models.story import Story


class LogisticPosterior:
    """For unbounded weights, and labels that flip a coin or follow a confusion matrix."""

    def __init__(self, general: Posterior) -> None:
        story, batches = general.story, general.batches
        labels = np.concatenate([batch.labels.codes for batch in batches if batch.labels])
        design, blocks = _blocks_by_label(np.hstack([batch.blocks[0].values for batch in batches]), labels)
        terms = np.hstack([_term_priors(story.priors[name]) for name in ("coef", "centred_intercept")])
        basis = helmert(story.classes) if story.classes > 2 else np.array([[0.0, 1.0]])
        self._arrays = _noise(story), basis - basis[:, :1], terms, design, blocks
        self._at_point = self.in_coordinates(np.zeros(general.size), None)

    def __call__(self, point: Array) -> tuple[float, Array]:
        return self._at_point(np.array(point))

    def in_coordinates(self, origin: Array, root: Array | None) -> Objective:
        """With no Python frame, which costs the sampler's thread as much as the kernel does."""
        arrays = *self._arrays, origin, np.eye(len(origin)) if root is None else root
        # Fresh copies, since another layout, or a worker's read-only array, would be compiled for anew.
        return partial(log_posterior, *(np.array(array, order="C") for array in arrays))


def _noise(story: Story) -> Array:
    if isinstance(story.labels, Confusion):
        return story.labels.prior.concentration
    rate = story.coins[0].rate
    return np.array([[rate.a, rate.b] if isinstance(rate, Beta) else [rate]], dtype=float)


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

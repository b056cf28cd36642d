"""Train any learner through wrong labels: judge them by its held-out predictions, mend them, and judge once more."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from inlier.inference.label_noise.posterior import (
    MOST_ROWS,
    LabelClasses,
    LabelPosterior,
    posterior_from_proba,
    posterior_without_models,
)
from inlier.models.aliases import Array

KEPT_ABOVE = 0.8
"""A label that is less likely than this to be right is not learned from. Leaving a good row out costs little."""
RELABELLED_ABOVE = 0.7
NO_NOISE = 0.05
"""Below this rate, with no label flagged, the labels are learned as they were given."""
LEAST_ROWS_LEFT = 10
"""A class that would be left with fewer rows is learned as it was given."""

type HeldOut = Callable[[Array, int], Array]
"""From labels (-1 to leave a row out) and the round's number, held-out probabilities. NaN for a row with none."""


class JudgedLabels(NamedTuple):
    posterior: LabelPosterior
    true_class: Array
    """P(true class | row, label), as (row, class)."""
    mended: Array
    """The labels to learn from, with -1 for a row that is left out."""
    power: float = 1.0
    """What `softened` needs to calibrate a learner of the mended labels."""


def judge_and_mend(labels: Array, classes: int, held_out: HeldOut, rng: np.random.Generator) -> JudgedLabels:
    """A learner that saw the wrong labels has learned some, so one that saw the mended labels is asked as well."""
    first = held_out(labels, 0)
    judgement = _judge(labels, classes, [first], rng)
    if (judgement.mended == labels).all():
        return judgement
    second = held_out(judgement.mended, 1)
    second = np.where(np.isnan(second), first, second)
    judgement = _judge(labels, classes, [first, second], rng)
    if (judgement.mended == labels).all():
        return judgement
    return judgement._replace(power=_best_power(second, judgement.true_class))


def softened(proba: Array, power: float) -> Array:
    """A learner that was spared the doubtful rows is too sure. A power below 1 mends that, and changes no choice."""
    return proba if power == 1 else proba**power / (proba**power).sum(1, keepdims=True)


def _best_power(held_out: Array, true_class: Array) -> float:
    rows = np.flatnonzero(~np.isnan(held_out[:, 0]))
    rows = rows[:: 1 + len(rows) // MOST_ROWS]

    def loss(power: float) -> float:
        return -(true_class[rows] * np.log(softened(held_out[rows], power) + 1e-3)).sum()

    return float(minimize_scalar(loss, bounds=(0.2, 1), options={"xatol": 0.01}).x)


def _judge(labels: Array, classes: int, probabilities: list[Array], rng: np.random.Generator) -> JudgedLabels:
    predicted = ~np.isnan(probabilities[0][:, 0])
    filled = [np.nan_to_num(one, nan=1 / classes) for one in probabilities]
    if predicted.any():
        posterior = posterior_from_proba(np.where(predicted, labels, -1), filled, rng, by_class=True)
    else:
        posterior = posterior_without_models(LabelClasses.of(labels, classes), rng, "", by_class=True)
    assert posterior.true_class is not None
    true_class, rows = posterior.true_class, np.arange(len(labels))
    # A label that could not be judged is as likely to be wrong as any other, and is learned from as it stands.
    unjudged = ~predicted | posterior.lone
    others = np.bincount(labels, minlength=classes) * (labels[unjudged, None] != np.arange(classes))
    true_class[unjudged] = posterior.rate * others / others.sum(1, keepdims=True)
    true_class[unjudged, labels[unjudged]] = 1 - posterior.rate
    if posterior.rate < NO_NOISE and not (posterior.proba > 0.5).any():
        return JudgedLabels(posterior, true_class, labels)
    mended = np.where(true_class[rows, labels] > KEPT_ABOVE, labels, -1)
    mended = np.where(true_class.max(1) > RELABELLED_ABOVE, true_class.argmax(1), mended)
    too_few = np.bincount(labels[mended == labels], minlength=classes) < LEAST_ROWS_LEFT
    return JudgedLabels(posterior, true_class, np.where(unjudged | too_few[labels], labels, mended))

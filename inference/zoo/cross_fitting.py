"""Learn how far to believe a classifier, from its predictions for rows that it was not fitted to.

A round fits the family, predicts each fold from the others, calibrates those predictions, and fits the label noise
to them. The next round fits the family again with that noise allowed for. The round that best predicts the given
labels is kept.
"""

from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from inlier.inference.label_noise.folds import FOLDS, LEAST_CLASS_ROWS, deal_folds
from inlier.inference.threads import one_thread
from inlier.inference.zoo.averaging import class_logs
from inlier.inference.zoo.em import run_em
from inlier.inference.zoo.held_out import (
    CrossFit,
    fingerprints,
    first_noise,
    log_shares,
    trusting_lone_classes,
)
from inlier.inference.zoo.modes import plain_start, posterior_of, robust_starts, rough_maximum, rough_mode
from inlier.inference.zoo.posterior import add_sums
from inlier.models.aliases import Array, Params
from inlier.models.data import Data
from inlier.models.families.calibration import Calibration, Recalibrated
from inlier.models.story import Story

ROUNDS = 3
_MANY_PATTERNS = 40
KNEES = (1.5, 30.0)
"""One for a family that is far too sure of itself, and one that leaves its odds nearly as they are."""
_SLOPE_SD = 1.5
_OFFSET_SD = 0.6


class Rounds(NamedTuple):
    best: CrossFit
    before: CrossFit | None
    """The round that advised the best one's fit."""


@one_thread()  # Its matrices are small, and SciPy's L-BFGS would wake every thread for them.
def cross_fit(story: Story, predictive: Story, data: Data, class_sizes: Array) -> Rounds:
    """`story` is trained and `predictive` predicts. Both are strict."""
    x, y = data.x, data.y
    assert y is not None
    family, noise, predictive = replace(story, labels=None), story.labels, replace(predictive, labels=None)
    folds, rng = _folds(x, y, class_sizes), np.random.default_rng(0)
    keys, first, twin = np.unique(fingerprints(x, y), return_index=True, return_inverse=True)
    previous, fits, results = None, None, []
    labels, calibrators = y, [_Calibrator(story, knee) for knee in KNEES]
    for _ in range(ROUNDS if noise else 1):
        if story.families:
            fits = _by_statistics(family, replace(data, y=labels), folds, fits, rng)
        else:
            fixed = noise and noise.fixed_at(previous.noise_params if previous else first_noise(story))
            fits = _by_refitting(replace(family, labels=fixed), data, folds, fits, rng)
        logs = np.empty((len(y), story.classes))
        for fold, params in enumerate(fits):
            if len(rows := np.flatnonzero(folds == fold)):
                logs[rows] = class_logs(predictive, params, x[rows])
        uncalibrated = CrossFit(
            predictive, class_sizes, fits[-1], keys, logs[first], Calibration(1, 1, np.zeros(1)), {}
        )
        predicted = replace(data, x=logs[first][twin])
        score, held_out = max((one(uncalibrated, predicted) for one in calibrators), key=lambda result: result[0])
        results.append((score, Rounds(held_out, previous)))
        previous = held_out
        if noise and story.families:
            before, labels = labels, held_out.corrected(noise, x, y)
            if (before == labels).all():
                break
    return max(results, key=lambda result: result[0])[1]


def _folds(x: Any, y: Array, class_sizes: Array) -> Array:
    """Each class is dealt out evenly. The rows of a lone class get the number FOLDS, and are never held out."""
    leader = np.arange(len(y))
    _, first, pattern = np.unique(fingerprints(x, np.zeros_like(y)), return_index=True, return_inverse=True)
    if len(first) >= _MANY_PATTERNS:
        # A copy goes with its original, or neither is held out. Among few patterns, repeats are separate cases.
        can_spare = np.bincount(y[first], minlength=len(class_sizes)) >= LEAST_CLASS_ROWS
        leader = np.where(can_spare[y], first[pattern], leader)
    return np.where(class_sizes[y] < LEAST_CLASS_ROWS, FOLDS, deal_folds(y, leader))


def _by_statistics(
    story: Story, data: Data, folds: Array, earlier: list[Params] | None, rng: np.random.Generator
) -> list[Params]:
    """The fit without each fold, and then the fit to all. Each is one M-step on the other folds' statistics."""
    by_fold = {
        fold: posterior_of(story, data[rows]) for fold in range(FOLDS + 1) if len(rows := np.flatnonzero(folds == fold))
    }
    whole = posterior_of(story, data)
    params = run_em(whole, earlier[-1], 1e-2, 10).params if earlier else rough_mode(whole, data, rng)
    sums = {fold: posterior.expect(params)[1] for fold, posterior in by_fold.items()}
    others = ([own for fold, own in sums.items() if fold != left_out] for left_out in range(FOLDS))
    return [*(whole.maximise(params, reduce(add_sums, kept)) for kept in others), params]


def _by_refitting(
    story: Story, data: Data, folds: Array, earlier: list[Params] | None, rng: np.random.Generator
) -> list[Params]:
    """The same, for a family that has no such statistics."""
    fits = []
    for fold in range(FOLDS):
        others = data[folds != fold]
        start = earlier[fold] if earlier else robust_starts(story, others, plain_start(story, data), rng)[0]
        fits.append(rough_maximum(posterior_of(story, others), start, 1e-5)[1])
    mean = {name: np.mean([fit[name] for fit in fits], axis=0) for name in fits[0]}
    return [*fits, mean]


class _Calibrator:
    """For one knee. Each round's fits start where the last round's ended."""

    def __init__(self, story: Story, knee: float) -> None:
        self._story, self._squash = story, Calibration(knee, 1.0, np.zeros(story.classes))
        self._params: dict[str, Params] = {}

    def __call__(self, held_out: CrossFit, data: Data) -> tuple[float, CrossFit]:
        """With the calibration and the noise fitted, and how well they predict the labels. `data` has held-out logs."""
        story, sizes = self._story, held_out.class_sizes
        assert data.y is not None
        free = Recalibrated(log_shares(sizes), _SLOPE_SD, _OFFSET_SD)
        score = self._fit("plain", Story((), free, story.classes), replace(data, x=self._squash.logits(data.x)))
        held_out = replace(held_out, calibration=free.after(self._squash, self._params["plain"]))
        if not story.labels:
            return score, held_out
        logits = trusting_lone_classes(held_out.calibration.logits(data.x), data.y, sizes)
        score = self._fit(
            "noisy", Story((), held_out.recalibrated, story.classes, story.labels), replace(data, x=logits)
        )
        return score, replace(held_out, noise_params=self._params["noisy"])

    def _fit(self, name: str, story: Story, data: Data) -> float:
        start = self._params.get(name) or plain_start(story, data)
        score, self._params[name] = rough_maximum(posterior_of(story, data), start, 1e-8)
        return score

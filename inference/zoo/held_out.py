"""A classifier's held-out predictions, as a function of the row. So they need no table's order, and serve chunks."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inlier.inference.label_noise.folds import LEAST_CLASS_ROWS
from inlier.inference.zoo.averaging import class_logs
from inlier.models.aliases import Array, Params
from inlier.models.families.calibration import Calibration, Recalibrated
from inlier.models.processes.base import LabelProcess, Labels
from inlier.models.processes.held_out_labels import HeldOutLabels
from inlier.models.story import Story

_IGNORED_BITS = np.uint64(12)  # A filled-in cell may differ in its last digits from one call to the next.
_CELLS_AT_ONCE = 30_000
_CERTAIN = 30.0
_SHARPNESS_SD = 0.7
_OFFSET_SD = 0.5


def fingerprints(x: Any, y: Array) -> Array:
    """A number for each row and its label, the same whether the table is dense or sparse, and on any machine."""
    columns = np.arange(1, x.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) | np.uint64(1)
    if sparse.issparse(x):
        running = np.zeros(x.nnz + 1, np.uint64)
        np.cumsum(_scrambled(x.data, columns[x.indices]), out=running[1:])
        totals = np.diff(running[x.indptr])
    else:
        runs = range(0, max(len(x), 1), length := 1 + _CELLS_AT_ONCE // x.shape[1])
        totals = np.concatenate([_scrambled(x[at : at + length], columns).sum(1) for at in runs])
    return totals + y.astype(np.uint64)


def _scrambled(values: Array, factors: Array) -> Array:
    """0 stays 0."""
    bits = np.where(np.isnan(values), np.inf, values + np.float64(0)).view(np.uint64) >> _IGNORED_BITS
    bits = (bits ^ (bits >> np.uint64(32))) * factors
    return bits ^ (bits >> np.uint64(29))


class Round(NamedTuple):
    """What a `CrossFit` learned, and a saved fit keeps."""

    params: Params
    keys: Array
    logs: Array
    calibration: Calibration
    noise_params: Params

    def arrays(self) -> dict[str, Array]:
        named = {"params": self.params, "calibration": self.calibration._asdict(), "noise": self.noise_params}
        flat = {f"{group}.{name}": np.asarray(value) for group, own in named.items() for name, value in own.items()}
        return flat | {"keys": self.keys, "logs": self.logs}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Round":
        def group(prefix: str) -> dict[str, Any]:
            return {key.removeprefix(prefix): value for key, value in arrays.items() if key.startswith(prefix)}

        calibration = Calibration(**group("calibration."))
        return cls(group("params."), arrays["keys"], arrays["logs"], calibration, group("noise."))


@dataclass(frozen=True)
class CrossFit:
    """One round of cross-fitting. `story` is the classifier without noise on its labels."""

    story: Story
    class_sizes: Array
    params: Params
    """Fitted to all of the rows in `keys`. They predict any other row."""
    keys: Array
    """The rows' fingerprints, sorted."""
    logs: Array
    """For each key, the class log probabilities from a fit without that row."""
    calibration: Calibration
    """To the labels as they were given, as if none were wrong."""
    noise_params: Params
    """Those of `recalibrated` and of the label noise, given all the above."""

    @cached_property
    def recalibrated(self) -> Recalibrated:
        return Recalibrated(log_shares(self.class_sizes), _SHARPNESS_SD, _OFFSET_SD)

    def logits(self, x: Any, y: Array) -> Array:
        """Calibrated, as (row, class), and never from a fit that saw the row."""
        keys = fingerprints(x, y)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        if len(seen := np.flatnonzero(self.keys[places] == keys)) == len(keys):
            logs = self.logs[places]
        else:
            logs = class_logs(self.story, self.params, x)
            logs[seen] = self.logs[places[seen]]
        return trusting_lone_classes(self.calibration.logits(logs), y, self.class_sizes)

    def corrected(self, noise: LabelProcess, x: Any, y: Array) -> Array:
        """The likeliest true class of each row whose label is probably wrong, and otherwise the label."""
        recalibrated, labels = self.recalibrated, Labels.of(y)
        values = recalibrated.prepare(self.logits(x, y), None).values
        with np.errstate(divide="ignore", under="ignore"):
            table = recalibrated.table(self.noise_params, values, slice(None))[0]
            membership = noise.mix(self.noise_params, table, labels, heads_only=False).membership
        return np.where(labels.wrong(membership) > 0.5, membership.argmax(0), y)

    def for_prediction(self) -> Calibration:
        return self.recalibrated.after(self.calibration, self.noise_params) if self.noise_params else self.calibration

    @property
    def round(self) -> Round:
        return Round(self.params, self.keys, self.logs, self.calibration, self.noise_params)


def log_shares(class_sizes: Array) -> Array:
    logs = np.log(np.maximum(class_sizes, 1))
    return logs - logs.mean()


def trusting_lone_classes(logits: Array, y: Array, class_sizes: Array) -> Array:
    lone = np.flatnonzero(class_sizes[y] < LEAST_CLASS_ROWS)
    logits[lone] = -_CERTAIN
    logits[lone, y[lone]] = 0
    return logits


def with_held_out(story: Story, judge: CrossFit, teacher: CrossFit | None) -> Story:
    """The strict story, with its labels judged by `judge`, and its family fitted as the `teacher` round advises."""
    labels = story.labels and taught(story, HeldOutLabels(story.labels, judge.recalibrated, judge.logits), teacher)
    return replace(story, labels=labels, calibration=judge.for_prediction(), start=judge.params | judge.noise_params)


def taught(story: Story, labels: HeldOutLabels, teacher: CrossFit | None) -> HeldOutLabels:
    if story.families:
        return replace(labels, corrected=partial(teacher.corrected, labels.noise) if teacher else None)
    return replace(labels, fixed_noise=labels.noise.fixed_at(teacher.noise_params if teacher else first_noise(story)))


def first_noise(story: Story) -> Params:
    """Logistic regression's first round allows for a few wrong labels, so that a wild row cannot flatten it."""
    return {"label_rate": np.array(0.02), "confusion": 0.98 * np.eye(story.classes) + 0.02 / story.classes}

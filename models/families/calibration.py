"""Class probabilities that are a correction of another model's: less sure or surer, and with the classes shifted."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.families.base import Block, ClassModel, Statistics, Table
from inlier.models.families.layouts import Whole
from inlier.models.log_space import normalise
from inlier.models.priors import Normal

_WIDEST_GAP = 1e4


class Calibration(NamedTuple):
    """logit = offset[class] − slope · knee · log(1 + gap / knee), where gap is the log odds of the best class to it.

    A wrong family errs most where it is surest, so gaps beyond the knee count for less and less.
    """

    knee: float
    slope: float
    offsets: Array

    def logits(self, log_proba: Array) -> Array:
        """Both are (row, class)."""
        log_proba = np.asfortranarray(log_proba)  # NumPy is slow along short rows.
        gaps = np.minimum(log_proba.max(1, keepdims=True) - log_proba, _WIDEST_GAP)
        return self.offsets - self.slope * self.knee * np.log1p(gaps / self.knee)


class Recalibrated(ClassModel):
    """true class ~ Categorical(softmax(base + class_offset + exp(log_sharpness) · (x − base))).

    Its columns `x` are another model's logits, one a class, and `base` holds the log shares of the classes.
    """

    conjugate = False
    hidden = ("log_sharpness", "class_offset")

    def __init__(self, base: Array, sharpness_sd: float, offset_sd: float) -> None:
        self.base = base
        self.priors = {
            "log_sharpness": Normal((), (), 0.0, sharpness_sd, 1.0),
            "class_offset": Normal(("class",), base.shape, 0.0, offset_sd, 1.0, zero_sum=True),
        }

    def prepare(self, x: Any, y: Array | None) -> Block:
        return Block(np.ascontiguousarray((x - self.base).T), Whole(), np.zeros(1))

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        sharpened = np.exp(params["log_sharpness"]) * values
        logits = sharpened + (self.base + params["class_offset"])[:, None]
        log_total, probabilities = normalise(logits)

        def statistics(membership: Array) -> Statistics:
            surplus = membership - probabilities * membership.sum(0)
            return surplus.sum(1), np.vecdot(surplus, sharpened)

        return logits - log_total, statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        return {"class_offset": (statistics[0], None), "log_sharpness": (statistics[1].sum(), None)}

    def logits(self, params: Params, x: Any, xp: ModuleType) -> Any:
        return self.base + params["class_offset"] + xp.exp(params["log_sharpness"]) * (x - self.base)

    def after(self, first: Calibration, params: Params) -> Calibration:
        """The one calibration that does `first` and then this."""
        slope = first.slope * float(np.exp(params["log_sharpness"]))
        return Calibration(first.knee, slope, self.logits(params, first.offsets, np))

"""Logistic regression: the class, given the columns."""

from types import ModuleType
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.families.base import Block, ClassModel, Derived, Statistics, Table
from inlier.models.families.layouts import Whole
from inlier.models.families.robust_starts import rows_of_class
from inlier.models.log_space import normalise
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.hyperparameters import Hyperparameters

_COEF_SD = 2.5
_RANDOM_STARTS = 2


class Logistic(ClassModel):
    """true class ~ Categorical(softmax(centred_intercept + (x − centre) · coef)).

    Two classes have one logit, of the second against the first. More have one each, summing to zero.
    Under `max_norm`, coef is free_coef bent into the ball of that radius.
    """

    conjugate = False
    hidden = ("centred_intercept", "free_coef")

    def __init__(self, classes: int, summary: ColumnSummary, hyper: Hyperparameters, max_norm: float | None) -> None:
        self._classes, self._centre, self._scale, self._max_norm = classes, summary.centre, summary.scale, max_norm
        self._flat = hyper.flat
        self._free = "coef" if max_norm is None else "free_coef"
        self._many = classes > 2
        self._label = {"class": classes} if self._many else {}
        axes = {"feature": len(summary.centre)} | self._label
        unit = np.minimum(1 / summary.scale, max_norm or np.inf)
        self.priors = {
            self._free: hyper.normal("coef", axes, 0.0, _COEF_SD / summary.scale, unit, self._many),
            "centred_intercept": hyper.normal("intercept", self._label, 0.0, _COEF_SD, 1.0, self._many),
        }

    def _bend(self, free: Any, xp: ModuleType) -> tuple[Any, Any]:
        """The norm in units of the radius, and the factor that brings it within 1."""
        axes = (-2, -1) if self._many else -1
        norm = xp.sqrt((free**2).sum(axes, keepdims=True) + 1e-200) / self._max_norm
        # Under a flat prior the maximum lies on the sphere, which sin reaches and tanh does not. Under a proper one
        # sin would fold the prior over itself.
        return norm, (xp.sin if self._flat else xp.tanh)(norm) / norm

    def _coef(self, params: Params, xp: ModuleType) -> Any:
        free = params[self._free]
        return free if self._max_norm is None else free * self._bend(free, xp)[1]

    def prepare(self, x: Any, y: Array | None) -> Block:
        design = np.ones((x.shape[1] + 1, len(x)))
        np.subtract(x.T, self._centre[:, None], out=design[:-1])
        return Block(design, Whole(), np.zeros(1))

    def weights(self, params: Params) -> Array:
        """As (class, term), for the centred columns and then the intercept."""
        weights = np.zeros((self._classes, len(self._centre) + 1))
        learned = weights if self._many else weights[1]
        learned[..., :-1], learned[..., -1] = self._coef(params, np).T, params["centred_intercept"]
        return weights

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        logits = self.weights(params) @ values
        log_total, probabilities = normalise(logits)
        logits -= log_total
        return logits, lambda membership: ((membership - probabilities * membership.sum(0)) @ values.T,)

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        gradient = statistics[0].T if self._many else statistics[0][1]
        slopes = gradient[:-1]
        if self._max_norm is not None:
            free = params[self._free]
            norm, factor = self._bend(free, np)
            direction = free / (norm * self._max_norm)
            radial = np.cos(norm) if self._flat else 1 - np.tanh(norm) ** 2
            slopes = factor * slopes + (radial - factor) * direction * np.vdot(direction, slopes)
        return {self._free: (slopes, None), "centred_intercept": (gradient[-1], None)}

    def starts(self, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
        # Clipping keeps a wild cell from steering the first direction.
        tamed = np.clip((x - self._centre) / self._scale, -3, 3)
        means = np.array([rows_of_class(tamed, y, label).mean(0) for label in range(self._classes)]).T
        directions = [means, *rng.normal(size=(_RANDOM_STARTS, *means.shape))]
        starts = []
        for direction in directions:
            direction = direction - direction.mean(1, keepdims=True)
            direction /= max((tamed @ direction).std(), 1e-12)
            coef = direction / self._scale[:, None]
            coef = coef if self._many else 2 * coef[:, 1]
            if self._max_norm is not None:
                coef *= min(1.0, self._max_norm / 2 / (np.linalg.norm(coef) + 1e-300))
            starts.append({self._free: coef})
        return starts

    def logits(self, params: Params, x: Array, xp: ModuleType) -> Any:
        logits = xp.dot(x - self._centre, self._coef(params, xp)) + params["centred_intercept"]
        return logits if self._many else xp.stack([xp.zeros_like(logits), logits], axis=-1)

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        coef = self._coef(params, xp)
        shift = (coef * self._centre[:, None]).sum(-2) if self._many else (coef * self._centre).sum(-1)
        derived: Derived = {} if self._max_norm is None else {"coef": (("feature", *self._label), coef)}
        return derived | {"intercept": (tuple(self._label), params["centred_intercept"] - shift)}

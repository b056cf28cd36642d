"""Labels that are drawn from a confusion matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.data import weighted
from inlier.models.families.base import choose
from inlier.models.log_space import normalise, safe_log
from inlier.models.priors import Dirichlet, Prior
from inlier.models.processes.base import Builder, LabelProcess, Labels, Latents, MixedLabels


@dataclass(frozen=True)
class Confusion(LabelProcess):
    """The given label is drawn from the true class's row of a confusion matrix. An outlier is a wrong label."""

    prior: Dirichlet
    fixed: Array | None = None
    """The matrix, if it is not to be learned."""

    def _matrix(self, params: Params) -> Any:
        return params["confusion"] if self.fixed is None else self.fixed

    def fixed_at(self, params: Params) -> LabelProcess:
        return Confusion(self.prior, params["confusion"])

    @property
    def priors(self) -> dict[str, Prior]:
        return {"confusion": self.prior} if self.fixed is None else {}

    def initial(self) -> Params:
        classes = self.prior.shape[0]
        return {"confusion": 0.9 * np.eye(classes) + 0.1 / classes}

    def rate_prior(self, class_shares: Array) -> tuple[float, float]:
        """Each class's error is a Beta. This one has the mean and the variance of their weighted average."""
        concentration = np.broadcast_to(self.prior.concentration, self.prior.shape)
        total = concentration.sum(1)
        errors = 1 - np.diagonal(concentration) / total
        mean, variance = class_shares @ errors, class_shares**2 @ (errors * (1 - errors) / (total + 1))
        size = mean * (1 - mean) / variance - 1
        return mean * size, (1 - mean) * size

    def true_outliers(self, drawn: Latents, suffix: str = "") -> Array:
        return drawn["true_class"] != drawn["y"]

    def mix(self, params: Params, joint: Array, labels: Labels, heads_only: bool) -> MixedLabels:
        log_likelihood, membership = normalise(joint + safe_log(self._matrix(params)).take(labels.codes, axis=1))
        counts = weighted(membership, labels.weights) @ labels.scattered(1.0, len(joint)).T
        return MixedLabels(log_likelihood, membership, {"confusion": counts})

    def spoil(self, params: Params, true: Array, classes: int, rng: np.random.Generator) -> Array:
        return choose(self._matrix(params)[true], rng)

    def draw_latents(
        self, mixed: MixedLabels, labels: Labels, true: Array, generative: bool, rng: np.random.Generator
    ) -> Latents:
        return {"true_class": true}

    def observe(self, builder: Builder, logits: Tensor, labels: Labels, classes: int, generative: bool) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        y, confusion = labels.codes, pt.as_tensor(self._matrix(builder.params))
        true_class = pm.Categorical("true_class", logit_p=logits, dims="row", initval=y) if builder.explicit else None
        given = pt.special.softmax(logits, axis=-1) @ confusion if true_class is None else confusion[true_class]
        pm.Categorical("y", given, observed=y, dims="row")
        return true_class

    def logp(self, params: Params, joint: Tensor, labels: Labels, classes: int) -> Tensor:
        import pytensor.tensor as pt

        return pt.logsumexp(joint + pt.log(self._matrix(params))[:, labels.codes], axis=0)

"""A story's log posterior in NumPy: the PyMC model's twin, equal to it up to a constant and compiled by nobody."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.batches import Batch
from inlier.models.data import weighted
from inlier.models.e_step import EStep, Sums
from inlier.models.logistic_shortcut import logistic_coin_sums
from inlier.models.priors import Normal
from inlier.models.story import Story


def add_sums(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return {key: add_sums(value, second[key]) for key, value in first.items()}
    return tuple(map(add_sums, first, second)) if isinstance(first, tuple) else first + second


def batch_sums(story: Story, params: Params, batch: Batch) -> tuple[float, Sums]:
    with np.errstate(all="ignore"):
        if fused := logistic_coin_sums(story, params, batch):
            return fused
        e_step = EStep(story, params, batch, training=True)
        return float(weighted(e_step.log_likelihood, batch.weights).sum()), e_step.sums()


class Posterior:
    """Works on *points*: all the parameters' unconstrained coordinates in one vector, each of about unit size."""

    def __init__(self, story: Story, batches: Sequence[Batch]) -> None:
        self.story, self.batches = story, batches
        ends = np.cumsum([prior.size for prior in story.priors.values()])
        self.size = int(ends[-1])
        self.spans = {name: slice(end - p.size, end) for (name, p), end in zip(story.priors.items(), ends, strict=True)}

    def params(self, point: Array) -> Params:
        """Points on leading axes give values on the same axes."""
        return {name: prior.constrain(point[..., self.spans[name]]) for name, prior in self.story.priors.items()}

    def point(self, params: Params) -> Array:
        return np.concatenate([prior.unconstrain(params[name]) for name, prior in self.story.priors.items()])

    def expect(self, params: Params) -> tuple[float, Sums]:
        """The E-step: the log-likelihood, and sums of statistics over the batches."""
        total = batch_sums(self.story, params, self.batches[0])
        for batch in self.batches[1:]:
            total = add_sums(total, batch_sums(self.story, params, batch))
        return total

    def maximise(self, params: Params, sums: Sums) -> Params:
        """The M-step: each parameter in turn moves to its mode given the others."""
        params = dict(params)
        evidence = self._evidence(params, sums)
        for name, prior in self.story.priors.items():
            params[name] = prior.mode(params[name], evidence[name])
            if isinstance(prior, Normal):  # Only a location changes the evidence on its neighbours.
                evidence = self._evidence(params, sums)
        return params

    def _evidence(self, params: Params, sums: Sums) -> dict[Any, Any]:
        evidence: dict[Any, Any] = dict(sums)
        for number, component in enumerate(self.story.components):
            evidence.update(component.evidence(params, sums[number]))
        return evidence

    def add_priors(self, point: Array, params: Params, sums: Sums, jacobian: bool) -> tuple[float, Array]:
        """The log prior, and the gradient of the whole log posterior."""
        evidence, log_prior, gradient = self._evidence(params, sums), 0.0, np.empty(self.size)
        for name, prior in self.story.priors.items():
            span = self.spans[name]
            term, gradient[span] = prior.term(point[span], params[name], evidence[name], jacobian)
            log_prior += term
        return log_prior, gradient

    def __call__(self, point: Array, jacobian: bool = True) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            params = self.params(point)
            try:
                log_likelihood, sums = self.expect(params)
            except np.linalg.LinAlgError:  # So far out that a precision matrix is singular to rounding error.
                return -np.inf, np.zeros(self.size)
            log_prior, gradient = self.add_priors(point, params, sums, jacobian)
        return log_likelihood + log_prior, gradient

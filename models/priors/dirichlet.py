"""The Dirichlet prior, for shares."""

from math import prod
from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.log_space import safe_log
from inlier.models.priors.base import Prior, brief


class Dirichlet(Prior):
    """Probabilities that sum to one along the last axis. Evidence: the expected counts."""

    def __init__(
        self, dims: tuple[str, ...], shape: tuple[int, ...], concentration: Any, smoothed: bool = False
    ) -> None:
        self.dims, self.shape, self.smoothed = dims, shape, smoothed
        self.concentration = np.asarray(concentration, float)

    @property
    def size(self) -> int:
        return prod(self.shape[:-1]) * (self.shape[-1] - 1)

    def _logs(self, point: Array) -> Array:
        logits = np.zeros(point.shape[:-1] + self.shape)
        logits[..., :-1] = point.reshape(logits[..., :-1].shape)
        logits -= logits.max(-1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(-1, keepdims=True))

    def constrain(self, point: Array) -> Array:
        return np.exp(self._logs(point))

    def unconstrain(self, value: Array) -> Array:
        logs = safe_log(value)
        return np.ravel(logs[..., :-1] - logs[..., -1:])

    def _pseudo_counts(self, jacobian: bool) -> Array:
        return self.concentration if jacobian or self.smoothed else self.concentration - 1

    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        pseudo = self._pseudo_counts(jacobian)
        counts = evidence + pseudo
        gradient = counts - value * counts.sum(-1, keepdims=True)
        return float((pseudo * self._logs(point)).sum()), np.ravel(gradient[..., :-1])

    def mode(self, value: Array, evidence: Any) -> Array:
        counts = np.maximum(evidence + self._pseudo_counts(False), 1e-300)
        return counts / counts.sum(-1, keepdims=True)

    def draw(self, evidence: Any, rng: np.random.Generator) -> Array:
        drawn = np.maximum(rng.standard_gamma(evidence + self.concentration), 1e-300)
        return drawn / drawn.sum(-1, keepdims=True)

    def gauge(self, value: Array) -> Array:
        return value

    def __str__(self) -> str:
        return f"Dirichlet({brief(self.concentration)})"

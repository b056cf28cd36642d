"""Priors in NumPy: each knows its unconstrained coordinates, its gradient and its conjugate mode.

A family sums up the data as *evidence* on each parameter. The same evidence gives the M-step of EM and, by
Fisher's identity, the gradient of the summed-out likelihood. `pymc_forms.parameters` declares the PyMC twins.
"""

from abc import ABC, abstractmethod
from math import prod
from typing import Any

import numpy as np

from inlier.models.aliases import Array

NEAR_FLOOR = 1.01


def brief(values: Array) -> str:
    distinct = np.unique(values)
    if len(distinct) == 1:
        return f"{distinct[0]:.3g}"
    text = np.array2string(np.squeeze(values), formatter={"all": "{:.3g}".format}, threshold=12, separator=", ")
    return " ".join(text.split())


class Prior(ABC):
    """The prior of one named parameter."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    flat = False
    smoothed = False
    """Whether MAP keeps this parameter's Jacobian, and so reports count + alpha."""

    @property
    def size(self) -> int:
        """The number of unconstrained coordinates."""
        return prod(self.shape)

    @abstractmethod
    def constrain(self, point: Array) -> Array:
        """Map unconstrained coordinates, on the last axis, to a value."""

    @abstractmethod
    def unconstrain(self, value: Array) -> Array:
        """Map one value to its flat unconstrained coordinates."""

    @abstractmethod
    def term(self, point: Array, value: Array, evidence: Any, jacobian: bool) -> tuple[float, Array]:
        """The log prior, up to a constant, and the gradient of the log prior plus the log-likelihood."""

    @abstractmethod
    def mode(self, value: Array, evidence: Any) -> Array:
        """The best value given the evidence, other parameters held."""

    def draw(self, evidence: Any, rng: np.random.Generator) -> Array:
        """From the posterior given the evidence. Only the priors on shares offer it."""
        raise NotImplementedError

    def initial(self) -> Array:
        return self.constrain(np.zeros(self.size))

    def clip(self, value: Array) -> Array:
        """The nearest value that respects the floor on a scale."""
        return value

    def on_floor(self, value: Array) -> bool:
        """Whether only that floor keeps a scale from shrinking further."""
        return False

    def gauge(self, value: Array) -> Array:
        """The value on a scale free of units, on which EM measures its steps."""
        return self.unconstrain(value)

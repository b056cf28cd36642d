"""What the crowd's models share: normal priors, and all their parameters laid end to end."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params


class Effect(NamedTuple):
    """A parameter with a normal prior."""

    dims: tuple[str, ...]
    sd: float
    mean: Any = 0.0


type Effects = dict[str, Effect]


class NormalPosterior(ABC):
    """An `Objective`: the log posterior, up to a constant."""

    @property
    @abstractmethod
    def effects(self) -> Effects: ...

    @property
    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """Of each dim."""

    @property
    @abstractmethod
    def information(self) -> Array:
        """A rough guess of the likelihood's curvature along each parameter, for the optimiser's units."""

    @abstractmethod
    def by_item(self, params: Params) -> Array:
        """Each item's log-likelihood."""

    @abstractmethod
    def log_likelihood(self, params: Params) -> tuple[float, Params]:
        """With its gradient."""

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(self.sizes[dim] for dim in effect.dims) for name, effect in self.effects.items()}

    def point(self, params: Mapping[str, Any]) -> Array:
        return np.concatenate([np.broadcast_to(params[name], shape).ravel() for name, shape in self.shapes.items()])

    def params(self, points: Array) -> Params:
        """The leading axes are kept."""
        pieces = np.split(points, np.cumsum([prod(shape) for shape in self.shapes.values()])[:-1], axis=-1)
        return {
            name: piece.reshape(points.shape[:-1] + shape)
            for (name, shape), piece in zip(self.shapes.items(), pieces, strict=True)
        }

    @cached_property
    def prior_moments(self) -> tuple[Array, Array]:
        means = self.point({name: effect.mean for name, effect in self.effects.items()})
        return means, self.point({name: effect.sd for name, effect in self.effects.items()})

    def __call__(self, point: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):  # A line search may try an absurd point.
            value, gradient = self.log_likelihood(self.params(point))
        means, sds = self.prior_moments
        z = (point - means) / sds
        value, slopes = float(value - z @ z / 2), self.point(gradient) - z / sds
        return (value, slopes) if np.isfinite(value + slopes.sum()) else (-np.inf, np.zeros_like(point))

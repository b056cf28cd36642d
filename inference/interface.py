"""What the driver needs of a problem. `zoo`, `pymc` and `crowd` each have a `problem` that implements it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from inlier.inference.optimize.maximise import Mode
from inlier.inference.settings import Settings
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array, Objective
from inlier.models.wording import model_name, setting


class Target(NamedTuple):
    """What Laplace and NUTS work on."""

    density: Objective
    """The log posterior in unconstrained coordinates, Jacobian included."""
    modes: list[Mode]
    """Of that density, the highest first."""
    regular: bool = True
    """Whether the curvature at a mode describes the mass around it. It does not in a funnel, or under one inlier."""
    start_at_all: bool = False
    """Whether the user chose the starts, so that each of their modes gets a chain."""
    remark: Remark | None = None
    """What the search for modes has to tell the user."""
    random_effects: bool = False
    """If so, the mode lies far from the mass, and its curvature would mislead the sampler."""
    target_accept: float | None = None
    """For NUTS, where its usual steps would now and then diverge."""


class Results(NamedTuple):
    """The labelled draws, and what the verdict is to say of them."""

    idata: xr.DataTree
    responsibilities: Mapping[str, Any] = {}
    """The training rows' probabilities, for an estimator to keep."""
    diagnosed: Sequence[str] = ()
    """The variables whose chains decide convergence."""
    remarks: Sequence[Remark | None] = ()
    dependent: str = ""
    """Why some observations have no pointwise log-likelihood, if any lack one."""


class Optimum(NamedTuple):
    """A MAP fit."""

    converged: bool
    remark: Remark | None
    """Why it did not converge, or a caution about the mode."""
    results: Results


class Problem(ABC):
    """A model with its data."""

    @abstractmethod
    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        """The mode of the density as the model states it, with no Jacobian, as one chain of one draw."""

    @abstractmethod
    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        """Raises if `settings.method` cannot be used on this problem."""

    @abstractmethod
    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        """From points of shape (chain, draw, size), and the sampler's statistics if there was a sampler."""

    def by_gibbs(self, settings: Settings, rng: np.random.Generator) -> tuple[Results, xr.DataTree]:
        """The results, which may be thinned, and the whole traces that decide convergence."""
        raise ValueError(
            f"{setting(method='gibbs')} is for naive Bayes on words or categories under a coin flip, such as "
            f"{model_name('MultinomialNB')} and {model_name('BernoulliNB')}. Use {setting(method='nuts')}."
        )

    def advice(self) -> str:
        """What to try if the optimiser did not converge."""
        return ""

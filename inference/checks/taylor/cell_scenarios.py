"""The Taylor check's worlds for naive Bayes, whose entries are cells, laid out as (row, cell)."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from inlier.inference.checks.taylor.scenarios import BOUNDS, Sample, Scenario
from inlier.models.aliases import Array, Params


@dataclass(frozen=True)
class CellScenario(Scenario):
    site = "cells"
    classes: int = 3

    @abstractmethod
    def _good_and_bad(self, params: Params, y: Array, rng: np.random.Generator) -> tuple[Array, Array]: ...

    @abstractmethod
    def discrete(self) -> "DiscreteCells":
        """A world of the same estimator whose rows can be listed."""

    def _weights(self, rng: np.random.Generator) -> Params:
        return {"class_weights": rng.dirichlet(np.full(self.classes, 20))}

    def _draw(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample:
        y = rng.choice(self.classes, rows, p=params["class_weights"])
        good, bad = self._good_and_bad(params, y, rng)
        return Sample(np.where(rng.random(good.shape) < rate, bad, good), y)

    def log_trusted(self, params: Params, sample: Sample) -> Array:
        return np.log(params["class_weights"][sample.y])

    def log_p_by_class(self, params: Params, x: Array) -> Array:
        """As (class, row, cell)."""
        return np.array([self.log_p(params, Sample(x, np.full(len(x), label))) for label in range(self.classes)])

    def small(self) -> tuple[Scenario, dict[str, Any], dict[str, Any]]:
        """One cell of two values a row: its probability in each of two classes."""
        world = replace(self.discrete(), columns=1, classes=2, levels=2)
        return world, {"alpha": 1.0}, {"first": stats.uniform(), "second": stats.uniform()}


@dataclass(frozen=True)
class DiscreteCells(CellScenario):
    levels: int = 2

    def discrete(self) -> "DiscreteCells":
        return self

    def log_q(self, params: Params, sample: Sample) -> Any:
        return -np.log(self.levels)


@dataclass(frozen=True)
class BinaryCells(DiscreteCells):
    declare_kinds: bool = False

    @property
    def options(self) -> dict[str, Any]:
        kinds = {"kinds": dict.fromkeys(range(self.columns), "binary")} if self.declare_kinds else {}
        return {"background": "uniform"} | kinds

    def truth(self, rng: np.random.Generator) -> Params:
        return self._weights(rng) | {"presence": rng.uniform(0.05, 0.95, (self.classes, self.columns))}

    def _good_and_bad(self, params: Params, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        return rng.binomial(1, params["presence"][y]), rng.integers(2, size=(len(y), self.columns))

    def log_p(self, params: Params, sample: Sample) -> Array:
        presence = params["presence"][sample.y]
        return np.log(np.where(sample.x, presence, 1 - presence))

    def at(self, first: Any, second: Any) -> Params:
        return {"class_weights": np.full(2, 0.5), "presence": np.array([[first], [second]])}

    def two_of(self, draws: Params) -> tuple[Array, Array]:
        return draws["presence"][..., 0, 0], draws["presence"][..., 1, 0]


@dataclass(frozen=True)
class TokenCells(DiscreteCells):
    """Texts of `columns` tokens each, over a vocabulary of `levels` words."""

    levels: int = 4

    @property
    def options(self) -> dict[str, Any]:
        return {"background": "uniform"}

    def truth(self, rng: np.random.Generator) -> Params:
        return self._weights(rng) | {"token_probs": rng.dirichlet(np.full(self.levels, 2), self.classes)}

    def _good_and_bad(self, params: Params, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        shape = len(y), self.columns
        good = rng.multinomial(1, params["token_probs"][y, None], shape).argmax(-1)
        return good, rng.integers(self.levels, size=shape)

    def log_p(self, params: Params, sample: Sample) -> Array:
        return np.log(params["token_probs"][sample.y[:, None], sample.x])

    def table(self, x: Array) -> Array:
        return (x[..., None] == np.arange(self.levels)).sum(1)

    def at(self, first: Any, second: Any) -> Params:
        return {"class_weights": np.full(2, 0.5), "token_probs": np.array([[1 - first, first], [1 - second, second]])}

    def two_of(self, draws: Params) -> tuple[Array, Array]:
        return draws["token_probs"][..., 0, 1], draws["token_probs"][..., 1, 1]


@dataclass(frozen=True)
class NormalCells(CellScenario):
    @property
    def options(self) -> dict[str, Any]:
        return {"bounds": BOUNDS, "kinds": dict.fromkeys(range(self.columns), "normal")}

    def discrete(self) -> DiscreteCells:
        return BinaryCells(self.columns, self.classes, declare_kinds=True)

    def truth(self, rng: np.random.Generator) -> Params:
        shape = self.classes, self.columns
        return self._weights(rng) | {"mean": rng.uniform(-2, 2, shape), "precision": rng.uniform(0.7, 2, shape)}

    def _good_and_bad(self, params: Params, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        good = rng.normal(params["mean"][y], params["precision"][y] ** -0.5)
        return good, rng.uniform(*BOUNDS, good.shape)

    def log_p(self, params: Params, sample: Sample) -> Array:
        return stats.norm.logpdf(sample.x, params["mean"][sample.y], params["precision"][sample.y] ** -0.5)

    def log_q(self, params: Params, sample: Sample) -> Any:
        return -np.log(BOUNDS[1] - BOUNDS[0])

"""Independent columns with heavy tails, for naive Bayes."""

from types import ModuleType
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Box, Cells, Derived, Statistics, Table
from inlier.models.families.heavy_tails import Tails
from inlier.models.families.normal import NormalColumns
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.hyperparameters import Hyperparameters


class StudentColumns(NormalColumns):
    """cell ~ StudentT(dof[feature], mean[class, feature]), whose standard deviation is scale[class, feature]."""

    hidden = ("precision", "excess_dof")

    def __init__(
        self,
        columns: Array,
        dim: str,
        class_sizes: Array,
        summary: ColumnSummary,
        box: Box,
        hyper: Hyperparameters,
        least_dof: Array,
    ) -> None:
        super().__init__(columns, dim, class_sizes, summary, box, hyper)
        self._tails = Tails("dof", hyper, least_dof, {dim: len(columns)})
        self.priors |= self._tails.priors

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        precision = params["precision"][classes, :, None]
        squares = values - (params["mean"][classes] - self.centre)[..., None]
        squares *= squares
        squares *= precision
        weighed = self._tails.weigh(params, squares)

        def statistics(weights: Array) -> Statistics:
            shrunk = weights * weighed.weights
            count, first = shrunk.sum(-1), np.vecdot(shrunk, values)
            return count, first, np.vecdot(np.multiply(shrunk, values, out=shrunk), values), weighed.statistics(weights)

        return np.add(weighed.log_density, 0.5 * np.log(precision), out=weighed.log_density), statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        evidence, sums = super().evidence(params, statistics[:-1]), statistics[-1]
        evidence["precision"] = sums[..., 0] / 2, evidence["precision"][1]
        return evidence | self._tails.evidence(params, sums.sum(0))

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        return super().derived(params, xp) | self._tails.derived(params)

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        column = cells.column
        precision = params["precision"][label, column] / self._tails.core_share(params)[column]
        return pm.StudentT.dist(self._tails.dof(params)[column], mu=params["mean"][label, column], lam=precision)

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        mean = params["mean"][label, cells.column]
        stretch = self._tails.draw_stretch(self._tails.dof(params)[cells.column], len(label), rng)
        return mean + stretch * (super().draw(params, label, cells, rng) - mean)

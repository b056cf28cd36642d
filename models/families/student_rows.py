"""Rows with a full covariance and heavy tails: the default `Gaussian`, and classes that may hold junk rows."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Box, Cells, Derived, Statistics, Table
from inlier.models.families.heavy_tails import Tails
from inlier.models.families.missing_cells import fill_gaps
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.log_space import LOG_2PI
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.hyperparameters import Hyperparameters

_ODDS_OF_A_GROUP = 100.0
"""Against scattered junk, for a row that is as likely under either."""


class Cluster(NamedTuple):
    mean: Array
    covariance: Array
    chance: float = 1.0
    """That its rows are junk, and no population of their own."""

    @property
    def is_junk(self) -> bool:
        return self.chance > 0.5


class StudentRows(MultivariateNormal):
    """row ~ MvStudentT(dof, mean[class], covariance), where `covariance` is the rows' own and not the t's scale.

    The background is, with equal chances, the box or one of the normal `groups` that are taken for junk. They are data.
    """

    hidden = ("precision", "excess_dof")

    def __init__(
        self,
        summary: ColumnSummary,
        box: Box,
        hyper: Hyperparameters,
        class_sizes: Array,
        shared: bool = True,
        *,
        least_dof: Any,
        groups: tuple[Cluster, ...] = (),
    ) -> None:
        super().__init__(summary, box, hyper, class_sizes, shared)
        self._tails, self._groups = Tails("dof", hyper, least_dof), groups
        self.clusters = tuple(group for group in groups if group.is_junk)
        self.priors |= self._tails.priors

    def prepare(self, x: Any, y: Array | None) -> Block:
        block = super().prepare(x, y)
        if not self.clusters:
            return block
        logs = [block.log_background, *(self._log_density(cluster, *block.values) for cluster in self.clusters)]
        return block._replace(log_background=np.logaddexp.reduce(logs) - np.log(len(logs)))

    def chance_of_junk(self, x: Array) -> Array:
        """For each row, if its coin is tails: 1 where junk is scattered, and within a group, that group's chance."""
        block = super().prepare(x, None)
        logs = [self._log_density(group, *block.values) for group in self._groups]
        sources = softmax(np.vstack([block.log_background - np.log(_ODDS_OF_A_GROUP), *logs]), axis=0)
        return 1 - np.array([0, *(1 - group.chance for group in self._groups)]) @ sources

    def _log_density(self, cluster: Cluster, values: Array, gaps: Any) -> Array:
        precision = np.linalg.inv(cluster.covariance / np.outer(self.unit, self.unit))[None]
        residuals = ((values - (cluster.mean - self.centre)[:, None]) / self.unit[:, None])[None]
        logs = np.full((1, values.shape[1]), np.linalg.slogdet(precision)[1] / 2 - self.width * LOG_2PI / 2)
        logs += fill_gaps(residuals, precision, gaps)[0] - np.log(self.unit).sum()
        for rows, columns in gaps:
            logs[0, rows] += np.log(self.unit)[columns].sum(1)
        return logs - ((precision @ residuals) * residuals).sum(1) / 2

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        at_mean, squares, moments = self._distances(params, values, classes)
        present: Any = np.full(squares.shape[1], self.width) if values[1] else self.width
        for rows, columns in values[1]:
            present[rows] -= columns.shape[1]
        weighed = self._tails.weigh(params, squares, present)

        def statistics(weights: Array) -> Statistics:
            return *moments(weights * weighed.weights, weights), weighed.statistics(weights)

        return at_mean + present * LOG_2PI / 2 + weighed.log_density, statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        evidence, sums = super().evidence(params, statistics[:-1]), statistics[-1]
        evidence["precision"] = sums[:, 0].sum() if self._shared else sums[:, 0], evidence["precision"][1]
        return evidence | self._tails.evidence(params, sums.sum(0))

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        return super().derived(params, xp) | self._tails.derived(params)

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        from inlier.models.distributions.components import student_with_gaps

        mean, covariance = self.mean_and_covariance(params, label)
        scale = covariance * self._tails.core_share(params)
        return student_with_gaps(self._tails.dof(params), mean, scale, cells.present)

    def background(self, cells: Cells) -> Tensor:
        from inlier.models.distributions import CoinFlip
        from inlier.models.distributions.components import normal_with_gaps

        mixture = super().background(cells)
        for number, cluster in enumerate(self.clusters, 1):
            normal = normal_with_gaps(cluster.mean, cluster.covariance, cells.present)
            mixture = CoinFlip.dist(normal, mixture, rate=number / (number + 1))
        return mixture

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        mean = params["mean"].reshape(-1, self.width)[label]
        stretch = self._tails.draw_stretch(self._tails.dof(params), len(label), rng)
        return mean + stretch[:, None] * (super().draw(params, label, cells, rng) - mean)

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        values = super().draw_background(cells, rng)
        source = rng.integers(len(self.clusters) + 1, size=len(values))
        for number, (mean, covariance, _) in enumerate(self.clusters):
            normal = rng.standard_normal(((source == number).sum(), self.width))
            values[source == number] = mean + normal @ np.linalg.cholesky(covariance).T
        return values

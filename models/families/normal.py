"""Independent normal columns, for naive Bayes."""

from types import ModuleType
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Box, Cells, Derived, Family, Statistics, Table
from inlier.models.families.layouts import Grid
from inlier.models.log_space import LOG_2PI
from inlier.models.priors.column_summary import ColumnSummary, robust_sd
from inlier.models.priors.hyperparameters import Hyperparameters


def grid_of(values: Array) -> tuple[Array, Grid]:
    """A (row, column) array as (column, row), with 0 in the missing cells that its layout skips."""
    values = np.ascontiguousarray(values.T)
    missing = np.isnan(values)
    return (np.where(missing, 0.0, values), Grid(~missing)) if missing.any() else (values, Grid(None))


class NormalColumns(Family):
    """cell ~ Normal(mean[class, feature], scale[class, feature])."""

    hidden: tuple[str, ...] = ("precision",)

    def __init__(
        self, columns: Array, dim: str, class_sizes: Array, summary: ColumnSummary, box: Box, hyper: Hyperparameters
    ) -> None:
        self.columns, self.dim, self.width = columns, dim, len(columns)
        self._summary, self.box, self._classes = summary, box, len(class_sizes)
        self.centre = summary.centre
        axes = {"class": self._classes, dim: len(columns)}
        self.priors = {
            "mean": hyper.mean(axes, summary),
            "precision": hyper.precision(axes, summary, class_sizes[:, None]),
        }

    def prepare(self, x: Any, y: Array | None) -> Block:
        values, layout = grid_of(x[:, self.columns] - self.centre)
        return Block(values, layout, self.box.log_density[None, :, None])

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        precision = params["precision"][classes, :, None]
        table = values - (params["mean"][classes] - self.centre)[..., None]
        table *= table
        table *= -0.5 * precision
        table += 0.5 * (np.log(precision) - LOG_2PI)

        def statistics(weights: Array) -> Statistics:
            weighted = weights * values
            return np.broadcast_to(weights, table.shape).sum(-1), weighted.sum(-1), np.vecdot(weighted, values)

        return table, statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        count, first, second = statistics
        mean, precision = params["mean"] - self.centre, params["precision"]
        squares = np.maximum(second - 2 * mean * first + count * mean**2, 0)
        return {"mean": (precision * (first - count * mean), precision * count), "precision": (count / 2, squares / 2)}

    def starts(self, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
        shape = self._classes, len(self.columns)
        mean, scale = np.tile(self.centre, (self._classes, 1)), np.zeros(shape)
        for label in range(self._classes):
            for place, values in enumerate(x[y == label][:, self.columns].T):
                if len(values := values[~np.isnan(values)]):
                    mean[label, place] = np.median(values)
                    scale[label, place] = robust_sd(values - mean[label, place])
        return [{"mean": mean, "precision": np.maximum(scale, self._summary.noise / 4) ** -2.0}]

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        return {"scale": (self.priors["precision"].dims, params["precision"] ** -0.5)}

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.Normal.dist(params["mean"][label, cells.column], params["precision"][label, cells.column] ** -0.5)

    def background(self, cells: Cells) -> Tensor:
        from inlier.models.distributions.components import uniform_background

        return uniform_background(self.box.lower[cells.column], self.box.upper[cells.column])

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.normal(params["mean"][label, cells.column], params["precision"][label, cells.column] ** -0.5)

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.uniform(self.box.lower[cells.column], self.box.upper[cells.column])

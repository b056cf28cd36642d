"""Independent count columns, for naive Bayes."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Box, Cells, Family, Statistics, Table
from inlier.models.families.normal import grid_of
from inlier.models.families.robust_starts import rows_of_class
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.hyperparameters import Hyperparameters


class CountColumns(Family):
    """cell ~ Poisson(count_mean[class, feature]). The background is uniform on the whole numbers in the box."""

    def __init__(
        self, columns: Array, dim: str, classes: int, summary: ColumnSummary, box: Box, hyper: Hyperparameters
    ) -> None:
        self.columns, self.dim, self.width = columns, dim, len(columns)
        self._classes = classes
        self._lowest = np.maximum(np.floor(box.lower), 0).astype(int)
        self._highest = np.maximum(np.ceil(box.upper).astype(int), self._lowest)
        self.priors = {"count_mean": hyper.count_mean({"class": classes, dim: len(columns)}, summary)}

    def prepare(self, x: Any, y: Array | None) -> Block:
        counts, layout = grid_of(x[:, self.columns])
        log_background = -np.log(self._highest - self._lowest + 1)[None, :, None]
        return Block((counts, gammaln(counts + 1)), layout, log_background)

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        counts, log_factorials = values
        mean = params["count_mean"][classes, :, None]
        table = counts * np.log(mean) - mean - log_factorials
        return table, lambda weights: ((weights * counts).sum(-1), np.broadcast_to(weights, table.shape).sum(-1))

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        return {"count_mean": statistics}

    def starts(self, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
        groups = [rows_of_class(x[:, self.columns], y, label) for label in range(self._classes)]
        medians = [np.ma.median(np.ma.masked_invalid(group), 0) for group in groups]
        return [{"count_mean": np.ma.stack(medians).filled(0.0) + 0.5}]

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.Poisson.dist(params["count_mean"][label, cells.column])

    def background(self, cells: Cells) -> Tensor:
        from inlier.models.distributions.components import count_background

        return count_background(self._lowest[cells.column], self._highest[cells.column])

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.poisson(params["count_mean"][label, cells.column])

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.integers(self._lowest[cells.column], self._highest[cells.column] + 1)

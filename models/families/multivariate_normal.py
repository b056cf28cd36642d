"""Normal rows with a full covariance: the Gaussian, and each class of LDA and QDA."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Box, Cells, Derived, Family, Statistics, Table
from inlier.models.families.layouts import Whole
from inlier.models.families.missing_cells import fill_gaps, find_gaps
from inlier.models.families.robust_starts import cellwise_fit, core_fits, densest_rows, rows_of_class
from inlier.models.log_space import LOG_2PI
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.hyperparameters import Hyperparameters
from inlier.models.wording import model_name

MAX_COLUMNS = 1_000
_WILDEST = 1e60


def refuse_too_wide(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"A full covariance takes at most {MAX_COLUMNS:,} columns, not {columns:,}. Try {model_name('NaiveBayes')}."
        )


class Deviations(NamedTuple):
    """Rows about their classes' means, in units in which the precision is of modest size."""

    residuals: Array
    """As (class, row, column), with 0 in the missing cells."""
    precision: Array
    """One matrix a class, or one for all."""
    present: Array
    """As (row, column)."""


class MultivariateNormal(Family):
    """row ~ MvNormal(mean[class], covariance), with precision = covariance⁻¹ ~ Wishart.

    A model without classes has one entry in `class_sizes`. The covariance is `shared` by the classes or one
    each, or it is diag(`scale`²) and not learned. Missing cells are integrated out.
    """

    hidden: tuple[str, ...] = ("precision",)

    def __init__(
        self,
        summary: ColumnSummary,
        box: Box,
        hyper: Hyperparameters,
        class_sizes: Array,
        shared: bool = True,
        scale: Array | None = None,
    ) -> None:
        self.width = side = len(summary.centre)
        refuse_too_wide(side)
        self.columns, self._summary, self.box = np.arange(side), summary, box
        self.centre = summary.centre
        self._classes, self._shared, self.scale = len(class_sizes), shared, scale
        label = {"class": self._classes} if self._classes > 1 else {}
        self.priors = {"mean": hyper.mean(label | {"feature": side}, summary)}
        if scale is None:
            axes = ({} if shared else label) | {"feature": side, "other_feature": side}
            rows = class_sizes.sum() if shared else class_sizes[:, None]
            self.priors["precision"] = hyper.precision_matrix(axes, summary, rows)

    def _precision(self, params: Params) -> Any:
        return params["precision"] if self.scale is None else np.diag(self.scale**-2.0)

    @property
    def unit(self) -> Array:
        """Each column's typical deviation from its mean."""
        return self._summary.noise if self.scale is None else self.scale

    def prepare(self, x: Any, y: Array | None) -> Block:
        values = np.subtract(x.T, self.centre[:, None], order="C")
        missing = np.isnan(values)
        values[missing] = 0
        return Block((values, find_gaps(missing)), Whole(), (self.box.log_density @ ~missing)[None])

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        at_mean, squares, moments = self._distances(params, values, classes)
        return at_mean - 0.5 * squares, lambda weights: moments(weights, weights)

    def _distances(self, params: Params, values: Any, classes: slice) -> tuple[Array, Array, Callable[..., Statistics]]:
        """The log density at the mean and the squared distances, over the present cells; and the rows' moments."""
        values, gaps = values
        side = self.width
        mean = (params["mean"].reshape(-1, side)[classes] - self.centre)[..., None]
        precision = self._precision(params)[None if self._shared else classes]
        factor = np.linalg.cholesky(precision)
        table = np.log(factor.diagonal(axis1=1, axis2=2)).sum(1, keepdims=True) - side * LOG_2PI / 2
        residuals = values - mean
        if gaps:
            correction, unseen_scatter = fill_gaps(residuals, precision, gaps)
            table, values = table + correction, residuals + mean
        whitened = factor.mT @ residuals

        def moments(weights: Array, of_gaps: Array) -> Statistics:
            weighted = weights[:, None] * values
            second = weighted @ values.mT
            return weights.sum(1), weighted.sum(2), second + unseen_scatter(of_gaps) if gaps else second

        return table, np.einsum("ckn,ckn->cn", whitened, whitened), moments

    def deviations(self, params: Params, values: Any, classes: slice) -> tuple[Deviations, Callable[..., Statistics]]:
        """For a sum over subsets of the cells: the rows in `unit`s, and the way from their moments to statistics."""
        values, gaps = values
        present, units = np.ones(values.T.shape, bool), np.outer(self.unit, self.unit)
        for rows, columns in gaps:
            present[rows[:, None], columns] = False
        mean = params["mean"].reshape(-1, self.width)[classes] - self.centre
        residuals = np.clip(np.subtract(values.T, mean[:, None], order="C") / self.unit, -_WILDEST, _WILDEST) * present
        precision = self._precision(params)[None if self._shared else classes] * units

        def statistics(count: Array, first: Array, second: Array) -> Statistics:
            offset = first * self.unit
            total = offset + count[:, None] * mean
            return count, total, second * units + total[:, :, None] * mean[:, None] + mean[:, :, None] * offset[:, None]

        return Deviations(residuals, precision, present), statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        count, first, second = statistics
        shape, precision = params["mean"].shape, self._precision(params)
        mean = params["mean"].reshape(first.shape) - self.centre
        offset = first - count[:, None] * mean
        curvature = count[:, None, None] * precision
        evidence = {"mean": ((precision @ offset[..., None]).reshape(shape), curvature.reshape(*shape, -1))}
        if self.scale is None:
            scatter = second - first[:, :, None] * mean[:, None] - mean[:, :, None] * offset[:, None]
            evidence["precision"] = (count.sum(), scatter.sum(0)) if self._shared else (count, scatter)
        return evidence

    def starts(self, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
        centre, unit = self.centre, self.unit
        standard = np.nan_to_num((x - centre) / unit)
        if self.scale is not None:
            return [{"mean": centre + unit * peak} for peak in densest_rows(standard, rng)]
        groups = [standard] if self._classes == 1 else [rows_of_class(standard, y, c) for c in range(self._classes)]
        starts = []
        for fits in zip(*(core_fits(group, rng) for group in groups), strict=True):
            means, covariances = (np.array(part) for part in zip(*fits, strict=True))
            if self._shared:
                covariances = np.average(covariances, axis=0, weights=[len(group) for group in groups])
            mean = (centre + unit * means).reshape(self.priors["mean"].shape)
            starts.append({"mean": mean, "precision": np.linalg.inv(covariances) / np.outer(unit, unit)})
        return starts

    def cellwise_start(self, x: Array, y: Array | None) -> Params:
        """A start that needs no row to be wholly good."""
        centre, unit = self.centre, self.unit
        standard = (x - centre) / unit
        groups = [standard] if self._classes == 1 else [rows_of_class(standard, y, c) for c in range(self._classes)]
        means, covariances = cellwise_fit(groups, self._shared)
        start = {"mean": centre + unit * means, "precision": np.linalg.inv(covariances) / np.outer(unit, unit)}
        return {name: start[name].reshape(prior.shape) for name, prior in self.priors.items()}

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        if self.scale is not None:
            return {}
        return {"covariance": (self.priors["precision"].dims, xp.linalg.inv(params["precision"]))}

    def read(self, cells: Cells, y: Any) -> Any:
        return cells.x

    def write(self, cells: Cells, y: Array, values: Array) -> None:
        cells.x[:] = np.where(cells.present, values, np.nan)

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        from inlier.models.distributions.components import normal_with_gaps

        return normal_with_gaps(*self.mean_and_covariance(params, label), cells.present)

    def mean_and_covariance(self, params: Params, label: Tensor) -> tuple[Tensor, Tensor]:
        mean = params["mean"] if self._classes == 1 else params["mean"][label]
        covariance = params["covariance"] if self.scale is None else np.diag(self.scale**2)
        return mean, covariance if self._shared else covariance[label]

    def background(self, cells: Cells) -> Tensor:
        from inlier.models.distributions.components import box_background

        return box_background(self.box.lower, self.box.upper, cells.present)

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        roots = np.linalg.inv(np.linalg.cholesky(self._precision(params)))
        values = rng.standard_normal((len(label), self.width))
        for code, mean in enumerate(params["mean"].reshape(-1, self.width)):
            chosen = label == code
            values[chosen] = mean + values[chosen] @ (roots if self._shared else roots[code])
        return values

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.uniform(self.box.lower, self.box.upper, (len(cells.row), self.width))

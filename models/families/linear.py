"""Linear regression with normal errors: the response, given the columns."""

from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Box, Cells, Derived, Family, Statistics, Table
from inlier.models.families.layouts import Whole
from inlier.models.families.robust_starts import trimmed_lines
from inlier.models.log_space import LOG_2PI
from inlier.models.priors.column_summary import ColumnSummary, robust_sd, summarise, summarise_column
from inlier.models.priors.hyperparameters import Hyperparameters

PRIOR_SDS = 10.0
_STARTS = 3
_ROWS_FOR_NOISE = 1_500


def standard_lines(x: Array, y: Array, summary: ColumnSummary, rng: np.random.Generator) -> list[tuple[Array, float]]:
    standard = (np.column_stack([x, y]) - summary.centre) / summary.scale
    return trimmed_lines(np.column_stack([standard[:, :-1], np.ones(len(x))]), standard[:, -1], rng)


def summarise_regression(x: Array, y: Array) -> ColumnSummary:
    """The predictors and then the response, whose noise is measured about a high-breakdown line."""
    summary = summarise(np.column_stack([x, y]))
    rng = np.random.default_rng(0)  # A prior must not change from one build to the next.
    rows = rng.permutation(len(x))[:_ROWS_FOR_NOISE]
    noise = standard_lines(x[rows], y[rows], summary, rng)[0][1] * summary.scale[-1]
    return with_noise(summary, y, noise)


def with_noise(summary: ColumnSummary, y: Array, noise: float) -> ColumnSummary:
    _, _, noise, _, lower, upper = summarise_column(y, noise=noise)
    changed = {"noise": noise, "lower": lower, "upper": upper}
    return replace(summary, **{name: np.append(getattr(summary, name)[:-1], v) for name, v in changed.items()})


def widening_of(residuals: Array, x: Array, marks_a_gap: Array) -> Array:
    """For each column that marks a filled-in cell, what it adds to the errors' variance, as a share of it."""
    filled, widening = (x > 0) & marks_a_gap, np.zeros(x.shape[1])
    gaps = filled.sum(1)
    usual = robust_sd(residuals[gaps <= np.quantile(gaps, 0.1)]) or np.inf
    for column in np.flatnonzero(filled.any(0)):
        own = filled[:, column]  # A row's excess is shared among its gaps.
        widening[column] = max(((robust_sd(residuals[own]) / usual) ** 2 - 1) / gaps[own].mean(), 0)
    return widening


class Response(Family):
    """y ~ Normal(centred_intercept + (x − centre) · coef, scale · width). The last column of `summary` is the response.

    The width is 1, except in a row with a filled-in predictor, whose column adds its `widening` to the variance.
    """

    hidden: tuple[str, ...] = ("centred_intercept", "noise_precision")
    observed_name = "y"
    trusts_plain_fit = False

    def __init__(
        self,
        summary: ColumnSummary,
        box: Box,
        hyper: Hyperparameters,
        rows: int,
        scale: float | None,
        prior_sds: float = PRIOR_SDS,
        widening: Array | None = None,
    ) -> None:
        self._summary, self._box, self.scale, self._widening = summary, box, scale, widening
        predictors, self._response = summary[:-1], summary[-1]
        self._centre, self.width = predictors.centre, len(predictors.centre)
        self.columns = np.arange(0)
        centre, spread = self._response.centre, self._response.scale
        slope = spread / predictors.scale
        self.priors = {
            "coef": hyper.normal("coef", {"feature": self.width}, 0.0, prior_sds * slope, slope),
            "centred_intercept": hyper.normal("intercept", {}, centre, prior_sds * spread, spread),
        }
        if scale is None:
            self.priors["noise_precision"] = hyper.precision({}, self._response, np.array(rows), key="noise")

    @property
    def response_centre(self) -> Array:
        return self._response.centre

    def _precision(self, params: Params) -> Any:
        return params["noise_precision"] if self.scale is None else self.scale**-2.0

    def _combination(self, params: Params) -> Array:
        """The weights that turn a row of (x, 1, y), all centred, into its residual."""
        return np.concatenate([-params["coef"], [self._response.centre - params["centred_intercept"], 1.0]])

    @property
    def is_widened(self) -> bool:
        return self._widening is not None and bool(self._widening.any())

    def _width(self, x: Any) -> Any:
        return (1 + (x**2).dot(self._widening)) ** 0.5 if self.is_widened else 1.0

    def prepare(self, x: Any, y: Array | None) -> Block:
        values = np.vstack([(x - self._centre).T, np.ones(len(x)), y - self._response.centre])
        width = self._width(x)
        return Block((values / width, np.log(width)), Whole(), np.full((1, len(x)), self._box.log_density))

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        (values, log_width), precision = values, self._precision(params)
        table = 0.5 * (np.log(precision) - LOG_2PI - precision * (self._combination(params) @ values) ** 2) - log_width
        return table[None], partial(self.moments, values)

    @staticmethod
    def moments(values: Array, weights: Array) -> Statistics:
        return ((weights * values) @ values.T)[None], weights.sum(-1, keepdims=True)

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        moments, combination, precision = statistics[0][0], self._combination(params), self._precision(params)
        with_residual, count = moments @ combination, statistics[1][0, 0]
        return {
            "coef": (precision * with_residual[:-2], precision * moments[:-2, :-2]),
            "centred_intercept": (precision * with_residual[-2], precision * moments[-2, -2]),
            "noise_precision": (count / 2, max(combination @ with_residual, 0) / 2),
        }

    def _lines(self, x: Array, y: Array, rng: np.random.Generator) -> list[tuple[Array, float]]:
        return standard_lines(x, y, self._summary, rng)

    def starts(self, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
        assert y is not None
        spread = self._response.scale
        lines = self._lines(x, y, rng)
        starts = []
        # A fixed scale leaves many modes, each a line through its own few rows.
        for coef, sd in lines[:_STARTS] if self.scale is None else lines:
            start = {
                "coef": coef[:-1] * spread / self._summary.scale[:-1],
                "centred_intercept": self._response.centre + coef[-1] * spread,
            }
            if self.scale is None:
                start["noise_precision"] = np.maximum(sd * spread, self._response.noise) ** -2.0
            starts.append(start)
        return starts

    def error_quantile(self, params: Params, chance: Any) -> Any:
        """Of a good response about the line, in standard deviations."""
        return ndtri(chance)

    def error_cdf(self, params: Params, errors: Array) -> Array:
        return ndtr(errors)

    def sd(self, params: Params, x: Any) -> Any:
        """Of each row's good response."""
        return self._precision(params) ** -0.5 * self._width(x)

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        intercept = params["centred_intercept"] - (params["coef"] * self._centre).sum(-1)
        derived: Derived = {"intercept": ((), intercept)}
        return derived | ({"scale": ((), params["noise_precision"] ** -0.5)} if self.scale is None else {})

    def read(self, cells: Cells, y: Any) -> Any:
        return y

    def write(self, cells: Cells, y: Array, values: Array) -> None:
        y[:] = values

    def mean(self, params: Params, x: Any) -> Any:
        return params["centred_intercept"] + params["coef"].dot((x - self._centre).T)

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.Normal.dist(self.mean(params, cells.x), self.sd(params, cells.x))

    def background(self, cells: Cells) -> Tensor:
        from inlier.models.distributions.components import uniform_background

        return uniform_background(self._box.lower, self._box.upper)

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.normal(self.mean(params, cells.x), self.sd(params, cells.x))

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.uniform(self._box.lower, self._box.upper, len(cells.row))

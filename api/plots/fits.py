"""A fitted model, drawn over its rows: a density, an ellipse or a line."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from inlier.models.aliases import Array
from inlier.plots.style import PLAIN_FIT, TOLERANT_FIT

_COVERAGE = 0.95


def draw_density(ax: Axes, fit: Any, column: int, values: Array) -> None:
    """A `Gaussian`'s margin in one of the columns that it kept."""
    (mean,), ((variance,),) = _margin(fit, [column])
    sd = np.sqrt(variance)
    grid = np.union1d(np.linspace(np.nanmin(values), np.nanmax(values), 200), mean + sd * np.linspace(-4, 4, 200))
    ax.plot(grid, stats.norm.pdf(grid, mean, sd), **_style(fit))


def draw_ellipse(ax: Axes, fit: Any, columns: list[int]) -> None:
    """The region that holds 95% of a `Gaussian`'s margin in two columns."""
    mean, covariance = _margin(fit, columns)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.sqrt(stats.chi2.ppf(_COVERAGE, df=2)) * np.array([np.cos(angles), np.sin(angles)])
    variances, directions = np.linalg.eigh(covariance)
    outline = mean[:, None] + directions * np.sqrt(variances.clip(0)) @ circle
    ax.plot(*outline, **_style(fit, f", {_COVERAGE:.0%} region"))


def draw_line(ax: Axes, fit: Any, column: int | None, values: Array) -> None:
    """A `LinearRegression` along one predictor, or, if `column` is None, along its own fitted values."""
    ends = heights = np.array([values.min(), values.max()])
    remark = ""
    if column is not None:
        rows = np.tile(np.median(fit._training.x, axis=0), (2, 1))
        rows[:, column] = ends
        heights = fitted_values(fit, rows)
        remark = ", other predictors at their medians" if rows.shape[1] > 1 else ""
    # The view stays on the data, however far a steep line runs out of it.
    limits = ax.dataLim.frozen()
    ax.plot(ends, heights, **_style(fit, remark))
    ax.dataLim.set(limits)


def fitted_values(fit: Any, rows: Array) -> Array:
    return rows @ fit._estimate("coef") + fit.intercept_


def _margin(fit: Any, columns: list[int]) -> tuple[Array, Array]:
    places = fit._schema.kept[columns]
    return fit.location_[places], fit.covariance_[np.ix_(places, places)]


def _style(fit: Any, remark: str = "") -> dict[str, Any]:
    name, style = ("tolerant fit", TOLERANT_FIT) if fit._sites else ("plain fit", PLAIN_FIT)
    return style | {"label": name + remark, "zorder": 5}

"""A fitted model, drawn over its rows: a density, an ellipse, a line, clusters, or the slips that a judge found."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from inlier.inference.judge.findings import slips_in_words
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judgement
from inlier.plots.style import GROUP_COLOURS, PLAIN_FIT, TOLERANT_FIT, marker_area

_COVERAGE = 0.95
_MARKERS = "os^Dv"
_MOST_NUMBERED, _MOST_KINDS = 20, 3


def draw_density(ax: Axes, fit: Any, column: int, values: Array) -> None:
    """A `Gaussian`'s margin in one of the columns that it kept."""
    (mean,), ((variance,),) = _margin(fit, [column])
    sd = np.sqrt(variance)
    grid = np.union1d(np.linspace(np.nanmin(values), np.nanmax(values), 200), mean + sd * np.linspace(-4, 4, 200))
    ax.plot(grid, stats.norm.pdf(grid, mean, sd), **fit_style(bool(fit._sites)))


def draw_ellipse(ax: Axes, fit: Any, columns: list[int]) -> None:
    """The region that holds 95% of a `Gaussian`'s margin in two columns."""
    mean, covariance = _margin(fit, columns)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.sqrt(stats.chi2.ppf(_COVERAGE, df=2)) * np.array([np.cos(angles), np.sin(angles)])
    variances, directions = np.linalg.eigh(covariance)
    outline = mean[:, None] + directions * np.sqrt(variances.clip(0)) @ circle
    ax.plot(*outline, **fit_style(bool(fit._sites), f", {_COVERAGE:.0%} region"))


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
    ax.plot(ends, heights, **fit_style(bool(fit._sites), remark))
    ax.dataLim.set(limits)


def draw_clusters(ax: Axes, x: Array, y: Array, clusters: Array, centres: Array) -> None:
    """`centres` has a column for x, and one for y unless the rows lie along a line."""
    # Colours and shapes repeat at different periods, so that many clusters stay distinct.
    looks = clusters % (len(GROUP_COLOURS) * len(_MARKERS))
    for look in np.unique(looks):
        colour, marker, rows = GROUP_COLOURS[look % len(GROUP_COLOURS)], _MARKERS[look % len(_MARKERS)], looks == look
        ax.scatter(x[rows], y[rows], s=marker_area(len(x)), color=colour, marker=marker, alpha=0.7, linewidths=0)
    disc = {"boxstyle": "circle", "facecolor": "white", "alpha": 0.85}
    for number, centre in enumerate(centres[:_MOST_NUMBERED]):
        spot = (centre[0], centre[1] if len(centre) == 2 else -y[0])
        ax.annotate(str(number), spot, ha="center", va="center", fontsize=9, bbox=disc)


def draw_slips(ax: Axes, x: Array, y: Array, judgement: Judgement, whole: Array | float = 1.0) -> None:
    """Say what happened, and join each repaired value to the given one. `whole` turns successes into shares."""
    ax.set_title("\n".join(slips_in_words(judgement)[:_MOST_KINDS]), loc="left", fontsize=9)
    rows = [row for row in np.flatnonzero(judgement.wrong > 0.5) if judgement.slip[row].can_be_undone]
    if rows:
        repaired = (judgement.repaired / whole)[rows]
        ax.vlines(x[rows], y[rows], repaired, color="0.75", linewidth=0.6, zorder=1)
        ax.plot(x[rows], repaired, "x", color="tab:red", markersize=5, zorder=5, label="repaired value")


def fitted_values(fit: Any, rows: Array) -> Array:
    return rows @ fit._estimate("coef") + fit.intercept_


def _margin(fit: Any, columns: list[int]) -> tuple[Array, Array]:
    places = fit._schema.kept[columns]
    return fit.location_[places], fit.covariance_[np.ix_(places, places)]


def fit_style(is_tolerant: bool, remark: str = "") -> dict[str, Any]:
    name, style = ("tolerant fit", TOLERANT_FIT) if is_tolerant else ("plain fit", PLAIN_FIT)
    return style | {"label": name + remark, "zorder": 5}

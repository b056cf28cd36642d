"""The data with the plain fit and the tolerant fit, where they can be drawn in a plane."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from inlier.plots.style import PLAIN_FIT, TOLERANT_FIT, axes_or_new, draw_points, legend_below, literal

_COVERAGE = 0.95


def plot_densities(
    x: pd.Series, plain: Any, tolerant: Any = None, probability: pd.Series | None = None, ax: Axes | None = None
) -> Axes:
    """One column: its histogram, the density of each fitted `Gaussian`, and the rows underneath."""
    ax = axes_or_new(ax)
    values = x.dropna().astype(float)
    ax.hist(values, bins=int(np.clip(4 * np.sqrt(len(values)), 10, 100)), density=True, color="0.85")
    for name, fit, style in _fits(plain, tolerant):
        mean, sd = np.ravel(fit.location_)[0], np.sqrt(np.ravel(fit.covariance_)[0])
        grid = np.union1d(np.linspace(values.min(), values.max(), 200), mean + sd * np.linspace(-4, 4, 200))
        ax.plot(grid, stats.norm.pdf(grid, mean, sd), label=name, **style)
    draw_points(ax, x, pd.Series(-0.04 * ax.get_ylim()[1], x.index), probability)
    ax.set(xlabel=literal(x.name), ylabel="density")
    legend_below(ax)
    return ax


def plot_ellipses(
    X: pd.DataFrame, plain: Any, tolerant: Any = None, probability: pd.Series | None = None, ax: Axes | None = None
) -> Axes:
    """Two columns: the rows, and the ellipse that holds 95% of each fitted `Gaussian`."""
    ax = axes_or_new(ax)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.sqrt(stats.chi2.ppf(_COVERAGE, df=2)) * np.array([np.cos(angles), np.sin(angles)])
    for name, fit, style in _fits(plain, tolerant):
        variances, directions = np.linalg.eigh(np.asarray(fit.covariance_))
        outline = np.asarray(fit.location_)[:, None] + directions * np.sqrt(variances.clip(0)) @ circle
        ax.plot(*outline, label=f"{name}, {_COVERAGE:.0%} region", **style)
    draw_points(ax, X.iloc[:, 0].astype(float), X.iloc[:, 1].astype(float), probability)
    ax.set(xlabel=literal(X.columns[0]), ylabel=literal(X.columns[1]))
    legend_below(ax)
    return ax


def plot_lines(
    x: pd.Series,
    y: pd.Series,
    plain: Any,
    tolerant: Any = None,
    probability: pd.Series | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One predictor: the rows, and the line of each fitted `LinearRegression`."""
    ax = axes_or_new(ax)
    x, y = x.astype(float), y.astype(float)
    draw_points(ax, x, y, probability)
    # The view stays on the data, however far a steep line runs out of it.
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel=literal(x.name), ylabel=literal(y.name))
    ends = np.array(ax.get_xlim())
    for name, fit, style in _fits(plain, tolerant):
        ax.plot(ends, fit.intercept_ + np.ravel(fit.coef_)[0] * ends, label=name, **style)
    legend_below(ax)
    return ax


def _fits(plain: Any, tolerant: Any) -> Iterator[tuple[str, Any, dict]]:
    yield "plain fit", plain, PLAIN_FIT
    if tolerant is not None:
        yield "tolerant fit", tolerant, TOLERANT_FIT

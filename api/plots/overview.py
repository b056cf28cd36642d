"""The one picture that suits a fit, for the command line."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import clone

import inlier
from inlier.plots.cells import plot_cells
from inlier.plots.outliers import MEANINGS, plot_outliers
from inlier.plots.points import plot_by_row
from inlier.plots.style import TOLERANT_FIT, axes_or_new, literal
from inlier.plots.suspicion import Suspicion

_MOST_PARAMETERS = 25

type Panel = Callable[..., object]


def save_overview(estimator: Any, X: pd.DataFrame, y: pd.Series | None, suspicion: Suspicion, path: Path) -> None:
    sites = suspicion.labels, suspicion.rows, suspicion.cells, suspicion.words
    save_panels(_panels(estimator, X, y, suspicion), path, names_rows=any(site is not None for site in sites))


def save_panels(panels: list[Panel], path: Path, names_rows: bool) -> None:
    figure = Figure(figsize=(7 * len(panels), 5.2), layout="constrained")
    for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        draw(ax=ax)
    if names_rows:
        figure.supxlabel("Rows are numbered as a spreadsheet shows them.", fontsize=8, color="0.4")
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        # A script that the font lacks shows as boxes, which needs no warning for each letter.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=130)


def _panels(estimator: Any, X: pd.DataFrame, y: pd.Series | None, suspicion: Suspicion) -> list[Panel]:
    if suspicion.clusters is not None:
        return [partial(plot_outliers, estimator)]
    if isinstance(estimator, inlier.Gaussian | inlier.LinearRegression) and X.shape[1] + (y is not None) <= 2:
        return [partial(_plot_beside_plain_fit, estimator, X, y)]
    words = None if suspicion.words is None else suspicion.words["probability"]
    sites = {"labels": suspicion.labels, "rows": suspicion.rows, "words": words}
    panels: list[Panel] = [
        partial(plot_by_row, values.rename(MEANINGS[site])) for site, values in sites.items() if values is not None
    ]
    if suspicion.cells is not None:
        panels.append(partial(plot_cells, estimator))
    return panels or [partial(_plot_parameters, estimator.summary())]


def _plot_beside_plain_fit(estimator: Any, X: pd.DataFrame, y: pd.Series | None, ax: Axes) -> None:
    if estimator.rates_:
        plain = clone(estimator).set_params(
            outliers=None, process="coin-flip", rate=None, label_noise="uniform", method="map"
        )
        plot_outliers(plain.fit(X, y), ax=ax)
    plot_outliers(estimator, ax=ax)


def _plot_parameters(summary: pd.DataFrame, ax: Axes) -> None:
    """The first lines of an estimator's `summary()`."""
    ax = axes_or_new(ax)
    shown = summary.head(_MOST_PARAMETERS)
    positions = range(len(shown))
    ax.hlines(positions, shown["lower"], shown["upper"], color=TOLERANT_FIT["color"])
    ax.scatter(shown["estimate"], positions, color=TOLERANT_FIT["color"])
    ax.set_yticks(positions, [literal(name) for name in shown.index], fontsize=8)
    ax.invert_yaxis()
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    ax.set_xlabel("estimate" if len(shown) == len(summary) else f"estimate (first {len(shown)} of {len(summary):,})")

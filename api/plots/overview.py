"""The one picture that suits a fit."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone

import inlier
from inlier.plots.clusters import plot_clusters
from inlier.plots.fits import plot_densities, plot_ellipses, plot_lines
from inlier.plots.parameters import plot_parameters
from inlier.plots.probabilities import plot_by_row, plot_cell_map
from inlier.suspicion import Suspicion

type Panel = Callable[..., object]


def save_overview(estimator: Any, X: pd.DataFrame, y: pd.Series | None, suspicion: Suspicion, path: Path) -> None:
    panels = _panels(estimator, X, y, suspicion)
    figure = Figure(figsize=(7 * len(panels), 5.2), layout="constrained")
    for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        draw(ax=ax)
    if any(site is not None for site in (suspicion.labels, suspicion.rows, suspicion.cells, suspicion.words)):
        figure.supxlabel("Rows are numbered as a spreadsheet shows them.", fontsize=8, color="0.4")
    with warnings.catch_warnings():
        # A script that the font lacks shows as boxes, which needs no warning for each letter.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=130)


def _panels(estimator: Any, X: pd.DataFrame, y: pd.Series | None, suspicion: Suspicion) -> list[Panel]:
    if suspicion.clusters is not None:
        return [partial(plot_clusters, X, suspicion.clusters, estimator.cluster_centers_)]
    if isinstance(estimator, inlier.Gaussian) and X.shape[1] == 1:
        return [partial(plot_densities, X.iloc[:, 0], *_fits_and_probability(estimator, X, y, suspicion))]
    if isinstance(estimator, inlier.Gaussian) and X.shape[1] == 2:
        return [partial(plot_ellipses, X, *_fits_and_probability(estimator, X, y, suspicion))]
    if isinstance(estimator, inlier.LinearRegression) and X.shape[1] == 1:
        return [partial(plot_lines, X.iloc[:, 0], y, *_fits_and_probability(estimator, X, y, suspicion))]

    words = None if suspicion.words is None else suspicion.words["probability"]
    sites = [
        (plot_by_row, suspicion.labels, "probability that the label is wrong"),
        (plot_by_row, suspicion.rows, "probability that the row is an outlier"),
        (plot_by_row, words, "outlier probability of the row's worst word"),
        (plot_cell_map, suspicion.cells, "probability that the cell is an outlier"),
    ]
    panels: list[Panel] = [partial(plot, values, name) for plot, values, name in sites if values is not None]
    return panels or [partial(plot_parameters, estimator.summary())]


def _fits_and_probability(
    estimator: Any, X: pd.DataFrame, y: pd.Series | None, suspicion: Suspicion
) -> tuple[Any, Any, pd.Series | None]:
    """The plain fit, the tolerant fit, and each row's highest outlier probability at any site."""
    sites = [site for site in (suspicion.labels, suspicion.rows, suspicion.cells) if site is not None]
    if not sites:
        return estimator, None, None
    plain = clone(estimator).set_params(
        outliers=None, process="coin-flip", rate=None, label_noise="uniform", method="map"
    )
    return plain.fit(X, y), estimator, pd.concat(sites, axis=1).max(axis=1)

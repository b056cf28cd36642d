"""Outlier probabilities over the data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import sparse

from inlier.estimators.gaussian import Gaussian
from inlier.estimators.linear import LinearRegression
from inlier.estimators.mean_shift import MeanShift
from inlier.estimators.options import need_site
from inlier.estimators.regression import Regression
from inlier.estimators.series import TimeSeries
from inlier.estimators.shared_help import with_shared_help
from inlier.plots.default_columns import ranked_columns
from inlier.plots.fits import draw_clusters, draw_density, draw_ellipse, draw_line, draw_slips, fitted_values
from inlier.plots.points import draw_points, plot_by_row, positions
from inlier.plots.regression import plot_responses
from inlier.plots.results import is_result, plot_result, variable_asked
from inlier.plots.series import plot_series
from inlier.plots.style import axes_or_new, legend_below
from inlier.plots.subject import PlotData, subject_of

MEANINGS = {
    "labels": "probability that the label is wrong",
    "response": "probability that the response is wrong",
    "rows": "probability that the row is an outlier",
    "cells": "outlier probability of the worst cell shown",
    "words": "outlier probability of the row's worst word",
}


@with_shared_help
def plot_outliers(
    fit: Any,
    x: Any = None,
    y: Any = None,
    *,
    site: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The training rows of an estimator, or the rows of an `Audit`, coloured by their outlier probability.

    Parameters
    ----------
    fit : estimator, Audit, xarray.DataTree or xarray.Dataset
        A fitted estimator, an audit, or the result of `inlier.fit` or `inlier.outlier_proba`.
    x, y : column name, optional
        The column, or the target, on each axis. By default, those that show the outliers best. For a model of your
        own, `x` is the name of a coordinate or a `pm.Data`, or a value for each entry, and `y` is the same as `site`.
        For a `TimeSeries`, `y` picks one of several series.
    site : str, optional
        Whose probability to show: "labels", "rows" or "cells". By default each row gets its highest at any site. For a
        model of your own it names the variable, by default the first that has coins.
    {ax_and_returns}

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = inlier.plot_outliers(inlier.LDA().fit(X, y), "petal length (cm)", "petal width (cm)")
    >>> ax.get_xlabel()
    'petal length (cm)'
    """
    if is_result(fit):
        return plot_result(fit, x, variable_asked(site, y, "y"), ax)
    if isinstance(fit, Regression):
        need_site(site or "labels", ("labels",))
        return plot_responses(fit, x, y, ax)
    if isinstance(fit, TimeSeries):
        need_site(site or "rows", ("rows",))
        if x is not None:
            raise ValueError("A series is drawn against its times. To pick one of several, pass its name as y.")
        return plot_series(fit, y, ax)
    subject = subject_of(fit)
    if site is not None:
        need_site(site, subject.sites)
    across, up = (None if name is None else subject.column(side, name) for side, name in (("x", x), ("y", y)))
    by_site = {name: subject.probability(name) for name in (subject.sites if site is None else [site])}
    if not subject.columns:
        if (probability := _by_row(subject, by_site, [])) is None:
            raise ValueError("This is a textbook fit (outliers=None) on words, which has neither outliers nor axes.")
        return plot_by_row(probability, ax)

    clustered = isinstance(fit, MeanShift)
    if isinstance(fit, LinearRegression):
        across, up = _regression_axes(fit, subject, across, up)
    elif across is None and clustered:  # Its one inlier is its best row, which says nothing against the others.
        across, up = _default_axes(subject, {}, pd.Series(fit.labels_), up)
    elif across is None:
        across, up = _default_axes(subject, by_site, subject.classes, up)
    elif up is None and across is not subject.target:
        up = subject.target
    places = [_place(subject, column) for column in (across, up) if column is not None]
    kept = [place for place in places if place is not None]
    is_gaussian = isinstance(fit, Gaussian)

    ax = axes_or_new(ax)
    xs = positions(ax, "x", across)
    ys = _histogram(ax, across, xs) if up is None else positions(ax, "y", up)
    if clustered:
        draw_clusters(ax, xs, ys, fit.labels_, fit.cluster_centers_[:, fit._schema.kept[kept]])
        return ax
    if is_gaussian and up is None:
        draw_density(ax, fit, kept[0], xs)
    elif is_gaussian:
        draw_ellipse(ax, fit, kept)
    shapes = None if across is subject.target or up is subject.target else subject.classes
    draw_points(ax, xs, ys, _by_row(subject, by_site, kept), shapes)
    if isinstance(fit, LinearRegression) and up is subject.target and across is not up:
        draw_line(ax, fit, places[0], xs)
        if judgement := getattr(fit._problem, "judgement", None):
            draw_slips(ax, xs, ys, judgement)
    legend_below(ax, 2 if shapes is None else 3)
    return ax


def _place(subject: PlotData, wanted: pd.Series) -> int | None:
    return next((place for place, column in enumerate(subject.columns) if column is wanted), None)


def _regression_axes(fit: Any, subject: PlotData, across: Any, up: Any) -> tuple[pd.Series, pd.Series]:
    if across is None and len(subject.columns) == 1:
        across = subject.columns[0]
    elif across is None:
        across = pd.Series(fitted_values(fit, fit._training.x), name="fitted value")
    return across, subject.target if up is None else up


def _default_axes(subject: PlotData, by_site: dict[str, Any], groups: Any, up: Any) -> tuple[pd.Series, Any]:
    ranked = ranked_columns(subject, by_site, groups)
    if up is not None:
        return next((subject.columns[place] for place in ranked if subject.columns[place] is not up), up), up
    first, *second = (subject.columns[place] for place in sorted(ranked[:2]))
    return first, second[0] if second else subject.target


def _histogram(ax: Axes, column: pd.Series, values: Any) -> Any:
    """Draw it, and return the height at which the rows go, just underneath."""
    present = values[~np.isnan(values)]
    bins: Any = int(np.clip(4 * np.sqrt(len(present)), 10, 100))
    if column.dtype == "category":
        bins = np.arange(len(column.cat.categories) + 1) - 0.5
    heights, edges = np.histogram(present, bins, density=True)
    ax.stairs(heights, edges, fill=True, color="0.85").sticky_edges.y.clear()
    ax.set_ylabel("density")
    return np.full(len(values), -0.05 * heights.max())


def _by_row(subject: PlotData, by_site: dict[str, Any], shown: list[int]) -> pd.Series | None:
    """Each row's highest probability, under a name that says of what."""
    found = {}
    for site, values in by_site.items():
        if sparse.issparse(values):
            found["words"] = values.max(axis=1).toarray().ravel()
        elif site == "cells":
            found[site] = values[:, shown or slice(None)].max(axis=1)
        else:
            found["response" if site == "labels" and subject.classes is None else site] = values
    if not found:
        return None
    meaning = MEANINGS[next(iter(found))] if len(found) == 1 else f"highest outlier probability: {', '.join(found)}"
    return pd.Series(np.max(list(found.values()), axis=0), subject.index, name=meaning)

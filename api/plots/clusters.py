"""Clusters and their centres."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from inlier.plots.style import GROUP_COLOURS, axes_or_new, literal, marker_area

_MARKERS = "os^Dv"
_MOST_NUMBERED = 20


def plot_clusters(X: pd.DataFrame, clusters: pd.Series, centres: np.ndarray, ax: Axes | None = None) -> Axes:
    """Rows by cluster, on the two columns that separate the clusters best. One column is drawn against the row."""
    ax = axes_or_new(ax)
    X = X.astype(float)
    explained = (X.groupby(clusters).transform("mean").var() / X.var()).fillna(0)
    columns = np.sort(np.argsort(-explained.to_numpy(), kind="stable")[:2])
    x = X.iloc[:, columns[0]]
    y = X.iloc[:, columns[1]] if len(columns) == 2 else X.index.to_series(name="row")

    # Colours and shapes repeat at different periods, so that many clusters stay distinct.
    looks = clusters % (len(GROUP_COLOURS) * len(_MARKERS))
    for look, rows in X.groupby(looks).groups.items():
        colour, marker = GROUP_COLOURS[look % len(GROUP_COLOURS)], _MARKERS[look % len(_MARKERS)]
        ax.scatter(x[rows], y[rows], s=marker_area(len(X)), color=colour, marker=marker, alpha=0.7, linewidths=0)
    disc = {"boxstyle": "circle", "facecolor": "white", "alpha": 0.85}
    for number, centre in enumerate(np.asarray(centres)[:_MOST_NUMBERED, columns]):
        spot = (centre[0], centre[1] if len(columns) == 2 else y[clusters == number].mean())
        ax.annotate(str(number), spot, ha="center", va="center", fontsize=9, bbox=disc)
    ax.set(xlabel=literal(x.name), ylabel=literal(y.name))
    return ax

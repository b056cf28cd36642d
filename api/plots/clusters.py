"""Clusters and their centres."""

import numpy as np
from matplotlib.axes import Axes

from inlier.models.aliases import Array
from inlier.plots.style import GROUP_COLOURS, marker_area

_MARKERS = "os^Dv"
_MOST_NUMBERED = 20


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

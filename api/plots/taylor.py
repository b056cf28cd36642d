"""The evidence of the Taylor check, one panel a kind of claim."""

from math import ceil

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inlier.plots.style import GROUP_COLOURS, new_figure

_HEADS = "1 − e"
_AXIS_LABELS = {
    "value": (_HEADS, "share of the likelihood left out"),
    "maximiser": (_HEADS, "distance from the sum's maximiser"),
    "ranking": (_HEADS, "largest gap"),
    "exactness": ("log sum", "one-inlier logp, less its constant"),
    "forward simulation": ("summed-out probability", "frequency under the explicit model"),
    "posterior": (_HEADS, "total variation distance"),
    "NUTS against quadrature": ("posterior probability of a tail", "gap in standard errors"),
}
_MARKERS = "os^D"


def plot_taylor(curves: pd.DataFrame, table: pd.DataFrame) -> Figure:
    """A line for each seed. The title counts the claims that hold."""
    panels = list(curves.groupby("panel", sort=False))
    across = min(len(panels), 4 if len(panels) > 6 else 3)
    down = ceil(len(panels) / across)
    figure = new_figure(3.9 * across, 3.6 * down + 0.3)
    for place, (title, points) in enumerate(panels, start=1):
        _draw_panel(figure.add_subplot(down, across, place), str(title), points)
    figure.suptitle(f"The sum as the limit e → 1: {table['passed'].sum()} of {len(table)} claims hold")
    return figure


def _draw_panel(ax: Axes, title: str, points: pd.DataFrame) -> None:
    across, up = _AXIS_LABELS[title.partition(",")[0]]
    ax.set(title=title, xlabel=across, ylabel=up)
    ax.spines[["top", "right"]].set_visible(False)
    if across == _HEADS:
        ax.set(xscale="log", yscale="log")
        points = points[points["y"] > 0]
    elif title.startswith("NUTS"):
        ax.axhline(0, color="0.6", linewidth=1)
    else:
        ax.axline((points["x"].mean(),) * 2, slope=1, color="0.6", linewidth=1)
    for number, (name, series) in enumerate(points.groupby("series", sort=False)):
        style: dict = {"color": GROUP_COLOURS[number], "marker": _MARKERS[number], "markersize": 4, "linestyle": ""}
        if across == _HEADS:
            style |= {"markersize": 2.5, "linestyle": "-", "linewidth": 0.7, "alpha": 0.7}
        if name == "rounding error":
            style |= {"color": "0.4", "marker": "", "linestyle": "--"}
        for order, (_, line) in enumerate(series.groupby("seed")):
            ax.plot(line["x"], line["y"], label=None if order else name, **style)
    ax.legend(frameon=False, fontsize=8)

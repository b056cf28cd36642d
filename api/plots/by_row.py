"""Outlier probabilities in the order of the rows, which suits a table of any shape."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from inlier.plots.points import ABOVE, name_worst
from inlier.plots.style import TOLERANT_FIT, axes_or_new, marker_area


def plot_by_row(probability: pd.Series, ax: Axes | None = None) -> Axes:
    """`probability` is named for the axis. The most suspect rows are named."""
    ax, index, values = axes_or_new(ax), probability.index, probability.to_numpy()
    numbered = pd.api.types.is_integer_dtype(index) and not index.hasnans
    rows = index.to_numpy(float) if numbered else np.arange(len(index), dtype=float)
    ax.axhline(0.5, color="0.7", linewidth=0.8, linestyle=":")
    ax.scatter(rows, values, s=marker_area(len(rows)) * 0.6, color=TOLERANT_FIT["color"], alpha=0.8, linewidths=0)
    ax.set(xlabel="row" if numbered else "row's position", ylabel=probability.name, ylim=(-0.04, 1.08))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    name_worst(ax, rows, values, probability, [ABOVE])
    return ax

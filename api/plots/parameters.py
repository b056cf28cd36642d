"""Estimates with their intervals."""

import pandas as pd
from matplotlib.axes import Axes

from inlier.plots.style import TOLERANT_FIT, axes_or_new, literal

_MOST_PARAMETERS = 25


def plot_parameters(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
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
    return ax

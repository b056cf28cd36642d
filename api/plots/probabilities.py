"""Outlier probabilities for a table of any shape."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from inlier.plots.style import ABOVE, PROBABILITY_COLOURS, TOLERANT_FIT, axes_or_new, literal, marker_area, number_worst

_MAP_ROWS, _MAP_COLUMNS = 30, 25


def plot_by_row(probability: pd.Series, name: str = "outlier probability", ax: Axes | None = None) -> Axes:
    """Each row's probability, with the most suspect numbered."""
    ax = axes_or_new(ax)
    rows = probability.index.to_series()
    ax.axhline(0.5, color="0.7", linewidth=0.8, linestyle=":")
    ax.scatter(rows, probability, s=marker_area(len(rows)) * 0.6, color=TOLERANT_FIT["color"], alpha=0.8, linewidths=0)
    ax.set(xlabel="row", ylabel=name, ylim=(-0.04, 1.08))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    number_worst(ax, rows, probability, probability, [ABOVE])
    return ax


def plot_cell_map(probability: pd.DataFrame, name: str = "outlier probability", ax: Axes | None = None) -> Axes:
    """The most suspect rows and columns, in the table's order."""
    ax = axes_or_new(ax)
    rows = np.sort(np.argsort(-probability.max(axis=1).to_numpy(), kind="stable")[:_MAP_ROWS])
    columns = np.sort(np.argsort(-probability.iloc[rows].max().to_numpy(), kind="stable")[:_MAP_COLUMNS])
    shown = probability.iloc[rows, columns]
    cells = ax.pcolormesh(shown.to_numpy(float), cmap=PROBABILITY_COLOURS, vmin=0, vmax=1, edgecolors="white", lw=0.5)
    ax.figure.colorbar(cells, ax=ax, label=name)
    names = [literal(column, 24) for column in shown.columns]
    ax.set_xticks(np.arange(len(columns)) + 0.5, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    ax.set_yticks(np.arange(len(rows)) + 0.5, [literal(row) for row in shown.index], fontsize=7)
    ax.invert_yaxis()
    ax.set_ylabel("row" if len(rows) == len(probability) else f"row ({len(rows)} most suspect of {len(probability):,})")
    if len(columns) < probability.shape[1]:
        ax.set_xlabel(f"column ({len(columns)} most suspect of {probability.shape[1]:,})")
    return ax

"""The picture of a simulation-based calibration: ranks within their band, and outlier probabilities against coins."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inlier.plots.style import GROUP_COLOURS, PLAIN_FIT, TOLERANT_FIT, axes_or_new, legend_below, new_figure

_MOST_NAMED_FAILURES = 3


def plot_sbc(curves: pd.DataFrame, table: pd.DataFrame) -> Figure:
    figure = new_figure(11, 5)
    left, right = (axes_or_new(ax) for ax in figure.subplots(1, 2))
    failed = list(table[~table["passed"]].sort_values("figure", ascending=False)["check"])
    _draw_ranks(left, curves[curves["panel"] == "ranks"], failed)
    _draw_reliability(right, curves[curves["panel"] == "reliability"], failed)
    return figure


def _draw_ranks(ax: Axes, curves: pd.DataFrame, failed: list[str]) -> None:
    by_check = {str(check): curve for check, curve in curves.groupby("check", sort=False)}
    band = next(iter(by_check.values()))
    ax.fill_between(band["x"], band["lower"], band["upper"], color="0.9", label="simultaneous band")
    outside = [check for check in failed if check in by_check]
    markers = dict(zip(outside[:_MOST_NAMED_FAILURES], "o^s", strict=False))
    parameters = "parameters"
    style: dict[str, Any]
    for check, curve in by_check.items():
        name = check.removeprefix("ranks of ")
        if check in markers:
            style = PLAIN_FIT | {"label": f"{name}: failed", "marker": markers[check], "markevery": 4, "zorder": 4}
        elif check in outside:
            style = PLAIN_FIT | {"linewidth": 0.8}
        elif name == "log-likelihood":
            style = TOLERANT_FIT | {"label": name, "zorder": 3}
        else:
            style, parameters = {"color": "0.45", "linewidth": 0.7, "label": parameters}, ""
        ax.plot(curve["x"], curve["y"], **style)
    ax.set(xlim=(0, 1), xlabel="rank of the truth among the draws", ylabel="ECDF − uniform", title="Ranks")
    legend_below(ax)


def _draw_reliability(ax: Axes, curves: pd.DataFrame, failed: list[str]) -> None:
    ax.plot([0, 1], [0, 1], color="0.45", linewidth=0.7)
    for (check, curve), colour, marker in zip(curves.groupby("check", sort=False), cycle(GROUP_COLOURS), cycle("os^")):
        name = str(check).removeprefix("outlier probabilities of ")
        ax.vlines(
            curve["x"], curve["lower"], curve["upper"], color=colour, alpha=0.3, linewidth=6, label=f"{name}: tolerance"
        )
        ax.plot(
            curve["x"], curve["y"], color=colour, marker=marker, label=f"{name}: failed" if check in failed else name
        )
    ax.set(xlabel="outlier probability given", ylabel="share that were outliers", title="Outlier probabilities")
    legend_below(ax)

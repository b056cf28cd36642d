"""What all the pictures share. The colours can be told apart with any kind of colour blindness."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from inlier.printable import printable

PROBABILITY_COLOURS = "BuPu"
PLAIN_FIT: dict = {"color": "#D55E00", "linestyle": "--", "linewidth": 1.8}
TOLERANT_FIT: dict = {"color": "#0072B2", "linestyle": "-", "linewidth": 2.2}
GROUP_COLOURS: list[ColorType] = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"]
RIGHT, LEFT, ABOVE = (1, 0), (-1, 0), (0, 1)
_MOST_NUMBERED = 10


def axes_or_new(ax: Axes | None) -> Axes:
    """New axes belong to a figure of their own, which pyplot knows nothing of."""
    ax = ax or Figure(figsize=(7, 5), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, width: int = 40) -> str:
    """Users' text, which matplotlib must not take for mathematics."""
    return printable(text, width).replace("$", r"\$")


def marker_area(points: int) -> float:
    return float(np.clip(6000 / max(points, 1), 6, 42))


def draw_points(ax: Axes, x: pd.Series, y: pd.Series, probability: pd.Series | None) -> None:
    """Scatter rows, coloured by their outlier probability, and number the most suspect."""
    area = marker_area(len(x))
    if probability is None:
        ax.scatter(x, y, s=area, color="0.55", zorder=3)
        return
    order = probability.sort_values(kind="stable").index
    points = ax.scatter(
        x[order],
        y[order],
        c=probability[order],
        s=area,
        cmap=PROBABILITY_COLOURS,
        vmin=0,
        vmax=1,
        edgecolors="0.25",
        linewidths=area / 80,
        zorder=3,
    )
    ax.figure.colorbar(points, ax=ax, label="outlier probability")
    number_worst(ax, x, y, probability, [RIGHT, LEFT, ABOVE])


def number_worst(ax: Axes, x: pd.Series, y: pd.Series, probability: pd.Series, sides: list[tuple[int, int]]) -> None:
    """Write the row beside each of the most suspect points, on its emptiest side, unless other numbers are there."""
    ax.margins(0.07)
    ax.autoscale_view()
    points = ax.transLimits.transform(np.column_stack([x, y]))
    placed: list[np.ndarray] = []
    for row in probability[(probability > 0.5) & x.notna() & y.notna()].nlargest(_MOST_NUMBERED).index:
        half_size = np.array([0.009 * len(str(row)), 0.016])  # As fractions of the axes.
        spots = ax.transLimits.transform((x[row], y[row])) + np.array(sides) * (half_size + 0.014)
        free = [spot for spot in spots if not _count_near(spot, np.reshape(placed, (-1, 2)), 2 * half_size)]
        if free:
            placed.append(min(free, key=lambda spot: _count_near(spot, points, half_size + 0.01)))
            across, up = placed[-1]
            ax.text(across, up, literal(row), transform=ax.transAxes, ha="center", va="center", fontsize=9)


def _count_near(spot: np.ndarray, others: np.ndarray, reach: np.ndarray) -> int:
    return int((np.abs(others - spot) < reach).all(axis=1).sum())


def legend_below(ax: Axes) -> None:
    """Inside the axes it could hide the very outliers that the picture is about."""
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False)

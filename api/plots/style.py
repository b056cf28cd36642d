"""What all the pictures share. The colours can be told apart with any kind of colour blindness."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from inlier.printable import printable

PROBABILITY_COLOURS = "BuPu"
PLAIN_FIT: dict = {"color": "#D55E00", "linestyle": "--", "linewidth": 1.8}
TOLERANT_FIT: dict = {"color": "#0072B2", "linestyle": "-", "linewidth": 2.2}
SLANTED: dict = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
GROUP_COLOURS: list[ColorType] = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"]


def new_figure(width: float, height: float) -> Figure:
    """It is pyplot's, so that a notebook or `plt.show()` shows it."""
    import matplotlib.pyplot as plt  # Pictures that go straight to a file never need a backend.

    return plt.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Any, width: float = 7, height: float = 5) -> Axes:
    if ax is None:
        ax = new_figure(width, height).add_subplot()
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, or None; not a {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, width: int = 40) -> str:
    """Users' text, which matplotlib must not take for mathematics."""
    return printable(text, width).replace("$", r"\$")


def marker_area(points: int) -> float:
    return float(np.clip(6000 / max(points, 1), 6, 42))


def legend_below(ax: Axes, columns: int = 2) -> None:
    """Inside the axes it could hide the very outliers that the picture is about."""
    by_label = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if by_label:
        # The gap is in font sizes, so that it clears the axis label on axes of any height.
        slanted = [len(tick.get_text()) for tick in ax.get_xticklabels() if tick.get_rotation()]
        gap = 3.6 + 0.4 * max(slanted, default=0)
        place: dict = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": gap}
        ax.legend(by_label.values(), by_label.keys(), ncols=columns, frameon=False, **place)

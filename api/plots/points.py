"""Rows as points: coloured by probability, shaped by class, and named where they are suspect."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from inlier.models.aliases import Array
from inlier.plots.style import PROBABILITY_COLOURS, SLANTED, TOLERANT_FIT, axes_or_new, literal, marker_area

RIGHT, LEFT, ABOVE = (1, 0), (-1, 0), (0, 1)
_CLASS_MARKERS = "o^sDvPX*<>"
_MOST_NAMED, _MOST_TICKS, _MOST_AS_VECTORS = 10, 25, 5_000
_ALIGNMENT = {1: "left", -1: "right", 0: "center"}


def positions(ax: Axes, side: str, column: pd.Series) -> Array:
    """Where a column's values go along the axis "x" or "y", which is labelled for it. Categories are jittered."""
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_label_text(f"column {column.name}" if isinstance(column.name, int) else literal(column.name))
    if pd.api.types.is_datetime64_any_dtype(column):
        axis.set_major_locator(ticks_at := AutoDateLocator())
        axis.set_major_formatter(ConciseDateFormatter(ticks_at))
        return date2num(column.dt.tz_localize(None).to_numpy())
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.to_numpy(float)
    levels, codes = column.cat.categories, column.cat.codes.to_numpy()
    ticks = range(0, len(levels), 1 + len(levels) // _MOST_TICKS)
    slant = SLANTED if side == "x" and len(levels) > 5 else {}
    axis.set_ticks(ticks, [literal(levels[tick], 20) for tick in ticks], **slant)
    jitter = np.random.default_rng(ord(side)).uniform(-0.25, 0.25, len(codes))
    return np.where(codes < 0, np.nan, codes + jitter)


def draw_points(ax: Axes, x: Array, y: Array, probability: pd.Series | None, classes: pd.Series | None = None) -> None:
    """`probability` is named for the colour bar, and indexed by the rows' names. Without it the points are grey."""
    area, shown = marker_area(len(x)), ~np.isnan(x + y)
    look: dict = {"edgecolors": "0.25", "linewidths": max(area / 80, 0.35), "rasterized": len(x) > _MOST_AS_VECTORS}
    colours = ScalarMappable(Normalize(0, 1), PROBABILITY_COLOURS)
    for marker, members in _shapes(ax, classes, len(x)):
        rows = np.flatnonzero(members & shown)
        if probability is None:
            ax.scatter(x[rows], y[rows], s=area, color="0.8", marker=marker, zorder=3, **look)
            continue
        values = probability.to_numpy()
        rows = rows[np.argsort(values[rows], kind="stable")]
        # The suspects of every class lie on top, and are large enough to see in a crowd.
        for part, size, layer in (rows[values[rows] <= 0.5], area, 3), (rows[values[rows] > 0.5], max(area, 16), 4):
            scale: dict = {"c": values[part], "cmap": colours.cmap, "norm": colours.norm}
            ax.scatter(x[part], y[part], s=size, marker=marker, zorder=layer, **scale, **look)
    if not shown.all():
        ax.set_title(f"not shown: {(~shown).sum():,} with a missing value", loc="right", fontsize=8, color="0.4")
    ax.margins(0.07)
    if probability is not None:
        ax.figure.colorbar(colours, ax=ax, label=str(probability.name))
        _name_worst(ax, x, y, probability, [RIGHT, LEFT, ABOVE])


def _shapes(ax: Axes, classes: pd.Series | None, rows: int) -> list[tuple[str, Array]]:
    """Each marker with its rows. It enters the classes in the legend, unless they outnumber the shapes."""
    if classes is None or len(classes.cat.categories) > len(_CLASS_MARKERS):
        return [("o", np.ones(rows, bool))]
    codes, shapes = classes.cat.codes.to_numpy(), []
    for code, (name, marker) in enumerate(zip(classes.cat.categories, _CLASS_MARKERS, strict=False)):
        # The space keeps a name that starts with an underscore in the legend.
        ax.plot([], [], marker, color="0.25", markerfacecolor="none", label=f" {literal(name, 20)}")
        shapes.append((marker, codes == code))
    return [*shapes, ("p", codes < 0)] if (codes < 0).any() else shapes


def _name_worst(ax: Axes, x: Array, y: Array, probability: pd.Series, sides: list[tuple[int, int]]) -> None:
    """Write the row beside each of the most suspect points, on its emptiest side, unless other names are there."""
    values = np.where(np.isnan(x + y + probability), 0, probability)
    if (values > 0.5).mean() > 0.75:  # As under a one-inlier process, where being an outlier is no distinction.
        return
    ax.autoscale_view()
    points = (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))
    placed: list[Array] = []
    for row in np.argsort(-values, kind="stable")[: min(_MOST_NAMED, (values > 0.5).sum())]:
        name = literal(probability.index[row], 24)
        half_size = np.array([0.009 * len(name), 0.018])  # As fractions of the axes.
        spots = {side: points[row] + np.array(side) * (half_size + 0.014) for side in sides}
        free = [
            side
            for side, spot in spots.items()
            if not _count_near(spot, np.reshape(placed, (-1, 2)), half_size + np.array([half_size[0], 0.02]))
            and half_size[0] - 0.02 <= spot[0] <= 1.02 - half_size[0]
        ]
        if free:
            across, up = side = min(free, key=lambda side: _count_near(spots[side], points, half_size + 0.01))
            placed.append(spots[side])
            beside: dict = {"textcoords": "offset points", "ha": _ALIGNMENT[across], "va": "bottom" if up else "center"}
            beside["bbox"] = {
                "facecolor": ax.get_facecolor(),
                "linewidth": 0,
                "pad": 0.5,
                "alpha": 0.85,
            }  # Over any line.
            ax.annotate(name, (x[row], y[row]), (5 * across, 4 * up), fontsize=9, zorder=6, **beside)


def _count_near(spot: Array, others: Array, reach: Array) -> int:
    return int((np.abs(others - spot) < reach).all(axis=1).sum())


def plot_by_row(probability: pd.Series, ax: Axes | None = None) -> Axes:
    """In the order of the rows, which suits a table of any shape. `probability` is named for the axis."""
    ax, index, values = axes_or_new(ax), probability.index, probability.to_numpy()
    numbered = pd.api.types.is_integer_dtype(index) and not index.hasnans
    rows = index.to_numpy(float) if numbered else np.arange(len(index), dtype=float)
    ax.axhline(0.5, color="0.7", linewidth=0.8, linestyle=":")
    ax.scatter(rows, values, s=marker_area(len(rows)) * 0.6, color=TOLERANT_FIT["color"], alpha=0.8, linewidths=0)
    ax.set(xlabel="row" if numbered else "row's position", ylabel=probability.name, ylim=(-0.04, 1.08))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _name_worst(ax, rows, values, probability, [ABOVE])
    return ax

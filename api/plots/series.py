"""A series with its events."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from inlier.estimators.series import TimeSeries
from inlier.estimators.series_members import FittedMember
from inlier.inference.series import answers
from inlier.plots.style import GROUP_COLOURS, TOLERANT_FIT, axes_or_new, legend_below, literal
from inlier.tables.schema import shown

_WRONG, _SHIFT = GROUP_COLOURS[5], GROUP_COLOURS[2]
_WORTH_SHOWING, _MOST_LABELLED = 0.2, 12


def by_events(fit: TimeSeries) -> list[FittedMember]:
    """Its series, those with the most that is probably wrong or shifted first."""
    return sorted(fit._fitted, key=lambda one: -np.nansum(one.fit.outlier_proba + one.fit.shift_proba))


def plot_series(fit: TimeSeries, name: Any = None, ax: Axes | None = None) -> Axes:
    """`name` picks one of several series."""
    each, panel = by_events(fit), fit._panel
    if not (chosen := [one for one in each if name is None or one.member.name == name]):
        raise ValueError(
            f"There is no fitted series {shown(name)}. They are {shown([one.member.name for one in each])}."
        )
    member, _, _, own = chosen[0]
    ax, labels = axes_or_new(ax, 9, 4), panel.times[member.rows]
    times = _positions(ax, labels)
    present, proba, good = ~np.isnan(own.values), own.outlier_proba, answers.cleaned(own)
    lonely = present & ~np.r_[False, present[:-1]] & ~np.r_[present[1:], False]
    ax.plot(times, own.values, color="0.7", linewidth=0.9, label="as given")
    ax.plot(times, good, color=TOLERANT_FIT["color"], linewidth=1.1, marker=".", markevery=lonely, label="cleaned")
    for rows, face, label in (
        (proba > 0.5, _WRONG, "spike or burst"),
        ((proba > _WORTH_SHOWING) & (proba <= 0.5), "none", "doubtful, and kept"),
    ):
        if rows.any():
            ax.scatter(times[rows], own.values[rows], s=26, facecolors=face, edgecolors=_WRONG, zorder=3, label=label)

    events = answers.events(own)
    for event in events[events["kind"] == "shift"].itertuples():
        ax.axvline(times[event.start], color=_SHIFT, linestyle="--", linewidth=1.2, label="level shift")
        ax.axvspan(times[event.earliest], times[event.latest], color=_SHIFT, alpha=0.15, linewidth=0)
    for event in events.itertuples() if len(events) <= _MOST_LABELLED else ():
        height = own.values[event.start]
        look: dict[str, Any] = {"color": _WRONG}
        if event.kind == "shift":
            height, look = 0.92, {"color": _SHIFT, "xycoords": ("data", "axes fraction")}
        text = f"{min(event.probability, 0.99):.0%}"
        ax.annotate(text, (times[event.start], height), (5, 4), textcoords="offset points", fontsize=8, **look)

    ax.set_xlabel(literal("time" if labels.name is None else labels.name))
    ax.set_ylabel(literal(panel.values.columns[member.column] or "value"))
    if panel.is_several:
        ax.set_title(literal(member.name), loc="left", fontsize=10)
    legend_below(ax, 5)
    return ax


def _positions(ax: Axes, times: pd.Index) -> Any:
    if isinstance(times, pd.TimedeltaIndex):
        return times.total_seconds().to_numpy()
    if pd.api.types.is_numeric_dtype(times):
        return times.to_numpy(float)
    ax.xaxis.set_major_locator(locator := AutoDateLocator())
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return (times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times.tz_localize(None)).to_numpy()

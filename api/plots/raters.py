"""The raters of a crowd, the least reliable first."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from inlier.estimators.crowd import Crowd
from inlier.estimators.options import whole_number
from inlier.estimators.shared_help import with_shared_help
from inlier.plots.style import GROUP_COLOURS, axes_or_new, legend_below, literal


@with_shared_help
def plot_raters(fit: Crowd, *, max_raters: int = 30, ax: Axes | None = None) -> Axes:
    """Each rater's error rate with its 90% interval, beside that of all the votes.

    For ratings and scores it is each rater's bias, give or take their noise. Each bloc has a colour.

    Parameters
    ----------
    fit : Crowd
        Fitted.
    max_raters : int, default 30
        How many to show. They are those whose interval starts highest, so that a few unlucky votes do not count. For
        scores they are those who stray furthest.
    {ax_and_returns}

    Examples
    --------
    >>> import pandas as pd
    >>> import inlier
    >>> votes = pd.DataFrame({"item": [1, 1, 1, 2, 2, 2], "rater": list("abcabc"), "label": list("xxyyyx")})
    >>> inlier.plot_raters(inlier.Crowd().fit(votes)).get_yticklabels()[0].get_text()
    'c (2)'
    """
    if not isinstance(fit, Crowd):
        raise TypeError(f"fit must be a fitted Crowd, not a {type(fit).__name__}.")
    if (raters := fit.raters_)["error_rate"].isna().all():
        raise ValueError("These raters cannot be judged, since no item has a second vote or a known answer.")
    shown, nominal = least_reliable(fit, whole_number("max_raters", max_raters)), fit.scale_ == "nominal"
    ax = axes_or_new(ax, 7, max(3.2, 1.8 + 0.2 * len(shown)))
    if nominal:
        shown = shown.sort_values("error_rate", ascending=False)
        centres, lower, upper = shown["error_rate"], shown["lower"], shown["upper"]
        usual, notes = np.average(raters["error_rate"], weights=raters["votes"]), shown["votes"].map("{:,}".format)
        ax.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.4g}%")
    else:
        centres, lower, upper = shown["bias"], shown["bias"] - shown["noise"], shown["bias"] + shown["noise"]
        usual, notes = 0, shown["votes"].map("{:,}".format) + shown["careless"].map(", {:.0%}".format)
    ax.axvline(usual, color="0.35", linestyle="--", label="all votes" if nominal else "no bias")
    heights, blocs = np.arange(len(shown)), np.asarray(shown.get("bloc", np.zeros(len(shown), int)))
    for bloc in np.unique(blocs):
        own, colour = blocs == bloc, GROUP_COLOURS[1 + (bloc - 1) % (len(GROUP_COLOURS) - 1) if bloc else 0]
        label = f"bloc {bloc}" if bloc else "estimate, 90% interval" if nominal else "bias ± noise"
        ax.hlines(heights[own], lower[own], upper[own], color=colour, linewidth=2)
        ax.plot(centres[own], heights[own], "s" if bloc else "o", color=colour, label=label)
    ax.set_yticks(heights, [f"{literal(name, 24)} ({note})" for name, note in notes.items()], fontsize=8)
    selection = f": the worst {len(shown)} of {len(raters):,}" if len(shown) < len(raters) else ""
    ax.set(ylim=(len(shown) - 0.4, -0.6), ylabel=f"rater ({'votes' if nominal else 'votes, careless'}){selection}")
    ax.set(xlim=(0 if nominal else None, None), xlabel="error rate" if nominal else "vote less the true value")
    legend_below(ax)
    return ax


def least_reliable(fit: Crowd, count: int) -> pd.DataFrame:
    """Those rows of `raters_`, the worst first. A careless score misses by about as much as two values differ."""
    raters = fit.raters_.dropna()
    if fit.scale_ != "numeric":
        return raters.nlargest(count, "lower")
    squared_error = raters["bias"] ** 2 + raters["noise"] ** 2 + 2 * raters["careless"] * fit.values_.var()
    return raters.iloc[np.argsort(-squared_error.to_numpy(), kind="stable")[:count]]

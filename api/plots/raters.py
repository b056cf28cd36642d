"""The raters of a crowd, the least reliable first."""

import numpy as np
from matplotlib.axes import Axes

from inlier.estimators.crowd import Crowd
from inlier.estimators.options import whole_number
from inlier.estimators.shared_help import with_shared_help
from inlier.plots.style import TOLERANT_FIT, axes_or_new, legend_below, literal


@with_shared_help
def plot_raters(fit: Crowd, *, max_raters: int = 30, ax: Axes | None = None) -> Axes:
    """Each rater's error rate with its 90% interval, beside that of all the votes.

    Parameters
    ----------
    fit : Crowd
        Fitted.
    max_raters : int, default 30
        How many to show. They are those whose interval starts highest, so that a few unlucky votes do not count.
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
    shown = raters.nlargest(whole_number("max_raters", max_raters), "lower").sort_values("error_rate", ascending=False)
    heights, colour = np.arange(len(shown)), TOLERANT_FIT["color"]
    ax = axes_or_new(ax, 7, max(3.2, 1.8 + 0.2 * len(shown)))
    ax.axvline(
        np.average(raters["error_rate"], weights=raters["votes"]), color="0.35", linestyle="--", label="all votes"
    )
    ax.hlines(heights, shown["lower"], shown["upper"], color=colour, linewidth=2)
    ax.plot(shown["error_rate"], heights, "o", color=colour, label="estimate, 90% interval")
    ax.set_yticks(heights, [f"{literal(name, 24)} ({votes:,})" for name, votes in shown["votes"].items()], fontsize=8)
    selection = f": the worst {len(shown)} of {len(raters):,}" if len(shown) < len(raters) else ""
    ax.set(xlim=(0, None), ylim=(len(shown) - 0.4, -0.6), xlabel="error rate", ylabel=f"rater (votes){selection}")
    ax.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.4g}%")
    legend_below(ax)
    return ax

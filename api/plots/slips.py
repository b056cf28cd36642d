"""What a judge found, drawn over a regression's responses."""

import numpy as np
from matplotlib.axes import Axes

from inlier.inference.judge.findings import slips_in_words
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judgement

_MOST_KINDS = 3


def draw_slips(ax: Axes, x: Array, y: Array, judgement: Judgement, whole: Array | float = 1.0) -> None:
    """Say what happened, and join each repaired value to the given one. `whole` turns successes into shares."""
    ax.set_title("\n".join(slips_in_words(judgement)[:_MOST_KINDS]), loc="left", fontsize=9)
    rows = [row for row in np.flatnonzero(judgement.wrong > 0.5) if judgement.slip[row].can_be_undone]
    if rows:
        repaired = (judgement.repaired / whole)[rows]
        ax.vlines(x[rows], y[rows], repaired, color="0.75", linewidth=0.6, zorder=1)
        ax.plot(x[rows], repaired, "x", color="tab:red", markersize=5, zorder=5, label="repaired value")

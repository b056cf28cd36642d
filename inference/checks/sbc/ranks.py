"""Test ranks for uniformity, by ArviZ's simultaneous bands on their ECDF."""

from functools import cache

import numpy as np
import pandas as pd

from inlier.inference.checks.outcome import Outcome
from inlier.models.aliases import Array

_POINTS = np.arange(1, 40) / 40
_SIMULATIONS_OUTSIDE_THE_BAND = 25


@cache
def _band(replicates: int, false_alarms: float) -> tuple[Array, Array]:
    """Limits that the ECDF of uniform ranks leaves, anywhere, with probability `false_alarms`."""
    from arviz_stats.ecdf_utils import get_pointwise_confidence_band, simulate_confidence_bands

    simulations = round(_SIMULATIONS_OUTSIDE_THE_BAND / false_alarms)
    rng = np.random.default_rng(0)  # The band is a constant, which is merely found by simulation.
    pointwise = simulate_confidence_bands(replicates, 1, _POINTS, 1 - false_alarms, simulations, rng)
    return get_pointwise_confidence_band(pointwise, replicates, _POINTS)


def judge_ranks(ranks: pd.DataFrame, false_alarms: float) -> Outcome:
    """`ranks` is (replicate, quantity). The quantities share `false_alarms` equally.

    The figure is how far the ECDF strays from the diagonal, where 1 is the edge of the band.
    """
    from arviz_stats.ecdf_utils import compute_ecdf

    lower, upper = (limit - _POINTS for limit in _band(len(ranks), false_alarms / ranks.shape[1]))
    claims, curves = [], []
    for quantity, values in ranks.items():
        check, difference = f"ranks of {quantity}", compute_ecdf(values.to_numpy(), _POINTS) - _POINTS
        # A limit of 0 or 1 is where an ECDF must stop anyway, so reaching it is no sign of a fault.
        below = np.where(lower > -_POINTS, difference / lower, 0)
        above = np.where(upper < 1 - _POINTS, difference / upper, 0)
        figure = float(np.maximum(below, above).max())
        claims.append({"check": check, "figure": figure, "wanted": "at most 1, the band's edge", "passed": figure <= 1})
        curve = {"panel": "ranks", "check": check, "x": _POINTS, "y": difference, "lower": lower, "upper": upper}
        curves.append(pd.DataFrame(curve))
    return Outcome(pd.DataFrame(claims), pd.concat(curves, ignore_index=True))

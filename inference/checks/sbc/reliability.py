"""Test outlier probabilities against the coins: of the entries given 0.8, about 80% must be outliers."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from inlier.inference.checks.outcome import Outcome
from inlier.models.aliases import Array

_INNER_EDGES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def judge_reliability(site: str, judged: list[tuple[Array, Array]], false_alarms: float) -> Outcome:
    """`judged` holds each replicate's probabilities and coins. The bins of probability share `false_alarms` equally.

    The figure is the worst bin's gap between outliers found and expected, in standard errors.
    """
    bins = len(_INNER_EDGES) + 1
    totals = np.array([_totals_by_bin(probabilities, tails, bins) for probabilities, tails in judged])
    totals = totals[..., totals[:, 0].any(0)]
    entries, expected, found, independent_variance = totals.sum(0)
    # A replicate's entries share its parameters and err together, so the replicate is the unit. That estimate is too
    # small in a bin where no surprise has happened yet, and there the variance of independent coins takes over.
    variance = np.maximum(((totals[:, 2] - totals[:, 1]) ** 2).sum(0), independent_variance)
    error = np.sqrt(np.maximum(variance, np.finfo(float).tiny))
    figure, limit = float((np.abs(found - expected) / error).max()), float(norm.isf(false_alarms / bins / 2))
    check = f"outlier probabilities of {site}"
    claim = {"check": check, "figure": figure, "wanted": f"at most {limit:.2f} standard errors"}
    shares = {"x": expected, "y": found, "lower": expected - limit * error, "upper": expected + limit * error}
    curve = {name: np.clip(count / entries, 0, 1) for name, count in shares.items()}
    return Outcome(
        pd.DataFrame([claim | {"passed": figure <= limit}]),
        pd.DataFrame({"panel": "reliability", "check": check, **curve, "entries": entries}),
    )


def _totals_by_bin(probabilities: Array, tails: Array, bins: int) -> list[Array]:
    place = np.digitize(probabilities, _INNER_EDGES)
    weights = np.ones(len(place)), probabilities, tails, probabilities * (1 - probabilities)
    return [np.bincount(place, weight, bins) for weight in weights]

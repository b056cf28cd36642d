"""Slips strike any row alike, so surprises that gather among similar rows are a pattern that the model lacks.

A *circle* is a category, a group, or the rows nearest to one. Most circles are surprised as often as the table is. A
few are badly fitted, and have a rate of their own.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import betaln

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.models.aliases import Array

_BADLY_FITTED = 0.01
"""The share of circles, beforehand."""


def rate_in_a_circle(surprised: Array, others: Array, usual: Array | float) -> Array:
    """Of true surprises, from how many of the circle's other rows are surprising, and the table's `usual` share."""
    calm, usual = np.maximum(others - surprised, 0), np.clip(usual, 1e-6, 0.5)
    log_ratio = betaln(1 + surprised, 1 + calm) - surprised * np.log(usual) - calm * np.log1p(-usual)
    return posterior_proba(_BADLY_FITTED, log_ratio) * np.maximum(surprised / (others + 1) - usual, 0)


def rate_in_categories(surprise: Array, judged: Array, rows: Array, circles: Iterable[Array]) -> Array:
    """For each of `rows`, the highest among its circles. `surprise` is a probability, and a circle is −1 for none."""
    rate, usual = np.zeros(len(rows)), surprise.sum() / max(judged.sum(), 1)
    for codes in circles:
        surprised, others = (np.bincount(codes + 1, one)[codes[rows] + 1] - one[rows] for one in (surprise, judged))
        rate = np.maximum(rate, rate_in_a_circle(surprised, others, usual) * (codes[rows] >= 0))
    return rate

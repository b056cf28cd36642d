"""Bayes' rule between two hypotheses. A log ratio is always that of the likelihood if wrong over that if good."""

import numpy as np
from scipy.special import expit, logit

from inlier.models.aliases import Array

FLAGGED_ABOVE = 0.5
"""More likely wrong than right."""
DOUBTFUL_ABOVE = 0.2
"""Below this a probability is mostly the prior's, so it is neither drawn nor counted in an interval's lower end."""
_EM_STEPS = 20


def posterior_proba(prior: Array | float, log_ratio: Array | float) -> Array:
    return expit(logit(prior) + log_ratio)


def against_the_bulk(log_ratios: Array) -> Array:
    """Shift the log ratios down if ordinary entries would reach large ones, which shows a misfit and not errors.

    That happens where a covariance has too few rows. The ratios are then lowered until the tail stops short.
    """
    middle, upper = np.quantile(log_ratios, [0.5, 0.75])
    return log_ratios - max(0, middle + 3.5 * (upper - middle) / 0.674 - 4)


def learn_rate(log_ratios: Array, prior: float, prior_entries: float, most: float) -> float:
    """The share of wrong entries, by EM. The prior counts for as much as `prior_entries` of them."""
    rate = prior
    for _ in range(_EM_STEPS):
        wrong = posterior_proba(rate, log_ratios).sum()
        rate = min((wrong + prior * prior_entries) / (len(log_ratios) + prior_entries), most)
    return rate

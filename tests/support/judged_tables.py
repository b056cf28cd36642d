"""A clean table for each kind of response that the judge takes."""

import numpy as np
from scipy.special import expit

from inlier.models.judge.scale import Responses

ROWS_OF = {
    "real": lambda mean, rng: 12 + 2 * mean + rng.normal(size=len(mean)),
    "positive": lambda mean, rng: rng.gamma(10, np.exp(mean) / 10),
    "share": lambda mean, rng: rng.beta(40 * expit(mean - 1), 40 * expit(1 - mean)),
    "count": lambda mean, rng: rng.poisson(rng.gamma(8, np.exp(1.5 + mean / 2) / 8)),
    "successes": lambda mean, rng: rng.binomial(30, expit(mean - 1.5)),
    "classes": lambda mean, rng: np.digitize(2 * mean + rng.logistic(size=len(mean)), [-1, 1]),
}


def table_of(values, rng, rows=120):
    """Counts come in groups."""
    x, group = rng.uniform(-1.5, 1.5, (rows, 2)), np.arange(rows) % 8
    by_group = ((group, np.ones((rows, 1))),) if values == "count" else ()
    mean = x @ [0.8, 0.4] + (rng.normal(0, 0.5, 8)[group] if by_group else 0)
    trials = np.full(rows, 30) if values == "successes" else None
    return Responses(x, ROWS_OF[values](mean, rng).astype(float), by_group, trials)

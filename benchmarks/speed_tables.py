"""The simulated tables of the speed benchmarks, and the priors that every contender is given."""

from functools import partial

import numpy as np

RATE_PRIOR = 1.5, 8.5
COEF_SD, MEAN_SD = 2.5, 10.0
BOUND = 15.0
CLASSES = 3


def noisy_labels(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 10))
    x -= np.median(x, axis=0)  # The zoo's prior is on the intercept at the medians.
    y = (x @ rng.normal(0, 1.2, (10, CLASSES)) + rng.gumbel(size=(rows, CLASSES))).argmax(1)
    return x, np.where(rng.random(rows) < 0.25, rng.integers(CLASSES, size=rows), y)


def spoiled_line(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))
    x -= np.median(x, axis=0)
    y = x @ rng.normal(size=8) + rng.normal(size=rows)
    return x, np.where(rng.random(rows) < 0.1, rng.uniform(-BOUND, BOUND, rows), y)


def spoiled_clusters(rows, seed, *, cells, classes=CLASSES, columns=4):
    """A tenth of the cells, or of the rows, are uniform. Spoiled rows come with correlated columns."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    noise = rng.normal(size=(rows, columns)) + (0 if cells else rng.normal(size=(rows, 1)))
    x = rng.normal(0, 2, (classes, columns))[y] + noise
    tails = rng.random((rows, columns if cells else 1)) < 0.1
    return np.where(tails, rng.uniform(-BOUND, BOUND, x.shape), x), y


TABLES = {
    "linear": partial(spoiled_line, 1000),
    "logistic": partial(noisy_labels, 2000),
    "naive_bayes": partial(spoiled_clusters, 1000, cells=True),
    "qda": partial(spoiled_clusters, 1000, cells=False),
    "gaussian": partial(spoiled_clusters, 1000, cells=False, classes=1),
}
"""Each takes a seed."""

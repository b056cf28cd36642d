"""Log-space arithmetic for the inner loops, where SciPy's general versions cost several times as much."""

import numpy as np

from inlier.models.aliases import Array

LOG_2PI = float(np.log(2 * np.pi))


def safe_log(values: Array) -> Array:
    """The log, with 0 sent to a very low finite number, so that a weight of 0 times it is 0."""
    return np.log(np.maximum(values, 1e-300))


def normalise(logs: Array) -> tuple[Array, Array]:
    """The log of the sum over the first axis, and each term's share of it."""
    top = logs.max(0)
    shares = logs - top
    np.exp(shares, out=shares)
    total = shares.sum(0)
    shares /= total
    return np.log(total) + top, shares


def coin_sides(rate: Array | float, log_good: Array, log_bad: Array | float) -> tuple[Array, Array]:
    """The log joint density of an entry with heads, and with tails. `add_pair` sums the coin out of them."""
    return log_good + np.log1p(-rate), log_bad + np.log(rate)


def add_pair(first: Array, second: Array) -> tuple[Array, Array]:
    """The log of the sum of two terms, and the first one's share of it."""
    gap = first - second
    first_is_larger = gap > 0
    ratio = np.exp(-np.abs(gap, out=gap), out=gap)
    share = np.maximum(ratio, first_is_larger)
    share /= 1 + ratio
    total = np.log1p(ratio, out=ratio)
    total += np.maximum(first, second)
    return total, share

"""A rule has a percent or two of exceptions, which are errors. A tendency has them at any rate, and they are true."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit, logsumexp

from inlier.models.aliases import Array

EXCEPTION_RATE = 0.015
"""The prior mean of a rule's exceptions, as in typed data."""
LOG_ODDS_AGAINST_A_RULE = 7.0
"""Of any pattern in a table, shared out among all that were tried. So a random table shows one once in 1,000."""
RATES = np.geomspace(1e-5, 1, 60)
# The grid is even in the log of the rate.
LOG_PRIOR_OF_A_TENDENCY = np.log(RATES) - logsumexp(np.log(RATES))
_LOG_WEIGHTS = np.log(RATES) - RATES / EXCEPTION_RATE
LOG_PRIOR_OF_A_RULE = _LOG_WEIGHTS - logsumexp(_LOG_WEIGHTS)


def log_ratio_of_a_rule(rows: int, exceptions: int, chance: float = 1.0) -> float:
    """Over a tendency. `chance` is how often a value drawn from the column's margin is an exception."""
    broken = RATES * np.clip(chance, 1e-9, 1 - 1e-9)
    log_likelihood = exceptions * np.log(broken) + (rows - exceptions) * np.log1p(-broken)
    return float(logsumexp(log_likelihood + LOG_PRIOR_OF_A_RULE) - logsumexp(log_likelihood + LOG_PRIOR_OF_A_TENDENCY))


def proba_of_a_rule(rows: int, exceptions: int, chance: float = 1.0) -> float:
    """From even odds against a tendency."""
    return float(expit(log_ratio_of_a_rule(rows, exceptions, chance)))


def beyond_chance(rows: int, exceptions: int, chance: float, tried: float) -> bool:
    """Whether so few exceptions would be a surprise in unrelated columns, however many rules were `tried`."""
    if not rows or exceptions >= chance * rows:
        return False
    share, chance = max(exceptions, 1e-9) / rows, min(chance, 1 - 1 / (rows + 2))
    surprise = rows * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))
    return bool(surprise > np.log(tried) + LOG_ODDS_AGAINST_A_RULE)


def filled_categories(at: Array, codes: Array) -> Array:
    """A mask of the rows whose category nearly always lies `at` these, as "no garage" goes with an area of 0."""
    both, sizes = np.bincount(codes + 1, at), np.bincount(codes + 1)
    return (both >= np.maximum(0.9 * sizes, 3))[codes + 1]


def explained(at: Array, columns: Iterable[Array]) -> bool:
    """Whether one column's categories, or its blanks, account for these rows. `columns` are codes."""
    return any(filled_categories(at, codes)[at].mean() >= 0.9 for codes in columns)

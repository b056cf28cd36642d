"""A rule has a percent or two of exceptions, which are errors. A tendency has them at any rate, and they are true."""

import numpy as np
from scipy.special import logsumexp

from inlier.auditing.core.settings import SETTINGS

RATES = np.geomspace(1e-5, 1, 60)
# The grid is even in the log of the rate.
LOG_PRIOR_OF_A_TENDENCY = np.log(RATES) - logsumexp(np.log(RATES))
_LOG_WEIGHTS = np.log(RATES) - RATES / SETTINGS.exception_rate
LOG_PRIOR_OF_A_RULE = _LOG_WEIGHTS - logsumexp(_LOG_WEIGHTS)


def log_ratio_of_a_rule(rows: int, exceptions: int, chance: float) -> float:
    """Over a tendency. `chance` is how often a value drawn from the column's margin is an exception."""
    broken = RATES * np.clip(chance, 1e-9, 1 - 1e-9)
    log_likelihood = exceptions * np.log(broken) + (rows - exceptions) * np.log1p(-broken)
    return float(logsumexp(log_likelihood + LOG_PRIOR_OF_A_RULE) - logsumexp(log_likelihood + LOG_PRIOR_OF_A_TENDENCY))


def beyond_chance(rows: int, exceptions: int, chance: float, tried: float) -> bool:
    """Whether so few exceptions would be a surprise in unrelated columns, however many rules were `tried`."""
    if not rows or exceptions >= chance * rows:
        return False
    share, chance = max(exceptions, 1e-9) / rows, min(chance, 1 - 1 / (rows + 2))
    surprise = rows * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))
    return bool(surprise > np.log(tried) + SETTINGS.log_odds_against_a_rule)

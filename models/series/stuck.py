"""A stuck sensor repeats a value exactly. That is a point mass, so it is weighed apart from the other events."""

import numpy as np
from scipy.special import expit

from inlier.models.aliases import Array
from inlier.models.series.story import BURST_GOES_ON, RATES

_CLEAR_JUMP, _PRIOR_RUNS = 4.0, 3


def stuck_proba(values: Array) -> Array:
    """For each value that repeats the one before, the probability that its run is a burst and no coincidence."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    levels, repeats = values[starts], np.diff(starts, append=len(values)) - 1
    if len(starts) < 3:
        return np.zeros(len(values))
    # By chance: as often as the other runs repeat at all, and then as readily as they, or those of that value, go on.
    begins = ((repeats > 0).sum() - 0.5) / len(starts)
    kind = np.unique(levels, return_inverse=True)[1]
    others, other_runs = np.bincount(kind, repeats)[kind] - repeats, np.bincount(kind)[kind]
    longer = ((repeats > 1).sum() - (repeats > 1) + _PRIOR_RUNS * abs(begins)) / ((repeats > 0).sum() + _PRIOR_RUNS)
    # The root is a bound, or several stuck runs would excuse each other.
    goes_on = np.maximum(np.clip(longer, abs(begins), np.sqrt(abs(begins))), others / (others + other_runs))
    rate = RATES["burst_rate"][0] / sum(RATES["burst_rate"])
    log_odds = np.log(rate * (1 - BURST_GOES_ON) / abs(begins)) + (repeats - 1) * np.log(BURST_GOES_ON / goes_on)

    # A series may rest at its floor or ceiling, or before it starts, and a running total may pause.
    jumps = np.abs(np.diff(levels))
    is_abrupt = np.minimum(np.r_[0, jumps], np.r_[jumps, np.inf]) > _CLEAR_JUMP * np.median(jumps)
    rests = (levels == levels.min()) | (levels == levels.max()) | (starts == 0) | (np.diff(levels) > 0).all()
    proba = np.repeat(np.where((repeats > 0) & (is_abrupt | ~rests), expit(log_odds), 0.0), repeats + 1)
    proba[starts[~is_abrupt]] = 0.0  # The value that it stuck at was good.
    return proba

"""The probability that a whole row is junk. There are two kinds: scrambled rows, and rows from somewhere else."""

import numpy as np
from scipy.special import expit, logit

from inlier.auditing.core.bayes_rule import against_the_bulk, learn_rate
from inlier.auditing.core.settings import SETTINGS
from inlier.models.aliases import Array


def junk_proba(log_scrambled: Array, log_remote: Array, columns: int) -> Array:
    """From the two log likelihood ratios. The rate of scrambled rows is learned."""
    log_remote = log_remote + logit(min(SETTINGS.junk_rate, SETTINGS.most_remote_rows / len(log_remote)))
    if columns < SETTINGS.least_columns_for_junk:
        # The row is good, or junk, or has a bad cell that puts it just as far away.
        either = 1 + SETTINGS.bad_cells_a_junk_row
        return expit(log_remote + np.log(either)) / either
    log_scrambled = against_the_bulk(log_scrambled)
    rate = learn_rate(log_scrambled, SETTINGS.junk_rate, SETTINGS.junk_prior_rows, SETTINGS.most_junk)
    return expit(np.logaddexp(logit(rate) + log_scrambled, log_remote))

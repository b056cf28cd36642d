"""Rows that lie together may be junk, or a population of their own.

The likelihood is the same either way, so other signs must decide. Junk is a few rows, far from a single population,
and they are either good rows that were moved, or mere noise. The signs' weights were chosen on untouched and spoiled
tables.
"""

import numpy as np
from scipy.special import expit, multigammaln

from inlier.models.aliases import Array

_LOG_ODDS_OF_REAL = -4.5
"""Before any sign is read."""
_MOST_CHANCE = 0.85
"""Surprise alone is no proof."""
_LEAST_VARIANCE_SHARE = 1e-4


def chance_of_junk(group: Array, core: Array, in_other_groups: int) -> float:
    """`group` and `core` are rows in standard units."""
    share = len(group) / (len(group) + len(core) + in_other_groups)
    sds_apart = np.max(np.abs(group.mean(0) - core.mean(0)) / (core.std(0) + 1e-9))
    shape = _own_shape(group, core)
    signs = {
        "many": 2 * (share / 0.2) ** 2,
        # Real rows are not normal, which overstates the evidence for a shape.
        "a shape of its own": np.clip(min(shape, shape / 4), -2, 3.5),
        "one of several": 1.5 * min(in_other_groups / len(group), 1),
        "far": -np.log1p((sds_apart / 8) ** 2),
    }
    return min(float(expit(-_LOG_ODDS_OF_REAL - sum(signs.values()))), _MOST_CHANCE)


def _own_shape(group: Array, core: Array) -> float:
    """The log Bayes factor of a covariance of the group's own, against a multiple of the core's or a diagonal one."""
    rows, side = len(group) - 1, group.shape[1]
    floor = np.diag(_LEAST_VARIANCE_SHARE * core.var(0) + 1e-12)
    own, usual = (np.atleast_2d(np.cov(part.T)) + floor for part in (group, core))
    scaled = usual * np.trace(np.linalg.solve(usual, own)) / side

    def log_evidence(expected: Array, prior_rows: float) -> float:
        """Under an inverse Wishart prior with that mean, up to a constant."""
        before, prior = (prior_rows + side + 1) / 2, prior_rows * expected
        after, posterior = before + rows / 2, prior + rows * own
        volumes = before * np.linalg.slogdet(prior)[1] - after * np.linalg.slogdet(posterior)[1]
        return float(multigammaln(after, side) - multigammaln(before, side) + volumes)

    free = max(log_evidence(scaled, prior_rows) for prior_rows in (1, side + 2))
    moved = log_evidence(scaled, len(core))
    noise = log_evidence(np.diag(own.diagonal()), 100 * rows) - (side - 1) / 2 * np.log(len(group))
    return free - max(moved, noise)

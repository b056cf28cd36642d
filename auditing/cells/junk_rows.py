"""A junk row is scrambled from other rows' cells, or comes from elsewhere, alone or in a clump."""

import numpy as np
from scipy.special import expit, logit

from inlier.auditing.core.bayes_rule import DOUBTFUL_ABOVE, against_the_bulk, learn_rate
from inlier.auditing.core.ledger import MOST_IF_SURPRISING
from inlier.auditing.core.true_surprises import odds_of_a_second_kind, rate_in_categories
from inlier.auditing.predictors.screening import JUNK_PRIOR, JUNK_RATE
from inlier.auditing.predictors.warping import straight_warp
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd
from inlier.models.student_t import log_student

_MOST_REMOTE_ROWS = 10
"""Expected beforehand, however long the table, since a long one has long tails of good rows."""
_BULK, _POPULATION = 0.75, 0.97
"""Distances are measured from the first share of the rows. The second sets their scale."""
_LEAST_COLUMNS, _BAD_CELLS_A_JUNK_ROW = 3, 9.0
"""With fewer columns a junk row looks like a bad cell, and only this prior tells them apart."""
_SHRINKAGE, _FARTHEST_CELL = 0.25, 8.0


def log_distances(numbers: Array, trained: Array) -> Array:
    """Each row's robust distance from the bulk, over the median one. Warps would hide it, by drawing long tails in."""
    z = np.column_stack([straight_warp(column[trained]).forward(column) for column in numbers.T])
    z = np.clip(z, -_FARTHEST_CELL, _FARTHEST_CELL)
    sample = core = z[trained]
    for _ in range(6):
        mean, covariance = core.mean(0), np.atleast_2d(np.cov(core.T, bias=True))
        size = max(np.trace(covariance) / len(covariance), 1e-3)
        precision = np.linalg.inv((1 - _SHRINKAGE) * covariance + _SHRINKAGE * size * np.eye(len(covariance)))
        distance = np.vecdot((sample - mean) @ precision, sample - mean)
        core = sample[distance <= np.quantile(distance, _BULK)]
    logs = np.log1p(np.vecdot((z - mean) @ precision, z - mean))
    return logs - np.median(logs)


def far_group(logs: Array) -> Array:
    """The rows beyond a wide gap in the distances, if they are a minority."""
    ordered = np.sort(logs)[int(_BULK * len(logs)) - 1 :]
    wide = np.flatnonzero(np.diff(ordered) > max(1.0, 1.5 * robust_sd(logs)))
    return logs > (ordered[wide[0]] if len(wide) else np.inf)


def junk_proba(log_scrambled: Array, logs: Array | None, columns: int, circles: list[Array]) -> Array:
    """From each row's log ratio of being scrambled, at a rate that is learned, and its log distance."""
    as_remote = np.full(len(log_scrambled), -np.inf)
    if logs is not None:
        # Good rows' log distances are Student-t, and those of rows from elsewhere are wider.
        far = far_group(logs)
        scale = max(robust_sd(logs), np.quantile(logs[~far], _POPULATION) / 2, np.sqrt(2 / (columns + 1)), 0.3)
        as_remote = np.minimum(logs / scale, 0) - log_student(np.maximum(logs / scale, 0) ** 2, 12.0) - np.log(20)
        as_remote += logit(max(min(JUNK_RATE, _MOST_REMOTE_ROWS / len(logs)), far.mean()))
    if columns < _LEAST_COLUMNS:
        return expit(as_remote + np.log1p(_BAD_CELLS_A_JUNK_ROW)) / (1 + _BAD_CELLS_A_JUNK_ROW)
    log_scrambled = against_the_bulk(log_scrambled)
    proba = expit(np.logaddexp(logit(learn_rate(log_scrambled, *JUNK_PRIOR)) + log_scrambled, as_remote))
    rows, rate = np.flatnonzero(proba > DOUBTFUL_ABOVE), proba.mean()
    true = rate_in_categories(proba, np.ones(len(proba)), rows, circles) / rate + odds_of_a_second_kind(rate)
    proba[rows] /= 1 + true
    return proba * MOST_IF_SURPRISING

"""Odd values that resemble each other may be slips, or a real group that the user's columns do not mark.

The likelihood of the responses is the same either way, so other signs must decide. Slips are few, fall anywhere, and
stand clear of a model that otherwise suits. The weights of those signs were chosen on untouched and spoiled tables.
"""

import numpy as np
from scipy.special import expit, pdtrc

from inlier.inference.judge.fitting import FittedReading, JudgedTable
from inlier.models.aliases import Array
from inlier.models.judge.reading import ANY_VALUE
from inlier.models.judge.scale import LatentScale, Responses
from inlier.models.judge.terms import spread_of
from inlier.models.slips import NINES, STAND_INS, SlipKind

_LOG_ODDS_OF_REAL = -4.5
"""Before any sign is read."""
_SHARE_OF_A_HEAP, _SHARE_OF_A_STAND_IN = 0.1, 0.02


def chance_of_slips(fit: FittedReading, table: JudgedTable, *, is_transformed: bool) -> float:
    """That the rows which a reading explains by its named slips are wrong."""
    reading, design = fit.reading, table.design
    named = [slip for slip in reading.slips if slip != ANY_VALUE]
    kind, claimed = named[0].kind, fit.proba[-len(named) :].sum(0)
    count, weights = claimed.sum() + 1e-9, 1 - design.remoteness
    # A wild value may have replaced a tied one. What any other slip is traced back to is among these rows.
    share = count / (len(claimed) + (table.ties[:, 1].sum() if kind == SlipKind.ANY_VALUE else 0))
    # A class that is drawn at random is often the right one.
    signs = {"many": _too_many(share / (2 if reading.scale.values == "classes" else 1))}
    if reading.scale.values != "classes":
        errors = reading.scale.middle(table.rows) - fit.location
        widths = np.exp(fit.log_spread + reading.shape.skew * np.sign(errors))
        explained = np.average((fit.location - np.median(fit.location)) ** 2, weights=weights + 1e-9)
        signs["follow the predictors"] = _dependence(table.rows.x, claimed, weights)
        signs["much is unexplained"] = 2 / (1 + explained / np.median(widths) ** 2) - 0.6
        if kind == SlipKind.ANY_VALUE:  # These stand clear of all the responses, whatever the errors are like.
            signs["near"] = _nearness(2 * named[0].size)
        else:
            signs["near"] = _nearness(np.sqrt(claimed @ np.minimum(abs(errors / widths), 1e6) ** 2 / count))
            signs["spread changes"] = 5 * float((design.spread @ reading.spread).std())
            signs["skewed"] = 3 * abs(reading.shape.skew)
            signs["transformed"] = 1.5 if is_transformed else 0.0
    if not reading.scale.is_discrete:
        signs["heaped"] = _heaped(table.rows.y, claimed)
    if kind not in (SlipKind.OTHER_ROW, SlipKind.NOISE):
        signs["overlap"] = 25 * (0.8 - claimed @ claimed / count)
    if kind in (SlipKind.DECIMAL, SlipKind.DIGIT, SlipKind.REVERSED):
        signs["exact"] = -3.0
    return float(expit(-_LOG_ODDS_OF_REAL - sum(signs.values())))


def chance_of_misfit(wild: Array, table: JudgedTable) -> float:
    """That the rows which a reading takes for `wild` are a part of the table that it cannot follow."""
    follow = _dependence(table.rows.x, wild, np.ones(len(wild)))
    return float(expit(_LOG_ODDS_OF_REAL + follow + _too_many(wild.mean())))


def find_ties(rows: Responses, scale: LatentScale) -> Array:
    """Values that far more rows share than their neighbours, as `Judge.ties` has them."""
    is_exact = np.ones(len(rows.y), bool) if rows.censoring is None else rows.censoring == 0
    x, y, ties = rows.x[is_exact], rows.y[is_exact], []
    values, counts = np.unique(y, return_counts=True)
    is_usual = np.isin(values, STAND_INS)
    least = np.maximum(2, len(y) * np.where(is_usual, _SHARE_OF_A_STAND_IN, _SHARE_OF_A_HEAP))
    candidates = (counts >= least) & (counts <= len(y) - 3) & (is_usual | (not scale.is_discrete))
    if rows.spread_x is not None:  # Values heap where the spread is small, and those rows are what shows it.
        candidates[1:-1] &= is_usual[1:-1]
    for place in np.flatnonzero(candidates) if scale.values not in ("classes", "successes") else ():
        value, count, rest = values[place], counts[place], y[y != values[place]]
        distances = np.sort(abs(rest - value))
        reach, sides = distances[max(2, int(len(rest) ** 0.5) - 1)], 2 if 0 < place < len(values) - 1 else 1
        expected = (distances <= reach).sum() * scale.resolution / (reach + scale.resolution / 2) / sides
        is_a_small_count = scale.is_discrete and distances[0] <= 2
        if (
            count < 2.5 * expected
            or pdtrc(count - 1, expected) > (0.01 if is_usual[place] else 1e-4)
            or is_a_small_count
        ):
            continue
        gap = float(np.quantile(distances, 0.01) / spread_of(rest[:, None])[0])
        signs = {
            "many": _too_many(count / len(y)) * (1 if value in NINES else 3),  # "None" is often the true answer.
            "follow the predictors": _dependence(x, 1.0 * (y == value), np.ones(len(y))),
            "continue the others": 6 * np.exp(-gap / 0.15) - 2 * np.log1p(gap),
        }
        ties.append([value, count, expit(-_LOG_ODDS_OF_REAL - sum(signs.values())) if is_usual[place] else 0.0])
    # If they leave no rows to learn from, they are simply the values that the response takes.
    is_all_tied = len(rows.y) - sum(count for _, count, _ in ties) < 3
    return np.reshape([] if is_all_tied else ties, (-1, 3))


def common_values(y: Array) -> Array:
    """Those that a twentieth of the rows share, and at least five. A run of nines is no ordinary value."""
    values, counts = np.unique(y, return_counts=True)
    return values[(counts >= max(5, len(y) / 20)) & ~np.isin(values, NINES)].astype(float)


def _too_many(share: float) -> float:
    return 2 * (share / 0.2) ** 2


def _heaped(y: Array, claimed: Array) -> float:
    """Slips scatter. Rows that share a few values are levels of a rating scale, or sit on a limit."""
    _, value, counts = np.unique(y, return_inverse=True, return_counts=True)
    share = np.average(np.maximum(counts[value] - 3, 0) / len(y), weights=claimed + 1e-12)
    return float(8 * (share / 0.04) ** 2)


def _nearness(sds: float) -> float:
    """A real group's distance has a Student-t of scale 3 sds, and that of slips a Cauchy of scale 8."""
    return float(np.log(3.2) + np.log1p((sds / 8) ** 2) - 2.5 * np.log1p((sds / 6) ** 2))


def _dependence(x: Array, claimed: Array, weights: Array) -> float:
    """The log Bayes factor of a real group, whose members may or may not follow the predictors, against slips."""
    if not x.shape[1]:
        return 0.0
    z = np.clip((x - x.mean(0)) / np.maximum(x.std(0), 1e-300), -2, 2)
    z, deviations = (own - np.average(own, axis=0, weights=weights + 1e-9) for own in (z, claimed))
    score, information = (
        z.T @ (deviations * weights),
        z.T * weights @ z * np.average(deviations**2, weights=weights + 1e-9),
    )
    posterior = information + x.shape[1] * np.eye(x.shape[1])
    log_factor = (score @ np.linalg.solve(posterior, score) - np.linalg.slogdet(posterior / x.shape[1])[1]) / 2
    return float(np.logaddexp(log_factor, 0) - np.log(2))

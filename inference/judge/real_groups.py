"""Odd values that resemble each other may be slips, or a real group that the user's columns do not mark.

The likelihood of the responses is the same either way, so other signs must decide. Slips are few, fall anywhere, and
stand clear of a model that otherwise suits. Each sign is bounded or grows slowly, so that no one of them can decide
against all the others. `benchmarks/real_groups.py` fits their weights to untouched and spoiled tables.
"""

import numpy as np
from scipy.special import betaln, expit, pdtrc

from inlier.inference.judge.fitting import FittedReading, JudgedTable
from inlier.models.aliases import Array
from inlier.models.judge.judge import is_ordinary
from inlier.models.judge.reading import ANY_VALUE
from inlier.models.judge.scale import LatentScale, Responses
from inlier.models.judge.terms import spread_of
from inlier.models.priors.ties import constant_but_for_exceptions
from inlier.models.slips import NINES, STAND_INS, SlipKind

NAMED_WEIGHTS = {
    "constant": -0.8,
    "many": -28.0,
    "far": 2.2,
    "follow the predictors": -2.4,
    "repeated": -7.1,
    "coarse": -5.0,
    "ordinary": -1.1,
    "overlap": -5.2,
    "other slips": -8.9,
    "on the longer side": -1.3,
    "long tails": -1.1,
    "spread changes": -2.3,
    "transformed": -0.7,
}
"""Of each sign, in the log odds that the rows which a named slip explains are wrong."""
WILD_WEIGHTS = {
    "constant": 1.4,
    "many": -12.5,
    "far": 0.4,
    "follow the predictors": -2.4,
    "repeated": -10.1,
    "coarse": -2.4,
}
"""The same for wild values of an ordinary size."""
_NAMED_LEANING, _WILD_LEANING = 1.4, 2.5
"""Added to the fitted log odds. A slip that is left in costs a fit more than a real value that is taken out."""
_LOG_ODDS_OF_EXACT = 3.0
"""For the slips of counts and shares that have no size to learn. A real group seldom lies just where they would."""
_LOG_ODDS_OF_REAL = -4.5
"""For classes and tied values, which have few signs, before any is read."""
_SHARE_OF_A_HEAP, _SHARE_OF_A_STAND_IN = 0.1, 0.02
_BANDS = 12


def log_odds_of_slips(fit: FittedReading, table: JudgedTable) -> tuple[float, float]:
    """That the rows which a reading explains by its named slips are wrong; and what the fit adds, to be safe."""
    claimed = named_rows(fit)
    if fit.reading.scale.values == "classes":  # A class that is drawn at random is often the right one.
        return -_LOG_ODDS_OF_REAL - _too_many(claimed.mean() / 2), 0.0
    is_exact = fit.reading.slips[-1].kind in (SlipKind.DIGIT, SlipKind.REVERSED)
    # Rows that are remote in the predictors would pull the fit most.
    leaning = _NAMED_LEANING * (1 + np.average(table.design.remoteness, weights=claimed + 1e-12))
    return _LOG_ODDS_OF_EXACT * is_exact + _weigh(signs_of(claimed, fit, table), NAMED_WEIGHTS), leaning


def chance_of_misfit(fit: FittedReading, table: JudgedTable) -> float:
    """That the wild values of an ordinary size are a part of the table that the reading cannot follow."""
    # Wild values that lie to one side are a named slip, whose signs have been read already.
    if [slip for slip in fit.reading.slips if slip.kind == SlipKind.ANY_VALUE] != [ANY_VALUE]:
        return 0.0
    return float(expit(-_WILD_LEANING - _weigh(signs_of(ordinary_wild_rows(fit, table), fit, table), WILD_WEIGHTS)))


def named_rows(fit: FittedReading) -> Array:
    return fit.proba[1:][[slip != ANY_VALUE for slip in fit.reading.slips]].sum(0)


def wild_rows(fit: FittedReading) -> Array:
    return fit.proba[1:][[slip.kind == SlipKind.ANY_VALUE for slip in fit.reading.slips]].sum(0)


def ordinary_wild_rows(fit: FittedReading, table: JudgedTable) -> Array:
    return wild_rows(fit) * is_ordinary(fit.reading.scale.middle(table.rows))


def signs_of(claimed: Array, fit: FittedReading, table: JudgedTable) -> dict[str, float]:
    """What tells whether some rows are slips. `claimed` has each row's probability of being among them."""
    reading, rows, scale, kind = fit.reading, table.rows, fit.reading.scale, fit.reading.slips[-1].kind
    count, central, latent = claimed.sum() + 1e-9, 1 - table.design.remoteness, scale.middle(rows)
    shares, sides = claimed / count, np.sign(latent - fit.location)
    sds = np.minimum(abs(latent - fit.location) / np.exp(fit.log_spread + reading.shape.skew * sides), 1e6)
    follow = [0.0, _dependence(rows.x, claimed, central), _bunching(fit.location, claimed, central)]
    value = np.unique(rows.y, return_inverse=True)[1]
    rounding = np.median(scale.least_variance(fit.location, rows) / np.exp(2 * fit.log_spread))
    # A wild value may have replaced a tied one. What any other slip is traced back to is among these rows.
    total = len(claimed) + (table.ties[:, 1].sum() if kind == SlipKind.ANY_VALUE else 0)
    return {
        "constant": 1.0,
        "many": (count / total) ** 2,
        "far": np.log(np.clip(np.sqrt(shares @ sds**2), 1, 20)),
        "follow the predictors": np.log1p(np.logaddexp.reduce(follow)),
        # Slips scatter. Rows that share a value are a level of a rating scale, or sit on a limit.
        "repeated": 0.0 if scale.is_discrete else shares @ (np.bincount(value, claimed)[value] - claimed) / count,
        "coarse": 0.0 if scale.is_discrete or rows.errors is not None else rounding,
        "ordinary": shares @ is_ordinary(latent),
        # Another row's value and extra noise often land among the good values.
        "overlap": 0.0 if kind in (SlipKind.OTHER_ROW, SlipKind.NOISE) else max(0.9 - shares @ claimed, 0),
        "other slips": np.sqrt(max(1 - fit.proba[0].mean() - claimed.mean(), 0)),
        "on the longer side": reading.shape.skew * (shares @ sides),
        "long tails": reading.shape.log_tail,
        "spread changes": min((table.design.spread @ reading.spread).std(), 1),
        "transformed": float(scale.values != table.wild.scale.values),
    }


def _weigh(signs: dict[str, float], weights: dict[str, float]) -> float:
    return sum(weight * signs[name] for name, weight in weights.items())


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
        # A coarse scale may simply begin at 0.
        step = min(np.diff(np.unique(distances)[:3]), default=0) if value == 0 else 0
        gap = float(max(np.quantile(distances, 0.01) - step, 0) / spread_of(rest[:, None])[0])
        signs = {
            "many": _too_many(count / len(y)) * (1 if value in NINES else 3),  # "None" is often the true answer.
            "follow the predictors": _dependence(x, 1.0 * (y == value), np.ones(len(y))),
            "continue the others": 6 * np.exp(-gap / 0.15) - 2 * np.log1p(gap),
        }
        ties.append([value, count, expit(-_LOG_ODDS_OF_REAL - sum(signs.values())) if is_usual[place] else 0.0])
    # If they leave no rows to learn from but wild ones, they are simply the values that the response takes.
    is_all_tied = len(rows.y) - sum(count for _, count, _ in ties) < 3
    is_all_tied |= bool(ties) and constant_but_for_exceptions(rows.y) is not None
    return np.reshape([] if is_all_tied else ties, (-1, 3))


def common_values(y: Array) -> Array:
    """Those that a twentieth of the rows share, and at least five. A run of nines is no ordinary value."""
    values, counts = np.unique(y, return_counts=True)
    return values[(counts >= max(5, len(y) / 20)) & ~np.isin(values, NINES)].astype(float)


def _too_many(share: float) -> float:
    return 2 * (share / 0.2) ** 2


def _bunching(location: Array, claimed: Array, weights: Array) -> float:
    """The log Bayes factor of a share that differs between bands of the fitted values, against one share for all."""
    band = np.searchsorted(np.quantile(location, np.arange(1, _BANDS) / _BANDS), location)
    inside, outside = np.bincount(band, claimed * weights), np.bincount(band, (1 - claimed) * weights)
    share = np.clip(np.average(claimed, weights=weights + 1e-9), 1e-6, 1 - 1e-6)
    prior = 0.5, 0.5 * (1 - share) / share
    by_band = betaln(inside + prior[0], outside + prior[1]) - betaln(*prior)
    return float((by_band - inside * np.log(share) - outside * np.log1p(-share)).sum())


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

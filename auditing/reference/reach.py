"""Where a batch's numbers can be expected to lie, and the other units that would explain why they do not."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import rankdata, t

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.rules.units import CONVERSIONS
from inlier.models.aliases import Array

_DOF, _LEAST_VALUES, _LEAST_ROWS = 4, 3, 30
_TREND = 0.95
_PRIOR = 0.02
"""That a given column has changed its units; and that it has moved in some other way."""


def _trend(usual: Array, clock: Array) -> float:
    return np.corrcoef(rankdata(usual), rankdata(clock))[0, 1] if np.ptp(usual) and np.ptp(clock) else 0.0


def floor(usual: Array) -> float:
    """0 if the reference has no negative number, unless it thins out towards 0, or falls, as if it could go on."""
    ordered = np.sort(usual)
    if len(usual) < _LEAST_ROWS or ordered[0] < 0 or _trend(usual, np.arange(len(usual))) < -0.5:
        return -np.inf
    tail = ordered[5] - ordered[:5].mean()
    return min(0, ordered[0] - 5 * tail) if tail > 0.1 * usual.std() else 0.0


def beyond_reach(x: Array, usual: Array, clocks: tuple[Array, Array] | None, is_calendar: bool) -> Array:
    """A mask of the numbers that no trend would bring. `clocks` are their times and the reference's. NaN is blank.

    A column that keeps step with time goes on at up to twice its pace. Any other may go as far again as it has come.
    """
    low, high = np.nanmin(usual), np.nanmax(usual)
    if clocks and not is_calendar and (timed := np.isfinite(usual + clocks[1])).sum() >= _LEAST_ROWS:
        past, (now, then) = usual[timed], (one - clocks[1][timed].max() for one in (clocks[0], clocks[1][timed]))
        if (now > 0).mean() > 0.5 and abs(_trend(past, then)) > _TREND:
            recent = then >= np.median(np.unique(then)[:-1]) - np.diff(np.unique(then)).max()
            pace, end = np.polyfit(then[recent], past[recent], 1)
            slack = 6 * np.std((past - pace * then)[recent]) + 0.05 * (high - low)
            return np.abs(x - end - pace * now) > np.abs(pace * now) + slack
    # A year follows its last month, also in the form 202312.
    reach = max((high - low) * max(1, len(x) / len(usual)), max(12, high / 2_000) * is_calendar)
    growth = high / np.nanmedian(usual) if low > 0 else 1.0  # Sums of money grow by a factor.
    return (x < low - reach) | (x > max(high + reach, high * growth))


class OtherUnits(NamedTuple):
    factor: float
    """That brings the batch back."""
    text: str
    proba: float


def other_units(name: Any, x: Array, usual: Array, drift: float) -> OtherUnits | None:
    """A known factor keeps the spread of the logs. Another move is of any size, and seldom keeps it.

    `drift` is how far the column may have moved anyway, in sds.
    """
    logs = [np.log(np.abs(one[one != 0])) for one in (x, usual)]
    if abs((x < 0).mean() - (usual < 0).mean()) > 0.5 or min(map(len, logs)) < _LEAST_VALUES:
        return None
    own, spread = (max(np.ptp(np.quantile(one, [0.1, 0.9])) / 2.56 or one.std(), 1e-3) for one in logs)
    distance, error = np.median(logs[0]) - np.median(logs[1]), np.sqrt(1 / len(logs[0]) + 1 / len(logs[1]))
    factors, scale = np.array([one.factor for one in CONVERSIONS]), spread * np.hypot(1.25 * error, drift)
    as_units = np.log([one.prior(str(name)) / 2 for one in CONVERSIONS]) + t.logpdf(
        abs(distance), _DOF, np.log(factors), scale
    )
    shape, any_shape = t.logpdf(np.log(max(own / spread, 0.1)), _DOF, scale=np.hypot(error, [0.1 + drift / 3, 0.6]))
    as_drift = t.logpdf(distance, _DOF, scale=scale) + np.logaddexp(shape, any_shape) - np.log(2)
    as_moved = np.log(_PRIOR) + t.logpdf(distance, 2) + any_shape
    proba = posterior_proba(_PRIOR, logsumexp(as_units) + shape - np.logaddexp(as_drift, as_moved))
    best = CONVERSIONS[as_units.argmax()]
    units = OtherUnits(best.factor ** -np.sign(distance), best.text(distance > 0), float(proba))
    return units if proba > FLAGGED_ABOVE else None

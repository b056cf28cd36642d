"""How the size of a forecast's error changes: in calm and wild spells, and with the phase of a season.

Each value's spread comes from the other values' errors, and is used only if it predicts them clearly better than an
even spread does.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, minimum_filter1d
from scipy.signal import lfilter

from inlier.models.aliases import Array

_HALF_LIVES, _PRIOR_COUNTS = (3, 10, 30, 100, 300), (1.0, 4.0, 16.0)
_CLEAR_GAIN, _DOF = 4.0, 6.0
_MOST_FALLS, _LUMPY, _LASTING = 0.05, 2.0, 4


class Spread(NamedTuple):
    """A product of two factors, each near 1 on average."""

    each: Array
    later: float
    """The factor for spells, after the last value."""
    by_phase: Array
    length: float

    @classmethod
    def even(cls, count: int) -> "Spread":
        return cls(np.ones(count), 1.0, np.ones(1), 1.0)

    @classmethod
    def learn(cls, times: Array, errors: Array, counted: Array, lengths: Iterable[float]) -> "Spread":
        """`errors` are absolute, with a mean of 1 over those that are `counted`."""
        weights, (of_phase, _, by_phase, season) = 1.0 * counted, cls.even(len(times))
        for length in (length for length in lengths if length < len(times)):
            phase = _phase(times, length)
            totals, counts = (np.bincount(phase, part, int(np.ceil(length))) for part in (weights * errors, weights))
            for prior in _PRIOR_COUNTS:
                others = (totals[phase] - weights * errors + prior) / (counts[phase] - weights + prior)
                to_beat = _score(errors, weights, of_phase) + (_CLEAR_GAIN if season == 1 else 0)
                if _score(errors, weights, others) > to_beat:
                    of_phase, by_phase, season = others, (totals + prior) / (counts + prior), length

        errors = errors / of_phase
        sums = [(_nearby(weights * errors, life), _nearby(weights, life)) for life in _HALF_LIVES]
        spells = [(total + prior) / (count + prior) for total, count in sums for prior in _PRIOR_COUNTS]
        spell = max(spells, key=lambda one: _score(errors, weights, one))
        if _score(errors, weights, spell) < _score(errors, weights, np.ones(len(times))) + _CLEAR_GAIN:
            spell = np.ones(len(times))
        later = np.hypot(spell[-1], spell[-len(spell) // 4 :].mean()) / np.sqrt(2)
        return cls(spell * of_phase, float(later), by_phase, float(season))

    def with_rises(self, values: Array) -> "Spread":
        """A running total rises by leaps, which are no shifts. So the spread allows for each.

        `values` are in units of a forecast's usual error. A leap counts if it lasts, and continues the others' tail.
        """
        rises = np.diff(values, prepend=values[0])
        lasts = (rises > 0) & (values <= minimum_filter1d(values, 2 * _LASTING + 1, origin=-_LASTING, mode="nearest"))
        if (rises < 0).mean() > _MOST_FALLS or not lasts.any():
            return self
        logs, is_lumpy = np.log(rises[lasts]), np.quantile(rises, 0.95) > _LUMPY * np.median(rises)
        in_tail = rises < np.exp(logs.mean() + (4 * max(logs.std(), 0.5) if is_lumpy else 3 * logs.std()))
        leaps = lasts * in_tail * np.maximum(rises - median_filter(rises, 2 * _LASTING + 1), 0) / 2
        # A forecast takes a few steps to catch up with a leap.
        each = np.maximum(self.each, lfilter([1], [1, -0.5], leaps) if is_lumpy else np.minimum(leaps, 2))
        return self._replace(each=each, later=self.later * float(np.sqrt(np.mean((each / self.each) ** 2))))

    def ahead(self, times: Array) -> Array:
        return self.later * self.by_phase[_phase(times, self.length)]


def _phase(times: Array, length: float) -> Array:
    return (times.round() % length).astype(int)


def _nearby(values: Array, half_life: float) -> Array:
    """Sums over the other values, with weights that fall with the distance."""
    decay = 0.5 ** (1 / half_life)
    return lfilter([0, decay], [1, -decay], values) + lfilter([0, decay], [1, -decay], values[::-1])[::-1]


def _score(errors: Array, weights: Array, spread: Array) -> float:
    """A Student-t's log-likelihood, up to a constant."""
    return -float(weights @ (np.log(spread) + (_DOF + 1) / 2 * np.log1p((errors / (1.1 * spread)) ** 2 / _DOF)))

"""All that is fixed before sampling, and that takes a series from the user's units to the model's and back."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import norm

from inlier.models.aliases import Array
from inlier.models.series.seasons import Seasons
from inlier.models.series.spread import Spread
from inlier.models.series.story import CLEAR_ERROR, FIRST_LEVEL_SD, RATES, Observed, size_density

_WILDEST = 1e5
"""Values further out than this many ranges of the bulk would take the others' digits, and are as wrong when clipped."""
_LONGEST_GAP = 1e4
"""In usual steps. The variance across a longer one would take the filter's digits."""
_LEAST_GROWTH = 1.5
_LEAST_OTHERS = 3
_KNEES_IN_SIZES = 2 ** np.arange(-8, 4.5, 0.5)


class Setting(NamedTuple):
    times: Array
    """In usual steps from the first value."""
    values: Array
    regressors: Array
    knee: float
    """Unless it is 0, the model is of asinh(value / knee): a logarithm above the knee, and a line through 0 below."""
    origin: float
    unit: float
    """A forecast's usual error. The model's values are distances, in these, from `origin`."""
    exactness: float
    """From 0 to 1: the share of repeats, or how far the errors fall short of the unit. Such a series would seem to have
    no noise, and any change would be an event. So the more exact it is, the firmer a prior that its noise is a unit."""
    seasons: Seasons
    spread: Spread

    @classmethod
    def rough(
        cls, times: Array, values: Array, regressors: Array, lengths: tuple[float, ...], knee: float
    ) -> "Setting":
        """With an even spread, and a unit from the differences that vary least."""
        warped = _warped(values, knee)
        low, middle, high = np.quantile(np.unique(warped), [0.25, 0.5, 0.75], method="nearest")
        warped = warped.clip(middle - _WILDEST * (high - low), middle + _WILDEST * (high - low))
        origin = float(np.median(warped[:5]))
        seasons, moved = Seasons.learn(times, warped, lengths), ~_repeats(values)
        steps = np.diff(warped, prepend=np.nan)
        differences = [
            steps,
            *(steps - np.r_[np.full(lag, np.nan), steps[:-lag]] for lag in _lags(lengths, len(times))),
        ]
        sizes = [np.abs(one[moved & ~np.isnan(one)]) for one in differences]
        setting = cls(times, values, regressors, knee, origin, 1.0, 0.0, seasons, Spread.even(len(times)))
        return setting.with_unit(min(1.2 * np.median(one) for one in sizes if len(one)))

    def with_unit(self, error: float, least: float = 0.0) -> "Setting":
        """It is no finer than the values' resolution. Where most are one value, such as 0, the others are no events."""
        levels, counts = np.unique(self.values, return_counts=True)
        middle, usual = np.median(self.values), levels[counts.argmax()]
        resolution = _resolution(self.values) / (np.hypot(middle, self.knee) if self.knee else 1)
        others = np.abs(_warped(self.values[self.values != usual], self.knee) - _warped(usual, self.knee))
        beside_usual = ((counts.max() - 1) / len(self.values)) ** 2 * 1.2 * np.median(others)
        unit = float(max(error, least, resolution / 2, beside_usual, 1e-9 * abs(_warped(middle, self.knee))))
        if len(others) < _LEAST_OTHERS:  # So few show no spread. The usual value, or a usual size, is the scale left.
            unit = min(unit, float(abs(_warped(usual or _usual_size(self.values), self.knee))))
        return self._replace(unit=unit, exactness=float(max(self.repeats.mean(), 1 - error / unit)))

    @property
    def repeats(self) -> Array:
        return _repeats(self.values)

    @property
    def log_jacobian(self) -> float:
        widths = np.hypot(self.values, self.knee) if self.knee else np.ones(len(self.values))
        return -float(np.log(widths * self.unit).sum())

    def to_model(self, values: Array) -> Array:
        return (_warped(values, self.knee) - self.origin) / self.unit

    def from_model(self, values: Any) -> Array:
        warped = self.origin + self.unit * values
        return self.knee * np.sinh(warped.clip(-300, 300)) if self.knee else warped

    def observed(self) -> Observed:
        values = self.to_model(self.values)
        reach = _WILDEST * (1 + np.median(np.abs(values)))
        return Observed(
            values.clip(-reach, reach),
            np.minimum(np.diff(self.times, prepend=self.times[0]), _LONGEST_GAP),
            self.design(self.times, self.regressors),
            self.seasons.phases,
            self.spread.each,
            1 + self.exactness * len(values) / 2,
            1e-9 + self.exactness**2,
        )

    def design(self, times: Array, regressors: Array) -> Array:
        own, new = self._columns(self.times, self.regressors), self._columns(times, regressors)
        return np.ascontiguousarray(np.c_[self.seasons.indicators(times), (new - own.mean(axis=0)) * self.stretches])

    @property
    def stretches(self) -> Array:
        """What each regressor is multiplied by, so that by its prior it may explain all that the series varies."""
        own = self._columns(self.times, self.regressors)
        low, high = np.quantile(_warped(self.values, self.knee), [0.05, 0.95]) / self.unit
        varies = np.ptp(own, axis=0) > 1e-9 * np.abs(own).max(axis=0)
        return np.where(varies, min(1 + high - low, FIRST_LEVEL_SD) / 2, 0.0) / np.where(varies, own.std(axis=0), 1.0)

    def _columns(self, times: Array, regressors: Array) -> Array:
        return np.c_[self.seasons.regressors(times, self.times[-1]), regressors]


def knees(values: Array) -> list[float]:
    """Those worth a try: none, and if the series is of amounts that vary widely, a mild one and nearly a logarithm."""
    low, high = np.quantile(values, [0.05, 0.95])
    if low < 0 or high <= _LEAST_GROWTH * low:
        return [0.0]
    small, middle = np.quantile(values[values > 0], [0.05, 0.5])
    return [0.0, float(middle), float(small / 2)]


def _usual_size(values: Array) -> float:
    """Of the values other than 0. A lone whole number has only the step of a count to be compared with."""
    sizes = np.abs(values[values != 0])
    return 1.0 if len(sizes) == 1 and sizes[0] % 1 == 0 else float(np.quantile(sizes, 0.5, method="lower"))


def knee_of_sizes(values: Array) -> float:
    """For a series of mostly zeros: the knee under which the other values are a normal's sizes, or else spikes.

    It is the lower quartile of the knee's posterior, so that where a few sizes cannot tell, their tail is long.
    """
    sizes, usual = np.abs(values[values != 0]), _usual_size(values)
    tried = usual * _KNEES_IN_SIZES[:, None]
    unit = 1.2 * np.arcsinh(usual / tried) * np.mean(values == 0)  # About what `with_unit` will give.
    errors, (spikes, others) = np.arcsinh(sizes / tried) / unit, RATES["spike_rate"]
    spike_odds = spikes / (others + len(values)) * len(values) / len(sizes)
    density = norm.pdf(errors) + spike_odds * size_density(np.minimum(errors, _WILDEST) / CLEAR_ERROR) / CLEAR_ERROR
    log_prior = norm.logpdf(np.log(_KNEES_IN_SIZES))
    posterior = softmax(log_prior + np.log(density / unit / np.hypot(sizes, tried)).sum(1))
    return float(tried[np.searchsorted(posterior.cumsum(), 0.25), 0])


def _warped(values: Any, knee: float) -> Array:
    return np.arcsinh(values / knee) if knee else values


def _resolution(values: Array) -> float:
    """The least difference between two values, or between two steps if the series climbs fast."""
    least = np.diff(np.unique(values)).min()
    between_steps = np.diff(np.unique(np.diff(values)))
    return between_steps[between_steps > 1e-9 * least].min(initial=least)


def _repeats(values: Array) -> Array:
    return np.diff(values, prepend=np.nan) == 0


def _lags(lengths: tuple[float, ...], count: int) -> list[int]:
    return [lag for lag in (1, *map(round, lengths)) if lag < count - 3]

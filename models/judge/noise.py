"""The judge's errors: a normal whose two halves each have a width and a tail of their own.

An error r on the side s = ±1 is  spread · exp(s · skew) · sinh(k z) / k,  where z is half normal and
k = exp(log_tail + s · tail_skew). As k falls to 0 the tail becomes a normal's. Otherwise it is a log-normal's, which is
long enough for incomes and prices, and too short to explain a wild value.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from inlier.models.aliases import Array
from inlier.models.log_space import LOG_2PI

LEAST_LOG = -1e4
"""In place of −∞, which would turn gradients into NaN."""


class Span(NamedTuple):
    """The interval of latent values that each response stands for."""

    low: Array
    high: Array

    def shifted(self, by: Array | float) -> "Span":
        return Span(self.low - by, self.high - by)


class _Point(NamedTuple):
    side: Array
    inverse_width: Array
    standard: Array
    """The error in widths of its side."""
    stretch: Array
    """The derivative of that by z."""
    z: Array
    log_density: Array


class ErrorShape(NamedTuple):
    skew: float
    log_tail: float
    tail_skew: float

    def log_chance(self, errors: Span, log_spread: Array, *, narrow: bool, slopes: bool = False) -> list[Array]:
        """That an error lies in the span. With `slopes`, also its derivatives by location, log spread and each field.

        The chance of a `narrow` span is its width times the density, which is quicker.
        """
        with np.errstate(all="ignore"):
            log_chance, *rest = (self._of_narrow if narrow else self._of_wide)(errors, log_spread, slopes)
        if (possible := log_chance > LEAST_LOG).all():
            return [log_chance, *rest]
        return [np.where(possible, log_chance, LEAST_LOG), *(np.where(possible, slope, 0) for slope in rest)]

    def draw(self, log_spread: Array, rng: np.random.Generator) -> Array:
        side = np.where(rng.random(log_spread.shape) < (1 + np.tanh(self.skew)) / 2, 1, -1)
        tail = np.exp(self.log_tail + side * self.tail_skew)
        return side * np.exp(log_spread + side * self.skew) * np.sinh(tail * abs(rng.normal(size=side.shape))) / tail

    def _at(self, error: Array, log_spread: Array) -> _Point:
        side = np.copysign(1.0, error)
        inverse_width, tail = np.exp(-log_spread - self.skew * side), np.exp(self.log_tail + self.tail_skew * side)
        standard = error * inverse_width
        scaled = tail * standard
        z, stretch = np.arcsinh(scaled) / tail, np.sqrt(1 + scaled * scaled)
        log_density = -0.5 * z * z - np.log(stretch) - log_spread - (0.5 * LOG_2PI + np.log(np.cosh(self.skew)))
        return _Point(side, inverse_width, standard, stretch, z, log_density)

    def _of_narrow(self, errors: Span, log_spread: Array, slopes: bool) -> list[Array]:
        side, inverse_width, standard, stretch, z, log_density = self._at(0.5 * (errors.low + errors.high), log_spread)
        log_chance = log_density + np.log(errors.high - errors.low)
        if not slopes:
            return [log_chance]
        pull = z * standard / stretch + (1 - 1 / (stretch * stretch))  # Minus the derivative by log |error|.
        by_location, by_tail = pull / np.where(standard == 0, 1, standard) * inverse_width, z * z - pull
        return [log_chance, by_location, pull - 1, pull * side - np.tanh(self.skew), by_tail, by_tail * side]

    def _of_wide(self, errors: Span, log_spread: Array, slopes: bool) -> list[Array]:
        ends = np.array(np.broadcast_arrays(*errors, log_spread)[:2])
        side, inverse_width, standard, stretch, z, log_density = self._at(ends, log_spread)
        log_beyond = log_ndtr(-abs(z)) + self.skew * side - np.log(np.cosh(self.skew))
        near, far = log_beyond.max(0), log_beyond.min(0)
        on_one_side = near + np.log(-np.expm1(far - near))
        log_chance = np.where(side[0] == side[1], on_one_side, np.log1p(-np.exp(log_beyond).sum(0)))
        if not slopes:
            return [log_chance]
        density, beyond = np.exp(log_density - log_chance), np.exp(log_beyond - log_chance)
        by_skew = -beyond * (1 - side * np.tanh(self.skew)) - abs(ends) * density
        by_tail = density * (standard - z * stretch) / inverse_width
        of_cdf = -density, -ends * density, by_skew, by_tail, by_tail * side
        return [log_chance, *(high - low for low, high in of_cdf)]

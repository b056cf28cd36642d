"""One reading of a table: a flexible regression for its good responses, and the slips that explain the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from inlier.models.aliases import Array
from inlier.models.judge.noise import LEAST_LOG, ErrorShape, Span
from inlier.models.judge.scale import FAR, LatentScale, Responses
from inlier.models.judge.terms import JudgeDesign
from inlier.models.log_space import normalise
from inlier.models.slips import Slip, SlipKind

ANY_VALUE = Slip(SlipKind.ANY_VALUE)
REMOTE_LOG_ODDS = 3.0
"""Rows that are far out in the predictors are that much likelier to share an offset: they may be of another kind."""
GOOD_PRIOR_COUNT, WILD_PRIOR_COUNT, SLIP_PRIOR_COUNT = 12.0, 0.3, 1.0


class WildValues(NamedTuple):
    """The distribution of "any value": a Student-t with two degrees of freedom, or for successes a uniform."""

    scale: LatentScale
    width: float

    def log_chance(self, rows: Responses, centre: float = 0.0) -> Array:
        """Wild values that lie to one side have a `centre`, and a third of its distance for their width."""
        if self.scale.values == "successes":
            return -np.log1p(rows.whole)
        span, width = self.scale.span(rows).shifted(centre), abs(centre) / 3 or self.width
        chance = _between(span.low / width, span.high / width)
        if self.scale.values == "count":  # Its scale is shifted, so that 0 does not collect the whole lower tail.
            chance /= _between((self.scale.span(Responses(rows.x, np.zeros(1))).low - centre) / width, np.array([FAR]))
        return np.log(np.maximum(chance, 1e-300))

    def draw(self, rows: Responses, centre: float, rng: np.random.Generator) -> Array:
        if self.scale.values == "successes":
            return rng.integers(rows.whole + 1).astype(float)
        width, lowest = abs(centre) / 3 or self.width, self.scale.span(Responses(rows.x, np.zeros(1))).low
        least = stdtr(2, (lowest - centre) / width) if self.scale.values == "count" else 0
        return self.scale.response(centre + width * stdtrit(2, rng.uniform(least, 1, len(rows.y))))


def _between(low: Array, high: Array) -> Array:
    """Under a Student-t with two degrees of freedom, and exact far into its tails."""
    ends = np.array([low, high])
    root = np.sqrt(2 + ends**2)
    beyond = 1 / (root * (root + abs(ends)))
    return np.where(low * high > 0, abs(beyond[0] - beyond[1]), 1 - beyond.sum(0))


class OtherRows(NamedTuple):
    """The distribution of "another row's value": an even mixture of a few typical rows' good values."""

    locations: Array
    log_spreads: Array
    shape: ErrorShape

    def log_chance(self, span: Span, narrow: bool) -> Array:
        ends, copies = span.low + 1j * span.high, np.arange(len(span.low))
        if not narrow:  # Coarse responses repeat.
            ends, copies = np.unique(ends, return_inverse=True)
        errors = Span(ends.real, ends.imag).shifted(self.locations[:, None])
        [logs] = self.shape.log_chance(errors, self.log_spreads[:, None], narrow=narrow)
        return normalise(logs)[0][copies] - np.log(len(logs))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        chosen = rng.integers(len(self.locations), size=count)
        return self.locations[chosen] + self.shape.draw(self.log_spreads[chosen], rng)


@dataclass(frozen=True)
class Reading:
    """latent value = location terms · `location` + its groups' `effects` + an error of `shape`
    log of the errors' spread = spread terms · `spread`
    response = the latent value on `scale`, or with the chances in `log_shares` what one of the `slips` makes of it

    An offset's size is on the latent scale, where for sizes and counts it is a factor.
    """

    scale: LatentScale
    slips: tuple[Slip, ...]
    location: Array
    effects: tuple[Array, ...]
    spread: Array
    shape: ErrorShape
    log_shares: Array
    """Of the good values, and then of each slip."""
    prior_sds: Array
    """By block of terms, and then for each column of each grouping."""
    bend: float = 0.0
    """The size of its curves. Where they end, the doubt about the location grows at that rate."""
    others: OtherRows | None = None

    def locate(self, design: JudgeDesign) -> Array:
        location = design.location @ self.location
        for effects, (index, columns) in zip(self.effects, design.by_group, strict=True):
            location += np.where(_is_new(index, effects), 0, np.vecdot(effects.take(index, 0, mode="clip"), columns))
        return location

    def extra_variance(self, location: Array, design: JudgeDesign, rows: Responses) -> Array:
        """What is added to the square of the spread: for counting, for extrapolating, and for a new group."""
        variance = self.scale.least_variance(location, rows) + (self.bend * design.beyond) ** 2
        end = len(self.prior_sds)
        for effects, (index, columns) in zip(self.effects[::-1], design.by_group[::-1], strict=True):
            of_effects = columns**2 @ self.prior_sds[end - columns.shape[1] : end] ** 2
            variance = variance + _is_new(index, effects) * of_effects
            end -= columns.shape[1]
        return variance

    def log_spread(self, design: JudgeDesign, extra_variance: Array) -> Array:
        return 0.5 * np.log(np.exp(2 * (design.spread @ self.spread)) + extra_variance)

    def log_priors(self, remoteness: Array) -> Array:
        """Of a good value and of each slip, by row."""
        is_shared = np.array([False, *(slip.kind == SlipKind.OFFSET for slip in self.slips)])
        if not is_shared.any():
            return self.log_shares[:, None] + np.zeros(len(remoteness))
        logs = self.log_shares[:, None] + np.outer(is_shared, REMOTE_LOG_ODDS * remoteness)
        return logs - np.log(np.exp(logs).sum(0))

    def repaired(self, slip: Slip, rows: Responses) -> Array:
        if slip.kind != SlipKind.OFFSET:
            return slip.undo(rows.y, rows.whole)
        return self.scale.response(self.scale.middle(rows) - slip.size)

    def as_written(self, slip: Slip) -> Slip:
        """In the response's own units."""
        if slip.kind != SlipKind.OFFSET:
            return slip
        size = slip.size * self.scale.unit
        return Slip(SlipKind.UNIT, float(np.exp(size))) if self.scale.is_logarithmic else slip._replace(size=size)


def _is_new(index: Array, effects: Array) -> Array:
    """The last groups have no effects if all their responses were ties or strays, which no reading sees."""
    return (index < 0) | (index >= len(effects))


class SlipChances:
    """The log chance of each row's response as a good value, and under each slip. It keeps what no parameter moves."""

    def __init__(self, reading: Reading, rows: Responses, wild: WildValues) -> None:
        scale, self._rows = reading.scale, rows
        as_written = scale.span(rows)
        self._narrow = [scale.is_narrow(slip, rows) for slip in (None, *reading.slips)]
        self.spans: list[Span | None] = [as_written]
        self.logs: list[Array | float] = [0.0]
        for slip in reading.slips:
            span, logs = as_written, np.zeros(1)
            if slip.kind == SlipKind.ANY_VALUE:
                logs = wild.log_chance(rows, slip.size)
            elif slip.kind == SlipKind.OTHER_ROW and reading.others:
                logs = reading.others.log_chance(as_written, self._narrow[0])
            elif slip.can_be_undone and slip.kind != SlipKind.OFFSET:
                span, logs = scale.span(rows, slip), self._of_undoing(slip)
            self.spans.append(None if slip.kind in (SlipKind.ANY_VALUE, SlipKind.OTHER_ROW) else span)
            self.logs.append(logs)

    def at(self, reading: Reading, location: Array, log_spread: Array, slopes: bool = False) -> list[list[Array]]:
        """For the good values and each slip, what `ErrorShape.log_chance` gives. Some have no slopes."""
        results = []
        for slip, span, logs, narrow in zip((None, *reading.slips), self.spans, self.logs, self._narrow, strict=True):
            if span is None:
                results.append([np.asarray(logs)])
                continue
            shift = slip.size if slip and slip.kind == SlipKind.OFFSET else 0
            widening = np.log(slip.size) if slip and slip.kind == SlipKind.NOISE else 0
            own = reading.shape.log_chance(
                span.shifted(location + shift), log_spread + widening, narrow=narrow, slopes=slopes
            )
            results.append([own[0] + logs, *own[1:]])
        return results

    def _of_undoing(self, slip: Slip) -> Array:
        """A rescaled span needs no Jacobian. A 0 is no rescaled value, and a single digit has none too many."""
        y = self._rows.y
        if slip.kind == SlipKind.DIGIT:
            return np.where(y < 10, LEAST_LOG, slip.log_factor(y))
        return np.where((y == 0) & slip.rescales, LEAST_LOG, 0.0)


def prior_counts(slips: tuple[Slip, ...]) -> Array:
    """Of the Dirichlet prior on the shares."""
    of_slips = [WILD_PRIOR_COUNT if slip == ANY_VALUE else SLIP_PRIOR_COUNT for slip in slips]
    return np.array([GOOD_PRIOR_COUNT, *of_slips])

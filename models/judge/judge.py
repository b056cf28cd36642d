"""A learned judge, and what it says of any rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from inlier.models.aliases import Array
from inlier.models.judge.reading import GOOD_PRIOR_COUNT, Reading, SlipChances, WildValues
from inlier.models.judge.scale import Responses
from inlier.models.judge.terms import JudgeDesign, JudgeTerms
from inlier.models.log_space import normalise, safe_log
from inlier.models.slips import STAND_INS, Slip, SlipKind

_LEAST_COUNT = 0.25
"""Of a slip that no other row shows."""
_LEAST_WEIGHT = 0.1
_LOST_SDS = 3.0
_ORDINARY_SDS = 3.5
_UNREAL_SDS = 100.0
"""A real group seldom lies so far from the other responses."""
_ROWS_AT_ONCE = 4_000
"""The terms of so many stay in the cache."""


class WeighedReading(NamedTuple):
    reading: Reading
    chance: float
    counts: Array
    """How many rows it takes to be good, and to show each slip."""
    remote_share: float
    """Of its wild values, those that lie past the end of its curves. Real slips would fall elsewhere too."""
    misfit: float
    """The chance that its wild values of an ordinary size are good ones that it cannot follow."""
    real_group: float = 0.0
    """The chance that it holds, but that the rows of its named slips are real. The fit leaves them out all the same."""


class Explanation(NamedTuple):
    """One way in which rows may have come about. `slip` is None for good values, and else in the response's units."""

    slip: Slip | None
    proba: Array
    true_value: Array | None
    """None where the slip leaves no trace of it."""


class Judgement(NamedTuple):
    """By row. The fit that follows counts a response `kept` times, and its `repaired` value `repaired_weight` times."""

    wrong: Array
    kept: Array
    repaired: Array
    repaired_weight: Array
    log_slip_density: Array
    """Of the response as a slip of any kind, times the chance of that."""
    slip: Array
    """The likeliest `Slip`."""


@dataclass(frozen=True)
class Judge:
    """Several readings of a table, each with its chance, and the values that many of its rows share."""

    terms: JudgeTerms
    wild: WildValues
    readings: tuple[WeighedReading, ...]
    """The likeliest first."""
    leverage_root: Array
    """Its product with a row's linear terms has that row's leverage as its square."""
    ties: Array
    """In each row: a value, its count, and the probability that it stands for an unknown. No reading sees these."""
    common_values: Array
    """So many rows share each of these that it is not wild, such as a level of a rating scale."""
    good_median: float
    good_norm: float
    """The root of the good responses' sum of squares about their median."""

    def __call__(self, rows: Responses) -> Judgement:
        if len(rows.y) > _ROWS_AT_ONCE:
            parts = (self(rows.take(slice(at, at + _ROWS_AT_ONCE))) for at in range(0, len(rows.y), _ROWS_AT_ONCE))
            return Judgement(*map(np.concatenate, zip(*parts, strict=True)))
        design, count = self.terms.design(rows), len(rows.y)
        by_slip: dict[tuple[SlipKind, float], tuple[Slip, Array, Array]] = {}
        kept, as_slip, as_good, real = np.zeros((4, count))
        for weighed in self.readings:
            (good, *slips), logs = self._explain(weighed, rows, design)
            kept += weighed.chance * good.proba
            as_slip += weighed.chance * np.exp(logs[1:]).sum(0)
            as_good += weighed.chance * np.exp(logs[0])
            for slip, proba, true_value in slips:
                assert slip
                real += weighed.real_group * proba * (slip.kind not in (SlipKind.ANY_VALUE, SlipKind.STAND_IN))
                key = (
                    slip.kind,
                    slip.size
                    if slip.kind in (SlipKind.DECIMAL, SlipKind.STAND_IN)
                    else np.sign(slip.size) * slip.can_be_undone,
                )
                _, total, weighted = by_slip.setdefault(key, (slip, np.zeros(count), np.zeros(count)))
                total += weighed.chance * proba
                weighted += 0 if true_value is None else weighed.chance * proba * true_value
        scale, every = self.wild.scale, [(Slip(SlipKind.OTHER_ROW), np.zeros(count), rows.y), *by_slip.values()]
        probas, sums = (np.array([one[part] for one in every]) for part in (1, 2))
        undoable = probas * np.array([[slip.can_be_undone] for slip, _, _ in every])
        best, positions = undoable.argmax(0), np.arange(count)
        weight = undoable[best, positions]
        repaired = np.where(weight > 1e-9, sums[best, positions] / np.maximum(weight, 1e-9), rows.y)
        # A class that was drawn at random may still be the right one.
        wrong = (1 - kept).clip(0, 1) * (1 - as_good.clip(0, 1) if scale.values == "classes" else 1)
        if scale.values != "classes":
            real /= 1 + np.minimum(abs(scale.middle(rows)) / _UNREAL_SDS, 1e9) ** 2
            wrong -= real * np.maximum(2 * wrong - 1, 0)  # Less sure, but what the fit leaves out stays flagged.
            kept, weight = self._without_giants(kept, rows.y), self._without_giants(weight, repaired)
        is_rounded = not scale.is_discrete and (rows.censoring is None or rows.censoring == 0)
        return Judgement(
            wrong,
            kept,
            repaired.round() if scale.is_discrete else repaired,
            np.where(weight > np.maximum(kept, 1e-9), weight, 0),  # Beside a likelier value, it would pass for spread.
            safe_log(as_slip) - np.where(is_rounded, np.log(2 * scale.half_step(rows.y)), 0),
            _named([slip for slip, _, _ in every], probas.argmax(0), rows.y),
        )

    def imputations(
        self, rows: Responses, count: int, rng: np.random.Generator, judgement: Judgement | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Draws of the table without its errors: whether each row is in it, and its true value.

        Give the rows' `judgement` if it is at hand.
        """
        design, judgement, places = self.terms.design(rows), judgement or self(rows), np.arange(len(rows.y))
        times = rng.multinomial(count, [weighed.chance for weighed in self.readings])
        for weighed, draws in zip(self.readings, times, strict=True):
            if not draws:
                continue
            explanations = self._explain(weighed, rows, design)[0]
            below = np.cumsum([explanation.proba for explanation in explanations], axis=0)
            values = np.array([rows.y if true is None else true for _, _, true in explanations], float)
            present = np.array(
                [(judgement.repaired_weight > 0) & (true is not None) for _, _, true in explanations], float
            )
            present[0] = judgement.kept > 0
            for _ in range(draws):
                chosen = (rng.random(len(rows.y)) * below[-1] > below).sum(0)
                yield present[chosen, places], values[chosen, places]

    def rates(self, count: int, rng: np.random.Generator) -> Array:
        """Draws of the share of slips."""
        slips, rows = self._counts()
        chosen = slips[rng.choice(len(slips), count, p=[weighed.chance for weighed in self.readings])]
        return rng.beta(chosen, rows - chosen)

    @property
    def rate(self) -> float:
        slips, rows = self._counts()
        return float(np.dot([weighed.chance for weighed in self.readings], slips) / rows)

    def is_tied(self, rows: Responses) -> Array:
        """By tied value and row."""
        return (rows.y == self.ties[:, :1]) & (rows.censoring is None or rows.censoring == 0)

    def _without_giants(self, weights: Array, values: Array) -> Array:
        """A value that is probably wrong gets no weight if it would outweigh all the good ones.

        One chance in five that 1e9 is good would otherwise decide the fit of values near 1. Nor does a value that is
        all but surely wrong: under a Weibull's thin tail, one that is ten times too large outweighs thousands.
        """
        is_giant = np.sqrt(weights) * abs(values - self.good_median) > self.good_norm
        return np.where(weights < np.where(is_giant, 0.5, _LEAST_WEIGHT), 0, weights)

    def _counts(self) -> tuple[Array, float]:
        """With the prior's: the slips under each reading, and the rows."""
        _, tied, stands_in = self.ties.T
        slips = np.array([weighed.counts[1:].sum() for weighed in self.readings]) + tied @ stands_in + _LEAST_COUNT
        return slips, self.readings[0].counts.sum() + tied.sum() + GOOD_PRIOR_COUNT + _LEAST_COUNT

    def _explain(
        self, weighed: WeighedReading, rows: Responses, design: JudgeDesign
    ) -> tuple[list[Explanation], Array]:
        """Also the log of each explanation's chance times that of the response."""
        reading, counts = weighed.reading, weighed.counts
        location = reading.locate(design)
        leverage = ((design.location[:, : len(self.leverage_root)] @ self.leverage_root) ** 2).sum(1)
        log_spread = reading.log_spread(design, reading.extra_variance(location, design, rows)) + np.log1p(leverage) / 2
        chances = np.array(
            [logs for logs, *_ in SlipChances(reading, rows, self.wild).at(reading, location, log_spread)]
        )
        logs = chances + reading.log_priors(design.remoteness)
        # A row is no evidence for its own slip, so its part of the counts is taken out.
        others = np.maximum(counts[:, None] - normalise(logs)[1], 0)
        others += np.array([GOOD_PRIOR_COUNT, *[_LEAST_COUNT] * len(reading.slips)])[:, None]
        proba = normalise(logs + np.log(others) - reading.log_shares[:, None])[1]
        passes = self._chance_of_passing(weighed, rows, design, location)
        is_wild = [False, *(slip.kind == SlipKind.ANY_VALUE for slip in reading.slips)]
        proba[0] += passes * proba[is_wild].sum(0)
        proba[is_wild] *= 1 - passes
        explanations = [Explanation(None, proba[0], rows.y)]
        for slip, own in zip(reading.slips, proba[1:], strict=True):
            true_value = reading.repaired(slip, rows) if slip.can_be_undone else None
            explanations.append(Explanation(reading.as_written(slip), own, true_value))
        for (value, tied, stands_in), is_tied in zip(self.ties, self.is_tied(rows), strict=True):
            proba[:, is_tied], logs[1:, is_tied] = 0, -np.inf
            proba[0, is_tied] = 1 - stands_in
            explanations.append(Explanation(Slip(SlipKind.STAND_IN, value), stands_in * is_tied, None))
            logs = np.vstack([logs, safe_log(is_tied * stands_in * tied / (tied + counts.sum()))])
        return explanations, logs

    def _chance_of_passing(
        self, weighed: WeighedReading, rows: Responses, design: JudgeDesign, location: Array
    ) -> Array:
        """That a value which looks wild is good, because the reading does not hold in its row. There are four ways.

        The row lies past the end of the curves, and its value falls short of the line, as if the true curve levelled
        off. Or the reading's wild values follow the predictors, and this one is of an ordinary size. Or it is common.
        Or the row is of a level that the judge never saw.
        """
        reading, latent = weighed.reading, weighed.reading.scale.middle(rows)
        doubt = (reading.bend * design.beyond / _LOST_SDS) ** 2 / np.exp(2 * (design.spread @ reading.spread))
        falls_short = latent * (location - latent) > 0
        levels_off = weighed.remote_share**2 * doubt / (1 + doubt) * falls_short
        is_common, is_unseen = np.isin(rows.y, self.common_values), self.terms.is_unseen(design)
        return np.max([levels_off, weighed.misfit * is_ordinary(latent), is_common, is_unseen], axis=0)


def is_ordinary(latent: Array) -> Array:
    """From 0 to 1: whether a standardised response would pass if nothing else were known of its row."""
    return expit(2 * (_ORDINARY_SDS - abs(latent)))


def _named(slips: list[Slip], likeliest: Array, y: Array) -> Array:
    """A lone −999 is a stand-in too, though only "any value" can explain it."""
    named = np.fromiter(slips, object)[likeliest]
    for row in np.flatnonzero(np.isin(y, STAND_INS)):
        if named[row].kind == SlipKind.ANY_VALUE:
            named[row] = Slip(SlipKind.STAND_IN, float(y[row]))
    return named

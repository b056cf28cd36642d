"""Fit one reading: its mode, the prior sds of its blocks of terms, and its evidence by Laplace's method."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import gammaln

from inlier.models.aliases import Array
from inlier.models.judge import priors
from inlier.models.judge.noise import ErrorShape
from inlier.models.judge.reading import Reading, SlipChances, WildValues, prior_counts
from inlier.models.judge.scale import Responses
from inlier.models.judge.terms import LINE, SPREAD_BY_FIT, JudgeDesign
from inlier.models.log_space import LOG_2PI, normalise
from inlier.models.slips import SlipKind

_STEPS = 30
_FLAT_ENOUGH = 0.03
"""A gradient, in nats for one posterior sd."""
_HYPERPRIOR_WEIGHT = 0.5
"""How many coefficients' worth a block's usual sd counts for."""


class JudgedTable(NamedTuple):
    rows: Responses
    design: JudgeDesign
    blocks: Array
    wild: WildValues
    ties: Array
    """As `Judge` has them. They are not among the rows."""


class FittedReading(NamedTuple):
    reading: Reading
    log_evidence: float
    proba: Array
    """Of each explanation, by row."""
    location: Array
    log_spread: Array


def fit_reading(
    start: Reading, table: JudgedTable, rounds: int, *, central: bool = False, most_sds: Array | None = None
) -> FittedReading:
    """Each round climbs to the mode, and then moves the prior sds to their fixed point (MacKay, 1992).

    A `central` fit leaves out the rows that are remote in the predictors.
    """
    posterior, reading = ReadingPosterior(start, table, central), start
    for _ in range(rounds):
        posterior.begin_round(reading)
        point = _climb(posterior, posterior.point(reading))
        reading, log_evidence = posterior.end_round(point)
        reading = replace(reading, prior_sds=np.minimum(reading.prior_sds, np.inf if most_sds is None else most_sds))
    return FittedReading(reading, log_evidence, posterior.proba, posterior.location, posterior.log_spread)


def _climb(posterior: "ReadingPosterior", start: Array) -> Array:
    at_start = posterior(start)
    steps = posterior.information() ** -0.5

    def loss(z: Array) -> tuple[float, Array]:
        value, gradient = posterior(start + steps * z) if z.any() else at_start
        return (-value, -steps * gradient) if np.isfinite(value + gradient.sum()) else (1e30, z)

    bounds = optimize.Bounds(*(posterior.limits(len(start)) - start) / steps)
    options = {"gtol": _FLAT_ENOUGH, "maxiter": _STEPS}
    found = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return start + steps * found.x


class ReadingPosterior:
    """The log posterior of a reading's parameters, given its prior sds.

    A point holds the location's coefficients, the groups' effects, the spread's coefficients, the errors' shape, the
    offset, and the slips' log odds against a good value. A call leaves the rows' probabilities behind.
    """

    def __init__(self, start: Reading, table: JudgedTable, central: bool = False) -> None:
        self._design, self._rows, self._reading = table.design, table.rows, start
        self._chances, self._counts = SlipChances(start, table.rows, table.wild), prior_counts(start.slips)
        self._weights = 1 - table.design.remoteness + 1e-6 if central else np.ones(len(table.rows.y))
        self._remoteness = 0 * self._weights if central else table.design.remoteness
        self._is_transformed = start.scale.values != table.wild.scale.values
        self._offsets = [number for number, slip in enumerate(start.slips, 1) if slip.kind == SlipKind.OFFSET]
        self._blocks = priors.blocks_of_parameters(start, table.blocks)
        self._ends = np.cumsum([len(start.location), *(own.size for own in start.effects), len(start.spread), 3])
        self._parts = list(map(slice, [0, *self._ends], [*self._ends, None]))
        self._scale_at = self._ends[-3]
        self._estimated = float((table.blocks[: len(start.location)] == LINE).sum())
        self._informs = self._weights

    def point(self, reading: Reading) -> Array:
        offsets = [reading.slips[number - 1].size for number in self._offsets]
        effects, odds = (own.ravel() for own in reading.effects), reading.log_shares[1:] - reading.log_shares[0]
        return np.concatenate([reading.location, *effects, reading.spread, reading.shape, offsets, odds])

    def reading(self, point: Array) -> Reading:
        location, *effects, spread, shape, rest = (point[part] for part in self._parts)
        slips, odds = list(self._reading.slips), np.concatenate([[0.0], rest[len(self._offsets) :]])
        for number, size in zip(self._offsets, rest, strict=False):
            slips[number - 1] = slips[number - 1]._replace(size=size)
        return replace(
            self._reading,
            slips=tuple(slips),
            location=location,
            effects=tuple(new.reshape(old.shape) for new, old in zip(effects, self._reading.effects, strict=True)),
            spread=spread,
            shape=ErrorShape(*shape.tolist()),
            log_shares=odds - np.logaddexp.reduce(odds),
        )

    def limits(self, size: int) -> Array:
        limits = np.repeat([[-np.inf], [np.inf]], size, axis=1)
        limits[:, self._ends[-2] : self._ends[-1]] = priors.shape_limits(self._reading, self._is_transformed)
        return limits

    def begin_round(self, reading: Reading) -> None:
        self._reading, location = reading, reading.locate(self._design)
        self._extra = reading.extra_variance(location, self._design, self._rows)
        self._least = float(np.median(self._extra))
        self._typical = priors.typical_spread(reading, self._extra)
        self._means, self._sds = priors.normal_priors(reading, self._blocks, self._typical)

    def __call__(self, point: Array) -> tuple[float, Array]:
        """With the correction of restricted maximum likelihood, without which a small table's spread is too narrow."""
        value, gradient = self.log_density(point)
        if self._reading.scale.values == "classes":
            return value, gradient
        if self._reading.effects:
            # A small group's effect follows its rows, whose spread would shrink to nothing were it not integrated out.
            precision = np.exp(-2 * self.log_spread)
            of_effects = np.concatenate(self._by_group(self._informs * precision, 2))
            of_effects += self._sds[self._ends[0] : self._scale_at] ** -2
            value -= np.log(of_effects).sum() / 2
            slopes = self._leverages(self._informs * precision, of_effects) * (1 - self._extra * precision)
            gradient[self._scale_at : self._ends[-2]] += slopes @ self._design.spread
        square = np.exp(2 * min(point[self._scale_at], 300))
        gradient[self._scale_at] += self._estimated * square / (square + self._least)
        return value + self._estimated / 2 * np.log(square + self._least), gradient

    def log_density(self, point: Array) -> tuple[float, Array]:
        """Up to the priors' constants, and with the Jacobian of the log odds."""
        reading, design = self.reading(point), self._design
        with np.errstate(all="ignore"):
            self.location, self.log_spread = reading.locate(design), reading.log_spread(design, self._extra)
            chances = self._chances.at(reading, self.location, self.log_spread, slopes=True)
            log_prior = reading.log_priors(self._remoteness)
            log_likelihood, self.proba = normalise(np.array([own[0] for own in chances]) + log_prior)
            weighted = self.proba * self._weights
            slopes = {number: np.array(own[1:]) * weighted[number] for number, own in enumerate(chances) if own[1:]}
            by_row = reduce(np.add, slopes.values())
            by_location, by_spread = by_row[0], by_row[1] * (1 - self._extra * np.exp(-2 * self.log_spread))
        standard = (point[: len(self._means)] - self._means) / self._sds
        by_normal = [
            by_location @ design.location,
            *self._by_group(by_location, 1),
            by_spread @ design.spread,
            by_row[2:].sum(1),
            [slopes[number][0].sum() for number in self._offsets],
        ]
        shares = np.exp(reading.log_shares)
        expected = np.exp(log_prior) @ self._weights if self._offsets else shares * self._weights.sum()
        expected += shares * self._counts.sum()
        gradient = np.concatenate([*by_normal, (weighted.sum(1) + self._counts - expected)[1:]])
        gradient[: len(standard)] -= standard / self._sds
        return self._weights @ log_likelihood - standard @ standard / 2 + self._counts @ reading.log_shares, gradient

    def information(self) -> Array:
        """The diagonal of the expected curvature, at the last point. The terms are nearly uncorrelated.

        Its constants are rough Fisher informations for one row. They set only the steps and the Occam factors.
        """
        design, weighted = self._design, self.proba * self._weights
        informs, scale, precision = self._informing(), self._reading.scale, np.exp(-2 * self.log_spread)
        if scale.values == "classes":  # A class says most of its latent value where it could go either way.
            precision *= 0.7 * np.exp(-0.4 * precision * abs(self.location[:, None] - scale.cuts).min(1) ** 2)
        tail = np.exp(self._reading.shape.log_tail)
        of_tail, of_spread = (
            min(2 * tail**4, 0.2 * tail**2, 0.15),
            2 / (1 + 2 * tail) * (1 - self._extra * precision) ** 2,
        )
        of_normal = [
            informs * precision @ design.location**2,
            *self._by_group(informs * precision, 2),
            informs * of_spread @ design.spread**2,
            informs.sum() * np.array([0.45, of_tail, of_tail]),
            [0.7 * weighted[number] @ precision for number in self._offsets],
        ]
        return np.append(np.concatenate(of_normal) + self._sds**-2, (0.7 * weighted.sum(1) + self._counts)[1:])

    def end_round(self, point: Array) -> tuple[Reading, float]:
        """The reading at this mode with new prior sds, and the log evidence under the old ones."""
        value, reading = self.log_density(point)[0], self.reading(point)
        self._reading, counts, size = reading, self._counts, len(self._sds)
        information = self.information()
        learned = 1 - 1 / (information[:size] * self._sds**2)
        self._estimated, self._informs = learned[: self._ends[0]].sum(), self._informing()

        usual, in_block = priors.usual_sds(reading, self._blocks, self._typical), self._blocks != LINE
        used = np.unique(self._blocks[in_block])
        occam = -np.log(self._sds).sum() - np.log(information).sum() / 2 + LOG_2PI / 2 * (len(counts) - 1)
        of_shares = gammaln(counts.sum()) - gammaln(counts).sum()
        of_sds = -np.log1p((reading.prior_sds / usual)[used[used <= SPREAD_BY_FIT + 1]] ** 2).sum() / 2
        squares, estimated = (
            np.bincount(self._blocks, own[: len(self._blocks)], len(usual)) for own in (point**2, learned)
        )
        sds = np.sqrt((squares + _HYPERPRIOR_WEIGHT * usual**2) / (estimated + _HYPERPRIOR_WEIGHT))
        return replace(reading, prior_sds=sds), float(value + occam + of_shares + of_sds)

    def _informing(self) -> Array:
        """By row, at the last point: the weight of its being good, or a slip that can be undone."""
        return self._weights * self.proba[[True, *(slip.can_be_undone for slip in self._reading.slips)]].sum(0)

    def _by_group(self, values: Array, power: int) -> list[Array]:
        return [
            np.column_stack([np.bincount(index, values * column**power, len(effects)) for column in columns.T]).ravel()
            for effects, (index, columns) in zip(self._reading.effects, self._design.by_group, strict=True)
        ]

    def _leverages(self, precision: Array, information: Array) -> Array:
        """How much of each row the groups' effects take up, given the rows' `precision` and the effects' whole."""
        total, start = np.zeros(len(precision)), 0
        for effects, (index, columns) in zip(self._reading.effects, self._design.by_group, strict=True):
            own = information[start : (start := start + effects.size)].reshape(effects.shape)
            total += precision * (columns**2 / np.maximum(own[index], 1e-300)).sum(1)
        return total

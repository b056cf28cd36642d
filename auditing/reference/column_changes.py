"""How a whole column of a batch can differ from a trusted table's: emptied, in other units, or with a new category."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import betabinom, t

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.rules.units import CONVERSIONS, Conversion
from inlier.models.aliases import Array

_CHANGED_PRIOR = 0.02
"""That a given column was emptied, or changed its units or its meaning, between two deliveries."""
_NEW_CATEGORY_PRIOR = 0.1
"""That a category was brought into a given column. Lists of choices change more often than units."""
_UNSEEN_CATEGORIES = 0.003
"""Expected in a column that has no rare category at all. Such a list is nearly always complete."""
_DOF = 4
_LEAST_VALUES = 3
_LEAST_DRIFT = 0.3
"""In sds of the column. Even a sound batch is not a random sample of its reference."""


def emptied_proba(blank: int, rows: int, usually_blank: int, usual_rows: int) -> float:
    """Blanks come at the reference's rate, or else at any rate, and most likely in every cell."""
    as_usual = betabinom.logpmf(blank, rows, usually_blank + 0.5, usual_rows - usually_blank + 0.5)
    as_emptied = np.log((blank == rows) / 2 + 0.5 / (rows + 1))
    return float(posterior_proba(_CHANGED_PRIOR, as_emptied - as_usual))


def new_category_proba(counts: Array, rows: int, usual_counts: Array) -> Array:
    """For categories that the reference lacks. A column's rare categories tell how many it has yet to show.

    An unseen one has its `count` rows all in the batch by chance, as in Ewens's formula. One that has been brought in
    has any count, by Zipf's law.
    """
    unseen = (0.5 ** (usual_counts - 1.0)).sum() + _UNSEEN_CATEGORIES
    by_chance = np.log(unseen) + counts * np.log(rows / (rows + usual_counts.sum()))
    return posterior_proba(_NEW_CATEGORY_PRIOR, -np.log(np.log(rows) + 1) - by_chance)


class Move(NamedTuple):
    """Of a batch's values from the reference's."""

    distance: float
    """Between the medians."""
    spread: float
    """The reference's sd, robustly."""
    widening: float
    """The log of the ratio of the spreads."""
    error: float
    """Of a mean of so many values, in sds."""

    @classmethod
    def of(cls, values: Array, usual: Array) -> "Move":
        own, spread = (np.ptp(np.quantile(x, [0.1, 0.9])) / 2.56 or x.std() for x in (values, usual))
        spread = max(spread, 1e-3 * np.abs(usual).max(), 1e-12)
        error = np.sqrt(1 / len(values) + 1 / len(usual))
        return cls(np.median(values) - np.median(usual), spread, np.log(max(own / spread, 0.1)), error)

    @classmethod
    def in_logs(cls, values: Array, usual: Array) -> "Move | None":
        """None where no factor could turn the one into the other."""
        logs = [np.log(np.abs(x[x != 0])) for x in (values, usual)]
        has_turned = abs((values < 0).mean() - (usual < 0).mean()) > 0.5
        return None if has_turned or min(map(len, logs)) < _LEAST_VALUES else cls.of(*logs)

    def log_density(self, centre: Array | float, drift: float) -> Array:
        return t.logpdf(self.distance, _DOF, centre, self.spread * np.hypot(1.25 * self.error, drift))


class OtherUnits(NamedTuple):
    conversion: Conversion
    too_large: bool
    proba: float

    @property
    def factor(self) -> float:
        """That brings the batch back."""
        return 1 / self.conversion.factor if self.too_large else self.conversion.factor


def find_other_units(moves: dict[str, Move]) -> dict[str, OtherUnits]:
    """`moves` are in logs, by column. Where the other columns have moved too, the batch is another population."""
    suspected = {name: _other_units(name, move, _LEAST_DRIFT) for name, move in moves.items()}
    unexplained = {
        name: abs(move.distance + np.log(units.factor) * (units.proba > FLAGGED_ABOVE)) / move.spread
        for (name, move), units in zip(moves.items(), suspected.values(), strict=True)
    }
    found = {}
    for name in (name for name, units in suspected.items() if units.proba > FLAGGED_ABOVE):
        others = np.array([sds for other, sds in unexplained.items() if other != name] or [0.0])
        # Chance alone moves a few values, and that is allowed for already.
        drift = np.sqrt(max(min(np.median(others), 3) ** 2 - (1.25 * moves[name].error) ** 2, _LEAST_DRIFT**2))
        if (units := _other_units(name, moves[name], drift)).proba > FLAGGED_ABOVE:
            found[name] = units
    return found


def _other_units(name: str, move: Move, drift: float) -> OtherUnits:
    logs = np.log([one.factor for one in CONVERSIONS])
    priors = np.log([one.prior(name) / 2 for one in CONVERSIONS])
    as_units = priors + move.log_density(np.sign(move.distance) * logs, drift)
    # A change of units keeps the spread of the logs. A true move can be of any size, and seldom keeps it.
    same_shape, any_shape = t.logpdf(move.widening, _DOF, scale=np.hypot(move.error, [0.1 + drift / 3, 0.6]))
    as_moved = np.log(_CHANGED_PRIOR / 4) + t.logpdf(move.distance, 2, scale=1.0)
    otherwise = np.logaddexp(
        move.log_density(0, drift) + np.logaddexp(same_shape, any_shape) - np.log(2), as_moved + any_shape
    )
    proba = posterior_proba(_CHANGED_PRIOR, logsumexp(as_units) + same_shape - otherwise)
    return OtherUnits(CONVERSIONS[as_units.argmax()], move.distance > 0, float(proba))


def shifted_proba(move: Move) -> float:
    """That the column has changed its meaning, and so could lie anywhere, and has not only drifted."""
    anywhere = t.logpdf(move.distance, 1, scale=10 * move.spread)
    return float(posterior_proba(_CHANGED_PRIOR, anywhere - move.log_density(0, 2 * _LEAST_DRIFT)))

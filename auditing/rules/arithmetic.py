"""The rule that one column is a sum, a difference, a product or a ratio of others."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import said
from inlier.auditing.predictors.warping import normalising_warp
from inlier.models.aliases import Array
from inlier.models.student_t import log_student

_LOG_ODDS_OF_THE_RESULT = 1.5
"""That a total is the wrong cell, and not a given one of its terms. Where nothing tells, it is the one to mend."""
_ROWS = 4_000


class Addend(NamedTuple):
    """A number, times some columns and over others."""

    factor: float
    times: tuple[Any, ...] = ()
    over: tuple[Any, ...] = ()

    def value(self, table: Table) -> Array:
        value = np.full(len(table), float(self.factor))
        for name in self.times:
            value *= table[name].x
        for name in self.over:
            value /= np.where(table[name].x == 0, np.nan, table[name].x)
        return value

    def without(self, name: Any) -> "Addend":
        return Addend(self.factor, *(tuple(one for one in names if one != name) for names in (self.times, self.over)))

    def __str__(self) -> str:
        """Without its sign."""
        size, times, over = abs(self.factor), [*map(said, self.times)], [*map(said, self.over)]
        if times and size == 0.01:
            over.append("100")
        elif size != 1 or not times:
            times.append(f"{size:.15g}")
        return " / ".join([" × ".join(times), *over])


def sum_in_words(terms: tuple[Addend, ...]) -> str:
    return " ".join(f"{'−' if term.factor < 0 else '+'} {term}" for term in terms).removeprefix("+ ")


@dataclass(frozen=True)
class Equation(Rule):
    """The result is the sum of the terms, rounded to its own last decimal place, and is in none of them."""

    source = "arithmetic"
    result: Any
    terms: tuple[Addend, ...]
    within: float = 0.0
    """A further allowance, for parts that were rounded."""
    is_relative: bool = False
    """Whether that is a share of the result."""
    holds: float = 1.0

    @property
    def columns(self) -> list[Any]:
        return [self.result, *dict.fromkeys(name for term in self.terms for name in (*term.times, *term.over))]

    @property
    def text(self) -> str:
        within = f"{100 * self.within:.12g}%" if self.is_relative else f"{self.within:.12g}"
        return f"{said(self.result)} = {sum_in_words(self.terms)}" + (f" within {within}" if self.within else "")

    @property
    def derives(self) -> tuple[Any, ...]:
        return (self.result,)

    def solved(self, table: Table, name: Any) -> Array:
        """The value of one column that the others give; NaN where they give none."""
        if name == self.result:
            return np.sum([term.value(table) for term in self.terms], axis=0)
        own = [term for term in self.terms if name in (*term.times, *term.over)]
        powers = {term.times.count(name) - term.over.count(name) for term in own}
        top = table[self.result].x - sum(term.value(table) for term in self.terms if term not in own)
        bottom = np.sum([term.without(name).value(table) for term in own], axis=0)
        if powers != {1}:  # Other powers, as in a square, give no one value.
            top, bottom = bottom, top if powers == {-1} else np.zeros(len(table))
        return top / np.where(bottom == 0, np.nan, bottom)

    def allowed(self, table: Table) -> Array:
        """How far apart the two sides may be."""
        result = table[self.result]
        size = np.abs(result.x) + sum(np.abs(term.value(table)) for term in self.terms)
        within = self.within * (np.abs(result.x) if self.is_relative else 1)
        return np.maximum(result.step / 2, within) + size * (1e-12 if result.step else 2e-7)  # It may be a float32.

    def off(self, table: Table) -> Array:
        return np.abs(table[self.result].x - self.solved(table, self.result))

    def _corrects(self, name: Any) -> bool:
        """Dividing by a rounded result would give a factor only roughly, and a tolerance gives every column so."""
        is_sum = all(len(term.times) <= (abs(term.factor) == 1) and not term.over for term in self.terms)
        return (name == self.result or is_sum) and not self.within

    def implied(self, table: Table, name: Any, rows: Array) -> Array | None:
        return self.solved(table.take(rows), name) if self._corrects(name) else None

    def judge(self, table: Table) -> Breaches:
        off, allowed = self.off(table), self.allowed(table)
        rows = np.flatnonzero(off > allowed)
        broken, result = table.take(rows), table[self.result]
        sums, suspects = self.solved(broken, self.result), []
        # Factors that were rounded to three figures leave a product a little off.
        has_factors = any(len(term.times) + len(term.over) > 1 for term in self.terms)
        log_ratio = np.where(has_factors & (off[rows] < 0.01 * np.abs(sums)), -4.0, 0.0)
        for name in self.columns:
            mended = self.solved(broken, name)
            weight = _log_plausibility(table[name], broken[name].x, mended) if len(rows) else 0.0
            # A factor that comes out as a value which the column has is a correction too.
            is_known = (table[name].codes_of(mended.round(9)) >= 0) & (name != self.result)
            exact = self._corrects(name) | is_known

            def reason(at: int, is_term: bool = name != self.result) -> str:
                but = f", but {result} is {result.number(result.x[rows[at]])}" if is_term else ""
                return f"{sum_in_words(self.terms)} is {result.number(sums[at])}{but}"

            weight += _LOG_ODDS_OF_THE_RESULT * (name == self.result)
            suspects.append(Suspect(name, reason, mended, exact, log_ratio, weight))
        # A factor that is multiplied by 0 could be anything.
        confirmed = {name: (off <= allowed) & ~np.isnan(self.solved(table, name)) for name in self.columns}
        return Breaches(~np.isnan(off), rows, self.holds, suspects, confirmed)


def _log_plausibility(column: Field, given: Array, implied: Array) -> Array:
    """That this is the cell that slipped: the implied value suits the column, and the given one does not."""
    values = column.x[~np.isnan(column.x)]
    values = values[:: len(values) // _ROWS + 1]
    warp, possible = normalising_warp(values), np.isfinite(implied)
    implied, may_be_negative = np.where(possible, implied, given), np.quantile(values, 0.005) < 0
    possible &= (implied >= 0) | may_be_negative
    possible &= (column.step < 1) | (np.abs(implied - implied.round()) < 0.02)

    def log_margin(numbers: Array) -> Array:
        ties = np.append((values == np.median(values)).mean(), 0)[(numbers != np.median(values)).astype(int)]
        return np.logaddexp(log_student(warp.forward(numbers) ** 2, 6.0), np.log(1e3 * ties**4 + 1e-300))

    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.log10(np.abs(given / implied))
    point_slipped = np.abs(power - power.round().clip(-6, 6)) < 1e-3
    impossible = (given < 0) & ~may_be_negative
    return log_margin(implied) - log_margin(given) + 6 * (point_slipped | impossible) - 30 * ~possible

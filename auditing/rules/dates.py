"""The rules of a date: it lies within its column's span, keeps a sorted column's order, and agrees with its parts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, learn_rate
from inlier.auditing.core.patterns import beyond_chance, proba_of_a_rule
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Table
from inlier.auditing.core.words import said
from inlier.models.aliases import Array
from inlier.tables.calendar import from_parts, parts, swapped

_LEAST_DATES = 12
_LEAST_SPAN, _CENTURY = 30.0, 36_524.25
_STRAY_PRIOR = 0.08
"""That a date beyond a gap is wrong. It is flagged from about two spans away, and nearer if a slip explains it."""
_SWAP = "day and month swapped"
_WIDEST_ZONE = 14 / 24
_TURN = {"year": 31, "quarter": 10, "month": 5, "day": 1}


@dataclass(frozen=True)
class DayFirstOrLast(Rule):
    source = "date"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        assert column.readings is not None
        mended = np.append(column.readings, np.nan)[column.codes]
        rows = np.flatnonzero(np.isnan(column.x) & ~np.isnan(mended))
        reason = "it is a date only with day and month the other way round from the rest of the column"
        return Breaches(column.codes >= 0, rows, 1.0, [Suspect(self.column, lambda _: reason, mended[rows])])


def learn_day_orders(table: Table) -> list[Rule]:
    return [DayFirstOrLast(column.name) for column in table.of_kind("date") if column.readings is not None]


@dataclass(frozen=True)
class DateSpan(Rule):
    """A good date beyond the span has a tail that falls as the square of the distance. A slip lands anywhere."""

    source = "date"
    column: Any
    low: float
    high: float
    edges: tuple[float, float]
    """The widths of the first and of the last twentieth of the dates. They are small where the dates end sharply."""

    @property
    def months(self) -> tuple[float, float]:
        """The span in whole months, since its first and last day are cells of good rows, such as a date of birth."""
        year, month, _ = parts(np.array([self.low, self.high]))
        years, months = np.divmod(12 * year + month - np.array([1, 0]), 12)
        first, after = from_parts(years, months + 1, np.ones(2))
        return first, after

    @property
    def _span(self) -> str:
        years, months, _ = parts(np.array([self.low, self.high]))
        return " to ".join(f"{year:04.0f}-{month:02.0f}" for year, month in zip(years, months, strict=True))

    @property
    def text(self) -> str:
        return f"{said(self.column)} runs from {self._span}"

    def judge(self, table: Table) -> Breaches:
        column, low, high, (first, after) = table[self.column], self.low, self.high, self.months
        rows, width = np.flatnonzero((column.x < first) | (column.x >= after)), max(high - low, _LEAST_SPAN)
        x = column.x[rows]
        if table.start:  # A new batch follows its reference, so later dates are no surprise there.
            high = max(high, np.nanmedian(np.append(column.x[table.start :], high)) + width)
        year, month, day = parts(x)
        centuries = 100 * np.round(((low + high) / 2 - x) / _CENTURY)
        repairs = np.array([swapped(x), from_parts(year + centuries, month, day) + x % 1])
        fits = (repairs >= low - 1) & (repairs <= high + 1)
        fits[1] &= width < _CENTURY  # Any date would fit a longer span.
        distance = np.maximum(_widest_gap(x - high), _widest_gap(low - x))
        log_ratio = 2 * np.log1p(distance / width)
        # An honest date fits when swapped if its day is one of the span's months. The others tell if these are swaps.
        as_swap = np.where(fits[0], log_ratio - np.log(min(width / 365, 1) * 12 / 30.4), -np.inf)
        swaps = learn_rate(as_swap[np.unique(np.floor(x), return_index=True)[1]], _STRAY_PRIOR / 3, 10, 0.9)
        as_swap += np.log(swaps / (1 - swaps) / _STRAY_PRIOR)
        as_century = np.where(fits[1], 2 * np.log1p(distance / np.where(x < low, *self.edges)) + 1, -np.inf)
        causes = np.where(fits[0], f"; it fits with {_SWAP}", np.where(fits[1], "; it fits in another century", ""))
        suspect = Suspect(
            self.column,
            lambda at: f"the other dates run from {self._span}{causes[at]}",
            np.where(fits[0], repairs[0], np.where(fits[1], repairs[1], np.nan)),
            log_ratio=np.where(distance > 0, np.max([log_ratio, as_swap, as_century], axis=0), -np.inf),
            evident=fits.any(0),
        )
        return Breaches(~np.isnan(column.x), rows, _STRAY_PRIOR, [suspect])


def _widest_gap(beyond: Array) -> Array:
    """On the way out to each date. A thin tail of true dates has no wide one."""
    steps, places = np.unique(np.append(beyond.clip(0), 0), return_inverse=True)
    return np.maximum.accumulate(np.diff(steps, prepend=0))[places[:-1]]


def _last_of_the_span(dates: Array) -> tuple[float, float]:
    """Of rising dates: the last that follows on from the central ones with no wide gap, and the edge's width."""
    inner, twentieth = len(dates) // 10, max(len(dates) // 20, _LEAST_DATES // 2)
    at = np.arange(len(dates) - 1 - inner, len(dates))
    edges, gaps = (dates[at] - dates[at - twentieth]).clip(_LEAST_SPAN / 2), np.diff(dates[at], append=np.inf)
    wide = gaps > max((dates[at[0]] - dates[inner]) / 3, _LEAST_SPAN / 2)
    # A narrower gap will do where the dates end sharply, and those beyond would lie among them a century earlier.
    late = (gaps > edges) & (dates[at] + gaps - _CENTURY >= dates[0] - edges) & (dates[-1] - _CENTURY <= dates[at])
    end = (wide | (late & (dates[at] - dates[0] < _CENTURY))).argmax()
    return dates[at[end]], edges[end]


def learn_spans(table: Table) -> list[Rule]:
    rules: list[Rule] = []
    for column in table.of_kind("date"):
        if len(dates := np.sort(column.x[table.learned & ~np.isnan(column.x)])) >= _LEAST_DATES:
            (low, first), (high, last) = _last_of_the_span(-dates[::-1]), _last_of_the_span(dates)
            rules.append(DateSpan(column.name, -low, high, (first, last)))
    return rules


@dataclass(frozen=True)
class SortedDates(Rule):
    """Where the table is sorted by date, one that is out of place and fits there when swapped was swapped."""

    source = "date"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        rows = np.flatnonzero(~np.isnan(column.x))
        x = column.x[rows]
        window = pd.Series(x).rolling(5, min_periods=1).median().to_numpy()
        sides = np.sort([np.append(x[1], window[:-1]), np.append(window[5:], np.full(5, window[-1]))], axis=0)
        mended, tolerance = swapped(x), 1 + 3 * np.median(np.abs(np.diff(x)))
        inside = [(sides[0] - tolerance <= date) & (date <= sides[1] + tolerance) for date in (x, mended)]
        found = np.flatnonzero(~inside[0] & inside[1] & (sides[1] - sides[0] < np.abs(mended - x) / 2))
        suspect = Suspect(
            self.column,
            lambda at: f"the rows around it are from about {column.number(sides[0, found[at]])}; it fits with {_SWAP}",
            mended[found],
            # An honest date that is out of place would seldom fit when swapped.
            log_ratio=np.log(3 * 365 / (sides[1] - sides[0] + 2 * tolerance)[found]),
        )
        return Breaches(~np.isnan(column.x), rows[found], _STRAY_PRIOR, [suspect])


def learn_sorted_dates(table: Table) -> list[Rule]:
    steps = {column.name: np.diff(column.x[~np.isnan(column.x)]) for column in table.of_kind("date")}
    return [
        SortedDates(name)
        for name, step in steps.items()
        if len(step) >= _LEAST_DATES and max((step >= 0).mean(), (step <= 0).mean()) >= 0.85
    ]


@dataclass(frozen=True)
class DatePart(Rule):
    source = "date"
    column: Any
    part: str
    """The year, quarter, month or day."""
    date: Any
    holds: float = 1.0

    @property
    def text(self) -> str:
        return f"{said(self.column)} is the {self.part} of {said(self.date)}"

    @property
    def derives(self) -> tuple[Any, ...]:
        return (self.column,)

    def _of(self, days: Array) -> Array:
        return _named_parts(days)[self.part]

    def judge(self, table: Table) -> Breaches:
        column, date = table[self.column], table[self.date]
        both = ~np.isnan(date.x + column.x)
        rows = np.flatnonzero(both & (self._of(date.x) != column.x))
        days, given = date.x[rows], column.x[rows]

        def fits_within(shift: float) -> Array:
            return (self._of(days - shift) == given) | (self._of(days + shift) == given)

        true = fits_within(_WIDEST_ZONE) & (date.step < 1)  # The two may be of different time zones.
        # Misses that gather at the turn of the year or month show that the part is that of another, nearby date.
        if (at_the_turn := fits_within(_TURN[self.part]) & ~true).sum() >= max(2, 0.6 * (~true).sum()):
            true |= at_the_turn
        mended = swapped(days)
        as_swap = np.where(self._of(mended) == given, 1.0, -np.inf)
        suspects = [
            Suspect(self.column, lambda at: f"{date} is {date.number(days[at])}", self._of(days)),
            Suspect(
                self.date,
                lambda at: f"{column} is {column.number(given[at])}; it fits with {_SWAP}",
                mended,
                weight=as_swap,
            ),
        ]
        return Breaches(both, rows, self.holds * ~true, suspects)


def _named_parts(days: Array) -> dict[str, Array]:
    year, month, day = parts(days)
    return {"year": year, "quarter": (month + 2) // 3, "month": month, "day": day}


def learn_parts(table: Table) -> list[Rule]:
    sample, rules = table.sample(300), list[Rule]()
    dates = table.of_kind("date")[:20]
    candidates = [(date, part, values) for date in dates for part, values in _named_parts(date.x[sample]).items()]
    for column in table.of_kind("count", "levels", "quantity", "category", "code"):
        fits = {}
        for date, part, values in candidates if column.numbers is not None else ():
            both = ~np.isnan(values + column.x[sample])
            differ = (values != column.x[sample])[both]
            if differ.sum() < 0.1 * both.sum() and _is_telling(part, values[both], differ):
                fits[DatePart(column.name, part, date.name)] = differ.mean()
        if fits:  # An order's year is mostly its delivery's too, so only the best fit is a rule.
            rule = min(fits, key=fits.__getitem__)
            found = rule.judge(table)
            broken = table.learned[found.rows] * found.prior
            if (
                holds := proba_of_a_rule(int((found.applies & table.learned).sum()), int(broken.sum()))
            ) > FLAGGED_ABOVE:
                rules.append(replace(rule, holds=holds))
    return rules


def _is_telling(part: str, values: Array, differ: Array) -> bool:
    """A column that is nearly always 1 is not the quarter of dates that all lie in the first."""
    chance = 1 - np.unique(values, return_counts=True)[1].max() / len(values)
    return len(values) >= _LEAST_DATES and (part == "year" or beyond_chance(len(values), differ.sum(), chance, 1))

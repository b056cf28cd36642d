"""The rules of order: an end comes after its start, and some series only rise."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.patterns import beyond_chance, proba_of_a_rule
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.core.words import said
from inlier.auditing.predictors.series import Series
from inlier.models.aliases import Array
from inlier.tables.calendar import swapped

_ENDS = re.compile(
    r"(?i)start|begin|first|from|entry|birth|born|open|lower|low|min|end|stop|finish|last|to(?![a-z])|exit|death|died"
    r"|close|upper|high|max"
)
_MOST_COMPARED, _ROWS = 30, 5_000
_WALL = 6
"""A smooth tail has about twice as many values just above zero as below. A wall has many times that."""
_LONGEST_STRETCH = 12
"""Of wrong values in a rising series. If it stays low for longer, it was reset."""
_MOST_FALLS = 0.2
_LEAP = 1.5
"""In usual steps. A value that is wrong enough to make a fall also makes a rise of two."""
_DAY = 24 * 60


def _rule_proba(gaps: Array, chance: float, tried: int) -> float:
    """That these differences may not be negative. Those that are must not be the tail of the others."""
    below = -gaps[gaps < 0]
    if not beyond_chance(len(gaps), len(below), chance, tried):
        return 0.0
    if len(below) and ((gaps >= 0) & (gaps <= np.median(below))).sum() < _WALL * len(below):
        return 0.0
    return proba_of_a_rule(len(gaps), len(below), max(chance, 0.5))


@dataclass(frozen=True)
class Order(Rule):
    source = "order"
    first: Any
    second: Any
    are_times: bool
    holds: float = 1.0

    @property
    def text(self) -> str:
        return f"{said(self.second)} is never {'before' if self.are_times else 'below'} {said(self.first)}"

    def judge(self, table: Table) -> Breaches:
        first, second = table[self.first], table[self.second]
        gaps = _gaps(first, second)
        rows = np.flatnonzero(gaps < 0)
        start, end, longest = first.x[rows], second.x[rows], np.quantile(np.append(gaps[gaps > 0], 0), 0.99)
        mended = np.full((2, len(rows)), np.nan)
        if first.kind == "date":
            mended = np.array([swapped(start), swapped(end)])
            lasts = np.array([end - mended[0], mended[1] - start])
            mended[~((lasts >= 0) & (lasts <= longest))] = np.nan
        centres = [np.median(column.x[~np.isnan(gaps)]) if len(rows) else 0 for column in (first, second)]
        # The end is blamed, unless the start is mended by a swap or is much the odder.
        is_odder = np.abs(start - centres[0]) > np.abs(end - centres[1]) + longest
        weights = np.where(np.isnan(mended[0]), is_odder - 0.5, 1.0), 2.0 * ~np.isnan(mended[1])
        early, late = ("before", "after") if self.are_times else ("below", "above")
        suspects = [
            Suspect(
                self.first, lambda at: f"it is {late} {second}, {second.number(end[at])}", mended[0], weight=weights[0]
            ),
            Suspect(
                self.second,
                lambda at: f"it is {early} {first}, {first.number(start[at])}",
                mended[1],
                weight=weights[1],
            ),
        ]
        return Breaches(~np.isnan(gaps), rows, self.holds, suspects)


def _gaps(first: Field, second: Field) -> Array:
    gaps = second.x - first.x
    if first.kind == "date" and max(first.step, second.step) >= 1:  # A date without a time is the whole day.
        return np.floor(second.x) - np.floor(first.x)
    if first.kind == "clock" and (gaps > 0).any():  # What lasts as long as others do may pass midnight.
        return np.where(gaps + _DAY <= 1.5 * np.quantile(gaps[gaps > 0], 0.99), gaps + _DAY, gaps)
    return gaps


def _pairs(table: Table) -> Iterator[tuple[Field, Field]]:
    """Any two dates. Two measures are often in order by their sizes alone, so their names must say that they pair."""
    yield from combinations(table.of_kind("date")[:_MOST_COMPARED], 2)
    for kinds in MEASURES, ("clock",):
        ends = [column for column in table.of_kind(*kinds) if _ENDS.search(str(column.name))]
        stems = {column: re.sub(r"[\W_]", "", _ENDS.sub("", str(column.name))).casefold() for column in ends}
        yield from (pair for pair in combinations(ends[: 3 * _MOST_COMPARED], 2) if stems[pair[0]] == stems[pair[1]])


def learn_orders(table: Table) -> list[Rule]:
    pairs, rules = list(_pairs(table.take(table.sample(_ROWS)))), list[Rule]()
    for pair in pairs:
        if len(rows := np.flatnonzero(~np.isnan(pair[0].x + pair[1].x))):
            first, second = (column.take(rows) for column in pair)
            if (second.x < first.x).mean() > 0.5:
                first, second = second, first
            chance = (np.random.default_rng(0).permutation(second.x) < first.x).mean()
            if (holds := _rule_proba(_gaps(first, second), chance, len(pairs))) > FLAGGED_ABOVE:
                rules.append(Order(first.name, second.name, first.kind in ("date", "clock"), holds))
    return rules


@dataclass(frozen=True)
class Rising(Rule):
    """A fall is blamed on the shortest stretch without which the series would rise. A reset is no cell's fault."""

    source = "rising"
    column: Any
    time: Any
    group: Any = None
    holds: float = 1.0

    @property
    def text(self) -> str:
        within = "" if self.group is None else f" within each {said(self.group)}"
        return f"{said(self.column)} only rises with {said(self.time)}{within}"

    def judge(self, table: Table) -> Breaches:
        column, applies = table[self.column], np.zeros(len(table), bool)
        rows, series = _in_order(table, column)
        x, applies[rows] = column.x[rows], True
        at, is_fault = _out_of_order(x, series)
        kept = np.setdiff1d(np.arange(len(x)), at[is_fault], assume_unique=True)
        following = np.searchsorted(kept, at)
        sides = kept[np.clip([following - 1, following], 0, len(kept) - 1)]
        low, high = np.where((series[sides] == series[at]) & (np.sign(sides - at) == [[-1], [1]]), x[sides], np.nan)

        def reason(which: int) -> str:
            near = {"before": low[which], "after": high[which]}
            known = " and ".join(f"{column.number(x)} just {side}" for side, x in near.items() if not np.isnan(x))
            return f"{column} only rises, and is {known}" if known else f"{column} only rises"

        between = low + (high - low) * (at - sides[0]) / np.maximum(sides[1] - sides[0], 1)
        return Breaches(applies, rows[at], self.holds * is_fault, [Suspect(self.column, reason, between, low == high)])


def _in_order(table: Table, column: Field) -> tuple[Array, Array]:
    """The rows that have a value, by series and then by time, and the series of each."""
    series = Series.of(table)
    assert series
    rows = series.order[~np.isnan(column.x[series.order])]
    return rows, series.group[rows]


def _nearby_steps(x: Array) -> Array:
    return median_filter(np.abs(np.diff(x)), _LONGEST_STRETCH)


def _out_of_order(x: Array, series: Array) -> tuple[Array, Array]:
    """The places that break the rule, and which of them are faults. At the others a series is reset, or truly falls."""
    steps = np.where(np.diff(series) == 0, np.diff(x), np.nan)
    falls, faults, nearby = np.flatnonzero(steps < 0), np.zeros(len(x), bool), _nearby_steps(x)
    fallen = np.append(0, np.cumsum(steps < 0))

    def cost(before: Array, length: int) -> Array:
        """Of leaving out so many cells after a place. They must be entered or left by a leap that matches the fall.

        At a series' end there is no way back. Several cells there must fall among themselves, unlike after a reset.
        """
        low, first, last, high = (before + np.array([[0], [1], [length], [length + 1]])).clip(0, len(x) - 1)
        inside = (high - low == length + 1) & (series[low] == series[high])
        is_whole = (last - first == length - 1) & (series[first] == series[last])
        rise, fall, bar = x[high] - x[low], -steps[falls], _LEAP * nearby[falls]
        leap = np.maximum(x[first] - x[low], x[high] - x[last])
        returns = inside & (rise >= 0) & (leap >= np.maximum(fall / 2, bar)) & ((length == 1) | (fall >= bar))
        stays = np.where(before == falls, x[low] - x[last], x[first] - x[high]) >= fall / 2
        ends = ~inside & is_whole & stays & (fall >= bar) & ((length == 1) | (fallen[last] > fallen[first]))
        return np.select([returns, ends], [np.abs(rise - (length + 1) * nearby[falls]), 1e300], np.inf)

    for length in range(1, _LONGEST_STRETCH + 1):
        high, low = cost(falls - length, length), cost(falls, length)
        mended, first = np.isfinite(np.minimum(high, low)), np.where(low <= high, falls + 1, falls + 1 - length)
        faults[first[mended, None] + np.arange(length)] = True
        falls = falls[~mended]
    at = np.union1d(np.flatnonzero(faults), falls + 1)
    return at, faults[at]


def learn_rising(table: Table) -> list[Rule]:
    if not table.time:
        return []
    others = [column for column in table.of_kind(*MEASURES, "date") if column not in (table.time, table.group)]
    columns, rules = [column for column in others if column.name not in table.determined], list[Rule]()
    for column in columns:
        rows, series = _in_order(table, column)
        steps, counted = np.diff(column.x[rows]), (np.diff(series) == 0) & table.learned[rows[1:]]
        if not counted.any() or (steps[counted] < 0).mean() > _MOST_FALLS:
            continue
        # A wrong stretch is one exception, however often it falls. A fall is small or large beside the steps nearby.
        at, is_fault = _out_of_order(column.x[rows], series)
        counted[np.intersect1d(at[is_fault], at[is_fault] - 1)] = False
        nearby = _nearby_steps(column.x[rows])
        steps = (steps / np.where(nearby > 0, nearby, 1))[counted]
        # Steps that are 0 obey any order.
        if len(steps) and (holds := _rule_proba(steps, (steps != 0).mean() / 2, len(columns))) > FLAGGED_ABOVE:
            rules.append(Rising(column.name, table.time.name, table.group and table.group.name, holds))
    return rules

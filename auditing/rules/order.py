"""The rules of order: an end comes after its start, and some series only rise."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import MEASURES, Field, Ledger, Rule, put_numbers
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.series import Series
from inlier.auditing.rules.exception_rate import beyond_chance, log_ratio_of_a_rule
from inlier.models.aliases import Array
from inlier.tables.calendar import swapped

_ENDS = re.compile(
    r"(?i)start|begin|first|from|entry|birth|born|open|lower|low|min|end|stop|finish|last|to(?![a-z])|exit|death|died"
    r"|close|upper|high|max"
)
_MOST_COMPARED, _ROWS = 30, 5_000
_WALL = 6
"""A smooth tail has about twice as many values just above zero as below. A wall has many times that."""
_DAY = 24 * 60


def _rule_proba(gaps: Array, chance: float, tried: int) -> float:
    """That these differences may not be negative. Those that are must not be the tail of the others."""
    below = -gaps[gaps < 0]
    if not beyond_chance(len(gaps), len(below), chance, tried):
        return 0.0
    if len(below) and ((gaps >= 0) & (gaps <= np.median(below))).sum() < _WALL * len(below):
        return 0.0
    log_ratio = log_ratio_of_a_rule(len(gaps), len(below), max(chance, 0.5))
    return min(float(posterior_proba(SETTINGS.rule_prior, log_ratio)), SETTINGS.groups_that_follow)


def _pairs(ledger: Ledger) -> Iterator[tuple[Field, Field]]:
    """Any two dates. Two measures are often in order by their sizes alone, so their names must say that they pair."""
    yield from combinations(ledger.of_kind("date")[:_MOST_COMPARED], 2)
    for kinds in MEASURES, ("clock",):
        ends = [column for column in ledger.of_kind(*kinds) if _ENDS.search(str(column.name))]
        stems = {column: re.sub(r"[\W_]", "", _ENDS.sub("", str(column.name))).casefold() for column in ends}
        yield from (pair for pair in combinations(ends[: 3 * _MOST_COMPARED], 2) if stems[pair[0]] == stems[pair[1]])


def check_order(ledger: Ledger) -> None:
    pairs, sample = list(_pairs(ledger)), ledger.sample(_ROWS)
    for first, second in pairs:
        rows = sample[~np.isnan(first.x[sample] + second.x[sample])]
        if len(rows) and (second.x[rows] - first.x[rows] < 0).mean() > 0.5:
            first, second = second, first
        gaps = _gaps(first, second)
        mixed = np.random.default_rng(0).permutation(second.x[rows]) < first.x[rows]
        if len(rows) and (proba := _rule_proba(gaps[rows], mixed.mean(), len(pairs))) > SETTINGS.flagged_above:
            _blame_pair(ledger, first, second, gaps, proba)


def _gaps(first: Field, second: Field) -> Array:
    gaps = second.x - first.x
    if first.kind == "date" and max(first.step, second.step) >= 1:  # A date without a time is the whole day.
        return np.floor(second.x) - np.floor(first.x)
    if first.kind == "clock" and (gaps > 0).any():  # What lasts as long as others do may pass midnight.
        return np.where(gaps + _DAY <= 1.5 * np.quantile(gaps[gaps > 0], 0.99), gaps + _DAY, gaps)
    return gaps


def _blame_pair(ledger: Ledger, first: Field, second: Field, gaps: Array, proba: float) -> None:
    after, before = ("before", "after") if first.kind in ("date", "clock") else ("below", "above")
    known, rows = int((~np.isnan(gaps)).sum()), np.flatnonzero(gaps < 0)
    ledger.rules.append(Rule("order", f"{second} is never {after} {first}", known, known - len(rows)))
    start, end, longest = first.x[rows], second.x[rows], np.nanquantile(gaps, 0.99)
    mended = np.full((2, len(rows)), np.nan)
    if first.kind == "date":
        mended = np.array([swapped(start), swapped(end)])
        lasts = np.array([end - mended[0], mended[1] - start])
        mended[~((lasts >= 0) & (lasts <= longest))] = np.nan
    oddness = [np.abs(x - np.nanmedian(column.x)) for x, column in ((start, first), (end, second))]
    # The end is blamed, unless the start is mended by a swap or is much the odder.
    at_start = np.isnan(mended[1]) & (~np.isnan(mended[0]) | (oddness[0] > oddness[1] + longest))
    for side, column, other, word in (0, first, second, before), (1, second, first, after):
        chosen = at_start != bool(side)
        reasons = [f"it is {word} {other}, {other.number(value)}" for value in (end, start)[side][chosen]]
        expected = [None if np.isnan(value) else column.spell(value) for value in mended[side][chosen]]
        ledger.blame(column, rows[chosen], proba, "order", list(zip(expected, reasons, strict=True)).__getitem__)
        put_numbers(column, rows[chosen], mended[side][chosen])


def check_rising(ledger: Ledger, series: Series) -> None:
    """A fall is blamed on the one cell without which the series would rise. A reset is no one cell's fault."""
    columns = [column for column in ledger.of_kind(*MEASURES, "date") if column not in ledger.determined]
    for column in (column for column in columns if column not in (ledger.time, ledger.group)):
        rows = series.order[~np.isnan(column.x[series.order])]
        x, linked = column.x[rows], np.diff(series.group[rows]) == 0
        steps = np.where(linked, np.diff(x), np.nan)
        learned = steps[linked & ledger.learned[rows[1:]]]
        # Steps that are 0 obey any order.
        proba = _rule_proba(learned, float((learned != 0).mean()) / 2, len(columns)) if len(learned) else 0.0
        if proba > SETTINGS.flagged_above:
            _blame_falls(ledger, column, rows, steps, proba)


def _blame_falls(ledger: Ledger, column: Field, rows: Array, steps: Array, proba: float) -> None:
    within = f" within each {ledger.group}" if ledger.group else ""
    text = f"{column} only rises with {ledger.time}{within}"
    ledger.rules.append(Rule("rising", text, int((~np.isnan(steps)).sum()), int((steps >= 0).sum())))
    x, falls, padded = column.x[rows], np.flatnonzero(steps < 0), np.concatenate([[np.nan], steps, [np.nan]])
    into, fall, out = padded[falls], steps[falls], padded[falls + 2]
    # Without the higher cell, or without the lower one. A series' first or last cell can always go.
    mends = np.nan_to_num([into + fall, fall + out], nan=np.inf)
    usual = np.nanmedian(steps)
    sure = (mends >= 0) & np.isfinite(mends)
    cost = np.where(sure, np.abs(mends - 2 * usual), np.where(mends >= 0, 1e300, np.inf))
    at = (falls + (cost[1] <= cost[0]))[np.isfinite(cost.min(0))]
    low = np.where(np.isnan(padded[at]), np.nan, x[at - 1])
    high = np.where(np.isnan(padded[at + 1]), np.nan, x[(at + 1) % len(x)])

    def explain(which: int) -> tuple[object, str]:
        sides = {"before": low[which], "after": high[which]}
        known = " and ".join(f"{column.number(x)} just {side}" for side, x in sides.items() if not np.isnan(x))
        middle = (low[which] + high[which]) / 2
        return None if np.isnan(middle) else column.spell(middle), f"{column} only rises, and is {known}"

    ledger.blame(column, rows[at], proba, "rising", explain)
    put_numbers(column, rows[at], (low + high) / 2)

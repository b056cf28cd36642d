"""Compare each column of a batch with the reference's, so that what concerns a whole column is one finding."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import betabinom

from inlier.auditing.assessment import Cause, ColumnFinding
from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.columns.reading import cells_of, kind_of, numeric_codes
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.ledger import MOST_IF_EVIDENT, MOST_IF_SURPRISING, STATED
from inlier.auditing.core.table import MEASURES
from inlier.auditing.core.words import said
from inlier.auditing.reference.categories import MOST_CHOICES, find_new_categories, twins_of
from inlier.auditing.reference.changes import Effects, changed_proba, described, rounded
from inlier.auditing.reference.reach import beyond_reach, floor, other_units
from inlier.models.aliases import Array

_LEAST_CELLS = 5
"""Fewer odd cells are findings of their own."""
_CALENDAR_NAME = re.compile(
    r"(?i)(?<!per)(?<!per.)(year|month|week|quarter|period|date|season|wave|batch|(?<![a-z])(day|yr))(?!s|ly)"
)
_EMPTIED_PRIOR, _MOST_CLOCKS = 0.01, 3


class Pair(NamedTuple):
    """A column of the batch and of the reference, as numbers, or as codes that they share. NaN is blank."""

    cells: DistinctCells
    own: Array
    usual: Array
    kind: str
    effects: tuple[str, ...]
    is_calendar: bool

    @property
    def filled(self) -> tuple[Array, Array]:
        return self.own[np.isfinite(self.own)], self.usual[np.isfinite(self.usual)]

    def written(self, value: float) -> Any:
        return self.cells.distinct[self.cells.codes[(self.own == value).argmax()]]


def _by_row(cells: DistinctCells, values: Array) -> Array:
    return np.append(np.where(np.isfinite(values), values, np.nan), np.nan)[cells.codes]


def _unreadable(cells: DistinctCells, kind: str) -> Array:
    if kind in ("date", "clock"):
        return np.isnan((cells.dates if kind == "date" else cells.clock_times).numbers)
    return np.isnan(cells.numbers) & ~cells.limits & (kind in (*MEASURES, "angle"))


def _are_a_few_years(distinct: Array) -> bool:
    """Whatever their name, such as "sold"."""
    return bool(np.isin(distinct, np.arange(1950, 2100)).all() and np.ptp(distinct) < len(distinct) <= 20)


class Comparison:
    """The reference has the batch's names for the columns that they share."""

    def __init__(self, batch: pd.DataFrame, reference: pd.DataFrame, request: AuditRequest) -> None:
        self._request = request
        self.batch = batch.copy()
        """In the reference's units and spellings."""
        self.covered: dict[Any, Array] = {}
        """Masks of the cells that a finding about their column speaks for. Rules would blame them, or their rows."""
        self.strays: list[tuple[Any, int, str]] = []
        """The few cells that are out of the reference's reach: their column, row and reason."""
        self.unfamiliar = np.zeros(len(batch), bool)
        """A mask of the rows of a new category, of which the reference can teach nothing."""
        self.left_out = {name: "not in the reference" for name in batch if name not in (*reference, *request.ignore)}
        self.lost = set[Any]()
        """The columns that are empty in the batch, or cannot be read as the reference's are."""
        self.findings, self.notes = list[ColumnFinding](), list[str]()
        self.moved, self.converted = dict[Any, str](), dict[Any, str]()
        self._codes = numeric_codes(reference, request)
        wanted = (name for name in reference if name not in request.ignore or name in (request.time, request.group))
        pairs = {name: pair for name in wanted if (pair := self._paired(cells_of(reference[name], request)))}
        clocks = sorted((name for name in pairs if pairs[name].is_calendar), key=lambda name: name != request.time)
        sorters = (pairs[name].usual for name in pairs if name in (*clocks[:_MOST_CLOCKS], request.group))
        orders = [np.arange(len(reference)), *(np.argsort(cells, kind="stable") for cells in sorters)]
        effects = {name: Effects(one.own, one.usual, one.effects, one.is_calendar) for name, one in pairs.items()}
        probas = changed_proba(effects, len(reference), len(batch), orders)
        time = next((pairs[name] for name in clocks if name == request.time or pairs[name].kind == "date"), None)
        pairs = {name: pairs[name] for name in (*clocks, *pairs) if name not in request.ignore}
        measures = [name for name, pair in pairs.items() if pair.kind in MEASURES and not pair.is_calendar]
        # Where the other columns have moved too, and not by a known factor, the batch is of another population.
        moves = {name: 0 if other_units(name, *pairs[name].filled, 0.3) else effects[name].move for name in measures}
        for name, pair in pairs.items():
            if name in measures and name not in request.roles:
                is_changed = max(probas[name].values()) > FLAGGED_ABOVE
                others = np.median([move for other, move in moves.items() if other != name] or [0])
                pair = self._converted(name, pair, max(others, 0.1 if is_changed else 0.3))
            self._judge(name, pair, probas[name], time)
            time = None if pair is time and name in self.covered else time  # A broken clock times nothing.

    def speaks_for(self, name: Any, flags: dict[int, tuple[Cause, float, Any]]) -> bool:
        """Whether one finding stands for these flagged cells, as where most of a column breaks the rules."""
        sources, filled = {cause.source for cause, *_ in flags.values()}, self.batch[name].count()
        if len(flags) < max(_LEAST_CELLS, filled / 2) or sources & {"units", STATED}:  # These are worth listing.
            return False
        row, (cause, proba, _) = next(iter(flags.items()))
        reason = f"{len(flags):,} of {filled:,} values do not suit the reference; for this one, {cause.reason}"
        self._flag(name, proba * (not self._has_finding(name)), "changed column", reason, self.batch[name].iloc[row])
        return True

    def _flag(self, name: Any, proba: float, source: str, reason: str, value: Any = None, expected: Any = None) -> None:
        if proba > FLAGGED_ABOVE and name not in self._request.ignore:
            self.findings.append(ColumnFinding(name, value, expected, min(proba, MOST_IF_EVIDENT), source, reason))

    def _paired(self, usual: DistinctCells) -> Pair | None:
        """None where there is nothing to compare."""
        name, request, filled = usual.name, self._request, usual.counts.sum()
        if name not in self.batch:
            self._flag(name, float(filled > 0), "missing column", "the reference has this column, and the table not")
            return None
        cells = cells_of(self.batch[name], request)
        if not (filled and len(cells.distinct)):
            by_chance = betabinom.logpmf(0, len(cells.codes), filled + 0.5, len(usual.codes) - filled + 0.5)
            reason = f"the column is empty, and the reference fills {filled / len(usual.codes):.0%} of its cells"
            self._flag(name, float(posterior_proba(_EMPTIED_PRIOR, -by_chance)) * (filled > 0), "empty column", reason)
            self.lost.add(name)
            if name != request.label:
                self.left_out[name] = "empty" if filled else "empty in the reference"
            return None
        kind = kind_of(usual, request)
        kind = self._codes.get(name, kind) if kind in MEASURES else kind
        words, usual_words = (_unreadable(one, kind) for one in (cells, usual))
        if cells.share(words) > (1 + usual.share(usual_words)) / 2:
            self.lost.add(name)
            if cells.counts[words].sum() >= _LEAST_CELLS:
                what = {"date": "dates", "clock": "times of day"}.get(kind, "numbers")
                reason = f"the reference has {what} here, and {cells.share(words):.0%} of these cells are not {what}"
                self._flag(name, 1.0, "changed column", reason, cells.distinct[np.argmax(cells.counts * words)])
                self.left_out[name] = f"the reference has {what} here"
            return None
        own, theirs = (_by_row(one, one.dates.numbers if kind == "date" else one.numbers) for one in (cells, usual))
        is_named = bool(_CALENDAR_NAME.search(str(name))) and kind != "label" and not (theirs % 1 > 0).any()
        is_calendar = is_named or _are_a_few_years(usual.numbers) or kind == "date" or name == request.time
        is_choice = kind in ("category", "code", "label")
        has_shares = is_choice and len(usual.distinct) <= MOST_CHOICES
        are_numbers = np.isfinite(theirs).sum() > 0.9 * filled and np.isfinite(own).any()
        twins = None
        if is_choice and name not in (*request.key, request.group) and not (is_calendar and are_numbers):
            twins = self._respelt(cells, usual, is_calendar)
        if kind in (*MEASURES, "date") or (are_numbers and (is_calendar or not has_shares)):
            pair = Pair(cells, own, theirs, kind, ("pile", "level", "spread"), is_calendar)
            return pair if min(map(len, pair.filled)) else None
        if twins is None:
            twins = pd.Index(usual.distinct, dtype=object).get_indexer(pd.Index(cells.distinct, dtype=object))
        own = _by_row(cells, np.where(twins < 0, len(usual.distinct) + np.arange(len(twins)), twins))
        theirs = _by_row(usual, np.arange(len(usual.distinct)))
        return Pair(cells, own, theirs, kind, ("shares" if has_shares else "pile",), is_calendar)

    def _respelt(self, cells: DistinctCells, usual: DistinctCells, is_calendar: bool) -> Array:
        name, twins, group = cells.name, twins_of(cells, usual), self._request.group
        if is_calendar and cells.share(twins < 0) > 0.5:
            self.moved[name] = "moves on with time"
            return twins
        new = find_new_categories(cells, usual, twins, self.batch.index, None if group is None else self.batch[group])
        for one in new.findings:
            self._flag(name, one.probability, one.source, one.reason, one.value, one.expected)
        self.notes += new.notes
        meant = np.where(new.twins < 0, cells.distinct.astype(object), usual.distinct.astype(object)[new.twins])
        if (respelt := np.append(meant != cells.distinct, False)[cells.codes]).any():
            self.batch[name] = self.batch[name].astype(object).mask(respelt, meant[cells.codes])
        if new.strangers:
            self.covered[name] = np.isin(cells.codes, new.strangers)
            self.unfamiliar |= self.covered[name]
        return new.twins

    def _converted(self, name: Any, pair: Pair, drift: float) -> Pair:
        if not (units := other_units(name, *pair.filled, drift)):
            return pair
        numbers = pair.own * units.factor
        before, after = (Effects(x, pair.usual, ("level", "spread"), False).seen[1:] for x in (pair.own, numbers))
        if np.hypot(*after) > 0.6 * np.hypot(*before):  # The factor would leave the column much as odd as it is.
            return pair
        own, theirs = (said(rounded(np.median(one))) for one in pair.filled)
        reason = f"the median is {own} here and {theirs} in the reference; they agree after {units.text}"
        self._flag(name, units.proba, "units", reason, np.nanmedian(pair.own), units.text)
        self.converted[name] = units.text
        self.batch[name] = self.batch[name].astype(object).where(np.isnan(numbers), numbers).infer_objects()
        return pair._replace(own=numbers)

    def _judge(self, name: Any, pair: Pair, probas: dict[str, float], time: Pair | None) -> None:
        request, (x, usual), are_numbers = self._request, pair.filled, "level" in pair.effects
        if are_numbers and not usual.min() <= np.median(x) <= usual.max():
            self.moved[name] = "moves on from the reference's values"
        can_jump = are_numbers and pair.kind not in ("date", "code", "label") and name != request.group
        has_jumped = can_jump and self._has_jumped(name, pair, time)
        if name in (*request.key, request.group) or self._has_finding(name):
            probas = {"blanks": probas["blanks"]}
        elif pair.kind == "date" or (name in self.moved and (pair.is_calendar or pair.kind not in MEASURES)):
            probas = {effect: probas[effect] for effect in probas if effect in ("blanks", "pile")}
        if pair.is_calendar and 3 * np.unique(usual, return_counts=True)[1].max() >= len(x):
            probas = probas | {"pile": 0.0}  # One period can hold the whole batch.
        if has_jumped and name != request.time and not self._has_finding(name):
            probas = probas | {"level": max(probas.get("level", 0), MOST_IF_SURPRISING)}
        shown = {effect for effect, proba in probas.items() if proba > FLAGGED_ABOVE and len(pair.own) >= _LEAST_CELLS}
        if "blanks" in shown:
            here, there = np.isnan(pair.own).mean(), np.isnan(pair.usual).mean()
            reason = f"{here:.0%} of the cells hold no value, against {there:.0%} in the reference"
            self._flag(name, probas["blanks"], "empty column", reason)
        if shown - {"blanks"}:
            source, reason, value, covered = described(x, usual, shown, are_numbers, pair.written)
            reason += "; no trend in the reference leads there" if has_jumped and source == "moved column" else ""
            self._flag(name, max(probas.values()) * ("blanks" not in shown), source, reason, value)
            self.covered[name] = np.isin(pair.own, covered) | self.covered.get(name, False)
            self.moved.pop(name, None)
            if len(covered) == len(x):
                self.left_out[name] = "changed as a whole"

    def _has_jumped(self, name: Any, pair: Pair, time: Pair | None) -> bool:
        """Whether many cells are out of the reference's reach. A few are strays."""
        clocks = (time.own, time.usual) if time and "level" in time.effects else None
        far, (x, usual) = beyond_reach(pair.own, pair.usual, clocks, pair.is_calendar), pair.filled
        many, negative = max(_LEAST_CELLS, len(x) / 4), pair.own < floor(usual)
        for mask, reason in (
            (negative, f"none of the reference's {len(usual):,} values is negative"),
            (far & (name in self.moved), "no trend in the reference leads to such a value"),
        ):
            if mask.sum() < many and pair.kind != "identifier":
                self.strays += [(name, row, reason) for row in np.flatnonzero(mask).tolist()]
        return bool(max(far.sum(), negative.sum()) >= many)

    def _has_finding(self, name: Any) -> bool:
        return any(one.column == name for one in self.findings)

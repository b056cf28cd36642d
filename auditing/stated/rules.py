"""The rules that can only be stated. Sums, orders, dependencies and the like are the classes that are also learned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import OSA

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.ledger import STATED
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Table
from inlier.auditing.core.words import said
from inlier.auditing.rules.arithmetic import Addend, Equation
from inlier.auditing.rules.formats import respelt_like
from inlier.auditing.rules.order import Order, Rising
from inlier.auditing.rules.readable import WHAT_IT_HOLDS
from inlier.auditing.rules.repeats import first_equal
from inlier.auditing.rules.spelling import resembled
from inlier.models.aliases import Array
from inlier.printable import as_text
from inlier.tables.reading.grid import as_texts

Sum = tuple[Addend, ...]
_SIGNS_ALLOWED = {"<": [-1], "<=": [-1, 0], "=": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}
"""Of the left side less the right."""


@dataclass(frozen=True)
class WrittenTable(Table):
    """With the cells as they were typed. A field has lost some, such as "<1", which is no number but is not blank."""

    cells: Mapping[Any, DistinctCells] = field(default_factory=dict)


def _cells(table: Table, name: Any) -> DistinctCells:
    assert isinstance(table, WrittenTable)
    return table.cells[name]


@dataclass(frozen=True)
class Stated(Rule):
    """Any rule, in the user's words."""

    source = STATED
    rule: Rule
    words: str
    columns: tuple[Any, ...]
    line: int

    @property
    def text(self) -> str:
        return self.words

    @property
    def derives(self) -> tuple[Any, ...]:
        return self.rule.derives

    @property
    def determines(self) -> Mapping[Any, Any]:
        return self.rule.determines

    def implied(self, table: Table, name: Any, rows: Array) -> Array | None:
        return self.rule.implied(table, name, rows)

    def judge(self, table: Table) -> Breaches:
        if isinstance(self.rule, Rising):
            table = replace(table, time=table[self.rule.time], group=table.fields.get(self.rule.group))
        found, broken = self.rule.judge(table), f"it breaks the rule {said(self.words, 80)}"

        def explained(suspect: Suspect) -> Suspect:
            return suspect._replace(reason=lambda at: ": ".join(filter(None, [broken, suspect.reason(at)])))

        return found._replace(prior=1.0, suspects=list(map(explained, found.suspects)))


class StatedEquation(Equation):
    def allowed(self, table: Table) -> Array:
        """Among whole numbers, 10 may be 10.4 rounded. But rounding does not make 10.4 of 10."""
        result = table[self.result]
        steps = self.solved(table, self.result) / (result.step or np.nan)
        unrounded = replace(table, fields={**table.fields, self.result: replace(result, step=result.step * 1e-6)})
        return np.where(np.abs(steps - steps.round()) < 1e-7, super().allowed(unrounded), super().allowed(table))


class Day(Addend):
    """A date in a rule, in days."""


class TimeOfDay(Addend):
    """A time of day in a rule, in minutes."""


def columns_in(*sides: Sum) -> list[Any]:
    return list(dict.fromkeys(name for side in sides for term in side for name in (*term.times, *term.over)))


def lone_column(side: Sum) -> bool:
    return len(side) == 1 and side[0].factor == 1 and len(side[0].times) == 1 and not side[0].over


@dataclass(frozen=True)
class Relation(Rule):
    """A chain such as `0 <= age <= 120`. If it has one column, then that holds numbers, and a word breaks it."""

    source = "order"
    sides: tuple[Sum, ...]
    signs: tuple[str, ...]
    within: float = 0.0
    is_relative: bool = False

    def judge(self, table: Table) -> Breaches:
        columns = [table[name] for name in columns_in(*self.sides)]
        column, is_pair = columns[0], len(columns) == 2 and all(map(lone_column, self.sides))
        if is_pair and self.signs in [("<=",), (">=",)] and column.kind != "clock":  # Which may not pass midnight.
            first, second = columns if self.signs == ("<=",) else columns[::-1]
            return Order(first.name, second.name, column.kind == "date").judge(table)
        terms = [np.array([term.value(table) for term in side]) for side in self.sides]
        applies, broken = np.ones(len(table), bool), np.zeros(len(table), bool)
        is_involved = {one.name: np.zeros(len(table), bool) for one in columns}
        for sign, (left, right), sides in zip(self.signs, pairwise(terms), pairwise(self.sides), strict=True):
            gap, size = left.sum(0) - right.sum(0), np.abs(left).sum(0)
            # In floats, 0.1 + 0.2 is above 0.3.
            allowed = self.within * (size if self.is_relative else 1) + 4e-16 * (size + np.abs(right).sum(0))
            applies &= ~np.isnan(gap)
            fails = ~np.isin(np.sign(gap) * (np.abs(gap) > allowed), _SIGNS_ALLOWED[sign])
            broken |= fails
            for name in columns_in(*sides):
                is_involved[name] |= fails
        words = np.isnan(column.x) & (column.codes >= 0) & (len(columns) == 1)
        rows = np.flatnonzero((applies & broken) | words)
        expected, exact = np.full(len(rows), np.nan), np.ones(len(rows), bool)
        if self.signs == ("=",) and lone_column(self.sides[0]) and len(columns) == 1:
            expected, exact = terms[1].sum(0)[rows], exact & (not self.within)
        elif column.readings is not None:
            expected[words[rows]] = column.readings[column.codes[rows[words[rows]]]]
            exact = exact if column.sure_readings is None else column.sure_readings[column.codes[rows]]

        def reason(at: int) -> str:
            if len(columns) > 1:
                return ", ".join(f"{one} is {one.number(one.x[rows[at]])}" for one in columns)
            return f"it is no {WHAT_IT_HOLDS.get(column.kind, 'number')}" if words[rows[at]] else ""

        # A column that stands in no broken link of the chain is not to blame.
        of_first, *rest = (np.where((is_involved[one.name] | words)[rows], 0.0, -np.inf) for one in columns)
        others = [Suspect(one.name, reason, weight=own - 0.5) for one, own in zip(columns[1:], rest, strict=True)]
        suspects = [Suspect(column.name, reason, expected, exact, weight=of_first), *others]
        return Breaches(applies | words, rows, 1.0, suspects)


def _by_value(table: Table, name: Any, odd: Array, meant: Array) -> Breaches:
    """From a verdict on each distinct cell."""
    codes = _cells(table, name).codes
    rows = np.flatnonzero(np.append(odd, False)[codes])
    expected = meant[codes[rows]] if table[name].numbers is None else None
    return Breaches(codes >= 0, rows, 1.0, [Suspect(name, lambda _: "", expected)])


def _texts(cells: DistinctCells) -> list[str]:
    return [value if isinstance(value, str) else as_text(value).removesuffix(" 00:00:00") for value in cells.distinct]


@dataclass(frozen=True)
class Listed(Rule):
    source = STATED
    column: Any
    values: tuple[str, ...]
    are_allowed: bool = True

    def judge(self, table: Table) -> Breaches:
        cells, lower = _cells(table, self.column), {value.lower() for value in self.values}
        texts = pd.Series(_texts(cells), dtype=object)
        listed = texts.isin(self.values).to_numpy(copy=True)
        for truth, digit in ("true", "1"), ("false", "0"):
            listed |= (texts.str.lower() == truth).to_numpy() & (truth in lower or digit in lower)
        # As a number, 5.0 is 5. As a code, 501 is not 00501, and a float would round a long one.
        as_number = (~cells.is_text | (table[self.column].numbers is not None)) & (np.abs(cells.numbers) < 2**53)
        listed |= as_number & np.isin(cells.numbers, DistinctCells(pd.Series(self.values, dtype=object)).numbers)
        meant = np.full(len(texts), None)
        for code in np.flatnonzero(~listed & cells.is_text & self.are_allowed):
            found = process.extract(texts[code], self.values, scorer=OSA.distance, processor=str.lower, score_cutoff=3)
            near = [value for value, *_ in found]
            meant[code] = None if (at := resembled(texts[code], near)) is None else near[at]
        return _by_value(table, self.column, listed != self.are_allowed, meant)


@dataclass(frozen=True)
class Matching(Rule):
    """Arrow's engine is RE2, whose time is linear in the text. Python's can take years."""

    source = "format"
    column: Any
    pattern: str

    def matches(self, texts: list[str]) -> Array:
        return pc.match_substring_regex(as_texts(texts), f"^(?s:{self.pattern})$").to_numpy(zero_copy_only=False)

    def judge(self, table: Table) -> Breaches:
        texts = _texts(_cells(table, self.column))
        odd, meant = ~self.matches(texts), np.full(len(texts), None)
        if not odd.all():
            example = texts[odd.argmin()]
            meant[odd] = [respelt_like(texts[code], example) for code in np.flatnonzero(odd)]
        return _by_value(table, self.column, odd, meant)


@dataclass(frozen=True)
class NotBlank(Rule):
    source = STATED
    column: Any

    def judge(self, table: Table) -> Breaches:
        rows = np.flatnonzero(_cells(table, self.column).codes < 0)
        return Breaches(np.ones(len(table), bool), rows, 1.0, [Suspect(self.column, lambda _: "")])


@dataclass(frozen=True)
class Unique(Rule):
    """Within the user's table. No cell is blamed, since a later row is a duplicate as a whole."""

    source = "key"
    columns: tuple[Any, ...]

    def firsts(self, table: Table) -> Array:
        """For each row, the first with the same cells; −1 if one is blank."""
        filled, first = np.arange(len(table)) >= table.start, np.zeros(len(table), np.int64)
        for codes in (_cells(table, name).codes for name in self.columns):
            filled &= codes >= 0
            first = first_equal(np.where(filled, first * len(table) + codes, -1))
        return np.where(filled, first, -1)

    def judge(self, table: Table) -> Breaches:
        first = self.firsts(table)
        return Breaches(first >= 0, np.flatnonzero((first >= 0) & (first != np.arange(len(table)))), 1.0, [])

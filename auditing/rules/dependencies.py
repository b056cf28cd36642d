"""The rule that one column determines another: a good cell has its group's value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.patterns import EXCEPTION_RATE
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.core.words import said
from inlier.auditing.rules.tallies import GroupTally
from inlier.models.aliases import Array

SPELT = ("category", "code", "identifier", "text")
_LEAST_EXCUSED, _MOST_THIRDS, _LEAST_THINGS = 4, 30, 15
_NAMESAKE_ROWS = 5
"""Where no more rows than this agree, one that differs may as well be another thing of the same name."""
_ALIKE_BY_CHANCE = 0.05
"""That a true value is spelt nearly as its group's is."""


@dataclass(frozen=True)
class Dependency(Rule):
    source = "dependency"
    determinant: Any
    dependent: Any
    holds: float = 1.0
    rate: float = EXCEPTION_RATE
    better: tuple[Any, ...] = ()
    """Determinants that fix the same column more surely. This rule judges the rows that they cannot."""

    @property
    def text(self) -> str:
        return f"{said(self.determinant)} determines {said(self.dependent)}"

    @property
    def goes_without_saying(self) -> bool:
        return bool(self.better)

    @property
    def determines(self) -> Mapping[Any, Any]:
        return {self.dependent: self.determinant}

    def judge(self, table: Table) -> Breaches:
        groups, column = table[self.determinant], table[self.dependent]
        rows, tally = tally_of(table, groups, column)
        pair, group = tally.of_row, tally.group[tally.of_row]
        voted, exception = tally.count[pair] > 0, tally.is_exception[pair]
        others, own = tally.size[group] - voted, ~self._judged_better(table)[rows]
        typos = tally.typos(column.levels) & (column.kind in SPELT)
        wrong = self.holds * tally.wrong(self.rate)
        # A typo is an error under a tendency too.
        wrong = np.where(typos, 1 - (1 - wrong) * _ALIKE_BY_CHANCE, wrong)[pair] * exception * own
        wrong *= ~self._under_a_finer_rule(table, rows, exception)
        # A thing has fixed attributes. Between a few classes or dates a pattern is no law, and errors are few.
        names_things = groups is table.group or (groups.kind in SPELT and len(tally.size) >= _LEAST_THINGS)
        if not names_things:
            few = (EXCEPTION_RATE * len(rows) + 1) / max((exception & ~typos[pair]).sum(), 1)
            wrong *= np.where(typos[pair], 1, min(few, 1))
        applies, agrees = np.zeros((2, len(table)), bool)
        applies[rows] = True
        # A number can be wrong in each of its group's rows, as a code for "unknown" is.
        agrees[rows] = (tally.count[pair] > 1) & (wrong <= FLAGGED_ABOVE) & own & (column.kind in SPELT)
        broken, top, others = rows[exception], tally.top[group[exception]], others[exception]

        def reason(at: int) -> str:
            usual = column.level(tally.value[top[at]])
            return what_others_say(groups, broken[at], int(tally.count[top[at]]), int(others[at]), usual)

        is_outvoted, is_typo = tally.count[top] > tally.count[pair[exception]], typos[pair[exception]]
        evident = np.where(is_typo, 1, names_things * tally.count[top] / (tally.count[top] + _NAMESAKE_ROWS))
        suspects = [
            Suspect(self.dependent, reason, column.values_of(tally.value[top]), is_outvoted | is_typo, evident=evident),
            Suspect(
                self.determinant,
                lambda at: (
                    f"the other rows with {groups} {groups.level(groups.codes[broken[at]])} have another {column}"
                ),
                log_ratio=-np.inf if groups.kind in MEASURES else 0.0,  # Two things can have one size.
                weight=np.where(is_typo, -np.inf, -0.1),
                evident=evident,
            ),
        ]
        return Breaches(applies, broken, wrong[exception], suspects, {self.dependent: agrees})

    def implied(self, table: Table, name: Any, rows: Array) -> Array | None:
        if name != self.dependent:
            return None
        groups, column = table[self.determinant], table[name]
        known, tally = tally_of(table, groups, column)
        top, usual = tally.top[tally.group[tally.of_row]], np.full(len(groups.levels) + 1, -1)
        usual[groups.codes[known]] = np.where(tally.count[top] == tally.size[tally.group[top]], tally.value[top], -1)
        return column.values_of(usual[groups.codes[rows]])

    def _judged_better(self, table: Table) -> Array:
        found, present = np.zeros(len(table), bool), table[self.dependent].codes >= 0
        for codes in (table[name].codes + 1 for name in self.better):
            found |= (np.bincount(codes, present)[codes] > 2) & (codes > 0)
        return found

    def _under_a_finer_rule(self, table: Table, rows: Array, exception: Array) -> Array:
        """Exceptions that fill a level of a third column, as one state's hospitals have its codes."""
        excused, thirds = np.zeros(len(rows), bool), table.of_kind("category", "code", "identifier", "date")
        thirds = [one for one in thirds if one.name not in (self.determinant, self.dependent)]
        for third in thirds[:_MOST_THIRDS] if exception.sum() >= _LEAST_EXCUSED else ():
            codes = third.codes[rows] + 1
            sizes, broken = np.bincount(codes), np.bincount(codes, exception)
            excused |= ((broken >= _LEAST_EXCUSED) & (broken >= 0.8 * sizes))[codes] & (codes > 0)
        return excused


def tally_of(table: Table, groups: Field, values: Field) -> tuple[Array, GroupTally]:
    """The rows that have both cells. Where a group has trusted rows, only those vote."""
    rows = np.flatnonzero((groups.codes >= 0) & (values.codes >= 0))
    codes, learned = groups.codes[rows], table.learned[rows]
    votes = learned | (np.bincount(codes, learned)[codes] == 0)
    return rows, GroupTally(codes, values.codes[rows], votes)


def what_others_say(determinant: Field, row: int, agreeing: int, others: int, value: str) -> str:
    whose = f"with {determinant} {determinant.level(determinant.codes[row])}"
    if others == 1:
        return f"the other row {whose} says {value}"
    return f"{'' if agreeing >= others else f'{agreeing:,} of '}the other {others:,} rows {whose} say {value}"

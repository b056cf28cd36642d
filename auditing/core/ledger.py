"""The one loop that turns breaches into findings: Bayes' rule, then blame, then repair."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Table
from inlier.models.aliases import Array

STATED = "stated"
"""The source of a finding under a rule that the user states. Such a finding is certain."""
MOST_IF_EVIDENT = 0.99
"""Even an exact rule has true exceptions, such as the code for "other"."""
MOST_IF_SURPRISING = 0.85
"""A value that only stands clear of the others may be rare and true. No amount of surprise tells the two apart."""
_LOG_ODDS_A_RULE = 8.0
"""That one cell broke two rules, and not two cells one each."""


class ListedRule(NamedTuple):
    source: str
    text: str
    rows: int
    """Those to which it applies."""
    obeying: int
    statement: str = ""
    """Its line in a file of rules, if it has one."""


class Flag(NamedTuple):
    source: str
    reason: str
    expected: Any
    exact: bool


class Ledger:
    """What has been found so far. In `table`, each flagged cell is corrected or empty, so it is blamed only once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rules: list[ListedRule] = []
        self.listed: list[Rule] = []
        """The same, as they can judge again."""
        self.notes: list[str] = []
        self.proba: dict[Any, Array] = {}
        """For each column that something has judged, each cell's probability of being wrong."""
        self.flags: dict[Any, dict[int, Flag]] = defaultdict(dict)
        """By column and row."""
        self.sound: dict[Any, Array] = defaultdict(lambda: np.zeros(len(table), bool))
        """By column, a mask of the cells that an exact rule confirms."""

    def enforce(self, rules: Iterable[Rule], stated: bool = False) -> None:
        """The rules judge the same table, and share the blame: a row's breaches go to the fewest cells."""
        judged = [(rule, rule.judge(self.table)) for rule in rules]
        standing, blamed = self._standing([breaches for _, breaches in judged]), self._by_column(bool)
        for rule, breaches in judged:
            source = STATED if stated else rule.source
            found = self._blame(source, breaches, standing, blamed)
            if rule.text and (found or stated or not rule.goes_without_saying):
                rows, broken = breaches.applies[self.table.start :].sum(), (breaches.rows >= self.table.start).sum()
                self.rules.append(ListedRule(source, rule.text, int(rows), int(rows - broken)))
                self.listed.append(rule)
        for rule, breaches in judged:
            for name, mask in breaches.confirmed.items():
                self.sound[name] |= mask
            for suspect in breaches.suspects:
                rows = np.array([row for row, flag in self.flags[suspect.column].items() if not flag.exact], int)
                rows = np.setdiff1d(rows, breaches.rows)  # It has had its say on those, and a tie is still a tie.
                if len(rows) and (values := rule.implied(self.table, suspect.column, rows)) is not None:
                    self._correct(suspect.column, rows[pd.notna(values)], values[pd.notna(values)])
            derived, determined = self.table.derived.union(rule.derives), {**rule.determines, **self.table.determined}
            self.table = replace(self.table, derived=derived, determined=determined)

    def enter(self, source: str, rows: Array, prior: Array | float, suspect: Suspect, in_a_sound_row: Array) -> None:
        """For held-out predictions, which belong to these very rows and so make no rule."""
        self._flag(source, suspect, rows, self._proba(rows, prior, suspect) * in_a_sound_row)

    def estimate(self, name: Any, values: Array) -> None:
        """Give each flagged cell of a column that has no expected value the one for its row."""
        flags = self.flags[name]
        if rows := [row for row, flag in flags.items() if flag.expected is None]:
            for row, expected in zip(rows, self.table[name].written(values[rows]), strict=True):
                flags[row] = flags[row]._replace(expected=expected)

    def _by_column(self, dtype: type) -> dict[Any, Array]:
        return defaultdict(lambda: np.zeros(len(self.table), dtype))

    def _standing(self, judged: list[Breaches]) -> dict[Any, Array]:
        """For each cell, the rules that it could have broken, less those that confirm it."""
        standing = self._by_column(np.float32)
        for breaches in judged:
            for suspect in breaches.suspects:
                standing[suspect.column][breaches.rows] += breaches.prior * np.isfinite(suspect.weight)
            for name, mask in breaches.confirmed.items():
                standing[name] -= mask
        return standing

    def _blame(
        self, source: str, breaches: Breaches, standing: Mapping[Any, Array], blamed: Mapping[Any, Array]
    ) -> int:
        """One cell for each broken row, unless another rule has blamed one that explains it. Returns the flags."""
        rows, suspects = breaches.rows, breaches.suspects
        self.notes += breaches.notes
        if not suspects:
            return 0
        scores = np.array(
            [
                one.weight + _LOG_ODDS_A_RULE * (standing[one.column][rows] - self.sound[one.column][rows])
                for one in suspects
            ]
        )
        explains = np.array([blamed[one.column][rows] for one in suspects]) & np.isfinite(scores)
        chosen, found = np.where(explains.any(0), explains.argmax(0), scores.argmax(0)), 0
        for at, suspect in enumerate(suspects):
            blamed[suspect.column][rows] |= (chosen == at) & (np.asarray(breaches.prior) > FLAGGED_ABOVE)
            proba = 1.0 if source == STATED else self._proba(rows, breaches.prior, suspect)
            found += self._flag(source, suspect, rows, (chosen == at) * proba)
        return found

    def _proba(self, rows: Array, prior: Array | float, suspect: Suspect) -> Array:
        most = MOST_IF_SURPRISING + (MOST_IF_EVIDENT - MOST_IF_SURPRISING) * suspect.evident
        return posterior_proba(prior, suspect.log_ratio) * most * ~self.sound[suspect.column][rows]

    def _flag(self, source: str, suspect: Suspect, rows: Array, proba: Array) -> int:
        """A cell keeps its first flag, unless a later one brings a correction that the first lacked."""
        column, flags = self.table[suspect.column], self.flags[suspect.column]
        known = self.proba.setdefault(column.name, np.zeros(len(self.table)))
        known[rows] = np.maximum(known[rows], proba)
        if not len(places := np.flatnonzero(proba > FLAGGED_ABOVE)):
            return 0
        nothing = column.values_of(np.full(len(places), -1))
        values = nothing if suspect.expected is None else suspect.expected[places]
        exact = np.broadcast_to(suspect.exact, len(rows))[places] & pd.notna(values)
        new = np.zeros(len(places), bool)
        for at, (row, expected) in enumerate(zip(rows[places].tolist(), column.written(values), strict=True)):
            if row not in flags or (exact[at] and not flags[row].exact):
                flags[row], new[at] = Flag(source, suspect.reason(int(places[at])), expected, bool(exact[at])), True
        self.table = self.table.repaired(column.name, rows[places][new], np.where(exact, values, nothing)[new])
        return int(new.sum())

    def _correct(self, name: Any, rows: Array, values: Array) -> None:
        flags = self.flags[name]
        for row, expected in zip(rows.tolist(), self.table[name].written(values), strict=True):
            flags[row] = flags[row]._replace(expected=expected, exact=True)
        self.table = self.table.repaired(name, rows, values)

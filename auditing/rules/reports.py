"""Rows that are several sources' reports of the same facts, such as web sites' times for one flight.

Such a row has no content of its own: all but its source and its number mostly repeats other rows. Then every
disagreement is someone's error, however many there are.

    true value ~ one of those reported
    report     = the true value with its source's accuracy, or else one of a few wrong ones
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import said
from inlier.auditing.rules.dependencies import tally_of, what_others_say
from inlier.auditing.rules.dependency_search import agreement, shuffled_codes
from inlier.models.aliases import Array

_MOST_FACTS, _MOST_SOURCES, _LEAST_REPORTS = 30, 200, 4
_OVER_CHANCE, _LEAST_AGREEMENT, _BEST_AGREEMENT = 8, 0.25, 0.7
_WRONG_VALUES = 3
_EM_STEPS = 10


def learn_reports(table: Table) -> list[Rule]:
    if len(fields := list(table.fields.values())) < 4:
        return []
    codes = shuffled_codes(table)
    distinct = [len(np.unique(column[column >= 0])) for column in codes.T]
    content = [at for at, count in enumerate(distinct) if 1 < count < 0.95 * len(codes)]
    if not 4 <= len(content) <= _MOST_FACTS:
        return []
    names = [at for at in content if fields[at].kind in ("category", "code", "identifier")]
    for thing in (at for at in names if distinct[at] * _LEAST_REPORTS <= len(codes)):
        if not (found := agreement(codes[:, thing], codes)):
            continue
        agree = 1 - found.differ
        facts = [at for at in content if agree[at] >= max(_LEAST_AGREEMENT, _OVER_CHANCE * (1 - found.by_chance[at]))]
        rest = [at for at in content if at not in facts and at != thing and agree[at] < _BEST_AGREEMENT]
        facts = [at for at in facts if at != thing]
        if len(rest) != 1 or len(facts) < 2 or agree[facts].max() < _BEST_AGREEMENT:
            continue
        source, once = rest[0], len(np.unique(codes[:, [thing, rest[0]]], axis=0)) >= 0.98 * len(codes)
        # Numbered sources, such as the waves of a survey, are times at which the facts may have changed.
        worded = all(not str(level)[-1:].isdigit() for level in fields[source].levels[:_MOST_SOURCES])
        if source in names and once and worded and _LEAST_REPORTS <= distinct[source] <= _MOST_SOURCES:
            columns = [fields[at] for at in facts]
            weight = _independence(fields[thing], fields[source], columns)
            return [Reports(column.name, fields[thing].name, fields[source].name, weight) for column in columns]
    return []


def _independence(thing: Field, source: Field, facts: list[Field]) -> Array:
    """Each source's weight. Those that copy each other share one vote."""
    sources = len(source.levels) + 1
    same, both = np.zeros((2, sources, sources))
    rows = np.flatnonzero((thing.codes >= 0) & (thing.codes < 500))
    for column in facts:
        told = np.full((sources, 500), -1)
        told[source.codes[rows], thing.codes[rows]] = column.codes[rows]
        present = (told[:, None] >= 0) & (told >= 0)
        # Only where there is a dispute does agreement show copying.
        present &= np.where(told >= 0, told, told.max(0)).min(0) != told.max(0)
        same += ((told[:, None] == told) & present).sum(2)
        both += present.sum(2)
    copies = (same >= 0.95 * both) & (both >= 20)
    return 1 / np.maximum(copies.sum(1), 1)


@dataclass(frozen=True)
class Reports(Rule):
    source = "reports"
    column: Any
    thing: Any
    reporter: Any
    weight: Array

    @property
    def text(self) -> str:
        return f"each {said(self.reporter)} reports the same {said(self.column)} for one {said(self.thing)}"

    @property
    def determines(self) -> Mapping[Any, Any]:
        return {self.column: self.thing}

    def judge(self, table: Table) -> Breaches:
        column, thing, weight = table[self.column], table[self.thing], self.weight
        rows, tally = tally_of(table, thing, column)
        who, pair = table[self.reporter].codes[rows] % len(weight), tally.of_row
        true = tally.count / np.maximum(tally.size[tally.group], 1)
        for _ in range(_EM_STEPS):
            accuracy = (np.bincount(who, true[pair], len(weight)) + 2) / (np.bincount(who, minlength=len(weight)) + 4)
            vote = weight * np.log(_WRONG_VALUES * accuracy / (1 - accuracy)).clip(0)
            score = np.bincount(pair, vote[who])
            true = np.exp(score - np.logaddexp.reduceat(score, tally.firsts)[tally.group])
        best = np.lexsort((-true, tally.group))[tally.firsts][tally.group[pair]]
        others, lost = tally.size[tally.group[pair]] - (tally.count[pair] > 0), np.flatnonzero(best != pair)

        def reason(at: int) -> str:
            winner = best[lost[at]]
            usual = column.level(tally.value[winner])
            return what_others_say(thing, rows[lost[at]], int(tally.count[winner]), int(others[lost[at]]), usual)

        applies, won = np.zeros((2, len(table)), bool)
        suspect = Suspect(self.column, reason, column.values_of(tally.value[best[lost]]))
        applies[rows], won[rows] = True, best == pair
        return Breaches(applies, rows[lost], 1 - true[pair[lost]], [suspect], {self.column: won})

"""Rows that are several sources' reports of the same facts, such as web sites' times for one flight.

Such a row has no content of its own: all but its source and its number mostly repeats other rows. Then every
disagreement is someone's error, however many there are.

    true value ~ one of those reported
    report     = the true value with its source's accuracy, or else one of a few wrong ones
"""

import numpy as np

from inlier.auditing.core.ledger import Field, Ledger, Rule, put_codes
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.dependencies import tally_of, what_others_say
from inlier.auditing.rules.dependency_search import agreement
from inlier.models.aliases import Array

SOURCE = "reports"
_MOST_FACTS, _MOST_SOURCES, _LEAST_REPORTS = 30, 200, 4
_OVER_CHANCE, _LEAST_AGREEMENT, _BEST_AGREEMENT = 8, 0.25, 0.7
_WRONG_VALUES = 3
_EM_STEPS = 10


def check_reports(ledger: Ledger, codes: Array) -> list[Field]:
    """Returns the columns that were judged so. `codes` are those of shuffled rows."""
    distinct = [len(np.unique(column[column >= 0])) for column in codes.T]
    content = [at for at, count in enumerate(distinct) if 1 < count < 0.95 * len(codes)]
    if not 4 <= len(content) <= _MOST_FACTS:
        return []
    names = [at for at in content if ledger.fields[at].kind in ("category", "code", "identifier")]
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
        worded = all(not str(level)[-1:].isdigit() for level in ledger.fields[source].levels[:_MOST_SOURCES])
        if source in names and once and worded and _LEAST_REPORTS <= distinct[source] <= _MOST_SOURCES:
            columns = [ledger.fields[at] for at in facts]
            weight = _independence(ledger.fields[thing], ledger.fields[source], columns)
            for column in columns:
                _judge_fact(ledger, ledger.fields[thing], ledger.fields[source], column, weight)
            return columns
    return []


def _independence(thing: Field, source: Field, facts: list[Field]) -> Array:
    """Each source's weight. Those that copy each other share one vote."""
    sources = len(source.levels) + 1
    same, both = np.zeros((2, sources, sources))
    rows = np.flatnonzero((thing.codes >= 0) & (thing.codes < 500))
    for column in facts:
        said = np.full((sources, 500), -1)
        said[source.codes[rows], thing.codes[rows]] = column.codes[rows]
        present = (said[:, None] >= 0) & (said >= 0)
        # Only where there is a dispute does agreement show copying.
        present &= np.where(said >= 0, said, said.max(0)).min(0) != said.max(0)
        same += ((said[:, None] == said) & present).sum(2)
        both += present.sum(2)
    copies = (same >= SETTINGS.most_copied * both) & (both >= 20)
    return 1 / np.maximum(copies.sum(1), 1)


def _judge_fact(ledger: Ledger, thing: Field, source: Field, column: Field, weight: Array) -> None:
    rows, tally = tally_of(ledger, thing, column)
    who, pair = source.codes[rows] % len(weight), tally.of_row
    true = tally.count / np.maximum(tally.size[tally.group], 1)
    for _ in range(_EM_STEPS):
        accuracy = (np.bincount(who, true[pair], len(weight)) + 2) / (np.bincount(who, minlength=len(weight)) + 4)
        vote = weight * np.log(_WRONG_VALUES * accuracy / (1 - accuracy)).clip(0)
        score = np.bincount(pair, vote[who])
        true = np.exp(score - np.logaddexp.reduceat(score, tally.firsts)[tally.group])
    best = np.lexsort((-true, tally.group))[tally.firsts][tally.group[pair]]
    others = tally.size[tally.group[pair]] - (tally.count[pair] > 0)

    def explain(at: int) -> tuple[object, str]:
        code = tally.value[best[at]]
        if best[at] == pair[at]:
            return None, f"the sources that report on {thing} {thing.level(thing.codes[rows[at]])} disagree widely"
        reason = what_others_say(thing, rows[at], int(tally.count[best[at]]), int(others[at]), column.level(code))
        return column.levels[code], reason

    new = ledger.blame(column, rows, SETTINGS.groups_that_follow * (1 - true[pair]), SOURCE, explain)
    put_codes(column, rows[new], tally.value[best[new]])
    ledger.determined[column] = thing
    text = f"each {source} reports the same {column} for one {thing}"
    ledger.rules.append(Rule(SOURCE, text, len(rows), int((best == pair).sum())))

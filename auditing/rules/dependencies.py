"""The rule that one column determines another: a good cell has its group's value."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from inlier.auditing.core.ledger import MEASURES, Field, Ledger, Rule, named, put_codes
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.dependency_search import Dependency, is_spelt
from inlier.auditing.rules.tallies import GroupTally
from inlier.models.aliases import Array

SOURCE = "dependency"
_LEAST_EXCUSED, _MOST_THIRDS = 4, 30


class Breach(NamedTuple):
    """A row that disagrees with its group."""

    rule: Dependency
    proba: float
    is_typo: bool
    usual: int
    agreeing: int
    others: int


def check_dependencies(ledger: Ledger, dependencies: list[Dependency]) -> None:
    """Each cell is judged by the best rule under which other rows share its determinant's value."""
    breaches: dict[int, list[Breach]] = defaultdict(list)
    judged: dict[Field, Array] = {}
    for rule in dependencies:
        is_best = rule.dependent not in judged
        done = judged.setdefault(rule.dependent, np.zeros(len(ledger.learned), bool))
        rows, obeying, found = _apply(ledger, rule, done)
        for row, breach in found.items():
            breaches[row].append(breach)
        if is_best or any(breach.proba > SETTINGS.flagged_above for breach in found.values()):
            ledger.rules.append(Rule(SOURCE, f"{rule.determinant} determines {rule.dependent}", rows, obeying))
        if is_best:
            ledger.determined[rule.dependent] = rule.determinant
        ledger.judge(rule.dependent)
    blamed: dict[Field, list[tuple[int, float, int, str]]] = defaultdict(list)
    for row, in_row in breaches.items():
        for column, *flag in _culprits(ledger, row, in_row):
            blamed[column].append((row, *flag))  # type: ignore[arg-type]
    for column, cells in blamed.items():
        _enter(ledger, column, cells)


def _enter(ledger: Ledger, column: Field, cells: list[tuple[int, float, int, str]]) -> None:
    rows, proba, codes = (np.array([cell[part] for cell in cells]) for part in range(3))
    levels = [*column.levels, None]
    new = ledger.blame(column, rows, proba, SOURCE, lambda at: (levels[codes[at]], cells[at][3]))
    put_codes(column, rows[new], codes[new])


def tally_of(ledger: Ledger, groups: Field, values: Field) -> tuple[Array, GroupTally]:
    """The rows that have both cells. Where a group has trusted rows, only those vote."""
    rows = np.flatnonzero((groups.codes >= 0) & (values.codes >= 0))
    codes, learned = groups.codes[rows], ledger.learned[rows]
    votes = learned | (np.bincount(codes, learned)[codes] == 0)
    return rows, GroupTally(codes, values.codes[rows], votes)


def _apply(ledger: Ledger, rule: Dependency, done: Array) -> tuple[int, int, dict[int, Breach]]:
    rows, tally = tally_of(ledger, rule.determinant, rule.dependent)
    wrong = rule.proba * tally.wrong(rule.rate)
    typos = tally.typos(rule.dependent.levels) & is_spelt(rule.dependent)
    # A typo is an error under a tendency too, unless it only happens to look like one.
    alike = SETTINGS.slips_if_distinct[2] / SETTINGS.slips_if_misspelt[2]
    wrong = np.where(typos, 1 - (1 - wrong) * alike, wrong)
    pair, group = tally.of_row, tally.group[tally.of_row]
    voted = tally.count[pair] > 0
    others, exception = tally.size[group] - voted, tally.is_exception[pair]
    breaches, exception = {}, exception & ~_excused(ledger, rule, rows, exception)
    for at in np.flatnonzero(exception & ~done[rows]):
        top = tally.top[group[at]]
        breaches[int(rows[at])] = Breach(
            rule, wrong[pair[at]], typos[pair[at]], tally.value[top], int(tally.count[top]), int(others[at])
        )
    done[rows[(others > 1) | (exception & typos[pair])]] = True
    return int((others > 0).sum()), int(((others > 0) & ~exception).sum()), breaches


def _excused(ledger: Ledger, rule: Dependency, rows: Array, exception: Array) -> Array:
    """Exceptions that fill a level of a third column follow a finer rule, as one state's hospitals have its codes."""
    excused = np.zeros(len(rows), bool)
    thirds = [one for one in ledger.of_kind("category", "code", "identifier", "date") if one not in rule[:2]]
    for third in thirds[:_MOST_THIRDS] if exception.sum() >= _LEAST_EXCUSED else ():
        codes = third.codes[rows] + 1
        sizes, broken = np.bincount(codes), np.bincount(codes, exception)
        excused |= ((broken >= _LEAST_EXCUSED) & (broken >= 0.8 * sizes))[codes] & (codes > 0)
    return excused


def _culprits(ledger: Ledger, row: int, breaches: list[Breach]) -> list[tuple[Field, float, int, str]]:
    """The fewest cells that account for a row's breaches. A wrong determinant breaks all its rules at once."""
    culprits = []
    while breaches:
        weight: Counter[Field] = Counter()
        for breach in breaches:
            weight[breach.rule.dependent] += (1 + 10 * breach.is_typo) * breach.proba * 1.01  # type: ignore[assignment]
            weight[breach.rule.determinant] += breach.proba * (not breach.is_typo)  # type: ignore[assignment]
        column = max(weight, key=lambda one: (round(weight[one], 2), one is not ledger.group))
        own = [breach for breach in breaches if breach.rule.dependent is column]
        caused = [breach for breach in breaches if breach.rule.determinant is column and not breach.is_typo]
        if own:
            breach = max(own, key=lambda one: one.proba)
            usual = column.level(breach.usual)
            reason = what_others_say(breach.rule.determinant, row, breach.agreeing, breach.others, usual)
            culprits.append((column, breach.proba, breach.usual, reason))
        elif column.kind not in MEASURES:  # Two things can have one size.
            columns = named([breach.rule.dependent for breach in caused])
            reason = f"the other rows with {column} {column.level(column.codes[row])} differ from this one in {columns}"
            culprits.append((column, max(breach.proba for breach in caused), -1, reason))
        breaches = [breach for breach in breaches if all(breach is not one for one in own + caused)]
    return culprits


def what_others_say(determinant: Field, row: int, agreeing: int, others: int, value: str) -> str:
    whose = f"with {determinant} {determinant.level(determinant.codes[row])}"
    if others == 1:
        return f"the other row {whose} says {value}"
    return f"{'' if agreeing >= others else f'{agreeing:,} of '}the other {others:,} rows {whose} say {value}"

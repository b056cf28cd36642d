"""Find the pairs of columns in which one determines the other."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.patterns import LOG_ODDS_AGAINST_A_RULE
from inlier.auditing.core.rule import Rule
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.rules.dependencies import SPELT, Dependency
from inlier.auditing.rules.tallies import MOST_TYPOS, GroupTally
from inlier.models.aliases import Array

_MOST_PAIRS, _LEAST_PAIRS, _LEAST_GROUPS = 1_500, 8, 3
_MOST_ROWS, _MOST_SEARCHED = 5_000, 50_000
_MOST_DETERMINANTS = 3
"""Tried for each column, which bounds the search."""
_PRIOR, _PRIOR_FOR_A_THING = 0.5, 0.9
"""That a pattern is a rule, and not a tendency. A patient, a firm or the like does have fixed attributes."""


class Agreement(NamedTuple):
    """For each column: how often two rows of one group differ in it, how often any two do, and the pairs compared."""

    differ: Array
    by_chance: Array
    pairs: Array


def agreement(groups: Array, codes: Array) -> Agreement | None:
    """From random pairs of rows that share a group. None if there are too few."""
    order = np.argsort(groups, kind="stable")
    together = np.flatnonzero((groups[order][1:] == groups[order][:-1]) & (groups[order][1:] >= 0))
    if len(together) < _LEAST_PAIRS or len(np.unique(groups[order[together]])) < _LEAST_GROUPS:
        return None
    together = together[:: -(-len(together) // _MOST_PAIRS)]
    first, second = codes[order[together]], codes[order[together + 1]]
    shares = []
    for other in second[np.random.default_rng(0).permutation(len(second))], second:
        both = (first >= 0) & (other >= 0)
        shares.append(((first != other) & both).sum(0) / np.maximum(both.sum(0), 1))
    return Agreement(shares[1], shares[0], both.sum(0))


def shuffled_codes(table: Table) -> Array:
    """A table of the codes of rows to learn from, in random order. Repeated rows would agree in everything."""
    rows = table.sample(_MOST_SEARCHED)
    rows = np.random.default_rng(0).permutation(rows[table.distinct[rows]])
    return np.column_stack([column.codes[rows] for column in table.fields.values()])


def determinants_in(table: Table) -> list[Field]:
    """A measure names nothing, but whole numbers may, whatever they look like."""
    names = table.of_kind(*SPELT, "date", "count", "levels")
    return [one for one in table.fields.values() if (one in names or one is table.group) and np.ptp(one.codes)]


def learn_dependencies(table: Table) -> list[Rule]:
    """The best for each dependent column first."""
    if not table.fields:
        return []
    fields, codes = list(table.fields.values()), shuffled_codes(table)
    rows = np.flatnonzero(table.distinct & table.learned)
    agreements: dict[Field, Agreement] = {}
    for determinant in (one for one in determinants_in(table) if one.name not in table.determined):
        groups = codes[:, fields.index(determinant)]
        if found := agreement(groups, codes):
            agreements[determinant] = found
    tried, dependencies = len(fields) * len(agreements), []
    for place, dependent in enumerate(fields):
        ranked = sorted(
            (determinant is not table.group, -found.pairs[place] * (1 - 3 * found.differ[place]), at, determinant)
            for at, (determinant, found) in enumerate(agreements.items())
            if determinant is not dependent
            and dependent.name not in {*table.derived, *table.determined}
            and (dependent.kind != "label" or determinant is table.group)
            and found.pairs[place] >= _LEAST_PAIRS
            and found.differ[place] < 0.3 * found.by_chance[place]
        )
        for *_, determinant in ranked[:_MOST_DETERMINANTS]:
            prior = _PRIOR_FOR_A_THING if determinant is table.group else _PRIOR
            if determinant.kind in MEASURES:  # Two things can have one size by chance, and one name hardly.
                prior /= 4
            dependencies += _tested(determinant, dependent, rows, prior, np.log(tried))
    # What determines several columns names a thing, and then a nearly constant column is likely its attribute too.
    heads, fixed = [one.determinant for one in dependencies], {one.dependent for one in dependencies}
    things = sorted((one for one in agreements if heads.count(one.name) >= 2), key=lambda one: -heads.count(one.name))
    for place, dependent in enumerate(fields):
        if dependent.kind in SPELT and dependent.name not in {*fixed, *table.derived, *table.determined}:
            for thing in things[:_MOST_DETERMINANTS]:
                if thing is not dependent and 0 < agreements[thing].differ[place] < 0.3:
                    dependencies += _tested(thing, dependent, rows, _PRIOR_FOR_A_THING, None)
    dependencies.sort(key=lambda one: (table[one.determinant] is not table.group, -round(one.holds, 1)))
    return [
        replace(rule, better=tuple(one.determinant for one in dependencies[:at] if one.dependent == rule.dependent))
        for at, rule in enumerate(dependencies)
    ]


def _tested(
    determinant: Field, dependent: Field, rows: Array, prior: float, log_tried: float | None
) -> list[Dependency]:
    """Without `log_tried`, the columns are already known to be related."""
    groups, values = determinant.codes[rows], dependent.codes[rows]
    kept = (groups >= 0) & (values >= 0)
    groups, values = groups[kept], values[kept]
    sizes = np.bincount(groups)
    # Whole groups, in random order, and none so large that it crowds out the others.
    room = np.where(sizes > 1, np.minimum(sizes, 200), 0)
    order = np.random.default_rng(0).permutation(len(sizes))
    room[order[np.cumsum(room[order]) > _MOST_ROWS]] = 0
    kept = np.random.default_rng(0).random(len(groups)) * sizes[groups] < room[groups]
    if (room > 0).sum() < _LEAST_GROUPS:
        return []
    groups, values = groups[kept], values[kept]
    tally, typo_share = GroupTally(groups, values), 0.0
    if dependent.kind in SPELT:
        typos = tally.typos(dependent.levels)[tally.of_row]
        if (typo_share := typos.mean()) > MOST_TYPOS:
            return []
        tally = GroupTally(groups, np.where(typos, tally.value[tally.top[tally.group[tally.of_row]]], values))
    support = tally.support()
    if log_tried is None:
        related = typo_share > 0 and not tally.is_exception.any()
    else:
        related = support.log_rule > log_tried + LOG_ODDS_AGAINST_A_RULE
    proba = float(posterior_proba(prior, support.log_rule - support.log_tendency))
    holds = related and proba > FLAGGED_ABOVE
    return [Dependency(determinant.name, dependent.name, proba, support.rate)] if holds else []

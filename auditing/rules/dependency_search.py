"""Find the pairs of columns in which one determines the other."""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import MEASURES, Field, Ledger
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.tallies import GroupTally
from inlier.models.aliases import Array

_MOST_PAIRS, _LEAST_PAIRS, _LEAST_GROUPS = 1_500, 8, 3
_MOST_ROWS, _MOST_SEARCHED = 5_000, 50_000
_MOST_DETERMINANTS = 3
"""Tried for each column, which bounds the search."""
_SPELT = ("category", "code", "identifier", "text")


class Dependency(NamedTuple):
    determinant: Field
    dependent: Field
    proba: float
    """That it is a rule, and not a tendency."""
    rate: float


class Agreement(NamedTuple):
    """For each column: how often two rows of one group differ in it, how often any two do, and the pairs compared."""

    differ: Array
    by_chance: Array
    pairs: Array


def is_spelt(column: Field) -> bool:
    return column.kind in _SPELT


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


def shuffled_codes(ledger: Ledger, distinct: Array) -> Array:
    """A table of the codes of rows to learn from, in random order. Repeated rows would agree in everything."""
    rows = ledger.sample(_MOST_SEARCHED)
    rows = np.random.default_rng(0).permutation(rows[distinct[rows]])
    return np.column_stack([column.codes[rows] for column in ledger.fields])


def find_dependencies(ledger: Ledger, codes: Array, determinants: list[Field], distinct: Array) -> list[Dependency]:
    """Those that hold, the best for each dependent column first."""
    fields, rows = ledger.fields, np.flatnonzero(distinct & ledger.learned)
    agreements: dict[Field, Agreement] = {}
    for determinant in determinants:
        groups = codes[:, fields.index(determinant)]
        if found := agreement(groups, codes):
            agreements[determinant] = found
    tried, dependencies = len(fields) * len(agreements), []
    for place, dependent in enumerate(fields):
        ranked = sorted(
            (determinant is not ledger.group, -found.pairs[place] * (1 - 3 * found.differ[place]), at, determinant)
            for at, (determinant, found) in enumerate(agreements.items())
            if determinant is not dependent
            and (dependent.kind != "label" or determinant is ledger.group)
            and found.pairs[place] >= _LEAST_PAIRS
            and found.differ[place] < 0.3 * found.by_chance[place]
        )
        for *_, determinant in ranked[:_MOST_DETERMINANTS]:
            prior = SETTINGS.entity_rule_prior if determinant is ledger.group else SETTINGS.rule_prior
            if determinant.kind in MEASURES:  # Two things can have one size by chance, and one name hardly.
                prior /= 4
            dependencies += _tested(determinant, dependent, rows, prior, np.log(tried))
    # What determines several columns names a thing, and then a nearly constant column is likely its attribute too.
    heads = [dependency.determinant for dependency in dependencies]
    entities = sorted((one for one in agreements if heads.count(one) >= 2), key=heads.count, reverse=True)
    for place, dependent in enumerate(fields):
        if is_spelt(dependent) and all(dependency.dependent is not dependent for dependency in dependencies):
            for entity in entities[:_MOST_DETERMINANTS]:
                if entity is not dependent and 0 < agreements[entity].differ[place] < 0.3:
                    dependencies += _tested(entity, dependent, rows, SETTINGS.entity_rule_prior, None)
    return sorted(dependencies, key=lambda one: (one.determinant is not ledger.group, -round(one.proba, 1)))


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
    if is_spelt(dependent):
        typos = tally.typos(dependent.levels)[tally.of_row]
        if (typo_share := typos.mean()) > SETTINGS.most_typos:
            return []
        tally = GroupTally(groups, np.where(typos, tally.value[tally.top[tally.group[tally.of_row]]], values))
    support = tally.support()
    if log_tried is None:
        related = typo_share > 0 and not tally.is_exception.any()
    else:
        related = support.log_rule > log_tried + SETTINGS.log_odds_against_a_rule
    proba = float(posterior_proba(prior, support.log_rule - support.log_tendency))
    holds = related and proba > SETTINGS.flagged_above
    return [Dependency(determinant, dependent, proba, support.rate)] if holds else []

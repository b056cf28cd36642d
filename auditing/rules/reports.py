"""Rows that are several sources' reports of the same facts, such as web sites' times for one flight.

Such a row has no content of its own: all but its source and its number mostly repeats other rows. Then every
disagreement is someone's error, however many there are. `Crowd`'s model says whose: the facts are its items,
the sources its raters, and those that copy each other its blocs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import said
from inlier.auditing.rules.dependencies import tally_of, what_others_say
from inlier.auditing.rules.dependency_search import agreement, shuffled_codes
from inlier.auditing.rules.tallies import GroupTally
from inlier.inference.crowd.answers import item_proba
from inlier.inference.crowd.modes import best_mode
from inlier.models.aliases import Array, Params
from inlier.models.crowd.story import Blocs, CrowdPosterior, CrowdStory
from inlier.models.crowd.votes import Votes

_MOST_FACTS, _MOST_SOURCES, _LEAST_REPORTS = 30, 200, 4
_OVER_CHANCE, _LEAST_AGREEMENT, _BEST_AGREEMENT = 8, 0.25, 0.7
_CONTENDERS = 3
"""A fact's commonest values are its classes. With more, two sources would hardly ever be wrong alike by chance."""
_MOST_ITEMS, _LEAST_DISPUTES, _COPIED = 2_000, 20, 0.75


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
            crowd = _fit([_votes(table, fields[at], fields[thing], fields[source])[-1] for at in facts])
            return [Reports(fields[at].name, fields[thing].name, fields[source].name, *crowd) for at in facts]
    return []


def _votes(table: Table, column: Field, thing: Field, source: Field) -> tuple[Array, GroupTally, Array, Votes]:
    """The rows that report, their tally, each value's rank within its fact, and the votes for the contenders."""
    rows, tally = tally_of(table, thing, column)
    pair, who, items = tally.of_row, source.codes[rows], len(tally.size)
    # Values that tie go by how often their sources agree with others.
    agreeing = np.bincount(who + 1, tally.count[pair] > 1) / np.bincount(who + 1).clip(1)
    rank = np.lexsort((-np.bincount(pair, agreeing[who + 1]), -tally.count, tally.group)).argsort()
    rank -= tally.firsts[tally.group]
    item, label = tally.group[pair], rank[pair]
    trusted = table.learned[rows] | (np.bincount(item, table.learned[rows])[item] == 0)
    votes = Votes(item, who, label, len(source.levels), np.full(items, -1), np.full((items, _CONTENDERS), np.nan))
    return rows, tally, rank, votes.where(trusted & (who >= 0) & (label < _CONTENDERS))


def _fit(by_column: list[Votes]) -> tuple[CrowdStory, Params]:
    """A source is as good on one column as on another. A class means something else in each fact, so has no effects."""
    some = [votes.on(np.arange(min(votes.n_items, _MOST_ITEMS // len(by_column)))) for votes in by_column]
    some = [replace(votes, item=votes.item * len(some) + at) for at, votes in enumerate(some)]
    item, rater, label = np.concatenate([(votes.item, votes.rater, votes.label) for votes in some], axis=1)
    unknown = np.full(item.max() + 1, -1), np.full((item.max() + 1, _CONTENDERS), np.nan)
    votes = Votes(item, rater, label, some[0].n_raters, *unknown)
    story = CrowdStory.default(votes, "nominal", _copying(votes))
    by_class = [name for name, effect in story.effects.items() if {"class", "given"} & set(effect.dims)]
    pinned = {name: story.effects[name]._replace(sd=1e-3, mean=0.0) for name in by_class}
    story = replace(story, effects={**story.effects, **pinned})
    posterior = CrowdPosterior(votes, story)
    return story, posterior.params(best_mode(posterior, rough=True).point)


def _copying(votes: Votes) -> Blocs:
    """The sources that mostly agree where others do not. `Crowd`'s own search would take ten audits' time."""
    disputed = votes.on(np.flatnonzero((votes.tally > 0).sum(1) > 1)).matrix
    together = (disputed.T @ disputed).toarray().reshape(2 * (votes.n_raters, _CONTENDERS))
    same, both = np.einsum("rcsc->rs", together), together.sum((1, 3))
    differ = np.where(both >= _LEAST_DISPUTES, 1 - same / both.clip(1), 1)
    bloc = fcluster(linkage(squareform(differ, checks=False), "average"), 1 - _COPIED, "distance")
    return [np.flatnonzero(bloc == one).tolist() for one in np.flatnonzero(np.bincount(bloc) > 1)]


@dataclass(frozen=True)
class Reports(Rule):
    source = "reports"
    column: Any
    thing: Any
    reporter: Any
    story: CrowdStory
    params: Params

    @property
    def text(self) -> str:
        return f"each {said(self.reporter)} reports the same {said(self.column)} for one {said(self.thing)}"

    @property
    def determines(self) -> Mapping[Any, Any]:
        return {self.column: self.thing}

    def judge(self, table: Table) -> Breaches:
        column, thing = table[self.column], table[self.thing]
        rows, tally, rank, votes = _votes(table, column, thing, table[self.reporter])
        by_rank, pair = item_proba(votes, self.story, [self.params]), tally.of_row
        true = np.where(rank < _CONTENDERS, by_rank[tally.group, rank % _CONTENDERS], 0)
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

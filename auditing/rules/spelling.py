"""Rare categories that are misspellings of common ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Table
from inlier.auditing.core.unit_names import unit_named
from inlier.auditing.core.words import said
from inlier.models.aliases import Array

TIMES_COMMONER = 5
"""A spelling must be this much commoner than another to be the one that was meant."""
SLIP_REPEATS, _REPEATS_A_CELL = 0.25, 0.003
"""How often one misspelling recurs on average: in however few cells, and for each cell of its word."""
_PRIOR = 0.05
"""That a rare category is a misspelling, before its letters are read. Most are merely rare."""
_IF_MISSPELT, _IF_DISTINCT = (0.4, 0.45, 0.15), (0.0002, 0.012, 0.008)
"""How often a misspelling, and a category of its own, is 0, 1 and 2 slips from a commoner one, case aside."""
_CROWDING = 20.0
"""Where most of many categories are rare, such as towns, they look alike this many times as often."""
_LEAST_COMMON = 5
_MOST_COMMON, _MOST_RARE = 500, 20_000
_LONGEST = 60
_UNIT_PRIOR = 0.95
"""That one unit is meant to have one spelling in a column."""
_NUMBER_AND_UNIT = re.compile(r"([-+]?[\d.,]*\d)(\D{1,20})")


@dataclass(frozen=True)
class OneSpelling(Rule):
    source = "spelling"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        log_ratio, meant = _log_ratios(column.levels, column.sizes)
        rows = np.flatnonzero(np.isfinite(np.append(log_ratio, -np.inf))[column.codes])
        log_ratio, meant = log_ratio[column.codes[rows]], meant[column.codes[rows]]

        def reason(at: int) -> str:
            return f"{column.sizes[meant[at]]:,} rows spell it {column.level(meant[at])}"

        suspects = [Suspect(self.column, reason, column.values_of(meant), log_ratio=log_ratio)]
        return Breaches(column.codes >= 0, rows, _PRIOR, suspects if len(rows) else [])


@dataclass(frozen=True)
class OneUnitSpelling(Rule):
    """That "12 oz" is not also written "12 ounce". Another unit is another thing."""

    source = "spelling"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        found = {code: parts for code, text in enumerate(column.levels) if (parts := _with_unit(text))}
        uses = defaultdict[str, Counter[str]](Counter)
        for code, (number, spelling, unit) in found.items():
            uses[unit][spelling] += int(column.sizes[code]) * (number != "1")
        respelt, agreeing = np.full(len(column.levels) + 1, None), {}
        for code, (number, spelling, unit) in found.items():
            usual, count = uses[unit].most_common(1)[0]
            is_singular = number == "1" and usual.endswith(("s", "feet")) and len(spelling) >= len(usual) - 2
            if spelling != usual and count >= _LEAST_COMMON and not is_singular:
                respelt[code], agreeing[code] = (
                    number + usual,
                    f"{count:,} rows write the unit as in {said(number + usual)}",
                )
        rows = np.flatnonzero(pd.notna(respelt)[column.codes])
        codes = column.codes[rows]
        suspect = Suspect(self.column, lambda at: agreeing[codes[at]], respelt[codes])
        return Breaches(column.codes >= 0, rows, _UNIT_PRIOR, [suspect] if len(rows) else [])


def _with_unit(text: Any) -> tuple[str, str, str] | None:
    """The number, all that follows it, and the unit which that is."""
    found = isinstance(text, str) and _NUMBER_AND_UNIT.fullmatch(text)
    return (found[1], found[2], unit) if found and (unit := unit_named(found[2])) else None


def learn_unit_spellings(table: Table) -> list[Rule]:
    """For columns that are mostly amounts. Elsewhere 12m may be a flat, and 12 M another."""
    worded = [column for column in table.of_kind("category", "code", "identifier") if column.numbers is None]
    samples = {column.name: column.values_of(column.codes[column.codes >= 0][:200]) for column in worded}
    return [
        OneUnitSpelling(name)
        for name, cells in samples.items()
        if 2 * sum(map(bool, map(_with_unit, cells))) > len(cells)
    ]


def learn_spellings(table: Table) -> list[Rule]:
    return [OneSpelling(column.name) for column in table.of_kind("category", "code") if column.numbers is None]


def _bare(text: str) -> str:
    """Without case, spaces or the marks that only join words. Signs such as + and < carry meaning, and stay."""
    return re.sub(r"(?<=[^\W\d])[-_.](?=[^\W\d])|\s|\.$", "", text.casefold())


def _slips(rare: str, common: str) -> int | None:
    """Letters added, dropped, changed, or exchanged with a neighbour. None if these are plainly two words."""
    first, second = _bare(rare), _bare(common)
    if first == second:
        return 0
    # A number, a sign or a lone letter that differs makes another category, as in "grade B", "B+" and "type 2".
    codes = [re.findall(r"\d+|[^\w\s]|\b\w\b", text.casefold()) for text in (rare, common)]
    if codes[0] != codes[1] or not 3 <= len(second) <= _LONGEST:
        return None
    slips = OSA.distance(first, second, score_cutoff=2)
    words = rare.casefold().split(), common.casefold().split()
    if len(words[0]) == len(words[1]):
        changed = [pair for pair in zip(*words, strict=True) if pair[0] != pair[1]]
        if slips == 2 and len(changed) == 1 and len(changed[0][1]) < 6:  # Another word, as East is beside West.
            return None
    if slips == 1:
        return 1 if len(second) >= 4 or set(first) == set(second) else None
    negated = first.endswith(second) or second.endswith(first)
    return 2 if slips == 2 and len(second) >= 8 and not negated else None


def resembled(text: str, known: Sequence[str]) -> int | None:
    """The place of the one known category that `text` is nearest to, if it is within a slip or two."""
    near = sorted((slips, at) for at, other in enumerate(known) if (slips := _slips(text, other)) is not None)
    return near[0][1] if len(near) == 1 or (near and near[0][0] < near[1][0]) else None


def _log_ratio_of_the_count(rare: int, common: int, is_code: bool) -> float:
    """One slip's repeats are geometric, and few. A category's size follows Zipf's law, up to the commoner one's."""
    repeats = SLIP_REPEATS + _REPEATS_A_CELL * common * (not is_code)
    as_slip = (rare - 1) * np.log(repeats) - rare * np.log1p(repeats)
    return float(as_slip + np.log(rare * (np.log(common) + np.euler_gamma)))


def misspelling_proba(levels: Sequence[Any] | Array, counts: Array) -> tuple[Array, Array]:
    """For each category, the probability that it is a misspelling, and the category that was meant."""
    log_ratio, meant = _log_ratios(levels, counts)
    return posterior_proba(_PRIOR, log_ratio), meant


def _log_ratios(levels: Sequence[Any] | Array, counts: Array) -> tuple[Array, Array]:
    log_ratio, resembles = np.full(len(levels), -np.inf), np.arange(len(levels))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_RARE]
    texts = [place for place in commonest if isinstance(levels[place], str) and counts[place]]
    common = [place for place in texts[:_MOST_COMMON] if counts[place] >= _LEAST_COMMON]
    crowded = len(texts) > 30 and 2 * len(common) < len(texts)
    bare = [_bare(levels[place]) for place in texts] if common else []
    distances = cdist(bare, bare[: len(common)], scorer=OSA.distance, score_cutoff=2, dtype=np.int8)
    # Where the common values are themselves a slip apart, as codes are, a rare one is no nearer than they.
    alike = np.abs(np.log(counts[common][:, None] / counts[common])) < np.log(TIMES_COMMONER)
    crowded |= len(common) > 3 and ((distances[: len(common)] == 1) & alike).any(1).mean() > 0.3
    near = distances <= 2
    for rare, others in ((texts[at], np.flatnonzero(near[at])) for at in np.flatnonzero(near.any(1))):
        for other in (common[at] for at in others if counts[common[at]] >= TIMES_COMMONER * counts[rare]):
            if (slips := _slips(levels[rare], levels[other])) is None:
                continue
            ratio = np.log(_IF_MISSPELT[slips] / _IF_DISTINCT[slips])
            # Another case or spacing is one source's habit, as frequent as any category, so its count says nothing.
            if slips:
                # Short codes differ by a letter on purpose, as GasA and GasW do.
                is_code = len(levels[rare]) == len(levels[other]) <= 4 and set(levels[rare]) != set(levels[other])
                ratio += _log_ratio_of_the_count(counts[rare], counts[other], is_code)
                ratio -= crowded * np.log(_CROWDING)
            if ratio > log_ratio[rare]:
                log_ratio[rare], resembles[rare] = ratio, resembles[other]
    return log_ratio, resembles

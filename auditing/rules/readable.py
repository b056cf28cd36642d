"""The rule that a cell of a column of numbers, dates or times of day can be read as one."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import said
from inlier.models.aliases import Array
from inlier.printable import as_text
from inlier.tables.schema import plain, shown

WHAT_IT_HOLDS = {"date": "date", "clock": "time of day", "angle": "angle from 0 to 360"}
_NUMBERS_ONLY_PRIOR = 0.95
"""Few numeric columns admit words, such as "trace", as good values."""
_WORD_SHARE_PRIOR = 0.5, 4.0
"""Beta, of the share of words where they are slips: mostly tiny, but one habit can fill much of a column."""
_END = r"(\d{4}-\d\d-\d\d|\d[\d.,/:]*)"
_SEVERAL = re.compile(rf"{_END}(( ?([-–&]|to|and|or) ?|[,;] ){_END})+")
_BROKEN = re.compile(r"(?i)err|invalid|fail|unknown|undefined|^#|\?")
_LEAST_RANGES, _LEAST_WORDS, _LEAST_WORD_SHARE = 3, 5, 0.05


@dataclass(frozen=True)
class Readable(Rule):
    source = "unreadable"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column, notes = table[self.column], []
        stray = np.isnan(column.x) & (column.codes >= 0)
        if (meant := stray & _are_notation(column, stray)[column.codes]).any():
            pattern = re.sub(r"\d", "9", said(column.levels[column.codes[meant.argmax()]]))
            pattern += " (9 for a digit)" if "9" in pattern else ""
            name = shown(plain(column.name))
            notes.append(f"In {name}, {meant.sum():,} cells like {pattern} seem to be meant, and are not judged.")
        rows, what = np.flatnonzero(stray & ~meant), WHAT_IT_HOLDS.get(column.kind, "number")
        codes = column.codes[rows]
        suspect = Suspect(
            column.name,
            lambda at: f"{said(as_text(column.levels[codes[at]]))} is no {what}, unlike the rest of {column}",
            None if column.readings is None else column.readings[codes],
            log_ratio=_log_ratio(len(rows), int((~np.isnan(column.x)).sum())),
        )
        return Breaches(column.codes >= 0, rows, _NUMBERS_ONLY_PRIOR, [suspect], notes=notes)


def learn_readable(table: Table) -> list[Rule]:
    return [Readable(name) for name, column in table.fields.items() if column.numbers is not None]


def _log_ratio(words: int, numbers: int) -> float:
    """If the words are errors, their share is mostly small. If the column admits words, it is uniform."""
    a, b = _WORD_SHARE_PRIOR
    return betaln(a + words, b + numbers) - betaln(a, b) - betaln(1 + words, 1 + numbers)


def _are_notation(column: Field, among: Array) -> Array:
    """By level. A slip is made once. Recurring ranges and lists, and a word that many cells share, are a habit."""
    found, (codes, counts) = np.zeros(len(column.levels), bool), np.unique(column.codes[among], return_counts=True)
    texts = [as_text(value)[:60] for value in column.levels[codes]]
    several = np.array([bool(_SEVERAL.fullmatch(text)) for text in texts], bool)
    broken = np.array([bool(_BROKEN.search(text)) for text in texts], bool)
    common = counts >= max(_LEAST_WORDS, _LEAST_WORD_SHARE * (column.codes >= 0).sum())
    found[codes] = (several & (counts[several].sum() >= _LEAST_RANGES)) | (common & ~broken)
    return found

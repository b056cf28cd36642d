"""The rules that a cell can be read: as its column's number, date or time of day, or as undamaged text."""

import glob
import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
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
_FEW_LEVELS = 12
_END = r"(\d{4}-\d\d-\d\d|\d[\d.,/:]*)"
_SEVERAL = re.compile(rf"{_END}(( ?([-–&]|to|and|or) ?|[,;] ){_END})+|\d+:\d\d\.\d+")
"""A range, a list, or a stopwatch's minutes and seconds."""
_BROKEN = re.compile(r"(?i)err|invalid|fail|unknown|undefined|^#|\?|\ufffd")
_LEAST_RANGES, _LEAST_WORDS, _LEAST_WORD_SHARE = 3, 5, 0.05
_GARBLED_PRIOR = 0.999
_MOST_ALIKE = 200
"""In another script every word has the same outline, and comparing all with all would be slow."""
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True)
class Readable(Rule):
    source = "unreadable"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column, notes = table[self.column], []
        stray = np.isnan(column.x) & (column.codes >= 0)
        sure = np.ones(len(column.levels), bool) if column.sure_readings is None else column.sure_readings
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
            sure[codes],
            log_ratio=_log_ratio(len(rows), int((~np.isnan(column.x)).sum())),
            evident=len(column.levels) > _FEW_LEVELS,  # Among a few grades, "other" may be one more.
        )
        return Breaches(column.codes >= 0, rows, _NUMBERS_ONLY_PRIOR, [suspect], notes=notes)


@dataclass(frozen=True)
class Intact(Rule):
    """U+FFFD is what a program writes for bytes that it could not decode."""

    source = "unreadable"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column, garbled = table[self.column], _are_garbled(table[self.column])
        whole = defaultdict(list)
        for text in column.levels[~garbled]:
            if isinstance(text, str) and not text.isascii():
                whole[_BEYOND_ASCII.sub("\ufffd", text)].append(text)
        meant = np.full(len(garbled), None)
        for code in np.flatnonzero(garbled):
            text = column.levels[code]
            alike = whole[_BEYOND_ASCII.sub("\ufffd", text)]
            alike = [one for one in alike if _may_be(text, one)] if len(alike) <= _MOST_ALIKE else []
            meant[code] = alike[0] if len(alike) == 1 else None
        rows = np.flatnonzero(np.append(garbled, False)[column.codes])
        reason = "\ufffd stands for a character that was lost when the text was read in the wrong encoding"
        suspect = Suspect(self.column, lambda _: reason, meant[column.codes[rows]])
        return Breaches(column.codes >= 0, rows, _GARBLED_PRIOR, [suspect])


def learn_readable(table: Table) -> list[Rule]:
    rules: list[Rule] = []
    for name, column in table.fields.items():
        if column.numbers is not None:
            rules.append(Readable(name))
        elif _are_garbled(column).any():
            rules.append(Intact(name))
    return rules


def _may_be(garbled: str, whole: str) -> bool:
    return fnmatchcase(whole, re.sub("\ufffd+", "?*", glob.escape(garbled)))


def _are_garbled(column: Field) -> Array:
    return np.array([isinstance(text, str) and "\ufffd" in text for text in column.levels], bool)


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
    return found if column.sure_readings is None else found & ~column.sure_readings

"""The rule that a column's codes have one format, or a few: so many digits here, a letter there."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.patterns import log_ratio_of_a_rule
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import said
from inlier.auditing.rules.spelling import SLIP_REPEATS
from inlier.models.aliases import Array
from inlier.printable import as_text

_LEAST_SHARE = 0.05
"""A format that this share of the distinct codes has is one of the column's own."""
_SLIP_PRIOR = 0.85
"""That a code of an odd format is a slip. Even a strict system has a few special codes."""
_LEAST_CODES, _LEAST_FAMILY, _MOST_FORMATS, _LONGEST = 20, 8, 3, 40
_WORD = "□"
_MARKS = re.compile(r"[\W_]")


def _shared_word(texts: pd.Series) -> str:
    """One that most of the codes have, such as INV. It is part of their format."""
    sample = texts.iloc[:: len(texts) // 500 + 1]
    words = Counter(word for text in sample for word in set(re.findall("[A-Za-z]{2,}", text))).most_common(1)
    return next((word for word, count in words if count >= len(sample) / 2), "")


def _formats(texts: pd.Series, word: str) -> pd.Series:
    """9 for a digit, A for a capital and a for another letter."""
    if word:
        texts = texts.str.replace(word, _WORD, regex=False)
    for pattern, sign in ("[0-9]", "9"), ("[A-Z]", "A"), ("[a-z]", "a"):
        texts = texts.str.replace(pattern, sign, regex=True)
    return texts


def _without_lengths(formats: pd.Series) -> pd.Series:
    for sign in "9Aa":
        formats = formats.str.replace(f"{sign}+", sign + "…", regex=True)
    return formats


def _texts(column: Field) -> pd.Series:
    return pd.Series(list(map(as_text, column.levels)), dtype="string[pyarrow]")


def _uses(table: Table, column: Field) -> Array:
    return np.bincount(column.codes[table.learned & (column.codes >= 0)], minlength=len(column.levels))


@dataclass(frozen=True)
class Format(Rule):
    source = "format"
    column: Any
    usual: tuple[str, ...]
    word: str
    lengths_vary: bool
    holds: float = 1.0

    @property
    def _in_words(self) -> str:
        """As patterns, since an example would give away a good row's account number."""
        patterns = " or ".join(said(one.replace(_WORD, self.word), _LONGEST + len(self.word)) for one in self.usual)
        meanings = {"9": "a digit", "A": "a capital", "a": "a small letter", "…": "any number of them"}
        legend = ", ".join(f"{sign} for {meaning}" for sign, meaning in meanings.items() if sign in "".join(self.usual))
        return f"{patterns} ({legend})" if legend else patterns

    @property
    def text(self) -> str:
        return f"{said(self.column)} is written like {self._in_words}"

    def by_code(self, table: Table) -> tuple[Array, Array, Array]:
        """For each distinct code: whether it is odd, its usual spelling if it has one, and its log ratio as a slip."""
        texts, counts = _texts(table[self.column]), _uses(table, table[self.column])
        formats = _formats(texts, self.word)
        odd = ~(_without_lengths(formats) if self.lengths_vary else formats).isin(self.usual).to_numpy()
        respelt = np.full(len(texts), None)
        if len(self.usual) == 1:
            respelt[odd] = [respelt_like(text, texts[odd.argmin()]) for text in texts[odd]]
        # A slip is seldom made twice, while a true code of another format recurs as the others do.
        repeats = (counts[(counts > 0) & ~odd] > 1).mean() * 0.98 + 0.01
        slips = min(repeats, SLIP_REPEATS / 2)
        log_ratio = np.where(counts > 1, np.log(slips / repeats) - (counts > 2), np.log((1 - slips) / (1 - repeats)))
        # Many codes of one other shape, as a list's headings are, have a format of their own.
        shapes, usual = _without_lengths(formats[odd]), _without_lengths(pd.Series(self.usual))
        family = (shapes.map(shapes.value_counts()) >= _LEAST_FAMILY) & ~shapes.isin(usual)
        log_ratio[odd] -= 5 * family.to_numpy(bool)
        return odd, respelt, np.where(pd.isna(respelt), log_ratio, 2.0)

    def judge(self, table: Table) -> Breaches:
        column, (odd, respelt, log_ratio) = table[self.column], self.by_code(table)
        rows = np.flatnonzero(np.append(odd, False)[column.codes])
        codes, reason = column.codes[rows], f"the other values are written like {self._in_words}"
        expected = respelt[codes] if column.numbers is None else None
        suspect = Suspect(self.column, lambda _: reason, expected, log_ratio=log_ratio[codes])
        return Breaches(column.codes >= 0, rows, self.holds * _SLIP_PRIOR, [suspect])


def learn_formats(table: Table) -> list[Rule]:
    rules = []
    for column in table.of_kind("code", "identifier", "category"):
        if (seen := _uses(table, column) > 0).sum() >= _LEAST_CODES:
            sample = (texts := _texts(column))[seen].iloc[:: len(texts) // 500 + 1]
            if (sample.str.fullmatch(r"[A-Z]{2,4}|.*\d.*") & (sample.str.len() <= _LONGEST)).mean() >= 0.9:
                rules += _tested(table, column, texts, seen)
    return rules


def _usual(formats: pd.Series, seen: Array) -> pd.Index:
    shares = formats[seen].value_counts(normalize=True)
    return shares.index[shares >= _LEAST_SHARE]


def _tested(table: Table, column: Field, texts: pd.Series, seen: Array) -> list[Rule]:
    """The evidence is the distinct codes, so that one which is used often does not make a format."""
    word = _shared_word(texts)
    formats = _formats(texts, word)
    usual = _usual(formats, seen)
    if lengths_vary := _without_lengths(pd.Series(usual)).duplicated().any() or _counts_up(texts, formats, usual):
        formats = _without_lengths(formats)
        usual = _usual(formats, seen)
    if not 0 < len(usual) <= _MOST_FORMATS or (column.kind != "code" and formats.eq("9…").all()):
        return []
    rule = Format(column.name, tuple(usual), word, bool(lengths_vary))
    odd, respelt, as_slips = rule.by_code(table)
    strange = odd & seen & pd.isna(respelt)
    log_ratio = log_ratio_of_a_rule(int(seen.sum()), int(strange.sum())) + as_slips[strange].sum()
    holds = float(posterior_proba(0.5 / len(usual) ** 2, log_ratio))
    return [replace(rule, holds=holds)] if holds > FLAGGED_ABOVE else []


def _counts_up(texts: pd.Series, formats: pd.Series, usual: pd.Index) -> bool:
    """Whether the codes of another length run on from the usual ones, as 1000 does from 999."""
    plain = (_without_lengths(formats) == _without_lengths(pd.Series(usual[:1])).iloc[0]) if len(usual) else None
    if plain is None or formats[plain].nunique() < 2:
        return False
    digits = pd.to_numeric(texts[plain].str.replace(r"\D", "", regex=True).str[:15], errors="coerce").to_numpy(float)
    inside = formats[plain].isin(usual).to_numpy()
    if np.isnan(digits).any():
        return False
    low, high = digits[inside].min(), digits[inside].max()
    if low < 1.2 * 10 ** np.floor(np.log10(max(low, 1))) and (digits < low).mean() > 0.025:
        return True
    spacing = 10 * (high - low) / inside.sum()
    # Random codes reach the edge of their length too, so the others must be as dense there as they are.
    near = Counter(np.sign(digits[~inside & (digits > low - spacing) & (digits < high + spacing)] - low))
    return max(near.values(), default=0) >= min(3, (~inside).sum())


def respelt_like(text: str, example: str) -> str | None:
    """With the example's punctuation and case, if that is all that differs."""
    bare = _MARKS.sub("", text)
    shapes = (re.sub(r"\d", "9", re.sub(r"[^\W\d]", "A", one)) for one in (bare, _MARKS.sub("", example)))
    if len(set(shapes)) > 1:
        return None
    signs = iter(bare)
    respelt = "".join(
        sign if _MARKS.match(sign) else next(signs).lower() if sign.islower() else next(signs).upper()
        for sign in example
    )
    return None if respelt == text else respelt

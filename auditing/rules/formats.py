"""The rule that a column's codes have one format, or a few: so many digits here, a letter there."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import Field, Ledger, Rule, put_codes, said
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.exception_rate import log_ratio_of_a_rule
from inlier.models.aliases import Array
from inlier.printable import as_text

_LEAST_CODES, _MOST_FORMATS, _LONGEST = 20, 3, 40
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


def _in_words(formats: pd.Index, word: str) -> str:
    """As patterns, since an example would give away a good row's account number."""
    patterns = " or ".join(said(one.replace(_WORD, word), _LONGEST + len(word)) for one in formats)
    meanings = {"9": "a digit", "A": "a capital", "a": "a small letter", "…": "any number of them"}
    legend = ", ".join(f"{sign} for {meaning}" for sign, meaning in meanings.items() if sign in "".join(formats))
    return f"{patterns} ({legend})" if legend else patterns


def _without_lengths(formats: pd.Series) -> pd.Series:
    for sign in "9Aa":
        formats = formats.str.replace(f"{sign}+", sign + "…", regex=True)
    return formats


def check_formats(ledger: Ledger) -> None:
    for column in ledger.of_kind("code", "identifier", "category"):
        counts = np.bincount(column.codes[ledger.learned & (column.codes >= 0)], minlength=len(column.levels))
        if (counts > 0).sum() < _LEAST_CODES:
            continue
        texts = pd.Series(list(map(as_text, column.levels)), dtype="string[pyarrow]")
        sample = texts[counts > 0].iloc[:: len(texts) // 500 + 1]
        is_code = sample.str.fullmatch(r"[A-Z]{2,4}|.*\d.*") & (sample.str.len() <= _LONGEST)
        if is_code.mean() >= 0.9:
            _check(ledger, column, texts, counts)


def _usual(formats: pd.Series, counts: Array) -> pd.Index:
    shares = formats[counts > 0].value_counts(normalize=True)
    return shares.index[shares >= SETTINGS.least_format_share]


def _check(ledger: Ledger, column: Field, texts: pd.Series, counts: Array) -> None:
    """The evidence is the distinct codes, so that one which is used often does not make a format."""
    word = _shared_word(texts)
    formats = _formats(texts, word)
    usual = _usual(formats, counts)
    if _without_lengths(pd.Series(usual)).duplicated().any() or _counts_up(texts, formats, usual):
        formats = _without_lengths(formats)  # Lengths vary, as those of a counter do.
        usual = _usual(formats, counts)
    if not 0 < len(usual) <= _MOST_FORMATS or (column.kind != "code" and formats.eq("9…").all()):
        return
    odd, seen = ~formats.isin(usual).to_numpy(), counts > 0
    example = texts[formats == usual[0]].iloc[0]
    respelt = {code: _respelt(texts[code], example) for code in np.flatnonzero(odd)} if len(usual) == 1 else {}
    retyped = np.isin(np.arange(len(texts)), [code for code, text in respelt.items() if text])
    strange = odd & seen & ~retyped
    log_ratio = log_ratio_of_a_rule(int(seen.sum()), int(strange.sum()), 1.0)
    # A slip is seldom made twice, while a true code of another format recurs as the others do.
    repeats = (counts[seen & ~odd] > 1).mean() * 0.98 + 0.01
    slips = min(repeats, SETTINGS.slip_repeats / 2)
    by_code = np.where(counts > 1, np.log(slips / repeats), np.log((1 - slips) / (1 - repeats)))
    proba = float(posterior_proba(SETTINGS.rule_prior / len(usual) ** 2, log_ratio + by_code[strange].sum()))
    if proba <= SETTINGS.flagged_above:
        return
    rows, present = np.flatnonzero(np.append(odd, False)[column.codes]), int((column.codes >= 0).sum())
    codes, patterns = column.codes[rows], _in_words(usual, word)
    ledger.rules.append(Rule("format", f"{column} is written like {patterns}", present, present - len(rows)))
    wrong = proba * posterior_proba(SETTINGS.odd_format_prior, np.where(retyped, 2.0, by_code - (counts > 2))[codes])
    reason = f"the other values are written like {patterns}"
    new = ledger.blame(column, rows, wrong, "format", lambda at: (respelt.get(codes[at]), reason))
    put_codes(column, rows[new], -1)


def _counts_up(texts: pd.Series, formats: pd.Series, usual: pd.Index) -> bool:
    """Whether the codes of another length run on from the usual ones, as 1000 does from 999."""
    plain = (_without_lengths(formats) == _without_lengths(pd.Series(usual[:1])).sum()) if len(usual) else None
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


def _respelt(text: str, example: str) -> str | None:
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

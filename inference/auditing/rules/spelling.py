"""Rare categories that are misspellings of common ones."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import OSA

from inlier.inference.auditing.settings import SETTINGS
from inlier.models.aliases import Array

_SAME_LETTERS, _ONE_SLIP, _TWO_SLIPS = 0.99, 0.9, 0.75
_LEAST_COMMON = 5
_MOST_COMMON = 100
_LONGEST = 60


def _bare(text: str) -> str:
    """Without case, spaces or the marks that only join words. Signs such as + and < carry meaning, and stay."""
    return re.sub(r"(?<=[^\W\d])[-_.](?=[^\W\d])|\s|\.$", "", text.casefold())


def _resemblance(rare: str, common: str) -> float:
    first, second = _bare(rare), _bare(common)
    if first == second:
        return _SAME_LETTERS
    # A number, a sign or a lone letter that differs makes another category, as in "grade B", "B+" and "type 2".
    codes = [re.findall(r"\d+|[^\w\s]|\b\w\b", text.casefold()) for text in (rare, common)]
    if codes[0] != codes[1] or not 3 <= len(second) <= _LONGEST:
        return 0.0
    # A slip is a letter added, dropped, changed, or exchanged with its neighbour.
    if (slips := OSA.distance(first, second, score_cutoff=2)) > 2:
        return 0.0
    if slips == 1:
        return _ONE_SLIP if len(second) >= 4 or set(first) == set(second) else 0.0
    negated = first.endswith(second) or second.endswith(first)
    return _TWO_SLIPS if len(second) >= 8 and not negated else 0.0


def misspellings(levels: Sequence[Any], counts: Array) -> tuple[Array, Array]:
    """For each category, the probability that it is a misspelling, and the category that was meant."""
    proba, meant = np.zeros(len(levels)), np.arange(len(levels))
    texts = [place for place in np.argsort(-counts, kind="stable") if isinstance(levels[place], str)]
    common = [place for place in texts[:_MOST_COMMON] if counts[place] >= _LEAST_COMMON]
    # Where most categories are rare, such as towns, some are bound to look alike.
    crowded = len(texts) > 30 and 2 * len(common) < len(texts)
    for rare in texts:
        for candidate in (place for place in common if counts[place] >= SETTINGS.times_commoner * counts[rare]):
            chance = _resemblance(levels[rare], levels[candidate])
            # Short codes differ by a letter on purpose, as GasA and GasW do.
            is_code = len(levels[rare]) == len(levels[candidate]) <= 4 and set(levels[rare]) != set(levels[candidate])
            if chance < _SAME_LETTERS and (crowded or counts[rare] > 2 + 0.02 * counts[candidate] * (not is_code)):
                chance /= 2
            if chance > proba[rare]:
                proba[rare], meant[rare] = chance, meant[candidate]
    return proba, meant

"""Rare categories that are misspellings of common ones."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.settings import SETTINGS
from inlier.models.aliases import Array

_LEAST_COMMON = 5
_MOST_COMMON, _MOST_RARE = 500, 20_000
_LONGEST = 60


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
    repeats = SETTINGS.slip_repeats + SETTINGS.slip_repeats_a_cell * common * (not is_code)
    as_slip = (rare - 1) * np.log(repeats) - rare * np.log1p(repeats)
    return float(as_slip + np.log(rare * (np.log(common) + np.euler_gamma)))


def misspelling_proba(levels: Sequence[Any] | Array, counts: Array) -> tuple[Array, Array]:
    """For each category, the probability that it is a misspelling, and the category that was meant."""
    log_ratio, resembles = np.full(len(levels), -np.inf), np.arange(len(levels))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_RARE]
    texts = [place for place in commonest if isinstance(levels[place], str) and counts[place]]
    common = [place for place in texts[:_MOST_COMMON] if counts[place] >= _LEAST_COMMON]
    crowded = len(texts) > 30 and 2 * len(common) < len(texts)
    bare = [_bare(levels[place]) for place in texts] if common else []
    distances = cdist(bare, bare[: len(common)], scorer=OSA.distance, score_cutoff=2, dtype=np.int8)
    # Where the common values are themselves a slip apart, as codes are, a rare one is no nearer than they.
    alike = np.abs(np.log(counts[common][:, None] / counts[common])) < np.log(SETTINGS.times_commoner)
    crowded |= len(common) > 3 and ((distances[: len(common)] == 1) & alike).any(1).mean() > 0.3
    near = distances <= 2
    for rare, others in ((texts[at], np.flatnonzero(near[at])) for at in np.flatnonzero(near.any(1))):
        for other in (common[at] for at in others if counts[common[at]] >= SETTINGS.times_commoner * counts[rare]):
            if (slips := _slips(levels[rare], levels[other])) is None:
                continue
            ratio = np.log(SETTINGS.slips_if_misspelt[slips] / SETTINGS.slips_if_distinct[slips])
            # Another case or spacing is one source's habit, as frequent as any category, so its count says nothing.
            if slips:
                # Short codes differ by a letter on purpose, as GasA and GasW do.
                is_code = len(levels[rare]) == len(levels[other]) <= 4 and set(levels[rare]) != set(levels[other])
                ratio += _log_ratio_of_the_count(counts[rare], counts[other], is_code)
                ratio -= crowded * np.log(SETTINGS.crowding)
            if ratio > log_ratio[rare]:
                log_ratio[rare], resembles[rare] = ratio, resembles[other]
    return posterior_proba(SETTINGS.misspelling_prior, log_ratio), resembles

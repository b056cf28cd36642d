"""Find the numbers that stand for "unknown": 0, −999, 9999 and their kin, where they lie apart from a column."""

import re
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.settings import SETTINGS
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd

_CODE = re.compile(r"-1|-9|-?(9{2,}[89]?|8{3,}|7{3,})(\.9+)?")
_FEW_VALUES = 10
_CELLS_FOR_EACH_STRAY = 10
"""Other errors may fall beyond a code or into its gap. For this many cells of the code, one is overlooked."""


class Edge(NamedTuple):
    """A column's least or greatest value, and how it stands to the others."""

    value: float
    cells: int
    share: float
    gap_in_sds: float
    detached: bool
    """Whether the gap is emptier than chance or rounding would leave it."""
    spike: bool
    cut_off: bool
    """Whether the column is still dense where it ends, as readings are above an instrument's threshold."""
    chance: float
    """How likely the column's own tail is to end so: after this gap, on this very value, with so many cells."""


def _edge(ordered: Array) -> Edge | None:
    """Of the first of `ordered`, which may rise or fall."""
    value = ordered[0]
    rest = np.abs(ordered[ordered != value] - value)
    count = len(ordered) - len(rest)
    rest = rest[min(count, len(rest)) // _CELLS_FOR_EACH_STRAY if value else 0 :]
    distinct, counts = np.unique(rest, return_counts=True)
    if len(distinct) < 2:
        return None
    gap = distinct[0]
    # Had the column gone on, the gap would hold about as many values as the same width beyond it does.
    beyond = (rest <= 2 * gap).sum()
    # On a coarse scale, rare values between its steps do not make the step finer.
    as_filled = distinct[1:][counts[1:] >= counts[0] / 2][:1]
    spacing = max(np.median(np.diff(distinct[:6])), *(as_filled - gap) * (counts[0] >= 10), 0)
    detached = gap > 2.5 * spacing and beyond >= min(SETTINGS.least_beyond_a_gap, len(rest))
    spike = bool(len(distinct) > 10 and count >= 3 * counts[:3].max())
    # In a smooth tail, a value is as likely on either side of the gap's end, and at the edge as next to it.
    chance = min(1, spacing / gap) * (0.5**beyond if detached else binom.sf(count - 1, count + counts[0], 0.5))
    # One value that fills the middle, such as an imputed mean, must not make the column look narrow.
    gap_in_sds = gap / max(robust_sd(rest - np.median(rest)), np.ptp(np.quantile(rest, [0.1, 0.9])) / 3)
    width = max(gap / 4, spacing * 0.99)
    densest = (np.searchsorted(rest, rest + width) - np.arange(len(rest))).max()
    cut_off = bool((rest < gap + width).sum() > max(0.4 * densest, 10) and count <= 2 * beyond and gap_in_sds < 1.5)
    return Edge(value, count, count / len(ordered), gap_in_sds, detached, spike, cut_off, float(chance))


def _log_ratio(edge: Edge, true_mass: float) -> float:
    """A code would lie just so. A true value does by chance, or in the share `true_mass` of columns by its nature."""
    return float(-np.log(true_mass + (1 - true_mass) * edge.chance))


def _from_outermost_code(ordered: Array) -> Array:
    """Without the few values that lie beyond a frequent code."""
    values, first, counts = np.unique(ordered, return_index=True, return_counts=True)
    frequent = np.flatnonzero((counts >= _CELLS_FOR_EACH_STRAY * first) & (first > 0))
    return ordered[max((first[at] for at in frequent if _CODE.fullmatch(f"{values[at]:.12g}")), default=0) :]


def explained(at: Array, codes: Array) -> bool:
    """Whether one category, or its absence, goes with these rows, as "no garage" goes with an area of 0."""
    for column in codes.T + 1:
        both, sizes = np.bincount(column[at], minlength=column.max() + 1), np.bincount(column)
        if both[both >= np.maximum(0.9 * sizes, 3)].sum() >= 0.9 * at.sum():
            return True
    return False


def _few_valued(numbers: Array) -> dict[int, Array]:
    """Codes for the columns that sort rows as a category does, as "0 cars" says that there is no garage."""
    distinct = enumerate(map(np.unique, numbers.T))
    return {place: values.searchsorted(numbers[:, place]) for place, values in distinct if len(values) <= _FEW_VALUES}


def stand_in_proba(numbers: Array, codes: Array) -> Array:
    """For each numeric cell, the probability that its value is a code for "unknown"."""
    log_ratio, doubtful, zero_means_unknown = np.full(numbers.shape, -np.inf), {}, False
    as_categories = _few_valued(numbers)
    for place, column in enumerate(numbers.T):
        for direction in 1, -1:
            ordered = _from_outermost_code(np.sort(column[~np.isnan(column)])[::direction])
            # One column can have two codes, such as 998 and 999, so a code may hide behind another.
            while (edge := _edge(ordered)) and _CODE.fullmatch(f"{edge.value:.12g}"):
                negative_alone = edge.value < 0 and direction == 1 and edge.spike and ordered[edge.cells] >= 0
                if (edge.detached and edge.gap_in_sds > 2) or negative_alone:
                    at = direction * column <= direction * edge.value
                    log_ratio[at, place] = np.maximum(log_ratio[at, place], _log_ratio(edge, SETTINGS.true_code_mass))
                ordered = ordered[edge.cells :]
            if not edge or edge.value != 0 or edge.cut_off:
                continue
            others = (own for other, own in as_categories.items() if other != place)
            if edge.detached and edge.share < 0.6 and not explained(column == 0, np.column_stack([codes, *others])):
                if edge.share <= SETTINGS.most_stand_in_zeros and edge.gap_in_sds > 0.5:
                    log_ratio[column == 0, place] = _log_ratio(edge, SETTINGS.true_few_zeros)
                    zero_means_unknown |= edge.cells >= 3 and edge.gap_in_sds > 1.5
                elif edge.spike:
                    doubtful[place] = _log_ratio(edge, SETTINGS.true_many_zeros)
    prior = np.full(numbers.shape[1], SETTINGS.stand_in_prior)
    # These zeros are suspect only because another column writes 0 for "unknown".
    for place in doubtful if zero_means_unknown else ():
        log_ratio[numbers[:, place] == 0, place], prior[place] = doubtful[place], SETTINGS.convention_prior
    return posterior_proba(prior, log_ratio)

"""Find the numbers that stand for "unknown": 0, −999, 9999 and their kin, where they lie apart from a column."""

import re
from typing import NamedTuple

import numpy as np

from inlier.inference.auditing.settings import SETTINGS
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd

_CODE = re.compile(r"-1|-9|-?(9{2,}[89]?|8{3,}|7{3,})(\.9+)?")
_CELLS_FOR_EACH_STRAY = 10
"""Other errors may fall beyond a code or into its gap. For this many cells of the code, one is overlooked."""
_SURE, _LIKELY, _BY_CONVENTION = 0.99, 0.95, 0.8


class Edge(NamedTuple):
    """A column's least or greatest value, and how it stands to the others."""

    value: float
    cells: int
    share: float
    gap_in_sds: float
    detached: bool
    """Whether the gap is emptier than chance or rounding would leave it."""
    spike: bool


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
    detached = gap > 2.5 * np.median(np.diff(distinct[:6])) and beyond >= min(SETTINGS.least_beyond_a_gap, len(rest))
    spike = bool(len(distinct) > 10 and count >= 3 * counts[:3].max())
    return Edge(value, count, count / len(ordered), gap / robust_sd(rest - np.median(rest)), detached, spike)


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


def find_stand_ins(numbers: Array, codes: Array) -> Array:
    """Each cell's probability of being a stand-in."""
    proba, doubtful, zero_means_unknown = np.zeros(numbers.shape), [], False
    for place, column in enumerate(numbers.T):
        for direction in 1, -1:
            ordered = _from_outermost_code(np.sort(column[~np.isnan(column)])[::direction])
            # One column can have two codes, such as 998 and 999, so a code may hide behind another.
            while (edge := _edge(ordered)) and _CODE.fullmatch(f"{edge.value:.12g}"):
                negative_alone = edge.value < 0 and direction == 1 and edge.spike and ordered[edge.cells] >= 0
                if (edge.detached and edge.gap_in_sds > 2) or negative_alone:
                    proba[direction * column <= direction * edge.value, place] = _SURE
                ordered = ordered[edge.cells :]
            if edge and edge.value == 0 and edge.detached and edge.share < 0.6 and not explained(column == 0, codes):
                # Many zeros at the foot of a column are more often true, as the amounts of those who have none.
                if edge.share <= SETTINGS.most_stand_in_zeros and edge.gap_in_sds > 0.5:
                    proba[column == 0, place] = _LIKELY
                    zero_means_unknown |= edge.cells >= 3 and edge.gap_in_sds > 1.5
                elif edge.spike:
                    doubtful.append(place)
    for place in doubtful if zero_means_unknown else ():
        proba[numbers[:, place] == 0, place] = _BY_CONVENTION
    return proba

"""Structural zeros and copies: cells that another column determines. They would bend a smooth model."""

import numpy as np

from inlier.auditing.core.patterns import explained
from inlier.models.aliases import Array

_LEAST_COPIED, _MOST_COPIED = 0.3, 0.95
"""Two columns may be equal in fewer rows by chance. In more, equality is a rule."""
_ROWS_TO_COMPARE = 500
_OVER_ANY_OTHER_DIFFERENCE = 5
_LEAST_VALUES = 10
_LEAST_ZEROS = 5


def find_structural_cells(numbers: Array, codes: Array) -> Array:
    """Zeros that go with one category, and cells that repeat another, as a garage's year often does its house's."""
    structural = np.zeros(numbers.shape, bool)
    sample = numbers[:: max(1, len(numbers) // _ROWS_TO_COMPARE)]
    for place, column in enumerate(numbers.T):
        zeros = column == 0
        if _LEAST_ZEROS <= zeros.sum() < len(zeros) / 2 and explained(zeros, codes.T):
            structural[:, place] = zeros
        own = sample[:, place]
        shares = (sample[:, :place] == own[:, None]).sum(0) / max(1, (~np.isnan(own)).sum())
        for other in np.flatnonzero((shares >= _LEAST_COPIED) & (shares <= _MOST_COPIED)):
            if _is_copying(own, sample[:, other]):
                structural[:, place] |= column == numbers[:, other]
    return structural


def _is_copying(one: Array, other: Array) -> bool:
    """Unlike the ties of two coarse or mostly empty columns, which have few values or frequent near misses."""
    equal = one == other
    counts = np.unique(one[equal], return_counts=True)[1]
    if len(counts) < _LEAST_VALUES or counts.max() > equal.sum() / 2:
        return False
    differences = np.unique((one - other)[~equal], return_counts=True, equal_nan=False)[1]
    return bool(equal.sum() >= _OVER_ANY_OTHER_DIFFERENCE * differences.max(initial=0))

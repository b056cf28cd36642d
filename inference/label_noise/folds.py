"""Which rows are held out together, and which classes are too small to hold out."""

import numpy as np

from inlier.models.aliases import Array

FOLDS = 5
"""Each held-out fit still sees four rows in five."""
LEAST_CLASS_ROWS = 4
"""A class with fewer rows cannot be learned while one of them is held out. It is called lone."""


def deal_folds(labels: Array, groups: Array | None = None, count: int = FOLDS) -> Array:
    """Each row's fold. The rows of each class are dealt out in turn, and a group goes where its first row does."""
    if groups is not None:
        _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
        return deal_folds(labels[firsts], count=count)[codes]
    folds = np.empty(len(labels), dtype=int)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % count
    return folds

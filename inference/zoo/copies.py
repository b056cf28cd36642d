"""Weighted rows, written out as copies, for the steps that take no weights: medians, ties, starts and folds."""

from dataclasses import replace

import numpy as np

from inlier.models.aliases import Array
from inlier.models.data import Data

_MOST_COPIES = 5_000
_HEAVIEST_SHARE, _HEAVIEST_IN_MEDIANS = 0.04, 4.0


def copies_of(weights: Array) -> Array:
    """How many of each row: none at a weight of 0, and else its weight, rounded, and at least one.

    One heavy row must not pass for a value that many rows share, so its copies are limited. So is their total.
    """
    counted = weights[weights > 0]
    wanted = np.minimum(weights, np.median(counted) * max(_HEAVIEST_IN_MEDIANS, _HEAVIEST_SHARE * len(counted)))
    return np.maximum(np.rint(wanted * min(1.0, _MOST_COPIES / wanted.sum())), weights > 0).astype(int)


def as_copies(data: Data) -> Data:
    """The copies of a row share its weight, so the likelihood stays as it was."""
    if data.weights is None or not data.weights.any():
        return data
    copies = copies_of(data.weights)
    rows = np.repeat(np.arange(len(data)), copies)
    return replace(data[rows], weights=data.weights[rows] / copies[rows])


def counted(data: Data) -> Data:
    """Without the rows of weight 0."""
    return data if data.weights is None or data.weights.all() else data[np.flatnonzero(data.weights)]

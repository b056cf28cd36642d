"""A small class that lies far from the others is a class, and not a handful of errors."""

import numpy as np

from inlier.auditing.core.settings import SETTINGS
from inlier.inference.label_noise.folds import LEAST_CLASS_ROWS
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd

_REACH = 4.5


def in_distant_classes(numbers: Array, labels: Array, row_proba: Array, cell_proba: Array) -> tuple[Array, Array]:
    """The rows that lie with such a class, whatever their label, and those of their cells that suit it.

    A class is taken for one if many of its rows look wrong, and they look alike.
    """
    belongs, sound = np.zeros(len(labels), bool), np.zeros(numbers.shape, bool)
    odd = np.maximum(row_proba, cell_proba.max(1)) > SETTINGS.doubtful_above
    sizes, counts = np.bincount(labels + 1)[1:], np.bincount(labels + 1, odd)[1:]
    for label in np.flatnonzero(counts >= np.maximum(sizes / 2, LEAST_CLASS_ROWS - 1)):
        own = np.ma.masked_invalid(numbers[labels == label])
        middle, centre = np.nanmedian(numbers, axis=0), np.ma.median(own, axis=0).filled(np.nan)
        spread = np.array([robust_sd(cells[~np.isnan(cells)]) or 1.0 for cells in (numbers - middle).T])
        width = np.fmax(spread, 1.5 * np.ma.median(np.abs(own - centre), axis=0).filled(np.nan))
        from_class, from_bulk = (np.nansum(((numbers - point) / width) ** 2, axis=1) for point in (centre, middle))
        near = 2 * from_class < from_bulk
        if near[labels == label].mean() > 0.5:
            suits = np.abs(numbers - centre) < _REACH * width
            near &= (suits | np.isnan(numbers)).mean(1) > 0.6
            belongs |= near
            sound |= near[:, None] & suits
    return belongs, sound

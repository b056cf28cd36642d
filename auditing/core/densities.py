"""Densities on the warped scale, on which a column is about standard normal."""

import numpy as np

from inlier.models.aliases import Array
from inlier.models.log_space import normalise
from inlier.models.student_t import log_student

_JUNK_WIDTHS = (0.9, 1.6, 4.0)


def log_scrambled_density(z: Array, present: Array) -> Array:
    """A scrambled row's cells are independent, and on the warped scale as wide as their columns or wider."""
    widths = [((log_student((z / width) ** 2, 6.0) - np.log(width)) * present).sum(1) for width in _JUNK_WIDTHS]
    return normalise(np.array(widths))[0] - np.log(len(widths))

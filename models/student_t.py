"""Student's t in NumPy. `squares` are squared Mahalanobis distances under its scale, in `side` dimensions."""

import numpy as np
from scipy.special import gammaln

from inlier.models.aliases import Array


def log_student_peak(dof: Array | float, side: Array | int = 1) -> Array:
    """The log density at the centre, for a unit scale."""
    return gammaln((dof + side) / 2) - gammaln(dof / 2) - side / 2 * np.log(dof * np.pi)


def log_student(squares: Array, dof: Array | float, side: Array | int = 1) -> Array:
    """The log density, for a unit scale."""
    return log_student_peak(dof, side) - (dof + side) / 2 * np.log1p(squares / dof)


def student_weights(squares: Array, dof: Array | float, side: Array | int = 1) -> Array:
    """EM's weights. A t is a normal with a gamma precision, and this is that precision's mean, given the draw."""
    return (dof + side) / (dof + squares)

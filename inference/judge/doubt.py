"""Widen the draws of the fit that follows the judge by the doubt about which rows are wrong."""

from collections.abc import Iterable

import numpy as np

from inlier.models.aliases import Array

IMPUTATIONS = 100


def with_doubt(points: Array, gradients: Iterable[Array], is_bounded: Array, rng: np.random.Generator) -> Array:
    """Move each draw to where it would lie, had the errors been those of one imputation, picked at random.

    The fit weighed each row by its probability. An imputation keeps or drops it outright, which moves the mode by about
    the posterior's covariance times the change in the gradient. `gradients` are at the draws' mean, one an imputation.
    """
    flat = points.reshape(-1, points.shape[-1])
    deviations, changes = flat - flat.mean(0), np.array(list(gradients))
    shifts = (changes - changes.mean(0)) @ deviations.T @ deviations / len(flat)
    # On the log of a scale that step overshoots: twice the squares give only √2 times the scale.
    shifts = np.where(is_bounded, np.sign(shifts) * np.log1p(2 * abs(shifts)) / 2, shifts)
    return points + shifts[rng.integers(len(shifts), size=points.shape[:-1])]

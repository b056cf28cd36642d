"""What a row's categories say of its numbers."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from inlier.auditing.predictors.screening import Screen
from inlier.models.aliases import Array

_MOST_LEVELS = 600
_PENALTIES = (0.03, 1.0, 5.0, 25.0)


class Offsets(NamedTuple):
    mean: Array
    inflation: Array
    """Each row's factor on the variance, which is large where its category is rare."""
    unknown: Array
    """The variance of the effects of categories that no other row has."""


def _indicators(codes: Array, trained: Array) -> tuple[sparse.csr_array, Array]:
    """One column for each of the commonest categories, and the place that it comes from. A blank is a category too."""
    shifted = codes + 1
    places = shifted + np.append(0, np.cumsum(shifted.max(0) + 1)[:-1])
    rows = np.repeat(np.arange(len(codes)), codes.shape[1])
    design = sparse.csc_array((np.ones(codes.size), (rows, places.ravel())))
    counts = np.bincount(places[trained].ravel(), minlength=design.shape[1])
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    kept = commonest[counts[commonest] >= 2]
    return sparse.csr_array(design[:, kept]), np.repeat(np.arange(codes.shape[1]), shifted.max(0) + 1)[kept]


def category_offsets(codes: Array, screened: Screen, floor: Array, trained: Array) -> Offsets | None:
    """Leave-one-out ridge predictions of the screened numbers, or None if the categories do not help."""
    design, origins = _indicators(codes, trained)
    target = screened.filled[trained] - screened.filled[trained].mean(0)
    sample = design[trained].toarray()
    centre = sample.mean(0)
    spectrum, axes = np.linalg.eigh((sample - centre).T @ (sample - centre))
    rotated = (sample - centre) @ axes

    def leverage(penalty: float) -> Array:
        return np.minimum(rotated**2 @ (1 / (spectrum + penalty)) + 1 / len(target), 0.999)[:, None]

    def held_out(penalty: float) -> Array:
        return (target - rotated @ (rotated.T @ target / (spectrum + penalty)[:, None])) / (1 - leverage(penalty))

    def volume(residuals: Array) -> float:
        return float(np.linalg.slogdet(residuals.T @ residuals / len(target) + np.diag(floor))[1])

    # One penalty for all the columns, so that the offsets keep any linear relation between them.
    penalty = min(_PENALTIES, key=lambda penalty: volume(held_out(penalty)))
    residuals = held_out(penalty)
    if volume(residuals) >= volume(target):
        return None
    coef = axes @ (rotated.T @ target / (spectrum + penalty)[:, None])
    offsets = design @ coef - centre @ coef
    offsets[trained] = target - residuals
    inflation = 1 + design @ (axes**2 @ ((spectrum > 1e-6) / (spectrum + penalty)))[:, None]
    inflation[trained] = 1 / (1 - leverage(penalty))
    unknown = np.zeros(offsets.shape)
    for own in origins == np.unique(origins)[:, None]:
        unknown[design @ own.astype(float) == 0] += coef[own].var(0)
    return Offsets(offsets, inflation / np.median(inflation[trained]), unknown)

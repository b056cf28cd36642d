"""The modes of the sum (eq. 9) by its fixed point (eq. 10), for many seeds at once. Columns are in bandwidths."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from inlier.models.aliases import Array

_FLOATS_AT_ONCE = 2**18
_MAX_STEPS = 1_000
_MERGE_WITHIN = 0.05
_SAME_MODE = 0.5


class Clusters(NamedTuple):
    modes: Array
    converged: bool


class Kernel:
    """Unit normal kernels on the rows. A row with missing cells is compared on those that it has."""

    def __init__(self, x: Array, log_background: Array) -> None:
        missing = np.isnan(x)
        self._values = np.where(missing, 0.0, x)
        self._present = (~missing).astype(float) if missing.any() else None
        # A missing cell drops out of p and of q, which leaves the ratio p/q with this factor.
        self._offset = missing @ (log_background + np.log(2 * np.pi) / 2) - 0.5 * (self._values**2).sum(1)

    def weigh(self, points: Array) -> tuple[Array, Array]:
        """Each row's share of the sum at each point, and the log of that sum."""
        weights = points @ self._values.T
        weights += self._offset
        own = -0.5 * (points**2).sum(1)
        if self._present is not None:
            weights -= 0.5 * points**2 @ self._present.T
            own = np.zeros(len(points))
        top = weights.max(1)
        weights -= top[:, None]
        np.exp(np.maximum(weights, -100, out=weights), out=weights)
        total = weights.sum(1)
        weights /= total[:, None]
        return weights, np.log(total) + top + own

    def shift(self, points: Array) -> tuple[Array, Array]:
        """One step of eq. 10 from each point, and the log of the sum there."""
        shifted, heights = [], []
        for chunk in np.array_split(points, min(len(points), 1 + len(points) * len(self._values) // _FLOATS_AT_ONCE)):
            weights, height = self.weigh(chunk)
            unknown = 0.0 if self._present is None else chunk * (1 - weights @ self._present)
            shifted.append(weights @ self._values + unknown)
            heights.append(height)
        return np.concatenate(shifted), np.concatenate(heights)


def _seeds(x: Array, most: int, rng: np.random.Generator) -> Array:
    """One row from each occupied cell of a grid. Past `most`, fuller cells are likelier to be kept."""
    _, first, counts = np.unique(np.round(x), axis=0, return_index=True, return_counts=True)
    return x[first[np.argsort(rng.exponential(size=len(first)) / counts)[:most]]]


def _distinct(points: Array, radius: float) -> Array:
    """Which points have no earlier one within `radius`."""
    keep = np.ones(len(points), bool)
    keep[KDTree(points).query_pairs(radius, output_type="ndarray")[:, 1]] = False
    return keep


def _shift_to_modes(kernel: Kernel, points: Array, tolerance: float) -> Clusters:
    arrived = []
    for _ in range(_MAX_STEPS):
        once, _ = kernel.shift(points)
        twice, height = kernel.shift(once)
        move, bend = once - points, twice - 2 * once + points
        length = np.linalg.norm(move, axis=1, keepdims=True)
        # Extrapolate along slow ridges, but never by more than half a bandwidth, which could skip a mode.
        stride = np.minimum(length / (np.linalg.norm(bend, axis=1, keepdims=True) + 1e-300), 0.25 / (length + 1e-300))
        leap, leap_height = kernel.shift(points + 2 * stride * move + stride**2 * bend)
        points = np.where((stride > 1) & (leap_height >= height)[:, None], leap, twice)
        done = length[:, 0] < tolerance
        arrived.append(twice[done])
        points = points[~done]
        if not len(points):
            break
        points = points[_distinct(points, _MERGE_WITHIN)]
    return Clusters(np.concatenate([*arrived, points]), converged=not len(points))


def extract_clusters(
    x: Array, log_background: Array, max_seeds: int, min_share: float, rng: np.random.Generator
) -> Clusters:
    """Take the modes one at a time from the highest down. Each claims the rows that it is nearest to.

    A mode is passed over if it would claim less than `min_share` of the rows, or, unless that is 0, a lone row.
    """
    kernel, filled = Kernel(x, log_background), np.nan_to_num(x)
    rough = _shift_to_modes(kernel, _seeds(filled, max_seeds, rng), tolerance=1e-4).modes
    rough = rough[np.argsort(-kernel.shift(rough)[1], kind="stable")]
    rough = rough[_distinct(rough, _SAME_MODE)]
    claimed = np.bincount(nearest(x, rough), minlength=len(rough))
    kept = rough[(claimed >= (max(min_share * len(x), 2) if min_share else 0)) | (np.arange(len(rough)) == 0)]
    modes, converged = _shift_to_modes(kernel, kept, tolerance=1e-9 * max(1.0, np.abs(kept).max()))
    modes = modes[np.argsort(-kernel.shift(modes)[1], kind="stable")]
    return Clusters(modes[_distinct(modes, _SAME_MODE)], converged)


def nearest(x: Array, modes: Array) -> Array:
    """The closest mode to each row, by the cells that it has."""
    best, least = np.zeros(len(x), np.int64), np.full(len(x), np.inf)
    for number, mode in enumerate(modes):
        gaps = np.nan_to_num(x - mode, copy=False)
        distance = np.vecdot(gaps, gaps)
        best[distance < least] = number
        np.minimum(least, distance, out=least)
    return best

"""Fill in a regression's missing predictors with what the rest of the row predicts.

Filling in the median would bias the slopes of correlated columns, each of which then stands in for the other.
"""

from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.families.missing_cells import fill_gaps, find_gaps

MAX_RELATED_TERMS = 200
"""With more, each column gets its own typical value."""
_EM_STEPS = 8
_FLOATS_AT_ONCE = 2_000_000


def learn_filling(sample: Array, anything: Array) -> dict[str, Any]:
    """A normal model of the columns, with wild values pulled in. `anything` serves where the sample has no value."""
    sample = np.where(np.isnan(sample).all(0), np.nan_to_num(anything), sample)
    low, high = np.nanquantile(sample, [0.05, 0.95], axis=0)
    wide = np.where(high > low, high - low, np.nanmax(sample, 0) - np.nanmin(sample, 0))
    lower, upper = low - wide, high + wide
    tamed = np.clip(sample, lower, upper)
    centre, scale = np.nanmean(tamed, 0), np.where(wide > 0, wide, 1.0)
    filling = {"centre": centre, "scale": scale, "lower": lower, "upper": upper}
    filling["variance"] = np.nanvar(tamed, 0)
    if sample.shape[1] <= MAX_RELATED_TERMS:
        mean, filling["precision"] = _normal_with_gaps(((tamed - centre) / scale).T)
        filling["centre"] = centre + scale * mean * (wide > 0)
    return {name: values.tolist() for name, values in filling.items()}


def _normal_with_gaps(values: Array) -> tuple[Array, Array]:
    """The mean and the precision, by EM. `values` is (column, row)."""
    side, rows = values.shape
    ridge = np.diag(np.nanvar(values, axis=1) + 1e-6)  # One imaginary row, without correlations.
    missing = np.isnan(values)
    mean, precision = np.zeros(side), np.linalg.inv(ridge)
    for _ in range(_EM_STEPS if missing.any() else 1):
        residuals, scatter = values - mean[:, None], ridge.copy()
        for part in _parts(missing):
            own = residuals[None, :, part]
            scatter += fill_gaps(own, precision[None], find_gaps(missing[:, part]))[1](np.ones(own.shape[::2]))[0]
        shift = residuals.mean(1)
        scatter += residuals @ residuals.T - rows * np.outer(shift, shift)
        mean, precision = mean + shift, np.linalg.inv(scatter / (rows + 1))
    return mean, precision


def _parts(missing: Array) -> list[slice]:
    """Each row takes a matrix over its missing cells, so only so many rows go together."""
    step = max(1, _FLOATS_AT_ONCE // (missing.sum(0).max() ** 2 + len(missing)))
    return [slice(start, start + step) for start in range(0, missing.shape[1], step)]


def filled(values: Array, wanted: Array, filling: dict[str, Any]) -> Array:
    """The `wanted` columns, with no NaN left."""
    x = values if len(wanted) == values.shape[1] else values[:, wanted]
    if not len(rows := np.flatnonzero(np.isnan(x).any(1))):
        return x
    centre, scale = np.array(filling["centre"]), np.array(filling["scale"])
    standard = ((np.clip(values[rows], filling["lower"], filling["upper"]) - centre) / scale).T[None]
    missing = np.isnan(standard[0])
    if "precision" in filling:
        precision = np.array(filling["precision"])[None]
        for part in _parts(missing):
            fill_gaps(standard[..., part], precision, find_gaps(missing[:, part]))
    guesses = (centre + scale * np.nan_to_num(standard[0].T))[:, wanted]
    x = x.copy(order="F")
    x[rows] = np.where(np.isnan(x[rows]), guesses, x[rows])
    return x


def variance_of_filling(values: Array, slopes: Array, filling: dict[str, Any]) -> Array:
    """Of each row's sum of `slopes` times its values, given those that are present."""
    missing, variance = np.isnan(values), np.zeros(len(values))
    if "precision" not in filling:
        return missing @ (slopes**2 * filling["variance"])
    precision, slopes = np.array(filling["precision"]), slopes * filling["scale"]
    chosen = np.flatnonzero(missing[:, slopes != 0].any(1))
    for part in _parts(missing[chosen].T) if len(chosen) else ():
        for rows, columns in find_gaps(missing[chosen[part]].T):
            block, own = precision[columns[:, :, None], columns[:, None, :]], slopes[columns]
            variance[chosen[part][rows]] = np.vecdot(own, np.linalg.solve(block, own[..., None])[..., 0])
    return variance

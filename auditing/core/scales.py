"""The scale on which a column's numbers are modelled, and the way back to a value that the column could hold."""

import numpy as np

from inlier.auditing.core.table import Field
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd

_MOST_LEVELS, _LEAST_CELLS, _LEAST_SHARE = 10, 5, 0.01


def set_levels(x: Array) -> Array:
    """The values that many cells share, if they are few and nearly all cells have one."""
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    common = counts >= max(_LEAST_CELLS, _LEAST_SHARE * counts.sum())
    return values[common & (common.sum() <= _MOST_LEVELS) & (counts[common].sum() >= 0.95 * counts.sum())]


def to_scale(column: Field, x: Array) -> Array:
    """Set levels are one step apart, however uneven their values. Other values keep their place among them."""
    if column.kind != "levels" or len(levels := set_levels(column.x)) < 2:
        return x
    beyond = (x - np.clip(x, levels[0], levels[-1])) / np.diff(levels).mean()
    return np.interp(x, levels, np.arange(1.0, len(levels) + 1)) + beyond


def from_scale(column: Field, z: Array) -> Array:
    """One of the set levels; or a number within the column's range, to no more than a hundredth of its spread."""
    if column.kind == "levels" and len(levels := set_levels(column.x)) >= 2:
        return levels[np.clip(np.nan_to_num(z).round() - 1, 0, len(levels) - 1).astype(int)]
    known = column.x[~np.isnan(column.x)]
    known = known[:: len(known) // 5_000 + 1]
    decimals = 2 - int(np.floor(np.log10(robust_sd(known - np.median(known)) or 1.0)))
    low, high = np.quantile(known, [0.002, 0.998], method="nearest")
    # A little beyond the range is possible, but not beyond 0, a share's 1, a percentage's 100 or the end of a scale.
    floor = low if _is_a_wall(known, low) else 0 if np.quantile(known, 0.02) >= 0 else -np.inf
    tops = [top for top in (0, 1, 100) if 0.9 * top <= high <= top and low < top]
    ceiling = high if _is_a_wall(known, high) else min(tops, default=np.inf)
    return np.clip(z, floor, ceiling).round(max(decimals, 0) if column.step >= 1 else decimals) + 0.0


def _is_a_wall(known: Array, end: float) -> bool:
    return bool((known == end).sum() >= max(_LEAST_CELLS, _LEAST_SHARE * len(known)))

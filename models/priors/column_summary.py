"""Robust summaries of numeric columns, from which the default priors and bounds are made."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array

MAD_TO_SD = 1.482602218505602
_ROWS_FOR_MEDIANS = 20_000
_LOWEST_VALUES = 256
_WILD_SPANS = 5.0
_WIDE_SPANS = 6.0
_BOX_SDS = 5.0
_CENTRAL_FIFTH_IN_SDS = 0.5067


@dataclass(frozen=True)
class ColumnSummary:
    """One number a column in each field."""

    centre: Array
    scale: Array
    """A robust standard deviation about `centre`."""
    noise: Array
    """The same, of what the model leaves unexplained: within classes, or about the regression."""
    resolution: Array
    """The smallest gap between two different values, of those that a long column's sample shows."""
    lower: Array
    upper: Array
    """`lower` and `upper` are the default box that outliers are drawn from."""

    def __getitem__(self, columns: Array | slice | int) -> "ColumnSummary":
        return ColumnSummary(*(getattr(self, field.name)[columns] for field in fields(self)))


def _median(values: Array) -> float:
    """`np.median`, in a third of its time."""
    ordered = np.sort(values, axis=None)
    if not len(ordered) or np.isnan(ordered[-1]):
        return np.nan
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def robust_sd(deviations: Array) -> float:
    """The scaled median deviation. Where most values tie it is 0, and the untied ones give the size instead."""
    sizes = np.abs(deviations)
    if median := _median(sizes):
        return float(MAD_TO_SD * median)
    untied = sizes[sizes > 0]
    return float(np.median(untied) * np.sqrt(len(untied) / len(sizes))) if len(untied) else 0.0


class Sketch(NamedTuple):
    """What a sample tells of one column. Only the box needs all the values."""

    centre: float
    scale: float
    noise: float
    resolution: float
    padded: tuple[float, float]
    """The least that the box covers."""
    tame: tuple[float, float]
    """The box leaves out the wild values beyond, one of which would thin the background and hide the other outliers."""

    def fields(self, lowest: float, highest: float) -> tuple[float, ...]:
        """Those of `ColumnSummary`, given the range of the tame values."""
        return *self[:4], min(lowest, self.padded[0]), max(highest, self.padded[1])


@lru_cache(maxsize=4)
def sampled_places(count: int) -> Array:
    """Which of a column's values its medians come from. By position alone, so that chunks can give the same ones."""
    if count < 2 * _ROWS_FOR_MEDIANS:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, _ROWS_FOR_MEDIANS, replace=False, shuffle=False))


def lowest_values(values: Array) -> Array:
    """A few distinct ones. They show the resolution of a column that is so tied that a sample holds one value."""
    if len(values) > _LOWEST_VALUES:
        lowest = np.unique(np.partition(values, _LOWEST_VALUES)[:_LOWEST_VALUES])
        if len(lowest) == _LOWEST_VALUES:
            return lowest
    return np.unique(values)[:_LOWEST_VALUES].copy()


def range_within(values: Array, low: float, high: float) -> tuple[float, float]:
    inside = values[(values >= low) & (values <= high)]
    return inside.min(initial=np.inf), inside.max(initial=-np.inf)


def summarise_sample(values: Array, labels: Array | None, lowest: Array, noise: float | None) -> Sketch:
    ordered = np.sort(values)
    known = np.sort(np.append(ordered, lowest))
    gaps = np.diff(known)
    # Gaps at the level of rounding error, as between 0.1 + 0.2 and 0.3, are not the instrument's resolution.
    gaps = gaps[gaps > 1e-13 * np.abs(known[1:])]
    resolution = float(gaps.min()) if len(gaps) else float(abs(ordered[0])) or 1.0
    centre = float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    centres, deviations = np.array([centre]), ordered - centre
    least = resolution / np.sqrt(12)
    scale = max(robust_sd(deviations), least)
    if labels is not None and (within := _within_classes(values, labels)):
        centres, deviations = within
        noise = robust_sd(deviations)
    noise = scale if noise is None else max(noise, least, 1e-6 * scale)
    # A box no wider than the good values would compete with them for the tails, so it is padded beyond their range.
    # A core much tighter than the bulk means that outliers already fill a wide range, and the padding fades fast.
    reach = _BOX_SDS * noise * min(1.0, _core_sd(deviations, resolution) / noise) ** 2
    padded = centres.min() - reach, centres.max() + reach
    return Sketch(centre, scale, noise, resolution, padded, _tame_limits(ordered, scale))


def summarise_column(values: Array, labels: Array | None = None, noise: float | None = None) -> tuple[float, ...]:
    """The fields of `ColumnSummary` for one column, missing cells skipped."""
    present = ~np.isnan(values)
    if not present.all():
        values, labels = values[present], None if labels is None else labels[present]
    places = sampled_places(len(values))
    sketch = summarise_sample(values[places], None if labels is None else labels[places], lowest_values(values), noise)
    return sketch.fields(*range_within(values, *sketch.tame))


def summarise(x: Array, labels: Array | None = None) -> ColumnSummary:
    return ColumnSummary(*np.array([summarise_column(column, labels) for column in x.T]).reshape(-1, 6).T)


def with_wide_box(summary: ColumnSummary, x: Array, columns: Iterable[int]) -> ColumnSummary:
    """A background no wider than the data describes them nearly as well as a poor model does, and takes many."""
    lower, upper = summary.lower.copy(), summary.upper.copy()
    for column in columns:
        if len(values := x[~np.isnan(x[:, column]), column]):
            low, high = np.quantile(values, [0.25, 0.75])
            lower[column] = min(lower[column], low - _WIDE_SPANS * (high - low))
            upper[column] = max(upper[column], high + _WIDE_SPANS * (high - low))
    return replace(summary, lower=lower, upper=upper)


def _within_classes(values: Array, labels: Array) -> tuple[Array, Array] | None:
    """The medians of the classes that are large enough to have a robust one, and the deviations from them."""
    order = np.argsort(labels.astype(np.int16), kind="stable")  # Short integers sort in one pass.
    groups = [g for g in np.split(values[order], np.flatnonzero(np.diff(labels[order])) + 1) if len(g) >= 3]
    if not groups:
        return None
    medians = np.array([_median(group) for group in groups])
    return medians, np.concatenate([g - m for g, m in zip(groups, medians, strict=True)])


def _core_sd(values: Array, resolution: float) -> float:
    """A generous sd from the tightest fifth of the values, for when outliers are so many that they set the median."""
    ordered, span = np.sort(values), len(values) // 5
    if span < 4:
        return np.inf
    width = (ordered[span:] - ordered[:-span]).min() + resolution
    return float(width / _CENTRAL_FIFTH_IN_SDS * (1 + 8 / np.sqrt(len(values))))


def _tame_limits(ordered: Array, scale: float) -> tuple[float, float]:
    trimmed = min(max(1, len(ordered) // 20), (len(ordered) - 1) // 2)
    low, high = ordered[trimmed], ordered[-1 - trimmed]
    reach = _WILD_SPANS * max(high - low, scale)
    return low - reach, high + reach

"""Errors fall anywhere. Flags that follow a pattern more often mark what the model cannot describe."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.special import bdtrc

from inlier.inference.verdict import Remark
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array
from inlier.models.wording import setting

_MOST_ROWS = 20_000
_LEAST_FLAGGED = 5
_NOTABLE_SHARE = 0.03
_MOST_LEVELS = 12
_BY_CHANCE = 1e-3
_NEARLY_ALL = 0.9
_NOTABLE_BIAS = 0.1
"""In standard deviations of the good responses about the line."""
_NOTABLE_EXCESS = 0.04


def on_patterns(bound: BoundStory, idata: xr.DataTree, proba: Mapping[str, Any]) -> list[Remark]:
    """The plainest pattern in the flags, and whether a regression's line misses the mean."""
    story, rows = bound.predictive, slice(None, None, 1 + bound.x.shape[0] // _MOST_ROWS)
    if not story.processes or story.rows_are_dependent:
        return []
    x, y = bound.x[rows], None if bound.y is None else bound.y[rows]
    flagged = {
        site: proba["wrong" if process is story.labels else site][rows] > 0.5
        for site, process in story.processes.items()
        if site != "cells"
    }
    residuals = None
    if y is not None and not story.class_model:
        posterior = idata["posterior"].to_dataset()
        residuals = y - x @ posterior["coef"].values.mean((0, 1)) - posterior["intercept"].values.mean()
    found = (
        pattern
        for site, flags in flagged.items()
        if flags.sum() >= _LEAST_FLAGGED
        for pattern in _patterns(bound, site, flags, x, y, residuals)
    )
    good = ~np.any([np.zeros(x.shape[0], bool), *flagged.values()], axis=0)
    remarks = [Remark("suspect_flags", *plainest)] if (plainest := next(found, None)) else []
    if residuals is not None and (sentence := _on_the_mean(x[good], residuals[good])):
        remarks.append(Remark("misses_mean", sentence))
    return remarks


def _patterns(
    bound: BoundStory, site: str, flags: Array, x: Any, y: Any, residuals: Array | None
) -> Iterator[tuple[str, str]]:
    """Each as a sentence and its advice."""
    noun = "responses" if site == "labels" and residuals is not None else site
    unless = "Unless they really are errors,"
    if bound.story.class_model and (level := _flagged_level(y, flags)):
        yield (
            f"{level[1]:.0%} of the {noun} of class '{bound.coords['class'][int(level[0])]}' are flagged.",
            f"{unless} the model cannot describe that class: compare another classifier, or {setting(outliers=None)}.",
        )
    columns = [] if sparse.issparse(x) else [*zip((f"'{name}'" for name in bound.coords["feature"]), x.T, strict=True)]
    measured = [("the response", y)] if residuals is not None else [] if site == "labels" else columns
    for name, values in measured:
        if (tied := _tied_value(values, flags)) is not None:
            yield (
                f"The flags mostly tell whether {name} is {tied:g}, a value that many rows share.",
                f"{unless} that value needs a model of its own: fit the other rows apart.",
            )
    for name, values in columns:
        if level := _flagged_level(values, flags):
            yield (
                f"{level[1]:.0%} of the {noun} at one level of {name} are flagged.",
                f"{unless} that group differs in a way that the model cannot describe: fit it apart.",
            )
    if flags.mean() < _NOTABLE_SHARE:
        return
    for name, values in measured:
        if side := _one_tail(values - np.nanmedian(values) if residuals is None else residuals, flags):
            yield (
                f"Nearly all the flagged {noun} lie in the {side} tail of {name}.",
                f"{unless} it is skewed: try its logarithm.",
            )


def _flagged_level(values: Array, flags: Array) -> tuple[float, float] | None:
    """A level most of whose rows are flagged, and far more often than the others; with that share."""
    if len(np.unique(values[:200])) > _MOST_LEVELS and values.dtype.kind == "f":
        return None
    levels, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    hits = np.bincount(codes, flags)
    elsewhere = (flags.sum() - hits + 1) / (len(flags) - sizes + 2)
    chance = bdtrc(hits - 1, sizes, elsewhere) * len(levels)
    found = (hits > sizes / 2) & (hits >= _LEAST_FLAGGED) & (chance < _BY_CHANCE) & (hits / sizes > 2 * elsewhere)
    worst = np.argmin(np.where(found, chance, 1))
    return (levels[worst], hits[worst] / sizes[worst]) if found.any() else None


def _tied_value(values: Array, flags: Array) -> float | None:
    """A value that nearly all the flagged rows share and few others, or the reverse."""
    for group in flags, ~flags:
        if len(own := values[group & ~np.isnan(values)]):
            same = values == (value := np.quantile(own, 0.5, method="lower"))
            if same[group].mean() >= _NEARLY_ALL and same[~group].sum() <= (1 - _NEARLY_ALL) * (~group).sum():
                return float(value)
    return None


def _one_tail(deviations: Array, flags: Array) -> str:
    """The side, if the flagged rows lie there and the others lean that way too, as they would not beside errors."""
    present = ~np.isnan(deviations)
    for sign, side in (1, "upper"), (-1, "lower"):
        bad, good = sign * deviations[flags & present], sign * deviations[~flags & present]
        if len(bad) and len(good) >= 20:
            low, middle, high = np.quantile(good, [0.02, 0.5, 0.98])
            if (bad > high).mean() >= _NEARLY_ALL and high - middle > 1.3 * (middle - low):
                return side
    return ""


def _on_the_mean(x: Array, residuals: Array) -> str:
    """Heavy tails pull a line towards the median. Least squares on the same good rows shows by how much."""
    rows, terms = len(x), x.shape[1] + 1
    if rows < max(20, 3 * terms) or not (spread := residuals.std()):
        return ""
    design = np.column_stack([(x - x.mean(0)) / np.maximum(x.std(0), 1e-300), np.ones(rows)])
    plain = residuals - design @ np.linalg.lstsq(design, residuals)[0]
    bias, excess = residuals.mean(), np.sqrt((residuals**2).sum() / max((plain**2).sum(), 1e-300)) - 1
    if abs(bias) < spread * max(_NOTABLE_BIAS, 1.5 / np.sqrt(rows)) and excess < _NOTABLE_EXCESS + terms / rows / 2:
        return ""
    return (
        "The good responses are skewed about the line, so predictions are nearer their median than their mean: they "
        f"average {abs(bias):.3g} too {'low' if bias > 0 else 'high'}, and their root mean square error is "
        f"{excess:.0%} over that of least squares. For a mean or a total, transform the response, or fit "
        f"{setting(outliers=None)} to the rows that are not flagged."
    )

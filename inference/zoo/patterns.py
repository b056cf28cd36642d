"""Errors fall anywhere. Flags that follow a pattern more often mark what the model cannot describe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.special import bdtrc

from inlier.inference.judge.lacks import Fitted, clear_skew, lacks, sample_of
from inlier.inference.judge.rival_families import logarithm_scores_better
from inlier.inference.verdict import Remark
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array
from inlier.models.wording import phrase, setting

_MOST_ROWS = 20_000
_LEAST_FLAGGED = 5
_NOTABLE_SHARE = 0.03
_MOST_LEVELS = 12
_BY_CHANCE = 1e-3
_NEARLY_ALL = 0.9


def on_patterns(bound: BoundStory, idata: xr.DataTree, proba: Mapping[str, Any]) -> list[Remark]:
    """What a regression lacks, and the plainest pattern in any model's flags."""
    story = bound.predictive
    rows: Any = slice(None, None, 1 + bound.x.shape[0] // _MOST_ROWS)
    if story.rows_are_dependent:
        return []
    if bound.data.weights is not None:
        rows = np.flatnonzero(bound.data.weights)[rows]
    wrong = {
        site: proba["wrong" if process is story.labels else site]
        for site, process in story.processes.items()
        if site != "cells"
    }
    remarks = _lacking(bound, idata, wrong) if bound.y is not None and not story.class_model else []
    found = (
        pattern
        for site, chance in wrong.items()
        if (flags := chance[rows] > 0.5).sum() >= _LEAST_FLAGGED
        for pattern in _patterns(bound, site, flags, bound.x[rows], None if bound.y is None else bound.y[rows])
    )
    if plainest := next(found, None):
        return [*(one for one in remarks if one.code == "lacks"), Remark("suspect_flags", *plainest)]
    return remarks


def _lacking(bound: BoundStory, idata: xr.DataTree, wrong: Mapping[str, Array]) -> list[Remark]:
    """A row counts once at most, whatever its weight."""
    good = np.prod([np.ones(len(bound.data)), *(1 - chance for chance in wrong.values())], axis=0)
    read, posterior = sample_of(len(good)), idata["posterior"].to_dataset()
    data = bound.data[read]
    assert data.y is not None
    mean = data.x @ posterior["coef"].values.mean((0, 1)) + posterior["intercept"].values.mean()
    dof = float(posterior["noise_dof"].values.mean()) if "noise_dof" in posterior else np.inf
    sd = posterior["scale"].values.mean() if "scale" in posterior else (data.y - mean).std()
    # The dummies of a factor are named as in "site[west]".
    places = defaultdict(list)
    for place, name in enumerate(map(str, bound.coords["feature"])):
        is_dummy = name.endswith("]") and np.isin(data.x[:100, place], (0, 1)).mean() > 0.5
        if not name.endswith("[missing]"):
            places[name.partition("[")[0] if is_dummy else name].append(place)
    fitted = Fitted(
        data.y,
        good[read] * (1 if data.weights is None else data.weights.clip(max=1)),
        mean,
        np.full(len(mean), sd**2 * (1 - 2 / dof)),
        "t" if np.isfinite(dof) else "gaussian",
        design=data.x,
        predictors={name if name.isidentifier() else f"`{name}`": data.x[:, own] for name, own in places.items()},
        dof=dof,
    )
    # This estimator takes no formula and no family, so the advice names the one that does.
    other = phrase("An inlier.Regression with", "The model `regression` with")
    remarks = lacks(fitted, own_flags=int((good <= 0.5).sum()))
    return [replace(one, advice=one.advice.replace("A formula with", other)) for one in remarks]


def _patterns(bound: BoundStory, site: str, flags: Array, x: Any, y: Any) -> Iterator[tuple[str, str]]:
    """Each as a sentence and its advice."""
    is_regression = y is not None and not bound.story.class_model
    noun = "responses" if site == "labels" and is_regression else site
    unless = "Unless they really are errors,"
    if bound.story.class_model and (level := _flagged_level(y, flags)):
        yield (
            f"{level[1]:.0%} of the {noun} of class '{bound.coords['class'][int(level[0])]}' are flagged.",
            f"{unless} the model cannot describe that class: compare another classifier, or {setting(outliers=None)}.",
        )
    columns = [] if sparse.issparse(x) else [*zip((f"'{name}'" for name in bound.coords["feature"]), x.T, strict=True)]
    measured = [("the response", y)] if is_regression else [] if site == "labels" else columns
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
    if is_regression or flags.mean() < _NOTABLE_SHARE:
        return
    for name, values in measured:
        if side := _one_tail(values, flags):
            in_logs = side == "upper" and logarithm_scores_better(values[~flags & ~np.isnan(values)])
            yield (
                f"Nearly all the flagged {noun} lie in the {side} tail of {name}.",
                f"{unless} it is skewed" + (": its logarithm is nearer to normal." if in_logs else "."),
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


def _one_tail(values: Array, flags: Array) -> str:
    """The side, if the flagged rows lie there and the others lean that way too, as they would not beside errors."""
    present = ~np.isnan(values)
    for sign, side in (1, "upper"), (-1, "lower"):
        bad, good = sign * values[flags & present], sign * values[~flags & present]
        is_beyond = len(bad) and len(good) >= 20 and (bad > np.quantile(good, 0.98)).mean() >= _NEARLY_ALL
        if is_beyond and clear_skew(good) > 0:
            return side
    return ""

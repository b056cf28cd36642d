"""The groups of a zoo fit's DataTree, with named dims, in the user's units and labels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array, Params

_EAGER_CELLS = 500_000
SAMPLE_DIMS = ("chain", "draw")


class Shortcut(NamedTuple):
    """The kernel that was sampled, and its points as (chain, draw, size). It is quicker than NumPy at each draw."""

    kernel: Any
    points: Array
    n_jobs: int | None


def dataset(variables: Mapping[str, tuple[tuple[str, ...], Any]], coords: Mapping[str, Any]) -> xr.Dataset:
    sizes = {dim: size for dims, values in variables.values() for dim, size in zip(dims, np.shape(values), strict=True)}
    return xr.Dataset(variables, {dim: coords.get(dim, range(size)) for dim, size in sizes.items()})


def posterior_group(bound: BoundStory, draws: Params) -> xr.Dataset:
    story = bound.story
    variables = {name: (prior.dims, draws[name]) for name, prior in story.priors.items()} | story.derived(draws, np)
    return dataset({name: ((*SAMPLE_DIMS, *dims), value) for name, (dims, value) in variables.items()}, bound.coords)


def data_groups(bound: BoundStory) -> dict[str, xr.Dataset]:
    """Classes and categories appear as their codes. A sparse x is left out.

    These are copies, since the groups that are computed later, and the fit itself, read the originals.
    """
    x = {} if sparse.issparse(bound.x) else {"x": (("row", "feature"), bound.x.copy())}
    y = {} if bound.y is None else {"y": (("row",), bound.y.copy())}
    if bound.story.generates_columns:
        return {"observed_data": dataset({**x, **y}, bound.coords)}
    return {"observed_data": dataset(y, bound.coords), "constant_data": dataset(x, bound.coords)}


def responsibilities(bound: BoundStory, idata: Any, shortcut: Shortcut | None = None) -> dict[str, Any]:
    """P(tails) by site, and under label noise "wrong" and "class". The cells of a large table are left for later."""
    story, found = bound.predictive, {}
    wanted = [site for site in story.processes if site != "cells" or bound.x.size <= _EAGER_CELLS]
    wanted += ["wrong", "class"] if story.labels else []
    if shortcut and story.cells is bound.story.cells:
        found = shortcut.kernel.average(averaging.thinned(np.concatenate(shortcut.points), bound.x), wanted)
    if rest := [name for name in wanted if name not in found]:
        draws = averaging.thinned(averaging.each_draw(bound.story, idata["posterior"]), bound.x)
        found |= averaging.average(story, draws, bound.data, rest)
    return averaging.allowing_for_populations(story, {name: found[name] for name in wanted}, bound.x)


def outliers_group(bound: BoundStory, tails: Mapping[str, Any]) -> xr.Dataset:
    variables, stored = {}, {}
    for site in (site for site in bound.predictive.processes if site in tails):
        if sparse.issparse(tails[site]):
            entries = tails[site].tocoo()
            variables[site] = ("entry",), entries.data
            places = zip(("row", "feature"), entries.coords, strict=True)
            stored = {f"entry_{dim}": ("entry", np.asarray(bound.coords[dim])[place]) for dim, place in places}
        else:
            variables[site] = ("row", "feature")[: tails[site].ndim], tails[site]  # type: ignore[assignment]
    return dataset(variables, bound.coords).assign_coords(stored)

"""The groups of a zoo fit's DataTree, with named dims, in the user's units and labels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from inlier.inference.threads import in_threads
from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array, Params
from inlier.models.batches import single_batch
from inlier.models.e_step import EStep
from inlier.models.processes.base import TAILS_NAMES
from inlier.models.simulation import draw_latents, generates_only_a_response, simulate, simulate_responses

SMALL = 5_000_000
"""The most values that a group may hold and still be computed unasked."""
MAX_VALUES = 500_000_000
_EAGER_CELLS = 500_000
_VALUES_AT_ONCE = 100_000
SAMPLE_DIMS = ("chain", "draw")
DEPENDENT_ROWS = (
    "The rows of a one-inlier model are dependent, so it has no log-likelihood for each row, "
    "and az.loo and az.compare do not apply."
)


class Shortcut(NamedTuple):
    """The kernel that was sampled, and its points as (chain, draw, size). It is quicker than NumPy at each draw."""

    kernel: Any
    points: Array
    n_jobs: int | None


def dataset(variables: Mapping[str, tuple[tuple[str, ...], Any]], coords: Mapping[str, Any]) -> xr.Dataset:
    result = xr.Dataset(variables)
    return result.assign_coords({dim: coords.get(str(dim), range(size)) for dim, size in result.sizes.items()})


def posterior_group(bound: BoundStory, draws: Params) -> xr.Dataset:
    story = bound.story
    variables = {name: (prior.dims, draws[name]) for name, prior in story.priors.items()} | story.derived(draws, np)
    return dataset({name: ((*SAMPLE_DIMS, *dims), value) for name, (dims, value) in variables.items()}, bound.coords)


def data_groups(bound: BoundStory) -> dict[str, xr.Dataset]:
    """Classes and categories appear as their codes. A sparse x is left out."""
    x = {} if sparse.issparse(bound.x) else {"x": (("row", "feature"), bound.x)}
    y = {} if bound.y is None else {"y": (("row",), bound.y)}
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
        found |= averaging.average(story, draws, bound.x, bound.y, rest)
    return {name: found[name] for name in wanted}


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


def _sample_shape(idata: xr.DataTree) -> tuple[int, ...]:
    return tuple(idata["posterior"].sizes[dim] for dim in SAMPLE_DIMS)


def _sampled(
    idata: xr.DataTree, bound: BoundStory, variables: Mapping[str, tuple[tuple[str, ...], Array]]
) -> xr.Dataset:
    """Variables that have the draws on their first axis, as a group beside the posterior."""
    shape, coords = _sample_shape(idata), {dim: idata["posterior"][dim].values for dim in SAMPLE_DIMS}
    split = {name: ((*SAMPLE_DIMS, *dims), v.reshape(shape + v.shape[1:])) for name, (dims, v) in variables.items()}
    return dataset(split, bound.coords | coords)


def _refuse_too_many(what: str, values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"{what} would hold {values:,} values, and the limit is {MAX_VALUES:,}. Fit with fewer draws or rows."
        )


def log_likelihood_size(bound: BoundStory, idata: xr.DataTree) -> int:
    return int(np.prod(_sample_shape(idata))) * bound.x.shape[0]


def predictive_size(bound: BoundStory, idata: xr.DataTree) -> int:
    return log_likelihood_size(bound, idata) * (bound.x.shape[1] if bound.story.generates_columns else 1)


def add_log_likelihood(bound: BoundStory, idata: xr.DataTree, shortcut: Shortcut | None = None) -> None:
    """One value a row, named for what it is the likelihood of: x, y or xy."""
    story = bound.story
    if story.rows_are_dependent:
        raise ValueError(DEPENDENT_ROWS)
    _refuse_too_many("The log-likelihood", log_likelihood_size(bound, idata))
    if shortcut and (kernel := shortcut.kernel.as_generated()):
        values = kernel.log_likelihood(np.concatenate(shortcut.points), shortcut.n_jobs)
    else:
        values = averaging.log_likelihood(story, averaging.each_draw(story, idata["posterior"]), bound.x, bound.y)
    name = "x" * story.generates_columns + "y" * story.generates_target
    idata["log_likelihood"] = _sampled(idata, bound, {name: (("row",), values)})


def add_predictive(bound: BoundStory, idata: xr.DataTree, rng: np.random.Generator, n_jobs: int | None = None) -> None:
    story = bound.story
    _refuse_too_many("The predictive draws", predictive_size(bound, idata))
    if generates_only_a_response(story):
        responses = _responses(bound, idata, rng, n_jobs)
        idata["posterior_predictive"] = _sampled(idata, bound, {"y": (("row",), responses)})
        return
    template = bound.x.toarray() if sparse.issparse(bound.x) else bound.x
    columns, targets = [], []
    for params in averaging.each_draw(story, idata["posterior"]):
        x, y = simulate(story, params, template, rng)
        columns += [x] * story.generates_columns
        targets += [y] * story.generates_target
    drawn = {"x": (("row", "feature"), columns), "y": (("row",), targets)}
    variables = {name: (dims, np.array(values)) for name, (dims, values) in drawn.items() if values}
    idata["posterior_predictive"] = _sampled(idata, bound, variables)


def _responses(bound: BoundStory, idata: xr.DataTree, rng: np.random.Generator, n_jobs: int | None) -> Array:
    """As (draw, row). Each run of draws has its own generator, so the result does not depend on `n_jobs`."""
    draws = {
        name: np.asarray(idata["posterior"][name]).reshape(-1, prior.size) for name, prior in bound.story.priors.items()
    }
    responses = np.empty((len(draws["coef"]), len(bound.x)))
    length = max(1, _VALUES_AT_ONCE // len(bound.x))
    runs = [slice(start, start + length) for start in range(0, len(responses), length)]

    def fill(run: slice, own: np.random.Generator) -> None:
        responses[run] = simulate_responses(bound.story, {name: v[run] for name, v in draws.items()}, bound.x, own)

    in_threads(fill, n_jobs, runs, rng.spawn(len(runs)))
    return responses


def loo_pit(idata: xr.DataTree) -> xr.Dataset:
    """A row is left out whole, so each of its values takes the row's weights."""
    import arviz_stats

    [by_row] = idata["log_likelihood"].data_vars.values()
    view, predicted = idata.copy(), idata["posterior_predictive"].to_dataset()
    view["log_likelihood"] = predicted.map(by_row.broadcast_like)
    observed = view["observed_data"].to_dataset()
    names = [name for name in predicted if name in observed]
    return arviz_stats.loo_pit(view, var_names=names).where(observed[names].notnull())


def add_latents(bound: BoundStory, idata: xr.DataTree, dims: Mapping[str, Any], rng: np.random.Generator) -> None:
    """Put draws of the explicit model's discrete variables, whose `dims` are given, beside the parameters."""
    story = bound.story
    x = bound.x.toarray() if sparse.issparse(bound.x) else bound.x
    flips_cells = any(name.startswith(TAILS_NAMES["cells"]) for name in dims)
    _refuse_too_many("The coins", (predictive_size if flips_cells else log_likelihood_size)(bound, idata))
    batch = single_batch(story, x, bound.y)
    listed = [family.list_cells(x, ~np.isnan(x)) for family in story.families]
    with np.errstate(divide="ignore", under="ignore"):
        parameters = averaging.each_draw(story, idata["posterior"])
        draws = [draw_latents(EStep(story, params, batch), listed, rng) for params in parameters]
    variables = {}
    for name in draws[0]:
        own = tuple(dims.get(name, ()))
        values = np.array([draw[name] for draw in draws])
        variables[name] = own, values.reshape(len(draws), len(x), -1) if len(own) == 2 else values
    idata["posterior"] = idata["posterior"].to_dataset().merge(_sampled(idata, bound, variables))

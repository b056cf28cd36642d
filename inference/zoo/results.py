"""The groups of a zoo fit's DataTree, with named dims, in the user's units and labels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from inlier.inference.zoo import responsibilities
from inlier.inference.zoo.problem import Problem
from inlier.models.aliases import Array, Params
from inlier.models.batches import single_batch
from inlier.models.e_step import Expectation
from inlier.models.simulation import TAILS_NAMES, draw_latents, simulate

SMALL = 5_000_000
"""The most values that a group may hold and still be computed unasked."""
MAX_VALUES = 500_000_000
_EAGER_CELLS = 500_000
SAMPLE_DIMS = ("chain", "draw")
DEPENDENT_ROWS = (
    "The rows of a one-inlier model are dependent, so it has no log-likelihood for each row, "
    "and az.loo and az.compare do not apply."
)


def dataset(variables: Mapping[str, tuple[tuple[str, ...], Any]], coords: Mapping[str, Any]) -> xr.Dataset:
    result = xr.Dataset(variables)
    return result.assign_coords({dim: coords.get(str(dim), range(size)) for dim, size in result.sizes.items()})


def posterior_group(problem: Problem, draws: Params) -> xr.Dataset:
    story = problem.story
    variables = {name: (prior.dims, draws[name]) for name, prior in story.priors.items()} | story.derived(draws, np)
    return dataset({name: ((*SAMPLE_DIMS, *dims), value) for name, (dims, value) in variables.items()}, problem.coords)


def data_groups(problem: Problem) -> dict[str, xr.Dataset]:
    """Classes and categories appear as their codes. A sparse x is left out."""
    x = {} if sparse.issparse(problem.x) else {"x": (("row", "feature"), problem.x)}
    y = {} if problem.y is None else {"y": (("row",), problem.y)}
    if problem.story.generates_columns:
        return {"observed_data": dataset({**x, **y}, problem.coords)}
    return {"observed_data": dataset(y, problem.coords), "constant_data": dataset(x, problem.coords)}


def blame(problem: Problem, draws: list[Params]) -> dict[str, Any]:
    """P(tails) by site, and under label noise "wrong" and "class". The cells of a large table are left for later."""
    story = problem.judge
    wanted = [site for site in story.processes if site != "cells" or problem.x.size <= _EAGER_CELLS]
    wanted += ["wrong", "class"] if story.labels else []
    return responsibilities.average(story, responsibilities.thinned(draws, problem.x), problem.x, problem.y, wanted)


def outliers_group(problem: Problem, tails: Mapping[str, Any]) -> xr.Dataset:
    variables, stored = {}, {}
    for site in (site for site in problem.judge.processes if site in tails):
        if sparse.issparse(tails[site]):
            entries = tails[site].tocoo()
            variables[site] = ("entry",), entries.data
            places = zip(("row", "feature"), entries.coords, strict=True)
            stored = {f"entry_{dim}": ("entry", np.asarray(problem.coords[dim])[place]) for dim, place in places}
        else:
            variables[site] = ("row", "feature")[: tails[site].ndim], tails[site]  # type: ignore[assignment]
    return dataset(variables, problem.coords).assign_coords(stored)


def _sample_shape(idata: xr.DataTree) -> tuple[int, ...]:
    return tuple(idata["posterior"].sizes[dim] for dim in SAMPLE_DIMS)


def _sampled(
    idata: xr.DataTree, problem: Problem, variables: Mapping[str, tuple[tuple[str, ...], Array]]
) -> xr.Dataset:
    """Variables that have the draws on their first axis, as a group beside the posterior."""
    shape, coords = _sample_shape(idata), {dim: idata["posterior"][dim].values for dim in SAMPLE_DIMS}
    split = {name: ((*SAMPLE_DIMS, *dims), v.reshape(shape + v.shape[1:])) for name, (dims, v) in variables.items()}
    return dataset(split, problem.coords | coords)


def _refuse_too_many(what: str, values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"{what} would hold {values:,} values, and the limit is {MAX_VALUES:,}. Fit with fewer draws or rows."
        )


def log_likelihood_size(problem: Problem, idata: xr.DataTree) -> int:
    return int(np.prod(_sample_shape(idata))) * problem.x.shape[0]


def predictive_size(problem: Problem, idata: xr.DataTree) -> int:
    return log_likelihood_size(problem, idata) * (problem.x.shape[1] if problem.story.generates_columns else 1)


def add_log_likelihood(problem: Problem, idata: xr.DataTree, shortcut: Callable[[], Array] | None = None) -> None:
    """One value a row, named for what it is the likelihood of: x, y or xy. `shortcut` gives them as (draw, row)."""
    story = problem.story
    if story.rows_are_dependent:
        raise ValueError(DEPENDENT_ROWS)
    _refuse_too_many("The log-likelihood", log_likelihood_size(problem, idata))
    if shortcut:
        values = shortcut()
    else:
        values = responsibilities.log_likelihood(
            story, responsibilities.each_draw(story, idata["posterior"]), problem.x, problem.y
        )
    name = "x" * story.generates_columns + "y" * story.generates_target
    idata["log_likelihood"] = _sampled(idata, problem, {name: (("row",), values)})


def add_predictive(problem: Problem, idata: xr.DataTree, rng: np.random.Generator) -> None:
    story = problem.story
    _refuse_too_many("The predictive draws", predictive_size(problem, idata))
    template = problem.x.toarray() if sparse.issparse(problem.x) else problem.x
    columns, targets = [], []
    for params in responsibilities.each_draw(story, idata["posterior"]):
        x, y = simulate(story, params, template, rng)
        columns += [x] * story.generates_columns
        targets += [y] * story.generates_target
    drawn = {"x": (("row", "feature"), columns), "y": (("row",), targets)}
    variables = {name: (dims, np.array(values)) for name, (dims, values) in drawn.items() if values}
    idata["posterior_predictive"] = _sampled(idata, problem, variables)


def add_latents(problem: Problem, idata: xr.DataTree, dims: Mapping[str, Any], rng: np.random.Generator) -> None:
    """Put draws of the explicit model's discrete variables, whose `dims` are given, beside the parameters."""
    story = problem.story
    x = problem.x.toarray() if sparse.issparse(problem.x) else problem.x
    flips_cells = any(name.startswith(TAILS_NAMES["cells"]) for name in dims)
    _refuse_too_many("The coins", (predictive_size if flips_cells else log_likelihood_size)(problem, idata))
    batch = single_batch(story, x, problem.y)
    listed = [family.list_cells(x, ~np.isnan(x)) for family in story.families]
    with np.errstate(divide="ignore", under="ignore"):
        parameters = responsibilities.each_draw(story, idata["posterior"])
        draws = [draw_latents(Expectation(story, params, batch), listed, rng) for params in parameters]
    variables = {}
    for name in draws[0]:
        own = tuple(dims.get(name, ()))
        values = np.array([draw[name] for draw in draws])
        variables[name] = own, values.reshape(len(draws), len(x), -1) if len(own) == 2 else values
    idata["posterior"] = idata["posterior"].to_dataset().merge(_sampled(idata, problem, variables))

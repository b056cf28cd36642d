"""The groups that have a value for each draw and row. They are large and often unused, so they wait to be read."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from inlier.inference.threads import in_threads
from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.deferred import deferred
from inlier.inference.zoo.results import SAMPLE_DIMS, Shortcut, dataset
from inlier.models.aliases import Array, Params
from inlier.models.batches import single_batch
from inlier.models.data import Data
from inlier.models.e_step import EStep
from inlier.models.processes.base import TAILS_NAMES
from inlier.models.simulation import draw_latents, generates_only_a_response, simulate, simulate_responses

MAX_VALUES = 500_000_000
_VALUES_AT_ONCE = 100_000
DEPENDENT_ROWS = (
    "The rows of a one-inlier model are dependent, so it has no log-likelihood for each row, "
    "and az.loo and az.compare do not apply."
)


def _sample_shape(idata: xr.DataTree) -> tuple[int, ...]:
    return tuple(idata["posterior"].sizes[dim] for dim in SAMPLE_DIMS)


def _sampled(idata: xr.DataTree, bound: BoundStory, variables: Mapping[str, tuple[tuple[str, ...], Any]]) -> xr.Dataset:
    """Variables that begin (chain, draw), as a group beside the posterior."""
    coords = {dim: idata["posterior"][dim].values for dim in SAMPLE_DIMS}
    return dataset({name: ((*SAMPLE_DIMS, *dims), v) for name, (dims, v) in variables.items()}, bound.coords | coords)


def _present_draws(bound: BoundStory, idata: xr.DataTree) -> Params:
    """A copy, since the posterior may be edited before a group is read."""
    return {name: np.array(idata["posterior"][name]) for name in bound.story.priors}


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
    compute = partial(_log_likelihood, bound, _present_draws(bound, idata), shortcut)
    values = deferred(compute, (*_sample_shape(idata), bound.x.shape[0]))
    name = ("x" if story.generates_columns else "") + ("y" if story.generates_target else "")
    idata["log_likelihood"] = _sampled(idata, bound, {name: (("row",), values)})


def _log_likelihood(bound: BoundStory, draws: Params, shortcut: Shortcut | None) -> Array:
    if shortcut and (kernel := shortcut.kernel.as_generated()):
        return kernel.log_likelihood(np.concatenate(shortcut.points), shortcut.n_jobs)
    return averaging.log_likelihood(bound.story, averaging.each_draw(bound.story, draws), bound.data)


def add_predictive(bound: BoundStory, idata: xr.DataTree, rng: np.random.Generator, n_jobs: int | None = None) -> None:
    """`rng` is used when the group is read, so give one that nothing else draws from before then."""
    _refuse_too_many("The predictive draws", predictive_size(bound, idata))
    story, sizes = bound.story, _sample_shape(idata)
    tables = cache(partial(_simulated, bound, _present_draws(bound, idata), rng, n_jobs))
    variables: dict[str, Any] = {}
    if story.generates_columns:
        variables["x"] = ("row", "feature"), deferred(lambda: tables()["x"], (*sizes, *bound.x.shape))
    if story.generates_target:
        kind = int if story.class_model else float
        variables["y"] = ("row",), deferred(lambda: tables()["y"], (*sizes, bound.x.shape[0]), kind)
    idata["posterior_predictive"] = _sampled(idata, bound, variables)


def _simulated(bound: BoundStory, draws: Params, rng: np.random.Generator, n_jobs: int | None) -> dict[str, Array]:
    story = bound.story
    if generates_only_a_response(story):
        return {"y": _responses(bound, draws, rng, n_jobs)}
    template = bound.x.toarray() if sparse.issparse(bound.x) else bound.x
    columns, targets = [], []
    for params in averaging.each_draw(story, draws):
        x, y = simulate(story, params, template, rng)
        if story.generates_columns:
            columns.append(x)
        if story.generates_target:
            targets.append(y)
    return {"x": np.array(columns), "y": np.array(targets)}


def _responses(bound: BoundStory, draws: Params, rng: np.random.Generator, n_jobs: int | None) -> Array:
    """As (draw, row). Each run of draws has its own generator, so the result does not depend on `n_jobs`."""
    draws = {name: draws[name].reshape(-1, prior.size) for name, prior in bound.story.priors.items()}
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
    batch = single_batch(story, Data(x, bound.y))
    listed = [family.list_cells(x, ~np.isnan(x)) for family in story.families]
    with np.errstate(divide="ignore", under="ignore"):
        parameters = averaging.each_draw(story, idata["posterior"])
        draws = [draw_latents(EStep(story, params, batch), listed, rng) for params in parameters]
    variables = {}
    for name in draws[0]:
        own = tuple(dims.get(name, ()))
        values = np.array([draw[name] for draw in draws])
        shape = (len(x), -1) if len(own) == 2 else values.shape[1:]
        variables[name] = own, values.reshape(*_sample_shape(idata), *shape)
    idata["posterior"] = idata["posterior"].to_dataset().merge(_sampled(idata, bound, variables))

"""From unconstrained draws of a PyMC model to a labelled DataTree."""

from collections.abc import Iterator, Mapping

import numpy as np
import pymc as pm
import xarray as xr
from arviz_base import dict_to_dataset
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants, find_observations

from inlier.inference.pymc_objective import FlatModel
from inlier.models.aliases import Array, Tensor
from inlier.models.distributions import outlier_proba
from inlier.models.graph import QUICK_MODE

MAX_AUTOMATIC_VALUES = 5_000_000


def to_datatree(
    flat: FlatModel,
    points: Array,
    sample_stats: Mapping[str, Array],
    *,
    log_likelihood: bool | None,
    predictive: bool | None,
    rng: np.random.Generator,
) -> xr.DataTree:
    """Label points of shape (chain, draw, size). Groups left at None are added when they are small."""
    model = flat.model
    observed = find_observations(model)
    n_values = points.shape[0] * points.shape[1] * sum(np.size(values) for values in observed.values())
    small = 0 < n_values <= MAX_AUTOMATIC_VALUES
    dependent = [observation for observation in flat.observations if observation.is_one_inlier]
    pointwise = [rv for rv in model.observed_RVs if not any(rv in observation.rvs for observation in dependent)]

    variables = model.free_RVs + model.deterministics
    posterior = dict(zip((rv.name for rv in variables), model.replace_rvs_by_values(variables), strict=True))
    tree = {
        "posterior": _label(model, _at_each_draw(flat, posterior, points)),
        "sample_stats": dict_to_dataset(dict(sample_stats)),
        "observed_data": _label(model, observed, sampled=False),
        "constant_data": _label(model, find_constants(model), sampled=False),
        "outliers": _label(model, _mean_outlier_proba(flat, points), sampled=False),
    }
    if pointwise and (small if log_likelihood is None else log_likelihood):
        logps = dict(zip((rv.name for rv in pointwise), model.logp(pointwise, sum=False), strict=True))
        tree["log_likelihood"] = _label(model, _at_each_draw(flat, logps, points))
    idata = xr.DataTree.from_dict({name: group for name, group in tree.items() if group.data_vars})

    if dependent:
        idata.attrs["log_likelihood_note"] = (
            f"There is no pointwise log-likelihood for {', '.join(observation.name for observation in dependent)}: "
            "with exactly one inlier the entries are dependent, so az.loo and az.compare do not apply."
        )
    if model.observed_RVs and (small if predictive is None else predictive):
        idata["posterior_predictive"] = pm.sample_posterior_predictive(
            idata, model=model, random_seed=rng, progressbar=False, compile_kwargs={"mode": QUICK_MODE}
        )["posterior_predictive"]
    return idata


def _at_each_draw(flat: FlatModel, expressions: Mapping[str, Tensor], points: Array) -> dict[str, Array]:
    stacks: list[Array] = []
    for index, values in _evaluations(flat, list(expressions.values()), points):
        stacks = stacks or [np.empty(points.shape[:2] + value.shape, value.dtype) for value in values]
        for stack, value in zip(stacks, values, strict=True):
            stack[index] = value
    return dict(zip(expressions, stacks, strict=True))


def _mean_outlier_proba(flat: FlatModel, points: Array) -> dict[str, Array]:
    """A running mean, so that no array of draws by entries is ever held."""
    if not flat.observations:
        return {}
    names = [observation.name for observation in flat.observations]
    expressions = [outlier_proba(observation.dist, observation.value) for observation in flat.observations]
    totals, counts = dict.fromkeys(names, np.zeros(())), dict.fromkeys(names, np.zeros(()))
    for _, values in _evaluations(flat, expressions, points):
        for name, proba in zip(names, values, strict=True):
            # A Laplace draw may make an entry impossible under both components, and then has no opinion on it.
            defined = ~np.isnan(proba)
            totals[name], counts[name] = totals[name] + np.where(defined, proba, 0), counts[name] + defined
    return {name: np.asarray(totals[name] / counts[name]) for name in names}


def _evaluations(
    flat: FlatModel, expressions: list[Tensor], points: Array
) -> Iterator[tuple[tuple[int, ...], list[Array]]]:
    function = flat.function(expressions)
    return ((index, function(points[index])) for index in np.ndindex(points.shape[:2]))


def _label(model: pm.Model, arrays: Mapping[str, Array], *, sampled: bool = True) -> xr.Dataset:
    """Name the axes as the model does. A value for each entry has the leading axes of its variable."""
    coords, dims = coords_and_dims_for_inferencedata(model)
    sample_dims = ["chain", "draw"] if sampled else []
    dims = {name: dims.get(name, [])[: np.ndim(array) - len(sample_dims)] for name, array in arrays.items()}
    return dict_to_dataset(dict(arrays), coords=coords, dims=dims, sample_dims=sample_dims, inference_library=pm)

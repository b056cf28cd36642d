"""From unconstrained draws of a PyMC model to a labelled DataTree."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pymc as pm
import xarray as xr
from arviz_base import dict_to_dataset
from pymc.backends.arviz import find_constants, find_observations

from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.pymc.labels import labelled
from inlier.inference.pymc.predictive import posterior_predictive
from inlier.inference.pymc.probabilities import CHUNK_VALUES, outlier_probabilities
from inlier.inference.settings import SMALL, Settings
from inlier.inference.verdict import OUR_FOLDERS, Remark
from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import QUICK_MODE, without_compiler


def to_datatree(
    flat: FlatModel,
    points: Array,
    sample_stats: Mapping[str, Array],
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[xr.DataTree, list[Remark]]:
    """Label points of shape (chain, draw, size). Also returns a remark on each part that could not be computed."""
    model, omissions = flat.model, list[Remark]()
    n_values = points.shape[0] * points.shape[1] * _count_observed(model)
    small = 0 < n_values <= SMALL
    dependent = [observation for observation in flat.observations if observation.is_one_inlier]
    pointwise = [rv for rv in model.observed_RVs if not any(rv in observation.terms for observation in dependent)]

    def values_of(variables: list[Tensor]) -> dict[str, Array]:
        named = zip((rv.name for rv in variables), model.replace_rvs_by_values(variables), strict=True)
        return at_each_draw(flat, dict(named), points) if variables else {}

    posterior = values_of(model.free_RVs)
    with _sparing_the_draws("deterministic variables", omissions):
        posterior |= values_of(model.deterministics)
    tree = {
        "posterior": labelled(model, posterior),
        "sample_stats": dict_to_dataset(dict(sample_stats)),
        # Copies, since PyMC hands over the model's own arrays.
        "observed_data": labelled(model, find_observations(model), sampled=False).copy(deep=True),
        "constant_data": labelled(model, find_constants(model), sampled=False).copy(deep=True),
    }
    with _sparing_the_draws("outlier probabilities", omissions):
        tree["outliers"] = outlier_probabilities(model, tree["posterior"])
    if pointwise and settings.wants(settings.log_likelihood, small):
        with _sparing_the_draws("pointwise log-likelihood", omissions):
            logps = dict(zip((rv.name for rv in pointwise), flat.logps(pointwise), strict=True))
            tree["log_likelihood"] = labelled(model, at_each_draw(flat, logps, points), by_coin=True)
    if settings.wants(settings.log_prior, points.size <= SMALL):
        with _sparing_the_draws("log prior", omissions):
            logps = dict(zip(flat.sizes, flat.logps(model.free_RVs), strict=True))
            tree["log_prior"] = labelled(model, at_each_draw(flat, logps, points), by_coin=True)
    idata = xr.DataTree.from_dict({name: group for name, group in tree.items() if group.data_vars})

    if model.observed_RVs and settings.wants(settings.predictive, small):
        with _sparing_the_draws("posterior predictive", omissions):
            idata["posterior_predictive"] = xr.DataTree(posterior_predictive(model, idata, rng))
    return idata, omissions


def log_likelihood_of(model: pm.Model, posterior: xr.Dataset) -> xr.Dataset:
    """For draws whose unconstrained points are no longer at hand."""
    tree = xr.DataTree.from_dict({"posterior": posterior})
    with without_compiler():
        options = {"extend_inferencedata": False, "progressbar": False, "compile_kwargs": {"mode": QUICK_MODE}}
        values = pm.stats.compute_log_likelihood(tree, model=model, **options)
    return labelled(model, {str(name): one.values for name, one in values.items()}, by_coin=True)


@contextmanager
def _sparing_the_draws(part: str, omissions: list[Remark]) -> Iterator[None]:
    """A user's graph can fail in any way, and no such failure is worth the sampling that came before it."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        omissions.append(Remark("incomplete", f"The result lacks the {part} ({type(error).__name__}: {cause})."))
        warnings.warn(omissions[-1].text, stacklevel=2, skip_file_prefixes=OUR_FOLDERS)


def at_each_draw(flat: FlatModel, expressions: Mapping[str, Tensor], points: Array) -> dict[str, Array]:
    """Expressions of the value variables at points of shape (chain, draw, size)."""
    by_expression = zip(*_in_chunks(flat, list(expressions.values()), points), strict=True)
    return {
        name: np.concatenate(chunks).reshape(points.shape[:2] + chunks[0].shape[1:])
        for name, chunks in zip(expressions, by_expression, strict=True)
    }


def _in_chunks(flat: FlatModel, expressions: list[Tensor], points: Array) -> Iterator[list[Array]]:
    rows = points.reshape(-1, points.shape[-1])
    if len(rows) == 1:
        return iter([[np.asarray(value)[None] for value in flat.function(expressions)(rows[0])]])
    function = flat.batch_function(expressions)
    length = max(CHUNK_VALUES // (_count_observed(flat.model) + rows.shape[1]), 1)
    return (function(rows[start : start + length]) for start in range(0, len(rows), length))


def _count_observed(model: pm.Model) -> int:
    return sum(np.size(values) for values in find_observations(model).values())

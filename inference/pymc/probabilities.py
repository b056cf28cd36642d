"""Outlier probabilities from any sampler's draws, on the model's present data."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors
from pytensor.xtensor.type import XTensorVariable, as_xtensor

from inlier.inference.pymc.labels import labelled
from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import batch_function
from inlier.models.distributions.slipped import SlippedRV
from inlier.models.slips import Slip
from inlier.models.tolerance.coins import Contamination, Substitute, contaminations_of
from inlier.models.tolerance.graphs import evaluated, with_constants_folded

CHUNK_VALUES = 100_000
# Beyond this many draws times entries, evenly spaced draws stand for all.
_MOST_VALUES = 2_000_000
_FEWEST_DRAWS = 200
_DRAWS_FOR_SLIPS = 100


def outlier_probabilities(model: pm.Model, posterior: xr.Dataset) -> xr.Dataset:
    """For each `CoinFlip` or `OneInlier`, the mean over the draws of each coin's chance of tails."""
    coins = contaminations_of(model)
    arrays = {found.name: _with_gaps(found, _mean_over_draws(model, found, posterior)) for found in coins}
    dataset = labelled(model, arrays, sampled=False, by_coin=True)
    for found in coins:
        dataset[found.name].attrs.update(_on_rate(model, found))
    return dataset


def likeliest_slips(model: pm.Model, found: Contamination, posterior: xr.Dataset) -> Counter[Slip]:
    """How many entries are likelier than not to have each slip. A size that is learned is its posterior mean."""
    slipped = found.parameters[1].owner
    if not isinstance(slipped.op, SlippedRV):
        return Counter()
    inputs, draws, substitute = _inputs_and_draws(model, found, posterior)
    value, *parameters = with_constants_folded(substitute([found.variable.value, *slipped.inputs[1:]]))
    parameters = [slipped.inputs[0], *parameters]
    logps = slipped.op.logp_by_kind(pt.atleast_Nd(value, n=parameters[1].ndim), parameters)
    proba = found.sides(substitute).outlier_proba * pt.special.softmax(logps, axis=0)[1:]
    function = batch_function(
        inputs, [proba, pt.stack([size.mean() for size in parameters[4:][: len(slipped.op.kinds)]])]
    )
    n_draws, total, sizes = len(draws[0]), np.zeros(()), list[Array]()
    for at in (kept := np.linspace(0, n_draws - 1, min(n_draws, _DRAWS_FOR_SLIPS)).round().astype(int)):
        [chances], [size] = _explained(found, partial(function, *(values[[at]] for values in draws)))
        total, sizes = total + np.nan_to_num(chances), [*sizes, size]
    counts = (total > len(kept) / 2).reshape(len(total), -1).sum(axis=1)
    slips = map(Slip, slipped.op.kinds, np.mean(sizes, axis=0).tolist())
    return +Counter(dict(zip(slips, counts.tolist(), strict=True)))


def _inputs_and_draws(
    model: pm.Model, found: Contamination, posterior: xr.Dataset
) -> tuple[list[Tensor], list[Array], Substitute]:
    """An input for each variable that the coin depends on, its draws, and what puts those inputs in a graph."""
    sources = _sources(model, found, posterior)
    inputs = [pt.tensor(dtype=part.dtype, shape=part.type.shape) for part in sources]
    values = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs} | {
        part: as_xtensor(new, part.dims) if isinstance(part, XTensorVariable) else new
        for part, new in zip(sources, inputs, strict=True)
    }
    draws = [draws_of(part, posterior) for part in sources]
    return inputs, draws, lambda graphs: replace_vars_in_graphs(graphs, values)


def _mean_over_draws(model: pm.Model, found: Contamination, posterior: xr.Dataset) -> Array:
    """A running mean, so that no array of all draws by all entries is ever held."""
    inputs, draws, substitute = _inputs_and_draws(model, found, posterior)
    sides = found.sides(substitute)
    proba = sides.outlier_proba
    if found.variable.imputed is not None and sides.rate is not None and found.groups is None:
        proba = pt.where(pt.eq(sides.rate, 0) & _all_missing(found), np.nan, proba)
    function = batch_function(inputs, [proba])
    n_draws = len(draws[0]) if draws else 1

    def at(chosen: Any) -> Array:
        return _explained(found, lambda: function(*(values[chosen] for values in draws))[0])

    total = count = np.zeros(at([0]).shape[1:])
    size = max(total.size, 1 if found.groups is None else evaluated(found.groups).size, 1)
    kept = np.linspace(0, n_draws - 1, min(n_draws, max(_MOST_VALUES // size, _FEWEST_DRAWS))).round().astype(int)
    for chosen in np.array_split(kept, min(len(kept), 1 + len(kept) * size // CHUNK_VALUES)):
        # A Laplace draw may make an entry impossible under both components, and then has no opinion on it.
        chunk = at(chosen)
        total, count = total + np.nansum(chunk, axis=0), count + (~np.isnan(chunk)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(total / count)


def _sources(model: pm.Model, found: Contamination, posterior: xr.Dataset) -> list[Tensor]:
    """The variables whose draws are needed. A deterministic serves only for free variables that were not kept."""
    roots = [found.variable.value, *found.parameters, *found.limits]
    kept = [part for part in model.deterministics if part.name in posterior]
    by_bambi = posterior.attrs.get("modeling_interface") == "bambi" and "Intercept" in posterior
    lost = {rv for rv in model.free_RVs if rv.name not in posterior or (by_bambi and rv.name == "Intercept")}
    stand_ins = [part for part in kept if lost & set(ancestors([part], blockers=model.basic_RVs))]
    used = set(ancestors(roots, blockers=[*model.basic_RVs, *stand_ins]))
    if by_bambi and model["Intercept"] in lost & used:
        raise ValueError(
            "Bambi shifts the intercept in its draws, so they do not fit its PyMC model. Fit with "
            "include_response_params=True, or sample the PyMC model with inlier.fit or pm.sample."
        )
    if missing := [rv.name for rv in model.free_RVs if rv in lost & used]:
        raise ValueError(f"The posterior has no draws of {', '.join(missing)}. Sample the model that has the coins.")
    return [part for part in (*model.free_RVs, *stand_ins) if part in used]


def draws_of(variable: Tensor, posterior: xr.Dataset) -> Array:
    draws = posterior[variable.name]
    sample_dims = [dim for dim in ("chain", "draw", "sample") if dim in draws.dims]
    values = draws.transpose(*sample_dims, ...).values.astype(variable.dtype)
    return values.reshape(-1, *values.shape[len(sample_dims) :])


def _explained[T](found: Contamination, compute: Callable[[], T]) -> T:
    try:
        with np.errstate(all="ignore"):
            return compute()
    except (AssertionError, IndexError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(
            f"The draws and the present data of {found.name!r} do not fit together ({cause}). New rows need new values "
            "for each of their pm.Data, the observed one too, and can use no latent value that was not fitted."
        ) from error


def _all_missing(found: Contamination) -> Any:
    present = found.variable.present
    assert present is not None
    return np.array(False) if found.variable.is_split else ~_rows_with_values(found, present)


def _rows_with_values(found: Contamination, present: Array) -> Array:
    return present.any(axis=tuple(range(present.ndim - found.op.entry_ndim, present.ndim)))


def _with_gaps(found: Contamination, proba: Array) -> Array:
    """NaN for an entry that is missing, and for a group that has no rows."""
    if found.groups is not None:
        return np.where(np.isin(np.arange(len(proba)), evaluated(found.groups)), proba, np.nan)
    if found.variable.present is None or not found.variable.is_split:
        return proba
    rows = _rows_with_values(found, found.variable.present)
    whole = np.full((*rows.shape,), np.nan)
    whole[rows] = proba
    return whole


def _on_rate(model: pm.Model, found: Contamination) -> dict[str, Any]:
    """What `plot_rate` needs to know of the model."""
    if (rate := found.rate_in(model)) is None:
        return {}
    attrs: dict[str, Any] = {"rate": rate.name}
    if rate in model.free_RVs and isinstance(rate.owner.op, pm.Beta):
        shapes = rate.owner.op.dist_params(rate.owner)
        if all(isinstance(shape, Constant) and shape.data.size == 1 for shape in shapes):
            attrs["rate_prior"] = [shape.data.item() for shape in shapes]
    return attrs

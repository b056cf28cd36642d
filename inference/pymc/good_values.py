"""The good values of anyone's model: which observed entries are outliers, and draws of what they would else be."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.pytensorf import replace_vars_in_graphs

from inlier.models.aliases import Array
from inlier.models.distributions.graph import quick_function
from inlier.models.tolerance.coins import Contamination, contaminations_of, variables_of
from inlier.models.tolerance.graphs import evaluated


def by_observed_entry(coin: Contamination, by_coin: Array, shape: tuple[int, ...]) -> Array:
    """A value for each coin, such as its chance of tails, spread over the observed values, which have this shape."""
    by_row = by_coin if coin.groups is None else by_coin[evaluated(coin.groups)]
    present = coin.variable.present
    if present is not None and not (coin.variable.is_split and coin.groups is not None):
        return by_row[np.nonzero(present)[: by_row.ndim]]
    return np.broadcast_to(by_row.reshape(by_row.shape + (1,) * (len(shape) - by_row.ndim)), shape)


def draws_at_rate_zero(model: pm.Model, posterior: xr.Dataset, count: int, seed: int) -> dict[str, Array]:
    """Of each observed variable, at `count` evenly spaced draws of the parameters."""
    if missing := [rv.name for rv in model.free_RVs if rv.name not in posterior]:
        raise ValueError(f"The posterior has no draws of {', '.join(missing)}. Sample the model that has the coins.")
    coins, goods = {coin.name: coin for coin in contaminations_of(model)}, {}
    for variable in (one for one in variables_of(model) if not one.latent):
        good = variable.dist
        if coin := coins.get(variable.name):
            good = pm.Censored.dist(coin.good, *coin.limits) if coin.limits else coin.good
        goods[variable.rv.name] = good if variable.present is None or variable.is_split else good[variable.present]
    inputs = {rv: rv.type() for rv in model.free_RVs}
    given = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs if rv not in goods.values()} | inputs
    outputs = [pt.as_tensor(one, allow_xtensor_conversion=True) for one in goods.values()]
    draw = quick_function(list(inputs.values()), replace_vars_in_graphs(outputs, given), random_seed=seed)
    stacked = [posterior[rv.name].stack(sample=("chain", "draw")).transpose("sample", ...).values for rv in inputs]
    chosen = np.linspace(0, len(stacked[0]) - 1, count).round().astype(int)
    drawn = [draw(*(values[at].astype(rv.dtype) for values, rv in zip(stacked, inputs, strict=True))) for at in chosen]
    return {name: np.array(values) for name, values in zip(goods, zip(*drawn, strict=True), strict=True)}

"""Take the coins out of a model again."""

from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.model.fgraph import clone_model, fgraph_from_model, model_from_fgraph
from pymc.pytensorf import resolve_shapes
from pytensor.graph.traversal import ancestors

from inlier.models.aliases import Tensor
from inlier.models.distributions.contaminated import CoinFlip
from inlier.models.distributions.support import natural_range
from inlier.models.distributions.variables import with_shape
from inlier.models.distributions.weights import without_weights
from inlier.models.tolerance.backgrounds import background
from inlier.models.tolerance.coins import Contamination, contaminations_of
from inlier.models.tolerance.graphs import evaluated, in_copy, transformed
from inlier.models.tolerance.transforms import transform_without_coin
from inlier.models.tolerance.wrapping import WAITING, swap_in


def without_coins(model: pm.Model) -> pm.Model:
    """A copy in which every entry is good. It lacks the variables that only the coins used, such as their rates."""
    copy = transformed(model, clone_model)
    coins = contaminations_of(copy)
    for coin in coins:
        pm.Deterministic(WAITING + coin.variable.rv.name, in_copy(_plain(coin, copy), copy), model=copy)
    plain = transformed(copy, partial(swap_in, choose_transform=transform_without_coin))

    names = [rv.name for rv in (*model.observed_RVs, *model.potentials, *(coin.variable.rv for coin in coins))]
    before, after = (set(ancestors([one[name] for name in names])) for one in (model, plain))
    spare = {plain[rv.name] for rv in model.free_RVs if rv in before} - after
    dropped = {name for name, variable in plain.named_vars.items() if spare & set(ancestors([variable]))}
    return transformed(plain, partial(_without, names=dropped))


def _plain(coin: Contamination, model: pm.Model) -> Tensor:
    """A value that it cannot produce goes to a fixed background, which is as good as leaving it out."""
    good, variable = with_shape(coin.good, resolve_shapes(tuple(coin.parameters[0].shape))), coin.variable
    if coin.limits:
        return pm.Censored.dist(good, *coin.limits)
    if variable.latent or variable.value is not variable.rv or good.owner.op.ndim_supp:
        return good
    values = evaluated(model.rvs_to_values[variable.rv]).astype(float)
    if not (strays := ~evaluated(natural_range(without_weights(good)).holds(pt.constant(values)))).any():
        return good
    anywhere = background(good, values, model, data_can_change=False, strict=True)
    return CoinFlip.dist(good, anywhere, np.where(strays, 1.0, 0.0), shape=values.shape)


def _without(model: pm.Model, names: set[str]) -> pm.Model:
    fgraph, _ = fgraph_from_model(model)
    for place, output in reversed(list(enumerate(fgraph.outputs))):
        if getattr(output.owner.op, "name", None) in names:
            fgraph.remove_output(place)
    return model_from_fgraph(fgraph, mutate_fgraph=True)

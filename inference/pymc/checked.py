"""Anyone's model as a problem whose verdict also says what its observed variables lack."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.traversal import ancestors
from pytensor.tensor.subtensor import AdvancedSubtensor

from inlier.inference.interface import Results
from inlier.inference.judge.lacks import Fitted, lacks, sample_of
from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.pymc.good_values import by_observed_entry
from inlier.inference.pymc.problem import PyMCProblem
from inlier.inference.pymc.results import at_each_draw
from inlier.inference.settings import Settings
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array, Tensor
from inlier.models.tolerance.coins import ModelVariable, contaminations_of, variables_of
from inlier.models.tolerance.graphs import evaluated

_DRAWS = 40
_FEWEST_ENTRIES = 15
"""`lacks` finds nothing in fewer."""

_FAMILIES: dict[Any, tuple[str, str, Callable[..., dict[str, Array]]]] = {
    pm.Normal: ("gaussian", "identity", lambda mu, sd: {"mean": mu, "variance": sd**2}),
    pm.LogNormal: ("gaussian", "identity", lambda mu, sd: {"mean": mu, "variance": sd**2}),
    pm.StudentT: ("t", "identity", lambda nu, mu, scale: {"mean": mu, "variance": scale**2, "dof": nu}),
    pm.Exponential: ("gamma", "log", lambda scale: {"mean": scale, "variance": scale**2}),
    pm.Gamma: ("gamma", "log", lambda shape, scale: {"mean": shape * scale, "variance": shape * scale**2}),
    pm.Beta: ("beta", "logit", lambda a, b: {"mean": a / (a + b), "variance": a * b / (a + b) ** 2 / (a + b + 1)}),
    pm.Poisson: ("poisson", "log", lambda mu: {"mean": mu, "variance": mu}),
    pm.NegativeBinomial: ("negativebinomial", "log", lambda n, p: {"mean": n / p - n, "variance": (n / p - n) / p}),
    pm.Binomial: ("binomial", "logit", lambda n, p: {"mean": n * p, "variance": n * p * (1 - p), "trials": n}),
    pm.Bernoulli: ("bernoulli", "logit", lambda p: {"mean": p, "variance": p * (1 - p)}),
}
"""The family, its usual link, and its moments from PyMC's own parameters. A lognormal is read as its logarithm."""


class CheckedProblem(PyMCProblem):
    def _results(
        self, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        results = super()._results(points, statistics, settings, rng)
        draws = points.reshape(-1, points.shape[-1])
        draws = draws[None, :: max(len(draws) // _DRAWS, 1)]
        observed, remarks = [one for one in variables_of(self._flat.model) if not one.latent], list(results.remarks)
        for variable in observed:
            # A user's graph can fail in any way, and that must cost only these remarks.
            with suppress(Exception):
                found = _lacking(self._flat, variable, draws, results.idata)
                opening = f"In {variable.name}: " if len(observed) > 1 else ""
                remarks += [replace(one, sentence=opening + one.sentence) for one in found]
        return results._replace(remarks=remarks)


def _lacking(flat: FlatModel, variable: ModelVariable, draws: Array, idata: xr.DataTree) -> list[Remark]:
    model = flat.model
    coin = next((one for one in contaminations_of(model) if one.name == variable.name), None)
    good = variable.dist if coin is None else coin.good
    kind = next((kind for kind in _FAMILIES if isinstance(good.owner.op, kind)), None)
    y = evaluated(model.rvs_to_values[variable.rv]).astype(float)
    if kind is None or y.size < _FEWEST_ENTRIES or (coin and (coin.limits or coin.is_one_inlier)):
        return []
    family, link, moments = _FAMILIES[kind]
    read = sample_of(y.size)
    parameters = list(good.owner.op.dist_params(good.owner))
    sampled = [pt.broadcast_to(one, y.shape).ravel()[read] for one in model.replace_rvs_by_values(parameters)]
    drawn = at_each_draw(flat, {str(place): one for place, one in enumerate(sampled)}, draws)
    estimates: dict[str, Any] = {name: np.median(one, axis=(0, 1)) for name, one in moments(*drawn.values()).items()}
    wrong = (
        np.zeros(y.shape)
        if coin is None
        else by_observed_entry(coin, np.asarray(idata["outliers"][coin.name]), y.shape)
    )
    predictors = {name: x[read] for name, x in _predictors(model, parameters, y.shape).items()}
    y = np.log(y) if kind is pm.LogNormal else y
    fitted = Fitted(y.ravel()[read], 1 - wrong.ravel()[read], family=family, link=link, **estimates)
    fitted = replace(fitted, predictors=predictors, effects_per_row=draws.shape[-1] / y.size)
    is_strict = coin is not None and good is coin.parameters[0]
    found = lacks(fitted, own_flags=int((wrong > 0.5).sum()) if is_strict else 0)
    if kind is pm.LogNormal:
        return [
            replace(one, sentence=f"On the log scale: {one.sentence}") if one.code == "lacks" else one for one in found
        ]
    return found


def _predictors(model: pm.Model, parameters: list[Tensor], shape: tuple[int, ...]) -> dict[str, Array]:
    """The `pm.Data` that the parameters use and that have a value, or a row of them, for each entry. Not indices."""
    used = list(ancestors(parameters, blockers=model.basic_RVs))
    lookups = [part.owner for part in used if part.owner and isinstance(part.owner.op, AdvancedSubtensor)]
    indices = set(ancestors([index for node in lookups for index in node.inputs[1:]]))
    found = {}
    for data in (one for one in model.data_vars if one in used and one not in indices):
        x = evaluated(data).astype(float)
        if x.shape == shape:
            found[data.name] = x.ravel()
        elif x.ndim == 2 and x.shape[:1] == shape:
            labels = model.coords.get(model.named_vars_to_dims.get(data.name, [None])[-1])
            names = labels or [f"{data.name}[:, {place}]" for place in range(x.shape[1])]
            found |= dict(zip(map(str, names), x.T, strict=True))
    return found

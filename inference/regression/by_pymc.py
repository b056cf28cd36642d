"""What a regression takes from its PyMC model: a fit where the kernel does not serve, and the groups for ArviZ."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pymc as pm
import xarray as xr

from inlier.inference.interface import Results, Target
from inlier.inference.judge.doubt import with_doubt
from inlier.inference.pymc.predictive import posterior_predictive
from inlier.inference.pymc.problem import PyMCProblem
from inlier.inference.pymc.results import log_likelihood_of
from inlier.inference.regression.judged import FormulaJudge
from inlier.inference.settings import Settings
from inlier.models.aliases import Array
from inlier.models.distributions.graph import QUICK_MODE, without_compiler
from inlier.models.judge.judge import Judgement
from inlier.models.regression.model import ROWS, FormulaModel
from inlier.models.regression.pymc_form import to_pymc


class JudgedProblem(PyMCProblem):
    """The user's model on reweighted and repaired rows, which are its data."""

    def __init__(self, model: pm.Model, judge: FormulaJudge, judgement: Judgement) -> None:
        super().__init__(model)
        self._judge, self._judgement = judge, judgement

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        points = with_doubt(points, self._gradients(points.mean((0, 1)), rng), self._flat.is_bounded, rng)
        return super().results(target, points, statistics, settings, rng)

    def _gradients(self, point: Array, rng: np.random.Generator) -> Iterator[Array]:
        model, name = self._flat.model, self._judge.model.name
        # Where nothing is repaired, the model has no weights for repairs.
        names = [f"{name}_{part}" for part in ("kept", "repaired", "repaired_weight")]
        data = [model[own] for own in names if own in model.named_vars]
        likelihood = self._flat.likelihood(model[name], data)
        for imputation in self._judge.imputations(self._judgement, rng):
            settings = tuple(values.astype(own.dtype) for own, values in zip(data, imputation, strict=False))
            yield replace(likelihood, settings=settings)(point)[1]


def judged_log_likelihood(model: FormulaModel, judgement: Judgement, posterior: xr.Dataset) -> xr.Dataset:
    """Of each response as it was given: as a good value of the model, or as one of the judge's slips."""
    name, rows, rate = model.name, model.rows, posterior[f"{model.name}_rate"]
    unweighted = replace(model, rows=replace(rows, weights=None))
    as_good = log_likelihood_of(to_pymc(unweighted)[0], posterior)[name] + np.log1p(-rate)
    as_good = as_good.where(~xr.DataArray(rows.stray, dims=ROWS), -np.inf)  # PyMC reads a count of 2.5 as 2.
    as_slip = xr.DataArray(judgement.log_slip_density, dims=ROWS) + np.log(rate / rate.mean())
    weights = 1 if rows.weights is None else xr.DataArray(rows.weights, dims=ROWS)
    return xr.Dataset({name: np.logaddexp(as_good, as_slip) * weights})


def predictive_of(
    model: FormulaModel, judgement: Judgement | None, rng: np.random.Generator, posterior: xr.Dataset
) -> xr.Dataset:
    tree = xr.DataTree.from_dict({"posterior": posterior})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The effect of Potentials")  # The groups' coins shaped the draws already.
        return posterior_predictive(to_pymc(model, None, judgement)[0], tree, rng)


def log_prior_of(model: FormulaModel, posterior: xr.Dataset) -> xr.Dataset:
    tree = xr.DataTree.from_dict({"posterior": posterior})
    options = {"extend_inferencedata": False, "progressbar": False, "compile_kwargs": {"mode": QUICK_MODE}}
    with without_compiler():
        return pm.stats.compute_log_prior(tree, model=to_pymc(model)[0], **options)

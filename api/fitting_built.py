"""`inlier.fit` on the PyMC model of one of the zoo's stories."""

from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pymc as pm
import xarray as xr

from inlier.inference import driver
from inlier.inference.pymc.problem import Initvals, PyMCProblem
from inlier.inference.settings import Settings
from inlier.inference.zoo import optional_groups, results
from inlier.inference.zoo.built_model import ZooModel
from inlier.inference.zoo.modes import find_modes, posterior_of
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Params
from inlier.models.distributions.graph import QUICK_MODE, without_compiler
from inlier.models.priors import Gamma, Wishart


def is_built(model: pm.Model) -> TypeGuard[ZooModel]:
    """An explicit model that the user has added to is not, since its coins can no longer be summed out."""
    return isinstance(model, ZooModel) and (model.is_as_built or not model.origin.explicit)


def fit_built(model: ZooModel, settings: Settings, initvals: Initvals) -> xr.DataTree:
    """MAP goes through the graph, which makes it a check on the zoo's own. So does a model that the user added to."""
    problem, explicit, _ = model.origin
    assert isinstance(problem, ZooProblem)
    rng, sampled = np.random.default_rng(settings.seed), settings.method != "map"
    if model.is_as_built and (sampled or not problem.story.likelihood_is_exact) and initvals is None:
        idata = driver.fit(problem, settings).idata
    else:
        if sampled:
            problem.refuse_unsampleable(settings.method)
        smoothed = [name for name, prior in problem.story.priors.items() if prior.smoothed]
        graph = PyMCProblem(
            problem.model if explicit else model, initvals or _robust_starts(problem, settings), smoothed
        )
        idata = driver.fit(graph, replace(settings, log_likelihood=False, predictive=False, log_prior=False)).idata
        for name, group in results.data_groups(problem).items():
            idata[name] = group
        problem.complete(idata, settings, rng)
    if settings.log_prior and "log_prior" not in idata.children:
        with without_compiler():
            pm.stats.compute_log_prior(
                idata, model=problem.model, progressbar=False, compile_kwargs={"mode": QUICK_MODE}
            )
    if explicit:
        optional_groups.add_latents(problem, idata, model.named_vars_to_dims, rng)
    return idata


def _robust_starts(problem: ZooProblem, settings: Settings) -> list[Params]:
    posterior = posterior_of(problem.story, problem.data)
    starts = []
    for mode in find_modes(problem, posterior, settings.rng_for_starts()):
        # A flat prior can leave a probability at 0 or a scale on its floor, where PyMC's coordinates are infinite.
        start = posterior.params(np.nan_to_num(posterior.point(mode.params)))
        for name, prior in problem.story.priors.items():
            if isinstance(prior, Gamma | Wishart) and prior.flat:
                start[name] = start[name] * (1 - 1e-6)
        starts.append(start)
    return starts

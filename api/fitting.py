"""`inlier.fit`: any PyMC model, the zoo's own among them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from inlier.estimators.options import seed_from
from inlier.inference import driver
from inlier.inference.pymc.problem import Initvals, PyMCProblem
from inlier.inference.settings import Settings
from inlier.inference.zoo import results
from inlier.inference.zoo.built_model import ZooModel
from inlier.inference.zoo.modes import find_modes, posterior_of
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Params
from inlier.models.priors import Gamma, Wishart


def fit(
    model: pm.Model | None = None,
    method: str = "map",
    *,
    draws: int = 1000,
    chains: int = 4,
    random_seed: Any = None,
    n_jobs: int | None = None,
    initvals: dict[str, Any] | list[dict[str, Any]] | None = None,
    log_likelihood: bool | None = None,
    predictive: bool | None = None,
    **sampler_kwargs: Any,
) -> xr.DataTree:
    """Fit a PyMC model, by default the one in context, by "map", "laplace" or "nuts".

    The group `outliers` holds each entry's posterior outlier probability, and the attributes `converged` and
    `verdict` the diagnosis. An explicit model of the zoo is fitted in its summed-out form, and its coins or index
    are then drawn beside the parameters. Any other discrete variable is refused.

    `initvals`, values by variable name or a list of such starts, replace the robust starts. `log_likelihood` and
    `predictive` ask for those groups, or decline them; by default they follow sampling if they are small.
    """
    model = pm.modelcontext(model)
    seed = seed_from(random_seed)
    settings = Settings(method, draws, chains, seed, n_jobs, sampler_kwargs, log_likelihood, predictive)
    if isinstance(model, ZooModel) and (model.is_as_built or not model.origin.explicit):
        return _fit_built(model, settings, initvals)
    return driver.fit(PyMCProblem(model, initvals), settings).idata


def _fit_built(model: ZooModel, settings: Settings, initvals: Initvals) -> xr.DataTree:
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
        idata = driver.fit(graph, replace(settings, log_likelihood=False, predictive=False)).idata
        for name, group in results.data_groups(problem).items():
            idata[name] = group
        problem.complete(idata, settings, rng)
    if explicit:
        results.add_latents(problem, idata, model.named_vars_to_dims, rng)
    return idata


def _robust_starts(problem: ZooProblem, settings: Settings) -> list[Params]:
    posterior = posterior_of(problem.story, problem.x, problem.y)
    starts = []
    for mode in find_modes(problem, posterior, settings.rng_for_starts()):
        # A flat prior can leave a probability at 0 or a scale on its floor, where PyMC's coordinates are infinite.
        start = posterior.params(np.nan_to_num(posterior.point(mode.params)))
        for name, prior in problem.story.priors.items():
            if isinstance(prior, Gamma | Wishart) and prior.flat:
                start[name] = start[name] * (1 - 1e-6)
        starts.append(start)
    return starts

"""`inlier.fit`: any PyMC model, the zoo's own among them."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pymc as pm
import xarray as xr

from inlier.estimators.options import seed_from
from inlier.inference import driver
from inlier.inference.pymc.checked import CheckedProblem
from inlier.inference.pymc.problem import Initvals, PyMCProblem
from inlier.inference.settings import Settings
from inlier.inference.zoo import optional_groups, results
from inlier.inference.zoo.built_model import ZooModel
from inlier.inference.zoo.modes import find_modes, posterior_of
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Params
from inlier.models.distributions.graph import QUICK_MODE, without_compiler
from inlier.models.priors import Gamma, Wishart


def fit(
    model: pm.Model | None = None,
    method: Literal["map", "laplace", "nuts"] = "map",
    *,
    draws: int = 1000,
    chains: int = 4,
    random_seed: Any = None,
    n_jobs: int | None = None,
    initvals: dict[str, Any] | list[dict[str, Any]] | None = None,
    log_likelihood: bool | None = None,
    predictive: bool | None = None,
    log_prior: bool | None = None,
    **sampler_kwargs: Any,
) -> xr.DataTree:
    """Fit a PyMC model, by default the one in context, by "map", "laplace" or "nuts".

    An explicit model of the zoo is fitted in its summed-out form, and its coins or index are then drawn beside the
    parameters. Any other discrete variable is refused.

    Parameters
    ----------
    model : pymc.Model, optional
        By default, the model of the open `with` block.
    method : {"map", "laplace", "nuts"}, default "map"
        The posterior's mode, a normal approximation around it, or Markov chains.
    draws : int, default 1000
        The draws in each chain, for Laplace and NUTS.
    chains : int, default 4
        How many chains, for Laplace and NUTS.
    random_seed : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.
    n_jobs : int, optional
        How many chains run at once. It never changes the result.
    initvals : dict or list of dict, optional
        Starting values by variable name, in place of the robust starts.
    log_likelihood, predictive, log_prior : bool, optional
        Whether to add those groups. By default they follow Laplace and NUTS, if they are small. A model of the zoo
        gets `log_prior` only if asked.
    **sampler_kwargs : dict
        For NUTS: `tune`, `target_accept`, `progressbar` and other settings of `nutpie.sample`.

    Returns
    -------
    xarray.DataTree
        PyMC's usual groups, and `outliers`, with each entry's posterior outlier probability. The attributes
        `converged` and `verdict` hold the diagnosis.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model():
    ...     good, bad = pm.Normal.dist(pm.Normal("mu", 0, 10), 1), pm.Uniform.dist(-50, 50)
    ...     y = inlier.CoinFlip("y", good, bad, rate=0.1, observed=[0.3, -0.8, 41.0])
    ...     idata = inlier.fit()
    >>> idata["outliers"]["y"].values.round()
    array([0., 0., 1.])
    """
    model = pm.modelcontext(model)
    seed = seed_from(random_seed)
    settings = Settings(method, draws, chains, seed, n_jobs, sampler_kwargs, log_likelihood, predictive, log_prior)
    if isinstance(model, ZooModel) and (model.is_as_built or not model.origin.explicit):
        return _fit_built(model, settings, initvals)
    return driver.fit(CheckedProblem(model, initvals), settings).idata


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

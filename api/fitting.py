"""`inlier.fit`: any PyMC model, the zoo's own among them."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from inlier.estimators.base import seed_from
from inlier.inference.pymc.problem import fit_pymc_model
from inlier.inference.settings import Settings
from inlier.inference.zoo import engines as zoo_engines
from inlier.inference.zoo import results
from inlier.inference.zoo.modes import find_modes, posterior_of
from inlier.inference.zoo.problem import Origin, Problem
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
    origin: Origin | None = getattr(model, "inlier_origin", None)
    untouched = origin is not None and origin.names == set(model.named_vars)
    if origin is None or (origin.explicit and not untouched):
        return _fit_graph(model, settings, initvals, extras=True)
    problem, rng = origin.problem, np.random.default_rng(seed)
    if method != "map":
        zoo_engines.refuse_unsampleable(problem.story, method)
    if untouched and (method != "map" or not problem.story.likelihood_is_exact) and initvals is None:
        idata = zoo_engines.fit_problem(problem, settings).idata
    else:
        graph = problem.model if origin.explicit else model
        smoothed = [name for name, prior in problem.story.priors.items() if prior.smoothed]
        idata = _fit_graph(graph, settings, initvals or _robust_starts(problem, settings), False, smoothed)
        for name, group in results.data_groups(problem).items():
            idata[name] = group
        zoo_engines.complete(problem, idata, settings, rng)
    if origin.explicit:
        results.add_latents(problem, idata, model.named_vars_to_dims, rng)
    return idata


def _fit_graph(model: pm.Model, settings: Settings, initvals: Any, extras: bool, smoothed: Any = ()) -> xr.DataTree:
    return fit_pymc_model(
        model,
        settings.method,
        draws=settings.draws,
        chains=settings.chains,
        random_seed=settings.seed,
        n_jobs=settings.n_jobs,
        initvals=initvals,
        smoothed=smoothed,
        log_likelihood=settings.log_likelihood if extras else False,
        predictive=settings.predictive if extras else False,
        **settings.sampler_kwargs,
    )


def _robust_starts(problem: Problem, settings: Settings) -> list[Params]:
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

"""`inlier.fit`: any PyMC model, the zoo's own among them."""

from typing import Any, Literal

import pymc as pm
import xarray as xr

from inlier.estimators.options import seed_from
from inlier.inference import driver
from inlier.inference.pymc.checked import CheckedProblem
from inlier.inference.pymc.overheads import few_overheads
from inlier.inference.settings import Settings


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
    with few_overheads():
        if type(model) is not pm.Model:  # Others need not wait for the zoo to be imported.
            from inlier.fitting_built import fit_built, is_built

            if is_built(model):
                return fit_built(model, settings, initvals)
        return driver.fit(CheckedProblem(model, initvals), settings).idata

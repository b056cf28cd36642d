"""Fit any PyMC model with continuous parameters by MAP, Laplace or NUTS."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from inlier.inference.optimize.maximise import Peak
from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.pymc.modes import best_peak, chain_starts, mass_shares, peaks_of
from inlier.inference.pymc.results import at_each_draw, to_datatree
from inlier.inference.pymc.starts import robust_starts
from inlier.inference.sampling.diagnostics import Verdict, diagnose, record
from inlier.inference.sampling.laplace import laplace
from inlier.inference.sampling.nuts import nuts
from inlier.inference.settings import METHODS
from inlier.models.aliases import Objective

_LEAST_LAPLACE_MASS = 0.9


def fit_pymc_model(
    model: pm.Model,
    method: str,
    *,
    draws: int = 1000,
    chains: int = 4,
    random_seed: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    initvals: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    smoothed: Collection[str] = (),
    log_likelihood: bool | None = None,
    predictive: bool | None = None,
    **sampler_kwargs: Any,
) -> xr.DataTree:
    """The posterior, each entry's outlier probability, and a verdict on convergence in `attrs`.

    Parameters
    ----------
    method
        "map" is the mode of the density as the model states it, with no Jacobian term, as one chain of one draw.
        "laplace" is a normal distribution at the mode in unconstrained coordinates, Jacobian included.
    initvals
        Constrained values by variable name, or a list of several such starts. They replace the automatic starts.
    smoothed
        Free variables whose Jacobian term MAP keeps. For a Beta or Dirichlet variable that turns the estimate
        count + alpha − 1 into count + alpha.
    log_likelihood, predictive
        Whether to add these groups. By default they follow NUTS and Laplace, up to five million values each.
    sampler_kwargs
        For NUTS: `tune`, `target_accept`, `progressbar`, and whatever else `nutpie.sample` takes.
    """
    _check_arguments(method, draws, chains, sampler_kwargs)
    flat = FlatModel(model)
    flat.check_names(smoothed, "smoothed")
    rng = np.random.default_rng(random_seed)
    given = [initvals] if isinstance(initvals, Mapping) else initvals or []
    starts = [flat.point(values) for values in given] or robust_starts(flat, rng)
    free = [rv.name for rv in model.free_RVs]
    logp = flat.logp(smoothed if method == "map" else free)
    objective = flat.objective(logp, native=method == "nuts")

    verdict = None
    if method == "nuts":
        starts, centre = chain_starts(flat, objective, starts, keep_all=bool(given))
        points, statistics = nuts(
            objective, starts, whiten_at=centre, draws=draws, chains=chains, rng=rng, n_jobs=n_jobs, **sampler_kwargs
        )
    else:
        peaks = peaks_of(flat, objective, starts)
        peak = best_peak(flat, objective, peaks)
        if method == "map":
            points, statistics = peak.point[None, None], {"lp": np.array([[peak.value]])}
            verdict = Verdict(peak.converged, peak.message)
            log_likelihood, predictive = bool(log_likelihood), bool(predictive)
        else:
            points = laplace(objective, peak, draws=draws, chains=chains, rng=rng)
            statistics = at_each_draw(flat, {"lp": logp}, points)
            verdict = _judge_laplace(objective, peak, peaks)

    idata = to_datatree(flat, points, statistics, log_likelihood=log_likelihood, predictive=predictive, rng=rng)
    record(idata, method, verdict or diagnose(idata, free))
    return idata


def _judge_laplace(objective: Objective, peak: Peak, peaks: list[Peak]) -> Verdict:
    if not peak.converged:
        return Verdict(False, peak.message)
    others = [other for other in peaks if other.converged and other is not peak]
    share = mass_shares(objective, [peak, *others])[0]
    if share < _LEAST_LAPLACE_MASS:
        return Verdict(
            False,
            f"The posterior has several modes, and the Laplace approximation covers only the highest, which holds "
            f"about {share:.0%} of the mass found. Use method='nuts'.",
        )
    return Verdict(True, f"{peak.message} The draws come from a normal approximation there.")


def _check_arguments(method: str, draws: int, chains: int, sampler_kwargs: Mapping[str, Any]) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}.")
    if method != "map" and min(draws, chains) < 1:
        raise ValueError(f"draws and chains must be at least 1, not {draws} and {chains}.")
    if method != "nuts" and (unused := sorted(sampler_kwargs.keys() - {"progressbar"})):
        raise TypeError(f"method={method!r} does not take {', '.join(unused)}.")

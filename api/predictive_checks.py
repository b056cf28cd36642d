"""`good_predictive`: the predictive check of good values against good values."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from inlier.estimators.options import seed_from
from inlier.estimators.regression import Regression
from inlier.estimators.zoo import ZooEstimator
from inlier.inference.zoo.results import SAMPLE_DIMS, dataset
from inlier.models.simulation import simulate

if TYPE_CHECKING:
    import pymc as pm

_DRAWS = 200

type _Check = tuple[xr.DataArray, xr.DataArray, xr.DataArray]
"""What was observed, where it is flagged, and the draws of good values."""


def good_predictive(model: Any, idata: xr.DataTree | None = None, *, random_seed: Any = None) -> xr.DataTree:
    """Draws of good values beside the values that are not flagged, for `az.plot_ppc_dist` and its kin.

    A tolerant model's own posterior predictive also draws outliers, which can be so wide that a plot shows nothing.

    Parameters
    ----------
    model : pymc.Model or estimator
        A model from `tolerant`, or with a `CoinFlip` of your own. Or a fitted `Regression`, `LinearRegression` or
        `Gaussian`.
    idata : xarray.DataTree, optional
        The draws of a PyMC model, by any sampler. An estimator has its own.
    random_seed : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        `posterior_predictive` holds 200 draws at a rate of 0, and `observed_data` the data. Both leave out the rows
        whose outlier probability is over a half. Where a row has several entries, a flagged one is NaN.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as plain:
    ...     y = pm.Normal("y", pm.Normal("mu", 0, 100), 1, observed=[2.1, 3.4, 2.8, 3.9, 310.0])
    >>> model = inlier.tolerant(plain)
    >>> inlier.good_predictive(model, inlier.fit(model))["observed_data"]["y"].values
    array([2.1, 3.4, 2.8, 3.9])
    """
    rng = np.random.default_rng(seed_from(random_seed))
    if isinstance(model, Regression | ZooEstimator):
        if idata is not None:
            raise TypeError("An estimator has its own draws, so leave out idata.")
        checks = _of_regression(model, rng) if isinstance(model, Regression) else _of_zoo(model, rng)
    else:
        checks = _of_model(model, idata, rng)
    observed, drawn = {}, {}
    for name, (values, flagged, draws) in checks.items():
        if values.ndim:
            # Variables that share a dim lose different rows, so then each gets a dim of its own.
            rows, kept = values.dims[0], ~flagged.values.reshape(len(values), -1).all(axis=1)
            own = {rows: f"{name}_{rows}"} if len(checks) > 1 and not str(rows).startswith(f"{name}_") else {}
            values, flagged, draws = (one.isel({rows: kept}).rename(own) for one in (values, flagged, draws))
        observed[name], drawn[name] = (one.where(~flagged) if flagged.any() else one for one in (values, draws))
    return xr.DataTree.from_dict({"posterior_predictive": xr.Dataset(drawn), "observed_data": xr.Dataset(observed)})


def _check(observed: xr.DataArray, flagged: Any, draws: Any) -> _Check:
    coords = {"chain": [0], "draw": range(_DRAWS), **observed.coords}
    drawn = xr.DataArray(np.asarray(draws)[None], coords, (*SAMPLE_DIMS, *observed.dims))
    return observed, observed.copy(data=np.broadcast_to(flagged, observed.shape)), drawn


def _of_model(model: "pm.Model", idata: Any, rng: np.random.Generator) -> dict[str, _Check]:
    from inlier.inference.pymc.good_values import by_observed_entry, draws_at_rate_zero
    from inlier.inference.pymc.labels import labelled
    from inlier.models.tolerance.coins import contaminations_of
    from inlier.models.tolerance.graphs import evaluated, without_minibatches
    from inlier.own_models import outlier_proba

    if isinstance(model, xr.DataTree):
        raise TypeError("Pass the model as well as its draws: good_predictive(model, idata).")
    proba, model = outlier_proba(model, idata), without_minibatches(model)
    posterior = idata.children.get("posterior", idata).to_dataset() if isinstance(idata, xr.DataTree) else idata
    values = {rv.name: evaluated(model.rvs_to_values[rv]) for rv in model.observed_RVs}
    wrong = {
        name: by_observed_entry(coin, proba[coin.name].values, values[name].shape)
        for coin in contaminations_of(model)
        if (name := coin.variable.rv.name) in values
    }
    observed = labelled(model, values, sampled=False)
    draws = draws_at_rate_zero(model, posterior, _DRAWS, int(rng.integers(2**31)))
    return {
        name: _check(observed[name], wrong.get(name, 0) > 0.5, draws[name].reshape(_DRAWS, *observed[name].shape))
        for name in values
    }


def _of_regression(regression: Regression, rng: np.random.Generator) -> dict[str, _Check]:
    fit = regression._fitted
    rows, chosen = fit.rows, np.linspace(0, fit.draws.count - 1, _DRAWS).round().astype(int)
    draws = np.hstack([fit.draws.responses(block, rng)[chosen] for block in fit.draws.blocks(rows)])
    if rows.trials is not None:
        draws = (draws * rows.trials).round().astype(int)
    if rows.censoring is not None:
        draws = draws.clip(*rows.limits)
    observed = xr.DataArray(rows.y, {"row": fit.idata["observed_data"]["row"].values})
    return {fit.model.name: _check(observed, fit.is_tolerant and fit.proba > 0.5, draws)}


def _of_zoo(estimator: ZooEstimator, rng: np.random.Generator) -> dict[str, _Check]:
    story, problem, params = estimator._story, estimator._problem, estimator._draws()
    if story.class_model:
        raise TypeError("A classifier has no such check: a wrong label is one of the classes, so its own can be read.")
    estimator._need_rows("good_predictive", "Fit a sample that is in memory.")
    good, is_response = replace(story, rows=None, cells=None), problem.y is not None
    chosen = np.linspace(0, len(params) - 1, _DRAWS).round().astype(int)
    draws = [simulate(good, params[at], problem.x, rng)[is_response] for at in chosen]
    name, dims, values = ("y", ("row",), problem.y) if is_response else ("x", ("row", "feature"), problem.x)
    observed = dataset({name: (dims, values)}, problem.coords)[name]
    flagged = xr.zeros_like(observed, dtype=bool)
    for site in estimator._sites:
        proba = np.asarray(estimator._training_proba(site))
        proba = proba[:, estimator._schema.kept] if site == "cells" else proba
        flagged = flagged | xr.DataArray(proba > 0.5, dims=dims[: proba.ndim])
    return {name: _check(observed, flagged, draws)}

"""`tolerant` and `outlier_proba`: outliers in a PyMC model that someone else wrote."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pymc as pm
import xarray as xr

from inlier.inference.pymc.overheads import few_overheads
from inlier.inference.pymc.probabilities import outlier_probabilities
from inlier.inference.pymc.rate_summary import quantiles_of
from inlier.models.tolerance.bambi_models import has_centred_intercept, pymc_model_of
from inlier.models.tolerance.coins import contaminations_of, variables_of
from inlier.models.tolerance.graphs import without_minibatches
from inlier.models.tolerance.wrapping import Request, with_coins

# Under PyMC's, so that it is shown and silenced with PyMC's own notices.
_log = logging.getLogger("pymc.inlier")


def tolerant(
    model: Any,
    var: str | Sequence[str] | None = None,
    *,
    outlier: Any = None,
    rate: Any = None,
    groups: Any = None,
    rate_by: Any = None,
    strict: bool = False,
) -> pm.Model:
    """A copy of a PyMC model in which each entry of `var` may be an outlier.

        <var>_rate ~ Beta(1.5, 8.5)
        tails_i ~ Bernoulli(<var>_rate)
        var_i ~ on tails, a wide background, or a true value after a slip such as a moved decimal point
                on heads, the model's own distribution, with an allowance for skew and tails that keeps its mean

    The coins and the kinds of slip are summed out, so any sampler takes the copy. The background and the slips are
    chosen from the variable's support and the data's quantiles, and what was chosen is logged. At a rate of 0 the
    allowance is off, and `var` has the model's own distribution.

    Parameters
    ----------
    model : pymc.Model or bambi.Model
        It is left as it is, though a Bambi model is built if it was not. Bambi's `predict` takes the copy's draws.
    var : str or list of str, optional
        Observed or latent variables. By default, every observed one. With several, each argument below may be a dict
        by name.
    outlier : unnamed distribution, optional
        The background, made with `.dist()`. It may use the model's variables. Every outlier then follows it, and
        there are no slips.
    rate : float or unnamed distribution, optional
        A fixed rate, or its prior. By default it is learned, or fixed at 0.05 where classes cannot tell it.
    groups : array-like or pm.Data, optional
        A label for each row, or an index from 0. The entries of a group share one coin.
    rate_by : array-like or pm.Data, optional
        Likewise for each row's source, such as a lab. Each source gets its own rate, pooled towards `rate`.
    strict : bool, default False
        Leave out the allowance and the slips. Whatever the model cannot describe is then taken for an error.

    Returns
    -------
    pymc.Model
        It has the model's variables, dims and data, `<var>_rate`, and those of the allowance and the slips, whose
        names also begin with `<var>_`. Labels given as `groups` or `rate_by` become the data
        `<var>_group_index` or `<var>_source_index`.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as plain:
    ...     mu, sd = pm.Normal("mu", 0, 100), pm.HalfNormal("sd", 10)
    ...     y = pm.Normal("y", mu, sd, observed=[2.1, 3.4, 2.8, 3.9, 2.2, 3.1, 2.6, 310.0])
    >>> idata = inlier.fit(inlier.tolerant(plain))
    >>> round(idata["posterior"]["mu"].item(), 1)
    2.9
    """
    model = as_pymc(model)
    requests = requests_for(model, var, outlier=outlier, rate=rate, groups=groups, rate_by=rate_by, strict=strict)
    with few_overheads():
        copy, sentences = with_coins(model, requests)
    for sentence in sentences:
        _log.info(sentence)
    return copy


def as_pymc(model: Any) -> pm.Model:
    if hasattr(model, "backend") and hasattr(model, "formula"):
        return pymc_model_of(model)
    _need_model(model)
    if isinstance(model, pm.Model) and has_centred_intercept(model):
        warnings.warn(
            "Bambi centred this model's predictors, so its Intercept is the level at their means, and Bambi's predict "
            "would misread the draws. Pass the Bambi model itself to inlier.tolerant, not its backend.model.",
            stacklevel=3,
        )
    return model


def requests_for(model: pm.Model, var: Any = None, *, strict: bool = False, **arguments: Any) -> dict[str, Request]:
    """The arguments of `tolerant`, by variable."""
    names = _names(model, var)
    for argument, given in arguments.items():
        if argument not in ("outlier", "rate", "groups", "rate_by"):
            raise TypeError(f"tolerant takes no argument {argument!r}.")
        if isinstance(given, Mapping) and (unknown := [name for name in given if name not in names]):
            raise ValueError(f"{argument} names {unknown[0]!r}, but the variables that get a coin are {names}.")

    def given_for(name: str) -> dict[str, Any]:
        return {key: one.get(name) if isinstance(one, Mapping) else one for key, one in arguments.items()}

    return {name: Request(**given_for(name), strict=strict) for name in names}


def outlier_proba(model: pm.Model, idata: xr.DataTree | xr.Dataset) -> xr.Dataset:
    """The probability that each entry is an outlier, from any sampler's draws and the model's present data.

    Parameters
    ----------
    model : pymc.Model
        From `tolerant`, or with a `CoinFlip` or `OneInlier` of your own. After `pm.set_data` the new rows are judged.
    idata : xarray.DataTree
        Draws of that model, or just its `posterior` group.

    Returns
    -------
    xarray.Dataset
        A variable for each one that has coins, observed or latent, on the model's dims. Under `groups` it is by
        group. A missing entry, and a group with no rows, get NaN.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as plain:
    ...     values = pm.Data("values", [2.1, 3.4, 2.8, 3.9, 2.2, 3.1, 2.6])
    ...     y = pm.Normal("y", pm.Normal("mu", 0, 100), 1, observed=values)
    >>> model = inlier.tolerant(plain)
    >>> idata = inlier.fit(model)
    >>> pm.set_data({"values": [3.0, -40.0]}, model=model)
    >>> inlier.outlier_proba(model, idata)["y"].values.round()
    array([0., 1.])
    """
    posterior = posterior_of_coins(model, idata)
    with few_overheads():
        proba = outlier_probabilities(without_minibatches(model), posterior)
    for one in proba.data_vars.values():
        if one.attrs.get("rate") in posterior:
            one.attrs.update(quantiles_of(posterior[one.attrs["rate"]]))
    return proba


def posterior_of_coins(model: pm.Model, idata: xr.DataTree | xr.Dataset) -> xr.Dataset:
    _need_model(model)
    if not contaminations_of(model):
        raise ValueError("The model has no coins. Pass the one that inlier.tolerant returned, and its draws.")
    posterior = idata.children.get("posterior", idata).to_dataset() if isinstance(idata, xr.DataTree) else idata
    if not isinstance(posterior, xr.Dataset) or not posterior.data_vars:
        raise TypeError("idata must hold a posterior, as the result of pm.sample or inlier.fit does.")
    return posterior


def _need_model(model: Any) -> None:
    if not isinstance(model, pm.model.core.BaseModel):
        hint = " Pass the one that inlier.tolerant made of it." if hasattr(model, "backend") else ""
        raise TypeError(f"model must be a PyMC model, not a {type(model).__name__}.{hint}")


def _names(model: pm.Model, var: Any) -> list[str]:
    variables = variables_of(model)
    if var is None:
        spoiled = [found.name for found in contaminations_of(model)]
        if names := [one.name for one in variables if not one.latent and one.name not in spoiled]:
            return names
        raise ValueError(
            "Every observed variable has a coin already."
            if model.observed_RVs
            else "The model has no observed variable. A likelihood written as a pm.Potential has no entries to toss "
            "coins for: write it as a pm.CustomDist, or name a latent variable."
        )
    known = {spelling: one.name for one in variables for spelling in (one.name, one.rv.name, model.name_of(one.name))}
    asked = [getattr(one, "name", one) for one in (var if isinstance(var, list | tuple | set) else [var])]
    if not asked:
        raise ValueError("var names no variable. Leave it out to put a coin on every observed one.")
    for name in asked:
        if name not in known:
            derived = "is not a random variable: put the coin on one that it is made from"
            what = derived if name in model.named_vars else "is not in the model"
            listed = ", ".join(one.name for one in variables)
            raise ValueError(f"{name!r} {what}. The random variables are {listed}.")
    return list(dict.fromkeys(known[name] for name in asked))

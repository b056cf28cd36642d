"""`changes` and `sensitivity`: what the outliers did to the estimates, and what the assumptions about them do."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pymc.backends.arviz import find_constants, find_observations
from sklearn.base import clone

from inlier.estimators.base import Estimator
from inlier.estimators.options import probability, seed_from
from inlier.estimators.parameter_table import LabelledDraws
from inlier.estimators.regression import Regression
from inlier.fitting import fit
from inlier.models.priors.hyperparameters import RATE_PRIOR
from inlier.models.tolerance.coins import contaminations_of, variables_of
from inlier.models.tolerance.graphs import without_minibatches
from inlier.models.tolerance.unwrapping import without_coins
from inlier.models.tolerance.wrapping import with_coins
from inlier.own_models import as_pymc, posterior_of_coins, requests_for

_DRAWS_ALONE: dict[str, Any] = {"log_likelihood": False, "predictive": False, "log_prior": False}
_ENDS = ["estimate", "lower", "upper"]


class _Refit(NamedTuple):
    setting: str
    estimates: pd.DataFrame
    """`_ENDS` and `sd`, by parameter."""
    flagged: int
    converged: bool


def changes(
    model: pm.Model,
    idata: xr.DataTree,
    prob: float = 0.9,
    *,
    var_names: str | Sequence[str] | None = None,
    random_seed: Any = None,
) -> pd.DataFrame:
    """What the outliers changed: each parameter of the plain fit beside the tolerant one's.

    The plain model is `model` without its coins. It is fitted here by the method that made `idata`, or by NUTS if
    another sampler did or it has no Laplace approximation. It leaves out values that it cannot produce, such as a
    negative time.

    Parameters
    ----------
    model : pymc.Model
        From `tolerant`, or with a `CoinFlip` of your own. It must hold the data that were fitted.
    idata : xarray.DataTree
        Draws of that model.
    prob : float, default 0.9
        The probability within each interval.
    var_names : str or list of str, optional
        By default the plain model's free variables, and its deterministics that are smaller than the data.
    random_seed : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the plain fit repeatable.

    Returns
    -------
    DataFrame
        `plain` and `tolerant`, each with its `_lower` and `_upper` end, and `shift`: how far the outliers moved the
        plain estimate, in posterior sds of the tolerant one. MAP gives only the estimates.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as plain:
    ...     y = pm.Normal("y", pm.Normal("mu", 0, 100), 1, observed=[2.1, 3.4, 2.8, 3.7, 88.0])
    >>> model = inlier.tolerant(plain)
    >>> inlier.changes(model, inlier.fit(model)).loc["mu", ["plain", "tolerant"]].round().tolist()
    [20.0, 3.0]
    """
    prob, posterior = probability("prob", prob), posterior_of_coins(model, idata)
    _need_fitted_data(model := without_minibatches(model), idata)
    plain = without_coins(model)
    names = _chosen(plain, var_names)
    if not var_names:  # A copy of a model has lost the order in which they were declared.
        names.sort()
    if missing := [name for name in names if name not in posterior and (var_names or plain[name] in plain.free_RVs)]:
        raise ValueError(f"The posterior has no draws of {', '.join(missing)}. Sample the model that has the coins.")
    refit = _plain_fit(plain, idata.attrs.get("method", "nuts"), random_seed)["posterior"].to_dataset()
    names = [name for name in (names if var_names else _few(plain, refit, names)) if name in posterior]

    before, after = (_estimates(draws, names, prob) for draws in (refit, posterior))
    columns = {
        side + end: table[column]
        for side, table in (("plain", before), ("tolerant", after))
        for end, column in zip(("", "_lower", "_upper"), _ENDS, strict=True)
    }
    table = pd.DataFrame(columns | {"shift": (before["estimate"] - after["estimate"]) / after["sd"]})
    table.attrs["prob"] = prob
    return table


def _plain_fit(plain: pm.Model, method: Any, seed: Any) -> xr.DataTree:
    if method == "laplace":
        # Outliers can drown the plain model's random effects, whose scale then has no mode.
        with suppress(ValueError):
            return fit(plain, method, random_seed=seed, **_DRAWS_ALONE)
        method = "nuts"
    return fit(plain, method, random_seed=seed, **_DRAWS_ALONE)


def sensitivity(
    model: Any,
    method: Literal["map", "laplace", "nuts"] | None = None,
    *,
    rates: Sequence[float] = (0.02, 0.3),
    widths: Sequence[float] | None = None,
    prob: float = 0.9,
    var_names: str | Sequence[str] | None = None,
    random_seed: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """How the estimates move with what is assumed of the outliers. It fits the model once for each setting.

    Parameters
    ----------
    model : pymc.Model, bambi.Model or Regression
        Your plain model, as you would pass it to `tolerant`. Or a fitted `Regression`.
    method : {"map", "laplace", "nuts"}, optional
        By default "nuts", or the method of the `Regression`.
    rates : list of float, default (0.02, 0.3)
        Each in turn is the mean of the rate's prior, a Beta(1.5, ·). A `Regression` takes no such prior, so it is
        fitted as the strict model, with the rate learned and then fixed at each.
    widths : list of float, optional
        Each in turn multiplies the background's scale: by default 0.5 and 10. Classes, bounded values, an `outlier`
        of your own and a `Regression` have no width to vary.
    prob : float, default 0.9
        The probability within each interval.
    var_names : str or list of str, optional
        By default, what `changes` reports.
    random_seed : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.
    **options : dict
        The other arguments of `tolerant`, such as `var` and `groups`.

    Returns
    -------
    DataFrame
        A row for each `parameter` and `setting`, of which the first is "as given". It has the `estimate`, its `lower`
        and `upper` end, and its `shift` from the first, in that fit's posterior sds. `flagged` counts the
        setting's outliers, and `converged` is its verdict.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as plain:
    ...     y = pm.Normal("y", pm.Normal("mu", 0, 100), 1, observed=[2.1, 3.4, 2.8, 3.7, 88.0])
    >>> inlier.sensitivity(plain, "map", rates=[0.3], widths=[10]).loc["mu", "estimate"].round(1).to_dict()
    {'as given': 3.0, 'rate about 0.3': 3.0, 'background 10 times as wide': 3.0}
    """
    prob, seed = probability("prob", prob), seed_from(random_seed)
    rates = [probability("Each of rates", rate) for rate in _listed(rates)]
    if isinstance(model, Regression):
        if unusable := [*options, *["widths"] * (widths is not None)]:
            raise TypeError(f"{unusable[0]} is for a PyMC model. A Regression is refitted with its own arguments.")
        refits = list(_of_regression(model, method, rates, prob, var_names, seed))
    elif isinstance(model, Estimator):
        raise TypeError(f"model must be a PyMC model, a Bambi model or a Regression, not a {type(model).__name__}.")
    else:
        widths = _listed((0.5, 10) if widths is None else widths)
        if bad := [width for width in widths if not (isinstance(width, Real) and 0 < float(width) < np.inf)]:
            raise ValueError(f"Each of widths must be a number above 0, not {bad[0]!r}.")
        refits = list(_of_model(as_pymc(model), method or "nuts", rates, widths, prob, var_names, seed, options))

    first = refits[0].estimates
    tables = {
        setting: estimates.reindex(first.index)[_ENDS].assign(
            shift=(estimates["estimate"] - first["estimate"]) / first["sd"], flagged=flagged, converged=converged
        )
        for setting, estimates, flagged, converged in refits
    }
    order = pd.MultiIndex.from_product([first.index, list(tables)], names=["parameter", "setting"])
    return pd.concat(tables).swaplevel().reindex(order)


def _of_model(
    plain: pm.Model,
    method: Any,
    rates: list[float],
    widths: list[float],
    prob: float,
    var_names: Any,
    seed: int | None,
    options: dict[str, Any],
) -> Iterator[_Refit]:
    if contaminations_of(plain):
        raise ValueError("The model has coins already. Pass the plain one, with the arguments that you gave tolerant.")
    requests, names = requests_for(plain, **options), _chosen(plain, var_names)
    shape = RATE_PRIOR[0]
    settings: dict[str, dict[str, Any]] = {"as given": {}}
    settings |= {f"rate about {rate:g}": {"rate": pm.Beta.dist(shape, shape * (1 - rate) / rate)} for rate in rates}
    settings |= {f"background {width:g} times as wide": {"width": width} for width in widths}
    as_given = None
    for setting, change in settings.items():
        model, choices = with_coins(plain, {name: replace(one, **change) for name, one in requests.items()})
        if "width" in change and choices == as_given:  # This background has no width.
            continue
        as_given = as_given or choices
        idata = fit(model, method, random_seed=seed, **_DRAWS_ALONE)
        posterior = idata["posterior"].to_dataset()
        estimates = _estimates(posterior, names if var_names else _few(plain, posterior, names), prob)
        flagged = sum(int((proba > 0.5).sum()) for proba in idata["outliers"].data_vars.values())
        yield _Refit(setting, estimates, flagged, bool(idata.attrs["converged"]))


def _of_regression(
    given: Regression, method: Any, rates: list[float], prob: float, var_names: Any, seed: int | None
) -> Iterator[_Refit]:
    fitted = given._tolerant(ValueError)
    shared = fitted.arguments | {"method": method or fitted.arguments["method"]}
    shared |= {} if seed is None else {"random_state": seed}
    settings: dict[str, dict[str, Any]] = {"as given": {}}
    if fitted.judges or shared["rate"] is not None:
        settings["strict, rate learned"] = {"strict": True, "rate": None}
    settings |= {f"strict, rate {rate:g}": {"strict": True, "rate": rate} for rate in rates}
    for setting, change in settings.items():
        is_fitted = not change and shared["method"] == fitted.arguments["method"]
        refit = given if is_fitted else clone(given).set_params(**shared | change).fit(fitted.table)
        table = refit.summary(prob)
        variables = table.index.str.replace(r"\[.*", "", regex=True)
        if unknown := [name for name in _listed(var_names or []) if name not in variables and not change]:
            raise ValueError(f"var_names has {unknown[0]!r}, but the fit has {', '.join(variables.unique())}.")
        kept = variables.isin(_listed(var_names)) if var_names else ~variables.str.startswith(fitted.rate_name)
        flagged = int((refit.label_error_proba_ > 0.5).sum())
        yield _Refit(setting, table[kept].reindex(columns=[*_ENDS, "sd"]), flagged, refit.converged_)


def _listed(given: Any) -> list[Any]:
    return list(given) if np.ndim(given) else [given]


def _chosen(plain: pm.Model, var_names: Any) -> list[str]:
    """In the order of the model. Missing entries that PyMC imputes are no parameters."""
    known = [variable.name for variable in (*plain.free_RVs, *plain.deterministics)]
    if unknown := [name for name in _listed(var_names or []) if name not in known]:
        raise ValueError(f"var_names has {unknown[0]!r}, but the plain model has {', '.join(known)}.")
    gaps = [name for one in variables_of(plain) if one.imputed is not None for name in (one.name, one.imputed.name)]
    return _listed(var_names) if var_names else [name for name in known if name not in gaps]


def _few(plain: pm.Model, posterior: xr.Dataset, names: list[str]) -> list[str]:
    """Without the deterministics that have a value for each row, such as the fitted means."""
    rows = max((len(np.atleast_1d(values)) for values in find_observations(plain).values()), default=0)
    return [name for name in names if plain[name] in plain.free_RVs or posterior[name][0, 0].size < max(rows, 2)]


def _estimates(posterior: xr.Dataset, names: list[str], prob: float) -> pd.DataFrame:
    parameters = [LabelledDraws.of(name, posterior[name].transpose("chain", "draw", ...)) for name in names]
    table = pd.concat([one.rows(prob)[_ENDS].assign(sd=one.draws.std(axis=(0, 1))) for one in parameters])
    return table.assign(sd=table["sd"].replace(0, np.nan))


def _need_fitted_data(model: pm.Model, idata: xr.DataTree | xr.Dataset) -> None:
    """After `pm.set_data`, the plain fit would be of other rows."""
    groups = idata.children if isinstance(idata, xr.DataTree) else {}
    for group, present in ("observed_data", find_observations(model)), ("constant_data", find_constants(model)):
        for name, then in groups[group].data_vars.items() if group in groups else ():
            now = np.ravel(present.get(str(name), then))
            if now.size != then.size or not np.allclose(now, then.values.ravel(), atol=0, equal_nan=True):
                raise ValueError(f"The model's {name!r} is not what was fitted. Put it back with pm.set_data.")

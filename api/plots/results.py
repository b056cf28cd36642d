"""What `inlier.fit`, `outlier_proba` and PyMC's samplers return, in the forms that the plots read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from inlier.inference.pymc.rate_summary import RATE_LEVELS, quantiles_of
from inlier.plots.points import draw_points, plot_by_row, positions
from inlier.plots.style import axes_or_new, literal

type Result = xr.DataTree | xr.Dataset | xr.DataArray


class LearnedRate(NamedTuple):
    name: str
    quantiles: pd.DataFrame
    """A column for each of `RATE_LEVELS`, and a row for each source."""
    prior: list[float] | None
    """The shapes of its beta prior."""


def is_result(fit: Any) -> bool:
    return isinstance(fit, xr.DataTree | xr.Dataset | xr.DataArray)


def variable_asked(site: Any, var: Any, argument: str) -> Any:
    """In a model of one's own, a site is a variable."""
    if isinstance(site, str) and isinstance(var, str) and site != var:
        raise ValueError(f"site and {argument} both name the variable to draw, so give just one.")
    return site if var is None else var


def plot_result(result: Result, x: Any, var: Any, ax: Axes | None) -> Axes:
    """The observed values where the result has one for each coin, and else the probabilities themselves."""
    proba = _chosen(_probabilities(result), var)
    series = proba.to_series() if proba.ndim else pd.Series([proba.item()])
    places, series.name = series.index, f"outlier probability of {literal(proba.name)}"
    if isinstance(places, pd.MultiIndex | pd.DatetimeIndex):  # These would print as Python does.
        levels = (places.get_level_values(level).astype(str) for level in range(places.nlevels))
        series.index = pd.Index([", ".join(labels) for labels in zip(*levels, strict=True)])
    observed = _in_group(result, "observed_data", proba.name)
    if observed is None or observed.dims != proba.dims or observed.shape != proba.shape:
        observed = None
    if x is None and (observed is None or not _has_a_scale(places)):
        ax = plot_by_row(series, ax)
        ax.set_xlabel(literal(proba.dims[0]) if proba.ndim == 1 else "entry")
        return ax
    across, ax = _across(result, x, proba, places), axes_or_new(ax)
    xs = positions(ax, "x", across)
    up = series if observed is None else pd.Series(observed.values.ravel(), name=proba.name)
    draw_points(ax, xs, positions(ax, "y", up), series.fillna(0))
    return ax


def learned_rate(result: Result, var: Any) -> LearnedRate:
    posterior = result.children.get("posterior") if isinstance(result, xr.DataTree) else None
    attrs: dict[Any, Any]
    if posterior is not None and "outliers" not in result.children:
        named = {str(name).removesuffix("_rate"): one for name, one in posterior.items() if str(name).endswith("_rate")}
        attrs = {"rate": _chosen(named, var).name} if named else {}
    else:
        attrs = _chosen(_probabilities(result), var).attrs
    if posterior is not None and attrs.get("rate") in posterior:
        attrs = attrs | quantiles_of(posterior.to_dataset()[attrs["rate"]])
    if "rate_quantiles" not in attrs:
        raise ValueError("This result has no draws of a rate to show. The rate may have been fixed.")
    rows = np.reshape(attrs["rate_quantiles"], (-1, len(RATE_LEVELS)))
    sources = np.atleast_1d(attrs.get("rate_sources", attrs["rate"]))
    return LearnedRate(attrs["rate"], pd.DataFrame(rows, sources, RATE_LEVELS), attrs.get("rate_prior"))


def _probabilities(result: Result) -> dict[str, xr.DataArray]:
    if isinstance(result, xr.DataArray):
        return {str(result.name): result}
    if isinstance(result, xr.DataTree) and result.children:
        if "outliers" not in result.children:
            raise ValueError("These draws come without outlier probabilities. Pass inlier.outlier_proba(model, idata).")
        result = result.children["outliers"]
    return {str(name): values for name, values in result.data_vars.items()}


def _chosen(named: dict[str, Any], var: Any) -> xr.DataArray:
    if var is None and named:
        return next(iter(named.values()))
    if not isinstance(var, str) or var not in named:
        raise ValueError(f"The result has no coins on {var!r}. It has them on: {', '.join(named) or 'nothing'}.")
    return named[var]


def _in_group(result: Result, group: str, name: Any) -> xr.DataArray | None:
    if isinstance(result, xr.DataTree) and group in result.children:
        return result.children[group].to_dataset().get(name)
    return None


def _across(result: Result, x: Any, proba: xr.DataArray, places: pd.Index) -> pd.Series:
    if x is None:
        return pd.Series(places, name=proba.dims[0])
    values = x
    if isinstance(x, str):
        values = proba[x] if x in proba.coords else _in_group(result, "constant_data", x)
    name = getattr(values, "name", None) or "x"
    if isinstance(values, xr.DataArray) and all(proba.sizes.get(dim) == size for dim, size in values.sizes.items()):
        values = values.variable.set_dims(proba.sizes).transpose(*proba.dims)
    if values is None or np.size(values) != len(places):
        raise ValueError(
            f"x must be {len(places):,} values, the name of a pm.Data that holds so many, or a coordinate of "
            f"{proba.name!r}: {', '.join(map(str, proba.coords)) or 'it has none'}."
        )
    across = pd.Series(np.ravel(values), name=name)
    return across if _has_a_scale(across) else pd.Series(pd.Categorical(across, across.dropna().unique()), name=name)


def _has_a_scale(values: pd.Series | pd.Index) -> bool:
    return pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values)

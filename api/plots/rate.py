"""The outlier rate, before and after the data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from inlier.estimators.options import need_site
from inlier.estimators.regression import Regression
from inlier.estimators.zoo import ZooEstimator
from inlier.inference.zoo import averaging
from inlier.models.aliases import Array
from inlier.models.processes.base import RATE_NAMES
from inlier.plots.results import LearnedRate, is_result, learned_rate, variable_asked
from inlier.plots.style import TOLERANT_FIT, axes_or_new, legend_below, literal
from inlier.plots.subject import fitted

_COVERAGE = 0.9
_MOST_COLUMNS = 30
_PRIOR: dict = {"color": "0.35", "linestyle": "--", "linewidth": 1.5}
_BLUE = TOLERANT_FIT["color"]


def plot_rate(fit: Any, *, site: str | None = None, ax: Axes | None = None, var: str | None = None) -> Axes:
    """The prior and the posterior of an estimator's outlier rate, at `site` or the first site that learned one.

    The cells' rates are drawn column by column. After MAP there is only an estimate and its approximate interval.

    Parameters
    ----------
    fit : estimator, xarray.DataTree or xarray.Dataset
        A fitted estimator that learned a rate, any sampler's draws of a `tolerant` model, or `outlier_proba` of those.
    site : str, optional
        Whose rate to show: "labels", "rows" or "cells", or the same as `var`. By default, the first that was learned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    var : str, optional
        For a model of your own, the variable whose rate to show. By default, the first that has coins.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import inlier
    >>> fit = inlier.Gaussian().fit([[0.3], [-0.8], [0.1], [1.2], [-0.4], [41.0]])
    >>> inlier.plot_rate(fit).get_xlabel()
    'outlier rate of the rows'
    """
    if isinstance(fit, Regression):
        need_site(site or "labels", tuple(fit.rates_))
        fit, site = fit.idata_, None
    if is_result(fit):
        return _plot_learned(learned_rate(fit, variable_asked(site, var, "var")), ax)
    fit = fitted(fit, "a fitted estimator of inlier (an Audit has `counts` in place of rates)")
    if judge := fit._training.defaults.judge:
        need_site(site or "labels", fit._sites)
        ax, label = axes_or_new(ax, 7, 4), f"the judge's estimate, {_COVERAGE:.0%} interval"
        draws = judge.rates(4_000, np.random.default_rng(0))
        _draw_one(ax, fit._estimates(_COVERAGE).iloc[0], None, _histogram(draws), label)
        return _finished(ax, "outlier rate of the labels")
    chosen = _learned_site(fit, site)
    summary, name = fit._estimates(_COVERAGE), RATE_NAMES[chosen]
    rates = summary[summary.index.str.startswith(name) & (summary["note"] != "fixed")]
    sampled = fit._posterior.sizes["chain"] * fit._posterior.sizes["draw"] > 1
    estimate = "posterior mean, {:.0%} interval" if sampled else "MAP estimate, approximate {:.0%} interval"
    label, prior = estimate.format(_COVERAGE), _prior(fit, chosen)

    if rates.index[0] != name:
        ax = axes_or_new(ax, 7, max(3.2, 1.8 + 0.2 * min(len(rates), _MOST_COLUMNS)))
        _draw_columns(ax, rates.rename(lambda row: row[len(name) + 1 : -1]), prior, label)
    else:
        ax = axes_or_new(ax, 7, 4)
        _draw_one(ax, rates.iloc[0], prior, _histogram(_draws(fit, chosen)) if sampled else None, label)
    has_coins = fit._story.processes[chosen].coins
    return _finished(ax, f"outlier rate of the {chosen}" if has_coins else f"share of {chosen} that are wrong")


def _plot_learned(rate: LearnedRate, ax: Axes | None) -> Axes:
    quantiles, prior = rate.quantiles, None if rate.prior is None else stats.beta(*rate.prior)
    rates = quantiles[[0.5, 0.05, 0.95]].set_axis(["estimate", "lower", "upper"], axis=1)
    sampled = (quantiles[1.0] > quantiles[0.0]).any()
    label = f"posterior median, {_COVERAGE:.0%} interval" if sampled else "MAP estimate"
    if len(rates) > 1:
        ax = axes_or_new(ax, 7, max(3.2, 1.8 + 0.2 * min(len(rates), _MOST_COLUMNS)))
        _draw_columns(ax, rates, prior, label, "source")
    else:
        edges = np.linspace(quantiles.iloc[0, 0], quantiles.iloc[0, -1], 21)
        shares = np.diff(np.interp(edges, quantiles.iloc[0], quantiles.columns))
        ax = axes_or_new(ax, 7, 4)
        _draw_one(ax, rates.iloc[0], prior, (shares / np.diff(edges), edges) if sampled else None, label)
    return _finished(ax, literal(rate.name))


def _finished(ax: Axes, label: str) -> Axes:
    ax.set_xlabel(label)
    ax.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.4g}%")
    legend_below(ax, 1)
    return ax


def _learned_site(fit: ZooEstimator, site: str | None) -> str:
    if site is not None:
        need_site(site, fit._sites)
    elif not fit._sites:
        raise ValueError("This is a textbook fit (outliers=None), which has no rate.")
    sites = fit._sites if site is None else (site,)
    if learned := [site for site in sites if fit._story.processes[site].priors]:
        return learned[0]
    if not fit._story.coins:
        raise ValueError("A one-inlier fit has no rate: all entries but one are outliers.")
    fixed = next(coin.value({}) for coin in fit._story.coins if coin.site == sites[0])
    raise ValueError(f"The rate of the {sites[0]} is fixed at {fixed:g}, so it has no prior or posterior to draw.")


def _prior(fit: ZooEstimator, site: str) -> Any:
    """As a distribution of SciPy's."""
    sizes = fit._training.class_sizes if fit._schema.classes else np.ones(1)
    return stats.beta(*fit._story.processes[site].rate_prior(sizes / sizes.sum()))


def _draws(fit: ZooEstimator, site: str) -> Array:
    if fit._story.processes[site].coins:
        return fit._posterior[RATE_NAMES[site]].values.ravel()
    problem = fit._problem
    return averaging.outlier_shares(fit._story, site, fit._draws(), problem.data, np.random.default_rng(0))


def _draw_one(ax: Axes, rate: pd.Series, prior: Any, histogram: tuple[Array, Array] | None, label: str) -> None:
    reach = [0.01 if prior is None else prior.ppf(0.99), 1.2 * rate["upper"], histogram[1][-1] if histogram else 0]
    end = min(1.0, max(reach))
    grid = np.linspace(0, end, 402)[1:-1]
    if prior is not None:
        ax.plot(grid, prior.pdf(grid), label="prior", **_PRIOR)
    if histogram is None:
        ax.axvline(rate["estimate"], color=_BLUE, linewidth=1)
    else:
        ax.stairs(*histogram, fill=True, color=_BLUE, alpha=0.45, label="posterior")
    _draw_intervals(ax, rate.to_frame().T, [-0.04 * ax.get_ylim()[1]], label)
    ax.set(xlim=(0, end), ylim=(-0.08 * ax.get_ylim()[1], None), ylabel="density")


def _histogram(draws: Array) -> tuple[Array, Array]:
    """A share of the rows moves in steps, and bins that cut across them would make a comb."""
    step = np.diff(np.unique(draws)).min(initial=1.0) if np.ptp(draws) else 0.002
    width = step * max(1, np.ceil(np.ptp(draws) / 30 / step))
    return np.histogram(draws, np.arange(draws.min() - step / 2, draws.max() + width, width), density=True)


def _draw_columns(ax: Axes, rates: pd.DataFrame, prior: Any, label: str, what: str = "column") -> None:
    shown = rates.iloc[np.sort(np.argsort(-rates["estimate"].to_numpy(), kind="stable")[:_MOST_COLUMNS])]
    if prior is not None:
        ax.axvspan(*prior.interval(_COVERAGE), color="0.92", label=f"prior, {_COVERAGE:.0%} interval")
    _draw_intervals(ax, shown, list(range(len(shown))), label)
    ax.set_yticks(range(len(shown)), [literal(name, 30) for name in shown.index], fontsize=8)
    ax.set(xlim=(0, None), ylim=(len(shown) - 0.4, -0.6))
    if len(shown) < len(rates):
        ax.set_ylabel(f"{what} ({len(shown)} highest of {len(rates):,})")


def _draw_intervals(ax: Axes, rates: pd.DataFrame, heights: list[Any], label: str) -> None:
    ax.hlines(heights, rates["lower"].astype(float), rates["upper"].astype(float), color=_BLUE, linewidth=2.2)
    ax.plot(rates["estimate"].astype(float), heights, "o", color=_BLUE, label=label)

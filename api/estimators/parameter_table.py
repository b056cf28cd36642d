"""A fit's rates and parameters as one table, with intervals and diagnostics."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.rate_intervals import approximate_draws
from inlier.inference.zoo.rates import site_rates
from inlier.models.aliases import Array, Params
from inlier.models.processes.base import RATE_NAMES

_MOST_DIAGNOSED = 2_000
"""Entries of one parameter. ArviZ takes them one at a time, which over a whole vocabulary would take minutes."""


class LabelledDraws(NamedTuple):
    labels: list[str]
    draws: Array
    """By chain, draw and label."""

    @classmethod
    def of(cls, name: str, variable: xr.DataArray) -> "LabelledDraws":
        labels = labels_of(name, [variable[dim].values for dim in variable.dims[2:]])
        return cls(labels, variable.values.reshape(*variable.shape[:2], -1))

    def rows(self, prob: float) -> pd.DataFrame:
        pooled = np.concatenate(self.draws)
        return rows_of(self.labels, pooled.mean(0), pooled if len(pooled) > 1 else None, prob, "")


def with_diagnostics(estimates: pd.DataFrame, parameters: list[LabelledDraws], are_chains: bool) -> pd.DataFrame:
    tables = [pd.DataFrame(columns=["sd", "r_hat", "ess_bulk", "ess_tail"], dtype=float)]
    for labels, draws in parameters:
        table = pd.DataFrame(np.concatenate(draws), columns=labels).std().to_frame("sd")
        if are_chains and len(labels) <= _MOST_DIAGNOSED:
            from arviz_base import rcParams
            from arviz_stats.base import array_stats

            axes = {"chain_axis": 0, "draw_axis": 1}
            with np.errstate(invalid="ignore", divide="ignore"):  # A constant has no R-hat.
                table["r_hat"] = array_stats.rhat(draws, **axes)
                table["ess_bulk"] = array_stats.ess(draws, method="bulk", **axes)
                table["ess_tail"] = array_stats.ess(draws, method="tail", prob=rcParams["stats.ci_prob"], **axes)
        tables.append(table)
    found = pd.concat(tables)
    return estimates.assign(**found[~found.index.duplicated(keep=False)].reindex(estimates.index))


def rows_of(labels: list[str], estimate: Any, draws: Array | None, prob: float, note: str) -> pd.DataFrame:
    """`draws` has one row a draw."""
    lower = upper = np.nan
    if draws is not None:
        lower, upper = np.quantile(draws.reshape(len(draws), -1), [(1 - prob) / 2, (1 + prob) / 2], axis=0)
    estimates = np.broadcast_to(np.ravel(estimate), len(labels))
    return pd.DataFrame({"estimate": estimates, "lower": lower, "upper": upper, "note": note}, labels)


def labels_of(name: str, axes: list[Any]) -> list[str]:
    return [f"{name}[{', '.join(map(str, place))}]" for place in product(*axes)] if axes else [name]


def _rate_rows(
    problem: BoundStory, posterior: xr.Dataset, responsibilities: dict[str, Any], prob: float
) -> list[pd.DataFrame]:
    story, rng = problem.predictive, np.random.default_rng(0)
    draws: list[Params] = averaging.each_draw(problem.story, posterior)
    has_rows = problem.x.shape[0] > 0
    note = "no interval from a Dask table" if not has_rows else "approximate" if len(draws) == 1 else ""
    if note and has_rows and any(process.priors for process in story.processes.values()):
        draws = approximate_draws(problem, draws[0], rng)
    rows, rates = [], site_rates(problem, posterior, responsibilities)
    for site, process in story.processes.items():
        if not process.coins:
            few, shares = averaging.thinned(draws, problem.x), None
            if process.priors and has_rows:
                shares = averaging.outlier_shares(story, site, few, problem.data, rng)
            rows.append(rows_of([RATE_NAMES[site]], rates[site], shares, prob, note if process.priors else "fixed"))
        for coin, dim in zip(process.coins, process.rate_dims(story.families), strict=True):
            labels = labels_of(RATE_NAMES[site], [problem.coords[dim]] if dim else [])
            if coin.priors:
                values = np.array([draw[coin.name] for draw in draws]) if has_rows else None
                rows.append(rows_of(labels, posterior[coin.name].values.mean((0, 1)), values, prob, note))
            else:
                rows.append(rows_of(labels, coin.value({}), None, prob, "fixed"))
    return rows


def parameter_table(
    problem: BoundStory, posterior: xr.Dataset, responsibilities: dict[str, Any], prob: float
) -> pd.DataFrame:
    rows = _rate_rows(problem, posterior, responsibilities, prob)
    return pd.concat([*rows, *(parameter.rows(prob) for parameter in _other_than_rates(problem, posterior))])


def parameter_draws(problem: BoundStory, posterior: xr.Dataset) -> list[LabelledDraws]:
    coins = [(site, coin) for site, process in problem.predictive.processes.items() for coin in process.coins]
    rates = [LabelledDraws.of(RATE_NAMES[site], posterior[coin.name]) for site, coin in coins if coin.priors]
    return rates + _other_than_rates(problem, posterior)


def _other_than_rates(problem: BoundStory, posterior: xr.Dataset) -> list[LabelledDraws]:
    skipped = problem.story.hidden | {coin.name for coin in problem.story.coins}
    return [LabelledDraws.of(str(name), draws) for name, draws in posterior.data_vars.items() if name not in skipped]

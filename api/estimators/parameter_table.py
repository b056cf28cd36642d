"""A fit's rates and parameters as one table, with intervals."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.rate_intervals import approximate_draws
from inlier.inference.zoo.rates import site_rates
from inlier.models.aliases import Array, Params
from inlier.models.processes.base import RATE_NAMES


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
                shares = averaging.outlier_shares(story, site, few, problem.x, problem.y, rng)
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
    skipped = problem.story.hidden | {coin.name for coin in problem.story.coins}
    for name, variable in posterior.data_vars.items():
        if name not in skipped:
            draws = variable.values.reshape(-1, *variable.shape[2:])
            labels = labels_of(str(name), [variable[dim].values for dim in variable.dims[2:]])
            rows.append(rows_of(labels, draws.mean(0), draws if len(draws) > 1 else None, prob, ""))
    return pd.concat(rows)

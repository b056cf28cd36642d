"""A fit's rates and parameters as one table, with intervals."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from inlier.inference.zoo import responsibilities
from inlier.inference.zoo.chunks import count_inlier_cells
from inlier.inference.zoo.problem import Problem
from inlier.inference.zoo.rate_intervals import approximate_draws
from inlier.models.aliases import Array, Params
from inlier.models.processes.cell_coins import CellCoins, OneInlierCell
from inlier.models.processes.coin import RATE_NAMES
from inlier.models.processes.uniform_labels import Confusion


def site_rates(problem: Problem, posterior: xr.Dataset, blame: dict[str, Any]) -> dict[str, Any]:
    """Where there is no coin, the share of entries that are outliers stands for its rate."""
    story, x = problem.judge, problem.x
    means = {name: posterior[name].values.mean((0, 1)) for coin in story.coins for name in coin.priors}
    rates: dict[str, Any] = {coin.site: float(coin.value(means)) for coin in story.coins if coin.site != "cells"}
    if not x.shape[0]:  # What needs the rows was worked out while they were at hand.
        rates |= {site: blame[f"rate_{site}"].item() for site in story.processes if f"rate_{site}" in blame}
    elif story.rows_are_dependent:
        rates = dict.fromkeys(story.processes, 1 - 1 / x.shape[0])
    elif isinstance(story.labels, Confusion):
        rates["labels"] = float(blame["wrong"].mean())
    elif isinstance(story.cells, OneInlierCell):
        inliers, cells = count_inlier_cells(story, x)
        rates["cells"] = 1 - inliers / max(cells, 1.0)
    if isinstance(story.cells, CellCoins) and story.cells.site == "cells":
        by_column = np.zeros(x.shape[1])
        for family, coin in zip(story.families, story.cells.coins, strict=True):
            by_column[family.columns] = coin.value(means) if coin else 0.0
        rates["cells"] = by_column if story.cells.by_column else float(by_column[0])
    return rates


def _rows(labels: list[str], estimate: Any, draws: Array | None, prob: float, note: str) -> pd.DataFrame:
    """`draws` has one row a draw."""
    lower = upper = np.nan
    if draws is not None:
        lower, upper = np.quantile(draws.reshape(len(draws), -1), [(1 - prob) / 2, (1 + prob) / 2], axis=0)
    estimates = np.broadcast_to(np.ravel(estimate), len(labels))
    return pd.DataFrame({"estimate": estimates, "lower": lower, "upper": upper, "note": note}, labels)


def _labels(name: str, axes: list[Any]) -> list[str]:
    return [f"{name}[{', '.join(map(str, place))}]" for place in product(*axes)] if axes else [name]


def _rate_rows(problem: Problem, posterior: xr.Dataset, blame: dict[str, Any], prob: float) -> list[pd.DataFrame]:
    story, rng = problem.judge, np.random.default_rng(0)
    draws: list[Params] = responsibilities.each_draw(problem.story, posterior)
    has_rows = problem.x.shape[0] > 0
    note = "no interval from a Dask table" if not has_rows else "approximate" if len(draws) == 1 else ""
    if note and has_rows and any(process.priors for process in story.processes.values()):
        draws = approximate_draws(problem, draws[0], rng)
    rows, rates = [], site_rates(problem, posterior, blame)
    if isinstance(story.labels, Confusion):
        few = responsibilities.thinned(draws, problem.x)
        shares = responsibilities.wrong_share(story, few, problem.x, problem.y, rng) if has_rows else None
        rows.append(_rows(["label_rate"], rates["labels"], shares, prob, note))
    dims = {}
    if isinstance(story.cells, CellCoins) and story.cells.by_column:
        dims = {coin: family.dim or "feature" for coin, family in zip(story.cells.coins, story.families, strict=True)}
    for coin in story.coins:
        labels = _labels(RATE_NAMES[coin.site], [problem.coords[dim]] if (dim := dims.get(coin)) else [])
        if coin.priors:
            values = np.array([draw[coin.name] for draw in draws]) if has_rows else None
            rows.append(_rows(labels, posterior[coin.name].values.mean((0, 1)), values, prob, note))
        else:
            rows.append(_rows(labels, coin.rate, None, prob, "fixed"))
    if story.rows_are_dependent or isinstance(story.cells, OneInlierCell):
        rows += [_rows([RATE_NAMES[site]], rate, None, prob, "fixed") for site, rate in rates.items()]
    return rows


def parameter_table(problem: Problem, posterior: xr.Dataset, blame: dict[str, Any], prob: float) -> pd.DataFrame:
    rows = _rate_rows(problem, posterior, blame, prob)
    skipped = problem.story.hidden | {coin.name for coin in problem.story.coins}
    for name, variable in posterior.data_vars.items():
        if name not in skipped:
            draws = variable.values.reshape(-1, *variable.shape[2:])
            labels = _labels(str(name), [variable[dim].values for dim in variable.dims[2:]])
            rows.append(_rows(labels, draws.mean(0), draws if len(draws) > 1 else None, prob, ""))
    return pd.concat(rows)

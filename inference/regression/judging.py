"""The outlier probabilities of any rows, under a fitted regression."""

import numpy as np
import pandas as pd
import pymc as pm
from scipy import special

from inlier.inference.regression.predictions import Draws
from inlier.models.aliases import Array
from inlier.models.distributions.densities import Sides
from inlier.models.log_space import coin_sides
from inlier.models.regression.distributions import distribution
from inlier.models.regression.model import FormulaModel
from inlier.models.regression.rows import UsableRows
from inlier.models.tolerance.coins import contaminations_of
from inlier.models.tolerance.graphs import evaluated
from inlier.models.tolerance.wrapping import Request, with_coins


def error_proba(draws: Draws, rows: UsableRows, known_sources: list[str]) -> Array:
    """The probability that each response is wrong. A class that was drawn at random may still be the right one."""
    log_q, rates = _log_background(draws.model, rows), _rates(draws, known_sources)
    source = np.zeros(len(rows), int) if rows.sources is None else pd.Index(known_sources).get_indexer(rows.sources)
    coin = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
    order = np.argsort(coin, kind="stable")
    length = len(next(draws.blocks(rows)))
    # Blocks end where groups do, since a group's rows are judged together.
    ends = np.unique(np.searchsorted(coin[order], coin[order][length::length]))
    proba = np.empty(len(rows))
    for block in filter(len, np.split(order, ends)):
        log_p = np.where(rows.stray[block], -np.inf, draws.log_good(rows[block]))
        _, starts, member = np.unique(coin[block], return_index=True, return_inverse=True)
        rate = rates[:, source[block][starts]]
        with np.errstate(divide="ignore"):
            heads, tails = coin_sides(rate, np.add.reduceat(log_p, starts, 1), np.add.reduceat(log_q[block], starts))
        is_new = np.logical_or.reduceat(draws.in_new_group(rows[block]), starts)
        proba[block] = _chance_of_tails(heads, tails, is_new)[member]
        if draws.model.classes:
            proba[block] *= 1 - np.exp(log_p).mean(axis=0)
    return proba


def _chance_of_tails(heads: Array, tails: Array, is_new: Array) -> Array:
    """A new group's effects are draws of their prior, so there the response itself must say which draws suit it."""
    with np.errstate(invalid="ignore"):
        by_draw = np.where(np.isneginf(heads), 1.0, special.expit(tails - heads)).mean(axis=0)
        weighed = special.expit(special.logsumexp(tails, axis=0) - special.logsumexp(heads, axis=0))
    return np.where(is_new, np.nan_to_num(weighed, nan=1.0), by_draw)


def _rates(draws: Draws, known_sources: list[str]) -> Array:
    """By draw and source. The last is a new source's."""
    name = f"{draws.model.name}_rate"
    if not known_sources:
        return draws[name][:, None]
    return np.column_stack([draws[name], draws[f"{name}_typical"]])


def _log_background(fitted: FormulaModel, rows: UsableRows) -> Array:
    """`tolerant` chooses it from the training responses, and the rows to be judged then take their place."""
    likelihood, data = fitted.likelihood, _as_data(fitted.rows)
    with pm.Model() as model:
        shared = {name: pm.Data(name, values) for name, values in data.items()}
        even = np.full(len(fitted.classes), 1 / len(fitted.classes)) if not likelihood.has_a_mean else 0.5
        good = distribution(likelihood, even, dict.fromkeys(likelihood.others, 1.0), shared.get("trials"))
        if "lower" in shared:
            good = pm.Censored.dist(good, shared["lower"], shared["upper"])
        good = pm.distributions.shape_utils.change_dist_size(good, shared["response"].shape)
        model.register_rv(good, "y", observed=shared["response"])
    model, _ = with_coins(model, {"y": Request(rate=0.5)})
    pm.set_data(_as_data(rows), model=model)
    [found] = contaminations_of(model)
    _, inlier, outlier, *others = found.variable.rv.owner.inputs
    return evaluated(Sides.of(found.op, model.rvs_to_values[found.variable.rv], inlier, outlier, *others).log_q)


def _as_data(rows: UsableRows) -> dict[str, Array]:
    data = {"response": rows.y.astype(float)} | ({} if rows.trials is None else {"trials": rows.trials})
    return data if rows.censoring is None else data | dict(zip(("lower", "upper"), rows.limits, strict=True))

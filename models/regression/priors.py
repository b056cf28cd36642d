"""Default priors for a formula's terms. They are Bambi's in form, but scaled by quantiles that outliers do not move."""

from typing import Any

import bambi as bmb
import numpy as np
import pymc as pm
from scipy import linalg

from inlier.models.aliases import Array
from inlier.models.regression.families import ResponseFamily
from inlier.models.regression.rows import UsableRows

_WIDTH = 2.5
"""Of an effect's prior, in spreads of the response for one spread of the predictor."""
_DECILES_IN_SDS = 2.563
_WITH_UNITS = ("identity", "inverse", "inverse_squared")
# Groups whose differences are this many times the noise, and this surely so, are sampled in the centred form.
_CENTRED_F, _CENTRED_LOG_EVIDENCE = 6.0, 10.0


def default_priors(bambi: Any, likelihood: ResponseFamily, rows: UsableRows, *, tolerant: bool) -> dict[str, Any]:
    """A prior for each term and parameter that depends on the data's scale."""
    parent = bambi.parameters[bambi.family.likelihood.parent]
    linked = _on_link_scale(likelihood, rows) - sum(np.ravel(term.data) for term in parent.offset_terms.values())
    centre, spread = float(np.median(linked)), float(spread_of(linked))
    if likelihood.values == "classes":
        centre, spread = float(np.mean(linked) if likelihood.name == "bernoulli" else 0), 1.0
    elif likelihood.link_function.name not in _WITH_UNITS:
        spread = max(spread, 1.0)

    has_level = parent.intercept_term is not None or likelihood.name == "cumulative"
    priors, away_from_mean, away_from_zero = {}, 1.0, 1.0
    for name, term in parent.common_terms.items():
        x = np.asarray(term.data, dtype=float)
        x_spread, x_centre = spread_of(x), np.median(x, axis=0)
        reach = spread if has_level else np.hypot(spread, centre)
        priors[name] = bmb.Prior("Normal", mu=np.zeros(x.shape[1:]), sigma=_WIDTH * reach / x_spread)
        away_from_mean += np.sum(((x.mean(axis=0) - x_centre) / x_spread) ** 2)
        away_from_zero += np.sum((x_centre / x_spread) ** 2)
    if parent.intercept_term is not None:
        priors["Intercept"] = bmb.Prior("Normal", mu=centre, sigma=2 * _WIDTH * spread * away_from_mean**0.5)

    response = rows.y if likelihood.values == "classes" else linked
    residuals = _residuals(np.clip(response, *np.quantile(response, [0.1, 0.9])) if tolerant else response, parent)
    for name, term in parent.group_specific_terms.items():
        predictor = np.asarray(term.predictor, dtype=float)
        scale = spread if term.kind == "intercept" else spread / spread_of(predictor)
        distinct, residuals = _differ_clearly(residuals, term.data)
        sd = bmb.Prior("HalfNormal", sigma=np.asarray(1.5 * scale))
        priors[name] = bmb.Prior("Normal", mu=0, sigma=sd, noncentered=not (distinct and likelihood.has_a_mean))

    if likelihood.values == "real":
        priors["sigma"] = bmb.Prior("HalfStudentT", nu=4, sigma=float(spread_of(rows.y)))
    if likelihood.name == "cumulative":
        below = (np.bincount(rows.y) + 0.5).cumsum()
        cuts, ordered = likelihood.link_function.link(below[:-1] / below[-1]), pm.distributions.transforms.ordered
        priors["threshold"] = bmb.Prior("Normal", mu=cuts, sigma=2 * _WIDTH * away_from_zero**0.5, transform=ordered)
    return priors


def spread_of(values: Array) -> Array:
    """By column, the sd that the deciles imply. Where they are equal, as in a rare dummy, it is the plain sd."""
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    candidates = np.broadcast_arrays((high - low) / _DECILES_IN_SDS, values.std(axis=0), np.abs(high), 1.0)
    return np.select([candidate > 1e-9 * np.abs(values).max(axis=0) for candidate in candidates], candidates, 1.0)


def _on_link_scale(likelihood: ResponseFamily, rows: UsableRows) -> Array:
    y, link = rows.y.astype(float), likelihood.link_function
    if not likelihood.has_a_mean:
        return np.zeros(len(y))
    if likelihood.name == "bernoulli":
        y = np.full(len(y), (y.sum() + 0.5) / (len(y) + 1))
    elif rows.trials is not None:
        y = (y + 0.5) / (rows.trials + 1)
    elif likelihood.values == "count":
        y = y + 0.5
    elif link.name != "identity":
        y = np.maximum(y, y[y > 0].min() if (y > 0).any() else 1.0)
    return link.link(y)


def _residuals(response: Array, parent: Any) -> Array:
    """Of least squares on the common terms."""
    x = np.column_stack([np.ones(len(response)), *(term.data for term in parent.common_terms.values())]).astype(float)
    return response - x @ linalg.lstsq(x, response)[0]


def _differ_clearly(residuals: Array, by_group: Any) -> tuple[bool, Array]:
    """An analysis of variance of one term, and the residuals that it leaves."""
    by_group = by_group.tocsc()
    squares = np.ravel(by_group.multiply(by_group).sum(axis=0))
    fitted = by_group @ (by_group.T @ residuals / np.where(squares > 0, squares, 1))
    n_groups, left = int((squares > 0).sum()), residuals - fitted
    if n_groups < 2 or 2 * n_groups > len(residuals) or not left.any():
        return False, residuals
    ratio = (fitted @ fitted / (n_groups - 1)) / (left @ left / (len(left) - n_groups))
    return ratio > _CENTRED_F and (n_groups - 1) * (ratio - 1 - np.log(ratio)) / 2 > _CENTRED_LOG_EVIDENCE, left

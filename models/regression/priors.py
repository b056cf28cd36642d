"""A regression's priors: the user's, and defaults that are scaled by quantiles, which outliers do not move."""

from dataclasses import replace
from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.regression.basis import spread_of, standardised
from inlier.models.regression.design import INTERCEPT, FormulaDesign, columns_of, spans
from inlier.models.regression.families import DefaultPrior, ResponseFamily, is_prior
from inlier.models.regression.rows import UsableRows

WIDTH = 2.5
"""Of an effect's prior, in spreads of the response for one sd of its standardised column."""
_SKEW_ALLOWANCE = 4.0
"""Where no link tames a long tail, the mean can lie many spreads from the median."""
_USUAL_LEVELS = {"nu": 2.0, "kappa": 2.0}
"""Of parameters that have a formula, on the scale of their links. The others' is 0."""
_WITH_UNITS = ("identity", "inverse", "inverse_squared")
# Groups whose differences are this many times the noise, and this surely so, are sampled in the centred form.
_CENTRED_F, _CENTRED_LOG_EVIDENCE = 6.0, 10.0


def chosen_priors(
    design: FormulaDesign, likelihood: ResponseFamily, rows: UsableRows, given: dict[str, Any], *, tolerant: bool
) -> tuple[dict[str, Any], list[str]]:
    """Every prior by the name of its term or parameter, and the names of those that are on the standardised basis."""
    given = _by_name(given, design, likelihood)
    rows = replace(rows, y=np.where(rows.stray, rows.y[~rows.stray].min(), rows.y))
    if likelihood.has_zeros and rows.trials is None:  # The formula is of the other values.
        rows = replace(rows, y=np.where(rows.y == 0, np.median(rows.y[rows.y > 0]), rows.y))
    linked = _on_link_scale(likelihood, rows) - design.offset(rows.predictors)
    centre, spread = float(np.median(linked)), float(spread_of(linked))
    if likelihood.values == "classes":
        centre, spread = 0.0 if likelihood.name == "cumulative" else float(np.mean(linked)), 1.0
    elif likelihood.link_function.name not in _WITH_UNITS or likelihood.is_of_logs:
        spread = max(spread, 1.0)

    priors, on_basis = {}, [term.name for term in design.common if term.name not in given]
    has_level, reach = design.has_intercept or likelihood.name == "cumulative", spread
    if on_basis and not has_level:
        x = columns_of([term for term in design.common if term.name in on_basis], rows.predictors)
        if not np.isclose(np.linalg.norm(standardised(x, rows.predictors).constant), 1):
            reach = float(np.hypot(spread, centre))  # Columns that cannot add up to a constant start from zero.
    if likelihood.link_function.name == "identity":
        reach *= _SKEW_ALLOWANCE
    for name in on_basis:
        mean = centre if name == INTERCEPT or not has_level else 0.0
        priors[name] = DefaultPrior("Normal", {"mu": mean, "sigma": WIDTH * reach})

    response = rows.y.astype(float) if likelihood.values == "classes" else linked
    response = np.clip(response, *np.quantile(response, [0.1, 0.9])) if tolerant else response
    residuals = _residuals(response, design, rows) if design.groupings else response
    for grouping in design.groupings:
        x, index = columns_of(grouping.terms, rows.predictors), grouping.index(rows.predictors)
        if is_joint := len(grouping.terms) > 1 and not any(term.name in given for term in grouping.terms):
            x = standardised(x, rows.predictors).columns
            on_basis += [term.name for term in grouping.terms]
        earlier = np.empty((len(rows), 0))
        for term, span in spans(grouping.terms):
            if is_joint:  # What follows from the earlier terms' effects is no part of this one's spread.
                follows = (earlier[:, :, None] * x[:, None, span]).reshape(len(rows), -1)
                residuals = residuals - follows @ np.linalg.lstsq(follows, residuals)[0]
            distinct, residuals, effects = _differ_clearly(residuals, index, x[:, span])
            earlier = np.hstack([earlier, effects[index]])
            width = np.squeeze(1.5 * spread / (1 if is_joint else spread_of(x[:, span])))
            arguments = {"mu": 0.0, "sigma": DefaultPrior("HalfNormal", {"sigma": width})}
            priors[term.name] = DefaultPrior("Normal", arguments, not (distinct and likelihood.has_a_mean))

    priors |= likelihood.default_priors
    if likelihood.values == "real":
        priors["sigma"] = DefaultPrior("HalfStudentT", {"nu": 4.0, "sigma": float(spread_of(rows.y))})
    elif likelihood.is_of_logs:
        priors["sigma"] = DefaultPrior("HalfStudentT", {"nu": 4.0, "sigma": spread})
    for name, terms in design.auxiliary.items():
        usual = np.log(priors[name].args["sigma"]) if name == "sigma" else _USUAL_LEVELS.get(name, 0.0)
        for term in terms:  # The first holds the level.
            priors[term.name] = DefaultPrior("Normal", {"mu": usual if term is terms[0] else 0.0, "sigma": WIDTH})
        on_basis += [term.name for term in terms]
    if likelihood.name == "cumulative":
        from pymc.distributions.transforms import ordered

        below = (np.bincount(rows.y) + 0.5).cumsum()
        cuts = likelihood.link_function.link(below[:-1] / below[-1])
        priors["threshold"] = DefaultPrior("Normal", {"mu": cuts.squeeze(), "sigma": 2 * WIDTH, "transform": ordered})
        on_basis += [] if "threshold" in given else ["threshold"]
    priors |= given
    auxiliary = [term.name for terms in design.auxiliary.values() for term in terms]
    return {name: priors[name] for name in (*_names(design, likelihood), *auxiliary)}, on_basis


def _names(design: FormulaDesign, likelihood: ResponseFamily) -> list[str]:
    """Those that may be given a prior."""
    others = (name for name in likelihood.default_priors if name not in design.auxiliary)
    return [*(term.name for term in design.terms), *others]


def _by_name(given: dict[str, Any], design: FormulaDesign, likelihood: ResponseFamily) -> dict[str, Any]:
    """The user's priors, from any of Bambi's spellings."""
    nested = given.get(likelihood.parent, {})
    if not isinstance(nested, dict):
        raise ValueError(f"priors must hold a dict of priors by term under {likelihood.parent!r}.")
    given = {name: prior for name, prior in given.items() if name != likelihood.parent} | nested
    known, by_group = _names(design, likelihood), design.terms[len(design.common) :]
    for name, prior in given.items():
        if name not in (*known, "common", "group_specific"):
            raise ValueError(f"priors names {name!r}, but the model has only {', '.join(map(repr, known))}.")
        if not (is_prior(prior) or (isinstance(prior, int | float) and name in likelihood.others)):
            raise ValueError(f"priors must hold a bambi.Prior for each name, and that of {name!r} is none.")
    for kind, terms in ("common", design.slopes), ("group_specific", by_group):
        if kind in given:
            given = dict.fromkeys((term.name for term in terms), given.pop(kind)) | given
    for name in (term.name for term in by_group if term.name in given):
        prior = given[name]
        if not any(is_prior(value) for value in prior.args.values()):
            raise ValueError(f"The prior of {name!r} needs a prior of its own, as in sigma=bambi.Prior('HalfNormal').")
        mean = prior.args.get("mu", 0)
        # Only a normal around 0 is its sd times a standard normal.
        if prior.name != "Normal" or "sigma" not in prior.args or is_prior(mean) or np.any(mean):
            given[name] = type(prior)(prior.name, dist=prior.dist, noncentered=False, **prior.args)
    return given


def _on_link_scale(likelihood: ResponseFamily, rows: UsableRows) -> Array:
    y, link = rows.y.astype(float), likelihood.link_function
    if not likelihood.has_a_mean:
        return np.zeros(len(y))
    if likelihood.is_of_logs:
        y = np.log(y)
    if likelihood.name == "bernoulli":
        y = np.full(len(y), (y.sum() + 0.5) / (len(y) + 1))
    elif rows.trials is not None:
        y = (y + 0.5) / (rows.trials + 1)
    elif likelihood.values == "count":
        y = y + 0.5
    elif link.name != "identity":
        y = np.maximum(y, y[y > 0].min() if (y > 0).any() else 1.0)
    return link.link(y)


def _residuals(response: Array, design: FormulaDesign, rows: UsableRows) -> Array:
    """Of least squares on the common terms."""
    x = np.column_stack([np.ones(len(rows)), columns_of(design.slopes, rows.predictors)])
    basis = standardised(x, rows.predictors)
    x = basis.columns[:, ~basis.redundant]
    return response - x @ np.linalg.lstsq(x, response)[0]


def _differ_clearly(residuals: Array, index: Array, columns: Array) -> tuple[bool, Array, Array]:
    """An analysis of variance of one term, the residuals that it leaves, and its effects by group and column."""
    n_groups, left, effects = 0, residuals, []
    for column in columns.T:
        squares = np.bincount(index, column**2)
        effects.append(np.bincount(index, column * left) / np.where(squares > 0, squares, 1))
        n_groups, left = n_groups + int((squares > 0).sum()), left - column * effects[-1][index]
    if n_groups < 2 or 2 * n_groups > len(residuals) or not left.any():
        return False, residuals, np.transpose(effects)
    ratio = (np.sum((residuals - left) ** 2) / (n_groups - 1)) / (left @ left / (len(left) - n_groups))
    is_clear = ratio > _CENTRED_F and (n_groups - 1) * (ratio - 1 - np.log(ratio)) / 2 > _CENTRED_LOG_EVIDENCE
    return is_clear, left, np.transpose(effects)

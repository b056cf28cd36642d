"""A fitted `Regression` as tables and text."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from inlier.estimators.parameter_table import LabelledDraws, rows_of

if TYPE_CHECKING:
    from inlier.estimators.formula_fit import FormulaFit


def regression_summary(fit: "FormulaFit", prob: float) -> pd.DataFrame:
    tables = [rows_of([name], value, None, prob, "fixed") for name, value in fit.fixed.items()]
    table = pd.concat([*tables, *(parameter.rows(prob) for parameter in reported_draws(fit))])
    return table.iloc[np.argsort(~table.index.str.startswith(fit.rate_name), kind="stable")]


def coefficient_changes(plain: "FormulaFit", tolerant: "FormulaFit", prob: float) -> pd.DataFrame:
    draws, columns = _reported(tolerant), dict[str, pd.Series]()
    shared = [name for name in _reported(plain) if name in draws]
    for side, fit in ("plain", plain), ("tolerant", tolerant):
        table = regression_summary(fit, prob).loc[shared]
        columns |= {side: table["estimate"], f"{side}_lower": table["lower"], f"{side}_upper": table["upper"]}
    sds = pd.Series({name: draws[name].std() or np.nan for name in shared})
    return pd.DataFrame(columns | {"shift": (columns["plain"] - columns["tolerant"]) / sds})


def described_priors(fit: "FormulaFit") -> str:
    lines = []
    for name, prior in fit.priors.items():
        line = f"{name} = {prior:g} (fixed)" if name in fit.fixed else f"{name} ~ {_in_words(prior)}"
        lines.append(f"{line}, standardised" if name in fit.on_basis else line)
    if fit.on_basis:
        lines.append("Standardised priors are on the terms' columns, made uncorrelated and of unit size.")
    if fit.model.centres_intercept:
        lines.append("The prior of Intercept is on the level at the predictors' means.")
    return "\n".join([*lines, *fit.model_and_choices[1]])


def _in_words(prior: Any) -> str:
    if not hasattr(prior, "args"):
        values = np.ravel(prior)
        return f"{values[0]:.3g}" if len(set(values)) == 1 else f"[{', '.join(f'{value:.3g}' for value in values)}]"
    given = {name: value for name, value in prior.args.items() if name != "transform"}
    return f"{prior.name}({', '.join(f'{name}={_in_words(value)}' for name, value in given.items())})"


def _reported(fit: "FormulaFit") -> dict[str, np.ndarray]:
    return {label: draws[..., at].ravel() for labels, draws in reported_draws(fit) for at, label in enumerate(labels)}


def reported_draws(fit: "FormulaFit") -> list[LabelledDraws]:
    """Of each number that a paper would report, in the formula's order. Each group's own effect is left out."""
    from inlier.models.regression.syntax import term_name

    posterior, names = fit.posterior, [fit.rate_name, f"{fit.rate_name}_typical", f"{fit.rate_name}_spread"]
    names += [f"{term_name(name)}_outlier_rate" for name in fit.group_proba]
    for name, prior in fit.priors.items():
        hyperparameters = [
            f"{name}_{key}" for key, value in getattr(prior, "args", {}).items() if hasattr(value, "args")
        ]
        names += map(term_name, hyperparameters or [name])
    reported = [LabelledDraws.of(name, posterior[name]) for name in dict.fromkeys(names) if name in posterior]
    if any(str(name).endswith("_loadings") for name in posterior):
        for grouping in fit.design.groupings:
            reported += _correlations(posterior, [term_name(term.name) for term in grouping.terms], fit)
    return reported


def _correlations(posterior: xr.Dataset, terms: list[str], fit: "FormulaFit") -> list[LabelledDraws]:
    """Of one grouping's effects, which are standard normals @ loadings. Each class has its own normals."""
    classes = len(fit.reader.classes or ()) - 1 if fit.reader.likelihood.name == "categorical" else 1
    found = []
    for one, other in combinations([term for term in terms if f"{term}_loadings" in posterior], 2):
        (first, a), (second, b) = (_unit_loadings(posterior, term, classes) for term in (one, other))
        labels = [f"corr({x}, {y})" for c in range(classes) for x in first[:, c] for y in second[:, c]]
        correlations = np.einsum("...jac,...jbc->...cab", a, b)
        found.append(LabelledDraws(labels, correlations.reshape(*a.shape[:2], -1)))
    return found


def _unit_loadings(posterior: xr.Dataset, term: str, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels by column and class, and the loadings by chain, draw, normal, column and class."""
    labels, loadings = LabelledDraws.of(term, posterior[f"{term}_sigma"]).labels, posterior[f"{term}_loadings"].values
    loadings = loadings.reshape(*loadings.shape[:3], -1, classes)
    with np.errstate(invalid="ignore"):  # An effect with no spread has no correlation.
        return np.reshape(labels, (-1, classes)), loadings / np.linalg.norm(loadings, axis=2, keepdims=True)

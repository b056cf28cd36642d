"""A fitted `Regression` as tables and text."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from inlier.estimators.parameter_table import labels_of, rows_of

if TYPE_CHECKING:
    from inlier.estimators.formula_fit import FormulaFit


def regression_summary(fit: "FormulaFit", prob: float) -> pd.DataFrame:
    tables = [rows_of([name], value, None, prob, "fixed") for name, value in fit.fixed.items()]
    for name, draws in _reported(fit).items():
        tables.append(rows_of([name], draws.mean(), draws if len(draws) > 1 else None, prob, ""))
    table = pd.concat(tables)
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
    """The draws of each number that a paper would report, in the formula's order."""
    from inlier.models.regression.syntax import term_name

    posterior, names = fit.posterior, [fit.rate_name, f"{fit.rate_name}_typical", f"{fit.rate_name}_spread"]
    for name, prior in fit.priors.items():
        hyperparameters = [
            f"{name}_{key}" for key, value in getattr(prior, "args", {}).items() if hasattr(value, "args")
        ]
        names += map(term_name, hyperparameters or [name])
    reported: dict[str, np.ndarray] = {}
    for name in filter(lambda name: name in posterior, names):
        variable = posterior[name]
        labels = labels_of(name, [variable[dim].values for dim in variable.dims[2:]])
        reported |= dict(zip(labels, variable.values.reshape(-1, len(labels)).T, strict=True))
    return reported

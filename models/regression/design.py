"""A formula and its table as a Bambi model, and that as a PyMC model."""

import io
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property
from typing import Any

import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from inlier.models.regression.families import ResponseFamily
from inlier.models.regression.formula import NAMESPACE, Formula, term_name
from inlier.models.regression.priors import default_priors
from inlier.models.regression.rows import UsableRows
from inlier.models.tolerance.wrapping import Request, with_coins

CENTRED_INTERCEPT = "Intercept_centred"
_STATUSES = np.array(["left", "none", "right"], dtype=object)
_MOST_DESIGN_CELLS = 200_000_000


class BambiDesign:
    """The terms of a formula, evaluated on the training rows. `classes` are the response's, if it has any."""

    def __init__(self, formula: Formula, likelihood: ResponseFamily, rows: UsableRows, classes: list[Any]) -> None:
        self.formula, self.likelihood, self.rows, self.classes = formula, likelihood, rows, classes
        self.name = formula.response_name
        # Bambi refuses or misreads a response that the family cannot produce. The PyMC model gets those back.
        self._tame = replace(rows, y=np.where(rows.stray, rows.y[~rows.stray].min(), rows.y))
        _refuse_too_many_levels(rows.predictors)
        self.bambi = self._in_bambi()
        self.parent = self.bambi.parameters[self.bambi.family.likelihood.parent]
        for name, term in self.parent.terms.items():
            values = np.asarray(getattr(term, "predictor", term.data), dtype=float)
            require_finite(name, values, rows.predictors.index)
        if not self.parent.terms:
            raise ValueError("The formula has no term, not even an intercept, so there is nothing to fit.")

    @cached_property
    def is_centred(self) -> bool:
        return self.parent.intercept_term is not None and bool(self.parent.common_terms)

    def priors(self, given: dict[str, Any], *, tolerant: bool) -> dict[str, Any]:
        """Every prior, by the name of its term or parameter: the user's, in any of Bambi's spellings, or a default."""
        parent, nested = self.parent, given.get(self.parent.name, {})
        given = {name: prior for name, prior in given.items() if name != parent.name} | nested
        others = list(self.bambi.marginal_parameters)
        known = [*(name for name in parent.terms if name not in parent.offset_terms), *others]
        if unknown := [name for name in given if name not in (*known, "common", "group_specific")]:
            raise ValueError(f"priors names {unknown[0]!r}, but the model has only {', '.join(map(repr, known))}.")
        if wrong := [name for name, prior in given.items() if not isinstance(prior, bmb.Prior | int | float)]:
            raise ValueError(f"priors must hold a bambi.Prior for each name, and that of {wrong[0]!r} is none.")
        for kind, terms in ("common", parent.common_terms), ("group_specific", parent.group_specific_terms):
            given = dict.fromkeys(terms, given[kind]) | given if kind in given else given
        defaults = {name: self.bambi.parameters[name].prior for name in others}
        defaults |= default_priors(self.bambi, self.likelihood, self._tame, tolerant=tolerant)
        return {name: given.get(name, defaults[name]) for name in known}

    def model(self, priors: dict[str, Any], coin: Request | None) -> tuple[pm.Model, list[str]]:
        """The PyMC model, and what was chosen for its coin."""
        bambi, aliases = self.bambi, {name: term_name(name) for name in self.parent.terms if "/" in name}
        bambi.set_priors(priors)
        aliases |= {"Intercept": CENTRED_INTERCEPT} if self.is_centred else {}
        aliases |= {} if bambi.response_term.name == self.name else {bambi.response_term.name: self.name}
        bambi.set_alias(aliases)
        bambi.build()
        model = bambi.backend.model
        # A mean for each row and draw would be most of the result.
        model.deterministics.remove(model.named_vars.pop(self.parent.name))
        del model.named_vars_to_dims[self.parent.name]
        if self.rows.stray.any():
            response = model[self.name]
            del model.values_to_rvs[model.rvs_to_values[response]]
            observed = pt.constant(self.rows.y.astype(response.dtype))
            model.create_value_var(response, transform=None, default_transform=None, value_var=observed)
        if self.is_centred:
            self._add_intercept(model)
        return (model, []) if coin is None else with_coins(model, {self.name: coin})

    def _add_intercept(self, model: pm.Model) -> None:
        """Bambi samples the level at the predictors' means. The intercept is the level where they are 0."""
        centred, shift = model[CENTRED_INTERCEPT], 0
        for name, term in self.parent.common_terms.items():
            means, slopes = np.asarray(term.data, dtype=float).mean(axis=0), model[term_name(name)]
            if slopes.ndim > centred.ndim:
                shift += pt.tensordot(np.atleast_1d(means), slopes, 1)
            else:
                shift += means * slopes
        with model:
            pm.Deterministic("Intercept", centred - shift, dims=model.named_vars_to_dims.get(CENTRED_INTERCEPT))

    def _in_bambi(self) -> Any:
        rows, name = self._tame, self.name
        response, columns = f"`{name}`", {name: rows.y}
        if not self.likelihood.has_a_mean:
            columns[name] = pd.Categorical.from_codes(rows.y, [str(one) for one in self.classes], ordered=True)
        if rows.trials is not None:
            response, columns[f"{name}_trials"] = f"p({response}, `{name}_trials`)", rows.trials
            columns[name] = np.minimum(rows.y, rows.trials)
        if rows.censoring is not None:
            response = f"censored({response}, `{name}_status`)"
            columns[f"{name}_status"] = _STATUSES[np.where(rows.stray, 0, rows.censoring) + 1]
        table = rows.predictors.reset_index(drop=True).assign(**columns)
        return _bambi_model(f"{response} ~ {self.formula.terms.source}", table, self.likelihood)


def _bambi_model(source: str, table: pd.DataFrame, likelihood: ResponseFamily) -> Any:
    """A formula can see this function's names, so none of them may be one that it calls."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"), redirect_stdout(io.StringIO()):  # It prints, too.
            warnings.filterwarnings("ignore", "The intercept is omitted in ordinal families")
            options = {"family": likelihood.name, "link": likelihood.link, "extra_namespace": NAMESPACE}
            return bmb.Model(source, table, auto_scale=False, **options)
    except MemoryError:
        raise
    except Exception as error:  # formulae raises a dozen kinds, for the same few causes.
        raise ValueError(f"The formula does not suit the table: {str(error).rstrip('.') or repr(error)}.") from error


def require_finite(term: str, values: Any, index: pd.Index) -> None:
    finite = np.isfinite(values).reshape(len(index), -1).all(axis=1)
    if not finite.all():
        raise ValueError(f"{term!r} is not a finite number in row {index.tolist()[np.argmin(finite)]!r}.")


def _refuse_too_many_levels(predictors: pd.DataFrame) -> None:
    """formulae holds a full matrix of rows by levels for each factor, even one that only makes groups."""
    for name, column in predictors.select_dtypes("category").items():
        if len(column) * (levels := len(column.cat.categories)) > _MOST_DESIGN_CELLS:
            raise ValueError(
                f"{name!r} has {levels:,} levels in {len(column):,} rows, and Bambi needs memory for each pair. The "
                f"limit is {_MOST_DESIGN_CELLS:,} pairs: fit a sample of the levels."
            )

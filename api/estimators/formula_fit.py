"""One regression from a formula, bound to its table and its priors, and then to its draws."""

import warnings
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.exceptions import ConvergenceWarning

from inlier.estimators.regression_sites import on_other_sites, sites_of, wants_group_coins, wrong_predictors
from inlier.inference import driver
from inlier.inference.interface import Problem
from inlier.inference.judge.findings import JUDGED, on_slips
from inlier.inference.regression.doubts import doubts
from inlier.inference.regression.judged import FormulaJudge
from inlier.inference.regression.predictions import Draws
from inlier.inference.regression.problem import FormulaProblem, by_draw_and_row
from inlier.inference.settings import SMALL, Settings
from inlier.inference.verdict import Remark, Verdict
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judge, Judgement
from inlier.models.judge.plain import as_plain, from_plain
from inlier.models.regression.design import FormulaDesign
from inlier.models.regression.families import ResponseFamily, as_bambi
from inlier.models.regression.model import ROWS, FormulaModel
from inlier.models.regression.priors import chosen_priors
from inlier.models.regression.rows import UsableRows
from inlier.models.regression.syntax import model_name, term_name
from inlier.models.wording import argument, phrase
from inlier.persistence.record import Record
from inlier.tables.dialect import Dialect
from inlier.tables.formula_rows import FormulaReader
from inlier.tables.named_columns import columns_of
from inlier.tables.schema import shown

if TYPE_CHECKING:
    import pymc as pm

_STORED_AS_THEY_ARE = ("table", "priors", "skips_strays", "on_basis")
_SITES = ("labels", "rows", "groups")
_ARRAYS = ("proba", "predictor_proba")


@dataclass(frozen=True)
class FormulaFit:
    """Its fields are all that is saved. The rest is rebuilt from them when it is needed."""

    arguments: dict[str, Any]
    table: pd.DataFrame
    """The columns that are used, with all their rows."""
    priors: dict[str, Any]
    idata: Any = None
    proba: Any = None
    """For each row that was fitted, the probability that its response is wrong."""
    skips_strays: bool = False
    """A plain fit that is made for comparison leaves out the responses that it cannot produce."""
    on_basis: list[str] = field(default_factory=list)
    """The names whose priors are on the standardised basis."""
    dialect: Dialect = field(default_factory=Dialect)
    judges: tuple[Judge, ...] = ()
    """None if the model is strict."""
    has_group_coins: bool = False
    predictor_proba: Any = None
    """With a coin on the rows: for each that was fitted, the probability that its predictors are wrong."""

    @classmethod
    def prepare(cls, arguments: dict[str, Any], table: Any) -> Self:
        _check(arguments)
        draft = cls(arguments, table, {})
        used = columns_of(table, draft.reader.columns).copy()
        draft.reader.refuse_strays(draft.rows, used, allowed=draft.is_tolerant)
        draft._require_responses()
        priors, on_basis = draft._chosen_priors()
        coins = wants_group_coins(arguments, draft.design, priors)
        of_rows = wrong_predictors(draft.rows) if "rows" in sites_of(arguments) else None
        fit = replace(
            draft, table=used, priors=priors, on_basis=on_basis, has_group_coins=coins, predictor_proba=of_rows
        )._sharing(draft)
        if not fit.is_tolerant or arguments["strict"] or fit._strict_because:
            return fit
        return replace(fit, judges=FormulaJudge.learn(fit.model).judges)._sharing(fit)

    def _require_responses(self) -> None:
        rows, name = self.rows, self.reader.formula.response_text
        if rows.weights is not None and np.count_nonzero(rows.weights[~rows.stray]) < 2:
            raise ValueError("The formula needs 2 or more rows with a weight above 0.")
        if self.reader.likelihood.has_zeros and (rows.y[~rows.stray] > 0).sum() < 2:
            raise ValueError(f"The {self.reader.likelihood.name} family needs 2 or more values of {name!r} above 0.")

    def without_coin(self) -> Self:
        """The same design and priors, yet to be fitted."""
        arguments = self.arguments | {"outliers": None}
        plain = replace(self, arguments=arguments, idata=None, proba=None, skips_strays=True, judges=())
        plain = replace(plain, has_group_coins=False, predictor_proba=None)
        priors = deepcopy(self.priors)
        # Outliers blur the groups' differences, and then another form of the same prior samples better.
        for name, prior in plain._chosen_priors()[0].items():
            if getattr(prior, "noncentered", None) is not None:
                priors[name].noncentered = prior.noncentered
        return replace(plain, priors=priors)._sharing(plain)

    def _chosen_priors(self) -> tuple[dict[str, Any], list[str]]:
        given = self.arguments["priors"] or {}
        return chosen_priors(self.design, self.reader.likelihood, self.rows, given, tolerant=self.is_tolerant)

    def to_record(self) -> Record:
        values = {"params": self.arguments, "dialect": self.dialect.name, "judges": as_plain(self.judges)}
        values |= {name: getattr(self, name) for name in _STORED_AS_THEY_ARE}
        values["has_group_coins"] = self.has_group_coins
        values["priors"] = {name: as_bambi(prior) for name, prior in self.priors.items()}
        arrays = {name: getattr(self, name) for name in _ARRAYS if getattr(self, name) is not None}
        return Record(values, arrays, self.idata)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        from inlier.migrations.formulas import DIALECTS

        arguments, dialect = record.values["params"], DIALECTS[record.values["dialect"]]
        dialect.parse(arguments["formula"])  # A formula names code. This refuses any function that is not offered.
        stored = {name: record.values[name] for name in _STORED_AS_THEY_ARE}
        stored["judges"] = from_plain(record.values["judges"])
        stored |= {name: record.arrays.get(name) for name in _ARRAYS}
        stored["has_group_coins"] = record.values.get("has_group_coins", False)
        return cls(arguments, idata=record.idata, dialect=dialect, **stored)

    @property
    def is_tolerant(self) -> bool:
        """Whether its responses may be wrong."""
        return bool({"labels", "rows"} & set(sites_of(self.arguments)))

    @property
    def _strict_because(self) -> str:
        """The argument that the judge has no place for, if one is given."""
        return next((name for name in ("rate", "groups", "rate_by") if self.arguments[name] is not None), "")

    @cached_property
    def judge(self) -> FormulaJudge:
        return FormulaJudge(self.model, self.judges)

    @cached_property
    def judgement(self) -> Judgement | None:
        return self.judge(self.judge.model.rows) if self.judges else None

    @cached_property
    def reader(self) -> FormulaReader:
        given = self.arguments
        likelihood, formula = ResponseFamily(given["family"], given["link"]), self.dialect.parse(given["formula"])
        return self.dialect.reader(formula, likelihood, given["groups"], given["rate_by"]).trained_on(self.table)

    @cached_property
    def _usable_rows(self) -> UsableRows:
        return self.reader.read(self.table, response=True)

    @cached_property
    def rows(self) -> UsableRows:
        rows = self._usable_rows
        return rows[~rows.stray] if self.skips_strays else rows

    @cached_property
    def design(self) -> FormulaDesign:
        usable, fitted = self._usable_rows.predictors, self.rows.predictors
        return self.dialect.design(self.arguments["formula"], self.reader, usable, fitted)

    @cached_property
    def model(self) -> FormulaModel:
        reader = self.reader
        name, classes = reader.formula.response_name, reader.classes or []
        rows, parts = self.rows, (classes, self.priors, self.on_basis, self.has_group_coins)
        if (wrong := self.predictor_proba) is not None:  # However unlikely, a far row would hold the fit.
            rows = replace(rows, weights=np.where(wrong > 0.5, 0, 1.0 if rows.weights is None else rows.weights))
        return FormulaModel(name, self.design, reader.likelihood, rows, *parts)

    @cached_property
    def model_and_choices(self) -> "tuple[pm.Model, list[str]]":
        from inlier.models.regression.pymc_form import to_pymc
        from inlier.models.tolerance.wrapping import Request

        rate, rows = self.arguments["rate"], self.rows
        if self.judgement:
            return to_pymc(self.model, None, self.judgement)[0], [JUDGED.sentence]
        coin = Request(rate=rate, groups=rows.groups, rate_by=rows.sources) if self.is_tolerant else None
        return to_pymc(self.model, coin)

    @property
    def rate_name(self) -> str:
        return f"{self.reader.formula.response_name}_rate"

    @property
    def posterior(self) -> xr.Dataset:
        return self.idata["posterior"].to_dataset()

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters and rates that were not learned."""
        data = self.idata["constant_data"].to_dataset() if "constant_data" in self.idata.children else {}
        rates = {name: data[name].item() for name in (self.rate_name, f"{self.rate_name}_typical") if name in data}
        return rates | {name: float(prior) for name, prior in self.priors.items() if isinstance(prior, Real)}

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.model, self.posterior, self.fixed)

    def fitted(self, settings: Settings) -> Self:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # It is raised below, with the whole verdict.
            is_strict = self.is_tolerant and not self.judges
            idata = driver.fit(self._in_pymc(), settings).idata if is_strict else self._without_coin(settings)
        fit = replace(self, idata=self.labelled(idata))._sharing(self)
        remarks = [*self._on_model(), self._on_dropped_rows(), self._on_redundant_columns()]
        remarks += [self._on_weights(), *on_other_sites(fit.group_proba, self.predictor_proba, self.rows)]
        if self.is_tolerant:
            fit = replace(
                fit, proba=fit.error_proba(self.rows) if self.judgement is None else self.judgement.wrong
            )._sharing(fit)
            if judged := self.judgement:
                best = np.where(judged.repaired_weight > judged.kept, judged.repaired, self.rows.y)
                remarks += doubts(fit.draws, np.maximum(judged.kept, judged.repaired_weight), best)
            else:
                remarks += doubts(fit.draws, 1 - fit.proba, strict=True)
        Verdict.of(idata).followed_by(*remarks).record(fit.idata)
        return fit

    def _without_coin(self, settings: Settings) -> xr.DataTree:
        """The plain fit, or the one that follows a judge."""
        idata = driver.fit(self._problem(settings), replace(settings, log_likelihood=False)).idata
        shape = idata["posterior"].sizes["chain"], idata["posterior"].sizes["draw"]
        if self.judgement:
            rates = self.judge.rates(shape, np.random.default_rng(settings.seed))
            idata["posterior"][self.rate_name] = xr.DataArray(rates, dims=("chain", "draw"))
            # A class that slipped may still be the right one.
            slipped = 1 - self.judgement.kept if self.model.classes else self.judgement.wrong
            idata["outliers"] = xr.Dataset({self.model.name: (ROWS, slipped, {"rate": self.rate_name})})
        if settings.wants(settings.log_likelihood, shape[0] * shape[1] * len(self.rows) <= SMALL):
            posterior = idata["posterior"].to_dataset().copy(deep=True)
            idata["log_likelihood"] = by_draw_and_row(posterior, self.model, self.log_likelihood)
        return idata

    def _problem(self, settings: Settings) -> Problem:
        if FormulaProblem.serves(self.model):
            problem = FormulaProblem(self.judge, self.judgement, settings)
            if problem.is_regular:
                return problem
        return self._in_pymc()

    def _in_pymc(self) -> Problem:
        """PyMC and Bambi take longer to import than most fits take, so they wait until a fit needs them."""
        from inlier.inference.pymc.problem import PyMCProblem
        from inlier.inference.regression.by_pymc import JudgedProblem

        model = self.model_and_choices[0]
        return JudgedProblem(model, self.judge, self.judgement) if self.judgement else PyMCProblem(model)

    def log_likelihood(self, posterior: xr.Dataset) -> xr.Dataset:
        from inlier.inference.pymc.results import log_likelihood_of
        from inlier.inference.regression.by_pymc import judged_log_likelihood

        if self.judgement:
            return judged_log_likelihood(self.model, self.judgement, posterior)
        return log_likelihood_of(self.model_and_choices[0], posterior)

    def _on_model(self) -> list[Remark]:
        if self.judgement:
            return [JUDGED, on_slips(self.judgement)]
        implied = (
            f", as {argument(self._strict_because)} implies"
            if not self.arguments["strict"] and self._strict_because
            else ""
        )
        return [Remark("model", f"This is the strict model{implied}.")] if self.is_tolerant else []

    def error_proba(self, rows: UsableRows) -> Array:
        from inlier.inference.regression.judging import error_proba

        if not len(rows):
            return np.zeros(0)
        if self.judges:
            return self.judge(rows).wrong
        dim = f"{self.model.name}_source"
        sources = list(self.posterior[dim].values) if dim in self.posterior.dims else []
        proba = error_proba(self.draws, rows, sources)
        if (of_groups := self.group_proba.get(model_name(self.arguments["groups"] or ""))) is None:
            return proba
        # Either coin explains a wrong group, so they seldom both land tails.
        return np.minimum(proba + of_groups.reindex(rows.groups, fill_value=0).to_numpy(), 1)

    @property
    def group_proba(self) -> dict[str, pd.Series]:
        """By grouping, the probability that each group's effects are outliers, or that all its responses are slips."""
        found = {}
        for one in self.design.groupings if self.has_group_coins else ():
            proba = self.posterior[f"{term_name(one.name)}_outlier_proba"].mean(("chain", "draw")).to_series()
            if self.judgement:  # What it has repaired, the effects no longer show.
                slipped = pd.Series(self.judgement.wrong).groupby(one.index(self.rows.predictors)).min()
                proba += (1 - proba) * slipped.to_numpy()
            found[one.name] = proba.rename_axis(one.name).rename("probability")
        return found

    @property
    def group_proba_by_row(self) -> Array:
        """The probability of the most suspect of each row's groups."""
        found = self.group_proba
        return np.max([found[one.name].to_numpy()[one.index(self.rows.predictors)] for one in self.design.groupings], 0)

    def labelled(self, idata: xr.DataTree) -> xr.DataTree:
        """With the table's own labels on the rows, where netCDF can hold them."""
        index, name = self.rows.predictors.index, self.model.name
        storable = index.is_unique and index.inferred_type in ("integer", "string")
        labels = np.asarray(index.tolist()) if storable else self.rows.positions
        for group, node in list(idata.children.items()):
            data = node.to_dataset()
            if ROWS in data.dims:
                data = data.rename({ROWS: "row"}).assign_coords(row=labels)
            if group == "log_likelihood" and self.rows.groups is not None and "row" in data[name].dims:
                # By group, as the tolerant fit's is, so that az.compare takes the two.
                data = data.groupby(xr.DataArray(self.rows.groups.astype(str), dims="row", name=f"{name}_group")).sum()
            idata[group] = xr.DataTree(data)
        return idata

    def _on_dropped_rows(self) -> Remark | None:
        if not (dropped := int(self.table.isna().any(axis=1).sum())):
            return None
        return Remark("data", f"{dropped:,} of the {len(self.table):,} rows had missing values, and were left out.")

    def _on_weights(self) -> Remark | None:
        if (weights := self.rows.weights) is None:
            return None
        count = f"The weights sum to {weights.sum():,.4g}, and the intervals are as for so many rows."
        return Remark("data", f"{count} Scale survey weights to sum to the effective number of rows.")

    def _on_redundant_columns(self) -> Remark | None:
        if not (names := self.model.redundant):
            return None
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")
        return Remark(
            "unidentified",
            f"The data cannot tell these from the other terms, so their coefficients rest on the prior: {listed}.",
        )

    def _sharing(self, other: "FormulaFit") -> Self:
        """Take over what another on the same table has built already."""
        vars(self).update({name: value for name, value in vars(other).items() if name not in vars(self)})
        return self


def _check(arguments: dict[str, Any]) -> None:
    outliers, rate = arguments["outliers"], arguments["rate"]
    if not all(isinstance(site, str) and site in _SITES for site in sites_of(arguments)):
        raise ValueError(
            f"{argument('outliers')} must be 'labels', which is the response, 'rows', 'groups', several of them, or "
            f"{phrase('None', 'none')}; not {shown(outliers)}."
        )
    if not (rate is None or (isinstance(rate, Real) and 0 <= float(rate) <= 1)):
        raise ValueError(
            f"{argument('rate')} must be a number from 0 to 1, or {phrase('None', 'left out')}; not {shown(rate)}."
        )
    if not isinstance(arguments["strict"], bool | np.bool_):
        raise ValueError(f"strict must be True or False, not {shown(arguments['strict'])}.")
    for name in ("groups", "rate_by"):
        if not isinstance(arguments[name], str | None):
            raise ValueError(f"{name} must be the name of a column, or None; not {shown(arguments[name])}.")
    if not isinstance(arguments["priors"], dict | None):
        raise ValueError(f"priors must be a dict of bambi.Prior by name, or None; not {shown(arguments['priors'])}.")

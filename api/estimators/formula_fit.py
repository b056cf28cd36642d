"""One regression from a formula, bound to its table and its priors, and then to its draws."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from sklearn.exceptions import ConvergenceWarning

from inlier.inference import driver
from inlier.inference.pymc.problem import PyMCProblem
from inlier.inference.regression.doubts import doubts
from inlier.inference.regression.judging import error_proba
from inlier.inference.regression.predictions import Draws
from inlier.inference.sampling.diagnostics import Verdict, record
from inlier.inference.settings import Settings
from inlier.models.aliases import Array
from inlier.models.regression.design import BambiDesign
from inlier.models.regression.families import ResponseFamily
from inlier.models.regression.formula import Formula
from inlier.models.regression.rows import UsableRows
from inlier.models.tolerance.wrapping import Request
from inlier.tables.formula_rows import FormulaReader
from inlier.tables.named_columns import columns_of
from inlier.tables.schema import shown

_BAMBIS_ROWS = "__obs__"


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

    @classmethod
    def prepare(cls, arguments: dict[str, Any], table: Any, *, skips_strays: bool = False) -> Self:
        _check(arguments)
        draft = cls(arguments, table, {}, skips_strays=skips_strays)
        used = columns_of(table, draft.reader.columns).copy()
        if not skips_strays:
            draft.reader.refuse_strays(draft.rows, used, allowed=draft.is_tolerant)
        priors = draft.design.priors(dict(arguments["priors"] or {}), tolerant=draft.is_tolerant)
        return replace(draft, table=used, priors=priors)._sharing(draft)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def is_tolerant(self) -> bool:
        return self.arguments["outliers"] is not None

    @cached_property
    def reader(self) -> FormulaReader:
        given = self.arguments
        likelihood, rate_by = ResponseFamily(given["family"], given["link"]), given["rate_by"]
        return FormulaReader(Formula.parse(given["formula"]), likelihood, given["groups"], rate_by).trained_on(
            self.table
        )

    @cached_property
    def rows(self) -> UsableRows:
        rows = self.reader.read(self.table, response=True)
        return rows[~rows.stray] if self.skips_strays else rows

    @cached_property
    def design(self) -> BambiDesign:
        return BambiDesign(self.reader.formula, self.reader.likelihood, self.rows, self.reader.classes or [])

    @cached_property
    def model_and_choices(self) -> tuple[pm.Model, list[str]]:
        rate, rows = self.arguments["rate"], self.rows
        coin = Request(rate=rate, groups=rows.groups, rate_by=rows.sources) if self.is_tolerant else None
        return self.design.model(self.priors, coin)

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
        return Draws(self.design, self.posterior, self.fixed)

    def fitted(self, settings: Settings) -> Self:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # It is raised below, with the whole verdict.
            idata = driver.fit(PyMCProblem(self.model_and_choices[0]), settings).idata
        fit = replace(self, idata=self.labelled(idata))._sharing(self)
        sentences = [self._on_dropped_rows()]
        if self.is_tolerant:
            fit = replace(fit, proba=fit.judge(self.rows))._sharing(fit)
            sentences += doubts(fit.draws, fit.proba > 0.5)
        verdict = Verdict(bool(idata.attrs["converged"]), idata.attrs["verdict"])
        record(fit.idata, settings.method, verdict.followed_by(*sentences))
        return fit

    def judge(self, rows: UsableRows) -> Array:
        dim = f"{self.design.name}_source"
        sources = list(self.posterior[dim].values) if dim in self.posterior.dims else []
        return error_proba(self.draws, rows, sources) if len(rows) else np.zeros(0)

    def labelled(self, idata: xr.DataTree) -> xr.DataTree:
        """With the table's own labels on the rows, where netCDF can hold them."""
        index, name = self.rows.predictors.index, self.design.name
        storable = index.is_unique and index.inferred_type in ("integer", "string")
        labels = np.asarray(index.tolist()) if storable else self.rows.positions
        for group, node in list(idata.children.items()):
            data = node.to_dataset()
            if _BAMBIS_ROWS in data.dims:
                data = data.rename({_BAMBIS_ROWS: "row"}).assign_coords(row=labels)
            if group == "log_likelihood" and self.rows.groups is not None and "row" in data[name].dims:
                # By group, as the tolerant fit's is, so that az.compare takes the two.
                data = data.groupby(xr.DataArray(self.rows.groups.astype(str), dims="row", name=f"{name}_group")).sum()
            idata[group] = xr.DataTree(data)
        return idata

    def _on_dropped_rows(self) -> str:
        dropped = int(self.table.isna().any(axis=1).sum())
        return f"{dropped:,} of the {len(self.table):,} rows had missing values, and were left out." * bool(dropped)

    def _sharing(self, other: "FormulaFit") -> Self:
        """Take over what another on the same table has built already."""
        vars(self).update({name: value for name, value in vars(other).items() if name not in vars(self)})
        return self


def _check(arguments: dict[str, Any]) -> None:
    outliers, rate = arguments["outliers"], arguments["rate"]
    if not (outliers is None or (isinstance(outliers, str) and outliers == "labels")):
        raise ValueError(f"outliers must be 'labels', which is the response, or None; not {shown(outliers)}.")
    if not (rate is None or (isinstance(rate, Real) and 0 <= float(rate) <= 1)):
        raise ValueError(f"rate must be a number from 0 to 1, or None; not {shown(rate)}.")
    for name in ("groups", "rate_by"):
        if not isinstance(arguments[name], str | None):
            raise ValueError(f"{name} must be the name of a column, or None; not {shown(arguments[name])}.")
    if not isinstance(arguments["priors"], dict | None):
        raise ValueError(f"priors must be a dict of bambi.Prior by name, or None; not {shown(arguments['priors'])}.")

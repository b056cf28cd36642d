"""An estimator or an audit, in the one form that the pictures of its table read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.table import MEASURES
from inlier.auditing.result import Audit
from inlier.estimators.crowd import Crowd
from inlier.estimators.regression import Regression
from inlier.estimators.tolerant_classifier import TolerantClassifier
from inlier.estimators.zoo import ZooEstimator
from inlier.tables.schema import first_few, plain, shown

_PROBABILITIES = {"labels": "label_error_proba", "rows": "row_outlier_proba", "cells": "cell_outlier_proba"}


@dataclass(frozen=True)
class PlotData:
    """Rows and columns go by position. A column is a Series of floats or a categorical one, under the user's name."""

    index: pd.Index
    names: list[Any]
    """The columns that were judged."""
    columns: list[pd.Series]
    """Their values. It is empty for a sparse table."""
    target: pd.Series | None
    set_aside: dict[Any, str]
    sites: tuple[str, ...]
    probability: Callable[[str], Any]
    """Of a site, as an array, which for the cells of a sparse table is sparse."""

    @property
    def classes(self) -> pd.Series | None:
        return self.target if self.target is not None and self.target.dtype == "category" else None

    def column(self, argument: str, name: Any) -> pd.Series:
        if not pd.api.types.is_hashable(name):
            raise ValueError(f"{argument} must be the name of a column, not a {type(name).__name__}.")
        if not self.columns:
            raise ValueError(f"{argument} must be None here: with no dense table, the rows are drawn in their order.")
        known = [*self.columns, *([] if self.target is None else [self.target])]
        for column in known:
            if plain(column.name) == plain(name):
                return column
        if name in self.set_aside:
            raise ValueError(f"{argument} names {shown(plain(name))}, which was set aside: {self.set_aside[name]}.")
        listed = first_few([column.name for column in known], 8)
        raise ValueError(f"{argument} names the column {shown(plain(name))}, which the table lacks. It has {listed}.")


def fitted(fit: Any, wanted: str = "a fitted estimator of inlier, or an Audit") -> ZooEstimator:
    if isinstance(fit, Regression):
        raise TypeError("This plot is not for a Regression, which has plot_outliers, plot_rate and plot_changes.")
    if isinstance(fit, Crowd):
        raise TypeError("This plot is not for a Crowd, which has plot_raters.")
    if isinstance(fit, TolerantClassifier):
        raise TypeError("This plot is not for a TolerantClassifier, which has plot_confusion.")
    if not isinstance(fit, ZooEstimator):
        given = f"the class {fit.__name__}" if isinstance(fit, type) else f"an object of type {type(fit).__name__}"
        advice = " Pass its last step." if hasattr(fit, "named_steps") else ""
        raise TypeError(f"fit must be {wanted}; not {given}.{advice}")
    check_is_fitted(fit)
    return fit


def subject_of(fit: Any) -> PlotData:
    return _of_audit(fit) if isinstance(fit, Audit) else _of_estimator(fitted(fit))


def _of_estimator(fit: ZooEstimator) -> PlotData:
    training, schema = fit._training, fit._training.schema
    all_names = list(training.names)
    names, columns, target = [all_names[place] for place in schema.kept], [], None
    if not sparse.issparse(training.x):
        described = zip(training.x.T, schema.kept_columns, names, strict=True)
        columns = [_decoded(values, column.levels, name) for values, column, name in described]
    if training.y is not None:
        target = _decoded(training.y, schema.classes, "y" if schema.target_name is None else schema.target_name)

    def probability(site: str) -> Any:
        values = getattr(fit, _PROBABILITIES[site] + "_")
        if sparse.issparse(values):
            return sparse.csr_array(values)
        return np.asarray(values)[:, schema.kept] if site == "cells" else np.asarray(values)

    index = pd.RangeIndex(training.x.shape[0]) if training.index is None else training.index
    return PlotData(index, names, columns, target, fit.set_aside_, fit._sites, probability)


def _decoded(values: Any, levels: list[Any] | None, name: Any) -> pd.Series:
    if levels is not None:
        values = pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), pd.Index(levels, dtype=object))
    return pd.Series(values, name=name, copy=False)


def _of_audit(audit: Audit) -> PlotData:
    evidence, columns = audit._assessment, []
    for name, expected in evidence.cell_expected.items():
        cells = evidence.table[name].reset_index(drop=True)
        if expected.dtype.kind == "f" or (evidence.kinds or {}).get(name) in MEASURES:
            read = DistinctCells(cells.dt.total_seconds() if cells.dtype.kind == "m" else cells)
            numbers = pd.Series(np.append(read.numbers, np.nan)[read.codes], name=name)
            columns.append(numbers.where(np.isfinite(numbers)))
        else:
            columns.append(_as_categories(cells))
    labels = evidence.labels
    target = None if labels is None else _as_categories(pd.Series(labels.given, name=labels.name))
    sites = (() if labels is None else ("labels",)) + (() if evidence.row_proba is None else ("rows", "cells"))

    def probability(site: str) -> Any:
        return getattr(audit, _PROBABILITIES[site]).to_numpy(float)

    names = list(evidence.cell_proba.columns)
    return PlotData(evidence.table.index, names, columns, target, audit.set_aside, sites, probability)


def _as_categories(cells: pd.Series) -> pd.Series:
    return cells.astype(object).map(str, na_action="ignore").astype("category")

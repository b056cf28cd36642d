"""`inlier fit regression`, and `inlier predict` on its result."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from inlier.cli.fit_report import print_regression_report
from inlier.cli.table_flags import read_given_table
from inlier.cli.training_data import warn_of_respellings
from inlier.cli.writing import write_csv
from inlier.estimators.regression import Regression
from inlier.models.regression.formula import Formula
from inlier.plots.overview import save_panels
from inlier.plots.regression import plot_responses
from inlier.plots.suspicion import Suspicion
from inlier.printable import as_text
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import match_column, matching_columns
from inlier.whole_files import staged

_CLASSES = ("bernoulli", "categorical", "cumulative")


def fit_regression(arguments: argparse.Namespace, parameters: dict[str, Any], paths: list[Path]) -> bool:
    levels = parameters.pop("levels", None)
    regression = Regression(**parameters)
    formula, by = Formula.parse(regression.formula), list(filter(None, (regression.groups, regression.rate_by)))
    response = formula.response.columns[0]
    labels = [*formula.only_groups, *formula.made_factors]
    if regression.family in _CLASSES and formula.response.kind == "column":
        labels.append(response)
    labels += [name for name in by if name not in formula.columns]
    table = _as_named(read_given_table(arguments, labels), [*formula.columns, *by])
    if levels is not None or regression.family == "cumulative":
        table[response] = _in_order(table[response], levels, regression.family)
    for name in table.columns:
        if pd.api.types.infer_dtype(table[name]) == "string":
            warn_of_respellings(table[name])
    regression.fit(table)

    proba = regression.label_error_proba_ if regression.rates_ else None
    suspicion = Suspicion(
        table.index, labels=proba, rows=getattr(regression, "row_outlier_proba_", None), given=table[response]
    )
    if paths:
        fit, probabilities = regression._fitted, suspicion.table()
        if fit.has_group_coins:
            by_position = pd.Series(fit.group_proba_by_row, fit.rows.positions).reindex(range(len(table)))
            probabilities["group_outlier_probability"] = by_position.to_numpy()
        with staged(paths) as (fit_path, probabilities_path, picture_path):
            regression.save(fit_path)
            write_csv(probabilities, probabilities_path)
            is_coloured = proba is not None or fit.has_group_coins
            save_panels([lambda ax: plot_responses(regression, None, None, ax)], picture_path, is_coloured)
    print_regression_report(regression, table, suspicion)
    return regression.converged_


def regression_predictions(arguments: argparse.Namespace, regression: Regression) -> pd.DataFrame:
    """Rows that have a response are judged too."""
    fit = regression._fitted
    labels = [name for name, column in fit.table.items() if not pd.api.types.is_numeric_dtype(column)]
    with_na = tuple(name for name in labels if (fit.table[name] == "NA").any())
    given = read_given_table(arguments, labels, na_columns=with_na)
    can_judge = fit.is_tolerant and all(matching_columns(name, given.columns) for name in fit.reader.columns)
    table = _as_named(given, fit.reader.columns if can_judge else fit.reader.formula.predictors)
    result = regression.predict(table).to_frame("prediction")
    if fit.reader.classes:
        result = result.join(regression.predict_proba(table).rename(columns="probability[{}]".format))
    if can_judge:
        result["label_error_probability"] = regression.outlier_proba(table)
    return result


def _as_named(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The columns under the formula's spelling, which may differ from the header's in case or spaces."""
    return pd.DataFrame({name: table[match_column(name, table.columns)] for name in names}, index=table.index)


def _in_order(response: pd.Series, levels: list[str] | None, family: str) -> Any:
    if family not in _CLASSES:
        raise ValueError(f"--levels does not apply to the {family} family, which has no classes")
    if levels is None:
        numbers = pd.to_numeric(response, errors="coerce")
        if numbers.count() < response.count():
            raise ValueError(
                f"the classes of {quoted(str(response.name))} need an order: give --levels LOW,MIDDLE,HIGH"
            )
        return numbers
    spelled = response.map(as_text, na_action="ignore")
    if len(unlisted := spelled[spelled.notna() & ~spelled.isin(levels)]):
        raise ValueError(f"--levels lacks {quoted(unlisted.iloc[0])}, which is in row {unlisted.index[0]}")
    return pd.Categorical(spelled, list(dict.fromkeys(levels)), ordered=True)

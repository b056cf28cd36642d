"""What `inlier predict` writes."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_clusterer, is_regressor

from inlier.cli.training_data import documents
from inlier.plots.suspicion import Suspicion, cells_or_words
from inlier.printable import as_text
from inlier.tables.reading import match_column
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import matching_columns


def columns_as_written(estimator: Any) -> list[str]:
    """The columns that must not be read as numbers: text, categories and class labels."""
    names = [name for name, levels in _categories(estimator).items() if any(isinstance(one, str) for one in levels)]
    if hasattr(estimator, "vocabulary_"):
        names.extend(estimator.feature_names_in_)
    if is_classifier(estimator) and estimator.target_name_:
        names.append(estimator.target_name_)
    return names


def columns_with_na(estimator: Any) -> tuple[str, ...]:
    """Those in which the fit knows NA as a category, whatever else a new table holds there."""
    known = _categories(estimator) | ({estimator.target_name_: estimator.classes_} if is_classifier(estimator) else {})
    return tuple(name for name, levels in known.items() if name and "NA" in list(levels))


def predictions(estimator: Any, table: pd.DataFrame) -> pd.DataFrame:
    X = _features(estimator, table)
    result = pd.DataFrame({"prediction": np.asarray(estimator.predict(X))}, X.index)
    if is_classifier(estimator):
        names = [f"probability[{label}]" for label in estimator.classes_]
        result = result.join(pd.DataFrame(np.asarray(estimator.predict_proba(X)), X.index, names))

    y = _known_targets(estimator, table)
    parts = [_judge(estimator, X.loc[y.index], y), _judge(estimator, X.drop(y.index), None)]
    judged = [part for part in parts if not part.empty]
    return result.join(pd.concat(judged)) if judged else result


def _features(estimator: Any, table: pd.DataFrame) -> pd.DataFrame:
    if not hasattr(estimator, "feature_names_in_"):
        raise ValueError("this fit has no column names to match the table with; fit it on a DataFrame")
    names = list(estimator.feature_names_in_)
    schema = estimator._schema
    used = [name for name in names if name not in estimator.set_aside_]
    if schema.inputs:
        used = [names[place] for place in sorted({term.source for term in schema.kept_columns})]
    X = table[[match_column(name, table.columns) for name in used]].set_axis(used, axis=1).reindex(columns=names)
    for name, levels in _categories(estimator).items():
        X[name] = _respelled(X[name], levels)
    return documents(X) if hasattr(estimator, "vocabulary_") else X


def _categories(estimator: Any) -> dict[str, list]:
    return {
        str(column.name): column.levels
        for column in estimator._schema.inputs or estimator._schema.columns
        if column.levels
    }


def _respelled(column: pd.Series, known: Iterable) -> pd.Series:
    """Values as the fit knows them. The same 1 is read as text beside "3+", and as a number in another file."""
    by_spelling = {as_text(value): value for value in known}
    return column.map({value: by_spelling.get(as_text(value), value) for value in column.dropna().unique()})


def _known_targets(estimator: Any, table: pd.DataFrame) -> pd.Series:
    """The target, in the rows that have one which the model can judge."""
    name = estimator.target_name_
    if not (name and matching_columns(name, table.columns)):
        return pd.Series([], index=table.index[:0], dtype=float)
    given = table[match_column(name, table.columns)].dropna()
    if not is_classifier(estimator):
        return given
    given = _respelled(given, estimator.classes_)
    is_known = given.isin(estimator.classes_)
    if not is_known.all():
        row = is_known.idxmin()
        warnings.warn(
            f"labels that the fit has not seen are not judged: {(~is_known).sum():,} in all, "
            f"such as {quoted(str(given[row]))} in row {row}",
            stacklevel=2,
        )
    return given[is_known].infer_objects()


def _judge(estimator: Any, X: pd.DataFrame, y: pd.Series | None) -> pd.DataFrame:
    """Outlier probabilities, at the sites that can be judged with what is given."""
    if X.index.empty or is_clusterer(estimator) or (y is None and is_regressor(estimator)):
        return pd.DataFrame()
    fields: dict[str, Any] = {}
    for site in estimator.rates_:
        if site == "cells":
            fields |= cells_or_words(estimator, estimator.outlier_proba(X, y, site=site), X.index)
        elif site == "rows" or y is not None:
            fields[site] = pd.Series(np.asarray(estimator.outlier_proba(X, y, site=site)), X.index)
    return Suspicion(X.index, **fields).table()

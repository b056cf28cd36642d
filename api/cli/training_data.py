"""From a table and the flags that name its columns to what an estimator is fitted on."""

import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from inlier.cli.zoo import ZOO
from inlier.tables.reading import match_column
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import listed

_MOST_DECIMAL_CLASSES = 20  # Half-star ratings are classes; measurements are not.


@dataclass(frozen=True)
class TrainingData:
    X: pd.DataFrame
    y: pd.Series | None
    unlabelled_rows: int
    empty_columns: list[str]


def training_data(
    table: pd.DataFrame, model: str, target: str | None, text: str | None, ignore: Sequence[str]
) -> TrainingData:
    left_out = {match_column(name, table.columns) for name in ignore}
    y, unlabelled_rows = None, 0
    if target:
        target = match_column(target, table.columns)
        left_out.add(target)
        unlabelled_rows = int(table[target].isna().sum())
        if unlabelled_rows == len(table):
            raise ValueError(f"the target column {quoted(target)} is empty")
        table = table[table[target].notna()]
        y = _labels(table[target]) if ZOO[model].target == "class" else table[target]

    if text:
        text = match_column(text, table.columns)
        if text in left_out:
            raise ValueError(f"column {quoted(text)} cannot be the text and also the target or ignored")
        return TrainingData(documents(table[[text]]), y, unlabelled_rows, [])

    X = table.drop(columns=list(left_out))
    empty_columns = list(X.columns[X.isna().all()])
    X = X.drop(columns=empty_columns)
    if X.columns.empty:
        raise ValueError(f"no column is left to fit: the table has only {listed(list(table.columns))}")
    if ZOO[model].columns == "mixed":
        for name in _text_columns(X):
            warn_of_respellings(X[name])
    else:
        _require_no_text_columns(X, model)
    return TrainingData(X, y, unlabelled_rows, empty_columns)


def documents(column: pd.DataFrame) -> pd.DataFrame:
    """A blank cell in a column of text is a document with no words."""
    return column.astype(object).fillna("").astype(str)


def _labels(column: pd.Series) -> pd.Series:
    # Integer labels were read as floats if some were blank.
    if column.dtype == float and (column % 1 == 0).all():
        return column.astype(int)
    distinct = pd.Series(column.unique())
    if len(distinct) > _MOST_DECIMAL_CLASSES and distinct.astype(str).str.fullmatch(r"-?\d*[.,]\d+").mean() > 0.5:
        raise ValueError(
            f"the target {quoted(str(column.name))} holds {len(distinct):,} different numbers, not classes; "
            "to predict a number, use the model linear"
        )
    warn_of_respellings(column)
    return column


def _text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name in X if pd.api.types.infer_dtype(X[name], skipna=True) == "string"]


def _require_no_text_columns(X: pd.DataFrame, model: str) -> None:
    if names := _text_columns(X):
        row = X[names[0]].first_valid_index()
        words = ", or fit its words with --text" if ZOO[model].columns == "counts or text" else ""
        also = f" (also text: {listed(names[1:])})" if names[1:] else ""
        raise ValueError(
            f"{model} takes numbers, but column {quoted(names[0])} holds text, such as "
            f"{quoted(X.at[row, names[0]])} in row {row}; leave it out with --ignore{words}{also}"
        )


def warn_of_respellings(column: pd.Series) -> None:
    """Values such as "Male" and "male." are kept apart, since only the user knows whether they are one."""
    commonest: dict[str, str] = {}
    counts = column.value_counts()
    # In a column of names or free text, near twins are no surprise.
    for value in map(str, counts.index[:100] if counts.iloc[0] > 1 else []):
        twin = commonest.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if twin != value:
            warnings.warn(
                f"column {quoted(str(column.name))} has {quoted(value)} in row {(column == value).idxmax()} and "
                f"{quoted(twin)} elsewhere; they count as different values unless you respell one",
                stacklevel=2,
            )
            return

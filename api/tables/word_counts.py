"""Input for the text models: counts, dense or sparse, or a column of raw text."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from inlier.tables import frames
from inlier.tables.encoding import Encoded, cell_name, encode, learn_columns
from inlier.tables.reading.numbers import LARGEST_VALUE
from inlier.tables.schema import Column, Schema, plain

# Spelled out, because saved fits depend on it.
_WORDS = {"lowercase": True, "token_pattern": r"(?u)\b\w\w+\b", "dtype": float}


def _only_column(X: Any) -> pd.Series | None:
    if sparse.issparse(X):
        return None
    if isinstance(X, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(X)
        return frame.iloc[:, 0] if frame.shape[1] == 1 else None
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    return pd.Series(array.ravel()) if array.ndim and array.shape[1:] in ((), (1,)) else None


def _texts(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("").astype(str)


def _holds_text(column: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in column)


def learn_words(X: Any) -> tuple[Schema, Encoded]:
    column = _only_column(X)
    if column is None or not _holds_text(column):
        table = read_counts(X)
        names = range(table.x.shape[1]) if table.columns is None else table.columns
        return Schema([Column(plain(name), "count") for name in names]), table
    vectorizer = CountVectorizer(**_WORDS)
    try:
        x = sparse.csr_array(vectorizer.fit_transform(_texts(column)))
    except ValueError:
        raise ValueError("The texts hold no word of two or more letters or digits.") from None
    x.sort_indices()
    schema = Schema([Column(str(word), "count") for word in vectorizer.get_feature_names_out()], from_text=True)
    index = frames.index_of(X)
    return schema, Encoded(x, index, None if index is None else pd.DataFrame(X).columns)


def count_words(X: Any, schema: Schema) -> Encoded:
    """Raw texts, over the schema's vocabulary. Other words are dropped."""
    column = _only_column(X)
    if column is None or not (_holds_text(column) or column.isna().all()):
        raise ValueError("This model was fitted on raw text, so X must be a list or one column of texts.")
    frames.refuse_empty((len(column), 1))
    counts = CountVectorizer(vocabulary=schema.names, **_WORDS).transform(_texts(column))
    return Encoded(sparse.csr_array(counts), frames.index_of(X))


def as_texts(x: sparse.csr_array, schema: Schema) -> list[str]:
    """Texts that `count_words` turns back into `x`."""
    words = np.array(schema.names, object)
    rows = map(slice, x.indptr[:-1], x.indptr[1:])
    return [" ".join(np.repeat(words[x.indices[row]], x.data[row].astype(int))) for row in rows]


def read_counts(X: Any) -> Encoded:
    """A copy, as floats."""
    index = columns = None
    if isinstance(X, pd.DataFrame) and X.size and all(isinstance(dtype, pd.SparseDtype) for dtype in X.dtypes):
        X, index, columns = X.sparse.to_coo(), X.index, X.columns
    if not sparse.issparse(X):
        frame, named = frames.as_frame(X)
        x = encode(frame, learn_columns(frame, None), missing_ok=True)[0]
        return Encoded(x, frame.index, frame.columns) if named else Encoded(x)
    if X.ndim != 2 or X.dtype.kind == "c":
        raise ValueError(f"A sparse X must hold real numbers in rows and columns, not {X.dtype} of shape {X.shape}.")
    frames.refuse_empty(X.shape)
    table = Encoded(sparse.csr_array(X, dtype=float, copy=True), index, columns)
    table.x.sum_duplicates()
    if (np.abs(table.x.data) > LARGEST_VALUE).any():
        cell = _first_cell(table, abs(table.x) > LARGEST_VALUE)
        raise ValueError(f"{cell}, holds a value that is infinite or beyond {LARGEST_VALUE:g}.")
    return table


def _first_cell(table: Encoded, bad: Any) -> str:
    row, place = (int(axis[0]) for axis in bad.nonzero())
    return cell_name(
        place if table.columns is None else table.columns[place], row if table.index is None else table.index[row]
    )


def _values(table: Encoded) -> Any:
    return table.x.data if sparse.issparse(table.x) else table.x


def _without_stored_zeros(table: Encoded) -> Encoded:
    if sparse.issparse(table.x):
        table.x.eliminate_zeros()
    return table


def as_presence(table: Encoded) -> Encoded:
    """In place: any positive value becomes 1, and a missing one stays NaN."""
    values = _values(table)
    np.copyto(values, values > 0, where=~np.isnan(values))
    return _without_stored_zeros(table)


def as_tokens(table: Encoded, estimator: str) -> Encoded:
    """In place: a missing value counts 0."""
    if (np.nan_to_num(_values(table), copy=False) < 0).any():
        cell = _first_cell(table, table.x < 0)
        raise ValueError(f"Negative values in data passed to {estimator}. {cell}, is not a count.")
    return _without_stored_zeros(table)

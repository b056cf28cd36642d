"""Input for the text models: counts, dense or sparse, or a column of raw text."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import check_array

from inlier.encoding import Encoded, as_frame, encode, learn_columns
from inlier.schema import Column, Schema


def raw_texts(X: Any) -> pd.Series | None:
    """The texts, if `X` is a list, a Series or a one-column DataFrame of them."""
    if isinstance(X, pd.DataFrame) and X.shape[1] == 1:
        X = X.iloc[:, 0]
    if isinstance(X, list | pd.Series) and len(X) and any(isinstance(text, str) for text in X):
        return pd.Series(X).astype(object).fillna("").astype(str)
    return None


def learn_words(X: Any, estimator: str) -> Schema:
    if (texts := raw_texts(X)) is not None:
        try:
            words = CountVectorizer().fit(texts).get_feature_names_out()
        except ValueError:
            raise ValueError("The texts hold no word of two or more letters or digits.") from None
        return Schema([Column(str(word), "count") for word in words], from_text=True)
    if sparse.issparse(X):
        return Schema([Column(place, "count") for place in range(X.shape[-1])])
    return Schema([Column(column.name, "count") for column in learn_columns(as_frame(X, estimator, False)[0], None)])


def count_words(X: Any, schema: Schema, estimator: str, presence: bool) -> Encoded:
    """With `presence`, any positive value becomes 1 and a missing one stays NaN. Otherwise a missing one counts 0."""
    index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
    if schema.from_text:
        column = X.iloc[:, 0] if isinstance(X, pd.DataFrame) and X.shape[1] == 1 else X
        if np.ndim(column) != 1:
            raise ValueError("This model was fitted on raw text, so it needs one column of text.")
        X = CountVectorizer(vocabulary=schema.names).transform(pd.Series(column).astype(object).fillna("").astype(str))
    if sparse.issparse(X):
        checked = check_array(X, accept_sparse="csr", dtype=float, ensure_all_finite="allow-nan", estimator=estimator)
        x = sparse.csr_array(checked, copy=True)
        x.sum_duplicates()
        values = x.data
    else:
        frame = as_frame(X, estimator, mixed=False)[0]
        x = values = encode(frame, learn_columns(frame, None), missing_ok=True)[0]
    if presence:
        np.copyto(values, values > 0, where=~np.isnan(values))
    else:
        np.nan_to_num(values, copy=False)
        if (values < 0).any():
            row, place = (int(axis[0]) for axis in (x < 0).nonzero())
            raise ValueError(
                f"Negative values in data passed to {estimator}: column {schema.columns[place].name!r}, "
                f"row {row if index is None else index[row]}, is not a count."
            )
    if sparse.issparse(x):
        x.eliminate_zeros()
    return Encoded(x, index)

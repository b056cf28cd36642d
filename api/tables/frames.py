"""See any dense table as a DataFrame, and check its shape and its columns' names."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from inlier.models.aliases import Array
from inlier.tables.columnar import as_pandas
from inlier.tables.schema import plain, shown

IN_MEMORY = "Call .compute() on the table, or on a sample of its rows that fits in memory."


def is_dask(data: Any) -> bool:
    """Told without importing Dask. An xarray has the same method, and chunks only if Dask holds its values."""
    if not hasattr(type(data), "__dask_graph__"):
        return False
    return not type(data).__module__.startswith("xarray") or bool(data.chunks)


def refuse_dask(data: Any, message: str = f"This takes no Dask table. {IN_MEMORY}") -> None:
    """NumPy and pandas would compute it whole, without a word."""
    if is_dask(data):
        raise ValueError(message)


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """The table, and whether its index and columns are the user's own."""
    refuse_dask(X)
    if sparse.issparse(X):
        raise ValueError("X is sparse, which only BernoulliNB and MultinomialNB take. Pass X.toarray().")
    if hasattr(X := as_pandas(X), "to_pandas"):  # As xarray and single columns have, whose names NumPy would drop.
        X = X.to_pandas()
    named = isinstance(X, pd.Series | pd.DataFrame)
    frame = pd.DataFrame(X) if named else _unnamed_frame(X)
    refuse_repeated_names(frame.columns)
    refuse_empty(frame.shape)
    return frame, named


def _unnamed_frame(X: Any) -> pd.DataFrame:
    # As objects, or one text cell would turn all the numbers of a list into text.
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asanyarray(X)
    if array.ndim == 1 and len(array) and np.ndim(array[0]):
        raise ValueError("The rows of X differ in length.")
    if array.ndim == 1:
        raise ValueError("X has one dimension. Reshape your data: to (-1, 1) for one column, to (1, -1) for one row.")
    if array.ndim != 2:
        what = f"an array of shape {array.shape}" if array.ndim else shown(X)
        raise ValueError(f"X must be a table of rows and columns, not {what}.")
    frame = pd.DataFrame(array, copy=False)
    return frame.infer_objects() if array.dtype == object else frame


def refuse_repeated_names(columns: pd.Index) -> None:
    if columns.has_duplicates:
        raise ValueError(f"Two columns are named {shown(columns[columns.duplicated()][0])}. Rename one.")


def refuse_empty(shape: tuple[int, ...]) -> None:
    if not shape[0]:
        raise ValueError("The table has 0 rows.")
    if not shape[1]:
        raise ValueError(f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.Series | pd.DataFrame) else None


def feature_names(columns: pd.Index | None) -> Array | None:
    """scikit-learn knows names only where all are strings."""
    return None if columns is None or not all(isinstance(name, str) for name in columns) else np.array(columns, object)


def refuse_other_columns(given: pd.Index, fitted: pd.Index) -> None:
    if given.equals(fitted):
        return
    names, known = [repr(plain(name)) for name in given], [repr(plain(name)) for name in fitted]
    if missing := sorted(set(known) - set(names)):
        raise ValueError(f"X lacks the column {missing[0]}{_and_more(missing)}, which the fit had.")
    if extra := sorted(set(names) - set(known)):
        raise ValueError(f"X has the column {extra[0]}{_and_more(extra)}, which the fit did not have.")
    for name, expected in zip(names, known, strict=False):
        if name != expected:
            raise ValueError(f"X has its columns in another order than the fit: {name} stands where {expected} stood.")
    if len(names) != len(known):
        raise ValueError(f"Two columns are named {names[len(known)]}. Rename one.")


def _and_more(names: list[str]) -> str:
    return f" and {len(names) - 1:,} more" if len(names) > 1 else ""

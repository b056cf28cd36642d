"""Turn the user's labels into codes, and a response into floats."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from inlier.models.aliases import Array
from inlier.tables.encoding import categories, refuse_cell, to_numbers
from inlier.tables.frames import refuse_dask
from inlier.tables.schema import Schema, plain, shown

MAX_CLASSES = 1_000


def as_series(y: Any, rows: int, index: pd.Index | None, estimator: str) -> pd.Series:
    """The target on the table's index. Rows are paired by position."""
    if y is None:
        raise ValueError(f"{estimator} requires y to be passed, but the target y is None.")
    refuse_dask(y, "y is a Dask collection and X is not. Pass both as Dask collections, or y.compute().")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        array = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
        if array.shape[1:] not in ((), (1,)) or not array.ndim:
            raise ValueError(f"y should be a 1d array, with one value a row, not {shown(y)} of shape {array.shape}.")
        if array.ndim == 2:
            warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 2)
        y = pd.Series(array.ravel(), index if len(array) == rows else None).infer_objects()
    if len(y) != rows:
        raise ValueError(f"X has {rows:,} rows but y has {len(y):,}: inconsistent numbers of samples.")
    if index is not None:
        _refuse_reordered(y.index, index)
    return y.set_axis(y.index if index is None else index).rename("y" if y.name is None else y.name)


def name_of(y: Any) -> Any:
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    return None if name is None else plain(name)


def _refuse_reordered(of_y: pd.Index, of_x: pd.Index) -> None:
    """pandas would pair such rows by label and scikit-learn by position. A wrong guess would pass for label noise."""
    if not of_y.equals(of_x) and set(of_y) == set(of_x) and list(of_y) != list(of_x):
        raise ValueError(
            "y has the index of X in another order. Pass y.loc[X.index] to pair the rows by label, "
            "or y.to_numpy() to pair them by position."
        )


def distinct_labels(y: pd.Series) -> tuple[Array, list[Any]]:
    """Codes, and the distinct labels that they point to."""
    codes, labels = categories(y)
    is_blank = np.array([*(isinstance(label, str) and not label.strip() for label in labels), True])
    if is_blank[codes].any():
        refuse_cell(y, is_blank[codes], "holds no label (NaN or blank)", "Leave out the rows without one.")
    return codes, labels


def learn_classes(y: pd.Series) -> Array:
    distinct_labels(y)
    labels = pd.Series(np.asarray(y.unique()))
    labels = labels.infer_objects() if not labels.map(lambda label: isinstance(label, str)).any() else labels
    if labels.dtype.kind in "fc" and (to_numbers(y, missing_ok=False) % 1 != 0).any():
        raise ValueError(f"Unknown label type: column {y.name!r} is continuous, and a classifier needs classes.")
    if len(labels) > MAX_CLASSES:
        raise ValueError(f"Column {y.name!r} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}.")
    if len(labels) < 2:
        raise ValueError(f"Column {y.name!r} holds only one class, {plain(labels[0])!r}. A classifier needs two.")
    if labels.dtype.kind in "biuf":
        return np.sort(labels.to_numpy())
    return np.array(sorted(set(map(plain, labels)), key=lambda label: (isinstance(label, str), label)), object)


def label_codes(y: pd.Series, schema: Schema) -> Array:
    known = {label: code for code, label in enumerate(schema.classes or ())}
    places, labels = distinct_labels(y)
    codes = np.array([known.get(label, -1) for label in labels])[places]
    if (codes < 0).any():
        refuse_cell(y, codes < 0, "holds the label {value}, which the fit never saw")
    return codes

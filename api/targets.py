"""Turn the user's labels into codes, and a response into floats."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from inlier.encoding import refuse_cell, to_numbers
from inlier.models.aliases import Array
from inlier.schema import Schema, plain

MAX_CLASSES = 1_000


def as_series(y: Any, rows: int, index: pd.Index | None, estimator: str) -> pd.Series:
    if y is None:
        raise ValueError(f"{estimator} requires y to be passed, but the target y is None.")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        mixed = isinstance(y, list) and len({isinstance(label, str) for label in y}) > 1
        array = column_or_1d(np.array(y, object) if mixed else y, warn=True)
        y = pd.Series(array, dtype=object if array.dtype.kind in "OUS" else None)
    if len(y) != rows:
        raise ValueError(f"X has {rows:,} rows but y has {len(y):,}: inconsistent numbers of samples.")
    return y.set_axis(y.index if index is None else index).rename("y" if y.name is None else y.name)


def _refuse_blank(y: pd.Series) -> None:
    if (blank := y.isna()).any():
        refuse_cell(y, blank, "has no label (NaN)|Leave out the rows without one.")


def learn_classes(y: pd.Series) -> Array:
    _refuse_blank(y)
    labels = pd.Series(np.asarray(y.unique()))
    labels = labels.infer_objects() if not labels.map(lambda label: isinstance(label, str)).any() else labels
    if labels.dtype.kind == "f" and (to_numbers(y, missing_ok=False) % 1 != 0).any():
        raise ValueError(f"Unknown label type: column {y.name!r} is continuous, and a classifier needs classes.")
    if len(labels) > MAX_CLASSES:
        raise ValueError(f"Column {y.name!r} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}.")
    if len(labels) < 2:
        raise ValueError(f"Column {y.name!r} holds only one class, {plain(labels[0])!r}. A classifier needs two.")
    if labels.dtype.kind in "biuf":
        return np.sort(labels.to_numpy())
    return np.array(sorted(set(map(plain, labels)), key=lambda label: (isinstance(label, str), label)), object)


def label_codes(y: pd.Series, schema: Schema) -> Array:
    _refuse_blank(y)
    known = {label: code for code, label in enumerate(schema.classes or ())}
    places, labels = pd.factorize(y)
    codes = np.array([known.get(plain(label), -1) for label in labels])[places]
    if (codes < 0).any():
        refuse_cell(y, codes < 0, "holds the label {value}, which the fit never saw")
    return codes

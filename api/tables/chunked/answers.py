"""What a fit says of the rows of a Dask table: lazy predictions, and scores that are summed over partitions."""

import operator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor

from inlier.models.aliases import Array
from inlier.tables import frames
from inlier.tables.chunked.partitions import Partitions
from inlier.tables.encoding import Encoded


def lazily(fit: Any, method: str, X: Any, y: Any, **options: Any) -> Any:
    """What `method` gives, partitioned as X is: an array for an array, else a Series or DataFrame on its index."""
    fit, partitions = _without_rows(fit, X, y)
    ask = partial(_ask, fit, method, options)
    # One made-up row tells the result's type, and has a wrong argument refused now rather than on a worker.
    schema, width = fit._schema, partitions.width
    row = pd.DataFrame([["text"]] if schema.from_text else np.zeros((1, width)), columns=partitions.columns)
    example = ask(row, None if partitions.y is None else (schema.classes or [0.0])[:1])
    if sparse.issparse(example):
        raise ValueError("The cells of raw text are judged in a sparse matrix. Pass one partition at a time.")
    if partitions.columns is None:
        meta = np.asarray(example)[:0]
        return partitions.as_array(partial(_as_array, ask, meta), meta)
    if isinstance(example, np.ndarray):  # Dask cannot put an array of unknown length beside a frame.
        example = (
            pd.Series(example)
            if example.ndim == 1
            else pd.DataFrame(example, columns=getattr(fit, "classes_", ["lower", "upper"]))
        )
    meta = example.iloc[:0].set_axis(partitions.X._meta.index)
    return partitions.as_frame(partial(_on_index, ask, meta), meta)


def score(fit: Any, X: Any, y: Any) -> float:
    fit, partitions = _without_rows(fit, X, y)
    parts = partitions.fold(partial(_score_parts, fit), operator.add)
    frames.refuse_empty((len(parts), 1))
    sizes, scores, means, variances = np.array(parts).T
    mean = partial(np.average, weights=sizes)
    if not is_regressor(fit):
        return float(mean(scores))
    variance = mean(variances + (means - mean(means)) ** 2)
    return float(1 - mean(scores) / variance if variance else not mean(scores))


def _without_rows(fit: Any, X: Any, y: Any) -> tuple[Any, Partitions]:
    """A copy without the training rows, which is light to send and which a later `fit` cannot change."""
    schema, partitions, light = fit._schema, Partitions(X, y), object.__new__(type(fit))
    if not schema.from_text:
        fit._check_columns(partitions.columns, partitions.width)
    light.__dict__.update({name: value for name, value in vars(fit).items() if name not in ("_idata", "labels_")})
    # The names are checked once, here. In the copy they are those that the partitions come with.
    columns = pd.RangeIndex(partitions.width) if partitions.columns is None else partitions.columns
    light._training = fit._training.without_rows(columns)
    light._problem = fit._problem.without_rows(light._training.data)
    light._responsibilities = {f"rate_{site}": np.array([e]) for site, e in fit.rates_.items() if not np.ndim(e)}
    return light, partitions


def _ask(fit: Any, method: str, options: dict[str, Any], frame: pd.DataFrame, y: Any) -> Any:
    return getattr(fit, method)(frame, *([] if y is None else [y]), **options)


def _as_array(ask: Any, empty: Array, frame: pd.DataFrame, y: Any) -> Array:
    return np.asarray(ask(frame, y)) if len(frame) else empty


def _on_index(ask: Any, empty: Any, frame: pd.DataFrame, y: Any) -> Any:
    if not len(frame):
        return empty
    values = np.asarray(ask(frame, y))
    if values.ndim == 1:
        return pd.Series(values, frame.index, empty.dtype)
    return pd.DataFrame(values, frame.index, empty.columns)


def _score_parts(fit: Any, frame: pd.DataFrame, y: Any) -> list[tuple[float, ...]]:
    """The rows and their mean score. For R² that is the squared error, with the response's mean and variance."""
    if not len(frame):
        return []
    if not is_regressor(fit):
        return [(len(frame), fit.score(frame, y), 0.0, 0.0)]
    predicted = fit.predict(frame)
    response = fit._fitted_encoder.encode_target(fit._schema, y, Encoded(predicted, frame.index))
    return [(len(frame), np.mean((response - predicted) ** 2), response.mean(), response.var())]

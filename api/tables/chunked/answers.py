"""What a fit says of the rows of a Dask table: lazy predictions, and scores that are summed over partitions."""

import operator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from inlier.models.aliases import Array
from inlier.tables import frames
from inlier.tables.chunked.partitions import Partitions
from inlier.tables.encoding import Encoded


def lazily(fit: Any, method: str, X: Any, y: Any = None, **options: Any) -> Any:
    """What `method` gives, partitioned as X is: an array for an array, else a Series or DataFrame on its index."""
    fit, partitions = _prepared(fit, X, y)
    ask = partial(_ask, fit, method, options)
    # One made-up row tells the result's type, and has a wrong argument refused now rather than on a worker.
    schema, width = fit._schema, partitions.width
    row = pd.DataFrame([["text"]] if schema.from_text else np.zeros((1, width)), columns=partitions.columns)
    example = ask(row, None if y is None else (schema.classes or [0.0])[:1])
    if sparse.issparse(example):
        raise ValueError("The cells of raw text are judged in a sparse matrix. Pass one partition at a time.")
    if partitions.columns is None:
        meta = np.asarray(example)[:0]
        return partitions.as_array(partial(_as_array, ask, meta), meta)
    if isinstance(example, np.ndarray):  # Dask cannot put an array of unknown length beside a frame.
        example = pd.Series(example) if example.ndim == 1 else pd.DataFrame(example, columns=fit.classes_)
    meta = example.iloc[:0].set_axis(partitions.X._meta.index)
    return partitions.as_frame(partial(_on_index, ask, meta), meta)


def score(fit: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    if sample_weight is not None:
        raise ValueError("score takes no sample_weight with a Dask table.")
    fit, partitions = _prepared(fit, X, y)
    parts = partitions.fold(partial(_score_parts, fit), operator.add)
    frames.refuse_empty((len(parts), 1))
    sizes, scores, means, variances = np.array(parts).T
    mean = partial(np.average, weights=sizes)
    if not is_regressor(fit):
        return float(mean(scores))
    variance = mean(variances + (means - mean(means)) ** 2)
    return float(1 - mean(scores) / variance if variance else not mean(scores))


def _prepared(fit: Any, X: Any, y: Any) -> tuple[Any, Partitions]:
    """A copy without the training rows, which is light to send and which a later `fit` cannot change."""
    check_is_fitted(fit)
    partitions, light = Partitions(X, y), copy(fit)
    if not fit._schema.from_text:
        fit._check_columns(partitions.columns, partitions.width)
    # The names are checked once, here. In the copy they are those that the partitions come with.
    columns = pd.RangeIndex(partitions.width) if partitions.columns is None else partitions.columns
    rates = {f"rate_{site}": np.array([rate]) for site, rate in fit.rates_.items() if not np.ndim(rate)}
    no_x = np.empty((0, fit._training.x.shape[1]))
    light._training = replace(fit._training, x=no_x, y=None, index=None, columns=columns)
    light._problem = replace(fit._problem, x=no_x, y=None, coords={}, _model=None)
    light._blame = rates
    for name in "idata_", "labels_":
        light.__dict__.pop(name, None)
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
    response = fit._encode_target(fit._schema, y, Encoded(predicted, frame.index))
    return [(len(frame), np.mean((response - predicted) ** 2), response.mean(), response.var())]

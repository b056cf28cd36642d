"""Read `sample_weight`, and learn a table whose rows count so many times each."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from inlier.inference.zoo.copies import as_copies, copies_of
from inlier.models.aliases import Array
from inlier.tables import encoding, frames, targets, word_counts
from inlier.tables.encoder import Encoder
from inlier.tables.schema import plain
from inlier.tables.training import Training

_FEW_ROWS = 5
"""With fewer, only their copies show that a column is binary."""


def checked_weights(sample_weight: Any, rows: int, index: pd.Index | None) -> Array:
    """A copy, as floats."""
    frames.refuse_dask(sample_weight, "sample_weight is a Dask collection. Pass sample_weight.compute().")
    if not isinstance(given := sample_weight, pd.Series):
        given = np.array(given, object) if isinstance(given, list | tuple) else np.asarray(given)
    if given.shape != (rows,):
        raise ValueError(f"sample_weight must have a number for each of the {rows:,} rows, not shape {given.shape}.")
    try:
        column = targets.as_series(given, rows, index, "").rename("sample_weight")
    except ValueError:
        raise ValueError("sample_weight has the index of X in another order. Pass it as .loc[X.index].") from None
    weights = encoding.to_numbers(column, missing_ok=True).copy()
    if not (weights >= 0).all():
        encoding.refuse_cell(column, ~(weights >= 0), "holds {value}", "A weight must be a number, 0 or more.")
    if np.count_nonzero(weights) < min(2, rows):
        raise ValueError("sample_weight must be above zero in at least 2 rows.")
    return weights


def learn_weighted(encoder: Encoder, X: Any, y: Any, sample_weight: Any) -> Training:
    """A row of weight 0 stays in the table, to be judged. Nothing is learned from it, except the name of its class."""
    training = encoder.learn(X, y)
    if sample_weight is None:
        return training
    weights = checked_weights(sample_weight, training.x.shape[0], training.index)
    if weights.sum() < 2:
        warnings.warn(
            f"sample_weight sums to {weights.sum():.3g}, and a weight counts rows, so the prior outweighs the data. "
            "Scale the weights to sum to the number of rows that they are worth.",
            stacklevel=4,
        )
    if training.schema.classes and training.y is not None and not np.ptp(labels := training.y[weights > 0]):
        only = plain(training.schema.class_array[labels[0]])
        raise ValueError(f"sample_weight is zero in every class but {only!r}. A classifier needs two.")
    if not weights.all() or len(weights) < _FEW_ROWS:
        rows = np.flatnonzero(weights)
        training = _as_in(
            encoder, training, X, rows.repeat(copies_of(weights[rows])) if len(rows) < _FEW_ROWS else rows
        )
    training = replace(training, weights=weights)
    copies = as_copies(training.data)
    return replace(training, summary=encoder.summarise(copies.x, copies.y))


def _as_in(encoder: Encoder, training: Training, X: Any, rows: Array) -> Training:
    """With the columns' kinds and levels, or the vocabulary, that those rows show."""
    without_target, known = replace(Encoder(**vars(encoder)), target=None), training.schema
    if known.from_text:
        schema = without_target.learn(_safe_indexing(X, rows), None).schema
        table = encoder.as_modelled(word_counts.count_words(X, schema))
    elif encoder.words:
        return training
    else:
        frame, _ = frames.as_frame(X)
        schema = without_target.learn(frame.iloc[rows], None).schema
        table = encoder.encode(frame, schema)
    schema = replace(schema, classes=known.classes, class_dtype=known.class_dtype, target_name=known.target_name)
    return replace(training, schema=schema, x=table.x)

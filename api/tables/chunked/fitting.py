"""From a Dask table to a fit that keeps none of its rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from inlier.estimators.base import Estimator
from inlier.estimators.classifier import GenerativeClassifier
from inlier.estimators.options import Options
from inlier.estimators.text import TextNaiveBayes
from inlier.inference.settings import Settings
from inlier.inference.zoo.chunks import Chunks, fit_chunks
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import summarise
from inlier.tables import encoding, frames, targets
from inlier.tables.chunked.partitions import Partitions
from inlier.tables.chunked.summaries import Extent, columns_of, summarise_chunks
from inlier.tables.chunked.surveying import learn_schema
from inlier.tables.encoding import Encoded
from inlier.tables.schema import Column, Schema
from inlier.tables.training import Training


class EncodedPartitions(Chunks):
    def __init__(self, partitions: Partitions, sizes: Array, estimator: Estimator, schema: Schema) -> None:
        self._partitions, self._numbers, self.sizes = partitions, np.flatnonzero(sizes).tolist(), sizes[sizes > 0]
        self._estimator, self._schema = clone(estimator), schema  # A clone, since an earlier fit holds its table.

    def fold(self, work: Callable[..., Any], join: Callable[[Any, Any], Any], *own: Any) -> Any:
        encoded = partial(_on_encoded, work, self._estimator, self._schema)
        return self._partitions.fold(encoded, join, *own, only=self._numbers)


def _on_encoded(
    work: Callable[..., Any], estimator: Estimator, schema: Schema, frame: pd.DataFrame, y: Any, *own: Any
) -> Any:
    table = Encoded(encoding.encode(frame, schema.columns, estimator._missing_ok)[0], frame.index, frame.columns)
    table = estimator._as_modelled(table) if isinstance(estimator, TextNaiveBayes) else table
    return work(table.x, estimator._encode_target(schema, y, table), *own)


def fit_partitions(estimator: Estimator, X: Any, y: Any, settings: Settings) -> None:
    _refuse_unchunkable(estimator, settings)
    response, is_text = is_regressor(estimator), isinstance(estimator, TextNaiveBayes)
    if not (response or is_classifier(estimator)):
        y = None
    elif y is None:
        targets.as_series(y, 0, None, type(estimator).__name__)
    partitions = Partitions(X, y)
    schema, sizes = learn_schema(estimator, partitions)
    chunks = EncodedPartitions(partitions, sizes, estimator, schema)
    classes = len(schema.classes or ())
    extents, class_sizes = chunks.fold(partial(_measure, is_text, response, classes), _join_measures)
    if is_text:
        schema = replace(schema, columns=[Column(name, "count") for name in schema.names])
        summary = summarise(np.empty((0, 0)))
    else:
        width = len(schema.kept)
        facts = [(np.append(e.lowest, np.nan)[0], e.highest, e.fingerprint) for e in extents[:width]]
        kept = encoding.mark_uninformative(facts, schema.columns, estimator._keeps_redundant_columns())
        schema, extents = replace(schema), [extents[number] for number in kept] + extents[width:]
        chunks = EncodedPartitions(partitions, sizes, estimator, schema)
        summary = summarise_chunks(chunks, extents, isinstance(estimator, GenerativeClassifier), response)
    schema = replace(schema, target_name=targets.name_of(y._meta if frames.is_dask(y) else y))
    no_x, no_y = np.empty((0, len(schema.kept))), None if y is None else np.empty(0, int if classes else float)
    no_index = None if partitions.columns is None else pd.RangeIndex(0)
    counts = {"rows": int(sizes.sum()), "class_sizes": class_sizes}
    training = Training(schema, summary, no_x, no_y, no_index, partitions.columns, counts)
    problem = estimator._pose(training)
    estimator._adopt(training, problem, *fit_chunks(problem, chunks, class_sizes, settings))


def _refuse_unchunkable(estimator: Estimator, settings: Settings) -> None:
    options = Options(estimator, estimator._offer)
    if options.one_inlier and set(options.sites) - {"cells"}:
        raise ValueError(
            f"The rows of this one-inlier {type(estimator).__name__} compete with each other, so it cannot take a "
            f"Dask table chunk by chunk. {frames.IN_MEMORY}"
        )
    if settings.method != "map":
        raise ValueError(
            f"method={settings.method!r} needs too many passes for a Dask table, which takes method='map'. "
            f"{frames.IN_MEMORY}"
        )


def _measure(is_text: bool, response: bool, classes: int, x: Array, y: Any) -> tuple[list[Extent], Array]:
    extents = [] if is_text else [Extent.of(values) for values in columns_of(x, y, response)]
    return extents, np.bincount(y if classes else np.empty(0, int), minlength=classes)


def _join_measures(first: tuple[list[Extent], Array], second: tuple[list[Extent], Array]) -> tuple[list[Extent], Array]:
    return list(map(Extent.join, first[0], second[0])), first[1] + second[1]

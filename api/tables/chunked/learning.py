"""Learn a Dask table's schema and summaries, pass by pass, and keep none of its rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from inlier.inference.zoo.chunks import Chunks
from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.priors.column_summary import summarise
from inlier.tables import encoding, frames, targets, terms
from inlier.tables.chunked.partitions import Partitions
from inlier.tables.chunked.summaries import Extent, columns_of, summarise_chunks
from inlier.tables.chunked.surveying import learn_schema
from inlier.tables.defaults import Defaults
from inlier.tables.encoder import Encoder
from inlier.tables.schema import Column, Schema
from inlier.tables.training import Training


class EncodedPartitions(Chunks):
    def __init__(self, partitions: Partitions, sizes: Array, encoder: Encoder, schema: Schema) -> None:
        self._partitions, self._numbers, self.sizes = partitions, np.flatnonzero(sizes).tolist(), sizes[sizes > 0]
        self._encoder, self._schema = encoder, schema

    def fold(self, work: Callable[..., Any], join: Callable[[Any, Any], Any], *own: Any) -> Any:
        encoded = partial(_on_encoded, work, self._encoder, self._schema)
        return self._partitions.fold(encoded, join, *own, only=self._numbers)


def _on_encoded(
    work: Callable[..., Any], encoder: Encoder, schema: Schema, frame: pd.DataFrame, y: Any, *own: Any
) -> Any:
    table = encoder.encode(frame, schema)
    return work(Data(table.x, encoder.encode_target(schema, y, table)), *own)


def learn_partitions(encoder: Encoder, X: Any, y: Any) -> tuple[Training, Chunks]:
    response, is_text = encoder.target == "number", encoder.words is not None
    if encoder.target is None:
        y = None
    elif y is None:
        targets.as_series(y, 0, None, encoder.owner)
    partitions = Partitions(X, y)
    schema, sizes = learn_schema(encoder, partitions)
    if schema.inputs:
        work, numbers = partial(_gaps, schema, terms.filling_stride(sizes.sum())), np.flatnonzero(sizes).tolist()
        starts = (np.cumsum(sizes) - sizes)[numbers]
        schema = terms.with_filling(schema, *partitions.fold(work, _join_gaps, starts, only=numbers))
    chunks = EncodedPartitions(partitions, sizes, encoder, schema)
    classes = len(schema.classes or ())
    extents, class_sizes = chunks.fold(partial(_measure, is_text, response, classes), _join_measures)
    if is_text:
        schema = replace(schema, columns=[Column(name, "count") for name in schema.names])
        summary = summarise(np.empty((0, 0)))
    else:
        width = len(schema.kept)
        facts = [(np.append(e.lowest, np.nan)[0], e.highest, e.fingerprint) for e in extents[:width]]
        kept = encoding.mark_uninformative(facts, schema.columns, encoder.keeps_redundant)
        schema, extents = replace(schema), [extents[number] for number in kept] + extents[width:]
        chunks = EncodedPartitions(partitions, sizes, encoder, schema)
        summary = summarise_chunks(chunks, extents, encoder.by_class, response)
    schema = replace(schema, target_name=targets.name_of(y._meta if frames.is_dask(y) else y))
    no_x, no_y = np.empty((0, len(schema.kept))), None if y is None else np.empty(0, int if classes else float)
    no_index = None if partitions.columns is None else pd.RangeIndex(0)
    counts = Defaults(rows=int(sizes.sum()), class_sizes=class_sizes)
    return Training(schema, summary, no_x, no_y, no_index, partitions.columns, counts), chunks


def _gaps(schema: Schema, stride: int, frame: pd.DataFrame, y: Any, start: int) -> tuple[Array, Array, Array]:
    values = terms.read_values(frame, schema.inputs or [], schema.columns)
    return values[-start % stride :: stride].copy(), np.isnan(values).any(0), np.fmin.reduce(values)


def _join_gaps(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, ...]:
    return np.vstack([first[0], second[0]]), first[1] | second[1], np.fmin(first[2], second[2])


def _measure(is_text: bool, response: bool, classes: int, data: Data) -> tuple[list[Extent], Array]:
    extents = [] if is_text else [Extent.of(values) for values in columns_of(data, response)]
    return extents, np.bincount(data.y if classes and data.y is not None else np.empty(0, int), minlength=classes)


def _join_measures(first: tuple[list[Extent], Array], second: tuple[list[Extent], Array]) -> tuple[list[Extent], Array]:
    return list(map(Extent.join, first[0], second[0])), first[1] + second[1]

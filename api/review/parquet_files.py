"""Parquet, written again with its own types."""

import json
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inlier.review.changes import Changes
from inlier.review.decisions import refusal
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.parquet import period_frequency


def as_series(column: pa.ChunkedArray | pa.Array, name: str) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(_undictionaried(column)), name=name)


def _undictionaried(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def corrected_arrow(table: pa.Table, places: dict[str, int], changes: Changes) -> pa.Table:
    for name, changed in changes.cells.items():
        field, column = table.field(places[name]), _undictionaried(table.column(places[name]))
        positions, values = changes.of(name)
        new = _new_cells(field, column.type, values, next(iter(changed.values())).finding.Index)
        order = np.arange(len(table))
        order[positions] = len(table) + np.arange(len(positions))
        is_widened = new.type != column.type
        column = pa.chunked_array([*column.cast(new.type, safe=False).chunks, new]).take(order)
        if is_widened:
            warnings.warn(f"column {quoted(name)} is now {new.type}, to hold its new values", stacklevel=2)
            table, field = _without_pandas_type(table, field.name), field.with_type(new.type)
        elif pa.types.is_dictionary(field.type):
            column = _encoded(column, table.column(places[name]))
            field = field.with_type(column.type)
        table = table.set_column(places[name], field.with_nullable(field.nullable or new.null_count > 0), column)
    return table.take(changes.kept(len(table))) if changes.dropped else table


def _new_cells(field: pa.Field, stored: pa.DataType, values: list[Any], line: Any) -> pa.Array:
    if all(value is None for value in values):
        return pa.nulls(len(values), stored)
    if period_frequency(field):
        raise refusal(line, f"the periods of column {quoted(field.name)} can be replaced only in Python")
    is_number = pa.types.is_integer(stored) or pa.types.is_decimal(stored) or pa.types.is_floating(stored)
    for wanted in (stored, *[pa.int64()] * pa.types.is_integer(stored), *[pa.float64()] * is_number):
        try:
            return pa.array(values).cast(wanted, safe=not pa.types.is_floating(wanted))
        except (pa.ArrowException, OverflowError):
            continue
    raise refusal(line, f"column {quoted(field.name)} holds {stored}, and a new value does not fit that type")


def _encoded(column: pa.ChunkedArray, original: pa.ChunkedArray) -> pa.Array:
    """With the categories in their old order, which may be their ranking, and any new ones last."""
    levels = pa.chunked_array([*(chunk.dictionary for chunk in original.chunks), *column.chunks]).unique().drop_null()
    codes = pc.index_in(column, levels).combine_chunks()
    codes = codes.cast(original.type.index_type) if len(levels) < 2 ** (original.type.bit_width - 1) else codes
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=original.type.ordered)


def _without_pandas_type(table: pa.Table, name: str) -> pa.Table:
    """pandas would cast the column back to the type that it noted."""
    if not (about := table.schema.pandas_metadata):
        return table
    for column in about["columns"]:
        if column.get("field_name") == name:
            column.update(pandas_type="float64", numpy_type="float64", metadata=None)
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(about).encode()})

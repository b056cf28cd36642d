"""Parquet, written again with its own types and its index, or made ready for another format."""

import json
import warnings
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inlier.auditing.review.changes import Changes
from inlier.auditing.review.refusals import refused
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.parquet import period_frequency, period_texts


def as_series(column: pa.ChunkedArray | pa.Array, name: str) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(_undictionaried(column)), name=name)


def _undictionaried(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def portable(field: pa.Field, column: pa.ChunkedArray) -> pd.Series:
    """In a type whose cells Python holds and spells exactly."""
    column = _undictionaried(column)
    if frequency := period_frequency(field):
        column = period_texts(column, frequency)
    elif pa.types.is_floating(column.type):  # By way of text, or a 32-bit 0.1 would gain digits.
        column = column.cast(pa.string()).cast(pa.float64())
    elif _needs_text(column):
        column = column.cast(pa.large_string())
    return as_series(column, field.name)


def _needs_text(column: pa.ChunkedArray) -> bool:
    """Bytes; and times of day with nanoseconds, which Python's lack."""
    if (stored := column.type) == pa.time64("ns"):
        return bool((column.cast(pa.int64()).drop_null().to_numpy() % 1000).any())
    return stored in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(stored)


def with_stored_index(table: pa.Table) -> pa.Table:
    """pandas notes an evenly spaced index by its ends alone. Unless it only counts the rows, it becomes a column."""
    about = table.schema.pandas_metadata or {}
    index = next((one for one in about.get("index_columns", []) if isinstance(one, dict)), None)
    if index is None or (index["name"], index["start"], index["step"]) == (None, 0, 1):
        return table
    labels = np.arange(index["start"], index["stop"], index["step"], dtype=np.int64)
    if len(labels) != len(table):  # Another program has changed the rows, and pandas ignores the note too.
        return table
    # Under this name the reader still leaves it out, so the rows keep their fingerprints. pandas restores its own.
    field = next(name for level in count() if (name := f"__index_level_{level}__") not in table.column_names)
    about["index_columns"] = [field if one is index else one for one in about["index_columns"]]
    about["columns"].append(
        {"name": index["name"], "field_name": field, "pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    )
    return _with_pandas_notes(table.append_column(field, pa.array(labels)), about)


def index_levels(table: pa.Table) -> dict[int, Any]:
    """The places of the columns that pandas takes for the index, each with its name or None."""
    about = table.schema.pandas_metadata or {}
    names = {column.get("field_name"): column["name"] for column in about.get("columns", [])}
    fields = [one for one in about.get("index_columns", []) if one in table.column_names]
    return {table.column_names.index(field): names.get(field) for field in fields}


def corrected_arrow(table: pa.Table, places: dict[str, int], changes: Changes) -> pa.Table:
    for name, changed in changes.cells.items():
        field, column = table.field(places[name]), _undictionaried(table.column(places[name]))
        positions, values = changes.of(name)
        new = _new_cells(field, column, values, [change.finding for change in changed.values()])
        order = np.arange(len(table))
        order[positions] = len(table) + np.arange(len(positions))
        is_widened = new.type != column.type
        column = _taken(pa.chunked_array([*column.cast(new.type).chunks, new]), order)
        if is_widened:
            warnings.warn(f"column {quoted(name)} is now {new.type}, to hold its new values", stacklevel=2)
            table, field = _with_pandas_type(table, field.name, new.type), field.with_type(new.type)
        elif pa.types.is_dictionary(field.type):
            column = _encoded(column, table.column(places[name]))
            field = field.with_type(column.type)
        table = table.set_column(places[name], field.with_nullable(field.nullable or new.null_count > 0), column)
    if not changes.dropped:
        return table
    kept = changes.kept(len(table))
    return pa.Table.from_arrays([_taken(column, kept) for column in table.columns], schema=table.schema)


def _taken(column: pa.ChunkedArray, order: np.ndarray) -> pa.ChunkedArray:
    try:
        return column.take(order)
    except pa.ArrowNotImplementedError:  # Of string views, Arrow can only take slices.
        runs = [run for run in np.split(order, np.flatnonzero(np.diff(order) != 1) + 1) if len(run)]
        return pa.chunked_array([part for run in runs for part in column.slice(run[0], len(run)).chunks], column.type)


def _new_cells(field: pa.Field, column: pa.ChunkedArray, values: list[Any], findings: list[Any]) -> pa.Array:
    """In the column's type, or else in a wider one that also holds its other cells exactly."""
    stored = column.type
    if all(value is None for value in values):
        return pa.nulls(len(values), stored)
    replaced = [(value, finding) for value, finding in zip(values, findings, strict=True) if value is not None]
    if period_frequency(field):
        raise refused(replaced[0][1], "a column of periods can be replaced only in Python")
    wider = [pa.int64(), pa.float64()] if pa.types.is_integer(stored) else []
    if pa.types.is_decimal(stored):
        places = max(stored.scale, *(-Decimal(value).as_tuple().exponent for value, _ in replaced))  # type: ignore[operator]
        wider = [pa.decimal128(38, places)]
    for wanted in (stored, *wider):
        if (new := _cast(values, wanted)) is not None and _cast(column, wanted) is not None:
            return new
    culprit = next((finding for value, finding in replaced if _cast([value], stored) is None), replaced[0][1])
    raise refused(culprit, f"the column holds {stored}, and no type holds both its cells and the new value")


def _cast(cells: Any, wanted: pa.DataType) -> Any:
    """None if a cell would change. A new value may be rounded to a float."""
    try:
        if isinstance(cells, list):
            return pa.array(cells).cast(wanted, safe=not pa.types.is_floating(wanted))
        return cells.cast(wanted)
    except (pa.ArrowException, OverflowError):
        return None


def _encoded(column: pa.ChunkedArray, original: pa.ChunkedArray) -> pa.Array:
    """With the categories in their old order, which may be their ranking, and any new ones last."""
    levels = pa.chunked_array([*(chunk.dictionary for chunk in original.chunks), *column.chunks]).unique().drop_null()
    codes = pc.index_in(column, levels).combine_chunks()
    codes = codes.cast(original.type.index_type) if len(levels) < 2 ** (original.type.bit_width - 1) else codes
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=original.type.ordered)


def _with_pandas_type(table: pa.Table, name: str, widened: pa.DataType) -> pa.Table:
    """pandas would cast the column back to the type that it noted."""
    if not (about := table.schema.pandas_metadata):
        return table
    plain = "object" if pa.types.is_decimal(widened) else np.dtype(widened.to_pandas_dtype()).name
    for column in about["columns"]:
        if column.get("field_name") == name:
            column.update(pandas_type=plain, numpy_type=plain, metadata=None)
    return _with_pandas_notes(table, about)


def _with_pandas_notes(table: pa.Table, about: dict[str, Any]) -> pa.Table:
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(about).encode()})

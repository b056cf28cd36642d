"""Parquet: from bytes to columns."""

import json
import warnings
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import tidy
from inlier.tables.reading.limits import require_within_limits
from inlier.tables.reading.names import distinct_names, matching_columns

_BATCH_ROWS = 1024
_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")  # As pandas and Dask store one.


def read_parquet(content: bytes, as_written: Iterable[str] = (), keep_codes: bool = False) -> dict[str, pa.Array]:
    """Each column by name: numbers as floats, all else as text. Decimals named in `as_written` stay text.

    So do whole numbers that a float cannot hold, there and with `keep_codes`.
    """
    table = decoded_table(content)
    names = column_names(table)
    verbatim = {match for name in as_written for match in matching_columns(name, names.values())}
    return {name: _plain(table.field(at), table.column(at), name in verbatim, keep_codes) for at, name in names.items()}


def decoded_table(content: bytes) -> pa.Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        require_within_limits(
            bytes=sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)),
            rows=about.num_rows,
            columns=about.num_columns,
            cells=about.num_rows * about.num_columns,
        )
        return _decoded(file)
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"it is not a Parquet file that can be read ({error})") from None


def column_names(table: pa.Table) -> dict[int, str]:
    """By position, without the index that has no name."""
    return distinct_names(
        {at: name for at, name in enumerate(table.column_names) if not name.startswith(_UNNAMED_INDEX)}
    )


def _decoded(file: pq.ParquetFile) -> pa.Table:
    """A value that repeats is stored once, so only decoding tells the size. It stops soon after the limit."""
    for field in file.schema_arrow:
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):  # One row could be of any size.
            raise _unreadable(field)
    schema = pa.schema(field.with_type(_value_type(field.type)) for field in file.schema_arrow)
    batches, size = [], 0
    for batch in file.iter_batches(_BATCH_ROWS):
        batches.append(batch.cast(schema))
        size += batches[-1].nbytes
        require_within_limits(bytes=size)
    return pa.Table.from_batches(batches, schema)


def _value_type(stored: pa.DataType) -> pa.DataType:
    return stored.value_type if pa.types.is_dictionary(stored) else stored


def _unreadable(field: pa.Field) -> TableError:
    return TableError(f"column {quoted(field.name)} holds {field.type}, not numbers or text; drop it first")


def _plain(field: pa.Field, column: pa.ChunkedArray, as_written: bool, keep_codes: bool) -> pa.Array:
    if frequency := period_frequency(field):
        return period_texts(column, frequency)
    if pa.types.is_duration(column.type):
        warnings.warn(f"column {quoted(field.name)} holds durations, which are read as seconds", stacklevel=2)
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False).combine_chunks()
        return pc.divide(ticks, _TICKS_A_SECOND[column.type.unit])
    if (as_written or keep_codes) and _has_long_integers(column):
        return column.cast(pa.large_string()).combine_chunks()
    if pa.types.is_decimal(column.type) and not as_written:
        # Arrow's direct cast often misses the nearest float, which its parser of digits finds.
        return column.cast(pa.large_string()).cast(pa.float64()).combine_chunks()
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.float64(), safe=False).combine_chunks()
    try:
        cells = tidy(column.cast(pa.large_string()).combine_chunks())
    except pa.ArrowException:
        raise _unreadable(field) from None
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _has_long_integers(column: pa.ChunkedArray) -> bool:
    is_whole = pa.types.is_integer(column.type) or (pa.types.is_decimal(column.type) and not column.type.scale)
    return is_whole and any(abs(end or 0) >= 2**53 for end in pc.min_max(column).as_py().values())


def period_texts(column: pa.ChunkedArray, frequency: str) -> pa.Array:
    ordinals = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    periods = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency)
    return pa.array(periods.astype(str).to_numpy(object), pa.large_string(), mask=periods.isna())


def period_frequency(field: pa.Field) -> str | None:
    """pandas stores periods as integers. Arrow gives them their type only once pandas has registered it."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return field.type.freq
    about = field.metadata or {}
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(about[b"ARROW:extension:metadata"])["freq"]
    return None

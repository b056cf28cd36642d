"""Polars and Arrow tables, seen as pandas. They are told by their types' modules, so Polars need not be installed."""

from typing import Any

import pandas as pd
import pyarrow as pa


def is_polars(table: Any) -> bool:
    return any(kind.__module__.startswith("polars.") for kind in type(table).__mro__) and hasattr(table, "lazy")


def is_columnar(table: Any) -> bool:
    return isinstance(table, pa.Table | pa.RecordBatch) or is_polars(table)


def collected(table: Any) -> Any:
    return table.lazy().collect() if is_polars(table) else table


def as_arrow(table: Any) -> pa.Table:
    """Of Polars, without the columns of Python objects, and with the digits of integers that are too wide for Arrow."""
    if not is_polars(table):
        return pa.table(table) if isinstance(table, pa.RecordBatch) else table
    wide = {name: str for name, dtype in table.schema.items() if str(dtype) in ("Int128", "UInt128")}
    return table[[name for name, dtype in table.schema.items() if not dtype.is_object()]].cast(wide).to_arrow()


def as_pandas(table: Any) -> Any:
    """Anything that is no Polars or Arrow table is returned as it is."""
    if not is_columnar(table):
        return table
    arrow = as_arrow(table := collected(table))
    frame = arrow.to_pandas(date_as_object=False)
    for at, (name, column) in enumerate(frame.items()):
        places = arrow.schema.get_all_field_indices(str(name))
        if column.dtype.kind == "f" and len(places) == 1 and pa.types.is_integer(arrow.field(places[0]).type):
            # A gap has made floats of them, which would merge long IDs, and write the rater 7 as 7.0.
            frame.isetitem(at, pd.array(arrow.column(places[0]).to_pylist()))
    if is_polars(table) and (objects := [name for name in table.columns if name not in frame]):
        frame = frame.assign(**{name: pd.Series(table[name].to_list(), dtype=object) for name in objects})[
            table.columns
        ]
    return frame

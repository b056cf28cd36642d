"""The decisions, carried out on a Polars or Arrow table. Its columns never pass through pandas."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from inlier.auditing.review.changes import Changes, plan_changes
from inlier.auditing.review.parquet_files import as_series, corrected_arrow, with_stored_index
from inlier.auditing.review.refusals import refused
from inlier.tables.columnar import as_arrow, is_polars


def corrected_columnar(table: Any, frame: pd.DataFrame, findings: pd.DataFrame) -> tuple[Any, Changes]:
    """`frame` is the table as the audit saw it."""
    arrow = _without_views(as_arrow(table))
    places = {name: arrow.schema.get_field_index(str(name)) for name in frame.columns}
    places = {name: at for name, at in places.items() if at >= 0}

    def stored(name: Any) -> pd.Series:
        is_flat = name in places and not pa.types.is_nested(arrow.field(places[name]).type)
        return as_series(arrow.column(places[name]), name) if is_flat else frame[name]

    changes = plan_changes(frame, findings, stored)
    for name in changes.cells.keys() - places.keys():
        raise refused(next(iter(changes.cells[name].values())).finding, "a column of Python objects cannot be changed")
    if not is_polars(table):
        arrow = corrected_arrow(with_stored_index(arrow) if changes.dropped else arrow, places, changes)
        for at, field in enumerate(table.schema):
            if _is_view(field.type):
                arrow = arrow.set_column(at, arrow.field(at).with_type(field.type), arrow[at].cast(field.type))
        if isinstance(table, pa.RecordBatch):
            arrow = pa.RecordBatch.from_arrays([one.combine_chunks() for one in arrow.columns], schema=arrow.schema)
        return arrow, changes
    edited = corrected_arrow(arrow, places, changes._replace(dropped={}))
    columns = [_like(table[name], edited[name], edited[name].type == arrow[name].type) for name in changes.cells]
    return table.with_columns(columns).filter(~np.isin(np.arange(len(frame)), list(changes.dropped))), changes


def _is_view(stored: pa.DataType) -> bool:
    return pa.types.is_string_view(stored.value_type if pa.types.is_dictionary(stored) else stored)


def _without_views(table: pa.Table) -> pa.Table:
    """Few of Arrow's functions take string views."""
    for at, field in enumerate(table.schema):
        if _is_view(stored := field.type):
            plain = pa.large_string()
            plain = pa.dictionary(stored.index_type, plain, stored.ordered) if pa.types.is_dictionary(stored) else plain
            table = table.set_column(at, field.with_type(plain), table[at].cast(plain))
    return table


def _like(old: Any, cells: pa.ChunkedArray, fits: bool) -> Any:
    """A Polars column of these cells. It is made with the old one's own classes, so Polars is never imported."""
    new = type(old)(old.name, cells)
    if type(old.dtype).__name__ == "Enum":
        categories = dict.fromkeys([*old.dtype.categories, *new.drop_nulls().unique(maintain_order=True)])
        return new.cast(str).cast(type(old.dtype)(list(categories)))
    return new.cast(old.dtype) if fits else new

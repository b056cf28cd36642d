"""JSON forms of an estimator's arguments, tables and priors, which come back as the same types."""

import base64
import datetime
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from inlier.tables.schema import plain


def pack(value: Any) -> Any:
    """A type with no form of its own goes by its text."""
    match value:
        case str() | int() | float():
            return plain(value)
        case None | np.random.RandomState() | np.random.Generator():
            return None  # A generator's state has moved on since the fit, and is no use to keep.
        case Mapping():
            return {"dict": [[pack(key), pack(item)] for key, item in value.items()]}
        case np.ndarray():
            return {"array": pack(value.tolist()), "dtype": value.dtype.str}
        case pd.Series():
            return {"series": pack(value.to_numpy()), "index": pack(value.index)}
        case pd.DataFrame():
            cells = {place: _as_index(column) for place, (_, column) in enumerate(value.items())}
            return {"frame": pack(cells), "index": pack(value.index), "columns": pack(value.columns)}
        case pd.Index():
            return {"labels": _pack_index(value), "names": pack(list(value.names))}
        case tuple():
            return {"tuple": [pack(item) for item in value]}
        case list() | range():
            return [pack(item) for item in value]
        case datetime.datetime():
            return {"timestamp": value.isoformat()}
        case datetime.date():
            return {"date": value.isoformat()}
    if "bambi" in sys.modules and isinstance(value, sys.modules["bambi"].Prior):  # It is slow to import.
        from inlier.persistence.prior_forms import pack_prior

        return pack_prior(value)
    return plain(value)


def unpack(form: Any) -> Any:
    match form:
        case {"dict": items}:
            return {unpack(key): unpack(item) for key, item in items}
        case {"array": items, "dtype": dtype}:
            return np.array(unpack(items), dtype)
        case {"series": values, "index": index}:
            return pd.Series(unpack(values), unpack(index))
        case {"frame": values, "index": index, "columns": columns}:
            return pd.DataFrame(unpack(values)).set_axis(unpack(index)).set_axis(unpack(columns), axis=1)
        case {"prior": _}:
            from inlier.persistence.prior_forms import unpack_prior

            return unpack_prior(form)
        case {"labels": labels, "names": names}:
            return _unpack_index(labels).set_names(unpack(names))
        case {"tuple": items}:
            return tuple(map(unpack, items))
        case {"timestamp": text}:
            return pd.Timestamp(text)
        case {"date": text}:
            return datetime.date.fromisoformat(text)
        case list():
            return [unpack(item) for item in form]
    return form


def _as_index(column: pd.Series) -> pd.Index:
    return pd.Index(column, dtype="float32" if column.dtype == "float16" else column.dtype)  # No index has half floats.


def _pack_index(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return {"levels": [_pack_index(index.get_level_values(level)) for level in range(index.nlevels)]}
    if isinstance(index, pd.RangeIndex):
        return {"range": [index.start, index.stop, index.step]}
    if isinstance(index, pd.CategoricalIndex):
        return {"codes": index.codes.tolist(), "categories": pack(index.categories), "ordered": bool(index.ordered)}
    if index.dtype == object:  # Arrow takes no mixture of types.
        return {"objects": pack(index.tolist())}
    table, stream = pa.Table.from_pandas(pd.DataFrame({"index": index.array})), pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return {"arrow": base64.b64encode(stream.getvalue()).decode()}


def _unpack_index(form: dict[str, Any]) -> pd.Index:
    if "levels" in form:
        return pd.MultiIndex.from_arrays([_unpack_index(level) for level in form["levels"]])
    if "range" in form:
        return pd.RangeIndex(*form["range"])
    if "codes" in form:
        return pd.Index(pd.Categorical.from_codes(form["codes"], unpack(form["categories"]), form["ordered"]))
    if "objects" in form:
        return pd.Index(unpack(form["objects"]), dtype=object, tupleize_cols=False)
    return pd.Index(pa.ipc.open_stream(base64.b64decode(form["arrow"])).read_pandas()["index"])

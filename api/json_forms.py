"""JSON forms of an estimator's arguments and of a table's index, which come back as the same types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from inlier.schema import plain


def pack(value: Any) -> Any:
    if value is None or isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # A generator's state has moved on since the fit, and is no use to keep.
    if isinstance(value, Mapping):
        return {"dict": [[pack(key), pack(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        array = np.asarray(value)
        return {"array": pack(array.tolist()), "dtype": array.dtype.str}
    if isinstance(value, tuple):
        return {"tuple": [pack(item) for item in value]}
    return [pack(item) for item in value] if isinstance(value, list) else plain(value)


def unpack(form: Any) -> Any:
    match form:
        case {"dict": items}:
            return {unpack(key): unpack(item) for key, item in items}
        case {"array": items, "dtype": dtype}:
            return np.array(unpack(items), dtype)
        case {"tuple": items}:
            return tuple(map(unpack, items))
        case list():
            return [unpack(item) for item in form]
    return form


def pack_index(index: pd.Index | None) -> Any:
    if index is None:
        return None
    if isinstance(index, pd.MultiIndex):
        return {"levels": [pack_index(index.get_level_values(level)) for level in range(index.nlevels)]}
    name = pack(index.name)
    if isinstance(index, pd.RangeIndex):
        return {"range": [index.start, index.stop, index.step], "name": name}
    if isinstance(index, pd.CategoricalIndex):
        kinds = {"categories": pack_index(index.categories), "ordered": bool(index.ordered)}
        return {"codes": index.codes.tolist(), "name": name} | kinds
    values = [None if missing else pack(value) for value, missing in zip(index, index.isna(), strict=True)]
    return {
        "values": values,
        "dtype": "object" if isinstance(index, pd.IntervalIndex) else str(index.dtype),
        "name": name,
    }


def unpack_index(form: Any) -> pd.Index | None:
    if form is None:
        return None
    if "levels" in form:
        return pd.MultiIndex.from_arrays([unpack_index(level) for level in form["levels"]])
    name = unpack(form["name"])
    if "range" in form:
        return pd.RangeIndex(*form["range"], name=name)
    if "codes" in form:
        values = pd.Categorical.from_codes(form["codes"], unpack_index(form["categories"]), form["ordered"])
        return pd.CategoricalIndex(values, name=name)
    return pd.Index(unpack(form["values"]), dtype=form["dtype"], name=name, tupleize_cols=False)

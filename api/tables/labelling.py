"""Put the user's own row, column and class names on results."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from inlier.models.story import Story
from inlier.tables.schema import Column, Schema

_NOT_FOR_NETCDF = re.compile(r"[\0\ud800-\udfff]")


def identifiers(columns: list[Column]) -> list[str]:
    """Column names that are safe in a netCDF variable's name, and still distinct."""
    slugs = [re.sub(r"\W+", "_", str(column.name), flags=re.ASCII)[:40] for column in columns]
    return slugs if len(set(slugs)) == len(slugs) else [f"{place}_{slug}" for place, slug in enumerate(slugs)]


def _coordinate(values: Any) -> Any:
    """The values if netCDF and ArviZ can take them as they are, else their text, else their positions."""
    index = values if isinstance(values, pd.Index) else pd.Index(values, tupleize_cols=False)
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "iufb":
        return index.to_numpy() if index.is_unique and not index.hasnans else np.arange(len(index))
    texts = [str(value) for value in index]
    usable = len(set(texts)) == len(texts) and not _NOT_FOR_NETCDF.search("".join(texts))
    return np.array(texts, object) if usable else np.arange(len(index))


def coordinates(story: Story, schema: Schema, index: pd.Index | None, rows: int) -> dict[str, Any]:
    kept = schema.kept_columns
    columns = _coordinate([column.name for column in kept])
    coords = {"row": np.arange(rows) if index is None else _coordinate(index), "feature": columns}
    if schema.classes:
        coords["class"] = _coordinate(schema.classes)
    for family in story.families:
        if family.dim:
            coords[family.dim] = columns[family.columns]
    aliases = {"other_feature": "feature", "given_class": "class"}
    used = {dim for prior in story.priors.values() for dim in prior.dims}
    coords |= {alias: coords[dim] for alias, dim in aliases.items() if alias in used}
    if any(column.kind == "categorical" for column in kept):
        levels = {f"level_{name}": column.levels for name, column in zip(identifiers(kept), kept, strict=True)}
        coords |= {dim: _coordinate(values) for dim, values in levels.items() if dim in used}
    return coords


def labelled(values: Any, index: pd.Index | None, schema: Schema, names: Any) -> Any:
    """One result a row or a cell, over all the table's columns, and on its index if it has one."""
    if sparse.issparse(values):
        return values
    if values.ndim == 1:
        return values if index is None else pd.Series(values, index)
    values = schema.widen(values)
    return values if index is None else pd.DataFrame(values, index, names)

"""The first pass over a Dask table: the distinct values that decide its columns' kinds and its classes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from inlier.models.aliases import Array
from inlier.tables import encoding, frames, targets, terms
from inlier.tables.chunked.partitions import Partitions
from inlier.tables.encoder import Encoder, refuse_too_few, with_classes
from inlier.tables.kinds import AS_FEATURES, AS_TERMS, modelled_kinds
from inlier.tables.schema import Column, Schema, plain, shown

MAX_CATEGORIES = 100_000


class ValueCounts(NamedTuple):
    """A column's first distinct values, each on its first row, and how many cells hold each."""

    values: pd.Series
    counts: Array
    limit: int

    @classmethod
    def of(cls, cells: pd.Series, limit: int, counts: Array | None = None) -> "ValueCounts":
        codes = encoding.category_codes(cells)[0]
        first = np.sort(np.unique(codes, return_index=True)[1])[:limit]
        return cls(cells.iloc[first], np.bincount(codes + 1, counts)[codes[first] + 1], limit)

    def join(self, other: "ValueCounts") -> "ValueCounts":
        values = pd.concat([self.values, other.values])
        if isinstance(self.values.dtype, pd.CategoricalDtype):  # Partitions may each have their own categories.
            values = values.astype("category")
        return ValueCounts.of(values, max(self.limit, other.limit), np.concatenate([self.counts, other.counts]))


class Survey(NamedTuple):
    sizes: list[int]
    columns: dict[int, ValueCounts]
    target: ValueCounts | None


def learn_schema(encoder: Encoder, partitions: Partitions) -> tuple[Schema, Array]:
    """The schema before any uninformative column is set aside, and the rows in each partition."""
    names = pd.RangeIndex(partitions.width) if partitions.columns is None else partitions.columns
    frames.refuse_repeated_names(names)
    if (kinds := encoder.kinds) is not None:
        kinds = modelled_kinds(kinds, names, AS_TERMS if encoder.as_terms else AS_FEATURES)
    work = partial(_survey, encoder.owner, kinds, encoder.target == "class")
    survey = partitions.fold(work, _join)
    refuse_too_few(sum(survey.sizes))
    if kinds is None:
        schema = Schema([Column(plain(name)) for name in names])
    else:
        describe = terms.describe_input if encoder.as_terms else encoding.describe
        columns = [_described(describe, survey.columns[place], kinds.get(name)) for place, name in enumerate(names)]
        schema = (
            Schema(terms.value_terms(columns, max(survey.sizes)), inputs=columns)
            if encoder.as_terms
            else Schema(columns)
        )
    if survey.target:
        schema = with_classes(schema, survey.target.values)
    return schema, np.array(survey.sizes)


def _survey(estimator: str, kinds: dict[Any, str] | None, has_classes: bool, frame: pd.DataFrame, y: Any) -> Survey:
    if not len(frame):
        return Survey([0], {}, None)
    columns, target = {}, None
    for place, (name, cells) in enumerate(frame.items() if kinds is not None else ()):
        kind = (kinds or {}).get(name)
        # Of numbers it matters only whether there is a third value, beside the missing one.
        discrete = kind in ("binary", "categorical") or (kind is None and not types.is_numeric_dtype(cells))
        columns[place] = ValueCounts.of(cells, MAX_CATEGORIES + 2 if discrete else 4)
    if has_classes:
        target = ValueCounts.of(targets.as_series(y, len(frame), frame.index, estimator), MAX_CATEGORIES)
        targets.distinct_labels(target.values)
    return Survey([len(frame)], columns, target)


def _join(first: Survey, second: Survey) -> Survey:
    sizes = first.sizes + second.sizes
    if not (any(first.sizes) and any(second.sizes)):
        return (first if any(first.sizes) else second)._replace(sizes=sizes)
    columns = {place: tally.join(second.columns[place]) for place, tally in first.columns.items()}
    return Survey(sizes, columns, first.target.join(second.target) if first.target and second.target else None)


def _described(describe: Callable[..., Column], tally: ValueCounts, kind: str | None) -> Column:
    column = describe(tally.values, kind, tally.counts)
    if len(column.levels or ()) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {shown(column.name)} has over {MAX_CATEGORIES:,} categories, the limit for a Dask table. "
            "Merge the rare ones, or leave it out."
        )
    return column

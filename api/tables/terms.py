"""A regression's terms: its numeric columns, a dummy for each level but the first, and marks of missing cells."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from inlier.models.aliases import Array
from inlier.tables import encoding
from inlier.tables.filling import filled, learn_filling, variance_of_filling
from inlier.tables.reading.numbers import cell_numbers
from inlier.tables.schema import Column, Schema, plain, shown

MAX_DUMMIES = 1_000
MAX_DUMMY_CELLS = 500_000_000
_ROWS_FOR_FILLING = 2_000


def describe_input(column: pd.Series, kind: str | None, weights: Array | None = None) -> Column:
    """Whatever reads as numbers is a number, whichever its dtype. `weights` count the cells behind each one."""
    if kind is None and not types.is_numeric_dtype(column) and column.dtype.kind not in "mM":
        codes, levels = encoding.categories(column)
        is_number = np.append(~np.isnan(cell_numbers(levels)), False)[codes]
        is_text = (codes >= 0) & ~is_number
        mostly_text = np.average(is_text, weights=weights) >= np.average(is_number, weights=weights)
        if is_text.any() and (mostly_text or isinstance(column.dtype, pd.CategoricalDtype)):
            return encoding.describe(column.astype("category"), None, weights)
    return encoding.describe(column, kind or "normal", weights)


def value_terms(inputs: list[Column], rows: int) -> list[Column]:
    terms: list[Column] = []
    for place, column in enumerate(inputs):
        if column.set_aside or len(column.levels or ()) < 2:
            aside = column.set_aside or (None if column.levels is None else "constant" if column.levels else "empty")
            terms.append(Column(column.name, set_aside=aside, source=place))
        else:
            named = list(enumerate(column.levels or ()))[1:]
            terms += [Column(f"{column.name}[{level}]", source=place, level=code) for code, level in named]
    dummies = sum(term.level is not None for term in terms)
    if dummies > MAX_DUMMIES or dummies * rows > MAX_DUMMY_CELLS:
        widest = max(inputs, key=lambda column: len(column.levels or ()))
        raise ValueError(
            f"The categorical columns would make {dummies:,} dummies, and the limit is {MAX_DUMMIES:,}, or "
            f"{MAX_DUMMY_CELLS:,} cells. Column {shown(widest.name)} has {len(widest.levels or ()):,} levels: "
            "merge the rare ones, or leave it out."
        )
    return terms


def read_values(frame: pd.DataFrame, inputs: list[Column], terms: list[Column]) -> Array:
    """One column a term. It is NaN where the cell is missing or of an unknown level, or the term is set aside."""
    values = np.full((len(frame), len(terms)), np.nan, order="F")
    read: dict[int, Array] = {}
    for number, term in enumerate(terms):
        if not term.set_aside and (place := term.source) is not None:
            if place not in read:
                read = {place: encoding.encode(frame.iloc[:, [place]], [inputs[place]], True)[0][:, 0]}
            cells = read[place]
            values[:, number] = cells if term.level is None else np.where(np.isnan(cells), np.nan, cells == term.level)
    return values


def filling_stride(rows: int) -> int:
    """The filling is learned from evenly spaced rows."""
    return 1 + rows // _ROWS_FOR_FILLING


def with_filling(schema: Schema, sample: Array, gaps: Array, anything: Array) -> Schema:
    """`gaps` says which terms have a missing cell, and `anything` holds some present value of each."""
    inputs = schema.inputs or []
    empty = np.isnan(anything) & [not term.set_aside for term in schema.columns]
    terms = [replace(t, set_aside="empty") if none else t for t, none in zip(schema.columns, empty, strict=True)]
    marked = {
        term.source: None for term, gap, one in zip(terms, gaps, anything, strict=True) if gap and not np.isnan(one)
    }
    marks = [Column(f"{inputs[place].name}[missing]", "gap", source=place) for place in marked if place is not None]
    names = pd.Index([plain(term.name) for term in terms + marks], dtype=object)
    if names.has_duplicates:
        raise ValueError(f"Two terms would be named {shown(names[names.duplicated()][0])}. Rename a column or a level.")
    return replace(schema, columns=terms + marks, filling=learn_filling(sample, anything))


def encode(frame: pd.DataFrame, schema: Schema) -> Array:
    terms = [term for term in schema.columns if term.kind != "gap"]
    return complete(read_values(frame, schema.inputs or [], terms), frame, schema)


def complete(values: Array, frame: pd.DataFrame, schema: Schema) -> Array:
    """The terms that are kept, from `read_values`."""
    width = values.shape[1]
    wanted = schema.kept[schema.kept < width]
    x = filled(values, wanted, schema.filling or {})
    sources = [schema.columns[place].source for place in schema.kept[len(wanted) :]]
    return np.column_stack([x, frame.iloc[:, sources].isna()]) if sources else x


def unmarked_variance(frame: pd.DataFrame, schema: Schema, coef: Array) -> Array:
    """What each row's prediction owes to filled-in cells of which the fit saw none, and so learned nothing."""
    if not schema.inputs:
        return np.zeros(len(frame))
    terms = [term for term in schema.columns if term.kind != "gap"]
    values, slopes = read_values(frame, schema.inputs, terms), schema.widen(coef)[: len(terms)]
    marked = {term.source for term in schema.columns if term.kind == "gap"}
    return variance_of_filling(values, slopes * [term.source not in marked for term in terms], schema.filling or {})


def decode(wide: Array, schema: Schema) -> pd.DataFrame:
    """The table's own columns, from all the terms."""
    decoded = {}
    for place, column in enumerate(schema.inputs or []):
        own = [number for number, term in enumerate(schema.columns) if term.source == place]
        marks = [number for number in own if schema.columns[number].kind == "gap"]
        values = wide[:, [number for number in own if number not in marks]]
        cells = pd.Series(values[:, 0])
        if column.levels:
            codes = np.where(values.max(1) > 0.5, 1 + values.argmax(1), 0)
            cells = pd.Series(column.levels).iloc[codes].reset_index(drop=True)
        decoded[place] = cells.mask(wide[:, marks[0]] > 0.5) if marks else cells
    return pd.DataFrame(decoded)

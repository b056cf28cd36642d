"""Turn the user's dense table into floats, naming the row and column of whatever cannot be turned."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from pandas.api import types

from inlier.models.aliases import Array
from inlier.tables.kinds import AS_FEATURES, modelled_kinds
from inlier.tables.reading.numbers import LARGEST_VALUE, cell_numbers
from inlier.tables.schema import Column, Schema, plain, shown

_LEAST_ROWS_FOR_INFERENCE = 5


class Encoded(NamedTuple):
    x: Any
    index: pd.Index | None = None  # type: ignore[assignment]
    columns: pd.Index | None = None
    """`index` and `columns` are the table's own, if it has them."""
    unseen: Array | None = None
    """The cells whose category the fit never saw. They are missing in `x`."""


class NestedCellError(ValueError, TypeError):
    """A cell holds a list or a dict. scikit-learn's convention for that is a TypeError."""


def cell_name(column: Any, row: Any) -> str:
    return f"Column {shown(plain(column))}, row {shown(plain(row))}"


def refuse_cell(column: pd.Series, bad: Any, problem: str, advice: str = "") -> NoReturn:
    """`problem` may hold {value}."""
    place, more = int(np.argmax(bad)), int(np.sum(bad)) - 1
    others = f" So {'does' if more == 1 else 'do'} {more:,} more." if more else ""
    what = problem.replace("{value}", shown(plain(column.iloc[place])))
    raise ValueError(f"{cell_name(column.name, column.index[place])}, {what}.{others} {advice}".strip())


def _refuse_nested(column: pd.Series) -> None:
    for row, cell in column.items():
        if types.is_list_like(cell):
            raise NestedCellError(
                f"{cell_name(column.name, row)}, holds a {type(cell).__name__}: "
                "each argument must be a string or a number."
            )


def to_numbers(column: pd.Series, missing_ok: bool) -> Array:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {shown(plain(column.name))} needs real numbers.")
    if column.dtype.kind in "mM":
        raise ValueError(
            f"Column {shown(plain(column.name))} holds dates or times. Turn them into numbers, or leave it out."
        )
    if types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    else:
        cells = column.astype(object)
        _refuse_nested(cells)
        values = cell_numbers(cells)
        if (text := np.isnan(values) & cells.notna().to_numpy()).any():
            refuse_cell(column, text, "holds the text {value} where a number is needed")
    if not (np.abs(values) <= LARGEST_VALUE).all():
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            refuse_cell(column, huge, f"holds {{value}}, which is infinite or beyond {LARGEST_VALUE:g}")
        if not missing_ok:
            advice = "This model needs every cell: fill it or drop the row."
            refuse_cell(column, np.isnan(values), "holds no value (NaN)", advice)
    return values


def category_codes(column: pd.Series) -> tuple[Array, Any]:
    try:
        return pd.factorize(column)
    except (TypeError, NotImplementedError):  # NumPy's and Arrow's complaints of a cell that cannot be hashed.
        _refuse_nested(column)
        raise


def categories(column: pd.Series) -> tuple[Array, list[Any]]:
    """Codes, −1 where missing, and the distinct values that they point to."""
    codes, values = category_codes(column)
    return codes, [plain(value) for value in values]


def _count(chosen: Any, weights: Array | None) -> int:
    return int(np.count_nonzero(chosen) if weights is None else weights @ np.asarray(chosen))


def _infer_kind(column: pd.Series, weights: Array | None) -> str:
    if types.is_bool_dtype(column):
        return "binary"
    if types.is_numeric_dtype(column) or column.dtype.kind in "mMc":
        values = to_numbers(column, missing_ok=True)
        # Most columns show a third value at once, which spares a pass over the rest.
        few = len(pd.unique(values[:50])) <= 3 and _count(column.notna(), weights) >= _LEAST_ROWS_FOR_INFERENCE
        return "binary" if few and column.nunique() == 2 else "normal"
    codes, levels = categories(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        numeric = ~np.isnan(cell_numbers(levels))
        if numeric.all() and len(levels) > 2:
            return "normal"
        is_number = np.append(numeric, False)[codes]
        if numeric.sum() > 2 * (~numeric).sum() > 0 and 2 * _count(is_number, weights) > _count(codes >= 0, weights):
            advice = "Correct it, or declare the column's kind categorical."
            refuse_cell(column, (codes >= 0) & ~is_number, "holds the text {value} among numbers", advice)
    return "binary" if len(levels) == 2 else "categorical"


def describe(column: pd.Series, kind: str | None, weights: Array | None = None) -> Column:
    """`weights` say how many cells each of `column` stands for."""
    described = Column(plain(column.name), kind or _infer_kind(column, weights))
    if described.kind in ("binary", "categorical"):
        codes, values = categories(column)
        described.levels = sorted(set(values), key=lambda value: (isinstance(value, str), value))
        if described.kind == "binary" and len(values) > 2:
            refuse_cell(column, codes >= 2, "holds a third value, {value}", "Its kind was given as binary.")
        if kind is None and len(values) >= max(0.9 * _count(codes >= 0, weights), 4 * _LEAST_ROWS_FOR_INFERENCE):
            described.set_aside, described.levels = "nearly every value differs, like an ID or free text", []
    return described


def learn_columns(frame: pd.DataFrame, kinds: Mapping[Any, str] | None) -> list[Column]:
    """With `kinds`, which may be empty, each column's kind is taken from it or inferred. Without, all are normal."""
    if kinds is None:
        return [Column(plain(name)) for name in frame.columns]
    kinds = modelled_kinds(kinds, frame.columns, AS_FEATURES)
    return [describe(column, kinds.get(name)) for name, column in frame.items()]


def encode(frame: pd.DataFrame, columns: list[Column], missing_ok: bool) -> tuple[Array, Array | None]:
    """The columns that are not set aside, as floats, and the cells whose category is unknown."""
    kept = [(place, column) for place, column in enumerate(columns) if not column.set_aside]
    x = np.empty((len(frame), len(kept)), order="F")
    unseen = np.zeros(x.shape, bool, order="F")
    for number, (place, column) in enumerate(kept):
        cells = frame.iloc[:, place]
        if column.levels is None:
            x[:, number] = values = to_numbers(cells, missing_ok)
            if column.kind == "count" and (bad := (values < 0) | (values % 1 > 0)).any():
                refuse_cell(cells, bad, "holds {value}, which is not a count")
        else:
            codes, values_seen = categories(cells)
            known = {level: code for code, level in enumerate(column.levels)}
            x[:, number] = np.array([*(known.get(value, np.nan) for value in values_seen), np.nan])[codes]
            unseen[:, number] = np.isnan(x[:, number]) & (codes >= 0)
    return x, unseen if unseen.any() else None


def set_aside_uninformative(x: Array, columns: list[Column], keep_redundant: bool) -> Array:
    """Mark the empty, constant and repeated columns, and return `x` without them."""
    facts = [(np.fmin.reduce(values), np.fmax.reduce(values), hash(values.tobytes())) for values in x.T]
    kept = mark_uninformative(facts, columns, keep_redundant)
    return x if len(kept) == x.shape[1] else x[:, kept]


def mark_uninformative(facts: list[tuple[float, float, Any]], columns: list[Column], keep_redundant: bool) -> list[int]:
    """`facts` are each encoded column's lowest and highest value and a fingerprint. Returns which of them stay."""
    first_seen: dict[Any, int] = {}
    places = [place for place, column in enumerate(columns) if not column.set_aside]
    for place, (lowest, highest, fingerprint) in zip(places, facts, strict=True):
        column = columns[place]
        if np.isnan(lowest):
            column.set_aside = "empty"
        elif 0 < highest - lowest < 1 / LARGEST_VALUE:
            raise ValueError(f"Column {shown(column.name)} spans less than {1 / LARGEST_VALUE:g}. Rescale it.")
        elif keep_redundant:
            continue
        elif lowest == highest:
            column.set_aside, column.constant = "constant", float(lowest)
        elif (twin := first_seen.setdefault((fingerprint, str(column.levels)), place)) != place:
            column.set_aside, column.twin = f"repeats column {columns[twin].name!r}", twin
    kept = [number for number, place in enumerate(places) if not columns[place].set_aside]
    if not kept:
        raise ValueError("No column is left to model: each is constant, empty or an ID.")
    return kept


def decode(x: Array, schema: Schema) -> pd.DataFrame:
    """Simulated rows over all the table's columns, in the user's own categories."""
    wide = schema.widen(x, twins=True, constants=True)
    decoded = []
    for column, values in zip(schema.columns, wide.T, strict=True):
        levels = None if column.levels is None else pd.Series(column.levels)
        decoded.append(values if levels is None else levels.reindex(values).reset_index(drop=True))
    return pd.DataFrame(dict(enumerate(decoded)))

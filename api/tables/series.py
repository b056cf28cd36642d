"""One series or several, from a Series or a table, and the way back to its rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.wording import argument
from inlier.tables.columnar import as_pandas
from inlier.tables.frames import refuse_dask, refuse_repeated_names
from inlier.tables.named_columns import columns_of
from inlier.tables.schema import shown
from inlier.tables.series_times import read_times

MOST_VALUES, MOST_REGRESSORS = 200_000, 20


class Member(NamedTuple):
    """One series of a panel."""

    name: Any
    column: int
    rows: Array
    """In order of time."""


class Panel(NamedTuple):
    values: pd.DataFrame
    """On the user's index."""
    times: pd.Index
    groups: pd.Index | None
    regressors: pd.DataFrame
    is_table: bool
    """Whether the answers are tables, with a column for each series."""

    @classmethod
    def read(cls, data: Any, time: Any, value: Any, group: Any, regressors: Any) -> "Panel":
        refuse_dask(data := as_pandas(data))
        if is_table := isinstance(data, pd.DataFrame) or np.ndim(data) == 2:
            table = pd.DataFrame(data)
        elif np.ndim(data) != 1:
            raise TypeError(f"A series must be a pandas Series, a DataFrame or a list of numbers, not {shown(data)}.")
        elif not (time is None and value is None and group is None):
            raise ValueError(
                "time, value and group name the columns of a DataFrame. A Series has its times in its index."
            )
        else:
            table = pd.Series(data).to_frame()
        refuse_repeated_names(table.columns)
        if time is None and len(dated := table.select_dtypes(["datetime", "datetimetz"]).columns) == 1 and is_table:
            time = dated[0]
        named = [name for name in (time, group) if name is not None]
        if not is_table and isinstance(regressors, list | tuple):  # With no columns to name, these are values.
            regressors = np.asarray(regressors)
        known = _regressors(table, regressors)
        if isinstance(regressors, str | list | tuple):
            named += list(known.columns)
        if value is not None and str(value) in map(str, named):
            raise ValueError(f"The column {shown(value)} cannot be the value and also the time, group or a regressor.")
        others = table.loc[:, ~table.columns.map(str).isin(list(map(str, named)))]
        values = others if value is None else _column(table, value).to_frame()
        if values.empty:
            raise ValueError("The series has no values.")
        if group is not None and values.shape[1] > 1:
            raise ValueError(f"With groups, give {argument('value')}: one of {shown(list(values.columns))}.")
        values = _numbers_in(values)
        groups = None if group is None else pd.Index(_column(table, group))
        times = _index_times(table.index, groups) if time is None else read_times(pd.Index(_column(table, time)))
        has_value = values.notna().any(axis=1).to_numpy()
        for what, labels in ("time", times), ("group", groups):
            if labels is not None and (lacking := has_value & labels.isna()).any():
                row = lacking.argmax()
                cell = _column(table, time).iloc[row] if what == "time" and time is not None else None
                cause = f"no {what}" if pd.isna(cell) else f"its time, {shown(cell)}, is no date or number"
                raise ValueError(f"Row {table.index[row]} has a value, but {cause}.")
        _require_complete(known[has_value])
        return cls(values, times, groups, known, is_table and value is None and group is None)

    @property
    def is_several(self) -> bool:
        return self.is_table or self.groups is not None

    def members(self) -> list[Member]:
        placed = np.flatnonzero(self.times.notna())
        placed = placed[self.times[placed].argsort(kind="stable")]
        if self.groups is None:
            members = [Member(name, column, placed) for column, name in enumerate(self.values.columns)]
        else:
            codes, names = pd.factorize(self.groups)
            rows = pd.Series(placed).groupby(codes[placed])
            members = [Member(names[code], 0, own.to_numpy()) for code, own in rows if code >= 0]
        for member in members:
            if len(member.rows) > MOST_VALUES:
                raise ValueError(
                    f"{self.title(member)} has {len(member.rows):,} rows, and the most is {MOST_VALUES:,}."
                )
            if (again := self.times[member.rows].duplicated()).any():
                later, earlier = member.rows[again.argmax()], member.rows[again.argmax() - 1]
                twice, index = f"has the time {written(self.times[later])} twice", self.values.index
                where = "" if self.times.equals(index) else f", in rows {index[earlier]} and {index[later]}"
                apart = f", or tell several series apart by {argument('group')}" if self.groups is None else ""
                raise ValueError(f"{self.title(member)} {twice}{where}. Keep one value a time{apart}.")
        return members

    def title(self, member: Member) -> str:
        return f"The series {shown(member.name)}" if self.is_several else "The series"

    def later(self, member: Member, regressors: Any, times: pd.Index) -> Array:
        """The regressors at a forecast's times. Rows that do not say their time are taken in order."""
        names = list(self.regressors.columns)
        if not names:
            if regressors is not None:
                raise ValueError("The fit has no regressors.")
            return np.empty((len(times), 0))
        if regressors is None:
            raise ValueError(f"The fit has the regressors {shown(names)}; pass their later values.")
        table = pd.DataFrame(regressors)
        if self.groups is not None and self.groups.name in table:
            table = table[table[self.groups.name] == member.name]
        has_column = times.name is not None and times.name in table
        given = read_times(pd.Index(table[times.name]) if has_column else table.index.get_level_values(-1))
        is_dated = not any(map(pd.api.types.is_numeric_dtype, (given, times))) and given.notna().any()
        if is_dated or (has_column and pd.api.types.is_integer_dtype(times)):
            step = times.get_indexer(given)
            if len(wrong := times[np.bincount(step[step >= 0], minlength=len(times)) != 1]):
                raise ValueError(f"{self.title(member)} needs exactly one row of regressors for {written(wrong[0])}.")
            table = table.iloc[step.argsort()[-len(times) :]]
        elif len(table) != len(times):
            raise ValueError(f"{self.title(member)} needs regressors for {len(times):,} steps, not {len(table):,}.")
        known = _numbers_in(columns_of(table, names))
        _require_complete(known)
        return known.to_numpy()

    def on_rows(self, members: list[Member], answers: list[Array], elsewhere: Any = np.nan) -> Any:
        """The members' answers, in the shape of the user's values."""
        cells = np.full(self.values.shape, elsewhere, float)
        for member, answer in zip(members, answers, strict=True):
            cells[member.rows, member.column] = answer
        table = pd.DataFrame(cells, self.values.index, self.values.columns)
        return table if self.is_table else table.iloc[:, 0].rename(table.columns[0] or None)


def written(time: Any) -> str:
    return str(time).removesuffix(" 00:00:00")


def _numbers_in(table: pd.DataFrame) -> pd.DataFrame:
    columns = []
    for name, column in table.items():
        numbers = (
            pd.Series(np.nan, column.index)
            if column.dtype.kind in "mMc"
            else pd.to_numeric(column.astype(object), errors="coerce")
        )
        columns.append(numbers.to_numpy(float, na_value=np.nan))
        if (bad := column.notna().to_numpy() & ~(np.abs(columns[-1]) < 1e100)).any():
            where = f"Row {table.index[bad.argmax()]}" + (f" of the column {shown(name)}" if name != 0 else "")
            raise ValueError(f"{where} holds {shown(column.iloc[bad.argmax()])}, which is no usable number.")
    return pd.DataFrame(np.reshape(columns, table.shape[::-1]).T, table.index, table.columns)


def _require_complete(regressors: pd.DataFrame) -> None:
    for name, column in regressors.items():
        if column.isna().any():
            raise ValueError(f"The regressor {shown(name)} is missing in row {column.index[column.isna().argmax()]}.")


def _column(table: pd.DataFrame, name: Any) -> pd.Series:
    return columns_of(table, [str(name)]).iloc[:, 0].rename(name)


def _regressors(table: pd.DataFrame, given: Any) -> pd.DataFrame:
    if isinstance(given, str | list | tuple):
        known = columns_of(table, list(map(str, [given] if isinstance(given, str) else given)))
    else:
        known = pd.DataFrame(given, index=table.index if given is None else None)
        if isinstance(given, pd.DataFrame | pd.Series) and not known.index.equals(table.index):
            raise ValueError("The regressors must have the index of the series.")
        if len(known) != len(table):
            raise ValueError(f"The regressors have {len(known):,} rows, and the series has {len(table):,}.")
    if known.shape[1] > MOST_REGRESSORS:
        raise ValueError(f"There are {known.shape[1]} regressors, and the most is {MOST_REGRESSORS}.")
    refuse_repeated_names(known.columns)
    return _numbers_in(known.set_axis(table.index).rename(columns=str))


def _index_times(index: pd.Index, groups: pd.Index | None) -> pd.Index:
    """Dates are times. So are numbers that rise, as years do; unnamed ones that do not are labels."""
    if isinstance(index, pd.MultiIndex):
        raise ValueError("The index has several levels. Call reset_index(), and name the time, value and group.")
    times, series = read_times(index), np.zeros(len(index)) if groups is None else pd.factorize(groups)[0]
    if pd.api.types.is_numeric_dtype(times):
        if groups is None and times.is_monotonic_increasing and times.is_unique:
            return times
        if index.name is not None and (pd.Series(times.to_numpy(float)).groupby(series).diff() <= 0).any():
            raise ValueError(
                f"The index {shown(index.name)} repeats or falls. If it holds the times, call reset_index() and name "
                "it as the time. If the rows are in order, call reset_index(drop=True)."
            )
    elif times.notna().mean() > 0.5:
        return times
    return pd.Index(pd.Series(series).groupby(series).cumcount())

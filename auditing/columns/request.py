"""What an audit is asked to do, checked against the table before any work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from inlier.models.wording import argument
from inlier.tables.kinds import known_kind
from inlier.tables.schema import first_few, plain, shown

LIMITS = {"rows": 1_000_000, "columns": 500, "cells": 20_000_000}
LEAST_ROWS = 5


@dataclass(frozen=True)
class AuditRequest:
    label: Any = None
    ignore: list[Any] = field(default_factory=list)
    key: list[Any] = field(default_factory=list)
    group: Any = None
    time: Any = None
    kinds: dict[Any, str] = field(default_factory=dict)
    moved: list[Any] = field(default_factory=list)
    """As `Table.moved`."""
    forests: bool = True
    """Whether to predict the categories, which is most of an audit's cost."""

    @classmethod
    def of(
        cls, columns: pd.Index, label: Any, ignore: Any, key: Any, group: Any, time: Any, kinds: Any
    ) -> "AuditRequest":
        if not isinstance(kinds := {} if kinds is None else kinds, Mapping):
            raise ValueError(f"kinds must map names of columns to their kinds, and not be a {type(kinds).__name__}.")
        single = {"label": label, "group": group, "time": time}
        several = {"ignore": _listed(ignore, columns), "key": _listed(key, columns), "kinds": list(kinds)}
        for role, names in ({role: [name] for role, name in single.items() if name is not None} | several).items():
            for name in names:
                _require_column(role, name, columns)
        for role, names in ("key", several["key"]), ("group", [group]), ("time", [time]):
            if label is not None and label in names:
                raise ValueError(f"{argument(role)} names {shown(plain(label))}, which is the label.")
        if label is not None and label in several["ignore"]:
            raise ValueError(f"The column {shown(plain(label))} cannot be the label and also ignored.")
        if group is not None and group == time:
            raise ValueError(
                f"{argument('group')} and {argument('time')} must differ, and both name {shown(plain(group))}."
            )
        known = {name: known_kind(kind, plain(name)) for name, kind in kinds.items() if name != label}
        return cls(label, several["ignore"], list(dict.fromkeys(several["key"])), group, time, known)

    @property
    def roles(self) -> list[Any]:
        return [name for name in (self.label, self.group, self.time, *self.key) if name is not None]


def _listed(names: Any, columns: pd.Index) -> list[Any]:
    is_one_tuple = isinstance(names, tuple) and isinstance(columns, pd.MultiIndex) and len(names) == columns.nlevels
    if is_one_tuple and names in columns:
        return [names]
    return list(names) if pd.api.types.is_list_like(names) else [] if names is None else [names]


def _require_column(role: str, name: Any, columns: pd.Index) -> None:
    if not pd.api.types.is_hashable(name):
        raise ValueError(f"{role} must be the name of a column of the table, not a {type(name).__name__}.")
    if name not in columns:
        missing, known = shown(plain(name)), first_few(columns, 8)
        raise ValueError(f"{argument(role)} names the column {missing}, which the table lacks. It has {known}.")


def refuse_size(rows: int, columns: int, what: str = "table", least_rows: int = LEAST_ROWS) -> None:
    if rows < least_rows:
        raise ValueError(f"Too few rows: the {what} has {rows}, and an audit needs at least {least_rows}.")
    for unit, size in {"rows": rows, "columns": columns, "cells": rows * columns}.items():
        if size > LIMITS[unit]:
            raise ValueError(f"The {what} has {size:,} {unit}, and an audit's limit is {LIMITS[unit]:,}. Audit a part.")

"""Read every column of a table: its kind and its field, or the reason to leave it out."""

from collections.abc import Container
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.columns.codes import is_a_code
from inlier.auditing.columns.fields import field_of, reading_notes
from inlier.auditing.columns.kinds import code_or_identifier, infer_kind
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import WITHHELD
from inlier.auditing.predictors.rows import MOST_CATEGORIES
from inlier.auditing.rules.repeats import distinct_rows
from inlier.models.aliases import Array
from inlier.models.wording import argument
from inlier.tables.schema import plain, shown

_NO_RULE = {"identifier": "an ID or a name, and no rule was found for it", "text": "free text", "label": ""}
_ROWS_FOR_CODES = 5_000


class ReadColumns(NamedTuple):
    table: Table
    key: list[Field]
    kinds: dict[Any, str]
    left_out: dict[Any, str]
    notes: list[str]

    def set_aside(self, order: pd.Index, judged: Container[Any] = ()) -> dict[Any, str]:
        """Once all has been judged: the columns that nothing has, each with the reason."""
        unjudged = (column for column in self.table.fields.values() if column.name not in judged)
        reasons = self.left_out | {
            column.name: _NO_RULE.get(column.kind, f"more than {MOST_CATEGORIES:,} categories, or most values differ")
            for column in unjudged
        }
        return {name: reasons[name] for name in order if reasons.get(name)}


def cells_of(column: pd.Series, request: AuditRequest) -> DistinctCells:
    numbers = column.dt.total_seconds() if column.dtype.kind == "m" else column
    return DistinctCells(numbers, request.kinds.get(column.name) in ("category", "code"))


def kind_of(cells: DistinctCells, request: AuditRequest) -> str:
    if cells.name in request.kinds:
        return request.kinds[cells.name]
    if request.label is not None and cells.name == request.label:
        return "label"
    kind = infer_kind(cells)
    names_rows = request.key == [cells.name] or (request.group is not None and cells.name == request.group)
    is_time = request.time is not None and cells.name == request.time
    if is_time and kind not in ("date", "clock") and np.isfinite(cells.numbers).mean() > 0.5:
        return kind if kind in ("count", "quantity") else "quantity"
    return "identifier" if names_rows and kind != "date" and not is_time else kind


def _reason_to_leave_out(cells: DistinctCells) -> str | None:
    if not len(cells.distinct):
        return "empty"
    if cells.dtype.kind == "c":
        return "complex numbers"
    if cells.dtype.kind == "f" and not np.isfinite(cells.numbers).any():
        return "no finite numbers"
    return "constant" if len(cells.distinct) == 1 else None


def _numbered(table: pd.DataFrame, fields: dict[Any, Field], request: AuditRequest, rows: Array) -> dict[Any, Field]:
    """The columns that seemed to be counts until they were seen beside the others."""
    others = [column for column in fields.values() if column.kind != "identifier" and not column.is_withheld]
    found = {}
    for column in others:
        is_open = column.name not in (*request.kinds, request.time)
        if is_open and column.kind in ("count", "levels") and is_a_code(column, others, rows):
            cells = cells_of(table[column.name], request)
            found[column.name] = field_of(cells, code_or_identifier(cells))
    return found


def numeric_codes(table: pd.DataFrame, request: AuditRequest) -> dict[Any, str]:
    """The kinds of the numeric columns that name things, which `kind_of` cannot tell from one column alone."""
    some = table.iloc[:_ROWS_FOR_CODES].drop(columns=[*request.ignore, *request.roles], errors="ignore")
    kinds = read_columns(some, AuditRequest(), np.ones(len(some), bool), 0).kinds
    return {name: kind for name, kind in kinds.items() if kind in ("code", "identifier") and name not in request.kinds}


def read_columns(table: pd.DataFrame, request: AuditRequest, learned: Array, start: int) -> ReadColumns:
    fields, left_out, notes, first_with = dict[Any, Field](), dict[Any, str](), list[str](), dict[int, Any]()
    for name, column in table.items():
        has_role = name in request.roles
        if name in request.ignore and not has_role:
            left_out[name] = "ignored, as asked"
            continue
        cells = cells_of(column, request)
        reason = _reason_to_leave_out(cells)
        if reason == "empty" and has_role:
            raise ValueError(f"The column {shown(plain(name))} is empty, so it cannot be the key, group or time.")
        distinct = cells.distinct
        values = tuple(map(str, distinct)) if distinct.dtype == object else distinct.astype(complex).tobytes()
        content = hash((cells.codes.tobytes(), values))
        if not reason and name != request.label and first_with.setdefault(content, name) != name:
            reason = f"repeats {first_with[content]}"
        if reason and not has_role:
            left_out[name] = reason
            continue
        usual = cells if learned.all() else cells_of(column[learned], request)
        fields[name] = field_of(cells, kind_of(usual if len(usual.distinct) > 1 else cells, request))
        if name in request.ignore:
            left_out[name], fields[name] = "ignored, as asked", replace(fields[name], is_withheld=True)
        else:
            notes += reading_notes(cells, fields[name].kind)
    fields |= _numbered(table, fields, request, np.flatnonzero(learned))
    group, time = (None if name is None else fields[name] for name in (request.group, request.time))
    if time and time.numbers is None:
        example = WITHHELD if time.is_withheld else shown(plain(time.levels[0]))
        raise ValueError(
            f"{argument('time')} names {shown(plain(request.time))}, which holds no dates or numbers but such as "
            f"{example}."
        )
    key, judged = (
        [fields[name] for name in request.key],
        {name: fields[name] for name in fields if name not in left_out},
    )
    distinct = distinct_rows([column for column in judged.values() if column not in key], len(table))
    kinds = {name: column.kind for name, column in fields.items() if column.kind != "label"}
    read = Table(judged, learned, distinct, start, group, time, frozenset(request.moved))
    return ReadColumns(read, key, kinds, left_out, notes)

"""Read every column of a table: its kind and its field, or the reason to leave it out."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.cells.row_model import MOST_CATEGORIES
from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.columns.fields import enter_plain_faults, field_of
from inlier.auditing.columns.kinds import infer_kind
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.ledger import WITHHELD, Field, Ledger
from inlier.models.aliases import Array
from inlier.models.wording import argument
from inlier.tables.schema import plain, shown

_NO_RULE = {"identifier": "an ID or a name, and no rule was found for it", "text": "free text", "label": ""}


class ReadColumns(NamedTuple):
    ledger: Ledger
    key: list[Field]
    kinds: dict[Any, str]
    left_out: dict[Any, str]

    def set_aside(self, order: pd.Index) -> dict[Any, str]:
        """Once all has been judged: the columns that nothing has, each with the reason."""
        unjudged = (column for column in self.ledger.fields if column not in self.ledger.cell_flags)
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


def read_columns(table: pd.DataFrame, request: AuditRequest, learned: Array) -> ReadColumns:
    read, first_with = ReadColumns(Ledger([], learned), [], {}, {}), dict[int, Any]()
    ledger, fields = read.ledger, {}
    for name, column in table.items():
        has_role = name in request.roles
        if name in request.ignore and not has_role:
            read.left_out[name] = "ignored, as asked"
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
            read.left_out[name] = reason
            continue
        usual = cells if learned.all() else cells_of(column[learned], request)
        fields[name] = field = field_of(cells, kind_of(usual if len(usual.distinct) > 1 else cells, request))
        if field.kind != "label":
            read.kinds[name] = field.kind
        if name in request.ignore:
            read.left_out[name], field.is_withheld = "ignored, as asked", True
        else:
            ledger.fields.append(field)
            enter_plain_faults(ledger, field, cells)
    ledger.moved = {fields[name] for name in request.moved if name in fields}
    read.key.extend(fields[name] for name in request.key)
    ledger.group, ledger.time = (None if name is None else fields[name] for name in (request.group, request.time))
    if ledger.time and ledger.time.numbers is None:
        example = WITHHELD if ledger.time.is_withheld else shown(plain(ledger.time.levels[0]))
        raise ValueError(
            f"{argument('time')} names {shown(plain(request.time))}, which holds no dates or numbers but such as "
            f"{example}."
        )
    return read

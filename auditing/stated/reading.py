"""Read the columns that stated rules name, as those rules need them, and refuse a rule that they cannot serve."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.columns.fields import field_of
from inlier.auditing.columns.reading import cells_of, kind_of
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.table import MEASURES, Field
from inlier.auditing.core.words import said
from inlier.auditing.rules.arithmetic import Equation
from inlier.auditing.rules.dates import DatePart
from inlier.auditing.rules.order import Order, Rising
from inlier.auditing.stated.parsing import on_line
from inlier.auditing.stated.rules import Day, Listed, Relation, Stated, Sum, TimeOfDay, WrittenTable, lone_column
from inlier.models.aliases import Array

_HOLDS = {"date": "dates, which a rule writes as 2024-01-31", "clock": "times of day, which a rule writes as 14:05"}
_KIND_OF_TERM = {Day: "date", TimeOfDay: "clock"}


class StatedColumns:
    def __init__(self, rules: list[Stated], columns: dict[Any, pd.Series], request: AuditRequest, start: int) -> None:
        """`columns` have `start` rows of a reference first."""
        lists = [one.rule for one in rules if isinstance(one.rule, Listed)]
        self.implied = {
            one.column: "category" for one in lists if "NA" in one.values and columns[one.column].dtype.kind == "O"
        }
        """The kinds that the other checks should take, where the rules know better than the cells."""
        self._columns, self._start = columns, start
        self._request = replace(request, kinds=self.implied | request.kinds)
        cells = {name: self._cells(column) for name, column in columns.items()}
        inferred = {name: kind_of(one, self._request) if len(one.distinct) else "text" for name, one in cells.items()}
        self._numeric = dict[Any, str]()
        # What a column is compared with tells the most, so those rules come first.
        for stated in sorted(rules, key=lambda one: len(one.columns)):
            with on_line(stated.line, stated.words):
                if ignored := [name for name in stated.columns if name in request.ignore]:
                    raise ValueError(f"{said(ignored[0])} is ignored, and a finding would show its cells")
                for name, wanted in _wanted(stated).items():
                    kind = self._numeric.setdefault(name, _numeric_kind(cells[name], inferred[name], wanted))
                    if wanted and _HOLDS.get(kind) != _HOLDS.get(wanted):
                        raise ValueError(f"{said(name)} holds {_HOLDS.get(kind, 'numbers')}")
                    has_words = np.isnan(cells[name].numbers).any() or cells[name].dtype == "category"
                    if has_words and inferred[name] in ("category", "code", "identifier", "text"):
                        self.implied[name] = kind
                if all(len(cells[name].distinct) for name in stated.columns):
                    self._require_like_sides(stated)
        self.implied.pop(request.label, None)
        self._kinds = inferred | self._numeric
        self._bounded = {one.columns[0] for one in rules if isinstance(one.rule, Relation) and len(one.columns) == 1}
        self.table = self._table(cells)

    def _cells(self, column: pd.Series) -> DistinctCells:
        is_short = str(column.dtype).lower() == "float32"  # Its 0.1 would be above the rule's.
        return cells_of(column.astype(str).astype(float) if is_short else column, self._request)

    def _require_like_sides(self, stated: Stated) -> None:
        """A date less a date is a number of days, and a date plus a number is a date."""

        def held(side: Sum) -> set[str]:
            net = dict.fromkeys(_HOLDS, 0.0)
            for term in side:
                kind = self._numeric[term.times[0]] if term.times else _KIND_OF_TERM.get(type(term))  # type: ignore[arg-type]
                if kind in net:
                    net[kind] += term.factor if term.times else 1
            return {kind for kind in net if net[kind]}

        if isinstance(stated.rule, Relation) and len({frozenset(held(side)) for side in stated.rule.sides}) > 1:
            kinds = (f"{said(name)} holds {_HOLDS.get(self._numeric[name], 'numbers')}" for name in stated.columns)
            raise ValueError(f"it compares unlike things: {'; '.join(kinds)}")

    def _table(self, cells: dict[Any, DistinctCells]) -> WrittenTable:
        fields = {name: self._field(one) for name, one in cells.items()}
        rows = np.arange(max(map(len, self._columns.values()), default=0))
        learned = rows < self._start if self._start else rows >= 0
        return WrittenTable(fields, learned, rows >= 0, self._start, cells=cells)

    def _field(self, cells: DistinctCells) -> Field:
        kind = self._kinds[cells.name]
        if cells.name in self._numeric and not _holds(cells, kind):
            return Field(cells.name, kind, cells.codes, cells.distinct, np.full(len(cells.codes), np.nan))
        column = field_of(cells, kind if len(cells.distinct) else "text")
        if kind == "date" and cells.name in self._bounded:  # Elsewhere the year 9999 is "no end", and is left out.
            return replace(column, numbers=np.append(cells.dates.numbers, np.nan)[cells.codes])
        return column

    def changed(self, changes: dict[Any, tuple[Array, Array]]) -> WrittenTable:
        """The table with these values in these rows of the user's own."""
        cells = dict(self.table.cells)
        for name, (rows, values) in changes.items():
            if len(rows):
                column = self._columns[name]
                written = np.append(cells[name].distinct.astype(object), np.array(None))[cells[name].codes]
                written[self._start + rows] = values
                cells[name] = self._cells(pd.Series(written, name=column.name, dtype=object).infer_objects())
        return self._table(cells)


def _wanted(stated: Stated) -> dict[Any, str]:
    """The columns that must have numbers, dates or times of day, and which of these, if the rule says."""
    match stated.rule:
        case Relation(sides) if len(stated.columns) == 1 and any(map(lone_column, sides)):
            kinds = [_KIND_OF_TERM[type(term)] for side in sides for term in side if isinstance(term, Day | TimeOfDay)]
            return {stated.columns[0]: [*kinds, "quantity"][0]}
        case DatePart(column, _, date):
            return {column: "quantity", date: "date"}
        case Relation() | Equation() | Order():
            return dict.fromkeys(stated.columns, "")
        case Rising():
            return {stated.rule.column: "", stated.rule.time: ""}
    return {}


def _holds(cells: DistinctCells, kind: str) -> bool:
    if not len(cells.distinct):
        return False
    numbers = cells.dates.numbers if kind == "date" else cells.clock_times.numbers if kind == "clock" else cells.numbers
    return bool(np.isfinite(numbers).any())


def _numeric_kind(cells: DistinctCells, inferred: str, wanted: str) -> str:
    if not len(cells.distinct):
        return wanted or "quantity"
    has_numbers = _holds(cells, "quantity")
    if inferred in _HOLDS and not (wanted == "quantity" and has_numbers):
        return inferred
    if has_numbers and (wanted not in _HOLDS or cells.share(np.isfinite(cells.numbers)) > 0.5):
        return inferred if inferred in MEASURES else "quantity"
    if kind := next((kind for kind in _HOLDS if wanted in ("", kind) and _holds(cells, kind)), None):
        return kind
    raise ValueError(f"{said(cells.name)} holds text, and only numbers, dates and times can be compared or added")

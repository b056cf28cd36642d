"""Which record an earlier line is about: the one with its row's cells or its key, and never with its row's number."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.review.carrying import Line
from inlier.auditing.review.fingerprints import Fingerprint, cell_hashes, plain_name
from inlier.auditing.review.locating import Locator, as_shown, plain_key
from inlier.models.aliases import Array
from inlier.tables.reading.numbers import cell_numbers

_WRAP = 2**64
_KNOWN_BY_VALUE = ("new category", "stuck column", "capped column", "changed shares")


class Place(NamedTuple):
    """What a finding is about, whether or not this audit raises it."""

    kind: str
    """A label counts as a cell."""
    column: Any
    position: int
    """−1 for a whole column."""
    change: tuple[str, ...] = ()
    """Which of a whole column's findings."""


def place_in_this_audit(finding: Any) -> Place:
    return _place(finding, finding.column, finding.position)


def _place(line: Any, column: Any, position: int) -> Place:
    if line.kind != "column":
        return Place("cell" if line.kind == "label" else line.kind, column, position)
    source = as_shown(line.source).strip().casefold()
    value = plain_key(line.value).removesuffix(".0") if source in _KNOWN_BY_VALUE else ""
    return Place("column", column, -1, (source, value))


class Recogniser:
    def __init__(self, table: pd.DataFrame, key: Sequence[Any], findings: list[Any]) -> None:
        self._locator = Locator(table)
        self._raised = {place_in_this_audit(one): one for one in findings}
        self._names = {plain_name(name): name for name in table.columns}
        self._by_key: dict[str, set[int]] = defaultdict(set)
        if key:
            names_one_row = (~table[list(key)].astype(str).duplicated(keep=False)).to_numpy()
            names_one_row = names_one_row & table[list(key)].notna().all(axis=1).to_numpy()
            for one in findings:
                if one.position >= 0 and names_one_row[one.position]:
                    self._by_key[plain_key(getattr(one, "key", None))].add(one.position)

    def places(self, lines: list[Line]) -> list[Place | None]:
        """For each line its place, or None where that is not sure. No two lines get the same."""
        corrected = _corrected_rows(lines)
        options = [self._options(line, corrected) for line in lines]
        found: list[Place | None] = [None] * len(lines)
        taken = set()
        # Of equal rows, each line gets its own before any gets another. A decision goes before a line without one.
        order = sorted(range(len(lines)), key=lambda at: not lines[at].decision)
        for is_first_round in (True, False):
            for at in (at for at in order if found[at] is None):
                own, others = options[at]
                candidates = [own] if is_first_round else others
                found[at] = next((place for place in candidates if place and place not in taken), None)
                taken.add(found[at])
        return found

    def _options(self, line: Line, corrected: dict[int, int]) -> tuple[Place | None, Any]:
        """The line's own place; and, lazily, those of equal rows that may take over."""
        mark, changes_the_table = line.mark, line.decision not in ("", "keep")
        if line.kind == "column":
            return self._whole_column(line, changes_the_table), ()
        copies = self._locator.copies(mark, line.key)
        if mark.ignored and len(copies) and not self._is_same_record(line, copies):
            return None, ()
        if changes_the_table:  # With fewer copies than were audited, the decision has been applied.
            return self._at(line, copies[mark.copy]) if len(copies) > mark.copy + mark.later else None, ()
        if not len(copies) and mark.row in corrected:
            copies = self._locator.copies(mark._replace(row=corrected[mark.row]), line.key)
            if len(copies) != mark.copy + mark.later + 1:  # Another record has come to look the same.
                copies = copies[:0]
        if not len(copies):
            by_key = self._by_key.get(plain_key(line.key), ()) if mark.cell and plain_key(line.key) else ()
            return self._at(line, min(by_key)) if len(by_key) == 1 else None, ()
        own = self._at(line, copies[mark.copy]) if mark.copy < len(copies) else None
        if len(copies) > mark.copy + mark.later:
            return own, ()
        # Some of the equal rows have gone, and the rest have moved up.
        earlier = (self._at(line, at) for at in copies[: mark.copy + 1][::-1])
        return own, (place for place in earlier if place in self._raised)

    def _is_same_record(self, line: Line, copies: Array) -> bool:
        """Among rows that differ only in ignored columns, it is sure only while none has gone and it has not moved."""
        mark = line.mark
        if len(copies) <= mark.copy + mark.later:
            return False
        if (line.kind, line.decision) == ("duplicate", "keep"):  # This says that both are records, in any order.
            return True
        return copies[mark.copy] == mark.position or not self._locator.differ_in_ignored(mark, copies)

    def _at(self, line: Line, position: int) -> Place | None:
        """None if the line's cell is not in that row."""
        try:
            column = self._locator.column(line.mark, line.column, position) if line.kind in ("cell", "label") else None
        except LookupError:
            return None
        return _place(line, column, int(position))

    def _whole_column(self, line: Line, changes_the_table: bool) -> Place | None:
        try:
            return _place(line, self._locator.column(line.mark, line.column, None), -1)
        except LookupError:
            place = _place(line, self._names.get(plain_name(as_shown(line.column))), -1)
        # Other cells can show the same new category, gap or factor. That a column has changed says too little.
        if changes_the_table or place not in self._raised or place.change[0] == "changed column":
            return None
        if place.change[0] == "moved column":  # A kept move covers one that goes the same way, and little further.
            kept, now = cell_numbers(np.array([line.value, self._raised[place].value], object))
            return place if kept * now > 0 and abs(now) <= 1.5 * abs(kept) else None
        is_other_factor = place.change[0] == "units" and as_shown(line.expected) != self._raised[place].expected
        return None if is_other_factor else place


def _corrected_rows(lines: list[Line]) -> dict[int, int]:
    """By a row's hash, the one that it has once the decisions on its cells are applied."""
    by_column: dict[str, dict[Fingerprint, Any]] = defaultdict(dict)
    for line in lines:
        if line.decision in ("blank", "replace") and line.mark.cell:
            cell = Fingerprint(line.mark.row, line.mark.cell, 0, 0)
            by_column[as_shown(line.column)][cell] = line.expected if line.decision == "replace" else np.nan
    rows: dict[int, int] = {}
    for name, values in by_column.items():
        hashes = cell_hashes(pd.Series(list(values.values()), dtype=object, name=name))
        for mark, new in zip(values, hashes.tolist(), strict=True):
            rows[mark.row] = (rows.get(mark.row, mark.row) - mark.cell + new) % _WRAP
    return rows

"""What the decisions mean: from findings to the cells that change and the rows that go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.review.decisions import refusal
from inlier.review.fingerprints import Fingerprint
from inlier.review.locating import Locator, as_shown
from inlier.review.replacements import Replacer
from inlier.tables.reading.errors import quoted

LOG_COLUMNS = ["row", "key", "column", "old", "new", "reason"]


class Change(NamedTuple):
    """Of one cell; or, where `column` is None, of a row that is dropped."""

    column: Any
    old: Any
    new: Any
    finding: Any


class Changes(NamedTuple):
    cells: dict[Any, dict[int, Change]]
    """By column, and then by the row's position."""
    dropped: dict[int, Change]

    def of(self, column: Any) -> tuple[Array, list[Any]]:
        """The positions that change, and their new values: None for a blank."""
        changed = self.cells.get(column, {})
        return np.array(list(changed), int), [change.new for change in changed.values()]

    def kept(self, length: int) -> Array:
        return np.delete(np.arange(length), list(self.dropped))

    def log(self, index: pd.Index) -> pd.DataFrame:
        """In the table's order."""
        places = [at for part in (*self.cells.values(), self.dropped) for at in part]
        lines = [
            (getattr(one.finding, "key", None), one.column, one.old, one.new, one.finding.reason)
            for part in (*self.cells.values(), self.dropped)
            for one in part.values()
        ]
        log = pd.DataFrame(lines, columns=LOG_COLUMNS[1:], dtype=object)
        log.insert(0, "row", index.to_flat_index()[places].array)
        return log.iloc[np.argsort(places, kind="stable")].reset_index(drop=True)


def plan_changes(
    table: pd.DataFrame, findings: pd.DataFrame, stored: Callable[[Any], pd.Series], decimal: str | None = None
) -> Changes:
    """`table` is as the audit saw it. `stored` gives a column as it is kept, which in a CSV file is text."""
    decided = list(findings[findings["decision"] != ""].itertuples())
    _require_sense(decided)
    acting = [finding for finding in decided if finding.decision != "keep"]
    has_key = "key" in findings and bool(findings["key"].notna().any())
    stored = cache(stored)
    replacer = cache(lambda name: Replacer(stored(name), decimal))
    changes = Changes({}, {})
    for finding, position, name in _located(table, acting, has_key):
        if finding.decision == "drop":
            changes.dropped.setdefault(position, Change(None, None, None, finding))
            continue
        with _naming(finding, name):
            if finding.kind != "column":
                places, olds = [position], [stored(name).iloc[position]]
                news = [replacer(name).value(finding.expected, olds[0]) if finding.decision == "replace" else None]
            else:
                rows, news = _whole_column(finding, replacer(name))
                places, olds = rows.tolist(), stored(name).iloc[rows].tolist()
        changed = changes.cells.setdefault(name, {})
        for at, old, new in zip(places, olds, news, strict=True):
            change = Change(name, old, new, finding)
            if (other := changed.setdefault(at, change)) is not change:
                changed[at] = _settled(other, change)
    return _finished(changes, table)


def _whole_column(finding: Any, replacer: Replacer) -> tuple[Array, list[Any]]:
    if _source(finding) == "units":
        return replacer.converted(finding.expected)
    at = replacer.rows_of(finding.value)
    return at, [replacer.value(finding.expected)] * len(at)


def _source(finding: Any) -> str:
    return as_shown(finding.source).strip().casefold()


def _require_sense(decided: list[Any]) -> None:
    """All that can be told without the table, as it must be of `keep`."""
    seen: dict[tuple[Any, ...], Any] = {}
    for finding in decided:
        kind, decision = finding.kind, finding.decision
        if kind == "column" and decision != "keep":
            if _source(finding) not in ("units", "new category"):
                problem = "only keep applies to a whole column, unless the source is units or new category"
                raise refusal(finding.Index, problem)
            if decision != "replace":
                raise refusal(finding.Index, f"{decision} does not apply to a whole column; write keep or replace")
        if kind in ("row", "duplicate") and decision not in ("keep", "drop"):
            raise refusal(finding.Index, f"{decision} needs a cell, and this is a whole row; write keep or drop")
        if decision == "replace" and finding.expected is None:
            raise refusal(finding.Index, "replace needs the new value, and 'expected' is empty")
        # A column's findings share one fingerprint.
        about = (as_shown(finding.column), _source(finding), as_shown(finding.value)) if kind == "column" else ()
        first = seen.setdefault((finding.fingerprint, kind.replace("label", "cell"), *about), finding)
        if first.decision != decision:
            raise _contradiction(first, finding, f"one says {first.decision} and the other {decision}, of one finding")


def _located(table: pd.DataFrame, acting: list[Any], has_key: bool) -> Iterator[tuple[Any, int, Any]]:
    locator, lost, found = Locator(table), [], []
    owners: dict[int, int] = {}
    for finding in acting:
        mark, position, name = Fingerprint.parse(finding.fingerprint), None, None
        try:
            if finding.kind != "column":
                position = locator.row(mark, finding.row, has_key)
                if owners.setdefault(position, mark.copy) != mark.copy:
                    raise LookupError("another finding's row now stands in its place")
            if finding.kind not in ("row", "duplicate"):
                name = locator.column(mark, finding.column, position)
        except LookupError as error:
            lost.append((finding, error))
        found.append((finding, -1 if position is None else position, name))
    if lost:
        (finding, cause), more = lost[0], f", nor do {len(lost) - 1:,} more" * (len(lost) > 1)
        named = {"row": finding.row, "key": getattr(finding, "key", None), "column": finding.column}
        parts = [finding.kind, *(f"{what} {_shown(one)}" for what, one in named.items() if one is not None)]
        raise ValueError(
            f"row {finding.Index} of the findings ({', '.join(parts)}) does not match the table{more}: {cause}. "
            "If the table has changed, or these decisions were applied already, audit it again"
        )
    return iter(found)


def _settled(first: Change, second: Change) -> Change:
    """Two findings may ask for the same. And a cell's own decision stands, whatever happens to its column."""
    if as_shown(first.new) == as_shown(second.new):
        return first
    for own, other in ((first, second), (second, first)):
        if own.finding.kind != "column" and other.finding.kind == "column":
            return own
    news = " and ".join("a blank" if one.new is None else _shown(one.new) for one in (first, second))
    raise _contradiction(first.finding, second.finding, f"they put {news} in one cell of {_shown(first.column)}")


def _finished(changes: Changes, table: pd.DataFrame) -> Changes:
    """Without the changes that change nothing, and with each dropped row's cells for the log."""
    cells = {}
    for name, changed in changes.cells.items():
        for at in sorted(changed.keys() & changes.dropped.keys()):
            if (finding := changed.pop(at).finding).kind != "column":
                problem = f"one drops the row in which the other changes {_shown(name)}"
                raise _contradiction(changes.dropped[at].finding, finding, problem)
        if real := {at: one for at, one in changed.items() if as_shown(one.old) != as_shown(one.new)}:
            cells[name] = real
    rows = table.iloc[list(changes.dropped)].itertuples(index=False, name=None)
    dropped = zip(changes.dropped.items(), rows, strict=True)
    return Changes(cells, {at: one._replace(old=" | ".join(map(as_shown, row))) for (at, one), row in dropped})


@contextmanager
def _naming(finding: Any, column: Any) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise refusal(finding.Index, f"in column {_shown(column)}, {error}") from None


def _contradiction(first: Any, second: Any, problem: str) -> ValueError:
    return ValueError(f"rows {first.Index} and {second.Index} of the findings contradict each other: {problem}")


def _shown(value: Any) -> str:
    return quoted(value) if isinstance(value, str) else as_shown(value)

"""What the decisions mean: from findings to the cells that change and the rows that go."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.review.categories import Categories
from inlier.auditing.review.decisions import allowed_decisions
from inlier.auditing.review.fingerprints import Fingerprint, cell_hashes
from inlier.auditing.review.locating import Locator, as_shown
from inlier.auditing.review.refusals import cited, contradiction, line_of, refused
from inlier.auditing.review.replacements import Replacer
from inlier.models.aliases import Array

_JUDGED_AFTER = re.compile(r"after ([^ -~]+[\d,.]*\d)(?: \(.*?\))?, ")  # As in "after ×1,000, the value is ...".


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
        made = [pair for part in (*self.cells.values(), self.dropped) for pair in part.items()]
        places = [at for at, _ in made]
        lines = [(getattr(finding, "key", None), *cells, finding.reason) for _, (*cells, finding) in made]
        log = pd.DataFrame(lines, columns=["key", "column", "old", "new", "reason"], dtype=object)
        log.insert(0, "row", index.to_flat_index()[places].array)
        return log.iloc[np.argsort(places, kind="stable")].reset_index(drop=True)


def plan_changes(
    table: pd.DataFrame, findings: pd.DataFrame, stored: Callable[[Any], pd.Series], decimal: str | None = None
) -> Changes:
    """`table` is as the audit saw it. `stored` gives a column as it is kept, which in a CSV file is text."""
    decided = list(findings[findings["decision"] != ""].itertuples())
    _require_sense(decided)
    stored = cache(stored)
    replacer = cache(lambda name: Replacer(stored(name), decimal))
    categories = cache(lambda name: Categories(stored(name)))
    changes = Changes({}, {})
    locator = Locator(table, has_key="key" in findings and bool(findings["key"].notna().any()))
    located = _located(locator, [finding for finding in decided if finding.decision != "keep"])
    converted = {name for finding, _, name in located if _is_units(finding)}
    factors = _factors_not_applied(findings, locator)
    for finding, position, name in located:
        if finding.decision == "drop":
            changes.dropped.setdefault(position, Change(None, None, None, finding))
            continue
        try:
            if finding.kind != "column":
                places, olds = [position], [stored(name).iloc[position]]
                news: list[Any] = [None]
                if finding.decision == "replace":
                    judged = _JUDGED_AFTER.match(as_shown(finding.reason))
                    factor = None if name in converted else judged[1] if judged else factors.get(name)
                    news = [replacer(name).in_own_units(finding.expected, olds[0], factor)]
                    categories(name).require_known(news[0], finding)
            else:
                rows, news = _whole_column(finding, replacer(name))
                if not _is_units(finding):
                    categories(name).require_known(news[0], finding)
                places, olds = rows.tolist(), stored(name).iloc[rows].tolist()
        except ValueError as error:
            raise refused(finding, str(error)) from None
        changed = changes.cells.setdefault(name, {})
        for at, old, new in zip(places, olds, news, strict=True):
            change = Change(name, old, new, finding)
            if (other := changed.setdefault(at, change)) is not change:
                changed[at] = _settled(other, change)
    _spare_kept_cells(changes, decided, table, locator)
    return _finished(changes, map(stored, table.columns))


def _is_units(finding: Any) -> bool:
    return finding.kind == "column" and _source(finding) == "units"


def _factors_not_applied(findings: pd.DataFrame, locator: Locator) -> dict[Any, Any]:
    """By column. The audit judged its cells after converting them, so it expects values in the other units."""
    factors = {}
    for finding in findings[findings["row"].isna() & (findings["decision"] != "replace")].itertuples():
        if _source(finding) == "units":
            with suppress(LookupError, ValueError):  # It is about another table.
                mark = Fingerprint.parse(finding.fingerprint)
                if not mark.cell:
                    factors[locator.column(mark, finding.column, None)] = finding.expected
    return factors


def _spare_kept_cells(changes: Changes, decided: list[Any], table: pd.DataFrame, locator: Locator) -> None:
    """A decision on a whole column leaves out the cells that were kept."""
    kept = [(one, Fingerprint.parse(one.fingerprint)) for one in decided if one.decision == "keep"]
    kept = [(finding, mark) for finding, mark in kept if finding.kind in ("cell", "label")]
    for name, changed in changes.cells.items() if kept else ():
        swept = [at for at, one in changed.items() if one.finding.kind == "column" and _alters(one)]
        hashes = cell_hashes(table[name]) if swept else np.zeros(0, np.uint64)
        at_risk = set(hashes[swept].tolist())
        for finding, mark in kept:
            # A cell's hash tells its column too, unless it is a gap or a word for one.
            if mark.cell not in at_risk or not (mark.cell or as_shown(finding.column) == as_shown(name)):
                continue
            try:
                at = locator.row(mark, finding)
            except LookupError as cause:
                problem = f"it keeps a value that the decision on its column would change, but {cause}"
                raise refused(finding, f"{problem}. Audit the table again, or clear this decision") from None
            if at in changed and changed[at].finding.kind == "column":
                del changed[at]


def _alters(change: Change) -> bool:
    return as_shown(change.old) != as_shown(change.new)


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
        if decision not in (allowed := allowed_decisions(kind, finding.source)):
            if kind != "column":
                raise refused(finding, f"{decision} needs a cell, and this is a whole row; write keep or drop")
            if "replace" in allowed:
                raise refused(finding, f"{decision} does not apply to a whole column; write keep or replace")
            raise refused(finding, "only keep applies to a whole column, unless the source is units or new category")
        if decision == "replace" and finding.expected is None:
            raise refused(finding, "replace needs the new value, and 'expected' is empty")
        # A column's findings share one fingerprint.
        about = [as_shown(finding.column), _source(finding), as_shown(finding.value)] if kind == "column" else []
        if kind in ("cell", "label") and not Fingerprint.parse(finding.fingerprint).cell:  # So do a row's gaps.
            about = [as_shown(finding.column)]
        first = seen.setdefault((finding.fingerprint, kind.replace("label", "cell"), *about), finding)
        if first.decision != decision:
            raise contradiction(first, finding, f"one says {first.decision} and the other {decision}, of one finding")


def _located(locator: Locator, acting: list[Any]) -> list[tuple[Any, int, Any]]:
    lost, found = [], []
    owners: dict[int, int] = {}
    for finding in acting:
        mark, position, name = Fingerprint.parse(finding.fingerprint), None, None
        try:
            if finding.kind != "column":
                position = locator.row(mark, finding)
                if owners.setdefault(position, mark.copy) != mark.copy:
                    raise LookupError("another finding's row now stands in its place")
            if finding.kind not in ("row", "duplicate"):
                name = locator.column(mark, finding.column, position)
        except LookupError as error:
            lost.append((finding, error))
        found.append((finding, -1 if position is None else position, name))
    if lost:
        finding, cause = lost[0]
        more = f", nor do {len(lost) - 1:,} more" if len(lost) > 1 else ""
        raise ValueError(
            f"{line_of(finding)} does not match the table{more}: {cause}. "
            "If the table has changed, or these decisions were applied already, audit it again"
        )
    return found


def _settled(first: Change, second: Change) -> Change:
    """Two findings may ask for the same. And a cell's own decision stands, whatever happens to its column."""
    if as_shown(first.new) == as_shown(second.new):
        return first
    for own, other in ((first, second), (second, first)):
        if own.finding.kind != "column" and other.finding.kind == "column":
            return own
    news = " and ".join("a blank" if one.new is None else cited(one.new) for one in (first, second))
    raise contradiction(first.finding, second.finding, f"they put {news} in one cell of {cited(first.column)}")


def _finished(changes: Changes, columns: Iterator[pd.Series]) -> Changes:
    """Without the changes that change nothing, and with each dropped row's cells for the log."""
    cells = {}
    for name, changed in changes.cells.items():
        for at in sorted(changed.keys() & changes.dropped.keys()):
            if (finding := changed.pop(at).finding).kind != "column":
                problem = f"one drops the row in which the other changes {cited(name)}"
                raise contradiction(changes.dropped[at].finding, finding, problem)
        if real := {at: one for at, one in changed.items() if _alters(one)}:
            cells[name] = real
    places = list(changes.dropped)
    rows = zip(*(column.iloc[places].tolist() for column in columns), strict=True) if places else ()
    dropped = zip(changes.dropped.items(), rows, strict=True)
    return Changes(cells, {at: one._replace(old=" | ".join(map(as_shown, row))) for (at, one), row in dropped})

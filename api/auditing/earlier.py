"""Meet this audit's findings with the decisions of earlier ones."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.evidence import Earlier, Evidence
from inlier.auditing.findings import finding_table, place_of
from inlier.review.carrying import joined
from inlier.review.fingerprints import Fingerprint, cell_hashes, plain_name
from inlier.review.locating import Locator, as_shown

_WRAP = 2**64


def with_decisions(evidence: Evidence, lines: pd.DataFrame) -> Evidence:
    """What was kept is known to be right. What was decided otherwise, and is still there, awaits `apply`."""
    findings, earlier = finding_table(evidence), list(lines.itertuples())
    recogniser = _Recogniser(evidence.table, earlier)
    kept_rows = {
        Fingerprint.parse(one.fingerprint).row for one in earlier if (one.kind, one.decision) == ("row", "keep")
    }
    kept, decided, used, overruled = [], {}, set(), 0
    for finding in findings.itertuples():
        matches = recogniser.lines_of(finding)
        used |= {line.Index for line in matches}
        overruled += sum(line.decision != matches[0].decision for line in matches)
        if matches[0].decision == "keep" if matches else _is_in(finding, kept_rows):
            kept.append(finding.Index)
        elif matches:
            decided[place_of(finding)] = (
                matches[0].decision,
                finding.expected if matches[0].expected is None else matches[0].expected,
            )
    locator = Locator(evidence.table)
    others = [line for line in earlier if line.Index not in used]
    carried = [line.Index for line in others if line.decision == "keep" or _can_be_applied(line, locator)]
    met = findings.loc[kept].assign(decision="keep")
    waiting = joined([met.drop(columns="position"), lines.loc[carried]])
    waiting = waiting[~waiting[["fingerprint", "kind", "column", "source", "value"]].map(as_shown).duplicated()]
    return replace(
        _without(evidence, met),
        earlier=Earlier(decided, waiting.reset_index(drop=True), len(others) - len(carried) + overruled),
    )


def _is_in(finding: Any, kept_rows: set[int]) -> bool:
    """One run can blame a row, and the next only its oddest cell. Who kept the row has kept its cells."""
    return finding.kind == "cell" and Fingerprint.parse(finding.fingerprint).row in kept_rows


class _Recogniser:
    """A kept cell is known again by its value and its record. Any other decision needs the very same row."""

    def __init__(self, table: pd.DataFrame, lines: list[Any]) -> None:
        names = {plain_name(name): name for name in table.columns}
        self._hashes = cache(
            lambda name: cell_hashes(table[names[name]]) if name in names else np.zeros(len(table), int)
        )
        self._by_sign: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        self._edits: dict[int, set[tuple[str, ...]]] = defaultdict(set)
        """By a kept cell's hash: the columns that were to change beside it."""
        edited: dict[int, dict[str, int]] = defaultdict(dict)
        for line in lines:
            if line.decision in ("blank", "replace") and (mark := Fingerprint.parse(line.fingerprint)).cell:
                edited[mark.row][plain_name(as_shown(line.column))] = mark.cell
        for line in lines:
            signs, mark = list(_signs(line, line.decision == "keep")), Fingerprint.parse(line.fingerprint)
            if line.decision == "keep" and mark.cell and (beside := edited.get(mark.row)):
                self._edits[mark.cell].add(tuple(sorted(beside)))
                signs.append(("the rest", mark.cell, (mark.row - sum(beside.values())) % _WRAP))
            for sign in signs:
                self._by_sign[sign].append(line)

    def lines_of(self, finding: Any) -> list[Any]:
        """Those found by the surest sign that any has, in their order."""
        signs, mark = list(_signs(finding, loosely=True)), Fingerprint.parse(finding.fingerprint)
        for names in self._edits.get(mark.cell, ()):
            rest = mark.row - sum(int(self._hashes(name)[finding.position]) for name in names)
            signs.insert(1, ("the rest", mark.cell, rest % _WRAP))
        for sign in signs:
            lines = self._by_sign.get(sign, [])
            if sign[0] == "row":  # Two keys that differ are two records, whatever their row.
                lines = [line for line in lines if not (_key(line) and _key(finding))]
            if lines:
                return lines
        return []


def _key(line: Any) -> str:
    """A spreadsheet takes the zeros off 007."""
    return as_shown(getattr(line, "key", None)).strip().lstrip("0")


def _signs(line: Any, loosely: bool) -> Iterator[tuple[Any, ...]]:
    """What a finding can be known by, the surest first."""
    mark = Fingerprint.parse(line.fingerprint)
    if line.kind == "column":
        source = as_shown(line.source).strip().casefold()
        detail = {"new category": line.value, "units": line.expected if line.decision in ("", "keep") else None}
        about = plain_name(as_shown(line.column)), source
        yield "same column", *about, mark.row, as_shown(line.value) if source == "new category" else ""
        if loosely:
            yield "column", *about, as_shown(detail.get(source)).strip()
        return
    kind = "cell" if line.kind == "label" else line.kind
    yield "same row", kind, mark.row, mark.cell, mark.copy
    if loosely and mark.cell:
        if _key(line):
            yield "key", mark.cell, _key(line)
        yield "row", mark.cell, as_shown(line.row)


def _can_be_applied(line: Any, locator: Locator) -> bool:
    mark = Fingerprint.parse(line.fingerprint)
    try:
        if line.kind == "column":
            locator.column(mark, line.column, None)
        else:
            locator.row(mark, line.row, bool(_key(line)))
    except LookupError:
        return False
    return True


def _without(evidence: Evidence, kept: pd.DataFrame) -> Evidence:
    def cleared(proba: Any, kind: str, column: Any = None) -> Any:
        own = kept[kept["kind"] == kind]
        at = [one.position for one in own.itertuples() if column is None or one.column == column]
        return np.where(np.isin(np.arange(len(proba)), at), 0.0, proba)

    cells, labels, duplicates = evidence.cell_proba.copy(), evidence.labels, evidence.duplicates
    for name in dict.fromkeys(kept["column"][kept["kind"] == "cell"]):
        cells[name] = cleared(cells[name].to_numpy(), "cell", name)
    if labels and (kept["kind"] == "label").any():
        labels = replace(labels, proba=cleared(labels.proba, "label"), wrong_interval=None)
    return replace(
        evidence,
        cell_proba=cells,
        row_proba=cleared(evidence.row_proba, "row"),
        labels=labels,
        duplicates=duplicates and duplicates._replace(proba=cleared(duplicates.proba, "duplicate")),
        columns=[one for at, one in enumerate(evidence.columns) if at not in kept.index],
    )

"""Meet this audit's findings with the reviewer's work on earlier ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Earlier
from inlier.auditing.core.words import WITHHELD, said
from inlier.auditing.findings import finding_table, place_of
from inlier.auditing.recognising import Place, Recogniser, place_in_this_audit
from inlier.auditing.review.carrying import Line, Review, joined
from inlier.auditing.review.decisions import COLUMNS
from inlier.auditing.review.fingerprints import fingerprints, name_codes, plain_name
from inlier.auditing.review.locating import as_shown, plain_key
from inlier.printable import printable


def with_reviews(
    assessment: Assessment, table: pd.DataFrame, reviews: Sequence[Review]
) -> tuple[Assessment, list[Line]]:
    """What was kept is known to be right. What was decided otherwise, and is still there, awaits `apply`.

    `table` has the ignored columns too. Where reviews disagree, the first counts. Also returns the lines that hold
    work which is not passed on, since it was applied or overruled, or its record is not here.
    """
    frame = finding_table(assessment)
    findings = {place_in_this_audit(one): one for one in frame.itertuples()}
    recogniser = Recogniser(table, assessment.key, list(findings.values()))
    found: dict[Place, list[Line]] = defaultdict(list)
    elsewhere: dict[tuple[Any, ...], list[Line]] = defaultdict(list)
    for review in reviews:
        for line, place in zip(review.lines, recogniser.places(review.lines), strict=True):
            (found[place] if place else elsewhere[_identity(line)]).append(line)

    merged = {place: _merged(lines, findings.get(place)) for place, lines in found.items()}
    # One run can blame a row, and the next only its oddest cell. Who kept the row has kept its cells.
    kept_rows = {place.position for place, line in merged.items() if (line.kind, line.decision) == ("row", "keep")}
    kept, decided, remarks = [], {}, {name: dict[Any, Any]() for review in reviews for name in review.own_columns}
    for place, finding in findings.items():
        own = merged.get(place)
        decision = own.decision if own else ""
        if decision == "keep" or (not decision and finding.kind == "cell" and place.position in kept_rows):
            work = {"expected": own.expected, **own.remarks} if own else {}
            kept.append((finding.Index, {**frame.loc[finding.Index].drop("position"), **work, "decision": "keep"}))
        elif own:
            decided[place_of(finding)] = own.decision, own.expected
            for name, remark in own.remarks.items():
                remarks[name][place_of(finding)] = remark

    # A keep is passed on even if its record is not here, which may be in the next batch. `apply` would refuse the rest.
    ignored = table[list(assessment.ignored)]
    unraised = {
        place: line
        for place, line in merged.items()
        if place not in findings and line.decision and place.column not in assessment.ignored
    }
    absent = {
        identity: _merged(lines, None)
        for identity, lines in elsewhere.items()
        if lines[0].decision == "keep" and not _hashes_ignored(lines[0], assessment.ignored)
    }
    carried = _without_quotes([*_up_to_date(unraised, assessment), *absent.values()], ignored, bool(assessment.key))
    passed_on = {place: line for place, line in merged.items() if place in findings or place in unraised} | absent
    lost = [
        line
        for place, lines in (found | elsewhere).items()
        for line in lines
        if _loses_work(line, passed_on.get(place))
    ]
    lines = pd.DataFrame([*(cells for _, cells in kept), *map(_cells, carried)], dtype=object)
    waiting = joined([frame.iloc[:0].drop(columns="position"), lines])
    hidden = [name for name in remarks if name in ignored.columns]
    earlier = Earlier(
        {place: one for place, one in decided.items() if one[0]},
        waiting.drop(columns=hidden, errors="ignore"),
        kept=len(kept),
        edited={place: expected for place, (decision, expected) in decided.items() if not decision},
        remarks={name: cells for name, cells in remarks.items() if name not in hidden},
    )
    lost += [line for review in reviews for line in review.lines if not line.remarks.keys().isdisjoint(hidden)]
    return replace(_without(assessment, frame.loc[[at for at, _ in kept]]), earlier=earlier), lost


def _identity(line: Line) -> tuple[Any, ...]:
    """The same for two files' lines about one finding."""
    about = (line.column, line.source, line.value) if line.kind == "column" else ()
    return line.kind, line.mark.row, line.mark.cell, line.mark.copy, *map(as_shown, about)


def _merged(lines: list[Line], finding: Any) -> Line:
    """The first line's decision, with the first edit of `expected` and of each of the reviewer's columns."""
    first = lines[0]
    if first.decision and first.expected is not None:
        expected = first.expected
    else:
        edits = [line.expected for line in lines if line.expected is not None and _is_edited(line, finding)]
        expected = edits[0] if edits else (finding or first).expected
    remarks = {name: remark for line in reversed(lines) for name, remark in line.remarks.items()}
    return first._replace(expected=expected, remarks=remarks)


def _is_edited(line: Line, finding: Any) -> bool:
    """An audit that gives the same reason makes the same suggestion, so any other is the reviewer's."""
    if line.edited is not None or finding is None:
        return bool(line.edited)
    return _same(line.reason, finding.reason) and not _same(line.expected, finding.expected)


def _same(first: Any, second: Any) -> bool:
    return printable(as_shown(first)).strip() == printable(as_shown(second)).strip()


def _loses_work(line: Line, passed_on: Line | None) -> bool:
    may_be_edited = line.expected is not None and (line.edited is not False or line.decision == "replace")
    if passed_on is None:
        return bool(line.decision or line.remarks or may_be_edited)
    return (
        line.decision not in ("", passed_on.decision)
        or (may_be_edited and not _same(line.expected, passed_on.expected))
        or any(not _same(remark, passed_on.remarks[name]) for name, remark in line.remarks.items())
    )


def _up_to_date(lines: dict[Place, Line], assessment: Assessment) -> list[Line]:
    """With the numbers and fingerprints that their rows have in this table."""
    table, positions = assessment.table, [place.position for place in lines]
    marks = fingerprints(table, positions, [place.column for place in lines], assessment.ignored)
    return [
        line._replace(mark=mark, row=None if place.position < 0 else table.index[place.position])
        for (place, line), mark in zip(lines.items(), marks, strict=True)
    ]


def _cells(line: Line) -> dict[Any, Any]:
    cells = line._asdict() | {"fingerprint": str(line.mark)}
    return {name: cells[name] for name in COLUMNS if name != "key" or line.key is not None} | line.remarks


def _without(assessment: Assessment, kept: pd.DataFrame) -> Assessment:
    def cleared(proba: Any, kind: str, column: Any = None) -> Any:
        own = kept[kept["kind"] == kind]
        at = [one.position for one in own.itertuples() if column is None or one.column == column]
        return np.where(np.isin(np.arange(len(proba)), at), 0.0, proba)

    cells, labels, duplicates = assessment.cell_proba.copy(), assessment.labels, assessment.duplicates
    for name in dict.fromkeys(kept["column"][kept["kind"] == "cell"]):
        cells[name] = cleared(cells[name].to_numpy(), "cell", name)
    if labels and (kept["kind"] == "label").any():
        labels = replace(labels, proba=cleared(labels.proba, "label"), wrong_interval=None)
    return replace(
        assessment,
        cell_proba=cells,
        row_proba=cleared(assessment.row_proba, "row"),
        labels=labels,
        duplicates=duplicates and duplicates._replace(proba=cleared(duplicates.proba, "duplicate")),
        columns=[one for at, one in enumerate(assessment.columns) if at not in kept.index],
    )


def _hashes_ignored(line: Line, ignored: Sequence[Any]) -> bool:
    """Whether the line's fingerprint, as it stands, would give away cells of these columns."""
    if line.kind == "column":
        return plain_name(as_shown(line.column)) in map(plain_name, ignored)
    return not set(name_codes(ignored)) <= set(line.mark.ignored)


def _without_quotes(lines: list[Line], ignored: pd.DataFrame, has_key: bool) -> list[Line]:
    """Lines from an audit that did not ignore these columns may quote them."""
    if ignored.columns.empty:
        return lines
    names, left = {plain_name(name) for name in ignored.columns}, []
    cells = {plain_key(cell) for _, column in ignored.items() for cell in column} if has_key and lines else set()
    for line in lines:
        # A line does not say which column its key came from.
        parts = map(plain_key, as_shown(line.key).split(" | "))
        if line.key is not None and not (has_key and cells.isdisjoint(parts)):
            line = line._replace(key=WITHHELD)
        if any(said(name) in as_shown(line.reason) for name in names):
            line = line._replace(reason=None)
        left.append(line)
    return left

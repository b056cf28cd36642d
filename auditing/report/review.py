"""What the page needs for a review: the findings to list, their records, and the lines of the download."""

import base64
import gzip
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.display import written
from inlier.auditing.findings import finding_table, findings_as_text
from inlier.auditing.report.excerpts import Excerpt, excerpts, in_turns
from inlier.auditing.report.identity import finding_identity, record_identity, table_identity
from inlier.auditing.report.validity import ColumnValidity
from inlier.auditing.report.wording import KIND_NAMES
from inlier.auditing.review.decisions import allowed_decisions
from inlier.models.aliases import Array

MOST_LISTED = 20_000
RECORD_CHARACTERS = 4_000_000
_MOST_WITHOUT_SCRIPT = 200
_LONGEST_CELL = 1_000
_ROWS_AT_ONCE = 200


class ListedFindings(NamedTuple):
    static: list[Excerpt]
    """What the page lists where no script runs."""
    listed: int
    without_record: int
    """The listed findings whose whole record found no room."""
    data: dict[str, Any]
    """For the script. Empty if nothing is flagged."""


def review_of(assessment: Assessment, source: str | None, units: Mapping[str, str]) -> ListedFindings:
    if not len(findings := finding_table(assessment)):
        return ListedFindings([], 0, 0, {})
    text = findings_as_text(assessment)
    lines = text.to_numpy().tolist()
    chosen = findings.iloc[_listed(findings)]
    listed = excerpts(assessment, chosen)
    records = _records(assessment.table, (at for one in listed for at in (one.position, one.repeats) if at >= 0))
    causes = dict[tuple[str, ...], int]()
    column_places = {name: place for place, name in enumerate(assessment.table.columns)}
    named = set(chosen["column"])
    validity = {name: ColumnValidity(assessment.table[name]) for name in column_places if name in named}
    labelled = set(chosen["column"][chosen["kind"] == "label"])
    data = {
        "table": table_identity(assessment, source),
        "kindNames": KIND_NAMES,
        "fields": [*Excerpt._fields, "cause", "allowed", "columnPlace", "id", "record", "takesExpected", "cells"],
        "findings": [
            [
                *one,
                causes.setdefault(_cause(one, finding.value), len(causes)),
                "".join(decision[0] for decision in allowed_decisions(one.kind, one.source)),
                -1 if finding.column is None else column_places.get(finding.column, -1),
                finding_identity(finding),
                record_identity(finding.fingerprint),
                one.kind in ("cell", "label") and validity[finding.column].takes_expected(finding),
                lines[one.line],
            ]
            for one, finding in zip(listed, chosen.itertuples(), strict=True)
        ],
        "validity": {
            column_places[name]: one.for_page(name in labelled, units.get(name, "")) for name, one in validity.items()
        },
        "carried": _carried(assessment),
        "columns": [written(name, _LONGEST_CELL) for name in assessment.table.columns],
        "records": records,
        "repeatedRows": {
            one.repeats: written(assessment.table.index[one.repeats]) for one in listed if one.repeats >= 0
        },
        "header": list(text.columns),
        "otherLines": _other_lines(lines, {one.line for one in listed}),
    }
    without_record = sum(one.position >= 0 and one.position not in records for one in listed)
    static = [listed[at] for at in in_turns(chosen, _MOST_WITHOUT_SCRIPT)]
    return ListedFindings(static, len(listed), without_record, data)


def _carried(assessment: Assessment) -> list[dict[str, str]]:
    """The earlier decisions that are not listed. A new one may contradict them."""
    return [
        {
            "id": finding_identity(line),
            "record": record_identity(line.fingerprint),
            "column": written(line.column),
            "decision": line.decision,
        }
        for line in (assessment.earlier.carried.itertuples() if assessment.earlier else ())
        if written(line.decision)
    ]


def _listed(findings: pd.DataFrame) -> Array:
    """All that are decided are listed, so that the page sees whatever a new decision could contradict."""
    is_decided = findings["decision"].to_numpy() != ""
    undecided = np.flatnonzero(~is_decided)
    return np.union1d(np.flatnonzero(is_decided), undecided[in_turns(findings.iloc[undecided], MOST_LISTED)])


def _cause(finding: Excerpt, value: Any) -> tuple[str, ...]:
    """Equal for the findings that one decision can settle."""
    detail = ""
    if finding.kind == "column":
        detail = str(finding.line)
    elif finding.source in ("stand-in", "spelling"):
        detail = written(value, None)
    elif finding.source == "units":
        detail = "".join(re.findall(r"[×÷][\d,.]*\d", finding.reason)[-1:])
    return finding.kind, finding.column, finding.source, detail


def _records(table: pd.DataFrame, positions: Iterable[int]) -> dict[int, list[str]]:
    """Whole rows as text, in this order, for as long as there is room."""
    records, room, wanted = dict[int, list[str]](), RECORD_CHARACTERS, list(dict.fromkeys(positions))
    for start in range(0, len(wanted), _ROWS_AT_ONCE):
        some = wanted[start : start + _ROWS_AT_ONCE]
        columns = [[written(cell, _LONGEST_CELL) for cell in cells.array] for _, cells in table.iloc[some].items()]
        for position, *record in zip(some, *columns, strict=True):
            if (room := room - sum(len(cell) + len('"",') for cell in record)) < 0:
                return records
            records[position] = record
    return records


def _other_lines(lines: list[list[str]], listed: set[int]) -> str:
    """The lines that only the download needs, compressed, with a gap for each listed one."""
    if len(lines) == len(listed):
        return ""
    others = json.dumps([None if at in listed else line for at, line in enumerate(lines)], separators=(",", ":"))
    return base64.b64encode(gzip.compress(others.encode(), compresslevel=6, mtime=0)).decode()

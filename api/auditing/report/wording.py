"""How values, probabilities and counts are written, in the report and at the terminal alike."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.counts import count_table
from inlier.auditing.evidence import Evidence
from inlier.printable import printable

_KINDS = {"label": "wrong label", "row": "junk row", "cell": "bad cell", "duplicate": "duplicate"}
_COLUMN_KINDS = {
    "quantity": "a measured number",
    "count": "a whole number of things",
    "levels": "one of a few set numbers",
    "category": "one of a set of names",
    "code": "a name with a fixed format",
    "clock": "a time of day",
    "angle": "a direction",
    "date": "a day or a moment",
    "identifier": "what names a row or a group",
    "text": "free text",
}


class WrittenCount(NamedTuple):
    kind: str
    what: str
    flagged: int
    estimate: str
    interval: str


class ColumnsOfKind(NamedTuple):
    kind: str
    meaning: str
    names: list[str]


def written(value: Any, width: int | None = 60) -> str:
    """A cell, name or class on one line. Nothing for a missing one, and 210 for 210.0."""
    if isinstance(value, tuple):
        return printable(", ".join(written(part, width) for part in value), width)
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{float(str(value)):.15g}"  # By way of text, or a 32-bit 0.1 would gain digits.
    return printable(value if width is None else str(value)[: width + 1], width)


def percent(probability: float) -> str:
    """Never 100%: no finding is certain."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def counts(evidence: Evidence) -> list[WrittenCount]:
    return [
        WrittenCount(
            row.Index, f"{_KINDS[row.Index]}s", row.flagged, f"{row.estimate:,.0f}", f"{row.lower:,} to {row.upper:,}"
        )
        for row in count_table(evidence).itertuples()
    ]


def columns_by_kind(evidence: Evidence) -> list[ColumnsOfKind]:
    """What each column was taken for, in the words that `kinds=` takes."""
    names: dict[str, list[str]] = {kind: [] for kind in _COLUMN_KINDS}
    for name, kind in (evidence.kinds or {}).items():
        names.setdefault(kind, []).append(written(name))
    return [ColumnsOfKind(kind, _COLUMN_KINDS.get(kind, ""), some) for kind, some in names.items() if some]


def scope(evidence: Evidence) -> str:
    """What was audited, as a sentence."""
    rows = counted(len(evidence.table), "row")
    if evidence.row_proba is None:
        return f"The labels of {rows}, judged from a classifier's probabilities."
    label = f"; labels in '{written(evidence.labels.name)}'" if evidence.labels else ""
    aside = f", {len(evidence.set_aside):,} set aside" if evidence.set_aside else ""
    share = f" ({1 - evidence.judged_share:.0%} of the filled cells)" if evidence.judged_share < 0.995 else ""
    return f"{rows}; {counted(evidence.cell_proba.shape[1], 'column')} judged{aside}{share}{label}."

"""Choose findings to show, and put each beside an excerpt of its row."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.display import written
from inlier.auditing.report.context import RelatedColumns
from inlier.auditing.report.wording import percent
from inlier.models.aliases import Array

_CELLS_BESIDE = 3
_SHORT, _LONG = 40, 200


class Excerpt(NamedTuple):
    """A finding as the page lists it. The script reads these fields by name."""

    line: int
    """Its place in findings.csv."""
    kind: str
    position: int
    row: str
    names: str
    column: str
    value: str
    expected: str
    exact: bool
    probability: float
    percent: str
    source: str
    reason: str
    decision: str
    beside: str
    """The cells of its row that bear on it most. For a duplicate, its own."""
    repeats: int
    """The position of the row that a duplicate repeats; −1 for other kinds."""
    repeated: str
    """That row's name, and its cells in the same columns."""


def varied_findings(assessment: Assessment, most: int) -> pd.DataFrame:
    """The most probable findings, where each kind and column gets its turn before any gets another."""
    chosen = assessment.findings.iloc[in_turns(assessment.findings, most)]
    places = zip(chosen["kind"], chosen["column"], chosen["position"], strict=True)
    causes = [(assessment.causes or {}).get(place) for place in places]
    return chosen.assign(
        row=[assessment.table.index[position] for position in chosen["position"]],
        reason=[cause.reason if cause else "" for cause in causes],
        exact=[bool(cause and cause.exact) for cause in causes],
    )


def in_turns(findings: pd.DataFrame, most: int) -> Array:
    """The places of some findings, in order. A stand-in that hits hundreds of cells leaves room for other causes."""
    groups = [pd.factorize(findings[name])[0] for name in ("kind", "column", "source") if name in findings]
    turn = findings.groupby(groups).cumcount().to_numpy()
    return np.sort(np.argsort(turn, kind="stable")[:most])


def excerpts(assessment: Assessment, findings: pd.DataFrame) -> list[Excerpt]:
    """Of some lines of the finding table, under its own index."""
    related, index = RelatedColumns(assessment), assessment.table.index
    cells = {name: column.array for name, column in assessment.table.items()}
    related_to = cache(related.related_to)
    extreme_in = related.extreme_in(findings["position"][findings["kind"] == "row"].tolist())

    def names(position: int) -> str:
        return " ".join(filter(None, (written(cells[name][position], _SHORT) for name in related.names)))

    def beside(position: int, columns: list[Any]) -> str:
        widths = {name: _LONG if name in related.long_texts else _SHORT for name in columns}
        return " · ".join(
            f"{written(name, _SHORT)}: {written(cells[name][position], width) or 'blank'}"
            for name, width in widths.items()
        )

    def repeated(position: int, columns: list[Any]) -> str:
        return f"Repeats row {written(index[position])} {names(position)}".rstrip() + f" — {beside(position, columns)}"

    def excerpt(finding: Any) -> Excerpt:
        at, first = int(finding.position), -1
        if finding.kind == "duplicate" and assessment.duplicates and assessment.duplicates.first[at] >= 0:
            first = int(assessment.duplicates.first[at])
            ranked = related.differing(at, first)
        elif finding.kind == "label":
            ranked = [*related.long_texts[:1], *related_to(finding.column)]
        else:
            ranked = related_to(finding.column) if finding.kind == "cell" else extreme_in.get(at, [])
        columns = [name for name in ranked[: _CELLS_BESIDE + len(related.names)] if name not in related.names]
        columns = columns[:_CELLS_BESIDE]
        return Excerpt(
            line=int(finding.Index),
            kind=finding.kind,
            position=at,
            row=written(index[at]) if at >= 0 else "",
            names=names(at) if at >= 0 else "",
            column=written(finding.column, _LONG),
            value=written(finding.value, _LONG),
            expected=written(finding.expected, None),
            exact=bool(finding.exact),
            probability=round(float(finding.probability), 6),
            percent=percent(finding.probability),
            source=written(finding.source),
            reason=written(finding.reason, 2 * _LONG),
            decision=written(finding.decision),
            beside=beside(at, columns),
            repeats=first,
            repeated=repeated(first, columns) if first >= 0 else "",
        )

    return [excerpt(finding) for finding in findings.itertuples()]

"""The findings as excerpts of the user's table: one for the labels, one for each column, one for junk rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from inlier.auditing.evidence import Evidence
from inlier.auditing.report.context import RelatedColumns
from inlier.auditing.report.wording import written
from inlier.inference.auditing.settings import SETTINGS

_MOST_COLUMNS = 30
_MOST_LINES = {"label": 200, "row": 100, "duplicate": 100, "cell": 40}
_EXAMPLES_OF_A_VALUE = 5
_COLUMNS_BESIDE = 8


class ExcerptCell(NamedTuple):
    text: str
    expected: str | None
    """None unless the cell is flagged."""


class ExcerptLine(NamedTuple):
    row: str
    names: list[ExcerptCell]
    finding: ExcerptCell | None
    probability: float
    context: list[ExcerptCell]
    repeated_row: str


@dataclass(frozen=True)
class Excerpt:
    kind: str
    column: str
    flagged: int
    name_headers: list[str]
    context_headers: list[str]
    lines: list[ExcerptLine]
    repeats: list[str]
    """A phrase for each value that is flagged too often to list."""


def excerpts(evidence: Evidence) -> tuple[list[Excerpt], int]:
    """The excerpts, and the number of columns with findings that got none."""
    findings, context = evidence.findings, RelatedColumns(evidence)
    labels, cells, rows, repeats = (
        findings[findings["kind"] == kind] for kind in ("label", "cell", "row", "duplicate")
    )
    by_column = [group for _, group in cells.groupby(pd.factorize(cells["column"])[0])]
    groups = [labels, *by_column[:_MOST_COLUMNS], rows, repeats]
    shown = [_excerpt(evidence, context, group) for group in groups if len(group)]
    return shown, len(by_column[_MOST_COLUMNS:])


def varied_findings(evidence: Evidence, most: int) -> pd.DataFrame:
    """The most probable findings, where each kind and column gets its turn before any gets another."""
    findings = evidence.findings
    turn = findings.groupby([findings["kind"], pd.factorize(findings["column"])[0]]).cumcount()
    chosen = findings.loc[turn.sort_values(kind="stable").index[:most].sort_values()]
    places = zip(chosen["kind"], chosen["column"], chosen["position"], strict=True)
    causes = [(evidence.causes or {}).get(place) for place in places]
    return chosen.assign(
        row=[evidence.table.index[position] for position in chosen["position"]],
        reason=[cause.reason if cause else "" for cause in causes],
    )


def _excerpt(evidence: Evidence, context: RelatedColumns, findings: pd.DataFrame) -> Excerpt:
    kind, column = findings["kind"].iloc[0], findings["column"].iloc[0]
    listed, repeats = _without_repeats(findings) if kind == "cell" else (findings, [])
    listed = listed.head(_MOST_LINES[kind])
    names = [name for name in context.names if kind in ("row", "duplicate") or name != column]
    ranked = context.extreme_in(listed["position"]) if kind in ("row", "duplicate") else context.related_to(column)
    others = [name for name in ranked if name not in names][: _COLUMNS_BESIDE - len(names)]
    positions = listed["position"].tolist()
    cells = {name: _cells(evidence, name, positions) for name in [*names, *others]}
    lines = [
        ExcerptLine(
            written(evidence.table.index[finding.position]),
            [cells[name][place] for name in names],
            None if kind in ("row", "duplicate") else ExcerptCell(written(finding.value), written(finding.expected)),
            finding.probability,
            [cells[name][place] for name in others],
            written(evidence.table.index[evidence.duplicates.first[finding.position]])
            if evidence.duplicates and kind == "duplicate"
            else "",
        )
        for place, finding in enumerate(listed.itertuples())
    ]
    headers = [list(map(written, columns)) for columns in (names, others)]
    return Excerpt(kind, written(column), len(findings), headers[0], headers[1], lines, repeats)


def _without_repeats(findings: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A stand-in such as 0 can hit hundreds of cells. A few examples leave room for the column's other findings."""
    values = findings["value"].astype(str)
    sizes = values.value_counts()
    repeats = [
        f"the value is {written(findings['value'][values == value].iloc[0])} in {size:,} of them"
        for value, size in sizes[sizes > _EXAMPLES_OF_A_VALUE].head(3).items()
    ]
    return findings[values.groupby(values).cumcount() < _EXAMPLES_OF_A_VALUE], repeats


def _cells(evidence: Evidence, name: Any, positions: list[int]) -> list[ExcerptCell]:
    values = evidence.table[name].iloc[positions].array
    if evidence.labels and name == evidence.labels.name:
        proba, expected = evidence.labels.proba[positions], evidence.labels.suggested[positions]
    elif name in evidence.cell_proba:
        proba, expected = (part[name].iloc[positions].array for part in (evidence.cell_proba, evidence.cell_expected))
    else:
        return [ExcerptCell(written(value), None) for value in values]
    return [
        ExcerptCell(written(value), written(instead) if probability > SETTINGS.flagged_above else None)
        for value, probability, instead in zip(values, proba, expected, strict=True)
    ]

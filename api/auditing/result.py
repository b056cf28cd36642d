"""What an audit found."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from inlier.models.aliases import Array

FLAGGED_ABOVE = 0.5
FINDING_COLUMNS = ["kind", "row", "column", "value", "expected", "probability"]
_INTERVAL = (0.05, 0.95)
_VISIBLE = 0.2


@dataclass(frozen=True)
class LabelEvidence:
    name: Any
    given: Array
    """As the user wrote them; None where blank."""
    suggested: Array
    proba: Array
    confusion: pd.DataFrame
    wrong_interval: tuple[float, float]


@dataclass(frozen=True)
class Evidence:
    """Everything that the findings and the report are made from. Rows go by position."""

    table: pd.DataFrame
    """The user's whole table, label and columns set aside included."""
    cell_proba: pd.DataFrame
    cell_expected: pd.DataFrame
    """Both have the judged columns only."""
    row_proba: Array | None
    """None where only labels were audited."""
    labels: LabelEvidence | None
    set_aside: dict[Any, str]
    notes: list[str]


class Audit:
    """The result of `inlier.audit` or `inlier.audit_labels`. An entry is flagged if its probability is over 0.5."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def _by_row(self, values: Array | None, name: str) -> pd.Series:
        return pd.Series(0.0 if values is None else values, self._evidence.table.index, name=name, copy=True)

    @property
    def label_error_proba(self) -> pd.Series:
        """The probability that each row's label is wrong; 0 for a row without one."""
        labels = self._evidence.labels
        return self._by_row(labels.proba if labels else None, "label_error_proba")

    @property
    def row_outlier_proba(self) -> pd.Series:
        """The probability that each row is junk as a whole."""
        return self._by_row(self._evidence.row_proba, "row_outlier_proba")

    @property
    def cell_outlier_proba(self) -> pd.DataFrame:
        """For each judged column, the probability that the cell is wrong in a row that is not junk; 0 if missing."""
        return self._evidence.cell_proba.copy()

    @property
    def confusion(self) -> pd.DataFrame | None:
        """The probability of each given label (columns) for each true class (rows), if there are labels."""
        return self._evidence.labels.confusion.copy() if self._evidence.labels else None

    @property
    def set_aside(self) -> dict[Any, str]:
        """The columns that were not judged, each with the reason."""
        return dict(self._evidence.set_aside)

    @property
    def notes(self) -> list[str]:
        """What else a reader should know, such as how many rows have no label."""
        return list(self._evidence.notes)

    @property
    def counts(self) -> pd.DataFrame:
        """For each kind, how many entries are flagged, and how many are wrong: an estimate with a 90% interval."""
        evidence, counts = self._evidence, {}
        if evidence.labels:
            counts["label"] = _count(evidence.labels.proba, evidence.labels.wrong_interval)
        if evidence.row_proba is not None:
            counts |= {"row": _count(evidence.row_proba), "cell": _count(evidence.cell_proba.to_numpy())}
        return pd.DataFrame.from_dict(counts, "index").rename_axis("kind")

    @property
    def findings(self) -> pd.DataFrame:
        """The flagged labels, rows and cells, most probable first. `row` is the table's own index."""
        placed = self._placed_findings
        rows = self._evidence.table.index.to_flat_index()[placed["position"]]
        return placed.assign(row=rows.array)[FINDING_COLUMNS]

    @cached_property
    def _placed_findings(self) -> pd.DataFrame:
        """The findings with `position`, the row's place in the table, which an index with repeats does not give."""
        evidence, parts = self._evidence, []
        if labels := evidence.labels:
            parts.append(_flagged("label", labels.name, labels.proba, labels.given, labels.suggested))
        for name, proba in evidence.cell_proba.items():
            values, expected = evidence.table[name].array, evidence.cell_expected[name].array
            parts.append(_flagged("cell", name, proba.to_numpy(), values, expected))
        if evidence.row_proba is not None:
            nothing = np.full(len(evidence.row_proba), None)
            parts.append(_flagged("row", None, evidence.row_proba, nothing, nothing))
        ordered = pd.concat(parts).sort_values(["probability", "position"], ascending=[False, True], kind="stable")
        return ordered.reset_index(drop=True)

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one page that needs no other file."""
        from inlier.auditing.report import write_report

        write_report(self, path)

    def _repr_html_(self) -> str:
        from inlier.auditing.report import notebook_summary

        return notebook_summary(self)

    def __repr__(self) -> str:
        flagged = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in self.counts["flagged"].items())
        return f"<Audit of {len(self._evidence.table):,} rows. Flagged: {flagged}>"


def _count_quantile(proba: Array, level: float) -> float:
    """The sure entries are counted, and the doubtful ones come about as a Poisson count of the same variance."""
    variance = float((proba * (1 - proba)).sum())
    return proba.sum() - variance + stats.poisson.ppf(level, max(variance, 1e-9))


def _count(proba: Array, interval: tuple[float, float] | None = None) -> dict[str, Any]:
    estimate = float(proba.sum())
    if interval is None:
        # How many errors hide among the plausible values is an assumption, so the lower end counts none of them.
        interval = _count_quantile(proba[proba > _VISIBLE], _INTERVAL[0]), _count_quantile(proba, _INTERVAL[1])
    lower, upper = max(0, min(round(interval[0]), round(estimate))), max(round(interval[1]), round(estimate))
    flagged = int((proba > FLAGGED_ABOVE).sum())
    # Findings such as one column's stand-ins are right or wrong together, so all of them may be right.
    return {"flagged": flagged, "estimate": estimate, "lower": lower, "upper": max(upper, flagged)}


def _flagged(kind: str, column: Any, proba: Array, values: Any, expected: Any) -> pd.DataFrame:
    at = np.flatnonzero(proba > FLAGGED_ABOVE)
    objects = {"kind": [kind] * len(at), "column": [column] * len(at), "value": values[at], "expected": expected[at]}
    frame = pd.DataFrame({name: pd.Series(list(cells), dtype=object) for name, cells in objects.items()})
    return frame.assign(position=at, probability=proba[at])

"""What the coins hand to the result and the report: a probability and an expected value for every entry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.ledger import ListedRule
from inlier.models.aliases import Array

FINDING_COLUMNS = ["kind", "row", "column", "value", "expected", "probability"]


class Cause(NamedTuple):
    source: str
    reason: str
    exact: bool = False
    """Whether the expected value is a correction, and not an estimate."""


class ColumnFinding(NamedTuple):
    """Of a whole column, against a reference."""

    column: Any
    value: Any
    expected: Any
    probability: float
    source: str
    reason: str


class Earlier(NamedTuple):
    """What the decisions of earlier runs leave to this one."""

    decided: Mapping[tuple[str, Any, Any], tuple[str, Any]]
    """The decision and expected value of each finding that awaits `apply`, by `findings.place_of`."""
    carried: pd.DataFrame
    """The decided findings that are not raised now."""
    kept: int | None = None
    """How many lines at the top of `carried` this audit would have raised."""
    edited: Mapping[tuple[str, Any, Any], Any] = {}
    """The expected value of each undecided finding that was listed before."""
    remarks: Mapping[Any, Mapping[tuple[str, Any, Any], Any]] = {}
    """The columns that the reviewer added, and what each has for the findings."""

    @property
    def kept_findings(self) -> pd.DataFrame:
        return self.carried[self.carried["decision"] == "keep"].iloc[: self.kept]


class DuplicateAssessment(NamedTuple):
    proba: Array
    first: Array
    """The position of the row that each repeats."""


@dataclass(frozen=True)
class LabelAssessment:
    name: Any
    given: Array
    """As the user wrote them; None where blank."""
    suggested: Array
    proba: Array
    confusion: pd.DataFrame
    wrong_interval: tuple[float, float] | None
    """None where the labels' model has also seen a reference, and so counts more than these rows."""

    def from_row(self, first: int) -> "LabelAssessment":
        rows = self.given[first:], self.suggested[first:], self.proba[first:]
        return LabelAssessment(self.name, *rows, self.confusion, None) if first else self


@dataclass(frozen=True)
class Assessment:
    """Everything that the findings and the report are made from. Rows go by position."""

    table: pd.DataFrame
    """The user's whole table, label and columns set aside included, but without the ignored ones."""
    cell_proba: pd.DataFrame
    cell_expected: pd.DataFrame
    """Both have the judged columns only."""
    row_proba: Array | None
    """None where only labels were audited."""
    labels: LabelAssessment | None
    set_aside: dict[Any, str]
    notes: list[str]
    duplicates: DuplicateAssessment | None = None
    causes: Mapping[tuple[str, Any, int], Cause] | None = None
    """By a finding's kind, column and position."""
    rules: Sequence[ListedRule] = ()
    kinds: Mapping[Any, str] | None = None
    key: Sequence[Any] = ()
    columns: Sequence[ColumnFinding] = ()
    reference_rows: int = 0
    earlier: Earlier | None = None
    key_is_ignored: bool = False
    """If so, `key` is empty."""
    ignored: Sequence[Any] = ()
    """The names of the columns that were taken out of `table`."""
    ignored_cells: int = 0
    """How many of their cells are filled."""
    vetoes: Sequence[str] = ()

    def to_plain(self) -> dict[str, Any]:
        """With dicts and tuples in place of inlier's classes."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["labels"] = self.labels and vars(self.labels)
        values["duplicates"] = self.duplicates and self.duplicates._asdict()
        values["earlier"] = self.earlier and self.earlier._asdict()
        return values | {name: _each(lambda *parts: parts, values[name]) for name in _TUPLES_IN}

    @classmethod
    def from_plain(cls, values: dict[str, Any]) -> "Assessment":
        parts = {"labels": LabelAssessment, "duplicates": DuplicateAssessment, "earlier": Earlier}
        typed = {name: kind(**values[name]) for name, kind in parts.items() if values.get(name)}
        typed |= {name: _each(kind, values[name]) for name, kind in _TUPLES_IN.items() if name in values}
        return cls(**values | typed)

    def without_ignored(self, ignore: Sequence[Any]) -> "Assessment":
        """Every output is made from the assessment, so none can then hold a cell of these columns."""
        table = self.table
        if not (is_ignored := table.columns.isin(list(ignore))).any():
            return self
        key_is_ignored = any(name in ignore for name in self.key)
        return replace(
            self,
            table=table.loc[:, ~is_ignored].copy(),
            key=() if key_is_ignored else self.key,
            key_is_ignored=key_is_ignored,
            kinds={name: kind for name, kind in (self.kinds or {}).items() if name not in ignore},
            ignored=tuple(table.columns[is_ignored]),
            ignored_cells=int(table.loc[:, is_ignored].count().sum()),
        )

    @cached_property
    def judged_share(self) -> float:
        """Of the filled cells. Constant columns and those that repeat another have nothing to judge."""
        idle = [name for name, reason in self.set_aside.items() if reason.startswith(("constant", "repeats"))]
        filled = self.table.count().drop(idle)
        unjudged = filled[filled.index.isin(list(self.set_aside))].sum() + self.ignored_cells
        return float(1 - unjudged / max(filled.sum() + self.ignored_cells, 1))

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The findings with `position`, the row's place in the table, which an index with repeats does not give."""
        parts = []
        if labels := self.labels:
            parts.append(_flagged("label", labels.name, labels.proba, labels.given, labels.suggested))
        for name, proba in self.cell_proba.items():
            values, expected = self.table[name].array, self.cell_expected[name].array
            parts.append(_flagged("cell", name, proba.to_numpy(), values, expected))
        if self.row_proba is not None:
            nothing = np.full(len(self.row_proba), None)
            parts.append(_flagged("row", None, self.row_proba, nothing, nothing))
            if self.duplicates:
                parts.append(_flagged("duplicate", None, self.duplicates.proba, nothing, nothing))
        ordered = pd.concat(parts).sort_values(["probability", "position"], ascending=[False, True], kind="stable")
        return ordered.reset_index(drop=True)


_TUPLES_IN: dict[str, Any] = {"causes": Cause, "rules": ListedRule, "columns": ColumnFinding}


def _each(convert: Any, items: Any) -> Any:
    if isinstance(items, Mapping):
        return {key: convert(*item) for key, item in items.items()}
    return items and [convert(*item) for item in items]


def _flagged(kind: str, column: Any, proba: Array, values: Any, expected: Any) -> pd.DataFrame:
    at = np.flatnonzero(proba > FLAGGED_ABOVE)
    objects = {"kind": [kind] * len(at), "column": [column] * len(at), "value": values[at], "expected": expected[at]}
    frame = pd.DataFrame({name: pd.Series(list(cells), dtype=object) for name, cells in objects.items()})
    return frame.assign(position=at, probability=proba[at])

"""Compare each column of a batch with the reference's, so that what concerns a whole column is one finding."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from inlier.auditing.assessment import ColumnFinding
from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.columns.reading import cells_of, kind_of
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.table import MEASURES
from inlier.auditing.core.words import said
from inlier.auditing.reference.categories import NewCategories, find_new_categories
from inlier.auditing.reference.column_changes import (
    Move,
    OtherUnits,
    emptied_proba,
    find_other_units,
    shifted_proba,
)
from inlier.models.aliases import Array

SURE = 0.999
LEAST_FOR_A_COLUMN = 5
"""Fewer odd cells are findings of their own."""
_CALENDAR_NAME = re.compile(r"(?i)year|month|week|quarter|period|date|season|wave|batch|(^|[\W_])(day|yr)($|[\W_])")
_TREND = 0.8


@dataclass
class Comparison:
    batch: dict[Any, pd.Series]
    """The columns to judge, in the reference's units and spellings."""
    unfamiliar: Array
    """A mask of the batch's rows that belong to a new category, of which the reference can teach nothing."""
    findings: list[ColumnFinding] = field(default_factory=list)
    left_out: dict[Any, str] = field(default_factory=dict)
    moved: dict[Any, str] = field(default_factory=dict)
    converted: dict[Any, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def flag(self, name: Any, proba: float, source: str, reason: str, value: Any = None, expected: Any = None) -> bool:
        if flagged := proba > FLAGGED_ABOVE:
            self.findings.append(ColumnFinding(name, value, expected, min(proba, SURE), source, reason))
        return flagged

    def convert(self, cells: DistinctCells, units: OtherUnits, compared: str) -> None:
        name, change = cells.name, units.conversion.text(units.too_large)
        self.flag(
            name, units.proba, "units", f"{compared}; they agree after {change}", np.median(_values(cells)), change
        )
        numbers = np.append(cells.numbers, np.nan)[cells.codes] * units.factor
        self.batch[name] = self.batch[name].astype(object).where(np.isnan(numbers), numbers).infer_objects()
        self.converted[name] = change


def compare_columns(batch: pd.DataFrame, reference: pd.DataFrame, request: AuditRequest) -> Comparison:
    """The reference has the batch's names for the columns that they share."""
    found = Comparison(dict(batch.items()), np.zeros(len(batch), bool))
    found.left_out = {name: "not in the reference" for name in batch if name not in (*reference, *request.ignore)}
    measures = {}
    for name, column in reference.items():
        if name in request.ignore:
            continue
        usual = cells_of(column, request)
        if name not in batch:
            proba = SURE if usual.counts.sum() else 0.0
            found.flag(name, proba, "missing column", "the reference has this column, and the table not")
        elif not len(usual.distinct):
            found.left_out[name] = "empty in the reference"
        elif not _is_emptied(found, cells := cells_of(batch[name], request), usual, name == request.label):
            kind = kind_of(usual, request)
            if kind in MEASURES and name not in request.roles and _still_numbers(found, cells):
                measures[name] = cells, usual
            elif kind in ("category", "code", "label") and name not in (*request.key, request.group):
                groups = None if request.group is None else batch[request.group]
                _compare_categories(found, find_new_categories(cells, usual, batch.index, groups), kind == "label")
    _compare_numbers(found, measures)
    return found


def _is_emptied(found: Comparison, cells: DistinctCells, usual: DistinctCells, is_label: bool) -> bool:
    """Wholly. A column that has lost most of its cells is a finding too, but the rest are judged."""
    blank, usually = (int((one.codes < 0).sum()) for one in (cells, usual))
    rows, usual_rows = len(cells.codes), len(usual.codes)
    if blank == rows or blank / rows > usually / usual_rows + 0.5:
        here = "the column is empty" if blank == rows else f"{blank:,} of {rows:,} cells are blank"
        reason = f"{here}, and the reference fills {1 - usually / usual_rows:.0%} of its cells"
        found.flag(cells.name, emptied_proba(blank, rows, usually, usual_rows), "empty column", reason)
    if blank == rows and not is_label:
        found.left_out[cells.name] = "empty"
    return blank == rows


def _still_numbers(found: Comparison, cells: DistinctCells) -> bool:
    words = np.isnan(cells.numbers) & ~cells.limits
    if cells.share(words) <= 0.5 or cells.counts[words].sum() < LEAST_FOR_A_COLUMN:
        return True
    example = cells.distinct[np.argmax(cells.counts * words)]
    reason = f"the reference has numbers here, and {cells.share(words):.0%} of these cells are words"
    found.flag(cells.name, SURE, "changed column", reason, example)
    found.left_out[cells.name] = "words, where the reference has numbers"
    return False


def _compare_categories(found: Comparison, new: NewCategories, is_label: bool) -> None:
    name = new.column
    if new.rows.mean() > 0.5 and _CALENDAR_NAME.search(str(name)) and not is_label:
        found.moved[name] = "moves on with time"
        return
    found.findings += [one._replace(probability=min(one.probability, SURE)) for one in new.findings]
    found.notes += new.notes
    if pd.notna(new.respelt).any():
        found.batch[name] = found.batch[name].astype(object).where(pd.isna(new.respelt), new.respelt)
    found.unfamiliar |= new.unfamiliar
    if new.unfamiliar.any():  # No rule or model knows the category, so each would blame its cells again.
        found.batch[name] = found.batch[name].astype(object).mask(new.unfamiliar)


def _values(cells: DistinctCells) -> Array:
    numbers = np.append(cells.numbers, np.nan)[cells.codes]
    return numbers[np.isfinite(numbers)]


def _compare_numbers(found: Comparison, measures: dict[Any, tuple[DistinctCells, DistinctCells]]) -> None:
    values = {name: (_values(cells), _values(usual)) for name, (cells, usual) in measures.items()}
    values = {name: both for name, both in values.items() if min(map(len, both))}
    found.moved |= {name: "moves on with time" for name, both in values.items() if _follows_on(name, *both)}
    values = {name: both for name, both in values.items() if name not in found.moved}
    other_units = find_other_units({str(name): move for name in values if (move := Move.in_logs(*values[name]))})
    for name, (x, usual) in values.items():
        middle, low, high = np.median(x), *np.quantile(usual, [0.001, 0.999])
        compared = (
            f"the median is {said(middle, digits=4)} here and {said(np.median(usual), digits=4)} in the reference"
        )
        if units := other_units.get(str(name)):
            found.convert(measures[name][0], units, compared)
        elif (beyond := (x < low) | (x > high)).mean() > 0.5 and beyond.sum() >= LEAST_FOR_A_COLUMN:
            reason = f"{beyond.mean():.0%} of the values lie beyond the reference's: {compared}"
            found.moved[name] = "mostly beyond the reference's values"
            if not found.flag(name, shifted_proba(Move.of(x, usual)), "changed column", reason, middle):
                found.notes.append(f"In {said(name)}, {reason}. That may be a drift, and is not flagged.")


def _follows_on(name: Any, x: Array, usual: Array) -> bool:
    """A counter, or a part of the date, goes on from where the reference stops."""
    low, high, middle = usual.min(), usual.max(), np.median(x)
    reach = (high - low) * max(1, len(x) / len(usual))
    if _CALENDAR_NAME.search(str(name)) and not low <= middle <= high:
        return bool(low - max(reach, 12) <= middle <= high + max(reach, 12))
    trend = np.corrcoef(rankdata(usual), np.arange(len(usual)))[0, 1] if high > low else 0.0
    if abs(trend) < _TREND:
        return False
    if trend < 0:
        return bool(low - reach <= middle < low)
    growth = high / np.median(usual) if low > 0 else 1.0  # Sums of money grow by a factor.
    return bool(high < middle <= max(high + reach, high * growth))

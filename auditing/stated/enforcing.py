"""Stated rules judge the user's own cells, before any check has changed one. The other checks then work around them."""

from dataclasses import replace
from itertools import compress
from operator import not_
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Cause, DuplicateAssessment
from inlier.auditing.columns.cells import stacked
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.ledger import STATED, Flag, Ledger
from inlier.auditing.core.table import Table
from inlier.auditing.labels_in import CodedLabels, read_labels
from inlier.auditing.rules.stages import STAGES
from inlier.auditing.stated.parsing import Veto, check_of, lines_of, parse
from inlier.auditing.stated.reading import StatedColumns
from inlier.auditing.stated.rules import Listed, Relation, Stated, Unique
from inlier.auditing.stated.writing import columns_of
from inlier.models.aliases import Array

_SETTLED_BY_A_LIST = "spelling", "stand-in", "format", "usual value", "unreadable", "units"


class StatedRules:
    """What the rules found. Rows are counted from the first of the user's table."""

    def __init__(self, rules: list[Stated], vetoes: list[Veto], columns: StatedColumns) -> None:
        self.rules, self.columns, self.ledger = rules, columns, Ledger(columns.table)
        self.vetoes, self._unused = vetoes + [veto for rule in rules for veto in _replaced_by(rule)], vetoes.copy()
        self.ledger.enforce(rules, stated=True)
        self.start = start = columns.table.start
        self.flags = {
            name: {row - start: flag for row, flag in self.ledger.flags[name].items() if row >= start}
            for name in self.ledger.proba
        }

    def _forbids(self, source: str, columns: list[Any]) -> bool:
        found = [veto for veto in self.vetoes if veto.source == source and veto.columns.issubset(columns)]
        self._unused = [veto for veto in self._unused if veto not in found]
        return bool(found)

    def labels(self, column: pd.Series, start: int) -> CodedLabels:
        breaches = np.isin(np.arange(len(column)) - start, list(self.flags.get(column.name, ())))
        column = column.mask(breaches) if column[~breaches].nunique() > 1 else column
        return read_labels(column, respell=not self._forbids("spelling", [column.name]))

    def learn_around(self, ledger: Ledger) -> None:
        """Enforce the learned rules that are neither stated nor vetoed, on a table without the breaches."""
        self._inform(ledger)
        excused = Ledger(ledger.table)
        for learn in STAGES:
            rules, excused.table = learn(ledger.table), ledger.table
            are_out = [self._forbids(rule.source, columns_of(rule)) for rule in rules]
            excused.enforce(compress(rules, are_out))
            ledger.enforce(compress(rules, map(not_, are_out)))
            # A result stays derived, or its sum would come back as a weighted one.
            ledger.table = replace(ledger.table, derived=ledger.table.derived | excused.table.derived)
        # A vetoed rule's exceptions would surprise the predictions, and be flagged after all.
        for name, flags in excused.flags.items():
            ledger.table = _emptied(ledger.table, name, list(flags))

    def _inform(self, ledger: Ledger) -> None:
        table, own = ledger.table, self.ledger.table
        for name in (name for name in self.flags if name in table.fields):
            table = _emptied(table, name, rows := [table.start + row for row in self.flags[name]])
            ledger.flags[name] |= dict.fromkeys(rows, Flag(STATED, "", None, False))  # They may get an estimate.
            ledger.sound[name][table.start :] |= self.ledger.sound[name][self.start :]
            ledger.proba.setdefault(name, np.zeros(len(table)))
        left = {name: one for name, one in table.fields.items() if name not in self.flags or (one.codes >= 0).any()}
        determined = {name: by for name, by in own.determined.items() if name in left and by in left}
        ledger.table = replace(table, fields=left, derived=own.derived.intersection(left), determined=determined)

    def added_to(self, found: Assessment) -> Assessment:
        proba, expected, causes = found.cell_proba.copy(), found.cell_expected.copy(), dict(found.causes or {})
        labels, index, values = found.labels, found.table.index, {}
        for name, flags in self.flags.items():
            if is_label := labels is not None and name == labels.name:
                assert labels
                labels = replace(labels, proba=labels.proba.copy(), suggested=labels.suggested.astype(object))
                wrong, suggested = labels.proba, labels.suggested
            else:
                wrong = proba[name].to_numpy(copy=True) if name in proba else np.zeros(len(index))
                suggested = expected[name].to_numpy(object, copy=True) if name in proba else np.full(len(index), None)
            for row, flag in flags.items():
                place = "label" if is_label else "cell", name, row
                wrong[row], is_exact = 1.0, place in causes and causes[place].source == STATED and causes[place].exact
                if flag.exact or not (is_exact or flag.expected is None):
                    suggested[row], is_exact = flag.expected, flag.exact
                causes[place] = Cause(STATED, flag.reason, is_exact)
            if not is_label:
                proba[name] = wrong
            values[name] = wrong, suggested
        self._withdraw_breaches(values)
        for name in (name for name in values if name in proba):
            expected[name] = pd.Series(values[name][1], index, object)
        order = [name for name in found.table if name in proba]
        listed = {rule.rule.column for rule in self.rules if isinstance(rule.rule, Listed) and rule.rule.are_allowed}
        has_key = any(isinstance(one.rule, Unique) and set(one.columns) == set(found.key) for one in self.rules)
        notes = [f"No learned rule matches the line '{veto.words}'." for veto in self._unused]
        return replace(
            found,
            cell_proba=proba[order],
            cell_expected=expected[order],
            labels=labels,
            duplicates=self._with_duplicates(found, causes),
            causes=causes,
            set_aside={name: reason for name, reason in found.set_aside.items() if name not in proba},
            kinds={name: self.columns.table[name].kind for name in order if name in values} | dict(found.kinds or {}),
            notes=found.notes + (notes if self.rules or self.vetoes else ["The rules that were given state nothing."]),
            columns=[one for one in found.columns if not (one.source == "new category" and one.column in listed)],
            rules=self.ledger.rules + [rule for rule in found.rules if not (has_key and rule.source == "key")],
            vetoes=[veto.words for veto in self.vetoes if veto.words],
        )

    def _withdraw_breaches(self, values: dict[Any, tuple[Array, Array]]) -> None:
        """Of the suggestions, from whichever check, those that would themselves break a stated rule."""
        changes = {name: (np.flatnonzero(wrong > 0.5), suggested) for name, (wrong, suggested) in values.items()}
        if any(pd.notna(suggested[rows]).any() for rows, suggested in changes.values()):
            mended = self.columns.changed(
                {name: (rows, suggested[rows]) for name, (rows, suggested) in changes.items()}
            )
            for rule in self.rules:
                rows = rule.judge(mended).rows - self.start
                for name in (name for name in rule.columns if name in values):
                    values[name][1][np.intersect1d(rows, changes[name][0])] = None

    def _with_duplicates(self, found: Assessment, causes: dict[Any, Cause]) -> DuplicateAssessment | None:
        duplicates, rows = found.duplicates, np.arange(len(found.table))
        for stated in reversed(self.rules):
            if isinstance(stated.rule, Unique):
                first = stated.rule.firsts(self.columns.table)[self.start :] - self.start
                later, known = (first >= 0) & (first != rows), duplicates or (0.0, rows)
                duplicates = DuplicateAssessment(np.where(later, 1.0, known[0]), np.where(later, first, known[1]))
                for row, other in zip(rows[later].tolist(), found.table.index[first[later]], strict=True):
                    causes["duplicate", None, row] = Cause(
                        STATED, f"it breaks the rule {stated.words}: see row {other}"
                    )
        return duplicates


def _replaced_by(stated: Stated) -> list[Veto]:
    rule, columns = stated.rule, frozenset(stated.columns)
    if isinstance(rule, Listed):
        return [Veto(source, columns) for source in _SETTLED_BY_A_LIST if rule.are_allowed]
    is_range = isinstance(rule, Relation) and check_of(rule) == "date"  # A stray may lie well inside one.
    return [] if is_range else [Veto(check_of(rule), columns)]


def _emptied(table: Table, name: Any, rows: list[int]) -> Table:
    return table.repaired(name, np.array(rows), table[name].values_of(np.full(len(rows), -1))) if rows else table


def read_rules(rules: Any, table: pd.DataFrame, request: AuditRequest, reference: pd.DataFrame | None) -> StatedRules:
    """A reference's rows come first, so that they too say which town a store is in."""
    stated, vetoes = parse(lines_of(rules), table.columns)
    columns = {name: table[name] for rule in stated for name in rule.columns}
    if reference is not None:
        blank = pd.Series([None] * len(reference), dtype=object)
        columns = {
            name: stacked(reference.get(name, blank), own).infer_objects().rename(name) for name, own in columns.items()
        }
    return StatedRules(
        stated, vetoes, StatedColumns(stated, columns, request, 0 if reference is None else len(reference))
    )

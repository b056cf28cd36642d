"""The steps of an audit: repeats, then rules, then cells and rows, then labels on the repaired table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Cause, DuplicateAssessment, LabelAssessment
from inlier.auditing.cells.row_model import RowModel, check_spelling, judge_rows
from inlier.auditing.columns.reading import read_columns
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.ledger import MEASURES, Field, Ledger, named
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.held_out import label_posterior
from inlier.auditing.labels.label_features import Predictors
from inlier.auditing.labels.unfit_rows import rows_of_no_class
from inlier.auditing.labels_in import CodedLabels, label_assessment, label_causes, label_notes, read_labels
from inlier.auditing.notes import cell_and_row_notes
from inlier.auditing.rules.repeats import Repeats, distinct_rows, find_repeats
from inlier.auditing.rules.rule_checks import check_rules
from inlier.models.aliases import Array
from inlier.tables.schema import first_few, plain, shown

_LITTLE_JUDGED = 0.75


def judge_table(
    table: pd.DataFrame,
    request: AuditRequest,
    rng: np.random.Generator,
    step: Callable[[str], None],
    learned: Array,
    index: pd.Index,
) -> Assessment:
    """Learn from the rows `learned`, and judge those that `index` names. They come last, after any reference."""
    step("reading the columns")
    start = len(table) - len(index)
    labels = None if request.label is None else read_labels(table[request.label])
    read = read_columns(table, request, learned)
    ledger, texts = read.ledger, [_texts(column) for column in read.ledger.of_kind("text") if labels]
    if not (ledger.fields or read.key or start):
        raise _nothing_left(read.set_aside(table.columns))
    repeats = find_repeats(ledger, read.key, start)
    check_rules(ledger, distinct_rows(ledger, read.key) if start else ~repeats.same_cells, step)
    check_spelling(ledger)
    rows = judge_rows(ledger, labels and labels.codes, rng, step)
    set_aside = read.set_aside(table.columns)
    judged = [column for column in ledger.fields if column in ledger.cell_flags and column.kind != "label"]
    if not (judged or texts or read.key or start):
        raise _nothing_left(set_aside)
    # The copy of a junk row is one finding, and stays among the suspect rows.
    row_proba = rows.posterior.row_proba[start:].clip(max=np.where(repeats.proba > SETTINGS.flagged_above, 0.5, 1))
    causes = _duplicate_causes(index, repeats, read.key)
    for row in map(int, np.flatnonzero(row_proba > SETTINGS.flagged_above)):
        causes["row", None, row] = Cause("row", rows.reasons.of_row(start + row))
    proba, expected = {}, {}
    for column in judged:
        flags = ledger.cell_flags[column].from_row(start)
        proba[column.name], expected[column.name] = flags.proba, _expected(column.from_row(start), flags.flagged)
        causes |= {("cell", column.name, row): Cause(*cause) for row, (_, *cause) in flags.flagged.items()}
    notes, of_labels = ledger.notes + cell_and_row_notes(ledger, rows, index), None
    if labels:
        of_labels, more = _judge_labels(table[request.label], labels, ledger, rows, texts, rng, step, index)
        by_group = {row: flag for one in ledger.of_kind("label") for row, flag in ledger.judge(one).flagged.items()}
        of_all = label_causes(of_labels, labels, by_group)
        causes |= {(kind, name, row - start): cause for (kind, name, row), cause in of_all.items() if row >= start}
        of_labels, notes = of_labels.from_row(start), notes + more
        unjudged_texts = [column.name for column in ledger.of_kind("text") if column.name in set_aside]
        set_aside |= dict.fromkeys(unjudged_texts, "free text, used only to judge the labels")
    duplicates = DuplicateAssessment(repeats.proba, repeats.first) if read.key or repeats.proba.any() else None
    assessment = Assessment(
        table.iloc[start:].set_axis(index),
        _frame(proba, index),
        _frame(expected, index),
        row_proba,
        of_labels,
        set_aside,
        notes,
        duplicates,
        causes,
        ledger.rules,
        read.kinds,
        request.key,
    )
    if assessment.judged_share < _LITTLE_JUDGED:
        assessment.notes.append(
            f"Only {assessment.judged_share:.0%} of the filled cells could be judged. The counts and their intervals "
            "say nothing of the columns set aside."
        )
    return assessment


def _nothing_left(set_aside: dict[Any, str]) -> ValueError:
    reasons = "; ".join(f"{shown(plain(name))}: {reason}" for name, reason in list(set_aside.items())[:5])
    return ValueError(f"No column is left to judge{' (' + reasons + ')' if reasons else ' beside the label'}.")


def _texts(column: Field) -> Array:
    return np.array([*map(str, column.levels), ""], object)[column.codes]


def _frame(columns: dict[Any, Any], index: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns.values())), pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(pd.Index(list(columns)), axis=1)


def _expected(column: Field, flagged: dict[int, tuple[Any, str, str]]) -> pd.Series:
    values = np.full(len(column.codes), np.nan if column.kind in MEASURES else None)
    for row, (value, *_) in flagged.items():
        is_number = isinstance(value, float | int | np.number)
        values[row] = value if is_number or column.kind not in MEASURES else np.nan
    return pd.Series(values, dtype=values.dtype)


def _duplicate_causes(index: pd.Index, repeats: Repeats, key: list[Field]) -> dict[tuple[str, Any, int], Cause]:
    causes = {}
    for row in map(int, np.flatnonzero(repeats.proba > SETTINGS.flagged_above)):
        first, same_key = f"row {index[repeats.first[row]]}", repeats.same_key[row]
        if not same_key:
            reason = f"it repeats {first} in every cell" + (f" but {named(key)}" if key else "")
        else:
            rest = "is the same in every cell" if repeats.same_cells[row] else "differs in other cells"
            reason = f"{first} has the same {named(key)}, and {rest}"
        causes["duplicate", None, row] = Cause("key" if same_key else "repeat", reason)
    return causes  # type: ignore[return-value]


def _judge_labels(
    given: pd.Series,
    labels: CodedLabels,
    ledger: Ledger,
    rows: RowModel,
    texts: list[Array],
    rng: np.random.Generator,
    step: Callable[[str], None],
    index: pd.Index,
) -> tuple[LabelAssessment, list[str]]:
    predictors = Predictors(rows.numbers, rows.codes, texts, ledger.group.codes if ledger.group else None)
    posterior = label_posterior(predictors, labels.codes, len(labels.classes), rng, step)
    assessment = label_assessment(given, labels, posterior, 1 - rows.posterior.row_proba)
    for column in ledger.of_kind("label"):
        by_group = ledger.judge(column)
        assessment.proba[:] = np.maximum(assessment.proba, by_group.proba)
        for row, (suggested, *_) in by_group.flagged.items():
            assessment.suggested[row] = suggested
    start = len(given) - len(index)
    notes = label_notes(labels, posterior, start)
    if len(unfit := index[rows_of_no_class(rows.numbers, labels.codes)[start:]]):
        notes.append(
            f"{len(unfit):,} rows lie together, apart from every class, and have mixed labels. A class seems to be "
            f"missing: rows {first_few(unfit)}."
        )
    return assessment, notes

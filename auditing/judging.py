"""The steps of an audit: repeats, then rules, then cells and rows, then labels on the repaired table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Cause, DuplicateAssessment, LabelAssessment
from inlier.auditing.cells.row_model import RowModel, judge_rows
from inlier.auditing.columns.reading import read_columns
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.ledger import Flag, Ledger
from inlier.auditing.core.table import MEASURES, Field
from inlier.auditing.core.words import named
from inlier.auditing.held_out import label_posterior
from inlier.auditing.labels.label_features import Predictors
from inlier.auditing.labels.unfit_rows import rows_of_no_class
from inlier.auditing.labels_in import CodedLabels, label_assessment, label_causes, label_notes, read_labels
from inlier.auditing.predictors.rows import predict_rows
from inlier.auditing.rules.grouping import grouping_notes
from inlier.auditing.rules.repeats import Repeats, find_repeats
from inlier.auditing.rules.stages import STAGES
from inlier.auditing.stated.enforcing import StatedRules
from inlier.auditing.stated.writing import listed_rules
from inlier.models.aliases import Array
from inlier.tables.schema import first_few, plain, shown

_LITTLE_JUDGED = 0.75


class NothingToJudgeError(ValueError):
    """Every column was set aside."""


def judge_table(
    table: pd.DataFrame,
    request: AuditRequest,
    rng: np.random.Generator,
    step: Callable[[str], None],
    learned: Array,
    index: pd.Index,
    stated: StatedRules | None = None,
) -> Assessment:
    """Learn from the rows `learned`, and judge those that `index` names. They come last, after any reference."""
    step("reading the columns")
    start = len(table) - len(index)
    labels = None
    if request.label is not None:
        labels = stated.labels(table[request.label], start) if stated else read_labels(table[request.label])
    read = read_columns(table, request, learned, start)
    ledger, texts = Ledger(read.table), [_texts(column) for column in read.table.of_kind("text") if labels]
    if not (read.table.fields or read.key or start or stated):
        raise _nothing_left(read.set_aside(table.columns))
    repeats = find_repeats(read.table, read.key)
    step("learning the rules")
    if stated:
        stated.learn_around(ledger)
    else:
        for learn in STAGES:
            ledger.enforce(learn(ledger.table))
    rules = repeats.rules + listed_rules(ledger, read.table)
    rows = judge_rows(ledger, predict_rows(ledger.table, rng, step, request.forests), labels and labels.codes)
    set_aside = read.set_aside(table.columns, ledger.proba)
    judged = [column for name, column in read.table.fields.items() if name in ledger.proba and column.kind != "label"]
    if not (judged or texts or read.key or start or stated):
        raise _nothing_left(set_aside)
    # The copy of a junk row is one finding, and stays among the suspect rows.
    row_proba = rows.junk[start:].clip(max=np.where(repeats.proba > FLAGGED_ABOVE, 0.5, 1))
    causes = _duplicate_causes(index, repeats, read.key)
    for row in map(int, np.flatnonzero(row_proba > FLAGGED_ABOVE)):
        causes["row", None, row] = Cause("row", rows.reason(start + row))
    proba, expected = {}, {}
    for column in judged:
        flags = {row - start: flag for row, flag in ledger.flags[column.name].items() if row >= start}
        proba[column.name], expected[column.name] = ledger.proba[column.name][start:], _expected(column, flags, index)
        causes |= {("cell", column.name, row): Cause(one.source, one.reason, one.exact) for row, one in flags.items()}
    notes, of_labels = read.notes + repeats.notes + ledger.notes + rows.notes, None
    if not (read.table.group or read.table.time or any(rule.source == "reports" for rule in ledger.rules)):
        notes += grouping_notes(ledger.table)
    if labels:
        of_labels, more = _judge_labels(table[request.label], labels, ledger, rows, texts, rng, step, index)
        of_all = label_causes(of_labels, labels, ledger.flags[request.label])
        causes |= {(kind, name, row - start): cause for (kind, name, row), cause in of_all.items() if row >= start}
        of_labels, notes = of_labels.from_row(start), notes + more
        unjudged_texts = [column.name for column in read.table.of_kind("text") if column.name in set_aside]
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
        rules,
        read.kinds,
        request.key,
    )
    if assessment.judged_share < _LITTLE_JUDGED:
        assessment.notes.append(
            f"Only {assessment.judged_share:.0%} of the filled cells could be judged. The counts and their intervals "
            "say nothing of the columns set aside."
        )
    return assessment


def _nothing_left(set_aside: dict[Any, str]) -> NothingToJudgeError:
    reasons = "; ".join(f"{shown(plain(name))}: {reason}" for name, reason in list(set_aside.items())[:5])
    return NothingToJudgeError(f"No column is left to judge{f' ({reasons})' if reasons else ' beside the label'}.")


def _texts(column: Field) -> Array:
    return np.array([*map(str, column.levels), ""], object)[column.codes]


def _frame(columns: dict[Any, Any], index: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns.values())), pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(pd.Index(list(columns)), axis=1)


def _expected(column: Field, flags: dict[int, Flag], index: pd.Index) -> pd.Series:
    values = np.full(len(index), np.nan if column.kind in MEASURES else None)
    for row, flag in flags.items():
        values[row] = flag.expected
    return pd.Series(values, dtype=values.dtype)


def _duplicate_causes(index: pd.Index, repeats: Repeats, key: list[Field]) -> dict[tuple[str, Any, int], Cause]:
    causes = {}
    for row in map(int, np.flatnonzero(repeats.proba > FLAGGED_ABOVE)):
        first = f"row {index[repeats.first[row]]}" if repeats.first[row] >= 0 else "a row of the reference"
        same_key = repeats.same_key[row]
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
    group = ledger.table.group
    predictors = Predictors(rows.numbers, rows.codes, texts, group.codes if group else None)
    posterior = label_posterior(predictors, labels.codes, len(labels.classes), rng, step)
    assessment = label_assessment(given, labels, posterior, 1 - rows.junk)
    assessment.proba[:] = np.maximum(assessment.proba, ledger.proba.get(given.name, 0))
    for row, flag in ledger.flags[given.name].items():
        assessment.suggested[row] = flag.expected
    start = len(given) - len(index)
    notes = label_notes(labels, posterior, start)
    if len(unfit := index[rows_of_no_class(rows.numbers, labels.codes)[start:]]):
        notes.append(
            f"{len(unfit):,} rows lie together, apart from every class, and have mixed labels. A class seems to be "
            f"missing: rows {first_few(unfit)}."
        )
    return assessment, notes

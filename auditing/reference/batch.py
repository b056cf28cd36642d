"""The steps of an audit against a reference: whole columns first, and then the two tables as one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Cause
from inlier.auditing.columns.reading import cells_of
from inlier.auditing.columns.request import AuditRequest, refuse_size
from inlier.auditing.core.words import named
from inlier.auditing.judging import judge_table
from inlier.auditing.reference.column_changes import OtherUnits
from inlier.auditing.reference.columns import LEAST_FOR_A_COLUMN, Comparison, compare_columns
from inlier.auditing.rules.units import CONVERSIONS
from inlier.printable import as_text
from inlier.tables.reading.names import matching_columns
from inlier.tables.schema import plain, shown

_LEAST_TO_LEARN_FROM = 5
_WHOLE_COLUMN = 0.9


def with_the_names_of(batch: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """The reference, where a name that differs only in case or spaces is the batch's."""
    others = {str(name): name for name in batch if name not in reference}
    renamed = {}
    for name in reference:
        if name not in batch and len(matches := matching_columns(str(name), others)) == 1:
            renamed[name] = others.pop(matches[0])
    return reference.rename(columns=renamed)


def judge_batch(
    batch: pd.DataFrame,
    reference: pd.DataFrame,
    request: AuditRequest,
    rng: np.random.Generator,
    step: Callable[[str], None],
) -> Assessment:
    _require_a_match(batch, reference, request)
    step("comparing the columns")
    compared = compare_columns(batch, reference, request)

    def judge() -> Assessment:
        names = [name for name in compared.batch if name not in (*compared.left_out, *request.ignore)]
        if compared.findings and all(name == request.label for name in names):  # Nothing is left to judge.
            empty = pd.DataFrame(index=batch.index)
            return Assessment(batch, empty, empty, np.zeros(len(batch)), None, {}, [], kinds={}, key=request.key)
        names += [name for name in request.roles if name not in names]
        columns = [_stacked(reference[name], compared.batch[name]) for name in names]
        table = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(reference) + len(batch)))
        unfamiliar = compared.unfamiliar & (compared.unfamiliar.sum() >= _LEAST_TO_LEARN_FROM)
        learned = np.append(np.ones(len(reference), bool), unfamiliar)
        asked = replace(request, moved=list(compared.moved))
        return judge_table(table.set_axis(pd.Index(names), axis=1), asked, rng, step, learned, batch.index)

    assessment = judge()
    if _flag_changed_columns(assessment, compared, request):
        assessment = judge()
    unjudged = {name: reason for name, reason in compared.moved.items() if name not in assessment.cell_proba}
    reasons = dict.fromkeys(request.ignore, "ignored, as asked") | assessment.set_aside | unjudged | compared.left_out
    causes = dict(assessment.causes or {})
    for (kind, name, row), cause in causes.items():
        if kind == "cell" and name in compared.converted:
            causes[kind, name, row] = Cause(cause.source, f"after {compared.converted[name]}, {cause.reason}")
    return replace(
        assessment,
        table=batch,
        set_aside={name: reasons[name] for name in batch if name in reasons},
        notes=compared.notes + assessment.notes,
        causes=causes,
        columns=sorted(compared.findings, key=lambda finding: -finding.probability),
        reference_rows=len(reference),
    )


def _require_a_match(batch: pd.DataFrame, reference: pd.DataFrame, request: AuditRequest) -> None:
    shared = [name for name in batch if name in reference and name not in request.ignore]
    refuse_size(len(reference), len(shared), "reference")
    refuse_size(len(batch) + len(reference), len(shared), "table with its reference")
    if not shared:
        raise ValueError(
            f"The table and the reference have no column in common: one has {named([*batch])}, and the other "
            f"{named([*reference])}."
        )
    for name in request.roles:
        for what, table in ("table", batch), ("reference", reference):
            if name not in table:
                raise ValueError(f"The {what} lacks {shown(plain(name))}, which is the label, key, group or time.")


def _stacked(usual: pd.Series, own: pd.Series) -> pd.Series:
    if usual.dtype != own.dtype and not (usual.dtype.kind in "iuf" and own.dtype.kind in "iuf"):
        are_moments = usual.dtype.kind == own.dtype.kind == "M"
        usual, own = (usual, own) if are_moments else (_as_objects(usual, own), _as_objects(own, usual))
    return pd.concat([usual, own], ignore_index=True)


def _as_objects(column: pd.Series, other: pd.Series) -> pd.Series:
    """Dates and codes that were parsed in one table and not in the other are text in both."""
    is_whole = column.dtype.kind in "iuf" and (column.dropna() % 1 == 0).all()
    if is_whole and pd.api.types.infer_dtype(other.astype(object)) == "string":
        return column.astype(object).map(as_text, na_action="ignore")
    is_parsed = column.dtype.kind == "M" and other.dtype.kind != "M"
    return (column.astype(str).where(column.notna()) if is_parsed else column).astype(object)


def _flag_changed_columns(assessment: Assessment, compared: Comparison, request: AuditRequest) -> bool:
    """Where most of a column is flagged, the column has changed. Returns whether any has."""
    flagged: dict[Any, dict[int, Cause]] = {}
    for (kind, name, row), cause in (assessment.causes or {}).items():
        if kind == "cell" and name not in request.roles:
            flagged.setdefault(name, {})[row] = cause
    before = len(compared.findings)
    for name, causes in flagged.items():
        filled = int(compared.batch[name].count())
        if len(causes) < LEAST_FOR_A_COLUMN or 2 * len(causes) <= filled:
            continue
        commonest = Counter(cause.source for cause in causes.values()).most_common(1)[0][0]
        row = next(row for row, cause in causes.items() if cause.source == commonest)
        proba = float(assessment.cell_proba[name].iloc[list(causes)].mean())
        if commonest != "units":
            reason = (
                f"{len(causes):,} of {filled:,} values do not suit the reference; for this one, {causes[row].reason}"
            )
            compared.flag(name, proba, "changed column", reason, compared.batch[name].iloc[row])
            compared.left_out[name] = "mostly at odds with the reference"
        elif len(causes) >= _WHOLE_COLUMN * filled and name not in compared.converted:
            changes = [OtherUnits(one, too_large, proba) for one in CONVERSIONS for too_large in (True, False)]
            units = next(one for one in changes if causes[row].reason.endswith(one.conversion.text(one.too_large)))
            cells = cells_of(compared.batch[name], request)
            compared.convert(cells, units, "the values do not suit the rest of their rows as the reference's do")
    return len(compared.findings) > before

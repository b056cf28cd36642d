"""The steps of an audit against a reference: whole columns, the batch alone, and the two tables as one."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Cause, DuplicateAssessment
from inlier.auditing.columns.cells import stacked
from inlier.auditing.columns.request import LEAST_ROWS, AuditRequest, refuse_size
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.ledger import MOST_IF_SURPRISING
from inlier.auditing.core.words import named
from inlier.auditing.judging import NothingToJudgeError, judge_table
from inlier.auditing.reference.columns import Comparison
from inlier.auditing.stated.enforcing import StatedRules
from inlier.tables.reading.names import matching_columns
from inlier.tables.schema import plain, shown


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
    stated: StatedRules | None,
) -> Assessment:
    _require_a_match(batch, reference, request)
    step("comparing the columns")
    compared = Comparison(batch, reference, request)
    own, left_out = compared.batch.copy(), dict.fromkeys(request.ignore, "ignored, as asked") | compared.left_out
    for name, mask in compared.covered.items():
        if mask.any():
            own[name] = own[name].astype(object).mask(mask).infer_objects()
    names = [name for name in batch if name not in left_out or name in request.roles]
    rows = pd.RangeIndex(len(reference) + len(batch))
    table = pd.DataFrame({at: stacked(reference[name], own[name]) for at, name in enumerate(names)}, rows)
    learned = np.append(np.ones(len(reference), bool), compared.unfamiliar & (compared.unfamiliar.sum() >= LEAST_ROWS))
    asked = replace(request, moved=list(compared.moved))
    found = judge_table(table.set_axis(pd.Index(names), axis=1), asked, rng, step, learned, batch.index, stated)
    alone = None
    if len(batch) >= LEAST_ROWS:
        table, asked = _by_itself(compared, request, found)
        with suppress(NothingToJudgeError):  # As when all its rows are alike.
            alone = judge_table(table, asked, rng, step, np.ones(len(batch), bool), batch.index, stated)
    found = _with_cells(_with_rows(found, alone) if alone else found, alone, compared)
    reasons = found.set_aside | compared.moved | left_out
    unjudged = (name for name in batch if name in reasons and name not in (*found.cell_proba, request.label))
    return replace(
        found,
        table=batch,
        set_aside={name: reasons[name] for name in unjudged},
        notes=compared.notes + found.notes,
        columns=sorted(compared.findings, key=lambda finding: -finding.probability),
        reference_rows=len(reference),
    )


def _by_itself(compared: Comparison, request: AuditRequest, found: Assessment) -> tuple[pd.DataFrame, AuditRequest]:
    """The batch without its label. A column that it has lost has no role or kind, and its time is read as `found`."""
    batch, lost = compared.batch, compared.lost
    group, time = (None if name in lost else name for name in (request.group, request.time))
    kinds = request.kinds | {name: kind for name, kind in (found.kinds or {}).items() if name == time}
    kinds = {name: kind for name, kind in kinds.items() if name not in lost}
    key = request.key if lost.isdisjoint(request.key) else []
    asked = AuditRequest(None, request.ignore, key, group, time, kinds, forests=False)
    return batch.loc[:, [name != request.label for name in batch]], asked


def _with_rows(found: Assessment, alone: Assessment) -> Assessment:
    """With the junk rows, duplicates and broken rules that the batch shows by itself. No row is blamed twice."""
    duplicates, listed = found.duplicates or alone.duplicates, {rule.text for rule in found.rules}
    if found.duplicates and alone.duplicates:
        is_found = found.duplicates.proba > FLAGGED_ABOVE
        both = zip(found.duplicates, alone.duplicates, strict=True)
        duplicates = DuplicateAssessment(*(np.where(is_found, one, other) for one, other in both))
    assert found.row_proba is not None and alone.row_proba is not None
    is_junk = (alone.row_proba > FLAGGED_ABOVE) & ~(found.cell_proba.to_numpy() > FLAGGED_ABOVE).any(axis=1)
    return replace(
        found,
        row_proba=np.maximum(found.row_proba, alone.row_proba * is_junk),
        duplicates=duplicates,
        rules=[*found.rules, *(rule for rule in alone.rules if rule.obeying < rule.rows and rule.text not in listed)],
        kinds={**(alone.kinds or {}), **(found.kinds or {})},
    )


def _with_cells(found: Assessment, alone: Assessment | None, compared: Comparison) -> Assessment:
    """Each flagged cell as the two tables judge it, or else as the batch alone does, or else the reference's reach."""
    flags: dict[Any, dict[int, tuple[Cause, float, Any]]] = defaultdict(dict)
    causes, proba, expected = dict[tuple[str, Any, int], Cause](), found.cell_proba.copy(), found.cell_expected.copy()
    for one in filter(None, (found, alone)):
        # Only the reference can tell which of two units is the right one.
        settled = {name for name in flags if any(cause.source == "units" for cause, *_ in flags[name].values())}
        for (kind, name, row), cause in (one.causes or {}).items():
            if kind != "cell":
                causes.setdefault((kind, name, row), cause)
            elif name not in settled:
                flags[name].setdefault(row, (cause, one.cell_proba[name].iat[row], one.cell_expected[name].iat[row]))
        for name in one.cell_proba:
            if name not in proba:
                proba[name], expected[name] = one.cell_proba[name].to_numpy(), one.cell_expected[name].to_numpy()
            elif one is found and compared.speaks_for(name, flags[name]):
                proba[name], expected[name], flags[name] = 0.0, np.nan, {}
    for name, row, reason in (stray for stray in compared.strays if stray[0] not in compared.left_out):
        flags[name].setdefault(row, (Cause("reference", reason), MOST_IF_SURPRISING, np.nan))
    for name, cells in flags.items():
        after = f"after {compared.converted[name]}, " if name in compared.converted else ""
        sure, values = np.zeros(len(proba)) + np.asarray(proba.get(name, 0)), np.full(len(proba), np.nan, object)
        for row, (cause, sure[row], values[row]) in cells.items():
            causes["cell", name, row] = cause._replace(reason=after + cause.reason)
        if cells:
            proba[name], expected[name] = sure, pd.Series(values, proba.index).infer_objects()
    return replace(found, cell_proba=proba, cell_expected=expected, causes=causes)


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

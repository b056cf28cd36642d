"""Keep the cells of ignored columns out of an audit's result, from which every output is made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from inlier.auditing.core.records import WITHHELD, said
from inlier.auditing.evidence import Evidence
from inlier.auditing.report.identity import table_sketch
from inlier.auditing.review.carrying import Line
from inlier.auditing.review.fingerprints import fingerprints, plain_name
from inlier.auditing.review.locating import as_shown, plain_key


def without_ignored(evidence: Evidence, ignore: Sequence[Any]) -> Evidence:
    """`apply` knows a row by all its cells, so the flagged rows' fingerprints are taken first."""
    table = evidence.table
    if not (is_ignored := table.columns.isin(list(ignore))).any():
        return evidence
    key_is_ignored = any(name in ignore for name in evidence.key)
    flagged = evidence.findings["position"].unique().tolist()
    return replace(
        evidence,
        table=table.loc[:, ~is_ignored].copy(),
        key=() if key_is_ignored else evidence.key,
        key_is_ignored=key_is_ignored,
        kinds={name: kind for name, kind in (evidence.kinds or {}).items() if name not in ignore},
        whole_sketch=table_sketch(table),
        ignored_cells=int(table.loc[:, is_ignored].count().sum()),
        whole_rows=dict(zip(flagged, fingerprints(table, flagged, [None] * len(flagged)), strict=True)),
    )


def without_quotes(lines: list[Line], ignored: pd.DataFrame, has_key: bool) -> list[Line]:
    """Lines from an audit that did not ignore these columns may quote them. Of a cell there, only a keep is left."""
    if ignored.columns.empty:
        return lines
    names, left = {plain_name(name) for name in ignored.columns}, []
    cells = {plain_key(cell) for _, column in ignored.items() for cell in column} if has_key and lines else set()
    for line in lines:
        # A line does not say which column its key came from.
        parts = map(plain_key, as_shown(line.key).split(" | "))
        if line.key is not None and not (has_key and cells.isdisjoint(parts)):
            line = line._replace(key=WITHHELD)
        if any(said(name) in as_shown(line.reason) for name in names):
            line = line._replace(reason=None)
        if line.column is None or plain_name(as_shown(line.column)) not in names:
            left.append(line)
        elif line.decision == "keep" and line.kind != "column":
            left.append(line._replace(value=None, expected=None, reason=None))
    return left

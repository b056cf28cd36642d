"""Keep the cells of ignored columns out of an audit's result, from which every output is made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.core.ledger import WITHHELD, said
from inlier.auditing.review.carrying import Line
from inlier.auditing.review.fingerprints import name_codes, plain_name
from inlier.auditing.review.locating import as_shown, plain_key


def without_ignored(assessment: Assessment, ignore: Sequence[Any]) -> Assessment:
    table = assessment.table
    if not (is_ignored := table.columns.isin(list(ignore))).any():
        return assessment
    key_is_ignored = any(name in ignore for name in assessment.key)
    return replace(
        assessment,
        table=table.loc[:, ~is_ignored].copy(),
        key=() if key_is_ignored else assessment.key,
        key_is_ignored=key_is_ignored,
        kinds={name: kind for name, kind in (assessment.kinds or {}).items() if name not in ignore},
        ignored=tuple(table.columns[is_ignored]),
        ignored_cells=int(table.loc[:, is_ignored].count().sum()),
    )


def hashes_ignored(line: Line, ignored: Sequence[Any]) -> bool:
    """Whether the line's fingerprint, as it stands, would give away cells of these columns."""
    if line.kind == "column":
        return plain_name(as_shown(line.column)) in map(plain_name, ignored)
    return not set(name_codes(ignored)) <= set(line.mark.ignored)


def without_quotes(lines: list[Line], ignored: pd.DataFrame, has_key: bool) -> list[Line]:
    """Lines from an audit that did not ignore these columns may quote them."""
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
        left.append(line)
    return left

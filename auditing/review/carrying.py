"""A reviewer's work on its way from one audit to the next: decisions, edited values and columns of their own."""

import json
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from inlier.auditing.review.decisions import COLUMNS, kind_of, read_with_own_columns
from inlier.auditing.review.fingerprints import Fingerprint
from inlier.auditing.review.locating import as_shown
from inlier.printable import printable

_ATTRIBUTE = "inlier_decisions"


class Line(NamedTuple):
    """A line of earlier findings."""

    kind: str
    row: Any
    column: Any
    value: Any
    expected: Any
    probability: Any
    reason: Any
    source: Any
    exact: bool
    key: Any
    decision: str
    mark: Fingerprint
    remarks: dict[Any, Any]
    """What it has in the reviewer's own columns."""
    edited: bool | None
    """Whether `expected` is the reviewer's. None if the audit's own suggestion is not known."""


class Review(NamedTuple):
    """The lines of one file or DataFrame. A finding takes at most one of them, and each serves at most one."""

    lines: list[Line]
    own_columns: list[Any]
    is_whole: bool = True
    """False if the reviewer wrote something that has no line or no named column to go in."""


def suggestion_code(fingerprint: Any, expected: Any) -> str:
    """Eight characters by which the next audit tells its own suggestion from an edit. 800 and 800.0 are the same."""
    text = printable(as_shown(expected)).strip()
    with suppress(ValueError):
        text = f"{float(text):.12g}"
    return f"{zlib.crc32(f'{fingerprint} {text}'.encode()):08x}"


def with_carried(findings: pd.DataFrame, carried: pd.DataFrame) -> pd.DataFrame:
    """They ride along as one string, since pandas copies a frame's `attrs` at every step and compares them."""
    if len(carried):
        columns = {str(name): list(map(as_shown, cells)) for name, cells in carried.items()}
        findings.attrs[_ATTRIBUTE] = json.dumps(columns)
    return findings


def reviews_in(findings: Any) -> list[Review]:
    """The findings, and then the decisions that an audit carried along with them."""
    findings = findings if isinstance(findings, pd.DataFrame) else getattr(findings, "findings", findings)
    reviews = [read_review(findings)]
    if carried := getattr(findings, "attrs", {}).get(_ATTRIBUTE):
        reviews.append(read_review(pd.DataFrame(json.loads(carried), dtype=object)))
    return reviews


def read_review(findings: Any, suggested: Collection[str] | None = None) -> Review:
    """`suggested` has the `suggestion_code` of each line as the audit made it."""
    standard, own = read_with_own_columns(findings)
    is_named = ~own.columns.duplicated() & (own.columns.astype(str).str.strip() != "")
    is_whole = not own.loc[:, ~is_named].notna().to_numpy().any()
    own, lines = own.loc[:, is_named], []
    for cells, written in zip(standard.to_dict("records"), own.to_numpy(object), strict=True):
        remarks = {name: cell for name, cell in zip(own.columns, written, strict=True) if as_shown(cell)}
        try:
            mark = Fingerprint.parse(cells.pop("fingerprint"))
        except ValueError:  # A line that the reviewer added. With a decision it has been refused already.
            is_whole = False
            continue
        edited = None if suggested is None else suggestion_code(mark, cells["expected"]) not in suggested
        cells = {"key": None, **cells, "kind": kind_of(cells["kind"], cells["column"], mark)}
        lines.append(Line(**cells, mark=mark, remarks=remarks, edited=edited))
        is_whole &= "\ufffd" not in str([cells["expected"], remarks])  # A letter that was not saved as UTF-8.
    return Review(lines, list(own.columns), is_whole)


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The standard columns in their order, and then the reviewer's."""
    lines = pd.concat([part.astype(object) for part in parts], ignore_index=True)
    lines = lines[[*(name for name in COLUMNS if name in lines), *(name for name in lines if name not in COLUMNS)]]
    return lines.astype(object).where(lines.notna(), None)

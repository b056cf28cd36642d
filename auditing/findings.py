"""The findings as the user gets them: each with its reason, its record, and room for a decision."""

from typing import Any

import pandas as pd

from inlier.auditing.core.records import WITHHELD
from inlier.auditing.display import written
from inlier.auditing.evidence import FINDING_COLUMNS, Cause, ColumnFinding, Evidence
from inlier.auditing.review.carrying import joined
from inlier.auditing.review.fingerprints import fingerprints
from inlier.printable import as_text, inert

_UNKNOWN = Cause("", "")


def finding_table(evidence: Evidence) -> pd.DataFrame:
    """The public columns, and then `position`: the row's place in the table, or −1 for a whole column."""
    found, table = evidence.findings, evidence.table
    places = list(zip(found["kind"], found["column"], found["position"], strict=True))
    causes = [(evidence.causes or {}).get(place, _UNKNOWN) for place in places]
    found = found.assign(
        row=table.index.to_flat_index()[found["position"]].array,
        reason=pd.Series([cause.reason for cause in causes], dtype=object),
        source=pd.Series([cause.source for cause in causes], dtype=object),
        key=_keys(evidence, found["position"]),
        decision=pd.Series("", found.index, object),
    )
    if evidence.columns:
        whole = pd.DataFrame(list(evidence.columns), columns=ColumnFinding._fields, dtype=object)
        whole = whole.assign(kind="column", row=None, key=None, decision="", position=-1)
        found = pd.concat([whole, found.astype({"row": object})], ignore_index=True)
        found = found.astype({"probability": float, "kind": object, "decision": object})
    if earlier := evidence.earlier:
        work = {place: ("", expected) for place, expected in earlier.edited.items()} | dict(earlier.decided)
        for finding in found.itertuples():
            if (place := place_of(finding)) in work:
                found.at[finding.Index, "decision"], found.at[finding.Index, "expected"] = work[place]
    marks = fingerprints(table, found["position"].tolist(), found["column"].tolist())
    if rows := evidence.whole_rows:
        pairs = zip(found["position"], marks, strict=True)
        marks = [mark if at < 0 else rows[at]._replace(cell=mark.cell) for at, mark in pairs]
    key = ["key"] if evidence.key or evidence.key_is_ignored else []
    names = [*FINDING_COLUMNS, "reason", "source", *key, "decision", "fingerprint", "position"]
    return found.assign(fingerprint=pd.Series(list(map(str, marks)), dtype=object))[names]


def public_findings(evidence: Evidence) -> pd.DataFrame:
    """The public columns, and then those that the reviewer added to earlier findings."""
    found = finding_table(evidence)
    public = found.drop(columns="position")
    for name, remarks in (evidence.earlier.remarks if evidence.earlier else {}).items():
        public[name] = pd.Series([remarks.get(place_of(one)) for one in found.itertuples()], dtype=object)
    return public


def place_of(finding: Any) -> tuple[str, Any, Any]:
    """A column can have several findings, each with its own reason."""
    return finding.kind, finding.column, finding.reason if finding.kind == "column" else finding.position


def _keys(evidence: Evidence, positions: pd.Series) -> pd.Series:
    if evidence.key_is_ignored:  # `apply` still has to know that rows may move.
        return pd.Series(WITHHELD, positions.index, object)
    parts = [evidence.table[name].iloc[positions].tolist() for name in evidence.key]
    if len(parts) == 1:
        return pd.Series(parts[0], dtype=object)
    joined = [" | ".join("" if pd.isna(part) else as_text(part) for part in key) for key in zip(*parts, strict=True)]
    return pd.Series(joined or None, positions.index, object)


def findings_as_text(evidence: Evidence) -> pd.DataFrame:
    """What findings.csv holds: the findings in their order, and then the decisions that are carried forward."""
    findings = public_findings(evidence)
    if evidence.earlier and len(carried := evidence.earlier.carried):
        findings = joined([findings, carried])
    findings["probability"] = [f"{one:.6g}" if isinstance(one, float) else one for one in findings["probability"]]
    columns = {inert(name): [inert(written(cell, None)) for cell in cells] for name, cells in findings.items()}
    return pd.DataFrame(columns)

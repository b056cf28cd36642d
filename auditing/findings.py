"""The findings as the user gets them: each with its reason, its record, and room for a decision."""

from typing import Any

import pandas as pd

from inlier.auditing.assessment import FINDING_COLUMNS, Assessment, Cause, ColumnFinding
from inlier.auditing.core.words import WITHHELD
from inlier.auditing.display import written
from inlier.auditing.review.carrying import joined, suggestion_code
from inlier.auditing.review.fingerprints import fingerprints
from inlier.printable import as_text, inert


def finding_table(assessment: Assessment) -> pd.DataFrame:
    """The public columns, and then `position`: the row's place in the table, or −1 for a whole column."""
    found, table = assessment.findings, assessment.table
    places = list(zip(found["kind"], found["column"], found["position"], strict=True))
    causes = [(assessment.causes or {}).get(place, Cause("", "")) for place in places]
    found = found.assign(
        row=table.index.to_flat_index()[found["position"]].array,
        reason=pd.Series([cause.reason for cause in causes], dtype=object),
        source=pd.Series([cause.source for cause in causes], dtype=object),
        exact=pd.Series([cause.exact for cause in causes], dtype=bool) & found["expected"].notna(),
        key=_keys(assessment, found["position"]),
        decision=pd.Series("", found.index, object),
    )
    if assessment.columns:
        whole = pd.DataFrame(list(assessment.columns), columns=ColumnFinding._fields, dtype=object)
        whole = whole.assign(kind="column", row=None, key=None, decision="", position=-1)
        whole["exact"] = whole["expected"].notna()
        found = pd.concat([whole, found.astype({"row": object})], ignore_index=True)
        found = found.astype({"probability": float, "kind": object, "decision": object, "exact": bool})
    if earlier := assessment.earlier:
        work = {place: ("", expected) for place, expected in earlier.edited.items()} | dict(earlier.decided)
        for finding in found.itertuples():
            if (place := place_of(finding)) in work:
                decision, expected = work[place]
                found.at[finding.Index, "decision"], found.at[finding.Index, "expected"] = decision, expected
                is_own = suggestion_code("", expected) != suggestion_code("", finding.expected)
                if is_own and decision in ("", "replace"):
                    found.at[finding.Index, "exact"] = True
    marks = fingerprints(table, found["position"].tolist(), found["column"].tolist(), assessment.ignored)
    key = ["key"] if assessment.key or assessment.key_is_ignored else []
    names = [*FINDING_COLUMNS, "reason", "source", "exact", *key, "decision", "fingerprint", "position"]
    return found.assign(fingerprint=pd.Series(list(map(str, marks)), dtype=object))[names]


def public_findings(assessment: Assessment) -> pd.DataFrame:
    """The public columns, and then those that the reviewer added to earlier findings."""
    found = finding_table(assessment)
    public = found.drop(columns="position")
    for name, remarks in (assessment.earlier.remarks if assessment.earlier else {}).items():
        public[name] = pd.Series([remarks.get(place_of(one)) for one in found.itertuples()], dtype=object)
    return public


def place_of(finding: Any) -> tuple[str, Any, Any]:
    """A column can have several findings, each with its own reason."""
    return finding.kind, finding.column, finding.reason if finding.kind == "column" else finding.position


def _keys(assessment: Assessment, positions: pd.Series) -> pd.Series:
    if assessment.key_is_ignored:  # `apply` still has to know that rows may move.
        return pd.Series(WITHHELD, positions.index, object)
    parts = [assessment.table[name].iloc[positions].tolist() for name in assessment.key]
    if len(parts) == 1:
        return pd.Series(parts[0], dtype=object)
    joined = [" | ".join("" if pd.isna(part) else as_text(part) for part in key) for key in zip(*parts, strict=True)]
    return pd.Series(joined or None, positions.index, object)


def findings_as_text(assessment: Assessment) -> pd.DataFrame:
    """What findings.csv holds: the findings in their order, and then the decisions that are carried forward."""
    findings = public_findings(assessment)
    if assessment.earlier and len(carried := assessment.earlier.carried):
        findings = joined([findings, carried])
    findings["probability"] = [f"{one:.6g}" if isinstance(one, float) else one for one in findings["probability"]]
    columns = {inert(name): [inert(written(cell, None)) for cell in cells] for name, cells in findings.items()}
    return pd.DataFrame(columns)

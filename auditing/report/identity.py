"""How the browser knows a table and a finding again in a later audit. Only hashes of the rows reach the page."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.display import written
from inlier.auditing.review.cell_values import mixed
from inlier.auditing.review.fingerprints import Fingerprint, cell_hashes, name_codes, row_hashes

_SKETCH_SIZE = 64


def table_identity(assessment: Assessment, source: str | None) -> dict[str, Any]:
    """`id` changes with any cell. `sketch` is a MinHash: two agree in about the share of rows that they share."""
    rows = row_hashes(assessment.table)
    distinct = mixed(rows + pd.Series(rows).groupby(rows, sort=False).cumcount().to_numpy(np.uint64))
    name = hashlib.sha256(ascii(source).encode()).hexdigest()[:16]
    digests = (hashlib.sha256(cell_hashes(cells).tobytes()).hexdigest()[:12] for _, cells in assessment.table.items())
    return {
        "name": name,
        "id": name + hashlib.sha256(rows.tobytes()).hexdigest()[:32],
        "sketch": [int(mixed(distinct + np.uint64(salt)).min()) % 2**16 for salt in range(_SKETCH_SIZE)],
        "columns": dict(zip(name_codes(assessment.table.columns), digests, strict=True)),
        "hasKey": bool(assessment.key) or assessment.key_is_ignored,
    }


def record_identity(fingerprint: str) -> str:
    """The row's cells, and which of the rows with those cells it is. For a whole column, that column's cells."""
    mark = Fingerprint.parse(fingerprint)
    return f"{mark.row:x}-{mark.copy}-{mark.later}"


def finding_identity(finding: Any) -> str:
    """The same whatever the audit's order, the probability that it gives, or its flags other than `--ignore`."""
    kind = "cell" if finding.kind == "label" else finding.kind
    detail = [finding.source, finding.value] if kind == "column" else []
    parts = [record_identity(finding.fingerprint), kind, *(written(part, None) for part in (finding.column, *detail))]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]

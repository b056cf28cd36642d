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


def _table_sketch(table: pd.DataFrame) -> tuple[str, list[int]]:
    """A digest that changes with any cell, and a MinHash: two agree in about the share of rows that they share."""
    rows = row_hashes(table)
    distinct = mixed(rows + pd.Series(rows).groupby(rows, sort=False).cumcount().to_numpy(np.uint64))
    least = (int(mixed(distinct + np.uint64(salt)).min()) for salt in range(_SKETCH_SIZE))
    return hashlib.sha256(rows.tobytes()).hexdigest()[:32], [bits % 2**16 for bits in least]


def table_identity(assessment: Assessment, source: str | None) -> dict[str, Any]:
    digest, sketch = _table_sketch(assessment.table)
    name = hashlib.sha256(ascii(source).encode()).hexdigest()[:16]
    digests = (hashlib.sha256(cell_hashes(cells).tobytes()).hexdigest()[:12] for _, cells in assessment.table.items())
    return {
        "name": name,
        "id": name + digest,
        "sketch": sketch,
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

"""How the browser knows a table and a finding again in a later audit. Only hashes of the rows reach the page."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.display import written
from inlier.review.cell_values import mixed
from inlier.review.fingerprints import Fingerprint, row_hashes

_SKETCH_SIZE = 64


def table_identity(table: pd.DataFrame, source: str | None) -> dict[str, Any]:
    """`id` changes with any cell. Two sketches agree in about the share of rows that the tables share (MinHash)."""
    rows, name = row_hashes(table), hashlib.sha256(ascii(source).encode())
    copies = pd.Series(rows).groupby(rows, sort=False).cumcount().to_numpy(np.uint64)
    distinct = mixed(rows + copies)
    return {
        "name": name.hexdigest()[:16],
        "id": hashlib.sha256(name.digest() + rows.tobytes()).hexdigest()[:32],
        "sketch": [int(mixed(distinct + np.uint64(salt)).min()) % 2**16 for salt in range(_SKETCH_SIZE)],
    }


def record_identity(fingerprint: str) -> str:
    """The row's cells, and which of the rows with those cells it is. For a whole column, that column's cells."""
    mark = Fingerprint.parse(fingerprint)
    return f"{mark.row:x}-{mark.copy}-{mark.later}"


def finding_identity(finding: Any) -> str:
    """The same whatever the audit's flags, its order, or the probability that it gives."""
    kind = "cell" if finding.kind == "label" else finding.kind
    detail = [finding.source, finding.value] if kind == "column" else []
    parts = [record_identity(finding.fingerprint), kind, *(written(part, None) for part in (finding.column, *detail))]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]

"""Findings with decisions, made without an audit."""

import pandas as pd

from inlier.auditing.review.fingerprints import fingerprints


def decided(table, *lines, key=None):
    """Each line is (position, column, decision), then `expected`, then a dict of other fields. −1 is a whole column."""
    marks = fingerprints(table, [line[0] for line in lines], [line[1] for line in lines])
    found = []
    for (at, column, decision, *rest), mark in zip(lines, marks, strict=True):
        found.append(
            {
                "kind": "column" if at < 0 else "row" if column is None else "cell",
                "row": None if at < 0 else table.index[at],
                "column": column,
                "value": None if at < 0 or column is None else table[column].iloc[at],
                "expected": rest[0] if rest else None,
                "probability": 0.75,
                "reason": "it is odd",
                "source": "units" if at < 0 else "row",
                **({"key": table[key].iloc[at]} if key else {}),
                "decision": decision,
                "fingerprint": str(mark),
                **(rest[1] if rest[1:] else {}),
            }
        )
    return pd.DataFrame(found, columns=None if found else ["decision", "fingerprint"], dtype=object)

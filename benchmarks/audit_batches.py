"""A batch against its reference, on real tables that nobody chose: false alarms, and changed columns found.

python benchmarks/audit_batches.py [TABLES [SKIPPED]]

The batch is a fifth of a table's first 1,500 rows: a random fifth, or the last, which in a sorted table is unlike the
rest. Each change is made in a random column that suits it, in the random fifth.
"""

import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from r_tables import untouched

import inlier


def changed(batch: pd.DataFrame, kinds: dict, rng: np.random.Generator) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The source that should be named, the column, and the batch with that one change."""
    filled = [name for name in kinds if batch[name].notna().mean() > 0.9]
    numbers = [name for name in filled if kinds[name] == "quantity" and batch[name].dtype.kind in "if"]
    words = [name for name in filled if kinds[name] == "category" and batch[name].dtype.kind not in "ifb"]
    if numbers:
        name = str(rng.choice(numbers))
        yield "units", name, batch.assign(**{name: batch[name] * rng.choice([0.001, 0.01, 100, 1000])})
    if words:
        name = str(rng.choice(words))
        yield "new category", name, batch.assign(**{name: batch[name].mask(np.arange(len(batch)) % 10 == 0, "novel")})
    if filled:
        name = str(rng.choice(filled))
        yield "empty column", name, batch.assign(**{name: np.nan})


def main() -> None:
    count, skipped = int(sys.argv[1]) if sys.argv[1:] else 60, int(sys.argv[2]) if sys.argv[2:] else 0
    rng, clean, found = np.random.default_rng(0), [], []
    for name, table in islice(untouched("150 <= Rows <= 60000 and 4 <= Cols <= 31", 2), skipped, skipped + count):
        table = table.head(1_500)
        cut = 4 * len(table) // 5
        for split, rows in ("last", table), ("random", table.sample(frac=1, random_state=0)):
            reference, batch = rows.iloc[:cut], rows.iloc[cut:]
            audit = inlier.audit(batch, reference=reference, random_state=0)
            whole = audit.findings.query("kind == 'column'")
            sources = audit.findings["source"].value_counts().head(3).to_dict()
            clean.append((split, name, audit.findings["row"].nunique() / len(batch), len(whole), sources))
        for source, column, spoiled in changed(batch, audit.kinds, rng):
            findings = inlier.audit(spoiled, reference=reference, random_state=0).findings
            named = ((findings["column"] == column) & (findings["source"] == source)).any()
            found.append((source, f"{name}: {column}", named, len(findings) - len(audit.findings) - named))
    results = pd.DataFrame(clean, columns=["split", "table", "flagged", "columns", "sources"])
    for split, some in results.groupby("split"):
        print(some.nlargest(6, "flagged").to_string(), some.query("columns > 0").to_string(), sep="\n")
        print(
            f"{split} fifth of {len(some)} tables: rows flagged, median {some['flagged'].median():.1%} and mean "
            f"{some['flagged'].mean():.1%}; {(some['columns'] > 0).sum()} with a finding about a column"
        )
    changes = pd.DataFrame(found, columns=["source", "column", "named", "more findings"])
    print(changes.query("~named or `more findings` > 3").to_string())
    print(changes.groupby("source").agg({"column": "size", "named": "sum", "more findings": "mean"}))


if __name__ == "__main__":
    main()

"""A batch against its reference, on real tables that nobody chose: false alarms, and changed columns found.

python benchmarks/audit_batches.py [TABLES [AUDITED]]

The batch is a random fifth of a table, the first 20 rows of that, or the last fifth, which in a sorted table is
unlike the rest. Each change is made in a random column that suits it. Whole columns are compared for every table. The
first AUDITED are also audited in full, on their first 1,500 rows.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
from r_tables import untouched

import inlier
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.reference.columns import Comparison

Changes = dict[str, Callable[[pd.Series], pd.Series]]
OF_NUMBERS: Changes = {
    "stuck column": lambda x: x * 0 + x.dropna().iloc[0],
    "capped column": lambda x: x.clip(upper=x.median()),
    "moved column": lambda x: x + x.std(),
    "empty column": lambda x: x.mask(np.arange(len(x)) % 3 == 0),
    "units": lambda x: x * 100,
}
OF_WORDS: Changes = {
    "new category": lambda x: x.mask(np.arange(len(x)) % 10 == 0, "novel"),
    "changed shares": lambda x: x.mask(np.arange(len(x)) % 2 == 0, x.value_counts().index[-1]),
}


def batches(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    cut, shuffled = 4 * len(table) // 5, table.sample(frac=1, random_state=0)
    batch, reference = shuffled.iloc[cut:], shuffled.iloc[:cut].sort_index()
    yield "20 rows", batch.head(20), reference
    yield "random fifth", batch, reference
    yield "last fifth", table.iloc[cut:], table.iloc[:cut]


def changed(batch: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The source that should be named, the column, and the batch with that one change."""
    filled = batch.loc[:, batch.notna().mean() > 0.9]
    numbers = [name for name, x in filled.select_dtypes("number").items() if x.nunique() > 10]
    words = [name for name, x in filled.select_dtypes(exclude=["number", "bool"]).items() if 1 < x.nunique() <= 8]
    for names, changes in (numbers, OF_NUMBERS), (words, OF_WORDS):
        name = str(rng.choice(names)) if names else None
        for source, change in changes.items() if name else ():
            spoiled = batch.copy()
            spoiled[name] = change(batch[name])
            yield source, str(name), spoiled


def main() -> None:
    count, audited = int(sys.argv[1]) if sys.argv[1:] else 100, int(sys.argv[2]) if sys.argv[2:] else 20
    rng, results, flagged = np.random.default_rng(0), [], []
    for place, (name, table) in enumerate(islice(untouched("150 <= Rows <= 600000 and 4 <= Cols <= 31", 2), count)):
        for split, batch, reference in batches(table):
            found = Comparison(batch, reference, AuditRequest()).findings
            results.append((split, "sound", name, len(batch), bool(found), np.nan, found[0].reason if found else ""))
            for source, column, spoiled in changed(batch, rng):
                found = Comparison(spoiled, reference, AuditRequest()).findings
                sources = [one.source for one in found if one.column == column]
                results.append((split, source, name, len(batch), bool(sources), source in sources, column))
        for split, batch, reference in batches(table.head(1_500)) if place < audited else ():
            if split.endswith("fifth"):
                findings = inlier.audit(batch, reference=reference, random_state=0).findings
                flagged.append((split, findings["row"].nunique() / len(batch)))
    found = pd.DataFrame(results, columns=["batch", "change", "table", "rows", "stopped", "named", "about"])
    surprising = found["stopped"] == (found["change"] == "sound")
    print(found[surprising & (found["batch"] == "random fifth")].to_string())
    summary = found.astype({"named": float}).groupby(["change", "batch"])
    print(summary.agg({"table": "size", "rows": "max", "stopped": "mean", "named": "mean"}).round(2))
    print(pd.DataFrame(flagged, columns=["batch", "rows flagged"]).groupby("batch").agg(["median", "mean"]))


if __name__ == "__main__":
    main()

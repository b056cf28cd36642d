"""Of the entries that the audit gives a probability, the share that are really wrong.

python benchmarks/audit_reliability.py [PICTURE.png]
"""

import sys
from collections.abc import Iterable

import numpy as np
import pandas as pd
from audit_cells import cell_proba, measurements, spoiled_tables
from audit_labels import scored_labels
from audit_tables import clean_tables, spoil_rows
from matplotlib.figure import Figure

import inlier

EDGES = [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1]
STYLES = {"labels": ("#0072B2", "o"), "cells": ("#D55E00", "s"), "rows": ("#009E73", "^")}


def pooled(cases: Iterable[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    return pd.concat(pd.DataFrame({"said": np.asarray(said), "real": np.asarray(real)}) for said, real in cases)


def main() -> None:
    scrambled = (spoil_rows(table, np.random.default_rng(0)) for table in clean_tables().values())
    entries = {
        "labels": pooled(scored_labels()),
        "cells": pooled((cell_proba(bad, measurements(clean)), hit) for _, clean, bad, hit in spoiled_tables()),
        "rows": pooled((inlier.audit(table, random_state=0).row_outlier_proba, hit) for table, hit in scrambled),
    }
    ax = Figure(figsize=(5, 4.6), layout="constrained").add_subplot()
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for kind, table in entries.items():
        sure = table[table["said"] > 0.8]
        print(f"{kind}: {len(sure)} over 0.8, said {sure['said'].mean():.3f}, real {sure['real'].mean():.3f}")
        bins = table.groupby(pd.cut(table["said"], EDGES, include_lowest=True), observed=True)
        colour, marker = STYLES[kind]
        ax.errorbar(
            bins["said"].mean(), bins["real"].mean(), bins["real"].sem(), color=colour, marker=marker, label=kind
        )
    ax.set(xlabel="probability given", ylabel="share really wrong (± 1 standard error)")
    ax.legend(frameon=False)
    if len(sys.argv) > 1:
        ax.figure.savefig(sys.argv[1], dpi=110)


if __name__ == "__main__":
    main()

"""Bad cells beside DDC, and junk rows beside IsolationForest, on real tables with faults put in.

python benchmarks/audit_cells.py PYTHON_WITH_ROBPY
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from audit_tables import clean_tables, spoil_cells, spoil_rows
from sklearn import datasets
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

import inlier


def measurements(table: pd.DataFrame) -> pd.Index:
    """The columns that DDC can judge. Both tools are scored on these."""
    numbers = table.select_dtypes("number")
    return numbers.columns[numbers.nunique() > 10]


def spoiled_tables() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, np.ndarray]]:
    for name, clean in clean_tables().items():
        spoiled, hit = spoil_cells(clean, np.random.default_rng(0))
        yield name, clean, spoiled, hit[measurements(clean)].to_numpy().ravel()


def cell_proba(table: pd.DataFrame, columns: pd.Index) -> np.ndarray:
    return inlier.audit(table, random_state=0).cell_outlier_proba[columns].to_numpy().ravel()


def ddc_scores(table: pd.DataFrame, python: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "table.csv"), index=False)
        subprocess.run([python, Path(__file__).with_name("ddc_peer.py"), folder], check=True, capture_output=True)
        return np.nan_to_num(np.load(Path(folder, "table.npy"))).ravel()


def compare_cells(python: str) -> pd.DataFrame:
    results = {}
    for name, clean, spoiled, hit in spoiled_tables():
        columns = measurements(clean)
        results[name] = {
            "AP": average_precision_score(hit, cell_proba(spoiled, columns)),
            "DDC's AP": average_precision_score(hit, ddc_scores(spoiled[columns], python)),
            "% flagged when clean": 100
            * (inlier.audit(clean, random_state=0).cell_outlier_proba > 0.5).mean(axis=None),
        }
    return pd.DataFrame(results).T


def row_cases() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Scrambled rows, and then strangers: a few rows of one class among all of the others."""
    for name, clean in clean_tables().items():
        yield f"scrambled: {name}", *spoil_rows(clean[measurements(clean)], np.random.default_rng(0))
    for name in "wine", "breast_cancer", "digits", "iris":
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        strangers = x[y == 0].sample(int(0.04 * (y != 0).sum()), random_state=0)
        table = pd.concat([strangers, x[y != 0]], ignore_index=True)
        yield f"strangers: {name}", table, np.arange(len(table)) < len(strangers)


def compare_rows() -> pd.DataFrame:
    results = {}
    for name, table, junk in row_cases():
        results[name] = {
            "AUC": roc_auc_score(junk, inlier.audit(table, random_state=0).row_outlier_proba),
            "forest's AUC": roc_auc_score(junk, -IsolationForest(random_state=0).fit(table).score_samples(table)),
        }
    return pd.DataFrame(results).T


def main() -> None:
    cells = compare_cells(sys.argv[1])
    ratio = (1 - cells["AP"]).mean() / (1 - cells["DDC's AP"]).mean()
    print(cells.round(3), f"Ranking error over DDC's: {ratio:.2f}", compare_rows().round(3), sep="\n\n")


if __name__ == "__main__":
    main()

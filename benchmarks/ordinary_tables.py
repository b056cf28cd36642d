"""The default estimators beside scikit-learn's plain fits, on real tables, untouched and spoiled.

Usage: ordinary_tables.py [regressions | classifiers | gaussians] [TABLES]
"""

import sys
import warnings
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from r_tables import Task, tasks
from sklearn import discriminant_analysis, linear_model
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inlier

PLAIN = {
    "LogisticRegression": linear_model.LogisticRegression(max_iter=500),
    "LDA": discriminant_analysis.LinearDiscriminantAnalysis(),
    "QDA": discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.01, tol=0),
    "NaiveBayes": GaussianNB(),
}


def scaled(model: Any) -> Any:
    return make_pipeline(StandardScaler(), clone(model))


def regression(task: Task) -> list[dict[str, Any]]:
    """Held-out errors over those of least squares on the untouched table. Spoiled: a tenth of the responses wild."""
    _, x, y = task
    rng = np.random.default_rng(0)
    wild = y + (rng.random(len(y)) < 0.1) * y.std() * rng.uniform(3, 10, len(y))
    errors, flagged, warned = np.empty((4, len(y))), [], []
    for train, test in KFold(3, shuffle=True, random_state=0).split(x):
        models = [linear_model.LinearRegression(), ours := inlier.LinearRegression(), inlier.LinearRegression()]
        models += [scaled(linear_model.HuberRegressor(max_iter=500))]
        for row, (model, response) in enumerate(zip(models, (y, y, wild, wild), strict=True)):
            errors[row, test] = model.fit(x[train], response[train]).predict(x[test]) - y[test]
        flagged.append((ours.label_error_proba_ > 0.5).mean())
        warned.append("residuals are skewed" in ours.idata_.attrs["verdict"])
    absolute, root_mean_square = np.abs(errors).mean(1), np.sqrt((errors**2).mean(1))
    if root_mean_square[0] < 1e-6 * y.std():  # The target is a sum of other columns.
        return []
    return [
        {
            "model": "LinearRegression",
            "clean MAE": absolute[1] / absolute[0],
            "clean RMSE": root_mean_square[1] / root_mean_square[0],
            "bias": abs(errors[1].mean()) / root_mean_square[0],
            "plain bias": abs(errors[0].mean()) / root_mean_square[0],
            "warned": np.mean(warned),
            "flagged": np.mean(flagged),
            "spoiled MAE over Huber's": absolute[2] / absolute[3],
        }
    ]


def classification(task: Task) -> list[dict[str, Any]]:
    """Held-out accuracy behind the plain fit's. Spoiled: a fifth of the labels; for naive Bayes, 5% of the cells."""
    _, x, y = task
    rng, classes, results = np.random.default_rng(0), y.max() + 1, []
    moved = (y + (rng.random(len(y)) < 0.2) * rng.integers(1, classes, len(y))) % classes
    wild = np.where(rng.random(x.shape) < 0.05, x + np.ptp(x, axis=0) * rng.uniform(-3, 3, x.shape), x)
    for name, plain in PLAIN.items():
        folds = []
        for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(x, y):
            fold = {}
            for state, (a, b) in {
                "spoiled": (wild, y) if name == "NaiveBayes" else (x, moved),
                "clean": (x, y),
            }.items():
                ours, theirs = (model.fit(a[train], b[train]) for model in (getattr(inlier, name)(), scaled(plain)))
                fold[f"{state}, behind"] = theirs.score(x[test], y[test]) - ours.score(x[test], y[test])
            proba = ours.cell_outlier_proba_ if name == "NaiveBayes" else ours.label_error_proba_
            sure = ours.predict_proba(x[test]).max(1).mean() - ours.score(x[test], y[test])
            folds.append(fold | {"flagged": (proba > 0.5).mean(), "overconfidence": sure})
        results.append({"model": name, **pd.DataFrame(folds).mean()})
    return results


def gaussian(task: Task) -> list[dict[str, Any]]:
    x = np.column_stack([task.x, task.y])
    default, strict = (inlier.Gaussian(strict=strict).fit(x) for strict in (False, True))
    shares = [(fit.row_outlier_proba_ > 0.5).mean() for fit in (default, strict)]
    grouped = "lie together" in default.idata_.attrs["verdict"]
    return [{"model": "Gaussian", "flagged": shares[0], "strict, flagged": shares[1], "found a group": float(grouped)}]


SWEEPS = {
    "regressions": (regression, "number", 110),
    "classifiers": (classification, "class", 40),
    "gaussians": (gaussian, "number", 120),
}


def sweep(name: str, tables: int | None = None) -> pd.DataFrame:
    measure, target, count = SWEEPS[name]
    rows = [{"table": task.name, **row} for task in islice(tasks(target), tables or count) for row in measure(task)]
    return pd.DataFrame(rows).set_index(["model", "table"])


def report(results: pd.DataFrame) -> None:
    print(results.groupby("model").describe(percentiles=[0.5, 0.9]).stack(1).round(3).to_string())
    for column in results.columns.drop(["warned", "plain bias", "found a group", "strict, flagged"], errors="ignore"):
        print(f"\nThe ten worst by {column}", results.nlargest(10, column).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:2] or SWEEPS:
        report(sweep(name, *map(int, sys.argv[2:])))

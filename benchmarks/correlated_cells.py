"""Cell coins under a full covariance: the truncated sum's error, the cost of a fit, and accuracy on dirty cells."""

import time
from unittest.mock import patch

import numpy as np
from sklearn import datasets

import inlier
from inlier.inference.zoo import averaging
from inlier.models.aliases import Array
from inlier.models.data import Data


def spoiled_chain(rows: int, columns: int, rate: float) -> Array:
    """Unit normals whose neighbours correlate at 0.8, with cells overwritten from (−10, 10)."""
    rng, places = np.random.default_rng(0), np.arange(columns)
    X = rng.multivariate_normal(np.zeros(columns), 0.8 ** np.abs(places - places[:, None]), rows)
    return np.where(rng.random(X.shape) < rate, rng.uniform(-10, 10, X.shape), X)


def truncation_error() -> None:
    print("columns, rate | nats lost a row | P(tails) error: mean, largest | flags changed | largest rate error")
    for columns, rate in (6, 0.1), (6, 0.3), (11, 0.1), (11, 0.3):
        X, fits = spoiled_chain(2000, columns, rate), []
        for exact_columns in columns, 0:
            with patch("inlier.estimators.gaussian.MAX_EXACT_COLUMNS", exact_columns):
                fits.append(inlier.Gaussian(strict=True, outliers="cells", bounds=(-10, 10)).fit(X))
        exact, bound = (averaging.log_likelihood(fit._story, fits[0]._draws(), Data(X)) for fit in fits)
        whole, part = (fit.cell_outlier_proba_ for fit in fits)
        error, changed = np.abs(whole - part), np.mean((whole > 0.5) != (part > 0.5))
        rates = np.abs(fits[0].rates_["cells"] - fits[1].rates_["cells"]).max()
        lost = (exact - bound).mean()
        print(f"{columns}, {rate} | {lost:.4f} | {error.mean():.5f}, {error.max():.2f} | {changed:.3%} | {rates:.4f}")


def cost() -> None:
    for columns in 8, 10:
        X, start = spoiled_chain(10_000, columns, 0.1), time.process_time()
        inlier.Gaussian(strict=True, outliers="cells").fit(X)
        print(f"Gaussian, 10,000 x {columns}: {time.process_time() - start:.1f} s")


def real_tables() -> None:
    for name in "wine", "breast_cancer":
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        rng, low, high = np.random.default_rng(0), X.min(0), X.max(0)
        dirty = np.where(rng.random(X.shape) < 0.1, rng.uniform(2 * low - high, 2 * high - low, X.shape), X)
        train = rng.random(len(y)) < 0.7
        for kind in inlier.LDA, inlier.QDA:
            start = time.process_time()
            flags = np.mean(kind(strict=True, outliers="cells").fit(X, y).cell_outlier_proba_ > 0.5)
            print(
                f"{name}, {kind.__name__}: {time.process_time() - start:.1f} s, {flags:.1%} flagged untouched", end=""
            )
            for label, outliers, table in ("clean", None, X), ("dirty", None, dirty), ("dirty, coins", "cells", dirty):
                score = kind(strict=True, outliers=outliers).fit(table[train], y[train]).score(table[~train], y[~train])
                print(f"; {label} {score:.3f}", end="")
            print()


if __name__ == "__main__":
    truncation_error()
    cost()
    real_tables()

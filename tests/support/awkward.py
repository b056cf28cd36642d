"""Small tables for every estimator, for the tests of awkward input."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import inlier

NUMERIC_CLASSIFIERS = ["LogisticRegression", "LDA", "QDA", "NaiveBayes"]
TEXT = ["BernoulliNB", "MultinomialNB"]
CLASSIFIERS = [*NUMERIC_CLASSIFIERS, *TEXT]
NUMERIC = [*NUMERIC_CLASSIFIERS, "LinearRegression", "Gaussian", "MeanShift"]
SUPERVISED = [*CLASSIFIERS, "LinearRegression"]
ALL = [*NUMERIC, *TEXT]
NEED_EVERY_CELL = ["LogisticRegression", "LinearRegression"]
ROW_COINS = ["Gaussian", "LDA", "QDA", "NaiveBayes", "LinearRegression"]


def each(kinds):
    return pytest.mark.parametrize("kind", kinds)


def make(kind, **options):
    return getattr(inlier, kind)(**{"random_state": 0} | options)


def table(kind, rows=60, columns=3, seed=0):
    """Clean data for that estimator, with columns a, b, c… and rows numbered from 100."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    x = rng.normal(size=(rows, columns))
    if kind in TEXT:
        x = rng.poisson(np.where((np.arange(columns) + y[:, None]) % 2, 3.0, 0.3)).astype(float)
    elif kind == "LinearRegression":
        y = x[:, :3].sum(1) + rng.normal(0, 0.3, rows)
    elif kind != "Gaussian":
        x += 3 * y[:, None]
    names = [chr(ord("a") + place % 26) * (1 + place // 26) for place in range(columns)]
    return pd.DataFrame(x, 100 + np.arange(rows), names), y


def output(fit, X):
    method = next(name for name in ("predict_proba", "decision_function", "predict") if hasattr(fit, name))
    return getattr(fit, method)(X)


def flagged(proba):
    return np.flatnonzero(np.asarray(proba) > 0.5).tolist()


@contextmanager
def refused(*parts):
    with pytest.raises(ValueError) as caught:
        yield
    message = str(caught.value)
    assert "\n" not in message and len(message) < 400
    assert all(part in message for part in parts), message

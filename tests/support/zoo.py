"""The table that drives the zoo's tests. A new family costs one row here."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier

import inlier


def numbers(rows, rng, columns=2, classes=2):
    y = np.arange(rows) % classes
    x = rng.normal(size=(rows, columns)) + 2.0 * y[:, None]
    x[-1, 0] += 4
    return x * np.geomspace(1, 30, columns) + 5, y


def three_classes(rows, rng):
    return numbers(rows, rng, classes=3)


def one_column(rows, rng):
    return numbers(rows, rng, columns=1)[0], None


def unlabelled(rows, rng):
    return numbers(rows, rng)[0], None


def with_gaps(rows, rng):
    x, y = numbers(rows, rng, columns=3)
    x[0, 1] = x[1, 0] = x[1, 2] = np.nan
    return x, y


def unlabelled_with_gaps(rows, rng):
    return with_gaps(rows, rng)[0], None


def six_columns(rows, rng):
    return numbers(rows, rng, columns=6)[0], None


def line(rows, rng):
    x = rng.normal(3, 2, size=(rows, 2))
    y = x @ [1.5, -0.5] + 4 + rng.normal(0, 0.5, rows)
    y[-1] += 6
    return x, y


def wrong_labels(rows, rng):
    x, y = numbers(rows, rng)
    x[:, 0] += 4 * y
    y[:2] = 1 - y[:2]
    return x, y


def line_with_a_factor_and_gaps(rows, rng):
    x, y = line(rows, rng)
    table = pd.DataFrame({"dose": x[:, 0], "age": x[:, 1], "site": np.resize(["north", "south"], rows)})
    table.loc[1::3, "dose"] = np.nan
    return table, y


def junk_together(rows, rng):
    x = rng.normal(size=(rows, 2))
    x[:3] = 0.3 * x[:3] + 12
    x[-1, 0] = np.nan
    return x, None


def mixed(rows, rng):
    x, y = numbers(rows, rng, columns=1)
    table = {
        "size": x[:, 0],
        "visits": np.append([0, 4], rng.poisson(1 + 3 * y[2:])),
        "colour/shade": np.append(["red", "blue", "green"], rng.choice(["red", "blue", "green"], rows - 3)),
        "paid": pd.array([True, False, None, *(rng.random(rows - 3) < 0.2 + 0.6 * y[3:])], dtype="boolean"),
    }
    return pd.DataFrame(table, index=np.arange(rows) * 10), np.array(["no", "yes"])[y]


def words(rows, rng):
    y = np.arange(rows) % 2
    counts = np.array([rng.multinomial(2, [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]][label]) for label in y])
    counts[0], counts[1] = [2, 0, 0], [0, 1, 1]
    return sparse.csr_array(counts), y


def dense_words_with_an_empty_text(rows, rng):
    counts, y = words(rows, rng)
    return counts.toarray() * (np.arange(rows) != 2)[:, None], y


class Case(NamedTuple):
    kind: str
    options: dict[str, Any]
    table: Any
    tiny_rows: int = 4
    """Few enough to enumerate every latent state."""

    def estimator(self, **more):
        return getattr(inlier, self.kind)(**{"strict": True} | self.options | {"random_state": 0} | more)

    def data(self, rows=None):
        return self.table(rows or self.tiny_rows, np.random.default_rng(0))

    @property
    def has_held_out_labels(self):
        """Its PyMC model takes held-out predictions as data, and so draws labels given those."""
        estimator = self.estimator()
        return not estimator.strict and is_classifier(estimator) and "labels" in estimator.outliers

    def __str__(self):
        values = (
            "default" if value is False else value for value in self.options.values() if not isinstance(value, dict)
        )
        named = ("+".join(value) if isinstance(value, tuple) else str(value) for value in values)
        return "-".join([self.kind, *named, self.table.__name__])


ONE = {"process": "one-inlier"}
CONFUSION = {"outliers": "labels", "label_noise": "confusion"}
CELLS = {"outliers": "cells"}
DEFAULT = {"strict": False}
"""Every other case is strict."""
KINDS = {"kinds": {"visits": "count"}}

ZOO = [
    Case("LogisticRegression", {"outliers": None}, numbers),
    Case("LogisticRegression", {}, numbers),
    Case("LogisticRegression", {}, three_classes),
    Case("LogisticRegression", {"max_norm": 0.5}, three_classes),
    Case("LogisticRegression", ONE, three_classes),
    Case("LogisticRegression", CONFUSION, three_classes),
    Case("LinearRegression", {"outliers": None}, line),
    Case("LinearRegression", {}, line, 6),
    Case("LinearRegression", {"outliers": "rows"}, line, 6),
    Case("LinearRegression", {"outliers": ("labels", "rows")}, line),
    Case("LinearRegression", ONE, line, 6),
    Case("Gaussian", {"outliers": None}, unlabelled),
    Case("Gaussian", {}, one_column),
    Case("Gaussian", {}, unlabelled_with_gaps, 5),
    Case("Gaussian", {"rate": 0.3, "scale": 2.0}, unlabelled),
    Case("Gaussian", ONE, unlabelled),
    Case("Gaussian", CELLS, six_columns, 2),
    Case("Gaussian", {"outliers": ("rows", "cells")}, unlabelled_with_gaps, 3),
    Case("Gaussian", CELLS | {"rate": 0.3, "scale": 2.0}, unlabelled, 3),
    Case("MeanShift", {}, unlabelled),
    Case("LDA", {"outliers": None}, three_classes),
    Case("LDA", {}, three_classes, 3),
    Case("LDA", {"outliers": "rows"}, with_gaps),
    Case("LDA", {"outliers": ("labels", "rows")}, numbers, 3),
    Case("LDA", CONFUSION, three_classes),
    Case("LDA", {"outliers": ("labels", "rows", "cells")}, numbers, 2),
    Case("QDA", {}, numbers),
    Case("QDA", {"outliers": "rows"}, with_gaps),
    Case("QDA", CONFUSION | {"outliers": ("labels", "rows")}, numbers),
    Case("QDA", CELLS, with_gaps, 3),
    Case("QDA", CONFUSION | {"outliers": ("labels", "cells")}, numbers, 2),
    Case("NaiveBayes", {"outliers": None} | KINDS, mixed),
    Case("NaiveBayes", {}, numbers),
    Case("NaiveBayes", KINDS, mixed, 3),
    Case("NaiveBayes", {"background": "marginal"}, with_gaps),
    Case("NaiveBayes", ONE | KINDS, mixed),
    Case("NaiveBayes", ONE | {"background": "marginal"} | KINDS, mixed),
    Case("NaiveBayes", {"outliers": ("labels", "rows", "cells")}, numbers, 2),
    Case("NaiveBayes", CONFUSION | {"outliers": ("labels", "rows")} | KINDS, mixed),
    Case("BernoulliNB", {"rate": 0.3}, words, 3),
    Case("BernoulliNB", {"outliers": ("labels", "cells"), "background": "uniform"}, words, 2),
    Case("BernoulliNB", {"outliers": "rows"}, words),
    Case("BernoulliNB", ONE, dense_words_with_an_empty_text),
    Case("MultinomialNB", {"rate": 0.3, "alpha": 0.5}, words),
    Case("MultinomialNB", {"outliers": ("rows", "cells"), "background": "uniform"}, words, 3),
    Case("MultinomialNB", CONFUSION, words),
    Case("MultinomialNB", ONE, dense_words_with_an_empty_text),
    Case("LogisticRegression", DEFAULT, wrong_labels, 8),
    Case("LogisticRegression", DEFAULT | CONFUSION, wrong_labels, 8),
    Case("LinearRegression", DEFAULT | {"prior": {"label_rate": (1, 9)}}, line_with_a_factor_and_gaps, 8),
    Case("LinearRegression", DEFAULT | {"outliers": ("labels", "rows")}, line),
    Case("Gaussian", DEFAULT, junk_together, 12),
    Case("QDA", DEFAULT | {"outliers": ("labels", "rows")}, with_gaps, 3),
    Case("LDA", DEFAULT | CONFUSION, wrong_labels, 8),
    Case("NaiveBayes", DEFAULT | KINDS, mixed, 3),
    Case("MultinomialNB", DEFAULT | {"outliers": ("labels", "cells")}, words, 2),
    Case("NaiveBayes", DEFAULT | {"background": "marginal"}, with_gaps, 3),
]


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def one_of_each_kind():
    """The first strict case of each estimator that has outliers."""
    strict = [case for case in ZOO if "strict" not in case.options]
    return list(
        {case.kind: case for case in reversed(strict) if case.options.get("outliers", ...) is not None}.values()
    )

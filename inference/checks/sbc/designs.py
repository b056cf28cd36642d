"""The model that is calibrated for each family: its sites, and priors and bounds that no replicate's data can move."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from inlier.models.aliases import Array
from inlier.models.priors.hyperparameters import RATE_PRIOR

# With few rows the prior still matters, so a fault in it shows.
ROWS = 30
_WORDS = 4
_TOKENS_IN_A_TEXT = 6


def _numbers(columns: int) -> Array:
    """Normal quantiles, in another order in each column."""
    orders = [np.arange(ROWS) * stride % ROWS for stride in (1, 7)[:columns]]
    return ndtri((np.column_stack(orders) + 0.5) / ROWS)


def _labels(classes: int) -> Array:
    return np.arange(ROWS) % classes


def _mixed_columns() -> pd.DataFrame:
    row = np.arange(ROWS)
    return pd.DataFrame({"size": _numbers(1)[:, 0], "visits": row % 7, "paid": row % 4 == 0, "colour": row % 3})


def _word_counts() -> Array:
    return _TOKENS_IN_A_TEXT * np.eye(_WORDS)[np.arange(ROWS) % _WORDS]


class Design(NamedTuple):
    options: dict[str, Any]
    """The estimator's arguments."""
    template: Callable[[], tuple[Any, Any]]
    """X and y. They give the shape, the kinds and what the model takes as given: predictors and the texts' lengths."""
    conjugate: bool = False
    """Whether Gibbs sampling applies."""


_RATE = {"rate": RATE_PRIOR}
_NORMAL = {"mean": (0.0, 2.0), "scale": (5, 2.0 / 3)}
_CLASSES = {"class_weights": 5.0}
_LINE = {"coef": (0.0, 1.5), "intercept": (0.0, 1.0)}
_BOUNDS = (-8.0, 8.0)
_WORD_RATE = {"cells": 0.25}

DESIGNS = {
    "LogisticRegression": Design({"outliers": "labels", "prior": _RATE | _LINE}, lambda: (2 * _numbers(2), _labels(2))),
    "LinearRegression": Design(
        {"outliers": ("labels", "rows"), "prior": _RATE | _LINE | _NORMAL | {"noise": (5, 0.7)}, "bounds": _BOUNDS},
        lambda: (_numbers(1), _numbers(2)[:, 1]),
    ),
    "Gaussian": Design({"outliers": "rows", "prior": _RATE | _NORMAL, "bounds": _BOUNDS}, lambda: (_numbers(2), None)),
    "LDA": Design(
        {"outliers": "labels", "label_noise": "confusion", "prior": _NORMAL | _CLASSES | {"confusion": (17.0, 1.5)}},
        lambda: (_numbers(2), _labels(3)),
    ),
    "QDA": Design(
        {"outliers": ("labels", "rows"), "prior": _RATE | _NORMAL | _CLASSES, "bounds": _BOUNDS},
        lambda: (_numbers(2), _labels(2)),
    ),
    "NaiveBayes": Design(
        {
            "outliers": "cells",
            "kinds": {"size": "normal", "visits": "count", "paid": "binary", "colour": "categorical"},
            "prior": _RATE | _NORMAL | _CLASSES | {"count_mean": (4.0, 1.0)},
            "bounds": {"size": _BOUNDS, "visits": (0, 30)},
        },
        lambda: (_mixed_columns(), _labels(2)),
    ),
    "BernoulliNB": Design(
        {"outliers": ("labels", "cells"), "rate": _WORD_RATE, "prior": _RATE | _CLASSES},
        lambda: (_word_counts(), _labels(2)),
        conjugate=True,
    ),
    "MultinomialNB": Design(
        {"outliers": ("rows", "cells"), "rate": _WORD_RATE, "prior": _RATE | _CLASSES},
        lambda: (_word_counts(), _labels(2)),
        conjugate=True,
    ),
}


def design_for(kind: type) -> Design:
    names = [base.__name__ for base in kind.__mro__] if isinstance(kind, type) else []
    for name in names:
        if name in DESIGNS:
            return DESIGNS[name]
    raise ValueError(
        f"Simulation-based calibration needs a model with a coin flip, and {getattr(kind, '__name__', kind)} has "
        f"none. It takes: {', '.join(DESIGNS)}."
    )

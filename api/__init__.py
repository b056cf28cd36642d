"""PyMC models for data that are partly wrong.

Names are imported on first use, so that a MAP fit never pays for PyMC and the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inlier import objectives
    from inlier.auditing.result import Audit
    from inlier.auditing.running import audit, audit_labels
    from inlier.checking import Check, check_sbc, check_taylor
    from inlier.estimators.discriminant import LDA, QDA
    from inlier.estimators.gaussian import Gaussian
    from inlier.estimators.linear import LinearRegression
    from inlier.estimators.logistic import LogisticRegression
    from inlier.estimators.mean_shift import MeanShift
    from inlier.estimators.naive_bayes import NaiveBayes
    from inlier.estimators.text import BernoulliNB, MultinomialNB
    from inlier.fitting import fit
    from inlier.models.distributions import CoinFlip, OneInlier
    from inlier.plots.cells import plot_cells
    from inlier.plots.confusion import plot_confusion
    from inlier.plots.outliers import plot_outliers
    from inlier.plots.rate import plot_rate
    from inlier.saving import load

__all__ = [
    "LDA",
    "QDA",
    "Audit",
    "BernoulliNB",
    "Check",
    "CoinFlip",
    "Gaussian",
    "LinearRegression",
    "LogisticRegression",
    "MeanShift",
    "MultinomialNB",
    "NaiveBayes",
    "OneInlier",
    "audit",
    "audit_labels",
    "check_sbc",
    "check_taylor",
    "fit",
    "load",
    "objectives",
    "plot_cells",
    "plot_confusion",
    "plot_outliers",
    "plot_rate",
]

_HOMES = {
    "LDA": "estimators.discriminant",
    "QDA": "estimators.discriminant",
    "Audit": "auditing.result",
    "BernoulliNB": "estimators.text",
    "Check": "checking",
    "CoinFlip": "models.distributions",
    "Gaussian": "estimators.gaussian",
    "LinearRegression": "estimators.linear",
    "LogisticRegression": "estimators.logistic",
    "MeanShift": "estimators.mean_shift",
    "MultinomialNB": "estimators.text",
    "NaiveBayes": "estimators.naive_bayes",
    "OneInlier": "models.distributions",
    "audit": "auditing.running",
    "audit_labels": "auditing.running",
    "check_sbc": "checking",
    "check_taylor": "checking",
    "fit": "fitting",
    "load": "saving",
    "plot_cells": "plots.cells",
    "plot_confusion": "plots.confusion",
    "plot_outliers": "plots.outliers",
    "plot_rate": "plots.rate",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'inlier' has no attribute {name!r}")
    if name not in _HOMES:
        return import_module(f"inlier.{name}")
    return getattr(import_module(f"inlier.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)

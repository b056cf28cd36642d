"""Fit anyone's scikit-learn classifier to some of the rows, and read its predictions for the others."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from inlier.inference.label_noise.folds import LEAST_CLASS_ROWS, deal_folds
from inlier.inference.progress import progress_bars
from inlier.models.aliases import Array

MARGIN_SD = 2.5
"""Margins have no scale, so they get that of a fair classifier's log odds. The noise model calibrates them."""

type Split = tuple[Array, Array]


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def weight_argument(estimator: Any) -> str:
    """The name under which its `fit` takes weights. A Pipeline hands them to its last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_argument(last)}"
    arguments = inspect.signature(estimator.fit).parameters.values()
    if not any(one.name == "sample_weight" or one.kind is one.VAR_KEYWORD for one in arguments):
        raise ValueError(f"sample_weight was given, but {type(estimator).__name__} takes none.")
    return "sample_weight"


def splits_of(cv: Any, X: Any, labels: Array, groups: Array | None, rng: np.random.Generator) -> list[Split]:
    """A number of folds shuffles the rows, deals each class out evenly, and keeps each group together."""
    if not isinstance(cv, int | np.integer):
        return list(check_cv(cv).split(X, labels, groups))
    if groups is not None and not groups.any():
        raise ValueError("groups has only one value, so it holds out no row.")
    order, folds = rng.permutation(len(labels)), np.empty(len(labels), int)
    folds[order] = deal_folds(labels[order], None if groups is None else groups[order], int(cv))
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


class Learner:
    """An unfitted classifier with its table, and the arguments of its `fit`. Labels are codes into `classes`."""

    def __init__(self, estimator: Any, X: Any, classes: Array, fit_params: dict[str, Any]) -> None:
        self.estimator, self.X, self.classes, self.fit_params = estimator, X, classes, fit_params

    def _take(self, rows: Array, trained_on: Array) -> Any:
        """A precomputed kernel has a column for each training row."""
        X = _safe_indexing(self.X, rows)
        return _safe_indexing(X, trained_on, axis=1) if get_tags(self.estimator).input_tags.pairwise else X

    def fit(self, rows: Array, labels: Array) -> Any:
        params = {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == (len(labels),) else value
            for name, value in self.fit_params.items()
        }
        X = self.X if len(rows) == len(labels) else self._take(rows, rows)
        return clone(self.estimator).fit(X, self.classes[labels[rows]], **params)

    def _predict(self, train: Array, test: Array, labels: Array) -> Array:
        """As (test row, class). A learner with neither probabilities nor margins gives 1 to its choice."""
        fit, X = self.fit(train, labels), self._take(test, train)
        if hasattr(fit, "predict_proba"):
            found = np.asarray(fit.predict_proba(X), float)
        elif hasattr(fit, "decision_function") and getattr(fit, "decision_function_shape", None) != "ovo":
            margins = np.asarray(fit.decision_function(X), float)
            margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            spread = np.sqrt(2 * margins.var(1, ddof=1).mean())
            found = softmax(MARGIN_SD * margins / (spread or 1), axis=1)
        else:
            found = 1.0 * (np.asarray(fit.predict(X)).reshape(-1, 1) == fit.classes_)
        if not (np.isfinite(found).all() and (found >= 0).all() and np.allclose(found.sum(1), 1, atol=0.02)):
            raise ValueError(f"{type(fit).__name__} gave held-out probabilities that are NaN, or do not sum to 1.")
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        proba = np.zeros((len(test), len(self.classes)))
        proba[:, [places[label] for label in np.asarray(fit.classes_).tolist()]] = found
        return proba

    def held_out(
        self, given: Array, labels: Array, splits: Iterable[Split], n_jobs: int | None, description: str
    ) -> Array:
        """Each row's mean prediction by the fits to `labels` that did not see it. -1 in `given` marks a row to ignore.

        A fit that saw too little of a class would call every row of it wrong. So it does not predict those rows, and a
        row that no fit predicts gets NaN.
        """
        classes, jobs = len(self.classes), []
        lone = np.flatnonzero((np.bincount(given[given >= 0], minlength=classes) < LEAST_CLASS_ROWS)[given])
        for train, test in splits:
            train = np.union1d(train, lone)
            train, test = train[labels[train] >= 0], np.setdiff1d(test, train)
            seen = np.bincount(labels[train], minlength=classes) >= LEAST_CLASS_ROWS - 1
            if seen.sum() > 1 and len(test := test[seen[given[test]] & (given[test] >= 0)]):
                jobs.append((train, test))
        totals, counts = np.zeros((len(given), classes)), np.zeros((len(given), 1))
        results = Parallel(n_jobs, return_as="generator")(delayed(self._predict)(*job, labels) for job in jobs)
        with progress_bars(True) as bars:
            for place, proba in enumerate(bars.track(results, len(jobs), description=description)):
                totals[jobs[place][1]] += proba
                counts[jobs[place][1]] += 1
        return totals / np.where(counts > 0, counts, np.nan)

"""Any scikit-learn classifier, trained through wrong labels."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.any_learner import Learner, count_rows, splits_of, weight_argument
from inlier.estimators.options import seed_from, workers
from inlier.estimators.weights import checked_weights
from inlier.inference.label_noise.folds import FOLDS
from inlier.inference.label_noise.training import JudgedLabels, judge_and_mend, softened
from inlier.models.aliases import Array
from inlier.tables import frames, targets
from inlier.tables.schema import plain, shown


def _learner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class TolerantClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Any scikit-learn classifier, trained through wrong labels.

    A row's true class is drawn from the classifier's held-out probabilities, recalibrated. Its label is then drawn from
    that class's row of a confusion matrix. Labels that are probably wrong are corrected, and doubtful rows are left
    out. A second cross-validation on those labels sharpens the judgement, and the classifier is then fitted once more.
    Where no noise is found, it is fitted to the labels as they are.

    Store it with `pickle`. A file that `inlier.load` opens runs no code, and so cannot hold your classifier.

    Parameters
    ----------
    estimator : classifier or Pipeline
        It is cloned. It judges best with `predict_proba`, and `decision_function` will do.
    cv : int or cross-validation splitter, default 5
        A number of folds shuffles the rows, and keeps each of the `groups` together. For rows in time order, pass
        `TimeSeriesSplit()`. A row that is never held out is not judged.
    n_jobs : int, optional
        How many folds are fitted at once.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable. It also seeds a classifier that has no seed of its own.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone, which makes the predictions.
    classes_ : array of shape (classes,)
        The labels, sorted.
    label_error_proba_ : array or Series of shape (rows,)
        The probability that each training label is wrong. A label that could not be judged gets `rate_`.
    true_class_proba_ : array or DataFrame of shape (rows, classes)
        The probability of each true class, given the row and its label. These are soft labels.
    suggested_labels_ : array or Series of shape (rows,)
        The most probable of those.
    confusion_ : DataFrame
        The probability of each given label (columns) for each true class (rows).
    rate_ : float
        The share of the labels that are wrong.
    rate_interval_ : tuple of float
        A 90% interval for it.
    n_features_in_, feature_names_in_ : int, array
        Those of `estimator_`, if it has them.

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> y[:50:5] = 2
    >>> fit = inlier.TolerantClassifier(KNeighborsClassifier(), random_state=0).fit(X, y)
    >>> fit.suggested_labels_[:50:5].tolist()
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    """

    __metadata_request__fit = {"sample_weight": None}  # noqa: RUF012

    def __init__(self, estimator: Any, *, cv: Any = FOLDS, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.estimator, self.cv, self.n_jobs, self.random_state = estimator, cv, n_jobs, random_state

    def fit(self, X: Any, y: Any, groups: Any = None, **fit_params: Any) -> Self:
        """Find the wrong labels, and train through them.

        Parameters
        ----------
        X : array_like, sparse matrix or list
            Whatever `estimator` takes.
        y : array_like of shape (rows,)
            The labels as they were given.
        groups : array_like of shape (rows,), optional
            Rows of one group, such as a patient, are held out together, so that they do not vouch for each other.
        **fit_params : dict
            For the `fit` of `estimator`, such as `sample_weight`. A weight makes a label no more and no less suspect,
            but a row of weight 0 is not judged.

        Returns
        -------
        self
        """
        frames.refuse_dask(X)
        (X,), seed, n_jobs = indexable(X), seed_from(self.random_state), workers(self.n_jobs)
        estimator, rng = self._checked_estimator(seed), np.random.default_rng(seed)
        given = targets.as_series(y, count_rows(X), frames.index_of(X), type(self).__name__)
        if not len(given):
            raise ValueError("X has 0 rows.")
        classes = targets.learn_classes(given)
        codes, distinct = targets.distinct_labels(given)
        labels = np.array([list(map(plain, classes)).index(label) for label in distinct])[codes]
        counted, group_codes = labels, None if groups is None else _group_codes(groups, len(labels))
        if (weights := fit_params.pop("sample_weight", None)) is not None:
            weights = fit_params[weight_argument(estimator)] = checked_weights(weights, len(labels), frames.index_of(X))
            counted = np.where(weights > 0, labels, -1)
        learner = Learner(estimator, X, classes, fit_params)
        # The user's splits may be a generator, and serve twice. Our own are dealt anew, for a second opinion.
        cv = FOLDS if self.cv is None else self.cv
        fixed = None if isinstance(cv, int | np.integer) else splits_of(cv, X, labels, group_codes, rng)

        def held_out(mended: Array, round_: int) -> Array:
            splits = splits_of(cv, X, labels, group_codes, rng) if fixed is None else fixed
            proba = learner.held_out(counted, mended, splits, n_jobs, f"Judging the labels, round {round_ + 1}")
            if not round_ and np.isnan(proba).all() and (fixed is not None or groups is not None):
                raise ValueError(
                    "With this cv and these groups, no row is held out from a fit that has seen its class."
                )
            return proba

        judgement = judge_and_mend(labels, len(classes), held_out, rng)
        self._rows, self._power = np.flatnonzero(judgement.mended >= 0), judgement.power
        self.estimator_, self.classes_ = learner.fit(self._rows, judgement.mended), classes
        self._publish(judgement, labels, frames.index_of(y) if frames.index_of(X) is None else X.index)
        return self

    def _checked_estimator(self, seed: int | None) -> Any:
        if not (isinstance(self.estimator, BaseEstimator) and is_classifier(self.estimator)):
            raise ValueError(f"estimator must be a scikit-learn classifier, not {shown(self.estimator)}.")
        if isinstance(self.cv, int | np.integer) and self.cv < 2:
            raise ValueError(f"cv must be 2 or more, or a splitter; not {self.cv}.")
        arguments = self.estimator.get_params()
        unseeded = [name for name in arguments if name.split("__")[-1] == "random_state" and arguments[name] is None]
        return clone(self.estimator).set_params(**dict.fromkeys(unseeded, seed))

    def _publish(self, judgement: JudgedLabels, labels: Array, index: pd.Index | None) -> None:
        posterior, true_class = judgement.posterior, judgement.true_class
        wrong, suggested = 1 - true_class[np.arange(len(labels)), labels], self.classes_[true_class.argmax(1)]
        self.label_error_proba_ = wrong if index is None else pd.Series(wrong, index)
        self.suggested_labels_ = suggested if index is None else pd.Series(suggested, index)
        self.true_class_proba_ = true_class if index is None else pd.DataFrame(true_class, index, self.classes_)
        true, given = (pd.Index(self.classes_, name=side) for side in ("true", "given"))
        self.confusion_ = pd.DataFrame(posterior.confusion, true, given)
        self.rate_, self.rate_interval_ = posterior.rate, posterior.rate_interval

    def _ask(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        if get_tags(self.estimator_).input_tags.pairwise and len(self._rows) < len(self.label_error_proba_):
            X = _safe_indexing(X, self._rows, axis=1)
        return getattr(self.estimator_, method)(X)

    def predict(self, X: Any) -> Array:
        """The predicted true class.

        Parameters
        ----------
        X : array_like, sparse matrix or list
            Whatever `estimator` takes.

        Returns
        -------
        array of shape (rows,)
        """
        return self._ask("predict", X)

    @available_if(_learner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The probability of each true class: that of `estimator_`, softened if leaving rows out made it too sure.

        Parameters
        ----------
        X : array_like, sparse matrix or list
            Whatever `estimator` takes.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        return softened(self._ask("predict_proba", X), self._power)

    @available_if(_learner_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The margins of `estimator_`.

        Parameters
        ----------
        X : array_like, sparse matrix or list
            Whatever `estimator` takes.

        Returns
        -------
        array of shape (rows,) or (rows, classes)
        """
        return self._ask("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labels that it predicts. If they are partly wrong, use `inlier.evaluate`.

        Parameters
        ----------
        X : array_like, sparse matrix or list
            Whatever `estimator` takes.
        y, sample_weight : array_like of shape (rows,)
            The labels, and optionally each row's weight.

        Returns
        -------
        float
        """
        return super().score(X, y, sample_weight)

    def save(self, path: Any) -> NoReturn:
        """Refuses, since a saved fit runs no code and so cannot hold your classifier. Use `pickle`.

        Parameters
        ----------
        path : str or path-like
            Nothing is written there.
        """
        raise TypeError("A saved fit runs no code, so it cannot hold your classifier. Store this one with pickle.")

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags, of_learner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = deepcopy(of_learner.input_tags)
        if of_learner.classifier_tags:
            tags.classifier_tags.multi_class = of_learner.classifier_tags.multi_class
            tags.classifier_tags.poor_score = of_learner.classifier_tags.poor_score
        return tags


def _group_codes(groups: Any, rows: int) -> Array:
    if np.shape(groups) != (rows,):
        raise ValueError(f"groups must have one value for each of the {rows:,} rows, not shape {np.shape(groups)}.")
    if ((codes := pd.factorize(pd.Series(groups))[0]) < 0).any():
        raise ValueError(f"groups is blank in row {codes.argmin()}. Give that row a group of its own.")
    return codes

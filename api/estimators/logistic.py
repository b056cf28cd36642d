"""Logistic regression with wrong labels."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from inlier.estimators.classifier import Classifier
from inlier.estimators.options import Options, Supported, positive
from inlier.estimators.predictors import OnPredictors
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.summaries import summary_for_slopes
from inlier.models.aliases import Array
from inlier.models.families.logistic import Logistic
from inlier.models.story import Story
from inlier.tables.training import Training


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(OnPredictors, Classifier):
    """Logistic regression, for two or more classes, whose labels may be wrong.

        true class ~ Categorical(softmax(intercept + x · coef))
        tails      ~ Bernoulli(label_rate)
        label      = any class at random if tails, else the true class        (Minka's eq. 3)

    With `process="one-inlier"` one row keeps its true class and every other label is random (eq. 5-7). That is the
    minimum-classification-error objective, which needs `max_norm` or a proper prior.

    Unless it is strict, the rate and the wrong labels are judged by held-out predictions, and the slopes are fitted
    at the rate that those show.

    Parameters
    ----------
    outliers : {"labels"} or None, default "labels"
        None fits the textbook model.
    max_norm : float, optional
        A bound on the norm of `coef_`.
    {predictor_parameters}
    {parameters}

    Attributes
    ----------
    coef_ : array of shape (1, terms), or (classes, terms) for three classes or more
        The slopes of the true class's logits, before `predict_proba` calibrates them.
    intercept_ : array of shape (1,) or (classes,)
        Those logits where every column is 0.
    {predictor_attributes}
    {classifier_attributes}
    {attributes}

    {wrong_label_example}
    """

    outliers: Any = "labels"
    max_norm: float | None = None

    _supported: ClassVar[Supported] = Supported(("labels",), one_inlier_site="labels", confusion=True)

    def _make_story(self, options: Options, training: Training) -> Story:
        if self.bounds is not None:
            raise ValueError("LogisticRegression takes no bounds: its outliers are drawn from the classes.")
        classes = len(training.schema.classes or ())
        logistic = Logistic(
            classes,
            training.summary if options.strict else summary_for_slopes(training),
            options.hyper,
            positive("max_norm", self.max_norm),
        )
        return Story(class_model=logistic, classes=classes, labels=options.on_labels(classes))

    @property
    def coef_(self) -> Array:
        """One row for two classes, else one a class."""
        return self._of_terms(np.atleast_2d(self._estimate("coef").T))

    @property
    def intercept_(self) -> Array:
        return np.atleast_1d(self._estimate("intercept"))

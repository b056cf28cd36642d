"""What the zoo's classifiers share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from inlier.estimators.options import Options
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.zoo import ZooEstimator
from inlier.inference.zoo import averaging
from inlier.inference.zoo.cross_fitting import cross_fit
from inlier.inference.zoo.held_out import CrossFit, with_held_out
from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.families.base import Family
from inlier.models.families.class_weights import ClassWeights
from inlier.models.log_space import safe_log
from inlier.models.story import Story
from inlier.tables import frames, targets
from inlier.tables.encoder import Encoder
from inlier.tables.schema import plain
from inlier.tables.training import Training


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, ZooEstimator):
    def _encoder(self) -> Encoder:
        return replace(super()._encoder(), target="class", by_class=True)

    def _calibrated(self, trained: Story, predictive: Story, training: Training) -> tuple[Story, Story]:
        sizes, defaults = training.class_sizes, training.defaults
        if defaults.held_out is None:
            best, earlier = cross_fit(trained, predictive, training.sample, sizes)
            defaults.held_out, defaults.held_out_before = best.round, earlier.round if earlier else None
        classifier, before = replace(predictive, labels=None), defaults.held_out_before
        judge = CrossFit(classifier, sizes, *defaults.held_out)
        story = with_held_out(predictive, judge, CrossFit(classifier, sizes, *before) if before else None)
        return replace(story, cells=trained.cells), story

    @property
    def classes_(self) -> Array:
        return self._schema.class_array

    def predict_proba(self, X: Any) -> Array:
        """The probability of each true class, averaged over the posterior.

        {new_rows}

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        if frames.is_dask(X):
            return self._lazily("predict_proba", X)
        x = self._encode(X).x
        return averaging.average(self._problem.predictive, self._draws(), Data(x), ["class"])["class"]

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`.

        {new_rows}

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        if frames.is_dask(X):
            return self._lazily("predict_log_proba", X)
        return safe_log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The most probable true class.

        {new_rows}

        Returns
        -------
        array of shape (rows,)
            Labels, as they were spelled.
        """
        if frames.is_dask(X):
            return self._lazily("predict", X)
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose label is the predicted class.

        {new_rows}
        {targets_to_score}

        Returns
        -------
        float
            The accuracy.
        """
        if frames.is_dask(X):
            return self._score_partitions(X, y, sample_weight)
        predicted = self.predict(X)
        labels = targets.as_series(y, len(predicted), frames.index_of(X), type(self).__name__)
        right = [plain(label) == guess for label, guess in zip(labels, predicted.tolist(), strict=True)]
        return float(np.average(right, weights=sample_weight))

    @property
    def suggested_labels_(self) -> Any:
        """For each training row, the most probable true class, given the row and its label."""
        self._need_site("labels")
        self._need_rows("suggested_labels_", "Call predict(X) and outlier_proba(X, y), which are lazy.", AttributeError)
        return self._labelled(self.classes_[self._responsibilities["class"].argmax(1)], self._training.index)

    @property
    def confusion_(self) -> pd.DataFrame:
        """The probability of each given label (columns) for each true class (rows)."""
        self._need_site("labels")
        if "confusion" not in self._posterior:
            raise AttributeError("confusion_ needs a fit with label_noise='confusion'.")
        true, given = pd.Index(self.classes_, name="true"), pd.Index(self.classes_, name="given")
        return pd.DataFrame(self._estimate("confusion"), true, given)


def generative_story(options: Options, training: Training, families: list[Family], cells: Any = None) -> Story:
    """p(class) p(row | class), which predicts by Bayes' rule."""
    classes = len(training.class_sizes)
    weights = ClassWeights(classes, options.hyper)
    return Story(tuple(families), weights, classes, options.on_labels(classes), options.on_rows("rows"), cells)

"""Quick MAP fits of a zoo classifier to several subsets of one table.

An estimator's own `fit` tries many starts, to nine digits. Predictions that are to be pooled need one start and
about two digits, which costs a small fraction of that.
"""

import numpy as np

from inlier.estimators.classifier import Classifier
from inlier.inference.zoo import averaging
from inlier.inference.zoo.em import run_em
from inlier.inference.zoo.modes import is_conjugate, plain_start, posterior_of, rough_maximum
from inlier.models.aliases import Array, Params
from inlier.models.data import Data

EM_STEPS = 10
OPTIMISER_STEPS = 60


class RoughFits:
    def __init__(self, estimator: Classifier, x: Array, labels: Array) -> None:
        training = estimator._encoder().learn(x, labels)
        self._story, self._kept = estimator._make_problem(training).story, training.schema.kept

    def fit(self, x: Array, labels: Array) -> Params:
        data = Data(x[:, self._kept], labels)
        posterior, start = posterior_of(self._story, data), plain_start(self._story, data)
        if is_conjugate(self._story):
            return run_em(posterior, start, tolerance=1e-2, max_steps=EM_STEPS).params
        return rough_maximum(posterior, start, 1e-5, OPTIMISER_STEPS)[1]

    def predict(self, params: Params, x: Array) -> Array:
        """P(true class), as (row, class)."""
        return np.asarray(averaging.average(self._story, [params], Data(x[:, self._kept]), ["class"])["class"])

"""A row of weight 3 counts as three such rows, in every form of the likelihood."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

import inlier
from inlier.inference import driver
from inlier.inference.kernels.story_kernel import kernel_of
from inlier.inference.settings import Settings
from inlier.inference.zoo.chunks import ChangedChunks, ChunkedPosterior, Chunks
from inlier.inference.zoo.modes import plain_start, posterior_of
from inlier.models.data import Data

ROWS = 60
CASES = {
    "plain line": inlier.LinearRegression(outliers=None),
    "line with a coin": inlier.LinearRegression(strict=True),
    "logistic": inlier.LogisticRegression(strict=True),
    "held-out logistic": inlier.LogisticRegression(),
    "confusion": inlier.LDA(strict=True, label_noise="confusion"),
    "every site": inlier.NaiveBayes(outliers=("labels", "rows", "cells")),
    "correlated cells": inlier.Gaussian(strict=True, outliers="cells"),
}


def weighted_and_repeated(name):
    rng, estimator = np.random.default_rng(0), CASES[name]
    x = rng.normal(size=(ROWS, 2))
    y = x.sum(1) + rng.standard_t(3, ROWS)
    y = y if "line" in name else np.digitize(y, [-0.7, 0.7])
    problem, counts = estimator._make_problem(estimator._encoder().learn(x, y)), rng.integers(4, size=ROWS)
    weighted, repeated = replace(problem.data, weights=counts * 1.0), problem.data[np.repeat(np.arange(ROWS), counts)]
    return replace(problem, data=weighted), replace(
        problem, data=repeated, coords=problem.coords | {"row": range(len(repeated))}
    )


class TwoChunks(Chunks):
    sizes = np.array([25, ROWS - 25])

    def __init__(self, data):
        self.parts = data[:25], data[25:]

    def fold(self, work, join, *own):
        return reduce(join, map(work, self.parts, *own))


@pytest.mark.parametrize("name", CASES)
def test_the_log_posterior_and_its_gradient_are_those_of_repeated_rows(name):
    weighted, repeated = weighted_and_repeated(name)
    story, expected = weighted.story, posterior_of(repeated.story, repeated.data)
    point = expected.point(plain_start(story, repeated.data)) + np.random.default_rng(1).normal(0, 0.2, expected.size)
    doubled = ChangedChunks(TwoChunks(replace(weighted.data, weights=weighted.data.weights / 2)), twice)
    np.testing.assert_allclose(
        np.hstack(posterior_of(story, weighted.data)(point)), np.hstack(expected(point)), 1e-9, 1e-9
    )
    for part in story.parts:
        whole = posterior_of(part, repeated.data)
        own = whole.point(expected.params(point))
        np.testing.assert_allclose(np.hstack(ChunkedPosterior(part, doubled)(own)), np.hstack(whole(own)), 1e-9, 1e-9)
    if name != "correlated cells":  # It has no kernel.
        found, wanted = (np.hstack(kernel_of(story, problem.data)(point)) for problem in (weighted, repeated))
        np.testing.assert_allclose(found, wanted, 1e-8, 1e-8)


def twice(data):
    return replace(data, weights=2 * data.weights)


def test_the_mode_is_that_of_repeated_rows():
    fits = [driver.fit(problem, Settings("map", 1, 1, 0)).idata for problem in weighted_and_repeated("plain line")]
    for name in "coef", "intercept", "scale":
        np.testing.assert_allclose(*(fit["posterior"][name] for fit in fits), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plain line", "line with a coin", "confusion"])
def test_the_pymc_model_is_that_of_repeated_rows(name):
    models = [problem.model for problem in weighted_and_repeated(name)]
    point = models[0].initial_point()
    found, wanted = (model.compile_logp(mode="FAST_COMPILE")(point) for model in models)
    assert found == pytest.approx(wanted)


@pytest.mark.parametrize("weights", [[1.0], [1, -1], [1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="2 finite numbers"):
        Data(np.zeros((2, 1)), None, np.array(weights))

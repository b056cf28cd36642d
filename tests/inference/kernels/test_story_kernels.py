"""The compiled posteriors against the NumPy one, which test_zoo_definition holds equal to the PyMC model."""

import pickle

import numpy as np
import pytest

import inlier
from inlier.inference.zoo.kernels import logistic, normal
from inlier.inference.zoo.kernels.forms import quickest_form, quickest_product
from inlier.inference.zoo.kernels.parts import exp, log
from inlier.inference.zoo.modes import posterior_of
from inlier.models.e_step import EStep


def posteriors(
    classes, rows=700, wild=False, kind="LogisticRegression", gaps=False, repeats=1, together=False, **options
):
    rng = np.random.default_rng(classes)
    x, y = rng.normal(5, [1, 1e3, 1e-3] * repeats, (rows, 3 * repeats)), np.arange(rows) % classes
    x[:50, 0] += 12 * together
    x[0, 0] = 1e6 if wild else x[0, 0]
    x[rng.random(x.shape) < 0.2 * gaps] = np.nan
    estimator = getattr(inlier, kind)(**{"strict": True} | options)
    problem = estimator._make_problem(estimator._encoder().learn(x, y))
    general = posterior_of(problem.story, problem.x, problem.y)
    assert not together or problem.story.families[0].clusters
    return general, quickest_form(general), rng


@pytest.mark.parametrize("wild", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize(
    "options",
    [{}, {"rate": 0.2}, {"rate": 1}, {"label_noise": "confusion"}, {"prior": {"rate": (3, 2), "coef": (0, [1, 2, 3])}}],
    ids=str,
)
def test_value_and_gradient_are_those_of_the_general_posterior(classes, options, wild):
    general, compiled, rng = posteriors(classes, wild=wild, **options)
    assert compiled is not general
    for spread in 0.1, 1, 5:
        point = rng.normal(0, spread, general.size)
        (value, gradient), (expected, expected_gradient) = compiled(point), general(point)
        assert value == pytest.approx(expected, rel=1e-10)
        np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-7, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("estimator", [inlier.LogisticRegression(), inlier.LDA(label_noise="confusion")], ids=repr)
def test_the_two_halves_of_a_default_classifier_multiply_to_its_posterior(estimator, classes):
    rng, y = np.random.default_rng(0), np.arange(700) % classes
    x = rng.normal(size=(700, 2)) + 2 * np.where(rng.random(700) < 0.1, 0, y)[:, None]
    story = estimator._make_problem(estimator._encoder().learn(x, y)).story
    general, parts = posterior_of(story, x, y), [posterior_of(part, x, y) for part in story.parts]
    assert len(parts) == 2 and not any(quickest_form(part) is part for part in parts)
    compiled = quickest_product(parts)
    constant = compiled(np.zeros(general.size))[0] - general(np.zeros(general.size))[0]
    for point in rng.normal(size=(3, general.size)):
        (value, gradient), (expected, expected_gradient) = compiled(point), general(point)
        assert value - constant == pytest.approx(expected, rel=1e-9)
        np.testing.assert_allclose(gradient, expected_gradient, 1e-7, 1e-7)


def test_a_prior_off_zero_and_the_chains_coordinates():
    general, compiled, rng = posteriors(2, prior={"coef": ([1, 0, -2], 2), "intercept": (3, 1)})
    origin, z = rng.normal(size=(2, general.size))
    root = rng.normal(0, 0.3, (general.size, general.size)).T
    value, gradient = pickle.loads(pickle.dumps(compiled)).in_coordinates(origin, root)(z)
    expected, expected_gradient = general(origin + root @ z)
    assert value == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(gradient, expected_gradient @ root, rtol=1e-7)
    assert len(logistic.log_posterior.signatures) == 1


OWN_PRIOR = {"mean": ([4, 0, 5], [1, 500, 2]), "scale": (4, [2, 900, 0.01]), "class_weights": [1, 2, 7], "rate": (3, 2)}
NORMAL = [
    *({"kind": kind, "outliers": None} for kind in ("Gaussian", "LDA", "QDA", "NaiveBayes")),
    {"kind": "Gaussian", "wild": True},
    {"kind": "Gaussian", "rate": 0.3, "repeats": 5},
    {"kind": "Gaussian", "outliers": None, "prior": "flat"},
    {"kind": "LDA"},
    {"kind": "LDA", "outliers": ("rows", "labels"), "label_noise": "confusion", "wild": True},
    {"kind": "QDA", "outliers": "rows", "rows": 4000},
    {"kind": "QDA", "outliers": ("labels", "rows"), "rate": {"labels": 0.2}, "prior": OWN_PRIOR},
    {"kind": "NaiveBayes", "wild": True},
    {"kind": "NaiveBayes", "rate": 1e-9, "repeats": 20},
    {"kind": "NaiveBayes", "rate": 1},
    {"kind": "NaiveBayes", "outliers": ("labels", "rows", "cells"), "gaps": True, "prior": OWN_PRIOR},
    {"kind": "NaiveBayes", "outliers": "labels", "label_noise": "confusion", "gaps": True},
    {"strict": False, "kind": "Gaussian", "wild": True},
    {"strict": False, "kind": "Gaussian", "together": True},
    {"strict": False, "kind": "QDA", "outliers": "rows"},
    {"strict": False, "kind": "NaiveBayes", "outliers": ("rows", "cells"), "gaps": True, "wild": True},
    {"strict": False, "kind": "NaiveBayes", "outliers": "rows", "prior": {"dof": (3, 2)}},
]


@pytest.mark.parametrize("options", NORMAL, ids=str)
def test_the_normal_kernel_is_the_general_posterior_up_to_a_constant(options):
    general, compiled, rng = posteriors(3, **options)
    assert compiled is not general
    constant = compiled(np.zeros(general.size))[0] - general(np.zeros(general.size))[0]
    for spread in 0.1, 1, 2:
        point = rng.normal(0, spread, general.size)
        (value, gradient), (expected, expected_gradient) = compiled(point), general(point)
        assert value - constant == pytest.approx(expected, rel=1e-9)
        np.testing.assert_allclose(gradient, expected_gradient, 1e-7, 1e-9 * np.abs(gradient).max())
    assert len(normal.log_posterior.signatures) == 1
    by_row = np.empty(options.get("rows", 700))
    for batch in general.batches:
        with np.errstate(divide="ignore"):
            by_row[batch.rows] = EStep(general.story, general.params(point), batch).log_likelihood
    np.testing.assert_allclose(compiled.log_likelihood(point[None])[0], by_row, 1e-8, 1e-8)


@pytest.mark.parametrize(
    "options",
    [
        *({"outliers": None}, {"rate": 0}, {"max_norm": 1}, {"process": "one-inlier"}),
        *({"kind": "Gaussian", **own} for own in [{"gaps": True}, {"scale": 1}, {"outliers": "cells"}]),
        *({"kind": "NaiveBayes", **own} for own in [{"background": "marginal"}, {"process": "one-inlier"}]),
        {"kind": "NaiveBayes", "bounds": (-1e60, 1e60)},
    ],
    ids=str,
)
def test_what_the_kernel_cannot_do_stays_with_the_general_posterior(options):
    general, chosen, _ = posteriors(3, rows=30, **options)
    assert chosen is general


@pytest.mark.parametrize("options", [{}, {"label_noise": "confusion"}, {"kind": "QDA"}, {"kind": "NaiveBayes"}])
@pytest.mark.parametrize("coordinate", [np.nan, np.inf, -1e300])
def test_an_absurd_point_is_impossible_and_raises_nothing(options, coordinate):
    general, compiled, _ = posteriors(3, **options)
    assert compiled(np.full(general.size, coordinate))[0] == -np.inf


def test_the_exponential_and_the_log_are_numpys():
    values = np.linspace(-150, 150, 1001)
    np.testing.assert_allclose([exp(value) for value in values], np.exp(values), rtol=1e-12)
    values = np.append(np.linspace(1, 4, 1001), np.geomspace(4, 1e300, 1001))
    np.testing.assert_allclose([log(value) for value in values], np.log(values), rtol=1e-13)

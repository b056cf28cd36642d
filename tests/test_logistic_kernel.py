"""The compiled logistic posterior against the NumPy one, which test_zoo_definition holds equal to the PyMC model."""

import pickle

import numpy as np
import pytest

import inlier
from inlier.inference.logistic_kernel import _exp, log_posterior
from inlier.inference.modes import posterior_of
from inlier.inference.zoo_nuts import quickest_form


def posteriors(classes, rows=700, wild=False, **options):
    rng = np.random.default_rng(classes)
    x, y = rng.normal(5, [1, 1e3, 1e-3], (rows, 3)), np.arange(rows) % classes
    x[0, 0] = 1e6 if wild else x[0, 0]
    estimator = inlier.LogisticRegression(**options)
    problem = estimator._pose(estimator._learn(x, y))
    general = posterior_of(problem.story, problem.x, problem.y)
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


def test_a_prior_off_zero_and_the_chains_coordinates():
    general, compiled, rng = posteriors(2, prior={"coef": ([1, 0, -2], 2), "intercept": (3, 1)})
    origin, z = rng.normal(size=(2, general.size))
    root = rng.normal(0, 0.3, (general.size, general.size)).T
    value, gradient = pickle.loads(pickle.dumps(compiled)).in_coordinates(origin, root)(z)
    expected, expected_gradient = general(origin + root @ z)
    assert value == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(gradient, expected_gradient @ root, rtol=1e-7)
    assert len(log_posterior.signatures) == 1


@pytest.mark.parametrize("options", [{"outliers": None}, {"rate": 0}, {"max_norm": 1}, {"process": "one-inlier"}])
def test_what_the_kernel_cannot_do_stays_with_the_general_posterior(options):
    general, chosen, _ = posteriors(3, rows=30, **options)
    assert chosen is general


@pytest.mark.parametrize("options", [{}, {"label_noise": "confusion"}])
@pytest.mark.parametrize("coordinate", [np.nan, np.inf, -1e300])
def test_an_absurd_point_is_impossible_and_raises_nothing(options, coordinate):
    general, compiled, _ = posteriors(3, **options)
    assert compiled(np.full(general.size, coordinate))[0] == -np.inf


def test_the_exponential_is_numpys():
    values = np.linspace(-150, 0, 1001)
    np.testing.assert_allclose([_exp(value) for value in values], np.exp(values), rtol=1e-12)

"""The coin and Student's t, against SciPy. The kernels are held equal to the NumPy forms in their own tests."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from inlier.models.distributions.components import student_with_gaps
from inlier.models.distributions.marginals import coin_flip_logp, coin_flip_outlier_proba
from inlier.models.families.heavy_tails import Tails
from inlier.models.log_space import add_pair, coin_sides
from inlier.models.priors.hyperparameters import Hyperparameters
from inlier.models.student_t import log_student, student_weights


@pytest.mark.parametrize("rate", [0.0, 1e-6, 0.3, 1.0])
def test_the_coin_is_a_mixture_in_numpy_and_pytensor(rate):
    x, good, bad = np.linspace(-9, 9, 7), stats.norm(), stats.cauchy(scale=3)
    density = (1 - rate) * good.pdf(x) + rate * bad.pdf(x)
    expected = np.log(density), rate * bad.pdf(x) / density
    with np.errstate(divide="ignore"):
        heads, tails = coin_sides(rate, good.logpdf(x), bad.logpdf(x))
    np.testing.assert_allclose(add_pair(tails, heads), expected)
    graphs = [
        form(good.logpdf(x), bad.logpdf(x), np.float64(rate)) for form in (coin_flip_logp, coin_flip_outlier_proba)
    ]
    np.testing.assert_allclose([graph.eval(mode="FAST_COMPILE") for graph in graphs], expected)


@pytest.mark.parametrize("side", [1, 4])
@pytest.mark.parametrize("dof", [2.5, 40.0])
def test_the_t_has_scipys_density_with_unit_scale_and_with_unit_variance(dof, side):
    x = 3 * np.random.default_rng(0).normal(size=(6, side))
    squares = (x**2).sum(1)
    np.testing.assert_allclose(log_student(squares, dof, side), stats.multivariate_t(np.zeros(side), df=dof).logpdf(x))
    weighed = Tails("dof", Hyperparameters("weak", tolerant=True), 2.0).weigh({"excess_dof": dof - 2}, squares, side)
    unit_variance = stats.multivariate_t(np.zeros(side), 1 - 2 / dof, df=dof)
    np.testing.assert_allclose(weighed.log_density, unit_variance.logpdf(x))


def test_a_weight_is_the_posterior_mean_of_the_precision():
    dof, x = 5.0, np.array([0.5, -2.0, 1.0])
    prior = stats.gamma(dof / 2, scale=2 / dof)

    def likelihood(precision):
        return stats.norm.pdf(x, scale=precision**-0.5).prod()

    mean = prior.expect(lambda precision: precision * likelihood(precision)) / prior.expect(likelihood)
    assert student_weights(x @ x, dof, len(x)) == pytest.approx(mean, rel=1e-5)


def test_the_t_in_pytensor_has_scipys_density_for_the_cells_present():
    x, scale = np.array([[1.0, -2.0, 0.5], [3.0, 0.0, -1.0]]), np.eye(3) + 0.4
    present = np.array([[True, True, True], [True, False, True]])
    logp = pm.logp(student_with_gaps(4.0, np.zeros(3), scale, present), x).eval(mode="FAST_COMPILE")
    expected = [
        stats.multivariate_t(shape=scale[np.ix_(seen, seen)], df=4).logpdf(row[seen])
        for row, seen in zip(x, present, strict=True)
    ]
    np.testing.assert_allclose(logp, expected)

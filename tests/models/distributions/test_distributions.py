"""CoinFlip and OneInlier against SciPy and enumeration."""

import itertools
import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymc.distributions.shape_utils import change_dist_size
from scipy import special, stats

from inlier.models.distributions.contaminated import (
    CoinFlip,
    OneInlier,
    coin_flip_logp,
    coin_flip_outlier_proba,
    one_inlier_logp,
    one_inlier_outlier_proba,
)
from inlier.models.distributions.graph import QUICK_MODE, quick_function

COVARIANCE = np.array([[1.0, 0.6], [0.6, 2.0]])
ROWS = np.array([[0.1, -0.4], [3.0, 8.0], [-1.0, 0.5]])
VALUES = np.array([0.3, -2.0, 9.0])
COUNTS = np.array([0, 3, 17])


def evaluate(tensor):
    return quick_function([], tensor)()


def draw(rv, seed=0):
    return pm.draw(rv, random_seed=seed, mode=QUICK_MODE)


def laplace_dist():
    return pm.CustomDist.dist(4.0, dist=lambda scale, size: scale * pm.Laplace.dist(0, 1, size=size))


# Each case: the two components, the data, and each entry's p and q according to SciPy.
PAIRS = {
    "scalar": lambda: (pm.Normal.dist(1, 2), pm.Uniform.dist(-10, 10), VALUES, stats.norm(1, 2).pdf(VALUES), 1 / 20),
    "discrete": lambda: (
        pm.Poisson.dist(2),
        pm.DiscreteUniform.dist(0, 19),
        COUNTS,
        stats.poisson(2).pmf(COUNTS),
        0.05,
    ),
    "multivariate": lambda: (
        pm.MvNormal.dist([0, 0], COVARIANCE),
        pm.MvStudentT.dist(3, mu=[0, 0], scale=9 * np.eye(2)),
        ROWS,
        stats.multivariate_normal(cov=COVARIANCE).pdf(ROWS),
        stats.multivariate_t(shape=9 * np.eye(2), df=3).pdf(ROWS),
    ),
    "box": lambda: (
        pm.MvNormal.dist([0, 0], COVARIANCE),
        pm.Uniform.dist([-5, -10], [5, 10]),
        ROWS,
        stats.multivariate_normal(cov=COVARIANCE).pdf(ROWS),
        1 / 200,
    ),
    "custom": lambda: (
        pm.Normal.dist(),
        laplace_dist(),
        VALUES,
        stats.norm.pdf(VALUES),
        stats.laplace(0, 4).pdf(VALUES),
    ),
    "nested": lambda: (
        CoinFlip.dist(pm.Normal.dist(), pm.Normal.dist(0, 3), 0.4),
        pm.Uniform.dist(-10, 10),
        VALUES,
        0.6 * stats.norm.pdf(VALUES) + 0.4 * stats.norm(0, 3).pdf(VALUES),
        1 / 20,
    ),
}


@pytest.mark.parametrize("pair", PAIRS)
def test_densities_follow_the_stories(pair):
    good, bad, data, p, q = PAIRS[pair]()
    q = np.broadcast_to(q, 3)
    rate = np.array([0.1, 0.5, 0.8])
    with pm.Model() as model:
        coin = CoinFlip("coin", good, bad, rate=rate, observed=data)
        one = OneInlier("one", good, bad, observed=data)
    coin_logp, one_logp = evaluate(model.logp(sum=False))

    np.testing.assert_allclose(coin_logp, np.log((1 - rate) * p + rate * q), rtol=1e-7)
    np.testing.assert_allclose(one_logp, np.log(np.mean([p[k] * np.delete(q, k).prod() for k in range(3)])), rtol=1e-7)
    assert [value.shape for value in draw([coin, one])] == [data.shape] * 2


def test_derived_components_follow_the_models_parameters():
    with pm.Model() as model:
        mu = pm.Flat("mu")
        good = pm.CustomDist.dist(mu, dist=lambda mu, size: mu + 2 * pm.Normal.dist(size=size))
        CoinFlip("y", good, pm.Censored.dist(pm.Normal.dist(mu, 5), upper=9), rate=0.2, observed=VALUES)
    q = np.where(VALUES < 9, stats.norm(1, 5).pdf(VALUES), stats.norm(1, 5).sf(9))
    p = np.where(VALUES < 9, stats.norm(1, 2).pdf(VALUES), 0)  # At the limit a density is nothing beside a mass.
    expected = np.log(0.8 * p + 0.2 * q).sum()
    assert quick_function(model.value_vars, model.logp())(1.0) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["int64", "bool"])
def test_coins_as_the_rate_pick_a_side_exactly(dtype):
    tails = np.array([0, 1, 0, 1], dtype=dtype)
    log_p, log_q = np.array([-1e6, -1.5, -2.5, -np.inf]), np.array([-3.0, -1e6, -np.inf, -4.0])
    np.testing.assert_array_equal(evaluate(coin_flip_logp(log_p, log_q, tails)), [-1e6, -1e6, -2.5, -4.0])

    logp = pm.logp(CoinFlip.dist(pm.Normal.dist(), pm.Normal.dist(5), rate=tails), np.zeros(4))
    np.testing.assert_allclose(evaluate(logp), stats.norm(5 * tails).logpdf(0))


@pytest.fixture(scope="module")
def coin_terms():
    log_p, log_q, rate = inputs = pt.dscalars("log_p", "log_q", "rate")
    logp = coin_flip_logp(log_p, log_q, rate)
    return quick_function(inputs, [logp, coin_flip_outlier_proba(log_p, log_q, rate), *pt.grad(logp, inputs)])


log_densities = st.floats(-1e6, 50) | st.floats(-5, 5)


@settings(deadline=None, derandomize=True, database=None)
@given(log_densities, log_densities, st.sampled_from([0.0, 1.0, 1 - 1e-12]) | st.floats(1e-250, 1))
def test_coin_flip_is_exact_and_differentiable_everywhere(coin_terms, log_p, log_q, rate):
    logp, tails, by_log_p, by_log_q, by_rate = coin_terms(log_p, log_q, rate)
    with np.errstate(divide="ignore"):
        sides = np.array([log_p + np.log1p(-rate), log_q + np.log(rate)])
    shares = special.softmax(sides)

    np.testing.assert_allclose(logp, special.logsumexp(sides), rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose([by_log_p, by_log_q, tails], shares[[0, 1, 1]], atol=1e-8)
    assert np.isfinite(by_rate)


def test_gradient_of_the_rate_is_right_at_both_ends(coin_terms):
    p, q = 0.2, 0.05
    assert coin_terms(np.log(p), np.log(q), 0.0)[-1] == pytest.approx((q - p) / p)
    assert coin_terms(np.log(p), np.log(q), 1.0)[-1] == pytest.approx((q - p) / q)


def test_nested_gradient_survives_an_inner_density_of_zero():
    inner_rate = pt.dscalar()
    inner = CoinFlip.dist(pm.Uniform.dist(0, 1), pm.Uniform.dist(0, 2), inner_rate)
    logp = pm.logp(CoinFlip.dist(inner, pm.Normal.dist(0, 10), 0.1), 5.0)
    value, gradient = quick_function([inner_rate], [logp, pt.grad(logp, inner_rate)])(0.3)
    assert value == pytest.approx(np.log(0.1 * stats.norm(0, 10).pdf(5)))
    assert gradient == 0


@pytest.fixture(scope="module")
def one_inlier_terms():
    log_p, log_q = inputs = pt.dvectors("log_p", "log_q")
    logp = one_inlier_logp(log_p, log_q)
    return quick_function(inputs, [logp, one_inlier_outlier_proba(log_p, log_q), *pt.grad(logp, inputs)])


log_densities_or_zero = st.floats(-2000, 5) | st.floats(-5, 5) | st.just(-np.inf)


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(log_densities_or_zero, log_densities_or_zero), min_size=1, max_size=5))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_one_inlier_equals_enumeration_where_densities_vanish(one_inlier_terms, entries):
    log_p, log_q = np.array(entries).T
    joint = np.array([log_p[k] + np.delete(log_q, k).sum() for k in range(len(entries))]) - np.log(len(entries))
    logp, outlier, by_log_p, by_log_q = one_inlier_terms(log_p, log_q)

    np.testing.assert_allclose(logp, special.logsumexp(joint), atol=1e-9)
    if np.isfinite(logp):
        chosen = special.softmax(joint)
        np.testing.assert_allclose([outlier, by_log_p, by_log_q], [1 - chosen, chosen, 1 - chosen], atol=1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda good, bad, **size: CoinFlip.dist(good, bad, rate=[0.1, 0.5, 0.9], **size),
        OneInlier.dist,
    ],
    ids=["coin flip", "one inlier"],
)
def test_draws_occur_as_often_as_logp_says(make):
    good, bad, n = pm.Bernoulli.dist([0.9, 0.8, 0.7]), pm.Bernoulli.dist(0.2), 20_000
    outcomes = np.array(list(itertools.product([0, 1], repeat=3)))
    logp = evaluate(pm.logp(make(good, bad, shape=(8, 3)), outcomes))
    expected = np.exp(logp.reshape(8, -1).sum(axis=1))
    counts = np.bincount(draw(make(good, bad, shape=(n, 3))) @ [4, 2, 1], minlength=8)

    assert expected.sum() == pytest.approx(1)
    assert stats.chisquare(counts, n * expected / expected.sum()).pvalue > 1e-3


def test_multivariate_entries_are_spoiled_whole():
    good, bad = pm.MvNormal.dist([0, 0], COVARIANCE), pm.Uniform.dist(100, 101)
    rows = draw(CoinFlip.dist(good, bad, 0.3, shape=(4000, 2)))
    spoiled = rows > 50
    assert np.array_equal(spoiled[:, 0], spoiled[:, 1])
    assert spoiled.mean() == pytest.approx(0.3, abs=4 * np.sqrt(0.3 * 0.7 / 4000))
    assert len(np.unique(rows)) == rows.size

    spoiled = draw(OneInlier.dist(good, bad, shape=(50, 4, 2))) > 50
    assert np.array_equal(spoiled[..., 0], spoiled[..., 1])
    assert np.all(spoiled.sum(axis=1) == 3)


def test_resizing_keeps_the_event():
    good, bad = pm.MvNormal.dist(np.zeros((3, 2)), COVARIANCE), pm.Uniform.dist(-9, 9)
    coin, one = CoinFlip.dist(good, bad, 0.2), OneInlier.dist(good, bad)
    resized = [
        change_dist_size(coin, (5, 3)),
        change_dist_size(coin, 5, expand=True),
        change_dist_size(one, 5),
        change_dist_size(change_dist_size(one, 5), 4, expand=True),
        CoinFlip.dist(good, bad, np.full((5, 1), 0.2)),
    ]
    assert [value.shape for value in draw(resized)] == [(5, 3, 2)] * 3 + [(4, 5, 3, 2), (5, 3, 2)]


def test_unobserved_variables_start_inside_their_support():
    good, bad = pm.Uniform.dist(0, 1), pm.Uniform.dist(10, 11)
    with pm.Model(coords={"entry": list("abc")}) as model:
        CoinFlip("coin", good, bad, rate=[0, 0.5, 1], dims="entry")
        OneInlier("one", good, bad, dims="entry")
    point = model.initial_point()
    np.testing.assert_allclose(11 * special.expit(point["coin_interval__"]), [0.5, 0.5, 10.5])
    np.testing.assert_array_equal(point["one"], [0.5, 10.5, 10.5])


@pytest.mark.slow
def test_prior_predictive_compiles_natively_and_follows_new_data():
    with pm.Model(coords={"row": range(3)}) as model:
        x = pm.Data("x", np.zeros(3), dims="row")
        good, bad = pm.Normal.dist(x), pm.Normal.dist(0, 10)
        y = pm.Data("y", VALUES, dims="row")
        CoinFlip("coin", good, bad, rate=0.2, observed=y, dims="row")
        OneInlier("one", good, bad, observed=y, dims="row")
        pm.set_data({"x": np.zeros(5), "y": np.zeros(5)}, coords={"row": range(5)})
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*object mode.*")
        predictive = pm.sample_prior_predictive(4, model=model, random_seed=0).prior_predictive
    for name in ("coin", "one"):
        assert dict(predictive[name].sizes) == {"chain": 1, "draw": 4, "row": 5}
        assert len(np.unique(predictive[name])) == 20


@pytest.mark.parametrize(("distribution", "arguments"), [(CoinFlip, {"rate": 0.1}), (OneInlier, {})])
def test_warns_of_observations_that_cannot_be_outliers(distribution, arguments):
    with pm.Model():
        good = pm.Normal.dist(pm.Normal("mu"))
        with pytest.warns(UserWarning, match=r"cannot produce 1 of the 3 entries of 'y'.*\[2\]"):
            distribution("y", good, pm.Uniform.dist(-5, 5), observed=pm.Data("data", VALUES), **arguments)
        with warnings.catch_warnings(action="error"):
            distribution("covered", good, pm.Uniform.dist(-10, 10), observed=VALUES, **arguments)
            distribution("learned", good, pm.Uniform.dist(-5, pm.HalfNormal("top")), observed=VALUES, **arguments)


def test_rate_outside_the_unit_interval_has_no_density():
    rate = pt.dscalar()
    logp = pm.logp(CoinFlip.dist(pm.Normal.dist(), pm.Normal.dist(1), rate), 0.0)
    assert quick_function([rate], logp)(1.2) == -np.inf


def test_refuses_what_it_cannot_mix():
    normal = pm.Normal.dist()
    with pytest.raises(ValueError, match="both continuous or both discrete"):
        CoinFlip.dist(normal, pm.Poisson.dist(1), 0.1)
    with pytest.raises(ValueError, match="outlier_dist must be a distribution"):
        CoinFlip.dist(normal, 3.0, 0.1)
    with pytest.raises(ValueError, match="rate has 2 axes"):
        CoinFlip.dist(normal, normal, np.full((3, 2), 0.1), shape=3)
    with pytest.raises(ValueError, match="axis of entries"):
        OneInlier.dist(normal, normal)
    with pm.Model(), pytest.raises(ValueError, match="already registered"):
        CoinFlip("y", pm.Normal("named"), normal, rate=0.1)

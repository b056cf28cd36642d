"""With its rate at 0, a tolerant model is the user's own: the same density, gradient and draws."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import inlier
from inlier.models.distributions.graph import QUICK_MODE, quick_function, without_compiler

THETA = 2.3
REAL, TIMES = np.array([-1.0, 0.4, 1.9, 2.5, 6.0]), np.array([0.5, 1.1, 1.9, 2.5, 6.0])
FROM_ZERO, SHARES = np.array([0.0, 1.1, 1.9, 2.5, 6.0]), np.array([0.1, 0.3, 0.5, 0.6, 0.9])
COUNTS, BITS = np.array([1, 2, 3, 6, 6]), np.array([0, 1, 1, 0, 1])
LEFT, RIGHT = np.array([1, *[-np.inf] * 4]), np.array([np.inf, 2, np.inf, 6, np.inf])
W = [0.3, 0.7]


def two(a):
    return pt.stack([a, 2 * a])


def censored(base, lower=None, upper=None):
    return lambda a: pm.Censored.dist(base(a), lower, upper)


def truncated(base, lower=None, upper=None):
    return lambda a: pm.Truncated.dist(base(a), lower, upper)


def binomial(a):
    return pm.Binomial.dist(8, a / 5)


def weibull(a):
    return pm.Weibull.dist(a, a)


QUICK = {
    "counts censored at a float": (censored(pm.Poisson.dist, upper=6.0), COUNTS),
    "counts censored row by row": (censored(pm.Poisson.dist, LEFT, RIGHT), COUNTS),
    "truncated binomial": (truncated(binomial, 1), COUNTS),
    "batched mixture of uniforms": (lambda a: pm.Mixture.dist(W, pm.Uniform.dist([-2, 0], [3, 7])), REAL),
    "batched mixture of binomials": (lambda a: pm.Mixture.dist(W, pm.Binomial.dist(8, two(a) / 5)), COUNTS),
    "0 under a gamma of shape 1": (lambda a: pm.Gamma.dist(1, a), FROM_ZERO),
    "a time censored at 0": (censored(weibull, upper=[0, 9, 9, 9, 6]), FROM_ZERO),
}
SLOW = {
    "counts censored at an integer": (censored(pm.Poisson.dist, 1, 6), COUNTS),
    "counts censored between integers": (censored(pm.Poisson.dist, upper=5.5), COUNTS.clip(max=5.5)),
    "censored negative binomial": (censored(lambda a: pm.NegativeBinomial.dist(a, 3), LEFT, RIGHT), COUNTS),
    "censored binomial": (censored(binomial, 1.0, 6.0), COUNTS),
    "censored Bernoulli": (censored(lambda a: pm.Bernoulli.dist(a / 5), upper=1.0), BITS),
    "censored geometric": (censored(lambda a: pm.Geometric.dist(1 / a), upper=6.0), COUNTS),
    "censored zero-inflated": (censored(lambda a: pm.ZeroInflatedPoisson.dist(0.7, a), upper=6.0), COUNTS),
    "censored signed counts": (censored(lambda a: pm.DiscreteUniform.dist(-5, 9), -2.0, 3.0), COUNTS - 3),
    "censored truncated counts": (censored(truncated(pm.Poisson.dist, 1), upper=6.0), COUNTS),
    "censored twice": (censored(censored(pm.Normal.dist, upper=6), -1, 6), REAL),
    "censored mixture": (censored(lambda a: pm.NormalMixture.dist(W, two(a), 1), -1, 6), REAL),
    "censored beta": (censored(lambda a: pm.Beta.dist(a, 2), 0.1, 0.9), SHARES),
    "censored truncated normal": (censored(truncated(pm.Normal.dist, 0), upper=6), TIMES),
    "log-normal censored at 0": (censored(pm.LogNormal.dist, upper=[0, 9, 9, 9, 6]), FROM_ZERO),
    "counts truncated at floats": (truncated(pm.Poisson.dist, 1.0, 6.0), COUNTS),
    "binomial truncated twice": (truncated(binomial, 1, 6), COUNTS),
    "truncated signed counts": (truncated(lambda a: pm.DiscreteUniform.dist(-5, 9), -2), COUNTS - 3),
    "truncated Weibull": (truncated(weibull, 0.2, 9), TIMES),
    "truncated beta": (truncated(lambda a: pm.Beta.dist(2, 3), 0.05), SHARES),
    "truncated exponential from 0": (truncated(pm.Exponential.dist, upper=9), FROM_ZERO),
    "truncated Laplace": (truncated(lambda a: pm.Laplace.dist(a, 1), upper=6), REAL),
    "batched mixture of counts": (lambda a: pm.Mixture.dist(W, pm.Poisson.dist(two(a))), COUNTS),
    "batched mixture of gammas": (lambda a: pm.Mixture.dist(W, pm.Gamma.dist(two(a), 1)), TIMES),
    "batched mixture of betas": (lambda a: pm.Mixture.dist(W, pm.Beta.dist(two(a), 2)), SHARES),
    "batched mixture of bits": (lambda a: pm.Mixture.dist(W, pm.Bernoulli.dist(two(a) / 5)), BITS),
    "batched truncated normals": (lambda a: pm.Mixture.dist(W, pm.TruncatedNormal.dist(two(a), lower=[0, 1])), TIMES),
    "mixture of two supports": (lambda a: pm.Mixture.dist(W, [pm.Normal.dist(a), pm.Exponential.dist(a)]), REAL),
    "mixture of censored counts": (
        lambda a: pm.Mixture.dist(W, [pm.Censored.dist(pm.Poisson.dist(mu), upper=6.0) for mu in (a, 2 * a)]),
        COUNTS,
    ),
    "0 under a Weibull of shape 1": (lambda a: pm.Weibull.dist(1, a), FROM_ZERO),
    "0 under a chi-squared": (lambda a: pm.ChiSquared.dist(2), FROM_ZERO),
    "0 under a beta": (lambda a: pm.Beta.dist(1, a), SHARES - 0.1),
    "1 under a beta": (lambda a: pm.Beta.dist(a, 1), SHARES + 0.1),
    "0 under a half-normal": (pm.HalfNormal.dist, FROM_ZERO),
    "hurdle counts": (lambda a: pm.HurdlePoisson.dist(0.6, a), COUNTS - 1),
    "hurdle log-normal": (lambda a: pm.HurdleLogNormal.dist(0.6, a, 1), FROM_ZERO),
    "zero-inflated binomial": (lambda a: pm.ZeroInflatedBinomial.dist(0.6, 8, a / 5), COUNTS - 1),
    "Pareto": (lambda a: pm.Pareto.dist(a, 0.5), TIMES),
    "von Mises": (lambda a: pm.VonMises.dist(0, a), SHARES),
    "triangular": (lambda a: pm.Triangular.dist(0, 7, a), TIMES),
    "Wald": (lambda a: pm.Wald.dist(a, 1), TIMES),
    "custom": (lambda a: pm.CustomDist.dist(a, dist=lambda a, size: pt.exp(pm.Normal.dist(a, size=size))), TIMES),
}
CASES = [pytest.param(*case, id=name) for name, case in QUICK.items()]
CASES += [pytest.param(*case, id=name, marks=pytest.mark.slow) for name, case in SLOW.items()]


def observing(make, data):
    with pm.Model() as model:
        dist = pm.distributions.shape_utils.change_dist_size(make(pm.Flat("a")), len(data))
        model.register_rv(dist, "y", observed=data)
    return model


def density(model):
    """Each entry's log density at THETA, and the slope of their sum."""
    [logp], [a] = model.logp(model["y"], sum=False), model.value_vars
    return quick_function([a], [logp, pt.grad(logp.sum(), a, disconnected_inputs="ignore")])(THETA)


def draws(model, seed):
    with without_compiler():
        return pm.draw(pm.do(model, {"a": THETA})["y"], 200, random_seed=seed, mode=QUICK_MODE).ravel()


@pytest.mark.parametrize(("make", "data"), CASES)
def test_an_observed_variable_keeps_its_density_and_its_draws(make, data):
    plain = observing(make, data)
    model = inlier.tolerant(plain, rate=0.0)
    (own, own_slope), (logp, slope) = density(plain), density(model)
    assert np.isfinite(own).all() and np.isfinite(slope)
    np.testing.assert_allclose(logp, own, rtol=1e-6, atol=1e-12)
    assert np.isnan(own_slope) or slope == pytest.approx(own_slope, rel=1e-6)
    assert stats.ks_2samp(draws(plain, 0), draws(model, 1), method="asymp").pvalue > 1e-4

    pm.set_data({"y_rate": 0.3}, model=model)
    assert all(np.isfinite(part).all() for part in (*density(model), draws(model, 2)))


@pytest.mark.parametrize("outlier", [None, pm.Poisson.dist(9.0)], ids=["default", "given"])
def test_a_count_at_a_float_limit_holds_the_limits_own_probability(outlier):
    model = inlier.tolerant(observing(censored(pm.Poisson.dist, upper=6.0), COUNTS), rate=0.2, outlier=outlier)
    wide = (1 + 6 / 140) ** -2 if outlier is None else stats.poisson(9).sf(5)
    at_limit = 0.8 * stats.poisson(THETA).sf(5) + 0.2 * wide
    assert np.exp(density(model)[0][-1]) == pytest.approx(at_limit)
    drawn = draws(model, 0)
    assert set(drawn) == set(range(7)) and stats.binomtest((drawn == 6).sum(), drawn.size, at_limit).pvalue > 1e-4


def test_a_custom_distribution_keeps_an_intervention():
    with pm.Model() as plain:
        mean = pm.Flat("a") + pm.Deterministic("b", pm.Data("x", 3.0) ** 2)
        pm.CustomDist("y", mean, dist=lambda mean, size: pm.Normal.dist(mean, size=size), observed=REAL)
    model = inlier.tolerant(pm.do(plain, {"b": 1.0}), rate=0.0)
    np.testing.assert_allclose(density(model)[0], stats.norm(THETA + 1).logpdf(REAL))


TRANSFORMS, RISING = pm.distributions.transforms, np.array([0.2, 0.5, 0.9])
ORDERED = {"transform": TRANSFORMS.ordered, "initval": RISING}
LATENTS = {
    "interval": (lambda: pm.Normal("z", 0, 1, shape=3, transform=TRANSFORMS.Interval(0, 1), initval=RISING), {}),
    "bound from a parameter": (
        lambda: pm.Normal("z", 0.1, 2, shape=3, transform=TRANSFORMS.Interval(bounds_fn=above_mean), initval=RISING),
        {},
    ),
    "ordered": (lambda: pm.Normal("z", 0, 1, shape=3, **ORDERED), {}),
    "ordered and positive": (lambda: pm.HalfNormal("z", 1, shape=3, **ORDERED), {}),
    "ordered in an interval": (lambda: pm.Uniform("z", 0, 2, shape=3, **ORDERED), {"outlier": pm.Normal.dist(0, 9)}),
    "ordered and truncated": (lambda: pm.TruncatedNormal("z", 1, 1, lower=0, upper=3, shape=3, **ORDERED), {}),
    "truncated": (lambda: pm.Truncated("z", pm.Laplace.dist(1, 1), lower=0, shape=3), {}),
    "positive, in groups": (lambda: pm.Gamma("z", 2, 1, shape=3), {"groups": [0, 0, 1]}),
    "positive, in one group": (lambda: pm.Gamma("z", 2, 1, shape=3), {"groups": [0, 0, 0]}),
    "ordered, in groups": (lambda: pm.Normal("z", 0, 1, shape=3, **ORDERED), {"groups": [0, 0, 1]}),
}


def above_mean(rng, size, mean, sd):
    return mean, None


@pytest.mark.parametrize("kind", LATENTS)
def test_a_latent_variable_keeps_its_constraint_and_its_density(kind):
    declare, options = LATENTS[kind]
    with pm.Model() as plain:
        pm.Normal("y", declare(), 1, observed=[-3.0, 4.0, 0.5])
    model = inlier.tolerant(plain, "z", rate=0.0, **options)
    assert [value.name for value in model.value_vars] == [value.name for value in plain.value_vars]
    own, kept = (
        quick_function(one.value_vars, [*one.replace_rvs_by_values([one["z"]]), one.logp()])([-0.7, 0.4, -0.2])
        for one in (plain, model)
    )
    np.testing.assert_allclose(np.hstack(kept), np.hstack(own), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["interval", "ordered and truncated", "positive, in groups"])
def test_a_constrained_latent_variable_fits(kind):
    declare, options = LATENTS[kind]
    with pm.Model() as plain:
        pm.Normal("y", declare(), 0.01, observed=RISING)
    idata = inlier.fit(inlier.tolerant(plain, "z", **options), "laplace", draws=50, random_seed=0)
    drawn = idata["posterior"]["z"]
    assert (drawn > 0).all() and {"outliers", "log_prior"} <= set(idata.children)
    np.testing.assert_allclose(drawn.median(["chain", "draw"]), RISING, atol=0.01)


def test_an_outlier_that_is_given_may_leave_the_interval_of_a_latent_variable():
    with pm.Model() as plain:
        pm.Normal("y", pm.Uniform("z", 0, 1, shape=2), 0.1, observed=[0.5, 7.0])
    idata = inlier.fit(inlier.tolerant(plain, "z", outlier=pm.Normal.dist(0, 10)), initvals={"z": [0.4, 6.0]})
    np.testing.assert_allclose(idata["posterior"]["z"].squeeze(), [0.5, 7.0], atol=0.01)
    np.testing.assert_array_equal(idata["outliers"]["z"].round(), [0, 1])

"""`tolerant`'s summed-out density, against enumeration of the coins with SciPy's densities."""

import itertools
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import integrate, special, stats

import inlier
from inlier.models.distributions.components import wide_counts
from inlier.models.distributions.graph import QUICK_MODE, quick_function

pytestmark = pytest.mark.slow

RATE, THETA = 0.2, 1.3
# Of five values, the nearest to the deciles are the least and the greatest.
REAL = np.array([0.4, 1.1, 1.9, 2.5, 14.0])
COUNTS = np.array([0, 1, 2, 3, 9])
ROWS = np.column_stack([REAL, REAL[::-1]])
SHARES = REAL / 15
T, CAUCHY = stats.t(2, 1.9, 2 * 13.6), stats.cauchy(1.9, 2 * 13.6)
LOGNORMAL = stats.lognorm(5 * np.log(14 / 0.4) / 2.563, scale=1.9)


def lomax_counts(values, scale):
    return stats.lomax(2, scale=scale).sf(values) - stats.lomax(2, scale=scale).sf(values + 1)


def censored(dist, values, limit):
    return np.where(values == limit, dist.sf(limit), dist.pdf(values))


class Kind(NamedTuple):
    declare: object
    data: np.ndarray
    p: np.ndarray
    q: np.ndarray


CLASSES = special.softmax([0, THETA, -THETA])
GRADES = np.diff(special.expit(np.array([-np.inf, 0, 2, np.inf]) - THETA))
LABELS = np.array([0, 1, 1, 1, 2])
STRAY = np.array([-3.0, 1.1, 1.9, 2.5, 14.0])
KINDS = {
    "real": Kind(lambda a, y: pm.Normal("y", a, 1, observed=y), REAL, stats.norm(THETA).pdf(REAL), T.pdf(REAL)),
    "positive": Kind(
        lambda a, y: pm.Gamma("y", a, 1, observed=y), REAL, stats.gamma(THETA).pdf(REAL), LOGNORMAL.pdf(REAL)
    ),
    "a negative time": Kind(
        lambda a, y: pm.Weibull("y", a, 2, observed=y),
        STRAY,
        stats.weibull_min(THETA, scale=2).pdf(STRAY),
        0.9 * stats.lognorm(5 * np.log(14 / 1.1) / 2.563, scale=2.5).pdf(STRAY) + 0.1 * stats.t(2, 1.9, 34).pdf(STRAY),
    ),
    "interval": Kind(lambda a, y: pm.Beta("y", a, 4, observed=y), SHARES, stats.beta(THETA, 4).pdf(SHARES), np.ones(5)),
    "counts": Kind(
        lambda a, y: pm.Poisson("y", a, observed=y), COUNTS, stats.poisson(THETA).pmf(COUNTS), lomax_counts(COUNTS, 200)
    ),
    "zero-inflated": Kind(
        lambda a, y: pm.ZeroInflatedPoisson("y", 0.7, a, observed=y),
        COUNTS,
        0.3 * (COUNTS == 0) + 0.7 * stats.poisson(THETA).pmf(COUNTS),
        lomax_counts(COUNTS, 200),
    ),
    "binomial": Kind(
        lambda a, y: pm.Binomial("y", 9, a / 5, observed=y), COUNTS, stats.binom(9, THETA / 5).pmf(COUNTS), [0.1] * 5
    ),
    "categorical": Kind(
        lambda a, y: pm.Categorical("y", logit_p=pt.stack([0, a, -a]), observed=y),
        LABELS,
        CLASSES[LABELS],
        (np.array([1.5, 3.5, 1.5]) / 6.5)[LABELS],
    ),
    "ordinal": Kind(
        lambda a, y: pm.OrderedLogistic("y", a, [0, 2], observed=y),
        LABELS,
        GRADES[LABELS],
        (np.array([1.5, 3.5, 1.5]) / 6.5)[LABELS],
    ),
    "multivariate": Kind(
        lambda a, y: pm.MvNormal("y", pt.stack([a, a]), [[2, 1], [1, 2]], observed=y),
        ROWS,
        stats.multivariate_normal([THETA] * 2, [[2, 1], [1, 2]]).pdf(ROWS),
        T.pdf(ROWS).prod(axis=1),
    ),
    "censored": Kind(
        lambda a, y: pm.Censored("y", pm.Normal.dist(a, 3), upper=14, observed=y),
        REAL,
        censored(stats.norm(THETA, 3), REAL, 14),
        censored(CAUCHY, REAL, 14),
    ),
    "censored times": Kind(
        lambda a, y: pm.Censored("y", pm.Weibull.dist(a, 2), upper=14, observed=y),
        REAL,
        censored(stats.weibull_min(THETA, scale=2), REAL, 14),
        censored(LOGNORMAL, REAL, 14),
    ),
    "truncated": Kind(
        lambda a, y: pm.TruncatedNormal("y", a, 1, lower=0.2, observed=y),
        REAL,
        stats.norm(THETA).pdf(REAL) / stats.norm(THETA).sf(0.2),
        CAUCHY.pdf(REAL) / CAUCHY.sf(0.2),
    ),
    "truncated counts": Kind(
        lambda a, y: pm.Truncated("y", pm.Poisson.dist(a), lower=1, observed=y),
        COUNTS + 1,
        stats.poisson(THETA).pmf(COUNTS + 1) / stats.poisson(THETA).sf(0),
        lomax_counts(COUNTS + 1, 220) / stats.lomax(2, scale=220).sf(1),
    ),
    "hurdle": Kind(
        lambda a, y: pm.HurdleGamma("y", 0.7, a, 1, observed=y),
        np.append(0, REAL),
        np.append(0.3, 0.7 * stats.gamma(THETA).pdf(REAL)),
        np.append(1.5 / 7, 5.5 / 7 * LOGNORMAL.pdf(REAL)),
    ),
}


def enumerate_coins(p, q, groups=None, rate=RATE):
    """The likelihood, and each coin's chance of tails."""
    groups = np.arange(len(p)) if groups is None else np.asarray(groups)
    coins = np.array(list(itertools.product([0, 1], repeat=groups.max() + 1)))
    joint = np.where(coins, rate, 1 - rate).prod(axis=1) * np.where(coins[:, groups], q, p).prod(axis=1)
    return joint.sum(), joint @ coins / joint.sum()


def one_draw(**values):
    arrays = {name: np.asarray(value)[None, None] for name, value in values.items()}
    return xr.Dataset({name: (("chain", "draw", name + "_at")[: one.ndim], one) for name, one in arrays.items()})


def plain_model(declare, data):
    with pm.Model() as model:
        declare(pm.Flat("a"), data)
    return model


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_support_equals_enumeration(kind):
    declare, data, p, q = KINDS[kind]
    model = inlier.tolerant(plain_model(declare, data), strict=True, rate=RATE)
    likelihood, tails = enumerate_coins(p, q)
    assert "y ~ CoinFlip(" in model.str_repr()

    logp = model.logp()
    value, slope = quick_function(model.value_vars, [logp, pt.grad(logp, model.value_vars[0])])(THETA)
    assert value == pytest.approx(np.log(likelihood), rel=1e-6) and np.isfinite(slope)
    np.testing.assert_allclose(inlier.outlier_proba(model, one_draw(a=THETA))["y"], tails, rtol=1e-5)


@pytest.mark.parametrize("kind", ["real", "counts", "multivariate", "censored"])
def test_a_grouped_coin_equals_enumeration(kind):
    declare, data, p, q = KINDS[kind]
    model = inlier.tolerant(plain_model(declare, data), strict=True, rate=RATE, groups=["b", "a", "b", "c", "c"])
    likelihood, tails = enumerate_coins(p, q, [1, 0, 1, 2, 2])

    by_group = quick_function(model.value_vars, model.logp(model["y"], sum=False))(THETA)[0]
    assert by_group.shape == (3,) and by_group.sum() == pytest.approx(np.log(likelihood), rel=1e-6)
    proba = inlier.outlier_proba(model, one_draw(a=THETA))["y"]
    np.testing.assert_allclose(proba.sel(y_group=["a", "b", "c"]), tails, rtol=1e-5)


@pytest.mark.parametrize("groups", [None, [0, 0, 1, 2, 2]])
def test_rates_by_source_equal_enumeration(groups):
    declare, data, p, q = KINDS["real"]
    model = inlier.tolerant(plain_model(declare, data), strict=True, rate=RATE, rate_by=list("vvuuu"), groups=groups)
    rates = special.expit(special.logit(RATE) + 1.5 * np.array([-1, 0.5]))
    _, tails = enumerate_coins(p, q, groups, rates[[1, 1, 0, 0, 0] if groups is None else [1, 0, 0]])
    proba = inlier.outlier_proba(model, one_draw(a=THETA, y_rate_spread=1.5, y_rate_z=[-1, 0.5]))
    np.testing.assert_allclose(proba["y"], tails, rtol=1e-6)
    assert model.coords["y_source"] == ("u", "v")


def test_a_latent_coin_equals_enumeration():
    with pm.Model() as plain:
        pm.Normal("y", pm.Normal("effect", pm.Flat("a"), 2, shape=5), 1, observed=np.zeros(5))
    model = inlier.tolerant(plain, "effect", rate=RATE)
    likelihood, tails = enumerate_coins(stats.norm(THETA, 2).pdf(REAL), stats.t(4, THETA, 10).pdf(REAL))

    value = quick_function([model.rvs_to_values[model[name]] for name in ("a", "effect")], model.logp())(THETA, REAL)
    assert value == pytest.approx(np.log(likelihood) + stats.norm(REAL).logpdf(0).sum(), rel=1e-6)
    np.testing.assert_allclose(inlier.outlier_proba(model, one_draw(a=THETA, effect=REAL))["effect"], tails, rtol=1e-6)


SCALED = {
    "real": lambda y, unit: pm.Normal("y", unit, unit, observed=y),
    "positive": lambda y, unit: pm.Gamma("y", 2, 1 / unit, observed=y),
    "censored": lambda y, unit: pm.Censored("y", pm.Normal.dist(unit, 3 * unit), upper=2.5 * unit, observed=y),
    "censored times": lambda y, unit: pm.Censored("y", pm.Weibull.dist(2, unit), upper=2.5 * unit, observed=y),
    "truncated": lambda y, unit: pm.TruncatedNormal("y", unit, unit, lower=0, upper=20 * unit, observed=y),
}


@pytest.mark.parametrize("kind", SCALED)
def test_no_probability_depends_on_units(kind):
    def proba(unit):
        with pm.Model() as plain:
            SCALED[kind](np.append(REAL, -1) * unit, unit)
        return inlier.outlier_proba(inlier.tolerant(plain, strict=True), one_draw(y_rate=RATE))["y"].values

    usual = proba(1.0)
    assert ((usual > 0.001) & (usual < 0.999)).any() and usual[-1] > 0.05
    np.testing.assert_allclose([proba(1e-4), proba(1e6)], [usual] * 2, rtol=1e-6)


def test_a_wild_censored_time_leaves_the_gradient_finite():
    times = np.array([1.0, 2.0, 1.5, 4000.0, 5000.0])
    plain = plain_model(
        lambda a, y: pm.Censored("y", pm.Weibull.dist(2, a), upper=[9, 2, 9, 4000, np.inf], observed=y), times
    )
    model = inlier.tolerant(plain, rate=RATE, strict=True)
    logp = model.logp()
    function = quick_function(model.value_vars, [logp, pt.grad(logp, model.value_vars[0])])
    assert function(THETA)[1] == pytest.approx((function(THETA + 1e-6)[0] - function(THETA - 1e-6)[0]) / 2e-6, rel=1e-5)


@pytest.mark.parametrize("signed", [False, True])
def test_wide_counts_are_drawn_as_their_density_says(signed):
    dist, values, n = wide_counts(6.0, signed=signed), np.arange(-8, 9), 40_000
    mass = np.exp(quick_function([], pm.logp(dist, values))())
    draws = pm.draw(pm.distributions.shape_utils.change_dist_size(dist, n), random_seed=0, mode=QUICK_MODE)
    assert np.all(np.abs((draws[:, None] == values).mean(axis=0) - mass) <= 4.5 * np.sqrt(mass / n))


def test_a_censored_or_truncated_coin_flip_has_the_mixtures_density():
    def pdf(x):
        return 0.8 * stats.norm.pdf(x) + 0.2 * stats.laplace(1, 5).pdf(x)

    coin, values = inlier.CoinFlip.dist(pm.Normal.dist(), pm.Laplace.dist(1, 5), 0.2), np.array([-1, 0.3, 2])
    below, inside, above = (integrate.quad(pdf, *ends)[0] for ends in [(-np.inf, -1), (-1, 2), (2, np.inf)])
    logps = [pm.logp(limited.dist(coin, -1, 2), values) for limited in (pm.Censored, pm.Truncated)]
    at_limits, cut = np.exp(quick_function([], logps)())
    np.testing.assert_allclose(at_limits, [below, pdf(0.3), above], rtol=1e-6)
    np.testing.assert_allclose(cut, pdf(values) / inside, rtol=1e-6)

    draws = pm.draw(pm.Truncated.dist(coin, -1, 2, size=20_000), random_seed=0, mode=QUICK_MODE)
    share = integrate.quad(pdf, 1, 2)[0] / inside
    assert (draws > 1).mean() == pytest.approx(share, abs=4 * np.sqrt(share / 20_000)) and draws.max() <= 2


def test_a_coin_flip_inside_a_censoring_gets_probabilities():
    with pm.Model() as model:
        coin = inlier.CoinFlip.dist(pm.Normal.dist(pm.Flat("a"), 3), pm.Cauchy.dist(1.9, 27.2), RATE)
        pm.Censored("y", coin, upper=14, observed=REAL)
    _, tails = enumerate_coins(*KINDS["censored"][2:])
    np.testing.assert_allclose(inlier.outlier_proba(model, one_draw(a=THETA))["y"], tails, rtol=1e-6)

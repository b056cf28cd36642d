"""The predictive in batches has the distribution of PyMC's, which takes one draw at a time."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import inlier
from inlier.inference.pymc import predictive
from inlier.models.distributions.graph import QUICK_MODE, quick_function

VALUES = np.array([9.6, 9.8, 10, 10.1, 10.2, 10.4, 9.9, 10.3, 9.7, 10.5, 9.5, 101])


def slipped(mu):
    pm.Normal("y", mu, pm.HalfNormal("sd"), observed=VALUES, dims="row")


def counts(mu):
    pm.Poisson("y", pm.math.exp(mu), observed=VALUES.round(), dims="row")


def vectors(mu):
    pm.MvNormal("y", mu * np.ones(2), [[1, 0.9], [0.9, 1]], observed=VALUES.reshape(6, 2))


def chained(mu):
    x = pm.Normal("x", mu, observed=np.append(VALUES[1:], np.nan), dims="row")
    pm.Bernoulli("y", logit_p=x, observed=VALUES > 10, dims="row")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
@pytest.mark.parametrize(
    ("declare", "arguments"), [(slipped, {}), (counts, {"groups": np.arange(12) // 3}), (vectors, {}), (chained, {})]
)
def test_the_draws_follow_pymcs(declare, arguments, monkeypatch):
    monkeypatch.setattr(predictive, "CHUNK_VALUES", 3_000)
    with pm.Model(coords={"row": list("abcdefghijkl")}) as plain:
        declare(pm.Normal("mu"))
    model = inlier.tolerant(plain, rate=pm.Beta.dist(4, 6), **arguments)
    quickly = {"random_seed": 0, "compile_kwargs": {"mode": QUICK_MODE}}
    names = [rv.name for rv in model.free_RVs]
    draws = pm.sample_prior_predictive(800, model, names, **quickly)["prior"].to_dataset()
    idata = xr.DataTree.from_dict({"posterior": draws})
    theirs = pm.sample_posterior_predictive(idata, model, progressbar=False, **quickly)["posterior_predictive"]
    ours = predictive._in_batches(model, draws, np.random.default_rng(0))
    xr.testing.assert_equal(ours.coords.to_dataset(), theirs.to_dataset().coords.to_dataset())
    assert {name: (one.dims, one.dtype) for name, one in ours.items()} == {
        name: (one.dims, one.dtype) for name, one in theirs.data_vars.items()
    }
    mu = draws["mu"].values[0]
    for name in ours:
        one, other = (side[name].values.reshape(800, -1).astype(float) for side in (ours, theirs))
        # An entry, an entry against its own draw's parameter, and two entries against each other.
        for summary in lambda y: y[:, 0], lambda y: y[:, -1] - mu, lambda y: y[:, 0] - y[:, 1 % y.shape[1]]:
            assert stats.ks_2samp(summary(one), summary(other), method="asymp").pvalue > 1e-4


def test_a_background_that_has_no_parameters_is_drawn_anew_for_each_draw():
    with pm.Model() as model:
        inlier.CoinFlip("y", pm.Normal.dist(pm.Normal("mu")), pm.StudentT.dist(2, 50, sigma=3), 1.0, observed=[0, 1.0])
    posterior = xr.Dataset({"mu": (("chain", "draw"), np.zeros((2, 500)))})
    drawn = predictive._in_batches(model, posterior, np.random.default_rng(0))["y"].values
    assert np.unique(drawn).size == 2000 and stats.kstest(drawn.ravel(), stats.t(2, 50, 3).cdf).pvalue > 1e-3


def test_a_t_without_a_size_is_drawn_for_each_of_its_parameters():
    drawn = quick_function([], pm.StudentT.dist(3, np.zeros(2000), sigma=2), random_seed=0)()
    assert stats.kstest(drawn, stats.t(3, 0, 2).cdf).pvalue > 1e-3


def test_someones_own_random_function_gets_one_draw_at_a_time():
    def random(mu, rng=None, size=None):
        return np.full(size, np.mean(mu))

    with pm.Model() as model:
        pm.CustomDist("y", pm.Normal("mu"), random=random, observed=[0.0, 1.0])
    idata = xr.DataTree.from_dict({"posterior": xr.Dataset({"mu": (("chain", "draw"), [[1.0, 2.0, 6.0]])})})
    drawn = predictive.posterior_predictive(model, idata, np.random.default_rng(0))
    assert drawn["y"].values[0, :, 0].tolist() == [1, 2, 6]

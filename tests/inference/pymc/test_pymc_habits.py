"""Ways of working with PyMC and nutpie that must not cost a user the fit."""

import arviz as az
import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytest
from scipy import stats

import inlier

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Not converged")]

Y = np.append(np.random.default_rng(0).normal(size=40), [9.0, -12.0])


def coin_model():
    with pm.Model() as model:
        good = pm.Normal.dist(pm.Normal("mu", 0, 10), pm.HalfNormal("sd", 3))
        inlier.CoinFlip("y", good, pm.Uniform.dist(-50, 50), rate=pm.Beta("e", 2, 8), observed=Y)
    return model


def multivariate_model():
    with pm.Model() as model:
        covariance = pm.HalfNormal("variance", 3) * np.eye(2, dtype=pytensor.config.floatX)
        pm.MvNormal("y", pm.Normal("mu", 0, 10, shape=2), covariance, observed=Y[:40].reshape(20, 2))
    return model


def test_a_distribution_that_cannot_draw_costs_only_the_predictive():
    with pm.Model() as model:
        pm.CustomDist("y", pm.Normal("mu"), logp=lambda value, mu: -((value - mu) ** 2) / 2, observed=Y)
    with pytest.warns(UserWarning, match="lacks the posterior predictive"):
        idata = inlier.fit(model, "laplace", random_seed=0)
    assert "log_likelihood" in idata.children and "lacks the posterior predictive" in idata.attrs["verdict"]
    assert idata["posterior"]["mu"].mean() == pytest.approx(Y.sum() / 43, abs=4 / np.sqrt(43 * 4000))


@pytest.mark.parametrize("method", ["laplace", "nuts"])
def test_a_model_written_with_named_dims(method):
    table = Y.reshape(21, 2)
    with pm.Model(coords={"lab": ["a", "b"], "run": range(21)}) as model:
        mu = pmd.Normal("mu", 0, 5, dims="lab")
        pmd.Deterministic("twice", 2 * mu)
        pmd.Normal("y", mu, 1, observed=pmd.as_xtensor(table, dims=("run", "lab")), dims=("run", "lab"))
    idata = inlier.fit(model, method, draws=500, chains=2, random_seed=0)
    mu = idata["posterior"]["mu"]
    np.testing.assert_allclose(mu.mean(("chain", "draw")), table.sum(0) / 21.04, atol=5 / np.sqrt(21 * 500))
    np.testing.assert_allclose(idata["posterior"]["twice"], 2 * mu)
    np.testing.assert_allclose(idata["log_likelihood"]["y"], stats.norm.logpdf(table, mu.values[:, :, None]))
    assert idata["posterior_predictive"]["y"].dims == ("chain", "draw", "run", "lab")


@pytest.mark.parametrize("make", [coin_model, multivariate_model])
def test_single_precision_gives_the_same_mode(make):
    with pytensor.config.change_flags(floatX="float32"):
        single = inlier.fit(make())
        assert "posterior_predictive" in inlier.fit(make(), "laplace", draws=20).children
    assert single.attrs["converged"]
    np.testing.assert_allclose(single["posterior"]["mu"], inlier.fit(make())["posterior"]["mu"], atol=1e-5)


def test_the_initial_point_serves_as_initvals():
    model = coin_model()
    given = inlier.fit(model, initvals=model.initial_point())["posterior"]["sd"]
    np.testing.assert_allclose(given, inlier.fit(model)["posterior"]["sd"], rtol=1e-6)


@pytest.mark.parametrize(
    "settings", [{"sampler": "mclmc"}, {"adaptation": "low_rank"}, {"save_warmup": False}, {"store_gradient": True}]
)
def test_settings_of_nutpie(settings):
    fit = inlier.Gaussian(method="nuts", draws=300, chains=2, sampler_kwargs=settings, random_state=0).fit(Y[:, None])
    assert fit.location_[0] == pytest.approx(Y[:40].mean(), abs=0.1) and fit.idata_["posterior"].sizes["draw"] == 300


@pytest.mark.parametrize(
    ("settings", "advice"), [({"adaptation": "flow"}, "low_rank"), ({"zarr_store": "a store"}, "to_zarr")]
)
def test_settings_that_cannot_work_are_refused_with_a_way_out(settings, advice):
    with pytest.raises(ValueError, match=advice):
        inlier.fit(coin_model(), "nuts", **settings)


@pytest.mark.parametrize("kind", [inlier.Gaussian, inlier.LDA])
def test_loo_pit_of_a_table_is_each_cells_place_in_its_column(kind):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    x = rng.normal(size=(400, 2))
    fit = kind(outliers=None, method="laplace", draws=250, random_state=0).fit(x, y)
    pit = fit.loo_pit()
    assert pit["x"].dims == ("row", "feature") and ("y" in pit) == (kind is inlier.LDA)
    assert np.abs(pit["x"] - stats.norm.cdf(stats.zscore(x))).mean() < 0.025
    assert az.loo(fit.idata_).n_data_points == 400


def test_a_zoo_model_does_not_leak_into_an_open_model():
    with pm.Model() as mine:
        built = inlier.Gaussian().build(Y[:, None])
    assert not mine.named_vars and "mean" in built.named_vars


def test_a_copy_of_an_explicit_model_is_still_fitted_as_the_zoos():
    model = inlier.LDA(strict=True).build(Y[:, None], Y > 0, explicit=True)
    copied, original = (inlier.fit(one, random_seed=0)["posterior"] for one in (model.copy(), model))
    np.testing.assert_allclose(copied["mean"], original["mean"])
    assert "true_class" in copied

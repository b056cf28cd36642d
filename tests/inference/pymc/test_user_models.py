"""Fitting a PyMC model that a user wrote, against closed forms and quadrature."""

import warnings

import arviz as az
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import optimize, special, stats
from sklearn.exceptions import ConvergenceWarning

import inlier
from inlier.inference import driver
from inlier.inference.pymc import results as pymc_results
from inlier.inference.pymc.problem import PyMCProblem
from inlier.inference.settings import Settings
from inlier.models.distributions.contaminated import CoinFlip, OneInlier

pytestmark = pytest.mark.slow

matplotlib.use("Agg")

Y = np.array([2.1, 3.4, 2.8, 3.9, 2.2, 3.1, 1.7, 3.3, 2.6, 6.2, -20.0, 31.0])
ROWS = list("abcdefghijkl")


def location_model():
    with pm.Model(coords={"row": ROWS}) as model:
        mu, e = pm.Normal("mu", 0, 10), pm.Beta("e", 2, 8)
        centre = pm.Deterministic("centre", mu + pm.Data("offset", np.zeros(12), dims="row"), dims="row")
        CoinFlip("y", pm.Normal.dist(centre, 1), pm.Uniform.dist(-50, 50), rate=e, observed=Y, dims="row")
    return model


def binomial_model():
    with pm.Model() as model:
        pm.Binomial("k", 10, pm.Beta("p", 2, 3), observed=7)
    return model


def two_mode_model():
    with pm.Model() as model:
        good = pm.Normal.dist(pm.Normal("mu", 0, 20), 0.3)
        OneInlier("y", good, pm.Uniform.dist(-50, 50), observed=[-10.0, 9.9, 10.1])
    return model


@pytest.fixture(scope="module")
def sampled():
    return inlier.fit(location_model(), "nuts", chains=2, random_seed=0)


@pytest.fixture(scope="module")
def approximated():
    return inlier.fit(location_model(), "laplace", draws=300, chains=2, random_seed=0)


def test_nuts_matches_quadrature(sampled):
    mu, e = np.meshgrid(np.linspace(0, 6, 301), np.linspace(0.001, 0.999, 300))
    tails = e[..., None] / 100
    density = tails + (1 - e[..., None]) * stats.norm.pdf(Y - mu[..., None])
    weight = stats.norm(0, 10).pdf(mu) * stats.beta(2, 8).pdf(e) * density.prod(axis=-1)
    weight /= weight.sum()

    summary = az.summary(sampled, var_names=["mu", "e"], round_to="none")
    for name, grid in {"mu": mu, "e": e}.items():
        mean, row = (weight * grid).sum(), summary.loc[name]
        assert row["mean"] == pytest.approx(mean, abs=4 * row["mcse_mean"])
        assert row["sd"] == pytest.approx(np.sqrt((weight * (grid - mean) ** 2).sum()), abs=4 * row["mcse_sd"])
    expected = np.tensordot(weight, tails / density, 2)
    spread = np.sqrt(np.tensordot(weight, (tails / density - expected) ** 2, 2))
    assert np.all(np.abs(sampled["outliers"]["y"] - expected) <= 4 * spread / summary["ess_bulk"].min() ** 0.5 + 1e-9)
    assert sampled.attrs["converged"] == 1


def test_groups_carry_the_models_labels_and_survive_netcdf(sampled, tmp_path):
    sampled.to_netcdf(tmp_path / "fit.nc")
    idata = xr.load_datatree(tmp_path / "fit.nc")
    assert set(idata["posterior"].data_vars) == {"mu", "e", "centre"}
    for path in ("outliers/y", "observed_data/y", "constant_data/offset"):
        assert idata[path].dims == ("row",)
    for path in ("posterior/centre", "log_likelihood/y", "posterior_predictive/y"):
        assert idata[path].dims == ("chain", "draw", "row")
        assert list(idata[path].row) == ROWS

    mu, e = (idata["posterior"][name].values[..., None] for name in ("mu", "e"))
    np.testing.assert_allclose(idata["log_likelihood/y"], np.log(e / 100 + (1 - e) * stats.norm.pdf(Y - mu)))
    far = np.abs(idata["posterior_predictive/y"].values - mu) > 10
    assert far.mean() == pytest.approx(0.8 * e.mean(), abs=4 * np.sqrt(0.2 / far.size))


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_reads_the_fit(sampled, approximated):
    assert az.loo(sampled).elpd < sampled["log_likelihood/y"].sum("row").mean()
    assert set(az.compare({"nuts": sampled, "laplace": approximated}).index) == {"nuts", "laplace"}
    for plot in (az.plot_trace, az.plot_rank):
        assert plot(sampled, var_names=["mu"], backend="matplotlib").viz["figure"].item().axes
    for plot in (az.plot_ppc_dist, az.plot_energy):
        assert plot(sampled, backend="matplotlib").viz["figure"].item().axes
    plt.close("all")


@pytest.mark.parametrize(("smoothed", "expected"), [((), 8 / 13), (["p"], 9 / 15)])
def test_map_has_a_jacobian_only_where_asked(smoothed, expected):
    idata = driver.fit(PyMCProblem(binomial_model(), smoothed=smoothed), Settings(seed=0)).idata
    np.testing.assert_allclose(idata["posterior/p"], [[expected]], rtol=1e-8)
    assert idata.attrs["converged"] == 1
    assert set(idata.children) == {"posterior", "sample_stats", "observed_data"}


def test_laplace_is_centred_on_the_mode_with_the_jacobian():
    idata = inlier.fit(binomial_model(), "laplace", chains=2, random_seed=0, predictive=False)
    log_odds, sd = special.logit(idata["posterior/p"].values), np.sqrt(1 / 9 + 1 / 6)
    assert log_odds.mean() == pytest.approx(np.log(9 / 6), abs=4 * sd / np.sqrt(2000))
    assert log_odds.std() == pytest.approx(sd, abs=4 * sd / np.sqrt(4000))


def test_draws_of_structured_variables_are_evaluated_in_chunks(monkeypatch):
    monkeypatch.setattr(pymc_results, "CHUNK_VALUES", 500)
    monkeypatch.setattr("inlier.inference.pymc.probabilities.CHUNK_VALUES", 500)
    rows = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 2]], 30)
    with pm.Model() as model:
        root, *_ = pm.LKJCholeskyCov("packed", n=2, eta=2, sd_dist=pm.LogNormal.dist(shape=2))
        pm.Deterministic("covariance", root @ root.T)
        pm.Deterministic("constant", pm.math.ones(3))
        rate = pm.Dirichlet("shares", [2, 8, 8])[0]
        CoinFlip("y", pm.MvNormal.dist(np.zeros(2), chol=root), pm.Uniform.dist(-10, 10), rate=rate, observed=rows)
    idata = inlier.fit(model, "laplace", draws=20, chains=2, initvals={"shares": [0.2, 0.4, 0.4]}, random_seed=0)

    e = idata["posterior/shares"].values.reshape(40, 3)[:, :1]
    covariances = idata["posterior/covariance"].values.reshape(40, 2, 2)
    density = e / 400 + (1 - e) * [stats.multivariate_normal(cov=covariance).pdf(rows) for covariance in covariances]
    np.testing.assert_allclose(idata["log_likelihood/y"].values.reshape(40, 30), np.log(density))
    np.testing.assert_allclose(idata["outliers/y"], (e / 400 / density).mean(axis=0))
    np.testing.assert_array_equal(idata["posterior/constant"], np.ones((2, 20, 3)))


def test_map_crosses_the_plateau_to_the_maximum_likelihood_line():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, 60)
    y = np.where(np.arange(60) < 18, rng.uniform(-5000, 5000, 60), 3000 - 7 * x + rng.normal(0, 2, 60))
    with pm.Model() as model:
        good = pm.Normal.dist(pm.Flat("intercept") + pm.Flat("slope") * x, pm.HalfFlat("sigma"))
        CoinFlip("y", good, pm.Uniform.dist(-5000, 5000), rate=pm.Uniform("e"), observed=y)
    idata = inlier.fit(model, "map", random_seed=0)

    def loss(theta):
        intercept, slope, sigma, e = theta
        return -np.log(e / 1e4 + (1 - e) * stats.norm.pdf(y, intercept + slope * x, sigma)).sum()

    expected = optimize.minimize(loss, [3000, -7, 2, 0.3], method="Nelder-Mead", tol=1e-9).x
    found = [idata["posterior"][name].item() for name in ("intercept", "slope", "sigma", "e")]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert idata.attrs["converged"] == 1
    np.testing.assert_array_equal(idata["outliers/y"] > 0.5, np.arange(60) < 18)


def test_multivariate_rows_get_one_probability_each():
    rows = np.vstack([np.random.default_rng(0).normal(200, 1, (20, 2)), [[200, -300], [0, 0]]])
    with pm.Model(coords={"row": range(22), "column": ["u", "v"]}) as model:
        good = pm.MvNormal.dist(pm.Flat("mu", dims="column"), np.eye(2))
        CoinFlip("y", good, pm.Uniform.dist(-500, 500), rate=0.1, observed=rows, dims=("row", "column"))
    idata = inlier.fit(model, "map", random_seed=0, log_likelihood=True)
    np.testing.assert_allclose(idata["posterior/mu"].squeeze(), rows[:20].mean(axis=0), atol=1e-4)
    assert idata["outliers/y"].dims == ("row",)
    assert idata["log_likelihood/y"].dims == ("chain", "draw", "row")
    np.testing.assert_allclose(idata["outliers/y"], np.arange(22) >= 20, atol=1e-3)


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_missing_entries_are_imputed_and_the_rest_judged():
    with pm.Model() as model:
        good = pm.CustomDist.dist(pm.Flat("mu"), dist=lambda mu, size: mu + pm.Normal.dist(size=size))
        CoinFlip("y", good, pm.Normal.dist(0, 1000), rate=0.1, observed=np.array([1.0, np.nan, 2.0, 3.0, 90.0]))
    idata = inlier.fit(model, "map", random_seed=0)
    assert idata["posterior/mu"].item() == pytest.approx(2, abs=1e-3)
    np.testing.assert_allclose(idata["outliers/y"], [0, 0, 0, 0, 1], atol=1e-3)


def test_map_follows_a_rate_near_one_to_the_mean_shift_mode():
    with pm.Model() as model:
        CoinFlip("y", pm.Normal.dist(pm.Flat("mu")), pm.Uniform.dist(-50, 50), rate=1 - 1e-8, observed=Y)
    idata = inlier.fit(model, "map", initvals={"mu": -1.0})
    expected = optimize.brentq(lambda mu: stats.norm.pdf(Y - mu) @ (Y - mu), 2, 4, xtol=1e-12)
    assert idata["posterior/mu"].item() == pytest.approx(expected, abs=1e-6)
    assert idata.attrs["converged"] == 1


def test_a_rate_of_zero_is_a_maximum_but_a_run_away_is_not():
    with pm.Model() as clean:
        good = pm.Normal.dist(pm.Flat("mu"))
        CoinFlip("y", good, pm.Uniform.dist(-50, 50), rate=pm.Beta("e", 1, 9), observed=Y[:9])
    idata = inlier.fit(clean, "map", random_seed=0)
    assert idata["posterior/e"].item() < 1e-6
    assert idata["posterior/mu"].item() == pytest.approx(Y[:9].mean())
    assert "e at the edge" in idata.attrs["verdict"]
    assert idata.attrs["converged"] == 1

    with pm.Model() as separable:
        pm.Bernoulli("y", logit_p=pm.Flat("w") * np.array([-2, -1, 1, 3]), observed=[0, 0, 1, 1])
    with pytest.warns(ConvergenceWarning, match="no finite maximum"):
        assert inlier.fit(separable, "map", random_seed=0).attrs["converged"] == 0


def test_initvals_replace_the_automatic_starts():
    def fitted(initvals):
        return inlier.fit(two_mode_model(), "map", initvals=initvals, random_seed=0)

    automatic = fitted(None)
    np.testing.assert_allclose(automatic["outliers/y"], [1, 0.5, 0.5], atol=0.01)
    np.testing.assert_allclose(fitted({"mu": -9.0})["outliers/y"], [0, 1, 1], atol=1e-9)
    assert fitted([{"mu": -9.0}, {"mu": 9.0}])["posterior/mu"].item() == pytest.approx(automatic["posterior/mu"].item())


@pytest.mark.parametrize("method", ["nuts", "laplace"])
def test_a_second_mode_is_never_passed_over_in_silence(method):
    with pytest.warns(ConvergenceWarning, match="several modes"):
        idata = inlier.fit(two_mode_model(), method, draws=100, chains=2, random_seed=0)
    assert idata.attrs["converged"] == 0
    assert "log_likelihood" not in idata.children
    assert "dependent" in idata.attrs["log_likelihood_note"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_nuts_samples_a_hierarchical_model_that_has_no_mode():
    y = np.array([-4.5, -2.7, -1.1, 0.2, 1.4, 2.5, 4.3, -3.4])
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("theta", 0, pm.HalfNormal("tau", 1), shape=8), 1, observed=y)
    idata = inlier.fit(model, "nuts", chains=2, random_seed=0, target_accept=0.95, predictive=False)

    tau = np.linspace(0, 8, 2001)
    weight = stats.norm.pdf(tau) * stats.norm(0, np.hypot(1, tau)).pdf(y[:, None]).prod(axis=0)
    error = az.mcse(idata, var_names=["tau"])["tau"].item()
    assert error < 0.05
    assert idata["posterior/tau"].mean().item() == pytest.approx(weight @ tau / weight.sum(), abs=4 * error)


@pytest.mark.filterwarnings("ignore:Not converged")
def test_a_funnel_that_ends_in_rounding_error_is_not_taken_for_a_mode():
    rng = np.random.default_rng(0)
    y = rng.normal(rng.normal(25, 2, 27), 1.4, (4, 27))
    with pm.Model() as model:
        size = pm.Normal("size", pm.Normal("typical", 25, 5), pm.HalfNormal("spread", 3), shape=27)
        pm.Normal("y", size, pm.HalfNormal("noise", 2), observed=y)
    idata = inlier.fit(model, "nuts", draws=200, chains=2, random_seed=0, predictive=False, log_likelihood=False)
    between = np.sqrt(y.mean(0).var(ddof=1) - y.var(0, ddof=1).mean() / 4)
    low, high = idata["posterior/spread"].quantile([0.05, 0.95]).values
    assert low < between < high

    with warnings.catch_warnings(action="ignore"):
        at_mode = inlier.fit(model, "map", random_seed=0)
    assert at_mode["posterior/spread"].item() > 1 or not at_mode.attrs["converged"]


def test_large_groups_wait_to_be_asked_for(monkeypatch):
    monkeypatch.setattr(pymc_results, "SMALL", 19)
    options = {"draws": 10, "chains": 2, "random_seed": 3}
    unasked = inlier.fit(binomial_model(), "laplace", **options)
    asked = inlier.fit(binomial_model(), "laplace", log_likelihood=True, predictive=True, **options)
    assert set(asked.children) - set(unasked.children) == {"log_likelihood", "posterior_predictive"}
    np.testing.assert_array_equal(asked["posterior/p"], unasked["posterior/p"])


@pytest.mark.parametrize("method", ["map", "laplace", "nuts"])
def test_discrete_free_variables_are_refused_by_name(method):
    with pm.Model() as model:
        tails = pm.Bernoulli("tails", 0.1, shape=12)
        CoinFlip("y", pm.Normal.dist(pm.Normal("mu")), pm.Normal.dist(0, 50), rate=tails, observed=Y)
    with pytest.raises(ValueError, match=r"discrete free variables \(tails\).*pm.sample"):
        inlier.fit(model, method)


def test_mistakes_are_named():
    model = binomial_model()
    with pytest.raises(ValueError, match="method must be"):
        inlier.fit(model, "advi")
    with pytest.raises(ValueError, match=r"initvals names \['q'\]"):
        inlier.fit(model, "map", initvals={"q": 0.5})
    with pytest.raises(TypeError, match="does not take tune"):
        inlier.fit(model, "map", tune=10)
    with model:
        pm.Exponential("wait", model["p"], observed=-1.0)
    with pytest.raises(ValueError, match="log density of wait is not finite"):
        inlier.fit(model, "map")

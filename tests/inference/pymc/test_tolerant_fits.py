"""Sampling a tolerant model: no harm on clean data, and what other tools make of the result."""

import arviz as az
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import inlier
from inlier.models.distributions.graph import QUICK_MODE

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Not converged")]

matplotlib.use("Agg")

LEAN = {"log_likelihood": False, "predictive": False, "log_prior": False, "chains": 2}
LAB = np.repeat(np.arange(6), 10)


def line(y, x):
    with pm.Model(coords={"row": range(len(y))}) as model:
        mean = pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * pm.Data("x", x, dims="row")
        pm.Normal("y", mean, pm.HalfNormal("sd", 5), observed=y, dims="row")
    return model


def test_on_clean_data_the_posterior_is_the_plain_models():
    x = np.linspace(-1, 1, 200)
    noise = np.random.default_rng(0).permutation(stats.norm.ppf((np.arange(200) + 0.5) / 200))
    model = line(1 + 2 * x + noise, x)
    plain, tolerant = (inlier.fit(one, "nuts", random_seed=0, **LEAN) for one in (model, inlier.tolerant(model)))
    one, other = (az.summary(fit, var_names=["a", "b", "sd"], round_to="none") for fit in (plain, tolerant))
    for moment in "mean", "sd":
        error = np.hypot(one[f"mcse_{moment}"], other[f"mcse_{moment}"])
        assert (abs(one[moment] - other[moment]) < 4 * error + 0.15 * one["sd"]).all()
    assert tolerant["outliers"]["y"].max() < 0.5


@pytest.fixture(scope="module")
def by_lab():
    """The last lab spoils half of its values."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    spoiled = (LAB == 5) & (np.arange(60) % 2 == 0)
    model = inlier.tolerant(line(x + rng.normal(0, 0.5, 60) + 30 * spoiled, x), rate_by=np.array(list("ABCDEF"))[LAB])
    return model, inlier.fit(model, "nuts", draws=500, chains=2, random_seed=0), spoiled


def test_the_unreliable_source_is_read_from_the_posterior(by_lab):
    _, idata, spoiled = by_lab
    rates = idata["posterior"]["y_rate"].median(("chain", "draw")).to_series()
    assert rates["F"] > 0.25 > 2 * rates.drop("F").max()
    np.testing.assert_array_equal(idata["outliers"]["y"] > 0.5, spoiled)


def test_the_log_prior_serves_arvizs_sensitivity_check(by_lab):
    _, idata, _ = by_lab
    typical = idata["posterior"]["y_rate_typical"]
    np.testing.assert_allclose(idata["log_prior"]["y_rate_typical"], stats.beta(1.5, 8.5).logpdf(typical))
    assert az.psense_summary(idata, var_names=["y_rate_typical"])["prior"].item() > 0


def test_the_plots_take_a_fit_and_its_probabilities(by_lab, tmp_path):
    model, idata, spoiled = by_lab
    inlier.outlier_proba(model, idata).to_netcdf(tmp_path / "proba.nc")
    proba = xr.load_dataset(tmp_path / "proba.nc")
    draws_alone = xr.DataTree.from_dict({"posterior": idata["posterior"].to_dataset()})
    for result in idata, proba, draws_alone:
        ax = inlier.plot_rate(result)
        assert [tick.get_text() for tick in ax.get_yticklabels()] == list("ABCDEF")
        np.testing.assert_allclose(ax.lines[-1].get_xdata(), idata["posterior"]["y_rate"].median(("chain", "draw")))
    suspects = inlier.plot_outliers(idata, "x").collections[1].get_offsets()
    np.testing.assert_allclose(np.sort(suspects[:, 1]), np.sort(idata["observed_data"]["y"][spoiled]))
    np.testing.assert_allclose(inlier.plot_outliers(proba).collections[0].get_offsets()[:, 1], proba["y"])
    with pytest.raises(ValueError, match="outlier_proba"):
        inlier.plot_outliers(draws_alone)
    plt.close("all")


def test_a_grouped_log_likelihood_is_by_group_for_pymc_too():
    x = np.random.default_rng(0).normal(size=(2, 60))
    model = inlier.tolerant(line(x.sum(0) + 40 * (LAB == 2), x[0]), groups=LAB + 101)
    idata = inlier.fit(model, "laplace", draws=50, chains=2, random_seed=0)
    ours = idata["log_likelihood"]["y"]
    assert ours.y_group.values.tolist() == list(range(101, 107)) and idata["outliers"]["y"].idxmax() == 103
    quickly = {"progressbar": False, "compile_kwargs": {"mode": QUICK_MODE}}
    theirs = pm.compute_log_likelihood(idata, model=model, extend_inferencedata=False, **quickly)
    np.testing.assert_allclose(theirs["y"].values, ours.values)


def test_an_outlying_school_is_found_from_pymcs_own_draws():
    scores = np.append(np.random.default_rng(0).normal(0, 1, 11), 14)
    with pm.Model() as plain:
        pm.Normal(
            "y", pm.Normal("effect", pm.Normal("mu", 0, 5), pm.Gamma("tau", 4, 4), shape=12), 0.3, observed=scores
        )
    model = inlier.tolerant(plain, "effect")
    idata = pm.sample(300, chains=2, cores=1, model=model, progressbar=False, random_seed=0)
    np.testing.assert_array_equal(inlier.outlier_proba(model, idata)["effect"] > 0.5, scores > 10)

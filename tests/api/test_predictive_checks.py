"""`good_predictive`, and what `inlier.fit` says that a user's own model lacks."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import inlier

ROWS = 120
X = np.linspace(-2, 2, ROWS)
GOOD = 1 + X + np.random.default_rng(0).normal(0, 0.5, ROWS)
SPOILED = np.where(np.arange(ROWS) < 4, 900.0, GOOD)


def line(y, family=lambda mean, **given: pm.Normal("y", mean, pm.HalfNormal("sd", 5), **given)):
    with pm.Model(coords={"visit": 100 + np.arange(ROWS)}) as model:
        mean = pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * pm.Data("dose", X, dims="visit")
        family(mean, observed=y, dims="visit")
    return model


def assert_good_against_good(check, name):
    np.testing.assert_array_equal(check["observed_data"][name], GOOD[4:])
    errors = (check["posterior_predictive"][name].values - 1 - X[4:]).ravel()
    assert abs(errors).max() < 10 and stats.iqr(errors, scale="normal") == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(ROWS) // 4}], ids=["rows", "groups"])
@pytest.mark.slow
def test_a_tolerant_model_draws_no_outliers_and_shows_none(options):
    model = inlier.tolerant(line(SPOILED), **options)
    idata = inlier.fit(model)
    check = inlier.good_predictive(model, idata, random_seed=0)
    assert_good_against_good(check, "y")
    assert check["observed_data"]["visit"][0] == 104
    assert check.equals(inlier.good_predictive(model, idata, random_seed=0))
    low, high = az.plot_ppc_dist(check, backend="matplotlib").viz["figure"].item().axes[0].get_xlim()
    assert high - low < 25


@pytest.mark.slow
def test_the_draws_are_the_users_own_and_so_show_what_the_model_lacks():
    model = inlier.tolerant(line(X + np.random.default_rng(0).exponential(size=ROWS)))
    idata = inlier.fit(model)
    draws = inlier.good_predictive(model, idata, random_seed=0)["posterior_predictive"]["y"]
    assert abs(stats.skew((draws - draws.mean("draw")).values.ravel())) < 0.1
    assert "skewed to the right" in idata.attrs["verdict"] and "fault" not in idata.attrs["verdict"]


@pytest.mark.filterwarnings("ignore:Data in y contains missing")
@pytest.mark.slow
def test_missing_entries_are_left_out_too():
    model = inlier.tolerant(line(np.where(np.arange(ROWS) == 1, np.nan, SPOILED)))
    assert_good_against_good(inlier.good_predictive(model, inlier.fit(model), random_seed=0), "y_observed")


def test_the_two_regressions():
    table = pd.DataFrame({"x": X, "y": SPOILED})
    for fit in (
        inlier.Regression("y ~ x", method="map").fit(table),
        inlier.LinearRegression().fit(table[["x"]], SPOILED),
        inlier.LinearRegression(strict=True).fit(table[["x"]], SPOILED),
    ):
        assert_good_against_good(inlier.good_predictive(fit, random_seed=0), "y")


def test_a_flagged_cell_is_blank_and_its_row_stays():
    check = inlier.good_predictive(inlier.Gaussian(outliers="cells").fit(np.column_stack([X, SPOILED])), random_seed=0)
    np.testing.assert_array_equal(
        check["observed_data"]["x"], np.column_stack([X, np.where(SPOILED > 99, np.nan, GOOD)])
    )
    assert abs(check["posterior_predictive"]["x"]).max() < 15


def test_what_has_no_such_check_is_refused():
    with pytest.raises(TypeError, match="classifier has no such check"):
        inlier.good_predictive(inlier.LDA(strict=True).fit(X[:, None], GOOD > 1))
    with pytest.raises(TypeError, match="idata must hold a posterior"):
        inlier.good_predictive(inlier.tolerant(line(GOOD)))


@pytest.mark.slow
def test_a_users_model_is_told_what_it_lacks_and_nothing_else():
    def verdict(model):
        return inlier.fit(model).attrs["verdict"]

    assert verdict(line(GOOD)) == "MAP converged."
    assert "curved" not in verdict(inlier.tolerant(line(SPOILED)))
    assert "The effect of dose is curved." in verdict(inlier.tolerant(line(SPOILED + X**2 / 2)))
    counts = np.random.default_rng(0).negative_binomial(2, 2 / (2 + np.exp(2 + X / 2)))
    poisson = line(counts, lambda eta, **given: pm.Poisson("y", pm.math.exp(eta), **given))
    assert "times the variance that the poisson family allows." in verdict(poisson)
    suits = line(counts, lambda eta, **given: pm.NegativeBinomial("y", pm.math.exp(eta), pm.Gamma("k", 2, 1), **given))
    assert verdict(suits) == "MAP converged."


def test_a_check_that_fails_costs_only_its_remark(monkeypatch):
    monkeypatch.setattr("inlier.inference.pymc.checked.lacks", None)
    assert inlier.fit(line(GOOD + X**2)).attrs["verdict"] == "MAP converged."

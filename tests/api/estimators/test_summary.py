"""`summary`, which all estimators share."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from zoo import mixed

import inlier

pytestmark = pytest.mark.filterwarnings("ignore:Not converged")

DIAGNOSTICS = ["sd", "r_hat", "ess_bulk", "ess_tail"]
SHORT = {"draws": 60, "chains": 2, "random_state": 0, "sampler_kwargs": {"tune": 60, "maxdepth": 4}}


def assert_as_in_arviz(summary, idata, names):
    theirs = az.summary(idata, var_names=names, round_to="none")
    np.testing.assert_allclose(summary.loc[theirs.index, DIAGNOSTICS], theirs[DIAGNOSTICS], rtol=1e-9)


def test_the_diagnostics_are_arvizs():
    fit = inlier.NaiveBayes(method="nuts", **SHORT).fit(*mixed(30, np.random.default_rng(0)))
    summary = fit.summary()
    assert_as_in_arviz(summary, fit.idata_, ["mean", "class_weights"])
    assert (summary[DIAGNOSTICS].isna().any(axis=1) == (summary["note"] == "fixed")).all()


def test_only_draws_have_an_sd_and_only_chains_an_r_hat():
    votes = pd.DataFrame({"item": [1, 1, 1, 2, 2, 2], "rater": list("abcabc"), "label": list("xxyyyy")})
    assert list(inlier.Crowd().fit(votes).summary()) == ["estimate", "lower", "upper", "note"]
    summary = inlier.Crowd(method="laplace", draws=50, random_state=0).fit(votes).summary()
    assert (summary["sd"] > 0).all() and summary[DIAGNOSTICS[1:]].isna().all(axis=None)


@pytest.mark.slow
def test_a_regression_lists_the_correlation_of_its_group_effects():
    rng = np.random.default_rng(0)
    effects = rng.multivariate_normal([0, 0], [[1, -0.7], [-0.7, 1]], 60)
    table = pd.DataFrame({"g": np.repeat(np.arange(60), 8), "x": rng.normal(1, 1, 480)})
    table["y"] = effects[table["g"], 0] + effects[table["g"], 1] * table["x"] + rng.normal(0, 0.2, 480)
    fit = inlier.Regression("y ~ x + (x|g)", outliers=None, draws=200, chains=2, random_state=0).fit(table)
    summary = fit.summary()
    assert_as_in_arviz(summary, fit.idata_, ["x", "sigma", "x|g_sigma"])
    correlation = summary.loc["corr(1|g, x|g)"]
    assert abs(correlation["estimate"] - np.corrcoef(effects.T)[0, 1]) < correlation["sd"] < 0.15

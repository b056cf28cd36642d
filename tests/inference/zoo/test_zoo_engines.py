"""Laplace and NUTS on the zoo, their DataTrees, and `inlier.fit` on the zoo's PyMC models."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from zoo import ZOO, Case, mixed, numbers, one_column, over, unlabelled

import inlier
from inlier.models.distributions.graph import QUICK_MODE

pytestmark = pytest.mark.slow

SHORT = {"draws": 25, "chains": 2, "sampler_kwargs": {"tune": 40}}
short_chains_do_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@short_chains_do_not_converge
@pytest.mark.parametrize("method", ["laplace", "nuts"])
@over(ZOO)
def test_every_model_has_a_labelled_posterior_under_each_engine(case, method):
    X, y = case.data(40)
    fitted = case.estimator(method=method, **SHORT).fit(X, y)
    idata = fitted.idata_
    for name, draws in idata["posterior"].data_vars.items():
        assert draws.dims == ("chain", "draw", *fitted._problem.model.named_vars_to_dims.get(name, ()))
        assert draws.shape[:2] == (2, 25) and np.isfinite(draws).all() and draws.std() > 0
    for proba in idata["outliers"].data_vars.values():
        assert "draw" not in proba.dims and ((proba >= 0) & (proba <= 1)).all()
    assert set(idata["posterior_predictive"].data_vars) >= set(idata["observed_data"].data_vars)
    if fitted._problem.story.rows_are_dependent:
        with pytest.raises(ValueError, match="dependent"):
            fitted.compute_log_likelihood()
    else:
        (log_likelihood,) = idata["log_likelihood"].data_vars.values()
        assert log_likelihood.dims == ("chain", "draw", "row") and np.isfinite(log_likelihood).all()


@pytest.fixture(scope="module")
def two_parameters():
    """A mean and a rate: the data, an estimator, and its posterior on a grid."""
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(1, 1, 14), rng.uniform(-8, 8, 6))
    estimator = inlier.Gaussian(scale=1, bounds=(-8, 8), prior={"mean": (0, 3), "rate": (2, 4)}, random_state=0)
    mean, rate = np.meshgrid(np.linspace(-3, 5, 401), np.linspace(0, 1, 401)[1:-1])
    tails = rate[..., None] / 16
    density = tails + (1 - rate[..., None]) * stats.norm.pdf(x, mean[..., None])
    weight = density.prod(-1) * stats.norm.pdf(mean, 0, 3) * stats.beta.pdf(rate, 2, 4)
    return x[:, None], estimator, {"mean": mean, "row_rate": rate}, weight / weight.sum(), tails / density


def test_nuts_matches_quadrature(two_parameters):
    X, estimator, grid, weight, tails = two_parameters
    fitted = estimator.set_params(method="nuts").fit(X)
    assert fitted.converged_ and "R-hat" in fitted.idata_.attrs["verdict"]
    for name, values in grid.items():
        draws = fitted.idata_["posterior"][name].squeeze()
        mean = (weight * values).sum()
        assert abs(draws.mean() - mean) < 4 * az.mcse(draws.values, method="mean")
        assert abs(draws.std() - np.sqrt((weight * (values - mean) ** 2).sum())) < 4 * az.mcse(
            draws.values, method="sd"
        )
    exact = np.tensordot(weight, tails, 2)
    spread = np.sqrt(np.tensordot(weight, (tails - exact) ** 2, 2))
    least_ess = min(float(ess.min()) for ess in az.ess(fitted.idata_).data_vars.values())
    assert (np.abs(fitted.row_outlier_proba_ - exact) <= 4.5 * spread / np.sqrt(least_ess) + 1e-9).all()


def test_map_has_no_jacobian_and_laplace_has_one(two_parameters):
    X, estimator, grid, weight, _ = two_parameters
    rate, step = grid["row_rate"], 1 / 400
    assert estimator.set_params(method="map").fit(X).rates_["rows"] == pytest.approx(
        rate.flat[weight.argmax()], abs=step
    )
    draws = estimator.set_params(method="laplace", draws=8000, chains=1).fit(X).idata_["posterior"]["row_rate"]
    estimator.set_params(draws=1000, chains=4)
    median_error = 1.25 * float(draws.std()) / np.sqrt(8000)
    with_jacobian = rate.flat[(weight * rate * (1 - rate)).argmax()]
    assert float(draws.median()) == pytest.approx(with_jacobian, abs=step + 4 * median_error)
    assert with_jacobian - rate.flat[weight.argmax()] > 2 * (step + 4 * median_error)


def test_the_interval_after_map_is_near_the_posteriors(two_parameters):
    X, estimator, grid, weight, _ = two_parameters
    row = estimator.set_params(method="map").fit(X).summary(0.9).loc["row_rate"]
    exact = np.interp([0.05, 0.95], weight.sum(1).cumsum(), grid["row_rate"][:, 0])
    assert row["note"] == "approximate"
    np.testing.assert_allclose([row["lower"], row["upper"]], exact, atol=0.15 * np.ptp(exact))


@short_chains_do_not_converge
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("case", [Case("Gaussian", {}, one_column), Case("NaiveBayes", {}, mixed)], ids=str)
def test_arviz_works_on_a_nuts_fit(case):
    X, y = case.data(60)
    if y is None:
        X[:3] += 25
    else:
        X.iloc[:3, 0] += 25
    tolerant, plain = (
        case.estimator(method="nuts", draws=150, chains=2, **o).fit(X, y).idata_ for o in ({}, {"outliers": None})
    )
    assert "mean" in " ".join(az.summary(tolerant).index)
    assert az.loo(tolerant).n_data_points == 60
    assert az.compare({"plain": plain, "tolerant": tolerant}).index[0] == "tolerant"
    rate = "row_rate" if y is None else "cell_rate"
    for plot in az.plot_trace, az.plot_rank, az.plot_trace_dist, az.plot_forest:
        assert plot(tolerant, var_names=[rate, "mean"], backend="matplotlib").viz["figure"].item().axes
    assert az.plot_ppc_dist(tolerant, var_names=["x"], backend="matplotlib").viz["figure"].item().axes
    plt.close("all")


def test_short_chains_are_reported_as_not_converged():
    with pytest.warns(ConvergenceWarning, match="Not converged") as caught:
        fitted = inlier.Gaussian(method="nuts", random_state=0, **SHORT).fit(*one_column(30, np.random.default_rng(0)))
    assert not fitted.converged_ and caught.pop(ConvergenceWarning).filename == __file__


@short_chains_do_not_converge
@pytest.mark.parametrize("options", [{"process": "one-inlier"}, {"rate": 0.5}], ids=["one inlier", "coin"])
def test_two_distant_modes_are_both_visited_and_the_fit_says_it_cannot_weigh_them(options):
    x = np.random.default_rng(0).normal(0, 1, 15)
    estimator = inlier.Gaussian(scale=1, method="nuts", draws=200, random_state=0, **options)
    fitted = estimator.fit(np.append(x, x + 40)[:, None])
    assert set(np.ravel(fitted.idata_["posterior"]["mean"] > 20)) == {False, True}
    assert not fitted.converged_


def test_no_chain_is_trapped_at_a_one_inlier_mode_that_the_prior_rules_out():
    x = np.append(np.random.default_rng(0).normal(0, 1, 15), 40)
    estimator = inlier.Gaussian(process="one-inlier", scale=1, prior={"mean": (0, 3)}, method="nuts", random_state=0)
    assert estimator.set_params(draws=200).fit(x[:, None]).idata_["posterior"]["mean"].max() < 20


@pytest.mark.parametrize("method", ["laplace", "nuts"])
def test_an_improper_or_huge_posterior_is_refused_with_what_works(method):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=r"improper.*method='map'"):
        inlier.Gaussian(prior="flat", method=method).fit(*unlabelled(20, rng))
    with pytest.raises(ValueError, match="improper"):
        inlier.fit(inlier.Gaussian(prior="flat").build(*unlabelled(20, rng)), method)
    with pytest.raises(ValueError, match=r"too large.*method='gibbs' or 'map'"):
        inlier.MultinomialNB(method=method).fit(sparse.eye_array(10, 50_000, format="csr"), np.arange(10) % 2)


def test_large_groups_wait_until_they_are_asked_for(monkeypatch):
    monkeypatch.setattr("inlier.inference.zoo.problem.SMALL", 100)
    fitted = inlier.LDA(method="laplace", draws=20, chains=1).fit(*numbers(30, np.random.default_rng(0)))
    assert not {"log_likelihood", "posterior_predictive"} & set(fitted.idata_.children)
    assert fitted.compute_log_likelihood()["log_likelihood"]["xy"].shape == (1, 20, 30)
    assert fitted.sample_posterior_predictive()["posterior_predictive"]["x"].shape == (1, 20, 30, 2)


def test_fit_takes_an_explicit_model_and_draws_its_coins(two_parameters):
    X, estimator, _, weight, tails = two_parameters
    idata = inlier.fit(estimator.build(X, explicit=True), "nuts", draws=500, random_seed=0)
    coins = idata["posterior"]["row_tails"]
    assert coins.dims == ("chain", "draw", "row") and idata.attrs["converged"]
    exact = np.tensordot(weight, tails, 2)
    assert (np.abs(coins.mean(("chain", "draw")) - exact) <= 4.5 * np.sqrt(exact * (1 - exact) / 500) + 0.004).all()


@over(
    [
        Case("LogisticRegression", {"process": "one-inlier"}, numbers),
        Case("QDA", {"outliers": "rows", "prior": "flat"}, numbers),
        Case("NaiveBayes", {"outliers": ("labels", "cells")}, mixed),
    ]
)
def test_map_through_the_pymc_graph_is_the_estimators(case):
    X, y = case.data(40)
    fitted = case.estimator().fit(X, y)
    explicit, theirs = fitted._problem.build(explicit=True), fitted.idata_  # Both stages, where there are two.
    idata = inlier.fit(explicit, "map")
    assert idata.attrs["converged"]
    for group in "posterior", "outliers":
        for name, values in theirs[group].data_vars.items():
            np.testing.assert_allclose(idata[group][name], values, rtol=1e-4, atol=1e-6)
    for variable in explicit.free_RVs:
        assert idata["posterior"][variable.name].dims[2:] == explicit.named_vars_to_dims.get(variable.name, ())


def test_what_a_user_adds_to_a_built_model_is_fitted_or_refused():
    X, _ = one_column(30, np.random.default_rng(0))
    with inlier.Gaussian(scale=1).build(X) as model:
        pm.Potential("pinned", -1e6 * (model["mean"].sum() - 5) ** 2)
    assert inlier.fit(model)["posterior"]["mean"].item() == pytest.approx(5, abs=1e-3)
    with inlier.Gaussian(scale=1).build(X, explicit=True) as explicit:
        pm.Potential("few", -explicit["row_tails"].sum())
    with pytest.raises(ValueError, match="row_tails"):
        inlier.fit(explicit)


def test_pm_sample_on_the_explicit_model_agrees_with_quadrature(two_parameters):
    X, estimator, grid, weight, _ = two_parameters
    with estimator.build(X, explicit=True):
        settings = {"chains": 1, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
        idata = pm.sample(400, tune=150, random_seed=0, **settings)
    for name, values in grid.items():
        draws = idata["posterior"][name].values.reshape(1, -1)
        assert abs(draws.mean() - (weight * values).sum()) < 4 * az.mcse(draws, method="mean")


@pytest.mark.parametrize("explicit", [False, True])
def test_both_forms_start_somewhere_possible_and_draw_from_their_priors(explicit):
    X, y = numbers(10, np.random.default_rng(0))
    with inlier.QDA(outliers=("labels", "rows")).build(X, y, explicit) as model:
        prior = pm.sample_prior_predictive(5, random_seed=0, compile_kwargs={"mode": QUICK_MODE})
    for variable in model.observed_RVs:
        assert prior["prior_predictive"][variable.name].shape[:3] == (1, 5, 10)
    assert np.isfinite(model.compile_logp(mode=QUICK_MODE)(model.initial_point()))


def test_the_verdict_tells_when_the_shape_is_taken_for_errors():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    x = np.column_stack([rng.normal(y), (rng.random(600) < 0.2) * rng.lognormal(7, 0.5, 600).round()])
    assert "Column '1' has a cell rate of" in inlier.NaiveBayes(strict=True).fit(x, y).idata_.attrs["verdict"]
    skewed = rng.lognormal(0, 4, (600, 4))  # Its rate is 0.38 ± 0.03, and the verdict speaks above 0.3.
    assert "The rate on the rows is" in inlier.Gaussian(strict=True).fit(skewed).idata_.attrs["verdict"]
    assert (
        inlier.Gaussian(strict=True).fit(np.log(skewed)).idata_.attrs["verdict"]
        == "MAP converged. This is the strict model."
    )


def test_a_regression_on_a_full_set_of_indicators_converges():
    rng, group = np.random.default_rng(0), np.arange(500) % 6
    x, y = np.eye(6)[group], group + rng.lognormal(0, 0.6, 500)
    fit, reduced = (inlier.LinearRegression().fit(x[:, first:], y) for first in (0, 1))
    assert fit.converged_
    np.testing.assert_allclose(fit.predict(x), reduced.predict(x[:, 1:]), atol=0.01)


@pytest.mark.parametrize("estimator", [inlier.QDA, inlier.NaiveBayes])
def test_the_verdict_tells_when_a_wild_value_empties_a_class(estimator):
    X, y = load_iris(return_X_y=True)
    assert (
        estimator(strict=True, outliers="labels").fit(X, y).idata_.attrs["verdict"]
        == "MAP converged. This is the strict model."
    )
    X[3, 2] = 1000
    verdict = estimator(strict=True, outliers="labels").fit(X, y).idata_.attrs["verdict"]
    assert "is given to 50 rows, but the fit leaves it about 1." in verdict
    advised = estimator(strict=True, outliers=("labels", "rows")).fit(X, y)
    assert (
        advised.idata_.attrs["verdict"] == "MAP converged. This is the strict model."
        and advised.label_error_proba_.sum() < 3
    )


@pytest.mark.parametrize("estimator", [inlier.Gaussian, inlier.NaiveBayes])
def test_the_verdict_tells_when_a_flat_prior_leaves_a_scale_on_its_floor(estimator):
    X, y = np.random.default_rng(0).normal(size=(100, 2)).round(2), np.arange(100) % 2
    assert "floor" not in estimator(prior="flat").fit(X, y).idata_.attrs["verdict"]
    X[:70, 0] = 0
    assert "floor" in estimator(prior="flat").fit(X, y).idata_.attrs["verdict"]

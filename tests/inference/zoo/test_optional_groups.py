"""The groups that are computed on first reading behave as if they had been there all along."""

import copy
import pickle

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import inlier
from inlier.inference.zoo.deferred import deferred

GROUPS = "log_likelihood", "posterior_predictive"

pytestmark = pytest.mark.filterwarnings("ignore:Not converged")


def fitted(method="nuts", rows=40, **options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2))
    y = x.sum(1) + rng.standard_t(4, rows)
    return inlier.LinearRegression(method=method, draws=50, random_state=0, **options).fit(x, y), x, y


def test_nothing_is_computed_before_it_is_read_or_twice():
    calls = []
    array = xr.DataArray(xr.Variable(("a", "b"), deferred(lambda: calls.append(1) or np.arange(6), (2, 3))))
    rows = [array.copy(deep=False).isel(a=row) for row in range(2)]
    assert not calls
    assert [row.values.tolist() for row in rows] == [[0, 1, 2], [3, 4, 5]] and len(calls) == 1


def test_a_fit_does_not_compute_them(monkeypatch):
    for name in "_log_likelihood", "_simulated":
        monkeypatch.setattr(f"inlier.inference.zoo.optional_groups.{name}", lambda *_: pytest.fail("computed"))
    assert set(GROUPS) <= set(fitted()[0].idata_.children)


@pytest.mark.parametrize("method", ["laplace", "nuts"])
def test_later_edits_and_fits_do_not_change_them(method):
    expected = fitted(method)[0].idata_.load()
    fit, x, y = fitted(method)
    idata = fit.idata_
    idata["posterior"]["coef"].values[:] = x[:] = y[:5] = 0
    fit.fit(np.arange(40.0)[:, None], y)
    for group in GROUPS[::-1]:
        assert idata[group].equals(expected[group])


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("name", ["LinearRegression", "LogisticRegression", "NaiveBayes", "LDA", "QDA", "Gaussian"])
@pytest.mark.slow
def test_scaling_the_data_in_a_result_changes_nothing_else(name, loaded, tmp_path):
    def fit_anew():
        rng = np.random.default_rng(0)
        x = rng.normal(size=(40, 2))
        y = x.sum(1) + rng.normal(size=40)
        y = {"LinearRegression": y, "Gaussian": None}.get(name, (y > 0).astype(int))
        fit = getattr(inlier, name)(method="laplace", draws=10, chains=1, random_state=0).fit(x, y)
        if loaded:
            fit.save(tmp_path / "fit.nc")
        return inlier.load(tmp_path / "fit.nc") if loaded else fit, x

    (fit, x), (twin, same_x) = fit_anew(), fit_anew()
    for group in {"observed_data", "constant_data"} & set(fit.idata_.children):
        for array in fit.idata_[group].data_vars.values():
            array.values[...] *= 0
    np.testing.assert_array_equal(x, same_x)
    x *= 3
    assert fit.idata_["log_likelihood"].equals(twin.idata_["log_likelihood"])
    drawn, expected = (one.sample_posterior_predictive(0)["posterior_predictive"] for one in (fit, twin))
    assert drawn.equals(expected)


def test_the_data_in_the_result_of_a_pymc_model_are_copies():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("slope") * pm.Data("x", [1.0, 2.0]), observed=np.array([2.0, 5.0]))
    first = inlier.fit(model)
    first["observed_data"]["y"].values[:] = first["constant_data"]["x"].values[:] = 0
    assert inlier.fit(model)["posterior"]["slope"].item() == pytest.approx(12 / 6)


@pytest.mark.parametrize("group", GROUPS)
def test_they_can_be_copied_pickled_and_edited(group):
    idata = fitted()[0].idata_
    pickled, twin = pickle.dumps(idata), copy.deepcopy(idata)
    assert b"inlier.inference" not in pickled and pickle.loads(pickled)[group].equals(twin[group])
    idata[group]["y"][0, 0] = 7
    assert (idata[group]["y"][0, 0] == 7).all() and not (twin[group]["y"][0, 0] == 7).any()


def test_an_estimators_pickle_holds_them_as_plain_arrays():
    assert b"LazilyIndexedArray" not in pickle.dumps(fitted()[0])


def test_good_responses_are_drawn_from_a_t():
    fit, x, _ = fitted(rows=400, bounds=(-50, 50))  # With bounds it is one joint model.
    draws = fit.idata_["posterior"].to_dataset().mean(("chain", "draw")).assign(label_rate=0.0, excess_noise_dof=1.0)
    fit.idata_["posterior"] = draws.expand_dims(chain=[0], draw=range(100))
    errors = fit.sample_posterior_predictive(0)["posterior_predictive"]["y"].values - x @ draws["coef"].values
    standard = (errors.ravel() - float(draws["intercept"])) * float(draws["noise_precision"]) ** 0.5
    assert stats.kstest(standard, stats.t(4, scale=0.5**0.5).cdf).pvalue > 1e-4

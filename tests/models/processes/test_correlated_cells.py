"""Cell coins under a full covariance: what they recover and blame, and how far the truncated sum is from the whole."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp
from sklearn.datasets import load_wine

import inlier
from inlier.inference.zoo import averaging
from inlier.inference.zoo.modes import posterior_of
from inlier.models.batches import single_batch
from inlier.models.data import Data
from inlier.models.e_step import EStep
from inlier.models.processes.correlated_cells import MAX_COLUMNS
from inlier.models.simulation import draw_latents

BOUNDS = (-10.0, 10.0)
exact_and_truncated = pytest.mark.parametrize("columns", [4, 10])
every_kind = pytest.mark.parametrize("kind", ["Gaussian", "LDA", "QDA"])


def chain(columns, correlation=0.8):
    return correlation ** np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))


def table(rows, columns, rate=0.0, gaps=0.0, classes=1, correlation=0.8):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    X = rng.multivariate_normal(np.zeros(columns), chain(columns, correlation), rows) + 4.0 * y[:, None]
    X = np.where(rng.random(X.shape) < rate, rng.uniform(*BOUNDS, X.shape), X)
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y


def fit(kind, X, y=None, **options):
    return getattr(inlier, kind)(**{"outliers": "cells"} | options).fit(X, y)


def flagged(proba):
    return np.argwhere(np.asarray(proba) > 0.5).tolist()


@pytest.fixture
def truncate(monkeypatch):
    """Call it, and later fits take the truncated sum however few their columns."""
    return lambda: monkeypatch.setattr("inlier.estimators.gaussian.MAX_EXACT_COLUMNS", 0)


@pytest.mark.parametrize("kind", ["LDA", "QDA"])
def test_all_three_sites_are_recovered_together(kind):
    rng, rates = np.random.default_rng(1), np.array([0.05, 0.15, 0.3])
    X, y = table(3000, 3, rates, gaps=0.05, classes=2)
    X = np.where(rng.random((len(X), 1)) < 0.1, rng.uniform(*BOUNDS, X.shape), X)
    y = np.where(rng.random(len(y)) < 0.2, rng.integers(2, size=len(y)), y)
    sampling = {"method": "laplace", "draws": 200, "chains": 1, "random_state": 0}
    fitted = fit(kind, X, y, outliers=("labels", "rows", "cells"), bounds=BOUNDS, **sampling)
    truth = {"mean": [[0], [4]], "covariance": chain(3), "cell_rate": rates, "row_rate": 0.1, "label_rate": 0.2}
    assert fitted.converged_
    for name, value in truth.items():
        draws = fitted.idata_["posterior"][name].values[0]
        assert (draws.std(0) < 0.2 * np.max(value)).all(), name
        assert (np.abs(draws.mean(0) - value) < 4.5 * draws.std(0)).all(), name


def test_the_truncated_sum_recovers_a_table_in_which_nearly_every_row_has_a_bad_cell():
    rows, columns, rate = 2000, 12, 0.2
    fitted = fit("Gaussian", *table(rows, columns, rate, gaps=0.05), bounds=BOUNDS)
    assert fitted.converged_ and "approximate" in fitted.idata_.attrs["verdict"]
    # Standard errors as if only the rows were seen in which a given two cells are present and good.
    seen = rows * (0.95 * (1 - rate)) ** 2
    assert np.abs(fitted.location_).max() < 4.5 / np.sqrt(seen)
    assert (np.abs(fitted.covariance_ - chain(columns)) < 4.5 * np.sqrt((1 + chain(columns) ** 2) / seen)).all()
    assert np.abs(fitted.rates_["cells"] - rate).max() < 4.5 * np.sqrt(rate * (1 - rate) / seen)


def enumerated(fitted, row):
    """Each pattern of tails, and the log of its term, straight from the story."""
    rate, present = fitted.rates_["cells"], ~np.isnan(row)
    patterns = np.array([p for p in product([False, True], repeat=len(row)) if not (p & ~present).any()])
    terms = (np.where(patterns, np.log(rate / np.ptp(BOUNDS)), np.log1p(-rate)) * present).sum(1)
    for number, kept in enumerate(present & ~patterns):
        if kept.any():
            terms[number] += stats.multivariate_normal.logpdf(
                row[kept], fitted.location_[kept], fitted.covariance_[np.ix_(kept, kept)]
            )
    return patterns, terms


@pytest.mark.parametrize("truncated", [False, True])
def test_each_sum_is_that_of_its_patterns_at_six_columns(truncated, truncate):
    X, _ = table(300, 6, 0.2, gaps=0.1)
    if truncated:
        truncate()
    fitted = fit("Gaussian", X, bounds=BOUNDS)
    log_likelihood = averaging.log_likelihood(fitted._story, fitted._draws(), Data(X))[0]
    for row, found, proba in zip(X[:30], log_likelihood, fitted.cell_outlier_proba_, strict=False):
        patterns, terms = enumerated(fitted, row)
        if truncated:
            terms[(patterns != patterns[terms.argmax()]).sum(1) > 2] = -np.inf
        assert found == pytest.approx(logsumexp(terms), abs=1e-9)
        np.testing.assert_allclose(proba, np.exp(terms - found) @ patterns, atol=1e-9)


def test_the_truncated_sum_is_a_close_lower_bound_at_six_columns(truncate):
    X, _ = table(2000, 6, 0.1, gaps=0.05)
    whole = fit("Gaussian", X, bounds=BOUNDS)
    truncate()
    part = fit("Gaussian", X, bounds=BOUNDS)
    exact, bound = (averaging.log_likelihood(f._story, whole._draws(), Data(X))[0] for f in (whole, part))
    # Nearly every row loses next to nothing. The mean is set by the few whose best pattern is missed, at up to 10 each.
    lost = exact - bound
    assert lost.min() > -1e-9 and 0 < np.quantile(lost, 0.99) < 0.02
    assert (lost > 1).sum() <= 7 and lost.mean() < 0.02
    assert np.abs(part.cell_outlier_proba_ - whole.cell_outlier_proba_).mean() < 0.002
    # The approximation must cost less than half the standard error of a rate, and of a variance.
    np.testing.assert_allclose(part.rates_["cells"], whole.rates_["cells"], atol=0.5 * np.sqrt(0.09 / len(X)))
    np.testing.assert_allclose(part.covariance_, whole.covariance_, atol=0.5 * np.sqrt(2 / len(X)))


@pytest.mark.parametrize("kind", ["LDA", "QDA"])
def test_the_truncated_sum_gives_its_own_gradient(kind):
    fitted = fit(kind, *table(60, 9, 0.15, gaps=0.1, classes=2), outliers=("labels", "rows", "cells"))
    problem, rng = fitted._problem, np.random.default_rng(0)
    posterior = posterior_of(problem.story, problem.data)
    point = posterior.point(fitted._draws()[0]) + rng.normal(0, 0.1, posterior.size)
    step = 1e-6 * rng.normal(size=posterior.size)
    rise = posterior(point + step)[0] - posterior(point - step)[0]
    assert rise / 2 == pytest.approx(posterior(point)[1] @ step, rel=1e-5)


@exact_and_truncated
def test_either_of_two_cells_that_disagree_is_drawn_as_the_bad_one_but_seldom_both(columns):
    X, _ = table(400, columns, 0.05, correlation=0.98)
    fitted, row = fit("Gaussian", X), np.full(columns, np.nan)
    row[:2] = 1, -1
    batch = single_batch(fitted._story, Data(np.tile(row, (2000, 1))))
    coins = draw_latents(EStep(fitted._story, fitted._draws()[0], batch), [], np.random.default_rng(0))
    coins, proba = coins["cell_tails"].reshape(-1, 2), fitted.outlier_proba(row[None])[0, :2]
    assert (np.abs(proba - 0.5) < 0.3).all() and coins.any(1).all() and coins.all(1).mean() < 0.05
    np.testing.assert_allclose(coins.mean(0), proba, atol=4.5 * np.sqrt(0.25 / len(coins)))


@exact_and_truncated
@every_kind
@pytest.mark.parametrize("wild", [9999, -1e30])
def test_a_wild_cell_is_blamed_and_the_prediction_stands(kind, columns, wild):
    X, y = table(200, columns, gaps=0.03, classes=1 if kind == "Gaussian" else 2)
    dirty, blank = X.copy(), X.copy()
    dirty[7, 1], blank[7, 1] = wild, np.nan
    clean, spoiled = fit(kind, X, y), fit(kind, dirty, y)
    assert flagged(clean.cell_outlier_proba_) == [] and clean.rates_["cells"].max() < 0.02
    assert flagged(spoiled.cell_outlier_proba_) == flagged(clean.outlier_proba(dirty)) == [[7, 1]]
    assert not clean.cell_outlier_proba_[np.isnan(X)].any()
    np.testing.assert_allclose(spoiled.covariance_, clean.covariance_, atol=0.05)
    if kind == "Gaussian":
        assert flagged(clean.predict(dirty) == -1) == [[7]]
    else:
        np.testing.assert_allclose(clean.predict_proba(dirty), clean.predict_proba(blank), atol=1e-9)
        assert (spoiled.predict(dirty) == clean.predict(X)).all()


@exact_and_truncated
@every_kind
def test_a_cell_in_range_is_blamed_alone_when_its_neighbours_contradict_it(kind, columns):
    X, y = table(300, columns, classes=1 if kind == "Gaussian" else 2, correlation=0.97)
    X[0], X[0, 2] = 1.0, -1.0
    fitted = fit(kind, X, y, outliers=("cells", "rows") if kind == "Gaussian" else ("cells", "rows", "labels"))
    assert flagged(fitted.cell_outlier_proba_) == [[0, 2]] and flagged(fitted.row_outlier_proba_) == []
    assert kind == "Gaussian" or fitted.label_error_proba_[0] < 0.5


@exact_and_truncated
@every_kind
def test_units_change_nothing(kind, columns):
    X, y = table(150, columns, 0.1, gaps=0.05, classes=1 if kind == "Gaussian" else 2)
    first, second = fit(kind, X, y), fit(kind, X * np.append(1e6, np.full(columns - 1, 1e-3)), y)
    np.testing.assert_allclose(first.cell_outlier_proba_, second.cell_outlier_proba_, atol=1e-5)


def test_the_gaussians_decision_is_the_log_odds_that_a_row_has_no_bad_cell():
    X, _ = table(200, 3, 0.1, gaps=0.1)
    fitted = fit("Gaussian", X, bounds=BOUNDS)
    all_heads = [np.exp(terms[0] - logsumexp(terms)) for _, terms in (enumerated(fitted, row) for row in X[:40])]
    np.testing.assert_allclose(expit(fitted.decision_function(X[:40])), all_heads, atol=1e-9)


@exact_and_truncated
def test_a_rate_of_zero_is_the_textbook_model(columns):
    X, _ = table(100, columns, 0.1, gaps=0.05)
    fitted = fit("Gaussian", X, rate=0)
    assert not fitted.cell_outlier_proba_.any() and (fitted.predict(X) == 1).all()
    np.testing.assert_allclose(fitted.covariance_, fit("Gaussian", X, outliers=None).covariance_, atol=1e-3)


def test_a_wide_fit_is_summarised_simulated_and_saved(tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    fitted = fit("LDA", X, y)
    assert fitted.converged_ and fitted.rates_["cells"].index.equals(X.columns)
    rate = fitted.summary().loc["cell_rate[malic_acid]"]
    assert rate["lower"] < rate["estimate"] < rate["upper"]
    assert fitted.simulate(5, random_state=0)[0].shape == (5, 13)
    fitted.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(inlier.load(tmp_path / "fit.nc").cell_outlier_proba_, fitted.cell_outlier_proba_)


def test_a_wide_table_offers_map_and_the_explicit_model_and_says_so():
    X, _ = table(60, 9)
    X[3, 4] = 50
    for method in "laplace", "nuts":
        with pytest.raises(ValueError, match=r"at most 8 columns, not 9.*method='map'"):
            fit("Gaussian", X, method=method)
    with pytest.raises(ValueError, match=r"summed-out.*explicit=True"):
        inlier.Gaussian(outliers="cells").build(X)
    idata = inlier.fit(inlier.Gaussian(outliers="cells").build(X, explicit=True), "map", random_seed=0)
    assert idata["posterior"]["cell_tails"].sel(row=3, feature=4).item() == 1
    with pytest.raises(ValueError, match=f"at most {MAX_COLUMNS} columns"):
        fit("Gaussian", *table(60, MAX_COLUMNS + 1))

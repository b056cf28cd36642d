"""The two regressions on categorical columns and missing cells, and the interval of a good response."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from fit_answers import answers, assert_same
from scipy import stats
from sklearn import linear_model

import inlier


def trial(rows, seed=0, missing=0.0):
    rng = np.random.default_rng(seed)
    dose = rng.normal(size=rows)
    age, site = 0.8 * dose + 0.6 * rng.normal(size=rows), rng.choice(["north", "east", "west"], rows)
    y = 3 * dose + age + 2 * (site == "west") + rng.normal(0, 0.5, rows)
    table = pd.DataFrame({"dose": dose, "site": site, "age": age})
    return table.mask(rng.random(table.shape) < [missing, missing / 4, 0]), pd.Series(y, name="y")


def test_categories_are_the_dummies_that_pandas_makes():
    X, y = trial(200)
    dummies = pd.get_dummies(X, drop_first=True)[["dose", "site_north", "site_west", "age"]]
    fit = inlier.LinearRegression(outliers=None, prior="flat").fit(X, y)
    np.testing.assert_allclose(fit.coef_, linear_model.LinearRegression().fit(dummies, y).coef_, atol=1e-8)
    assert list(fit.terms_) == ["dose", "site[north]", "site[west]", "age"]
    assert list(fit.feature_names_in_) == list(X) and fit.n_features_in_ == 3
    assert "'site' (base 'east')" in fit.idata_.attrs["verdict"]
    by_hand = inlier.LogisticRegression().fit(dummies, y > 1)
    np.testing.assert_allclose(
        inlier.LogisticRegression().fit(X, y > 1).predict_proba(X), by_hand.predict_proba(dummies)
    )


def test_numbers_stay_numbers_whatever_their_dtype_unless_kinds_says_otherwise():
    X, y = trial(60)
    X["site"] = pd.Categorical(pd.factorize(X["site"])[0])
    assert list(inlier.LinearRegression().fit(X, y).terms_) == list(X)
    assert "site[2]" in inlier.LinearRegression(kinds={"site": "categorical"}).fit(X, y).terms_
    with pytest.raises(ValueError, match="cannot use the kind 'angle'"):
        inlier.LinearRegression(kinds={"site": "angle"}).fit(X, y)


def test_a_word_among_numbers_is_an_error_and_an_id_is_set_aside():
    X, y = trial(60)
    fit = inlier.LinearRegression().fit(X.assign(name=[f"p{row}" for row in X.index]), y)
    assert list(fit.set_aside_) == ["name"] and fit.coef_[-1] == 0
    X["age"] = X["age"].astype(object).mask(X.index == 7, "n/a")
    with pytest.raises(ValueError, match="Column 'age', row 7, holds the text 'n/a'"):
        inlier.LinearRegression().fit(X, y)


def test_too_many_levels_are_refused():
    X = pd.DataFrame({"town": [f"t{row % 1500}" for row in range(6000)]})
    with pytest.raises(ValueError, match="'town' has 1,500 levels"):
        inlier.LinearRegression().fit(X, np.arange(6000))


@pytest.mark.parametrize("seed", range(3))
def test_missing_predictors_bias_no_slope_and_raise_no_flags(seed):
    X, y = trial(2000, seed, missing=0.25)
    fit = inlier.LinearRegression().fit(X, y)
    # Filling in the median would put the slope of age near 2.
    np.testing.assert_allclose(fit.coef_[[0, 3]], [3, 1], atol=0.12)
    assert (fit.label_error_proba_ > 0.5).sum() <= 4 and "marked: 'dose' and 'site'" in fit.idata_.attrs["verdict"]
    width = np.ptp(fit.predict_interval(X), axis=1)
    assert np.median(width[X["dose"].isna()]) > 2.5 * np.median(width[X.notna().all(axis=1)])


def test_a_new_level_or_a_gap_at_prediction_is_filled_in():
    X, y = trial(500)
    fit = inlier.LinearRegression().fit(X, y)
    new = pd.DataFrame({"dose": [0, 0, 0, np.nan], "site": ["east", "west", "mars", "east"], "age": [0, 0, 0, 1.0]})
    east, west, mars, gap = fit.predict(new)
    assert east < mars < west and gap == pytest.approx(1 + 3 * 0.8, abs=0.5)
    new, y = trial(2000, seed=1)
    low, high = fit.predict_interval(new.assign(dose=np.nan)).T
    assert ((low < y) & (y < high)).mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("kind", [inlier.LinearRegression, inlier.LogisticRegression])
def test_terms_survive_saving_and_come_back_as_columns(kind, tmp_path):
    X, y = trial(150, missing=0.2)
    y = y > 0 if kind is inlier.LogisticRegression else y
    fit = kind().fit(X.assign(again=X["dose"]), y)
    fit.save(tmp_path / "fit.nc")
    X["again"] = X["dose"]
    assert_same(answers(inlier.load(tmp_path / "fit.nc"), X, y), answers(fit, X, y))
    np.testing.assert_allclose(fit.outlier_proba(X, y), fit.label_error_proba_, atol=1e-12)
    pd.testing.assert_frame_equal(fit.simulate()[0].iloc[:, :3], X.iloc[:, :3], check_dtype=False)


def test_a_dask_table_gives_the_same_terms_and_numbers():
    X, y = trial(2500, missing=0.1)
    whole = dd.from_pandas(X.assign(y=y), npartitions=3)
    chunked, fit = (inlier.LinearRegression().fit(*table) for table in ((whole[list(X)], whole["y"]), (X, y)))
    assert list(chunked.terms_) == list(fit.terms_)
    np.testing.assert_allclose(chunked.coef_, fit.coef_, atol=1e-3)
    np.testing.assert_allclose(chunked.predict_interval(whole[list(X)]).compute(), fit.predict_interval(X), atol=0.05)


def test_the_interval_of_least_squares_is_the_textbooks():
    rng = np.random.default_rng(0)
    x, y, new = rng.normal(size=(12, 1)), rng.normal(size=12), np.array([[0.0], [4.0]])
    line, centred = stats.linregress(x[:, 0], y), x - x.mean()
    sd = np.sqrt(((y - line.intercept - line.slope * x[:, 0]) ** 2).sum() / 10)
    half = stats.t.ppf(0.975, 10) * sd * np.sqrt(1 + 1 / 12 + (new - x.mean()) ** 2 / (centred**2).sum())
    found = inlier.LinearRegression(outliers=None, prior="flat").fit(x, y).predict_interval(new, 0.95)
    np.testing.assert_allclose(found, line.intercept + line.slope * new + half * [-1, 1], rtol=1e-6)


@pytest.mark.parametrize("method", ["map", "laplace"])
def test_the_interval_covers_good_responses_despite_outliers_and_heavy_tails(method):
    covered = []
    for rng in map(np.random.default_rng, range(6)):
        x = rng.normal(size=(800, 2))
        y = x @ [1, 2] + rng.standard_t(5, 800)
        spoiled = np.where(rng.random(300) < 0.1, rng.uniform(-60, 60, 300), y[:300])
        fit = inlier.LinearRegression(method=method, draws=50, random_state=0).fit(x[:300], spoiled)
        low, high = fit.predict_interval(x[300:], 0.8).T
        covered.append(((low < y[300:]) & (y[300:] < high)).mean())
    # One table's coverage has an sd of about 0.03.
    assert np.mean(covered) == pytest.approx(0.8, abs=4 * 0.03 / np.sqrt(6))

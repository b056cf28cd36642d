"""A row of weight 3 gives the fit of three such rows, and is no more suspect for it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fit_answers import answers, assert_same
from sklearn import discriminant_analysis, linear_model, naive_bayes
from sklearn.utils import _safe_indexing
from zoo import ZOO, line, mixed, numbers, over, three_classes, words

import inlier

COMPETING = [
    case
    for case in ZOO
    if case.kind == "MeanShift" or ("process" in case.options and not case.kind.endswith(("NB", "Bayes")))
]
# Missing predictors are filled in by a model that counts each row once.
WEIGHABLE = [case for case in ZOO if case not in COMPETING and "factor" not in case.table.__name__]


def repeated(X, y, counts):
    rows = np.repeat(np.arange(len(counts)), counts)
    return _safe_indexing(X, rows), None if y is None else y[rows]


def parameters(fit):
    return {name: values.to_numpy() for name, values in fit.idata_["posterior"].data_vars.items()}


def fractions(rows):
    return np.random.default_rng(1).gamma(2, 0.5, rows) * (np.arange(rows) % 9 > 0)


@over(WEIGHABLE)
def test_whole_weights_give_the_fit_of_repeated_rows(case):
    (X, y), counts = case.data(24), np.random.default_rng(1).integers(4, size=24)
    fit, expected = case.estimator().fit(X, y, sample_weight=counts), case.estimator().fit(*repeated(X, y, counts))
    assert_same(parameters(fit), parameters(expected), rtol=1e-5, atol=1e-7)
    assert_same(fit.rates_, expected.rates_, rtol=1e-5, atol=1e-7)
    for site in fit.rates_:  # A row of weight 0 is judged as a new one.
        assert_same(fit._training_proba(site), expected.outlier_proba(X, y, site), rtol=1e-4, atol=1e-6)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize(
    ("ours", "theirs", "table", "names"),
    [
        (inlier.LinearRegression(prior="flat"), linear_model.LinearRegression(), line, ["coef_", "intercept_"]),
        (
            inlier.LogisticRegression(prior="flat"),
            linear_model.LogisticRegression(C=np.inf, tol=1e-10, solver="newton-cholesky"),
            numbers,
            ["coef_", "intercept_"],
        ),
        (
            inlier.NaiveBayes(prior="flat"),
            naive_bayes.GaussianNB(var_smoothing=0),
            three_classes,
            ["theta_", "var_", "class_prior_"],
        ),
        (inlier.MultinomialNB(), naive_bayes.MultinomialNB(), words, ["feature_log_prob_", "class_log_prior_"]),
        (inlier.BernoulliNB(), naive_bayes.BernoulliNB(), words, ["feature_log_prob_", "class_log_prior_"]),
    ],
)
def test_without_outliers_fractional_weights_are_scikit_learns(ours, theirs, table, names):
    X, y = table(80, np.random.default_rng(0))
    fits = [one.fit(X, y, sample_weight=fractions(80)) for one in (ours.set_params(outliers=None), theirs)]
    for name in names:
        np.testing.assert_allclose(*(getattr(fit, name) for fit in fits), rtol=1e-5)


def test_without_outliers_the_covariances_are_the_weighted_ones():
    (X, y), weights, textbook = three_classes(90, np.random.default_rng(0)), fractions(90), {"outliers": None}
    whole = inlier.Gaussian(prior="flat", **textbook).fit(X, sample_weight=weights)
    np.testing.assert_allclose(whole.covariance_, np.cov(X.T, aweights=weights, ddof=0), rtol=1e-6)
    by_class = [np.cov(X[y == c].T, aweights=weights[y == c], ddof=0) for c in range(3)]
    np.testing.assert_allclose(inlier.QDA(prior="flat", **textbook).fit(X, y, weights).covariance_, by_class, rtol=1e-6)
    counts = weights.round().astype(int)
    pooled = discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr").fit(*repeated(X, y, counts))
    ours = inlier.LDA(prior="flat", **textbook).fit(X, y, counts)
    np.testing.assert_allclose(ours.predict_proba(X), pooled.predict_proba(X), atol=1e-6)


def test_a_default_line_is_weighted_least_squares_on_the_good_rows_and_judges_as_without_weights():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 2)), rng.gamma(2, 0.5, 200)
    y = X @ [1.5, -0.5] + rng.normal(size=200)
    y[:3], weights[[0, 5]] = [9999, -70, 40], [1000, 30]
    fit = inlier.LinearRegression().fit(X, y, weights)
    np.testing.assert_allclose(fit.label_error_proba_, inlier.LinearRegression().fit(X, y).label_error_proba_)
    expected = linear_model.LinearRegression().fit(X[3:], y[3:], weights[3:])
    standard_error = 1 / np.sqrt(weights[3:].sum())
    np.testing.assert_allclose(fit.coef_, expected.coef_, atol=0.2 * standard_error)
    assert "count as" in fit.idata_.attrs["verdict"]


@pytest.mark.parametrize("method", ["laplace", pytest.param("nuts", marks=pytest.mark.slow)])
def test_intervals_count_a_weight_as_rows(method):
    X, _ = line(100, np.random.default_rng(0))
    y = X @ [1.5, -0.5] + np.resize([-1, -0.3, 0.3, 1], 100)  # No row is in doubt, which would widen the intervals.
    y[-1] = 9999
    fit = inlier.LinearRegression(method=method, random_state=0).fit(X, y, np.full(100, 9))
    design = np.column_stack([X, np.ones(100)])[:-1]
    expected = fit.scale_ * np.sqrt(np.linalg.inv(9 * design.T @ design).diagonal()[:2])
    np.testing.assert_allclose(fit.idata_["posterior"]["coef"].std(("chain", "draw")), expected, rtol=0.07)


@pytest.mark.parametrize(
    ("estimator", "site"),
    [
        (inlier.Gaussian(), "rows"),
        (inlier.NaiveBayes(), "cells"),
        (inlier.LogisticRegression(), "labels"),
    ],
)
def test_a_heavy_good_row_passes_and_a_heavy_bad_one_does_not(estimator, site):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X, weights = rng.normal(size=(200, 2)).clip(-2, 2) + (site != "rows") * 5 * y[:, None], np.ones(200)
    X[0], X[2], weights[[0, 2]] = [1.5, -1.5], [0, 0] if site == "labels" else [9999, 0], 25
    y[2] = site == "labels"
    proba = estimator.fit(X, y, weights).outlier_proba(X, y, site).reshape(200, -1).max(1)
    assert np.flatnonzero(proba > 0.5).tolist() == [2]


@pytest.mark.parametrize("kind", ["NaiveBayes", "LogisticRegression"])
def test_a_table_of_counts_gives_its_shares(kind):
    X, y, counts = np.array([[0], [0], [1], [1]]), [0, 1, 0, 1], [90_000, 10_000, 6_000, 14_000]
    fit = getattr(inlier, kind)().fit(X, y, counts)
    # Logistic regression predicts the true class, and may take some of the rarer labels for noise.
    rate = fit.rates_.get("labels", 0)
    np.testing.assert_allclose((1 - rate) * fit.predict_proba([[0], [1]])[:, 1] + rate / 2, [0.1, 0.7], atol=0.01)


@pytest.mark.parametrize("kind", ["LinearRegression", "LogisticRegression", "NaiveBayes"])
def test_nothing_is_learned_from_rows_of_weight_zero(kind):
    X, y = mixed(60, np.random.default_rng(0))
    y = X.pop("size").to_numpy() if kind == "LinearRegression" else y
    X, weights = X.assign(constant=1.0), np.arange(60) < 25
    X.loc[~weights, ["visits", "colour/shade", "constant"]] = 10**6, "mauve", 2.0
    fit, expected = getattr(inlier, kind)().fit(X, y, weights), getattr(inlier, kind)().fit(X[weights], y[weights])
    assert_same(parameters(fit), parameters(expected), rtol=1e-5, atol=1e-7)
    assert fit.idata_["outliers"].sizes["row"] == 60


def test_raw_text_of_weight_zero_adds_no_word():
    texts, y = ["red rose", "blue sea", "red wine", "blue sky", "green tea"], [0, 1, 0, 1, 1]
    fit, expected = inlier.MultinomialNB().fit(texts, y, [1, 1, 1, 1, 0]), inlier.MultinomialNB().fit(texts[:4], y[:4])
    assert fit.vocabulary_ == expected.vocabulary_
    np.testing.assert_allclose(fit.predict_proba(texts), expected.predict_proba(texts))


@pytest.mark.parametrize("kind", ["LogisticRegression", "NaiveBayes", "LDA", "QDA"])
def test_a_class_of_weight_zero_is_never_predicted(kind):
    X, y = three_classes(90, np.random.default_rng(0))
    fit = getattr(inlier, kind)().fit(X, y, y != 1)
    assert fit.converged_ and fit.classes_.tolist() == [0, 1, 2] and set(fit.predict(X)) == {0, 2}


@pytest.mark.parametrize("estimator", [inlier.LinearRegression(), inlier.LDA(label_noise="confusion")])
def test_weights_are_saved(estimator, tmp_path):
    X, y = three_classes(45, np.random.default_rng(0))
    fit = estimator.fit(X, y, fractions(45))
    fit.save(tmp_path / "fit.nc")
    for copy in inlier.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit)):
        assert_same((answers(copy, X, y), copy.summary()), (answers(fit, X, y), fit.summary()))


def test_gibbs_sampling_takes_whole_weights():
    (X, y), counts = words(20, np.random.default_rng(0)), np.arange(20) % 4
    estimator = inlier.MultinomialNB(method="gibbs", outliers=None, chains=1, draws=300, random_state=0)
    expected = parameters(estimator.fit(*repeated(X, y, counts)))
    assert_same(parameters(estimator.fit(X, y, counts)), expected)
    with pytest.raises(ValueError, match="sample_weight must be whole numbers"):
        estimator.fit(X, y, counts / 2)


@pytest.mark.parametrize("estimator", [inlier.LDA(), inlier.TolerantClassifier(naive_bayes.GaussianNB())])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1, 1], "'sample_weight', row 'c', holds -1"),
        ([1, None, 1, 1], "'sample_weight', row 'b', holds"),
        ([1, np.inf, 1, 1], "'sample_weight', row 'b', .*infinite"),
        ([1, "heavy", 1, 1], "'sample_weight', row 'b', holds the text"),
        ([1, 1, 1], r"each of the 4 rows, not shape \(3,\)"),
        (2.0, "each of the 4 rows"),
        ([0, 0, 0, 5], "above zero in at least 2 rows"),
        (pd.Series(1, list("dcba")), "in another order"),
    ],
)
def test_bad_weights_get_one_line(estimator, weights, message):
    with pytest.raises(ValueError, match=message) as caught:
        estimator.fit(pd.DataFrame({"x": [1.0, 2, 4, 8]}, list("abcd")), [0, 1, 0, 1], sample_weight=weights)
    assert "\n" not in str(caught.value)


def test_weights_that_sum_to_one_are_warned_of():
    X, y = line(50, np.random.default_rng(0))
    with pytest.warns(UserWarning, match="sums to 1, and a weight counts rows"):
        inlier.LinearRegression().fit(X, y, np.full(50, 0.02))


@over(COMPETING)
def test_rows_that_compete_to_be_the_inlier_take_no_weights(case):
    with pytest.raises(ValueError, match="compete to be the inlier: it takes no sample_weight"):
        case.estimator().fit(*case.data(10), sample_weight=np.ones(10))

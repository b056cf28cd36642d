"""The zoo as scikit-learn estimators, and what a fitted one answers."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fit_answers import answers, assert_same
from sklearn.base import clone, is_outlier_detector
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from zoo import ZOO, line, mixed, numbers, one_of_each_kind, over

import inlier

KINDS = one_of_each_kind()
FINDS_NO_OUTLIER = "It wants some rows of three clean blobs flagged. Gaussian learns its rate, and flags none."
SHUFFLES = "It wants seven digits from shuffled rows. Folds follow the rows' order, and a judge sees each row once."
DENSE, SPARSE = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
EXPECTED_FAILURES = {
    "Gaussian": dict.fromkeys(["check_outliers_fit_predict", "check_outliers_train"], FINDS_NO_OUTLIER),
    "LinearRegression": {DENSE: SHUFFLES},
    "LogisticRegression": {DENSE: SHUFFLES},
    "NaiveBayes": {DENSE: SHUFFLES},
    "MultinomialNB": {DENSE: SHUFFLES, SPARSE: SHUFFLES},
}


@pytest.mark.parametrize("kind", [case.kind for case in KINDS])
@pytest.mark.slow
def test_check_estimator(kind):
    results = estimator_checks.check_estimator(getattr(inlier, kind)(), on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert set(failed) == set(EXPECTED_FAILURES.get(kind, ())), failed
    # That one runs only where SciPy's array API is switched on.
    assert {result["check_name"] for result in results if result["status"] == "skipped"} <= {"check_array_api_input"}


@pytest.mark.parametrize("check", EXPECTED_FAILURES["Gaussian"])
def test_the_expected_failures_pass_once_the_rate_is_fixed(check):
    getattr(estimator_checks, check)("Gaussian", inlier.Gaussian(rate=0.5))


@pytest.mark.parametrize("kind", ["LogisticRegression", "NaiveBayes", "MultinomialNB"])
def test_weights_equal_shuffled_copies_once_a_classifier_is_strict(kind):
    """The check's table has more columns than rows, where EM settles a line to only five digits."""
    getattr(estimator_checks, DENSE)(kind, getattr(inlier, kind)(strict=True))


@over(KINDS)
def test_cross_validation_and_grid_search(case):
    X, y = case.data(60)
    estimator = case.estimator()
    scoring = (lambda fit, X, y=None: -len(fit.cluster_centers_)) if case.kind == "MeanShift" else None
    grid = {"bandwidth": [3.0, 300.0]} if case.kind == "MeanShift" else {"rate": [0.05, 0.2]}
    search = GridSearchCV(estimator, grid, cv=2, scoring=scoring, error_score="raise").fit(X, y)
    by_hand = cross_val_score(clone(estimator).set_params(**search.best_params_), X, y, cv=2, scoring=scoring)
    assert search.best_score_ == pytest.approx(by_hand.mean())
    assert not hasattr(estimator, "idata_")


@pytest.mark.parametrize("kind", ["LogisticRegression", "LDA", "QDA", "NaiveBayes"])
def test_a_scaler_in_a_pipeline_changes_nothing(kind):
    X, y = load_iris(return_X_y=True, as_frame=True)
    estimator = getattr(inlier, kind)()
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), clone(estimator)).fit(X, y)
    np.testing.assert_allclose(pipeline.predict_proba(X), estimator.fit(X, y).predict_proba(X), atol=1e-4)
    assert list(pipeline[-1].feature_names_in_) == list(X.columns)
    assert pipeline.score(X, y) == np.mean(pipeline.predict(X) == y) > 0.9


@pytest.mark.parametrize("kind", ["BernoulliNB", "MultinomialNB"])
def test_text_pipelines(kind):
    table = pd.DataFrame({"body": ["red red rose", "blue sea", "red wine", "deep blue sky"] * 3, "other": 0})
    y = [0, 1] * 6
    counted = make_pipeline(make_column_transformer((CountVectorizer(), "body")), getattr(inlier, kind)())
    raw = make_pipeline(make_column_transformer(("passthrough", ["body"])), getattr(inlier, kind)())
    np.testing.assert_allclose(counted.fit(table, y).predict_proba(table), raw.fit(table, y).predict_proba(table))


@over(KINDS)
def test_pickle_and_clone(case):
    X, y = case.data(30)
    fit = case.estimator().fit(X, y)
    assert_same(answers(pickle.loads(pickle.dumps(fit)), X, y), answers(fit, X, y))
    assert_same(answers(clone(fit).fit(X, y), X, y), answers(fit, X, y))


@pytest.mark.filterwarnings("ignore:Not converged")
def test_pickle_after_nuts_and_after_the_model_was_read():
    X, y = numbers(30, np.random.default_rng(0))
    fit = inlier.LogisticRegression(method="nuts", draws=20, chains=1, random_state=0).fit(X, y)
    names = set(fit.model_.named_vars)
    copy = pickle.loads(pickle.dumps(fit))
    assert_same(answers(copy, X, y), answers(fit, X, y))
    assert copy.idata_.identical(fit.idata_)
    assert set(copy.model_.named_vars) == names


@over(KINDS)
def test_nothing_done_after_the_fit_changes_it(case):
    X, y = case.data(30)
    fit = case.estimator().fit(X, y)
    before, simulated, summary = pickle.loads(pickle.dumps(answers(fit, X, y))), fit.simulate(3), fit.summary()
    for value in answers(fit, X, y).values():
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            value[...] = 0.5
    for group in "posterior", "outliers":
        for variable in fit.idata_[group].data_vars.values():
            variable.values[...] = 0.5
    fit.set_params(**dict.fromkeys(fit.get_params(), "nonsense"))
    assert_same(answers(fit, X, y), before)
    assert_same((fit.simulate(3), fit.summary()), (simulated, summary))


def test_a_failed_fit_leaves_the_earlier_one():
    X, y = mixed(30, np.random.default_rng(0))
    fit = inlier.NaiveBayes().fit(X, y)
    before = answers(fit, X, y)
    with pytest.raises(ValueError, match="improper"):
        fit.set_params(prior="flat", method="nuts").fit(X[["size"]], y)
    assert_same(answers(fit, X, y), before)


def test_a_second_fit_forgets_the_first():
    X, y = mixed(30, np.random.default_rng(0))
    other = numbers(20, np.random.default_rng(0))
    fit = inlier.NaiveBayes(outliers="labels").fit(X, y).set_params(outliers="cells").fit(*other)
    assert_same(answers(fit, *other), answers(inlier.NaiveBayes().fit(*other), *other))


@over(KINDS)
def test_before_a_fit(case):
    estimator, (X, y) = case.estimator(), case.data()
    assert not [name for name in dir(estimator) if name.endswith("_") and name[0] != "_" and hasattr(estimator, name)]
    for method in "simulate", "summary", "describe_priors", "compute_log_likelihood", "sample_posterior_predictive":
        with pytest.raises(NotFittedError):
            getattr(estimator, method)()
    with pytest.raises(NotFittedError):
        estimator.outlier_proba(X, y)


def test_a_dataframe_keeps_its_names():
    X, y = mixed(40, np.random.default_rng(0))
    fit = inlier.NaiveBayes(outliers=("labels", "rows", "cells")).fit(X, pd.Series(y, X.index, name="answer"))
    assert fit.target_name_ == "answer"
    for result in fit.label_error_proba_, fit.row_outlier_proba_, fit.cell_outlier_proba_, fit.suggested_labels_:
        assert result.index.equals(X.index)
    for names in fit.feature_names_in_, fit.cell_outlier_proba_, fit.rates_["cells"].index, fit.simulate()[0]:
        assert list(names) == list(X.columns)
    assert list(fit.idata_["outliers"]["row"]) == list(X.index)
    assert "mean[yes, size]" in fit.summary().index
    assert fit.outlier_proba(X[5:8], site="cells").index.equals(X.index[5:8])
    with pytest.warns(UserWarning, match="valid feature names"):
        np.testing.assert_array_equal(fit.predict_proba(X.to_numpy()), fit.predict_proba(X))


def test_gaussian_is_an_outlier_detector():
    X = np.random.default_rng(0).normal(size=(200, 2)).clip(-2, 2)  # So that no good row is far out by chance.
    X[:5] += [[9, 9], [-9, 9], [9, -9], [0, 12], [-12, 0]]
    detector = inlier.Gaussian()
    assert is_outlier_detector(detector)
    np.testing.assert_array_equal(detector.fit_predict(X), [-1] * 5 + [1] * 195)
    X[7, 0] = np.nan
    np.testing.assert_allclose(detector.decision_function(X), detector.score_samples(X) - detector.offset_)
    np.testing.assert_allclose(1 / (1 + np.exp(detector.decision_function(X))), detector.outlier_proba(X))


@over(ZOO)
def test_a_fit_judges_simulates_and_describes_itself(case):
    X, y = case.data(24)
    fit = case.estimator().fit(X, y)
    attributes = {"labels": "label_error_proba_", "rows": "row_outlier_proba_", "cells": "cell_outlier_proba_"}
    for site, attribute in attributes.items():
        assert hasattr(fit, attribute) == (site in fit.rates_)
        if site in fit.rates_:
            assert_same(fit.outlier_proba(X, y, site), getattr(fit, attribute))
    simulated = fit.simulate(7)
    new_X, new_y = (simulated, None) if y is None else simulated
    assert type(new_X) is type(X) and new_X.shape == (7, X.shape[1]) and len(fit.predict(new_X)) == 7
    for site in fit.rates_:
        assert fit.outlier_proba(new_X, new_y, site).shape[0] == 7
    summary = fit.summary()
    assert summary.index.is_unique and np.isfinite(summary["estimate"]).all()
    described = {line.split(" ~ ")[0].split("[")[0] for line in fit.describe_priors().splitlines() if " ~ " in line}
    assert described and described <= set(fit.idata_["posterior"].data_vars)


def test_simulated_data_follow_the_fit():
    X, y = line(200, np.random.default_rng(0))
    fit, rows = inlier.LinearRegression(rate=0.25, bounds=(100, 200)).fit(X, y), 4000
    new_X, new_y = fit.simulate(rows, random_state=0)
    junk = new_y > 100
    assert junk.mean() == pytest.approx(0.25, abs=4 * np.sqrt(0.25 * 0.75 / rows))
    assert (new_y - fit.predict(new_X))[~junk].std() == pytest.approx(fit.scale_, rel=4 / np.sqrt(2 * 0.75 * rows))


def test_new_labels_and_cells_are_judged():
    X, y = load_iris(return_X_y=True)
    fit = inlier.NaiveBayes(outliers=("labels", "cells")).fit(X, y)
    new = X[[0, 0, 0]]
    new[2, 1] = 40
    assert list(fit.outlier_proba(new, [0, 2, 0]) > 0.5) == [False, True, False]
    assert np.argwhere(fit.outlier_proba(new, site="cells") > 0.5).tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("kind", "options", "listed"),
    [
        ("LogisticRegression", {"outliers": "cells"}, "process='coin-flip' on 'labels'"),
        ("LinearRegression", {"outliers": "rows", "process": "one-inlier"}, "'one-inlier' on 'labels' alone"),
        ("LinearRegression", {"label_noise": "confusion"}, "'labels', 'rows'"),
        ("Gaussian", {"outliers": "labels"}, "process='coin-flip' on 'rows'"),
        ("Gaussian", {"process": "coinflip"}, "process='coin-flip'"),
        ("MeanShift", {"outliers": None}, "'one-inlier' on 'rows' alone"),
        ("LDA", {"process": "one-inlier"}, "'labels', 'rows'"),
        ("QDA", {"outliers": "rows", "label_noise": "confusion"}, "'confusion' with a coin flip on 'labels'"),
        ("NaiveBayes", {"outliers": ("cells", "rows"), "process": "one-inlier"}, "'one-inlier' on 'cells' alone"),
        ("BernoulliNB", {"background": "wide"}, "background='marginal'"),
        ("MultinomialNB", {"outliers": "labels", "training": "counts"}, "training='em' with any outliers"),
    ],
)
def test_a_combination_not_offered_lists_those_that_are(kind, options, listed):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=f"(offers|Offered): .*{listed}"):
        getattr(inlier, kind)(**options).fit(X, y)


@pytest.mark.slow
def test_map_and_prediction_import_neither_pymc_nor_pytensor(tmp_path):
    script = f"""
import sys, inlier
from sklearn.datasets import load_iris
X, y = load_iris(return_X_y=True)
for kind in {[case.kind for case in KINDS]}:
    fit = getattr(inlier, kind)().fit(X, y)
    fit.predict(X), fit.outlier_proba(X, y), fit.summary(), fit.simulate()
fit.save("fit.nc")
inlier.load("fit.nc").predict(X)
print(sorted({{"pymc", "pytensor", "sklearn"}} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert run.stdout == "['sklearn']\n", run.stderr

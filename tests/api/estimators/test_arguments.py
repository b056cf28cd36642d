"""The estimators' arguments: their forms, their effects, and the errors that bad ones get."""

import numpy as np
import pandas as pd
import pytest
from awkward import ALL, each, make, refused, table
from fit_answers import assert_same
from zoo import mixed


def background_density(fit):
    return np.exp(fit.offset_) * (1 - fit.rates_["rows"]) / fit.rates_["rows"]


@pytest.mark.parametrize(
    ("columns", "bounds", "volume"),
    [
        (3, (-5, 5), 1000),
        (3, [-5, 5], 1000),
        (3, (-5, [5, 15, 25]), 6000),
        (3, np.array([[-5, -5, -5], [5, 15, 25]]), 6000),
        (3, [(-5, 5), (-5, 15), (-5, 25)], 6000),
        (3, {"c": (-5, 25), "a": (-5, 5), "b": (-5, 15)}, 6000),
        (3, (pd.Series({"c": -25, "a": -5, "b": -15}), [5, 15, 25]), 15000),
        (2, ([-9, -8], [5, 7]), 14 * 15),
        (2, [(-9, -8), (5, 7)], 2),
        (2, np.array([[-5, 5], [-5, 15]]), 200),
        (2, pd.DataFrame({"b": [-10, 10], "a": [-5, 5]}), 200),
    ],
)
def test_the_forms_of_bounds(columns, bounds, volume):
    X, _ = table("Gaussian", columns=columns)
    assert background_density(make("Gaussian", bounds=bounds, rate=0.1).fit(X)) == pytest.approx(1 / volume)


def test_bounds_for_some_columns_and_for_the_response():
    X, _ = table("Gaussian")
    narrow, wide = (make("Gaussian", bounds={"b": (-end, end)}).fit(X) for end in (5, 50))
    assert background_density(narrow) == pytest.approx(10 * background_density(wide))
    X, y = table("LinearRegression")
    for outliers, name in ("labels", "y"), ("rows", "price"):
        fit = make("LinearRegression", outliers=outliers, rate=0.5, bounds={name: (100, 101)})
        assert 100 < fit.fit(X, y if name == "y" else pd.Series(y, name=name)).simulate()[1].max() < 101
    X, y = mixed(40, np.random.default_rng(0))
    by_name = make("NaiveBayes", bounds={"size": (0, 20), "visits": (0, 30)}).fit(X, y)
    by_place = make("NaiveBayes", bounds=(0, [20, 30, np.nan, np.nan])).fit(X, y)
    assert_same(by_name.cell_outlier_proba_, by_place.cell_outlier_proba_)
    with refused("'paid'", "not a numeric column"):
        make("NaiveBayes", bounds={"paid": (0, 1)}).fit(X, y)


def test_the_forms_of_rate():
    X, y = table("LDA")
    sites = {"outliers": ("labels", "rows")}
    assert make("LDA", rate=0.2, **sites).fit(X, y).rates_ == {"labels": 0.2, "rows": 0.2}
    fit = make("LDA", rate={"rows": 0.3}, **sites).fit(X, y)
    assert fit.rates_["rows"] == 0.3 and fit.rates_["labels"] < 0.05
    assert "row_rate = 0.3 (fixed)" in fit.describe_priors()


@each([kind for kind in ALL if kind != "MeanShift"])
def test_the_ends_of_the_rate(kind):
    X, y = table(kind)
    assert not np.any(make(kind, rate=0).fit(X, y).outlier_proba(X, y))
    assert np.isfinite(make(kind, rate=1).fit(X, y).outlier_proba(X, y)).all(axis=None)


@pytest.mark.parametrize(
    ("kind", "options", "prior", "read", "expected"),
    [
        ("Gaussian", {}, {"rate": (3e6, 7e6)}, lambda fit: fit.rates_["rows"], 0.3),
        ("LDA", {}, {"rate": (1, 1), "label_rate": (2e6, 8e6)}, lambda fit: fit.rates_["labels"], 0.2),
        ("NaiveBayes", {}, {"cell_rate": (1e6, 9e6)}, lambda fit: fit.rates_["cells"], 0.1),
        ("Gaussian", {}, {"mean": ([0.1, 0.2, 0.3], 1e-5)}, lambda fit: fit.location_, [0.1, 0.2, 0.3]),
        ("Gaussian", {}, {"scale": (10**7, 2)}, lambda fit: fit.covariance_, 4 * np.eye(3)),
        ("NaiveBayes", {}, {"scale": (1e7, 2)}, lambda fit: fit.var_, 4),
        ("QDA", {}, {"class_weights": [3e6, 1e6]}, lambda fit: fit.class_prior_, [0.75, 0.25]),
        ("LDA", {"label_noise": "confusion"}, {"confusion": (9e6, 1e6)}, lambda fit: np.diag(fit.confusion_), 0.9),
        ("LogisticRegression", {}, {"coef": (0.5, 1e-4), "intercept": (0, 1)}, lambda fit: fit.coef_, 0.5),
        ("LinearRegression", {}, {"noise": (1e7, 2), "intercept": (0, 9)}, lambda fit: fit.scale_, 2),
    ],
)
def test_an_overwhelming_prior_sets_its_parameter(kind, options, prior, read, expected):
    np.testing.assert_allclose(read(make(kind, prior=prior, **options).fit(*table(kind))), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "options", "parts"),
    [
        ("Gaussian", {"bounds": (5, -5)}, ["'a'", "rising"]),
        ("Gaussian", {"bounds": (0, [1, np.inf, 1])}, ["'b'", "finite"]),
        ("Gaussian", {"bounds": {"d": (0, 1)}}, ["bounds", "'d'"]),
        ("Gaussian", {"bounds": {"a": 5}}, ["'a'", "(lower, upper)"]),
        ("Gaussian", {"bounds": np.zeros((4, 4))}, ["bounds must be"]),
        ("Gaussian", {"bounds": "auto"}, ["bounds must be"]),
        ("LinearRegression", {"bounds": {"a": (0, 1)}}, ["bounds", "'a'"]),
        ("LogisticRegression", {"bounds": (0, 1)}, ["no bounds"]),
        ("BernoulliNB", {"bounds": (0, 1)}, ["no bounds"]),
        ("LDA", {"rate": 1.5}, ["rate", "1.5"]),
        ("LDA", {"rate": np.nan}, ["rate", "nan"]),
        ("LDA", {"rate": np.eye(3)}, ["rate must be"]),
        ("LDA", {"rate": {"rows": 0.1}}, ["'rows'", "labels"]),
        ("Gaussian", {"rate": 0.1, "process": "one-inlier"}, ["rate must be None"]),
        ("LDA", {"prior": np.ones(2)}, ["'weak', 'flat'"]),
        ("LDA", {"prior": "strong"}, ["'weak', 'flat'"]),
        ("LDA", {"prior": {"means": (0, 1)}}, ["'means'", "mean, rate, scale"]),
        ("LDA", {"prior": {"mean": (0, -1)}}, ["prior['mean']", "positive"]),
        ("LDA", {"prior": {"mean": (np.zeros((4, 4)), 1)}}, ["prior['mean']", "(2, 3)"]),
        ("LDA", {"prior": {"rate": 0.1}}, ["prior['rate']", "(a, b)"]),
        ("LDA", {"prior": {"class_weights": "equal"}}, ["prior['class_weights']"]),
        ("LDA", {"method": "advi"}, ["'map', 'laplace' or 'nuts'"]),
        ("LDA", {"method": "nuts", "prior": "flat"}, ["improper"]),
        ("LDA", {"draws": 0}, ["draws"]),
        ("LDA", {"chains": 1.5}, ["chains"]),
        ("LDA", {"n_jobs": 0}, ["n_jobs"]),
        ("LDA", {"random_state": -1}, ["random_state"]),
        ("LDA", {"sampler_kwargs": 5}, ["sampler_kwargs"]),
        ("LDA", {"sampler_kwargs": {"tune": 0}}, ["tune", "1 or more"]),
        ("LDA", {"sampler_kwargs": {"target_accept": 95}}, ["target_accept", "95"]),
        ("LDA", {"sampler_kwargs": {"cores": 2}}, ["'cores'", "n_jobs"]),
        ("LDA", {"method": "nuts", "sampler_kwargs": {"max_treedepth": 3}}, ["sampler", "max_treedepth"]),
        ("LDA", {"sampler_kwargs": {"draws": 5}}, ["sampler_kwargs", "'draws'"]),
        ("Gaussian", {"scale": np.eye(3)}, ["scale", "3 columns"]),
        ("MeanShift", {"bandwidth": 0}, ["bandwidth"]),
        ("MeanShift", {"max_seeds": 0}, ["max_seeds"]),
        ("LogisticRegression", {"max_norm": -1}, ["max_norm"]),
        ("MultinomialNB", {"alpha": -1}, ["alpha"]),
    ],
)
def test_bad_arguments(kind, options, parts):
    with refused(*parts):
        make(kind, **options).fit(*table(kind))


def test_bounds_that_can_be_read_two_ways():
    with refused("two ways", "dict"):
        make("Gaussian", bounds=[[-9, -8], [5, 7]]).fit(table("Gaussian", columns=2)[0])


def test_bad_questions_to_a_fit():
    X, y = table("LDA")
    fit = make("LDA").fit(X, y)
    for call, cause in [
        (lambda: fit.outlier_proba(X, site="rows"), "Its sites: labels"),
        (lambda: make("LDA", outliers=None).fit(X, y).outlier_proba(X), "textbook"),
        (lambda: fit.simulate(-1), "n_samples"),
        (lambda: fit.summary(90), "prob"),
    ]:
        with refused(cause):
            call()


@pytest.mark.parametrize(
    ("kind", "options", "shape", "classes", "limit"),
    [
        ("Gaussian", {}, (6, 1001), 2, "1,000 columns"),
        ("QDA", {}, (6, 1001), 2, "1,000 columns"),
        ("NaiveBayes", {}, (1001, 2), 1001, "limit is 1,000"),
        ("MultinomialNB", {"method": "nuts"}, (6, 1100), 2, "method='gibbs' or 'map'"),
        ("LDA", {"method": "laplace"}, (6, 70), 2, "method='map'"),
    ],
)
def test_limits_are_refused_before_any_fitting(kind, options, shape, classes, limit, monkeypatch):
    monkeypatch.setattr("inlier.inference.zoo.problem.find_modes", None)
    with refused(limit):
        make(kind, **options).fit(np.random.default_rng(0).random(shape), np.arange(shape[0]) % classes)

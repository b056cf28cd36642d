"""Each coin-flip model finds the truth in data that are drawn, here and by hand, from its own story."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn import datasets
from sklearn.naive_bayes import GaussianNB

import inlier

ROWS = 3000
BOUNDS = (-12.0, 12.0)
MEANS = np.array([[-3.0, 0.0], [2.0, 2.0], [1.0, -3.0]])
COVARIANCE = np.array([[1.0, 0.5], [0.5, 1.5]])
WEIGHTS = np.array([0.5, 0.3, 0.2])
CONFUSION = np.array([[0.7, 0.25, 0.05], [0.05, 0.9, 0.05], [0.2, 0.05, 0.75]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pick(probabilities, rng):
    return rng.multinomial(1, probabilities).argmax(-1)


def spoil_labels(true, rate, rng):
    return np.where(rng.random(len(true)) < rate, rng.integers(true.max() + 1, size=len(true)), true)


def spoil(values, rate, rng, shape=None):
    return np.where(rng.random(shape or values.shape) < rate, rng.uniform(*BOUNDS, values.shape), values)


def assert_recovers(estimator, X, y, **truth):
    """Within 4.5 posterior standard deviations, which must themselves be small enough to mean something."""
    fitted = estimator.set_params(method="laplace", draws=400, chains=1, random_state=0).fit(X, y)
    assert fitted.converged_
    for name, value in truth.items():
        draws = fitted.idata_["posterior"][name].values[0]
        assert (draws.std(0) < 0.2 * max(np.abs(value).max(), 0.2)).all(), name
        assert (np.abs(draws.mean(0) - value) < 4.5 * draws.std(0)).all(), name
    return fitted


def test_logistic_regression(rng):
    # With only ROWS rows, the intercepts' posterior sd would be at the limit that `assert_recovers` allows.
    X, coef = rng.normal(1, 2, (3 * ROWS, 2)), np.array([[2.0, -0.5, -1.5], [-1.0, 2.0, -1.0]])
    y = spoil_labels(pick(softmax(X @ coef + [1, 0, -1], axis=1), rng), 0.3, rng)
    assert_recovers(inlier.LogisticRegression(), X, y, coef=coef, intercept=[1, 0, -1], label_rate=0.3)


def test_linear_regression_on_both_sites(rng):
    X = rng.multivariate_normal([0, 1], COVARIANCE, ROWS)
    y = spoil(X @ [2, -1] + 1 + rng.normal(0, 0.5, ROWS), 0.15, rng)
    table = spoil(np.column_stack([X, y]), 0.2, rng, (ROWS, 1))
    truth = {"coef": [2, -1], "intercept": 1, "scale": 0.5, "label_rate": 0.15}
    assert_recovers(inlier.LinearRegression(bounds=BOUNDS), X, y, **truth)
    both = inlier.LinearRegression(outliers=("labels", "rows"), bounds=BOUNDS)
    assert_recovers(both, table[:, :2], table[:, 2], row_rate=0.2, covariance=COVARIANCE, **truth)


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_gaussian_with_its_default_bounds(rng, rate):
    X = spoil(rng.multivariate_normal([4, -2], COVARIANCE, ROWS), rate, rng, (ROWS, 1))
    X[rng.random(X.shape) < 0.05] = np.nan
    assert_recovers(inlier.Gaussian(), X, None, mean=[4, -2], covariance=COVARIANCE, row_rate=rate)


@pytest.mark.parametrize("kind", ["LDA", "QDA"])
def test_discriminant_analysis_on_labels_and_rows(rng, kind):
    true, sizes = rng.choice(3, ROWS, p=WEIGHTS), np.array([1.0, 0.5, 1.5] if kind == "QDA" else [1.0] * 3)
    X = MEANS[true] + rng.multivariate_normal([0, 0], COVARIANCE, ROWS) * sizes[true, None]
    covariance = sizes[:, None, None] ** 2 * COVARIANCE if kind == "QDA" else COVARIANCE
    truth = {"mean": MEANS, "covariance": covariance, "class_weights": WEIGHTS, "label_rate": 0.25, "row_rate": 0.1}
    estimator = getattr(inlier, kind)(outliers=("labels", "rows"), bounds=BOUNDS)
    assert_recovers(estimator, spoil(X, 0.1, rng, (ROWS, 1)), spoil_labels(true, 0.25, rng), **truth)


def test_naive_bayes_with_a_rate_for_each_column(rng):
    true, rates = rng.choice(3, ROWS, p=WEIGHTS), np.array([0.05, 0.3])
    normal = spoil(rng.normal(MEANS[true], [1.0, 0.5]), rates, rng)
    counts = np.where(rng.random(ROWS) < 0.2, rng.integers(41, size=ROWS), rng.poisson(np.array([2, 5, 9])[true]))
    bounds = {0: BOUNDS, 1: BOUNDS, 2: (0, 40)}
    estimator = inlier.NaiveBayes(outliers=("cells", "labels"), bounds=bounds, kinds={2: "count"})
    truth = {"mean": MEANS, "scale": [1.0, 0.5], "count_mean": [[2], [5], [9]], "cell_rate": rates}
    X, y = np.column_stack([normal, counts]), spoil_labels(true, 0.1, rng)
    assert_recovers(estimator, X, y, cell_rate_count=0.2, label_rate=0.1, **truth)


@pytest.mark.parametrize("kind", ["BernoulliNB", "MultinomialNB"])
def test_text_models_on_labels(rng, kind):
    true, words = rng.choice(3, ROWS, p=WEIGHTS), rng.dirichlet(np.full(12, 1.0), 3) / 2 + 1 / 24
    if kind == "BernoulliNB":
        words = rng.choice([0.15, 0.8], (3, 12))
        X, truth = rng.random((ROWS, 12)) < words[true], {"presence": words}
    else:
        X, truth = rng.multinomial(40, words[true]), {"token_probs": words}
    estimator = getattr(inlier, kind)(outliers="labels")
    assert_recovers(estimator, sparse.csr_array(X), spoil_labels(true, 0.3, rng), label_rate=0.3, **truth)


@pytest.mark.parametrize("kind", ["LogisticRegression", "LDA", "QDA", "NaiveBayes"])
def test_the_confusion_matrix_and_the_suggested_labels(rng, kind):
    true = rng.choice(3, ROWS, p=WEIGHTS)
    X, y = rng.normal(MEANS[true]), pick(CONFUSION[true], rng)
    estimator = getattr(inlier, kind)(outliers="labels", label_noise="confusion")
    fitted = assert_recovers(estimator, X, y, confusion=CONFUSION)
    assert fitted.rates_["labels"] == pytest.approx(np.mean(y != true), abs=0.02)
    assert np.mean(fitted.suggested_labels_ != true) < np.mean(y != true) / 5


def test_one_bad_cell_is_not_blamed_on_the_label_when_the_sites_are_fitted_jointly(rng):
    y = np.arange(300) % 2
    X = rng.normal(3.0 * y[:, None], size=(300, 4))
    X[0, 0] = 40  # Class 0, with one cell far beyond class 1.
    y[1] = 0
    alone = inlier.NaiveBayes(outliers="labels", prior={"scale": (1000, 1.0)}).fit(X, y)
    joint = inlier.NaiveBayes(outliers=("labels", "cells")).fit(X, y)
    assert alone.label_error_proba_[0] > 0.9
    assert joint.label_error_proba_[0] < 0.01 and joint.cell_outlier_proba_[0, 0] > 0.99
    assert joint.label_error_proba_[1] > 0.9 and joint.cell_outlier_proba_[1].max() < 0.1


def test_a_coin_on_the_whole_row_resists_leverage_points(rng):
    X = rng.normal(size=(100, 2))
    y = X @ [1, -1] + rng.normal(0, 0.3, 100)
    X[:20], y[:20] = rng.normal(12, 0.5, (20, 2)), rng.normal(15, 0.3, 20)
    fitted = inlier.LinearRegression(outliers="rows").fit(X, y)
    assert list(np.flatnonzero(fitted.row_outlier_proba_ > 0.5)) == list(range(20))
    np.testing.assert_allclose(fitted.coef_, [1, -1], atol=4.5 * 0.3 / np.sqrt(80))


@pytest.mark.parametrize("name", ["wine", "breast_cancer"])
def test_naive_bayes_keeps_its_accuracy_when_a_tenth_of_the_cells_are_overwritten(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    low, high, losses = X.min(0), X.max(0), []
    for rng in map(np.random.default_rng, range(8)):
        dirty = np.where(rng.random(X.shape) < 0.1, rng.uniform(2 * low - high, 2 * high - low, X.shape), X)
        train = rng.random(len(y)) < 0.7
        scores = [
            model.fit(table[train], y[train]).score(table[~train], y[~train])
            for model, table in [(GaussianNB(), X), (inlier.NaiveBayes(), dirty), (GaussianNB(), dirty)]
        ]
        losses.append(scores[0] - np.array(scores[1:]))
    ours, plain = np.mean(losses, axis=0)
    assert ours < 0.04 < plain

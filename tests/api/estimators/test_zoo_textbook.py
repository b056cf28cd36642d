"""With no outliers and a flat prior, each model is the one in the textbook."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import softmax
from sklearn import datasets, linear_model, naive_bayes

import inlier

TEXTBOOK = {"outliers": None, "prior": "flat"}


@pytest.fixture(scope="module")
def wine():
    return datasets.load_wine(return_X_y=True)


def by_bayes_rule(X, y, covariance_of):
    classes = [X[y == label] for label in np.unique(y)]
    logs = [stats.multivariate_normal(g.mean(0), covariance_of(g)).logpdf(X) + np.log(len(g)) for g in classes]
    return softmax(np.transpose(logs), axis=1)


def scatter(rows):
    return np.cov(rows.T, bias=True)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_is_scikit_learns_without_a_penalty(wine, classes):
    X, y = wine[0][wine[1] < classes][:, [0, 1, 4]], wine[1][wine[1] < classes]
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    theirs.set_params(**{"alpha": 0} if "alpha" in theirs.get_params() else {"C": np.inf}).fit(X, y)
    ours = inlier.LogisticRegression(**TEXTBOOK).fit(X, y)
    assert ours.converged_
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("kind", ["NaiveBayes", "LDA", "QDA"])
def test_the_gaussian_classifiers_are_the_closed_forms(wine, kind):
    X, y = wine[0][:, :5], wine[1]
    pooled = sum(scatter(X[y == label]) * np.mean(y == label) for label in range(3))
    covariance_of = {"NaiveBayes": lambda rows: np.diag(rows.var(0)), "LDA": lambda rows: pooled, "QDA": scatter}[kind]
    ours = getattr(inlier, kind)(**TEXTBOOK).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), by_bayes_rule(X, y, covariance_of), atol=1e-8)


def test_the_gaussian_is_the_sample_mean_and_covariance(wine):
    fitted = inlier.Gaussian(**TEXTBOOK).fit(wine[0])
    np.testing.assert_allclose(fitted.location_, wine[0].mean(0), rtol=1e-9)
    np.testing.assert_allclose(fitted.covariance_, scatter(wine[0]), rtol=1e-7)


def test_missing_cells_give_the_maximum_likelihood_of_a_monotone_pattern():
    """Anderson (1957): regress the incomplete column on the complete one, and predict at the latter's mean."""
    X = np.random.default_rng(0).multivariate_normal([1, 2], [[1, 0.8], [0.8, 2]], 200)
    seen = X[:, 0] < 1.3
    line = stats.linregress(*X[seen].T)
    X[~seen, 1] = np.nan
    fitted = inlier.Gaussian(**TEXTBOOK).fit(X)
    assert fitted.location_[1] == pytest.approx(line.intercept + line.slope * X[:, 0].mean(), abs=1e-6)
    assert fitted.covariance_[0, 1] == pytest.approx(line.slope * X[:, 0].var(), abs=1e-6)


def test_linear_regression_is_least_squares():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    theirs, ours = linear_model.LinearRegression().fit(X, y), inlier.LinearRegression(**TEXTBOOK).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, rel=1e-6)
    assert ours.scale_ == pytest.approx(np.std(y - theirs.predict(X)))


@pytest.mark.parametrize("alpha", [0.01, 1.0])
@pytest.mark.parametrize("kind", ["BernoulliNB", "MultinomialNB"])
def test_the_text_models_are_scikit_learns_at_equal_smoothing(kind, alpha):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    X = sparse.csr_matrix(rng.poisson(rng.gamma(0.2, 0.5, (3, 200))[y]))
    theirs = getattr(naive_bayes, kind)(alpha=alpha).fit(X, y)
    ours = getattr(inlier, kind)(outliers=None, alpha=alpha).fit(X, y)
    np.testing.assert_allclose(ours.feature_log_prob_, theirs.feature_log_prob_, atol=1e-9)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


def test_categorical_columns_are_scikit_learns_categorical_naive_bayes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    X = np.column_stack([rng.binomial(levels - 1, 0.4 + 0.2 * y) for levels in (2, 3, 4)])
    ours = inlier.NaiveBayes(outliers=None, alpha=0.5, kinds={1: "categorical", 2: "categorical"}).fit(X, y)
    theirs = naive_bayes.CategoricalNB(alpha=0.5).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)

"""The summation hacks themselves: one inlier over labels, rows and cells, and the EM that trains them."""

from itertools import islice

import numpy as np
import pytest
from scipy import optimize, sparse, stats
from scipy.special import expit, logsumexp
from sklearn.exceptions import ConvergenceWarning
from zoo import ZOO, over

import inlier
from inlier.inference.zoo.em import em_path, em_step
from inlier.inference.zoo.modes import is_conjugate, plain_start, posterior_of
from inlier.models.data import Data

AVERAGE = {"process": "one-inlier", "background": "marginal"}


@over([case for case in ZOO if case.kind != "LogisticRegression"])
def test_em_never_lowers_the_posterior(case):
    problem = case.estimator().fit(*case.data(60))._problem
    problem.story = problem.story.parts[-1]  # EM does not fit the half that judges the labels.
    assert is_conjugate(problem.story)
    posterior = posterior_of(problem.story, problem.data)
    start = posterior.point(plain_start(problem.story, problem.data))
    params = posterior.params(start + np.random.default_rng(0).normal(0, 0.5, len(start)))
    extrapolated, plain = [step.value for step in islice(em_path(posterior, params), 30)], []
    for _ in range(15):
        _, value, params, _ = em_step(posterior, params)
        plain.append(value)
    for values in extrapolated, plain:
        assert np.diff(values).min() > -1e-9 and values[-1] > values[0]


def one_inlier_rows(presence, weights, rows, rng):
    """Eq. 19-21: one cell comes from the row's class, and each other from a class of its own."""
    columns = presence.shape[1]
    y = rng.choice(len(weights), rows, p=weights)
    source = rng.choice(len(weights), (rows, columns), p=weights)
    source[np.arange(rows), rng.integers(columns, size=rows)] = y
    return rng.random((rows, columns)) < presence[source, np.arange(columns)], y


def test_em_for_the_posterior_average_recovers_what_plain_counts_miss():
    presence, weights = np.array([[0.85, 0.2, 0.7], [0.15, 0.75, 0.3]]), np.array([0.6, 0.4])
    X, y = one_inlier_rows(presence, weights, 60_000, np.random.default_rng(0))
    by_em, by_counts = (inlier.BernoulliNB(training=way, **AVERAGE).fit(X, y) for way in ("em", "counts"))
    # A class's cell is its own one time in three, which triples the standard error of a share.
    error = 3 * np.sqrt(0.25 / (0.4 * len(y)))
    assert np.abs(np.exp(by_em.feature_log_prob_) - presence).max() < 4 * error
    assert np.abs(np.exp(by_counts.feature_log_prob_) - presence).max() > 20 * error
    scores = [fit._problem.predictive for fit in (by_em, by_counts)]
    likelihoods = [
        posterior_of(story, Data(X * 1.0, y)).expect(fit._draws()[0])[0]
        for story, fit in zip(scores, (by_em, by_counts), strict=True)
    ]
    assert likelihoods[0] > likelihoods[1]


@pytest.mark.parametrize("training", ["em", "counts"])
def test_the_marginal_background_predicts_by_the_average_of_the_columns_posteriors(training):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 200, p=[0.5, 0.3, 0.2])
    X = rng.normal(rng.normal(0, 2, (3, 4))[y])
    fitted = inlier.NaiveBayes(training=training, **AVERAGE).fit(X, y)
    joint = stats.norm.pdf(X[:, None], fitted.means_, np.sqrt(fitted.var_)) * fitted.class_prior_[:, None]
    np.testing.assert_allclose(fitted.predict_proba(X), (joint / joint.sum(1, keepdims=True)).mean(2), atol=1e-10)


def test_the_uniform_background_predicts_by_the_sum_weighted_by_each_columns_domain():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    X, widths = rng.normal(y[:, None], size=(100, 3)), np.array([10.0, 20.0, 40.0])
    fitted = inlier.NaiveBayes(process="one-inlier", bounds=(-widths / 2, widths / 2)).fit(X, y)
    sums = stats.norm.pdf(X[:, None], fitted.means_, np.sqrt(fitted.var_)) @ widths * fitted.class_prior_
    np.testing.assert_allclose(fitted.predict_proba(X), sums / sums.sum(1, keepdims=True), atol=1e-10)


def test_a_coin_applied_after_plain_counts_mixes_each_word_with_its_margin():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = sparse.csr_array(rng.poisson(rng.gamma(0.5, 1, (3, 30))[y]))
    fitted = inlier.MultinomialNB(training="counts", rate=0.9, alpha=0.1).fit(X, y)
    words = np.array([X[y == label].sum(0) + 0.1 for label in range(3)])
    words /= words.sum(1, keepdims=True)
    logs = X @ np.log(0.1 * words + 0.9 * words.mean(0)).T
    np.testing.assert_allclose(fitted.predict_log_proba(X), logs - logsumexp(logs, 1, keepdims=True), atol=1e-9)


@pytest.fixture(scope="module")
def blobs():
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [6, 1], [2, 7]], [120, 80, 40], axis=0)
    return np.vstack([rng.normal(centres, 0.8), rng.uniform(-40, 40, (8, 2))])


def test_mean_shift_finds_the_maxima_of_the_sum_highest_first(blobs):
    def minus_log_sum(mean):
        return -logsumexp(stats.multivariate_normal(mean, 1.2**2).logpdf(blobs))

    direct = [optimize.minimize(minus_log_sum, start, tol=1e-10).x for start in ([0, 0], [6, 1], [2, 7])]
    fitted = inlier.MeanShift(bandwidth=1.2).fit(blobs)
    assert fitted.converged_
    np.testing.assert_allclose(fitted.cluster_centers_, direct, atol=1e-5)
    assert list(fitted.labels_[:240]) == list(np.repeat([0, 1, 2], [120, 80, 40]))


def test_the_modes_of_mean_shift_are_the_map_of_the_one_inlier_gaussian(blobs):
    centres = inlier.MeanShift(bandwidth=1.2).fit(blobs).cluster_centers_
    gaussian = inlier.Gaussian(process="one-inlier", scale=1.2, prior="flat")
    np.testing.assert_allclose(gaussian.fit(blobs).location_, centres[0], atol=1e-7)
    local = inlier.fit(gaussian.build(blobs), "map", initvals={"mean": centres[2] + 0.5})
    np.testing.assert_allclose(local["posterior"]["mean"].values[0, 0], centres[2], atol=1e-6)


def test_mean_shift_needs_no_bandwidth_and_few_seeds(blobs):
    rng, centres, found = np.random.default_rng(0), np.array([[0, 0], [6, 1], [2, 7]]), 0
    for _ in range(10):
        X = np.vstack([rng.normal(centres.repeat([120, 80, 40], axis=0), 0.8), rng.uniform(-40, 40, (8, 2))])
        modes = inlier.MeanShift().fit(X).cluster_centers_
        found += len(modes) == 3 and np.abs(modes - centres).max() < 1
    assert found >= 7  # Chance makes a fourth mode in one table in 20, and so in four of these once in 1,000 runs.
    assert len(inlier.MeanShift(bandwidth=1.2, max_seeds=1).fit(blobs).cluster_centers_) == 1
    assert len(inlier.MeanShift(bandwidth=1.2, min_share=0).fit(blobs).cluster_centers_) > 3


@pytest.fixture(scope="module")
def overlapping():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2))
    return X, rng.random(80) < expit(X @ [2, -1])


def test_the_sum_over_labels_runs_away_and_the_fit_says_what_to_do(overlapping):
    with pytest.warns(ConvergenceWarning, match="max_norm"):
        fitted = inlier.LogisticRegression(process="one-inlier", prior="flat").fit(*overlapping)
    assert not fitted.converged_


@pytest.mark.parametrize("options", [{"process": "one-inlier"}, {"rate": 1 - 1e-7}], ids=["one inlier", "coin"])
def test_under_max_norm_it_is_the_minimum_classification_error_fit(overlapping, options):
    X, y = overlapping
    ball = optimize.NonlinearConstraint(lambda w: w[:2] @ w[:2], 0, 9)
    sign = np.where(y, 1, -1)
    direct = optimize.minimize(
        lambda w: -expit(sign * (X @ w[:2] + w[2])).sum(), [1, 0, 0], constraints=ball, tol=1e-13
    )
    fitted = inlier.LogisticRegression(prior="flat", max_norm=3, **options).fit(X, y)
    assert fitted.converged_
    np.testing.assert_allclose(np.append(fitted.coef_, fitted.intercept_), direct.x, atol=1e-4)

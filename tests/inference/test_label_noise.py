"""The one engine for label noise, against simulated truth."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logit, logsumexp, softmax
from scipy.stats import binom
from sklearn.metrics import average_precision_score
from wrong_labels import blobs, spoil

from inlier.inference.label_noise import confusion, rates
from inlier.inference.label_noise.posterior import posterior_from_proba


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_gradient_is_that_of_the_loss(rng):
    known, pool = np.r_[rng.integers(4, size=10), [-1] * 50], rates.any_scale(2)
    scores, labels = rng.normal(size=(2, 4, 60)), rng.integers(4, size=60)
    density = confusion.NoiseDensity(scores, labels, known, pool, confusion.Pattern(1.0, 2.0))
    point = rng.normal(size=len(density.unit))
    numeric = approx_fprime(point, lambda at: density.loss(at, -1.0)[0], 1e-7)
    np.testing.assert_allclose(density.loss(point, -1.0)[1], numeric, atol=1e-4)


@pytest.mark.slow
def test_probabilities_are_calibrated_and_the_interval_covers(rng):
    replicates, covered, widths, probas, wrongs = 60, 0, [], [], []
    # Calibration is promised under the prior, and only while most labels are right.
    drawn = rates.prior_rates(100 * replicates, rng)
    for rate in np.quantile(drawn[drawn < 0.4], (np.arange(replicates) + 0.5) / replicates):
        _, true, exact = blobs(rng, 1000, apart=3.0)
        given = spoil(rng, true, rate)
        found = posterior_from_proba(given, [exact], rng)
        low, high = found.wrong_interval
        covered += low <= (given != true).sum() <= high
        widths.append(high - low)
        probas.append(found.proba)
        wrongs.append(given != true)
    assert covered >= binom.ppf(0.005, replicates, 0.9)
    assert np.mean(widths) < 100  # The prior alone gives about 400.
    proba, wrong = np.array(probas), np.array(wrongs)
    for low in np.arange(0, 1, 0.2):
        inside = (proba >= low) & (proba < low + 0.2)
        # Rows of one replicate share its error in the rate, so the standard error comes from whole replicates.
        excess, rows = ((proba - wrong) * inside).sum(1), inside.sum(1)
        bias = excess.sum() / rows.sum()
        error = np.linalg.norm(excess - bias * rows) / rows.sum()
        assert error < 0.04 and abs(bias) < 0.01 + 3.5 * error


@pytest.mark.parametrize(
    "distort",
    [
        lambda p: p**6,
        lambda p: p**0.25,
        lambda p: p.round(1),
        lambda p: 0.775 * p + 0.075,
    ],
    ids=["overconfident", "underconfident", "exact zeros", "trained on the noise"],
)
def test_distorted_probabilities_are_recalibrated(rng, distort):
    _, true, exact = blobs(rng, 3000)
    given = spoil(rng, true, 0.15)
    wrong, distorted = given != true, distort(exact)
    distorted /= distorted.sum(1, keepdims=True)
    found = posterior_from_proba(given, [distorted], rng)
    as_given = average_precision_score(wrong, -distorted[np.arange(len(given)), given])
    assert average_precision_score(wrong, found.proba) > as_given - 0.01
    assert found.proba.mean() == pytest.approx(wrong.mean(), abs=0.025)


def test_true_classes_and_the_rate_come_from_any_probabilities(rng):
    _, true, exact = blobs(rng, 2000)
    given = np.r_[3, -1, spoil(rng, true, 0.15)[2:]]  # A lone label, and a blank.
    found = posterior_from_proba(given, [np.column_stack([exact, np.zeros(2000)])], rng, by_class=True)
    np.testing.assert_allclose(found.true_class.sum(1), 1)
    assert found.true_class[0, 3] == 1
    by_bayes = exact[2:] * np.where(np.eye(3)[given[2:]], 0.85, 0.075)
    assert np.abs(found.true_class[2:, :3] - by_bayes / by_bayes.sum(1, keepdims=True)).mean() < 0.01
    assert found.rate_interval[0] < found.rate < found.rate_interval[1]
    assert found.rate == pytest.approx((given != true).mean(), abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_is_that_of_summing_over_the_prior(seed):
    rng = np.random.default_rng(seed)
    _, true, exact = blobs(rng, 300, classes=2, apart=2.0)
    pool, level = rates.as_stated(np.ones(1)), logit(0.1)
    scores, labels = np.log(exact.T)[None], spoil(rng, true, 0.1)
    density = confusion.NoiseDensity(scores, labels, np.full(300, -1), pool, confusion.Pattern(0.5, 1.0))
    normal = rng.normal(size=(3000, len(density.mean)))
    drawn = density.mean + normal / np.sqrt(density.precision)
    # The loss holds the normal prior's exponent, which the draws already stand for.
    logs = np.array([-density.loss(theta / density.unit, level)[0] for theta in drawn]) + (normal**2).sum(1) / 2
    assert density.mode(level, density.mean).log_evidence == pytest.approx(logsumexp(logs, b=1 / 3000), abs=0.25)


def test_two_classes_that_look_alike_are_not_taken_for_confused_ones(rng):
    """The model is too timid about the distinct classes, and too sure about the two that it can hardly tell apart."""
    means, flagged = np.array([[0, 0, 0.3], [0, 0, -0.3], [5, 0, 0], [0, 5, 0]]), []
    for _ in range(6):
        true = rng.integers(4, size=800)
        logs = -((rng.normal(size=(800, 1, 3)) + means[true, None] - means) ** 2) / 2
        found = posterior_from_proba(true, [softmax(logs @ [0.3, 0.3, 1.5], axis=1)], rng)
        assert found.proba.max() < 0.9 and found.rate_interval[0] == 0
        flagged.append(found.proba > 0.5)
    assert np.mean(flagged) <= 0.01

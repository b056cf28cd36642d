"""The label side of the audit, against simulated truth."""

import warnings

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import binom
from sklearn.datasets import load_wine
from sklearn.metrics import average_precision_score

from inlier.auditing import held_out
from inlier.auditing.predictors import label_models
from inlier.auditing.predictors.label_features import Predictors
from inlier.inference.auditing.coins import label_noise
from inlier.inference.auditing.coins.labels import posterior_from_proba
from inlier.inference.auditing.settings import SETTINGS


def blobs(rng, rows, classes=3, apart=4.0):
    """Normal classes whose means are all `apart` sd from one another, and their exact probabilities."""
    true = rng.integers(classes, size=rows)
    x = rng.normal(size=(rows, classes)) + apart / np.sqrt(2) * np.eye(classes)[true]
    return x, true, softmax(apart / np.sqrt(2) * x, axis=1)


def spoil(rng, true, rate, to_next=False):
    classes = true.max() + 1
    shift = 1 if to_next else rng.integers(1, classes, len(true))
    return (true + shift * (rng.random(len(true)) < rate)) % classes


def judge(numbers, labels, codes=None, step=lambda _: None):
    table = Predictors(numbers, np.zeros((len(labels), 0), dtype=int) if codes is None else codes, [])
    with warnings.catch_warnings(record=True) as leaked:
        warnings.simplefilter("always")
        found = held_out.label_posterior(table, labels, labels.max() + 1, np.random.default_rng(0), step)
    assert not leaked
    assert ((found.proba >= 0) & (found.proba <= 1)).all()
    assert (found.suggested != labels).all()
    assert found.wrong_interval[0] <= found.proba.sum() <= found.wrong_interval[1]
    np.testing.assert_allclose(found.confusion.sum(1), 1)
    return found


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_gradient_is_that_of_the_loss(rng):
    density = label_noise._NoiseDensity(rng.normal(size=(2, 4, 60)), rng.integers(4, size=60))
    point = rng.normal(size=len(density.unit))
    numeric = approx_fprime(point, lambda at: density._loss(at)[0], 1e-7)
    np.testing.assert_allclose(density._loss(point)[1], numeric, atol=1e-4)


def test_probabilities_are_calibrated_and_the_interval_covers(rng):
    replicates, covered, widths, probas, wrongs = 60, 0, [], [], []
    # Calibration is promised under the prior, and only while most labels are right: see `separation_ends`.
    rates = rng.beta(*SETTINGS.label_rate_prior, 100 * replicates)
    for rate in np.quantile(rates[rates < 0.4], (np.arange(replicates) + 0.5) / replicates):
        _, true, exact = blobs(rng, 1000, apart=3.0)
        given = spoil(rng, true, rate)
        found = posterior_from_proba(given, exact, rng)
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
    found = posterior_from_proba(given, distorted, rng)
    as_given = average_precision_score(wrong, -distorted[np.arange(len(given)), given])
    assert average_precision_score(wrong, found.proba) > as_given - 0.01
    assert found.proba.mean() == pytest.approx(wrong.mean(), abs=0.025)


def test_wrong_labels_in_wine_are_found_and_corrected(rng):
    x, true = load_wine(return_X_y=True)
    given, steps = spoil(rng, true, 0.15), []
    found, wrong = judge(x, given, step=steps.append), given != true
    assert average_precision_score(wrong, found.proba) > 0.95
    assert (found.suggested == true)[wrong].mean() > 0.9
    assert all(name in found.summary and f"fitting {name}" in steps for name in label_models.MODELS)


def test_the_confusion_matrix_shows_where_labels_went(rng):
    x, true, _ = blobs(rng, 1500)
    found = judge(x, spoil(rng, true, 0.2, to_next=True))
    np.testing.assert_allclose(found.confusion, 0.8 * np.eye(3) + 0.2 * np.roll(np.eye(3), 1, axis=1), atol=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_overlap_is_not_taken_for_wrong_labels(seed):
    x, true, _ = blobs(np.random.default_rng(seed), 1000, classes=2, apart=2.0)
    assert (judge(x, true).proba > 0.5).sum() <= 5


@pytest.mark.parametrize(("rows", "flips"), [(120, 1), (120, 3), (300, 2), (300, 5), (300, 15)])
@pytest.mark.parametrize("seed", range(2))
def test_a_few_obvious_mistakes_in_one_direction_are_not_taken_for_overlap(rows, flips, seed):
    true = np.arange(rows) % 2
    x = np.random.default_rng(seed).normal(size=(rows, 2)) + np.outer(true, [8, 0])
    wrong = (true == 0) & (np.arange(rows) < 2 * flips)
    np.testing.assert_array_equal(judge(x, true + wrong).proba > 0.5, wrong)


@pytest.mark.parametrize(
    ("shares", "seeds"),
    [
        ((0.93, 0.07), (0, 1, 2)),
        ((0.45, 0.4, 0.15), (0, 1, 2)),
        pytest.param(
            (0.45, 0.4, 0.15),
            [np.random.SeedSequence(7)],
            marks=pytest.mark.xfail(
                strict=True,
                raises=AssertionError,
                reason="A known fault: in about one such table in 16, most of the rare class is flagged, as here.",
            ),
        ),
    ],
)
def test_weak_columns_condemn_no_class(shares, seeds):
    """In the median table. Every label is right, yet with three classes half of the tables have over 1% flagged."""
    worst = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        labels = rng.choice(len(shares), 800, p=shares)
        x = rng.normal(size=(800, 2)) + 0.4 * labels[:, None]
        flagged = judge(x[:, :0], labels, np.digitize(x, [-0.5, 0.5, 1.5])).proba > 0.5
        worst.append((np.bincount(labels, flagged) / np.bincount(labels)).max())
    assert np.median(worst) < 0.5


def test_units_do_not_matter(rng):
    x, true, _ = blobs(rng, 200)
    given = spoil(rng, true, 0.1)
    np.testing.assert_allclose(judge(x * [1e6, 1e-3, 1] + 7, given).proba, judge(x, given).proba, atol=1e-3)


def test_blank_labels_are_predicted_and_never_blamed(rng):
    x, true, _ = blobs(rng, 300)
    blank = np.arange(300) < 60
    found = judge(x, np.where(blank, -1, true))
    assert not found.proba[blank].any()
    assert (found.suggested == true)[blank].mean() > 0.85


def test_a_lone_label_is_never_sound_and_harms_no_other(rng):
    x, true, _ = blobs(rng, 300)
    x[0], x[1] = [4, 0, 0], [1, 1, 1]
    found = judge(x, np.r_[3, 4, true[2:]])
    assert np.flatnonzero(found.lone).tolist() == [0, 1]
    assert found.proba[0] > 0.8 and found.suggested[0] == 0
    assert found.proba[1] == 0.6
    np.testing.assert_allclose(found.proba[2:], judge(x, np.r_[-1, -1, true[2:]]).proba[2:])


def test_categories_alone_can_judge(rng):
    true = rng.integers(3, size=400)
    codes = np.column_stack([spoil(rng, true, 0.1) for _ in range(5)] + [rng.integers(250, size=400)])
    codes[rng.random(codes.shape) < 0.05] = -1
    given = spoil(rng, true, 0.1)
    assert average_precision_score(given != true, judge(np.zeros((400, 0)), given, codes).proba) > 0.9


@pytest.mark.parametrize(("rows", "columns"), [(10, 1), (20, 50), (60, 400)])
def test_short_wide_and_redundant_tables_fit(rng, rows, columns):
    labels = np.arange(rows) % 2
    x = rng.normal(size=(rows, columns)) + 5 * labels[:, None]
    found = judge(np.column_stack([x, x[:, 0], np.ones(rows), np.arange(rows) == 3]), labels)
    assert found.proba.max() < 0.5
    assert all(name in found.summary for name in label_models.MODELS)


@pytest.mark.parametrize("columns", [0, 2])
def test_without_a_varying_column_nothing_is_claimed(columns):
    found = judge(np.ones((100, columns)), np.arange(100) % 2)
    assert not found.proba.any()
    assert found.wrong_interval[1] > 20
    assert "No column varies" in found.summary


def test_one_learnable_class_leaves_the_other_in_doubt(rng):
    found = judge(rng.normal(size=(30, 2)), (np.arange(30) == 0).astype(int))
    assert found.proba.tolist() == [0.6] + [0] * 29


def test_a_model_that_fails_is_dropped_and_named(rng, monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setitem(label_models.MODELS, "QDA", singular)
    x, true, _ = blobs(rng, 100)
    summary = judge(x, true).summary
    assert summary.endswith("LDA, a kernel model and a forest. Could not fit QDA.")


@pytest.mark.parametrize("error", [TypeError, ValueError, MemoryError])
def test_any_other_error_in_a_model_is_raised(rng, monkeypatch, error):
    def broken(*_):
        raise error("not the table's doing")

    monkeypatch.setitem(label_models.MODELS, "logistic regression", broken)
    with pytest.raises(error, match="not the table's doing"):
        judge(*blobs(rng, 100)[:2])


def test_rows_beyond_the_training_sample_are_judged_too(rng, monkeypatch):
    monkeypatch.setattr(SETTINGS, "label_rows", 600)
    monkeypatch.setattr(SETTINGS, "zoo_rows", 300)
    monkeypatch.setattr(SETTINGS, "kernel_rows", 300)
    x, true, _ = blobs(rng, 4000)
    given = spoil(rng, true, 0.1)
    found = judge(x, given)
    assert average_precision_score(given != true, found.proba) > 0.9
    assert found.proba.mean() == pytest.approx((given != true).mean(), abs=0.035)

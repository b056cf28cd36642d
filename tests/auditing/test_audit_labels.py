"""The label side of the audit, against simulated truth."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import average_precision_score
from wrong_labels import blobs, spoil

import inlier
from inlier.auditing import held_out
from inlier.auditing.labels import label_models
from inlier.auditing.labels.class_gaps import class_gaps
from inlier.auditing.labels.label_features import Features, Predictors
from inlier.auditing.labels.unfit_rows import rows_of_no_class
from inlier.inference.label_noise import posterior
from inlier.inference.label_noise.folds import FOLDS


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


def audit(x, labels, **options):
    return inlier.audit(pd.DataFrame(x).rename(columns=str).assign(y=labels), label="y", random_state=0, **options)


def views_of(x, group=None):
    table = Predictors(x, np.zeros((len(x), 0), dtype=int), [], group)
    return Features(table).views(table)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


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


@pytest.mark.parametrize("shares", [(0.93, 0.07), (0.45, 0.4, 0.15)])
@pytest.mark.slow
def test_weak_columns_condemn_no_class(shares):
    """Every label is right, so in every table next to none of any class is flagged."""
    worst = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        labels = rng.choice(len(shares), 800, p=shares)
        x = rng.normal(size=(800, 2)) + 0.4 * labels[:, None]
        flagged = judge(x[:, :0], labels, np.digitize(x, [-0.5, 0.5, 1.5])).proba > 0.5
        worst.append((np.bincount(labels, flagged) / np.bincount(labels)).max())
    assert max(worst) <= 0.02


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
    assert 0.5 < found.proba[1] < 0.7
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
    assert 0.5 < found.proba[0] < 0.7 and not found.proba[1:].any()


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
    monkeypatch.setattr(posterior, "MOST_ROWS", 600)
    monkeypatch.setattr("inlier.auditing.labels.label_models._ZOO_ROWS", 300)
    monkeypatch.setattr("inlier.auditing.labels.label_models._KERNEL_ROWS", 300)
    x, true, _ = blobs(rng, 4000)
    given = spoil(rng, true, 0.1)
    found = judge(x, given)
    assert average_precision_score(given != true, found.proba) > 0.9
    assert found.proba.mean() == pytest.approx((given != true).mean(), abs=0.035)


@pytest.mark.parametrize("seed", range(3))
def test_free_text_alone_can_judge(seed):
    rng = np.random.default_rng(seed)
    words = np.array([a + b + c for a in "bcdfg" for b in ("an", "el", "or", "ut") for c in ("a", "ing", "ed")])
    true = rng.integers(2, size=300)
    texts = [" ".join(rng.choice(np.r_[words[:30], words[30 + 15 * k :][:15]], rng.integers(15, 30))) for k in true]
    texts[-2:] = None, "?"
    given = np.array(["ham", "spam"], object)[true ^ (np.arange(300) < 10)]
    given[20:25] = None
    found = audit({"message": texts}, given)
    assert sorted(found.findings.row) == list(range(10))
    assert set(found.findings.kind) == {"label"}


@pytest.mark.parametrize(("rows", "classes"), [(100, 2), (300, 3), (1000, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_label_among_distant_classes_is_near_certain(rows, classes, seed):
    true = np.arange(rows) % classes
    x = np.random.default_rng(seed).normal(size=(rows, 3)) + np.outer(true, [8, 0, 0])
    x[0, 0] = 1.5  # Towards the class of its label, where the pool alone calls it overlap.
    proba = judge(x, np.r_[1, true[1:]]).proba
    assert proba[0] > 0.9 and proba[1:].max() < 0.5


def test_a_gap_counts_only_between_distant_classes_with_short_tails(rng):
    labels = np.arange(2000) % 2
    normal, long_tailed = rng.normal(size=(2000, 2)), rng.standard_t(3, size=(2000, 2))
    assert class_gaps(views_of(normal + np.outer(labels, [3, 0])), labels) is None
    assert class_gaps(views_of(long_tailed + np.outer(labels, [14, 0])), labels) is None
    views = views_of(normal + np.outer(labels, [14, 0]))
    gaps = class_gaps(views, labels)
    for reading in gaps.inside[0], gaps.outside(views)[0]:
        np.testing.assert_array_equal(reading < -10, [labels == 1, labels == 0])


@pytest.mark.parametrize("seed", range(3))
def test_a_small_distant_class_is_a_class(seed):
    rng = np.random.default_rng(seed)
    true = np.r_[rng.integers(2, size=1000), [2] * 12]
    x = rng.normal(size=(1012, 2)) + np.array([[0, 0], [6, 0], [0, 10]])[true]
    findings = audit(x, np.r_[true[:-2], 0, 1]).findings
    assert sorted(findings.row[findings.kind == "label"]) == [1010, 1011]
    others = findings.row[findings.kind != "label"]
    assert len(others) <= 1 and (others < 1000).all()  # Chance may put one cell of the thousand rows far out.


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_labelled_at_random_is_named_as_a_missing_class(seed):
    rng = np.random.default_rng(seed)
    x, cluster, _ = blobs(rng, 600, apart=6.0)
    given = np.where(cluster == 2, rng.integers(2, size=600), cluster)
    named = rows_of_no_class(x, given)
    assert (named != (cluster == 2)).sum() <= 6
    (note,) = (note for note in audit(x, given).notes if "class seems to be missing" in note)
    assert f"rows {', '.join(map(str, np.flatnonzero(named)[:5]))}" in note


@pytest.mark.parametrize("apart", [1.0, 2.0, 4.0, 8.0])
def test_overlap_and_scattered_mistakes_are_no_missing_class(rng, apart):
    x, true, _ = blobs(rng, 600, classes=2, apart=apart)
    assert not rows_of_no_class(x, spoil(rng, true, 0.1)).any()


def test_a_group_stays_in_one_fold(rng):
    group = rng.integers(-1, 40, size=400)
    folds = label_models.folds_of(rng.integers(3, size=400), group)
    spans = pd.Series(folds).groupby(group).nunique()
    assert (spans.drop(-1) == 1).all() and spans[-1] > 1
    assert len(set(folds)) == FOLDS


@pytest.mark.parametrize("name", label_models.MODELS)
def test_no_model_learns_a_label_from_the_rest_of_its_group(rng, name):
    group = rng.permutation(np.arange(400) % 80)
    x, labels = rng.normal(size=(80, 40))[group] + 0.05 * rng.normal(size=(400, 40)), group % 2

    def accuracy(group):
        return (label_models.MODELS[name](views_of(x, group), labels, 0).inside[0].argmax(0) == labels).mean()

    assert accuracy(group) < 0.7 < accuracy(None)


@pytest.mark.parametrize("seed", range(2))
def test_a_group_does_not_vouch_for_its_own_wrong_label(seed):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(60), 6)
    x = rng.normal(size=(60, 5))[patient] + 0.1 * rng.normal(size=(360, 5)) + np.outer(patient % 2, [4, 4, 4, 0, 0])
    wrong = patient < 3
    table = pd.DataFrame(x).assign(patient=[f"P{one:03}" for one in patient])
    proba = audit(table, patient % 2 ^ wrong, group="patient").label_error_proba
    assert proba[wrong].mean() > 0.4 and proba[~wrong].mean() < 0.03


@pytest.mark.parametrize("groups", [1, 2, 4])
@pytest.mark.parametrize("one_label_each", [False, True])
def test_fewer_groups_than_folds_can_be_judged(rng, groups, one_label_each):
    x, true, _ = blobs(rng, 120, classes=2, apart=8.0)
    group = true + 2 * rng.integers(max(groups // 2, 1), size=120) if one_label_each else rng.integers(groups, size=120)
    table = Predictors(x, np.zeros((120, 0), dtype=int), [], group)
    found = held_out.label_posterior(table, np.r_[1 - true[0], true[1:]], 2, rng, lambda _: None)
    assert np.flatnonzero(found.proba > 0.5).tolist() == [0]
    assert "Could not fit" not in found.summary

"""Scores on test labels that are partly wrong, against the scores on the true ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import beta, binom
from sklearn.datasets import load_digits
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from wrong_labels import blobs, spoil

import inlier
from inlier.inference.label_noise import accuracy


def evaluate(given, proba, **options):
    return inlier.evaluate(given, proba, random_state=0, **options)


def by_scikit_learn(true, proba):
    predicted = proba.argmax(1)
    by_class = (score(true, predicted, average=None) for score in (precision_score, recall_score))
    return np.r_[np.mean(true == predicted), *by_class]


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(accuracy, "DRAWS", (700, 700))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def binary(rng):
    _, true, exact = blobs(rng, 400, classes=2)
    return spoil(rng, true, 0.1), exact


@pytest.mark.slow
def test_the_intervals_cover_and_the_estimates_are_near(rng):
    replicates, covered, errors = 30, [], []
    for rate in np.linspace(0, 0.3, replicates):
        _, true, exact = blobs(rng, 600, apart=3.5)
        told = evaluate(spoil(rng, true, rate, to_next=rng.random() < 0.5), exact)
        real = by_scikit_learn(true, exact)
        covered.append((told.lower <= real) & (real <= told.upper))
        errors.append([told.estimate.iloc[0] - real[0], told.upper.iloc[0] - told.lower.iloc[0]])
    assert np.sum(covered, axis=0).min() >= binom.ppf(0.001, replicates, 0.9)
    error, width = np.abs(errors).mean(0)
    assert error < 0.02 and width < 0.1  # By the labels as given, the error is 0.13.


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("apart", [1.0, 2.0, 5.0])
def test_on_clean_labels_the_interval_reaches_the_plain_figure(seed, apart):
    _, true, exact = blobs(np.random.default_rng(seed), 800, classes=2, apart=apart)
    told = evaluate(true, exact)
    np.testing.assert_allclose(told.as_given, by_scikit_learn(true, exact))
    assert told.as_given.between(told.lower, told.upper).all()


@pytest.mark.parametrize("seed", range(3))
def test_where_noise_and_overlap_cannot_be_told_apart_the_interval_holds_both(seed):
    """Choices without probabilities look the same from a model that is 80% right, and from 15% wrong labels."""
    rng = np.random.default_rng(seed)
    _, true, exact = blobs(rng, 1000, classes=2, apart=3.0)
    told = evaluate(spoil(rng, true, 0.15), exact.argmax(1)).loc["accuracy"]
    assert told.lower < told.as_given and told.upper > by_scikit_learn(true, exact)[0]


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(random_state=0), GaussianNB()], ids=repr)
@pytest.mark.parametrize("seed", range(2))
def test_for_a_model_that_errs_where_it_is_sure_the_interval_still_covers(learner, seed):
    x_train, x, y_train, y = train_test_split(*load_digits(return_X_y=True), random_state=seed)
    told = evaluate(y, learner.fit(x_train, y_train).predict_proba(x)).loc["accuracy"]
    assert told.lower <= told.as_given <= told.upper
    assert isinstance(learner, GaussianNB) or told.estimate == pytest.approx(told.as_given, abs=0.01)


def test_with_every_row_rechecked_it_is_the_plain_score_with_jeffreys_interval(rng):
    _, true, exact = blobs(rng, 300, apart=2.5)
    told = evaluate(spoil(rng, true, 0.2), exact, rechecked=pd.Series(true), prob=0.8)
    np.testing.assert_allclose(told.estimate, by_scikit_learn(true, exact))
    right = np.sum(exact.argmax(1) == true)
    jeffreys = beta(right + 0.5, 300 - right + 0.5)
    # A tenth quantile of 700 draws is off by 0.065 sd.
    np.testing.assert_allclose(told.iloc[0][["lower", "upper"]], jeffreys.interval(0.8), atol=0.26 * jeffreys.std())
    assert told.attrs["recheck"] == []


@pytest.mark.parametrize("seed", range(3))
def test_the_rows_that_it_names_tell_more_than_random_ones(seed):
    rng = np.random.default_rng(seed)
    _, true, exact = blobs(rng, 1000, classes=2, apart=1.5)
    given = pd.Series(spoil(rng, true, 0.15), np.arange(1000) + 5000)
    truth, first = pd.Series(true, given.index), evaluate(given, exact)
    named = first.attrs["recheck"][:50]
    chosen, at_random = (evaluate(given, exact, rechecked=truth[rows]) for rows in (named, given.index[:50]))
    widths = [(told.upper - told.lower)["accuracy"] for told in (chosen, at_random, first)]
    assert widths[0] < min(widths[1:])
    assert not set(named) & set(chosen.attrs["recheck"])


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_learned_the_mistakes_is_not_called_best(seed):
    rng = np.random.default_rng(seed)
    x, true, exact = blobs(rng, 1500, classes=2, apart=3.0)
    given = np.where(rng.random(1500) < 0.35, 1, true)
    models = {"true": exact, "leaning": softmax(2.1 * x + [0, 2.5], axis=1)}
    told = evaluate(given, models).xs("accuracy", level="metric")
    assert told.as_given.idxmax() == "leaning" and told.best["true"] > 0.6


def test_neither_order_nor_copies_favour_a_model(rng):
    x, true, _ = blobs(rng, 1000, classes=2, apart=4.0)
    one, other = (softmax(2 * (x + rng.normal(size=x.shape)), axis=1) for _ in "ab")
    given = spoil(rng, true, 0.15)
    pair = evaluate(given, {"one": one, "other": other}).xs("accuracy", level="metric")
    many = evaluate(given, {"other": other, "one": one, "b": one, "c": one}).xs("accuracy", level="metric")
    assert pair.best.sum() == pytest.approx(1) and many.best["one"] == many.best["b"]
    assert many.best["other"] == pytest.approx(pair.best["other"], abs=0.1)
    np.testing.assert_allclose(many.estimate[pair.index], pair.estimate, atol=0.015)


def test_one_column_is_that_of_the_second_class_unless_it_is_named(binary):
    given, exact = binary
    words, both = np.array(["ham", "spam"])[given], evaluate(given, exact).to_numpy()
    swapped = pd.DataFrame(exact, columns=["ham", "spam"])[["spam", "ham"]]
    for column in exact[:, 1], exact[:, 1:], list(exact[:, 1]), swapped["ham"], swapped["spam"]:
        np.testing.assert_allclose(evaluate(words, column), both, atol=0.01)
    assert evaluate(words, swapped).estimate["recall[ham]"] == pytest.approx(both[3, 0], abs=0.01)
    by_one, by_both = (inlier.audit_labels(words, proba).label_error_proba for proba in (exact[:, 1], exact))
    np.testing.assert_allclose(by_one, by_both, atol=1e-3)


def test_a_class_of_two_rows_and_one_that_is_never_predicted(binary):
    given, exact = binary
    told = evaluate(np.r_[2, 2, given[2:]], np.column_stack([exact, np.zeros(400)]))
    assert told.loc["precision[2]"].isna().all()
    assert told.estimate["recall[2]"] == 0 and told.upper["recall[2]"] > 0.4


def test_a_handful_of_rows_claims_little():
    told = evaluate([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).loc["accuracy"]
    assert told.estimate == 1 and told.lower < 0.6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y, p: {"proba": p * 0.7}, "Row 0 of proba is not a set of probabilities"),
        (lambda y, p: {"proba": {"a": p, "b": np.log(p)}}, r"Row 0 of proba\['b'\]"),
        (lambda y, p: {"proba": p[:, 0]}, "read as the probability of 1, but it is higher for 0"),
        (lambda y, p: {"proba": p[:, ::-1]}, "read as the probability of 1, but it is higher for 0"),
        (lambda y, p: {"proba": p[1:]}, "must have 400 rows"),
        (lambda y, p: {"proba": [p, p]}, "as a dict"),
        (lambda y, p: {"given": y + 1, "proba": np.column_stack([p, 0 * y])}, "2 classes but proba has 3 columns"),
        (lambda y, p: {"proba": {}}, "holds 0 models"),
        (lambda y, p: {"given": np.r_[2, y[1:]], "proba": p[:, 1]}, "one column, but the labels have 3 classes"),
        (lambda y, p: {"given": np.r_[np.nan, y[1:]]}, "holds no label"),
        (lambda y, p: {"given": pd.Series(y), "proba": pd.DataFrame(p)[::-1]}, "another order"),
        (lambda y, p: {"proba": pd.DataFrame(p[:, ::-1], columns=["1", "0"])}, "Spell them alike"),
        (lambda y, p: {"rechecked": {400: 1}}, "row 400, which given lacks"),
        (lambda y, p: {"rechecked": {3: "cat"}}, "row 3 the class 'cat'"),
        (lambda y, p: {"rechecked": [3, 4]}, "a Series or a dict"),
    ],
)
def test_bad_input_is_named(binary, change, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**dict(zip(("given", "proba"), binary, strict=True)) | change(*binary))

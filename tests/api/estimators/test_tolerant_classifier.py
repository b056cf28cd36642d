"""Anyone's classifier, trained through wrong labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from wrong_labels import blobs, spoil

import inlier


def tolerant(estimator=None, **options):
    return inlier.TolerantClassifier(
        LogisticRegression() if estimator is None else estimator, random_state=0, **options
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def noisy(rng):
    x, true, _ = blobs(rng, 450, apart=5.0)
    return x, true, spoil(rng, true, 0.15)


def assert_found(fit, true, given):
    wrong = given != true
    assert average_precision_score(wrong, fit.label_error_proba_) > 0.9
    assert fit.rate_ == pytest.approx(wrong.mean(), abs=0.04)


class Spy(GaussianNB):
    fits = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.fits.append((X, sample_weight))
        return super().fit(X, y, sample_weight)


class OnlyChooses(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.inner_ = GaussianNB().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)


class NotNormalised(GaussianNB):
    def predict_proba(self, X):
        return 2 * super().predict_proba(X)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [LogisticRegression(), KNeighborsClassifier()], ids=repr)
def test_check_estimator(estimator):
    check_estimator(inlier.TolerantClassifier(estimator), on_skip=None)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("to_next", [False, True])
def test_a_learner_that_would_learn_the_noise_does_not(seed, to_next):
    rng = np.random.default_rng(seed)
    x, true, _ = blobs(rng, 2600, apart=5.0)
    given, learner = spoil(rng, true[:600], 0.25, to_next), KNeighborsClassifier(7)
    fit = tolerant(learner).fit(x[:600], given)
    assert 1 - fit.score(x[600:], true[600:]) < 0.6 * (1 - learner.fit(x[:600], given).score(x[600:], true[600:]))
    counts = pd.crosstab(true[:600], given, normalize="index")
    np.testing.assert_allclose(fit.confusion_, counts, atol=0.08)
    assert fit.rate_interval_[0] < fit.rate_ < fit.rate_interval_[1]
    np.testing.assert_array_equal(fit.predict_proba(x).argmax(1), fit.predict(x))


@pytest.mark.parametrize("seed", range(4))
def test_on_clean_labels_it_is_the_plain_learner(seed):
    x, true, _ = blobs(np.random.default_rng(seed), 600)
    fit = tolerant().fit(x, true)
    np.testing.assert_array_equal(fit.predict_proba(x), LogisticRegression().fit(x, true).predict_proba(x))
    assert fit.rate_interval_[0] == 0


@pytest.mark.parametrize("seed", range(4))
def test_overlap_is_not_taken_for_wrong_labels(seed):
    x, true, _ = blobs(np.random.default_rng(seed), 1000, classes=2, apart=2.0)
    assert (tolerant().fit(x, true).label_error_proba_ > 0.5).sum() <= 10


def test_the_soft_labels_are_near_those_of_bayes_rule(rng):
    x, true, exact = blobs(rng, 3000)
    given = spoil(rng, true, 0.15)
    by_bayes = exact * np.where(np.eye(3)[given], 0.85, 0.075)
    soft = tolerant().fit(x, given).true_class_proba_
    np.testing.assert_allclose(soft.sum(1), 1)
    assert np.abs(soft - by_bayes / by_bayes.sum(1, keepdims=True)).mean() < 0.02


@pytest.mark.parametrize("seed", range(2))
def test_leaving_rows_out_does_not_leave_it_too_sure(seed):
    rng = np.random.default_rng(seed)
    x, true, _ = blobs(rng, 5000, apart=3.0)
    fit = tolerant(GaussianNB()).fit(x[:2000], spoil(rng, true[:2000], 0.2))
    ours, inner = (one.predict_proba(x[2000:]).max(1).mean() for one in (fit, fit.estimator_))
    accuracy = fit.score(x[2000:], true[2000:])
    assert accuracy - 0.05 < ours < accuracy + 0.015 < inner


def test_it_costs_under_three_cross_validations(noisy, monkeypatch):
    monkeypatch.setattr(Spy, "fits", [])
    tolerant(Spy()).fit(noisy[0], noisy[2])
    assert 5 < len(Spy.fits) <= 15


def test_results_are_in_the_users_own_names(noisy):
    x, true, given = noisy
    names, index = np.array(["pear", "apple", "fig"]), pd.Index(np.arange(450)[::-1] + 100)
    table = pd.DataFrame(x, index, list("abc")).assign(shop=["north", "south"] * 225)
    columns = make_column_transformer((OneHotEncoder(), ["shop"]), remainder=StandardScaler())
    learner = make_pipeline(columns, LogisticRegression(class_weight={"pear": 1, "apple": 1, "fig": 1}))
    fit = tolerant(learner).fit(table, pd.Series(names[given], index, "category"))
    assert_found(fit, true, given)
    assert list(fit.true_class_proba_) == list(fit.confusion_) == list(fit.classes_) == ["apple", "fig", "pear"]
    assert fit.label_error_proba_.index.equals(index) and list(fit.feature_names_in_) == list(table)
    assert (fit.suggested_labels_ == names[true]).mean() > 0.97 and (fit.predict(table) == names[true]).mean() > 0.97
    assert inlier.plot_confusion(fit).get_xticklabels()[0].get_text() == "apple"


def test_a_list_of_texts(rng):
    true = rng.integers(2, size=300)
    texts = [" ".join(f"w{word}" for word in rng.integers(20, size=12) + 12 * label) for label in true]
    given = spoil(rng, true, 0.15)
    assert_found(tolerant(make_pipeline(TfidfVectorizer(), LogisticRegression())).fit(texts, given), true, given)


def test_sparse_and_precomputed_tables_give_what_dense_ones_do(noisy):
    x, true, given = noisy
    dense = tolerant(SVC(kernel="linear")).fit(x, given)
    assert_found(dense, true, given)
    for kernel, table in ("linear", sparse.coo_array(x)), ("precomputed", x @ x.T):
        fit = tolerant(SVC(kernel=kernel)).fit(table, given)
        np.testing.assert_allclose(fit.label_error_proba_, dense.label_error_proba_, atol=0.05)
        assert (fit.predict(table) == dense.predict(x)).mean() > 0.99


def test_a_learner_with_margins_and_no_probabilities(noisy):
    x, true, given = noisy
    fit = tolerant(RidgeClassifier()).fit(x, given)
    assert_found(fit, true, given)
    assert not hasattr(fit, "predict_proba") and fit.decision_function(x).shape == (450, 3)


def test_a_learner_that_only_chooses_ranks_the_labels_and_admits_its_doubt(noisy):
    x, true, given = noisy
    fit = tolerant(OnlyChooses()).fit(x, given)
    assert average_precision_score(given != true, fit.label_error_proba_) > 0.85
    assert fit.rate_interval_[0] < 0.05 and fit.score(x, true) > 0.97


@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_is_learned_as_given_and_not_called_sound(noisy, size):
    x, true, given = noisy
    x, given = np.r_[x, np.full((size, 3), 30.0)], np.r_[given, [3] * size]
    fit = tolerant(KNeighborsClassifier(9, weights="distance")).fit(x, given)
    assert fit.predict(x[-1:]) == 3 and fit.predict_proba(x).shape[1] == 4
    np.testing.assert_allclose(fit.label_error_proba_[-size:], fit.rate_)
    assert average_precision_score(given[:450] != true, fit.label_error_proba_[:450]) > 0.7


def test_with_no_class_to_learn_from_it_is_the_plain_learner_and_claims_nothing():
    x, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    fit = tolerant().fit(x, y)
    assert fit.predict(x).tolist() == y and fit.label_error_proba_.max() < 0.5 and fit.rate_interval_[1] > 0.2


@pytest.mark.parametrize("cv", [5, GroupKFold(4)], ids=repr)
def test_a_group_does_not_vouch_for_its_own_wrong_label(rng, cv):
    centres, true, _ = blobs(rng, 150, classes=2, apart=6.0)
    given, group = true ^ (np.arange(150) < 15), np.repeat(np.arange(150), 6)
    x, learner = centres[group] + 0.001 * rng.normal(size=(900, 2)), KNeighborsClassifier(30, weights="distance")
    apart = tolerant(learner, cv=cv).fit(x, given[group], groups=[f"P{one}" for one in group])
    assert average_precision_score(group < 15, apart.label_error_proba_) > 0.85
    assert tolerant(learner).fit(x, given[group]).rate_ < 0.01


def test_in_time_order_the_first_rows_and_a_new_class_are_not_judged(noisy):
    x, true, given = noisy
    x, given = np.r_[x, np.random.default_rng(1).normal(size=(30, 3)) - 5], np.r_[given, [3] * 30]
    fit = tolerant(cv=TimeSeriesSplit(5)).fit(x, given)
    np.testing.assert_allclose(fit.label_error_proba_[np.r_[:80, 450:480]], fit.rate_)
    assert average_precision_score((given[:450] != true)[80:], fit.label_error_proba_[80:450]) > 0.9
    assert (fit.predict(x[450:]) == 3).all()


def test_splits_may_come_from_a_generator(noisy):
    x, true, given = noisy
    assert_found(tolerant(cv=KFold(4).split(x)).fit(x, given), true, given)


def test_weights_follow_their_rows_through_a_pipeline(noisy, monkeypatch):
    monkeypatch.setattr(Spy, "fits", [])
    x, _, given = noisy
    weights = np.abs(x[:, 0]) * (x[:, 0] > -1)
    fit = tolerant(make_pipeline(VotingClassifier([("spy", Spy())], voting="soft")), cv=None).fit(
        x, given, sample_weight=list(weights)
    )
    for rows, seen in Spy.fits:
        np.testing.assert_array_equal(seen, np.abs(rows[:, 0]) * (rows[:, 0] > -1))
    np.testing.assert_allclose(fit.label_error_proba_[weights == 0], fit.rate_)


def test_it_works_in_a_search_and_with_routed_metadata(noisy):
    x, _, given = noisy
    search = GridSearchCV(tolerant(cv=2), {"estimator__C": [1e-9, 1]}, cv=2, error_score="raise").fit(x, given)
    assert search.best_params_["estimator__C"] == search.best_estimator_.estimator_.C
    with sklearn.config_context(enable_metadata_routing=True):
        asking = tolerant(cv=2).set_fit_request(sample_weight=True, groups=True).set_score_request(sample_weight=False)
        params = {"sample_weight": np.ones(450), "groups": np.arange(450) // 3}
        assert cross_validate(asking, x, given, cv=2, params=params, error_score="raise")["test_score"].min() > 0.75


def test_a_seed_fixes_the_result_for_any_n_jobs_and_a_pickle_keeps_it(noisy):
    x, _, given = noisy
    learner = ExtraTreeClassifier(min_samples_leaf=15)
    with sklearn.utils.parallel.joblib.parallel_config("threading"):
        first, second = (tolerant(learner, n_jobs=jobs).fit(x, given) for jobs in (1, 2))
    stored = pickle.dumps(second)
    assert stored.count(b"inlier.") == 1  # It names no class of ours but its own, so it outlasts our changes.
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(x), first.predict_proba(x))
    np.testing.assert_array_equal(second.label_error_proba_, first.label_error_proba_)
    assert learner.random_state is None and not hasattr(learner, "classes_")
    with pytest.raises(TypeError, match="pickle"):
        first.save("fit.nc")


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (tolerant(NotNormalised()), {}, "NotNormalised gave held-out probabilities that are NaN, or do not sum to 1"),
        (tolerant(LinearRegression()), {}, "must be a scikit-learn classifier"),
        (tolerant(LogisticRegression), {}, "must be a scikit-learn classifier"),
        (tolerant(cv=1), {}, "cv must be 2 or more"),
        (tolerant(KNeighborsClassifier()), {"sample_weight": np.ones(450)}, "KNeighborsClassifier takes none"),
        (tolerant(), {"sample_weight": -np.ones(450)}, "0 or more"),
        (tolerant(), {"groups": [1, 2]}, "each of the 450 rows"),
        (tolerant(), {"groups": [1] * 449 + [None]}, "blank in row 449"),
        (tolerant(), {"groups": [1] * 450}, "holds out no row"),
        (tolerant(cv=KFold(3)), {"y": np.arange(450) // 150}, "no row is held out from a fit that has seen its class"),
        (tolerant(), {"y": [0, 1] * 224 + [None, 1]}, "448"),
    ],
)
def test_bad_input_is_named(noisy, estimator, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(**{"X": noisy[0], "y": noisy[2]} | arguments)

"""`Crowd` on votes that must not be taken at face value: silence, blocs, batches, ratings and scores."""

import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from crowds import copies, from_sheet, majority_accuracy, mistaken, ratings, rules, scores

import inlier
from inlier.cli.main import main

matplotlib.use("Agg")

twenty_seeds = pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 20))])


def accuracy(fit, truth):
    return (fit.labels_[truth.index] == truth).mean()


def confidence(fit, truth):
    return fit.proba_.loc[truth.index].max(axis=1).mean()


def covered(fit, votes, truth):
    error = (votes["label"] != votes["item"].map(truth)).groupby(votes["rater"]).mean()
    return error.between(fit.raters_["lower"], fit.raters_["upper"]).mean()


def rmse(values, truth):
    return np.sqrt(((values - truth) ** 2).mean())


@twenty_seeds
def test_rules_that_each_vote_only_their_own_class(seed):
    votes, truth = rules(seed)
    fit = inlier.Crowd().fit(votes)
    assert accuracy(fit, truth) > majority_accuracy(votes, truth) - 0.01
    assert confidence(fit, truth) == pytest.approx(accuracy(fit, truth), abs=0.06)


@pytest.mark.parametrize(
    "kind", [{"count": 2}, {"count": 9, "shares": (0.5, 0.3, 0.2)}, {"shares": (0.9, 0.1)}, {"people": (0.2, 0.2)}]
)
def test_other_sets_of_rules(kind):
    votes, truth = rules(0, **kind)
    fit = inlier.Crowd().fit(votes)
    assert accuracy(fit, truth) > majority_accuracy(votes, truth) - 0.01
    assert "their silence counts" in fit.idata_.attrs["verdict"]


@pytest.mark.parametrize(("good", "stuck", "slips"), [(1, 1, 0), (1, 2, 0.02), (3, 6, 0)])
def test_raters_who_give_one_label_to_any_item_decide_nothing(good, stuck, slips):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=500)
    labels = np.hstack([mistaken(rng, truth, [0.1] * good, 2), mistaken(rng, 0 * truth, [slips] * stuck, 2)])
    assert accuracy(inlier.Crowd().fit(from_sheet(labels)), pd.Series(truth)) > 0.85


@pytest.mark.parametrize(("lean", "error"), [(0.85, 0.08), (0.95, 0.03), (1, 0)])
def test_teams_whose_batches_are_mostly_of_one_class(lean, error):
    rng = np.random.default_rng(0)
    truth = (rng.random(900) < np.tile([lean, 1 - lean], 9).repeat(50)).astype(int)
    own = np.arange(900)[:, None] // 50 == np.arange(54) // 3
    votes = from_sheet(np.where(own, mistaken(rng, truth, [error] * 54, 2), np.nan))
    assert accuracy(inlier.Crowd().fit(votes), pd.Series(truth)) > majority_accuracy(votes, pd.Series(truth)) - 0.015


@twenty_seeds
@pytest.mark.parametrize("known", [0, 500, 1000])
def test_copies_of_one_source_do_not_outvote_the_rest(seed, known):
    votes, truth = copies(seed, items=1000)
    fit = inlier.Crowd().fit(votes, truth[:known])
    assert fit.blocs_["raters"].tolist() == [[0, 1, 2, 3, 4]] and fit.raters_["bloc"].tolist() == [1] * 5 + [0] * 3
    np.testing.assert_allclose(fit.raters_["error_rate"], [0.275] * 5 + [0.1] * 3, atol=0.05)
    assert fit.blocs_.loc[1, "error_rate"] == pytest.approx(0.25, abs=0.05)
    if known < 1000:  # The three alone are 97% right on average, and no method can do much better.
        assert accuracy(fit, truth[known:]) > majority_accuracy(votes[votes["rater"] > 4], truth[known:]) - 0.01


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("classes", [2, 3])
def test_where_either_group_may_be_the_bloc_their_disputes_stay_in_doubt(classes, seed, tmp_path):
    votes, truth = copies(seed, slips=0.15, classes=classes)
    fit = inlier.Crowd().fit(votes)
    sheet = votes.pivot(index="item", columns="rater", values="label")
    loose, lone = (own.mode(axis=1)[0] for own in (sheet.iloc[:, :5], sheet.iloc[:, 5:]))
    is_clear = (sheet.iloc[:, :5].eq(loose, axis=0).sum(axis=1) > 3) & (sheet.iloc[:, 5:].nunique(axis=1) == 1)
    sure, disputed = fit.proba_.max(axis=1), is_clear & (loose != lone)
    assert disputed.sum() > 50 and sure[disputed].max() < 0.8 and sure[loose == lone].mean() > 0.9
    assert (fit.labels_ == truth)[sure > 0.9].mean() > 0.95
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_allclose(inlier.load(tmp_path / "fit.nc").predict_proba(votes), fit.proba_)


def test_two_blocs_and_none():
    votes, truth = copies(0, blocs=(4, 3), classes=3)
    fit = inlier.Crowd().fit(votes)
    assert fit.blocs_["raters"].tolist() == [[0, 1, 2, 3], [4, 5, 6]] and accuracy(fit, truth) > 0.95
    assert inlier.Crowd().fit(copies(0, blocs=(), others=(0.02, 0.02, 0.3, 0.3, 0.3))[0]).blocs_.empty


def misled(seed):
    """Every rater sees the same wrong class on three items in ten."""
    return copies(seed, blocs=(12,), others=(), source=0.3, slips=0.2, classes=4)


@twenty_seeds
def test_known_answers_show_the_errors_that_all_raters_share(seed):
    votes, truth = misled(seed)
    assert covered(inlier.Crowd().fit(votes, truth), votes, truth) >= 0.9
    fit = inlier.Crowd().fit(votes, truth[:300])
    # Each figure rests on 300 items, so their difference has an sd of 0.04.
    assert confidence(fit, truth[300:]) == pytest.approx(accuracy(fit, truth[300:]), abs=0.12)


def test_votes_show_that_items_are_ambiguous():
    rng = np.random.default_rng(0)
    leaning = rng.beta(0.7, 0.7, 600)
    truth = pd.Series(leaning > 0.5).astype(int)
    varied = inlier.Crowd().fit(from_sheet(1.0 * (rng.random((600, 15)) < leaning[:, None])))
    alike = inlier.Crowd().fit(from_sheet(mistaken(rng, truth.to_numpy(), [0.2] * 15, 2)))
    assert varied._discount.correlation > 0.1 > 0.03 > alike._discount.correlation


@twenty_seeds
def test_ratings_beat_their_rounded_mean(seed):
    votes, truth = ratings(seed, items=1500)
    fit, means = inlier.Crowd().fit(votes), votes.groupby("item")["label"].mean()
    assert fit.scale_ == "ordinal" and "ordered ratings" in fit.idata_.attrs["verdict"]
    assert accuracy(fit, truth) > (means.round() == truth).mean() and rmse(fit.values_, truth) < rmse(means, truth)


@pytest.mark.slow
def test_words_are_put_in_order_and_fitted_as_their_numbers_are(tmp_path):
    votes, truth = ratings(0)
    words = dict(enumerate(["awful", "poor", "fair", "good", "superb"], 1))
    by_number = inlier.Crowd().fit(votes, truth[:20])
    inlier.Crowd().fit(votes.assign(label=votes["label"].map(words)), truth[:20].map(words)).save(tmp_path / "fit.nc")
    fit = inlier.load(tmp_path / "fit.nc")
    assert list(fit.classes_) == list(words.values()) and "order 'awful', 'poor'" in fit.idata_.attrs["verdict"]
    np.testing.assert_allclose(fit.proba_, by_number.proba_, atol=0.01)


@twenty_seeds
def test_scores_beat_their_mean(seed):
    votes, truth = scores(seed)
    fit = inlier.Crowd().fit(votes)
    assert fit.scale_ == "numeric" and fit.converged_
    assert rmse(fit.values_, truth) < rmse(votes.groupby("item")["label"].mean(), truth)
    assert all(np.corrcoef(fit.raters_[name], truth.attrs[name])[0, 1] > 0.5 for name in ("bias", "noise"))


def test_scores_in_any_unit_with_a_slip_and_a_known_value():
    votes, truth = scores(0)
    fit = inlier.Crowd().fit(votes)
    rescaled = inlier.Crowd().fit(votes.assign(label=votes["label"] / 1000 + 7))
    np.testing.assert_allclose((rescaled.values_ - 7) * 1000, fit.values_, atol=0.01)
    slipped = inlier.Crowd().fit(votes.assign(label=votes["label"].mask(votes.index == 0, 9999)), truth[-5:])
    assert slipped.label_error_proba_[0] > 0.99 and abs(slipped.values_[0] - truth[0]) < 25
    assert slipped.values_[-5:].tolist() == truth[-5:].tolist()


@pytest.mark.parametrize("classes", [3, 5, 30])
@pytest.mark.parametrize("twins", [False, True])
def test_whole_numbers_that_are_codes_stay_classes(classes, twins):
    """With `twins`, classes 0 and 1 are often mixed up, and 2 and 3, and so on."""
    rng = np.random.default_rng(0)
    classes += twins * (classes % 2)
    labels = mistaken(rng, rng.integers(classes, size=600), [0.2] * 4, classes).astype(int)
    fit = inlier.Crowd().fit(from_sheet(1.0 * (labels ^ (twins & (rng.random(labels.shape) < 0.15)))))
    assert fit.scale_ == "nominal" and "no order" in fit.idata_.attrs["verdict"]


def test_a_scale_can_be_given():
    votes, _ = ratings(0, items=200)
    assert [inlier.Crowd(scale=one).fit(votes).scale_ for one in ("nominal", "numeric")] == ["nominal", "numeric"]
    words = pd.Categorical.from_codes(votes["label"] - 1, ["worst", "bad", "fair", "good", "best"], ordered=True)
    worded, numbered = inlier.Crowd().fit(votes.assign(label=words)), inlier.Crowd().fit(votes)
    np.testing.assert_allclose(worded.values_, numbered.values_)
    with pytest.raises(ValueError, match="Ratings need an order"):
        inlier.Crowd(scale="ordinal").fit(votes.assign(label=words.astype(str)))
    with pytest.raises(ValueError, match="scale must be"):
        inlier.Crowd(scale="interval").fit(votes)
    with pytest.raises(AttributeError, match="proba_ is not for votes on the numeric scale"):
        _ = inlier.Crowd(scale="numeric").fit(votes).proba_
    votes = scores(0)[0].astype({"label": object})
    with pytest.raises(ValueError, match="'ninety' is no number"):
        inlier.Crowd().fit(votes.assign(label=votes["label"].mask(votes.index == 3, "ninety")))


@pytest.mark.parametrize("method", ["map", "laplace"])
@pytest.mark.parametrize("make", [copies, rules, ratings, scores])
@pytest.mark.slow
def test_each_kind_is_saved_and_plotted(make, method, tmp_path):
    votes, truth = make(0, items=150)
    fit = inlier.Crowd(method=method, draws=10, chains=2, random_state=0).fit(votes, truth[:20])
    fit.save(tmp_path / "fit.nc")
    predict = "predict_values" if make in (ratings, scores) else "predict_proba"
    new = votes.head(40).replace({"rater": {0: 999}})
    for copy in inlier.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit)):
        for name in "labels_", "raters_", "blocs_", "vote_value_", "label_error_proba_":
            assert getattr(copy, name).equals(getattr(fit, name)), name
        assert getattr(copy, predict)(new).equals(getattr(fit, predict)(new)) and copy.summary().equals(fit.summary())
    legend = [text.get_text() for text in inlier.plot_raters(fit).get_legend().get_texts()]
    assert ("bloc 1" in legend, "bias ± noise" in legend) == (make is copies, make in (ratings, scores))
    plt.close("all")


def test_the_command_writes_what_suits_each_scale(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    votes = scores(0, raters=5, items=100)[0]
    votes["label"] = (votes["label"] + np.random.default_rng(0).random(len(votes))).round(2)
    sheet = (
        votes.pivot(index="item", columns="rater", values="label").add_prefix("r").assign(year=np.arange(1900, 2000))
    )
    sheet.to_csv("scores.csv", sep=";", decimal=",")
    assert main(["fit", "crowd", "scores.csv", "--out", "a"]) == 0 and "year" in capsys.readouterr().err
    assert main(["predict", "a", "scores.csv", "--out", "again.csv"]) == 0
    expected = inlier.Crowd().fit(votes).values_
    for name in "a/labels.csv", "again.csv":
        np.testing.assert_allclose(pd.read_csv(name, index_col=0).sort_index()["value"], expected, atol=0.05)
    assert {"bias", "noise", "careless"} < set(pd.read_csv("a/raters.csv"))

    votes, levels = ratings(0, items=150, top=3)[0], ["low", "mid", "high"]
    votes.assign(label=np.array(levels)[votes["label"] - 1]).to_csv("words.csv", index=False)
    assert main(["fit", "crowd", "words.csv", "--levels", ",".join(levels), "--out", "b"]) == 0
    written = pd.read_csv("b/labels.csv", index_col=0)
    np.testing.assert_allclose(written["value"], inlier.Crowd(scale="ordinal").fit(votes).values_, atol=0.01)
    assert main(["fit", "crowd", "words.csv", "--scale", "ordinal"]) == 1 and "--levels" in capsys.readouterr().err

"""`Crowd`: against enumeration, on simulated and real votes, and on votes as teams really keep them."""

import pickle

import arviz as az
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from places import DATA

import inlier
from inlier.cli.main import main

matplotlib.use("Agg")

CLASSES = np.array(["cat", "dog", "fox"])


def simulated(rates, items=300, shares=(1 / 3, 1 / 3, 1 / 3), seed=0):
    """Every rater votes on every item."""
    rng, n = np.random.default_rng(seed), len(shares)
    truth = rng.choice(n, items, p=shares)
    item, rater = np.divmod(np.arange(items * len(rates)), len(rates))
    wrong = rng.random(len(item)) < np.asarray(rates)[rater]
    label = CLASSES[(truth[item] + wrong * rng.integers(1, n, len(item))) % n]
    return pd.DataFrame({"item": item, "rater": [f"r{one}" for one in rater], "label": label}), pd.Series(
        CLASSES[truth]
    )


def majority(votes):
    return pd.crosstab(votes["item"], votes["label"]).idxmax(axis=1)


RATES = [0.05, 0.1, 0.2, 0.5, 0.6, 0.65]


@pytest.fixture(scope="module")
def fitted():
    votes, truth = simulated(RATES)
    return votes, truth, inlier.Crowd().fit(votes)


def test_labels_and_raters_are_recovered(fitted):
    votes, truth, fit = fitted
    assert fit.converged_ and (fit.labels_ == truth).mean() > max((majority(votes) == truth).mean(), 0.93)
    raters = fit.raters_
    assert (abs(raters["error_rate"] - RATES) < 1.2 * (raters["upper"] - raters["lower"])).all()
    assert (raters["upper"] - raters["lower"]).max() < 0.12 and (raters["votes"] == 300).all()
    wrong = votes["label"] != truth[votes["item"]].to_numpy()
    assert ((fit.label_error_proba_ > 0.5) == wrong).mean() > 0.95
    np.testing.assert_allclose(np.diag(fit.confusion_.loc["r3"]), 0.5, atol=0.2)
    assert fit.proba_.max(axis=1)[fit.vote_value_.index[:20]].max() < fit.proba_.max(axis=1).median()
    assert inlier.plot_raters(fit).get_yticklabels()[-1].get_text() in ("r0 (300)", "r1 (300)")
    plt.close("all")


def test_real_votes_beat_the_majority_and_are_calibrated():
    votes, truth = (
        pd.read_csv(DATA / "rte_votes.csv.gz"),
        pd.read_csv(DATA / "rte_truth.csv.gz", index_col="item")["truth"],
    )
    fit = inlier.Crowd(rater="worker").fit(votes)
    accuracy = (fit.labels_[truth.index] == truth).mean()
    assert accuracy > (majority(votes)[truth.index] == truth).mean()
    assert fit.proba_.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


def test_new_items_and_raters(fitted):
    votes, _, fit = fitted
    pd.testing.assert_frame_equal(fit.predict_proba(votes), fit.proba_)
    lone = pd.DataFrame({"item": list("abc"), "rater": ["r0", "stranger", "r5"], "label": "fox"})
    assert fit.predict_proba(lone)["fox"].is_monotonic_decreasing
    many = pd.DataFrame({"item": "x", "rater": range(200), "label": "fox"})
    assert 0.9 < fit.predict_proba(many).loc["x", "fox"] < 0.99
    with pytest.raises(ValueError, match="'owl' is none of the fit's classes"):
        fit.predict_proba(lone.assign(label="owl"))


def test_a_rater_with_few_votes_is_pooled(fitted):
    votes, truth, _ = fitted
    unlucky = pd.DataFrame({"item": [0], "rater": "new", "label": "cat" if truth[0] != "cat" else "dog"})
    new = inlier.Crowd().fit(pd.concat([votes, unlucky])).raters_.loc["new"]
    assert new["error_rate"] < 0.7 and new["upper"] - new["lower"] > 0.4


def test_known_answers_and_a_classifier_help():
    votes, truth = simulated([0.1, 0.85, 0.85], shares=(0.5, 0.5))
    assert (inlier.Crowd().fit(votes).labels_ == truth).mean() < 0.5
    fit = inlier.Crowd().fit(votes, gold=truth[:40])
    assert (fit.labels_ == truth).mean() > 0.9 and (fit.proba_[:40].max(axis=1) == 1).all()

    votes, truth = simulated([0.35, 0.35], shares=(0.5, 0.5))
    prior = 0.2 + 0.6 * pd.get_dummies(truth.mask(np.arange(300) % 5 == 0, truth.map({"cat": "dog", "dog": "cat"})))
    plain, helped = ((inlier.Crowd().fit(votes, prior=one).labels_ == truth).mean() for one in (None, prior))
    assert helped > plain + 0.05


def test_a_rater_who_gives_one_answer_or_the_opposite_one():
    votes, truth = simulated([0.15, 0.15, 0.15, 1.0, 0.0], shares=(0.5, 0.5))
    fit = inlier.Crowd().fit(votes.assign(label=votes["label"].mask(votes["rater"] == "r4", "cat")))
    assert (fit.labels_ == truth).mean() > 0.95 and fit.raters_.loc["r3", "error_rate"] > 0.9
    assert fit.confusion_.loc["r4"]["cat"].min() > 0.9


def test_a_rare_class_is_kept():
    votes, truth = simulated([0.1] * 5, items=1000, shares=(0.95, 0.05))
    labels = inlier.Crowd().fit(votes).labels_
    assert (labels[truth == "dog"] == "dog").mean() > 0.75 and (labels == truth).mean() > 0.98


def test_blank_and_repeated_votes(fitted):
    votes, _, fit = fitted
    earlier = votes.head(30).assign(label="fox")
    blanks = pd.DataFrame({"item": [0, 1, None], "rater": ["r0", "r1", "r2"], "label": [None, " ", "cat"]})
    messy = inlier.Crowd().fit(pd.concat([earlier, votes, blanks], ignore_index=True))
    np.testing.assert_allclose(messy.proba_, fit.proba_, atol=1e-6)
    assert messy.label_error_proba_.isna().tolist() == [False] * 1830 + [True] * 3
    assert "label: 3." in messy.idata_.attrs["verdict"] and "later one: 30." in messy.idata_.attrs["verdict"]


def test_labels_typed_in_any_case_give_the_clean_result(fitted):
    votes, _, fit = fitted
    styles = np.random.default_rng(0).choice([str, str.upper, str.title, "{} ".format], len(votes), p=[0.7, *[0.1] * 3])
    typed = votes.assign(label=[style(label) for style, label in zip(styles, votes["label"], strict=True)])
    pd.testing.assert_frame_equal(inlier.Crowd().fit(typed).proba_, fit.proba_)
    pd.testing.assert_frame_equal(fit.predict_proba(votes.assign(label=votes["label"].str.upper())), fit.proba_)
    assert inlier.Crowd().fit(votes, gold={0: "FOX"}).labels_[0] == "fox"
    letters = inlier.Crowd().fit(votes.assign(label=votes["label"].map({"cat": "a", "dog": "A", "fox": "b"})))
    assert len(letters.classes_) == 3 and "look alike" in letters.idata_.attrs["verdict"]


def test_one_vote_an_item_judges_no_rater(fitted):
    votes = fitted[0].groupby("item").sample(1, random_state=0)
    with pytest.warns(UserWarning, match="raters cannot be judged"):
        fit = inlier.Crowd().fit(votes)
    assert fit.labels_.tolist() == votes["label"].tolist() and fit.raters_["error_rate"].isna().all()


def test_names_come_back_as_spelled_from_a_file_and_a_pickle(tmp_path):
    votes = pd.DataFrame({"what": ["007", 7, 2.5] * 3, "who": np.repeat([3, 1, 2], 3), 0: [1, "=x", "2"] * 3})
    fit = inlier.Crowd(item="what", rater="who", label=0).fit(votes)
    fit.save(tmp_path / "fit.nc")
    for copy in fit, inlier.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit)):
        assert copy.labels_.to_dict() == {"007": 1, 7: "=x", 2.5: "2"} and copy.raters_.index.tolist() == [1, 2, 3]
        pd.testing.assert_frame_equal(copy.predict_proba(votes), fit.proba_)
        pd.testing.assert_frame_equal(copy.summary(), fit.summary())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"votes": lambda votes: votes.rename(columns={"rater": "Rater"})}, "no column 'rater'; did you mean 'Rater'"),
        ({"votes": lambda votes: votes.assign(label="cat")}, "from 2 to 200 classes, and has 1"),
        ({"votes": lambda votes: votes.assign(label=None)}, "no vote"),
        ({"gold": {"first": "cat"}}, "It names items such as 'first'"),
        ({"prior": pd.DataFrame([[0.5, 0.5]], columns=CLASSES[:2])}, "no column for the class 'fox'"),
        ({"gold": {0: "puma", 1: "wolf"}}, "gold names classes such as 'puma'"),
        ({"prior": pd.DataFrame([[2.0, 1.0, 1.0]], columns=CLASSES)}, "sum to 1"),
    ],
)
def test_mistakes_are_named(fitted, change, cause):
    votes = change.get("votes", lambda same: same)(fitted[0])
    with pytest.raises(ValueError, match=cause):
        inlier.Crowd().fit(votes, change.get("gold"), prior=change.get("prior"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Not converged")
def test_chains_agree_on_the_classes_and_with_the_mode():
    votes, _ = simulated([0.1, 0.2, 0.3, 0.4], items=100, shares=(0.5, 0.5))
    sampled, mode = (inlier.Crowd(method=one, draws=400, random_state=0).fit(votes) for one in ("nuts", "map"))
    assert az.rhat(sampled.idata_)["error_level"] < 1.05
    assert sampled.idata_["log_likelihood"]["votes"].shape == (4, 400, 100)
    np.testing.assert_allclose(sampled.raters_, mode.raters_, atol=0.06)
    assert abs(sampled.proba_ - mode.proba_).to_numpy().mean() < 0.03


@pytest.mark.slow
def test_calibration_by_simulation(capsys):
    assert main(["check", "sbc", "crowd", "--replicates", "20"]) == 0 and "Passed" in capsys.readouterr().out


def test_the_command_reads_votes_or_a_sheet(fitted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    votes, _, fit = fitted
    votes.rename(columns={"item": "Photo", "rater": "who"}).to_csv("long.csv", index=False, sep=";")
    votes.pivot(index="item", columns="rater", values="label").to_csv("sheet.csv")
    assert (
        main(["fit", "crowd", "long.csv", "--item", "photo", "--rater", "who", "--label", "label", "--out", "a"]) == 0
    )
    assert main(["fit", "crowd", "sheet.csv", "--out", "b"]) == 0
    assert main(["predict", "b", "sheet.csv", "--out", "again.csv"]) == 0
    for name in "a/labels.csv", "b/labels.csv", "again.csv":
        labels = pd.read_csv(name, index_col=0).sort_index()
        np.testing.assert_allclose(labels["probability[cat]"], fit.proba_["cat"], atol=1e-3)
    np.testing.assert_allclose(pd.read_csv("b/raters.csv", index_col=0), fit.raters_, atol=1e-3)

    with open("sheet.csv", "a") as sheet:
        sheet.write("nobody voted,,,,,,\n")
    assert main(["fit", "crowd", "sheet.csv", "--out", "c"]) == 0
    assert pd.read_csv("c/labels.csv", index_col=0).loc["nobody voted", "probability"] < 0.45

    votes.set_axis(["item", "who", "vote"], axis=1).to_csv("unnamed.csv", index=False)
    assert main(["fit", "crowd", "unnamed.csv"]) == 1 and "give --rater COL and --label COL" in capsys.readouterr().err


def as_sheet(votes):
    return votes.pivot(index="item", columns="rater", values="label")


@pytest.mark.parametrize("answer", ["N/A", "?", "NA", "null"])
@pytest.mark.parametrize("shape", [as_sheet, lambda votes: votes.set_index("item")], ids=["sheet", "long"])
@pytest.mark.slow
def test_only_an_empty_cell_is_no_vote(fitted, answer, shape, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    votes, _, fit = fitted
    shape(votes.replace({"label": {"cat": answer}})).to_csv("votes.csv")
    assert main(["fit", "crowd", "votes.csv", "--out", "a"]) == 0 and "--na missing" in capsys.readouterr().err
    assert main(["predict", "a", "votes.csv", "--out", "again.csv"]) == 0
    for name in "a/labels.csv", "again.csv":
        labels = pd.read_csv(name, index_col=0).sort_index()
        np.testing.assert_allclose(labels[f"probability[{answer}]"], fit.proba_["cat"], atol=1e-3)
    assert main(["fit", "crowd", "votes.csv", "--na", "missing", "--out", "b"]) == 0
    assert answer not in inlier.load("b/fit.nc").classes_


def test_columns_of_remarks_are_no_raters(fitted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    votes, _, fit = fitted
    sheet, rng = as_sheet(votes), np.random.default_rng(0)
    for name in "remarks", "more remarks":
        sheet.insert(
            0, name, rng.choice(["", "", "blurred", "see above", "cat"], len(sheet), p=[0.4, 0.3, 0.2, 0.08, 0.02])
        )
    sheet.assign(batch="first", unused="").to_csv("sheet.csv")
    assert main(["fit", "crowd", "sheet.csv", "--out", "a"]) == 0
    said = capsys.readouterr().err
    assert all(name in said for name in ("remarks", "more remarks", "batch", "unused"))
    assert main(["predict", "a", "sheet.csv", "--out", "again.csv"]) == 0
    for name in "a/labels.csv", "again.csv":
        labels = pd.read_csv(name, index_col=0).sort_index()
        np.testing.assert_allclose(labels["probability[cat]"], fit.proba_["cat"], atol=1e-3)


def test_known_answers_that_match_few_items_are_refused(fitted):
    votes, _, fit = fitted
    gold = fit.labels_.head(100)
    with pytest.raises(ValueError, match="98 of the 100 names in gold match no item"):
        inlier.Crowd().fit(votes, gold.rename(lambda item: item if item in gold.index[:2] else f"photo {item}"))
    with pytest.warns(UserWarning, match="1 of the 100 names in gold match no item"):
        inlier.Crowd().fit(votes, gold.rename({gold.index[0]: "lost"}))
    assert len(inlier.Crowd().fit(votes[votes["item"].isin(gold.index)], fit.labels_).labels_) == 100


@pytest.mark.parametrize("spelling", ["{:.1f}", "{:.0f}"])
def test_numbers_match_however_a_file_spelled_them(fitted, spelling):
    votes = fitted[0].apply(lambda column: pd.factorize(column)[0] + 1.0)
    gold = votes.groupby("item")["label"].first().head(20)
    fit = inlier.Crowd().fit(votes, gold)
    as_text = inlier.Crowd().fit(votes, gold.map(spelling.format).rename(spelling.format))
    pd.testing.assert_frame_equal(as_text.proba_, fit.proba_)
    new = votes.assign(**{name: votes[name].map(spelling.format) for name in ("rater", "label")})
    pd.testing.assert_frame_equal(fit.predict_proba(new), fit.predict_proba(votes))


def test_of_a_new_raters_votes_the_last_counts(fitted):
    fit = fitted[2]
    often = pd.DataFrame({"item": 0, "rater": "new", "label": ["dog"] * 7 + ["cat"]})
    pd.testing.assert_frame_equal(fit.predict_proba(often), fit.predict_proba(often.tail(1)))
    assert fit.predict_proba(often.assign(rater=list("stuvwxyz"))).idxmax(axis=1).item() == "dog"

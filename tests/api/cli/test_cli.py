"""The `inlier` command, as a user runs it."""

import io
import re
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from places import DATA
from sklearn.datasets import load_iris

import inlier
from inlier.cli.main import main
from inlier.cli.zoo import ZOO
from inlier.models.wording import setting

STARS = DATA / "stars.csv"
GIANTS = [12, 21, 31, 35]  # Data rows 11, 20, 30 and 34, under a header.
KEPT = ["fit.nc", "picture.png", "probabilities.csv"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder. A string is split at its spaces; a list or path is taken as it is."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = []
        for part in parts:
            words += part.split() if isinstance(part, str) else part if isinstance(part, list) else [str(part)]
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def iris(run):
    """Iris on its spreadsheet rows, saved as iris.csv, with row 7 mislabelled."""
    data = load_iris()
    table = pd.DataFrame(data.data, index=range(2, 152), columns=["sl", "sw", "pl", "pw"])
    table["species"] = data.target_names[data.target].tolist()
    table.loc[7, "species"] = "virginica"
    table.to_csv("iris.csv", index=False)
    return table


@pytest.fixture
def messages(run):
    rng = np.random.default_rng(0)
    words = {"spam": ["win", "cash", "prize", "now"], "ham": ["lunch", "home", "later", "now"]}
    labels = ["spam", "ham"] * 30
    table = pd.DataFrame({"id": range(60), "kind": labels, "body": [" ".join(rng.choice(words[k], 5)) for k in labels]})
    table.loc[3, "body"] = ""
    table.to_csv("messages.csv", index=False)
    return table


def read_rows(source):
    return pd.read_csv(source, index_col="row")


def test_help_imports_nothing_heavy():
    traced = [sys.executable, "-X", "importtime", "-m", "inlier", "fit", "--help"]
    result = subprocess.run(traced, capture_output=True, text=True, check=True)
    assert all(name in result.stdout for name in ZOO)
    assert not re.search(r"\b(numpy|pandas|pymc|sklearn|matplotlib)\b", result.stderr)


def test_nuts_finds_the_giants(run):
    result = run("fit gaussian", STARS, "--method nuts --out stars")
    assert (result.status, result.err) == (0, "")
    assert inlier.load("stars/fit.nc").converged_
    # They lie together, and so may be a population of their own.
    assert read_rows("stars/probabilities.csv").loc[GIANTS, "row_outlier_probability"].between(0.8, 0.9).all()
    assert re.search(r"row_rate +[\d.]+% +[\d.]+% to [\d.]+%\n", result.out)
    for row in GIANTS:
        assert re.search(rf"^  {row} +0\.8", result.out, re.MULTILINE)


def test_rate_is_called_approximate_after_map_and_fixed_when_fixed(run):
    assert re.search(r"row_rate .*% to .*% \(approximate\)", run("fit gaussian", STARS).out)
    fixed = run("fit gaussian", STARS, "--rate 0.2").out
    assert "Fixed at 20.0%, not learned from the data: row_rate" in fixed
    assert "Outlier rate" not in fixed


EVERY_MODEL = {
    "gaussian --ignore species --ignore sl --ignore sw --ignore pl": "row_outlier_probability",
    "gaussian --ignore species --outliers none": None,
    "mean-shift --ignore species --bandwidth 0.8": None,
    "linear --target pw --ignore species --ignore sl --ignore sw": "label_error_probability",
    "logistic --target species --label-noise confusion": "label_error_probability",
    "lda --target species --outliers labels,rows": "row_outlier_probability",
    "qda --target species --rate labels=0.05": "label_error_probability",
    "naive-bayes --target species --outliers labels,cells": "cell_outlier_probability[sw]",
}


@pytest.mark.parametrize(("command", "column"), EVERY_MODEL.items(), ids=EVERY_MODEL)
def test_predict_repeats_what_fit_kept(run, iris, command, column):
    model, flags = command.split(" ", 1)
    result = run(f"fit {model} iris.csv {flags} --out kept")
    assert (result.status, result.err) == (0, "")
    assert sorted(path.name for path in Path("kept").iterdir()) == KEPT

    iris.iloc[:, ::-1].rename(columns=str.upper).assign(note="x").to_csv("new.csv", index=False)
    predicted = read_rows(io.StringIO(run("predict kept new.csv").out))
    estimator = inlier.load("kept/fit.nc")
    expected = estimator.predict(iris[list(estimator.feature_names_in_)])
    assert predicted["prediction"].tolist() == (pytest.approx(expected) if model == "linear" else list(expected))
    if column:
        np.testing.assert_allclose(predicted[column], read_rows("kept/probabilities.csv")[column], atol=1e-3)


@pytest.mark.parametrize("model", ["bernoulli-nb", "multinomial-nb"])
def test_text(run, messages, model):
    assert run(f"fit {model} messages.csv --target kind --text body --out kept").status == 0
    assert "most_suspect_word" in read_rows("kept/probabilities.csv")
    Path("new.csv").write_text("body,id\nwin a cash prize,1\nhome for lunch,2\n")
    assert run("predict kept/fit.nc new.csv --out predicted.csv").status == 0
    predicted = read_rows("predicted.csv")
    assert predicted["prediction"].to_dict() == {2: "spam", 3: "ham"}
    assert predicted.loc[2, "probability[spam]"] > 0.9


def test_suspects_are_listed_by_spreadsheet_row_with_a_suggested_label(run, iris):
    iris.loc[[20, 30], "species"] = None
    Path("titled.csv").write_text("Irises\n\n" + iris.to_csv(index=False))
    result = run("fit lda titled.csv --target", [" Species "])
    assert re.search(r"^  9 +(1\.000|0\.9\d\d) +virginica +setosa$", result.out, re.MULTILINE)
    assert "2 unlabelled rows" in result.out
    assert "as a spreadsheet shows them" in result.out
    assert result.err == "inlier: warning: took row 3 as the header, and skipped what is above it\n"


def test_a_bad_cell_is_listed_and_idle_columns_are_named(run, iris):
    iris.loc[60, "sw"] = 9999
    iris.assign(site=1, blank=None).to_csv("iris.csv", index=False)
    report = run("fit naive-bayes iris.csv --target species --out kept").out
    assert re.search(r"^  60 +1\.000 +sw +9999$", report, re.MULTILINE)
    assert re.search(r"Columns set aside: blank \(empty\), site \(", report)
    iris.to_csv("without_them.csv", index=False)
    assert run("predict kept without_them.csv").status == 0


def test_predict_judges_only_labels_that_it_knows(run, iris):
    iris["species"] = iris["species"].map({"setosa": 1, "versicolor": 2, "virginica": 3})
    iris.to_csv("iris.csv", index=False)
    run("fit lda iris.csv --target species --out kept")
    iris.head(3).assign(species=["3", None, "unsure"]).to_csv("new.csv", index=False)
    result = run("predict kept new.csv")
    predicted = read_rows(io.StringIO(result.out))
    assert predicted["prediction"].tolist() == [1, 1, 1]
    np.testing.assert_allclose(predicted["label_error_probability"], [1, np.nan, np.nan], atol=0.03)
    assert "'unsure' in row 4" in result.err


def test_predict_knows_a_category_that_now_looks_like_a_number(run, iris):
    iris["children"] = ["0"] * 50 + ["1"] * 50 + ["3+"] * 50
    iris.to_csv("iris.csv", index=False)
    run("fit naive-bayes iris.csv --target species --kind Children=categorical --out kept")
    iris.head(3).to_csv("new.csv", index=False)
    predicted = read_rows(io.StringIO(run("predict kept new.csv").out))
    assert (predicted["cell_outlier_probability[children]"] < 0.1).all()


def test_respelled_labels_are_pointed_out(run, iris):
    iris.loc[9, "species"] = "Setosa"
    iris.to_csv("iris.csv", index=False)
    assert "'Setosa' in row 9 and 'setosa' elsewhere" in run("fit lda iris.csv --target species").err


def test_a_fit_that_did_not_converge_says_so(run):
    result = run("fit gaussian", STARS, "--method nuts --draws 10 --chains 2 --out short")
    assert "Verdict: Not converged" in result.out
    assert "did not converge" in run("predict short", STARS).err
    assert result.status == 0 and run("fit gaussian", STARS, "--require-convergence").status == 0
    assert run("fit gaussian", STARS, "--method nuts --draws 10 --chains 2 --require-convergence").status == 3


def test_a_verdict_names_flags_wherever_it_is_shown(run, monkeypatch):
    fit = inlier.Gaussian.fit

    def fit_and_advise(self, *data):
        verdict = f"Not converged: use {setting(method='nuts')}."
        fit(self, *data).idata_.attrs.update(converged=0, verdict=verdict)
        warnings.warn(f"Compare {setting(outliers=None)}.", stacklevel=2)
        return self

    monkeypatch.setattr(inlier.Gaussian, "fit", fit_and_advise)
    result = run("fit gaussian", STARS, "--out kept")
    assert "Verdict: Not converged: use --method nuts." in result.out
    assert result.err == "inlier: warning: Compare --outliers none.\n"
    assert "use --method nuts." in run("predict kept", STARS).err


MISTAKES = {
    "fit gaussian absent.csv": "absent.csv: No such file",
    "fit gaussian .": "directory",
    "fit normal iris.csv": "invalid choice: 'normal'",
    "fit lda iris.csv": "needs --target",
    "fit lda iris.csv --target specis": "no column 'specis'; did you mean 'species'",
    "fit gaussian iris.csv": "column 'species' holds text.*--ignore",
    "fit gaussian iris.csv --target species": "has no target",
    "fit lda stray.csv --target species": "(?=.*'tall')(?=.*sw)(?=.*row 12)",
    "fit naive-bayes stray.csv --target species": "(?=.*'tall')(?=.*sw)(?=.*row 12)",
    "fit linear iris.csv --target species": "species",
    "fit lda iris.csv --target sl --ignore species": "35 different numbers, not classes",
    "fit gaussian one.csv": "row",
    "fit logistic iris.csv --target species --outliers cells": "--outliers cells .* on 'labels'",
    "fit lda iris.csv --target species --process one-inlier": "coin-flip",
    "fit lda iris.csv --target species --bandwidth 2": "--bandwidth does not apply to lda",
    "fit lda iris.csv --target species --rate 10%": "--rate",
    "fit lda iris.csv --target species --rate 10": "error: --rate must be",
    "fit lda iris.csv --target species --out one.csv": "one.csv is not a folder",
    "fit logistic iris.csv --target species --max-norm -1": "error: --max-norm must be a positive number",
    "fit qda iris.csv --target species --background marginal": "error: qda does not offer --background marginal",
    "fit lda iris.csv --target species --prior flat --method nuts": "Use --method map or --prior weak",
    "check sbc gaussian --jobs 0": "error: --jobs must be",
    "check taylor gaussian --seed -1": "error: --seed must be",
    "predict absent.nc iris.csv": "absent.nc",
    "predict one.csv iris.csv": "one.csv",
}


@pytest.mark.parametrize(("command", "cause"), MISTAKES.items(), ids=MISTAKES)
def test_a_mistake_gets_one_line(run, iris, command, cause):
    stray = iris.astype({"sw": object})
    stray.loc[12, "sw"] = "tall"
    stray.to_csv("stray.csv", index=False)
    Path("one.csv").write_text("a,b\n1.5,2\n")
    result = run(command)
    assert result.status != 0
    assert result.out == ""
    assert re.fullmatch(r"inlier: error: .*\n", result.err)
    assert re.search(cause, result.err)


def test_inputs_are_never_overwritten(run):
    Path("probabilities.csv").write_bytes(STARS.read_bytes())
    assert "overwrite the input" in run("fit gaussian probabilities.csv --out .").err
    run("fit gaussian probabilities.csv --out kept")
    assert "overwrite the input" in run("predict kept probabilities.csv --out kept/../probabilities.csv").err
    assert "overwrite the input" in run("predict kept probabilities.csv --out kept/fit.nc").err
    assert Path("probabilities.csv").read_bytes() == STARS.read_bytes()


def test_a_failed_write_leaves_the_earlier_results(run, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    run("fit gaussian", STARS, "--out kept")
    before = {path: path.read_bytes() for path in Path("kept").iterdir()}
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
    assert "No space left" in run("fit gaussian", STARS, "--rate 0.4 --out kept").err
    assert {path: path.read_bytes() for path in Path("kept").iterdir()} == before


def test_users_text_stays_text(run, iris):
    iris["species"] = iris["species"].replace({"setosa": "=1+1", "virginica": "\x1b[31m[bold]red"})
    iris.rename(columns={"sl": r"$\frac$ a/b"}).to_csv("iris.csv", index=False)
    result = run("fit naive-bayes iris.csv --target species --outliers labels,cells --out kept")
    assert result.status == 0
    assert r"\x1b[31m[bold]red" in result.out
    assert read_rows("kept/probabilities.csv").loc[7, "suggested_label"] == "'=1+1"
    predicted = run("predict kept iris.csv").out
    assert read_rows(io.StringIO(predicted)).loc[2, "prediction"] == "'=1+1"
    assert "\x1b" not in result.out + predicted


def test_a_regression_takes_categories_and_gaps_and_says_what_it_did(run, iris):
    target, gappy = iris.columns[0], iris.columns[1]
    iris.loc[5, gappy], iris["bed"] = None, np.arange(len(iris)) % 3
    iris.to_csv("iris.csv", index=False)
    said = run("fit linear iris.csv --kind bed=categorical --out kept --target", [target]).out
    assert "coef[species[virginica]]" in said and "coef[bed[2]]" in said and "default model" in said
    assert "'species' (base 'setosa')" in said and f"marked: '{gappy}'" in said
    predicted = read_rows(io.StringIO(run("predict kept iris.csv").out))["prediction"]
    np.testing.assert_allclose(predicted, inlier.load("kept/fit.nc").predict(iris.drop(columns=target)), atol=1e-3)
    assert "This is the strict model." in run("fit linear iris.csv --strict --target", [target]).out

"""That report.html and `apply` agree, in headless Chromium."""

import shlex
import shutil
import warnings

import pandas as pd
import pytest
from audit_pages import noise
from decision_cases import COMBINATIONS, REPLACEMENTS, cases_audit, cases_table
from page_actions import decided, downloaded, press
from places import DATA

import inlier
from inlier.auditing.findings import findings_as_text
from inlier.cli.main import main
from inlier.printable import inert
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.slow


@pytest.fixture
def cases(request, visit, tmp_path):
    """Opens the page of the cases, and gives a judge: whether the page, and whether `apply`, takes some decisions."""
    table, path = cases_table(), tmp_path / f"table.{request.param}"
    if request.param != "frame":
        (table.to_excel if request.param == "xlsx" else table.to_parquet)(path, index=False)
        table = read_table(path)

    def applies(lines):
        lines.to_csv(decisions := tmp_path / "decisions.csv", index=False)
        if request.param != "frame":
            return main(["apply", str(path), str(decisions), "--out", str(tmp_path / "out.csv")]) == 0
        try:
            with warnings.catch_warnings(action="ignore"):
                inlier.apply(table, decisions)
        except ValueError:
            return False
        return True

    def judge_with(label):
        page = visit(audit := cases_audit(table, label))
        given = findings_as_text(audit._assessment)

        def judge(decisions, typed=None):
            lines = given.copy()
            for source, decision in decisions.items():
                (at,) = lines.index[lines["source"] == source]
                lines.loc[at, "decision"] = decision
                if typed is not None:
                    lines.loc[at, "expected"] = inert(typed)
                states = page.locator("#list").evaluate(TAKE, [int(at), decision[0], typed])
            page.locator("#list").evaluate(CLEAR)
            return states == lines["decision"].tolist(), applies(lines)

        return judge

    return judge_with


# The keys that a user would press, sent from inside the page, which is ten times as quick.
TAKE = """(list, [at, letter, typed]) => {
  const rows = () => [...list.querySelectorAll(".finding")];
  const press = (target, key) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  if (typed === null) press(rows()[at], letter);
  else press(rows()[at], "e"), press(Object.assign(list.querySelector("#expected"), { value: typed }), "Enter");
  return rows().map((row) => row.querySelector(".printed").textContent);
}"""
CLEAR = """() => { for (const step of [1, 2]) document.getElementById("undo").click(); }"""


@pytest.mark.parametrize("cases", ["frame"], indirect=True)
def test_the_page_and_apply_agree_on_which_decisions_go_together(cases):
    judge = cases("result")
    assert [decisions for decisions, valid in COMBINATIONS if judge(decisions) != (valid, valid)] == []


@pytest.mark.parametrize(
    ("cases", "label", "sources"),
    [
        ("frame", "result", [source for source in REPLACEMENTS if source != "grade"]),
        ("frame", "grade", ["grade"]),
        # The audit reads these as text, and `apply` as the file holds them.
        ("xlsx", "result", ["paid", "start"]),
        ("parquet", "result", ["paid", "start", "day"]),
    ],
    indirect=["cases"],
)
def test_the_page_and_apply_agree_on_which_replacements_fit(cases, label, sources):
    verdicts, judge = [], cases(label)
    for source in sources:
        for valid, texts in zip((True, False), REPLACEMENTS[source], strict=True):
            verdicts += [((source, text), valid, judge({source: "replace"}, text)) for text in texts]
    assert [(case, found) for case, valid, found in verdicts if found != (valid, valid)] == []


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("my book.xlsx", ["--sheet", "R&D 2024"]),
        ("old.csv", ["--encoding", "cp1252", "--separator", ";", "--decimal", "comma"]),
    ],
)
def test_the_command_that_the_page_gives_reads_the_table_as_the_audit_did(visit, tmp_path, monkeypatch, name, flags):
    monkeypatch.chdir(tmp_path)
    table = noise(60, 2).rename(columns={"x0": "Größe"})
    table.loc[5, "x1"] = 9999
    table.to_csv("old.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    with pd.ExcelWriter("my book.xlsx") as book:
        noise(9, 3).to_excel(book, sheet_name="first", index=False)
        table.to_excel(book, sheet_name="R&D 2024", index=False)
    assert main(["audit", name, *flags, "--out", "audit"]) == 0
    page = visit(tmp_path / "audit" / "report.html")
    press(page, "b", on="9999")
    downloaded(page, tmp_path)
    assert main(shlex.split(page.inner_text("#command"))[1:]) == 0
    assert pd.read_csv(next(tmp_path.glob("*.changes.csv")))[["row", "column"]].to_numpy().tolist() == [[7, "x1"]]


def test_the_unit_that_the_file_has_may_be_typed_and_no_other(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = noise(60, 2)
    table.loc[5, "x1"] = 9999
    table.assign(x1=table["x1"].map("{} kg".format)).to_csv("t.csv", index=False)
    assert main(["audit", "t.csv", "--out", "."]) == 0
    page = visit(tmp_path / "report.html")
    press(page, "e 8 Space l b Enter", on="9999")
    assert not decided(page) and "a number, in kg" in page.inner_text("#message")
    press(page, "Control+a 8 Space k g Enter")
    downloaded(page, tmp_path)
    assert main(page.inner_text("#command").split()[1:]) == 0
    assert pd.read_csv("t-corrected.csv")["x1"][5] == "8.0 kg"


def test_the_command_that_the_page_gives_applies_its_download(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "topgear.csv", tmp_path)
    assert main(["audit", "topgear.csv", "--out", "audit"]) == 0
    page = visit(tmp_path / "audit" / "report.html")
    press(page, "e 8 0 5 Enter", on="Peugeot 107")
    press(page, "Shift+B", on="Lotus Elise")
    downloaded(page, tmp_path)
    assert main(page.inner_text("#command").split()[1:]) == 0
    wanted = pd.read_csv("topgear.csv")
    wanted["Weight"], wanted["Acceleration"] = (
        wanted["Weight"].replace(210, 805),
        wanted["Acceleration"].mask(lambda x: x == 0),
    )
    pd.testing.assert_frame_equal(pd.read_csv("topgear-corrected.csv"), wanted)

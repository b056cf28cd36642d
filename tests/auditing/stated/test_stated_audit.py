"""Stated rules and vetoes in a whole audit, and in the command."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.cli.main import main


def found(audit, *names):
    return audit.findings[["row", "column", *names]].sort_values("row").to_numpy().tolist()


def test_breaches_are_certain_are_blamed_once_and_go_through_apply(orders):
    table = sound = orders()
    table = table.copy()
    table.loc[1, "age"], table.loc[2, "sex"], table.loc[3, "total"] = -4, "femal", 999.0
    table.loc[4, "id"], table.loc[5, "net"], table.loc[6, "id"] = table.loc[0, "id"], np.nan, "ab 0000"
    rules = "age >= 0\nsex in [female, male]\ntotal = net + shipping\nunique(id)\nnet not blank\nid matches 'AB-\\d{4}'"
    audit = pickle.loads(pickle.dumps(inlier.audit(table, rules=rules, random_state=0)))
    assert found(audit, "kind", "exact") == [
        [1, "age", "cell", False],
        [2, "sex", "cell", True],
        [3, "total", "cell", True],
        [4, None, "duplicate", False],
        [5, "net", "cell", True],
        [6, "id", "cell", True],
    ]
    findings = audit.findings
    assert set(zip(findings["source"], findings["probability"], strict=True)) == {("stated", 1.0)}
    assert not {"arithmetic", "format"} & set(audit.rules["source"])
    findings["decision"] = np.select([findings["exact"], findings["kind"] == "duplicate"], ["replace", "drop"], "keep")
    mended = inlier.apply(table, findings)
    assert mended.loc[[2, 3, 5, 6], ["sex", "total", "net", "id"]].to_numpy().diagonal().tolist() == [
        "female", sound.loc[3, "total"], sound.loc[5, "net"], "AB-0000"
    ]  # fmt: skip
    again = inlier.audit(mended, rules=rules, decisions=findings, random_state=0)
    assert (len(mended), len(again.findings), len(again.kept)) == (239, 0, 1)


def test_columns_that_are_otherwise_set_aside_or_have_a_role():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"key": range(30), "x": rng.normal(size=30), "constant": 1, "empty": None})
    table["copy"], table["label"] = table["x"], ["yes", "no"] * 14 + ["maybe", None]
    table["text"] = [f"a few words on row {row}" for row in range(30)]
    rules = ["key > 0", "copy < 0", "constant = 2", "empty not blank", "empty > 0", "text like '%1_'", "x > 99"]
    rules += ["label in [yes, no]", "label not blank"]
    audit = inlier.audit(table, "label", key="key", rules=rules, random_state=0)
    counts = audit.findings.query("source == 'stated'")["column"].value_counts().to_dict()
    assert counts == {"key": 1, "copy": (table.x >= 0).sum(), "text": 20, "label": 2} | dict.fromkeys(
        ["constant", "empty", "x"], 30
    )
    assert not audit.set_aside
    assert list(audit.confusion.columns) == ["no", "yes"]


@pytest.mark.parametrize("rows", [1, 4, 6])
def test_a_tiny_table(rows, tmp_path):
    table = pd.DataFrame({"a": 1, "b": 2, "c": [4] + [3] * (rows - 1)})
    audit = inlier.audit(table, rules="c = a + b")
    assert found(audit, "expected") == [[0, "c", 3]]
    audit.to_html(tmp_path / "report.html")
    assert "it breaks the rule" in (tmp_path / "report.html").read_text()


def test_a_reference_hides_no_breach_and_tells_what_determines_what(orders):
    table = orders()
    reference, batch = table.iloc[20:].drop(columns="age").assign(net=np.nan), table.iloc[:20].copy()
    batch.loc[1, "age"], batch.loc[2, "net"], batch.loc[3, "sex"] = -4, -1.0, "females"
    batch.loc[4, ["store", "town"]] = "S99", "York"
    reference.loc[[20, 21], ["store", "town"]] = "S99", "Hull"
    rules = ["age >= 0", "net >= 0", "sex in [female, females, male]", "store determines town"]
    audit = inlier.audit(batch, reference=reference, rules=rules, random_state=0)
    assert found(audit, "source") == [[1, "age", "stated"], [2, "net", "stated"], [4, "town", "stated"]]


def test_a_tied_vote_gives_no_correction():
    audit = inlier.audit(pd.DataFrame({"a": [*"xxyyy"], "b": [*"pqrrs"]}), rules="a determines b")
    assert found(audit, "exact") == [[1, "b", False], [4, "b", True]]


def test_an_estimate_does_not_break_a_rule():
    x = np.linspace(0, 20, 100).round(1)
    table = pd.DataFrame({"x": x, "y": (x + np.random.default_rng(0).normal(0, 1, 100)).round(1)})
    expected = inlier.audit(table, rules="y <= 15", random_state=0).findings["expected"]
    assert expected.isna().any()
    assert (expected.dropna() <= 15).all()


def test_an_allowed_value_is_no_misspelling_or_stand_in(orders):
    table = orders()[["sex", "age", "net"]].assign(score=[1, 2, 3, 4, 5, 6] * 40, label=["apple", "pear"] * 120)
    table.loc[0, "sex"], table.loc[[1, 2, 3], "score"], table.loc[4:7, "label"] = "femal", -999, "Apple"
    rules = ["sex in [female, femal, male]", "score in [1, 2, 3, 4, 5, 6, -999]", "label in [apple, Apple, pear]"]
    plain, told = (inlier.audit(table, "label", rules=one, random_state=0).findings for one in (None, rules))
    assert set(plain.query("source in ['spelling', 'stand-in']")["column"]) == {"sex", "score", "label"}
    assert set(told["source"]) <= {"label"}


def test_a_range_says_that_a_column_holds_numbers():
    table = pd.DataFrame({"x": [*"123456", "see note", "later", "ask"] * 3, "y": range(27)})
    assert inlier.audit(table).kinds["x"] == "category"
    assert inlier.audit(table, rules="x >= 0").kinds["x"] == "quantity"


@pytest.mark.parametrize(
    ("veto", "name", "value"),
    [
        ("never learn: store determines town", "town", "Hull"),
        ("veto total = net + shipping", "total", 60.0),
        ("never learn spelling in sex", "sex", "femal"),
        ("never learn stand-ins for age", "age", -999),
        ("never learn id is written like AB-9999 (9 for a digit)", "id", "AB-12O4"),
    ],
)
def test_a_vetoed_rule_does_not_come_back(orders, veto, name, value):
    table = orders()
    row = table.index[table["town"] != "Hull"][0]
    table.loc[row, name] = value
    plain, vetoed = (inlier.audit(table, rules=rules, random_state=0) for rules in (None, veto))
    assert plain.findings["row"].tolist() == [row]
    assert vetoed.findings.empty
    assert plain.findings["source"][0] not in set(vetoed.rules["source"])
    assert veto in vetoed.to_rules()
    assert vetoed.notes == []


def test_a_veto_that_matches_nothing_gets_a_note(orders):
    notes = inlier.audit(orders(), rules="never learn sex determines town", random_state=0).notes
    assert notes == ["No learned rule matches the line 'never learn sex determines town'."]
    assert inlier.audit(orders(rows=9), rules="# Empty").notes == ["The rules that were given state nothing."]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices = [f"{price:.2f}" for price in np.random.default_rng(0).uniform(1, 9, 40).round(1)]
    pd.DataFrame({"Größe": [-1, *range(100, 490, 10)], "price": prices}).to_csv("t.csv", index=False)
    return lambda *flags: main(["audit", "t.csv", *flags])


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_the_command_reads_a_file_however_it_was_saved(command, encoding, end, capsys):
    Path("r").write_bytes(end.join(["größe ≥ 0 ", "", "\t# Ours", r"price matches '\d\.\d\d'"]).encode(encoding))
    assert command("--rules", "r", "--max-findings", "0") == 3
    printed = capsys.readouterr()
    assert "Rules stated:\n  größe ≥ 0 (39 of 40 rows)" in printed.out
    assert "findings: 1," in printed.err


def test_the_command_refuses_a_bad_file_and_writes_nothing(command, capsys):
    for content in "price > 0\nGröße > 0".encode("cp1252"), b"price > 0\nprize > 0":
        Path("r").write_bytes(content)
        assert command("--rules", "r", "--out", "out") == 1
        assert "line 2 of" in capsys.readouterr().err.lower()
    assert not Path("out").exists()


def test_the_command_replaces_only_rules_that_are_not_the_user_s(command):
    def written():
        return sorted(path.name for path in Path("out").glob("rules*"))

    assert command("--out", "out") == command("--out", "out") == 0
    assert written() == ["rules.txt"]
    command("--out", "out", "--rules", "out/rules.txt")
    assert written() == ["rules.1.txt", "rules.txt"]
    Path("out/rules.txt").write_text(edited := Path("out/rules.txt").read_text() + "price > 0\n")
    command("--out", "out")
    assert (written(), Path("out/rules.txt").read_text()) == (["rules.1.txt", "rules.txt"], edited)

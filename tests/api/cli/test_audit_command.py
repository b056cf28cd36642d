"""The `inlier audit` command."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from audit_pages import Page, noise, planted
from places import DATA

from inlier.cli import audit_output
from inlier.cli.main import main

TOP_GEAR = DATA / "topgear.csv"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["audit", *map(str, words)]), *capsys.readouterr())


@pytest.fixture
def small_csv(tmp_path):
    noise(30, 2).to_csv(tmp_path / "small.csv", index=False)
    return tmp_path / "small.csv"


def read_findings(folder):
    with open(Path(folder, "findings.csv"), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    values = ["=1+1", "+44", "-2+3", "@SUM(A1)", -999.0, -1.5e-7]
    table = pd.DataFrame({"=name": pd.Series(values, dtype=object)})
    audit_output.write_findings(planted(table, [(slice(None), "=name", -3.25, 0.75)]), tmp_path / "findings.csv")
    lines = read_findings(tmp_path)[1:]
    assert [line[3] for line in lines] == ["'=1+1", "'+44", "'-2+3", "'@SUM(A1)", "-999", "-1.5e-07"]
    assert lines[0][:6] == ["cell", "0", "'=name", "'=1+1", "-3.25", "0.75"]


def test_the_command_finds_the_210_kg_car(run):
    before = TOP_GEAR.read_bytes()
    status, out, err = run(TOP_GEAR, "--out", "results/topgear")
    assert (status, err) == (0, "")
    assert re.search(r"^  cell +200 +Weight +210 ", out, re.MULTILINE) and "Type (free text)" in out
    header, *lines = read_findings("results/topgear")
    assert header[:6] == ["kind", "row", "column", "value", "expected", "probability"]
    (car,) = (line for line in lines if line[1] == "200")
    assert car[:4] == ["cell", "200", "Weight", "210"] and 600 < float(car[4]) < 1200 and float(car[5]) > 0.8
    page = Page(Path("results/topgear/report.html").read_text(encoding="utf-8"))
    assert any(row.startswith("200 Peugeot 107 ") and "210 → " in row for row in page.rows)
    assert "as a spreadsheet shows them" in page.text
    assert TOP_GEAR.read_bytes() == before


def test_the_command_counts_rows_as_a_spreadsheet_and_keeps_labels_as_written(run):
    table = noise(120, 3).assign(Class=["007", "010"] * 60, skipped=np.arange(120) % 7)
    table.loc[1::2, ["x0", "x1", "x2"]] += 40
    table.loc[20::14, "Class"], table.loc[7::14, "Class"] = "010", "007"
    table = table.round(1).astype(object)
    table.loc[30, "x1"] = "=oops"
    Path("in.csv").write_text("Survey\n\n" + table.to_csv(index=False, sep=";"))
    status, out, _ = run("in.csv", "--label", "class", "--ignore", "Skipped", "--out", ".")
    assert status == 0 and "skipped (ignored, as asked)" in out
    lines = read_findings(".")
    assert ["label", "24", "Class", "010", "007"] in [line[:5] for line in lines]
    assert ["cell", "34", "x1", "'=oops"] in [line[:4] for line in lines]


def test_without_out_nothing_is_written(run, small_csv):
    status, out, _ = run(small_csv)
    assert status == 0 and "Add --out DIR" in out
    assert list(small_csv.parent.iterdir()) == [small_csv]


def test_a_failed_write_leaves_the_earlier_files(run, small_csv, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(audit_output, "write_findings", full_disk)
    Path("kept").mkdir()
    Path("kept/report.html").write_text("earlier")
    assert run(small_csv, "--out", "kept")[0] == 1
    assert {file.name: file.read_text() for file in Path("kept").iterdir()} == {"report.html": "earlier"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.csv", "No such file"),
        ("findings.csv --out .", "would overwrite the input"),
        ("findings.csv --label x9", "there is no column"),
        ("findings.csv --label x0 --ignore x0", "cannot be the label and also ignored"),
        ("findings.csv --ignore x0 --ignore x1", "No column is left"),
    ],
)
def test_errors_are_one_line(run, small_csv, words, message):
    before = small_csv.rename("findings.csv").read_bytes()
    status, out, err = run(*words.split())
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err
    assert Path("findings.csv").read_bytes() == before

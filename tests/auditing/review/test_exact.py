"""Whether a suggestion is exact, on its way through files, decisions and displays."""

import numpy as np
import pandas as pd
import pytest
from places import SAVED

import inlier
from inlier.cli.main import main


@pytest.fixture(scope="module")
def orders():
    """Row 7's total has a correction, and row 3's weight only an estimate."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"net": np.arange(200) * 37 % 71 + 20.25, "ship": np.arange(200) * 11 % 13 + 3.5})
    table = table.assign(total=table["net"] + table["ship"], weight=rng.uniform(60, 80, 200).round(1))
    table.loc[7, "total"], table.loc[3, "weight"] = 61.5, -999
    return table


@pytest.fixture(scope="module")
def audit(orders):
    return inlier.audit(orders, random_state=0)


def exact(findings):
    return dict(zip(findings["column"], findings["exact"], strict=True))


@pytest.mark.parametrize("saved", ["as written", "in capitals", "as numbers", "workbook", "without the column"])
def test_a_carried_decision_keeps_it(orders, audit, tmp_path, saved):
    findings = audit.findings.assign(decision="keep")
    assert exact(findings) == {"total": True, "weight": False}
    words = {"in capitals": {True: "TRUE", False: "FALSE"}, "as numbers": {True: 1, False: 0}}
    findings["exact"] = findings["exact"].map(words.get(saved, bool))
    if saved == "workbook":
        findings.to_excel(path := tmp_path / "findings.xlsx", index=False)
    else:
        findings.drop(columns=["exact"] if "without" in saved else []).to_csv(path := tmp_path / "f.csv", index=False)
    assert exact(inlier.audit(orders.iloc[10:], decisions=path, random_state=0).carried) == exact(audit.findings)


def test_the_reviewers_own_value_is_no_estimate(orders, audit):
    findings = audit.findings
    assert not exact(inlier.audit(orders, decisions=findings, random_state=0).findings)["weight"]
    findings.loc[findings["column"] == "weight", "expected"] = 61.25
    assert exact(inlier.audit(orders, decisions=findings, random_state=0).findings)["weight"]


def test_the_terminal_the_file_and_the_notebook_show_it(orders, audit, tmp_path, capsys):
    orders.to_csv(tmp_path / "in.csv", index=False)
    assert main(["audit", str(tmp_path / "in.csv"), "--out", str(tmp_path)]) == 0
    assert exact(pd.read_csv(tmp_path / "findings.csv")) == {"total": True, "weight": False}
    for lines in capsys.readouterr().out.split("\n  cell"), audit._repr_html_().split("<tr>"):
        (total,), (weight,) = ([line for line in lines[-2:] if value in line] for value in ("61.5", "-999"))
        assert "exact" in total and "estimate" not in total and "estimate" in weight


def test_a_frozen_findings_file_still_applies_and_is_carried():
    table, path = pd.read_csv(SAVED / "format_3" / "orders.csv"), SAVED / "format_3" / "orders_findings.csv"
    clean = inlier.apply(table, path)
    assert clean.loc[7, "total"] == 81.75 and clean.loc[3, "weight"] == -999
    assert exact(inlier.audit(table.iloc[10:], decisions=path, random_state=0).carried) == {"weight": False}

"""From one audit to the next: what was fixed is gone, and what was kept is silent."""

import json

import numpy as np
import pandas as pd
import pytest
from decided import decided as decided_lines
from record_tables import flagged_cells, invoices

import inlier
from inlier.cli.main import main

FAULTS = {(5, "total"), (5, "town"), (40, "total"), (90, "town")}


@pytest.fixture
def table():
    table = invoices(0, 300)
    table.loc[[5, 40], "total"] += 70
    table.loc[[5, 90], "town"] = np.where(table.loc[[5, 90], "town"] == "Exeter", "Dundee", "Exeter")
    return pd.concat([table, table.loc[[20]]], ignore_index=True)


def decide(findings, decisions):
    places = zip(findings["row"], findings["column"].fillna(""), strict=True)
    return findings.assign(decision=[decisions.get(place, "") for place in places])


def audit(table, **options):
    return inlier.audit(table, random_state=0, **options)


@pytest.mark.parametrize("key", [None, "invoice"])
def test_the_loop_ends_in_silence_and_stays_there(table, key):
    first = audit(table, key=key)
    assert flagged_cells(first) == FAULTS
    choices = {(5, "total"): "replace", (5, "town"): "keep", (40, "total"): "keep", (90, "town"): "blank"}
    decided = decide(first.findings, choices | {(300, ""): "drop"})
    corrected = inlier.apply(table, decided).sample(frac=1, random_state=0, ignore_index=True)
    assert len(audit(corrected, key=key).findings) == 2
    second = audit(corrected, key=key, decisions=decided)
    assert second.findings.empty and second.counts["flagged"].sum() == 0
    assert list(second.carried["decision"]) == ["keep", "keep"]
    elsewhere = audit(invoices(1, 100), key=key, decisions=second.findings)
    assert audit(corrected, key=key, decisions=elsewhere.findings).findings.empty


@pytest.mark.parametrize(("key", "unsure"), [(None, {(90, "town")}), ("invoice", set())])
def test_a_kept_cell_is_raised_again_if_it_changes_or_its_record_is_not_sure(table, key, unsure):
    kept = audit(table, key=key).findings.assign(decision="keep")
    table.loc[40, "total"] += 1
    table.loc[90, "shipped"] = table.loc[90, "ordered"]
    assert flagged_cells(audit(table, key=key, decisions=kept)) == {(40, "total")} | unsure


def test_a_kept_row_keeps_its_cells(table):
    kept = decided_lines(table, (40, None, "keep"))
    assert flagged_cells(audit(table, decisions=kept)) == FAULTS - {(40, "total")}


def test_a_decision_that_was_not_applied_waits_with_its_edited_value(table):
    decided = decide(audit(table).findings, {(40, "total"): "replace"})
    decided.loc[decided["decision"] == "replace", "expected"] = 123.0
    again = audit(table, decisions=decided).findings
    assert inlier.apply(table, again).loc[40, "total"] == 123.0 and (again["decision"] != "").sum() == 1


def test_a_kept_new_category_is_silent_in_the_next_batch():
    table = invoices(0, 500).assign(paid_by=["card", "cash"] * 200 + ["card", "voucher"] * 50)
    reference, first, second = table[:400], table[400:450], table[450:]
    kept = audit(first, reference=reference).findings.assign(decision="keep")
    assert list(kept["value"]) == ["voucher"]
    assert audit(second, reference=reference, decisions=kept).findings.empty
    assert len(audit(second.replace("voucher", "cheque"), reference=reference, decisions=kept).findings) == 1


class TestCommand:
    @pytest.fixture(autouse=True)
    def _audited(self, table, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        table.to_csv("table.csv", index=False)
        assert main(["audit", "table.csv", "--out", "out"]) == 0
        self.path = tmp_path / "out" / "findings.csv"

    def decide(self, decisions):
        decide(pd.read_csv(self.path), decisions).to_csv(self.path, index=False, sep=";", decimal=",")

    def test_findings_over_the_limit_exit_with_3(self):
        summary = json.loads(self.path.with_name("summary.json").read_text())
        assert summary["findings"] == 5 and summary["counts"]["cell"]["flagged"] == 4
        assert any("total" in rule["rule"] for rule in summary["rules"])
        assert [main(["audit", "table.csv", "--max-findings", most]) for most in "45"] == [3, 0]

    def test_decisions_outlive_the_file_that_held_them(self, capsys):
        self.decide({(42, "total"): "keep", (7, "total"): "replace", (7, "town"): "blank", (302, ""): "drop"})
        written = self.path.read_bytes()
        assert main(["apply", "table.csv", str(self.path), "--out", "fixed.csv"]) == 0
        for _ in range(2):
            assert main(["audit", "fixed.csv", "--out", "out", "--max-findings", "1"]) == 0
            lines = pd.read_csv(self.path).fillna("")
            assert lines[["row", "decision"]].to_numpy().tolist() == [[92, ""], [42, "keep"]]
        assert [path.read_bytes() for path in self.path.parent.glob("findings.*.csv")] == [written]
        assert main(["audit", "fixed.csv", "--decisions", "out/findings.1.csv", "--max-findings", "1"]) == 0

    def test_a_file_with_a_mistyped_decision_is_not_overwritten(self, capsys):
        self.decide({(42, "total"): "kepe"})
        written = self.path.read_bytes()
        assert main(["audit", "table.csv", "--out", "out"]) == 1
        assert "'kepe' is no decision" in capsys.readouterr().err and self.path.read_bytes() == written

    def test_a_batch_in_other_units_is_converted_from_file_to_file(self):
        batch = invoices(0, 300).head(40)
        invoices(0, 300)[40:].to_csv("table.csv", index=False)
        batch.assign(postage=(batch["postage"] * 100).round().astype(int)).to_csv("batch.csv", index=False)
        assert main(["audit", "batch.csv", "--reference", "table.csv", "--out", "out"]) == 0
        assert pd.read_csv(self.path)["expected"].tolist() == ["÷100"]
        pd.read_csv(self.path).assign(decision="replace").to_csv(self.path, index=False)
        assert main(["apply", "batch.csv", str(self.path), "--out", "fixed.csv"]) == 0
        pd.testing.assert_frame_equal(pd.read_csv("fixed.csv"), batch, check_dtype=False)

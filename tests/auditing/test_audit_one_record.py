"""A decision is about one record, and no audit into the same folder loses or revives a reviewer's work."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from decided import decided

import inlier
from inlier.cli import audit as command
from inlier.cli.main import main

ZEROS = [2, 3, 4, 50, 120]


def patients(seed=0, rows=200):
    """As in the Pima table, an insulin of 0 stands for unknown, and the same rows of any two such tables have one."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"glucose": rng.normal(120, 9, rows), "insulin": rng.normal(150, 9, rows)}).round(1)
    table.loc[ZEROS, "insulin"] = 0
    return table


def audit(table, **options):
    return inlier.audit(table, random_state=0, **options)


def rows(findings):
    return sorted(findings["row"])


def test_a_keep_does_not_pass_to_the_row_that_moves_up():
    table = patients()
    decisions = decided(table, (2, "insulin", "drop"), (3, "insulin", "keep"))
    again = audit(inlier.apply(table, decisions).reset_index(drop=True), decisions=decisions)
    assert rows(again.findings) == [3, 49, 119] and rows(again.kept) == rows(again.carried) == [2]


def test_a_keep_hides_nothing_in_another_table_and_is_still_known_in_its_own():
    other = audit(patients(1), decisions=audit(patients()).findings.assign(decision="keep"))
    assert rows(other.findings) == ZEROS and other.kept.empty
    assert rows(audit(patients(), decisions=other.findings).kept) == ZEROS


def test_a_keep_follows_the_corrections_of_its_row_and_no_other_change():
    table = patients()
    lines = [(at, "insulin", "keep") for at in (2, 3, 4)]
    decisions = decided(
        table, *lines, (2, "glucose", "replace", "118"), (3, "glucose", "blank"), (4, "glucose", "blank")
    )
    corrected = inlier.apply(table, decisions)
    corrected.loc[4, "glucose"] = 121.5
    assert rows(audit(corrected, decisions=decisions).kept) == [2, 3]


def test_a_key_that_names_two_rows_vouches_for_neither():
    table = patients().assign(id=[f"P{number:03}" for number in range(200)])
    decisions = decided(table, (2, "insulin", "keep"), (50, "insulin", "keep"), key="id")
    table.loc[3, "id"] = "P002"
    table.loc[[2, 50], "glucose"] += 1
    assert rows(audit(table, key="id", decisions=decisions).kept) == [50]


def test_of_equal_rows_each_decision_serves_one():
    table = patients()
    table.loc[[3, 4]] = table.loc[2].to_numpy()
    decisions = decided(table, (2, "insulin", "drop"), (4, "insulin", "keep"))
    again = audit(inlier.apply(table, decisions), decisions=decisions)
    assert rows(again.findings.query("kind == 'cell'")) == [3, 50, 120] and rows(again.kept) == [4]
    assert set(again.findings["decision"]) == {""}


@pytest.mark.parametrize("key", ["id", "day"])
@pytest.mark.parametrize("grows", [True, False])
def test_a_row_that_shows_how_to_read_a_column_changes_no_other_row(key, grows):
    days = [f"{day:02}/02/2024" for day in range(1, 14)]
    longer = pd.DataFrame({"id": range(13), "day": days, "sum": ["1,234"] * 12 + ["1,5"], "x": 1.0})
    longer = longer.assign(paid=[*days[:12], "01/02/2024"])
    audited, later = (longer[:12], longer) if grows else (longer, longer[:12])
    decisions = decided(audited, (4, "x", "replace", 2), (6, "day", "blank"), key=key)
    corrected = inlier.apply(later[::-1].reset_index(drop=True), decisions).set_index("id")
    assert corrected.index[corrected["x"] == 2].tolist() == [4] and corrected["day"].isna().tolist().count(True) == 1
    assert pd.isna(corrected.loc[6, "day"])


def test_a_date_does_not_pass_for_the_one_with_day_and_month_swapped():
    audited = pd.DataFrame({"day": ["01/02/2024", "02/01/2024"], "x": 1.0})
    later = pd.DataFrame({"day": ["02/01/2024", "13/02/2024", "01/02/2024"], "x": 1.0})
    assert inlier.apply(later, decided(audited, (0, "x", "replace", 2), key="day"))["x"].tolist() == [1, 1, 2]


class TestFolder:
    path = Path("out/findings.csv")

    @pytest.fixture(autouse=True)
    def _audited(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        self.run(patients())

    def run(self, table, *flags):
        table.to_csv("table.csv", index=False)
        assert main(["audit", "table.csv", "--out", "out", *flags]) == 0
        return self.read()

    def read(self):
        return pd.read_csv(self.path, dtype=str, keep_default_na=False).astype({"row": int}).set_index("row")

    def edit(self, row, path=path, **cells):
        lines = self.read()
        lines.loc[row, list(cells)] = list(cells.values())
        lines.to_csv(path)

    def copies(self):
        return [path.read_bytes() for path in sorted(Path("out").glob("findings.*.csv"))]

    def test_another_table_gets_all_its_findings_and_what_was_kept_is_listed(self, capsys):
        self.edit(52, decision="keep", note="asked the ward")
        self.edit(122, decision="blank")
        written = self.path.read_bytes()
        lines = self.run(patients(1))
        assert sorted(lines.index[lines["decision"] == ""] - 2) == ZEROS and self.copies() == [written]
        assert "Kept earlier" not in capsys.readouterr().out
        assert self.run(patients(), "--show-kept").loc[52, ["decision", "note"]].tolist() == ["keep", "asked the ward"]
        listed = capsys.readouterr().out.split("not raised again: 1 finding.")[1].splitlines()[2]
        assert listed.split()[:4] == ["cell", "52", "insulin", "0"]
        assert json.loads(Path("out/summary.json").read_text())["kept"] == 1

    def test_an_added_column_and_an_edit_stay_while_the_other_suggestions_are_new(self):
        self.edit(52, expected="800", position="=ask Zoë")
        table = patients()
        table.loc[table["insulin"] > 0, "insulin"] += 20
        for _ in range(2):
            lines = self.run(table)
            assert lines.loc[52, ["expected", "position", "decision"]].tolist() == ["800", "'=ask Zoë", ""]
            assert lines["expected"].drop(52).astype(float).between(160, 180).all()
        assert not self.copies()

    def test_an_edit_stays_in_a_folder_without_its_summary(self):
        self.edit(52, expected="800")
        Path("out/summary.json").unlink()
        assert self.run(patients()).loc[52, "expected"] == "800" and not self.copies()

    @pytest.mark.parametrize("decision", ["keep", "blank"])
    def test_a_cleared_decision_does_not_return(self, decision):
        self.edit(52, decision=decision)
        self.run(patients())
        self.edit(52, "decisions.csv", decision="")
        for flags in (["--decisions", "decisions.csv"], []):
            assert set(self.run(patients(), *flags)["decision"]) == {""}

    def test_an_older_file_clears_nothing(self):
        self.edit(122, "accepted.csv", decision="keep")
        os.utime("accepted.csv", (0, 0))
        self.edit(52, decision="blank")
        for _ in range(2):
            lines = self.run(patients(), "--decisions", "accepted.csv")
            assert lines.loc[[52, 122], "decision"].tolist() == ["blank", "keep"] and len(lines) == 5

    def test_a_decision_waits_while_its_finding_is_not_raised(self):
        self.edit(52, decision="replace", expected="140", note="from the chart")
        moved = patients()[::-1]
        assert self.run(moved, "--kind", "insulin=text").index.tolist() == [151]
        lines = self.run(moved)
        assert lines.loc[151, ["decision", "expected", "note"]].tolist() == ["replace", "140", "from the chart"]

    @pytest.mark.parametrize("work", [{"note": "ask"}, {"expected": "800"}])
    def test_work_on_a_row_that_has_gone_is_copied(self, work):
        self.edit(52, **work)
        written = self.path.read_bytes()
        self.run(patients().drop(50))
        assert self.copies() == [written]

    def test_a_file_that_nobody_touched_is_not_copied(self):
        self.run(patients(1))
        assert not self.copies()

    def test_what_is_saved_while_the_audit_runs_is_copied(self, monkeypatch):
        judge = command._audit
        monkeypatch.setattr(command, "_audit", lambda *given: self.edit(52, decision="blank") or judge(*given))
        self.run(patients())
        assert [b"blank" in copy for copy in self.copies()] == [True]

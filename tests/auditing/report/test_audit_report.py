"""What an audit hands to its reader: the page, and the notebook summary."""

import base64
import hashlib
import json
import re

import numpy as np
import pandas as pd
import pytest
from audit_pages import Page, amended, every_kind, noise, planted, planted_labels

import inlier
from inlier.auditing.assessment import Cause
from inlier.auditing.core.ledger import ListedRule
from inlier.auditing.report import review
from inlier.auditing.report.wording import apply_command

MARKUP = '"><script>alert(1)</script><img src=x>'


@pytest.fixture
def page_of(tmp_path):
    def page_of(audit):
        audit.to_html(tmp_path / "page.html")
        return Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    return page_of


def test_a_finding_in_a_wide_table_is_shown_with_its_name_and_the_related_column(page_of):
    table = noise(300, 60).assign(who=[f"person {row}" for row in range(300)]).rename(index="r{}".format)
    table["x55"] = (table["x41"] + 100).round(1)
    table.loc["r7", ["x41", "x55"]] = 5000, 151.5
    audit = planted(table, [(7, "x41", 51.5, 0.97)], set_aside={"who": "an ID or a name: most values differ"})
    page = page_of(amended(audit, kinds={"who": "identifier"}))
    assert page.rows[1].startswith("r7 person 7 x41 5000 → 51.5 estimate x55: 151.5 ") and page.rows[1].endswith(" 97%")
    assert page.marked == ["5000"]
    assert "named by the table's index" in page.text and "spreadsheet" not in page.text
    assert "who an ID or a name" in page.text and "leaves out the 20 least suspect columns" in page.text


def test_rows_with_one_index_are_told_apart(page_of):
    table = pd.DataFrame({"a": [1, 2, 99, 4, 5], "b": [10, 20, 30, 40, 50]}, pd.MultiIndex.from_tuples([("s", 1)] * 5))
    assert page_of(planted(table, [(2, "a", 3, 0.8)])).rows[1] == "s, 1 a 99 → 3 estimate b: 30 80%"


def test_a_junk_row_is_shown_with_its_strangest_cells(page_of):
    table = noise(200, 30)
    table.loc[9, "x28"] = 777
    page = page_of(planted(table, junk=[9]))
    assert page.rows[1].startswith("9 junk row x28: 777 ")


def test_a_stand_in_does_not_bury_the_other_findings(page_of):
    table = noise(1000, 3)
    table.loc[:399, "x0"], table.loc[900, "x0"], table.loc[901, "x1"] = 0, 512, 613
    audit = planted(table, [(slice(400), "x0", 50, 0.99), (900, "x0", 50, 0.6), (901, "x1", 50, 0.55)])
    audit = amended(audit, causes={("cell", "x0", row): Cause("stand-in", "") for row in range(400)})
    page = page_of(audit)
    assert page.marked == ["0"] * 198 + ["512", "613"] and "These are 200 of the 402" in page.text
    assert "cell 901 x1 613 50 estimate 55%" in Page(audit._repr_html_()).rows


def test_the_map_and_the_confusion_matrix_put_errors_where_they_are(page_of):
    true = np.repeat(np.array(["cat", "dog"], object), 50)
    table = noise(100, 1).assign(pet=np.where(np.arange(100) < 10, "dog", true))
    page = page_of(planted(table, [(73, "x0", 50, 0.9)], labels=planted_labels(table["pet"], true)))
    painted = [re.findall(r"M(\d+)", value) for name, value in page.attributes if name == "d"]
    assert painted == [list(map(str, range(10))), ["73"]]
    assert page.rows[-3:] == ["True class cat dog", "cat 80% 20%", "dog · >99%"]


def test_markup_stays_text_and_nothing_is_fetched(page_of):
    cell, column, label, kind, index, aside, note = (f"{place}{MARKUP}" for place in "CNLKIAO")
    table = pd.DataFrame({column: [cell, *"aaaa"], label: [kind, *"bbbb"], aside: f"T{MARKUP}"}, [index, *"wxyz"])
    labels = planted_labels(table[label], np.array([*"bbbbb"], object))
    audit = planted(table, [(0, column, f"E{MARKUP}", 0.9)], [0], labels, {aside: "free text"}, [note])
    audit = amended(audit, causes={("cell", column, 0): Cause(MARKUP, f"R{MARKUP}")})
    for page in page_of(audit), Page(audit._repr_html_()):
        assert not page.tags & {"img", "link", "iframe"} and "alert(1)" not in "".join(page.raw["script"])
        assert not any(name.startswith("on") for name, _ in page.attributes)
        assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
        assert all(f"{place}{MARKUP}" in page.text for place in "CNLKIAOER")


def test_the_notebook_summary_leaves_the_theme_alone():
    html = planted(noise(20, 2), [(3, "x1", 50, 0.9)])._repr_html_()
    assert not Page(html).tags & {"style", "html", "body"}
    assert set(re.findall(r"color:(\w+)", html)) == {"inherit"}


def test_the_policy_allows_the_one_script_by_its_hash(page_of):
    page = page_of(every_kind())
    (script,) = page.raw["script"]
    (policy,) = (value for name, value in page.attributes if name == "content" and "script-src" in value)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert policy.startswith("default-src 'none';") and f"script-src 'sha256-{digest}';" in policy


def test_the_page_lists_the_rules_and_the_kinds_of_column(page_of):
    rules = [ListedRule("arithmetic", f"rule {number}{MARKUP}", 1200, 1200 - number) for number in range(20)]
    page = page_of(amended(every_kind(), rules=rules))
    assert f"rule 19{MARKUP} arithmetic 1,181 of 1,200 19" in page.rows
    assert "quantity (a measured number) x0, x1 count (a whole number of things) x2" in page.text


def test_a_duplicate_is_shown_with_the_row_that_it_repeats(page_of):
    audit = every_kind()
    page, first = page_of(audit), audit._assessment.table.loc[10, "x2"]
    (row,) = (row for row in page.rows if "duplicate" in row)
    assert row.startswith("20 Zoë 10 duplicate row 10 has the same id x2: 61.5 ")
    assert f"Repeats row 10 Zoë 10 — x2: {first:g} " in row
    assert [value for name, value in page.attributes if name == "d"][-1].startswith("M20 ")
    assert "duplicate 20 80% row 10 has the same id" in Page(audit._repr_html_()).rows


def test_whole_columns_and_earlier_decisions_are_shown(page_of):
    audit = every_kind()
    page, summary = page_of(audit), Page(audit._repr_html_())
    assert page.rows[1] == "all x2 (changed column) → ×1,000 exact the reference is in grams >99%"
    assert "column x2 ×1,000 exact >99% the reference is in grams" in summary.rows
    assert any("-9 → 44.5" in row and row.endswith("replace") for row in page.rows)
    for text in page.text, summary.text:
        assert "not raised again: 2 findings" in text and "against a reference of 1,200 rows" in text


def test_a_long_text_is_shown_beside_its_label_and_does_not_name_the_row(page_of):
    table = pd.DataFrame({"words": [f"{'very ' * 20}good {row}" for row in range(6)], "mood": [*"aaabbb"]})
    labels = planted_labels(table["mood"], np.array([*"baabbb"], object))
    page = page_of(amended(planted(table, labels=labels, set_aside={"words": "free text"}), kinds={"words": "text"}))
    assert page.rows[1] == f"0 mood (wrong label) a → b estimate words: {table['words'][0]} 90%"


@pytest.mark.parametrize(
    ("source", "causes"), [("stand-in", "aabc"), ("spelling", "aabc"), ("units", "abac"), ("row", "aaac")]
)
def test_a_cause_is_a_column_and_a_source_and_sometimes_a_value_or_a_conversion(page_of, source, causes):
    table = pd.DataFrame({"a": [0, 0, 9, 5], "b": [5, 5, 5, 0]})
    reasons = {("a", 0): "×1,000", ("a", 1): "÷1,000", ("a", 2): "×1,000", ("b", 3): "×1,000"}
    audit = planted(table, [(slice(3), "a", 5, 0.9), (3, "b", 5, 0.9)])
    audit = amended(audit, causes={("cell", *at): Cause(source, f"after {why}") for at, why in reasons.items()})
    data = json.loads(*page_of(audit).raw["template"])
    found = [finding[data["fields"].index("cause")] for finding in data["findings"]]
    assert found == pd.factorize(np.array([*causes]))[0].tolist()


def test_a_large_audit_keeps_to_its_limits_and_says_what_it_leaves_out(page_of, monkeypatch):
    monkeypatch.setattr(review, "MOST_LISTED", 300)
    monkeypatch.setattr(review, "RECORD_CHARACTERS", 20_000)
    rows = np.arange(3000)
    table = noise(len(rows), 45).assign(kind=np.where(rows % 7, rows, rows + 1) % 100)
    cells = [(slice(place, None, 100), name, 50, 0.9) for place, name in enumerate(table.columns[:-1])]
    page = page_of(planted(table, cells, rows[::90], planted_labels(table["kind"], rows % 100)))
    data = json.loads(*page.raw["template"])
    assert len(data["findings"]) == 300 and 15_000 < len(json.dumps(data["records"], separators=",:")) < 21_000
    for admission in ["lists 300 of the 1,813", "the whole records of", "covers 10 rows", "Of the 100 classes"]:
        assert admission in page.text


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("cars.tsv", "inlier apply cars.tsv decisions.csv --out cars-corrected.csv"),
        ("my cars.xlsx", 'inlier apply "my cars.xlsx" decisions.csv --out "my cars-corrected.xlsx"'),
        ("$(cars).csv", ""),
    ],
)
def test_the_next_command_can_be_pasted(source, command):
    assert apply_command(source) == command


def test_the_page_does_not_spell_out_the_categories_of_unflagged_rows(tmp_path):
    table = noise(21, 1).assign(patient=["Adx", *["Ada", "Grace"] * 10])
    planted(table, [(0, "patient", "Ada", 0.9)]).to_html(tmp_path / "page.html")
    assert "grace" not in (tmp_path / "page.html").read_text("utf-8").lower()


def test_a_class_that_only_the_reference_has_can_be_applied_if_the_audit_suggests_it():
    table = noise(2, 1).assign(pet="cat")
    audit = planted(table, labels=planted_labels(table["pet"], np.array(["dog", "cat"], object)))
    causes = {("label", "pet", 0): Cause("label", "rows like this one are labelled dog, not cat")}
    findings = amended(audit, causes=causes).findings.assign(decision="replace")
    assert inlier.apply(table, findings)["pet"].tolist() == ["dog", "cat"]
    with pytest.raises(ValueError, match="'dogg' is none of the classes"):
        inlier.apply(table, findings.assign(expected="dogg"))


def test_a_clean_table_gets_a_page_with_the_limits(page_of):
    page = page_of(planted(noise(50, 2)))
    assert "Nothing is flagged" in page.text and "Duplicates" in page.text and "chance only" in page.text
    assert not page.marked and "Confusion" not in page.text


def test_a_page_on_labels_alone_counts_no_cells_or_rows(page_of):
    true = np.arange(400) % 2
    given = np.where(np.arange(400) < 12, 1 - true, true)
    page = page_of(inlier.audit_labels(np.array(["no", "yes"])[given], 0.02 + 0.96 * np.eye(2)[true], random_state=0))
    assert (
        any(row.startswith("0 label (wrong label) yes → no") for row in page.rows) and "Confusion matrix" in page.text
    )
    assert "Bad cells" not in page.text and "Junk rows" not in page.text


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"there is no folder .*absent"):
        planted(noise(9, 1)).to_html(tmp_path / "absent" / "page.html")

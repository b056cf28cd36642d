"""What an audit hands to its reader: the page, and the notebook summary."""

import re

import numpy as np
import pandas as pd
import pytest
from audit_pages import Page, noise, planted, planted_labels

import inlier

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
    page = page_of(planted(table, [(7, "x41", 51.5, 0.97)], set_aside={"who": "an ID or a name: most values differ"}))
    assert page.rows[0].startswith("Index who x41 → expected Probability x55 ")
    assert page.rows[1].startswith("r7 person 7 5000 → 51.5 97% 151.5 ")
    assert page.marked == ["5000"]
    assert "named by the table's index" in page.text and "spreadsheet" not in page.text
    assert "who an ID or a name" in page.text and "leaves out the 20 least suspect columns" in page.text


def test_rows_with_one_index_are_told_apart(page_of):
    table = pd.DataFrame({"a": [1, 2, 99, 4, 5], "b": [10, 20, 30, 40, 50]}, pd.MultiIndex.from_tuples([("s", 1)] * 5))
    assert page_of(planted(table, [(2, "a", 3, 0.8)])).rows[1] == "s, 1 99 → 3 80% 30"


def test_a_junk_row_is_shown_with_its_strangest_cells(page_of):
    table = noise(200, 30)
    table.loc[9, "x28"] = 777
    page = page_of(planted(table, junk=[9]))
    assert "1 junk row" in page.text and "777" in page.rows[1]


def test_a_stand_in_does_not_bury_the_other_findings(page_of):
    table = noise(1000, 3)
    table.loc[:399, "x0"], table.loc[900, "x0"], table.loc[901, "x1"] = 0, 512, 613
    audit = planted(table, [(slice(400), "x0", 50, 0.99), (900, "x0", 50, 0.6), (901, "x1", 50, 0.55)])
    page = page_of(audit)
    assert page.marked == ["0"] * 5 + ["512", "613"]
    assert "the value is 0 in 400 of them" in page.text and "lists 6 of the 401" in page.text
    assert "cell 901 x1 613 50 55%" in Page(audit._repr_html_()).rows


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
    for page in page_of(audit), Page(audit._repr_html_()):
        assert not page.tags & {"script", "img", "link", "iframe"}
        assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
        assert all(f"{place}{MARKUP}" in page.text for place in "CNLKIAOE")


def test_the_notebook_summary_leaves_the_theme_alone():
    html = planted(noise(20, 2), [(3, "x1", 50, 0.9)])._repr_html_()
    assert not Page(html).tags & {"style", "html", "body"}
    assert set(re.findall(r"color:(\w+)", html)) == {"inherit"}


def test_a_large_audit_makes_a_small_page_that_says_what_it_leaves_out(page_of, tmp_path):
    rows = np.arange(100_000)
    table = noise(len(rows), 45).assign(kind=np.where(rows % 7, rows, rows + 1) % 100)
    cells = [(slice(place, None, 50), name, 50, 0.9) for place, name in enumerate(table.columns[:-1])]
    page = page_of(planted(table, cells, rows[::90], planted_labels(table["kind"], rows % 100)))
    assert (tmp_path / "page.html").stat().st_size < 1_500_000
    for admission in ["200 of the 14,286", "15 more columns", "covers 334 rows", "Of the 100 classes"]:
        assert admission in page.text


def test_a_clean_table_gets_a_page_with_the_limits(page_of):
    page = page_of(planted(noise(50, 2)))
    assert "Nothing is flagged" in page.text and "Duplicates" in page.text and "chance only" in page.text
    assert not page.marked and "Confusion" not in page.text


def test_a_page_on_labels_alone_counts_no_cells_or_rows(page_of):
    true = np.arange(400) % 2
    given = np.where(np.arange(400) < 12, 1 - true, true)
    page = page_of(inlier.audit_labels(np.array(["no", "yes"])[given], 0.02 + 0.96 * np.eye(2)[true], random_state=0))
    assert any(row.startswith("0 yes → no") for row in page.rows) and "Confusion matrix" in page.text
    assert "Bad cells" not in page.text and "Junk rows" not in page.text


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"there is no folder .*absent"):
        planted(noise(9, 1)).to_html(tmp_path / "absent" / "page.html")

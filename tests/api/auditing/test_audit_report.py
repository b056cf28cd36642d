"""What an audit hands to its reader: the page, the notebook summary, and the `inlier audit` command."""

import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from places import DATA

import inlier
from inlier.auditing.result import Audit, Evidence, LabelEvidence
from inlier.cli import audit_output
from inlier.cli.main import main

TOP_GEAR = DATA / "topgear.csv"
MARKUP = '"><script>alert(1)</script><img src=x>'


class Page(HTMLParser):
    """The tags, the text and the table rows of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.marked, self._parts, self._rows, self._open = set(), [], [], [], [], None
        self.feed(html)
        self.text = " ".join(" ".join(self._parts).split())
        self.rows = [" ".join(" ".join(self._parts[start:end]).split()) for start, end in self._rows]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs
        self._open = tag
        if tag == "tr":
            self._row_start = len(self._parts)

    def handle_endtag(self, tag):
        self._open = None
        if tag == "tr":
            self._rows.append((self._row_start, len(self._parts)))

    def handle_data(self, data):
        if self._open == "mark":
            self.marked.append(data)
        if self._open != "style":
            self._parts.append(data)


def planted(table, cells=(), junk=(), labels=None, set_aside=None, notes=()):
    """An audit with known findings: `cells` are (positions, column, expected, probability)."""
    set_aside = set_aside or {}
    expected = table.drop(columns=[*set_aside, *([labels.name] if labels else [])])
    proba = pd.DataFrame(0.0, table.index, expected.columns)
    for positions, column, instead, probability in cells:
        proba.iloc[positions, proba.columns.get_loc(column)] = probability
        expected.iloc[positions, proba.columns.get_loc(column)] = instead
    row_proba = 0.9 * np.isin(np.arange(len(table)), junk)
    return Audit(Evidence(table, proba, expected, row_proba, labels, set_aside, list(notes)))


def planted_labels(given, suggested):
    classes = sorted({*given, *suggested})
    confusion = pd.crosstab(suggested, given.to_numpy(), normalize="index").reindex(index=classes, columns=classes)
    proba = 0.9 * (given.to_numpy() != suggested)
    return LabelEvidence(given.name, given.to_numpy(), suggested, proba, confusion.fillna(0), (0, len(given)))


def noise(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(50, 5, (rows, columns)).round(1)).add_prefix("x")


@pytest.fixture
def page_of(tmp_path):
    def page_of(audit):
        audit.to_html(tmp_path / "page.html")
        return Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    return page_of


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["audit", *map(str, words)]), *capsys.readouterr())


@pytest.fixture
def small_csv(tmp_path):
    noise(30, 2).to_csv(tmp_path / "small.csv", index=False)
    return tmp_path / "small.csv"


def read_findings(folder):
    with open(Path(folder, "findings.csv"), encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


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


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    values = ["=1+1", "+44", "-2+3", "@SUM(A1)", -999.0, -1.5e-7]
    table = pd.DataFrame({"=name": pd.Series(values, dtype=object)})
    audit_output.write_findings(planted(table, [(slice(None), "=name", -3.25, 0.75)]), tmp_path / "findings.csv")
    lines = read_findings(tmp_path)[1:]
    assert [line[3] for line in lines] == ["'=1+1", "'+44", "'-2+3", "'@SUM(A1)", "-999", "-1.5e-07"]
    assert lines[0] == ["cell", "0", "'=name", "'=1+1", "-3.25", "0.75"]


def test_the_command_finds_the_210_kg_car(run):
    before = TOP_GEAR.read_bytes()
    status, out, err = run(TOP_GEAR, "--out", "results/topgear")
    assert (status, err) == (0, "")
    assert re.search(r"^  cell +200 +Weight +210 ", out, re.MULTILINE) and "Type (free text)" in out
    header, *lines = read_findings("results/topgear")
    assert header == ["kind", "row", "column", "value", "expected", "probability"]
    (car,) = (line for line in lines if line[1] == "200")
    assert car[:4] == ["cell", "200", "Weight", "210"] and 600 < float(car[4]) < 1200 and float(car[5]) > 0.9
    page = Page(Path("results/topgear/report.html").read_text(encoding="utf-8"))
    assert any(row.startswith("200 Peugeot 107 210 → ") for row in page.rows)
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

"""Numbers that are codes, and cells that their own characters repair."""

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.auditing.columns.reading import read_columns
from inlier.auditing.columns.request import AuditRequest
from inlier.cli.main import main

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def read(**columns):
    table = pd.DataFrame(columns)
    return read_columns(table, AuditRequest(), np.ones(len(table), bool), 0)


def repairs(rng, cells):
    """By row, what the audit expects and whether that is exact."""
    table = pd.DataFrame({"x": pd.Series(cells, dtype=object), "noise": rng.normal(size=len(cells))})
    found = inlier.audit(table, random_state=0).findings.query("column == 'x'")
    return {one.row: (one.expected, one.exact) for one in found.itertuples()}


def test_numbers_that_name_things_are_codes(rng):
    group = np.repeat(np.arange(40), 8)
    shuffled = rng.permutation(group)
    kinds = read(
        unnamed=group + 1,
        weight=rng.normal(75, 12, 40)[group] + rng.normal(size=320),
        by_hundreds=(shuffled // 8 + 1) * 100 + shuffled % 8 + 1,
        store=rng.integers(1, 13, 320),
        PID=rng.choice(np.arange(100_000, 400_000), 320, replace=False),
        occupation=(codes := np.sort(rng.choice(900, 20, replace=False)))[job := rng.integers(20, size=320)],
        pay=rng.normal(50, 10, len(codes))[job] + rng.normal(size=320),
    ).kinds
    assert [kinds[name] for name in ("unnamed", "by_hundreds", "store", "occupation")] == ["code"] * 4
    assert kinds["PID"] == "identifier"


def test_counts_that_resemble_codes_stay_counts(rng):
    dose, person, years = np.repeat(np.arange(1, 21), 16), np.repeat(np.arange(40), 8), rng.binomial(18, 0.6, 320)
    kinds = read(
        dose=dose,
        response=dose + rng.normal(size=320),
        baseline=rng.integers(20, 70, 40)[person],
        school=years,
        wage=years + rng.normal(size=320),
        paid=rng.integers(1_000, 9_000, 320),
        lipid=rng.integers(1_000, 9_000, 320),
        price=rng.integers(1, 40, 320) * 100,
    ).kinds
    assert {kinds[name] for name in ("dose", "baseline", "school", "paid", "lipid", "price")} == {"count"}


def test_new_patients_in_a_batch_are_no_moved_column(rng):
    visits = pd.DataFrame({"patient": np.repeat(np.arange(1, 131), 5), "x": rng.normal(size=650)})
    found = inlier.audit(visits.iloc[500:], reference=visits.iloc[:500], random_state=0).findings
    assert found.query("column == 'patient'").empty


def test_a_sentence_quotes_a_code_as_it_is_written(rng):
    column = read(patient=np.repeat(202_725.0 + np.arange(30), 4), x=rng.normal(size=120)).table["patient"]
    assert column.level(0) == column.number(column.x[0]) == "202725"


@pytest.mark.parametrize("form", ["{}-{}-77{}", "{1}-{2}-{1}", "{1}:{2}"])
def test_what_only_looks_like_a_date_or_a_time_is_a_code(rng, form):
    codes = [form.format(*rng.integers([100, 61, 61], [900, 99, 99])) for _ in range(60)]
    table = pd.DataFrame({"x": rng.choice(codes, 200), "noise": rng.normal(size=200)})
    assert inlier.audit(table, random_state=0).kinds["x"] == "code"


def test_a_share_is_read_from_its_own_characters(rng):
    shares = list(rng.uniform(0.03, 0.09, 300).round(3))
    found = repairs(rng, ["0.045%", "4.5%", "0,052", "O.061", *shares])
    assert found == {0: (0.045, True), 1: (0.045, True), 2: (0.052, True), 3: (0.061, True)}


def test_a_count_is_exact_only_if_it_can_mean_nothing_else(rng):
    sure = {"82 patientx": 82, "1O5": 105, "about 97": 97, "90*": 90}
    unsure = ["9x patients", "82 lb", "8200 patients", "see note 90", "95?", "#DIV/0!", "about 90.5"]
    found = repairs(rng, [*sure, *unsure, *rng.integers(60, 130, 300)])
    assert [found[row] for row in range(len(sure))] == [(value, True) for value in sure.values()]
    assert not any(found[len(sure) + row][1] for row in range(len(unsure)))
    assert found[len(sure) + 1][0] == 82


@pytest.mark.parametrize(("stray", "exact"), [("82 patientx", True), ("82 lb", False), ("$82", False)])
def test_a_lone_stray_sets_no_unit_for_its_column(rng, stray, exact):
    assert repairs(rng, [stray, *rng.integers(60, 130, 300)]) == {0: (82, exact)}


def test_words_around_a_total_are_dropped(rng):
    table = pd.DataFrame({"net": rng.uniform(900, 2500, 200), "tax": rng.uniform(50, 300, 200)}).round(2)
    table["total"] = (total := (table["net"] + table["tax"]).round(2)).astype(object)
    table.loc[5, "total"] = f"about {total[5]}"
    found = inlier.audit(table, random_state=0).findings
    assert found[["row", "column", "expected", "exact"]].to_numpy().tolist() == [[5, "total", total[5], True]]


@pytest.mark.parametrize("shares", [(0.45, 0.3, 0.2, 0.05), (0.94, 0.025, 0.025, 0.01)])
def test_a_unit_has_one_spelling(rng, shares, tmp_path):
    sizes = rng.choice(["12.0", "16.0", "19.2"], 400)
    units = rng.permutation(np.repeat(["oz", "oz.", "ounce", "lb"], (400 * np.array(shares)).round().astype(int)))
    table = pd.DataFrame({"size": np.char.add(np.char.add(sizes, " "), units), "noise": rng.normal(size=400)})
    right = table["size"].str.replace(r"oz\.|ounce", "oz", regex=True).tolist()
    found = inlier.audit(table, random_state=0).findings.query("exact")
    assert inlier.apply(table, found.assign(decision="replace"))["size"].tolist() == right
    table.to_csv(tmp_path / "in.csv", index=False)
    assert main(["audit", str(tmp_path / "in.csv"), "--out", str(tmp_path)]) == 0
    assert sorted(pd.read_csv(tmp_path / "findings.csv").query("exact")["row"] - 2) == sorted(found["row"])


def test_one_hour_beside_two_hours_is_no_misspelling(rng):
    assert not repairs(rng, rng.choice(["1 hour", "2 hours", "3 hours", "30 min"], 200))


def test_lost_characters_are_found_and_mended_where_one_value_matches(rng):
    towns = rng.choice(["Zürich", "Genève", "Bern", "Möhlin", "Mühlin"], 200)
    found = repairs(rng, ["Z\ufffdrich", "Gen\ufffd\ufffdve", "M\ufffdhlin", "Neuch\ufffdtel", *towns])
    assert found[0] == ("Zürich", True) and found[1] == ("Genève", True)
    assert not found[2][1] and not found[3][1] and len(found) == 4
    remarks = [" ".join(rng.choice(list("abcdefgh"), 7)) for _ in range(60)]
    assert list(repairs(rng, ["it\ufffds late again, and wet", *remarks])) == [0]

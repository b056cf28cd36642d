"""`inlier.audit` on tables whose faults are known, because they are put there."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import average_precision_score

import inlier
from inlier.auditing.columns.request import LIMITS

pytestmark = pytest.mark.filterwarnings("error")
KINDS = np.array(["apple", "melon", "plum"], object)


def fruit(rows=600, seed=0):
    """Eight skewed, rounded measures of a hidden size and shape, and the kind that both depend on."""
    rng = np.random.default_rng(seed)
    kind = np.arange(rows) % 3
    hidden = rng.normal(np.array([[0, 0], [9, 0], [0, 9]])[kind])
    loadings = np.array([np.cos(np.arange(8) * 0.4), np.sin(np.arange(8) * 0.4)])
    measures = np.exp(3 + 0.1 * (hidden @ loadings + rng.normal(0, 0.3, (rows, 8))))
    table = pd.DataFrame(measures.round(2), index=np.arange(rows) * 2 + 100).add_prefix("m")
    return table.assign(kind=KINDS[kind])


def flagged(audit, kind):
    found = audit.findings[audit.findings["kind"] == kind]
    return set(zip(found["row"], found["column"], strict=True)) if kind == "cell" else set(found["row"])


def test_each_fault_is_blamed_once_when_all_three_kinds_are_present():
    clean, rng = fruit(), np.random.default_rng(1)
    table = clean.copy()
    labels, cells, junk = np.split(rng.choice(table.index, 70, replace=False), [30, 60])
    table.loc[labels, "kind"] = table.loc[labels, "kind"].map(dict(zip(KINDS, np.roll(KINDS, 1), strict=True)))
    bad_cells = {(row, f"m{rng.integers(8)}") for row in cells}
    for number, (row, column) in enumerate(sorted(bad_cells)):
        table.loc[row, column] *= 10 if number % 2 else 1.7  # The smaller slip stays within the column's range.
    table.loc[junk, table.columns[:8]] = rng.uniform(5, 100, (10, 8)).round(2)
    before = table.copy()

    audit = inlier.audit(table, label="kind", random_state=0)
    pd.testing.assert_frame_equal(table, before)
    assert flagged(audit, "label") - (set(junk) - flagged(audit, "row")) == set(labels)
    # One random row in ten or so lands in line with the others, and passes for a very large fruit.
    assert flagged(audit, "row") <= set(junk) and len(flagged(audit, "row")) >= 6
    passed = set(junk) - flagged(audit, "row")  # Such a row may have its label or oddest cells blamed instead.
    found = {(row, column) for row, column in flagged(audit, "cell") if row not in passed}
    assert set(sorted(bad_cells)[1::2]) <= found <= bad_cells
    # About one of the 15 smaller slips in ten is missed. At that rate, over 5 are missed once in 400 tables.
    assert len(bad_cells - found) <= 5
    findings = audit.findings
    assert list(findings.columns[:6]) == ["kind", "row", "column", "value", "expected", "probability"]
    assert findings["probability"].is_monotonic_decreasing
    for kind, row, column, value, expected, *_ in findings[findings["kind"] != "row"].itertuples(index=False):
        assert value == table.loc[row, column]
        if row not in passed:
            truth = clean.loc[row, column]
            assert expected == (truth if kind == "label" else pytest.approx(truth, 0.2))
    assert list(audit.counts["flagged"]) == [len(flagged(audit, kind)) for kind in ("label", "row", "cell")]
    # A 90% interval may miss, but not by much.
    planted = np.array([30, 10, 30])
    assert (audit.counts["lower"] <= planted + 2).all() and (audit.counts["upper"] >= planted - 2).all()
    for proba in audit.label_error_proba, audit.row_outlier_proba, audit.cell_outlier_proba:
        assert proba.index.equals(table.index)


def test_a_clean_table_has_next_to_no_findings_despite_skew_tails_rounding_zeros_and_gaps():
    rng = np.random.default_rng(0)
    size = rng.normal(size=1500)
    table = pd.DataFrame(
        {
            "skewed": np.exp(size + rng.normal(0, 0.5, 1500)),
            "heavy tails": size + rng.standard_t(4, 1500),
            "rounded": np.round(108 + 0.6 * size + rng.normal(0, 0.3, 1500)),
            "spending": np.where(rng.random(1500) < 0.7, 0, rng.lognormal(6, 0.5, 1500).round()),
            "children": rng.poisson(1.5, 1500),
            "hours": np.where(rng.random(1500) < 0.45, 40, rng.normal(38, 10, 1500).round()),
        }
    ).mask(rng.random((1500, 6)) < 0.1)
    audit = inlier.audit(table, random_state=0)
    assert len(audit.findings) <= 0.001 * table.size
    assert (audit.cell_outlier_proba.to_numpy()[table.isna()] == 0).all()


def test_on_real_measurements_the_ranking_is_sharp_and_findings_are_no_surer_than_they_should_be():
    table, rng = load_breast_cancer(as_frame=True).data, np.random.default_rng(0)
    others = rng.permuted(table.to_numpy(), axis=0)
    hit = (rng.random(table.shape) < 0.04) & (np.abs(others - table) > table.std()).to_numpy()
    proba = inlier.audit(table.mask(hit, others), random_state=0).cell_outlier_proba.to_numpy()
    assert average_precision_score(hit.ravel(), proba.ravel()) > 0.85
    assert (proba > 0.5).sum() > hit.sum() / 2
    assert proba[proba > 0.5].mean() <= hit[proba > 0.5].mean() and proba[proba > 0.8].mean() < 0.9


def test_units_do_not_matter_and_a_seed_repeats():
    table = fruit(150).drop(columns="kind")
    table.iloc[3, 2] *= 1.3
    first, again = (inlier.audit(table, random_state=0).cell_outlier_proba for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    rescaled = inlier.audit(table * np.geomspace(1e-3, 1e6, 8), random_state=0).cell_outlier_proba
    np.testing.assert_allclose(rescaled, first, atol=1e-4)


def test_any_number_of_workers_gives_the_same_result(monkeypatch):
    monkeypatch.setattr("inlier.inference.label_noise.posterior.MOST_ROWS", 120)  # So that some lie outside the sample.
    table = fruit(150).assign(shop=np.random.default_rng(0).choice(["north", "south"], 150), crate=list("abcde") * 30)
    one, three = (inlier.audit(table, label="kind", random_state=0, n_jobs=n_jobs) for n_jobs in (None, 3))
    assert one.notes == three.notes
    for name in "label_error_proba", "row_outlier_proba", "cell_outlier_proba":
        np.testing.assert_array_equal(getattr(one, name), getattr(three, name))


def test_two_swapped_cells_are_two_cells_and_not_a_junk_row():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, 200).round()
    table = pd.DataFrame({"height": height, "weight": (height - 100 + rng.normal(0, 7, 200)).round()})
    table["arm"] = (0.4 * height + rng.normal(0, 3, 200)).round()
    table.loc[7, ["height", "weight"]] = list(table.loc[7, ["weight", "height"]])
    assert flagged(inlier.audit(table, random_state=0), "cell") == {(7, "height"), (7, "weight")}


def test_words_misspellings_and_contradictions_among_categories():
    table = fruit(300).astype({"m1": object})
    table["skin"] = np.where(table["kind"] == "melon", "rough", "smooth")
    table.loc[100, "m1"], table.loc[102, "kind"], table.loc[104, "kind"] = "see note", "mleon", "Plum "
    table.loc[106, "skin"], table.loc[108, "m2"] = "rough", np.inf
    audit = inlier.audit(table, random_state=0)
    expected = audit.findings.set_index(["row", "column"])["expected"]
    assert set(expected.index) == {(100, "m1"), (102, "kind"), (104, "kind"), (106, "skin"), (108, "m2")}
    assert list(expected[[(102, "kind"), (104, "kind"), (106, "skin")]]) == ["melon", "plum", "smooth"]
    assert expected[100, "m1"] == pytest.approx(fruit(300).loc[100, "m1"], rel=0.15)


def test_stand_ins_for_unknown_are_told_from_honest_values():
    rng = np.random.default_rng(0)
    some, pressure = rng.random(800) < 0.06, rng.normal(72, 12, 800).round()
    unknown = [np.where(some, code, pressure) for code in (0, -999, 9999)]
    honest = [
        rng.poisson(2, 800),
        np.where(rng.random(800) < 0.9, 0, rng.normal(2000, 300, 800)),
        rng.exponential(20, 800).round(),
        np.minimum(rng.normal(85, 10, 800).round(), 99),
        np.where(rng.random(800) < 0.3, 0, rng.normal(3000, 500, 800).round()),
    ]

    def stand_ins(table):
        return set(inlier.audit(table, random_state=0).findings.query("source == 'stand-in'")["row"])

    for column in unknown:
        assert stand_ins(column[:, None]) == set(np.flatnonzero(some))
    assert stand_ins(np.append(unknown[1], [-5000, -400])[:, None]) >= set(np.flatnonzero(some))
    assert not stand_ins(np.transpose(honest))
    assert not stand_ins(np.column_stack([unknown[0], some])), "a category explains these zeros"
    audit = inlier.audit(pd.DataFrame({"pressure": unknown[0], "age": rng.normal(50, 10, 800)}), random_state=0)
    assert flagged(audit, "cell") == {(row, "pressure") for row in np.flatnonzero(some)}
    assert "0 seems to stand for unknown" in audit.notes[0]


def houses(rng, rows=600):
    area, built = rng.normal(140, 25, rows).round(), rng.integers(1920, 2010, rows)
    price = (1000 * area + 800 * (built - 1900)) * rng.lognormal(0, 0.08, rows)
    return pd.DataFrame({"area": area, "built": built, "price": price.round(-2)})


def test_a_column_that_often_repeats_another_is_not_blamed_where_it_does_not():
    table = houses(rng := np.random.default_rng(0))
    later = rng.integers(table["built"], 2012)
    table["garage_built"] = np.where(rng.random(len(table)) < 0.75, table["built"], later)
    table.loc[5, "garage_built"] = 2207
    found = flagged(inlier.audit(table, random_state=0), "cell")
    assert (5, "garage_built") in found and len(found) <= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_category_is_not_blamed_for_a_number_that_is_odd_but_supports_it(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"mother": rng.normal(29, 5, 600).round(), "weight": rng.normal(3400, 500, 600).round()})
    table["father"] = (table["mother"] + rng.normal(2, 1.5, 600)).round()
    table.loc[:2, ["mother", "father"]] = [[39, 24], [41, 26], [38, 22]]  # Rare, but true.
    table["group"] = np.where(table["mother"] >= 35, "older", "younger")
    table.loc[table["mother"].idxmin(), "group"] = "older"
    blamed = inlier.audit(table, random_state=0).cell_outlier_proba["group"]
    assert blamed[:3].max() < 0.5 < blamed[table["mother"].idxmin()]


def test_rare_zeros_that_a_category_explains_are_honest():
    table = houses(rng := np.random.default_rng(1))
    table["cellar"] = np.where(np.arange(len(table)) % 30, rng.choice(["dry", "damp"], len(table)), None)
    table["cellar_area"] = (table["area"] * rng.normal(0.6, 0.04, len(table))).round() * table["cellar"].notna()
    assert inlier.audit(table, random_state=0).cell_outlier_proba["cellar_area"].max() < 0.5


def test_rare_zeros_that_a_small_count_explains_are_honest():
    table = houses(rng := np.random.default_rng(1))
    table["cars"] = np.where(np.arange(len(table)) % 30, rng.integers(1, 4, len(table)), 0)
    table["garage_area"] = (rng.normal(300, 30, len(table)) + 100 * table["cars"]).round() * (table["cars"] > 0)
    assert inlier.audit(table, random_state=0).cell_outlier_proba["garage_area"].max() < 0.5
    unexplained = inlier.audit(table.drop(columns="cars"), random_state=0).cell_outlier_proba["garage_area"]
    assert unexplained[table["cars"] == 0].min() > 0.5


def test_the_zeros_of_a_small_count_are_not_decimal_slips():
    table = houses(rng := np.random.default_rng(2))
    table["baths"] = rng.choice(3, len(table), p=[0.62, 0.37, 0.01])
    table.loc[:14, "price"] *= 10  # So that slips are the table's usual error.
    audit = inlier.audit(table, random_state=0)
    assert audit.cell_outlier_proba["baths"][table["baths"] == 0].max() < 0.1
    assert not any("baths" in note for note in audit.notes)


def test_columns_that_cannot_be_judged_are_set_aside_with_the_reason():
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=60)
    table = pd.DataFrame(
        {
            "weight": rng.normal(size=60),
            "year": np.arange(1950, 2010),
            "customer_id": rng.integers(20, size=60),
            "n": rng.permutation(60) + 1001,
            "ref": [f"A{number}" for number in range(60)],
            "site": "north",
            "nothing": np.nan,
            "when": days,
            "typed": days.strftime("%d/%m/%Y"),
            "packed": days.strftime("%Y%m%d").astype(int),
            "comment": [f"was seen on visit number {number % 40}" for number in range(60)],
            "secret": rng.normal(size=60),
        }
    ).assign(again=lambda table: table["weight"])
    audit = inlier.audit(table, ignore="secret", random_state=0)
    assert list(audit.cell_outlier_proba) == ["weight", "year", "n", "ref", "when", "typed", "packed"]
    words = {"customer_id": "ID", "site": "constant", "nothing": "empty", "comment": "text"}
    words |= {"secret": "ignored", "again": "repeats weight"}
    assert list(audit.set_aside) == list(words) and all(words[name] in why for name, why in audit.set_aside.items())


def test_blank_labels_one_row_classes_and_misspelt_ones():
    table = fruit(150)
    table.loc[[100, 102, 104, 106, 108], "kind"] = [None, np.nan, " ", "quince", "mellon"]
    audit = inlier.audit(table, label="kind", random_state=0)
    assert any(note.startswith("3 rows have no label") for note in audit.notes)
    assert audit.findings.set_index("row")["expected"].to_dict() == {106: "apple", 108: "melon"}


@pytest.mark.parametrize("classes", [[1, 2], ["no", "yes"], [False, True]], ids=str)
def test_anyones_probabilities_give_labels_back_in_the_users_spelling(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(np.where(np.arange(400) % 2, 3, -3))
    second = 1 / (1 + np.exp(-6 * x))
    codes = (np.arange(400) % 2) ^ (np.arange(400) < 20)
    labels = pd.Series(np.array(classes)[codes], index=np.arange(400)[::-1])
    audit = inlier.audit_labels(labels, np.column_stack([1 - second, second]))
    assert set(labels.index[:20]) <= set(audit.findings["row"]) and len(audit.findings) <= 22
    assert (audit.findings["expected"] != audit.findings["value"]).all() and set(audit.findings["expected"]) == set(
        classes
    )
    named = pd.DataFrame(np.column_stack([second, 1 - second]), labels.index, classes[::-1])
    np.testing.assert_allclose(inlier.audit_labels(labels, named).label_error_proba, audit.label_error_proba, atol=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: inlier.audit(table, label="knd"), "'knd'.*lacks"),
        (lambda table: inlier.audit(table, ignore=["m9"]), "'m9'"),
        (lambda table: inlier.audit(table, n_jobs=0), "n_jobs"),
        (lambda table: inlier.audit(table[:3]), "Too few rows"),
        (lambda table: inlier.audit(table, label="m0"), "measurements"),
        (lambda table: inlier.audit(table.assign(kind="a"), label="kind"), "two classes"),
        (lambda table: inlier.audit(table[["kind"]], label="kind"), "No column"),
        (lambda table: inlier.audit(np.zeros((10, LIMITS["columns"] + 1))), "limit"),
        (lambda table: inlier.audit(np.zeros((LIMITS["rows"] + 1, 1))), "limit"),
        (lambda table: inlier.audit(pd.DataFrame({"x": 1.0, "y": np.arange(500) // 2}), label="y"), "250 classes"),
        (lambda table: inlier.audit_labels(table["kind"], np.full((60, 3), 0.5)), "Row 100"),
        (lambda table: inlier.audit_labels(table["kind"], np.full((60, 2), 0.5)), "3 classes"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(fruit(60))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(5, 30), st.integers(1, 12))
def test_any_small_odd_table_gives_probabilities(seed, rows, width):
    rng = np.random.default_rng(seed)
    makers = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-8, 9),
        lambda: rng.integers(107, 110, rows),
        lambda: np.where(rng.random(rows) < 0.8, 0, rng.exponential(size=rows)),
        lambda: rng.choice(np.array([-1, 0, 9999, 1e30, 2.5, "x"], object), rows),
        lambda: rng.choice(np.array(["a", "b", None]), rows),
        lambda: np.where(rng.random(rows) < 0.7, np.nan, rng.normal(size=rows)),
    ]
    table = pd.DataFrame({place: makers[rng.integers(6)]() for place in range(width)}, index=np.arange(rows) // 2)
    audit = inlier.audit(table.assign(first=rng.normal(size=rows)), random_state=0)
    for proba in audit.cell_outlier_proba.to_numpy(), audit.row_outlier_proba:
        assert ((proba >= 0) & (proba <= 1)).all()
    assert len(audit.findings) == audit.counts["flagged"].sum()

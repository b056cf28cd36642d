"""Decisions on a whole column, beside those on its cells."""

import numpy as np
import pandas as pd
import pytest
from decided import decided

import inlier

pytestmark = pytest.mark.filterwarnings("ignore:column .* keeps its units")

TONNES = pd.DataFrame({"id": list("abcde"), "weight": [0.9, 71500.0, 1.2, 0.21, 1.5]})


def weights(table, *lines):
    return inlier.apply(table, decided(table, *lines))["weight"].tolist()


@pytest.mark.parametrize("order", [1, -1])
def test_a_kept_cell_is_not_converted(order):
    lines = [(-1, "weight", "replace", "×1,000"), (1, "weight", "keep")][::order]
    assert weights(TONNES, *lines) == [900, 71500, 1200, 210, 1500]


@pytest.mark.parametrize("word", ["Elly", "None"])
def test_a_kept_cell_is_not_renamed_though_its_equals_are(word):
    table = pd.DataFrame({"id": list("abc"), "town": [word, word, "Ely"]})
    lines = (-1, "town", "replace", "Ely", {"source": "new category", "value": word}), (1, "town", "keep")
    assert inlier.apply(table, decided(table, *lines))["town"].tolist() == ["Ely", word, "Ely"]


def test_a_kept_cell_that_cannot_be_found_is_not_converted_unawares():
    findings = decided(TONNES, (-1, "weight", "replace", "×1,000"), (1, "weight", "keep"))
    with pytest.raises(ValueError, match=r"table row 1, column 'weight'\): it keeps a value"):
        inlier.apply(TONNES.replace("b", "B"), findings)
    other = decided(TONNES.assign(weight=7.0), (1, "weight", "keep"))
    assert inlier.apply(TONNES, pd.concat([findings[:1], other]))["weight"][1] == 71_500_000


@pytest.mark.parametrize("decision", ["keep", ""])
@pytest.mark.parametrize("typed", [820, "820", "0.82"])
def test_a_replacement_is_in_the_units_that_its_column_keeps(decision, typed):
    lines = (-1, "weight", decision, "×1,000"), (3, "weight", "replace", typed)
    assert weights(TONNES, *lines) == [0.9, 71500, 1.2, 0.82, 1.5]
    text = TONNES.assign(weight=["0,90 t", "1,10 t", "1,20 t", "0,21 t", "1,50 t"])
    assert weights(text, *lines)[3] == "0,82 t"


def test_the_factor_of_another_batch_converts_nothing():
    other = decided(TONNES.assign(weight=7.0), (-1, "weight", "keep", "×1,000"))
    findings = pd.concat([other, decided(TONNES, (3, "weight", "replace", 820))])
    assert inlier.apply(TONNES, findings)["weight"][3] == 820


@pytest.mark.parametrize("factor", [1000, 1 / 1000])
def test_an_audits_own_guess_lands_among_its_column_whatever_is_decided_of_that(factor):
    rng = np.random.default_rng(0)
    length = rng.normal(4, 0.3, 260)
    cars = pd.DataFrame({"length": length, "weight": 300 * length + rng.normal(0, 20, 260)})
    batch = cars[200:].assign(weight=cars["weight"][200:] / factor)
    true = batch.loc[210, "weight"]
    batch.loc[210, "weight"] /= 4
    found = inlier.audit(batch, reference=cars[:200], random_state=0).findings
    cell = found[(found["row"] == 210) & (found["column"] == "weight")].assign(decision="replace")
    column = found[found["kind"] == "column"]
    for decision, scale in (("keep", 1), ("replace", factor)):
        result = inlier.apply(batch, pd.concat([column.assign(decision=decision), cell]))
        assert result.loc[210, "weight"] == pytest.approx(true * scale, rel=0.1)
    assert inlier.apply(batch, cell).loc[210, "weight"] == pytest.approx(true, rel=0.1)


@pytest.mark.parametrize(
    "lines",
    [
        [(3, "weight", "replace", "heavy")],
        [(3, "weight", "replace")],
        [(3, "weight", "kepe")],
        [(3, "weight", "replace", "8\ufffd")],
        [(3, "weight", "keep"), (3, "weight", "blank")],
        [(3, "weight", "blank"), (3, None, "drop")],
    ],
)
def test_a_refusal_names_the_tables_row_and_column(lines):
    with pytest.raises(ValueError, match=r"of the findings .*\(table row 3, key 'd', column 'weight'\)"):
        inlier.apply(TONNES, decided(TONNES, *lines, key="id"))

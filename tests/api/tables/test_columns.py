"""The estimators, the audit and `apply` share their words for kinds, and read numbers and dates alike."""

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.review.replacements import Replacer
from inlier.tables.reading.numbers import cell_numbers

X = pd.DataFrame({"a": np.arange(30) % 3, "b": np.random.default_rng(0).normal(size=30)})
Y = np.arange(30) % 2


@pytest.mark.parametrize(
    ("word", "kind", "terms"),
    [("category", "categorical", 3), ("Code", "categorical", 3), ("quantity", "normal", 2), ("count", "count", 2)],
)
def test_a_model_takes_the_audits_words(word, kind, terms):
    assert inlier.NaiveBayes(kinds={"a": word}, strict=True).fit(X, Y).kinds_["a"] == kind
    assert len(inlier.LinearRegression(kinds={"a": word}, strict=True).fit(X, Y).terms_) == terms


@pytest.mark.parametrize("word", ["levels", "clock", "angle", "date", "identifier", "text"])
def test_a_kind_that_a_model_cannot_use_is_refused_by_name(word):
    with pytest.raises(ValueError, match=f"cannot use the kind '{word}', given for column 'a'"):
        inlier.NaiveBayes(kinds={"a": word}).fit(X, Y)


def test_a_cell_is_a_number_only_if_it_is_one_whatever_the_other_cells_are():
    numbers = {"1,200.5": 1200.5, "−3": -3, "1\u00a0200": 1200, "1.200": 1.2, " 7 ": 7, 2: 2}
    assert cell_numbers(list(numbers)).tolist() == list(numbers.values())
    assert np.isnan(cell_numbers(["1,200", "1,5", "3 kg", "", None])).all()


@pytest.mark.parametrize("form", ["%d/%m/%y %H:%M", "%d-%b-%y %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%B %d, %Y %I:%M %p"])
def test_apply_reads_and_writes_a_date_as_the_audit_does(form):
    column = pd.Series(pd.date_range("2024-01-03 10:30", periods=14, freq="17D").strftime(form), dtype=object)
    moment = pd.Timestamp("2024-03-07 11:15")
    assert DistinctCells(column).dates.spell(moment.timestamp() / 86_400) == moment.strftime(form)
    for typed in str(moment), moment.strftime(form):
        assert Replacer(column, None).value(typed) == moment.strftime(form)


@pytest.mark.parametrize("zone", ["UTC", "GMT"])
def test_a_new_date_keeps_the_name_of_its_zone(zone):
    replacer = Replacer(pd.Series([f"2024-01-31 10:30:00 {zone}"] * 2), None)
    for typed in "2024-03-07 11:15", "2024-03-07 12:15+01:00":
        assert replacer.value(typed) == f"2024-03-07 11:15:00 {zone}"


@pytest.mark.parametrize(
    ("cells", "new"),
    [
        (["3 May 2024", "19 May 2024"], "7 March 2024"),
        (["May 3, 2024", "May 19, 2024"], "March 7, 2024"),
        (["03-May-24", "19-May-24"], "07-Mar-24"),
        ([f"{day} May 2024" for day in range(1, 31)] + ["9 Jun 2024"], "7 Mar 2024"),
        ([f"{day:02}-May-2024" for day in range(1, 31)] + ["09-June-2024"], "07-March-2024"),
    ],
)
def test_may_does_not_say_that_a_column_cuts_its_months_short(cells, new):
    column = pd.Series(cells, dtype=object)
    assert Replacer(column, None).value("2024-03-07") == new
    assert DistinctCells(column).dates.spell(pd.Timestamp("2024-03-07").timestamp() / 86_400) == new


@pytest.mark.parametrize("zone", [" UTC", "UTC", " +01:00", "+0100", "Z"])
def test_an_expected_date_has_a_space_before_its_zone_if_the_column_has(zone):
    dates = DistinctCells(pd.Series([f"2024-01-{day} 10:30:00{zone}" for day in (30, 31)], dtype=object)).dates
    assert dates.spell(pd.Timestamp("2024-03-07 11:15").timestamp() / 86_400) == f"2024-03-07 11:15:00{zone}"

"""`inlier.apply` changes what was decided, in the right row, or refuses."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from decided import decided

import inlier

TABLE = pd.DataFrame(
    {"id": list("abcde"), "weight": [70, 8100, 64, 90, 55], "town": ["Ely", "Rye", "Elly", "Ely", "Elly"]},
    index=[10, 11, 12, 13, 14],
)
RENAME = {"source": "new category", "value": "Elly"}


def test_each_decision_is_carried_out_and_logged():
    lines = (3, None, "drop"), (1, "weight", "replace", "81"), (2, "town", "blank"), (0, "town", "keep"), (4, "id", "")
    before = TABLE.copy()
    result, log = inlier.apply(TABLE, decided(TABLE, *lines, key="id"), return_log=True)
    wanted = TABLE.assign(weight=[70, 81, 64, 90, 55], town=TABLE["town"].mask(TABLE["id"] == "c")).drop(13)
    pd.testing.assert_frame_equal(result, wanted)
    pd.testing.assert_frame_equal(TABLE, before)
    assert log.to_dict("split", index=False) == {
        "columns": ["row", "key", "column", "old", "new", "reason"],
        "data": [
            [11, "b", "weight", 8100, 81, "it is odd"],
            [12, "c", "town", "Elly", None, "it is odd"],
            [13, "d", None, "d | 90 | Ely", None, "it is odd"],
        ],
    }


@pytest.mark.parametrize(
    ("cells", "dtype", "expected", "new", "new_dtype"),
    [
        ([1, 2], "int8", 3.0, 3, "int8"),
        ([1, 2], "int8", "1,300", 1300, "int64"),
        ([1, 2], "int64", "2,5", 2.5, "float64"),
        ([1, 2**60 + 1], "int64", None, None, "Int64"),
        ([1, 2], "Int32", 7, 7, "Int32"),
        ([1, 2], "int64[pyarrow]", None, None, "int64[pyarrow]"),
        ([1.5, 2], "float32", "$2.25", 2.25, "float32"),
        ([True, True], "bool", "FALSE", False, "bool"),
        ([True, True], "bool", None, None, "boolean"),
        (["a", "b"], "category", "c", "c", "category"),
        ([1, 2], "category", "2", 2, "category"),
        (["a", "b"], "object", 7.0, "7", "object"),
        (["a", "b\nc"], "string", "b\\nc", "b\nc", "string"),
        (["word", 2.5, 3.5], "object", "4", 4, "object"),
        (["1", "2", "3", "5+"], "object", "5+", "5+", "object"),
        ([Decimal("1.10"), Decimal("2")], "object", 0.1, Decimal("0.1"), "object"),
        (["2024-01-01"] * 2, "datetime64[s]", "1/31/24", pd.Timestamp("2024-01-31"), "datetime64[s]"),
        (["2024-01-01"] * 2, "datetime64[ns, CET]", "2024-02-01", pd.Timestamp("2024-02-01", tz="CET"), None),
        ([datetime.date(2024, 1, 1)] * 2, "object", "2024-02-01 00:00:00", datetime.date(2024, 2, 1), "object"),
        (["2024-01", "2024-02"], "period[M]", "2024-03-01", pd.Period("2024-03", "M"), "period[M]"),
        (["1h", "2h"], "timedelta64[ns]", "90", pd.Timedelta("90s"), "timedelta64[ns]"),
    ],
)
def test_a_column_keeps_its_type_where_it_can(cells, dtype, expected, new, new_dtype):
    table = pd.DataFrame({"x": pd.Series(cells, dtype=dtype)}).set_axis([0] * len(cells))
    result = inlier.apply(table, decided(table, (0, "x", "blank" if expected is None else "replace", expected)))["x"]
    assert pd.isna(result.iloc[0]) if new is None else result.iloc[0] == new
    assert result.dtype == (new_dtype or dtype) and result.iloc[1:].tolist() == table["x"].iloc[1:].tolist()


@pytest.mark.parametrize(
    ("cells", "expected", "new"),
    [
        (["$5.00", "$51,200.00", "$7.50"], 1234.5, "$1,234.50"),
        (["1,5 €", "1.200,25 €", "3 €"], "-2345.5", "-2.345,5 €"),
        (["1.25", "(3.50)", "2.00"], -4.125, "(4.125)"),
        (["12%", "7%"], "9%", "9%"),
        (["00501", "02134", "90210"], "601", "00601"),
        (["1.1", "1.10", "2"], "1.10", "1.10"),
        (["1.5", "2"], 0.00001, "0.00001"),
        (["01/02/2042", "31/01/2024"], "2024-02-01", "01/02/2024"),
        (["1/2/42", "1/31/24"], pd.Timestamp("2024-02-01"), "2/1/24"),
        (["2042-01-02", "2024-01-31"], "01.02.2024", "2024-02-01"),
        (["3 May 2042", "9 Jun 2024"], "2024-02-01", "1 Feb 2024"),
        (["2042-01-02T10:00:00Z", "2024-01-31T11:00:00Z"], "2024-01-02 10:00:00", "2024-01-02T10:00:00Z"),
        (["false", "true"], "TRUE", "true"),
    ],
)
def test_a_new_value_is_spelled_like_its_column(cells, expected, new):
    table = pd.DataFrame({"x": cells})
    assert inlier.apply(table, decided(table, (0, "x", "replace", expected)))["x"].tolist() == [new, *cells[1:]]


@pytest.mark.parametrize(
    ("text", "factor"),
    [("×1,000", 1000), ("÷2.20462 (pounds and kilograms)", 1 / 2.20462), ("X100", 100), ("* 2,5", 2.5), (0.01, 0.01)],
)
def test_units_are_converted_once(text, factor):
    findings = decided(TABLE, (-1, "weight", "replace", text), (1, "weight", "blank"), (4, None, "drop"))
    result = inlier.apply(TABLE, findings)
    np.testing.assert_allclose(result["weight"].astype(float), np.array([70, np.nan, 64, 90]) * factor, rtol=1e-14)
    with pytest.raises(ValueError, match="the column's cells are not those"):
        inlier.apply(inlier.apply(TABLE, findings[:1]), findings[:1])


def test_a_conversion_leaves_words_and_no_noise():
    table = pd.DataFrame({"x": ["1,10", "broken", None, "0,07", "2,00"]})
    result = inlier.apply(table, decided(table, (-1, "x", "replace", "x100")))["x"]
    assert result.dropna().tolist() == ["110,00", "broken", "7,00", "200,00"]


def test_a_new_category_is_renamed_in_every_row():
    findings = decided(
        TABLE, (-1, "town", "replace", "Ely", RENAME), (-1, "town", "keep", "", RENAME | {"value": "Rye"})
    )
    assert inlier.apply(TABLE, findings)["town"].tolist() == ["Ely", "Rye", "Ely", "Ely", "Ely"]


def test_a_row_is_followed_by_its_label_or_a_key_and_never_guessed():
    lines, shuffled = [(1, "weight", "drop")], TABLE.iloc[::-1]
    assert "".join(inlier.apply(shuffled, decided(TABLE, *lines))["id"]) == "edca"
    renumbered = shuffled.set_axis(TABLE.index)
    assert "".join(inlier.apply(renumbered, decided(TABLE, *lines, key="id"))["id"]) == "edca"
    with pytest.raises(ValueError, match=r"row 0 of the findings \(table row 11, column 'weight'\).* has moved"):
        inlier.apply(renumbered, decided(TABLE, *lines))
    with pytest.raises(ValueError, match=r"key 'b'.* no row with the cells"):
        inlier.apply(TABLE.replace("Rye", "Hay"), decided(TABLE, *lines, key="id"))


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_one_of_three_copies_is_dropped_only_once(at, key):
    table = TABLE.iloc[[0, 0, 0, 1]].reset_index(drop=True)
    findings = decided(table, (at, None, "drop", None, {"kind": "duplicate"}), key=key)
    result = inlier.apply(table, findings)
    assert result.index.tolist() == [row for row in range(4) if row != at]
    with pytest.raises(ValueError, match="fewer copies"):
        inlier.apply(result.reset_index(drop=True), findings)


def test_a_cells_own_decision_stands_when_its_column_is_converted():
    result = inlier.apply(TABLE, decided(TABLE, (-1, "weight", "replace", "x10"), (1, "weight", "replace", 81)))
    assert result["weight"].iloc[:2].tolist() == [10 * TABLE["weight"].iloc[0], 81]


def test_what_was_kept_need_not_be_in_the_table_and_a_repeated_line_counts_once():
    old = decided(TABLE.assign(weight=0), (0, "weight", "keep"))
    new = decided(TABLE, (0, "weight", "replace", 71), (0, "weight", "replace", "71.0"))
    result, log = inlier.apply(TABLE, pd.concat([old, new]).drop(columns=["column", "kind", "row"]), return_log=True)
    assert result["weight"].iloc[0] == 71 and len(log) == 1


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([(1, "weight", "replace")], "row 0 .* 'expected' is empty"),
        ([(1, "weight", "replace", "heavy")], "row 0 .* 'heavy' is no number"),
        ([(1, "weight", "replace", "inf")], "is no number"),
        ([(1, None, "blank")], "whole row"),
        ([(1, "weight", "blank", None, {"column": "town"})], "another column's cell"),
        ([(1, "weight", "keep"), (1, "weight", "blank")], "rows 0 and 1 .* contradict"),
        ([(1, None, "keep"), (1, None, "drop")], "rows 0 and 1 .* contradict"),
        ([(1, "weight", "replace", 1), (1, "weight", "replace", 2)], "they put 1 and 2 in one cell"),
        ([(1, "weight", "replace", 1), (1, None, "drop")], "rows 1 and 0 .* one drops the row"),
        ([(-1, "weight", "drop")], "does not apply to a whole column"),
        ([(-1, "weight", "replace", "x10", {"source": "empty"})], "only keep applies"),
        ([(-1, "weight", "replace", "x0")], "no factor"),
        ([(-1, "weight", "replace", "/2,205")], "thousands mark"),
        ([(-1, "town", "replace", "x10")], "no numbers to convert"),
        ([(-1, "town", "replace", "Ely", RENAME | {"value": "Hay"})], "no cell has the category 'Hay'"),
    ],
)
def test_what_makes_no_sense_is_refused_with_its_row(lines, message):
    with pytest.raises(ValueError, match=message):
        inlier.apply(TABLE, decided(TABLE, *lines))


@pytest.mark.parametrize(
    ("cells", "expected", "message"),
    [
        (["2024-01-31"] * 2, "1/2/2024", "the day or the month first"),
        (["2024-01-31"] * 2, "2024-02-30", "is no date"),
        (["2024-01-31 00:00:00.000000000"] * 2, "2024-02-30", "is no date"),
        (["01/02/2024"] * 2, "2024-03-04", "does not show if the day or the month"),
    ],
)
def test_a_date_is_not_guessed(cells, expected, message):
    table = pd.DataFrame({"x": cells})
    with pytest.raises(ValueError, match=message):
        inlier.apply(table, decided(table, (0, "x", "replace", expected)))


@pytest.mark.parametrize(
    ("expected", "written"),
    [("4 March 2024", "2024-03-04 00:00:00.000000000"), ("2024-03-04 10:30:00.987654321",) * 2],
)
def test_a_date_among_nanoseconds_is_written_as_they_are(expected, written):
    table = pd.DataFrame({"x": ["2024-01-31 10:30:00.123456789"] * 2})
    result = inlier.apply(table, decided(table, (0, "x", "replace", expected)))
    assert result["x"].tolist() == [written, table["x"][1]]

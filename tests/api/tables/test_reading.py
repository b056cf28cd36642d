"""The table reader gives the clean file's result, or one line that says where, what and how to fix it."""

import gzip
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inlier.tables.reading import ReadOptions, TableError, limits, match_column
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "name,mass,legs\nZoé,1234.5,4\nBo,0.25,2\nZoé,-3.0,6\nAl,17.125,8\n"
TABLE = pd.DataFrame(
    {"name": ["Zoé", "Bo", "Zoé", "Al"], "mass": [1234.5, 0.25, -3.0, 17.125], "legs": [4, 2, 6, 8]},
    index=pd.Index([2, 3, 4, 5], name="row"),
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", as_written=(), **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), as_written)

    return read


def assert_is_clean_table(table, rows=(2, 3, 4, 5)):
    pd.testing.assert_frame_equal(table, TABLE.set_axis(pd.Index(rows, name="row")))


SAME_TABLE = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "padding": CLEAN.replace(",", " ,  ").replace("\n", "\u00a0\n"),
    "quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in CLEAN.splitlines()),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "empty rows at the end": CLEAN + ",,\n  \n\n",
    "separate accent": CLEAN.replace("é", "e\u0301", 1),
    "exponent and minus sign": CLEAN.replace("0.25", "2.5E-1").replace("-3", "−3"),
    "whole numbers with a point": CLEAN.replace(",4\n", ",4.0\n"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_spellings_of_one_table(read, content):
    assert_is_clean_table(read(content))


SAME_WITH_A_WARNING = {
    "title": ("Animals,,\n,,\n" + CLEAN, "row 3 as the header", [4, 5, 6, 7]),
    "dashes": (CLEAN.replace("legs\n", "legs\n,-,-\n"), "row 2: it holds only dashes", [3, 4, 5, 6]),
    "comments": ("# exported\n# by me\n" + CLEAN, "row 3 as the header", [4, 5, 6, 7]),
    "totals": (CLEAN + "Total,1248.875,20\n", "left out row 6", [2, 3, 4, 5]),
    "totals without a label": (CLEAN + ",1248.875,20\n", "left out row 6", [2, 3, 4, 5]),
    "source": (CLEAN + ",,\nSource: a zoo,,\n", "note under the table, from row 7", [2, 3, 4, 5]),
    "pandas index": (TABLE.to_csv(index_label=""), "first column", [2, 3, 4, 5]),
    "negatives in brackets": (CLEAN.replace("-3.0", "(3.0)"), "read as negative", [2, 3, 4, 5]),
    "minus signs behind": (GERMAN.replace("-3,0", "3,0-"), "'3,0-' are read as negative", [2, 3, 4, 5]),
    "units": (TABLE.assign(mass=TABLE.mass.map("{} kg".format)).to_csv(index=False), "without 'kg'", [2, 3, 4, 5]),
    "currency": (TABLE.assign(legs=TABLE.legs.map("${}".format)).to_csv(index=False), r"without '\$'", [2, 3, 4, 5]),
}


@pytest.mark.parametrize(("content", "warning", "rows"), SAME_WITH_A_WARNING.values(), ids=SAME_WITH_A_WARNING)
def test_what_is_skipped_is_said(read, content, warning, rows):
    with pytest.warns(UserWarning, match=warning):
        assert_is_clean_table(read(content), rows)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    table = read('text,x\n"two\nlines",1\n\nb,2\n,\nc,3\n')
    assert table["x"].to_dict() == {2: 1, 4: 2, 6: 3}


REFUSED = {
    "empty": ("\n\n", "empty"),
    "header only": ("a,b\n", "no rows of data"),
    "encoding": (CLEAN.encode("cp1252"), "line 2 .*0xe9.*--encoding"),
    "utf-16 without a mark": (CLEAN.replace("é", "e").encode("utf-16-le"), "--encoding utf-16-le"),
    "open quote": ('a,b\nx,1\n"y,2\nz,3\n', "line 3 "),
    "long row": ("a,b\nx,1\ny,2,5\nz,3\n", "row 3 has 3 cells, '5'"),
    "no header": ("5.1,3.5,setosa\n4.9,3.0,setosa\n4.7,3.2,setosa\n", "row 1 .*'5.1'.*--header-row 0"),
    "no header over text": ("y,n\ny,n\nn,y\ny,n\n", "row 1 .*--header-row 0"),
    "units row with a dash": ("a,b\n-,$\n1,2\n3,4\n5,6\n", r"row 2 has '\$'.*--header-row 2"),
    "one unit": ("a,b\n,kg\nx,2\ny,4\nz,6\n", "row 2 has 'kg'"),
    "one unit beside a word": ("a,b\nname,(kg)\nx,2\ny,4\nz,6\n", r"row 2 has '\(kg\)'"),
    "units row": ("a,b\nmm,kg\n1,2\n3,4\n5,6\n", "row 2 has 'mm'.*--header-row 2"),
    "wide title": ("Made by,me\na,b\n1,2\n3,4\n5,6\n", "--header-row 2"),
    "header repeated": (CLEAN + CLEAN, "row 6 repeats the header"),
    "comma or thousands": ('a,b\n"1,234",x\n7,y\n', r"'1,234' \(row 2, column 'a'\).*--decimal"),
    "point or thousands": ("a;b\n7;x\n1.234;y\n", r"'1.234' \(row 3, column 'a'\).*--decimal"),
    "both marks": ("a;b\n1.5;2,5\n2.5;3,5\n", "'1.5' .*'2,5' .*--decimal"),
    "one column of decimal commas": ("x\n1,5\n2,5\n3,1\n", "--separator"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_ambiguous_files_are_refused_in_one_line(read, content, message):
    with pytest.raises(TableError, match=message) as refusal:
        read(content)
    assert "table.csv" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_options_settle_what_is_ambiguous(read):
    assert_is_clean_table(read(CLEAN.encode("cp1252"), encoding="cp1252"))
    assert_is_clean_table(read(CLEAN.replace(",", " "), separator=" "))
    assert read("a;b\n1.234;x\n", decimal=",")["a"].tolist() == [1234]
    assert read("a;b\n1.234;x\n", decimal=".")["a"].tolist() == [1.234]
    assert read("x\n1,5\n2,5\n", separator=";")["x"].tolist() == [1.5, 2.5]
    assert read("1,2\n3,4\n", header_row=0).to_dict() == {"A": {1: 1, 2: 3}, "B": {1: 2, 2: 4}}
    assert read("2019,2020\n3,4\n", header_row=1).to_dict() == {"2019": {2: 3}, "2020": {2: 4}}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-32-be"])
def test_utf_32_is_read_when_named_and_refused_when_not(read, encoding, mark):
    content = (mark + CLEAN).encode(encoding)
    assert_is_clean_table(read(content, encoding=encoding))
    if mark:
        assert_is_clean_table(read(content, encoding="utf-32"))
    with pytest.raises(TableError, match="--encoding"):
        read(content)
    with pytest.raises(TableError, match=r"zero bytes.*--encoding utf-32"):
        read(content, encoding="cp1252", header_row=1)


def test_one_column_shows_the_decimal_mark_of_another(read):
    assert read("a;b\n1.234;0,5\n2.500;1,5\n")["a"].tolist() == [1234, 2500]
    assert read("a;b\n1.234;0.5\n2.500;1.5\n")["a"].tolist() == [1.234, 2.5]


def test_missing_cells(read):
    table = read("x,grade\n1,None\nNA,-\n-,Na\nn/a,NA\nnone,?\n2,\n")
    np.testing.assert_array_equal(table["x"], [1, np.nan, np.nan, np.nan, np.nan, 2])
    assert table["grade"].fillna("missing").tolist() == ["None", "-", "Na", "missing", "missing", "missing"]


@pytest.mark.parametrize("stray", ["about 3", "#DIV/0!", "inf", "3,5", "3 kg"])
def test_a_stray_word_stays_among_floats(read, stray):
    column = read(f'x,y\n1.5,a\n"{stray}",b\n2.5,c\n,d\n4,e\n')["x"]
    assert column.dropna().to_dict() == {2: 1.5, 3: stray, 4: 2.5, 6: 4.0}


def test_booleans(read):
    table = read("a,b\nTRUE,true\nFALSE,\nTRUE,False\n")
    assert table["a"].dtype == bool
    assert table["b"].dropna().to_dict() == {2: True, 4: False}


def test_labels_keep_their_spelling(read):
    table = read("code,number\n007,1\n1.10,2.0\n1.1,3\n", as_written=["Code", "number"])
    assert table.to_dict("list") == {"code": ["007", "1.10", "1.1"], "number": [1, 2, 3]}


def test_blank_and_repeated_names(read):
    with pytest.warns(UserWarning, match="blank or repeated"):
        table = read("x,,x,y\n1,2,3,4\n5,6,7,8\n")
    assert table.loc[2].to_dict() == {"x (column A)": 1, "(column B)": 2, "x (column C)": 3, "y": 4}


def test_short_rows_end_in_missing_cells(read):
    with pytest.warns(UserWarning, match="fewer cells than the header in row 3"):
        table = read("a,b,c\n1,2,3\n4,5\n7,8,9\n")
    np.testing.assert_array_equal(table.loc[3], [4, 5, np.nan])


def test_a_category_called_average_is_data(read):
    assert len(read("grade,x\ngood,1\naverage,2\npoor,3\naverage,4\n")) == 4


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert_is_clean_table(read(packed, "TABLE.CSV.GZ"))
    with pytest.raises(TableError, match="not a whole gzip file"):
        read(packed[:-12], "table.csv.gz")


def test_parquet(tmp_path):
    TABLE.rename_axis(None).astype({"name": "category"}).to_parquet(tmp_path / "table.parquet")
    assert_is_clean_table(read_table(tmp_path / "table.parquet"))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["note"])
    book.active.append(["see Data"])
    sheet = book.create_sheet("Data")
    for row in [[], [], list(TABLE), *TABLE.to_numpy().tolist()]:
        sheet.append([None, *row])
    sheet["C5"] = "0.25"  # A number stored as text.
    book.save(path := tmp_path / "table.xlsx")

    assert_is_clean_table(read_table(path, ReadOptions(sheet="data")), rows=[4, 5, 6, 7])
    with pytest.warns(UserWarning, match="read sheet 'Notes' of 'Notes', 'Data'"):
        assert list(read_table(path)) == ["note"]
    with pytest.raises(TableError, match="no sheet 'Sums'"):
        read_table(path, ReadOptions(sheet="Sums"))


@pytest.mark.parametrize(("name", "message"), [("table.xlsx", "not a workbook"), ("table.parquet", "not a Parquet")])
def test_a_file_that_is_not_what_its_name_says(read, name, message):
    with pytest.raises(TableError, match=message):
        read(CLEAN, name)


@pytest.mark.parametrize(("unit", "limit"), [("bytes", 50), ("rows", 3), ("columns", 2), ("cells", 11)])
@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz", "table.xlsx", "table.parquet"])
def test_limits(tmp_path, monkeypatch, name, unit, limit):
    write = {".xlsx": TABLE.to_excel, ".parquet": TABLE.to_parquet}.get((tmp_path / name).suffix, TABLE.to_csv)
    write(tmp_path / name, index=False)
    assert_is_clean_table(read_table(tmp_path / name))
    monkeypatch.setitem(limits.LIMITS, unit, limit)
    with pytest.raises(TableError, match=f"more than {limit} {unit}"):
        read_table(tmp_path / name)


def test_column_names_match_loosely_when_unambiguous():
    assert match_column(" BODY_mass ", ["Body mass", "sex"]) == "Body mass"
    assert match_column("x", ["x", "X"]) == "x"
    with pytest.raises(TableError, match="could be any of"):
        match_column("age", ["Age", "AGE"])
    with pytest.raises(TableError, match="did you mean 'species'"):
        match_column("specis", ["species", "sex"])


@settings(deadline=None, derandomize=True, max_examples=150)
@given(
    values=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=3),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), (",", ",")]),
)
def test_written_floats_come_back_exactly(tmp_path_factory, values, dialect):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    table = pd.DataFrame([(0.5, 0.5), *values][:3], columns=["a", "b"])
    table.to_csv(path, sep=dialect[0], decimal=dialect[1], index=False)
    np.testing.assert_array_equal(read_table(path), table)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(st.text(alphabet='ab1.,;"\t\n\r -$\0', max_size=40))
def test_any_text_gives_a_table_or_a_refusal(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            table = read_table(path)
        except TableError:
            return
    assert not table.empty
    assert table.columns.is_unique

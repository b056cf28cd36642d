"""`inlier apply` writes the file again as it was, but for the decisions."""

import datetime
import gzip
import tempfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from decided import decided
from hypothesis import given, settings
from hypothesis import strategies as st

import inlier
from inlier.auditing.review.fingerprints import row_hashes
from inlier.cli.main import main
from inlier.tables.reading import ReadOptions
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GERMAN = (
    "Umsätze\r\n\r\nNr;Ort;Preis;Tag\r\n"
    '007;"Köln\r\nSüd";1.200,50 €;31.01.2024\r\n'
    '012; Ulm ;"3,00 €";01.02.2042\r\n\r\n'
    '013;"a ""b"";c";990,00 €;02.02.2024\r\n'
    "014;=Jena;4,25 €;03.02.2024\r\n"
    "015;Hof;5,00 €;04.02.2024"
)
LINES = [(1, "Preis", "replace", 3000), (1, "Tag", "replace", "2024-02-01"), (2, "Nr", "replace", 19)]
LINES += [(0, None, "drop"), (3, "Ort", "replace", "'=Je;na"), (4, "Tag", "blank")]
CORRECTED = (
    "Umsätze\r\n\r\nNr;Ort;Preis;Tag\r\n"
    '012; Ulm ;"3.000,00 €";01.02.2024\r\n\r\n'
    '019;"a ""b"";c";990,00 €;02.02.2024\r\n'
    '014;"=Je;na";4,25 €;03.02.2024\r\n'
    "015;Hof;5,00 €;"
)


def read(path, **options):
    return read_table(path, ReadOptions(keep_codes=True, **options))


def run(source, out, *lines, flags=(), **options):
    findings = source.with_name("findings.csv")
    decided(read(source, **options), *lines).to_csv(findings, index=False)
    return main(["apply", str(source), str(findings), "--out", str(out), *flags])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_all_other_bytes_stay(tmp_path, capsys, encoding):
    source, out = tmp_path / "table.csv", tmp_path / "clean.csv.gz"
    source.write_bytes(GERMAN.encode(encoding))
    named = encoding if encoding in ("cp1252", "utf-32") else "utf-8"
    assert run(source, out, *LINES, flags=["--encoding", named], encoding=named) == 0
    assert gzip.decompress(out.read_bytes()) == CORRECTED.encode(encoding)
    log = (tmp_path / "clean.changes.csv").read_text("utf-8-sig").splitlines()
    assert log[0] == "row,key,column,old,new,reason" and len(log) == 7
    assert log[2] == '5,,Preis,"3,00 €","3.000,00 €",it is odd' and log[5] == "8,,Ort,'=Jena,'=Je;na,it is odd"
    printed = capsys.readouterr()
    assert "Replaced 4 cells, blanked 1 and dropped 1 row" in printed.out and not printed.err


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "tsv"])
def test_another_format_has_the_same_corrections(tmp_path, capsys, ending):
    source, wanted, out = tmp_path / "table.csv", tmp_path / "wanted.csv", tmp_path / f"clean.{ending}"
    source.write_bytes(GERMAN.encode()), wanted.write_bytes(CORRECTED.encode())
    assert run(source, out, *LINES) == 0
    pd.testing.assert_frame_equal(read(out).reset_index(drop=True), read(wanted).reset_index(drop=True))
    assert "skipped what is above it" in capsys.readouterr().err


WORDS = st.text("ab é,;\t\n\"'=", max_size=5).map("w{}w".format) | st.sampled_from(["=1+1", "-x", "#REF!", "@a"])
CELLS = [WORDS, st.floats(-1e12, 1e12), st.integers(-(2**62), 2**62), st.integers(0, 99).map("{:03}".format)]
CELLS += [st.booleans(), st.dates(datetime.date(1901, 1, 1)), st.sampled_from(["$1.50", "$1,200.00"])]


@st.composite
def tables(draw):
    columns = {"name": ["p", "q", "r"], "size": [1.5, 2.5, 0.25]}
    for number, cells in enumerate(draw(st.lists(st.sampled_from(CELLS), min_size=2, max_size=5))):
        columns[f"c{number}"] = pd.Series(draw(st.lists(cells | st.none(), min_size=3, max_size=3)), dtype=object)
    return pd.DataFrame(columns)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(table=tables())
@pytest.mark.slow
def test_no_decisions_give_back_the_same_cells(ending, table):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, f"table.{ending}")
        if ending == "xlsx":  # pandas would write formulas and errors.
            table = table.replace({"=1+1": "'=1+1", "#REF!": "REF"})
        getattr(table, "to_" + ending.replace("xlsx", "excel"))(source, index=False)
        for out in (Path(folder, f"clean.{other}") for other in ("csv", "xlsx", "parquet")):
            assert run(source, out) == 0
            assert row_hashes(read(out)).tolist() == row_hashes(read(source)).tolist()
            if out.suffix == source.suffix:
                pd.testing.assert_frame_equal(read(out), read(source), check_exact=True)
        assert ending != "csv" or Path(folder, "clean.csv").read_bytes() == source.read_bytes()


def test_a_workbook_keeps_its_values_and_says_what_it_loses(tmp_path, capsys):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 1, 31)
    book.active.title = "Sales"
    rows = [["Title"], ["shop", "code", "sum", "day"], ["a", "007", 1.5, day], [None, "008", 250, day]]
    for row in [*rows, ["b", "009", 3.5, day], ["c", "010", 4.5, day]]:
        book.active.append(row)
    book.active.merge_cells("A3:A4")
    book.save(source := tmp_path / "table.xlsx")
    lines = (
        (1, "sum", "replace", 2.5),
        (0, None, "drop"),
        (2, "shop", "replace", "=b"),
        (3, "day", "replace", "2/13/24"),
    )
    assert run(source, tmp_path / "clean.xlsx", *lines) == 0
    sheet = openpyxl.load_workbook(tmp_path / "clean.xlsx", data_only=True)["Sales"]
    assert list(sheet.values) == [
        ("Title", None, None, None),
        ("shop", "code", "sum", "day"),
        ("a", "008", 2.5, day),
        ("=b", "009", 3.5, day),
        ("c", "010", 4.5, datetime.datetime(2024, 2, 13)),
    ]
    assert "formulas become their results" in capsys.readouterr().err


def test_parquet_keeps_its_types_and_index(tmp_path, capsys):
    table = pd.DataFrame(
        {
            "id": [2**60 + 1, 2**60 + 2, 2**60 + 3],
            "n": pd.array([1, 2, 3], "Int8"),
            "size": pd.Categorical(["S", "L", "L"], ["S", "M", "L"], ordered=True),
            "cost": [Decimal("1.10"), Decimal("2.20"), Decimal("3.30")],
            "at": pd.date_range("2024-01-01", periods=3, tz="CET"),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
        },
        index=[5, 9, 7],
    )
    table.to_parquet(source := tmp_path / "table.parquet")
    lines = [(0, "n", "replace", 1.5), (0, "size", "replace", "M"), (1, "cost", "replace", "2.5"), (2, None, "drop")]
    lines += [(1, "at", "replace", "2024-03-01"), (1, "id", "replace", str(2**60 + 9)), (0, "month", "blank")]
    out = tmp_path / "clean.parquet"
    assert run(source, out, *lines) == 0
    assert pq.read_schema(out).types == [pa.float64() if t == pa.int8() else t for t in pq.read_schema(source).types]
    wanted = inlier.apply(table, tmp_path / "findings.csv").astype({"n": float})
    pd.testing.assert_frame_equal(pd.read_parquet(out), wanted)
    assert wanted["id"].tolist() == [2**60 + 1, 2**60 + 9] and "'n' is now double" in capsys.readouterr().err


def test_pythons_findings_apply_to_the_file_by_way_of_a_spreadsheet_and_only_once(tmp_path, capsys):
    source, findings, out = tmp_path / "table.csv", tmp_path / "findings.csv", tmp_path / "clean.csv"
    source.write_text("day,x\n2024-01-01,1.50\n2024-01-02,250\n2024-01-03,3.50\n2024-01-04,NA\n")
    found = decided(pd.read_csv(source, parse_dates=["day"]), (1, "x", "Replace ", 2.125), (2, None, "DROP"))
    found.infer_objects().iloc[::-1].rename(columns=str.title).to_csv(findings, sep=";", decimal=",")
    assert main(["apply", str(source), str(findings), "--out", str(out)]) == 0
    assert out.read_text() == "day,x\n2024-01-01,1.50\n2024-01-02,2.125\n2024-01-04,NA\n"
    assert main(["apply", str(out), str(findings), "--out", str(tmp_path / "twice.csv")]) == 1
    assert "row 2 of the findings (table row 2) does not match the table, nor do 1 more" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("out", "new", "message"),
    [
        ("t.changes.csv", "z", "would overwrite the input"),
        ("findings.csv", "z", "would overwrite the input"),
        ("t.csv", "z", "would overwrite the input"),  # With its log.
        ("clean.xls", "z", "must end in"),
        ("old.csv", "Łódź", "cannot be written in the table's cp1252"),
        ("clean.xlsx", "a\x07b", "cell A2 (column 'town') would have the character U+0007"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(tmp_path, capsys, out, new, message):
    (source := tmp_path / "t.changes.csv").write_text(text := "town,x\nEly,1\nRye,2\n")
    (tmp_path / "old.csv").write_text("old")
    assert run(source, tmp_path / out, (0, "town", "replace", new), flags=["--encoding", "cp1252"]) == 1
    assert message in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {source.name, "findings.csv", "old.csv"}
    assert source.read_text() == text and (tmp_path / "old.csv").read_text() == "old"

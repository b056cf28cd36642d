"""Between any two formats, what was not decided comes back unchanged, or the write is refused by name.

Files are made and read back without the command's own reader.
"""

import csv
import datetime
import itertools
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from decided import decided
from python_calamine import CalamineWorkbook

import inlier
from inlier.auditing.review.fingerprints import row_hashes
from inlier.cli.main import main
from inlier.tables.reading import ReadOptions
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 6
FORMATS = ["csv", "tsv", "xlsx", "parquet"]
NOON = pd.Timestamp("2024-01-31 12:00")
# Each kind of column: the cells to draw from, and a replacement.
TEXT = {
    "word": (["Ely", " Rye ", "Zu\u0308rich", "Łódź", 'a "b", c', "x\ny", "x\ry", "x\r\ny", "=1+1", "NA"], "Hay"),
    "escape": (["First_x0020_Name", "_x005F_", "a_x000D\rb", "_x0041__x0042_", " _x0009_ "], "_x0020_"),
    "exponent": (["101E2", "102E3", "7e1", "12"], "13"),
    "version": (["1.10", "1.1", "1.2", "2.20"], "3.25"),
    "zeros": (["007", "012", "120", "+44"], "121"),
    "stand-in": (["1.5", "2.25", "3.5", "4.75", "n.a.", "NULL", "-"], "5.75"),
    "long": (["12345678901234567890", "0.12345678901234567891", "1"], "2"),
}
TYPED = {
    "whole": ([0, -3, 1200, 10**14], 8),
    "real": ([0.1, 1 / 3, -2.5, 1e-7, 1e22, 0.1 + 0.2], 2.125),
    "truth": ([True, False], True),
    "day": ([datetime.date(2024, 1, 31), datetime.date(1999, 12, 13)], datetime.date(2020, 2, 29)),
}
ONLY_IN_PARQUET = {
    "identifier": ([2**60 + 1, 2**60 + 2, 5], 6),
    "money": ([Decimal("1.10"), Decimal("-0.07"), Decimal("123456789012345678.90")], Decimal("2.125")),
    "moment": ([NOON, NOON + pd.Timedelta(1), NOON + pd.Timedelta("1us"), NOON + pd.Timedelta("1ms")], NOON),
    "zoned": ([NOON.tz_localize("CET"), (NOON + pd.Timedelta(5)).tz_localize("CET")], NOON.tz_localize("CET")),
    "duration": ([pd.Timedelta("90s"), pd.Timedelta(1), pd.Timedelta("-1h"), pd.Timedelta("50h")], pd.Timedelta("1s")),
    "old": ([datetime.date(1850, 1, 31), datetime.date(1900, 1, 1), datetime.date(9999, 12, 31)], NOON.date()),
}
INDEXES = [
    pd.RangeIndex(1000, 1000 + ROWS, name="order_id"),
    pd.Index(list("uvwxyz")),
    pd.RangeIndex(10, 10 + 2 * ROWS, 2),
    pd.Index([5, 9, 7, 1, 3, 2], name="order_id"),
    pd.MultiIndex.from_product([["n", "s"], [1, 2, 3]], names=["site", None]),
]


def write(table, path, index=False):
    if path.suffix == ".parquet":
        columns = {name: pd.arrays.ArrowExtensionArray(arrow(cells.tolist())) for name, cells in table.items()}
        return pd.DataFrame(columns, table.index).to_parquet(path, index=None if index else False)
    rows = [list(table.columns), *table.to_numpy().tolist()]
    if index:
        rows = [[label, *row] for label, row in zip([None, *table.index], rows, strict=True)]
    if path.suffix != ".xlsx":
        with path.open("w", encoding="utf-8", newline="") as file:
            return csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)
    book = openpyxl.Workbook()
    for (r, row), c in itertools.product(enumerate(rows), range(len(rows[0]))):
        cell = book.active.cell(r + 1, c + 1)
        if isinstance(row[c], str):  # Escaped as Excel does it.
            cell.value, cell.data_type = row[c].replace("_", "_x005F_").replace("\r", "_x000D_"), "s"
        elif isinstance(row[c], float):
            cell.value, cell.data_type = repr(row[c]), "n"
        else:
            cell.value = row[c]
    return book.save(path)


def arrow(cells):
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, pd.Timestamp | pd.Timedelta):
        return pa.array(cells, pa.timestamp("ns", first.tz) if isinstance(first, pd.Timestamp) else pa.duration("ns"))
    return pa.array(cells)


def rows_of(path):
    """The header and then the rows, with any index first."""
    if path.suffix == ".parquet":
        table, index = pq.read_table(path), pd.read_parquet(path).index
        levels = table.schema.pandas_metadata["index_columns"]
        columns = [[name, *table[name].to_pylist()] for name in table.column_names if name not in levels]
        labels = [[name, *index.get_level_values(at)] for at, name in enumerate(index.names) if levels]
        return list(zip(*labels, *columns, strict=True))
    if path.suffix == ".xlsx":
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python(skip_empty_area=False)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def is_same(wanted, got):
    """Text must be spelled the same. Anything else may also be text that stands for exactly that value."""
    if wanted is None or got is None or got == "":
        return wanted is None and got in (None, "")
    if isinstance(wanted, str):
        return wanted == (str(got).removesuffix(".0") if isinstance(got, float) else str(got))
    if isinstance(wanted, bool):
        return str(wanted) == str(got)
    if isinstance(wanted, int | float | Decimal):
        return Decimal(str(wanted)) == Decimal(str(got))
    if isinstance(wanted, pd.Timedelta):
        return wanted == pd.Timedelta(got)
    return pd.Timestamp(wanted) == pd.Timestamp(got)


def run(source, out, *lines):
    findings = source.with_name("findings.csv")
    table = read_table(source, ReadOptions(keep_codes=True))
    decided(table, *lines).to_csv(findings, index=False, lineterminator="\r\n")
    return main(["apply", str(source), str(findings), "--out", str(out)])


def drawn(rng, kinds):
    columns = {"name": list("abcdef")}
    for kind, (cells, _) in kinds.items():
        picked = [cells[at] for at in rng.permutation(max(ROWS, len(cells)))[:ROWS] % len(cells)]
        picked[rng.integers(1, ROWS)] = None
        columns[kind] = picked
    return pd.DataFrame(columns, dtype=object)


@pytest.mark.parametrize("seed", range(len(INDEXES)))
@pytest.mark.parametrize("ending", FORMATS)
def test_only_what_was_decided_changes(tmp_path, capsys, ending, seed):
    rng = np.random.default_rng([seed, FORMATS.index(ending)])
    kinds = TEXT | TYPED | (ONLY_IN_PARQUET if ending == "parquet" else {})
    table = drawn(rng, kinds)
    has_index = ending == "parquet" or seed in (1, 2)
    table.index = INDEXES[seed] if has_index else table.index
    write(table, source := tmp_path / f"table.{ending}", has_index)

    dropped, wanted = int(rng.integers(ROWS)), table.copy()
    lines = [(dropped, None, "drop")]
    for kind, (_, new) in kinds.items():
        at = int(rng.choice(np.delete(np.arange(ROWS), dropped)))
        decision = str(rng.choice(["", "keep", "blank", "replace"]))
        lines.append((at, kind, decision, str(new)))
        if decision in ("blank", "replace"):
            wanted.iat[at, wanted.columns.get_loc(kind)] = new if decision == "replace" else None
    rows = [list(wanted.columns), *wanted.to_numpy().tolist()]
    if has_index:
        labels = [table.index.names, *table.index.to_frame().to_numpy(object).tolist()]
        rows = [[*label, *row] for label, row in zip(labels, rows, strict=True)]
    del rows[dropped + 1]

    for out in (tmp_path / f"clean.{other}" for other in FORMATS):
        assert run(source, out, *lines) == 0, capsys.readouterr().err
        changed = [  # In a file that is written again, a replacement keeps the space after its separator.
            (out.suffix, name, cell, got)
            for row, written in zip(rows, rows_of(out), strict=True)
            for name, cell, got in zip(rows[0], row, written, strict=True)
            if not is_same(cell, got) and not (name in kinds and got == f" {kinds[name][1]}")
        ]
        assert not changed


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("text", ["a\uffffb", "a\ufffeb", "a\x0bb", "a" * 32_768], ids=range(4))
def test_what_a_workbook_cannot_hold_is_refused_by_name(tmp_path, capsys, ending, text):
    write(pd.DataFrame({"x": [1, 2], "note": ["fine", text]}), source := tmp_path / f"table.{ending}")
    assert run(source, tmp_path / "clean.xlsx") == 1
    assert "cell B3 (column 'note')" in capsys.readouterr().err and not (tmp_path / "clean.xlsx").exists()


def test_pandas_too_reads_text_that_looks_like_an_escape(tmp_path):
    table = pd.DataFrame({"First_x0020_Name": ["a_x0041_", "b"], "x": [1, 2]})
    write(table, source := tmp_path / "table.csv")
    assert run(source, tmp_path / "clean.xlsx") == 0
    for engine in ("openpyxl", "calamine"):
        pd.testing.assert_frame_equal(pd.read_excel(tmp_path / "clean.xlsx", engine=engine), table)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_time_of_day_keeps_its_nanoseconds(tmp_path, ending):
    pq.write_table(pa.table({"at": pa.array([1, 2 * 10**9], pa.time64("ns"))}), source := tmp_path / "table.parquet")
    assert run(source, out := tmp_path / f"clean.{ending}") == 0
    assert rows_of(out)[1] == ["00:00:00.000000001"]


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["1", "-20", ""], [1, -20, None]),
        (["1.0", "2.25", "1e-05"], [1.0, 2.25, 1e-5]),
        (['"1,200.5"', " 3", "0.5"], [1200.5, 3.0, 0.5]),
        (["1\u00a0200", "2'500", "3"], [1200, 2500, 3]),
        (["1.10", "2.25", "3.00"], [Decimal("1.10"), Decimal("2.25"), Decimal("3.00")]),
        (["TRUE", "FALSE", ""], [True, False, None]),
        (["1", "1.0", "2"], ["1", "1.0", "2"]),
        (["101E2", "1.10", "n.a."], ["101E2", "1.10", "n.a."]),
        (["1", "2", "n.a."], ["1", "2", "n.a."]),
    ],
)
def test_text_becomes_numbers_where_that_loses_nothing(tmp_path, capsys, cells, wanted):
    (source := tmp_path / "table.csv").write_text("a,x\n" + "".join(map("{},{}\n".format, "pqr", cells)), "utf-8")
    assert run(source, out := tmp_path / "clean.parquet") == 0
    assert list(map(repr, pq.read_table(out)["x"].to_pylist())) == list(map(repr, wanted))
    assert ("column 'x' is written as text" in capsys.readouterr().err) == isinstance(wanted[0], str)


def test_a_sheet_has_numbers_beside_words_and_shows_their_places(tmp_path):
    (source := tmp_path / "table.csv").write_text("a;x\np;1,10\nq;n.a.\nr;2,25\n")
    assert run(source, tmp_path / "clean.xlsx") == 0
    cells = openpyxl.load_workbook(tmp_path / "clean.xlsx").active["B"][1:]
    assert [cell.value for cell in cells] == [1.1, "n.a.", 2.25] and cells[0].number_format == "0.00"


def test_a_space_after_every_separator_is_no_part_of_the_cells(tmp_path):
    (source := tmp_path / "table.csv").write_text('x, town\n1, Ely\n2, "Rye, East"\n')
    assert run(source, tmp_path / "clean.parquet") == 0
    assert rows_of(tmp_path / "clean.parquet") == [("x", "town"), (1, "Ely"), (2, "Rye, East")]


def test_the_log_has_a_dropped_row_as_it_was_written(tmp_path):
    (source := tmp_path / "table.csv").write_text("a,x,y,z\np,101E2,1.10,n.a.\nq,1,2,3\nr,4,5,6\n")
    assert run(source, tmp_path / "clean.csv", (0, None, "drop")) == 0
    assert rows_of(tmp_path / "clean.changes.csv")[1][3] == "p | 101E2 | 1.10 | n.a."


def test_a_stored_index_leaves_the_other_rows_their_fingerprints(tmp_path):
    pd.DataFrame({"x": range(ROWS)}, INDEXES[0]).to_parquet(source := tmp_path / "table.parquet")
    assert run(source, out := tmp_path / "clean.parquet", (0, None, "drop")) == 0
    assert pd.read_parquet(out).index.tolist() == [1001, 1002, 1003, 1004, 1005]
    assert row_hashes(read_table(out)).tolist() == row_hashes(read_table(source)).tolist()[1:]


@pytest.mark.parametrize("index", INDEXES)
def test_a_dataframe_keeps_its_index(index):
    table = pd.DataFrame({"x": range(ROWS)}, index)
    result = inlier.apply(table, decided(table, (0, "x", "replace", 0.5), (2, None, "drop")))
    pd.testing.assert_index_equal(result.index, index.delete(2), exact=False)


def test_a_fraction_does_not_round_the_long_integers_beside_it(tmp_path, capsys):
    table = pd.DataFrame({"id": [1, 2**60 + 1]})
    assert inlier.apply(table, decided(table, (0, "id", "replace", 1.5)))["id"].tolist() == [1.5, 2**60 + 1]
    table.to_parquet(source := tmp_path / "table.parquet")
    assert run(source, tmp_path / "clean.parquet", (0, "id", "replace", 1.5)) == 1
    assert "(table row 2, column 'id'): the column holds int64" in capsys.readouterr().err

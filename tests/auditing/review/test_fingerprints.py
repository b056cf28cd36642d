"""A table has the same fingerprints however it is stored and read, and other ones once a value changes."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from inlier.auditing.review.fingerprints import Fingerprint, cell_hashes, fingerprints, row_hashes
from inlier.tables.reading import ReadOptions
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = pd.DataFrame(
    {
        "code": ["007", "012", "130", "007"],
        "count": [1, 2, None, 4],
        "share": [0.1 + 0.2, 1 / 3, -2.5e-7, 1234.5],
        "single": np.array([0.1, 2.7, 3, 1e-3], np.float32),
        "price": ["$51,200.00", "$7.50", "$1,000.00", "n/a"],
        "reading": ["1.5", "broken", "-", "2"],
        "paid": [True, False, None, True],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", None, "1999-12-31"]),
        "at": pd.to_datetime(["2024-01-31 08:30:00", "2024-02-01 00:00:00", None, "1999-12-31 23:59:59"]),
        "region ": [" EU", "NA", "None", "Zu\u0308rich"],
    }
)


def hashes(*cells, dtype=object):
    return cell_hashes(pd.Series(cells, dtype=dtype, name="x")).tolist()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_every_reader_gives_the_same_rows(tmp_path, ending):
    path, kind = tmp_path / f"table.{ending}", ending.replace("xlsx", "excel")
    getattr(TABLE, f"to_{kind}")(path)
    read = [getattr(pd, f"read_{kind}")(path), read_table(path), read_table(path, ReadOptions(keep_codes=True))]
    read += [read_table(path, as_written=TABLE.columns), read[0].convert_dtypes(), read[0].astype("category")]
    if ending == "csv":
        read += [pd.read_csv(path, parse_dates=["day", "at"]), pd.read_csv(path, dtype=str, keep_default_na=False)]
        read += [pd.read_csv(path, dtype_backend="pyarrow")]
    for table in read:
        assert row_hashes(table).tolist() == row_hashes(TABLE).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        (1, 1.0, "1", " 1.00 ", "+1", Decimal("1.0"), np.nextafter(1, 0), "TRUE"),
        (-1234.5, "-1,234.50", "(1234.5)", "-1.234,5", "−1 234,5"),
        (None, np.nan, pd.NaT, "", "NA", "none", "?"),
        (datetime.date(2024, 1, 31), "2024-01-31", "2024-01-31T01:00:00+01:00", "31/01/2024", "31.1.2024 00:00"),
        (2**60 + 1, str(2**60 + 1)),
    ],
)
def test_spellings_of_one_value_are_equal(cells):
    assert len({hashes(cell)[0] for cell in cells}) == 1


def test_other_values_differ():
    cells = [0, None, 1, -1, 1234567.88, 1234567.89, 10**14, 10**14 + 1, 2**60, 2**60 + 1, "a", "A", "12 kg", "12 lb"]
    cells += ["2024-01-02", "2024-02-01", "2024-02-30", "2024-03-01", "2024-03-01 00:00:00.001", float("inf")]
    assert len(set(hashes(*cells))) == len(cells)
    assert len(set(row_hashes(pd.DataFrame({"a": [1, 2], "b": [2, 1]})))) == 2


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_long_identifiers_keep_their_digits_in_the_audits_reader(tmp_path, ending):
    table, path = pd.DataFrame({"id": 2**60 + np.arange(3), "x": 1.5}), tmp_path / f"table.{ending}"
    getattr(table, f"to_{ending}")(path, index=False)
    assert row_hashes(read_table(path, ReadOptions(keep_codes=True))).tolist() == row_hashes(table).tolist()


def test_hashes_stay_as_saved_findings_have_them():
    assert [f"{one:x}" for one in hashes(1.5, "Zürich", "2024-01-31", 2**60, None)] == [
        "c7364ddb7ad21a28",
        "92315300ca19e77c",
        "1f85d33d21bdee43",
        "99750b74874ab0f6",
        "0",
    ]


def test_a_fingerprint_counts_copies_and_survives_as_text():
    table = pd.DataFrame({"x": [5, 6, 5, 5], "y": "a"})
    cell, row, column = fingerprints(table, [2, 3, -1], ["x", None, "x"])
    assert cell[2:] == (1, 2, 1, ()) and row[1:] == (0, 2, 3, 0, ())
    assert (cell.row - cell.cell) % 2**64 == cell_hashes(table["y"])[0]
    assert column.row == sum(hashes(5, 6, 5, 5)) % 2**64
    assert [Fingerprint.parse(f" {str(one).upper()}") for one in (cell, row)] == [cell, row]
    with pytest.raises(ValueError, match="not a fingerprint"):
        Fingerprint.parse("fp-12-34")

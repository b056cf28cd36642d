"""A Parquet column is read as what its type says."""

import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inlier.tables.reading import ReadOptions, TableError, limits
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def test_the_index_that_dask_writes_is_no_column(tmp_path):
    import dask.dataframe as dd

    dd.from_pandas(pd.DataFrame({"x": [1.5, 2.5]}), npartitions=1).to_parquet(tmp_path)
    assert read_table(tmp_path / "part.0.parquet").to_dict("list") == {"x": [1.5, 2.5]}


@pytest.mark.parametrize("storage", ["dictionary", "categories", "shared prefixes"])
def test_the_size_limit_counts_decoded_bytes(path, monkeypatch, storage):
    cells = pa.array(["long " * 200] * 3000)
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"} if storage == "shared prefixes" else {}
    pq.write_table(pa.table({"x": cells.dictionary_encode() if storage == "categories" else cells}), path, **options)
    assert read_table(path).shape == (3000, 1)
    monkeypatch.setitem(limits.LIMITS, "bytes", 2_000_000)
    with pytest.raises(TableError, match="more than 2,000,000 bytes"):
        read_table(path)


def test_a_column_of_lists_is_refused(path):
    pq.write_table(pa.table({"x": [[1, 2], [3]]}), path)
    with pytest.raises(TableError, match="column 'x' holds list"):
        read_table(path)


def test_decimals_are_numbers_whatever_the_text_beside_them(path):
    digits = ["1.234", "0.009", "-2.500"]
    pq.write_table(pa.table({"x": [*map(Decimal, digits)], "text": ["0,5", "1,5", "2,5"]}), path)
    for options in ReadOptions(), ReadOptions(decimal=","):
        assert read_table(path, options).to_dict("list") == {"x": [1.234, 0.009, -2.5], "text": [0.5, 1.5, 2.5]}
    assert read_table(path, as_written=["X"])["x"].tolist() == digits


def test_periods_are_text_as_dates_are(path):
    pd.DataFrame({"month": pd.PeriodIndex(["2020-01", None, "1969-12"], freq="M")}).to_parquet(path)
    expected = {2: "2020-01", 4: "1969-12"}
    assert read_table(path)["month"].dropna().to_dict() == expected
    # In a new process, pandas has not yet told Arrow of its types.
    code = "import sys, inlier.tables.reading.table as t; print(t.read_table(sys.argv[1])['month'].dropna().to_dict())"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == str(expected)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_seconds_in_any_unit(path, unit):
    pd.DataFrame({"wait": pd.to_timedelta(["1min", None, "2s"]).as_unit(unit)}).to_parquet(path)
    with pytest.warns(UserWarning, match="'wait' holds durations"):
        assert read_table(path)["wait"].dropna().to_dict() == {2: 60, 4: 2}

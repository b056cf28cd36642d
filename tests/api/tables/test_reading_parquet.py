"""A Parquet column is read as what its type says."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inlier.tables.reading import TableError, limits, read_table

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

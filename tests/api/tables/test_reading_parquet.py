"""A Parquet column is read as what its type says."""

import pandas as pd
import pytest

from inlier.tables.reading import read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def test_the_index_that_dask_writes_is_no_column(tmp_path):
    import dask.dataframe as dd

    dd.from_pandas(pd.DataFrame({"x": [1.5, 2.5]}), npartitions=1).to_parquet(tmp_path)
    assert read_table(tmp_path / "part.0.parquet").to_dict("list") == {"x": [1.5, 2.5]}

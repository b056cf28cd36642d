"""Take columns from a DataFrame by name, and say which one is not there."""

from typing import Any

import pandas as pd

from inlier.tables.reading.errors import TableError
from inlier.tables.reading.names import match_column


def columns_of(table: Any, names: list[str]) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"The table must be a DataFrame or an Arrow table, whose columns have names; not a {type(table).__name__}."
        )
    table = table.rename(columns=str)
    for name in names:
        if (count := (table.columns == name).sum()) > 1:
            raise ValueError(f"The table has {count} columns named {name!r}.")
        if not count:
            try:
                cause = f"there is no column {name!r}; did you mean {match_column(name, table.columns)!r}?"
            except TableError as error:
                cause = str(error)
            raise ValueError(f"In the table, {cause}")
    return table[names]

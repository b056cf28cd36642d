"""`inlier.apply`: the decisions, carried out on a DataFrame."""

from typing import Any, Literal, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from inlier.auditing.review.changes import plan_changes
from inlier.auditing.review.columnar import corrected_columnar
from inlier.auditing.review.decisions import read_findings
from inlier.models.aliases import Array
from inlier.tables.columnar import collected, is_columnar
from inlier.tables.frames import as_frame


@overload
def apply(table: Any, findings: Any, *, return_log: Literal[False] = False) -> Any: ...
@overload
def apply(table: Any, findings: Any, *, return_log: Literal[True]) -> tuple[Any, pd.DataFrame]: ...
def apply(table: Any, findings: Any, *, return_log: bool = False) -> Any:
    """Carry out the decisions on an audit's findings, and return the corrected table.

    A finding's `decision` is "keep", "blank", "replace" (with its `expected`, which you may edit) or "drop" (its
    row). Findings without one change nothing. Each row is checked against its finding's fingerprint first.

    Parameters
    ----------
    table : DataFrame, Polars or Arrow table, or array_like
        The table that was audited. It is not changed. If the audit had a key, its rows may be in another order.
    findings : DataFrame, str or path-like
        `Audit.findings` with its decisions filled in, or a CSV file or workbook of them.
    return_log : bool, default False
        Whether to return the log of changes too.

    Returns
    -------
    table : DataFrame, or Polars or Arrow table
        A copy of the same type and with the same index, less the dropped rows. A column keeps its type if that holds
        the new values: whole numbers become floats for a fraction, and nullable for a blank.
    log : DataFrame
        Only with `return_log`. One line a change: `row`, `key`, `column`, `old`, `new` and `reason`. That of a
        dropped row has no column, and all the row's cells in `old`.

    Raises
    ------
    ValueError
        If a decision is unknown, contradicts another or does not fit its column, or if its row has changed since
        the audit.

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> table = load_iris(as_frame=True).data
    >>> table.iloc[3, 0] = 46
    >>> findings = inlier.audit(table, random_state=0).findings
    >>> findings.loc[0, ["expected", "decision"]] = 4.6, "replace"
    >>> corrected, log = inlier.apply(table, findings, return_log=True)
    >>> log[["row", "column", "old", "new"]]
       row             column   old  new
    0    3  sepal length (cm)  46.0  4.6
    """
    if isinstance(table, str) or hasattr(table, "__fspath__"):
        raise TypeError("table must be a DataFrame, not a path; read the file first, or use the command `inlier apply`")
    frame = as_frame(whole := collected(table))[0]
    if is_columnar(table):
        result, changes = corrected_columnar(whole, frame, read_findings(findings))
        result = result.lazy() if hasattr(table, "collect") else result
        return (result, changes.log(frame.index)) if return_log else result
    changes = plan_changes(frame, read_findings(findings), frame.__getitem__)
    corrected = frame.copy()
    for name in changes.cells:
        column = edited(frame[name].reset_index(drop=True), *changes.of(name))
        corrected.isetitem(frame.columns.get_loc(name), column.set_axis(frame.index))
    if changes.dropped:
        corrected = corrected.take(changes.kept(len(frame)))
    return (corrected, changes.log(frame.index)) if return_log else corrected


def edited(column: pd.Series, positions: Array, values: list[Any]) -> pd.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        return edited(column.sparse.to_dense(), positions, values)
    if not len(positions):
        return column
    filled = [value for value in values if value is not None]
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = column.cat.categories
        if known.dtype.kind in "iu":
            filled = [int(value) if value % 1 == 0 else value for value in filled]
        column = column.cat.add_categories([value for value in dict.fromkeys(filled) if value not in known])
    else:
        dtype = _type_that_holds(column.dtype, filled, has_gaps=len(filled) < len(values))
        if column.dtype.kind in "iu" and dtype != column.dtype and column.astype(float).abs().ge(2**53).any():
            # Floats would round the other cells, and a signed type would wrap them around.
            is_same = str(pd.api.types.pandas_dtype(dtype)).lower() == str(column.dtype).lower()
            dtype = dtype if is_same else object
        column = column.astype(dtype)
    try:
        new = pd.array(values, dtype=column.dtype)
    except pa.ArrowInvalid:  # Such as a decimal with more places than its column's type.
        column, new = column.astype(object), pd.array(values, dtype=object)
    cells = column.array.copy()
    cells[positions] = new
    return pd.Series(cells, column.index, column.dtype)


def _type_that_holds(dtype: Any, values: list[Any], has_gaps: bool) -> Any:
    is_plain = isinstance(dtype, np.dtype)
    if dtype.kind == "b" and is_plain and has_gaps:
        return "boolean"
    if dtype.kind not in "iu":
        return dtype
    for whole in (np.dtype(getattr(dtype, "numpy_dtype", dtype)), np.dtype(np.int64)):
        limits = np.iinfo(whole)
        if all(value % 1 == 0 and limits.min <= value <= limits.max for value in values):
            if whole == getattr(dtype, "numpy_dtype", None):
                return dtype
            # Floats would take the last digits of long identifiers.
            return whole if is_plain and not has_gaps else pd.array(np.zeros(0, whole)).dtype
    return float if is_plain else "Float64"

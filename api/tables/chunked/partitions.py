"""A Dask table and its target, as pairs of partitions that hold the same rows."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from inlier.tables import frames

_JOINED_AT_ONCE = 8
_UNPAIRED = (
    "X and y are not partitioned alike. Take both from one Dask DataFrame, or give both chunks of known size "
    "with to_dask_array(lengths=True) or compute_chunk_sizes()."
)


class Partitions:
    def __init__(self, X: Any, y: Any = None) -> None:
        self.X = X = _by_rows(X)
        self.y = y
        self.columns: pd.Index | None = None if isinstance(X, da.Array) else X._meta.columns
        self.width = int(X.shape[1])
        frames.refuse_empty((1, self.width))
        self._x = _delayed(X)
        self.sizes = list(X.chunks[0]) if isinstance(X, da.Array) else [np.nan] * len(self._x)
        """The rows in each partition, NaN where Dask does not know."""
        self._y = [None] * len(self._x) if y is None else self._paired(y)

    def _paired(self, y: Any) -> list[Any]:
        if isinstance(y, dd.Series | dd.DataFrame) or (isinstance(y, da.Array) and np.isnan(y.shape[0])):
            if len(parts := _delayed(y)) != len(self._x):
                raise ValueError(_UNPAIRED)
            return parts
        if not isinstance(y, da.Array | pd.Series | pd.DataFrame):
            frames.refuse_dask(y, "y must be a Dask array, a Dask Series or in memory.")
            y = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
        if y.shape[1:] not in ((), (1,)) or not y.ndim:
            raise ValueError(f"y should be a 1d array, with one value a row, not of shape {y.shape}.")
        if np.isnan(self.sizes).any():
            self.sizes = list(dask.compute(*map(dask.delayed(len), self._x)))
        if sum(self.sizes) != len(y):
            raise ValueError(f"X has {sum(self.sizes):,} rows but y has {len(y):,}: inconsistent numbers of samples.")
        if isinstance(y, da.Array):
            return _delayed(y.rechunk({0: tuple(self.sizes)}))
        rows, ends = getattr(y, "iloc", y), np.cumsum(self.sizes)
        return [dask.delayed(rows[end - size : end]) for size, end in zip(self.sizes, ends, strict=True)]

    def each(self, work: Callable[..., Any], *own: Sequence[Any], only: Any = None) -> list[Any]:
        """Lazily, `work(frame, y, ...)` on all partitions or `only` some. Each of `own` has an argument for each."""
        # One task holds the work, so that it is sent once; and Dask does not look inside a partial.
        shared = dask.delayed(partial(work), pure=False, traverse=False)
        starts = np.nan_to_num(np.cumsum([0, *self.sizes])).astype(int).tolist()
        run = dask.delayed(_run, pure=False)
        return [
            run(shared, number, starts[number], self._x[number], self._y[number], *further)
            for number, *further in zip(range(len(self._x)) if only is None else only, *own, strict=True)
        ]

    def fold(self, work: Callable[..., Any], join: Callable[[Any, Any], Any], *own: Any, only: Any = None) -> Any:
        """Join the results in a fixed tree, so that the answer is the same for any number of workers."""
        parts, joined = self.each(work, *own, only=only), dask.delayed(partial(reduce, join), pure=False)
        while len(parts) > 1:
            parts = [joined(parts[at : at + _JOINED_AT_ONCE]) for at in range(0, len(parts), _JOINED_AT_ONCE)]
        return parts[0].compute()

    def as_array(self, work: Callable[..., Any], meta: Any) -> da.Array:
        parts = zip(self.each(work), self.sizes, strict=True)
        return da.concatenate([da.from_delayed(part, (size, *meta.shape[1:]), meta=meta) for part, size in parts])

    def as_frame(self, work: Callable[..., Any], meta: Any) -> Any:
        if not (self.y is None or isinstance(self.y, dd.Series | dd.DataFrame)):
            return dd.from_delayed(self.each(work), meta, self.X.divisions, verify_meta=False)
        # Dask would name the tasks by the estimator's arguments alone, and so take two fits for one.
        name = f"inlier-{uuid4().hex}"
        # Mapped, the result is known to line up with X, and `assign` does not shuffle the rows by their index.
        return dd.map_partitions(partial(_on_pair, work), self.X, self.y, meta=meta, align_dataframes=False, token=name)


def _by_rows(X: Any) -> Any:
    """An array or DataFrame whose every partition holds whole rows."""
    if isinstance(X, dd.Series | dd.DataFrame):
        return X.to_frame() if isinstance(X, dd.Series) else X
    if not isinstance(X, da.Array):
        raise ValueError(f"X must be a Dask array or DataFrame, not a {type(X).__name__}. Of an xarray, pass X.data.")
    if X.ndim != 2:
        raise ValueError(f"X must be a table of rows and columns, not a Dask array of shape {X.shape}. Reshape it.")
    if not isinstance(X._meta, np.ndarray):
        raise ValueError(f"The chunks of X must be dense NumPy arrays, not of type {type(X._meta).__name__}.")
    if np.isnan(X.shape[1]):
        raise ValueError("Dask does not know how many columns X has. Call X.compute_chunk_sizes() first.")
    if X.numblocks[1] == 1:
        return X
    # Whole rows of tall, narrow chunks might not fit in memory.
    too_large = X.chunksize[0] * X.shape[1] * X.itemsize > dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    return X.rechunk({0: "auto", 1: -1} if too_large else {1: -1})


def _delayed(table: Any) -> list[Any]:
    # Optimised one by one, X and y would each read their source, and might merge different partitions.
    return list(np.ravel(np.array(table.to_delayed(optimize_graph=False), object)))


def _run(work: Callable[..., Any], number: int, start: int, x: Any, y: Any, *further: Any) -> Any:
    if not isinstance(x, pd.DataFrame):
        x = pd.DataFrame(x, pd.RangeIndex(start, start + len(x)), copy=False).infer_objects()
    try:
        return _on_pair(work, x, y, *further)
    except ValueError as error:  # An index often starts anew in each partition, so a label alone finds no row.
        error.args = (f"Partition {number}: {error}",)
        raise


def _on_pair(work: Callable[..., Any], x: pd.DataFrame, y: Any, *further: Any) -> Any:
    if y is not None and len(y) != len(x):
        raise ValueError(f"X has {len(x):,} rows but y has {len(y):,}. {_UNPAIRED}")
    return work(x, y, *further)

"""Arrays that are computed when first read. xarray treats them as it does the variables of an open file."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from inlier.models.aliases import Array


class _Recipe(BackendArray):
    def __init__(self, compute: Callable[[], Array], shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._values = cache(lambda: compute().astype(dtype, copy=False).reshape(shape))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, lambda basic: self._values()[basic].copy()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the values, and nothing of this package."""
        return indexing.as_indexable, (self._values(),)


def deferred(compute: Callable[[], Array], shape: tuple[int, ...], dtype: Any = float) -> Any:
    """The data of an xarray variable. `compute` is called at most once, and its result is given this shape."""
    lazy: Any = indexing.LazilyIndexedArray(_Recipe(compute, shape, dtype))
    return indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy))

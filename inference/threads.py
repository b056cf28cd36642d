"""A threaded BLAS adds in another order, so work that must not depend on `n_jobs` runs on one thread."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from joblib import effective_n_jobs
from threadpoolctl import LibController, ThreadpoolController

type _Limit = tuple[str, int | None]
"""A library's file, and the thread if it keeps a limit for each."""

_lock = threading.Lock()
_holders: Counter[_Limit] = Counter()
_original: dict[_Limit, int] = {}


@contextmanager
def one_thread(pools: ThreadpoolController | None = None) -> Iterator[None]:
    """Limit `pools`, or all libraries. Where threads share a limit, the first sets it and the last lifts it."""
    libraries = {_limit_of(library): library for library in (_pools() if pools is None else pools).lib_controllers}
    with _turn():
        for limit, library in libraries.items():
            if not _holders[limit]:
                _original[limit] = library.num_threads
                library.set_num_threads(1)
            _holders[limit] += 1
    try:
        yield
    finally:
        with _turn():
            for limit, library in libraries.items():
                _holders[limit] -= 1
                if not _holders[limit]:
                    del _holders[limit]
                    library.set_num_threads(_original.pop(limit))


def in_threads(work: Callable[..., None], n_jobs: int | None, *arguments: Iterable[Any]) -> None:
    """For short jobs that fill parts of one array, and let go of the interpreter's lock. Ctrl-C drops the rest."""
    with one_thread(), ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
        list(pool.map(work, *arguments))


def _limit_of(library: LibController) -> _Limit:
    on_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    per_thread = on_openmp or library.internal_api in ("openmp", "mkl")
    return library.filepath, threading.get_ident() if per_thread else None


@contextmanager
def _turn() -> Iterator[None]:
    """threadpoolctl obeys only the thread that set the limit of OpenBLAS, until that one leaves a `limit` block."""
    with _lock, _pools().select(filepath=[]).limit():
        yield


@cache
def _pools() -> ThreadpoolController:
    """Cached, since finding the loaded libraries takes longer than a short chain."""
    return ThreadpoolController()

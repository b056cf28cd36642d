"""A threaded BLAS adds in another order, so work that must not depend on `n_jobs` runs on one thread."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    return _pools().limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    """Cached, since finding the loaded libraries takes longer than a short chain."""
    return ThreadpoolController()

"""The limit of one thread holds while any thread needs it, and is gone afterwards."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import ThreadpoolController

from inlier.inference.optimize import lbfgs
from inlier.inference.threads import one_thread


def sizes(pools):
    return {pool["num_threads"] for pool in pools.info()}


@pytest.fixture
def blas():
    """The BLAS libraries whose limit is the whole process's, set to 3 by a thread that has since ended."""
    pools = ThreadpoolController().select(threading_layer="pthreads")
    if not pools.info():
        pytest.skip("no BLAS here has one limit for all threads")
    with ThreadPoolExecutor(1) as thread:
        limit = thread.submit(pools.limit, limits=3).result()
    yield pools
    with ThreadPoolExecutor(1) as thread:
        thread.submit(limit.restore_original_limits).result()


@pytest.mark.parametrize("first_is_lbfgs", [False, True])
def test_the_first_to_finish_leaves_the_limit_to_the_other(blas, first_is_lbfgs):
    first, second = ExitStack(), ExitStack()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.enter_context, one_thread(lbfgs._scipy_blas()) if first_is_lbfgs else one_thread()).result()
        other.submit(second.enter_context, one_thread()).result()
        one.submit(first.close).result()
        during = other.submit(sizes, blas).result()
        other.submit(second.close).result()
        assert (during, sizes(blas)) == ({1}, {3})


def test_the_limit_nests_and_ends_with_an_error(blas):
    with pytest.raises(ZeroDivisionError), one_thread():
        with one_thread():
            pass
        during = sizes(blas)
        raise ZeroDivisionError
    assert (during, sizes(blas)) == ({1}, {3})


def test_each_thread_gets_back_its_own_openmp_limit(monkeypatch):
    import sklearn.cluster  # noqa: F401 (it loads OpenMP)

    openmp = ThreadpoolController().select(user_api="openmp")
    monkeypatch.setattr("inlier.inference.threads._pools", lambda: openmp)

    def during_and_after():
        with openmp.limit(limits=3):
            with one_thread():
                during = sizes(openmp)
            return during, sizes(openmp)

    with one_thread(), ThreadPoolExecutor(1) as other:
        assert other.submit(during_and_after).result() == ({1}, {3})

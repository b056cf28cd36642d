"""Workers change no result, folds share one compilation, and memory does not grow with draws × rows × columns."""

import os
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster, get_task_stream
from joblib import Parallel, delayed, parallel_config
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from zoo import mixed, numbers

import inlier

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Not converged")]

SHORT_NUTS = {"method": "nuts", "draws": 20, "chains": 2, "sampler_kwargs": {"tune": 30}, "random_state": 0}


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        yield client


def posterior(fit):
    return fit.idata_["posterior"].to_dataset()


def test_joblib_reaches_the_clusters_processes(client):
    with parallel_config("dask"):
        assert os.getpid() not in Parallel(n_jobs=-1)(delayed(os.getpid)() for _ in range(4))


@pytest.mark.parametrize("backend", ["loky", "threading", "dask"])
@pytest.mark.parametrize("model", [inlier.QDA(outliers="rows"), inlier.LogisticRegression(**SHORT_NUTS)], ids=type)
def test_restarts_chains_and_folds_are_the_same_on_any_workers(client, backend, model, monkeypatch):
    monkeypatch.setattr("inlier.inference.zoo.modes._worth_workers", lambda posterior: True)
    X, y = numbers(90, np.random.default_rng(0))
    alone, folds_alone = clone(model).fit(X, y), cross_val_predict(model, X, y, cv=3, method="predict_proba")
    with parallel_config(backend):
        shared = clone(model).set_params(n_jobs=2).fit(X, y)
        folds_shared = cross_val_predict(model, X, y, cv=3, method="predict_proba", n_jobs=2)
    xr.testing.assert_equal(posterior(shared), posterior(alone))
    np.testing.assert_array_equal(folds_shared, folds_alone)


def test_replicates_are_the_same_on_a_cluster(client):
    alone = inlier.check_sbc(inlier.LogisticRegression, replicates=20, random_state=0)
    with parallel_config("dask"):
        shared = inlier.check_sbc(inlier.LogisticRegression, replicates=20, random_state=0, n_jobs=-1)
    pd.testing.assert_frame_equal(shared.table, alone.table)


@pytest.mark.parametrize("as_frame", [False, True])
def test_em_on_a_cluster_gives_the_fit_of_memory(client, as_frame):
    X, y = (mixed if as_frame else numbers)(7_000, np.random.default_rng(0))
    model = inlier.NaiveBayes() if as_frame else inlier.QDA(outliers="rows")
    lazy = dd.from_pandas(X, npartitions=4) if as_frame else da.from_array(X, (1_800, -1))
    with get_task_stream(client) as stream:
        spread = clone(model).fit(lazy, y)
    assert {task["worker"] for task in stream.data} == set(client.nthreads())
    model.fit(X, y)
    xr.testing.assert_allclose(posterior(spread), posterior(model), 1e-7, 1e-7)
    np.testing.assert_allclose(spread.predict_proba(lazy).compute(), model.predict_proba(X), atol=1e-6)


def test_five_folds_by_nuts_compile_once(builds, monkeypatch):
    X, y = numbers(103, np.random.default_rng(0))  # So that the folds differ in size.
    models = [kind(**SHORT_NUTS).fit(X[:40], y[:40]) for kind in (inlier.LogisticRegression, inlier.NaiveBayes)]
    with monkeypatch.context() as patch:
        patch.setattr("numba.cfunc", None)
        for model in models:
            cross_val_predict(model, X, y, cv=5)
    assert not builds
    inlier.fit(inlier.NaiveBayes().build(X, y))
    assert builds, "The counter no longer sees PyTensor's compilations."


def test_draws_times_rows_times_columns_are_never_held():
    rng, draws = np.random.default_rng(0), 200
    y = np.arange(20_000) % 2
    X = rng.normal(3 * y[:, None], 1, (len(y), 5))
    model = inlier.NaiveBayes(method="laplace", draws=draws, chains=1, random_state=0)
    clone(model).fit(X[:50], y[:50])  # The imports are not to be counted.
    tracemalloc.start()
    fit = model.fit(X, y)
    assert fit.cell_outlier_proba_.shape == X.shape and len(fit.predict_proba(X)) == len(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < draws * X.nbytes / 2

"""A Dask cluster of two worker processes on loopback."""

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")
def client():
    """Not the default scheduler: a test that wants it says so."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client

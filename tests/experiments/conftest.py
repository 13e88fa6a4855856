import pytest


@pytest.fixture
def cluster():
    """The executor of a dask cluster on this computer."""
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as workers,
        distributed.Client(workers) as client,
    ):
        yield client.get_executor()

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap

import labkit as lk
from labkit.experiments import route_trial, sweep


def test_the_summary_is_tidy_and_its_interval_agrees_with_scipy():
    result = sweep(
        lambda gain, seed, bias: {"y": gain * seed + bias}, gain=[1, 2], seed=range(30), bias=1
    )
    summary = result.summary()
    assert summary[["gain", "score", "mean", "n"]].to_numpy().tolist() == [
        [1, "y", 15.5, 30],
        [2, "y", 30, 30],
    ]
    expected = bootstrap([np.arange(1, 31)], np.mean, method="percentile").confidence_interval
    assert (summary.low[0], summary.high[0]) == pytest.approx(tuple(expected), abs=0.5)
    assert lk.plots.sweep(result).lines[0].get_ydata().tolist() == [15.5, 30]


def test_an_interrupted_sweep_resumes_and_changed_settings_do_not(tmp_path, arena):
    calls, path = [], tmp_path / "sweep.txt"

    def trial(seed, world):
        calls.append(seed)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return {"objects": len(world.objects)}

    with pytest.raises(KeyboardInterrupt):
        sweep(trial, seed=range(4), world=arena, checkpoint=path)
    path.write_text(path.read_text() + '\n["cut sh')
    assert len(sweep(trial, seed=range(4), world=arena, checkpoint=path).trials) == 4
    assert calls == [0, 1, 2, 2, 3]
    sweep(trial, seed=[0], world=arena.moved("screen", 0.1), checkpoint=path)
    assert calls[5:] == [0]


def test_a_checkpoint_never_writes_into_another_file(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("Chapter 1")
    with pytest.raises(ValueError, match="not a sweep's checkpoint"):
        sweep(dict, seed=[1], checkpoint=path)


@pytest.fixture(scope="module")
def settings():
    class Mine:
        def __init__(self, recording):
            self.memory = lk.train(recording, "perfect-memory")

        def scores(self, panorama, offsets_deg):
            return self.memory.scores(panorama, offsets_deg)

    return {"method": ["paper", Mine], "seed": range(2), "spacing_m": 0.1, "motor_noise_deg": 5}


def test_worker_processes_give_the_local_results_even_for_a_students_class(settings):
    local, spread = (sweep(route_trial, workers=n, **settings).trials for n in (1, 2))
    pd.testing.assert_frame_equal(local, spread, check_exact=True)
    assert local.method.tolist() == ["paper", "paper", "Mine", "Mine"]


def test_a_dask_cluster_gives_the_local_results(settings):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        remote = sweep(route_trial, executor=client.get_executor(), **settings)
    pd.testing.assert_frame_equal(
        sweep(route_trial, **settings).trials, remote.trials, check_exact=True
    )

import itertools
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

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
    expected = ttest_1samp(np.arange(1, 31), 0).confidence_interval()
    assert (summary.low[0], summary.high[0]) == pytest.approx(tuple(expected))
    assert lk.plots.sweep(result).lines[0].get_ydata().tolist() == [15.5, 30]


def test_closures_of_one_function_each_run_under_a_label_of_their_own():
    def biased(bias_deg):
        return lambda: bias_deg

    result = sweep(lambda steer: {"turn": steer()}, steer=[biased(0), biased(90), biased(1)])
    assert result.summary()[["steer", "mean"]].to_numpy().tolist() == [
        ["lambda(bias_deg=0)", 0],
        ["lambda(bias_deg=90)", 90],
        ["lambda(bias_deg=1)", 1],
    ]


def test_a_trial_that_is_asked_for_twice_runs_twice():
    counter = itertools.count()
    assert sweep(lambda seed: {"y": next(counter)}, seed=[1, 1]).trials.y.tolist() == [0, 1]


def test_worlds_of_one_name_get_a_row_each(arena):
    worlds = [arena, arena.without("screen")]
    summary = sweep(lambda world: {"objects": len(world.objects)}, world=worlds).summary()
    assert summary.world.tolist() == [f"{arena.name} #1", f"{arena.name} #2"]
    assert summary["mean"].tolist() == [len(arena.objects), len(arena.objects) - 1]


def test_labels_are_readable_whatever_the_values():
    @dataclass
    class Weather:
        rainfall_in_millimetres: float = 0
        wind_in_metres_a_second: float = 0

    values = [partial(round, ndigits=2), Weather(0, 5), object(), object(), np.ones((9, 2)), (3, 4)]
    assert sweep(lambda value: {"y": 0}, value=values).summary().value.tolist() == [
        "round(ndigits=2)",
        "Weather(wind_in_metres_a_second=5)",
        "object #3",
        "object #4",
        "array (9, 2)",
        "(3, 4)",
    ]


def test_a_setting_is_never_confused_with_a_score_or_a_statistic():
    summary = sweep(lambda n: {"y": n}, n=[5, 7]).summary()
    assert (summary.n_setting.tolist(), summary.n.tolist()) == ([5, 7], [1, 1])
    with pytest.raises(ValueError, match="both a setting and a score"):
        sweep(lambda gain: {"gain": 0}, gain=[1, 2])
    with pytest.raises(ValueError, match="dict of numbers"):
        sweep(lambda gain: 3, gain=[1])


def test_dollars_and_underscores_in_labels_are_drawn_as_typed():
    typed = ["$5 or $\\frac{", "_mine"]
    result = sweep(lambda a, b: {"$^$": 1}, a=typed, b=typed)
    ax = lk.plots.sweep(result)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == typed
    assert [text.get_text() for text in ax.get_xticklabels()] == typed


KILLED_SWEEP = """
import os, time
import labkit as lk

def trial(seed):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

lk.experiments.sweep(trial, seed=range(2), workers=2)
"""


def test_workers_end_when_the_sweep_is_killed():
    environment = os.environ | {"PYTHONPATH": str(Path(lk.__file__).parents[1])}
    command = [sys.executable, "-c", KILLED_SWEEP]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
        try:
            parent.communicate(timeout=120)  # the output ends only when every worker has
        except subprocess.TimeoutExpired:
            for worker in workers:
                os.kill(worker, signal.SIGTERM)
            raise


QUIET_SWEEP = """
import labkit as lk
from labkit.progress import track

lk.experiments.sweep(lambda seed: {"y": sum(track([1], "Adding"))}, seed=range(2), workers=2)
"""


def test_workers_leave_nothing_to_warn_of():
    environment = os.environ | {"PYTHONPATH": str(Path(lk.__file__).parents[1])}
    command = [sys.executable, "-c", QUIET_SWEEP]
    ended = subprocess.run(command, capture_output=True, env=environment, check=True)
    assert b"Warning" not in ended.stderr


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


def test_a_dask_cluster_gives_the_local_results(settings, cluster):
    remote = sweep(route_trial, executor=cluster, **settings)
    pd.testing.assert_frame_equal(
        sweep(route_trial, **settings).trials, remote.trials, check_exact=True
    )

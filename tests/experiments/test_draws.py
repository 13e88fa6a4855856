import importlib
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from labkit.experiments import sweep

NOTEBOOK = """
import numpy as np
from numpy.random import rand
from random import random
RNG = np.random.default_rng(0)

def trial(seed, rng, legacy, plain, law, steer):
    draws = [RNG, rng, legacy, plain]
    scores = {f"generator {k}": each.random() for k, each in enumerate(draws)}
    return scores | {"law": law.rvs(), "closure": steer(), "rand": rand(), "random": random()}
"""
MODULE = """
import random
import numpy as np
np.random.seed(0)
random.seed(0)
RNG = np.random.default_rng(0)

def trial(seed, own=random.Random(0)):
    scores = {"module": RNG.random(), "default": own.random()}
    return scores | {"numpy": np.random.rand(), "python": random.random()}
"""


def notebook_sweep(**how):
    cell, held = {"__name__": "__main__"}, np.random.default_rng(1)
    exec(NOTEBOOK, cell)
    return sweep(
        cell["trial"],
        seed=range(6),
        rng=np.random.default_rng(2),
        legacy=np.random.RandomState(3),
        plain=random.Random(4),
        law=stats.norm(),
        steer=lambda: held.random(),
        **how,
    ).trials


def test_workers_draw_distinct_numbers_from_every_generator_that_trials_share():
    assert set(notebook_sweep(workers=2).nunique()) == {6}


def test_a_cluster_draws_distinct_numbers_too(cluster):
    assert set(notebook_sweep(executor=cluster).nunique()) == {6}


def test_workers_that_import_a_seeded_module_do_not_draw_alike(monkeypatch):
    Path("seeded.py").write_text(MODULE)
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        trial = importlib.import_module("seeded").trial
        first, second = (sweep(trial, seed=0, workers=2).trials for _ in range(2))
    finally:
        del sys.modules["seeded"]
    assert (first != second).all(axis=None)


def test_a_generator_that_one_trial_has_to_itself_gives_its_own_numbers():
    generators = [np.random.default_rng(seed) for seed in range(3)]
    drawn = sweep(lambda rng: {"y": rng.random()}, rng=generators, workers=2).trials.y
    assert drawn.tolist() == [np.random.default_rng(seed).random() for seed in range(3)]


def test_a_later_sweep_repeats_no_draw_of_an_earlier_one():
    def trial(rng):
        return {f"draw {k}": rng.random() for k in range(50)}

    rng = np.random.default_rng(0)
    drawn = [sweep(trial, rng=rng, workers=2).trials for _ in range(2)]
    assert len(np.unique(drawn)) == 100


def test_workers_beside_an_executor_are_refused():
    with ThreadPoolExecutor(1) as threads, pytest.raises(ValueError, match="not both"):
        sweep(lambda seed: {"y": 1}, seed=[0], workers=2, executor=threads)

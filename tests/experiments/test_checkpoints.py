import os
import subprocess
import sys
import threading
import warnings
from functools import cache
from pathlib import Path

import pytest

import labkit as lk
from labkit.experiments import sweep

GRID = {"site": ["a", "b", "c"], "seed": range(4)}


def scores(trial, **settings):
    return sweep(trial, checkpoint="saved", **settings).trials.y.tolist()


def test_a_finished_sweep_repeats_one_trial_for_each_value_and_says_what_it_kept(capsys):
    ran = []

    def trial(site, seed, lock):
        ran.append((site, seed))
        return {"y": seed, "undefined": float("nan")}

    assert scores(trial, **GRID, lock=threading.Lock()) == [0, 1, 2, 3] * 3
    ran.clear()
    assert scores(trial, **GRID, lock=threading.Lock()) == [0, 1, 2, 3] * 3
    assert [site for site, _ in ran] == ["a", "b", "c"]
    assert "9 of 12 rows came from the checkpoint" in capsys.readouterr().err


def test_a_sweep_over_seeds_alone_repeats_only_one(capsys):
    for _ in range(2):
        assert scores(lambda seed: {"y": seed}, seed=range(5)) == [0, 1, 2, 3, 4]
    assert "4 of 5 rows came from the checkpoint" in capsys.readouterr().err


@pytest.mark.parametrize("site", GRID["site"])
def test_a_file_that_appears_for_one_value_of_a_setting_is_noticed(site):
    def trial(site, seed):
        return {"y": Path(site).exists()}

    assert scores(trial, **GRID) == [0] * 12
    Path(site).touch()
    with pytest.warns(UserWarning, match="all 12 run again"):
        assert scores(trial, **GRID) == [each == site for each in "abc" for _ in range(4)]


def test_a_change_behind_a_loader_that_was_already_warm_is_noticed():
    @cache
    def level():
        return float(Path("level.txt").read_text())

    Path("level.txt").write_text("1")
    assert level() == 1
    for expected in 1, 22:
        with warnings.catch_warnings(action="ignore"):
            assert scores(lambda site, seed: {"y": level()}, **GRID) == [expected] * 12
        Path("level.txt").write_text("22")
        level.cache_clear()


def test_old_scores_do_not_return_after_their_replacement_is_interrupted():
    def trial(site, seed):
        if (site, seed) == ("c", 3) and Path("stop").exists():
            raise KeyboardInterrupt
        return {"y": Path("changed").exists()}

    scores(trial, **GRID)
    Path("changed").touch()
    Path("stop").touch()
    with pytest.warns(UserWarning, match="run again"), pytest.raises(KeyboardInterrupt):
        scores(trial, **GRID)
    Path("stop").unlink()
    Path("saved").write_text(Path("saved").read_text() + '\n{"cut sh')
    assert scores(trial, **GRID) == [1] * 12


def test_new_scores_do_not_vouch_for_those_of_an_earlier_sitting():
    def trial(site, seed):
        return {"y": Path("changed").exists()}

    scores(trial, site="a", seed=1)
    Path("changed").touch()
    for site, seed in ("a", 0), ("b", 1):
        scores(trial, site=site, seed=seed)
    with pytest.warns(UserWarning, match="run again"):
        assert scores(trial, site=["a", "b"], seed=[0, 1]) == [1] * 4


def test_a_world_is_known_by_what_it_holds_and_not_by_its_name():
    ran = []

    def trial(site, seed, world):
        ran.append(world.view(lk.Pose(1, 1)))
        return {"y": 1}

    world = lk.worlds.arena()
    for each, runs in (world, 12), (world, 3), (world.moved("screen", 0.1), 12):
        ran.clear()
        scores(trial, **GRID, world=each)
        assert len(ran) == runs


SCRIPT = """
import labkit as lk

def trial(gain, seed):
    print("ran")
    return {"y": RULE}

print(lk.experiments.sweep(trial, gain=[0, 1], seed=SEEDS, checkpoint="saved").trials.y.sum())
"""


def test_a_new_process_extends_a_sweep_unless_its_trial_was_edited():
    def run(rule, seeds):
        Path("script.py").write_text(SCRIPT.replace("RULE", rule).replace("SEEDS", seeds))
        environment = os.environ | {"PYTHONPATH": str(Path(lk.__file__).parents[1])}
        *ran, total = subprocess.check_output(
            [sys.executable, "script.py"], env=environment
        ).split()
        return len(ran), float(total)

    assert run("1", "range(2)") == (4, 4)
    assert run("1", "range(3)") == (2 + 2, 6)
    assert run("(gain, seed) != (1, 0)", "range(3)") == (6, 5)


def test_a_checkpoint_never_writes_into_another_file():
    Path("saved").write_text("Chapter 1")
    with pytest.raises(ValueError, match="not a sweep's checkpoint"):
        scores(dict)
    assert Path("saved").read_text() == "Chapter 1"

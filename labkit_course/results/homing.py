"""The measured results of homing, and of going to a place."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from labkit.experiments.sweeps import sweep
from labkit.homing.vector import METHODS
from labkit_course.results import homing_trials as trials
from labkit_course.results.homing_trials import CHANCE, WORLDS
from labkit_course.results.table import Table, table_of

_SEEDS = range(10)  # the settings were chosen on seeds from 100 up
_RIVALS = [*METHODS, CHANCE]
_FIELD_CHANGES = ["clear", "changed light", "half hidden", "half the height hidden", "tilted 5°"]
_JOURNEY_CHANGES = ["clear", "half hidden", "eight people", "carried off"]
_DRIVES = ["4", "9", "A", "D"]


def homing(**how: Any) -> Iterator[Table]:
    """Every table. `how` holds `sweep`'s workers and checkpoint."""
    yield from _fields(how)
    yield _far_apart(how)
    yield _stopping(how)
    yield _going_to(how)
    yield _campus(how)


def _fields(how: dict[str, Any]) -> Iterator[Table]:
    for world in WORLDS:
        settings = {"world": world, "change": _FIELD_CHANGES, "method": _RIVALS, **how}
        result = sweep(trials.field_trial, seed=_SEEDS, **settings)
        cells = result.trials.groupby(["method", "change"], sort=False)
        question = f"How many degrees is the home vector off, within 50 cm in the {world}?"
        yield table_of(question, cells["error"].median().unstack(sort=False), "{:.1f}")
        question = f"From what share of those points in the {world} do the vectors lead home?"
        yield table_of(question, cells["return ratio"].mean().unstack(sort=False))


def _far_apart(how: dict[str, Any]) -> Table:
    result = sweep(trials.far_trial, method=_RIVALS, seed=_SEEDS, **how)
    errors = result.trials.groupby("method", sort=False)["error"].median()
    question = "How many degrees is it off between whole spheres, 2 m apart in the hallway?"
    return table_of(question, errors.to_frame("median error"), "{:.1f}")


def _stopping(how: dict[str, Any]) -> Table:
    settings: dict[str, Any] = {
        "world": list(WORLDS),
        "change": ["clear", "half hidden"],
        "method": _RIVALS,
    }
    runs = sweep(trials.stopping_trial, seed=_SEEDS, **settings, **how).trials
    runs["case"] = runs["world"] + ", " + runs["change"]
    shares = runs.groupby(["method", "case"], sort=False)["stopped"].mean().unstack(sort=False)
    return table_of("How often does `Homing` stop within 10 cm, from 50 cm away?", shares)


def _going_to(how: dict[str, Any]) -> Table:
    runs = sweep(trials.go_to_trial, change=_JOURNEY_CHANGES, seed=_SEEDS, **how).trials
    agents = ["GoTo", "Homing", "dead reckoning", CHANCE]
    shares = runs.groupby("change", sort=False)[agents].mean().T
    question = "How often does an agent stop within 25 cm of any place in the hallway?"
    return table_of(question, shares)


def _campus(how: dict[str, Any]) -> Table:
    counts = sweep(trials.campus_trial, drive=_DRIVES, method=_RIVALS, **how).trials
    counts = pd.concat([counts, counts.assign(drive="all")])
    sums = counts.groupby(["method", "drive"], sort=False)[["ahead", "pairs"]].sum()
    shares = (sums["ahead"] / sums["pairs"]).unstack(sort=False)
    question = "On each campus drive, how many next frames lie within 20° of straight ahead?"
    return table_of(question, shares)


TABLES: dict[str, Callable[..., Iterator[Table]]] = {"homing": homing}

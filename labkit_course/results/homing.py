"""The measured results of homing and of going to a place: first the tables, and then the trials."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import labkit as lk
from labkit.geometry import Polyline, bearing_deg, wrap_deg
from labkit.panorama import Image
from labkit.worlds import World
from labkit_course.results.table import Measure, Table

CHANCE = "chance"
METHODS = ["min-warping", "descent", "landmark-vector", CHANCE]
WORLDS = {"arena": lk.worlds.arena, "hallway": lk.worlds.hallway}
CHANGES = {
    "clear": lk.Conditions(),
    "changed light": lk.Conditions(gain=0.6, gamma=1.8, shade=0.6),
    "half hidden": lk.Conditions(occlusion=0.5),
    "half the height hidden": lk.Conditions(occlusion=0.5, occluder="band"),
    "tilted 5°": lk.Conditions(pitch_deg=3, roll_deg=4),
    "eight people": lk.Conditions(people=8),
    "carried off": lk.Conditions(),
}
NEAR_M = 0.5  # how far from home the vectors are taken, and the agents put down
STEP_M = 0.1

_navigate = partial(lk.navigate, motor_noise_deg=5.0)


def homing(measure: Measure) -> Iterator[Table]:
    """Home vectors, and the agents that follow them."""
    repeat = partial(measure, seed=range(10))  # the settings were chosen on seeds from 100 up

    changes = ["clear", "changed light", "half hidden", "half the height hidden", "tilted 5°"]
    trials = repeat(field_trial, world=list(WORLDS), method=METHODS, change=changes)
    errors_deg = trials.pivot_table("error", ["world", "method"], "change", "median", sort=False)
    yield Table("How many degrees off is the home vector?", errors_deg, 1)

    spheres = repeat(far_trial, method=METHODS).groupby("method", sort=False)
    drives = measure(campus_trial, method=METHODS, drive=["4", "9", "A", "D"])
    totals = drives.groupby("method", sort=False).sum()
    columns = {
        "Spheres, degrees off": spheres["error"].median(),
        "Campus, share ahead": totals["ahead"] / totals["pairs"],
    }
    yield Table("Does it work farther off, and on real drives?", pd.DataFrame(columns), [1, 2])

    changes = ["clear", "half hidden"]
    trials = repeat(stopping_trial, method=METHODS, world=list(WORLDS), change=changes)
    trials["case"] = trials["world"] + ", " + trials["change"]
    shares = trials.pivot_table("stopped", "method", "case", sort=False)
    yield Table("How often does `Homing` stop within 10 cm?", shares)

    trials = repeat(go_to_trial, change=["clear", "half hidden", "eight people", "carried off"])
    shares = trials.drop(columns="seed").groupby("change", sort=False).mean().T
    yield Table("How often does an agent reach any place?", shares)


TABLES = {"homing": homing}


def field_trial(world: str, change: str, method: str, seed: int) -> dict[str, float]:
    """The median error round a random spot on a world's route, from three rings of 28 views."""
    place, rng = WORLDS[world](seed), np.random.default_rng(seed)
    home = _on_the_route(place, rng)
    quickest_if_chance = "landmark-vector" if method == CHANCE else method
    field = lk.experiments.home_field(
        place,
        home.xy_m,
        NEAR_M,
        0.16,
        method=quickest_if_chance,
        conditions=CHANGES[change],
        seed=seed,
    )
    if method == CHANCE:
        field = replace(field, headings_deg=rng.uniform(-180, 180, len(field.points_m)))
    return {"error": field.median_error_deg}


def far_trial(method: str, seed: int, pairs: int = 10) -> dict[str, float]:
    """The median error between whole spheres, 2 m apart in a hallway at a person's height."""
    hallway = lk.worlds.hallway(seed)
    world = replace(hallway, elevation_deg=(90, -90), shape=(180, 360), eye_height_m=1.5)
    rng, errors_deg = np.random.default_rng(seed), []
    for _ in range(pairs):
        home = _on_the_route(world, rng)
        here = _in_sight_of(world, home, 2.0, rng)
        true_deg = bearing_deg(np.subtract(home.xy_m, here.xy_m)) - here.heading_deg
        found_deg = _bearing_deg(world.view(home), world.view(here), (90, -90), method, rng)
        errors_deg.append(abs(wrap_deg(found_deg - true_deg)))
    return {"error": float(np.median(errors_deg))}


def campus_trial(drive: str, method: str) -> dict[str, float]:
    """How many of a drive's next frames lie within 20° of straight ahead, of how many."""
    views, rng = lk.datasets.campus(drive).panoramas, np.random.default_rng(0)
    span_deg = (45, -45)  # assumed: the drives do not document it
    bearings_deg = [
        _bearing_deg(after, view, span_deg, method, rng) for view, after in pairwise(views)
    ]
    return {"ahead": int(np.sum(np.abs(bearings_deg) <= 20)), "pairs": len(bearings_deg)}


def stopping_trial(world: str, change: str, method: str, seed: int) -> dict[str, float]:
    """The share of three `Homing` agents, put down 50 cm from home, that stop within 10 cm."""
    place, rng, successes = WORLDS[world](seed), np.random.default_rng(seed), []
    for _ in range(3):
        home = _on_the_route(place, rng)
        start, run_seed = _in_sight_of(place, home, NEAR_M, rng), int(rng.integers(2**31))
        agent: lk.Agent = _Wanderer(run_seed)
        if method != CHANCE:
            agent = lk.agents.Homing(place.view(home), place.elevation_deg, STEP_M, method=method)
        rig = lk.SimulatedRig(place)
        run = _navigate(rig, agent, start, 60, conditions=CHANGES[change], seed=run_seed)
        successes.append(run.ended == "arrived" and math.dist(run.path_m[-1], home.xy_m) <= 0.1)
    return {"stopped": float(np.mean(successes))}


def go_to_trial(change: str, seed: int, runs: int = 4) -> dict[str, float]:
    """For `GoTo` and its rivals, the share of random journeys that stop within 25 cm of the goal.

    Starts, and the spots to which an agent is carried, are up to 50 cm from a random place. It is
    carried after its sixth move, if its run lasts that long.
    """
    world, rng = lk.worlds.hallway(seed), np.random.default_rng(seed)
    recording = lk.capture_grid(lk.SimulatedRig(world), world.places, world.modules)
    atlas = lk.build_map(recording)

    def anywhere() -> lk.Pose:
        return _in_sight_of(world, lk.Pose(*rng.choice(world.places)), rng.uniform(0, NEAR_M), rng)

    successes: dict[str, list[bool]] = {}
    for _ in range(runs):
        start, elsewhere, goal = anywhere(), anywhere(), int(rng.integers(len(recording)))
        run_seed = int(rng.integers(2**31))
        release = partial(_navigate, conditions=CHANGES[change], seed=run_seed)
        agents: dict[str, lk.Agent] = {
            "GoTo": lk.agents.GoTo(recording, goal, STEP_M, atlas=atlas),
            "Homing": lk.agents.Homing(recording.panoramas[goal], world.elevation_deg, STEP_M),
            "dead reckoning": _DeadReckoner(atlas, goal),
            CHANCE: _Wanderer(run_seed),
        }
        for name, agent in agents.items():
            referee = lk.experiments.Kidnapper(6, elsewhere) if change == "carried off" else None
            run = release(lk.SimulatedRig(world), agent, start, 200, referee=referee)
            near = math.dist(run.path_m[-1], world.places[goal]) <= 0.25
            successes.setdefault(name, []).append(run.ended == "arrived" and near)
    return {name: float(np.mean(outcomes)) for name, outcomes in successes.items()}


class _Wanderer:
    """Chance: it takes eight steps at random, and then claims to have arrived."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def reset(self) -> None:
        self._turns_deg = list(np.random.default_rng(self._seed).uniform(-90, 90, 8))

    def act(self, panorama: Image, odometry: lk.Pose | None = None) -> lk.Action:
        if not self._turns_deg:
            return lk.Action(status="arrived")
        return lk.Action(self._turns_deg.pop(), STEP_M, "searching")


class _DeadReckoner:
    """It finds itself once, and then walks the shortest way over the map without looking."""

    def __init__(self, atlas: Any, goal: int) -> None:
        self._atlas, self._goal = atlas, goal

    def reset(self) -> None:
        self._actions: list[lk.Action] = []

    def act(self, panorama: Image, odometry: lk.Pose | None = None) -> lk.Action:
        if not self._actions:
            belief, topology = self._atlas.locate(panorama), self._atlas.topology
            x_m, y_m = belief.position_m or topology.poses[belief.place, :2]
            here = lk.Pose(x_m, y_m, topology.poses[belief.place, 2] + belief.rotation_deg)
            places = nx.shortest_path(topology.graph(), belief.place, self._goal, "length")
            # One move for each edge gives the motor noise the fewest turns to spoil.
            for place in places[1:] or places:
                leg_m = topology.poses[place, :2] - here.xy_m
                turn_deg = wrap_deg(float(bearing_deg(leg_m)) - here.heading_deg)
                self._actions.append(lk.Action(turn_deg, math.hypot(*leg_m)))
                here = here.turned(turn_deg).moved(math.hypot(*leg_m))
            self._actions.append(lk.Action(status="arrived"))
        return self._actions.pop(0)


def _bearing_deg(
    snapshot: Image, view: Image, span: tuple[float, float], method: str, rng: np.random.Generator
) -> float:
    if method == CHANCE:
        return float(rng.spawn(1)[0].uniform(-180, 180))  # so that all methods get the same pairs
    return lk.home_vector(snapshot, view, span, method).bearing_deg


def _on_the_route(world: World, rng: np.random.Generator) -> lk.Pose:
    route = Polyline(world.routes["main"])
    return route.pose_at(rng.uniform(0, route.length_m)).turned(rng.uniform(-180, 180))


def _in_sight_of(
    world: World, home: lk.Pose, distance_m: float, rng: np.random.Generator
) -> lk.Pose:
    """A pose at this distance, facing at random, from which the straight way home is allowed."""
    while True:
        pose = home.turned(rng.uniform(-180, 180)).moved(distance_m).turned(rng.uniform(-180, 180))
        if world.bounds.allows(pose.xy_m, home.xy_m):
            return pose

"""The trials behind the measured results of homing and of going to a place."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from labkit import datasets
from labkit.agents.capture import capture_grid
from labkit.agents.go_to import GoTo
from labkit.agents.homing import Homing
from labkit.agents.loop import navigate
from labkit.agents.run import Run
from labkit.devices.simulated import SimulatedRig
from labkit.experiments.home_fields import home_field
from labkit.experiments.journeys import Kidnapper
from labkit.geometry import Floats, Polyline, Pose, bearing_deg, wrap_deg
from labkit.homing.vector import home_vector
from labkit.panorama import Image
from labkit.place.mapping import build_map
from labkit.place.topology import Topology
from labkit.protocols import Action, Agent, Localizer
from labkit.worlds import World, arena, hallway
from labkit.worlds.conditions import Conditions

CHANCE = "chance"
WORLDS = {"arena": arena, "hallway": hallway}
CHANGES = {
    "clear": Conditions(),
    "changed light": Conditions(gain=0.6, gamma=1.8, shade=0.6),
    "half hidden": Conditions(occlusion=0.5),
    "half the height hidden": Conditions(occlusion=0.5, occluder="band"),
    "tilted 5°": Conditions(pitch_deg=3, roll_deg=4),
    "eight people": Conditions(people=8),
    "carried off": Conditions(),
}
NEAR_M = 0.5  # how far from home the vectors are taken, and the agents put down
CAMPUS_SPAN_DEG = (45, -45)  # assumed: the drives do not document it
_FIELD_SPACING_M = 0.16  # three rings, and 28 points in all
_MOTOR_NOISE_DEG = 5.0
_CARRIED_AFTER_STEPS = 6
_STEP_M = 0.1


def field_trial(world: str, change: str, method: str, seed: int) -> dict[str, float]:
    """The median error and the return ratio round a random spot on a world's route."""
    place, rng = WORLDS[world](seed), np.random.default_rng(seed)
    home = _on_the_route(place, rng)
    field = home_field(
        place,
        home.xy_m,
        NEAR_M,
        _FIELD_SPACING_M,
        method="landmark-vector" if method == CHANCE else method,
        conditions=CHANGES[change],
        seed=seed,
    )
    if method == CHANCE:
        field = replace(field, headings_deg=rng.uniform(-180, 180, len(field.points_m)))
    return {"error": field.median_error_deg, "return ratio": field.return_ratio}


def far_trial(method: str, seed: int, pairs: int = 10) -> dict[str, float]:
    """The median error between whole spheres, 2 m apart in a hallway at a person's height."""
    world = replace(hallway(seed), elevation_deg=(90, -90), shape=(180, 360), eye_height_m=1.5)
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
    views, rng = datasets.campus(drive).panoramas, np.random.default_rng(0)
    bearings_deg = [
        _bearing_deg(views[frame + 1], views[frame], CAMPUS_SPAN_DEG, method, rng)
        for frame in range(len(views) - 1)
    ]
    return {"ahead": int(np.sum(np.abs(bearings_deg) <= 20)), "pairs": len(bearings_deg)}


def stopping_trial(
    world: str, change: str, method: str, seed: int, runs: int = 3
) -> dict[str, float]:
    """The share of `Homing` agents, put down 50 cm from home, that stop within 10 cm of it."""
    place, rng, successes = WORLDS[world](seed), np.random.default_rng(seed), []
    for _ in range(runs):
        home = _on_the_route(place, rng)
        start, run_seed = _in_sight_of(place, home, NEAR_M, rng), int(rng.integers(2**31))
        agent: Agent = _Wanderer(run_seed)
        if method != CHANCE:
            agent = Homing(place.view(home), place.elevation_deg, _STEP_M, method=method)
        run = _release(place, agent, start, change, seed=run_seed, max_steps=60)
        successes.append(_stops_within(run, np.array(home.xy_m), 0.1))
    return {"stopped": float(np.mean(successes))}


def go_to_trial(change: str, seed: int, runs: int = 4) -> dict[str, float]:
    """For `GoTo` and its rivals, the share of random journeys that stop within 25 cm of the goal.

    Starts, and the spots to which an agent is carried, are up to 50 cm from a random place.
    """
    world, rng = hallway(seed), np.random.default_rng(seed)
    recording = capture_grid(SimulatedRig(world), world.places, world.modules)
    atlas, topology = build_map(recording), Topology.of(recording)

    def anywhere() -> Pose:
        return _in_sight_of(world, Pose(*rng.choice(world.places)), rng.uniform(0, NEAR_M), rng)

    successes: dict[str, list[bool]] = {}
    for _ in range(runs):
        start, elsewhere, goal = anywhere(), anywhere(), int(rng.integers(len(recording)))
        run_seed = int(rng.integers(2**31))
        agents: dict[str, Agent] = {
            "GoTo": GoTo(recording, goal, _STEP_M, atlas=atlas),
            "Homing": Homing(recording.panoramas[goal], world.elevation_deg, _STEP_M),
            "dead reckoning": _DeadReckoner(atlas, topology, goal),
            CHANCE: _Wanderer(run_seed),
        }
        for name, agent in agents.items():
            referee = None
            if change == "carried off":
                referee = Kidnapper(_CARRIED_AFTER_STEPS, elsewhere)
            run = _release(
                world, agent, start, change, seed=run_seed, max_steps=200, referee=referee
            )
            successes.setdefault(name, []).append(_stops_within(run, world.places[goal], 0.25))
    return {name: float(np.mean(outcomes)) for name, outcomes in successes.items()}


class _Wanderer:
    """Chance: it takes a few steps at random, and then claims to have arrived."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def reset(self) -> None:
        self._turns_deg = list(np.random.default_rng(self._seed).uniform(-90, 90, 8))

    def act(self, panorama: Image, odometry: Pose | None = None) -> Action:
        if not self._turns_deg:
            return Action(status="arrived")
        return Action(self._turns_deg.pop(), _STEP_M, "searching")


class _DeadReckoner:
    """It finds itself once, and then walks the shortest way over the map without looking."""

    def __init__(self, atlas: Localizer, topology: Topology, goal: int) -> None:
        self._atlas, self._topology, self._goal = atlas, topology, goal

    def reset(self) -> None:
        self._actions: list[Action] = []

    def act(self, panorama: Image, odometry: Pose | None = None) -> Action:
        import networkx as nx

        if not self._actions:
            belief, poses = self._atlas.locate(panorama), self._topology.poses
            x_m, y_m = belief.position_m or poses[belief.place, :2]
            here = Pose(x_m, y_m, poses[belief.place, 2] + belief.rotation_deg)
            places = nx.shortest_path(self._topology.graph(), belief.place, self._goal, "length")
            # One move for each edge gives the motor noise the fewest turns to spoil.
            for place in places[1:] or places:
                leg_m = poses[place, :2] - here.xy_m
                turn_deg = wrap_deg(float(bearing_deg(leg_m)) - here.heading_deg)
                self._actions.append(Action(turn_deg, math.hypot(*leg_m)))
                here = here.turned(turn_deg).moved(math.hypot(*leg_m))
            self._actions.append(Action(status="arrived"))
        return self._actions.pop(0)


def _bearing_deg(
    snapshot: Image, view: Image, span: tuple[float, float], method: str, rng: np.random.Generator
) -> float:
    if method == CHANCE:
        return float(rng.spawn(1)[0].uniform(-180, 180))  # so that all methods get the same pairs
    return home_vector(snapshot, view, span, method).bearing_deg


def _on_the_route(world: World, rng: np.random.Generator) -> Pose:
    route = Polyline(world.routes["main"])
    return route.pose_at(rng.uniform(0, route.length_m)).turned(rng.uniform(-180, 180))


def _in_sight_of(world: World, home: Pose, distance_m: float, rng: np.random.Generator) -> Pose:
    """A pose at this distance, facing at random, from which the straight way home is allowed."""
    while True:
        pose = home.turned(rng.uniform(-180, 180)).moved(distance_m).turned(rng.uniform(-180, 180))
        if world.bounds.allows(pose.xy_m, home.xy_m):
            return pose


def _release(world: World, agent: Agent, start: Pose, change: str, **how: Any) -> Run:
    """A run in a changed world, with motor noise. `how` holds `navigate`'s other arguments."""
    rig, changed = SimulatedRig(world), CHANGES[change]
    return navigate(rig, agent, start, conditions=changed, motor_noise_deg=_MOTOR_NOISE_DEG, **how)


def _stops_within(run: Run, goal_m: Floats, radius_m: float) -> bool:
    return run.ended == "arrived" and math.dist(run.path_m[-1], goal_m) <= radius_m

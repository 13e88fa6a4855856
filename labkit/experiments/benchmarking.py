"""The benchmark of route following: any methods, on the same routes, with the same bad luck."""

from __future__ import annotations

import math
import time
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import product
from numbers import Real
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from labkit.adapters import is_built
from labkit.agents.capture import capture_route
from labkit.agents.following import RouteReferee, RunSettings
from labkit.agents.loop import Ruling, navigate
from labkit.agents.replay import BlindReplay, CompassReplay, NeverTurning
from labkit.agents.run import Run
from labkit.devices.conditions import ChangedRig, Conditions
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError, check_count, check_range
from labkit.experiments.attempts import RouteMethod
from labkit.experiments.comparison import Comparison
from labkit.experiments.labels import labels
from labkit.experiments.route_protocols import agent_for, never_stops
from labkit.experiments.sites import Place, Site
from labkit.experiments.workers import run_jobs
from labkit.geometry import Floats, Polyline, Pose
from labkit.progress import track
from labkit.protocols import Action, Agent
from labkit.route.training import DEFAULT_METHOD, train
from labkit.worlds import DAYLIGHTS

_KINDS = "meadow", "wood", "yard", "rooms"
# Constants may be chosen on these, and a model may learn from any generated world from seed 100 up.
TUNING: dict[str, Any] = {
    "worlds": [
        ("seville", [f"Ant{ant}_Route1" for ant in range(1, 7)]),
        *((f"{kind} {seed}", "main") for kind in _KINDS for seed in (100, 101)),
    ],
    "teaching": Conditions(daylight=(20, 40, 100)),
    "conditions": {
        "later": Conditions(daylight=(-50, 55, 101)),
        "opposite": Conditions(daylight=(-160, 25, 102)),
        "overcast": Conditions(daylight=(None, 0, 103)),
    },
}
# These are for reporting only. Nothing may be chosen or learnt on them.
REPORTING: dict[str, Any] = {
    "worlds": [
        ("seville", [f"Ant{ant}_Route2" for ant in range(1, 16)]),
        "house",
        "courtyard",
        *((f"{kind} {seed}", "main") for kind in _KINDS for seed in (0, 1)),
    ],
    "teaching": Conditions(daylight="morning"),
    "conditions": {name: Conditions(daylight=name) for name in DAYLIGHTS},
}
FLOORS = {
    "compass replay": CompassReplay,
    "blind replay": BlindReplay,
    "never turning": NeverTurning,
}

_GOAL_STEPS = 3  # within so many steps of the goal is there
_ROUTE_LENGTHS = 2  # how far an agent may walk


def benchmark(
    methods: Sequence[RouteMethod] | Mapping[str, RouteMethod] = (DEFAULT_METHOD,),
    worlds: Sequence[Place | tuple[Place, Any]] = REPORTING["worlds"],
    conditions: Sequence[Conditions] | Mapping[str, Conditions] | None = None,
    *,
    teaching: Conditions | None = None,
    seeds: int = 1,
    step_m: float = 0.1,
    scan_deg: float = 60,
    motor_noise_deg: float = 5.0,
    floors: bool = True,
    workers: int = 1,
    executor: Executor | None = None,
) -> Comparison:
    """Teach each route once to every method, and have each follow it under every condition.

    All methods get the same recording and odometry, the same start one step beside the route, and
    the same draws of noise. Nobody helps an agent, or tells it that it has arrived. A run ends when
    the agent says so, meets an obstacle, or has taken twice the steps that the route needs.

    ``benchmark(methods, **lk.experiments.TUNING)`` uses the worlds, routes and suns that are set
    aside for choosing constants. The defaults, `lk.experiments.REPORTING`, are for reporting only.

    Parameters
    ----------
    methods : list or dict
        Each as for `attempt_route`: a name, a class or a function that makes a model or an agent
        from a recording, or a finished one. A dict gives them your own labels.
    worlds : list
        Each is a world, as for `attempt_route`, which stands for all its routes; or a pair of any
        world or rig, and a route or a list of routes. The default needs the real data.
    conditions : list or dict of Conditions, optional
        By default morning, noon, evening and overcast; or no change, if the rig is not simulated.
    teaching : Conditions, optional
        What holds during teaching. By default a world is in its own daylight. If it has none, and
        some condition has, it is taught in the morning.
    seeds : int
        How many runs to make of each method, route and condition.
    step_m : float
        The length of a step, and the distance between taught views, in metres.
    scan_deg : float
        How far a model is scanned to each side, in degrees.
    motor_noise_deg : float
        The standard deviation of an error that is added to each turn, in degrees.
    floors : bool
        Whether to add "compass replay" and "blind replay", and "never turning" for chance.
    workers, executor
        As for `sweep`. Each route is one job.

    Returns
    -------
    Comparison
        Every run's scores, with `summary()` and paired `differences()`.

    Examples
    --------
    >>> import labkit as lk
    >>> result = lk.experiments.benchmark(["perfect-memory"], ["arena"], [lk.Conditions(gain=0.5)])
    >>> result.runs["method"].tolist()
    ['perfect-memory', 'compass replay', 'blind replay', 'never turning']
    """
    check_count("seeds", seeds, 1)
    check_count("workers", workers, 1, 1024)
    check_range("step_m", step_m, 1e-4)
    named = _labelled("methods", methods)
    named |= {name: floor for name, floor in FLOORS.items() if floors and name not in named}
    changes = None if conditions is None else _labelled("conditions", conditions)
    if not all(isinstance(each, Conditions) for each in (changes or {}).values()):
        raise InputError('Each of conditions must be like lk.Conditions(daylight="noon").')
    protocol = _Protocol(named, changes, teaching, seeds, step_m, scan_deg, motor_noise_deg)
    jobs = {k: partial(protocol.on_route, *route) for k, route in enumerate(_routes(worlds))}
    with closing(run_jobs(jobs, workers, executor)) as finished:
        rows = dict(track(finished, "Benchmarking", len(jobs)))
    return Comparison(pd.DataFrame([row for number in jobs for row in rows[number]]))


def _labelled(name: str, values: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(values, list | tuple | Mapping) or not values:
        raise InputError(f"{name} must be a list that is not empty, not {values!r:.99}.")
    if isinstance(values, Mapping):
        return dict(values)
    return dict(zip(map(str, labels(values)), values, strict=True))


def _routes(worlds: Sequence[Any]) -> list[tuple[Place, str, str, Floats]]:
    """For each route: its place, what to call that place and the route, and its points."""
    if not isinstance(worlds, list) or not worlds:
        raise InputError(f"worlds must be a list that is not empty, not {worlds!r:.99}.")
    pairs = [each if isinstance(each, tuple) else (each, None) for each in worlds]
    places = list({id(place): place for place, _ in pairs}.values())
    names = dict(zip(map(id, places), labels(places), strict=True))
    found: list[tuple[Place, str, str, Floats]] = []
    for place, routes in pairs:
        site = Site(place)
        if routes is None:
            routes = list(site.world.routes) or "main"
        if not len(routes):
            raise InputError(f"{names[id(place)]} is listed with no routes.")
        if isinstance(routes, str) or isinstance(routes[0][0], Real):  # one route, and not a list
            routes = [routes]
        for route in routes:
            name = route if isinstance(route, str) else f"route #{len(found) + 1}"
            found.append((place, names[id(place)], name, site.route(route)))
    if len({each[1:3] for each in found}) < len(found):
        raise InputError("A route is listed twice. For more runs on each route, raise seeds.")
    return found


@dataclass(frozen=True)
class _Protocol:
    """All that is the same on every route."""

    methods: dict[str, Any]
    conditions: dict[str, Conditions] | None
    teaching: Conditions | None
    seeds: int
    step_m: float
    scan_deg: float
    motor_noise_deg: float

    def on_route(
        self, place: Place, world: str, route: str, route_m: Floats
    ) -> list[dict[str, Any]]:
        """One row for each method, condition and seed."""
        simulated = isinstance(Site(place).rig.unwrapped, SimulatedRig)
        usual = REPORTING["conditions"] if simulated else {"unchanged": Conditions()}
        changes = self.conditions or usual
        site = Site(place, by_day=any(each.daylight for each in changes.values()))
        teacher = ChangedRig(site.rig, self.teaching or Conditions())
        recording, path = capture_route(teacher, route_m, self.step_m), Polyline(route_m)

        rows = []
        for label, method in self.methods.items():
            began_s = time.perf_counter()
            model = method if is_built(method) else train(recording, method)
            costs = {"teach_s": time.perf_counter() - began_s}
            costs["kb_per_m"] = _size_kb(model) / path.length_m
            for condition, seed in product(changes, range(self.seeds)):
                luck = zlib.crc32(f"{world} {route} {condition}".encode()) + seed
                scores = self._run(site, path, model, changes[condition], luck)
                which = {"method": label, "world": world, "route": route, "condition": condition}
                rows.append(which | {"seed": seed} | scores | costs)
        return rows

    def _run(
        self, site: Site, path: Polyline, model: Any, conditions: Conditions, luck: int
    ) -> dict[str, Any]:
        start = path.pose_at(0.0, self.step_m)
        aside = start.moved(left_m=(-1) ** luck * self.step_m)
        start = aside if site.bounds.allows(start.xy_m, aside.xy_m) else start
        referee = _Timekeeper(
            RouteReferee(path, start, _GOAL_STEPS * self.step_m), never_stops(model)
        )
        scan_deg = RunSettings.scan_deg if isinstance(model, Agent) else self.scan_deg
        run = navigate(
            site.rig,
            agent_for(model, RunSettings(scan_deg=scan_deg, step_m=self.step_m)),
            start,
            math.ceil(_ROUTE_LENGTHS * path.length_m / self.step_m),
            referee=referee,
            conditions=conditions,
            motor_noise_deg=self.motor_noise_deg,
            seed=luck,
        )
        return _scores(run, path, referee.arrival_step, _GOAL_STEPS * self.step_m)


class _Timekeeper:
    """Notes the step at which the goal is reached. It ends only a run that could not end itself."""

    def __init__(self, goal_judge: RouteReferee, ends_at_goal: bool) -> None:
        self._goal_judge, self._ends_at_goal, self._steps = goal_judge, ends_at_goal, 0
        self.arrival_step: int | None = None

    def judge(self, pose: Pose, action: Action) -> Ruling:
        self._steps += 1
        if self.arrival_step is None and self._goal_judge.judge(pose, action).ended == "goal":
            self.arrival_step = self._steps
        return Ruling("goal" if self.arrival_step and self._ends_at_goal else None)


def _scores(run: Run, route: Polyline, arrival_step: int | None, goal_m: float) -> dict[str, Any]:
    """What a run did until it reached the goal, and where it said that it had."""
    arrived, said_so = arrival_step is not None, run.ended == "arrived"
    near_goal = math.dist(run.path_m[-1], route.points_m[-1]) <= goal_m
    stopped = said_so and near_goal and arrived
    path_m = run.path_m[: arrival_step + 1] if arrival_step else run.path_m
    moved = np.linalg.norm(np.diff(path_m, axis=0), axis=1)
    refused = any(act.step_m and not made for act, made in zip(run.actions, moved, strict=False))
    return {
        "ended": run.ended,
        "arrived": arrived,
        "stopped": stopped,
        "false_arrival": said_so and not stopped,
        "off_route_m": float(np.mean([route.nearest(point)[0] for point in path_m])),
        "collided": refused or (run.ended == "out of bounds" and not arrived),
        "step_ms": 1e3 * float(np.median(run.deciding_s or np.nan)),
    }


def _size_kb(model: object) -> float:
    """The size of a pickle, which any class has; or NaN if it holds a lock or an open file."""
    try:
        return len(cloudpickle.dumps(model)) / 1e3
    except TypeError:
        return math.nan

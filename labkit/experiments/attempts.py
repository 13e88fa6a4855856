"""From a world and some settings to a run: capture, train and follow in one call."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit import datasets
from labkit.agents.capture import capture_route
from labkit.agents.following import follow
from labkit.agents.run import Run
from labkit.devices.recorded_grid import GridRig
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError, check_choice
from labkit.experiments import ant_protocol
from labkit.geometry import Floats, Polyline, Pose
from labkit.protocols import Agent, Familiarity
from labkit.recording import Recording
from labkit.route.scanning import Steering
from labkit.route.training import Method, train
from labkit.worlds import World, arena, hallway
from labkit.worlds.conditions import Conditions

Environment = World | Recording  # a simulated world, or a recorded grid
Learnt = Familiarity | Agent


@dataclass(frozen=True, eq=False)
class Attempt:
    """A run, and where and with what it was made.

    Attributes
    ----------
    world : World or Recording
        The simulated world, or the recorded grid.
    route_m : array of shape (points, 2)
        The route, in metres.
    model : Familiarity or Agent
        What was learnt from it.
    run : Run
        What happened.
    """

    world: Environment
    route_m: Floats
    model: Learnt
    run: Run

    def __repr__(self) -> str:
        return f"Attempt({self.model!r}, {self.run!r})"


def attempt_route(
    world: Environment,
    route: str | ArrayLike = "main",
    method: Method | Learnt | None = None,
    *,
    spacing_m: float = 0.05,
    corridor_m: float = 0.0,
    weave_m: float = 0.0,
    seed: int = 0,
    start: Pose | None = None,
    left_m: float = 0.0,
    scan_deg: float = 60,
    step_deg: float = 5,
    step_m: float | None = None,
    goal_m: float = 0.2,
    max_steps: int | None = None,
    steer: Steering | None = None,
    search: bool = False,
    conditions: Conditions | None = None,
    motor_noise_deg: float = 0.0,
    sensor_noise: float = 0.0,
    occlusion: float = 0.0,
    on_step: Callable[[Attempt], object] | None = None,
    **training: Any,
) -> Attempt:
    """Capture a route, train on it, and follow it.

    A built-in method's training in a simulated world is remembered, so a changed scan or start
    repeats only the following. Your own class or function is run afresh each time.

    Parameters
    ----------
    world : World or Recording
        A simulated world, or a recorded grid.
    route : str or array of shape (points, 2)
        The name of one of the world's routes, or points in metres.
    method : str, class, function, model or agent, optional
        As for `lk.train`; or a model or an agent that is ready to run.
    spacing_m, corridor_m, weave_m : float
        How to capture, as for `lk.capture_route`.
    seed : int
        The seed of both the training and the run.
    start : Pose, optional
        By default the route's first point, facing along it.
    left_m : float
        How far to move the start to its left, in metres.
    step_m : float, optional
        The length of each step, in metres. By default it is `spacing_m`.
    scan_deg, step_deg, goal_m, max_steps, steer, search
        How to follow, as for `lk.follow`.
    conditions, motor_noise_deg, sensor_noise, occlusion
        What has changed since training, as for `lk.follow`.
    on_step : function, optional
        Called after each step with the `Attempt` so far.
    **training
        The method's own options, as for `lk.train`.

    Returns
    -------
    Attempt
        The run, and the model that made it.
    """
    route_m = route_points(world, route)
    model = learn(world, route_m, method, spacing_m, corridor_m, weave_m, seed, **training)
    if step_m is None:
        step_m = spacing_m
    if start is None:
        start = Polyline(route_m).pose_at(0, ahead_m=step_m)

    def report(so_far: Run) -> None:
        if on_step is not None:
            on_step(Attempt(world, route_m, model, so_far))

    run = follow(
        rig_in(world),
        model,
        route_m,
        scan_deg=scan_deg,
        step_deg=step_deg,
        step_m=step_m,
        start=start.moved(left_m=left_m),
        goal_m=goal_m,
        max_steps=max_steps,
        steer=steer,
        search=search,
        conditions=conditions,
        motor_noise_deg=motor_noise_deg,
        sensor_noise=sensor_noise,
        occlusion=occlusion,
        seed=seed,
        on_step=report,
    )
    return Attempt(world, route_m, model, run)


def route_trial(
    world: str | Environment = "arena",
    route: str | ArrayLike = "main",
    seed: int = 0,
    **settings: Any,
) -> dict[str, float]:
    """Score one `attempt_route`, as a trial for `sweep`.

    Parameters
    ----------
    world : {"arena", "hallway", "seville"}, World or Recording
        An arena or a hallway given by name is made from the seed.
    route : str or array of shape (points, 2)
        The name of one of the world's routes, or points in metres.
    seed : int
        The seed of the world, the training and the run.
    **settings
        Any other argument of `attempt_route`.

    Returns
    -------
    dict
        "arrived", and "off_route_m", the run's mean distance from the route.
    """
    attempt = attempt_route(named_world(world, seed), route, seed=seed, **settings)
    path = Polyline(attempt.route_m)
    off_route_m = np.mean([path.nearest(point)[0] for point in attempt.run.path_m])
    return {"arrived": attempt.run.arrived, "off_route_m": float(off_route_m)}


def ant_trial(
    route: str | ArrayLike,
    method: Method | Learnt | None = None,
    world: str | Environment = "seville",
    seed: int = 0,
    spacing_m: float = 0.1,
    scan_deg: float = 60,
    **settings: Any,
) -> dict[str, float]:
    """Score a method under the Seville protocol, as a trial for `sweep`.

    Parameters
    ----------
    route : str or array of shape (points, 2)
        The name of one of the world's routes, such as "Ant1_Route1", or points in metres.
    method : str, class, function, model or agent, optional
        As for `attempt_route`.
    world : {"arena", "hallway", "seville"}, World or Recording
        Where the route lies.
    seed : int
        The seed of the world and the training.
    spacing_m : float
        The distance between training views, in metres.
    scan_deg : float
        How far the agent looks to each side, in degrees.
    **settings
        `corridor_m`, `weave_m`, and the method's own options.

    Returns
    -------
    dict
        "resets", the times that it strayed 20 cm and was put back; and "unaided", the share of
        three runs without such help that arrive.

    References
    ----------
    Ardin, Peng, Mangan, Lagogiannis and Webb (2016), PLoS Computational Biology 12(2).
    """
    environment = named_world(world, seed)
    route_m = route_points(environment, route)
    model = learn(environment, route_m, method, spacing_m, seed=seed, **settings)
    return ant_protocol.score(rig_in(environment), model, route_m, scan_deg)


def learn(
    world: Environment,
    route_m: Floats,
    method: Method | Learnt | None,
    spacing_m: float = 0.05,
    corridor_m: float = 0.0,
    weave_m: float = 0.0,
    seed: int = 0,
    **options: Any,
) -> Learnt:
    """Capture a route and train on it, unless `method` is a model or an agent already.

    Only what cannot have changed is remembered: a simulated world, and a built-in method. A
    recording can be edited in place, and so can whatever a user's own code calls.
    """
    if isinstance(method, Familiarity | Agent) and not isinstance(method, type):
        lanes = {"corridor_m": corridor_m, "weave_m": weave_m}
        if idle := [*options, *(name for name in lanes if lanes[name])]:
            raise InputError(f"{method!r} is trained already, so it takes no {sorted(idle)}.")
        return method
    plan = world, route_m.tobytes(), spacing_m, corridor_m, weave_m
    if not isinstance(world, World):
        return train(_capture(*plan), method, seed=seed, **options)
    if callable(method):
        return train(_remembered_capture(*plan), method, seed=seed, **options)
    # The caller gets a copy, so that nothing done to it reaches the next caller.
    return copy.deepcopy(_remembered_model(plan, method, seed, **options))


def named_world(world: str | Environment, seed: int = 0) -> Environment:
    """The world of that name and seed; or `world` itself, if it is not a name."""
    if not isinstance(world, str):
        return world
    check_choice("world", world, ("arena", "hallway", "seville"))
    return _seville() if world == "seville" else _seeded_world(world, seed)


def route_points(world: Environment, route: str | ArrayLike) -> Floats:
    """The points (k, 2) of a route that is given by name or by its points."""
    if not isinstance(route, str):
        return Polyline(route).points_m
    if not isinstance(world, World) or not world.routes:
        raise InputError("This world has no named routes. Give route as points (k, 2), in metres.")
    check_choice("route", route, world.routes)
    return Polyline(world.routes[route]).points_m


def rig_in(world: Environment) -> SimulatedRig | GridRig:
    """The rig that shows a simulated world or a recorded grid."""
    if not isinstance(world, World | Recording):
        raise InputError(f"world must be a World or a recorded grid, not {world!r}.")
    return SimulatedRig(world) if isinstance(world, World) else GridRig(world)


def _capture(
    world: Environment, route_bytes: bytes, spacing_m: float, corridor_m: float, weave_m: float
) -> Recording:
    """Capture a route. Its points are given as bytes, which a cache can compare."""
    route_m = np.frombuffer(route_bytes).reshape(-1, 2)
    return capture_route(rig_in(world), route_m, spacing_m, corridor_m, weave_m=weave_m)


_remembered_capture = lru_cache(maxsize=1)(_capture)  # a corridor's views take tens of megabytes
_seville = cache(datasets.seville)


@lru_cache(maxsize=4)
def _seeded_world(name: str, seed: int) -> World:
    return arena(seed) if name == "arena" else hallway(seed)


@lru_cache(maxsize=12)  # enough for every method, with and without a corridor
def _remembered_model(
    plan: tuple[Any, ...], method: str | None, seed: int, **options: Any
) -> Familiarity:
    return train(_remembered_capture(*plan), method, seed=seed, **options)

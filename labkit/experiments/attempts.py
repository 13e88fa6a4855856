"""From a world and some settings to a run: capture, train and follow in one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.adapters import is_built, takes
from labkit.agents.capture import capture_route
from labkit.agents.following import RUN_SETTINGS, follow
from labkit.agents.run import Run
from labkit.devices.conditions import ChangedRig, Conditions, split_conditions
from labkit.errors import InputError
from labkit.experiments.cache import remembered
from labkit.experiments.sites import Place, Site
from labkit.geometry import Floats, Polyline
from labkit.protocols import Agent, Familiarity
from labkit.recording import Recording
from labkit.route.training import Method, train
from labkit.worlds import World

Learnt = Familiarity | Agent
RouteMethod = Method | Learnt | None


@dataclass(frozen=True, eq=False)
class Attempt:
    """A run, and where and with what it was made.

    Attributes
    ----------
    world : World or Recording
        The simulated world, or the recorded grid. For any other rig it is a plan of its bounds.
    route_m : array of shape (points, 2)
        The route, in metres.
    model : Familiarity or Agent
        What was learnt from it.
    run : Run
        What happened.
    """

    world: World | Recording
    route_m: Floats
    model: Learnt
    run: Run

    def __repr__(self) -> str:
        return f"Attempt({self.model!r}, {self.run!r})"

    @property
    def off_route_m(self) -> float:
        """The run's mean distance from the route, in metres."""
        route = Polyline(self.route_m)
        return float(np.mean([route.nearest(point)[0] for point in self.run.path_m]))


def attempt_route(
    world: Place,
    route: str | ArrayLike = "main",
    method: RouteMethod = None,
    *,
    spacing_m: float = 0.05,
    step_m: float | None = None,
    seed: int = 0,
    on_step: Callable[[Attempt], object] | None = None,
    **settings: Any,
) -> Attempt:
    """Capture a route, train on it, and follow it.

    A built-in method's training in a world or on a grid is remembered, so a changed scan or start
    repeats only the following. Your own class, function or rig is run afresh each time.

    A route is taught in the world's own light. If you ask for a `daylight` in a world that has
    none, it is taught in the morning.

    Parameters
    ----------
    world : World, Recording, Rig or str
        A simulated world, a recorded grid or any rig; or "seville", "house" or "courtyard"; or
        "arena", "hallway", "meadow", "wood", "yard" or "rooms", which are made from the seed, or
        from a number of their own, as in "wood 3".
    route : str or array of shape (points, 2)
        The name of one of the world's routes, or points in metres.
    method : str, class, function, model or agent, optional
        As for `lk.train`; or a model or an agent that is ready to run.
    spacing_m : float
        The distance between training views, in metres.
    step_m : float, optional
        The length of each step, in metres. By default it is `spacing_m`.
    seed : int
        The seed of both the training and the run.
    on_step : function, optional
        Called after each step with the `Attempt` so far.
    **settings
        How to capture: `corridor_m` and `weave_m`, as for `lk.capture_route`; and `teaching`, the
        `lk.Conditions` that hold meanwhile, such as a daylight or a drift. How to follow, and
        what has changed: any setting of `lk.follow`, such as `scan_deg` or `occlusion`. The rest
        are the method's own options, as for `lk.train`. If your class takes an option that shares
        its name with a condition other than occlusion, such as `gain`, the class gets it; pass
        ``conditions=lk.Conditions(gain=0.5)`` to change the light.

    Returns
    -------
    Attempt
        The run, and the model that made it.
    """
    running = {name: settings.pop(name) for name in RUN_SETTINGS if name in settings}
    running["step_m"] = spacing_m if step_m is None else step_m
    conditions, options = conditions_and_options(method, settings)
    site = Site(world, seed, by_day=bool(conditions.daylight))
    route_m = site.route(route)
    model = learn(site, route_m, method, spacing_m, seed, **options)
    plan = site.plan(route_m)

    def report(so_far: Run) -> None:
        if on_step is not None:
            on_step(Attempt(plan, route_m, model, so_far))

    run = follow(
        site.rig, model, route_m, conditions=conditions, seed=seed, on_step=report, **running
    )
    return Attempt(plan, route_m, model, run)


def route_trial(
    world: Place = "arena", route: str | ArrayLike = "main", seed: int = 0, **settings: Any
) -> dict[str, float]:
    """Score one `attempt_route`, as a trial for `sweep`.

    Parameters
    ----------
    world, route
        As for `attempt_route`.
    seed : int
        The seed of the world, the training and the run.
    **settings
        Any other argument of `attempt_route`.

    Returns
    -------
    dict
        "arrived", and "off_route_m", the run's mean distance from the route.
    """
    attempt = attempt_route(world, route, seed=seed, **settings)
    return {"arrived": attempt.run.arrived, "off_route_m": attempt.off_route_m}


def conditions_and_options(
    method: RouteMethod, settings: Mapping[str, Any]
) -> tuple[Conditions, dict[str, Any]]:
    """Part what has changed from how to learn. A user's class has first claim on most names."""
    claimed = {}
    if callable(method) and not is_built(method):
        for name, value in settings.items():
            if takes(method, name) and name not in ("conditions", "occlusion", "sensor_noise"):
                claimed[name] = value
    unclaimed = {name: settings[name] for name in settings if name not in claimed}
    conditions, options = split_conditions(unclaimed)
    return conditions, options | claimed


def learn(
    site: Site,
    route_m: Floats,
    method: Any,
    spacing_m: float,
    seed: int,
    /,
    corridor_m: float = 0.0,
    weave_m: float = 0.0,
    teaching: Conditions | None = None,
    **options: Any,
) -> Learnt:
    """Capture a route and train on it, unless `method` is a model or an agent already."""
    model: Learnt = method
    if not is_built(method):
        capture = site.place, route_m, spacing_m, corridor_m, weave_m, teaching
        model = remembered(_trained, method, seed, *capture, **options)
    elif options or corridor_m or weave_m or teaching:
        idle = sorted(options) or "corridor_m, weave_m or teaching"
        raise InputError(f"{method!r} is trained already, so it takes no {idle}.")
    return model


def _trained(method: Method | None, seed: int, /, *capture: Any, **options: Any) -> Familiarity:
    return train(remembered(_captured, *capture), method, seed=seed, **options)


def _captured(
    place: Place,
    route_m: Floats,
    spacing_m: float,
    corridor_m: float,
    weave_m: float,
    teaching: Conditions | None,
) -> Recording:
    rig = ChangedRig(Site(place).rig, teaching) if teaching else Site(place).rig
    return capture_route(rig, route_m, spacing_m, corridor_m, weave_m=weave_m)

"""A run along a route: its description, its referee, and `follow`, which puts them in the loop."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.agents.loop import Ruling, navigate
from labkit.agents.route_follower import RouteFollower
from labkit.agents.run import Run
from labkit.devices.conditions import ChangedRig, split_conditions
from labkit.errors import InputError, check_choice, check_range
from labkit.geometry import Polyline, Pose
from labkit.protocols import Action, Agent, Familiarity, Rig
from labkit.route.scanning import Steering

ROUTE_LENGTHS = 3  # how far an agent may walk before it is given up, as in the Seville protocol
_SCANNING = "scan_deg", "step_deg", "steer", "search"  # the settings that only a follower uses
# A stretch of route counts as walked if it is at most this many times as long as the straight line
# between its ends. That allows for cutting a bend (a half circle is 1.57 times its diameter), but
# not for skipping a loop.
_LONGEST_DETOUR = 2.0


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """How a route is followed. `follow`, `attempt_route` and their panels take these by name.

    Parameters
    ----------
    scan_deg : float
        How far the agent looks to each side, in degrees.
    step_deg : float
        The angle between the directions of a scan, in degrees.
    steer : function, optional
        ``steer(offsets_deg, scores)`` returns the left turn or None. It replaces the model's rule.
    search : bool
        Whether to walk an outward spiral when the views have become unfamiliar.
    step_m : float
        The length of each step, in metres.
    start : Pose, optional
        By default the route's first point, facing along it.
    left_m : float
        How far to move the start to its left, in metres.
    goal_m : float
        How near the end of the route counts as arrival, once the route has been walked.
    max_steps : int, optional
        By default enough to walk to the route and along it three times over.
    motor_noise_deg : float
        The standard deviation of an error that is added to each turn, in degrees.
    seed : int
        The seed of the motor noise and of the conditions.
    """

    scan_deg: float = 60
    step_deg: float = 5
    steer: Steering | None = None
    search: bool = False
    step_m: float = 0.05
    start: Pose | None = None
    left_m: float = 0.0
    goal_m: float = 0.2
    max_steps: int | None = None
    motor_noise_deg: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("step_m", self.step_m, 1e-4)
        check_range("goal_m", self.goal_m, 0)

    def agent(self, model: Familiarity | Agent, **options: Any) -> Agent:
        """Return a `RouteFollower` of `model`, with further `options`; or an agent as it is."""
        scanning = {name: getattr(self, name) for name in _SCANNING}
        if not isinstance(model, Agent):
            return RouteFollower(model, step_m=self.step_m, **scanning, **options)
        for name, value in scanning.items():
            if value != getattr(RunSettings, name):
                raise InputError(
                    f"{type(model).__name__} is an agent, which makes its own moves, so it has no "
                    f"use for {name}={value!r}. Give that to the agent itself, or leave it out."
                )
        return model


RUN_SETTINGS = [each.name for each in fields(RunSettings)]


def follow(
    rig: Rig,
    model: Familiarity | Agent,
    route: ArrayLike,
    scan_deg: float = 60,
    step_deg: float = 5,
    *,
    on_step: Callable[[Run], object] | None = None,
    **settings: Any,
) -> Run:
    """Follow a route to its end. The model sees pixels; only the referee knows the route.

    Parameters
    ----------
    rig : Rig
        A simulated camera, a recorded grid or a real machine.
    model : Familiarity or Agent
        A route model, which a `RouteFollower` steers by. An agent of your own is run as it is, so
        it takes no `scan_deg`, `step_deg`, `steer` or `search`.
    route : array of shape (points, 2)
        The route, in metres.
    scan_deg : float
        How far the agent looks to each side, in degrees.
    step_deg : float
        The angle between the directions of a scan, in degrees.
    on_step : function, optional
        Called after each step with the `Run` so far.
    **settings
        The other fields of `lk.agents.RunSettings`: `steer`, `search`, `step_m`, `start`, `left_m`,
        `goal_m`, `max_steps`, `motor_noise_deg` and `seed`. And what has changed since training:
        `conditions`, or any field of `lk.Conditions`, such as `occlusion`.

    Returns
    -------
    Run
        It has `ended` with "goal" if the agent got there.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.arena()
    >>> rig, route = lk.SimulatedRig(world), world.routes["main"]
    >>> model = lk.train(lk.capture_route(rig, route), "paper")
    >>> lk.follow(rig, model, route, scan_deg=60).ended
    'goal'
    """
    conditions, others = split_conditions(settings)
    for name in others:
        check_choice("A setting that is not a condition", name, RUN_SETTINGS)
    how = RunSettings(scan_deg=scan_deg, step_deg=step_deg, **others)
    path = Polyline(route)
    start = (how.start or path.pose_at(0.0, ahead_m=how.step_m)).moved(left_m=how.left_m)
    to_route_m, _ = path.nearest(start.xy_m)
    enough_steps = math.ceil(ROUTE_LENGTHS * (to_route_m + path.length_m) / how.step_m)
    rng = np.random.default_rng(how.seed)
    return navigate(
        ChangedRig(rig, conditions, rng),
        how.agent(model, stop_by_sight=False),  # here the referee says when the goal is reached
        start,
        enough_steps if how.max_steps is None else how.max_steps,
        referee=RouteReferee(path, start, how.goal_m),
        motor_noise_deg=how.motor_noise_deg,
        seed=rng,
        on_step=on_step,
    )


class RouteReferee:
    """Ends a run at the goal, provided that the route to it has been walked.

    Being near the goal is not enough, since a round trip starts there.
    """

    def __init__(self, route: Polyline, start: Pose, goal_m: float) -> None:
        self._route, self._goal_m = route, goal_m
        # A route may pass the start more than once. The agent begins at the first of those passes.
        gaps_m, along_m = route.nearest_on_each_leg(start.xy_m)
        self._progress_m = float(along_m[gaps_m <= gaps_m.min() + goal_m][0])
        # The last stretch is excused, as the run ends short of the goal; but never over half.
        to_walk_m = route.length_m - self._progress_m
        self._enough_m = route.length_m - min(_LONGEST_DETOUR * goal_m, to_walk_m / 2)

    def judge(self, pose: Pose, action: Action) -> Ruling:
        """Follow the agent's progress along the route, and rule on whether it has arrived."""
        self._advance(pose)
        at_goal = math.dist(pose.xy_m, self._route.points_m[-1]) <= self._goal_m
        if at_goal and self._progress_m >= self._enough_m:
            return Ruling("goal")
        return Ruling("stopped elsewhere" if action.status == "arrived" else None)

    def _advance(self, pose: Pose) -> None:
        """Move the progress on to the point beside the agent, unless that would skip a loop."""
        reached = self._route.point_at(self._progress_m)
        reach_m = _LONGEST_DETOUR * math.dist(pose.xy_m, reached)
        _, along_m = self._route.nearest(pose.xy_m, (self._progress_m, self._progress_m + reach_m))
        straight_m = math.dist(reached, self._route.point_at(along_m))
        if along_m - self._progress_m <= _LONGEST_DETOUR * straight_m:
            self._progress_m = along_m

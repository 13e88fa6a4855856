"""Two protocols by which route models are compared. In both, steps are 10 cm long."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.adapters import AnyModel, AnyRig, is_built
from labkit.agents.following import ROUTE_LENGTHS, RouteReferee, RunSettings
from labkit.agents.loop import Ruling, navigate
from labkit.devices.conditions import Conditions
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError, check_choice
from labkit.experiments.attempts import Learnt, RouteMethod, conditions_and_options, learn
from labkit.experiments.sites import Place, Site
from labkit.geometry import Polyline, Pose
from labkit.panorama import Image
from labkit.protocols import Action, Agent
from labkit.route.training import DEFAULT_METHOD

STEP_M = 0.1
_STRAY_M = 1.0  # a run that nobody helps ends this far from the route

# The Seville protocol.
NEAR_M = 0.2  # further than this from the route is astray, and nearer to its end is home
_RESETS_FOR_NOT_ARRIVING = 5
_UNAIDED_STARTS_M = (0.0, 0.1, -0.1)  # to the left of the route's first point

# The changed-world protocol.
CONDITIONS = {
    "clear": Conditions(),
    "hidden": Conditions(occlusion=0.5),
    "smudge": Conditions(occlusion=0.4, smudge=True),
    "dim": Conditions(gain=0.5),
    "gamma": Conditions(gamma=2.2),
    "side light": Conditions(shade=0.7),
    "tilt": Conditions(wobble_deg=5),
    "all": Conditions(shade=0.7, wobble_deg=3, occlusion=0.3),
}
_MOTOR_NOISE_DEG = 5.0
_GOAL_M = 0.25
_STOP_M = 0.3  # an agent that says "arrived" this near the goal has stopped by sight


def ant_trial(
    route: str | ArrayLike,
    method: RouteMethod = None,
    world: Place = "seville",
    seed: int = 0,
    spacing_m: float = 0.1,
    scan_deg: float = 60,
    **settings: Any,
) -> dict[str, float]:
    """Score a method under the Seville protocol, as a trial for `sweep`.

    An agent walks a real ant's route, with no search, for at most three times its length. Each time
    that it strays 20 cm it is put back, at least a step beyond its last reset. Within 20 cm of the
    end is arrival. Unaided runs start on the route and 10 cm to either side, and end 1 m from it.

    Parameters
    ----------
    route : str or array of shape (points, 2)
        The name of one of the world's routes, such as "Ant1_Route1", or points in metres.
    method, world
        As for `attempt_route`.
    seed : int
        The seed of the world, the training and the conditions.
    spacing_m : float
        The distance between training views, in metres.
    scan_deg : float
        How far the agent looks to each side, in degrees.
    **settings
        `corridor_m`, `weave_m`, conditions and the method's own options, as for `attempt_route`.

    Returns
    -------
    dict
        "resets", the times that it was put back, and five more for never arriving; and "unaided",
        the share of the three runs without such help that arrive.

    References
    ----------
    Ardin, Peng, Mangan, Lagogiannis and Webb (2016), PLoS Computational Biology 12(2).
    """
    if is_built(method) and spacing_m != STEP_M:
        raise InputError(f"{method!r} is trained already, so it takes no spacing_m.")
    conditions, options = conditions_and_options(method, settings)
    site = Site(world, seed, by_day=bool(conditions.daylight))
    route_m = site.route(route)
    path = Polyline(route_m)
    model = learn(site, route_m, method, spacing_m, seed, **options)
    how = RunSettings(scan_deg=scan_deg, step_m=STEP_M)
    agent = how.agent(model, patience=None, stop_by_sight=False)

    def arrives(referee: _AntReferee, left_m: float = 0.0) -> bool:
        rig, start, steps = _Unfenced(site.rig), _start(path, left_m), _enough_steps(path)
        run = navigate(rig, agent, start, steps, referee=referee, conditions=conditions, seed=seed)
        return run.arrived

    helper = _AntReferee(path, aided=True)
    resets = (0 if arrives(helper) else _RESETS_FOR_NOT_ARRIVING) + helper.resets
    arrivals = [
        # A run that needed no reset is itself the unaided run from the same start.
        (left_m == 0 and resets == 0) or arrives(_AntReferee(path, aided=False), left_m)
        for left_m in _UNAIDED_STARTS_M
    ]
    return {"resets": resets, "unaided": float(np.mean(arrivals))}


class _AntReferee:
    """Puts an agent that strays back on the route if it is `aided`, and counts those resets."""

    def __init__(self, route: Polyline, aided: bool) -> None:
        self._route, self._aided = route, aided
        self.resets, self._last_reset_m = 0, 0.0

    def judge(self, pose: Pose, action: Action) -> Ruling:
        off_m, along_m = self._route.nearest(pose.xy_m)
        put_at = None
        if self._aided and off_m > NEAR_M:
            self.resets += 1
            self._last_reset_m = max(along_m, self._last_reset_m + STEP_M)
            pose = put_at = self._route.pose_at(self._last_reset_m, STEP_M)
        if math.dist(pose.xy_m, self._route.points_m[-1]) <= NEAR_M:
            return Ruling("goal", put_at)
        if action.status == "arrived":
            return Ruling("stopped elsewhere")
        return Ruling("strayed" if off_m > _STRAY_M else None, put_at)


class _Unfenced(AnyRig):
    """The protocol has no bounds. Where a rig cannot go, as off a recorded grid, nothing shows."""

    def __init__(self, rig: AnyRig) -> None:
        super().__init__(rig)
        self._fence = None if isinstance(rig.unwrapped, SimulatedRig) else rig.bounds
        self.bounds, self._there = None, False

    def travel_to(self, pose: Pose) -> None:
        self._there = self._fence is None or self._fence.allows(pose.xy_m)
        if self._there:
            super().travel_to(pose)

    def move_to(self, pose: Pose) -> None:
        self._there = self._fence is None or self._fence.allows(self.pose.xy_m, pose.xy_m)
        if self._there:
            super().move_to(pose)

    def grab(self) -> Image:
        view = super().grab()
        return view if self._there else np.zeros_like(view)


def changed_world_trial(
    route: str | ArrayLike = "main",
    method: RouteMethod = DEFAULT_METHOD,
    world: Place = "seville",
    condition: str | Conditions = "all",
    seed: int = 0,
    scan_deg: float = 60,
    starts_m: Sequence[float] = (0.1, -0.1),
    **settings: Any,
) -> dict[str, float]:
    """Score a method under the changed-world protocol, as a trial for `sweep`.

    A route is taught in clean views 10 cm apart, and followed in changed ones. Each turn is off by
    a noise of 5°, and nobody puts the agent back. It arrives if it comes within 25 cm of the goal
    without ever straying 1 m from the route.

    Parameters
    ----------
    route : str or array of shape (points, 2)
        The name of one of the world's routes, such as "Ant1_Route2", or points in metres.
    method, world
        As for `attempt_route`.
    condition : str or Conditions
        "clear", "hidden", "smudge", "dim", "gamma", "side light", "tilt" or "all"; or your own.
    seed : int
        The seed of the world, the training and the runs.
    scan_deg : float
        How far the agent looks to each side, in degrees. With 0 it never turns.
    starts_m : sequence of float
        How far to the left of the route each run starts, in metres.
    **settings
        `corridor_m`, `weave_m` and the method's own options, as for `attempt_route`. A field of
        `lk.Conditions` changes that field of `condition`.

    Returns
    -------
    dict
        Shares of the runs: "arrived", those that reach the goal; and "stopped", those in which
        the agent itself says "arrived" within 30 cm of it.
    """
    if "conditions" in settings and condition != "all":
        raise InputError("Give condition or conditions, and not both: they are the same thing.")
    if isinstance(condition, str):
        check_choice("condition", condition, CONDITIONS)
        condition = CONDITIONS[condition]
    conditions, options = conditions_and_options(method, {"conditions": condition} | settings)
    site = Site(world, seed, by_day=bool(conditions.daylight))
    route_m = site.route(route)
    path = Polyline(route_m)
    model = learn(site, route_m, method, STEP_M, seed, **options)
    agent = agent_for(model, RunSettings(scan_deg=scan_deg, step_m=STEP_M))

    arrived, stopped = [], []
    for left_m in starts_m:
        referee = _WaitingReferee(path, _start(path, left_m))
        # Each route and start gets noise and occluders of its own, and every method the same ones.
        entropy = [seed, round(1000 * path.length_m), int(left_m > 0)]
        run = navigate(
            site.rig,
            agent,
            _start(path, left_m),
            _enough_steps(path),
            referee=referee,
            conditions=conditions,
            motor_noise_deg=_MOTOR_NOISE_DEG,
            seed=int(np.random.SeedSequence(entropy).generate_state(1)[0]),
        )
        arrived.append(referee.reached_goal)
        stopped.append(run.ended == "arrived" and math.dist(run.path_m[-1], route_m[-1]) <= _STOP_M)
    return {"arrived": float(np.mean(arrived)), "stopped": float(np.mean(stopped))}


def never_stops(model: Learnt) -> bool:
    """Whether this is a model that cannot tell where it is, and so never says "arrived"."""
    return not isinstance(model, Agent) and AnyModel(model).tracker is None


def agent_for(model: Learnt, how: RunSettings) -> Agent:
    """An agent as it is, or a model's follower. One that never stops never gives up either."""
    return how.agent(model, patience=None) if never_stops(model) else how.agent(model)


class _WaitingReferee:
    """Notes whether the goal is reached, and then waits to see if the agent stops there."""

    def __init__(self, route: Polyline, start: Pose) -> None:
        self.reached_goal = False
        self._route = route
        self._goal_judge = RouteReferee(route, start, _GOAL_M)

    def judge(self, pose: Pose, action: Action) -> Ruling:
        self.reached_goal |= self._goal_judge.judge(pose, action).ended == "goal"
        if self.reached_goal and math.dist(pose.xy_m, self._route.points_m[-1]) > _STOP_M:
            return Ruling("goal")
        return Ruling("strayed" if self._route.nearest(pose.xy_m)[0] > _STRAY_M else None)


def _start(path: Polyline, left_m: float) -> Pose:
    return path.pose_at(0.0, STEP_M).moved(left_m=left_m)


def _enough_steps(path: Polyline) -> int:
    return math.ceil(ROUTE_LENGTHS * path.length_m / STEP_M)

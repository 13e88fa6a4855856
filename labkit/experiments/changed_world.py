"""The changed-world protocol: teach a route in clean views, and follow it in changed ones.

Views and steps are 10 cm apart, a run starts 10 cm to one side, and each turn is off by a noise of
5°. Nobody puts the agent back. It arrives if it comes within 25 cm of the goal without ever
straying 1 m from the route.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.agents.following import ROUTE_LENGTHS
from labkit.agents.loop import navigate
from labkit.agents.referees import RouteReferee, Ruling
from labkit.agents.route_follower import RouteFollower
from labkit.errors import check_choice
from labkit.experiments.attempts import (
    Environment,
    Learnt,
    learn,
    named_world,
    rig_in,
    route_points,
)
from labkit.geometry import Floats, Polyline, Pose
from labkit.protocols import Action, Agent, Rig
from labkit.route.guidance import Tracks
from labkit.route.training import DEFAULT_METHOD, Method
from labkit.worlds.conditions import Conditions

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
STEP_M = 0.1
STARTS_M = (0.1, -0.1)  # to the left of the route's first point
MOTOR_NOISE_DEG = 5.0
GOAL_M = 0.25
STOP_M = 0.3  # an agent that says "arrived" this near the goal has stopped by sight
_STRAY_M = 1.0


def changed_world_trial(
    route: str | ArrayLike = "main",
    method: Method | Learnt = DEFAULT_METHOD,
    world: str | Environment = "seville",
    condition: str | Conditions = "all",
    seed: int = 0,
    scan_deg: float = 60,
    starts_m: Sequence[float] = STARTS_M,
    **settings: Any,
) -> dict[str, float]:
    """Score a method under the changed-world protocol, as a trial for `sweep`.

    Parameters
    ----------
    route : str or array of shape (points, 2)
        The name of one of the world's routes, such as "Ant1_Route2", or points in metres.
    method : str, class, function, model or agent
        As for `attempt_route`.
    world : {"arena", "hallway", "seville"}, World or Recording
        Where the route lies.
    condition : str or Conditions
        "clear", "hidden", "smudge", "dim", "gamma", "side light", "tilt" or "all"; or your own.
    seed : int
        The seed of the world, the training and the runs.
    scan_deg : float
        How far the agent looks to each side, in degrees. With 0 it never turns.
    starts_m : sequence of float
        How far to the left of the route each run starts, in metres.
    **settings
        `corridor_m`, `weave_m`, and the method's own options.

    Returns
    -------
    dict
        Shares of two runs, one from each side: "arrived", those that reach the goal; and
        "stopped", those in which the agent itself says "arrived" within 30 cm of it.
    """
    if isinstance(condition, str):
        check_choice("condition", condition, CONDITIONS)
        condition = CONDITIONS[condition]
    environment = named_world(world, seed)
    route_m = route_points(environment, route)
    model = learn(environment, route_m, method, STEP_M, seed=seed, **settings)
    return score(rig_in(environment), model, route_m, condition, seed, scan_deg, starts_m)


def score(
    rig: Rig,
    model: Learnt,
    route_m: Floats,
    conditions: Conditions,
    seed: int = 0,
    scan_deg: float = 60,
    starts_m: Sequence[float] = STARTS_M,
) -> dict[str, float]:
    """The shares of the runs from `starts_m` that arrive, and that stop by sight."""
    if isinstance(model, Agent):
        agent = model
    elif isinstance(model, Tracks):
        agent = RouteFollower(model, scan_deg, STEP_M)
    else:  # an agent that cannot tell where it is loses nothing by walking on
        agent = RouteFollower(model, scan_deg, STEP_M, patience=None)
    outcomes = [run_once(rig, agent, route_m, conditions, left_m, seed) for left_m in starts_m]
    arrived, stopped = np.mean(outcomes, axis=0).tolist()
    return {"arrived": arrived, "stopped": stopped}


def run_once(
    rig: Rig, agent: Agent, route_m: Floats, conditions: Conditions, left_m: float, seed: int
) -> tuple[bool, bool]:
    """Whether a run from `left_m` beside the start arrives, and whether it stops by sight."""
    path = Polyline(route_m)
    start = path.pose_at(0.0, STEP_M).moved(left_m=left_m)
    referee = _Referee(path, start)
    # Each route and start gets noise and occluders of its own, and every method the same ones.
    entropy = [seed, round(1000 * path.length_m), int(left_m > 0)]
    run = navigate(
        rig,
        agent,
        start,
        max_steps=math.ceil(ROUTE_LENGTHS * path.length_m / STEP_M),
        referee=referee,
        conditions=conditions,
        motor_noise_deg=MOTOR_NOISE_DEG,
        seed=int(np.random.SeedSequence(entropy).generate_state(1)[0]),
    )
    stopped = run.ended == "arrived" and math.dist(run.path_m[-1], route_m[-1]) <= STOP_M
    return referee.reached_goal, stopped


class _Referee:
    """Notes whether the goal is reached, and then waits to see if the agent stops there."""

    def __init__(self, route: Polyline, start: Pose) -> None:
        self.reached_goal = False
        self._route = route
        self._goal_judge = RouteReferee(route, start, GOAL_M)

    def judge(self, pose: Pose, action: Action) -> Ruling:
        self.reached_goal |= self._goal_judge.judge(pose, action).ended == "goal"
        if self.reached_goal and math.dist(pose.xy_m, self._route.points_m[-1]) > STOP_M:
            return Ruling("goal")
        return Ruling("strayed" if self._route.nearest(pose.xy_m)[0] > _STRAY_M else None)

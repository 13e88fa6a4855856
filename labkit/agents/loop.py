"""The one loop: look, decide, turn, step, and again.

An agent decides, from pixels and its own odometry. The loop moves the rig. A referee, which alone
is told the true pose, says when the run is over.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Protocol

import numpy as np

from labkit.adapters import AnyAgent, AnyRig
from labkit.agents.run import Ending, Run
from labkit.agents.watchful import Watched, Watchful
from labkit.devices.conditions import ChangedRig, Conditions
from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Pose
from labkit.panorama import Image
from labkit.progress import track
from labkit.protocols import Action, Agent, Rig


@dataclass(frozen=True)
class Ruling:
    """What a referee decides. By default the run simply goes on.

    Parameters
    ----------
    ended : str, optional
        Why the run is over; see `Run`.
    put_at : Pose, optional
        Where to carry the rig. The agent is not told.
    """

    ended: Ending | None = None
    put_at: Pose | None = None


class Referee(Protocol):
    """Whatever watches a run of `navigate`."""

    def judge(self, pose: Pose, action: Action, /) -> Ruling:
        """Return a `Ruling` on the true `pose` to which the agent's last `action` has led."""


def navigate(
    rig: Rig,
    agent: Agent,
    start: Pose,
    max_steps: int = 200,
    *,
    referee: Referee | None = None,
    conditions: Conditions | None = None,
    motor_noise_deg: float = 0.0,
    seed: int | np.random.Generator = 0,
    on_step: Callable[[Run], object] | None = None,
) -> Run:
    """Let an agent drive a rig until it says "arrived" or "lost".

    The agent's odometry is the sum of the moves that it asked for, counted from ``Pose(0, 0, 0)``.
    It knows nothing of the start, of the motor noise, of slip or drift, or of being carried.

    A step that would leave the rig's bounds is never made. It ends the run, unless the agent is
    "searching": then only the turn is made, and the odometry shows that the step failed.

    No agent drives blind, not even one of your own. When three moves in a row have not shown in
    the view, a turn on the spot is made in place of the next. If that does not show either, the
    run ends as "lost".

    Parameters
    ----------
    rig : Rig
        A simulated camera, a recorded grid or a real machine.
    agent : Agent
        What decides. It is reset first.
    start : Pose
        Where the rig is taken before the first view.
    max_steps : int
        The most actions that the agent may take.
    referee : Referee, optional
        Told the true pose after each action. It may end the run, or put the rig somewhere else.
    conditions : Conditions, optional
        How each view and each step differs from the rig's own; see `ChangedRig`.
    motor_noise_deg : float
        The standard deviation of an error that is added to each turn, in degrees.
    seed : int or numpy.random.Generator
        The seed of the motor noise and of the conditions.
    on_step : function, optional
        Called after each step with the `Run` so far, for instance to draw it as it grows.

    Returns
    -------
    Run
        The poses, views and actions, and why the run ended.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.arena()
    >>> rig = lk.SimulatedRig(world)
    >>> recording = lk.capture_route(rig, world.routes["main"], spacing_m=0.1)
    >>> agent = lk.agents.RouteFollower(lk.train(recording, "perfect-memory"), step_m=0.1)
    >>> lk.navigate(rig, agent, lk.Pose(*recording.poses[0]), max_steps=5)
    Run(5 steps, ended='step limit')
    """
    if not isinstance(start, Pose):
        raise InputError(f"start must be lk.Pose(x_m, y_m, heading_deg), not {start!r}.")
    check_count("max_steps", max_steps, 1)
    check_range("motor_noise_deg", motor_noise_deg, 0)
    rng = np.random.default_rng(seed)
    rig = ChangedRig(rig, conditions, rng) if conditions else AnyRig(rig)
    agent = AnyAgent(agent if isinstance(agent, Watchful) else Watched(agent))
    pose, odometry, bounds = start, Pose(0, 0, 0), rig.bounds
    diary = _Diary(start)
    if bounds is not None:
        if not bounds.allows(start.xy_m):
            return diary.run("out of bounds")
        agent.heed(bounds)
    agent.reset()
    rig.travel_to(start)

    for _ in track(range(max_steps), "Navigating"):
        view = rig.grab()
        diary.views.append(_compact(view))
        began_s = time.perf_counter()
        action = agent.act(view, odometry)
        diary.deciding_s.append(time.perf_counter() - began_s)
        diary.actions.append(action)
        if action.status == "arrived" or action.status == "lost":
            ruling = referee.judge(pose, action) if referee else Ruling()
            return diary.run(ruling.ended or action.status)

        step_m = action.step_m
        turned = pose.turned(action.turn_deg + rng.normal(0, motor_noise_deg))
        landed = rig.stepped(turned, step_m)
        if bounds is not None and not bounds.allows(pose.xy_m, landed.xy_m):
            if action.status != "searching":
                return diary.run("out of bounds")
            landed, step_m = turned, 0.0
        pose = landed
        odometry = odometry.turned(action.turn_deg).moved(step_m)
        rig.move_to(pose)

        ruling = referee.judge(pose, action) if referee else Ruling()
        if ruling.put_at is not None:
            pose = ruling.put_at
            rig.travel_to(pose)
        diary.poses.append(astuple(pose))
        if ruling.ended is not None:
            return diary.run(ruling.ended)
        if on_step is not None:
            on_step(diary.run(None))
    return diary.run("step limit")


def _compact(view: Image) -> np.ndarray:
    """A view in a quarter of the memory; or in half, since no whole number stands for NaN."""
    return view.astype(np.float16) if np.isnan(view).any() else (255 * view + 0.5).astype(np.uint8)


class _Diary:
    """What has happened so far in a run."""

    def __init__(self, start: Pose) -> None:
        self.poses = [astuple(start)]
        self.views: list[np.ndarray] = []
        self.actions: list[Action] = []
        self.deciding_s: list[float] = []

    def run(self, ended: Ending | None) -> Run:
        steps = np.array(self.poses), tuple(self.views), tuple(self.actions)
        return Run(*steps, ended, tuple(self.deciding_s))

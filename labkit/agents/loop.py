"""The one loop: look, decide, turn, step, and again.

An agent decides, from pixels and its own odometry. The loop moves the rig. A referee, which alone
is told the true pose, says when the run is over.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from labkit.agents.referees import Referee, Ruling
from labkit.agents.run import Ending, Run
from labkit.agents.watchful import Watched, Watchful
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Pose
from labkit.panorama import Image, as_panorama
from labkit.progress import track
from labkit.protocols import Action, Agent, HeedsBounds, Rig, bounds_of, elevation_of, travel
from labkit.worlds.conditions import Conditions, Viewer


def navigate(
    rig: Rig,
    agent: Agent,
    start: Pose,
    max_steps: int = 200,
    *,
    referee: Referee | None = None,
    conditions: Conditions | None = None,
    motor_noise_deg: float = 0.0,
    seed: int = 0,
    on_step: Callable[[Run], object] | None = None,
) -> Run:
    """Let an agent drive a rig until it says "arrived" or "lost".

    The agent's odometry is the sum of the moves that it asked for, counted from ``Pose(0, 0, 0)``.
    It knows nothing of the start, of the motor noise, or of being carried by a referee.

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
        How each view differs from what the rig would otherwise show.
    motor_noise_deg : float
        The standard deviation of an error that is added to each turn, in degrees.
    seed : int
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
    if not isinstance(agent, Agent):
        raise InputError(f"agent needs reset() and act(panorama, odometry); got {agent!r}.")
    if not isinstance(start, Pose):
        raise InputError(f"start must be lk.Pose(x_m, y_m, heading_deg), not {start!r}.")
    check_count("max_steps", max_steps, 1)
    check_range("motor_noise_deg", motor_noise_deg, 0)
    rng = np.random.default_rng(seed)
    viewer = Viewer(conditions or Conditions(), rng)
    bounds, elevation_deg = bounds_of(rig), elevation_of(rig)

    pose, odometry = start, Pose(0, 0, 0)
    diary = _Diary(start)
    if bounds is not None and not bounds.allows(start.xy_m):
        return diary.run("out of bounds")
    if bounds is not None and isinstance(agent, HeedsBounds):
        agent.heed(bounds)
    if not isinstance(agent, Watchful):
        agent = Watched(agent)
    agent.reset()
    travel(rig, start)

    for _ in track(range(max_steps), "Navigating"):
        view = _look(rig, pose, viewer, elevation_deg)
        diary.views.append(_in_8_bits(view))
        action = agent.act(view, odometry)
        diary.actions.append(action)

        if action.status == "arrived" or action.status == "lost":
            ruling = referee.judge(pose, action) if referee else Ruling()
            return diary.run(ruling.ended or action.status)

        step_m = action.step_m
        turned = pose.turned(action.turn_deg + rng.normal(0, motor_noise_deg))
        if bounds is not None and not bounds.allows(pose.xy_m, turned.moved(step_m).xy_m):
            if action.status != "searching":
                return diary.run("out of bounds")
            step_m = 0.0
        pose = turned.moved(step_m)
        odometry = odometry.turned(action.turn_deg).moved(step_m)
        rig.move_to(pose)

        ruling = referee.judge(pose, action) if referee else Ruling()
        if ruling.put_at is not None:
            pose = ruling.put_at
            travel(rig, pose)
        diary.poses.append((pose.x_m, pose.y_m, pose.heading_deg))
        if ruling.ended is not None:
            return diary.run(ruling.ended)
        if on_step is not None:
            on_step(diary.run(None))
    return diary.run("step limit")


def _look(rig: Rig, pose: Pose, viewer: Viewer, elevation_deg: tuple[float, float] | None) -> Image:
    """What the rig's own sensor shows, under the viewer's conditions."""
    if not isinstance(rig, SimulatedRig):
        return viewer.alter(rig.grab(), elevation_deg, pose.heading_deg)
    # In a simulation, a tilt or a crowd can be rendered truly: the rig is shown a changed world.
    world, rig.world = rig.world, viewer.changed(rig.world, pose)
    try:
        return viewer.spoil(as_panorama(rig.grab()), pose.heading_deg)
    finally:
        rig.world = world


def _in_8_bits(view: Image) -> np.ndarray:
    """A run keeps every view, and this quarters the memory that they take."""
    return (255 * view + 0.5).astype(np.uint8)


class _Diary:
    """What has happened so far in a run."""

    def __init__(self, start: Pose) -> None:
        self.poses = [(start.x_m, start.y_m, start.heading_deg)]
        self.views: list[np.ndarray] = []
        self.actions: list[Action] = []

    def run(self, ended: Ending | None) -> Run:
        return Run(np.array(self.poses), tuple(self.views), tuple(self.actions), ended)

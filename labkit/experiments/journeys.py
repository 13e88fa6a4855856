"""Journeys to a place on a map, on which the robot may be kidnapped."""

from __future__ import annotations

from collections.abc import Callable

from labkit.agents.go_to import GoTo
from labkit.agents.loop import navigate
from labkit.agents.referees import Ruling
from labkit.agents.run import Run
from labkit.devices.recorded_grid import GridRig
from labkit.devices.simulated import SimulatedRig
from labkit.errors import check_count
from labkit.experiments.floor import check_on_floor
from labkit.geometry import Pose
from labkit.homing.vector import MAX_TILT_DEG
from labkit.protocols import Action, Localizer
from labkit.recording import Recording
from labkit.worlds import World
from labkit.worlds.conditions import Conditions


class Kidnapper:
    """A referee that carries the robot off once, and does not tell it.

    Parameters
    ----------
    after_steps : int
        How many steps the robot may take first.
    to : Pose
        Where it is put down.
    """

    def __init__(self, after_steps: int, to: Pose) -> None:
        check_count("after_steps", after_steps, 1)
        self._steps_left, self._to = after_steps, to

    def judge(self, pose: Pose, action: Action) -> Ruling:
        """Count the `action` that led to `pose`, and return a `Ruling` that may carry the robot."""
        self._steps_left -= 1
        return Ruling(put_at=self._to if self._steps_left == 0 else None)


def journey(
    place: World | Recording,
    recording: Recording,
    goal: int,
    start: Pose,
    *,
    atlas: Localizer | None = None,
    step_m: float = 0.1,
    occlusion: float = 0.0,
    people: int = 0,
    carried_back_after: int = 0,
    motor_noise_deg: float = 5.0,
    max_tilt_deg: float = MAX_TILT_DEG,
    seed: int = 0,
    on_step: Callable[[Run], object] | None = None,
) -> Run:
    """Send a `GoTo` agent to a goal, as its panel does.

    Parameters
    ----------
    place : World or Recording
        Where it moves: a simulated world, or a recorded grid.
    recording, goal, atlas, step_m, max_tilt_deg
        See `lk.agents.GoTo`.
    start : Pose
        Where it is put down. In a world, that must be on the floor.
    occlusion, people
        See `lk.Conditions`.
    carried_back_after : int
        After this many steps it is carried back to the start and turned round. 0 means never.
    motor_noise_deg, seed, on_step
        See `lk.navigate`.

    Returns
    -------
    Run
        The `evidence` of each action holds the agent's `belief` and `plan`.
    """
    check_on_floor(place, "The start", start.xy_m)
    return navigate(
        SimulatedRig(place) if isinstance(place, World) else GridRig(place),
        GoTo(recording, goal, step_m, atlas=atlas, max_tilt_deg=max_tilt_deg),
        start,
        referee=Kidnapper(carried_back_after, start.turned(180)) if carried_back_after else None,
        conditions=Conditions(occlusion=occlusion, people=people),
        motor_noise_deg=motor_noise_deg,
        seed=seed,
        on_step=on_step,
    )

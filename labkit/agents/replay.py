"""Replaying the taught moves: what any way of following a route by sight has to beat.

Most teach-and-repeat robots do no more than `CompassReplay`.
"""

from __future__ import annotations

import numpy as np

from labkit.errors import InputError, check_range
from labkit.geometry import Pose, bearing_deg, wrap_deg
from labkit.panorama import Image
from labkit.protocols import Action
from labkit.recording import Recording
from labkit.route.eye import Eye, Normalisation

_OFFSETS_DEG = np.array(sorted(np.arange(-30.0, 31.0), key=abs))  # of equal matches, 0° wins
_NEARBY = 2  # taught views to each side of the expected one, among which the best is sought


class BlindReplay:
    """Make the taught turns and steps again, without looking, and then say "arrived".

    Parameters
    ----------
    recording : Recording
        One pass along a route, with the poses that odometry gave.

    Examples
    --------
    >>> import labkit as lk
    >>> lk.experiments.route_trial("arena", method=lk.agents.BlindReplay)["arrived"]
    True
    """

    def __init__(self, recording: Recording) -> None:
        if len(recording) < 2 or not np.isfinite(recording.poses).all():
            raise InputError("Replay needs a route of several views, with positions and headings.")
        legs_m, facing_deg = np.diff(recording.poses[:, :2], axis=0), recording.poses[:, 2]
        self._steps_m = np.linalg.norm(legs_m, axis=1)
        # A leg of no length has no bearing. A step leaves the robot facing along its leg.
        courses_deg = np.where(self._steps_m > 0, bearing_deg(legs_m), facing_deg[1:])
        before_deg = np.append(facing_deg[0], courses_deg)
        self._turns_deg = wrap_deg(np.diff(before_deg))
        # How far to turn, on reaching each taught view's spot, to face as that view did.
        self._to_view_deg = wrap_deg(facing_deg - before_deg)
        self.reset()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self._steps_m)} steps)"

    def reset(self) -> None:
        """Go back to the first move."""
        self._next = 0

    def act(self, panorama: Image, odometry: Pose | None = None) -> Action:
        """Return the next move. `panorama` is the present view, and `odometry` is not needed."""
        if self._next == len(self._steps_m):
            return Action(status="arrived")
        move, self._next = self._next, self._next + 1
        more_deg, stretch = self._correction(panorama, move)
        return Action(self._turns_deg[move] + more_deg, stretch * self._steps_m[move])

    def _correction(self, panorama: Image, move: int) -> tuple[float, float]:
        """How much further left to turn, and by how much to multiply the step."""
        return 0.0, 1.0


class NeverTurning(BlindReplay):
    """Chance: walk straight on for the length of the route, and then say "arrived"."""

    def _correction(self, panorama: Image, move: int) -> tuple[float, float]:
        return -self._turns_deg[move], 1.0


class CompassReplay(BlindReplay):
    """Replay the taught moves, and correct each by a visual compass.

    The view is compared, at every turn, with the taught views from about here. The best turn
    corrects the heading. If the best view is a later one, the robot is ahead of itself, and takes a
    shorter step. The defaults did best on the benchmark's tuning set: `labkit results floors`.

    Parameters
    ----------
    recording : Recording
        One pass along a route, with the poses that odometry gave.
    turn_gain : float
        The share of the compass's turn that is made.
    step_gain : float
        The share by which a step is shortened for each view that the robot is ahead.
    field_deg : float
        How wide a view ahead is compared. In a narrow one a step aside looks like a turn, and
        correcting that leads back to the route.
    normalise : {"contrast", "edges"} or bool
        How the light is taken out; see `lk.Eye`.

    References
    ----------
    It is a simple form of the scheme in Dall'Osto, Fischer and Milford (2021), "Fast and Robust
    Bio-inspired Teach and Repeat Navigation".
    """

    def __init__(
        self,
        recording: Recording,
        turn_gain: float = 0.5,
        step_gain: float = 0.1,
        field_deg: float = 180,
        normalise: Normalisation = "edges",
    ) -> None:
        check_range("turn_gain", turn_gain, 0, 2)
        check_range("step_gain", step_gain, 0, 1 / _NEARBY)
        super().__init__(recording)
        self.turn_gain, self.step_gain = turn_gain, step_gain
        self._eye = Eye(120, 30, field_of_view_deg=field_deg, normalise=normalise)
        # Each taught view is kept as it looked on the way in, before the turn onto the next leg.
        arriving = zip(recording.panoramas, self._to_view_deg, strict=True)
        self._taught = np.array([self._eye.views(view, [-deg]).ravel() for view, deg in arriving])

    def _correction(self, panorama: Image, move: int) -> tuple[float, float]:
        first = max(move - _NEARBY, 0)
        taught = self._taught[first : move + _NEARBY + 1]
        views = self._eye.views(panorama, _OFFSETS_DEG).reshape(len(_OFFSETS_DEG), -1)
        # The squared differences, as |a − b|² = |a|² − 2 a·b + |b|², for every turn and every view.
        unlike = (views**2).sum(axis=1)[:, None] - 2 * views @ taught.T + (taught**2).sum(axis=1)
        _, best = np.unravel_index(unlike.argmin(), unlike.shape)
        turn_deg = _OFFSETS_DEG[unlike[:, move - first].argmin()]
        return self.turn_gain * turn_deg, 1 - self.step_gain * float(first + best - move)

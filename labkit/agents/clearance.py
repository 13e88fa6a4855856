"""Keeping clear of keep-out zones, for an agent that knows where they are but not where it is."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labkit.belief import Belief
from labkit.geometry import Bounds, Floats, Pose, unit_vectors, wrap_deg
from labkit.homing.vector import HomeVector
from labkit.panorama import Image, is_blank
from labkit.protocols import Action
from labkit.recording import Recording

_SIDES = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])  # the corners of a square round a point
_MARGIN = 0.3  # the room that a step should leave, as a share of its length
_SLIGHT_DEG = (0, 15, -15, 30, -30, 45, -45)
_WIDE_DEG = (60, -60, 80, -80, 100, -100, 120, -120)
# The swerves to try, in order, each with the share of the wanted step that is taken.
_TRIES = ((_SLIGHT_DEG, 1.0), (_SLIGHT_DEG, 0.5), (_SLIGHT_DEG, 0.25), (_WIDE_DEG, 0.25))
_ROUGH_PULL = 0.02  # how far a rough position counts, beside a bearing of full confidence
_LANDMARKS = 4  # the places that a fix is taken from
_APART_M = 0.2  # landmarks are chosen from different squares of this size
_AMPLE_M = 0.08  # more room than a fix is likely to be wrong by
_RAYS = unit_vectors(np.arange(0, 360, 15))  # the directions in which zones are looked for
_SIDESTEP_DEG = 50.0  # how much further it turns aside after each step that could not be made


class Lookout:
    """Bends an agent's steps round keep-out zones, and round whatever has stopped a step.

    `vector_to(place, view)` gives the home vector to a view of the recording.
    """

    def __init__(
        self,
        recording: Recording,
        bounds: Bounds | None,
        vector_to: Callable[[int, Image], HomeVector],
    ) -> None:
        blank = np.array([is_blank(view) for view in recording.panoramas])
        usable = np.isfinite(recording.poses).all(axis=1) & ~blank
        squares = np.round(recording.poses[usable, :2] / _APART_M)
        firsts = np.unique(squares, axis=0, return_index=True)[1]
        self._landmarks, self._poses = np.flatnonzero(usable)[firsts], recording.poses
        self._bounds, self._vector_to = bounds, vector_to
        self._last_step: tuple[Pose, float] | None = None
        self._failed_steps = 0

    def adjust(self, action: Action, view: Image, belief: Belief, here: Pose) -> Action:
        """Return the action, turned aside if need be. A step that is tight is "searching"."""
        if self._last_step is not None:
            before, step_m = self._last_step
            failed = math.dist(before.xy_m, here.xy_m) < step_m / 4
            self._failed_steps = self._failed_steps + 1 if failed else 0
        if action.step_m and self._failed_steps:
            # Try to the left and to the right by turns, ever further round.
            side = 1 if self._failed_steps % 2 else -1
            aside_deg = side * _SIDESTEP_DEG * math.ceil(self._failed_steps / 2)
            action = _bent(action, aside_deg, action.step_m / 2)
        elif action.step_m:
            action = self._round_zones(action, view, belief)
        self._last_step = here, action.step_m
        return action

    def _round_zones(self, action: Action, view: Image, belief: Belief) -> Action:
        if self._bounds is None or belief.position_m is None or not len(self._landmarks):
            return action
        rough_m = np.array(belief.position_m)
        gaps_m = np.linalg.norm(self._poses[self._landmarks, :2] - rough_m, axis=1)
        nearest = gaps_m.argsort()[:_LANDMARKS]

        # A fix takes time, so it is spared where the belief's own error cannot matter. That error
        # is taken to be half the distance to the places round about.
        reach_m = action.step_m + gaps_m[nearest].mean() / 2
        ends_m = rough_m + reach_m * _RAYS
        if all(self._bounds.allows(belief.position_m, tuple(end_m)) for end_m in ends_m):
            return action

        places = self._landmarks[nearest]
        vectors = [self._vector_to(place, view) for place in places]
        position_m = take_a_fix(self._poses[places], vectors, rough_m)
        surest = int(np.argmax([vector.confidence for vector in vectors]))
        course_deg = self._poses[places[surest], 2] + vectors[surest].rotation_deg + action.turn_deg
        end_m = position_m + action.step_m * unit_vectors(course_deg)
        if has_room(self._bounds, position_m, end_m, _AMPLE_M):
            return action
        return _bent(action, *clear_step(self._bounds, position_m, course_deg, action.step_m))


def _bent(action: Action, aside_deg: float, step_m: float) -> Action:
    turn_deg = wrap_deg(action.turn_deg + aside_deg)
    return replace(action, turn_deg=turn_deg, step_m=step_m, status="searching")


def has_room(bounds: Bounds, start_m: Floats, end_m: Floats, room_m: float) -> bool:
    """Whether a straight move is allowed, even if it is shifted by `room_m` in x and in y."""
    shifts_m = np.vstack([[0, 0], room_m * _SIDES])
    return all(bounds.allows(tuple(start_m + each), tuple(end_m + each)) for each in shifts_m)


def take_a_fix(poses: Floats, vectors: list[HomeVector], rough_m: Floats) -> Floats:
    """Find x and y from the home vectors to some known poses (k, 3), as a sailor does.

    Each vector puts the camera on a line through its pose. The fix is the point nearest to all
    the lines. Where they are parallel, `rough_m` settles how far along them it lies.
    """
    rows: list[Floats] = [_ROUGH_PULL * np.eye(2)]
    sides = [_ROUGH_PULL * rough_m]
    for pose, vector in zip(poses, vectors, strict=True):
        course_deg = pose[2] + vector.rotation_deg + vector.bearing_deg
        across = vector.confidence * unit_vectors([course_deg + 90])
        rows.append(across)
        sides.append(across @ pose[:2])
    return np.asarray(np.linalg.lstsq(np.vstack(rows), np.concatenate(sides))[0])


def clear_step(
    bounds: Bounds, position_m: Floats, course_deg: float, step_m: float
) -> tuple[float, float]:
    """A left turn from `course_deg` and a length, for a step that keeps clear if any does.

    It would rather shorten the step than swerve widely.
    """
    for swerves_deg, share in _TRIES:
        length_m = share * step_m
        for swerve_deg in swerves_deg:
            step = length_m * unit_vectors(course_deg + swerve_deg)
            # The first half is let off, so that the agent can leave a spot that is itself tight.
            if has_room(bounds, position_m + step / 2, position_m + step, _MARGIN * length_m):
                return swerve_deg, length_m
    return 0.0, length_m

"""Whether a camera's view is alive: does it show the moves that the robot makes?

A frozen stream, a capped lens and a robot that is stuck all give views that may look familiar, or
may be full of noise. What gives them away is that they do not change as the robot moves.
"""

from __future__ import annotations

import math

import numpy as np

from labkit.geometry import Pose, wrap_deg
from labkit.kernels import kernel
from labkit.panorama import Image, filled, resize, turn_between

# Views are compared as strips of a few rows, and their changes are counted in sectors.
_ROWS, _MOST_COLUMNS, _SECTORS = 8, 360, 36
_LEAST_CHANGE = 0.04  # in grey; a still camera's pictures differ by less than this
_NOISE_MARGIN = 3.0  # times the typical noise, which noise alone next to never reaches
_NOISE_GRAIN = 4  # columns; compression and unwrapping smear noise over fewer than this
_TURN_EXPLAINS = 0.5  # the share of the squared difference that undoing a real turn removes

# Scenery is near if this many steps in a row have each changed this share of the sectors.
_NEAR_STEPS, _NEAR_SHARE = 3, 0.1
_STUCK_STEPS = 4  # the robot is then stuck if going this many steps further changes none
_TURN_ERROR_DEG = 25.0  # what motor noise may add up to in those steps


class Liveness:
    """Watches one run's views for signs of its moves.

    Attributes
    ----------
    unshown : int
        How many views in a row have stayed as they were, or blank, since a move. Among far scenery
        a step may not show either, but a turn always does.
    shown_at : Pose
        Where the view last changed.
    stuck : bool
        Whether steps have stopped showing among near scenery, though turns may still show.
    """

    def __init__(self) -> None:
        self.unshown, self.stuck = 0, False
        self.shown_at = self._last_pose = Pose(0, 0, 0)
        self._shown: Image | None = None
        self._near_steps = 0
        self._last_near: tuple[Image, Pose, float] | None = None

    def see(self, view: Image, pose: Pose) -> None:
        """Take in a view, and the pose that the robot should have reached, from any origin."""
        strip = filled(resize(view, (_ROWS, min(view.shape[1], _MOST_COLUMNS))))
        if self._shown is None or self._shown.shape != strip.shape:
            self._shown = self._last_strip = strip
            self.shown_at = self._last_pose = pose
            self._last_near = None
            return
        # Small changes add up, so the view is compared with the last one that showed any.
        turn_deg, share = _compare(self._shown, strip)
        if turn_deg or share or self._changed_slightly(self._shown, strip):
            self.unshown, self._shown, self.shown_at = 0, strip, pose
        elif self.unshown or pose != self._last_pose:
            self.unshown += 1

        step_m = math.dist(pose.xy_m, self._last_pose.xy_m)
        if step_m:
            self._near_steps = self._near_steps + 1 if share >= _NEAR_SHARE else 0
            if self._near_steps >= _NEAR_STEPS:
                self._last_near = strip, pose, step_m
        self.stuck = self._has_not_left(strip, pose)
        self._last_strip, self._last_pose = strip, pose

    def _changed_slightly(self, shown: Image, strip: Image) -> bool:
        """Whether anything has shifted by less than a column, or a faint view has just turned."""
        _, share = _compare(shown, strip, leeway=0)
        turn_deg, _ = _compare(self._last_strip, strip)
        return bool(share or turn_deg)

    def _has_not_left(self, strip: Image, pose: Pose) -> bool:
        """Whether this is still the last view of near scenery, which should now lie well behind."""
        if self._last_near is None:
            return False
        near_strip, near_pose, step_m = self._last_near
        if math.dist(pose.xy_m, near_pose.xy_m) <= _STUCK_STEPS * step_m:
            return False
        turn_deg, share = _compare(near_strip, strip)
        # Walking past a lone landmark looks like a turn, but not like the one that was made.
        swept_deg = abs(wrap_deg(turn_deg - pose.heading_deg + near_pose.heading_deg))
        if share >= _NEAR_SHARE or swept_deg > _TURN_ERROR_DEG:
            self._last_near = None  # it has plainly left, and may rightly meet such a view again
            return False
        return share == 0


def _compare(before: Image, after: Image, leeway: int = 1) -> tuple[float, float]:
    """The left turn that a strip shows, or 0; and the share of its sectors that show more.

    A turn by part of a column may move any edge by a whole one, so a shift by `leeway` columns
    is not counted. Nor is a change in a single column, since a thin thing may fall between two.
    """
    columns = after.shape[1]
    # Each row loses its mean, since sky above ground looks the same wherever one goes.
    unturned = before - before.mean(axis=1, keepdims=True)
    seen = after - after.mean(axis=1, keepdims=True)
    # The exposure may have changed too. If the new view is blank, next to nothing is expected.
    unturned *= np.linalg.norm(seen) / max(np.linalg.norm(unturned), np.finfo(np.float32).eps)
    turn_deg = turn_between(unturned, seen)
    expected = np.roll(unturned, round(turn_deg / 360 * columns), axis=1)
    turned = ((seen - expected) ** 2).sum() < _TURN_EXPLAINS * ((seen - unturned) ** 2).sum()
    return turn_deg if turned else 0.0, _share_changed(seen, expected, leeway)


@kernel
def _share_changed(seen: Image, expected: Image, leeway: int) -> float:
    """The share of the sectors in which two neighbouring columns are both a surprise."""
    rows, columns = seen.shape
    surprises, roughness = np.empty_like(seen), np.empty_like(seen)
    for row in range(rows):
        line, hoped = seen[row], expected[row]
        for k in range(columns):
            nearby = hoped[k - leeway], hoped[k], hoped[k + leeway - columns]
            surprises[row, k] = max(min(nearby) - line[k], line[k] - max(nearby))
            # Noise differs between nearby pixels, and a change in the scene mostly does not.
            other = (k - _NOISE_GRAIN) % columns
            roughness[row, k] = abs(line[k] - hoped[k] - line[other] + hoped[other])

    enough, changed = _LEAST_CHANGE + _NOISE_MARGIN * np.median(roughness), np.zeros(_SECTORS)
    for row in range(rows):
        for k in range(columns):
            if min(surprises[row, k], surprises[row, k - 1]) > enough:
                changed[k * _SECTORS // columns] = 1
    return float(changed.mean())

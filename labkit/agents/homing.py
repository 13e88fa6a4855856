"""The agent that returns to the spot where a snapshot was taken."""

from __future__ import annotations

import math
from collections import deque
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

from labkit.agents.watchful import Watchful
from labkit.errors import check_choice, check_count, check_range
from labkit.geometry import Pose, wrap_deg
from labkit.homing.resemblance import LOOKS, Resemblance
from labkit.homing.vector import (
    MAX_TILT_DEG,
    METHODS,
    STEEPEST_TILT_DEG,
    HomeVector,
    as_homing_span,
    as_landmark_view,
    home_vector,
)
from labkit.panorama import Image, is_blank
from labkit.protocols import Action, Status
from labkit.sight.unchanging import FEWEST_VIEWS, unchanging

UNSURE = 0.1  # most pairs of unrelated views get less confidence than this
NEARBY_DEG = 12.0  # even half hidden, a view from the spot shows less parallax than this
_SAME_VIEW_DEG = 0.1  # with less parallax than this, next to no column has moved at all
_SHRINK, _GROW = 0.5, 1.2  # growing more slowly than it shrinks, the step settles at the spot
_CUT_SHORT = 0.6  # a step that went less than this share of the way met something
_RECENT_VIEWS = 5  # their median parallax outvotes two misleading views
_SETTLED = 0.1  # the share of the full step at which it has settled: four halvings


class Homing(Watchful):
    """Follow the home vector, and stop at the spot by sight.

    A view tells the direction of home but not its distance. So the agent walks until the vector
    swings round, which shows that it has passed the spot, and then halves its step. It has
    arrived when the step has become tiny, and the views there bear out the snapshot in detail.
    Each action's `evidence` is the `HomeVector`; or None for a blank view, at which it waits.

    Parameters
    ----------
    snapshot : array of shape (rows, columns)
        The view from home.
    elevation_deg : (float, float)
        How far above the horizon the top and bottom edges of the views look.
    step_m : float
        The longest step, in metres. Keep it well below the distance to the nearest things.
    method : {"min-warping", "descent", "landmark-vector"}
        See `lk.home_vector`.
    max_tilt_deg : float
        How far the camera may lean; see `lk.home_vector`.
    patience : int
        It says "lost" once its doubtful views outnumber the others by this many.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.hallway()
    >>> agent = lk.agents.Homing(world.view(lk.Pose(2.0, 1.25)), world.elevation_deg)
    >>> run = lk.navigate(lk.SimulatedRig(world), agent, lk.Pose(2.5, 1.0, 70))
    >>> run.ended, round(float(run.path_m[-1, 0]), 1)
    ('arrived', 2.0)
    """

    def __init__(
        self,
        snapshot: ArrayLike,
        elevation_deg: tuple[float, float] | None = None,
        step_m: float = 0.1,
        *,
        method: str = "min-warping",
        max_tilt_deg: float = MAX_TILT_DEG,
        patience: int = 10,
    ) -> None:
        check_range("step_m", step_m, 1e-4)
        check_choice("method", method, METHODS)
        check_range("max_tilt_deg", max_tilt_deg, 0, STEEPEST_TILT_DEG)
        check_count("patience", patience, 1)
        self.snapshot = as_landmark_view(snapshot, "snapshot").copy()
        self.elevation_deg = as_homing_span(elevation_deg)
        self.step_m, self.method = step_m, method
        self.max_tilt_deg, self.patience = max_tilt_deg, patience
        self.reset()

    def reset(self) -> None:
        """Forget the last run."""
        super().reset()
        self._resemblance: Resemblance | None = None
        self._stride_m = self.step_m
        self._last_course_deg: float | None = None
        self._last_m: tuple[float, float] | None = None
        self._parallaxes_deg: deque[float] = deque(maxlen=_RECENT_VIEWS)
        self._doubts = 0
        self._first_views, self._goal = [self.snapshot], self.snapshot

    def _decide(self, view: Image, here: Pose) -> Action:
        return self.approach(view, here, prove=True)

    def approach(self, view: Image, here: Pose, prove: bool) -> Action:
        """Decide on a move from `here`, as a part of another agent, which keeps watch itself.

        Unless it must `prove` by the `view` that this is home, it arrives where the vectors lead.
        """
        if is_blank(view):
            return Action(status=self._doubt())
        self._leave_out_the_unchanging(view)
        vector = home_vector(
            self._goal, view, self.elevation_deg, self.method, max_tilt_deg=self.max_tilt_deg
        )
        action = self._follow(vector, here)
        if self._stride_m == self.step_m:  # it has left whatever spot it was looking round
            self._resemblance = None
        if self._resemblance is None and action.status == "arrived" and prove:
            self._resemblance = Resemblance(self._goal, self.elevation_deg)
        if self._resemblance is None:
            return action

        self._resemblance.add(view, vector.rotation_deg)
        if action.status != "arrived" or not prove or self._resemblance.is_home:
            return action
        if self._resemblance.looks >= LOOKS:  # the vectors have led to a look-alike
            return Action(status="lost", evidence=vector)
        # Too little has been seen to tell. Step about, and look again.
        return Action(vector.bearing_deg, self._stride_m, "searching", vector)

    def _leave_out_the_unchanging(self, view: Image) -> None:
        """One snapshot cannot show what moves with the camera, but a run's first views do."""
        if len(self._first_views) < 2 * FEWEST_VIEWS:
            self._first_views.append(view)
            goal = np.where(unchanging(self._first_views), np.nan, self.snapshot)
            self._goal = self.snapshot if is_blank(goal) else goal

    def _follow(self, vector: HomeVector, here: Pose) -> Action:
        course_deg = here.heading_deg + vector.bearing_deg
        shortest_m = _SETTLED * self.step_m
        walked_m = math.inf if self._last_m is None else math.dist(self._last_m, here.xy_m)
        cut_short = walked_m < _CUT_SHORT * self._stride_m
        if cut_short or swung_round(self._last_course_deg, course_deg):
            self._stride_m = max(_SHRINK * self._stride_m, shortest_m)
        else:
            self._stride_m = min(_GROW * self._stride_m, self.step_m)
        self._last_course_deg, self._last_m = course_deg, here.xy_m

        sure = vector.confidence >= UNSURE
        settled = self._stride_m == shortest_m
        self._parallaxes_deg.append(vector.parallax_deg)
        nearby = median(self._parallaxes_deg) < NEARBY_DEG
        if sure and ((settled and nearby) or vector.parallax_deg < _SAME_VIEW_DEG):
            return Action(status="arrived", evidence=vector)
        if sure and not settled:
            self._doubts = max(self._doubts - 1, 0)
            return Action(vector.bearing_deg, self._stride_m, "going", vector)
        # Either the view is unfamiliar, or the vectors lead to a spot that does not look like home.
        if self._doubt() == "lost":
            return Action(status="lost", evidence=vector)
        return Action(vector.bearing_deg, self._stride_m, "searching", vector)

    def _doubt(self) -> Status:
        self._doubts += 1
        return "lost" if self._doubts >= self.patience else "searching"


def swung_round(last_course_deg: float | None, course_deg: float) -> bool:
    """Whether home now lies behind the way that the agent last went."""
    return last_course_deg is not None and abs(wrap_deg(course_deg - last_course_deg)) > 90

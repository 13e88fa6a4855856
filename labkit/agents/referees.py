"""Referees, which alone know where the agent truly is, and say when its run is over."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

from labkit.agents.run import Ending
from labkit.errors import check_range
from labkit.geometry import Polyline, Pose
from labkit.protocols import Action

# A stretch of route counts as walked if it is at most this many times as long as the straight line
# between its ends. That allows for cutting a bend (a half circle is 1.57 times its diameter), but
# not for skipping a loop.
_LONGEST_DETOUR = 2.0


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


class RouteReferee:
    """Ends a run at the goal, provided that the route to it has been walked.

    Being near the goal is not enough, since a round trip starts there.
    """

    def __init__(self, route: Polyline, start: Pose, goal_m: float) -> None:
        check_range("goal_m", goal_m, 0)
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

"""The Seville protocol, after Ardin, Peng, Mangan, Lagogiannis and Webb (2016).

An agent walks a real ant's route in steps of 10 cm, with no search. Each time that it strays it is
put back, and the number of these resets is its score.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.agents.following import ROUTE_LENGTHS
from labkit.agents.loop import navigate
from labkit.agents.referees import Ruling
from labkit.agents.route_follower import RouteFollower
from labkit.errors import InputError
from labkit.geometry import Floats, Polyline, Pose
from labkit.panorama import Image
from labkit.protocols import Action, Agent, Familiarity, Rig

STEP_M = 0.1
NEAR_M = 0.2  # further than this from the route is astray, and nearer to its end is home
_GIVE_UP_M = 1.0  # an unaided run ends this far from the route
_RESETS_FOR_NOT_ARRIVING = 5
_UNAIDED_STARTS_M = (0.0, 0.1, -0.1)  # to the left of the route's first point


@dataclass(frozen=True, eq=False)
class Walk:
    """How a run went.

    `resets` counts the times that it was put back, and five more for never arriving. `strayed_m`
    holds the spots (times, 2) from which it was put back.
    """

    resets: int
    strayed_m: Floats
    arrived: bool


def walk(
    rig: Rig,
    model: Familiarity | Agent,
    route: ArrayLike,
    *,
    aided: bool = True,
    left_m: float = 0.0,
    scan_deg: float = 60,
) -> Walk:
    """One run of at most three route lengths, from `left_m` beside the start.

    Aided, an agent over 20 cm from the route is put back on it, at least a step beyond its last
    reset. Unaided, 1 m from the route ends the run. Within 20 cm of the end is arrival.
    """
    path = Polyline(route)
    if isinstance(model, Agent):
        agent = model
    else:
        agent = RouteFollower(model, scan_deg, STEP_M, patience=None, stop_by_sight=False)
    start = path.pose_at(0.0, STEP_M).moved(left_m=left_m)
    max_steps = math.ceil(ROUTE_LENGTHS * path.length_m / STEP_M)
    referee = _AntReferee(path, aided)
    run = navigate(_Unfenced(rig), agent, start, max_steps, referee=referee)
    resets = len(referee.strayed_m) + (0 if run.arrived else _RESETS_FOR_NOT_ARRIVING)
    return Walk(resets, np.reshape(referee.strayed_m, (-1, 2)), run.arrived)


def score(
    rig: Rig, model: Familiarity | Agent, route: ArrayLike, scan_deg: float = 60
) -> dict[str, float]:
    """Resets in an aided run, and the share of unaided runs from 0 and ±10 cm that arrive."""
    resets = walk(rig, model, route, scan_deg=scan_deg).resets
    arrivals = [
        # A run that needed no reset is itself the unaided run from the same start.
        (left_m == 0 and resets == 0)
        or walk(rig, model, route, aided=False, left_m=left_m, scan_deg=scan_deg).arrived
        for left_m in _UNAIDED_STARTS_M
    ]
    return {"resets": resets, "unaided": float(np.mean(arrivals))}


class _AntReferee:
    """Puts an agent that strays back on the route if it is `aided`, and notes where it strayed."""

    def __init__(self, route: Polyline, aided: bool) -> None:
        self.strayed_m: list[tuple[float, float]] = []
        self._route, self._aided = route, aided
        self._last_reset_m = 0.0

    def judge(self, pose: Pose, action: Action) -> Ruling:
        off_m, along_m = self._route.nearest(pose.xy_m)
        put_at = None
        if self._aided and off_m > NEAR_M:
            self.strayed_m.append(pose.xy_m)
            self._last_reset_m = max(along_m, self._last_reset_m + STEP_M)
            pose = put_at = self._route.pose_at(self._last_reset_m, STEP_M)
        if math.dist(pose.xy_m, self._route.points_m[-1]) <= NEAR_M:
            return Ruling("goal", put_at)
        if action.status == "arrived":
            return Ruling("stopped elsewhere")
        return Ruling("strayed" if off_m > _GIVE_UP_M else None, put_at)


class _Unfenced:
    """The protocol has no bounds. Where a rig cannot go, as off a recorded grid, nothing shows."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._there = False

    def move_to(self, pose: Pose) -> None:
        try:
            self._rig.move_to(pose)
            self._there = True
        except InputError:
            self._there = False

    def grab(self) -> Image:
        view = self._rig.grab()
        return view if self._there else np.zeros_like(view)

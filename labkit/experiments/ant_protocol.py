"""The Seville protocol, after Ardin, Peng, Mangan, Lagogiannis and Webb (2016).

Steps of 10 cm, scans of ±60° in 5° steps, and steering by the scan alone, with no search.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.geometry import Floats, Polyline
from labkit.protocols import Familiarity, Rig, reset
from labkit.route.scanning import scan

STEP_M = 0.1
NEAR_M = 0.2
_GIVE_UP_M = 1.0
_PENALTY = 5


@dataclass(frozen=True, eq=False)
class Walk:
    """A path (k, 2), the places (resets, 2) where it strayed, and whether it arrived."""

    path_m: Floats
    strayed_m: Floats
    arrived: bool

    def __repr__(self) -> str:
        return f"Walk({len(self.path_m) - 1} steps, {self.resets} resets, arrived={self.arrived})"

    @property
    def resets(self) -> int:
        """Times put back, and five more for never arriving."""
        return len(self.strayed_m) + (0 if self.arrived else _PENALTY)


def walk(
    rig: Rig,
    model: Familiarity,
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
    pose, reset_at_m, arrived = path.pose_at(0.0, STEP_M).moved(left_m=left_m), 0.0, False
    points, strayed = [pose.xy_m], []
    reset(model)
    for _ in range(math.ceil(3 * path.length_m / STEP_M)):
        rig.move_to(pose)
        pose = pose.turned(scan(model, rig.grab(), scan_deg, 5).turn_deg or 0.0).moved(STEP_M)
        points.append(pose.xy_m)
        off_m, along_m = path.nearest(pose.xy_m)
        if aided and off_m > NEAR_M:
            strayed.append(pose.xy_m)
            reset_at_m = max(along_m, reset_at_m + STEP_M)
            pose = path.pose_at(reset_at_m, STEP_M)
            points.append(pose.xy_m)
        arrived = math.dist(pose.xy_m, path.points_m[-1]) <= NEAR_M
        if arrived or off_m > _GIVE_UP_M:
            break
    return Walk(np.array(points), np.reshape(strayed, (-1, 2)), arrived)


def score(rig: Rig, model: Familiarity, route: ArrayLike, scan_deg: float = 60) -> dict[str, float]:
    """Resets in an aided run, and the share of unaided runs from 0 and ±10 cm that arrive."""
    aided = walk(rig, model, route, scan_deg=scan_deg)
    arrivals = [
        # A run that needed no reset is itself the unaided run from the same start.
        (left_m == 0 and aided.resets == 0)
        or walk(rig, model, route, aided=False, left_m=left_m, scan_deg=scan_deg).arrived
        for left_m in (0.0, 0.1, -0.1)
    ]
    return {"resets": aided.resets, "unaided": float(np.mean(arrivals))}

"""Trackers, through which a follower asks a route model the way, view after view."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from labkit.adapters import AnyModel
from labkit.geometry import Bools, Floats, Pose
from labkit.panorama import Image
from labkit.protocols import Familiarity
from labkit.route.scanning import CONVINCING, UNFAMILIAR, Scan, Steering, scan_at


@dataclass(frozen=True, eq=False, repr=False)
class Guidance(Scan):
    """A scan that also draws on the views and the moves before it.

    Its `turn_deg` is None only once the route has been lost. Through a hidden moment there is
    still a turn, with a `confidence` near 0.

    Attributes
    ----------
    offsets_deg, scores, confidence, turn_deg
        As in a `Scan`.
    progress : float
        How far along its route the agent believes that it is, from 0 to 1.
    route : int
        Which route that is, of those that were taught together.
    frame : int
        The view of the training recording that it believes to be nearest.
    hidden : array of bool, of shape (columns,)
        The columns of the panorama that it takes to be hidden, or changed beyond recognition.
    tilt_deg : (float, float) or None
        The pitch and the roll that it took out of the view. None if the elevation is unknown.
    sure : bool
        Whether this view alone shows, beyond doubt, that it is on the route.
    at_end : bool
        Whether it believes that it has reached the end of the route.
    arrived : bool
        Whether what it has seen bears that out.
    doubt : int
        By how many its unrecognised views outnumber the others, since it was last `sure`.
    """

    progress: float
    route: int
    frame: int
    hidden: Bools
    tilt_deg: tuple[float, float] | None
    sure: bool

    def familiarity(self, model: Familiarity, view: Image) -> float:
        """As for a `Scan`, but with no decoy: a tracker knows whether it has lost the route."""
        if self.turn_deg is None:
            return 0.0
        return CONVINCING if self.sure else (UNFAMILIAR + CONVINCING) / 2


class RouteTracker(Protocol):
    """One run's belief about where on a route the agent is."""

    def update(self, panorama: Image, moved: Pose, offsets_deg: Floats, /) -> Scan:
        """Take in a move and the view after it, and choose a turn within `offsets_deg`.

        `moved` is the odometry since the last call, as seen from where that call was made.
        """


@dataclass(frozen=True)
class _ScanByScan:
    """A tracker that remembers nothing, and scans each view on its own."""

    model: AnyModel
    steer: Steering | None

    def update(self, panorama: Image, moved: Pose, offsets_deg: Floats) -> Scan:
        return scan_at(self.model, panorama, offsets_deg, self.steer)


def tracker_for(
    model: AnyModel, step_m: float, steer: Steering | None, from_start: bool
) -> RouteTracker:
    """A fresh tracker: the model's own, unless it has none or another rule is to `steer`."""
    if not model.tracker or steer:
        return _ScanByScan(model, steer)
    tracker: RouteTracker = (
        model.tracker(step_m, from_start=True) if from_start else model.tracker(step_m)
    )
    return tracker

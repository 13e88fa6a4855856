"""What an ant does when the route stops looking familiar: it walks loops of growing size."""

import math

import numpy as np

from labkit.geometry import Pose, wrap_deg
from labkit.route.scanning import CONVINCING, UNFAMILIAR

_RECENT_SCANS = 4  # enough that one tussock in the way does not start a search
_TRUSTED_STEPS = 12  # a direction that stays familiar for longer than this was the route
_STEPS_BETWEEN_LOOPS = 5  # about the width of the strip in which a route looks familiar
_SPIRAL_GRAIN_DEG = 3.0  # how finely the spiral is traced
_SKIP_DEG = 30.0  # how much of a loop is given up after a step that could not be made


class SpiralSearch:
    """Decides, step by step, between following the scan and walking an outward spiral.

    A familiar direction met on the spiral is only tried. If it fades again soon, the agent goes
    back to the spiral where it left it. Every pose here is the agent's own odometry.
    """

    def __init__(self, step_m: float) -> None:
        self.active = False
        self._step_m = step_m
        self._since_search: list[float] = []
        self._centre: Pose | None = None
        self._wound_deg = 0.0
        self._last_m: tuple[float, float] | None = None

    def update(self, here: Pose, familiarity: float) -> None:
        """Start or end the search, given the latest scan's `familiarity`."""
        if self.active:
            self.active = familiarity < CONVINCING
            return
        self._since_search.append(familiarity)
        recent = self._since_search[-_RECENT_SCANS:]
        if len(recent) == _RECENT_SCANS and np.mean(recent) <= UNFAMILIAR:
            if self._centre is None or len(self._since_search) > _TRUSTED_STEPS:
                self._centre, self._wound_deg = here, 0.0
            self.active, self._since_search = True, []

    def turn_deg(self, here: Pose) -> float:
        """The left turn toward the next point of the spiral that is at least a step away."""
        blocked = self._last_m is not None and math.dist(here.xy_m, self._last_m) < self._step_m / 4
        if blocked:
            self._wound_deg += _SKIP_DEG
        self._last_m = here.xy_m

        centre = self._centre or here
        while True:
            radius_m = _STEPS_BETWEEN_LOOPS * self._step_m * self._wound_deg / 360
            target = centre.turned(self._wound_deg).moved(radius_m)
            if math.dist(target.xy_m, here.xy_m) >= self._step_m:
                bearing = math.atan2(target.y_m - here.y_m, target.x_m - here.x_m)
                return wrap_deg(math.degrees(bearing) - here.heading_deg)
            self._wound_deg += _SPIRAL_GRAIN_DEG

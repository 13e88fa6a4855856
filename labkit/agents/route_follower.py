"""The agent that follows a route by the familiarity of views."""

from __future__ import annotations

from dataclasses import replace

from labkit.adapters import AnyModel, reset
from labkit.agents.search import SpiralSearch
from labkit.agents.watchful import Watchful
from labkit.errors import check_count, check_range
from labkit.geometry import Pose
from labkit.panorama import Image
from labkit.protocols import Action, Familiarity
from labkit.route.guidance import tracker_for
from labkit.route.scanning import Scan, Steering, scan_offsets

_FULL_CIRCLE_DEG = 180.0  # a scan's range is counted to each side
_LOOKS_AT_END = 8  # time for a passer-by to move on, or for a doubtful match to firm up


class RouteFollower(Watchful):
    """Scan left and right, turn toward what is familiar, and step.

    With no familiar direction it goes straight on. If the model can keep track of where on the
    route it is, as the default does, the agent steers by that belief: it then carries on through a
    hidden moment, and says "arrived" when it sees the end of the route. Each action's `evidence`
    is the `Scan`, which is a `Guidance` if the model keeps track.

    Parameters
    ----------
    model : Familiarity
        A route model, from `lk.train` or of your own.
    scan_deg : float
        How far it looks, and may turn, to each side, in degrees. 180 is the full circle.
    step_m : float
        The length of each step, in metres.
    step_deg : float
        The angle between the directions of a scan, in degrees.
    steer : function, optional
        ``steer(offsets_deg, scores)`` returns the left turn or None. It replaces the model's rule,
        and each view is then scanned on its own.
    search : bool
        Whether to walk an outward spiral when the views have become unfamiliar. An agent that
        searches gives up only if its view stops showing its moves.
    patience : int or None
        How many scans in a row may show no familiar direction before it says "lost". With None
        no scan does that.
    stop_by_sight : bool
        Whether it says "arrived". Without this it walks on until a referee ends the run.
    max_doubt : int
        A model that keeps track steers by odometry through views that it does not recognise. Once
        those outnumber the others by this many, it has no familiar direction, and the agent says
        "lost" at once, unless it searches or has a `patience` of None.
    from_start : bool
        Whether the run is known to begin at the start of a route. Where the same view recurs along
        it, only this lets a model that keeps track count its way to the end.

    References
    ----------
    Baddeley, Graham, Philippides and Husbands, "Route Learning Through Classification".

    Examples
    --------
    >>> import labkit as lk
    >>> view = lk.worlds.arena().view(lk.Pose(1.5, 1.0))
    >>> agent = lk.agents.RouteFollower(lk.train(lk.Recording([view]), "perfect-memory"))
    >>> round(agent.act(lk.panorama.turn(view, left_deg=30)).turn_deg)
    -30
    """

    def __init__(
        self,
        model: Familiarity,
        scan_deg: float = 60,
        step_m: float = 0.05,
        *,
        step_deg: float = 5,
        steer: Steering | None = None,
        search: bool = False,
        patience: int | None = 4,
        stop_by_sight: bool = True,
        max_doubt: int = 12,
        from_start: bool = False,
    ) -> None:
        scan_offsets(scan_deg, step_deg)  # refuse a bad scan before anything moves
        check_range("step_m", step_m, 1e-4)
        if patience is not None:
            check_count("patience", patience, 1)
        check_count("max_doubt", max_doubt, 1)
        self.model, self.steer = model, steer
        self.max_doubt, self.from_start = max_doubt, from_start
        self.scan_deg, self.step_deg, self.step_m = scan_deg, step_deg, step_m
        self.search, self.patience, self.stop_by_sight = search, patience, stop_by_sight
        self.reset()

    def reset(self) -> None:
        """Forget the last run."""
        super().reset()
        reset(self.model)
        self._last_looked_from: Pose | None = None
        self._model = AnyModel(self.model)
        self._tracker = tracker_for(self._model, self.step_m, self.steer, self.from_start)
        self._unfamiliar_scans = self._looks_at_end = 0
        self._spiral = SpiralSearch(self.step_m)

    def _decide(self, view: Image, here: Pose) -> Action:
        view = self._model.sees(view)
        looked = self._look(view, here)
        if looked.doubt >= self.max_doubt:
            looked = replace(looked, turn_deg=None, at_end=False)
            self._unfamiliar_scans = self.patience or 0
        if self.stop_by_sight and looked.at_end:
            if looked.arrived:
                return Action(status="arrived", evidence=looked)
            # The route should end here. Stand and look again, rather than walk into the unknown.
            self._looks_at_end += 1
            if self._looks_at_end < _LOOKS_AT_END:
                return Action(status="searching", evidence=looked)
            if self.patience is not None and not self.search:
                return Action(status="lost", evidence=looked)

        if self.search:
            self._spiral.update(here, looked.familiarity(self.model, view))
            if self._spiral.active:
                return Action(self._spiral.turn_deg(here), self.step_m, "searching", looked)
        else:
            self._unfamiliar_scans = self._unfamiliar_scans + 1 if looked.turn_deg is None else 0
            if self.patience is not None and self._unfamiliar_scans >= self.patience:
                return Action(status="lost", evidence=looked)
        return Action(looked.turn_deg or 0.0, self.step_m, "going", looked)

    def _look(self, view: Image, here: Pose) -> Scan:
        scan_deg = _FULL_CIRCLE_DEG if self._spiral.active else self.scan_deg
        moved = _seen_from(self._last_looked_from or here, here)
        self._last_looked_from = here
        return self._tracker.update(view, moved, scan_offsets(scan_deg, self.step_deg))


def _seen_from(origin: Pose, pose: Pose) -> Pose:
    """`pose` in the frame in which `origin` is Pose(0, 0, 0)."""
    shifted = Pose(0, 0, -origin.heading_deg).moved(pose.x_m - origin.x_m, pose.y_m - origin.y_m)
    return shifted.turned(pose.heading_deg)

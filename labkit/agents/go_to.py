"""The agent that goes to any place on a map: find the place, plan, and home from view to view."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from labkit.agents.clearance import Lookout
from labkit.agents.homing import UNSURE, Homing
from labkit.agents.planning import Itinerary, Planner
from labkit.agents.watchful import Watchful
from labkit.belief import Belief
from labkit.errors import InputError, check_count
from labkit.geometry import Bounds, Pose
from labkit.homing.vector import MAX_TILT_DEG, HomeVector, as_homing_span, home_vector
from labkit.panorama import Image, is_blank
from labkit.place.mapping import build_map
from labkit.place.topology import Topology
from labkit.place.tracking import Tracker
from labkit.protocols import Action, Localizer, Status
from labkit.recording import Recording
from labkit.sight.unchanging import without_the_unchanging

_VIEWS_TO_BE_SURE = 3  # so that one misleading view does not make a goal unreachable
_UNRIVALLED = 0.99  # of the belief; in a room that is the same turned round, each end has half


@dataclass(frozen=True, eq=False)
class Progress:
    """What `GoTo` had in mind at one step.

    Attributes
    ----------
    belief : Belief
        Where it thought that it was.
    plan : tuple of int
        The places still to be visited, from the one that it steered for to the goal.
    vector : HomeVector or None
        The way to the first of those.
    """

    belief: Belief
    plan: tuple[int, ...]
    vector: HomeVector | None


class GoTo(Watchful):
    """Go to the place where one view of a recording was taken, from anywhere on the map.

    A `Tracker` says where the agent is. It plans the shortest way over the map's graph, follows
    the home vector to each place in turn, and stops where the last of them leads, provided that
    it knows itself to be at the goal. Whenever it finds itself off the plan, as after being
    carried, it plans again. It is "searching" until it has joined the map, and whenever it is
    unsure. Each action's `evidence` has the `belief`, the `plan` and the home `vector`.

    A plan uses only edges that look open, and that the bounds allow. If the agent knows where it
    is, and no open way leads from there to the goal, `act` raises a ValueError.

    Parameters
    ----------
    recording : Recording
        The views of the map. Without poses, the way leads through them in their order.
    goal : int
        The number of the view to go to.
    step_m : float
        The longest step, in metres.
    atlas : Localizer, optional
        A map of this recording. By default it is ``lk.build_map(recording)``.
    elevation_deg : (float, float), optional
        The elevations of the views' top and bottom edges, if the recording does not know them.
    max_tilt_deg : float
        How far the camera may lean; see `lk.home_vector`.
    check_by_sight : bool
        Whether to check that edges look open. Turn it off only if every edge has been walked.
    patience : int
        It says "lost" once its doubtful views outnumber the others by this many.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.hallway()
    >>> rig = lk.SimulatedRig(world)
    >>> agent = lk.agents.GoTo(lk.capture_grid(rig, world.places[:10]), goal=6)
    >>> agent.plan(0)
    [0, 2, 4, 6]
    >>> lk.navigate(rig, agent, lk.Pose(1.1, 1.2, 150)).ended
    'arrived'
    """

    def __init__(
        self,
        recording: Recording,
        goal: int,
        step_m: float = 0.1,
        *,
        atlas: Localizer | None = None,
        elevation_deg: tuple[float, float] | None = None,
        max_tilt_deg: float = MAX_TILT_DEG,
        check_by_sight: bool = True,
        patience: int = 20,
    ) -> None:
        if not isinstance(recording, Recording):
            raise InputError(f"recording must be an lk.Recording, not {type(recording).__name__}.")
        check_count("goal", goal, 0, len(recording) - 1)
        span = as_homing_span(recording.elevation_deg if elevation_deg is None else elevation_deg)
        topology = Topology.of(recording)
        # The planner gets whole views. A plain floor never changes, but a wall shows against it.
        self._planner = Planner(recording, topology, span, max_tilt_deg, check_by_sight)
        recording = replace(recording, panoramas=without_the_unchanging(recording.panoramas))
        if is_blank(recording.panoramas[goal]):
            raise InputError(f"View {goal} is blank, so it cannot be recognised as a goal.")
        self.recording, self.goal = recording, int(goal)
        self.step_m, self.patience = step_m, patience
        self._homing = Homing(
            recording.panoramas[goal], span, step_m, max_tilt_deg=max_tilt_deg, patience=patience
        )
        atlas = build_map(recording) if atlas is None else atlas
        self._tracker = Tracker(atlas, step_m, topology=topology)
        self._has_poses = bool(np.isfinite(recording.poses).all())
        self.reset()

    def heed(self, bounds: Bounds) -> None:
        """Keep within `bounds`, such as ``rig.bounds``. `lk.navigate` passes those by itself.

        They need a recording with positions, on the same axes.
        """
        self._planner.keep_to(bounds)
        self.reset()

    def plan(self, start: int) -> list[int]:
        """Return the places on the way from place `start` to the goal, both included.

        It raises a ValueError if the goal cannot be reached from there.
        """
        check_count("start", start, 0, len(self.recording) - 1)
        places = self._planner.plan(int(start), self.goal)
        if places is None:
            raise self._unreachable(start)
        return places

    def reset(self) -> None:
        """Forget the last run."""
        super().reset()
        self._tracker.reset()
        self._doubts = self._views_cut_off = 0
        self._itinerary: Itinerary | None = None
        self._lookout = Lookout(self.recording, self._planner.bounds, self._vector_to)

    def _decide(self, view: Image, here: Pose) -> Action:
        belief = self._tracker.update(view, here if self._has_poses else None)
        self._follow_belief(belief)

        action = Action(status="searching")
        if self._itinerary is not None and not is_blank(view):
            action = self._steer(self._itinerary, view, belief, here)
            action = self._lookout.adjust(action, view, belief, here)
        plan = () if self._itinerary is None else self._itinerary.ahead
        vector = action.evidence if isinstance(action.evidence, HomeVector) else None

        sure = vector is not None and (belief.known or vector.confidence >= UNSURE)
        if action.status == "arrived" and not (belief.known or self._has_no_rival(belief)):
            action, sure = Action(status="searching"), False
        self._doubts = max(self._doubts - 1, 0) if sure else self._doubts + 1
        if self._doubts >= self.patience:
            action = Action(status="lost")
        return replace(action, evidence=Progress(belief, plan, vector))

    def _has_no_rival(self, belief: Belief) -> bool:
        """Whether no other place of the map could be mistaken for this one.

        In a crowd no single view is known, and yet the views together may bear the goal out.
        """
        near = self._tracker.topology.near(belief.place)
        return bool(belief.probabilities[near].sum() >= _UNRIVALLED)

    def _follow_belief(self, belief: Belief) -> None:
        """Keep to the plan while the belief lies along it, and otherwise plan again."""
        if self._itinerary is not None and self._itinerary.catch_up(belief.place):
            return
        places = self._planner.plan(belief.place, self.goal)
        self._itinerary = None if places is None else Itinerary(self._planner, places)
        self._homing.reset()
        self._views_cut_off = self._views_cut_off + belief.known if places is None else 0
        if self._views_cut_off >= _VIEWS_TO_BE_SURE:
            raise self._unreachable(belief.place)

    def _steer(self, itinerary: Itinerary, view: Image, belief: Belief, here: Pose) -> Action:
        """Head for the next place on the way, or at the last of them, home on the goal."""
        on_the_map = itinerary.joined and belief.known
        while itinerary.target != self.goal:
            vector = self._vector_to(itinerary.target, view)
            if not itinerary.reaches_target(vector, here, belief.place):
                sure = on_the_map and vector.confidence >= UNSURE
                status: Status = "going" if sure else "searching"
                return Action(vector.bearing_deg, self.step_m, status, vector)
        at_goal = self._planner.close_together(belief.place, self.goal)
        action = self._homing.approach(view, here, prove=at_goal and not belief.known)
        if action.status == "arrived" and not at_goal:
            self._homing.reset()  # a few misleading vectors can feign an arrival
            return replace(action, status="searching")
        if action.status == "going" and not on_the_map:
            return replace(action, status="searching")
        return action

    def _vector_to(self, place: int, view: Image) -> HomeVector:
        span, max_tilt_deg = self._homing.elevation_deg, self._homing.max_tilt_deg
        return home_vector(self.recording.panoramas[place], view, span, max_tilt_deg=max_tilt_deg)

    def _unreachable(self, start: int) -> InputError:
        return InputError(
            f"Place {self.goal} cannot be reached from place {start}: every way over the map "
            "crosses a wall or a keep-out zone, or has views too far apart to match. Record more "
            "views along a way between them."
        )

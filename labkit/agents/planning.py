"""Plans over a map's graph, along those of its edges that can really be walked.

A map joins places that lie side by side, whether or not anything has ever passed between them.
So each edge is checked before a plan uses it: against the bounds, and by sight.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from labkit.agents.clearance import has_room
from labkit.agents.homing import NEARBY_DEG, swung_round
from labkit.geometry import Bounds, Pose, bearing_deg
from labkit.homing.min_warping import CLOSE_DEG, Span, level_and_search, looks_open
from labkit.homing.vector import HomeVector
from labkit.panorama import is_blank
from labkit.place.topology import Topology
from labkit.recording import Recording

_ROOM_M = 0.06  # an edge with less room than this to either side is tight
_TIGHT_COST = 4.0  # a plan would rather go this many times as far than take a tight edge
_LEAST_ROOM_M = 0.025  # with less room than this, an edge is a last resort
_LAST_RESORT_COST = 100.0
_PASSING_DEG = 3.0  # with less parallax than this, a place on the way counts as reached


class Planner:
    """Finds the shortest way between two places. Each edge is checked once, when first needed."""

    def __init__(
        self,
        recording: Recording,
        topology: Topology,
        elevation_deg: Span,
        max_tilt_deg: float,
        check_by_sight: bool,
    ) -> None:
        self._recording, self._topology = recording, topology
        self._elevation_deg, self._max_tilt_deg = elevation_deg, max_tilt_deg
        self._check_by_sight = check_by_sight
        self._seen: dict[tuple[int, int], tuple[bool, float]] = {}
        self.keep_to(None)

    def keep_to(self, bounds: Bounds | None) -> None:
        """Leave out the edges that `bounds` forbid, and avoid the tight ones."""
        self.bounds = bounds if self._topology.metric else None
        self._graph = self._topology.graph()
        for a, b, edge in list(self._graph.edges(data=True)):
            if self._allowed(a, b, _ROOM_M):
                edge["cost"] = edge["length"]
            elif self._allowed(a, b, _LEAST_ROOM_M):
                edge["cost"] = _TIGHT_COST * edge["length"]
            elif self._allowed(a, b, 0):
                edge["cost"] = _LAST_RESORT_COST * edge["length"]
            else:
                self._graph.remove_edge(a, b)

    def plan(self, start: int, goal: int) -> list[int] | None:
        """Every place on the shortest open way, both ends included, or None if there is none."""
        import networkx as nx

        while nx.has_path(self._graph, start, goal):
            places: list[int] = nx.shortest_path(self._graph, start, goal, weight="cost")
            closed = [(a, b) for a, b in pairwise(places) if not self._looks_open(a, b)]
            if not closed:
                return places
            self._graph.remove_edges_from(closed)
            # Whatever closes one edge stands near the edges that meet it, so those are tight.
            for _, _, edge in self._graph.edges(np.ravel(closed).tolist(), data=True):
                edge["cost"] = max(edge["cost"], _TIGHT_COST * edge["length"])
        return None

    def next_stop(self, places: list[int]) -> int:
        """How far along `places` to aim from the first: past any too near to steer by."""
        stop = 1
        while stop + 1 < len(places):
            start, beyond = places[0], places[stop + 1]
            if not self.close_together(start, places[stop]):
                break
            if not (self._allowed(start, beyond, _ROOM_M) and self._looks_open(start, beyond)):
                break
            stop += 1
        return stop

    def close_together(self, a: int, b: int) -> bool:
        """Whether two places are the same, or their views show little parallax."""
        if a == b:
            return True
        is_open, parallax_deg = self._look(a, b)
        return is_open and parallax_deg < CLOSE_DEG

    def beside(self, places: list[int]) -> set[int]:
        """These places, and those that an edge joins to them."""
        return set(places).union(*(self._graph[place] for place in places))

    def _allowed(self, a: int, b: int, room_m: float) -> bool:
        start_m, end_m = self._recording.poses[[a, b], :2]
        return self.bounds is None or has_room(self.bounds, start_m, end_m, room_m)

    def _looks_open(self, a: int, b: int) -> bool:
        return not self._check_by_sight or self._look(a, b)[0]

    def _look(self, a: int, b: int) -> tuple[bool, float]:
        """Whether the way between two places looks open, and the parallax between their views."""
        a, b = sorted((a, b))
        if (a, b) not in self._seen:
            self._seen[a, b] = self._compare(a, b)
        return self._seen[a, b]

    def _compare(self, a: int, b: int) -> tuple[bool, float]:
        view, snapshot = self._recording.panoramas[[a, b]]
        if is_blank(view) or is_blank(snapshot):
            return False, 0.0
        warping = level_and_search(snapshot, view, self._elevation_deg, None, self._max_tilt_deg)
        here, there = self._recording.poses[[a, b]]
        expected_deg = float(bearing_deg(there[:2] - here[:2]) - here[2])
        is_open = looks_open(warping, expected_deg if np.isfinite(expected_deg) else None)
        return is_open, warping.parallax_deg()


class Itinerary:
    """A plan, and how far along it the agent has come. Its first target is the first place."""

    def __init__(self, planner: Planner, places: list[int]) -> None:
        self._planner, self._places = planner, places
        self._passed = self._aim = 0  # the last target and the present one, as indices of places
        self._last_course_deg: float | None = None

    @property
    def target(self) -> int:
        """The place to steer for."""
        return self._places[self._aim]

    @property
    def ahead(self) -> tuple[int, ...]:
        """The target, and the places beyond it."""
        return tuple(self._places[self._aim :])

    @property
    def joined(self) -> bool:
        """Whether the first place is behind the agent, so that its way has been checked."""
        return self._aim > 0

    def catch_up(self, place: int) -> bool:
        """Say whether the agent is on course at `place`. If that lies further on, aim there."""
        if place in self.ahead[1:]:
            self._aim_at(self._places.index(place))
        return place in self._planner.beside(self._places[self._passed : self._aim + 1])

    def reaches_target(self, vector: HomeVector, here: Pose, place: int) -> bool:
        """Say whether the target is reached or just passed, and if so go on to the next."""
        course_deg = here.heading_deg + vector.bearing_deg
        nearby = place == self.target or vector.parallax_deg < NEARBY_DEG
        passed = nearby and swung_round(self._last_course_deg, course_deg)
        self._last_course_deg = course_deg
        if passed or vector.parallax_deg < _PASSING_DEG:
            self._aim_at(self._aim + self._planner.next_stop(list(self.ahead)))
            return True
        return False

    def _aim_at(self, index: int) -> None:
        self._passed, self._aim = self._aim, index
        self._last_course_deg = None

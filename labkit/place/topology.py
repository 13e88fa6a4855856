"""The places of a map, the modules that they fall into, and which lie next to which."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from labkit.belief import Belief, Reason, Votes
from labkit.errors import InputError, check_range
from labkit.geometry import Bools, Floats, Ints, wrap_deg
from labkit.panorama import Image, filled, resize
from labkit.place.sectors import unit_norm
from labkit.recording import Recording
from labkit.tags import saved_as

if TYPE_CHECKING:
    import networkx as nx

_NEIGHBOURS = 8  # as many as a place on a grid has, and enough to link the stations of a path
_BESIDE = 1.5  # times the usual gap to the nearest place, which takes in a grid's diagonals
_ROUNDING = 1 + 1e-9  # so that a grid's next place is within one spacing


@saved_as("topology")
@dataclass(frozen=True, eq=False)
class Topology:
    """A topological map: places, and the edges that join them. A map has it as `topology`.

    Attributes
    ----------
    poses : array of shape (places, 3)
        x_m, y_m and heading_deg of each place. NaN stands for unknown.
    modules : array of shape (places,)
        The module of each place, numbered from 0.
    edges : array of shape (edges, 2)
        The pairs of places that lie side by side, the lower number first. A place's number is that
        of its view. In a map of several drives, the views are numbered on from one drive to the
        next.
    stations : array of shape (places,)
        The station of each place, counting up from 0. A station is a run of views that look
        nearly the same, as when the camera stood still or crept.
    tolerance_m : float
        An answer this close to the truth is right. By default it is the spacing of the stations.
    tolerance_stations : int
        Where positions are unknown, an answer this many stations from the truth is right.
    """

    poses: Floats
    modules: Ints
    edges: Ints
    stations: Ints
    tolerance_m: float
    tolerance_stations: int = 1

    def __post_init__(self) -> None:
        inside = np.all((self.edges >= 0) & (self.edges < len(self)))
        if self.poses.shape != (len(self), 3) or self.edges.shape[1:] != (2,) or not inside:
            raise InputError("A topology needs a pose for each place, and edges between places.")
        check_range("tolerance_m", self.tolerance_m, 0)

    def __len__(self) -> int:
        return len(self.modules)

    def __repr__(self) -> str:
        return f"Topology({len(self)} places in {len(self.members())} modules)"

    @classmethod
    def of(cls, recording: Recording) -> Topology:
        """Return the topology in which every view of `recording` is a place."""
        modules = np.unique(recording.modules, return_inverse=True)[1]
        stations = find_stations(recording.panoramas)
        spacing_m = measure_spacing_m(recording.poses[:, :2], stations)
        return cls(recording.poses.copy(), modules, find_edges(recording), stations, spacing_m)

    @property
    def metric(self) -> bool:
        """Whether every place has a position."""
        return bool(np.isfinite(self.poses[:, :2]).all())

    @cached_property
    def part_starts(self) -> Ints:
        """For each place, the first of its part: of the drives that edges join to its own."""
        places = np.arange(len(self))
        earliest = places.copy()
        np.minimum.at(earliest, self.edges.max(axis=1), self.edges.min(axis=1))
        # A part starts where no edge leads back, from that place or from any later one.
        starts = np.minimum.accumulate(earliest[::-1])[::-1] == places
        return np.maximum.accumulate(places * starts)

    def members(self) -> list[Ints]:
        """Return the places of each module."""
        return [np.flatnonzero(self.modules == module) for module in np.unique(self.modules)]

    def graph(self) -> nx.Graph:
        """Return a networkx graph. An edge's `length` is in metres, or 1 without positions."""
        import networkx as nx

        graph, metric = nx.empty_graph(len(self)), self.metric
        for a, b in self.edges.tolist():
            length = np.hypot(*(self.poses[a, :2] - self.poses[b, :2])) if metric else 1
            graph.add_edge(a, b, length=float(length))
        return graph

    def first_of_each_station(self) -> Ints:
        """Return one place for each station."""
        return np.unique(self.stations, return_index=True)[1]

    def uniform(self) -> Floats:
        """Return probabilities (places,) that favour no station, however many views it has."""
        sizes = np.bincount(self.stations)
        return np.asarray(1 / (len(sizes) * sizes[self.stations]))

    def within_tolerance(self, position_m: Floats) -> Bools:
        """Return which places, (places,), are right answers for a view taken at x and y."""
        gaps_m = np.hypot(*(self.poses[:, :2] - position_m).T)
        return np.asarray(gaps_m <= self.tolerance_m * _ROUNDING)

    def near(self, place: int) -> Bools:
        """Return which places, (places,), are within the tolerance of `place`."""
        placed = np.isfinite(self.poses[:, 0] + self.poses[:, 1])
        same_part = self.part_starts == self.part_starts[place]
        reach = np.where(same_part, self.tolerance_stations, 0)
        by_order = np.abs(self.stations - self.stations[place]) <= reach
        by_position = self.within_tolerance(self.poses[place, :2])
        return np.where(placed & placed[place], by_position, by_order)

    def belief(
        self,
        probabilities: Floats,
        rotation_deg: float,
        occluded: Bools,
        reason: Reason | None = None,
        pull: Floats | None = None,
        votes: Votes | None = None,
    ) -> Belief:
        """Make a belief in the likeliest place, with its position and confidence worked out.

        Parameters
        ----------
        probabilities, rotation_deg, occluded, reason, votes
            As in `Belief`.
        pull : array of shape (places,), optional
            The position is the mean of the place and its neighbours, with these weights. By
            default they are the probabilities.

        Returns
        -------
        Belief
            Its confidence is the sum of the probabilities within the tolerance.
        """
        place = int(probabilities.argmax())
        return Belief(
            place,
            probabilities,
            wrap_deg(float(rotation_deg)),
            occluded,
            known=reason is None,
            reason=reason,
            confidence=min(float(probabilities[self.near(place)].sum()), 1.0),
            position_m=self._position_m(place, probabilities if pull is None else pull),
            votes=votes,
        )

    def _position_m(self, place: int, weights: Floats) -> tuple[float, float] | None:
        touching = (self.edges[:, 0] == place) | (self.edges[:, 1] == place)
        around = np.union1d(self.edges[touching], [place])
        around = around[np.isfinite(self.poses[around, :2]).all(axis=1)]
        if place not in around:
            return None
        x_m, y_m = np.average(self.poses[around, :2], axis=0, weights=weights[around]).tolist()
        return x_m, y_m


def find_edges(recording: Recording, drive_starts: Container[int] = ()) -> Ints:
    """Join places that stand side by side, and then any gaps in the order of recording.

    Nobody walked to the first view of a drive, so `drive_starts` are not joined to the view before.
    """
    from scipy.cluster.hierarchy import DisjointSet

    placed = np.flatnonzero(recording.placed)
    edges = set()
    if len(placed) > 1:
        gaps_m, others = _nearest_points(recording.poses[placed, :2])
        beside = gaps_m <= _BESIDE * np.median(gaps_m[:, 1])  # column 0 is the place itself
        pairs = placed[np.column_stack([beside.nonzero()[0], others[beside]])]
        edges = {(a, b) for a, b in np.sort(pairs).tolist() if a != b}

    connected = DisjointSet(range(len(recording)))
    for a, b in edges:
        connected.merge(a, b)
    for place in range(len(recording) - 1):
        if place + 1 not in drive_starts and connected.merge(place, place + 1):
            edges.add((place, place + 1))
    return np.array(sorted(edges), dtype=np.int64).reshape(-1, 2)


def _nearest_points(points_m: Floats) -> tuple[Floats, Ints]:
    """For each point, the distances to its nearest points and their numbers, itself included."""
    from scipy.spatial import KDTree

    gaps_m, others = KDTree(points_m).query(points_m, k=min(1 + _NEIGHBOURS, len(points_m)))
    return gaps_m, others


# How finely a recording samples the world, once near-duplicate views are counted as one.

_THUMBNAIL = (12, 120)
# Measured on the woodland and campus drives: a camera that stands or turns on the spot gives a
# correlation over 0.9, and unrelated views give under 0.2. Above this level, views are so alike
# that a second pass cannot tell them apart.
_SAME_STATION = 0.6
_WIDE_GAP = 90  # a percentile: uneven steps count, and a few jumps between rooms do not


def find_stations(panoramas: Image) -> Ints:
    """Number the views in order, moving on whenever one stops looking like its station's first."""
    stations = np.zeros(len(panoramas), dtype=np.int64)
    station, first = 0, _edge_spectrum(panoramas[0])
    for place in range(1, len(panoramas)):
        spectrum = _edge_spectrum(panoramas[place])
        correlation_at_each_turn = np.fft.irfft((spectrum * first.conj()).sum(axis=0))
        if correlation_at_each_turn.max() < _SAME_STATION:
            station, first = station + 1, spectrum
        stations[place] = station
    return stations


def measure_spacing_m(positions_m: Floats, stations: Ints) -> float:
    """The usual step from one station to the next, or 0 if there is no such step.

    The steps are the edges of the shortest tree that links the stations, so it does not matter
    in which order they were visited.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    placed = np.isfinite(positions_m).all(axis=1)
    firsts = np.unique(stations[placed], return_index=True)[1]
    points_m = np.unique(positions_m[placed][firsts], axis=0)
    count = len(points_m)
    if count < 2:
        return float(np.hypot(*np.ptp(positions_m[placed], axis=0))) if count else 0.0

    gaps_m, others = _nearest_points(points_m)
    # Before SciPy 1.17.1, csgraph takes only 32-bit indices.
    starts = np.repeat(np.arange(count, dtype=np.int32), others.shape[1])
    ends = others.ravel().astype(np.int32)
    links = coo_array((gaps_m.ravel(), (starts, ends)), shape=(count, count))
    steps_m = minimum_spanning_tree(links).data
    return float(np.percentile(steps_m[steps_m > 0], _WIDE_GAP, method="lower"))


def _edge_spectrum(panorama: Image) -> np.ndarray:
    """The Fourier transform of each row of the view's level edges, scaled to unit length."""
    edges = np.diff(filled(resize(panorama, _THUMBNAIL)), axis=0)
    edges -= edges.mean(axis=1, keepdims=True)  # a level horizon is the same everywhere
    return np.fft.rfft(unit_norm(edges).reshape(edges.shape))

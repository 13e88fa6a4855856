"""A Bayes filter over time, along the graph of places."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.belief import Belief
from labkit.errors import InputError, check_range
from labkit.geometry import Floats, Pose, bearing_deg, unit_vectors
from labkit.panorama import as_panorama
from labkit.place.robust_map import RobustMap
from labkit.place.topology import Topology
from labkit.protocols import Localizer

_SLIP = 0.5  # with odometry, only this share of `step_m` is left as uncertainty


class Tracker:
    """Predict by spreading the belief along the graph; update by multiplying with each view.

    step_m: how far the camera typically goes between views, in no preferred direction. On a map
        with no positions it goes about one place.
    carried: the chance, before each view, of having been picked up and put down anywhere.
    topology: needed only for a localizer of your own; use `Topology.of(recording)`.
    """

    def __init__(
        self,
        atlas: Localizer,
        step_m: float = 0.15,
        carried: float = 1e-3,
        topology: Topology | None = None,
    ) -> None:
        check_range("step_m", step_m, 1e-4)
        check_range("carried", carried, 1e-12, 1)
        topology = topology or getattr(atlas, "topology", None)
        if topology is None:
            raise InputError(
                "This localizer has no topology; pass topology=Topology.of(recording)."
            )
        self.atlas, self.topology, self.carried = atlas, topology, carried
        step = step_m if topology.metric else 1.0
        self._wander, self._slip = _spreading(topology, step), _spreading(topology, _SLIP * step)
        self.reset()

    def reset(self) -> None:
        """Forget everything: every place is equally likely again."""
        self.probabilities: Floats = np.full(len(self.topology), 1 / len(self.topology))
        self._odometry: Pose | None = None
        self._to_map: Floats = np.zeros(
            2
        )  # the turn from odometry's axes to the map's, as a vector

    def update(self, panorama: ArrayLike, odometry: Pose | None = None) -> Belief:
        """Take in the next view. `odometry` is the robot's own reckoning, from any origin."""
        if odometry is not None and not np.isfinite(self.topology.poses).all():
            raise InputError("Odometry needs a map whose places all have positions and headings.")
        prior = (1 - self.carried) * self._predict(odometry) + self.carried / len(self.topology)
        if isinstance(self.atlas, RobustMap):
            belief = self.atlas.locate(panorama, prior)
        else:
            seen = self.atlas.locate(as_panorama(panorama))
            product = prior * seen.probabilities
            reason = None if seen.known else seen.reason or "elsewhere"
            belief = self.topology.belief(
                product / product.sum(), seen.rotation_deg, seen.occluded, reason
            )
        self.probabilities, self._odometry = belief.probabilities, odometry
        if odometry is not None and belief.known:
            heading_deg = self.topology.poses[belief.place, 2] + belief.rotation_deg
            self._to_map = self._to_map / 2 + unit_vectors(heading_deg - odometry.heading_deg)
        return belief

    def _predict(self, odometry: Pose | None) -> Floats:
        if odometry is None or self._odometry is None or not self._to_map.any():
            return np.asarray(self._wander @ self.probabilities)
        moved_m = np.subtract(odometry.xy_m, self._odometry.xy_m)
        direction = unit_vectors(bearing_deg(moved_m) + bearing_deg(self._to_map))
        moved = _advance(self.topology, self.probabilities, direction, float(np.hypot(*moved_m)))
        return np.asarray(self._slip @ moved)


def _spreading(topology: Topology, step: float) -> Any:
    """A sparse matrix (to, from): a Gaussian in the distance along the graph.

    It always reaches a little way along each edge, or a coarse map would trap the belief.
    """
    import networkx as nx
    from scipy.sparse import coo_array

    graph, entries = topology.graph(), []
    for start in graph:
        reach = nx.single_source_dijkstra_path_length(graph, start, 3 * step, weight="length")
        weights = {place: math.exp(-0.5 * (gap / step) ** 2) for place, gap in reach.items()}
        weights |= {place: max(weights.get(place, 0), 0.05) for place in graph[start]}
        total = sum(weights.values())
        entries += [(weight / total, place, start) for place, weight in weights.items()]
    shares, to, origin = zip(*entries, strict=True)
    return coo_array((shares, (to, origin)), shape=(len(graph),) * 2).tocsr()


def _advance(topology: Topology, belief: Floats, direction: Floats, distance_m: float) -> Floats:
    """Let belief flow along the edges that lead the robot's way, by `distance_m` on average."""
    start, end = np.vstack([topology.edges, topology.edges[:, ::-1]]).T
    legs = topology.poses[end, :2] - topology.poses[start, :2]
    lengths_m = np.maximum(np.linalg.norm(legs, axis=1), 1e-6)
    shares = np.maximum(legs @ direction / lengths_m, 0) ** 2
    if not shares.any():
        return belief
    shares /= np.maximum(np.bincount(start, shares)[start], 0.5)
    hops = min(math.ceil(distance_m / np.median(lengths_m)), 1000)
    for _ in range(hops):
        flow = belief[start] * shares * np.minimum(distance_m / hops / lengths_m, 1)
        belief = (
            belief + np.bincount(end, flow, len(belief)) - np.bincount(start, flow, len(belief))
        )
    return np.maximum(belief, 0)

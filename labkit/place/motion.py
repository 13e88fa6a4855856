"""Motion models: how a belief over places moves between one view and the next."""

import math

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.place.topology import Topology

# A gait is one way of moving. These go along the order of recording, in stations per view.
SPEEDS = (-8, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8)
# A step's standard deviation is this many stations, and this share of the speed, which is enough
# for each of those speeds to overlap the next.
_STEP_NOISE, _SPEED_NOISE = 0.5, 0.3
# These gaits wander along the edges in any direction, as on a grid: so many times the usual step.
_WANDERS = (1, 3, 8)
GAITS = len(SPEEDS) + len(_WANDERS) + 1  # the last gait jumps to anywhere

_REACH = 3  # standard deviations, beyond which a Gaussian is cut off
_LEAST_WEIGHT = 0.05  # of an edge beside staying put, or a coarse map would trap the belief
_MOST_HOPS = 100  # bounds the time that a very long step takes
_SHORTEST_EDGE_M = 1e-6  # two views from one spot must not divide by zero


class RandomWalk:
    """Spreads a belief along `edges` of given `lengths`, by about `sigma` in no set direction."""

    def __init__(self, nodes: int, edges: Ints, lengths: Floats, sigma: float) -> None:
        from scipy.sparse import coo_array

        usual_length = float(np.median(lengths)) if len(edges) else math.inf
        # Variances add, so many short hops make one long one.
        self._hops = int(np.clip(np.ceil((sigma / max(usual_length, 1e-9)) ** 2), 1, _MOST_HOPS))
        hop = sigma / math.sqrt(self._hops)
        along_edges = np.maximum(np.exp(-0.5 * (lengths / hop) ** 2), _LEAST_WEIGHT)

        staying = np.arange(nodes)
        starts = np.concatenate([staying, edges[:, 0], edges[:, 1]])
        ends = np.concatenate([staying, edges[:, 1], edges[:, 0]])
        weights = np.concatenate([np.ones(nodes), along_edges, along_edges])
        shares = weights / np.bincount(starts, weights)[starts]
        self._matrix = coo_array((shares, (ends, starts)), shape=(nodes, nodes)).tocsr()

    def spread(self, belief: Floats) -> Floats:
        """Return the belief after the walk."""
        for _ in range(self._hops):
            belief = self._matrix @ belief
        return belief


class Gaits:
    """Moves one belief over stations for each gait. The usual `step` is in stations per view."""

    def __init__(self, topology: Topology, step: float) -> None:
        pairs = np.unique(np.sort(topology.stations[topology.edges]), axis=0)
        edges = pairs[pairs[:, 0] != pairs[:, 1]]
        count, lengths = int(topology.stations[-1]) + 1, np.ones(len(edges))
        # A steady gait cannot pass from one station to the next where no edge does.
        self._breaks = np.setdiff1d(np.arange(1, count), edges[np.diff(edges)[:, 0] == 1, 1])
        self._walks = [RandomWalk(count, edges, lengths, times * step) for times in _WANDERS]

    def move(self, beliefs: Floats) -> Floats:
        """Return `beliefs`, (gaits, stations), one view later."""
        steady, wandering, jumping = np.split(beliefs, [len(SPEEDS), GAITS - 1])
        moved: list[Floats] = [
            np.concatenate([go_along(part, speed) for part in np.split(belief, self._breaks)])
            for belief, speed in zip(steady, SPEEDS, strict=True)
        ]
        moved += [walk.spread(belief) for belief, walk in zip(wandering, self._walks, strict=True)]
        return np.vstack([*moved, np.full_like(jumping, jumping.mean())])


def go_along(belief: Floats, speed: float) -> Floats:
    """Shift a belief by about `speed` stations. What would pass an end has left the map.

    Examples
    --------
    A step of one station is uncertain, so a sure belief spreads out as it moves.

    >>> go_along(np.array([0.0, 0, 1, 0, 0, 0, 0]), speed=1).round(2).tolist()
    [0.0, 0.02, 0.23, 0.5, 0.23, 0.02, 0.0]
    """
    sigma = _STEP_NOISE + _SPEED_NOISE * abs(speed)
    reach = math.ceil(abs(speed) + _REACH * sigma)
    weights = np.exp(-0.5 * ((np.arange(-reach, reach + 1) - speed) / sigma) ** 2)
    return np.convolve(belief, weights / weights.sum())[reach:-reach]


def advance(topology: Topology, belief: Floats, direction: Floats, distance_m: float) -> Floats:
    """Let belief flow along the edges that lead in `direction`, by `distance_m` on average."""
    start, end = np.vstack([topology.edges, topology.edges[:, ::-1]]).T
    legs_m = topology.poses[end, :2] - topology.poses[start, :2]
    lengths_m = np.maximum(np.linalg.norm(legs_m, axis=1), _SHORTEST_EDGE_M)
    shares = np.maximum(legs_m @ direction / lengths_m, 0) ** 2  # cos², for edges that lead on
    if not shares.any():
        return belief
    # Where no edge lies within 45° of the direction, some of the belief stays behind.
    shares /= np.maximum(np.bincount(start, shares)[start], np.cos(np.radians(45)) ** 2)
    hops = min(math.ceil(distance_m / np.median(lengths_m)), _MOST_HOPS)
    for _ in range(hops):
        flow = belief[start] * shares * np.minimum(distance_m / hops / lengths_m, 1)
        arriving = np.bincount(end, flow, len(belief))
        leaving = np.bincount(start, flow, len(belief))
        belief = belief + arriving - leaving
    return np.maximum(belief, 0)

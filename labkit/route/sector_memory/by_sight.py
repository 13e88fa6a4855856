"""What the pictures of a recording say about how the camera moved: visual odometry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from labkit.geometry import Floats, unit_vectors
from labkit.progress import track
from labkit.route.sector_memory.matching import Fit

Compare = Callable[[int, int], Fit]  # how the second of two frames lies from the first

LEAST_PARALLAX = 0.03  # a view that has moved less than this, about 2°, adds nothing...
_LEAST_TURN_DEG = 10.0  # ...unless it has turned by more than this
_STEP_PARALLAX = 0.09  # a little under that of a 10 cm step in the arena, or in Seville
_CLEAR_LINK = 60.0  # unrelated views seldom reach this much evidence
_STRAIGHT_ON = 15.0  # a link with less evidence than this is taken to have no turn
_BRIDGE = 3  # views to each side of a weak link; a bush on the route spoils up to four in all
_LANES = range(2, 10)  # the numbers of lanes that a corridor is tried for
_SAMPLES = 9  # places along a recording at which to look for lanes


def distinct_views(compare: Compare, frames: Sequence[int]) -> tuple[list[int], list[Fit]]:
    """The frames left when those taken standing still are dropped, and the fit of each link."""
    kept, links = [frames[0]], []
    for frame in track(frames[1:], "Learning the route"):
        link = compare(kept[-1], frame)
        unmoved = link.parallax < LEAST_PARALLAX and abs(link.facing_deg) < _LEAST_TURN_DEG
        if link.evidence < _CLEAR_LINK or not unmoved or frame == frames[-1]:
            kept.append(frame)
            links.append(link)
    return kept, links


def evidence_a_step_apart(compare: Compare, frames: Sequence[int]) -> list[float]:
    """How well a route's views match one another, however densely they were taken."""
    evidence, earlier = [], frames[0]
    for frame in frames[1:]:
        link = compare(earlier, frame)
        if link.parallax >= _STEP_PARALLAX or link.evidence < _CLEAR_LINK or frame == frames[-1]:
            evidence.append(link.evidence)
            earlier = frame
    return evidence


def path(compare: Compare, frames: Sequence[int], lengths: Floats) -> Floats:
    """Poses (frames, 3) from the turns seen, if each step went the way that its first view faces.

    A view from inside a bush shows little of its neighbours, so links that bridge it are measured
    too. The headings then follow the best links that join all the views: a maximum spanning tree.
    """
    import networkx as nx  # slow to import

    links = nx.Graph()
    nx.add_path(links, range(len(frames)), weight=_STRAIGHT_ON, turn_deg=0.0)
    for k in range(1, len(frames)):
        if compare(frames[k - 1], frames[k]).evidence >= _CLEAR_LINK:
            pairs = [(k - 1, k)]
        else:
            pairs = list(combinations(range(max(k - _BRIDGE, 0), min(k + _BRIDGE, len(frames))), 2))
        for earlier, later in pairs:
            link = compare(frames[earlier], frames[later])
            if link.evidence > _STRAIGHT_ON:
                links.add_edge(earlier, later, weight=link.evidence, turn_deg=link.facing_deg)

    headings_deg = np.zeros(len(frames))
    for known, new in nx.bfs_edges(nx.maximum_spanning_tree(links), 0):
        turn_deg = links[known][new]["turn_deg"]
        headings_deg[new] = headings_deg[known] + (turn_deg if new > known else -turn_deg)
    steps = lengths[:, None] * unit_vectors(headings_deg[:-1])
    return np.column_stack([np.vstack([[0.0, 0.0], steps]).cumsum(axis=0), headings_deg])


def one_pass(compare: Compare, frames: range) -> Sequence[int]:
    """All the frames; or of a corridor, whose views step mostly sideways, its middle lane."""
    if len(frames) <= 2 * max(_LANES):
        return frames
    samples = np.linspace(frames.start, frames[-max(_LANES) - 1], _SAMPLES).astype(int).tolist()
    if np.median([_sidewaysness(compare(frame, frame + 1)) for frame in samples]) < LEAST_PARALLAX:
        return frames

    def onward_evidence(frame: int, later: int) -> float:
        link = compare(frame, later)
        return link.evidence if _sidewaysness(link) < 0 else 0.0

    lanes = max(_LANES, key=lambda n: sum(onward_evidence(k, k + n) for k in samples))
    middle = [frames[lanes // 2]]
    while middle[-1] + lanes < frames.stop:
        here = middle[-1]
        # Views that lay out of bounds are missing, and then the next station comes sooner.
        later = max(range(here + lanes, here, -1)[:3], key=lambda k: onward_evidence(here, k))
        middle.append(later if onward_evidence(here, later) >= _CLEAR_LINK else here + lanes)
    return middle


def _sidewaysness(link: Fit) -> float:
    """Positive for a step that goes more sideways than onward."""
    return abs(link.left) - abs(link.forward)

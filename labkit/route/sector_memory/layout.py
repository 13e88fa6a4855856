"""Laying a recording out as a path: which views to keep, and where each lies from the last.

Poses are used if the recording has them and the pictures bear them out. Otherwise the pictures
alone give the path (visual odometry), in a unit of length that the tracker has to discover. Either
way the path need only be right over a few steps, since every look corrects the tracker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from labkit.geometry import Floats, Ints, unit_vectors, wrap_deg
from labkit.progress import track
from labkit.route.sector_memory import _kernels
from labkit.route.sector_memory.matching import Fit, StoredViews, best_fit, parallax_grid
from labkit.tags import saved_as

_REACH = 12  # views this close in a recording may be neighbours: two stations of a corridor


@saved_as("route-layout")
@dataclass(frozen=True, eq=False)
class Layout:
    """Where the stored views lie. Each array has one entry for each of them.

    Parameters
    ----------
    frames : array of int
        Which view of the recording it was.
    routes : array of int
        Which of the routes taught it belongs to.
    poses : array of shape (views, 3)
        x, y and the heading in degrees.
    along : array
        How far it is from the start of its route.
    to_go : array
        How far it is from the end of its route.
    spacing : array
        The usual distance between views there.
    scenery : array
        The distance to typical scenery there.
    in_metres : array of bool
        Whether these lengths are metres.
    """

    frames: Ints = field(repr=False)
    routes: Ints = field(repr=False)
    poses: Floats = field(repr=False)
    along: Floats = field(repr=False)
    to_go: Floats = field(repr=False)
    spacing: Floats = field(repr=False)
    scenery: Floats = field(repr=False)
    in_metres: np.ndarray = field(repr=False)

    def nearest(self, poses: Floats, views: Ints) -> Ints:
        """The view nearest to each of `poses`, sought from `views` along the same route."""
        per_turn = 1.5 * self.spacing  # enough to tell the way out from the way back
        return _kernels.nearest_views(poses, views, self.poses, self.routes, _REACH, per_turn)

    def starts(self, routes: Ints) -> Ints:
        """The first view of each of `routes`; of a corridor, the first in each lane."""
        at_start = np.isin(self.routes, routes) & (np.abs(self.along) < self.spacing / 2)
        rank = np.arange(len(self.routes)) - np.searchsorted(self.routes, self.routes)
        return np.flatnonzero(at_start & (rank < _REACH))

    def beside(self, view: int) -> Ints:
        """A view, the one before it and the next two, as far as its route has them."""
        views = np.arange(max(view - 1, 0), min(view + 3, len(self.routes)))
        return np.asarray(views[self.routes[views] == self.routes[view]])

    def offsets(self, poses: Floats, views: Ints) -> Floats:
        """How far each pose is forward and to the left of its view: (poses, 2)."""
        x, y = (poses[:, :2] - self.poses[views, :2]).T
        cos, sin = unit_vectors(self.poses[views, 2]).T
        return np.column_stack([x * cos + y * sin, y * cos - x * sin])


def displaced(poses: Floats, offsets: Floats) -> Floats:
    """`poses` (n, 3), each moved forward and to the left by its row of `offsets` (n, 2)."""
    cos, sin = unit_vectors(poses[:, 2]).T
    forward, left = offsets.T
    x, y = forward * cos - left * sin, forward * sin + left * cos
    return poses + np.column_stack([x, y, np.zeros(len(poses))])


# What the pictures of a recording say about how the camera moved: visual odometry.

Compare = Callable[[int, int], Fit]  # how the second of two frames lies from the first

_LEAST_PARALLAX = 0.03  # a view that has moved less than this, about 2°, adds nothing...
_LEAST_TURN_DEG = 10.0  # ...unless it has turned by more than this
_STEP_PARALLAX = 0.09  # a little under that of a 10 cm step in the arena, or in Seville
_CLEAR_LINK = 60.0  # unrelated views seldom reach this much evidence
_STRAIGHT_ON = 15.0  # a link with less evidence than this is taken to have no turn
_BRIDGE = 3  # views to each side of a weak link; a bush on the route spoils up to four in all
_LANES = range(2, 10)  # the numbers of lanes that a corridor is tried for
_SAMPLES = 9  # places along a recording at which to look for lanes


def _distinct_views(compare: Compare, frames: Sequence[int]) -> tuple[list[int], list[Fit]]:
    """The frames left when those taken standing still are dropped, and the fit of each link."""
    kept, links = [frames[0]], []
    for frame in track(frames[1:], "Learning the route"):
        link = compare(kept[-1], frame)
        unmoved = link.parallax < _LEAST_PARALLAX and abs(link.facing_deg) < _LEAST_TURN_DEG
        if link.evidence < _CLEAR_LINK or not unmoved or frame == frames[-1]:
            kept.append(frame)
            links.append(link)
    return kept, links


def _evidence_a_step_apart(compare: Compare, frames: Sequence[int]) -> list[float]:
    """How well a route's views match one another, however densely they were taken."""
    evidence, earlier = [], frames[0]
    for frame in frames[1:]:
        link = compare(earlier, frame)
        if link.parallax >= _STEP_PARALLAX or link.evidence < _CLEAR_LINK or frame == frames[-1]:
            evidence.append(link.evidence)
            earlier = frame
    return evidence


def _path_by_sight(compare: Compare, frames: Sequence[int], lengths: Floats) -> Floats:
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


def _one_pass(compare: Compare, frames: range) -> Sequence[int]:
    """All the frames; or of a corridor, whose views step mostly sideways, its middle lane."""
    if len(frames) <= 2 * max(_LANES):
        return frames
    samples = np.linspace(frames.start, frames[-max(_LANES) - 1], _SAMPLES).astype(int).tolist()
    if np.median([_sidewaysness(compare(k, k + 1)) for k in samples]) < _LEAST_PARALLAX:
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


# From the poses, or from those pictures, to a layout.

_LINK_GRID = parallax_grid(0.03, 0.07, 0.13, 0.22)  # finest near zero, to tell creeping from rest
# Near things sweep past so fast that they can pass for a sharp turn between neighbouring views. So
# a turn loses evidence: its square in units of _USUAL_TURN_DEG, up to _MOST_DOUBT.
_USUAL_TURN_DEG, _MOST_DOUBT = 12.0, 30.0
_AGREEMENT_DEG = 10.0  # poses are trusted if their turns are typically this close to those seen
_COMPASS_NOISE_DEG = 1.0  # and are no worse than their mirror image's by more than this
_LEAST_COSINE = 0.8  # and if their steps typically go within 37° of the direction seen
_SMOOTHING = 9  # views over which a running median steadies what is measured by sight


def lay_out(views: StoredViews, poses: Floats, bounds: Sequence[int]) -> tuple[Layout, float]:
    """The layout of all the routes, and the typical evidence between their views a step apart.

    Each route runs from one of the frames in `bounds` up to the next.
    """
    doubt = np.minimum((wrap_deg(views.retina.turns_deg) / _USUAL_TURN_DEG) ** 2, _MOST_DOUBT)

    @cache
    def compare(first: int, second: int) -> Fit:
        ratios = views.ratios(views.edges[second], np.array([first]))
        evidence = views.matcher.search(ratios, _LINK_GRID)[0]
        return best_fit(evidence - doubt, _LINK_GRID)

    layouts, own_evidence = [], []
    for route, (start, end) in enumerate(pairwise(bounds)):
        layouts.append(_one_route(poses, compare, range(start, end), route))
        own_evidence += _evidence_a_step_apart(compare, layouts[-1].frames.tolist())
    parts = [vars(layout) for layout in layouts]
    joined = Layout(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    return joined, float(np.median(own_evidence or [0.0]))


def _one_route(poses: Floats, compare: Compare, frames: range, route: int) -> Layout:
    """The layout of the route in `frames`."""
    in_metres = bool(np.isfinite(poses[frames]).all())
    if in_metres:
        kept, links = _distinct_views(compare, frames)
        in_metres = _borne_out(poses[kept], links)
    if not in_metres:
        kept, links = _distinct_views(compare, _one_pass(compare, frames))

    def per_view(per_link: Floats) -> Floats:
        steady = _running_median(per_link) if links else np.ones(1)
        return np.append(steady, steady[-1])[: len(kept)]

    parallax = np.array([max(link.parallax, _LEAST_PARALLAX) for link in links])
    path = poses[kept] if in_metres else _path_by_sight(compare, kept, per_view(parallax)[:-1])
    steps = np.diff(path[:, :2], axis=0)
    lengths = np.maximum(np.hypot(*steps.T), 1e-4)
    # Only the part of a step that goes the way the views face is progress: a corridor zigzags.
    facing_deg = path[:-1, 2] + wrap_deg(np.diff(path[:, 2])) / 2
    along = np.append(0.0, np.cumsum((steps * unit_vectors(facing_deg)).sum(axis=1)))
    return Layout(
        frames=np.array(kept),
        routes=np.full(len(kept), route),
        poses=path,
        along=along,
        to_go=along[-1] - along,
        spacing=per_view(lengths),
        scenery=per_view(lengths / parallax),
        in_metres=np.full(len(kept), in_metres),
    )


def _running_median(values: Floats) -> Floats:
    """SciPy 1.15's `median_filter` writes outside its memory if the array is short."""
    mirrored = np.pad(values, _SMOOTHING // 2, mode="reflect")
    return np.asarray(np.median(sliding_window_view(mirrored, _SMOOTHING), axis=1))


def _borne_out(poses: Floats, links: list[Fit]) -> bool:
    """Whether the poses move and turn as the pictures do. A log may be mirrored, or misaligned."""
    if not links:
        return False
    seen_steps = displaced(poses[:-1], np.array([(link.forward, link.left) for link in links]))
    agreement = (np.diff(poses[:, :2], axis=0) * (seen_steps - poses[:-1])[:, :2]).sum(axis=1)
    sizes = np.hypot(*np.diff(poses[:, :2], axis=0).T) * [link.parallax for link in links]
    moves_alike = np.median(agreement / np.maximum(sizes, 1e-12)) > _LEAST_COSINE

    turns_deg, seen_deg = np.diff(poses[:, 2]), np.array([link.facing_deg for link in links])
    error_deg = np.median(np.abs(wrap_deg(turns_deg - seen_deg)))
    mirrored_error_deg = np.median(np.abs(wrap_deg(turns_deg + seen_deg)))
    turns_alike = error_deg < min(_AGREEMENT_DEG, mirrored_error_deg + _COMPASS_NOISE_DEG)
    return bool(moves_alike and turns_alike)

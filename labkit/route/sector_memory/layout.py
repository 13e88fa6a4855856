"""Laying a recording out as a path: which views to keep, and where each lies from the last.

Poses are used if the recording has them and the pictures bear them out. Otherwise the pictures
alone give the path (visual odometry), in a unit of length that the tracker has to discover. Either
way the path need only be right over a few steps, since every look corrects the tracker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from labkit.geometry import Bools, Floats, Ints, unit_vectors, wrap_deg
from labkit.progress import track
from labkit.route.sector_memory import _kernels
from labkit.route.sector_memory._kernels import displaced
from labkit.sight import matching
from labkit.sight.describing import SHAPE, TINY
from labkit.sight.matching import FAR, NEAR, TIE, Fit, best_fit, parallax_grid
from labkit.sight.store import Store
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
        return _kernels.nearest_views(poses, views, self.poses, self.routes, _REACH, self.spacing)

    @cached_property
    def starts(self) -> Ints:
        """The first view of each route; of a corridor, the first in each lane."""
        rank = np.arange(len(self.routes)) - np.searchsorted(self.routes, self.routes)
        return np.flatnonzero((np.abs(self.along) < self.spacing / 2) & (rank < _REACH))

    def rivals(self, view: int, others: Ints | int) -> Bools:
        """Which `others` lie so far from a view that no camera could be placed by both."""
        reach = FAR * self.scenery[view] + self.spacing[view]
        gaps = np.hypot(*(self.poses[others, :2] - self.poses[view, :2]).T)
        return np.asarray(gaps > 2 * reach)

    def offsets(self, poses: Floats, views: Ints) -> Floats:
        """How far each pose is forward of its view, to its left, and turned to its left."""
        return _kernels.seen_from(self.poses[views], poses)


# What the pictures of a recording say about how the camera moved: visual odometry.

Compare = Callable[[int, int], Fit]  # how the second of two frames lies from the first

_LEAST_PARALLAX = 0.015  # a view that has moved less than this, about 1°, adds nothing...
_SMALL_TURN_DEG = 10.0  # ...unless it has turned by more than this
_FULL_STRIDE = 0.5  # the evidence that it takes to believe that a corridor has lost a view


def _distinct_views(
    compare: Compare, frames: Sequence[int]
) -> tuple[list[int], list[Fit], list[float]]:
    """The frames left when those taken standing still are dropped, and the fit of each link.

    Also return the share of each link's first frame that can be found again in its second.
    """
    kept, links, shares = [frames[0]], [], []
    for frame in track(frames[1:], "Learning the route"):
        link = compare(kept[-1], frame)
        share = float(link.evidence / (compare(kept[-1], kept[-1]).evidence + TINY))
        unmoved = link.parallax < _LEAST_PARALLAX and abs(link.facing_deg) < _SMALL_TURN_DEG
        if not unmoved or share < TIE or frame == frames[-1]:
            kept.append(frame)
            links.append(link)
            shares.append(share)
    return kept, links, shares


def _path_by_sight(links: Sequence[Fit], lengths: Floats) -> Floats:
    """Poses (links + 1, 3) from the turns seen, if each step went the way its first view faces."""
    headings_deg = np.cumsum([0.0, *(link.facing_deg for link in links)])
    steps = lengths[:, None] * unit_vectors(headings_deg[:-1])
    return np.column_stack([np.vstack([[0.0, 0.0], steps]).cumsum(axis=0), headings_deg])


def _one_pass(compare: Compare, frames: range) -> Sequence[int]:
    """All the frames; or of a corridor, whose views step mostly sideways, its middle lane."""
    firsts = frames[:-_REACH]
    if not firsts or fmean(_sideways(compare(k, k + 1)) for k in firsts) < _LEAST_PARALLAX:
        return frames

    def onward_evidence(stride: int) -> float:
        links = [compare(k, k + stride) for k in firsts[:: len(frames) // _REACH + 1]]
        return sum(link.evidence for link in links if _sideways(link) < 0)

    lanes = max(range(2, _REACH), key=onward_evidence)

    def merit(frame: int, stride: int) -> float:
        """How well a station's worth of views match those that come `stride` frames later."""
        station = range(frame, min(frame + lanes, frames.stop - lanes))
        evidence = fmean(compare(k, k + stride).evidence for k in station)
        return evidence + (_FULL_STRIDE if stride == lanes else 0)

    middle = [frames[lanes // 2]]
    while middle[-1] + lanes < frames.stop:
        # Views that lay out of bounds are missing, and then the next station comes sooner.
        strides = range(lanes, lanes // 2, -1)
        middle.append(middle[-1] + max(strides, key=partial(merit, middle[-1])))
    return middle


def _sideways(link: Fit) -> float:
    """Positive for a step that goes more sideways than onward."""
    return abs(link.left) - abs(link.forward)


# From the poses, or from those pictures, to a layout.

# Links are measured more finely than a search is, to tell creeping from rest.
_LINK_GRID = parallax_grid(_LEAST_PARALLAX, NEAR / 2, NEAR, FAR / 2)
# Near things sweep past so fast that they can pass for a sharp turn between neighbouring views. So
# a turn loses this much evidence, and a small one a part of it.
_TURN_COST = 2.0
_LEAST_COSINE = 0.8  # poses are trusted if their steps typically go within 37° of the way seen
_SMOOTHING = 9  # views over which a running median steadies what is measured by sight


def lay_out(store: Store, poses: Floats, bounds: Sequence[int]) -> Layout:
    """The layout of all the routes. Each runs from one of the frames in `bounds` up to the next."""
    cells_of = lru_cache(_REACH)(lambda frame: store.cells_of(store.views[frame]))
    costs = _TURN_COST * np.abs(np.sin(np.linspace(0, np.pi, SHAPE[1], endpoint=False)))

    @cache
    def compare(first: int, second: int) -> Fit:
        gains = matching.gains(store.cells[np.array([first])], cells_of(second))
        return best_fit(matching.search(gains, _LINK_GRID)[0] - costs, _LINK_GRID)

    routes = [range(start, end) for start, end in pairwise(bounds)]
    parts = [vars(_one_route(poses, compare, frames, k)) for k, frames in enumerate(routes)]
    return Layout(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _one_route(poses: Floats, compare: Compare, frames: range, route: int) -> Layout:
    """The layout of the route in `frames`."""
    in_metres = bool(np.isfinite(poses[frames]).all())
    if in_metres:
        kept, links, shares = _distinct_views(compare, frames)
        in_metres = _borne_out(poses[kept], links)
    if not in_metres:
        kept, links, shares = _distinct_views(compare, _one_pass(compare, frames))

    def per_view(per_link: Floats) -> Floats:
        steady = _running_median(per_link) if links else np.ones(1)
        return np.append(steady, steady[-1])[: len(kept)]

    parallax = np.array([max(link.parallax, _LEAST_PARALLAX) for link in links])
    path = poses[kept] if in_metres else _path_by_sight(links, per_view(parallax)[:-1])
    # What could not be found again after a step was nearer still than what could.
    matched = np.array(shares) + TINY
    steps = np.diff(path[:, :2], axis=0)
    lengths = np.maximum(np.hypot(*steps.T), TINY)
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
        scenery=per_view(lengths / parallax * np.sqrt(matched)),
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
    moves_alike = np.median(agreement / (sizes + TINY**2)) > _LEAST_COSINE

    turns_deg, seen_deg = np.diff(poses[:, 2]), np.array([link.facing_deg for link in links])
    error_deg = np.median(np.abs(wrap_deg(turns_deg - seen_deg)))
    mirrored_error_deg = np.median(np.abs(wrap_deg(turns_deg + seen_deg)))
    # On a straight route, the mirror image may be the better by half a column of noise.
    turns_alike = error_deg < min(_SMALL_TURN_DEG, mirrored_error_deg + 360 / SHAPE[1] / 2)
    return bool(moves_alike and turns_alike)

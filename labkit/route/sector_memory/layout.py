"""Laying a recording out as a path: which views to keep, and where each lies from the last.

Poses are used if the recording has them and the pictures bear them out. Otherwise the pictures
alone give the path (visual odometry), in a unit of length that the tracker has to discover. Either
way the path need only be right over a few steps, since every look corrects the tracker.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from labkit.geometry import Floats, Ints, unit_vectors, wrap_deg
from labkit.route.sector_memory import _kernels, by_sight
from labkit.route.sector_memory.by_sight import Compare
from labkit.route.sector_memory.matching import Fit
from labkit.tags import saved_as

_REACH = 12  # views this close in a recording may be neighbours: two stations of a corridor
_AGREEMENT_DEG = 10.0  # poses are trusted if their turns are typically this close to those seen
_COMPASS_NOISE_DEG = 1.0  # and are no worse than their mirror image's by more than this
_LEAST_COSINE = 0.8  # and if their steps typically go within 37° of the direction seen
_SMOOTHING = 9  # views over which a running median steadies what is measured by sight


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


def lay_out(poses: Floats, compare: Compare, frames: range, route: int) -> Layout:
    """The layout of the route in `frames`."""
    in_metres = bool(np.isfinite(poses[frames]).all())
    if in_metres:
        kept, links = by_sight.distinct_views(compare, frames)
        in_metres = _borne_out(poses[kept], links)
    if not in_metres:
        kept, links = by_sight.distinct_views(compare, by_sight.one_pass(compare, frames))

    def per_view(per_link: Floats) -> Floats:
        steady = _running_median(per_link) if links else np.ones(1)
        return np.append(steady, steady[-1])[: len(kept)]

    parallax = np.array([max(link.parallax, by_sight.LEAST_PARALLAX) for link in links])
    path = poses[kept] if in_metres else by_sight.path(compare, kept, per_view(parallax)[:-1])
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


def join(layouts: Sequence[Layout]) -> Layout:
    """Several routes' layouts as one."""
    parts = [vars(layout) for layout in layouts]
    return Layout(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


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

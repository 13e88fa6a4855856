"""The floor on which a robot can move among walls and furniture, and routes and places on it.

The floor is an occupancy grid: a chequerboard of small cells, each of which is free or not.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_range
from labkit.geometry import Bools, Bounds, Floats, Ints, Polyline, Rectangle
from labkit.worlds._kernels import mark_cells
from labkit.worlds.shapes import Mesh

_CELLS_PER_RADIUS = 4
_MOST_CELLS = 4e6  # a larger site gets larger cells
_MOST_PLACES = 150
_ROUTES = 4
# These three are in radii of the robot.
_LEAST_SPACING = 3  # between places
_AMPLE_ROOM = 4  # a route keeps this far from things, where it can
_LONGEST_REACH = 80  # from the start of a route to its goal, as the crow flies


@dataclass(frozen=True)
class Robot:
    """An upright cylinder that moves on the level z = 0.

    Parameters
    ----------
    radius_m, height_m : float
        Its size, in metres. It rolls over bumps and dips of up to a fifth of its height.
    """

    radius_m: float = 0.15
    height_m: float = 0.5

    def __post_init__(self) -> None:
        check_range("radius_m", self.radius_m, 1e-3)
        check_range("height_m", self.height_m, 1e-3)

    @property
    def bump_m(self) -> float:
        """The highest bump that it can cross, and the deepest dip."""
        return self.height_m / 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Floor(Bounds):
    """Bounds that follow the walls, the furniture and the edges of a floor.

    Attributes
    ----------
    workspace, keep_out
        The rectangle that the cells cover; and no zones, since the cells do their work.
    robot : Robot
        What is to move on it.
    cell_m : float
        The side of a cell. The first cell lies in the workspace's corner with the least x and y.
    room_m : array of shape (cells along x, cells along y)
        How far each cell is from the nearest thing that stops the robot.
    free : array of bool, of the same shape
        The cells in which the robot's middle may be.
    """

    robot: Robot
    cell_m: float
    room_m: Floats
    free: Bools

    __eq__, __hash__ = object.__eq__, object.__hash__  # Bounds would compare the rectangles alone

    def __repr__(self) -> str:
        return f"Floor({self.free.sum() * self.cell_m**2:.3g} m² for {self.robot})"

    def allows(
        self, start_m: tuple[float, float], end_m: tuple[float, float] | None = None
    ) -> bool:
        """Return whether the robot may stand at `start_m`, or go straight on to `end_m`."""
        end_m = start_m if end_m is None else end_m
        if not super().allows(start_m, end_m):
            return False
        count = 2 + int(2 * math.dist(start_m, end_m) / self.cell_m)
        return bool(self.free[self._cells(np.linspace(start_m, end_m, count))].all())

    def detour(
        self, start_m: tuple[float, float], end_m: tuple[float, float]
    ) -> list[tuple[float, float]]:
        """Return the points to pass between `start_m` and `end_m`: none if the way is clear."""
        if self.allows(start_m, end_m):
            return []
        return [(x_m, y_m) for x_m, y_m in self.route([start_m, end_m])[1:-1].tolist()]

    def route(self, via_m: ArrayLike) -> Floats:
        """Plan a smooth route that keeps away from things.

        Parameters
        ----------
        via_m : array of shape (points, 2)
            The start, any points to pass close by, and the goal, in metres.

        Returns
        -------
        array of shape (points, 2)
        """
        from skimage.graph import route_through_array

        stops_m = Polyline(via_m, "via_m").points_m
        for x_m, y_m in stops_m:
            if not self.allows((x_m, y_m)):
                raise InputError(f"The robot cannot stand at ({x_m:g}, {y_m:g}).")
        # A step costs more, the less room there is. A negative cost forbids a cell.
        ample_m = _AMPLE_ROOM * self.robot.radius_m
        costs = np.where(self.free, (ample_m / self.room_m.clip(self.cell_m, ample_m)) ** 2, -1)
        try:
            stops = np.transpose(self._cells(stops_m))
            legs = [route_through_array(costs, *ends)[0] for ends in pairwise(stops)]
        except ValueError:
            raise InputError("Walls or furniture block every way between those points.") from None
        path_m = self._middles_m(np.concatenate(legs))
        path_m[[0, -1]] = stops_m[[0, -1]]
        # Take the widest bends that cut no corner much closer than the path's tightest spot.
        tight_m = 0.9 * self.room_m[self._cells(path_m)].min()
        for bend_m in ample_m, ample_m / 2, ample_m / 4:
            smooth_m = rounded(path_m, bend_m)
            if self.room_m[self._cells(smooth_m)].min() >= tight_m and self._passes(smooth_m):
                return smooth_m
        return path_m

    def places(self) -> Floats:
        """Return up to about 150 points (n, 2) of a square grid, that have room round them."""
        enough_m = min(1.5 * self.robot.radius_m, float(np.median(self.room_m[self.free])))
        roomy = self.free & (self.room_m >= enough_m)
        least = round(_LEAST_SPACING * self.robot.radius_m / self.cell_m)
        stride = max(least, math.ceil(math.sqrt(roomy.sum() / _MOST_PLACES)))
        cells = np.argwhere(roomy)
        in_step = (cells - cells[len(cells) // 2]) % stride == 0
        return self._middles_m(cells[in_step.all(axis=1)])

    def routes(self) -> dict[str, Floats]:
        """Return up to four routes between far places, named "main", "route 2" and so on."""
        from scipy.spatial.distance import cdist

        places_m, routes = self.places(), []
        apart_m = cdist(places_m, places_m)
        taken = [int(apart_m.max(axis=1).argmin())]  # the middle, so that ends lie far from it
        for _ in range(min(_ROUTES, len(places_m) // 2)):
            start = int(apart_m[taken].min(axis=0).argmax())
            reach_m = max(_LONGEST_REACH * self.robot.radius_m, np.sort(apart_m[start])[1])
            # The goal is far from the start, and from the ends of the other routes.
            remoteness_m = apart_m[start] + apart_m[[*taken, start]].min(axis=0)
            goal = int((remoteness_m * (apart_m[start] <= reach_m)).argmax())
            with suppress(InputError):  # the floor may be in several parts
                routes.append(self.route(places_m[[start, goal]]))
            taken += [start, goal]
        return {f"route {k + 1}" if k else "main": route for k, route in enumerate(routes)}

    def _passes(self, path_m: Floats) -> bool:
        return all(self.allows(*leg) for leg in pairwise(map(tuple, path_m)))

    def _cells(self, points_m: Floats) -> tuple[Ints, Ints]:
        return _cells(points_m, self.workspace, self.cell_m)

    def _middles_m(self, cells: Ints) -> Floats:
        return np.asarray(self.workspace.corners()[0] + (cells + 0.5) * self.cell_m)


def find_floor(
    mesh: Mesh, workspace: Rectangle, robot: Robot, ground_m: float, known_m: Floats
) -> Floor:
    """The floor from which the robot can reach any of the points `known_m` (n, 2).

    If none of them is free, it is the roomiest part. So the inside of a cupboard is never floor.
    """
    from scipy.ndimage import label

    cell_m, room_m = _room(mesh, workspace, robot, ground_m)
    # Both the robot's middle and the thing that stops it may lie at the edges of their cells.
    parts, count = label(room_m >= robot.radius_m + cell_m)
    if not count:
        raise InputError(
            f"No floor at z = 0 has room for {robot}. Check the world's up, scale and floor_m."
        )
    inside = [workspace.contains(*point) for point in known_m]
    kept = np.setdiff1d(parts[_cells(known_m[inside], workspace, cell_m)], [0])
    if not len(kept):
        kept = 1 + np.bincount(parts.ravel(), room_m.ravel())[1:].argmax(axis=0, keepdims=True)
    return Floor(workspace, robot=robot, cell_m=cell_m, room_m=room_m, free=np.isin(parts, kept))


@lru_cache(maxsize=4)  # a copy of a world in another light has the same floor
def _room(mesh: Mesh, workspace: Rectangle, robot: Robot, ground_m: float) -> tuple[float, Floats]:
    """The side of a cell; and how far each cell is from an obstacle, a drop or the edge."""
    from scipy.ndimage import binary_closing, distance_transform_edt

    size_m = np.ptp(workspace.corners(), axis=0)
    cell_m = max(robot.radius_m / _CELLS_PER_RADIUS, math.sqrt(size_m.prod() / _MOST_CELLS))
    if cell_m > robot.radius_m:
        raise InputError(
            f"A floor of {size_m[0]:.0f} × {size_m[1]:.0f} m is over the limit of 2,000 × 2,000 "
            f"radii of {robot}. Check the scale, or give a smaller workspace."
        )
    shape = tuple((size_m / cell_m).astype(int) + 1)
    in_cells = (mesh.triangles - [*workspace.corners()[0], 0]) / cell_m

    def holds_a_surface(low_m: float, high_m: float) -> Bools:
        marked = np.zeros(shape, dtype=bool)
        mark_cells(in_cells, low_m / cell_m, high_m / cell_m, marked)
        return marked

    floor = holds_a_surface(-robot.bump_m, robot.bump_m) | (ground_m >= -robot.bump_m)
    floor |= binary_closing(floor, np.ones((3, 3)))  # a scan has cracks, which stop no wheel
    clear = floor & ~holds_a_surface(robot.bump_m, robot.height_m)
    return cell_m, cell_m * distance_transform_edt(np.pad(clear, 1))[1:-1, 1:-1]


def _cells(points_m: Floats, workspace: Rectangle, cell_m: float) -> tuple[Ints, Ints]:
    along_x, along_y = ((points_m - workspace.corners()[0]) / cell_m).astype(int).T
    return along_x, along_y


def rounded(path_m: ArrayLike, bend_m: float) -> Floats:
    """A path (k, 2) with the same ends, whose corners are smoothed over about `bend_m` each way."""
    from scipy.ndimage import gaussian_filter1d

    path, per_bend = Polyline(path_m), 8
    along_m = np.linspace(0, path.length_m, 2 + int(per_bend * path.length_m / bend_m))
    # Mirroring the path through each end keeps that end where it is.
    beyond = 4 * per_bend
    mirrored = np.pad(path.point_at(along_m), [(beyond,), (0,)], "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(mirrored, per_bend, axis=0)[beyond:-beyond])

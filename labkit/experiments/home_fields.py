"""Home vectors all round a spot: their field, their catchment area and their return ratio."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from labkit.agents.clearance import has_room
from labkit.devices.recorded_grid import GridRig
from labkit.errors import InputError, check_range
from labkit.experiments.floor import check_on_floor, reachable
from labkit.geometry import Bools, Bounds, Floats, Pose, bearing_deg, unit_vectors, wrap_deg
from labkit.homing.vector import MAX_TILT_DEG, home_vector
from labkit.panorama import Image, is_blank, turn
from labkit.progress import track
from labkit.recording import Recording
from labkit.worlds import World
from labkit.worlds.conditions import Conditions, Viewer

MAX_POINTS = 20_000
_STEP = 0.5  # a walk through the field takes steps of this many spacings
_LONGEST_WALK = 3.0  # it has failed after this many times the distance to the furthest point
_ROUNDING_M = 1e-9  # so that a point on the rim is inside


@dataclass(frozen=True, eq=False)
class HomeField:
    """The home vector at each point of a grid.

    Attributes
    ----------
    home_m : array of shape (2,)
        Where the snapshot was taken.
    points_m : array of shape (points, 2)
        Where the other views were taken.
    headings_deg : array of shape (points,)
        The way that each vector points, anticlockwise from +x. It is NaN for a blank view.
    confidences : array of shape (points,)
        The confidence of each vector.
    spacing_m : float
        The distance between neighbouring points.
    bounds : Bounds
        Where a walk through the field may go.
    """

    home_m: Floats
    points_m: Floats
    headings_deg: Floats
    confidences: Floats
    spacing_m: float
    bounds: Bounds

    def __repr__(self) -> str:
        return (
            f"HomeField({len(self.points_m)} points, median error {self.median_error_deg:.1f}°, "
            f"return ratio {self.return_ratio:.2f})"
        )

    @property
    def errors_deg(self) -> Floats:
        """How far each vector points from home, from 0 to 180. No vector counts as 90."""
        errors_deg = wrap_deg(self.headings_deg - bearing_deg(self.home_m - self.points_m))
        return np.nan_to_num(np.abs(errors_deg), nan=90.0)

    @property
    def median_error_deg(self) -> float:
        """The median of `errors_deg`. Chance is 90."""
        return float(np.median(self.errors_deg))

    @cached_property
    def returns(self) -> Bools:
        """The points from which a walk gets home, if it always obeys the nearest vector."""
        return np.array([self._leads_home(point_m) for point_m in self.points_m])

    @property
    def return_ratio(self) -> float:
        """The share of the points that lead home."""
        return float(self.returns.mean())

    @property
    def catchment_m2(self) -> float:
        """The area from which walks get home, in square metres. It ends where the field does."""
        return float(self.returns.sum() * self.spacing_m**2)

    def _leads_home(self, position_m: Floats) -> bool:
        step_m = _STEP * self.spacing_m
        furthest_m = np.linalg.norm(self.points_m - self.home_m, axis=1).max()
        for _ in range(round(_LONGEST_WALK * furthest_m / step_m) + 1):
            gaps_m = np.linalg.norm(self.points_m - position_m, axis=1)
            if np.linalg.norm(self.home_m - position_m) <= gaps_m.min() + _ROUNDING_M:
                return True
            heading_deg = self.headings_deg[gaps_m.argmin()]
            if gaps_m.min() > self.spacing_m or np.isnan(heading_deg):
                return False
            next_m = position_m + step_m * unit_vectors(heading_deg)
            if not has_room(self.bounds, position_m, next_m, 0):
                return False
            position_m = next_m
        return False


def home_field(
    place: World | Recording,
    home_m: tuple[float, float],
    radius_m: float = 0.5,
    spacing_m: float = 0.1,
    *,
    method: str = "min-warping",
    conditions: Conditions | None = None,
    max_tilt_deg: float = MAX_TILT_DEG,
    seed: int = 0,
    on_step: Callable[[HomeField], object] | None = None,
) -> HomeField:
    """Take a snapshot, and compute the home vector all round it, facing at random.

    Parameters
    ----------
    place : World or Recording
        A simulated world, or a recorded grid with poses and an elevation span.
    home_m : (float, float)
        Where the snapshot is taken. On a recorded grid it is the view nearest to this.
    radius_m : float
        How far from home the field reaches, in metres. What is walled off from home is left out.
    spacing_m : float
        The distance between its points, in metres. A recorded grid keeps its own.
    method : str
        See `lk.home_vector`.
    conditions : Conditions, optional
        How every view but the snapshot has changed.
    max_tilt_deg : float
        See `lk.home_vector`.
    seed : int
        The seed of the headings and of the conditions.
    on_step : function, optional
        Called after each vector with the field so far, whose other headings are still NaN.

    Returns
    -------
    HomeField
        The vectors, with their errors, their return ratio and their catchment area.
    """
    if not isinstance(place, World | Recording):
        raise InputError(f"place must be a world or a recorded grid, not {place!r}.")
    if np.shape(home_m) != (2,):
        raise InputError(f"home_m must be x and y in metres, such as (2, 1.25), not {home_m!r}.")
    check_range("radius_m", radius_m, 1e-4)
    check_range("spacing_m", spacing_m, 1e-4)
    home = Pose(*home_m)
    grid = (
        _Rendered(place, home, radius_m, spacing_m)
        if isinstance(place, World)
        else _Recorded(place, home, radius_m)
    )
    if not len(grid.points_m):
        raise InputError(f"No point lies within radius_m={radius_m:g} of home; widen it.")

    rng = np.random.default_rng(seed)
    viewer = Viewer(conditions or Conditions(), rng)
    headings_deg, confidences = np.full(len(grid.points_m), np.nan), np.zeros(len(grid.points_m))
    field = HomeField(
        grid.home_m, grid.points_m, headings_deg, confidences, grid.spacing_m, grid.bounds
    )
    for point in track(range(len(grid.points_m)), "Homing"):
        facing_deg = rng.uniform(-180, 180)
        view = grid.view(point, facing_deg, viewer)
        if not is_blank(view):
            vector = home_vector(
                grid.snapshot, view, place.elevation_deg, method, max_tilt_deg=max_tilt_deg
            )
            headings_deg[point] = wrap_deg(facing_deg + vector.bearing_deg)
            confidences[point] = vector.confidence
        if on_step is not None:
            on_step(
                replace(field, headings_deg=headings_deg.copy(), confidences=confidences.copy())
            )
    return field


class _Rendered:
    """The points of a square grid round home that lie on the floor of a simulated world."""

    def __init__(self, world: World, home: Pose, radius_m: float, spacing_m: float) -> None:
        check_on_floor(world, "home_m", home.xy_m)
        if np.pi * (radius_m / spacing_m) ** 2 > MAX_POINTS:
            raise InputError(f"This field needs over {MAX_POINTS:,} points; widen spacing_m.")
        self.world, self.bounds, self.spacing_m = world, world.bounds, spacing_m
        self.home_m, self.snapshot = np.array(home.xy_m), world.view(home)
        reach = int(radius_m / spacing_m) + 1
        offsets_m = spacing_m * np.array(list(product(range(-reach, reach + 1), repeat=2)))
        around_m = self.home_m + offsets_m[_within(offsets_m, radius_m)]
        self.points_m = reachable(self.bounds, [self.home_m], around_m)

    def view(self, point: int, heading_deg: float, viewer: Viewer) -> Image:
        x_m, y_m = self.points_m[point]
        return viewer.render(self.world, Pose(x_m, y_m, heading_deg))


class _Recorded:
    """The views of a recorded grid that lie round the one nearest to home."""

    def __init__(self, recording: Recording, home: Pose, radius_m: float) -> None:
        from scipy.spatial import KDTree

        self.recording, self.bounds = recording, GridRig(recording).bounds
        positions_m = recording.poses[:, :2]
        spots = KDTree(np.unique(positions_m, axis=0))
        self.spacing_m = float(np.median(spots.query(spots.data, k=[2])[0]))
        nearest = np.linalg.norm(positions_m - home.xy_m, axis=1).argmin()
        self.home_m, self.snapshot = positions_m[nearest], recording.panoramas[nearest]
        self._views = np.flatnonzero(_within(positions_m - self.home_m, radius_m))
        self.points_m = positions_m[self._views]

    def view(self, point: int, heading_deg: float, viewer: Viewer) -> Image:
        stored = self._views[point]
        left_deg = heading_deg - self.recording.poses[stored, 2]
        turned = turn(self.recording.panoramas[stored], left_deg)
        return viewer.alter(turned, self.recording.elevation_deg, heading_deg)


def _within(offsets_m: Floats, radius_m: float) -> Bools:
    """Which offsets from home lie within the radius, leaving out home itself."""
    distances_m = np.linalg.norm(offsets_m, axis=1)
    return np.asarray((distances_m > 0) & (distances_m <= radius_m + _ROUNDING_M))

"""Experiments on going somewhere: the field of home vectors round a spot, and a journey."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from labkit.agents.clearance import has_room
from labkit.agents.go_to import GoTo
from labkit.agents.loop import Ruling, navigate
from labkit.agents.run import Run
from labkit.devices.conditions import ChangedRig, conditions_in
from labkit.errors import InputError, check_count, check_range
from labkit.experiments.sites import Place, Site, reachable
from labkit.geometry import Bools, Bounds, Floats, Pose, bearing_deg, unit_vectors, wrap_deg
from labkit.homing.vector import MAX_TILT_DEG, as_homing_span, home_vector
from labkit.panorama import is_blank
from labkit.progress import track
from labkit.protocols import Action, Localizer
from labkit.recording import Recording

MAX_POINTS = 20_000
_STEP = 0.5  # a walk through the field takes steps of this many spacings
_LONGEST_WALK = 3.0  # it has failed after this many times the distance to the furthest point
_SPACING_M = 0.1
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
    place: Place,
    home_m: tuple[float, float],
    radius_m: float = 0.5,
    spacing_m: float | None = None,
    *,
    method: str = "min-warping",
    max_tilt_deg: float = MAX_TILT_DEG,
    seed: int = 0,
    on_step: Callable[[HomeField], object] | None = None,
    **changes: Any,
) -> HomeField:
    """Take a snapshot, and compute the home vector all round it, facing at random.

    Parameters
    ----------
    place : World, Recording or Rig
        A simulated world, a recorded grid with poses, or any rig. Its elevation span must be known.
    home_m : (float, float)
        Where the snapshot is taken. On a recorded grid it is the view nearest to this.
    radius_m : float
        How far from home the field reaches, in metres. What is walled off from home is left out.
    spacing_m : float, optional
        The distance between its points, in metres: by default 0.1. A recorded grid has its own.
    method : str
        See `lk.home_vector`.
    max_tilt_deg : float
        See `lk.home_vector`.
    seed : int
        The seed of the headings and of the conditions.
    on_step : function, optional
        Called after each vector with the field so far, whose other headings are still NaN.
    **changes
        How every view but the snapshot has changed: `conditions`, or any field of `lk.Conditions`.

    Returns
    -------
    HomeField
        The vectors, with their errors, their return ratio and their catchment area.
    """
    if np.shape(home_m) != (2,):
        raise InputError(f"home_m must be x and y in metres, such as (2, 1.25), not {home_m!r}.")
    check_range("radius_m", radius_m, 1e-4)
    site, rng = Site(place, seed), np.random.default_rng(seed)
    if site.grid is None:
        home = Pose(*home_m)
        spacing_m = _SPACING_M if spacing_m is None else spacing_m
        points_m = _floor_around(site, home, radius_m, spacing_m)
    elif spacing_m is None:
        home, points_m, spacing_m = _recorded_around(site.grid, Pose(*home_m), radius_m)
    else:
        raise InputError("A recorded grid has its own spacing, so leave spacing_m out.")
    if not len(points_m):
        raise InputError(f"No point lies within radius_m={radius_m:g} of home; widen it.")

    rig = ChangedRig(site.rig, conditions_in(changes), rng)
    span = as_homing_span(rig.elevation_deg)
    site.rig.travel_to(home)
    snapshot = site.rig.grab().copy()
    headings_deg, confidences = np.full(len(points_m), np.nan), np.zeros(len(points_m))

    def so_far() -> HomeField:
        vectors = headings_deg.copy(), confidences.copy()
        return HomeField(np.array(home.xy_m), points_m, *vectors, spacing_m, site.bounds)

    for point, (x_m, y_m) in enumerate(track(points_m, "Homing")):
        facing_deg = rng.uniform(-180, 180)
        rig.travel_to(Pose(x_m, y_m, facing_deg))
        view = rig.grab()
        if not is_blank(view):
            vector = home_vector(snapshot, view, span, method, max_tilt_deg=max_tilt_deg)
            headings_deg[point] = wrap_deg(facing_deg + vector.bearing_deg)
            confidences[point] = vector.confidence
        if on_step is not None:
            on_step(so_far())
    return so_far()


def _floor_around(site: Site, home: Pose, radius_m: float, spacing_m: float) -> Floats:
    """The points of a square grid round home that lie on the floor."""
    check_range("spacing_m", spacing_m, 1e-4)
    site.check_on_floor("home_m", home.xy_m)
    if np.pi * (radius_m / spacing_m) ** 2 > MAX_POINTS:
        raise InputError(f"This field needs over {MAX_POINTS:,} points; widen spacing_m.")
    reach = int(radius_m / spacing_m) + 1
    offsets_m = spacing_m * np.array(list(product(range(-reach, reach + 1), repeat=2)))
    return reachable(site.bounds, [home.xy_m], home.xy_m + offsets_m[_within(offsets_m, radius_m)])


def _recorded_around(grid: Recording, home: Pose, radius_m: float) -> tuple[Pose, Floats, float]:
    """The pose of the view nearest to home, the positions of those round it, and their spacing."""
    from scipy.spatial import KDTree

    positions_m = grid.poses[:, :2]
    spots = KDTree(np.unique(positions_m, axis=0))
    spacing_m = float(np.median(spots.query(spots.data, k=[2])[0]))
    nearest = np.linalg.norm(positions_m - home.xy_m, axis=1).argmin()
    around = _within(positions_m - positions_m[nearest], radius_m)
    return Pose(*grid.poses[nearest]), positions_m[around], spacing_m


def _within(offsets_m: Floats, radius_m: float) -> Bools:
    """Which offsets from home lie within the radius, leaving out home itself."""
    distances_m = np.linalg.norm(offsets_m, axis=1)
    return np.asarray((distances_m > 0) & (distances_m <= radius_m + _ROUNDING_M))


class Kidnapper:
    """A referee that carries the robot off once, and does not tell it.

    Parameters
    ----------
    after_steps : int
        How many steps the robot may take first.
    to : Pose
        Where it is put down.
    """

    def __init__(self, after_steps: int, to: Pose) -> None:
        check_count("after_steps", after_steps, 1)
        self._steps_left, self._to = after_steps, to

    def judge(self, pose: Pose, action: Action) -> Ruling:
        """Count the `action` that led to `pose`, and return a `Ruling` that may carry the robot."""
        self._steps_left -= 1
        return Ruling(put_at=self._to if self._steps_left == 0 else None)


def journey(
    place: Place,
    recording: Recording,
    goal: int,
    start: Pose,
    *,
    atlas: Localizer | None = None,
    step_m: float = 0.1,
    carried_back_after: int = 0,
    motor_noise_deg: float = 5.0,
    max_tilt_deg: float = MAX_TILT_DEG,
    seed: int = 0,
    on_step: Callable[[Run], object] | None = None,
    **changes: Any,
) -> Run:
    """Send a `GoTo` agent to a goal, as its panel does.

    Parameters
    ----------
    place : World, Recording or Rig
        Where it moves: a simulated world, a recorded grid or any rig.
    recording, goal, atlas, step_m, max_tilt_deg
        See `lk.agents.GoTo`.
    start : Pose
        Where it is put down. In a world, that must be on the floor.
    carried_back_after : int
        After this many steps it is carried back to the start and turned round. 0 means never.
    motor_noise_deg, seed, on_step
        See `lk.navigate`.
    **changes
        `conditions`, or any field of `lk.Conditions`, such as `occlusion` or `people`.

    Returns
    -------
    Run
        The `evidence` of each action holds the agent's `belief` and `plan`.
    """
    site = Site(place, seed)
    site.check_on_floor("The start", start.xy_m)
    return navigate(
        site.rig,
        GoTo(recording, goal, step_m, atlas=atlas, max_tilt_deg=max_tilt_deg),
        start,
        referee=Kidnapper(carried_back_after, start.turned(180)) if carried_back_after else None,
        conditions=conditions_in(changes),
        motor_noise_deg=motor_noise_deg,
        seed=seed,
        on_step=on_step,
    )

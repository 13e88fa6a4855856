"""Moving a rig through a list of poses and keeping what it sees."""

from __future__ import annotations

import time
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from labkit.adapters import AnyRig
from labkit.devices.simulated import GridRig, SimulatedRig
from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Bounds, Floats, Polyline, Pose, bearing_deg, unit_vectors
from labkit.io.files import as_path
from labkit.io.saving import CaptureFolder, claiming
from labkit.io.source import MAX_BYTES
from labkit.panorama import Image
from labkit.progress import track
from labkit.protocols import Rig
from labkit.recording import Recording

MAX_VIEWS = 100_000  # a day's work for a rig that takes one a second
_LEAST_SPACING_M = 1e-4  # finer than a rig can be placed
_ROUNDING_M = 1e-9  # so that a length which is a whole number of spacings keeps its last point
_STATIONS_PER_WEAVE = 8  # one swing to each side, with views at the middle and the extremes
_GRID_M = 0.5
_SIMULATED_VIEW_S = 1.0  # a simulation has its own clock, so that its results repeat
# The default folders of the captures that this program has begun and not finished.
# Each is kept with its rig, so that no other rig comes to have the same id.
_unfinished: dict[object, tuple[Path, Rig]] = {}


def capture_route(
    rig: Rig,
    route: ArrayLike,
    spacing_m: float = 0.05,
    corridor_m: float = 0.0,
    *,
    weave_m: float = 0.0,
    lanes: int = 5,
    look_ahead_m: float | None = None,
    folder: str | Path | None = None,
) -> Recording:
    """Record views along a route, each facing the way to go.

    Parameters
    ----------
    rig : Rig
        The camera to move. Unless it is a `SimulatedRig`, a route that leaves its workspace or
        meets a keep-out zone is refused before anything moves.
    route : array of shape (points, 2)
        x and y in metres.
    spacing_m : float
        The distance between views, along the route.
    corridor_m : float
        Also stand beside the route, out to this distance on either side. These views face back
        toward the route. Those that would lie outside the rig's bounds are left out.
    weave_m : float
        Swing this far from side to side, as ants do, while still looking along the route.
    lanes : int
        How many views stand side by side across a corridor.
    look_ahead_m : float, optional
        How far along the route a corridor's views aim. By default it is twice `corridor_m`.
    folder : str or Path, optional
        Where to write each view as it comes. A real device always gets one: by default, a new one
        in data/, which holds until that capture is finished or the rig is opened anew. The same
        call, with the same rig and lens, resumes an unfinished capture. A finished one is taken
        afresh, and the old views are kept in a subfolder.

    Returns
    -------
    Recording
        The views with their poses, times and, if the rig knows it, elevation span. Times are Unix
        times, except that simulated rigs count one second for each view. The poses are odometry's,
        so they are in error if the rig is a `ChangedRig` that slips or drifts.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.SimulatedRig(lk.worlds.arena())
    >>> recording = lk.capture_route(rig, [(1, 1), (1, 1.5)], spacing_m=0.25)
    >>> recording.poses.tolist()
    [[1.0, 1.0, 90.0], [1.0, 1.25, 90.0], [1.0, 1.5, 90.0]]
    """
    poses = route_poses(
        route, spacing_m, corridor_m, weave_m=weave_m, lanes=lanes, look_ahead_m=look_ahead_m
    ).reshape(-1, 3)
    rig = AnyRig(rig)
    bounds = rig.bounds
    if bounds is not None and not isinstance(rig.unwrapped, SimulatedRig):
        _check_route(bounds, Polyline(route))
    if bounds is not None and corridor_m:
        poses = poses[[bounds.allows((x_m, y_m)) for x_m, y_m, _ in poses]]
    return capture_poses(rig, poses, folder=folder, noted=rig.reckoned(poses))


def capture_grid(
    rig: Rig,
    places: ArrayLike | None = None,
    modules: ArrayLike | None = None,
    *,
    spacing_m: float | None = None,
    heading_deg: float = 0.0,
    folder: str | Path | None = None,
) -> Recording:
    """Record a view at each of a set of places, all facing the same way.

    Parameters
    ----------
    rig : Rig
        The camera to move. Unless it is a `SimulatedRig`, a place that it cannot reach within its
        bounds is refused before anything moves.
    places : array of shape (places, 2), optional
        x and y in metres, for up to 100,000 places. By default a grid fills the rig's bounds.
    modules : array of shape (places,), optional
        The part of a topological map that each place belongs to, as whole numbers.
    spacing_m : float, optional
        In place of `places`, the distance between the points of that grid. By default it is 0.5.
    heading_deg : float
        The way to face, anticlockwise from +x.
    folder : str or Path, optional
        Where to write each view as it comes, as for `capture_route`.

    Returns
    -------
    Recording
        The views with their poses, modules, times and elevation span, as for `capture_route`.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.SimulatedRig(lk.worlds.arena())
    >>> lk.capture_grid(rig, [(1, 1.5), (2, 1)], heading_deg=90).poses.tolist()
    [[1.0, 1.5, 90.0], [2.0, 1.0, 90.0]]
    """
    rig = AnyRig(rig)
    if places is None:
        places = grid_within(rig.bounds, _GRID_M if spacing_m is None else spacing_m)
    elif spacing_m is not None:
        raise InputError("Give places, or the spacing_m of a grid, and not both.")
    points = np.asarray(places, dtype=np.float64)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"places must be rows of x and y, shape (n, 2), not {points.shape}.")
    if len(points) > MAX_VIEWS:
        raise InputError(f"{len(points):,} places are over the limit of {MAX_VIEWS:,} views.")
    poses = np.column_stack([points, np.full(len(points), heading_deg)])
    return capture_poses(rig, poses, modules, folder)


def capture_poses(
    rig: AnyRig,
    poses: Floats,
    modules: ArrayLike | None = None,
    folder: str | Path | None = None,
    noted: Floats | None = None,
) -> Recording:
    """Record a view at each of some poses (n, 3). The plan is checked before anything moves.

    The recording holds those poses; or, if they are given, the ones that odometry has `noted`.
    """
    if not len(poses):
        raise InputError("There is no place to capture within the rig's bounds.")
    targets = [Pose(*row) for row in poses]
    noted = poses if noted is None else noted
    plan = Recording(np.zeros((len(poses), 1, 1)), noted, modules, rig.elevation_deg)
    if rig.bounds is not None and not isinstance(rig.unwrapped, SimulatedRig):
        _check_reachable(rig.bounds, targets, rig.is_machine)
    if folder is None and not rig.is_machine:
        return _take_views(rig, targets, plan, None)

    identity = {**rig.identity, "elevation_deg": rig.elevation_deg}  # it must be the same to resume
    job = id(rig.unwrapped), repr(identity), poses.tobytes()
    if folder is None:
        new = Path("data") / datetime.now().strftime("capture-%Y%m%d-%H%M%S-%f")
        folder, _ = _unfinished.setdefault(job, (new, rig))
        print(f'Saving views as they come. To resume later, pass folder="{folder.as_posix()}".')
    with claiming(as_path(folder)):
        saved = CaptureFolder(as_path(folder), plan, identity)
        recording = _take_views(rig, targets, plan, saved)
        saved.finish(recording)
    _unfinished.pop(job, None)
    return recording


def _take_views(
    rig: AnyRig, targets: list[Pose], plan: Recording, saved: CaptureFolder | None
) -> Recording:
    simulated = isinstance(rig.unwrapped, SimulatedRig | GridRig)
    times_s = np.empty(len(targets))
    done = saved.taken() if saved else 0
    for k, pose in enumerate(chain(targets[:done], track(targets[done:], "Capturing", done=done))):
        earlier = saved.read(k) if saved else None
        if earlier:
            view, times_s[k] = earlier
        else:
            rig.travel_to(pose)
            view = rig.grab()
            times_s[k] = k * _SIMULATED_VIEW_S if simulated else time.time()
        if k == 0:
            views = _room_for(len(targets), view)
        if view.shape != views.shape[1:]:
            raise InputError(
                f"View {k} has shape {view.shape}, but the first had {views.shape[1:]}. A capture "
                "needs one camera and lens throughout."
            )
        views[k] = view
        if saved and not earlier:
            saved.write(k, view, times_s[k])
    return Recording(views, plan.poses, plan.modules, plan.elevation_deg, times_s)


def _room_for(count: int, view: Image) -> Image:
    """An empty stack for `count` views like this one."""
    if count * view.nbytes > MAX_BYTES:
        raise InputError(
            f"{count:,} views of {view.shape[1]} × {view.shape[0]} are over the limit of "
            f"{MAX_BYTES / 1e9:g} GB. Widen the spacing, or capture in parts."
        )
    return np.empty((count, *view.shape), dtype=np.float32)


def _check_route(bounds: Bounds, route: Polyline) -> None:
    """Refuse a route that meets a keep-out zone, even between one view and the next."""
    for start_m, end_m in pairwise(route.points_m):
        if any(zone.meets(start_m, end_m) for zone in bounds.keep_out):
            raise InputError(
                f"The route meets a keep-out zone between {_place(*start_m)} and {_place(*end_m)}, "
                "so nothing moved. Lead it round the zone."
            )


def _check_reachable(bounds: Bounds, targets: list[Pose], travels: bool) -> None:
    """Refuse a pose that is out of bounds, or to which a rig that `travels` has no way."""
    for pose in targets:
        if not bounds.allows(pose.xy_m):
            in_zone = any(zone.contains(*pose.xy_m) for zone in bounds.keep_out)
            where = "in a keep-out zone" if in_zone else "outside the workspace"
            raise InputError(f"{_place(*pose.xy_m)} is {where}, so nothing moved.")
    if travels:
        for start, end in pairwise(targets):
            bounds.detour(start.xy_m, end.xy_m)  # it raises if zones block every way


def _place(x_m: float, y_m: float) -> str:
    return f"({x_m:.3f}, {y_m:.3f}) m"


# Where to stand, and which way to face, when recording a route or a grid.


def route_poses(
    route: ArrayLike,
    spacing_m: float = 0.05,
    corridor_m: float = 0.0,
    *,
    weave_m: float = 0.0,
    lanes: int = 5,
    look_ahead_m: float | None = None,
) -> Floats:
    """Poses (stations, lanes, 3) for views every `spacing_m`, each facing the way to go.

    corridor_m: also stand beside the route, in `lanes` lanes out to this distance on either side.
        Each view faces the point `look_ahead_m` further along, so familiar views steer back.
    weave_m: swing this far from side to side, as ants do, still looking along the route.
    """
    check_range("spacing_m", spacing_m, _LEAST_SPACING_M)
    check_range("corridor_m", corridor_m, 0)
    check_range("weave_m", weave_m, 0)
    check_count("lanes", lanes, 2, 99)
    path = Polyline(route)
    sideways_m = np.linspace(-corridor_m, corridor_m, lanes if corridor_m else 1)
    if path.length_m / spacing_m * len(sideways_m) > MAX_VIEWS:
        raise InputError(
            f"A {path.length_m:g} m route at spacing_m={spacing_m:g} needs over {MAX_VIEWS:,} "
            "views. Check that the route is in metres, or widen the spacing."
        )
    along_m = np.arange(0, path.length_m + _ROUNDING_M, spacing_m)
    headings_deg = path.heading_at(along_m, spacing_m)
    swing_m = weave_m * np.sin(2 * np.pi * np.arange(len(along_m)) / _STATIONS_PER_WEAVE)
    left = unit_vectors(headings_deg + 90)[:, None]
    points = path.point_at(along_m)[:, None] + (swing_m[:, None] + sideways_m)[..., None] * left
    if not corridor_m:
        return np.dstack([points, headings_deg[:, None]])
    # Aiming much closer than this makes a follower overshoot the route.
    look_ahead_m = 2 * corridor_m if look_ahead_m is None else look_ahead_m
    check_range("look_ahead_m", look_ahead_m, _LEAST_SPACING_M)
    beyond_m = np.maximum(along_m + look_ahead_m - path.length_m, 0)[:, None]
    targets = path.point_at(along_m + look_ahead_m) + beyond_m * unit_vectors(headings_deg[-1])
    return np.dstack([points, bearing_deg(targets[:, None] - points)])


def grid_within(bounds: Bounds | None, spacing_m: float) -> Floats:
    """Points (n, 2) every `spacing_m` within a rig's bounds, row by row."""
    if bounds is None:
        raise InputError("This rig has no bounds to fill with a grid; give places.")
    check_range("spacing_m", spacing_m, _LEAST_SPACING_M)
    area = bounds.workspace
    columns = int((area.x_max_m - area.x_min_m + _ROUNDING_M) / spacing_m) + 1
    rows = int((area.y_max_m - area.y_min_m + _ROUNDING_M) / spacing_m) + 1
    if rows * columns > MAX_VIEWS:
        raise InputError(f"spacing_m={spacing_m:g} needs over {MAX_VIEWS:,} views; widen it.")
    xs = np.arange(area.x_min_m, area.x_max_m + _ROUNDING_M, spacing_m).clip(max=area.x_max_m)
    ys = np.arange(area.y_min_m, area.y_max_m + _ROUNDING_M, spacing_m).clip(max=area.y_max_m)
    return np.array([(x, y) for y in ys for x in xs if bounds.allows((x, y))]).reshape(-1, 2)

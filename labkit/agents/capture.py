"""Moving a rig through a list of poses and keeping what it sees."""

from __future__ import annotations

import time
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.agents.walks import MAX_VIEWS, grid_within, route_poses
from labkit.devices.recorded_grid import GridRig
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError
from labkit.geometry import Bounds, Floats, Polyline, Pose
from labkit.io.capture_folder import CaptureFolder
from labkit.io.draft import claiming
from labkit.io.files import as_path
from labkit.io.source import MAX_BYTES
from labkit.panorama import Image, as_panorama
from labkit.progress import track
from labkit.protocols import HasIdentity, Rig, Travels, bounds_of, elevation_of, travel
from labkit.recording import Recording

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
        times, except that simulated rigs count one second for each view.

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
    bounds = bounds_of(rig)
    if bounds is not None and not isinstance(rig, SimulatedRig):
        _check_route(bounds, Polyline(route))
    if bounds is not None and corridor_m:
        poses = poses[[bounds.allows((x_m, y_m)) for x_m, y_m, _ in poses]]
    return _capture(rig, poses, None, folder)


def capture_grid(
    rig: Rig,
    places: ArrayLike | None = None,
    modules: ArrayLike | None = None,
    *,
    spacing_m: float = 0.5,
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
    spacing_m : float
        The distance between the points of the default grid.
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
    points = grid_points(rig, spacing_m) if places is None else np.asarray(places, dtype=np.float64)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"places must be rows of x and y, shape (n, 2), not {points.shape}.")
    if len(points) > MAX_VIEWS:
        raise InputError(f"{len(points):,} places are over the limit of {MAX_VIEWS:,} views.")
    poses = np.column_stack([points, np.full(len(points), heading_deg)])
    return _capture(rig, poses, modules, folder)


def grid_points(rig: Rig, spacing_m: float) -> Floats:
    """Points (n, 2) every `spacing_m` within the bounds of the rig."""
    bounds = bounds_of(rig)
    if bounds is None:
        raise InputError("This rig has no bounds to fill with a grid; give places.")
    return grid_within(bounds, spacing_m)


def _capture(
    rig: Rig, poses: Floats, modules: ArrayLike | None, folder: str | Path | None
) -> Recording:
    """Check the whole plan, and only then move."""
    if not len(poses):
        raise InputError("There is no place to capture within the rig's bounds.")
    targets = [Pose(*row) for row in poses]
    plan = Recording(np.zeros((len(poses), 1, 1)), poses, modules, elevation_of(rig))
    if not isinstance(rig, SimulatedRig):
        _check_reachable(rig, targets)
    if folder is None and not isinstance(rig, Travels):
        return _take_views(rig, targets, plan, None)
    job = id(rig), repr(_identity(rig)), poses.tobytes()
    if folder is None:
        new = Path("data") / datetime.now().strftime("capture-%Y%m%d-%H%M%S-%f")
        folder, _ = _unfinished.setdefault(job, (new, rig))
        print(f'Saving views as they come. To resume later, pass folder="{folder.as_posix()}".')
    with claiming(as_path(folder)):
        saved = CaptureFolder(as_path(folder), plan, _identity(rig))
        recording = _take_views(rig, targets, plan, saved)
        saved.finish(recording)
    _unfinished.pop(job, None)
    return recording


def _take_views(
    rig: Rig, targets: list[Pose], plan: Recording, saved: CaptureFolder | None
) -> Recording:
    simulated = isinstance(rig, SimulatedRig | GridRig)
    times_s = np.empty(len(targets))
    done = saved.taken() if saved else 0
    for k, pose in enumerate(chain(targets[:done], track(targets[done:], "Capturing", done=done))):
        earlier = saved.read(k) if saved else None
        if earlier:
            view, times_s[k] = earlier
        else:
            travel(rig, pose)
            view = as_panorama(rig.grab(), "What the rig's grab() returned")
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


def _identity(rig: Rig) -> dict[str, Any]:
    """What must be the same for a capture to resume."""
    known = rig.identity if isinstance(rig, HasIdentity) else {"class": type(rig).__qualname__}
    return {**known, "elevation_deg": elevation_of(rig)}


def _check_route(bounds: Bounds, route: Polyline) -> None:
    """Refuse a route that meets a keep-out zone, even between one view and the next."""
    for start_m, end_m in pairwise(route.points_m):
        if any(zone.meets(start_m, end_m) for zone in bounds.keep_out):
            raise InputError(
                f"The route meets a keep-out zone between {_place(*start_m)} and {_place(*end_m)}, "
                "so nothing moved. Lead it round the zone."
            )


def _check_reachable(rig: Rig, targets: list[Pose]) -> None:
    """Refuse a pose that is out of the rig's bounds, or that the rig has no way to."""
    bounds = bounds_of(rig)
    if bounds is None:
        return
    for pose in targets:
        if not bounds.allows(pose.xy_m):
            in_zone = any(zone.contains(*pose.xy_m) for zone in bounds.keep_out)
            where = "in a keep-out zone" if in_zone else "outside the workspace"
            raise InputError(f"{_place(*pose.xy_m)} is {where}, so nothing moved.")
    if isinstance(rig, Travels):
        for start, end in pairwise(targets):
            bounds.detour(start.xy_m, end.xy_m)  # it raises if zones block every way


def _place(x_m: float, y_m: float) -> str:
    return f"({x_m:.3f}, {y_m:.3f}) m"

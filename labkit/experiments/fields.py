"""What a view or a route model says from spot to spot, in a world or along a second recording."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit.adapters import reset
from labkit.agents.following import follow
from labkit.experiments.sites import Place, Site, reachable
from labkit.geometry import Bools, Floats, Polyline, Pose, wrap_deg
from labkit.panorama import Image, as_panorama, filled, turn, turned_views
from labkit.progress import track
from labkit.protocols import Familiarity
from labkit.recording import Recording
from labkit.route.eye import Eye
from labkit.route.perfect_memory import PerfectMemory
from labkit.route.scanning import Scan, scan, scan_offsets

_TEST_TURNS_DEG = (30, -30)  # half of the usual scan range, to either side


def rotational_difference(
    reference: ArrayLike, panorama: ArrayLike, step_deg: float = 2
) -> tuple[Floats, Floats]:
    """Compute the rotational image difference function, whose minimum is a visual compass.

    Parameters
    ----------
    reference : array of shape (rows, columns)
        The stored view.
    panorama : array of shape (rows, columns)
        The present view. It may be of another size.
    step_deg : float
        The angle between the turns that are tried, in degrees.

    Returns
    -------
    turns_deg : array of shape (turns,)
        Left turns all round, in [-180, 180).
    differences : array of shape (turns,)
        The root mean square difference of greys after each.

    References
    ----------
    Zeil, Hofmann and Chahl (2003), Journal of the Optical Society of America A 20(3).
    """
    stored, turns_deg = as_panorama(reference), scan_offsets(180, step_deg)
    views = turned_views(panorama, turns_deg, (stored.shape[0], stored.shape[1]))
    return turns_deg, np.sqrt(np.mean((filled(views) - filled(stored)) ** 2, axis=(1, 2)))


def translational_difference(rig: Place, pose: Pose, left_m: ArrayLike) -> Floats:
    """Compute the translational image difference function, which grows with distance.

    Parameters
    ----------
    rig : Rig, World or Recording
        The camera. It is moved to each spot.
    pose : Pose
        Where the reference view is taken.
    left_m : array of shape (steps,)
        Steps to the left of `pose`, in metres.

    Returns
    -------
    array of shape (steps,)
        The root mean square difference of greys from the reference view, after each step.
    """
    camera, views = Site(rig).rig, []
    for step_m in (0.0, *np.ravel(left_m)):
        camera.travel_to(pose.moved(left_m=step_m))
        views.append(camera.grab().copy())
    return np.asarray(np.sqrt(np.mean((np.array(views[1:]) - views[0]) ** 2, axis=(1, 2))))


@dataclass(frozen=True, eq=False)
class HeadingField:
    """The way that a model would go from each point of a grid.

    Attributes
    ----------
    points_m : array of shape (points, 2)
        Where it was asked.
    headings_deg : array of shape (points,)
        The heading that it chose, or NaN where no direction was familiar.
    confidences : array of shape (points,)
        The confidence of each scan.
    route_headings_deg : array of shape (points,)
        The heading of the nearest part of the route.
    """

    points_m: Floats
    headings_deg: Floats
    confidences: Floats
    route_headings_deg: Floats

    def __repr__(self) -> str:
        return f"HeadingField({len(self.points_m)} points, {self.wrong_share:.0%} of arrows wrong)"

    @property
    def wrong(self) -> Bools:
        """Arrows more than 90° from the heading of the nearest part of the route."""
        return np.abs(wrap_deg(self.headings_deg - self.route_headings_deg)) > 90

    @property
    def wrong_share(self) -> float:
        """The share of the arrows that are `wrong`."""
        return float(self.wrong.sum() / max(np.isfinite(self.headings_deg).sum(), 1))


def heading_field(
    rig: Place, model: Familiarity, route: ArrayLike, scan_deg: float = 180, spacing_m: float = 0.15
) -> HeadingField:
    """Ask a route model for a direction at every point of a grid.

    Parameters
    ----------
    rig : Rig, World or Recording
        The camera. The grid fills its bounds, but for what is walled off from the route.
    model : Familiarity
        The route model.
    route : array of shape (points, 2)
        The route, in metres. Each scan is centred on the heading of its nearest part.
    scan_deg : float
        How far to look to each side. 180° gives the route paper's Figure 7, and 60° its Figure 8.
    spacing_m : float
        The distance between the grid's points, in metres.

    Returns
    -------
    HeadingField
        An arrow for each point, for `lk.plots.field`.
    """
    site, rows = Site(rig), []
    for pose in track(_poses_on_grid(site, route, spacing_m), "Scanning"):
        site.rig.travel_to(pose)
        reset(model)
        looked = scan(model, site.rig.grab(), scan_deg)
        turn_deg = np.nan if looked.turn_deg is None else looked.turn_deg
        heading_deg = wrap_deg(pose.heading_deg + turn_deg)
        rows.append((*pose.xy_m, heading_deg, looked.confidence, pose.heading_deg))
    table = np.array(rows)
    return HeadingField(table[:, :2], *table[:, 2:].T)


@dataclass(frozen=True, eq=False)
class Catchment:
    """The starts on a grid from which a model reaches the goal.

    Attributes
    ----------
    points_m : array of shape (points, 2)
        The starts.
    arrived : array of bool, of shape (points,)
        Whether the run from each arrived.
    spacing_m : float
        The distance between neighbouring starts.
    """

    points_m: Floats
    arrived: Bools
    spacing_m: float

    def __repr__(self) -> str:
        return f"Catchment({self.area_m2:.2f} m², {self.arrived.mean():.0%} of starts)"

    @property
    def area_m2(self) -> float:
        """The area of the grid's cells from which it arrives, in square metres."""
        return float(self.arrived.sum() * self.spacing_m**2)


def catchment(
    rig: Place, model: Familiarity, route: ArrayLike, spacing_m: float = 0.25, **options: Any
) -> Catchment:
    """Follow a route from every point of a grid, facing along its nearest part.

    Parameters
    ----------
    rig : Rig, World or Recording
        The camera. The grid fills its bounds, but for what is walled off from the route.
    model : Familiarity or Agent
        What follows the route.
    route : array of shape (points, 2)
        The route, in metres.
    spacing_m : float
        The distance between the starts, in metres.
    **options
        Any other argument of `lk.follow`.

    Returns
    -------
    Catchment
        Which starts arrive, for `lk.plots.catchment`.
    """
    site = Site(rig)
    poses = _poses_on_grid(site, route, spacing_m)
    starts = track(poses, "Releasing")
    arrived = [follow(site.rig, model, route, start=start, **options).arrived for start in starts]
    return Catchment(np.array([pose.xy_m for pose in poses]), np.array(arrived), spacing_m)


def _poses_on_grid(site: Site, route: ArrayLike, spacing_m: float) -> list[Pose]:
    """A grid of the spots that are not walled off from a route, each facing along it."""
    path = Polyline(route)
    points_m = reachable(site.bounds, path.points_m, site.lattice(spacing_m))
    return [Pose(x, y, float(path.heading_at(path.nearest((x, y))[1]))) for x, y in points_m]


@dataclass(frozen=True, eq=False)
class Replay:
    """A turned frame, the model's scan of it, and the turn that best matches a training view."""

    view: Image
    scan: Scan
    match: Image
    match_turn_deg: float

    @property
    def error_deg(self) -> float:
        """No familiar direction counts as going straight on."""
        return abs(wrap_deg((self.scan.turn_deg or 0.0) - self.match_turn_deg))


def replay(
    model: Familiarity,
    training: Recording,
    repeat: Recording,
    frame: int = 0,
    turn_deg: float = 0.0,
    scan_deg: float = 60,
) -> Replay:
    """Turn one frame of a second recording, and see whether a model turns it back.

    This tests a model on real views, where nothing can be steered.

    Parameters
    ----------
    model : Familiarity
        A route model that was trained on `training`.
    training, repeat : Recording
        Two passes along one route.
    frame : int
        Which view of `repeat` to take.
    turn_deg : float
        How far to turn it left, in degrees.
    scan_deg : float
        How far the model looks to each side, in degrees.

    Returns
    -------
    Replay
        The model's scan, beside the best pixel match at full resolution and over all turns.
    """
    count, rows, columns = training.panoramas.shape
    memory = PerfectMemory(Eye(columns, rows), filled(training.panoramas).reshape(count, -1))
    offsets_deg = scan_offsets(180, max(360 / columns, 1))
    differences = memory.differences(repeat.panoramas[frame], offsets_deg)
    offset, match = np.unravel_index(differences.argmin(), differences.shape)
    reset(model)  # an answer must not depend on which frames were asked about before
    view = turn(repeat.panoramas[frame], turn_deg)
    back_deg = wrap_deg(float(offsets_deg[offset]) - turn_deg)
    return Replay(view, scan(model, view, scan_deg), training.panoramas[match], back_deg)


def heading_errors(model: Familiarity, training: Recording, repeat: Recording) -> Floats:
    """Measure how well a model turns back each frame of a second recording, turned by ±30°.

    Parameters
    ----------
    model : Familiarity
        A route model that was trained on `training`.
    training, repeat : Recording
        Two passes along one route.

    Returns
    -------
    array of shape (2 × frames,)
        The degrees between the model's turn and that of the best pixel match.
    """
    errors_deg = []
    for frame in track(range(len(repeat)), "Replaying"):
        for turn_deg in _TEST_TURNS_DEG:
            errors_deg.append(replay(model, training, repeat, frame, turn_deg).error_deg)
    return np.array(errors_deg)

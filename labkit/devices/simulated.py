"""Rigs with no hardware: a camera in a simulated world, and one over a recorded grid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from labkit.errors import InputError
from labkit.geometry import Bounds, Pose, Rectangle
from labkit.panorama import Image, turn
from labkit.recording import Recording
from labkit.worlds import World

_REACH = 0.55  # of a cell's diagonal: a little over half, so that the cell's middle is covered


class SimulatedRig:
    """A camera in a simulated world.

    It renders any pose, even inside an object. Capture and `navigate` keep to its `bounds`.

    Parameters
    ----------
    world : World
        What the camera sees.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.SimulatedRig(lk.worlds.arena())
    >>> rig.move_to(lk.Pose(1.5, 1.0, heading_deg=90))
    >>> rig.grab().shape
    (70, 360)
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.bounds = world.bounds
        self.elevation_deg = world.elevation_deg
        self.pose = Pose(0.0, 0.0)

    def __repr__(self) -> str:
        return f"SimulatedRig({self.world.name!r} at {self.pose})"

    @property
    def identity(self) -> dict[str, object]:
        """A digest of everything that settles what this rig shows."""
        import joblib

        world = self.world
        seen = world.mesh.triangles, world.mesh.greys, world.sky_grey, world.ground_grey
        camera = world.eye_height_m, world.elevation_deg, world.shape
        # A plain world's digest leaves these out, so that its unfinished captures still resume.
        more = filter(None, (world.mesh.skin, world.daylight, world.ground_m))
        return {"world": joblib.hash((seen, camera, *more))}

    def move_to(self, pose: Pose) -> None:
        """Put the camera at `pose`."""
        if not isinstance(pose, Pose):
            raise InputError(f"move_to needs lk.Pose(x_m, y_m, heading_deg), not {pose!r}.")
        self.pose = pose

    def grab(self) -> Image:
        """Return the present panorama, of the world's shape."""
        return self.world.view(self.pose)


@dataclass(frozen=True, kw_only=True)
class _Covered(Bounds):
    """Only where a view was recorded nearby: a grid's holes are out of bounds."""

    tree: Any
    reach_m: float

    def allows(
        self, start_m: tuple[float, float], end_m: tuple[float, float] | None = None
    ) -> bool:
        return bool(self.tree.query([start_m, end_m or start_m])[0].max() <= self.reach_m)


class GridRig:
    """A recorded grid as a rig. It shows the nearest view, turned to the heading asked for.

    With it, an agent can run closed-loop on real images.

    Parameters
    ----------
    recording : Recording
        Views of several places, all with positions and headings. Wherever no view was recorded
        nearby is out of bounds.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.GridRig(lk.capture_grid(lk.SimulatedRig(lk.worlds.arena()), spacing_m=0.5))
    >>> rig.move_to(lk.Pose(1.45, 1.05, heading_deg=90))
    >>> rig.grab().shape
    (70, 360)
    """

    def __init__(self, recording: Recording) -> None:
        from scipy.spatial import KDTree

        points_m = np.unique(recording.poses[:, :2], axis=0)
        if not np.isfinite(recording.poses).all() or len(points_m) < 2:
            raise InputError(
                "A GridRig needs views of several places, with positions and headings."
            )
        self.recording = recording
        self.elevation_deg = recording.elevation_deg
        # The nearest and third nearest neighbours give a cell's two sides, which may differ.
        gaps_m = KDTree(points_m).query(points_m, k=[2, min(4, len(points_m))])[0]
        reach_m = _REACH * float(np.hypot(*np.median(gaps_m, axis=0)))
        tree, area = KDTree(recording.poses[:, :2]), Rectangle.around(points_m)
        self.bounds = _Covered(area, tree=tree, reach_m=reach_m)
        self.pose = Pose(*recording.poses[0])

    @property
    def identity(self) -> dict[str, object]:
        """A digest of everything that settles what this rig shows."""
        import joblib

        return {"grid": joblib.hash((self.recording.panoramas, self.recording.poses))}

    def move_to(self, pose: Pose) -> None:
        """Put the camera at `pose`, which must lie near a recorded view."""
        if not self.bounds.allows(pose.xy_m):
            raise InputError(f"No view was recorded within {self.bounds.reach_m:.2g} m of {pose}.")
        self.pose = pose

    def grab(self) -> Image:
        """Return the nearest recorded panorama, turned to the present heading."""
        view = self.bounds.tree.query(self.pose.xy_m)[1]
        left_deg = self.pose.heading_deg - self.recording.poses[view, 2]
        return turn(self.recording.panoramas[view], left_deg)

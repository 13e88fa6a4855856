"""A simulated place: its objects, its routes and the eye that sees it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.geometry import Bounds, Floats, Ints, Pose, Rectangle
from labkit.panorama import Image, Shape, as_elevation_span, azimuths_deg, elevations_deg, tilt
from labkit.worlds._kernels import paint
from labkit.worlds.shapes import Mesh, join


@dataclass(frozen=True, eq=False)
class World:
    """A simulated place. It never changes: `moved`, `added` and `without` return edited copies.

    Parameters
    ----------
    name : str
        What tables and plots call it.
    objects : mapping from str to Mesh
        The things that are drawn on maps and are open to editing, by name.
    workspace : Rectangle
        The ground on which a camera may move, in metres.
    scenery : Mesh
        What is seen but not mapped, such as floors, ceilings and far walls.
    margin_m : float, optional
        How near an object the camera may come. None lets it pass through, as through grass.
    routes : mapping from str to array of shape (points, 2)
        Named paths, in metres.
    places : array of shape (places, 2)
        The points at which to capture a map, in metres.
    modules : array of shape (places,), optional
        The module of the map that each place belongs to.
    eye_height_m : float
        The camera's height above the ground.
    elevation_deg : (float, float)
        How far above the horizon the top and bottom edges of a panorama look.
    shape : (int, int)
        The rows and columns of a panorama.
    sky_grey, ground_grey : float
        The greys, in [0, 1], that show where no object does.
    tilt_deg : (float, float)
        The pitch and the roll that the camera has in every view; see `view`.
    """

    name: str
    objects: Mapping[str, Mesh]
    workspace: Rectangle
    scenery: Mesh = field(default_factory=lambda: join([]))
    margin_m: float | None = None
    routes: Mapping[str, Floats] = field(default_factory=dict)
    places: Floats = field(default_factory=lambda: np.empty((0, 2)))
    modules: Ints | None = None
    eye_height_m: float = 0.01
    elevation_deg: tuple[float, float] = (60.0, -15.0)
    shape: Shape = (75, 360)
    sky_grey: float = 1.0
    ground_grey: float = 0.5
    tilt_deg: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        as_elevation_span(self.elevation_deg)
        check_range("eye_height_m", self.eye_height_m, 0)
        for size in self.shape:
            check_count("Each side of shape", size, 1, 20_000)

    def __repr__(self) -> str:
        return f"World({self.name!r}, {len(self.objects)} objects, {len(self.routes)} routes)"

    @cached_property
    def mesh(self) -> Mesh:
        """Everything that can be seen, the scenery and then the objects, as one `Mesh`.

        `mesh.triangles` has the corners in metres, (triangles, 3, xyz), and `mesh.greys` has each
        triangle's grey. They are all that a renderer of your own needs to draw the solid things.
        """
        return join([self.scenery, *self.objects.values()])

    @cached_property
    def bounds(self) -> Bounds:
        """The workspace, with a keep-out zone round each object."""
        if self.margin_m is None:
            return Bounds(self.workspace)
        zones = tuple(mesh.footprint(self.margin_m) for mesh in self.objects.values())
        return Bounds(self.workspace, zones)

    def view(
        self, pose: Pose, pitch_deg: float = 0.0, roll_deg: float = 0.0, raised_m: float = 0.0
    ) -> Image:
        """Render the panorama seen from a pose.

        Parameters
        ----------
        pose : Pose
            Where the camera stands, and which way it faces.
        pitch_deg, roll_deg : float
            How far the camera's front, and its left side, are raised, in degrees.
        raised_m : float
            How far the camera is above its usual `eye_height_m`.

        Returns
        -------
        array of shape `World.shape`
            Greys in [0, 1].
        """
        height_m = self.eye_height_m + raised_m
        check_range("The camera's height", height_m, 0)
        pitch_deg, roll_deg = pitch_deg + self.tilt_deg[0], roll_deg + self.tilt_deg[1]
        rows = self.shape[0]
        if pitch_deg == roll_deg == 0:
            return self._level_view(pose, height_m, rows, self.elevation_deg)

        # A tilted camera sees above and below a level one. So render more rows, and tilt those.
        top_deg, bottom_deg = self.elevation_deg
        row_deg = (top_deg - bottom_deg) / rows
        extra_rows = math.ceil(math.hypot(pitch_deg, roll_deg) / row_deg)
        above = min(extra_rows, int((90 - top_deg) / row_deg))
        below = min(extra_rows, int((90 + bottom_deg) / row_deg))
        tall_deg = min(top_deg + above * row_deg, 90), max(bottom_deg - below * row_deg, -90)
        tall = self._level_view(pose, height_m, above + rows + below, tall_deg)
        return tilt(tall, tall_deg, pitch_deg, roll_deg)[above : above + rows]

    def added(self, name: str, mesh: Mesh) -> World:
        """Return a copy of the world with one more object, `mesh`, called `name`."""
        if name in self.objects:
            raise InputError(f"The world already has an object {name!r}; choose another name.")
        return replace(self, objects={**self.objects, name: mesh})

    def without(self, name: str) -> World:
        """Return a copy of the world that lacks the object called `name`."""
        check_choice("The object's name", name, self.objects)
        return replace(self, objects={key: m for key, m in self.objects.items() if key != name})

    def moved(self, name: str, dx_m: float = 0.0, dy_m: float = 0.0) -> World:
        """Return a copy of the world with the object `name` moved by `dx_m` and `dy_m` metres."""
        check_choice("The object's name", name, self.objects)
        return replace(self, objects={**self.objects, name: self.objects[name].moved(dx_m, dy_m)})

    def _level_view(
        self, pose: Pose, height_m: float, rows: int, elevation_deg: tuple[float, float]
    ) -> Image:
        slopes = np.tan(np.radians(elevations_deg(rows, elevation_deg)))
        azimuths = np.radians(pose.heading_deg + azimuths_deg(self.shape[1]))
        rays = np.array([azimuths, np.cos(azimuths), np.sin(azimuths)])
        image = np.empty((self.shape[1], rows), dtype=np.float32)
        image[:] = np.where(slopes < 0, self.ground_grey, self.sky_grey)
        eye = pose.x_m, pose.y_m, float(height_m)
        paint(self.mesh.triangles, self.mesh.greys, eye, rays, slopes, image)
        return np.ascontiguousarray(image.T)

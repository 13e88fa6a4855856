"""A simulated place: its objects, its routes and the eye that sees it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.geometry import Bounds, Floats, Ints, Pose, Rectangle
from labkit.panorama import Image, Shape, as_elevation_span, tilt
from labkit.worlds.daylight import Daylight
from labkit.worlds.floor import Floor, Robot, find_floor
from labkit.worlds.rendering import level_view, view_from_above
from labkit.worlds.shapes import Mesh, join


@dataclass(frozen=True, eq=False)
class World:
    """A simulated place. It never changes: its methods return edited copies.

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
        The camera's height above z = 0.
    elevation_deg : (float, float)
        How far above the horizon the top and bottom edges of a panorama look.
    shape : (int, int)
        The rows and columns of a panorama.
    sky_grey, ground_grey : float
        The greys, in [0, 1], that show where no object does.
    tilt_deg : (float, float)
        The pitch and the roll that the camera has in every view; see `view`.
    daylight : Daylight, optional
        The sun and the sky; see `in_daylight`. With None, surfaces show their own greys.
    robot : Robot, optional
        What carries the camera. It is stopped by the very shapes of things, and by the edge of the
        floor, so `margin_m` is not used.
    ground_m : float
        The height of the endless ground, which hides whatever lies beneath it.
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
    daylight: Daylight | None = None
    robot: Robot | None = None
    ground_m: float = 0.0

    def __post_init__(self) -> None:
        as_elevation_span(self.elevation_deg)
        check_range("eye_height_m", self.eye_height_m, self.ground_m)
        for size in self.shape:
            check_count("Each side of shape", size, 1, 20_000)
        if self.daylight is not None:
            object.__setattr__(self, "daylight", Daylight.of(self.daylight))

    def __repr__(self) -> str:
        return f"World({self.name!r}, {len(self.objects)} objects, {len(self.routes)} routes)"

    @cached_property
    def mesh(self) -> Mesh:
        """Everything that can be seen, the scenery and then the objects, as one `Mesh`.

        `mesh.triangles` has the corners in metres, (triangles, 3, xyz), and `mesh.greys` has each
        triangle's grey. They are all that a renderer of your own needs to draw the solid things.
        """
        return _joined(self.scenery, *self.objects.values())

    @cached_property
    def bounds(self) -> Bounds:
        """The robot's `floor`; or else the workspace, with a keep-out zone round each object."""
        if self.robot:
            return self.floor
        if self.margin_m is None:
            return Bounds(self.workspace)
        zones = tuple(mesh.footprint(self.margin_m) for mesh in self.objects.values())
        return Bounds(self.workspace, zones)

    @cached_property
    def floor(self) -> Floor:
        """Where the world's `robot` can go from its routes and places. It plans further routes."""
        if self.robot is None:
            raise InputError(f"{self} has no robot, and so no floor. Its `bounds` are rectangles.")
        known_m = np.vstack([self.places, *(route[0] for route in self.routes.values())])
        return find_floor(self.mesh, self.workspace, self.robot, self.ground_m, known_m)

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
            Greys in [0, 1]. In daylight they have noise, which is the same for the same pose.
        """
        height_m = self.eye_height_m + raised_m
        check_range("The camera's height", height_m, self.ground_m)
        pitch_deg, roll_deg = pitch_deg + self.tilt_deg[0], roll_deg + self.tilt_deg[1]
        rows = self.shape[0]
        if pitch_deg == roll_deg == 0:
            return level_view(self, pose, height_m, rows, self.elevation_deg)

        # A tilted camera sees above and below a level one. So render more rows, and tilt those.
        top_deg, bottom_deg = self.elevation_deg
        row_deg = (top_deg - bottom_deg) / rows
        extra_rows = math.ceil(math.hypot(pitch_deg, roll_deg) / row_deg)
        above = min(extra_rows, int((90 - top_deg) / row_deg))
        below = min(extra_rows, int((90 + bottom_deg) / row_deg))
        tall_deg = min(top_deg + above * row_deg, 90), max(bottom_deg - below * row_deg, -90)
        tall = level_view(self, pose, height_m, above + rows + below, tall_deg)
        return tilt(tall, tall_deg, pitch_deg, roll_deg)[above : above + rows]

    def from_above(self) -> Image:
        """Render the workspace as a map, with +y at the top, and without any ceiling."""
        return view_from_above(self)

    def in_daylight(
        self, sun_deg: float | None, sun_height_deg: float = 30.0, clouds: int = 0
    ) -> World:
        """Return a copy of the world under a sun that casts shadows, on textured ground.

        Its camera sets its own exposure, has shot noise, and shows white where there is glare.

        Parameters
        ----------
        sun_deg : float or None
            The heading of the sun, anticlockwise from +x. With None the sky is overcast.
        sun_height_deg : float
            How far the sun is above the horizon, from 0 to 90.
        clouds : int
            The seed of the clouds.

        Returns
        -------
        World
        """
        return replace(self, daylight=Daylight(sun_deg, sun_height_deg, clouds))

    def planned(self) -> World:
        """Return a copy of a world that has a `robot`, with routes and places where it had none."""
        places = self.places if len(self.places) else self.floor.places()
        return replace(self, routes=self.routes or self.floor.routes(), places=places)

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


@lru_cache(maxsize=4)  # so that copies of a world, which differ in light or tilt, share one mesh
def _joined(*meshes: Mesh) -> Mesh:
    return join(list(meshes))

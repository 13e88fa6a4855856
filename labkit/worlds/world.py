"""A simulated place: its objects, its routes and the eye that sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.geometry import Bounds, Floats, Ints, Pose, Rectangle
from labkit.panorama import Image, Shape
from labkit.worlds.render import render
from labkit.worlds.shapes import Mesh, join


@dataclass(frozen=True, eq=False)
class World:
    """A world never changes: `moved`, `added` and `without` each return an edited copy.

    objects: named meshes, drawn on maps and open to editing.
    scenery: what is seen but not mapped, such as floors, ceilings and far walls.
    margin_m: how near an object the camera may come; None lets it pass through, as through grass.
    routes: named paths, (k, 2) metres.
    places, modules: points (n, 2) at which to capture a map, and the module (n,) of each.
    elevation_deg: what the top and bottom edges of a panorama of `shape` look at.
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

    def __post_init__(self) -> None:
        top_deg, bottom_deg = self.elevation_deg
        check_range("The top of elevation_deg", top_deg, -89, 90)
        check_range("The bottom of elevation_deg", bottom_deg, -90, top_deg - 1)
        check_range("eye_height_m", self.eye_height_m, 0)
        for size in self.shape:
            check_count("Each side of shape", size, 1, 20_000)

    def __repr__(self) -> str:
        return f"World({self.name!r}, {len(self.objects)} objects, {len(self.routes)} routes)"

    @cached_property
    def mesh(self) -> Mesh:
        return join([self.scenery, *self.objects.values()])

    @cached_property
    def bounds(self) -> Bounds:
        if self.margin_m is None:
            return Bounds(self.workspace)
        zones = tuple(mesh.footprint(self.margin_m) for mesh in self.objects.values())
        return Bounds(self.workspace, zones)

    def view(self, pose: Pose) -> Image:
        """The panorama seen from `pose`."""
        rows, columns = self.shape
        top_deg, bottom_deg = self.elevation_deg
        slopes = np.tan(
            np.radians(top_deg + (np.arange(rows) + 0.5) / rows * (bottom_deg - top_deg))
        )
        backdrop = np.where(slopes < 0, self.ground_grey, self.sky_grey)
        return render(self.mesh, pose, self.eye_height_m, slopes, backdrop, columns)

    def added(self, name: str, mesh: Mesh) -> "World":
        if name in self.objects:
            raise InputError(f"The world already has an object {name!r}; choose another name.")
        return replace(self, objects={**self.objects, name: mesh})

    def without(self, name: str) -> "World":
        check_choice("The object's name", name, self.objects)
        return replace(self, objects={key: m for key, m in self.objects.items() if key != name})

    def moved(self, name: str, dx_m: float = 0.0, dy_m: float = 0.0) -> "World":
        check_choice("The object's name", name, self.objects)
        return replace(self, objects={**self.objects, name: self.objects[name].moved(dx_m, dy_m)})

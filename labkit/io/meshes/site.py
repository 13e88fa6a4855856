"""From a mesh file to a world, with a floor for a robot."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import InputError, check_choice, check_range
from labkit.geometry import Floats, Rectangle
from labkit.io.files import as_path
from labkit.io.meshes.obj import read_obj
from labkit.io.meshes.parts import as_objects
from labkit.io.meshes.scenes import read_scene
from labkit.worlds import Robot, World
from labkit.worlds.shapes import join

_MARGIN_M = 1.0  # of open ground round the objects
_LEVEL = 0.95  # a face is level if its normal points up by this much: within 18°
_LEAST_FLOOR = 0.1  # of the site's extent; less level surface than this is the tops of things
_STOREY = 0.3  # a level with this share of the largest one's area is also a floor
_CAMERA: dict[str, Any] = {"elevation_deg": (50, -40), "shape": (90, 360)}


def load_world(
    path: str | Path,
    up: str | None = None,
    scale: float = 1.0,
    *,
    radius_m: float | None = None,
    height_m: float | None = None,
    floor_m: float | None = None,
    **world: Any,
) -> World:
    """Read a world from a glTF, GLB, OBJ or PLY file, with its textures or vertex colours.

    The floor on which a robot can move is found, and routes and places are planned on it. The world
    is raised or lowered so that this floor is z = 0, and the camera sits on top of the robot.

    A world gets no robot if you give it a `margin_m`. Nor does an OBJ file of plain greys, unless
    you give a robot's size or floor: its objects stand on open ground, and an ant's eye sees them.

    Parameters
    ----------
    path : str or Path
        The file. Any materials and textures that it names must lie in its folder, or below it.
    up : {"y", "z"}
        The file's upward axis. In glTF it is "y". OBJ and PLY do not record it, so give it.
    scale : float
        Metres per unit of the file.
    radius_m, height_m : float, optional
        The size of the robot, by default 0.15 m and 0.5 m; see `lk.worlds.Robot`.
    floor_m : float, optional
        The height of the floor to use, in metres. By default it is 0 if there is a floor there,
        and otherwise the lowest large one. With no floor at all, the site stands on open ground.
    **world
        Any other field of `World`, such as `eye_height_m`, `margin_m` or `routes`.

    Returns
    -------
    World
        Its objects are the file's meshes, or its `o` or `g` groups.

    Examples
    --------
    >>> import labkit as lk
    >>> from pathlib import Path
    >>> _ = Path("sail.obj").write_text("o sail\\nv 1 0 0\\nv 1 1 0\\nv 1 0 2\\nf 1 2 3\\n")
    >>> list(lk.load_world("sail.obj", up="z").objects)
    ['sail']
    """
    path = as_path(path)
    kind = path.suffix.lower()
    check_choice(f"The type of {path.name}", kind, (".glb", ".gltf", ".obj", ".ply"))
    if up is None and kind in (".glb", ".gltf"):
        up = "y"
    check_choice(f'up, the upward axis of {path.name} (Blender exports "y"),', up, ("y", "z"))
    check_range("scale", scale, 1e-9)
    parts = read_obj(path) if kind == ".obj" else read_scene(path)
    objects = as_objects(parts, str(up), scale, path)
    whole = join(list(objects.values()))
    site = World(path.stem, objects, whole.footprint(_MARGIN_M))

    sizes = {"radius_m": radius_m, "height_m": height_m}
    given = {name: size for name, size in sizes.items() if size is not None}
    asked = bool(given) or floor_m is not None
    if asked and "margin_m" in world:
        raise InputError("Give margin_m, or a robot's size and floor, and not both.")
    if "margin_m" in world or not (asked or whole.skin or kind != ".obj"):
        return replace(site, **world)
    return replace(with_robot(site, Robot(**given), floor_m), **world).planned()


def with_robot(site: World, robot: Robot, floor_m: float | None) -> World:
    """The site, with a robot on its floor, and with that floor at z = 0."""
    whole = join([site.scenery, *site.objects.values()])  # `site.mesh` would be kept in memory
    corners_m, bump_m = whole.triangles.reshape(-1, 3), robot.bump_m
    lowest_m, top_m = corners_m[:, 2].min(), corners_m[:, 2].max()
    # A floor faces up, and so does a roof, but nothing rises above a roof.
    normals, heights_m = whole.normals(), whole.triangles[..., 2].mean(axis=1)
    is_level = normals[:, 2] > _LEVEL * np.linalg.norm(normals, axis=1)
    is_level &= heights_m < top_m - bump_m
    areas_m2 = normals[:, 2] / 2 * is_level
    # Things on open ground reach down to it all over the site. Their tops make no floor.
    feet_m = corners_m[corners_m[:, 2] <= lowest_m + bump_m]
    stands = _extent_m2(feet_m) > _extent_m2(corners_m) / 4
    least_m2 = _LEAST_FLOOR * _extent_m2(corners_m) if stands else 0.0

    if floor_m is None:
        floors_m = _floors_m(heights_m[is_level], areas_m2[is_level], least_m2, bump_m)
        at_zero = np.any(np.abs(floors_m) <= bump_m / 2)
        floor_m = 0.0 if at_zero else min(floors_m, default=lowest_m if stands else 0.0)
    else:
        check_range("floor_m", floor_m, -1e9, 1e9)
        least_m2 = 0.0
        if not np.any(np.abs(np.append(heights_m[is_level], lowest_m) - floor_m) <= bump_m):
            raise InputError(f"{site.name} has no floor at floor_m={floor_m:g}.")

    fields: dict[str, Any] = _CAMERA | {"robot": robot, "eye_height_m": robot.height_m}
    fields["scenery"] = site.scenery.moved(dz_m=-floor_m)
    fields["objects"] = {name: mesh.moved(dz_m=-floor_m) for name, mesh in site.objects.items()}
    underfoot = is_level & (np.abs(heights_m - floor_m) <= bump_m)
    if areas_m2[underfoot].sum() > least_m2:
        # The site has a floor of its own. The ground is put well below, so that a hole is a drop.
        fields["ground_m"] = lowest_m - floor_m - robot.height_m
        floor = whole.triangles[underfoot].reshape(-1, 3)
        fields["workspace"] = Rectangle.around(floor, 2 * robot.radius_m)
    return replace(site, **fields)


def _extent_m2(points_m: Floats) -> float:
    """The width times the length of some points (n, 3)."""
    return float(np.ptp(points_m[:, :2], axis=0).prod())


def _floors_m(heights_m: Floats, areas_m2: Floats, least_m2: float, bump_m: float) -> Floats:
    """The heights near which a large area of level faces lies, each as the mean of those faces."""
    order = heights_m.argsort()
    heights_m, areas_m2 = heights_m[order], areas_m2[order]
    first, last = np.searchsorted(heights_m, [heights_m - bump_m, heights_m + bump_m])

    def nearby_sum(values: Floats) -> Floats:
        running = np.append(0, values.cumsum())
        return np.asarray(running[last] - running[first])

    near_m2 = nearby_sum(areas_m2)
    is_large = near_m2 > max(least_m2, _STOREY * near_m2.max(initial=0))
    return np.asarray(nearby_sum(areas_m2 * heights_m)[is_large] / near_m2[is_large])

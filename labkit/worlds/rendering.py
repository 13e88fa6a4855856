"""A world's pictures: the panorama of a level camera, and the map from above."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from typing import TYPE_CHECKING

import numpy as np

from labkit.geometry import Floats, Pose
from labkit.kernels import thread_count
from labkit.panorama import Image, azimuths_deg, elevations_deg
from labkit.worlds._kernels import paint
from labkit.worlds.daylight import photographed
from labkit.worlds.rays import HAIR_M, stage_for

if TYPE_CHECKING:
    from labkit.worlds.world import World

# The rasteriser's time grows with the number of triangles, and Embree's hardly does.
_MOST_RASTERISED = 20_000
_RAYS_PER_THREAD = 10_000  # with fewer, starting a thread costs more than it saves
_MAP_PIXELS = 600  # along the longer side
_MAP_HEIGHT_M = 1.5  # above most furniture, and below the top of a doorway


def level_view(
    world: World, pose: Pose, height_m: float, rows: int, elevation_deg: tuple[float, float]
) -> Image:
    """The panorama of a level camera, with these `rows` between these elevations."""
    mesh, daylight, columns = world.mesh, world.daylight, world.shape[1]
    eye_m = pose.x_m, pose.y_m, float(height_m)
    elevations = np.radians(elevations_deg(rows, elevation_deg))
    azimuths = np.radians(pose.heading_deg + azimuths_deg(columns))

    def rasterised(values: Floats, backdrop: Floats | float) -> Floats:
        image = np.full((columns, rows), backdrop, dtype=np.float32)
        rays = np.array([azimuths, np.cos(azimuths), np.sin(azimuths)])
        ground_m = world.ground_m - HAIR_M
        paint(mesh.triangles, values, eye_m, ground_m, rays, np.tan(elevations), image)
        return image

    is_small = len(mesh.greys) <= _MOST_RASTERISED
    if is_small and not (mesh.skin or daylight):  # each pixel is simply its triangle's grey
        backdrop = np.where(elevations < 0, world.ground_grey, world.sky_grey)
        return np.ascontiguousarray(rasterised(mesh.greys, backdrop).T)

    hits = None
    if is_small:
        hits = rasterised(np.arange(len(mesh.greys), dtype=float), -1).astype(np.int32)
    directions = np.empty((columns, rows, 3), dtype=np.float32)
    directions[..., 0] = np.outer(np.cos(azimuths), np.cos(elevations))
    directions[..., 1] = np.outer(np.sin(azimuths), np.cos(elevations))
    directions[..., 2] = np.sin(elevations)
    pixel_angle = math.radians(max(360 / columns, (elevation_deg[0] - elevation_deg[1]) / rows))
    stage = stage_for(mesh, world.ground_m, world.ground_grey)
    image = np.empty((rows, columns), dtype=np.float32)
    threads = int(np.clip(image.size // _RAYS_PER_THREAD, 1, min(thread_count(), columns)))

    def render(first: int) -> None:
        """Each thread takes columns from all round the view, so that all have as much to do."""
        rays = np.ascontiguousarray(directions[first::threads]).reshape(-1, 3)
        known = None if hits is None else hits[first::threads].ravel()
        seen = stage.seen(np.array(eye_m), rays, pixel_angle, daylight or world.sky_grey, known)
        image[:, first::threads] = seen.reshape(-1, rows).T

    with ThreadPoolExecutor(threads) as pool:
        others = pool.map(render, range(1, threads))
        render(0)
        list(others)
    if daylight is None:
        return image
    # Each pose and each daylight has noise of its own, so a view is a function of them alone.
    moment = np.array([*astuple(pose), height_m, *daylight.to_sun, daylight.clouds])
    return photographed(image, np.random.default_rng(moment.view(np.uint64)))


def view_from_above(world: World) -> Image:
    """The greys that rays meet which fall straight down from beneath any ceiling."""
    area, height_m = world.workspace, max(world.eye_height_m, _MAP_HEIGHT_M)
    pixel_m = np.ptp(area.corners(), axis=0).max() / _MAP_PIXELS
    xs_m = np.arange(area.x_min_m + pixel_m / 2, area.x_max_m, pixel_m)
    ys_m = np.arange(area.y_max_m - pixel_m / 2, area.y_min_m, -pixel_m)
    origins_m = np.stack(np.broadcast_arrays(xs_m, ys_m[:, None], height_m), axis=-1)
    down = np.tile(np.array([0, 0, -1], dtype=np.float32), (len(xs_m) * len(ys_m), 1))
    stage = stage_for(world.mesh, world.ground_m, world.ground_grey)
    greys = stage.seen(origins_m.reshape(-1, 3), down, pixel_m / height_m, world.sky_grey)
    return np.asarray(greys.reshape(len(ys_m), -1), dtype=np.float32)

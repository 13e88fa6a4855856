"""Ray casting: what each pixel sees of a mesh, and whether the sun reaches it there."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np

from labkit.errors import MissingError
from labkit.geometry import Floats, Ints
from labkit.worlds._surface_kernels import meet
from labkit.worlds.daylight import Daylight, reflected
from labkit.worlds.shapes import Mesh, join
from labkit.worlds.textures import Skin, Texture, fractal_noise, mipmaps

HAIR_M = 1e-4  # the ground is drawn this much too low, so that a floor which lies on it shows
_SOIL_M = 4.0  # the ground's texture repeats after this far
# A ray to the sun starts this share of the mesh's size off its own surface, so as not to hit it.
_GAP = 1e-5
_BATCH = 10_000  # triangles at a time, to spare memory


class Stage:
    """A mesh over an endless ground, made ready for rays. Lengths count from its `middle_m`.

    Embree works in 32 bits, which are too few for a site that is given in a map's coordinates.
    """

    def __init__(self, mesh: Mesh, ground_m: float, ground_grey: float) -> None:
        ground = Mesh(np.array([[[0.0, 0, 0], [1, 0, 0], [0, 1, 0]]]), np.array([ground_grey]))
        ground = ground.moved(dz_m=ground_m - HAIR_M)
        # One triangle stands for the whole plane of the ground: a plain one, and one for daylight.
        self._plain_ground, self._soil = len(mesh.greys), len(mesh.greys) + 1
        whole = join([mesh, ground, ground.textured(_soil(), _SOIL_M)])
        points_m = (mesh if len(mesh.greys) else whole).triangles.reshape(-1, 3)
        self.middle_m = points_m.mean(axis=0)
        self._gap_m = _GAP * float(np.ptp(points_m - self.middle_m))
        self._embree, skin = _in_embree(mesh.triangles, self.middle_m), whole.skin_or_greys()
        self._faces = _faces(whole.triangles, skin, self.middle_m)
        self._mipmaps = mipmaps(skin.textures)

    def seen(
        self,
        origins_m: Floats,
        directions: Floats,
        pixel_angle: float,
        sky: Daylight | float,
        hits: Ints | None = None,
    ) -> Floats:
        """What comes back along some rays (n, 3): light under a `Daylight`, and else greys.

        `sky` is the daylight, or else the sky's grey. `pixel_angle` is how wide a pixel is, in
        radians. `hits` has the triangle that each ray meets, or -1, if that is known already.
        """
        count = len(directions)
        origins = _rows_of(origins_m - self.middle_m, count)
        if hits is None:
            hits = self._embree.run(origins, directions)
        ends, normals = np.zeros((2, count, 3), dtype=np.float32)
        greys = np.full(count, np.nan, dtype=np.float32)
        rays, met = (origins, directions, pixel_angle), (ends, normals, greys)
        ground = self._soil if isinstance(sky, Daylight) else self._plain_ground
        meet(rays, hits, ground, self._faces, self._mipmaps, self._gap_m, met)
        in_sky = np.flatnonzero(np.isnan(greys))
        if not isinstance(sky, Daylight):
            greys[in_sky] = sky
            return np.asarray(greys)

        # Only a surface that faces the sun needs a second ray, to ask whether anything is between.
        sunshine = np.maximum(normals @ sky.to_sun, 0)
        facing = np.flatnonzero(sunshine > 0)
        to_sun = _rows_of(sky.to_sun, len(facing))
        blockers = self._embree.run(ends.take(facing, axis=0), to_sun, query="OCCLUDED")
        sunshine[facing[blockers >= 0]] = 0
        for lamp_m in sky.lamps_m:
            sunshine += self._lamplight(lamp_m - self.middle_m, ends, normals)

        light = reflected(greys, normals, sunshine)
        light[in_sky] = sky.sky(directions.take(in_sky, axis=0))
        return light

    def _lamplight(self, lamp_m: Floats, points_m: Floats, normals: Floats) -> Floats:
        """A lamp's light on some surfaces, which falls off with the square of the distance."""
        to_lamp = (lamp_m - points_m).astype(np.float32)
        distances_m = np.linalg.norm(to_lamp, axis=1)
        to_lamp /= distances_m[:, None]
        # Embree writes into the distances, so it gets a copy.
        blockers = self._embree.run(points_m, to_lamp, distances_m.copy(), query="OCCLUDED")
        cosines = np.maximum((normals * to_lamp).sum(axis=1), 0)
        return np.asarray(np.where(blockers < 0, cosines / distances_m**2, 0))


stage_for = lru_cache(maxsize=2)(Stage)  # a tilt or another sun needs no new one, and each is large


def _in_embree(triangles: Floats, origin_m: Floats) -> Any:
    """Embree's scene: a tree of boxes within boxes, which leads a ray quickly to its triangle."""
    try:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene
    except ImportError as error:
        raise MissingError(
            f"Daylight and textures need embreex, which has no build for Linux on ARM: {error}"
        ) from error
    scene = EmbreeScene()
    if len(triangles):
        TriangleMesh(scene, (triangles - origin_m).astype(np.float32))
    # The first ray builds the tree, and two threads must not both do that.
    scene.run(*np.ones((2, 1, 3), dtype=np.float32))
    return scene


def _rows_of(vectors: Floats, count: int) -> Floats:
    """One vector, or one for each ray, as Embree takes them: (count, 3), in 32 bits."""
    return np.broadcast_to(vectors.astype(np.float32), (count, 3))


def _faces(triangles: Floats, skin: Skin, origin_m: Floats) -> tuple[Floats, Floats, Ints]:
    """For each triangle: four ramps, how many texels make a metre, and its texture's number."""
    ramps = np.empty((len(triangles), 4, 4))
    for first in range(0, len(triangles), _BATCH):
        batch = slice(first, first + _BATCH)
        ramps[batch] = _ramps(triangles[batch] - origin_m, skin.corners[batch])
    widths_and_heights = np.array([each.pixels.shape[::-1] for each in skin.textures])
    texels_per_m = np.linalg.norm(ramps[:, :2, :3], axis=2) * widths_and_heights[skin.numbers]
    return ramps, texels_per_m.max(axis=1), skin.numbers


def _ramps(corners: Floats, values: Floats) -> Floats:
    """The ramps (n, 4, 4) that give u, v, the tint and the height above a triangle, at any point.

    The first three have `values` (n, 3, 3) at the triangle's `corners` (n, 3, 3).
    """
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)  # each corner's far side
    normals = np.cross(opposite[:, 0], opposite[:, 1])
    sizes = np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    normals /= sizes
    # A corner's share in the mixture climbs from 0 on the opposite side to 1 at the corner itself.
    climbs = np.cross((normals / sizes)[:, None], opposite)
    changes = values - values[:, :1]
    slopes = np.concatenate([changes.swapaxes(1, 2) @ climbs, normals[:, None]], axis=1)
    at_first = np.pad(values[:, 0], [(0, 0), (0, 1)])
    return np.dstack([slopes, at_first - np.einsum("trx,tx->tr", slopes, corners[:, 0])])


@cache
def _soil() -> Texture:
    return Texture.of((0.8 + 0.1 * fractal_noise(np.random.default_rng(0), 1024)).clip(0, 1))

"""Objects made of grey triangles, to stand in a world."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_range
from labkit.geometry import Floats, Rectangle, unit_vectors
from labkit.worlds.textures import Skin, Texture, join_skins

_LIGHT = np.array([0.48, 0.36, 0.8])  # a unit vector toward a lamp that is high and to one side
_AMBIENT, _DIRECT = 0.72, 0.28  # shares of the light: enough from the lamp for edges to show
_CROWD_DISTANCES_M = (0.55, 0.7)  # about an arm's length
_CROWD_HEIGHTS_M, _CROWD_GREYS = (1.5, 1.9), (0.1, 0.8)
# A triangle's middle and six points round it, each as a mixture of its three corners.
_SAMPLE_POINTS = np.vstack([np.full(3, 1 / 3), 1 / 6 + np.eye(3) / 2, 4 / 9 - np.eye(3) / 3])


@dataclass(frozen=True, eq=False)
class Mesh:
    """An object made of grey triangles. ``a + b`` joins two.

    Parameters
    ----------
    triangles : array of shape (triangles, 3, 3)
        The x, y and z of each one's three corners, in metres, with z up.
    greys : array of shape (triangles,)
        From 0 for black to 1 for white.
    skin : Skin, optional
        Textures or vertex colours, from `textured` or `lk.load_world`. Views then show those, and
        `greys` only says roughly how bright each triangle is.
    """

    triangles: Floats
    greys: Floats
    skin: Skin | None = None

    def __post_init__(self) -> None:
        if self.greys.ndim != 1 or self.triangles.shape != (len(self.greys), 3, 3):
            raise InputError("A mesh needs triangles of shape (n, 3, 3) and n greys.")
        if not (np.isfinite(self.triangles).all() and np.all(abs(self.greys - 0.5) <= 0.5)):
            raise InputError("A mesh needs finite corners and greys in [0, 1].")
        if self.skin and len(self.skin.numbers) != len(self.greys):
            raise InputError("This skin was made for another number of triangles.")

    def __repr__(self) -> str:
        return f"Mesh({len(self.greys)} triangles)"

    def __add__(self, other: Mesh) -> Mesh:
        return join([self, other])

    def moved(self, dx_m: float = 0.0, dy_m: float = 0.0, dz_m: float = 0.0) -> Mesh:
        """Return a copy, moved by `dx_m`, `dy_m` and `dz_m` metres."""
        return replace(self, triangles=self.triangles + np.array([dx_m, dy_m, dz_m]))

    def footprint(self, margin_m: float = 0.0) -> Rectangle:
        """Return the ground that the object covers, with `margin_m` metres more all round."""
        return Rectangle.around(self.triangles.reshape(-1, 3), margin_m)

    def shaded(self) -> Mesh:
        """Darken each face by its angle to a fixed light, so that edges show."""
        normals = self.normals()
        facing = normals @ _LIGHT / np.maximum(np.linalg.norm(normals, axis=1), 1e-12)
        return replace(self, greys=self.greys * (_AMBIENT + _DIRECT * facing))

    def normals(self) -> Floats:
        """Return a vector (triangles, 3) square to each face, as long as twice the face's area."""
        a, b, c = self.triangles.transpose(1, 0, 2)
        return np.asarray(np.cross(b - a, c - a))

    def textured(self, picture: Texture | ArrayLike, size_m: float = 1.0) -> Mesh:
        """Return a copy whose greys are multiplied by a picture that repeats every `size_m` metres.

        `picture` has shape (rows, columns), and greys in [0, 1]. It stands upright on a wall, and
        has +y at its top on a floor.
        """
        check_range("size_m", size_m, 1e-6)
        texture = picture if isinstance(picture, Texture) else Texture.of(picture)
        # Each face is seen along the axis that it faces most. The other two become u and v.
        axes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(self.normals()).argmax(axis=1)]
        uv = np.take_along_axis(self.triangles, axes[:, None], axis=2) / size_m
        return skinned(self.triangles, Skin.of(self.greys[:, None], texture, uv))

    def skin_or_greys(self) -> Skin:
        """Return the skin; or, if there is none, one that shows the plain greys."""
        return self.skin or Skin.of(self.greys[:, None])


def skinned(triangles: Floats, skin: Skin) -> Mesh:
    """A mesh in a skin of one texture. Each triangle's grey is the mean of a few points on it."""
    samples = _SAMPLE_POINTS @ skin.corners
    greys = samples[..., 2] * skin.textures[0].nearest(samples[..., :2])
    return Mesh(triangles, greys.mean(axis=1).clip(0, 1), skin)


def join(meshes: list[Mesh]) -> Mesh:
    """All the meshes as one, with their triangles in the same order."""
    meshes = [mesh for mesh in meshes if len(mesh.greys)]
    if len(meshes) == 1:  # it may be a whole scan, so it is not copied
        return meshes[0]
    triangles = np.concatenate([np.empty((0, 3, 3)), *(mesh.triangles for mesh in meshes)])
    greys = np.concatenate([np.empty(0), *(mesh.greys for mesh in meshes)])
    if not any(mesh.skin for mesh in meshes):
        return Mesh(triangles, greys)
    return Mesh(triangles, greys, join_skins([mesh.skin_or_greys() for mesh in meshes]))


def quads(corners: ArrayLike, grey: ArrayLike) -> Mesh:
    """Flat four-sided faces (..., 4 corners, xyz), with one grey for all or one each."""
    faces = np.asarray(corners, dtype=np.float64).reshape(-1, 4, 3)
    greys = np.broadcast_to(np.ravel(grey).astype(np.float64), len(faces))
    return Mesh(faces[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3), np.repeat(greys, 2))


def sheet(origin: ArrayLike, across: ArrayLike, up: ArrayLike, greys: ArrayLike) -> Mesh:
    """A flat rectangle spanned by two vectors, tiled with one grey or a 2-D array of them."""
    tiles = np.atleast_2d(greys)
    v, u = np.mgrid[0 : 1 : (len(tiles) + 1) * 1j, 0 : 1 : (tiles.shape[1] + 1) * 1j]
    grid = np.asarray(origin) + u[..., None] * np.asarray(across) + v[..., None] * np.asarray(up)
    corners = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
    return quads(np.stack(corners, axis=2), tiles)


def column(
    x_m: float,
    y_m: float,
    radius_m: float,
    height_m: float,
    grey: float = 0.2,
    *,
    sides: int = 12,
    taper: float = 1.0,
    turn_deg: float = 0.0,
) -> Mesh:
    """Make an upright prism or cone.

    Parameters
    ----------
    x_m, y_m : float
        The middle of its foot, in metres.
    radius_m, height_m : float
        From that middle to each corner of its foot, and to its top, in metres.
    grey : float
        From 0 for black to 1 for white.
    sides : int
        How many faces go round it.
    taper : float
        How wide its top is beside its foot. 0 makes a cone.
    turn_deg : float
        How far it is turned anticlockwise, in degrees.

    Returns
    -------
    Mesh
        For `World.added`.
    """
    rim = radius_m * unit_vectors(turn_deg + (np.arange(sides + 1) + 0.5) * 360 / sides)
    foot = np.column_stack([rim, np.zeros(sides + 1)])
    top = np.column_stack([taper * rim, np.full(sides + 1, height_m)])
    mesh = quads(np.stack([foot[:-1], foot[1:], top[1:], top[:-1]], axis=1), grey)
    if taper:
        lid = np.stack([top[:-1], top[1:], np.tile([0, 0, height_m], (sides, 1))], axis=1)
        mesh += Mesh(lid, np.full(sides, grey))
    else:  # a cone's faces meet at its tip, so every second triangle has no area
        mesh = Mesh(mesh.triangles[::2], mesh.greys[::2])
    return mesh.shaded().moved(x_m, y_m)


def block(x_m: float, y_m: float, width_m: float, height_m: float, grey: float = 0.2) -> Mesh:
    """Make a box on a square foot.

    Parameters
    ----------
    x_m, y_m : float
        The middle of its foot, in metres.
    width_m, height_m : float
        Its size, in metres.
    grey : float
        From 0 for black to 1 for white.

    Returns
    -------
    Mesh
        For `World.added`.
    """
    return column(x_m, y_m, width_m / np.sqrt(2), height_m, grey, sides=4)


def person(x_m: float, y_m: float, height_m: float = 1.7, grey: float = 0.25) -> Mesh:
    """Make a standing figure: two legs, a body and a head.

    Parameters
    ----------
    x_m, y_m : float
        Where it stands, in metres.
    height_m : float
        How tall it is, in metres.
    grey : float
        The grey of its coat, from 0 for black to 1 for white.

    Returns
    -------
    Mesh
        For `World.added`.
    """
    h = height_m
    legs = [column(x_m + side * 0.055 * h, y_m, 0.05 * h, 0.48 * h, 0.6 * grey) for side in (-1, 1)]
    body = column(x_m, y_m, 0.11 * h, 0.37 * h, grey, taper=1.2).moved(dz_m=0.48 * h)
    head = column(x_m, y_m, 0.055 * h, 0.15 * h, 0.7).moved(dz_m=0.85 * h)
    return join([*legs, body, head])


def crowd(x_m: float, y_m: float, count: int, seed: int = 0) -> Mesh:
    """Make people who stand closely round a point. Each hides about a tenth of the view from it.

    Parameters
    ----------
    x_m, y_m : float
        The point, in metres.
    count : int
        How many people there are.
    seed : int
        The seed of their places, heights and greys.

    Returns
    -------
    Mesh
        For `World.added`.
    """
    rng = np.random.default_rng(seed)
    distances_m = rng.uniform(*_CROWD_DISTANCES_M, (count, 1))
    offsets_m = distances_m * unit_vectors(rng.uniform(0, 360, count))
    people = [
        person(x_m + dx_m, y_m + dy_m, rng.uniform(*_CROWD_HEIGHTS_M), rng.uniform(*_CROWD_GREYS))
        for dx_m, dy_m in offsets_m
    ]
    return join(people)

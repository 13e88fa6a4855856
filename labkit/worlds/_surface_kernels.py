"""Where a ray meets its triangle, and the grey of the patch that one pixel covers there.

A *ramp* is four numbers a, b, c and d. It gives a value at any point: a x + b y + c z + d.
"""

import math

import numpy as np
from numpy.typing import NDArray

from labkit.geometry import Floats, Ints
from labkit.kernels import kernel

Vector = tuple[float, float, float]
Texels = NDArray[np.uint8]

_U, _V, _TINT, _HEIGHT = range(4)  # the ramps of a triangle
_MOST_SAMPLES = 3  # along a patch that is seen aslant
_GRAZING = 1e-3  # the least cosine between a ray and a normal; it bounds a patch's length


@kernel
def meet(
    rays: tuple[Floats, Floats, float],
    hits: Ints,
    ground: int,
    faces: tuple[Floats, Floats, Ints],
    mipmaps: tuple[Texels, Ints],
    gap: float,
    met: tuple[Floats, Floats, Floats],
) -> None:
    """Fill in `met`: each ray's end, held `gap` off its surface; the normal there; and the grey.

    `rays` has their origins, their directions and the angle across a pixel, in radians. `hits` has
    the triangle that each ray meets, or -1, and `ground` is a triangle whose plane is endless.
    `faces` is as `rays.py` makes it. A ray that meets nothing leaves `met` as it was.
    """
    (origins, directions, pixel_angle), (ends, normals, greys) = rays, met
    (ramps, texels_per_m, textures), (texels, levels) = faces, mipmaps
    for k in range(len(hits)):
        origin, ray = _vector(origins[k]), _vector(directions[k])
        t, distance = -1, math.inf
        for candidate in int(np.int64(hits[k])), ground if ray[2] < 0 else -1:
            if candidate >= 0:
                plane = ramps[candidate, _HEIGHT]
                to_plane = -_value(plane, origin) / _change(plane, ray)
                if 0 < to_plane < distance:
                    t, distance = candidate, to_plane
        if t < 0:
            continue
        point, normal = _step(origin, ray, distance), _vector(ramps[t, _HEIGHT])
        cosine = _change(ramps[t, _HEIGHT], ray)

        # The pixel covers a patch, which is drawn out in the direction of the ray's slant. A few
        # samples are spread along it, from the mipmap whose texels are about as far apart as they.
        stretch = 1 / max(abs(cosine), _GRAZING)
        samples = min(int(stretch + 0.5), _MOST_SAMPLES)
        spacing = distance * pixel_angle * stretch / samples
        level, texel = 0, 1 / texels_per_m[t]
        while 1.5 * texel < spacing and level < levels.shape[1] - 1:
            level, texel = level + 1, 2 * texel
        mipmap = levels[textures[t], level]
        start, rows, columns = mipmap[0], mipmap[1], mipmap[2]
        slant = _step(ray, normal, -cosine)
        du, dv = spacing * _change(ramps[t, _U], slant), spacing * _change(ramps[t, _V], slant)
        u, v, total = _value(ramps[t, _U], point), _value(ramps[t, _V], point), 0.0
        for sample in range(samples):
            aside = sample - (samples - 1) / 2
            total += _bilinear(texels, start, rows, columns, u + aside * du, v + aside * dv)

        greys[k] = min(max(_value(ramps[t, _TINT], point), 0.0), 1.0) * total / samples
        for axis in range(3):
            outward = normal[axis] if cosine < 0 else -normal[axis]  # a triangle has two faces
            normals[k, axis], ends[k, axis] = outward, point[axis] + gap * outward


@kernel
def look_up(pixels: Texels, u: Floats, v: Floats) -> Floats:
    """The greys of a texture (rows, columns) at some points."""
    (rows, columns), texels, greys = pixels.shape, pixels.ravel(), np.empty_like(u)
    for k in range(len(u)):
        greys[k] = _bilinear(texels, 0, rows, columns, u[k], v[k])
    return greys


@kernel
def _bilinear(texels: Texels, start: int, rows: int, columns: int, u: float, v: float) -> float:
    """The grey at a point, blended between the four nearest texels."""
    top, bottom, down = _neighbours(-v, rows)
    left, right, across = _neighbours(u, columns)
    above, below = start + top * columns, start + bottom * columns
    upper = (1 - across) * texels[above + left] + across * texels[above + right]
    lower = (1 - across) * texels[below + left] + across * texels[below + right]
    return float((1 - down) * upper + down * lower) / 255


@kernel
def _neighbours(position: float, count: int) -> tuple[int, int, float]:
    """The two of `count` texels whose middles lie round a position, and how near the second is."""
    beyond = (position - np.floor(position)) * count + 0.5
    second = min(max(int(beyond), 0), count)
    return second - 1 if second else count - 1, second if second < count else 0, beyond - second


# Vectors are tuples, since numba would fetch memory for each small array.


@kernel
def _vector(row: Floats) -> Vector:
    return np.float64(row[0]), np.float64(row[1]), np.float64(row[2])


@kernel
def _step(start: Vector, way: Vector, far: float) -> Vector:
    return start[0] + far * way[0], start[1] + far * way[1], start[2] + far * way[2]


@kernel
def _change(ramp: Floats, way: Vector) -> float:
    return float(ramp[0] * way[0] + ramp[1] * way[1] + ramp[2] * way[2])


@kernel
def _value(ramp: Floats, point: Vector) -> float:
    return _change(ramp, point) + float(ramp[3])

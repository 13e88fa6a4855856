"""Triangles to a panorama, with a depth buffer.

Each column of a panorama looks along one upright half-plane. A triangle cuts that plane in a line
segment, which covers a run of rows. So each triangle costs only the pixels that it touches.
"""

import math

import numpy as np

from labkit.geometry import Floats, Ints, Pose
from labkit.kernels import kernel
from labkit.panorama import Image, azimuths_deg
from labkit.worlds.shapes import Mesh


def render(mesh: Mesh, pose: Pose, height_m: float, slopes: Floats, backdrop: Floats, columns: int) -> Image:
    """`slopes` holds the tangent of each row's elevation, and `backdrop` its grey."""
    azimuths = np.radians(pose.heading_deg + azimuths_deg(columns))
    x, y, z = mesh.corners - np.array([pose.x_m, pose.y_m, height_m])[:, None, None]
    first, count = _columns_covered(x, y, azimuths[0], columns)
    # The ground, a hair below z = 0 so that floors show, hides whatever lies beneath it.
    nearness = np.tile(np.maximum(-slopes / (height_m + 1e-4), 0.0), (columns, 1))
    image = np.tile(backdrop, (columns, 1))
    rays = np.cos(azimuths), np.sin(azimuths), slopes
    _paint(x, y, z, mesh.greys, first, count, *rays, nearness, image)
    return np.ascontiguousarray(image.T, dtype=np.float32)


def _columns_covered(x: Floats, y: Floats, first_azimuth: float, columns: int) -> tuple[Ints, Ints]:
    """For each triangle, the first column that may show it, and how many may."""
    at = np.arctan2(y, x, dtype=np.float32) - np.float32(first_azimuth)
    at *= -columns / (2 * np.pi)
    at[1:] -= columns * np.rint((at[1:] - at[0]) / columns)  # the short way round from corner 0
    first, last = np.ceil(at.min(axis=0) - 1e-3), np.floor(at.max(axis=0) + 1e-3)
    count = np.where(last - first >= columns // 2 - 1, columns, last - first + 1)  # round the eye
    return first.astype(np.int64) % columns, count.astype(np.int64)


@kernel
def _paint(
    x: Floats,
    y: Floats,
    z: Floats,
    greys: Floats,
    first: Ints,
    count: Ints,
    cos: Floats,
    sin: Floats,
    slopes: Floats,
    nearness: Floats,
    image: Floats,
) -> None:
    columns, rows = image.shape
    for t in range(len(greys)):
        a, b, c = (x[0, t], y[0, t], z[0, t]), (x[1, t], y[1, t], z[1, t]), (x[2, t], y[2, t], z[2, t])
        begin = end = rows // 2
        for step in range(first[t], first[t] + count[t]):
            column = step if step < columns else step - columns
            d0, z0, d1, z1 = _cut(a, b, c, cos[column], sin[column])
            if d0 <= 0 and d1 <= 0:
                continue
            # An end behind the eye means that the segment passes overhead or underfoot.
            moment = d0 * z1 - d1 * z0
            slope0 = z0 / d0 if d0 > 0 else math.copysign(math.inf, -moment)
            slope1 = z1 / d1 if d1 > 0 else math.copysign(math.inf, moment)
            top, bottom = max(slope0, slope1), min(slope0, slope1)
            # The run of rows changes little from one column to the next, so walk its ends along.
            while begin > 0 and slopes[begin - 1] <= top:
                begin -= 1
            while begin < rows and slopes[begin] > top:
                begin += 1
            while end > 0 and slopes[end - 1] < bottom:
                end -= 1
            while end < rows and slopes[end] >= bottom:
                end += 1
            level, tilt = (z1 - z0) / moment, (d0 - d1) / moment
            for row in range(np.uint64(begin), np.uint64(end)):
                near = level + tilt * slopes[row]  # one over the distance
                if near > nearness[column, row]:
                    nearness[column, row], image[column, row] = near, greys[t]


Point = tuple[float, float, float]


@kernel
def _cut(a: Point, b: Point, c: Point, cos: float, sin: float) -> tuple[float, float, float, float]:
    """Distance and height of both ends of a triangle's cut through one column's plane."""
    d0 = z0 = d1 = z1 = 0.0
    for p, q in (a, b), (b, c), (c, a):
        side_p, side_q = cos * p[1] - sin * p[0], cos * q[1] - sin * q[0]
        if (side_p > 0) != (side_q > 0):
            share = side_p / (side_p - side_q)
            x, y = p[0] + share * (q[0] - p[0]), p[1] + share * (q[1] - p[1])
            d0, z0, d1, z1 = d1, z1, cos * x + sin * y, p[2] + share * (q[2] - p[2])
    return d0, z0, d1, z1

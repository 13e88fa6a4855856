"""Triangles to a panorama, with a depth buffer.

Each column of a panorama looks along one upright half-plane. A triangle cuts that plane in a line
segment, which covers a run of rows. So each triangle costs only the pixels that it touches.
"""

import math

import numpy as np

from labkit.geometry import Floats
from labkit.kernels import kernel

Point = tuple[float, float, float]


@kernel
def paint(
    triangles: Floats, greys: Floats, eye: Point, rays: Floats, slopes: Floats, image: Floats
) -> None:
    """Paint the triangles over the backdrop that `image` (columns, rows) already holds.

    `rays` (3, columns) has each column's azimuth in radians, then its cosine and its sine.
    `slopes` has the tangent of each row's elevation.
    """
    columns, rows = image.shape
    first_azimuth, cos, sin = rays[0, 0], rays[1], rays[2]
    # The ground, a hair below z = 0 so that floors show, hides whatever lies beneath it.
    nearness = np.outer(np.ones(columns), np.maximum(-slopes / (eye[2] + 1e-4), 0.0))
    for t in range(len(greys)):
        a = triangles[t, 0, 0] - eye[0], triangles[t, 0, 1] - eye[1], triangles[t, 0, 2] - eye[2]
        b = triangles[t, 1, 0] - eye[0], triangles[t, 1, 1] - eye[1], triangles[t, 1, 2] - eye[2]
        c = triangles[t, 2, 0] - eye[0], triangles[t, 2, 1] - eye[1], triangles[t, 2, 2] - eye[2]
        first, count = _columns_covered(a, b, c, first_azimuth, columns)
        begin = end = rows // 2
        for step in range(first, first + count):
            column = np.uint64(step if step < columns else step - columns)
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


@kernel
def _columns_covered(
    a: Point, b: Point, c: Point, first_azimuth: float, columns: int
) -> tuple[int, int]:
    """The first column that may show a triangle, and how many may."""
    start, per_radian = first_azimuth - _rough_atan2(a[1], a[0]), columns / (2 * math.pi)
    to_b = _rough_atan2(a[0] * b[1] - a[1] * b[0], a[0] * b[0] + a[1] * b[1])
    to_c = _rough_atan2(a[0] * c[1] - a[1] * c[0], a[0] * c[0] + a[1] * c[1])
    left, right = max(to_b, to_c, 0.0) + 0.002, min(to_b, to_c, 0.0) - 0.002
    if left - right >= math.pi or (a[0] == 0 and a[1] == 0):  # it lies over or under the eye
        return 0, columns
    first = math.ceil((start - left) * per_radian)
    return first % columns, math.floor((start - right) * per_radian) - first + 1


@kernel
def _rough_atan2(y: float, x: float) -> float:
    """Within 0.001 rad, which is enough to bound a triangle, and several times faster."""
    t = (abs(y) - abs(x)) / (abs(y) + abs(x) + 1e-300)
    angle = math.pi / 4 + t * (0.995354 + t * t * (0.079331 * t * t - 0.288679))
    return math.copysign(angle if x >= 0 else math.pi - angle, y)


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

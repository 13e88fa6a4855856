"""Rasterising: triangles to a panorama, with a depth buffer, and to the cells of a floor.

Each column of a panorama looks along one upright half-plane. A triangle cuts that plane in a line
segment, which covers a run of rows. So each triangle costs only the pixels that it touches.
"""

import math

import numpy as np

from labkit.geometry import Bools, Floats
from labkit.kernels import kernel

Point = tuple[float, float, float]


@kernel
def paint(
    triangles: Floats,
    values: Floats,
    eye: Point,
    ground_z: float,
    rays: Floats,
    slopes: Floats,
    image: Floats,
) -> None:
    """Paint each triangle's value over the backdrop that `image` (columns, rows) already holds.

    `rays` (3, columns) has each column's azimuth in radians, then its cosine and its sine.
    `slopes` has the tangent of each row's elevation.
    """
    columns, rows = image.shape
    first_azimuth, cos, sin = rays[0, 0], rays[1], rays[2]
    # The ground hides whatever lies beneath it.
    nearness = np.outer(np.ones(columns), np.maximum(-slopes / (eye[2] - ground_z), 0.0))
    for t in range(len(values)):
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
                    nearness[column, row], image[column, row] = near, values[t]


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


@kernel
def mark_cells(triangles: Floats, low: float, high: float, cells: Bools) -> None:
    """Mark the `cells` (along x, along y) over which a triangle lies between two heights.

    Lengths are in cells. Each triangle is cut down to that slab, and then to each cell in turn.
    """
    for triangle in triangles:
        if triangle[:, 2].max() < low or triangle[:, 2].min() > high:
            continue
        in_slab = _between(triangle, 2, low, high)
        for x in _cells_spanned(in_slab[:, 0], cells.shape[0]):
            in_strip = _between(in_slab, 0, float(x), x + 1.0)
            for y in _cells_spanned(in_strip[:, 1], cells.shape[1]):
                cells[x, y] = True


@kernel
def _between(polygon: Floats, axis: int, low: float, high: float) -> Floats:
    """The corners of the part of a convex polygon (k, 3) that lies between two planes."""
    corners, count = np.empty((3 * len(polygon), 3)), 0
    for k in range(len(polygon)):
        start, end = polygon[k - 1], polygon[k]
        for plane in (low, high) if start[axis] < end[axis] else (high, low):
            if (start[axis] < plane) != (end[axis] < plane):
                share = (plane - start[axis]) / (end[axis] - start[axis])
                corners[count], count = start + share * (end - start), count + 1
        if low <= end[axis] <= high:
            corners[count], count = end, count + 1
    return corners[:count]


@kernel
def _cells_spanned(positions: Floats, count: int) -> range:
    if not len(positions):
        return range(0)
    return range(max(math.floor(positions.min()), 0), min(math.floor(positions.max()) + 1, count))

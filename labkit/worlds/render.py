"""Triangles to a panorama, with a depth buffer.

Each column of a panorama looks along one upright half-plane. A triangle cuts that plane in a line
segment, which covers a run of rows. So each triangle costs only the pixels that it touches.
"""

import math

import numpy as np

from labkit.geometry import Floats, Pose
from labkit.kernels import kernel
from labkit.panorama import Image, azimuths_deg
from labkit.worlds.shapes import Mesh


def render(mesh: Mesh, pose: Pose, height_m: float, slopes: Floats, image: Image) -> None:
    """Paint `mesh` over `image`. `slopes` holds the tangent of each row's elevation."""
    azimuths = np.radians(pose.heading_deg + azimuths_deg(image.shape[1]))
    # The ground, a hair below z = 0 so that floors show, hides whatever lies beneath it.
    nearness = np.tile(np.maximum(-slopes / (height_m + 1e-4), 0.0), (len(azimuths), 1))
    eye = np.array([pose.x_m, pose.y_m, height_m])
    rays = azimuths[0], np.cos(azimuths), np.sin(azimuths)
    _paint(mesh.triangles, mesh.greys, eye, *rays, slopes, nearness, image)


@kernel
def _paint(
    triangles: Floats,
    greys: Floats,
    eye: Floats,
    first_azimuth: float,
    cos: Floats,
    sin: Floats,
    slopes: Floats,
    nearness: Floats,
    image: Image,
) -> None:
    rows, columns = image.shape
    corners = np.empty((3, 3))
    for triangle in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                corners[corner, axis] = triangles[triangle, corner, axis] - eye[axis]
        first, count = _columns_covered(corners, first_azimuth, columns)
        for step in range(count):
            column = (first + step) % columns
            d0, z0, d1, z1 = _cut(corners, cos[column], sin[column])
            if d0 <= 0 and d1 <= 0:
                continue
            # An end behind the eye means that the segment passes overhead or underfoot.
            moment = d0 * z1 - d1 * z0
            slope0 = z0 / d0 if d0 > 0 else math.copysign(math.inf, -moment)
            slope1 = z1 / d1 if d1 > 0 else math.copysign(math.inf, moment)
            top, bottom = max(slope0, slope1), min(slope0, slope1)
            row = _first_row_below(slopes, top)
            while row < rows and slopes[row] >= bottom:
                near = (z1 - z0 - slopes[row] * (d1 - d0)) / moment  # one over the distance
                if near > nearness[column, row]:
                    nearness[column, row] = near
                    image[row, column] = greys[triangle]
                row += 1


@kernel
def _columns_covered(corners: Floats, first_azimuth: float, columns: int) -> tuple[int, int]:
    """The first column that may show a triangle, and how many may."""
    x, y = corners[0, 0], corners[0, 1]
    left = right = 0.0
    for corner in range(1, 3):
        u, v = corners[corner, 0], corners[corner, 1]
        angle = math.atan2(x * v - y * u, x * u + y * v)
        left, right = max(left, angle), min(right, angle)
    if left - right >= math.pi - 1e-9 or (x == 0 and y == 0):
        return 0, columns
    start, per_radian = first_azimuth - math.atan2(y, x), columns / (2 * math.pi)
    first = math.ceil((start - left) * per_radian - 1e-6)
    return first, math.floor((start - right) * per_radian + 1e-6) - first + 1


@kernel
def _cut(corners: Floats, cos: float, sin: float) -> tuple[float, float, float, float]:
    """Distance and height of both ends of a triangle's cut through one column's plane."""
    d0 = z0 = d1 = z1 = 0.0
    for a in range(3):
        b = (a + 1) % 3
        side_a = cos * corners[a, 1] - sin * corners[a, 0]
        side_b = cos * corners[b, 1] - sin * corners[b, 0]
        if (side_a > 0) != (side_b > 0):
            share = side_a / (side_a - side_b)
            x = corners[a, 0] + share * (corners[b, 0] - corners[a, 0])
            y = corners[a, 1] + share * (corners[b, 1] - corners[a, 1])
            d0, z0 = d1, z1
            d1, z1 = cos * x + sin * y, corners[a, 2] + share * (corners[b, 2] - corners[a, 2])
    return d0, z0, d1, z1


@kernel
def _first_row_below(slopes: Floats, slope: float) -> int:
    low, high = 0, len(slopes)
    while low < high:
        middle = (low + high) // 2
        if slopes[middle] > slope:
            low = middle + 1
        else:
            high = middle
    return low

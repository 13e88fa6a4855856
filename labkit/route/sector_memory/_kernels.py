"""The geometry of a crowd of poses. Each function has a plain twin in the tests."""

import math

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.kernels import kernel


@kernel
def displaced(poses: Floats, steps: Floats) -> Floats:
    """`poses` (n, 3), each moved forward and to the left by its row of `steps` (n, 2)."""
    moved = poses.copy()
    for k in range(len(poses)):
        cos, sin = math.cos(math.radians(poses[k, 2])), math.sin(math.radians(poses[k, 2]))
        moved[k, 0] += steps[k, 0] * cos - steps[k, 1] * sin
        moved[k, 1] += steps[k, 0] * sin + steps[k, 1] * cos
    return moved


@kernel
def seen_from(origins: Floats, poses: Floats) -> Floats:
    """How far each of `poses` (n, 3) is forward of its origin, to its left, and turned from it."""
    seen = poses - origins
    for k in range(len(poses)):
        cos, sin = math.cos(math.radians(origins[k, 2])), math.sin(math.radians(origins[k, 2]))
        x, y = seen[k, 0], seen[k, 1]
        seen[k, 0], seen[k, 1] = x * cos + y * sin, y * cos - x * sin
    return seen


@kernel
def nearest_views(
    poses: Floats, views: Ints, stored: Floats, routes: Ints, reach: int, per_turn: Floats
) -> Ints:
    """For each pose, walk from its view to ever nearer ones of the same route, `reach` at most.

    A view that faces the opposite way counts as further off by `per_turn` (stored views,).
    """
    nearest = views.copy()
    for k in range(len(poses)):
        least, before = np.inf, -1
        while nearest[k] != before:
            before = nearest[k]
            for view in range(max(before - reach, 0), min(before + reach + 1, len(stored))):
                circles = (poses[k, 2] - stored[view, 2]) / 360
                turned = 2 * (circles - np.rint(circles))
                apart = (poses[k, 0] - stored[view, 0]) ** 2 + (poses[k, 1] - stored[view, 1]) ** 2
                apart += (turned * per_turn[view]) ** 2
                if apart < least and routes[view] == routes[before]:
                    least, nearest[k] = apart, view
    return nearest

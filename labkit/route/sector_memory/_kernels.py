"""The inner loop of the layout. It has a plain twin in the tests."""

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.kernels import kernel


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
                turned = abs((poses[k, 2] - stored[view, 2] + 180) % 360 - 180) / 180
                apart = (poses[k, 0] - stored[view, 0]) ** 2 + (poses[k, 1] - stored[view, 1]) ** 2
                apart += (turned * per_turn[view]) ** 2
                if apart < least and routes[view] == routes[before]:
                    least, nearest[k] = apart, view
    return nearest

"""Which spots are floor. Bounds also allow spots that are walled off, as outside a building."""

from collections.abc import Iterable

import numpy as np

from labkit.geometry import Bounds, Floats, Rectangle
from labkit.worlds import World

_GAP_M = 1e-3  # how closely a way may pass the corner of a keep-out zone


def reachable(bounds: Bounds, starts_m: Iterable[Floats], points_m: Floats) -> Floats:
    """Those of some points (n, 2) to which a way leads from any of `starts_m`.

    A shortest way bends only at the corners of zones. So a point can be reached if a straight
    line leads to it from a start, or from a corner that can be reached.
    """
    zones = [Rectangle.around(np.array(zone.corners()), _GAP_M) for zone in bounds.keep_out]
    corners_m = {corner for zone in zones for corner in zone.corners()}
    reached_m = [tuple(start) for start in starts_m]
    for spot in reached_m:  # the list grows as it is read
        in_sight = {corner for corner in corners_m if bounds.allows(spot, corner)}
        reached_m += in_sight
        corners_m -= in_sight
    kept = [any(bounds.allows(spot, tuple(point)) for spot in reached_m) for point in points_m]
    return np.compress(kept, points_m, axis=0)


def on_floor(world: World, spot_m: tuple[float, float]) -> bool:
    """Whether a way leads to a spot from the world's places or routes, if it has any."""
    ends_m = [point for route in world.routes.values() for point in (route[0], route[-1])]
    known_m = [point for point in (*world.places, *ends_m) if world.bounds.allows(tuple(point))]
    spots_m = np.array([spot_m])
    return len(reachable(world.bounds, known_m or spots_m, spots_m)) > 0

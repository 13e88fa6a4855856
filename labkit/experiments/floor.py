"""Which spots are floor. Bounds also allow spots that are walled off, as outside a building."""

from dataclasses import astuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import label

from labkit.errors import InputError
from labkit.geometry import Bounds, Floats, Ints
from labkit.recording import Recording
from labkit.worlds import World


def reachable(bounds: Bounds, starts_m: ArrayLike, points_m: Floats) -> Floats:
    """Those of some points (n, 2) to which a way leads from any of `starts_m`.

    The lines along the rectangles' sides cut the plan into cells, each wholly free or wholly
    blocked. Free cells that touch make a room, and a way leads to anywhere in the same room.
    """
    boxes = np.array([astuple(each) for each in (bounds.workspace, *bounds.keep_out)], dtype=float)
    # A cell ends just short of its upper cut, but a rectangle holds its edges.
    boxes[:, 2:] = np.nextafter(boxes[:, 2:], np.inf)
    cuts_x, cuts_y = np.unique(boxes[:, ::2]), np.unique(boxes[:, 1::2])

    def cells(spots_m: ArrayLike) -> tuple[Ints, Ints]:
        x_m, y_m = np.reshape(spots_m, (-1, 2)).T
        return np.digitize(x_m, cuts_x), np.digitize(y_m, cuts_y)

    free = np.zeros((len(cuts_x) + 1, len(cuts_y) + 1), dtype=bool)
    for number, box in enumerate(boxes):
        (left, right), (bottom, top) = cells(box)
        free[left:right, bottom:top] = number == 0  # the workspace is free, but for the zones
    rooms, _ = label(free)
    kept = free[cells(points_m)] & np.isin(rooms[cells(points_m)], rooms[cells(starts_m)])
    return np.compress(kept, points_m, axis=0)


def check_on_floor(place: World | Recording, name: str, spot_m: tuple[float, float]) -> None:
    """Refuse a spot of a world to which no way leads from its places or routes, if it has any."""
    if isinstance(place, Recording):
        return
    ends_m = [point for route in place.routes.values() for point in (route[0], route[-1])]
    known_m = [point for point in (*place.places, *ends_m) if place.bounds.allows(tuple(point))]
    spots_m = np.array([spot_m])
    if not len(reachable(place.bounds, known_m or spots_m, spots_m)):
        raise InputError(f"{name}, at {spot_m}, is off the floor, or in a keep-out zone.")

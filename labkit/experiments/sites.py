"""Where an experiment happens: in a simulated world, on a recorded grid, or on any rig."""

from dataclasses import astuple, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from labkit import datasets
from labkit.adapters import AnyRig
from labkit.agents.capture import grid_within
from labkit.devices.simulated import GridRig, SimulatedRig
from labkit.errors import InputError, check_choice
from labkit.geometry import Bounds, Floats, Ints, Polyline, Rectangle
from labkit.protocols import Rig
from labkit.recording import Recording
from labkit.worlds import DAYLIGHTS, Floor, Mesh, World, arena, hallway, meadow, rooms, wood, yard

Place = World | Recording | Rig | str

_GENERATED = {make.__name__: make for make in (arena, hallway, meadow, wood, yard, rooms)}
_REAL = {"seville": datasets.seville, "house": datasets.house, "courtyard": datasets.courtyard}
_ANYWHERE = Rectangle(-1e9, -1e9, 1e9, 1e9)
_PLAN_MARGIN_M = 1.0  # round whatever is drawn, on the plan of a rig that has no bounds
_ZONE_GREY = 0.9


class Site:
    """A place, with all that an experiment may ask of it.

    Parameters
    ----------
    place : World, Recording, Rig or str
        A generated world that is given by name is made from the seed, or from its own: "wood 3".
    seed : int
    by_day : bool
        Whether a world that has no daylight is to have the morning's.

    Attributes
    ----------
    rig : AnyRig
        The camera there.
    world : World
        Its named routes and places. If the rig has no world, this one has only the rig's bounds.
    grid : Recording or None
        Its views, if it is a recorded grid.
    bounds : Bounds
        Where the camera may go.
    """

    def __init__(self, place: Place, seed: int = 0, by_day: bool = False) -> None:
        if isinstance(place, str):
            name, _, number = place.rpartition(" ")
            if not (name in _GENERATED and number.isdecimal()):
                check_choice("world", place, [*_GENERATED, *_REAL])
                name, number = place, str(seed if place in _GENERATED else 0)
            place = _named_world(name, int(number))
        if by_day and type(place) is SimulatedRig:
            place = place.world
        if by_day and isinstance(place, World) and not place.daylight:
            place = _in_the_morning(place)
        self.place = place
        if isinstance(place, World):
            self.rig = AnyRig(SimulatedRig(place))
        elif isinstance(place, Recording):
            self.rig = AnyRig(GridRig(place))
        else:
            self.rig = AnyRig(place)
        camera = self.rig.unwrapped
        world = getattr(camera, "world", None)
        self.world = world if isinstance(world, World) else _bare_world(self.rig.bounds)
        self.grid = camera.recording if isinstance(camera, GridRig) else None
        self.bounds = self.rig.bounds or self.world.bounds

    def route(self, route: str | ArrayLike) -> Floats:
        """The points (k, 2) of a route that is given by name or by its points."""
        if isinstance(route, str):
            if not self.world.routes:
                raise InputError("This place has no named routes. Give route as points, in metres.")
            check_choice("route", route, self.world.routes)
            route = self.world.routes[route]
        return Polyline(route).points_m

    def plan(self, shown_m: ArrayLike) -> World | Recording:
        """What `lk.plots.world` should draw of the place, to show some points (k, 2) on it."""
        if self.world.workspace is _ANYWHERE:
            return replace(self.world, workspace=self.area(shown_m))
        return self.grid or self.world

    def area(self, shown_m: ArrayLike) -> Rectangle:
        """The workspace; or, if there is none, the ground round some points (k, 2)."""
        if self.bounds.workspace is _ANYWHERE:
            return Rectangle.around(np.reshape(shown_m, (-1, 2)), _PLAN_MARGIN_M)
        return self.bounds.workspace

    def lattice(self, spacing_m: float) -> Floats:
        """Points (n, 2) every `spacing_m` within the bounds."""
        return grid_within(None if self.bounds.workspace is _ANYWHERE else self.bounds, spacing_m)

    def check_on_floor(self, name: str, spot_m: tuple[float, float]) -> None:
        """Refuse a spot to which no way leads from the places or the routes, if there are any."""
        if self.grid:
            return
        world = self.world
        ends_m = [point for route in world.routes.values() for point in (route[0], route[-1])]
        known_m = [point for point in (*world.places, *ends_m) if self.bounds.allows(tuple(point))]
        spots_m = np.array([spot_m])
        if not len(reachable(self.bounds, known_m or spots_m, spots_m)):
            raise InputError(f"{name}, at {spot_m}, is off the floor, or in a keep-out zone.")


@lru_cache(maxsize=4)  # a world never changes, so it can be handed out as it is
def _named_world(name: str, seed: int) -> World:
    return _GENERATED[name](seed) if name in _GENERATED else _REAL[name]()


@lru_cache(maxsize=4)  # the same copy each time, so that what is learnt in it is remembered
def _in_the_morning(world: World) -> World:
    return replace(world, daylight=DAYLIGHTS["morning"])


def _bare_world(bounds: Bounds | None) -> World:
    """A world with these bounds, in which each keep-out zone is a patch on the ground."""
    bounds, zones = bounds or Bounds(_ANYWHERE), {}
    for number, zone in enumerate(bounds.keep_out):
        corners = np.column_stack([zone.corners(), np.zeros(4)])
        zones[f"zone {number}"] = Mesh(corners[[[0, 1, 3], [0, 3, 2]]], np.full(2, _ZONE_GREY))
    return World("rig", zones, bounds.workspace, margin_m=0.0)


def reachable(bounds: Bounds, starts_m: ArrayLike, points_m: Floats) -> Floats:
    """Those of some points (n, 2) to which a way leads from any of `starts_m`.

    Bounds also allow spots that are walled off, as outside a building, and those are not floor.
    The lines along the rectangles' sides cut the plan into cells, each wholly free or wholly
    blocked. Free cells that touch make a room, and a way leads to anywhere in the same room.
    """
    from scipy.ndimage import label

    if isinstance(bounds, Floor):  # it has no walled-off parts
        return np.compress([bounds.allows((x_m, y_m)) for x_m, y_m in points_m], points_m, axis=0)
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

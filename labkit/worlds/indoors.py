"""The two indoor worlds, an arena and a hallway, and the walls that they are built from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.geometry import Floats, Polyline, Rectangle
from labkit.worlds.shapes import Mesh, block, column, join, sheet
from labkit.worlds.world import World


@dataclass(frozen=True)
class Wall:
    """A wall between two points. Its face is on the left, looking from `start_m` to `end_m`."""

    start_m: tuple[float, float]
    end_m: tuple[float, float]

    @property
    def length_m(self) -> float:
        return float(np.hypot(*np.subtract(self.end_m, self.start_m)))

    def patch(
        self, at_m: float, width_m: float, z_m: tuple[float, float], greys: ArrayLike, layer: int
    ) -> Mesh:
        """A rectangle centred `at_m` along the wall. Higher layers cover lower ones."""
        dx, dy = np.subtract(self.end_m, self.start_m) / self.length_m
        along, out = np.array([dx, dy, 0]), np.array([-dy, dx, 0])
        origin = np.array([*self.start_m, z_m[0]]) + (at_m - width_m / 2) * along
        return sheet(origin + 0.002 * layer * out, width_m * along, [0, 0, z_m[1] - z_m[0]], greys)

    def plaster(self, height_m: float, grey: float) -> Mesh:
        whole = self.length_m / 2, self.length_m
        return self.patch(*whole, (0, height_m), grey, 0) + self.patch(*whole, (0, 0.1), 0.3, 1)

    def door(self, at_m: float, grey: float) -> Mesh:
        frame = self.patch(at_m, 0.95, (0, 2.08), 0.15, 2)
        leaf = self.patch(at_m, 0.8, (0, 2.0), grey, 3)
        glass = self.patch(at_m, 0.4, (1.25, 1.8), 0.85, 4)
        return join([frame, leaf, glass, self.patch(at_m + 0.28, 0.14, (0.98, 1.04), 0.9, 4)])

    def window(self, at_m: float) -> Mesh:
        panes = [self.patch(at_m + side, 0.44, (0.95, 1.95), 1.0, 3) for side in (-0.25, 0.25)]
        return join([self.patch(at_m, 1.06, (0.89, 2.01), 0.25, 2), *panes])

    def picture(self, at_m: float, rng: np.random.Generator) -> Mesh:
        width_m, low_m = rng.uniform(0.45, 0.75), rng.uniform(0.75, 1.15)
        high_m = low_m + rng.uniform(0.45, 0.8)
        frame = self.patch(at_m, width_m + 0.08, (low_m - 0.04, high_m + 0.04), 0.1, 2)
        paint = rng.uniform(0.1, 1.0, rng.integers(2, 5, size=2))
        return frame + self.patch(at_m, width_m, (low_m, high_m), paint, 3)


def walls_round(corners_m: list[tuple[float, float]]) -> list[Wall]:
    """The walls of a room whose corners are listed anticlockwise."""
    return [Wall(a, b) for a, b in zip(corners_m, [*corners_m[1:], corners_m[0]], strict=True)]


# The cluttered 3 × 2 m gantry workspace of Baddeley, Graham, Philippides and Husbands.

_OBJECTS = 22
_CLEARANCE_M = 0.26  # from the route to the foot of any object
_START_CLEARANCE_M = 0.36  # room for displaced starts


def arena(seed: int = 0) -> World:
    """Make a 3 × 2 m workspace, with blocks, rolls, heaps and toys round a winding route.

    Parameters
    ----------
    seed : int
        The seed of the route, the objects and the room around them.

    Returns
    -------
    World
        Its route is ``routes["main"]``. The object named "screen" hides the goal from the start.

    References
    ----------
    Baddeley, Graham, Philippides and Husbands, "Route Learning Through Classification".
    """
    rng = np.random.default_rng(seed)
    along = np.linspace(0, 1, 121)
    swing_m = np.interp(along, [0.25, 0.75], rng.uniform(0.38, 0.46, size=2)) * rng.choice([-1, 1])
    wave = np.sin(2 * np.pi * (along + rng.uniform(-0.04, 0.04) * np.sin(np.pi * along)))
    route = np.column_stack([0.35 + 2.3 * along, 1.0 + swing_m * wave])
    return World(
        name=f"arena {seed}",
        objects=_clutter(route, rng),
        workspace=Rectangle(0, 0, 3, 2),
        scenery=_laboratory(rng),
        margin_m=0.03,
        routes={"main": route},
        eye_height_m=0.1,
        elevation_deg=(50, -20),
        shape=(70, 360),
        sky_grey=0.95,
        ground_grey=0.45,
    )


def _clutter(route: Floats, rng: np.random.Generator) -> dict[str, Mesh]:
    path = Polyline(route)
    sight_line = np.linspace(route[0], route[-1], 50)
    screen = max(sight_line, key=lambda point: path.nearest(point)[0])
    objects = {"screen": block(screen[0], screen[1], 0.14, 0.4, 0.15)}
    taken = [(screen, 0.1), (route[0], _START_CLEARANCE_M)]
    while len(objects) < _OBJECTS:
        centre, radius_m = rng.uniform([0, 0], [3, 2]), rng.uniform(0.05, 0.13)
        crowded = any(np.hypot(*(centre - other)) < radius_m + room for other, room in taken)
        if not crowded and path.nearest(centre)[0] > radius_m + _CLEARANCE_M:
            kind = ("block", "roll", "heap", "toy")[len(objects) % 4]
            objects[f"{kind} {len(objects)}"] = _object(kind, radius_m, rng).moved(*centre)
            taken.append((centre, radius_m + 0.04))
    return objects


def _object(kind: str, radius_m: float, rng: np.random.Generator) -> Mesh:
    grey, height_m = rng.uniform(0.08, 0.55), rng.uniform(0.18, 0.5)
    if kind == "block":
        return column(0, 0, radius_m, height_m, grey, sides=4, turn_deg=rng.uniform(0, 90))
    if kind == "roll":
        band = column(0, 0, 0.72 * radius_m, 0.05, grey).moved(dz_m=0.7 * height_m)
        return column(0, 0, 0.7 * radius_m, 1.2 * height_m, 1 - grey / 3) + band
    if kind == "heap":
        return column(0, 0, radius_m, 0.6 * height_m, grey, sides=7, taper=0.3)
    roof = column(0, 0, radius_m, height_m / 2, grey, sides=8, taper=0).moved(dz_m=height_m / 2)
    return column(0, 0, 0.6 * radius_m, height_m / 2, 0.9 - grey, sides=8) + roof


def _laboratory(rng: np.random.Generator) -> Mesh:
    parts = [sheet([0, 0, 0], [3, 0, 0], [0, 2, 0], rng.uniform(0.56, 0.62, size=(4, 6)))]
    parts += [block(x_m, y_m, 0.08, 2.4, 0.3) for x_m in (-0.2, 3.2) for y_m in (-0.2, 2.2)]
    for wall in walls_round([(-2, -2), (5, -2), (5, 4), (-2, 4)]):
        at_m = rng.permutation(np.linspace(0.9, wall.length_m - 0.9, 4))
        parts += [wall.plaster(2.8, rng.uniform(0.7, 0.86)), wall.window(at_m[0])]
        parts += [wall.door(at_m[1], rng.uniform(0.3, 0.6)), wall.picture(at_m[2], rng)]
    return join(parts)


# An office hallway after Paletta, Frintrop and Hertzberg: three modules, 41 places.

_HEIGHT_M = 2.5
_CORNERS_M = [
    (-0.4, 0.3), (3.8, 0.3), (3.8, -0.5), (6.5, -0.5), (6.5, 2.2),
    (5.7, 2.2), (5.7, 6.4), (3.8, 6.4), (3.8, 2.2), (-0.4, 2.2),
]  # fmt: skip
# Each module's x and y values on the 50 cm grid: a corridor, the lobby, a second corridor.
_MODULES = [
    ([0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0], [1.0, 1.5]),
    ([4.5, 5.0, 5.5], [0.5, 1.0, 1.5]),
    ([4.5, 5.0], [2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5]),
]


def hallway(seed: int = 0) -> World:
    """Make two corridors and a lobby. The corridors have the same doors at the same spacing.

    Parameters
    ----------
    seed : int
        The seed of the pictures, the furniture and the greys.

    Returns
    -------
    World
        It has 41 `places` on a 50 cm grid, in three `modules`, and a route ``routes["main"]``.

    References
    ----------
    Paletta, Frintrop and Hertzberg, "Robust Localization Using Context in Omnidirectional Imaging".
    """
    rng = np.random.default_rng(seed)
    door_grey = rng.uniform(0.3, 0.5)
    objects = {
        f"wall {number}": _furnished(wall, door_grey, rng)
        for number, wall in enumerate(walls_round(_CORNERS_M), start=1)
    }
    objects["cupboard"] = block(6.2, rng.uniform(-0.2, 0.3), 0.5, 1.6, rng.uniform(0.2, 0.5))
    crown = column(4.1, -0.2, 0.27, 1.1, 0.2, sides=7, taper=0.1).moved(dz_m=0.4)
    objects["plant"] = column(4.1, -0.2, 0.14, 0.4, 0.6, taper=1.3) + crown
    grids = [[(x_m, y_m) for x_m in xs for y_m in ys] for xs, ys in _MODULES]
    bend = np.radians(np.linspace(-90, 0, 10))
    corner = np.column_stack([4.0 + 0.75 * np.cos(bend), 2.0 + 0.75 * np.sin(bend)])
    return World(
        name=f"hallway {seed}",
        objects=objects,
        workspace=Rectangle.around(np.array(_CORNERS_M)),
        scenery=_floor_and_ceiling(rng),
        margin_m=0.05,
        routes={"main": np.vstack([[0.5, 1.25], corner, [4.75, 5.5]])},
        places=np.concatenate(grids),
        modules=np.repeat(np.arange(len(grids)), [len(grid) for grid in grids]),
        eye_height_m=0.9,
        elevation_deg=(50, -40),
        shape=(90, 360),
        sky_grey=0.85,
        ground_grey=0.4,
    )


def _furnished(wall: Wall, door_grey: float, rng: np.random.Generator) -> Mesh:
    parts = [wall.plaster(_HEIGHT_M, rng.uniform(0.66, 0.78))]
    middle_m = wall.length_m / 2
    if wall.length_m > 4:
        parts += [wall.door(middle_m + offset_m, door_grey) for offset_m in (-1.5, 0.5)]
        parts += [wall.picture(middle_m + offset_m, rng) for offset_m in (-0.5, 1.5)]
    elif wall.length_m > 2:
        parts += [wall.picture(middle_m - 0.7, rng), wall.window(middle_m + 0.5)]
    elif wall.length_m > 1:
        parts.append(wall.window(middle_m))
    return join(parts)


def _floor_and_ceiling(rng: np.random.Generator) -> Mesh:
    floor = sheet([-0.4, -0.5, 0], [7, 0, 0], [0, 7, 0], rng.uniform(0.37, 0.45, size=(7, 7)))
    lamps_m = [(0.8, 1.25), (2.8, 1.25), (5.1, 0.8), (4.75, 3.2), (4.75, 5.2)]
    corners_m = [(x_m - 0.25, y_m - 0.25, _HEIGHT_M) for x_m, y_m in lamps_m]
    lamps = [sheet(corner_m, [0.5, 0, 0], [0, 0.5, 0], 1.0) for corner_m in corners_m]
    return join([floor, *lamps])

"""Two real places, scanned in 3-D and photographed: a house, and a museum's courtyard.

Credit: Matterport's sample tile sets. The light of the day of scanning is part of their textures,
and they have holes and no sky.
"""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from labkit.datasets.download import fetch
from labkit.geometry import Rectangle
from labkit.io.meshes.parts import as_objects
from labkit.io.meshes.scenes import read_scene
from labkit.io.meshes.site import with_robot
from labkit.worlds import Robot, World
from labkit.worlds.floor import rounded
from labkit.worlds.shapes import join

# Each route's start and goal, and any points that it passes, in metres.
_HOUSE_ROUTES = {
    "main": [(4.4, -2.6), (11.6, -4.3)],
    "to the dining room": [(9.2, -3.0), (4.3, -7.5)],
    "to the kitchen": [(11.9, -7.8), (4.3, -3.0)],
    "between bedrooms": [(8.8, -2.8), (11.9, -7.9)],
    "round the wall": [(4.3, -3.0), (7.4, -5.6), (7.0, -7.4), (4.2, -7.4)],
    "to the back door": [(4.2, -7.6), (4.6, -3.2), (3.2, -2.2)],
}
_COURTYARD_ROUTES: dict[str, list[tuple[float, float]]] = {
    "main": [(-7, 12), (-4, 5), (2, 4.5), (3.5, 8.5)],
    "north columns": [(-14, 21.5), (-2, 21.5)],
    "south columns": [(4, -5), (-8, -5)],
    "round the pyramid": [(-20.5, 3.5), (-16.4, 1.3), (-10.3, 7.5)],
    "through the portico": [(-23.5, 13.5), (-25, 16), (-28.8, 15.5), (-28.8, 8.5)],
    "to the gate": [(5, 18), (7.3, 15.5), (7.3, 9), (9.8, 8.4)],
}
_COURTYARD = Rectangle(-31.5, -7, 11.5, 23.5)  # the paving within the columns, and the gate
_BEND_M = 0.7
# Half that of the largest pictures, which saves 100 MB. A texel in the courtyard is then 3 cm wide,
# as a pixel is at 2 m.
_TEXTURE_SIZE = 2048, 2048


def house() -> World:
    """Open a scan of a furnished house, as a robot half a metre high sees its main floor.

    Returns
    -------
    World
        It is 16 × 10 m, with z up. It has places, and six routes through doorways, the first of
        which is "main". Its one mesh is `scenery`, so it has no `objects` to move.
    """
    world = _scan("house", fetch("scans") / "4chEbxQqARi/mesh_tiles/2", Robot(0.15, 0.5))
    routes = {name: world.floor.route(via_m) for name, via_m in _HOUSE_ROUTES.items()}
    return replace(world, routes=routes, places=world.floor.places())


def courtyard() -> World:
    """Open a scan of the courtyard of the Legion of Honor, San Francisco, seen from 75 cm up.

    Returns
    -------
    World
        It is 43 × 30 m, with z up. It has places, and six routes, the first of which is "main".
        Two run along rows of like columns. Its one mesh is `scenery`, so it has no `objects`.
    """
    world = _scan("courtyard", fetch("scans") / "uskTEa4gEb5/mesh_tiles/1", Robot(0.2, 0.75))
    routes = {name: rounded(via_m, _BEND_M) for name, via_m in _COURTYARD_ROUTES.items()}
    return replace(world, workspace=_COURTYARD, routes=routes).planned()


def _scan(name: str, folder: Path, robot: Robot) -> World:
    parts = chain.from_iterable(map(read_scene, sorted(folder.glob("*.glb"))))
    scan = join(list(as_objects(parts, "y", 1.0, folder, _TEXTURE_SIZE).values()))
    return with_robot(World(name, {}, scan.footprint(), scan), robot, floor_m=0.0)

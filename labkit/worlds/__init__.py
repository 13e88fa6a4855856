"""Simulated worlds, their daylight, and the shapes to edit them with."""

from labkit.worlds.daylight import DAYLIGHTS, Daylight
from labkit.worlds.floor import Floor, Robot
from labkit.worlds.generated import meadow, rooms, wood, yard
from labkit.worlds.indoors import arena, hallway
from labkit.worlds.shapes import Mesh, block, column, crowd, person
from labkit.worlds.world import World

__all__ = [
    "DAYLIGHTS",
    "Daylight",
    "Floor",
    "Mesh",
    "Robot",
    "World",
    "arena",
    "block",
    "column",
    "crowd",
    "hallway",
    "meadow",
    "person",
    "rooms",
    "wood",
    "yard",
]

"""Simulated worlds, and the shapes to edit them with."""

from labkit.worlds.gantry_arena import arena
from labkit.worlds.office_hallway import hallway
from labkit.worlds.shapes import Mesh, block, column, crowd, person
from labkit.worlds.world import World

__all__ = ["Mesh", "World", "arena", "block", "column", "crowd", "hallway", "person"]

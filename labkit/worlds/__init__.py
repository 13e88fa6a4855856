"""Simulated worlds, and the shapes to edit them with."""

from labkit.worlds.indoors import arena, hallway
from labkit.worlds.shapes import Mesh, block, column, crowd, person
from labkit.worlds.world import World

__all__ = ["Mesh", "World", "arena", "block", "column", "crowd", "hallway", "person"]

"""Rigs: the simulator, a recorded grid, and drivers for real devices."""

"""Strict imitations of devices, on loopback and in a simulated world, for tests and students."""

from labkit.devices.stand_ins.rigs import StandIn

__all__ = ["StandIn"]

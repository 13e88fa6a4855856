"""Strict imitations of devices, on loopback and in a simulated world, for tests and for students."""

from labkit.devices.stand_ins.rigs import StandIn

__all__ = ["StandIn"]

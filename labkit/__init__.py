"""Navigation by panoramic vision: following routes and finding places."""

from labkit import worlds
from labkit.capture import capture_grid, capture_route
from labkit.devices.simulated import SimulatedRig
from labkit.geometry import Pose
from labkit.recording import Recording

__all__ = ["Pose", "Recording", "SimulatedRig", "capture_grid", "capture_route", "worlds"]

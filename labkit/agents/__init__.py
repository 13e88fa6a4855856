"""What moves a rig: the one loop, the agents that decide in it, and capture."""

from labkit.agents.following import RunSettings
from labkit.agents.go_to import GoTo
from labkit.agents.homing import Homing
from labkit.agents.loop import Referee, Ruling
from labkit.agents.replay import BlindReplay, CompassReplay
from labkit.agents.route_follower import RouteFollower

__all__ = [
    "BlindReplay",
    "CompassReplay",
    "GoTo",
    "Homing",
    "Referee",
    "RouteFollower",
    "Ruling",
    "RunSettings",
]

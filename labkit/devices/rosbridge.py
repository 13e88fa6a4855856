"""A link to rosbridge through roslibpy, and the odometry that comes over it.

The link never reconnects, and so never replays an old command.
"""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from labkit.devices.device import POLL_S, within
from labkit.errors import DeviceError, import_extra
from labkit.geometry import Pose, wrap_deg, yaw_deg

Message = dict[str, Any]

STALE_S = 0.5  # as diff_drive_controller's cmd_vel_timeout
STALE = (
    f"The robot's odometry has fallen silent, or is stamped over {STALE_S} s ago. Check its base "
    "and the network; if its clock has been set, open the rig again"
)
_CLOCK_DRIFT = 2e-4  # twice what two ordinary quartz clocks differ by
_CLOSE_S = 1.0
# Less than these is taken for the noise of a robot at rest.
_STILL_M, _STILL_DEG = 0.002, 0.5
_STILL_M_S, _STILL_RAD_S = 0.01, 0.05


class Bridge:
    """One WebSocket, which all topics share: a backlog on one topic delays every other.

    `handshake_s` is how long connecting took, which is more than a message needs on an idle link.
    """

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self._roslibpy = import_extra("roslibpy", "ros")
        self._lost = False
        self._ros = self._roslibpy.Ros(host, port, transport="twisted")
        # roslibpy queues what is published while it is disconnected, and sends it on reconnecting.
        self._ros.factory.maxRetries = 0
        self._ros.on("close", lambda *_: setattr(self, "_lost", True))
        began_s = time.monotonic()
        try:
            self._ros.run(timeout_s)
        except self._roslibpy.core.RosTimeoutError:
            self.close()
            raise DeviceError(
                f"No rosbridge answers at {host}:{port}. Start it, and check [ros] host and port."
            ) from None
        self.handshake_s = time.monotonic() - began_s

    def topic(self, name: str, kind: str, **options: int) -> Any:
        """A roslibpy topic. A subscriber's function is called on another thread."""
        return self._roslibpy.Topic(self._ros, name, kind, reconnect_on_close=False, **options)

    def fetch(self, topic: str, kind: str, interval_s: float, waiting: Iterable[None]) -> Message:
        """The next message of a heavy topic, which rosbridge sends at most every `interval_s`.

        Of a client's subscriptions to one topic, rosbridge obeys the least throttled. So messages
        flow only during this call.
        """
        messages: list[Message] = []
        subscription = self.topic(topic, kind, throttle_rate=round(1000 * interval_s))
        subscription.subscribe(messages.append)
        try:
            for _ in waiting:
                self.raise_if_lost()
                if messages:
                    break
        finally:
            subscription.unsubscribe()
        return messages[0]

    def raise_if_lost(self) -> None:
        """Raise DeviceError if the link has closed."""
        if self._lost:
            raise DeviceError(
                "The link to rosbridge is lost. Check the network, and open the rig again."
            )

    def close(self) -> None:
        """Hang up. rosbridge drops whatever it has not yet passed on."""
        self._lost = True
        with suppress(self._roslibpy.core.RosTimeoutError):
            self._ros.close(_CLOSE_S)  # after terminate(), this process could never connect again


@dataclass(frozen=True)
class Reading:
    """One odometry message. `stamp_s` is on the robot's clock."""

    pose: Pose
    stamp_s: float
    has_speed: bool

    def is_near(self, other: "Reading") -> bool:
        """Whether the two poses differ by no more than noise."""
        turned_deg = abs(wrap_deg(self.pose.heading_deg - other.pose.heading_deg))
        return math.dist(self.pose.xy_m, other.pose.xy_m) <= _STILL_M and turned_deg <= _STILL_DEG


class Odometry:
    """Listens to the odometry, and learns the robot's clock from it.

    The two clocks need not agree. The message that came quickest gives their offset, and a later
    one that takes longer is older by the difference. So it must start on an idle link.
    """

    def __init__(self, bridge: Bridge, topic: str, timeout_s: float) -> None:
        self._bridge = bridge
        self._message: Message = {}
        self._offset_s = math.inf  # our clock minus the robot's, plus the quickest delivery
        self._heard_s = asked_s = time.monotonic()
        bridge.topic(topic, "nav_msgs/msg/Odometry", queue_length=1).subscribe(self._hear)
        for _ in within(timeout_s, f"No odometry comes on {topic}; check odometry_topic", POLL_S):
            if self._message:
                break
        # Both are round trips, so the quickest delivery took no longer than either.
        self._delivery_s = min(bridge.handshake_s, time.monotonic() - asked_s)

    def now_s(self) -> float:
        """The time on the robot's clock. If it errs, it makes messages seem older."""
        return time.monotonic() - self._offset_s + self._delivery_s

    def age_s(self, reading: Reading) -> float:
        """How long ago the reading was stamped."""
        return self.now_s() - reading.stamp_s

    def latest(self) -> Reading:
        """The newest reading, however old."""
        self._bridge.raise_if_lost()
        message = self._message
        pose, twist = message["pose"]["pose"], message["twist"]["twist"]
        place, turned = pose["position"], [pose["orientation"][axis] for axis in "xyzw"]
        if None in (place["x"], place["y"], *turned):  # rosbridge sends NaN as null
            raise DeviceError("The odometry holds NaN. Restart the robot's base.")
        forward_m_s, left_rad_s = twist["linear"]["x"] or 0, twist["angular"]["z"] or 0
        has_speed = abs(forward_m_s) > _STILL_M_S or abs(left_rad_s) > _STILL_RAD_S
        return Reading(Pose(place["x"], place["y"], yaw_deg(*turned)), stamp_s(message), has_speed)

    def fresh(self, timeout_s: float) -> Reading:
        """A reading under `STALE_S` old, after a wait if need be."""
        for _ in within(timeout_s, STALE, POLL_S):
            reading = self.latest()
            if self.age_s(reading) <= STALE_S:
                break
        return reading

    def _hear(self, message: Message) -> None:
        now_s = time.monotonic()
        drifted_s = self._offset_s + _CLOCK_DRIFT * (now_s - self._heard_s)
        self._offset_s = min(drifted_s, now_s - stamp_s(message))
        self._heard_s, self._message = now_s, message


def stamp_s(message: Message) -> float:
    """A message's stamp, in seconds on the robot's clock."""
    stamp = message["header"]["stamp"]
    return float(stamp["sec"] + stamp["nanosec"] / 1e9)


def as_stamp(time_s: float) -> Message:
    """A time as ROS writes it in a header."""
    return {"sec": int(time_s), "nanosec": int(time_s % 1 * 1e9)}


def as_twist(forward_m_s: float, left_rad_s: float) -> Message:
    """A wheeled robot's two speeds, as a Twist message."""
    linear, angular = {"x": forward_m_s, "y": 0.0, "z": 0.0}, {"x": 0.0, "y": 0.0, "z": left_rad_s}
    return {"linear": linear, "angular": angular}

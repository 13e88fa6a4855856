"""A ROS 2 wheeled robot with a panoramic camera. It has not met physical hardware."""

import base64
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labkit.devices import rosbridge
from labkit.devices.device import POLL_S, Device, on_failure, within
from labkit.devices.rosbridge import STALE, STALE_S, Bridge, Message, Odometry, Reading
from labkit.errors import DeviceError, check_count, check_range
from labkit.geometry import Bounds, Pose, Rectangle, wrap_deg
from labkit.io.ros_images import decode_image
from labkit.optics import Lens
from labkit.panorama import Image, turn

_DRIFT_M = 0.05  # how far outside the box round a move the robot may stray
_AIMED_DEG = 3.0  # the last degrees of a turn are slow on wheels, and exact in software
_DRIVE_WITHIN_DEG = 9.0  # facing further than this from the target, it turns on the spot
_TURN_IN_SOFTWARE_DEG = 2 * _AIMED_DEG
# Steering on a reading that is `age` old overshoots unless gain × age is under 1/e.
_GAIN_TIMES_AGE = 0.35
_TIME_CONSTANTS = 5  # after so many, under 1% of an error is left
_PATIENCE = 2.0  # a wait lasts this many times what the settings predict
_LEAST_REST_S = 0.05
# Images are asked for at twice the time that the last took to come, so they fill at most half of
# the link. Until one has come, a second is allowed.
_INTERVAL_PER_DELIVERY = 2.0
_FIRST_INTERVAL_S, _LEAST_INTERVAL_S = 1.0, 0.02
_CLOCKS_AGREE_S = 1.0  # an image stamped further than this in the future is on another clock
_DAY_MS = 86_400_000


@dataclass(frozen=True)
class RosSettings:
    """A profile's [ros]. Poses are in the odometry's frame.

    Parameters
    ----------
    host : str
        Where rosbridge runs.
    stamped : bool
        Whether the base takes TwistStamped, as from Jazzy on, or plain Twist.
    port : int
        rosbridge's port.
    velocity_topic, odometry_topic, image_topic : str
        The topics to drive, to locate and to see with.
    compressed : bool
        Whether the images are CompressedImage, or raw Image.
    speed_m_s, turn_deg_s : float
        The top speeds.
    gain : float
        The share of the remaining distance or angle to cover each second.
    rate_hz : float
        How many commands to send a second.
    tolerance_m : float
        How near the target counts as there.
    settle_s : float
        Seconds for which the robot must stand still after a move, and again before a picture.
    timeout_s : float
        Seconds to wait for an answer from the robot.
    name : str, optional
        Tells this rig from others in place of its address, so that a capture can resume after
        that has changed.
    """

    host: str
    stamped: bool
    port: int = 9090
    velocity_topic: str = "/cmd_vel"
    odometry_topic: str = "/odom"
    image_topic: str = "/image_raw/compressed"
    compressed: bool = True
    speed_m_s: float = 0.1
    turn_deg_s: float = 30.0
    gain: float = 2.0
    rate_hz: float = 20.0
    tolerance_m: float = 0.01
    settle_s: float = 0.3
    timeout_s: float = 3.0
    name: str = ""

    def __post_init__(self) -> None:
        check_count("port", self.port, 1, 65535)
        check_range("speed_m_s", self.speed_m_s, 0.001, 1)
        check_range("turn_deg_s", self.turn_deg_s, 1, 720)
        check_range("rate_hz", self.rate_hz, 10, 500)
        check_range("gain", self.gain, 0.1, self.rate_hz / 2)
        check_range("tolerance_m", self.tolerance_m, 0.001, 0.1)
        check_range("settle_s", self.settle_s, 0, 60)
        check_range("timeout_s", self.timeout_s, 0.1, 600)


class RosRobot(Device):
    """Turns toward the target, drives to it, and turns to the heading, all on odometry.

    It is driven only on odometry stamped within the last 0.5 s. On anything older it is told to
    stand, and the move fails after `timeout_s`. Its clock may differ from this computer's, but must
    run at real speed, so a slowed simulator is refused.

    An image must be stamped by the same clock, after the move, and differ from the one at the last
    place. So a node that puts new stamps on a frozen picture is caught only at the second place.
    Images share a link with the odometry, so they are throttled, and flow only while one is wanted.
    Each must be under 10 MB.

    Parameters
    ----------
    settings : RosSettings
        The address, the topics and the speeds.
    bounds : Bounds
        The workspace and its keep-out zones, in metres in the odometry's frame.
    lens : Lens
        What turns the camera's frames into panoramas.
    """

    lens: Lens

    def __init__(self, settings: RosSettings, bounds: Bounds, lens: Lens) -> None:
        self.settings = settings
        self._heading_deg: float | None = None
        self._image_kind = f"sensor_msgs/msg/{'Compressed' if settings.compressed else ''}Image"
        self._image_interval_s = _FIRST_INTERVAL_S
        self._last_seen: tuple[str, Reading] | None = None  # an image's data, and where it was
        self._bridge = bridge = Bridge(settings.host, settings.port, settings.timeout_s)
        with on_failure(bridge.close):
            twist_kind = f"geometry_msgs/msg/{'TwistStamped' if settings.stamped else 'Twist'}"
            self._wheels = bridge.topic(settings.velocity_topic, twist_kind, queue_size=1)
            self._wheels.advertise()
            self._odometry = Odometry(bridge, settings.odometry_topic, settings.timeout_s)
            # This has rosbridge listen but pass on next to nothing, so that a fetch is quick.
            images = bridge.topic(settings.image_topic, self._image_kind, throttle_rate=_DAY_MS)
            images.subscribe(lambda _: None)
        super().__init__(bounds, lens)

    def odometry(self) -> Pose:
        """Return the robot's pose, from odometry stamped within the last half second."""
        return self._odometry.fresh(self.settings.timeout_s).pose

    def frame(self) -> np.ndarray:
        """Return a raw grey frame, (height, width), that was stamped after this call began."""
        settings, topic = self.settings, self.settings.image_topic
        place, last = self._odometry.fresh(settings.timeout_s), self._last_seen
        image = self._image_after(self._odometry.now_s() + settings.settle_s)
        if last and last[0] == image["data"] and not last[1].is_near(place):
            raise DeviceError(
                f"The camera on {topic} is frozen: the robot has moved, but its image has not "
                "changed. Restart the camera's node."
            )
        self._last_seen = image["data"], place
        return decode_image(base64.b64decode(image["data"]), image, topic)

    def grab(self) -> Image:
        """Return a new panorama, with the last degrees of the last turn made in software."""
        panorama = self.lens.unwrap(self.frame())
        if self._heading_deg is None:
            return panorama
        left_deg = wrap_deg(self._heading_deg - self.odometry().heading_deg)
        return turn(panorama, left_deg) if abs(left_deg) <= _TURN_IN_SOFTWARE_DEG else panorama

    def position_m(self) -> tuple[float, float]:
        """Return x and y in metres, from fresh odometry."""
        return self.odometry().xy_m

    def close(self) -> None:
        """Free the link. If the robot has been driven, first see it stand still once more."""
        # rosbridge drops what it still holds when the link closes, and a stop must not be in that.
        self.stop()
        with self._busy:
            self._may_be_moving |= self._heading_deg is not None
        super().close()

    def _machine(self) -> object:
        settings = self.settings
        name = settings.name or (settings.host, settings.port)
        return name, settings.odometry_topic, settings.image_topic

    def _image_after(self, not_before_s: float) -> Message:
        settings, topic = self.settings, self.settings.image_topic
        time.sleep(settings.settle_s)
        waiting = within(
            settings.timeout_s + 2 * self._image_interval_s,  # the first image may be too early
            f"No new image comes on {topic}. Check the camera's node, that it stamps images by "
            "the odometry's clock, and that they are under 10 MB",
            POLL_S,
        )
        while True:
            image = self._bridge.fetch(topic, self._image_kind, self._image_interval_s, waiting)
            age_s = self._odometry.now_s() - rosbridge.stamp_s(image)
            if age_s < -_CLOCKS_AGREE_S:
                raise DeviceError(
                    f"The images on {topic} are stamped {-age_s:.0f} s ahead of the odometry, so "
                    "their age is unknown. Give both the same clock."
                )
            interval_s = max(_INTERVAL_PER_DELIVERY * age_s, _LEAST_INTERVAL_S)
            self._image_interval_s = min(interval_s, settings.timeout_s)
            if rosbridge.stamp_s(image) > not_before_s:
                return image

    def _move(self, pose: Pose) -> None:
        settings, start = self.settings, self.odometry()
        self._refuse_unless_allowed(start.xy_m, start.xy_m)
        lane = Rectangle.around(np.array([start.xy_m, pose.xy_m]), _DRIFT_M)

        def approach(now: Pose) -> tuple[float, float] | None:
            in_a_zone = any(zone.contains(*now.xy_m) for zone in self.bounds.keep_out)
            if in_a_zone or not lane.contains(*now.xy_m):
                raise DeviceError(f"The robot drifted off its line, to {now}, and was halted.")
            gap_m = math.dist(now.xy_m, pose.xy_m)
            if gap_m <= settings.tolerance_m:
                return None
            bearing_deg = math.degrees(math.atan2(pose.y_m - now.y_m, pose.x_m - now.x_m))
            left_deg = wrap_deg(bearing_deg - now.heading_deg)
            return (gap_m if abs(left_deg) < _DRIVE_WITHIN_DEG else 0.0), left_deg

        def face(now: Pose) -> tuple[float, float] | None:
            left_deg = wrap_deg(pose.heading_deg - now.heading_deg)
            return None if abs(left_deg) <= _AIMED_DEG else (0.0, left_deg)

        turn_s = 180 / settings.turn_deg_s + _TIME_CONSTANTS / self._gain(STALE_S)
        self._drive(approach, math.dist(start.xy_m, pose.xy_m) / settings.speed_m_s + 2 * turn_s)
        self._drive(face, turn_s)
        self._brake(max(settings.settle_s, _LEAST_REST_S))
        self._heading_deg = pose.heading_deg
        if math.dist(self.position_m(), pose.xy_m) > settings.tolerance_m + _DRIFT_M:
            raise DeviceError(f"The robot rolled on past {pose}. Lower speed_m_s and gain.")

    def _drive(
        self, remaining: Callable[[Pose], tuple[float, float] | None], needs_s: float
    ) -> None:
        """Steer until `remaining(pose)`, the metres and degrees still to go, is None."""
        settings = self.settings
        limits = np.array([settings.speed_m_s, settings.turn_deg_s])
        last_moved = self._odometry.latest()
        wait_s = _PATIENCE * needs_s + settings.timeout_s
        for _ in self._waiting(wait_s, "The robot does not arrive"):
            reading = self._odometry.latest()
            if self._odometry.age_s(reading) > STALE_S:
                reading = last_moved = self._stand_until_fresh()
            to_go = remaining(reading.pose)
            if to_go is None:
                return
            if not reading.is_near(last_moved):
                last_moved = reading
            elif reading.stamp_s - last_moved.stamp_s > settings.timeout_s:
                raise DeviceError(
                    "The robot does not move. It may be blocked; or velocity_topic or stamped is "
                    "wrong, which ROS ignores in silence."
                )
            speeds = self._gain(self._odometry.age_s(reading)) * np.array(to_go)
            forward_m_s, left_deg_s = np.clip(speeds, -limits, limits).tolist()
            self._send(forward_m_s, left_deg_s, reading.stamp_s)

    def _gain(self, age_s: float) -> float:
        gain = self.settings.gain
        return gain if gain * age_s <= _GAIN_TIMES_AGE else _GAIN_TIMES_AGE / age_s

    def _stand_until_fresh(self) -> Reading:
        for _ in self._waiting(self.settings.timeout_s, STALE):
            self._send(0.0, 0.0)
            reading = self._odometry.latest()
            if self._odometry.age_s(reading) <= STALE_S:
                break
        return reading

    def _brake(self, rest_s: float) -> None:
        """Send zeros until odometry stamped since the first of them shows `rest_s` at rest."""
        began_s = self._odometry.now_s()
        resting: Reading | None = None
        wait_s = _PATIENCE * rest_s + self.settings.timeout_s
        for _ in within(wait_s, "Its odometry does not show that it has stopped"):
            self._send(0.0, 0.0)
            reading = self._odometry.latest()
            if reading.stamp_s < began_s or reading.has_speed:
                resting = None
            elif resting is None or not reading.is_near(resting):
                resting = reading
            elif reading.stamp_s - resting.stamp_s >= rest_s:
                return

    def _send(self, forward_m_s: float, left_deg_s: float, dated_s: float | None = None) -> None:
        """Send one command, and wait until the next is due.

        Stamped with `dated_s`, a command that is held up in the network expires. A stop must not,
        so it has no stamp, and rosbridge dates it on arrival.
        """
        message = rosbridge.as_twist(forward_m_s, math.radians(left_deg_s))
        if self.settings.stamped:
            header = {} if dated_s is None else {"stamp": rosbridge.as_stamp(dated_s)}
            message = {"header": header, "twist": message}
        self._bridge.raise_if_lost()
        self._wheels.publish(message)  # nothing tells whether it arrives
        time.sleep(1 / self.settings.rate_hz)

    def _halt(self) -> None:
        self._brake(STALE_S)  # long enough for any command still on its way to show

    def _disconnect(self) -> None:
        self._bridge.close()

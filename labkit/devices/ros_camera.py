"""A camera on a ROS topic, whose images are fetched one at a time."""

import base64
import time

import numpy as np

from labkit.devices.device import within
from labkit.devices.ros_odometry import Odometry, Reading, stamp_s
from labkit.devices.ros_settings import RosSettings
from labkit.devices.rosbridge import Bridge, Message
from labkit.errors import DeviceError
from labkit.io.ros_images import decode_image

# Images are asked for at twice the time that the last took to come, so they fill at most half of
# the link. Until one has come, a second is allowed.
_INTERVAL_PER_DELIVERY = 2.0
_FIRST_INTERVAL_S, _LEAST_INTERVAL_S = 1.0, 0.02
_CLOCKS_AGREE_S = 1.0  # an image stamped further than this in the future is on another clock


class RosCamera:
    """Images share a link with the odometry, so they are throttled, and flow only when wanted."""

    def __init__(self, settings: RosSettings, bridge: Bridge, odometry: Odometry) -> None:
        self._settings, self._bridge, self._odometry = settings, bridge, odometry
        self._kind = f"sensor_msgs/msg/{'CompressedImage' if settings.compressed else 'Image'}"
        self._interval_s = _FIRST_INTERVAL_S
        self._last: tuple[str, Reading] | None = None
        bridge.reserve(settings.image_topic, self._kind)

    def frame(self) -> np.ndarray:
        """A raw grey frame, stamped at least `settle_s` after this call began."""
        settings, topic = self._settings, self._settings.image_topic
        place = self._odometry.fresh()
        image = self._image_after(self._odometry.now_s() + settings.settle_s)
        if self._last and self._last[0] == image["data"] and not self._last[1].is_near(place):
            raise DeviceError(
                f"The camera on {topic} is frozen: the robot has moved, but its image has not "
                "changed. Restart the camera's node."
            )
        self._last = image["data"], place
        data = base64.b64decode(image["data"])
        return decode_image(data, image, topic)

    def _image_after(self, not_before_s: float) -> Message:
        settings, topic = self._settings, self._settings.image_topic
        time.sleep(settings.settle_s)
        waiting = within(
            settings.timeout_s + 2 * self._interval_s,  # the first image may be too early
            f"No new image comes on {topic}. Check the camera's node, that it stamps images by "
            "the odometry's clock, and that they are under 10 MB",
        )
        while True:
            image = self._bridge.fetch(topic, self._kind, self._interval_s, waiting)
            age_s = self._odometry.now_s() - stamp_s(image)
            if age_s < -_CLOCKS_AGREE_S:
                raise DeviceError(
                    f"The images on {topic} are stamped {-age_s:.0f} s ahead of the odometry, so "
                    "their age is unknown. Give both the same clock."
                )
            interval_s = max(_INTERVAL_PER_DELIVERY * age_s, _LEAST_INTERVAL_S)
            self._interval_s = min(interval_s, settings.timeout_s)
            if stamp_s(image) > not_before_s:
                return image

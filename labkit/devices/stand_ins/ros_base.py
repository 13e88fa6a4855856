"""A wheeled robot behind a rosbridge server on loopback."""

import asyncio
import base64
import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from tornado import httpserver, netutil, web, websocket

from labkit.devices.rosbridge import Message, as_stamp, as_twist, stamp_s
from labkit.devices.stand_ins.camera_stream import jpeg
from labkit.geometry import Pose

_TICK_S = 0.005
_COMMAND_LIFE_S = 0.5  # diff_drive_controller's cmd_vel_timeout
_CLOCK_AHEAD_S = 4321.0  # a robot's clock is not the laptop's
_ROW_PADDING = 4  # a raw image's rows may be longer than its width
_TOPICS = {
    "/odom": "nav_msgs/msg/Odometry",
    "/image_raw": "sensor_msgs/msg/Image",
    "/image_raw/compressed": "sensor_msgs/msg/CompressedImage",
}


@dataclass
class Link:
    """The network's faults: a narrow way from the robot, and a delay in each direction."""

    bits_per_s: float = math.inf
    delay_to_robot_s: float = 0.0
    delay_from_robot_s: float = 0.0


class RosBase:
    """Like ROS, it ignores a message of the wrong type or with unknown fields, and says nothing.

    Parameters
    ----------
    pose : Pose
        Where it starts.
    frame : callable
        Gives the camera's 8-bit grey frame at a pose.

    Attributes
    ----------
    stamped : bool
        A stamped base brakes when a command is 0.5 s old. The other kind never does.
    link : Link
        The network's width and delays.
    silent, image_delay_s
        Faults: it publishes nothing, or its images come late. Another is `unplug`.
    connections : int
        How many clients have connected so far.
    commands : list of (float, float)
        Each command that it obeyed, in m/s and rad/s.
    """

    def __init__(self, pose: Pose, frame: Callable[[Pose], np.ndarray]) -> None:
        self.pose, self.stamped, self.frame = pose, True, frame
        self.link, self.silent, self.image_delay_s = Link(), False, 0.02
        self.commands: list[tuple[float, float]] = []
        self.connections = 0
        self._expires_s, self._running, self._hang_up = 0.0, True, False
        self._clients: set[_Client] = set()
        self._trail = deque([(_now_s(), pose)])  # from the moment that the camera now shows
        self._sockets = netutil.bind_sockets(0, "127.0.0.1")
        self.port: int = self._sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    @property
    def velocity(self) -> tuple[float, float]:
        """Its present speeds forward and to the left, in m/s and rad/s."""
        return self.commands[-1] if self.commands and _now_s() < self._expires_s else (0.0, 0.0)

    def unplug(self) -> None:
        """Drop the connections, but go on accepting new ones."""
        self._hang_up = True

    def close(self) -> None:
        """Switch it off."""
        self._hang_up, self._running = True, False
        self._thread.join()

    async def _serve(self) -> None:
        server = httpserver.HTTPServer(web.Application([("/", _Client, {"base": self})]))
        server.add_sockets(self._sockets)
        while self._running:
            before_s = _now_s()
            await asyncio.sleep(_TICK_S)
            # When the computer is busy the robot slows down, as its driver has.
            self._roll(min(_now_s() - before_s, 2 * _TICK_S))
            for client in self._clients:
                client.handle_requests()
                client.publish()
            if self._hang_up:
                self._hang_up = False
                while self._clients:
                    self._clients.pop().close()
        server.stop()

    def _obey(self, topic: str, kind: str | None, message: Message) -> None:
        wanted = "geometry_msgs/msg/TwistStamped" if self.stamped else "geometry_msgs/msg/Twist"
        if (topic, kind) != ("/cmd_vel", wanted):
            return
        header, twist = (message["header"], message["twist"]) if self.stamped else ({}, message)
        if set(header) <= {"stamp", "frame_id"} and set(twist) == {"linear", "angular"}:
            sent_s = stamp_s(message) if "stamp" in header else _now_s()
            self._expires_s = sent_s + _COMMAND_LIFE_S if self.stamped else math.inf
            self.commands.append((twist["linear"]["x"], twist["angular"]["z"]))

    def _roll(self, elapsed_s: float) -> None:
        forward_m_s, left_rad_s = self.velocity
        if forward_m_s or left_rad_s:
            turned = self.pose.turned(math.degrees(left_rad_s * elapsed_s))
            self.pose = turned.moved(forward_m_s * elapsed_s)
        self._trail.append((_now_s(), self.pose))
        while len(self._trail) > 1 and self._trail[1][0] < _now_s() - self.image_delay_s:
            self._trail.popleft()

    def _message(self, topic: str) -> Message:
        """What one of its three topics carries at present."""
        if topic == "/odom":
            return {"header": {"stamp": as_stamp(_now_s())}, **self._odometry()}
        exposed_s, pose = self._trail[0]
        frame = self.frame(pose)
        image: Message = {"header": {"stamp": as_stamp(exposed_s)}}
        if topic == "/image_raw":
            rows = np.pad(frame, [(0, 0), (0, _ROW_PADDING)])
            image |= {"height": len(rows), "width": frame.shape[1], "step": rows.shape[1]}
            image |= {"encoding": "mono8", "is_bigendian": 0}
            return image | {"data": base64.b64encode(rows.tobytes()).decode()}
        return image | {"format": "jpeg", "data": base64.b64encode(jpeg(frame)).decode()}

    def _odometry(self) -> Message:
        half = math.radians(self.pose.heading_deg) / 2
        position = {"x": self.pose.x_m, "y": self.pose.y_m, "z": 0.0}
        orientation = {"x": 0.0, "y": 0.0, "z": math.sin(half), "w": math.cos(half)}
        pose = {"position": position, "orientation": orientation}
        return {"pose": {"pose": pose}, "twist": {"twist": as_twist(*self.velocity)}}


class _Client(websocket.WebSocketHandler):
    """One connection to rosbridge, with the delays and losses of a real one.

    All its topics share one queue each way. What is still queued when it closes is dropped.
    """

    def initialize(self, base: RosBase) -> None:
        self._base, self._free_s = base, 0.0  # when the link is next free
        self._advertised: dict[str, str] = {}
        self._subscriptions: dict[str, Message] = {}
        self._sent_s: dict[str, float] = {}  # when each topic last sent
        self._incoming: deque[tuple[float, Message]] = deque()
        self._outgoing: deque[tuple[float, str]] = deque()

    async def prepare(self) -> None:
        await asyncio.sleep(self._base.link.delay_to_robot_s + self._base.link.delay_from_robot_s)

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)
        self._base._clients.add(self)
        self._base.connections += 1

    def on_message(self, message: str | bytes) -> None:
        self._incoming.append((_now_s() + self._base.link.delay_to_robot_s, json.loads(message)))

    def on_close(self) -> None:
        self._base._clients.discard(self)

    def handle_requests(self) -> None:
        """Act on the requests that have crossed the link."""
        while self._incoming and self._incoming[0][0] <= _now_s():
            request = self._incoming.popleft()[1]
            topic = request["topic"]
            if request["op"] == "advertise":
                self._advertised[topic] = request["type"]
            elif request["op"] == "subscribe" and request["type"] == _TOPICS.get(topic):
                self._subscriptions[request["id"]] = request
            elif request["op"] == "unsubscribe":
                self._subscriptions.pop(request["id"], None)
            elif request["op"] == "publish":
                self._base._obey(topic, self._advertised.get(topic), request["msg"])

    def publish(self) -> None:
        """Queue the messages that are due, and send those that have crossed the link.

        Of several subscriptions to one topic, the least throttled therefore sets the pace.
        """
        link, now_s = self._base.link, _now_s()
        for subscription in self._subscriptions.values():
            topic, throttle_s = subscription["topic"], subscription.get("throttle_rate", 0) / 1000
            if self._base.silent or now_s <= self._sent_s.get(topic, -math.inf) + throttle_s:
                continue
            self._sent_s[topic] = now_s
            text = json.dumps({"op": "publish", "topic": topic, "msg": self._base._message(topic)})
            self._free_s = max(self._free_s, now_s) + 8 * len(text) / link.bits_per_s
            self._outgoing.append((self._free_s + link.delay_from_robot_s, text))
        with suppress(websocket.WebSocketClosedError):
            while self._outgoing and self._outgoing[0][0] <= now_s:
                sent = self.write_message(self._outgoing.popleft()[1])
                # Collecting a failed write's error keeps asyncio from logging it.
                sent.add_done_callback(lambda done: done.cancelled() or done.exception())


def _now_s() -> float:
    return time.monotonic() + _CLOCK_AHEAD_S

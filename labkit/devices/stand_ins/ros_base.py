"""A wheeled robot behind a rosbridge server on loopback."""

import asyncio
import base64
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from tornado import httpserver, netutil, web, websocket

from labkit.devices.stand_ins.mirror_camera import jpeg
from labkit.devices.stand_ins.ros_client import Client, Link, Message
from labkit.geometry import Pose

_TICK_S = 0.005
_FRAME_S = 0.02
_COMMAND_LIFE_S = 0.5  # diff_drive_controller's cmd_vel_timeout
_CLOCK_AHEAD_S = 4321.0  # a robot's clock is not the laptop's
_ROW_PADDING = 4  # a raw image's rows may be longer than its width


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
    commands : list of (float, float)
        Each command that it obeyed, in m/s and rad/s.
    """

    def __init__(self, pose: Pose, frame: Callable[[Pose], np.ndarray]) -> None:
        self.pose, self.stamped, self.frame = pose, True, frame
        self.link, self.silent, self.image_delay_s = Link(), False, _FRAME_S
        self.commands: list[tuple[float, float]] = []
        self.connections = 0
        self._expires_s, self._running, self._hang_up = 0.0, True, False
        self._clients: dict[websocket.WebSocketHandler, Client] = {}
        self._exposed: deque[tuple[float, Pose]] = deque([(_now_s(), pose)])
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
        base = self

        class Handler(websocket.WebSocketHandler):
            async def prepare(self) -> None:
                await asyncio.sleep(base.link.delay_to_robot_s + base.link.delay_from_robot_s)

            def open(self, *args: str, **kwargs: str) -> None:
                self.set_nodelay(True)
                self.client = base._clients[self] = Client(base.link)
                base.connections += 1

            def on_message(self, message: str | bytes) -> None:
                self.client.receive(message, _now_s())

            def on_close(self) -> None:
                base._clients.pop(self, None)

        server = httpserver.HTTPServer(web.Application([("/", Handler)]))
        server.add_sockets(self._sockets)
        while self._running:
            before_s = _now_s()
            await asyncio.sleep(_TICK_S)
            for client in self._clients.values():
                for publication in client.published(_now_s()):
                    self._obey(*publication)
            # When the computer is busy the robot slows down, as its driver has.
            self._roll(min(_now_s() - before_s, 2 * _TICK_S))
            self._publish("/odom", "nav_msgs/msg/Odometry", self._odometry)
            self._film()
            self._deliver()
        server.stop()

    def _obey(self, topic: str, kind: str | None, message: Message) -> None:
        wanted = "geometry_msgs/msg/TwistStamped" if self.stamped else "geometry_msgs/msg/Twist"
        if (topic, kind) != ("/cmd_vel", wanted):
            return
        header, twist = (message["header"], message["twist"]) if self.stamped else ({}, message)
        if set(header) <= {"stamp", "frame_id"} and set(twist) == {"linear", "angular"}:
            stamp = header.get("stamp", _stamp(_now_s()))
            life_s = _COMMAND_LIFE_S if self.stamped else math.inf
            self._expires_s = stamp["sec"] + stamp["nanosec"] / 1e9 + life_s
            self.commands.append((twist["linear"]["x"], twist["angular"]["z"]))

    def _roll(self, elapsed_s: float) -> None:
        forward_m_s, left_rad_s = self.velocity
        if forward_m_s or left_rad_s:
            turned = self.pose.turned(math.degrees(left_rad_s * elapsed_s))
            self.pose = turned.moved(forward_m_s * elapsed_s)

    def _odometry(self) -> Message:
        half = math.radians(self.pose.heading_deg) / 2
        forward_m_s, left_rad_s = self.velocity
        pose = {
            "position": {"x": self.pose.x_m, "y": self.pose.y_m, "z": 0.0},
            "orientation": {"x": 0.0, "y": 0.0, "z": math.sin(half), "w": math.cos(half)},
        }
        twist = {
            "linear": {"x": forward_m_s, "y": 0.0, "z": 0.0},
            "angular": {"x": 0.0, "y": 0.0, "z": left_rad_s},
        }
        header = {"stamp": _stamp(_now_s()), "frame_id": "odom"}
        return {"header": header, "pose": {"pose": pose}, "twist": {"twist": twist}}

    def _film(self) -> None:
        """Expose a frame when one is due, and publish those whose delay has passed."""
        if _now_s() - self._exposed[-1][0] > _FRAME_S:
            self._exposed.append((_now_s(), self.pose))
        while len(self._exposed) > 1 and _now_s() - self._exposed[0][0] > self.image_delay_s:
            self._publish_images(*self._exposed.popleft())

    def _publish_images(self, exposed_s: float, pose: Pose) -> None:
        def message(data: bytes, **fields: object) -> Message:
            header = {"stamp": _stamp(exposed_s), "frame_id": "camera"}
            return {"header": header, "data": base64.b64encode(data).decode(), **fields}

        def raw() -> Message:
            frame = self.frame(pose)
            height, width = frame.shape
            data = np.pad(frame, [(0, 0), (0, _ROW_PADDING)]).tobytes()
            layout = {"height": height, "width": width, "step": width + _ROW_PADDING}
            return message(data, encoding="mono8", is_bigendian=0, **layout)

        def compressed() -> Message:
            return message(jpeg(self.frame(pose)), format="jpeg")

        self._publish("/image_raw", "sensor_msgs/msg/Image", raw)
        self._publish("/image_raw/compressed", "sensor_msgs/msg/CompressedImage", compressed)

    def _publish(self, topic: str, kind: str, message: Callable[[], Message]) -> None:
        if not self.silent:
            for client in self._clients.values():
                client.offer(topic, kind, message, _now_s())

    def _deliver(self) -> None:
        hang_up, self._hang_up = self._hang_up, False
        for socket, client in list(self._clients.items()):
            with suppress(websocket.WebSocketClosedError):
                for text in client.deliveries(_now_s()):
                    sent = socket.write_message(text)
                    # Collecting a failed write's error keeps asyncio from logging it.
                    sent.add_done_callback(lambda done: done.cancelled() or done.exception())
            if hang_up:
                self._clients.pop(socket, None)
                socket.close()


def _now_s() -> float:
    return time.monotonic() + _CLOCK_AHEAD_S


def _stamp(time_s: float) -> dict[str, int]:
    return {"sec": int(time_s), "nanosec": int(time_s % 1 * 1e9)}

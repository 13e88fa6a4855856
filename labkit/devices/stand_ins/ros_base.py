"""A wheeled robot behind a rosbridge server on loopback."""

import asyncio
import base64
import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from tornado import httpserver, netutil, web, websocket

from labkit.devices.stand_ins.mirror_camera import jpeg
from labkit.geometry import Pose

_TICK_S = 0.005
_COMMAND_LIFE_S = 0.5
_CLOCK_AHEAD_S = 4321.0  # a robot's clock is not the laptop's
_TYPES = {
    "/odom": "nav_msgs/msg/Odometry",
    "/image_raw": "sensor_msgs/msg/Image",
    "/image_raw/compressed": "sensor_msgs/msg/CompressedImage",
}


class RosBase:
    """Like ROS, it ignores a message of the wrong type or with unknown fields, and says nothing.

    A `stamped` base brakes when a command is 0.5 s old; the other kind never does.
    Faults: `unplug()`, `silent`, and `image_delay_s`. `commands` keeps each (m/s, rad/s) obeyed.
    """

    def __init__(
        self, pose: Pose, frame: Callable[[Pose], np.ndarray], stamped: bool = True
    ) -> None:
        self.pose, self.stamped, self._frame = pose, stamped, frame
        self.silent, self.image_delay_s = False, 0.02
        self.commands: list[tuple[float, float]] = []
        self.connections = 0
        self._expires_s, self._running, self._hang_up = 0.0, True, False
        self._peers: dict[websocket.WebSocketHandler, dict[str, str]] = {}
        self._sockets = netutil.bind_sockets(0, "127.0.0.1")
        self.port: int = self._sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        """Drop the connections, but go on accepting new ones."""
        self._hang_up = True

    def close(self) -> None:
        self._hang_up, self._running = True, False
        self._thread.join()

    async def _serve(self) -> None:
        base = self

        class Handler(websocket.WebSocketHandler):
            def open(self, *args: str, **kwargs: str) -> None:
                self.set_nodelay(True)
                base._peers[self] = {}
                base.connections += 1

            def on_message(self, message: str | bytes) -> None:
                base._hear(base._peers.get(self, {}), json.loads(message))

            def on_close(self) -> None:
                base._peers.pop(self, None)

        server = httpserver.HTTPServer(web.Application([("/", Handler)]))
        server.add_sockets(self._sockets)
        exposed: deque[tuple[float, Pose]] = deque([(_now_s(), self.pose)])
        while self._running:
            before_s = _now_s()
            await asyncio.sleep(_TICK_S)
            # When the computer is busy the robot slows down, as its driver has.
            self._roll(min(_now_s() - before_s, 2 * _TICK_S))
            self._publish("/odom", self._odometry)
            if _now_s() - exposed[-1][0] > 0.02:
                exposed.append((_now_s(), self.pose))
            while len(exposed) > 1 and _now_s() - exposed[0][0] > self.image_delay_s:
                self._publish_images(*exposed.popleft())
            if self._hang_up:
                self._hang_up = False
                for peer in list(self._peers):
                    del self._peers[peer]
                    peer.close()
        server.stop()

    def _hear(self, topics: dict[str, str], request: dict[str, Any]) -> None:
        if request["op"] in ("subscribe", "advertise"):
            topics[request["topic"]] = request["type"]
        wanted = "geometry_msgs/msg/Twist" + "Stamped" * self.stamped
        if request["op"] != "publish" or (request["topic"], topics.get("/cmd_vel")) != (
            "/cmd_vel",
            wanted,
        ):
            return
        message = request["msg"]
        header, twist = (message["header"], message["twist"]) if self.stamped else ({}, message)
        if set(header) <= {"stamp", "frame_id"} and set(twist) == {"linear", "angular"}:
            stamp = header.get("stamp", _stamp(_now_s()))
            life_s = _COMMAND_LIFE_S if self.stamped else math.inf
            self._expires_s = stamp["sec"] + stamp["nanosec"] / 1e9 + life_s
            self.commands.append((twist["linear"]["x"], twist["angular"]["z"]))

    def _roll(self, elapsed_s: float) -> None:
        if self.commands and _now_s() < self._expires_s:
            forward_m_s, left_rad_s = self.commands[-1]
            turned = self.pose.turned(math.degrees(left_rad_s * elapsed_s))
            self.pose = turned.moved(forward_m_s * elapsed_s)

    def _odometry(self) -> dict[str, Any]:
        half = math.radians(self.pose.heading_deg) / 2
        pose = {
            "position": {"x": self.pose.x_m, "y": self.pose.y_m, "z": 0.0},
            "orientation": {"x": 0.0, "y": 0.0, "z": math.sin(half), "w": math.cos(half)},
        }
        return {"header": {"stamp": _stamp(_now_s()), "frame_id": "odom"}, "pose": {"pose": pose}}

    def _publish_images(self, exposed_s: float, pose: Pose) -> None:
        def message(data: bytes, **fields: object) -> dict[str, Any]:
            header = {"stamp": _stamp(exposed_s), "frame_id": "camera"}
            return {"header": header, "data": base64.b64encode(data).decode(), **fields}

        def raw() -> dict[str, Any]:
            height, width = (frame := self._frame(pose)).shape
            padded = np.pad(frame, [(0, 0), (0, 4)]).tobytes()
            layout = {"height": height, "width": width, "step": width + 4, "is_bigendian": 0}
            return message(padded, encoding="mono8", **layout)

        self._publish("/image_raw", raw)
        self._publish(
            "/image_raw/compressed", lambda: message(jpeg(self._frame(pose)), format="jpeg")
        )

    def _publish(self, topic: str, message: Callable[[], dict[str, Any]]) -> None:
        for peer, topics in list(self._peers.items()):
            if topics.get(topic) == _TYPES[topic] and not self.silent:
                try:
                    sent = peer.write_message(
                        json.dumps({"op": "publish", "topic": topic, "msg": message()})
                    )
                    sent.add_done_callback(lambda done: done.cancelled() or done.exception())
                except websocket.WebSocketClosedError:
                    self._peers.pop(peer, None)


def _now_s() -> float:
    return time.monotonic() + _CLOCK_AHEAD_S


def _stamp(time_s: float) -> dict[str, int]:
    return {"sec": int(time_s), "nanosec": int(time_s % 1 * 1e9)}

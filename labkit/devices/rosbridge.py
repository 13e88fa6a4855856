"""A link to rosbridge through roslibpy, which never reconnects and so never replays."""

import threading
import time
from contextlib import suppress
from typing import Any

from labkit.errors import DeviceError, import_extra

Message = dict[str, Any]


class Bridge:
    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self._roslibpy = import_extra("roslibpy", "ros")
        self._latest: dict[str, tuple[float, Message]] = {}
        self._publishers: dict[str, Any] = {}
        self._lost = threading.Event()
        self._ros = self._roslibpy.Ros(host, port, transport="twisted")
        # roslibpy queues what is published while it is disconnected, and sends it on reconnecting.
        self._ros.factory.maxRetries = 0
        self._ros.on("close", lambda *_: self._lost.set())
        try:
            self._ros.run(timeout_s)
        except self._roslibpy.core.RosTimeoutError:
            self.close()
            raise DeviceError(
                f"No rosbridge answers at {host}:{port}. Start it, and check [ros] host and port."
            ) from None

    def subscribe(self, topic: str, kind: str) -> None:
        def keep(message: Message) -> None:
            self._latest[topic] = time.monotonic(), message

        self._topic(topic, kind, queue_length=1).subscribe(keep)

    def advertise(self, topic: str, kind: str) -> None:
        self._publishers[topic] = self._topic(topic, kind, queue_size=1)
        self._publishers[topic].advertise()

    def latest(self, topic: str, max_age_s: float) -> Message | None:
        """The newest message, unless it arrived too long ago."""
        self._raise_if_lost()
        arrived_s, message = self._latest.get(topic, (0.0, None))
        return message if time.monotonic() - arrived_s <= max_age_s else None

    def publish(self, topic: str, message: Message) -> None:
        self._raise_if_lost()
        self._publishers[topic].publish(self._roslibpy.Message(message))

    def close(self) -> None:
        self._lost.set()
        with suppress(self._roslibpy.core.RosTimeoutError):
            self._ros.close(
                timeout=1
            )  # not terminate(), after which this process could not connect

    def _topic(self, topic: str, kind: str, **queue: int) -> Any:
        return self._roslibpy.Topic(self._ros, topic, kind, reconnect_on_close=False, **queue)

    def _raise_if_lost(self) -> None:
        if self._lost.is_set():
            raise DeviceError(
                "The link to rosbridge is lost. Make sure that the robot has stopped, and open the "
                "rig again."
            )

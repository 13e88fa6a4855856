"""An imitated camera: a stream that OpenCV can open."""

import io
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from labkit.devices.stand_ins.loopback import Loopback

_STREAM = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
_REQUEST_BYTES = 4096
_FRAME_S, _TICK_S = 0.01, 0.05
_QUEUED_FRAMES = 4  # as Video4Linux


def jpeg(frame: np.ndarray) -> bytes:
    """A frame as a JPEG file."""
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "jpeg", quality=90)
    return buffer.getvalue()


class CameraStream(Loopback):
    """Motion JPEG on loopback, running four frames late as a USB camera's queue does.

    Faults: `frozen` repeats one frame, `silent` sends none, and `unplugged` hangs up.
    """

    def __init__(self, frame: Callable[[], np.ndarray]) -> None:
        self._frame = frame
        self.frozen = self.silent = self.unplugged = False
        super().__init__(_TICK_S)
        self.url = f"http://127.0.0.1:{self.port}/camera.mjpg"

    def finish_request(self, request: Any, client_address: object) -> None:
        """Answer any request with frames, until either side hangs up."""
        queue: deque[bytes] = deque(maxlen=_QUEUED_FRAMES)
        with suppress(OSError):
            request.recv(_REQUEST_BYTES)
            request.sendall(_STREAM)
            while not self.unplugged:
                if not (self.frozen and queue):
                    queue.append(jpeg(self._frame()))
                if not self.silent:
                    request.sendall(_PART % (len(queue[0]), queue[0]))
                time.sleep(_FRAME_S)

    def close(self) -> None:
        """Switch it off."""
        self.unplugged = True
        super().close()

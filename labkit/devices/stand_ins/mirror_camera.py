"""An imitated mirror camera: its ring, its noise, and a stream that OpenCV can open."""

import io
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

from labkit.optics import MirrorRing

_TYPE = "Content-Type: image/jpeg"
_QUEUED_FRAMES = 4  # as Video4Linux
_NOISY_PX, _NOISE_GREYS = 8, 20  # a corner outside the ring, so that panoramas stay clean
# Off centre, turned and mirrored, so that a profile has to get all three right.
RING = MirrorRing(
    frame_px=(320, 240),
    centre_px=(164, 118),
    inner_px=40,
    outer_px=112,
    forward_deg=25,
    mirrored=True,
)


def with_noise(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of an 8-bit frame, with a little sensor noise in one corner."""
    noisy = frame.copy()
    noisy[:_NOISY_PX, :_NOISY_PX] = rng.integers(_NOISE_GREYS, size=(_NOISY_PX,) * 2)
    return noisy


def jpeg(frame: np.ndarray) -> bytes:
    """A frame as a JPEG file."""
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "jpeg", quality=90)
    return buffer.getvalue()


class CameraStream:
    """Motion JPEG on loopback, running four frames late as a USB camera's queue does.

    Faults: `frozen` repeats one frame, `silent` sends none, and `unplugged` hangs up.
    """

    def __init__(self, frame: Callable[[], np.ndarray], rate_hz: float = 100.0) -> None:
        self.frozen = self.silent = self.unplugged = False
        stream = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                queue: deque[bytes] = deque(maxlen=_QUEUED_FRAMES)
                with suppress(OSError):
                    while not stream.unplugged:
                        if not (stream.frozen and queue):
                            queue.append(jpeg(frame()))
                        head = f"--frame\r\n{_TYPE}\r\nContent-Length: {len(queue[0])}"
                        if not stream.silent:
                            self.wfile.write(head.encode() + b"\r\n\r\n" + queue[0] + b"\r\n")
                        time.sleep(1 / rate_hz)

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/camera.mjpg"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        """Switch it off."""
        self.unplugged = True
        self._server.shutdown()
        self._server.server_close()

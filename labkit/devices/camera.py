"""A USB or network camera through OpenCV. It has not met physical hardware."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labkit.devices.device import on_failure, within
from labkit.errors import DeviceError, check_count, check_range, import_extra
from labkit.optics import Lens
from labkit.panorama import Image

# A read that idles for less than this found its frame in a backlog, of unknown age.
_IDLE_S = 0.001
_POLL_S = 0.002  # well under the time between two frames
_REOPEN = "open the rig again: a capture then resumes where it stopped"


@dataclass(frozen=True)
class CameraSettings:
    """A profile's [camera].

    Parameters
    ----------
    source : int or str
        A device's number, or the address of a stream.
    frame_px : (int, int)
        The frames' width and height.
    settle_s : float
        Seconds to wait after a move. It must cover the camera's lag, and any shaking.
    buffered_frames : int
        How many frames to pass over after that. Video4Linux queues four.
    timeout_s : float
        Seconds to wait for a new frame.
    manual_exposure : float, optional
        The value of OpenCV's CAP_PROP_AUTO_EXPOSURE that locks the exposure: often 1 or 0.25 on
        Linux, and 0 on Windows. By default the exposure is left as it is.
    """

    source: int | str
    frame_px: tuple[int, int]
    settle_s: float = 0.3
    buffered_frames: int = 5
    timeout_s: float = 5.0
    manual_exposure: float | None = None

    def __post_init__(self) -> None:
        check_range("settle_s", self.settle_s, 0, 60)
        check_count("buffered_frames", self.buffered_frames, 1, 1000)
        check_range("timeout_s", self.timeout_s, 0.1, 600)


class Camera:
    """An open camera. Drivers queue old frames, so a thread reads all the time.

    A frame is used only after `settle_s` and `buffered_frames` have passed, and the picture has
    changed once more, as sensor noise makes it. Frames from a backlog do not count.

    Parameters
    ----------
    settings : CameraSettings
        Which camera, and how long to wait for it.
    lens : Lens
        What turns its frames into panoramas.
    """

    def __init__(self, settings: CameraSettings, lens: Lens) -> None:
        self._cv2 = import_extra("cv2", "camera")
        self.settings, self.lens = settings, lens
        self._latest: np.ndarray = np.empty(0)
        self._count, self._reading = 0, True
        # Opened here and not on the thread: macOS asks for permission only on the main thread.
        self._thread = threading.Thread(target=self._drain, args=(self._open(),), daemon=True)
        self._thread.start()
        with on_failure(self.close):
            self.frame()  # the first frames are badly exposed, and this passes over them

    def frame(self) -> np.ndarray:
        """Return a raw frame exposed after this call began: (height, width), 8-bit grey."""
        settings = self.settings
        time.sleep(settings.settle_s)
        flushed = self._count + settings.buffered_frames
        self._wait_until(lambda: self._count >= flushed)
        # Sensor noise makes live frames differ. One that does not change after the queue has
        # been flushed is frozen, and may have frozen before the move.
        old = self._latest
        self._wait_until(lambda: self._latest is not old and not np.array_equal(self._latest, old))
        frame = self._latest
        if frame.shape[1::-1] != settings.frame_px:
            raise DeviceError(
                f"The camera sends frames of {frame.shape[1::-1]}, not {settings.frame_px}. Set "
                "frame_px to a size that it offers."
            )
        return np.asarray(self._cv2.cvtColor(frame, self._cv2.COLOR_BGR2GRAY))

    def grab(self) -> Image:
        """Return the panorama in a new frame: (rows, columns), greys in [0, 1]."""
        return self.lens.unwrap(self.frame())

    def close(self) -> None:
        """Free the camera."""
        self._reading = False
        self._thread.join(self.settings.timeout_s + 1)

    def _open(self) -> Any:
        cv2, settings = self._cv2, self.settings
        if isinstance(settings.source, str) and "://" in settings.source:
            wait_ms = int(1000 * settings.timeout_s)
            options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, wait_ms]
            options += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, wait_ms]
            options += [cv2.CAP_PROP_N_THREADS, 1]  # each decoding thread holds back a frame
            capture = cv2.VideoCapture(settings.source, cv2.CAP_FFMPEG, options)
        else:
            capture = cv2.VideoCapture(settings.source)
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.frame_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.frame_px[1])
        if not capture.isOpened():
            raise DeviceError(
                "The camera cannot be opened. Check its cable and [camera] source, and close any "
                "other program that uses it."
            )
        return capture

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        frozen = (
            "The camera sends no new frames: it is frozen, or too fast for this computer. "
            f"Restart it or lower its frame rate, and {_REOPEN}"
        )
        for _ in within(self.settings.timeout_s, frozen, _POLL_S):
            if not self._thread.is_alive():
                raise DeviceError(f"The camera is disconnected. Check its cable, and {_REOPEN}.")
            if ready():
                return

    def _drain(self, capture: Any) -> None:
        """Read until closed, and keep the last frame that came while there was no backlog."""
        settings = self.settings
        try:
            while self._reading:
                idle_before_s = _idle_s()
                frame = capture.read()[1]
                if frame is None:
                    return
                if _idle_s() - idle_before_s < _IDLE_S:
                    continue
                self._latest, self._count = frame, self._count + 1
                if self._count == settings.buffered_frames and settings.manual_exposure is not None:
                    capture.set(self._cv2.CAP_PROP_AUTO_EXPOSURE, settings.manual_exposure)
        finally:
            capture.release()


def _idle_s() -> float:
    """A clock that runs only while this thread waits."""
    return time.perf_counter() - time.thread_time()

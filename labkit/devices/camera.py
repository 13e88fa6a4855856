"""A USB or network camera through OpenCV. It has not met physical hardware."""

import threading
import time
from dataclasses import dataclass

import numpy as np

from labkit.errors import DeviceError, check_count, check_range, import_extra
from labkit.optics import Lens
from labkit.panorama import Image


@dataclass(frozen=True)
class CameraSettings:
    """A profile's [camera].

    source: a device's number, or the address of a stream. frame_px: width and height.
    settle_s, buffered_frames: both must pass after a move before a frame counts as new.
    manual_exposure: the CAP_PROP_AUTO_EXPOSURE value that locks exposure (often 1, or 0.25).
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
    """Drivers queue old frames, so a thread reads all the time and `frame` waits for a new one."""

    def __init__(self, settings: CameraSettings, lens: Lens) -> None:
        self._cv2 = import_extra("cv2", "camera")
        self.settings, self.lens = settings, lens
        self._changed = threading.Condition()
        self._latest: np.ndarray = np.empty(0)
        self._given = self._latest
        self._count, self._reading = 0, True
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()
        try:
            self.frame()  # the first frames are badly exposed, and this passes over them
        except BaseException:
            self.close()
            raise

    def frame(self) -> np.ndarray:
        """A raw grey frame that was exposed after this call began."""
        settings = self.settings
        time.sleep(settings.settle_s)
        with self._changed:
            wanted = self._count + settings.buffered_frames + 1

            def fresh() -> bool:
                # Sensor noise makes real frames differ, so an exact repeat is a frozen stream.
                return self._count >= wanted and not np.array_equal(self._latest, self._given)

            self._changed.wait_for(lambda: fresh() or not self._reading, settings.timeout_s)
            if not fresh():
                state = "sends no new frames" if self._reading else "is unplugged, or cannot open"
                raise DeviceError(f"The camera {state}. Check its cable and [camera] source.")
            frame = self._given = self._latest
        if frame.shape[1::-1] != settings.frame_px:
            raise DeviceError(
                f"The camera sends frames of {frame.shape[1::-1]}, not {settings.frame_px}. Set "
                "frame_px to a size that it offers."
            )
        return np.asarray(self._cv2.cvtColor(frame, self._cv2.COLOR_BGR2GRAY))

    def grab(self) -> Image:
        return self.lens.unwrap(self.frame())

    def close(self) -> None:
        self._reading = False
        self._thread.join(self.settings.timeout_s + 1)

    def _drain(self) -> None:
        cv2, settings = self._cv2, self.settings
        if isinstance(settings.source, str) and "://" in settings.source:
            wait_ms = int(1000 * settings.timeout_s)
            limits = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                wait_ms,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                wait_ms,
            ]
            capture = cv2.VideoCapture(settings.source, cv2.CAP_FFMPEG, limits)
        else:
            capture = cv2.VideoCapture(settings.source)
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.frame_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.frame_px[1])
        try:
            while self._reading and (frame := capture.read()[1]) is not None:
                with self._changed:
                    self._latest, self._count = frame, self._count + 1
                    self._changed.notify_all()
                if self._count == settings.buffered_frames and settings.manual_exposure is not None:
                    capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, settings.manual_exposure)
        finally:
            capture.release()
            with self._changed:
                self._reading = False
                self._changed.notify_all()

"""A camera that a person carries. It has not met physical hardware."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labkit.devices.camera import Camera
from labkit.devices.device import POLL_S, Device
from labkit.errors import check_range
from labkit.geometry import Bounds, Pose
from labkit.optics import Lens
from labkit.panorama import Image


@dataclass(frozen=True)
class HandSettings:
    """A profile's [hand].

    Parameters
    ----------
    timeout_s : float
        Seconds to wait for the person to reach a place.
    review_s : float
        Seconds for which each picture is shown, and can be retaken, before the next place is named.
    name : str, optional
        Tells this rig from others in place of its camera's address, so that a capture can resume
        after that has changed.
    """

    timeout_s: float = 600.0
    review_s: float = 3.0
    name: str = ""

    def __post_init__(self) -> None:
        check_range("timeout_s", self.timeout_s, 0.01, 86_400)
        check_range("review_s", self.review_s, 0, 600)


class HandCarried(Device):
    """Says where to stand, waits for `confirm`, and shows the picture for a possible `retake`.

    Parameters
    ----------
    settings : HandSettings
        How long to wait for the person.
    bounds : Bounds
        The workspace and its keep-out zones, in metres.
    camera : Camera
        The open camera. It is closed with the rig.

    Attributes
    ----------
    say, show : callable
        They are given each instruction and each panorama. A `RigPanel` sets both.
    reviewing : bool
        Whether a picture is on show that can still be retaken.
    """

    lens: Lens

    def __init__(self, settings: HandSettings, bounds: Bounds, camera: Camera) -> None:
        super().__init__(bounds, camera.lens)
        self.settings, self.camera = settings, camera
        self.say: Callable[[str], object] = print
        self.show: Callable[[Image], object] = lambda panorama: None
        self._there, self._again = threading.Event(), threading.Event()
        self.reviewing, self._asking = False, ""
        self._unseen: Pose | None = None  # where the person stands, until its picture is kept

    def confirm(self) -> None:
        """Say that the camera is in place. It counts only while a place is being asked for."""
        self._there.set()

    def retake(self) -> None:
        """Reject the picture on show, so that the same place is asked for again."""
        if self.reviewing:
            self._again.set()
        else:
            self.say(f"There is no picture to retake: the last one is settled. {self._asking}")

    def frame(self) -> np.ndarray:
        """Return a new raw frame, (height, width) in 8-bit grey, such as calibration needs."""
        return self.camera.frame()

    def grab(self) -> Image:
        """Return a new panorama. After a move, the person first has the chance to retake it."""
        pose, self._unseen = self._unseen, None
        while True:
            panorama = self.camera.grab()
            if pose is None or not self._wants_retake(panorama):
                return panorama
            self.move_to(pose)
            self._unseen = None

    def position_m(self) -> None:
        """Return None: a person finds their own way round a keep-out zone."""

    def _machine(self) -> object:
        return self.settings.name or self.camera.settings.source

    def _move(self, pose: Pose) -> None:
        self._there.clear()
        self._asking = (
            f"Stand at x = {pose.x_m:.2f} m, y = {pose.y_m:.2f} m, facing "
            f"{abs(pose.heading_deg):.0f}° {'left' if pose.heading_deg >= 0 else 'right'} of +x."
        )
        self.say(self._asking)
        for _ in self._waiting(self.settings.timeout_s, "Nobody pressed the button"):
            if self._there.wait(POLL_S):
                break
        self.say("Hold still…")
        self._unseen, self._asking = pose, ""

    def _wants_retake(self, panorama: Image) -> bool:
        """Pause on the picture. A second press of "I am there" falls here, and is ignored."""
        self._again.clear()
        self.reviewing, deadline = True, time.monotonic() + self.settings.review_s
        with self._moving():  # so that Stop says what has become of the picture
            self.show(panorama)
            self.say("Taken. Press Retake if the picture is spoilt.")
            while time.monotonic() < deadline and not self._again.wait(POLL_S):
                self._raise_if_stopped()
        self.reviewing = False
        self.say("Discarded." if self._again.is_set() else "Kept.")
        return self._again.is_set()

    def _halt(self) -> None:
        words = "Stopped. That picture is discarded." if self.reviewing else "Stopped."
        self.reviewing, self._asking = False, ""
        self.say(words)

    def _disconnect(self) -> None:
        self.camera.close()

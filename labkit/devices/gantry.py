"""A G-code gantry carrying a camera that never turns. It has not met physical hardware."""

import math
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.devices.camera import Camera
from labkit.devices.device import Device
from labkit.devices.grbl import TOLERANCE_MM, TRAVEL, Grbl
from labkit.errors import DeviceError, check_range
from labkit.geometry import Bounds, Floats, Pose
from labkit.optics import Lens
from labkit.panorama import Image, turn

_PATIENCE = 2.0  # a wait lasts this many times what the board's settings predict
_DECIMALS = 3  # G-code is sent to the micrometre


@dataclass(frozen=True)
class GantrySettings:
    """A profile's [gantry].

    Parameters
    ----------
    port : str
        The serial port, or any address that pyserial opens.
    origin_mm : (float, float)
        The machine coordinates of the lab's (0, 0). `labkit rig check` prints their range.
    baud : int
        The serial port's speed.
    speed_m_s : float
        The top speed. The board's own limits also hold.
    camera_heading_deg : float
        Which way the camera's forward points, anticlockwise from +x.
    timeout_s : float
        Seconds to wait for an answer from the board.
    homing_timeout_s : float, optional
        Seconds to wait for homing. By default it follows from the board's settings.
    name : str, optional
        Tells this rig from others in place of its addresses, so that a capture can resume after
        they have changed.
    """

    port: str
    origin_mm: tuple[float, float]
    baud: int = 115200
    speed_m_s: float = 0.05
    camera_heading_deg: float = 0.0
    timeout_s: float = 3.0
    homing_timeout_s: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        for coordinate_mm in self.origin_mm:
            check_range("Each of origin_mm", coordinate_mm, -1e6, 1e6)
        check_range("speed_m_s", self.speed_m_s, 0.001, 0.5)
        check_range("camera_heading_deg", self.camera_heading_deg, -360, 360)
        check_range("timeout_s", self.timeout_s, 0.1, 600)
        if self.homing_timeout_s is not None:
            check_range("homing_timeout_s", self.homing_timeout_s, 1, 3600)


class Gantry(Device):
    """A GRBL gantry. It will not move until it has been homed, and again after any alarm.

    A stop keeps its position, unless it comes during homing. Its waits follow from its board's
    rates and accelerations. It is asked for a report five times a second as it moves, except in
    homing, when GRBL gives none.

    Parameters
    ----------
    settings : GantrySettings
        The port, the origin and the speed.
    bounds : Bounds
        The workspace and its keep-out zones, in metres.
    camera : Camera
        The open camera that it carries. It is closed with the gantry.
    """

    lens: Lens

    def __init__(self, settings: GantrySettings, bounds: Bounds, camera: Camera) -> None:
        self.settings, self.camera = settings, camera
        self._heading_deg = settings.camera_heading_deg
        self._feed_mm_s = 1000 * settings.speed_m_s
        self._talking = threading.RLock()  # a second thread would take the first one's replies
        self._grbl = Grbl(settings.port, settings.baud, settings.timeout_s)
        super().__init__(bounds, camera.lens)

    @property
    def homed(self) -> bool:
        """Whether the gantry knows where it is."""
        return self._grbl.homed

    def facts(self) -> list[str]:
        """Return sentences on the board's travel and its braking distance."""
        board = self._grbl.settings
        (x_min, x_max), (y_min, y_max) = board.travel_mm(0), board.travel_mm(1)
        time_s, distance_mm = board.braking(self._feed_mm_s)
        return [
            f"In machine coordinates it can reach x = {x_min:g} to {x_max:g} mm, and "
            f"y = {y_min:g} to {y_max:g} mm.",
            f"Its braking distance after Stop is up to {distance_mm:.0f} mm, in {time_s:.1f} s. "
            "To shorten that, lower speed_m_s or raise the accelerations $120 and $121.",
        ]

    def problems(self) -> list[str]:
        """Return a sentence for each way in which the board's settings do not fit the profile."""
        found, board = [], self._grbl.settings
        if not board.can_home:
            found.append("Homing is disabled, so positions mean nothing. Fit switches; set $22=1.")
        corners_mm = self._machine_mm(self.bounds.workspace.corners())
        for axis, span_mm in enumerate(corners_mm.T):
            low_mm, high_mm = board.travel_mm(axis)
            if span_mm.min() < low_mm or span_mm.max() > high_mm:
                found.append(
                    f"In {'xy'[axis]} the workspace spans {span_mm.min():g} to {span_mm.max():g} "
                    f"mm, beyond the safe travel of {low_mm:g} to {high_mm:g} (from "
                    f"${TRAVEL + axis} and the pull-off, $27). Correct [workspace] or origin_mm."
                )
        return found

    def home(self) -> None:
        """Run to the limit switches. GRBL knows no keep-out zones, so the way must be clear.

        It refuses unless the workspace lies within the travel that the board reports. That follows
        from `$130`, `$131`, the homing directions `$23`, and whether the build puts its origin at
        home. With hard limits on (`$21=1`), the pull-off `$27` is kept clear of the switches.
        """
        if problems := self.problems():
            raise DeviceError(" ".join(problems))
        board, settings = self._grbl.settings, self.settings
        wait_s = settings.homing_timeout_s or _PATIENCE * board.homing_s() + settings.timeout_s
        with self._in_control(), self._talking, self._moving():
            self._grbl.home(self._waiting(wait_s, "Homing does not end"))

    def frame(self) -> np.ndarray:
        """Return a new raw frame, (height, width) in 8-bit grey, such as calibration needs."""
        return self.camera.frame()

    def grab(self) -> Image:
        """Return a new panorama, turned in software to the heading of the last move."""
        return turn(self.camera.grab(), self._heading_deg - self.settings.camera_heading_deg)

    def position_m(self) -> tuple[float, float]:
        """Ask the board for x and y, in metres. During a move, this waits for its end."""
        with self._talking:
            if not self.homed:
                raise DeviceError(
                    "The gantry does not know where it is. Clear its way, and then press Home or "
                    "call home()."
                )
            x_m, y_m = ((self._grbl.position_mm() - self.settings.origin_mm) / 1000).tolist()
        return x_m, y_m

    def _machine(self) -> object:
        settings = self.settings
        name = settings.name or (settings.port, self.camera.settings.source)
        return name, settings.origin_mm, settings.camera_heading_deg

    def _machine_mm(self, points_m: ArrayLike) -> Floats:
        points_mm: Floats = 1000 * np.array(points_m) + self.settings.origin_mm
        return points_mm.round(_DECIMALS)

    def _move(self, pose: Pose) -> None:
        timeout_s = self.settings.timeout_s
        x_mm, y_mm = self._machine_mm(pose.xy_m)
        # In millimetres, absolute, at a feed a minute, in machine coordinates, in a straight line.
        move = f"G21 G90 G94 G53 G1 X{x_mm:.3f} Y{y_mm:.3f} F{60 * self._feed_mm_s:.0f}"
        with self._talking:
            distance_mm = 1000 * math.dist(self.position_m(), pose.xy_m)
            move_s = self._grbl.settings.move_s(distance_mm, self._feed_mm_s)
            self._raise_if_stopped()
            self._grbl.command(move, self._waiting(timeout_s, "GRBL does not answer"))
            waiting = self._waiting(_PATIENCE * move_s + timeout_s, "The gantry does not arrive")
            self._grbl.await_arrival(waiting)
            if 1000 * math.dist(self.position_m(), pose.xy_m) > TOLERANCE_MM:
                raise DeviceError(f"The gantry stopped short of {pose}. Check it, and home it.")
        self._heading_deg = pose.heading_deg

    def _halt(self) -> None:
        braking_s, _ = self._grbl.settings.braking(self._feed_mm_s)
        with self._talking:
            self._grbl.halt(_PATIENCE * braking_s)

    def _disconnect(self) -> None:
        self._grbl.close()
        self.camera.close()

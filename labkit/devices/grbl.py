"""GRBL 1.1 and grblHAL, over pyserial: the line protocol, and what a board's settings imply."""

import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from labkit.devices.device import on_failure, within
from labkit.errors import DeviceError, import_extra
from labkit.geometry import Floats

_REPORT, _HOLD, _RESET = b"?", b"!", b"\x18"
_BANNER = r"Grbl(HAL)? 1\.1"
_BOOT_S = 2.5  # GRBL's own sample sender allows an Arduino 2 s
_DEAF_S = 1.0  # twice as long as GRBL hears nothing after a limit alarm
_READ_S = 0.02  # Stop is looked for between reads
_REPORT_EVERY_S = 0.2  # GRBL asks for no more than five a second
_OFFSET_S = 40 * _REPORT_EVERY_S  # the work offset comes with at least every 30th report
_MM_PER_INCH = 25.4
TOLERANCE_MM = 1.0  # many motor steps, and far less than any step of a route
_NOT_HOMED = "ALARM:11"  # grblHAL's notice on starting, which is no fault
_SILENT = "GRBL does not answer"
_MEANINGS = {
    "error:5": "homing is disabled; set $22=1",
    "error:9": "it is locked by an alarm; home it",
    "ALARM:1": "a limit switch was hit; clear the way and home it",
    "ALARM:2": "the target is beyond its travel; check origin_mm and home it",
    "ALARM:3": "it was reset while moving; home it",
    **{f"ALARM:{code}": "homing failed; check the limit switches" for code in range(6, 10)},
}

# Setting numbers, from GRBL's doc/markdown/settings.md. The last three are x's; y's and z's follow.
_INCHES, _HARD_LIMITS, _HOMING, _HOMING_DIRECTIONS = 13, 21, 22, 23
_LOCATE_RATE, _SEEK_RATE, _PULL_OFF = 24, 25, 27
_TOP_RATE, _ACCELERATION, TRAVEL = 110, 120, 130
# GRBL's limits.c seeks for up to 1.5 travels, and then locates for up to 5 pull-offs.
_SEEK_TRAVELS, _LOCATE_PULL_OFFS = 1.5, 5.0


class BoardSettings:
    """What a board's own settings imply: where it can go, and how long that takes.

    It is made from the replies to `$$` and `$I`. Axis 0 is x, 1 is y, and 2 is z.

    Attributes
    ----------
    can_home : bool
        Whether homing is enabled.
    zero_at_home : bool
        Whether homing sets the coordinates to zero, as in a build with HOMING_FORCE_SET_ORIGIN.
    pull_off_mm : float
        How far from the switches homing ends.
    unit_mm : float
        The unit in which positions are reported, which may be the inch.
    """

    def __init__(self, lines: list[str]) -> None:
        # grblHAL's settings that hold text are passed over.
        pairs = (re.fullmatch(r"\$(\d+)=(-?\d+\.?\d*)( .*)?", line) for line in lines)
        self._values = {int(pair[1]): float(pair[2]) for pair in pairs if pair}
        self.can_home = self._bit(_HOMING, 0)  # grblHAL keeps other options in the higher bits
        self.zero_at_home = any(re.match(r"\[OPT:[^,]*Z", line) for line in lines)
        self.pull_off_mm = self._values.get(_PULL_OFF, 0.0)
        self.unit_mm = _MM_PER_INCH if self._bit(_INCHES, 0) else 1.0

    def home_mm(self, axis: int) -> float:
        """The machine coordinate at which homing ends."""
        if self.zero_at_home:
            return 0.0
        if self._bit(_HOMING_DIRECTIONS, axis):  # the switch is at the low end
            return self.pull_off_mm - self._positive(TRAVEL + axis)
        return -self.pull_off_mm

    def travel_mm(self, axis: int) -> tuple[float, float]:
        """The least and greatest machine coordinate that an axis can safely be sent to."""
        length_mm = self._positive(TRAVEL + axis)
        # With hard limits on, touching a switch at either end raises an alarm.
        margin_mm = self.pull_off_mm if self._bit(_HARD_LIMITS, 0) else 0.0
        if not self.zero_at_home:
            return margin_mm - length_mm, 0.0 - margin_mm
        if self._bit(_HOMING_DIRECTIONS, axis):
            return 0.0, length_mm - margin_mm
        return margin_mm - length_mm, 0.0

    def move_s(self, distance_mm: float, feed_mm_s: float) -> float:
        """The longest that a straight move can take, speeding up and slowing down included."""
        slowest_mm_s = min(feed_mm_s, self._top_mm_s(0), self._top_mm_s(1))
        return distance_mm / slowest_mm_s + self.braking(feed_mm_s)[0]

    def braking(self, feed_mm_s: float) -> tuple[float, float]:
        """The longest time (s) and distance (mm) that a stop from this feed can take."""
        tops_mm_s = self._top_mm_s(0), self._top_mm_s(1)
        accelerations = self._positive(_ACCELERATION), self._positive(_ACCELERATION + 1)
        time_s = float(max(np.minimum(feed_mm_s, tops_mm_s) / accelerations))
        return time_s, min(feed_mm_s, math.hypot(*tops_mm_s)) * time_s / 2

    def homing_s(self) -> float:
        """The longest that homing can take, if the axes home one after another."""
        total_s = 0.0
        for axis in range(3):
            if self._values.get(TRAVEL + axis, 0) > 0:
                seek_mm_s = min(self._positive(_SEEK_RATE) / 60, self._top_mm_s(axis))
                locate_mm_s = self._positive(_LOCATE_RATE) / 60
                total_s += _SEEK_TRAVELS * self._values[TRAVEL + axis] / seek_mm_s
                total_s += _LOCATE_PULL_OFFS * self.pull_off_mm / locate_mm_s
                total_s += seek_mm_s / self._positive(_ACCELERATION + axis)
        return total_s

    def _top_mm_s(self, axis: int) -> float:
        return self._positive(_TOP_RATE + axis) / 60

    def _bit(self, number: int, bit: int) -> bool:
        return bool(int(self._values.get(number, 0)) >> bit & 1)

    def _positive(self, number: int) -> float:
        if self._values.get(number, 0) <= 0:
            raise DeviceError(f"GRBL's setting ${number} must be above zero. Set it for your rig.")
        return self._values[number]


class Grbl:
    """One line at a time. A lost link is never reopened, so nothing old can be sent again.

    `homed` is true from the end of `home` until anything casts doubt on the position.
    """

    def __init__(self, port: str, baud: int, timeout_s: float) -> None:
        serial = import_extra("serial", "gantry")
        self.timeout_s, self.homed = timeout_s, False
        self._unread: bytes = b""
        self._offset: Floats | None = None  # of the work coordinates, in the reports' unit
        try:
            self._port = serial.serial_for_url(
                port, baud, timeout=_READ_S, write_timeout=timeout_s, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(
                f"Cannot open {port}: {error}. Check [gantry] port, and close any other program "
                "or notebook that uses it."
            ) from None
        with on_failure(self.close):
            if not self._await_start(_BOOT_S):  # opening the port reboots most boards, but not all
                self._reset()
            self.settings = BoardSettings(self.command("$$") + self.command("$I"))

    def command(self, line: str, waiting: Iterable[None] | None = None) -> list[str]:
        """Send a line, and return the replies up to its "ok". That only means queued."""
        self._write(line.encode() + b"\n")
        return self._read_until("ok$", waiting)

    def home(self, waiting: Iterable[None]) -> None:
        """Run to the switches. GRBL gives no reports meanwhile."""
        self.homed = False
        self._reset()  # after a limit alarm it hears nothing else
        self.command("$H", waiting)
        found_mm, board = self.position_mm(), self.settings
        expected_mm = np.array([board.home_mm(0), board.home_mm(1)])
        if np.abs(found_mm - expected_mm).max() > board.pull_off_mm + TOLERANCE_MM:
            raise DeviceError(
                f"Homing ended at {found_mm} mm, but the board's settings imply {expected_mm}, so "
                "its travel is unknown. Check that it homes both x and y."
            )
        self.homed = True

    def await_arrival(self, waiting: Iterable[None]) -> None:
        """Return once all motion has ended. Ask for reports meanwhile, to notice a silent board."""
        self._write(b"G4 P0.01\n")  # a dwell is answered only after the moves before it
        arrived, report_due, asked_s = False, False, time.monotonic()
        for _ in waiting:
            reply = self._reply()
            arrived = arrived or reply == "ok"
            report_due = report_due and not reply.startswith("<")
            waited_s = time.monotonic() - asked_s
            if report_due:
                if waited_s > self.timeout_s:
                    raise DeviceError(f"{_SILENT} (waited {waited_s:.1f} s).")
            elif arrived:
                return
            elif waited_s > _REPORT_EVERY_S:
                self._write(_REPORT)
                report_due, asked_s = True, time.monotonic()

    def position_mm(self) -> Floats:
        """The machine coordinates x and y of a board at rest.

        GRBL may report in inches, and in work coordinates whose offset it seldom sends.
        """
        for _ in within(_OFFSET_S, "GRBL reports no usable position; set $10=1", _REPORT_EVERY_S):
            state, fields = self._report()
            if state != "Idle":
                raise DeviceError(f"GRBL is in state {state}, not Idle. Check it, and home it.")
            places = re.findall(r"(MPos|WPos|WCO):([^,]+),([^,|]+)", fields)
            reported: dict[str, Floats] = {name: np.array(xy, float) for name, *xy in places}
            self._offset = reported.get("WCO", self._offset)
            if "WPos" in reported and self._offset is not None:
                reported["MPos"] = reported["WPos"] + self._offset
            if "MPos" in reported:
                break
        return self.settings.unit_mm * reported["MPos"]

    def halt(self, braking_s: float) -> None:
        """Brake, and then reset to drop queued moves. A reset at rest keeps the position."""
        self._write(_HOLD)
        was_homed, self.homed = self.homed, False
        braked = False
        if was_homed:  # homing, and a board in alarm, hear only the reset
            with suppress(DeviceError):
                braked = self._await_rest(braking_s)
        self._reset()  # it stops the motors at once, whatever they are doing
        self.homed = braked and self._report()[0] == "Idle"

    def close(self) -> None:
        """Free the port."""
        self._port.close()

    def _await_rest(self, braking_s: float) -> bool:
        """Whether the board braked to a standstill after a hold."""
        earlier = ""
        for _ in within(braking_s + self.timeout_s, "It does not brake", _REPORT_EVERY_S):
            state = self._report()[0]
            # One "Idle" is not enough: it is also reported just before a move starts.
            if state == "Hold:0" or state == earlier == "Idle":
                return True
            if not state.startswith(("Run", "Hold", "Idle")):
                break
            earlier = state
        return False

    def _reset(self) -> None:
        """For half a second after a limit alarm GRBL drops a reset, so a second one may be due."""
        self._offset = None
        for wait_s in _DEAF_S, self.timeout_s:
            self._write(_RESET)
            if self._await_start(wait_s):
                return
        raise DeviceError("No GRBL 1.1 answers. Check the port, the baud rate and the power.")

    def _await_start(self, timeout_s: float) -> bool:
        """Pass over the banner and all that follows it, up to a first report."""
        if not self._skip_to(_BANNER, timeout_s):
            return False
        self._write(_REPORT)
        return self._skip_to("^<", self.timeout_s)

    def _skip_to(self, pattern: str, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if re.search(pattern, self._line()):
                return True
        return False

    def _report(self) -> tuple[str, str]:
        """The state in a new status report, such as "Idle", and the report's other fields."""
        self._write(_REPORT)
        state, _bar, fields = self._read_until("<")[-1].strip("<>").partition("|")
        return state, fields

    def _read_until(self, last: str, waiting: Iterable[None] | None = None) -> list[str]:
        """Every line up to one that starts with the pattern `last`."""
        replies = []
        for _ in waiting or within(self.timeout_s, _SILENT):
            replies.append(self._reply())
            if re.match(last, replies[-1]):
                break
        return replies

    def _reply(self) -> str:
        """The next line, or "" if none is whole yet. A complaint becomes an error."""
        line = self._line()
        if re.search(_BANNER, line):
            self.homed = False
            raise DeviceError("GRBL restarted and lost its position. Check its power; home it.")
        if line.startswith("ALARM:"):
            self.homed = False
        if line.startswith(("error:", "ALARM:")) and line != _NOT_HOMED:
            raise DeviceError(f"GRBL says {line}: {_MEANINGS.get(line, 'see its manual')}.")
        return line

    def _line(self) -> str:
        try:
            self._unread += self._port.read_until(b"\n")
        except OSError as error:
            raise self._lost() from error
        if not self._unread.endswith(b"\n"):
            return ""
        line, self._unread = self._unread, b""
        return str(line, errors="replace").strip()

    def _write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> DeviceError:
        self.close()
        return DeviceError("The link to GRBL is lost. Check the cable, and open the rig again.")

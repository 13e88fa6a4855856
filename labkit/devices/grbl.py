"""The line protocol of GRBL 1.1 and grblHAL, over pyserial."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from labkit.devices.device import within
from labkit.devices.grbl_settings import BoardSettings
from labkit.errors import DeviceError, import_extra
from labkit.geometry import Floats

_REPORT, _HOLD, _RESET = b"?", b"!", b"\x18"
_BANNER = re.compile(r"Grbl(HAL)? 1\.1")
_BOOT_S = 2.5  # GRBL's own sample sender allows an Arduino 2 s
_DEAF_S = 1.0  # twice as long as GRBL hears nothing after a limit alarm
_READ_S = 0.02  # Stop is looked for between reads
_REPORT_EVERY_S = 0.2  # GRBL asks for no more than five a second
_REPORTS_PER_OFFSET = 32  # the work offset comes with at least every 30th report
_MM_PER_INCH = 25.4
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


@dataclass(frozen=True)
class Status:
    """A board's state, such as "Idle", and its x and y in machine coordinates."""

    state: str
    machine_mm: Floats


class Grbl:
    """One line at a time. A lost link is never reopened, so nothing old can be sent again.

    `homed` is true from the end of `home` until anything casts doubt on the position.
    """

    def __init__(self, port: str, baud: int, timeout_s: float) -> None:
        serial = import_extra("serial", "gantry")
        self.timeout_s, self.homed = timeout_s, False
        self._unread: bytes = b""
        self._offset_mm: Floats | None = None
        try:
            self._port = serial.serial_for_url(
                port, baud, timeout=_READ_S, write_timeout=timeout_s, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(
                f"Cannot open {port}: {error}. Check [gantry] port, and close any other program "
                "or notebook that uses it."
            ) from None
        try:
            if not self._await_start(_BOOT_S):  # opening the port reboots most boards, but not all
                self._reset()
            self.settings = BoardSettings.parse(self.command("$$") + self.command("$I"))
        except BaseException:
            self.close()
            raise

    def command(self, line: str, waiting: Iterable[None] | None = None) -> list[str]:
        """Send a line, and return whatever comes before its "ok". That only means queued."""
        self._write(line.encode() + b"\n")
        replies = []
        for _ in waiting or within(self.timeout_s, _SILENT):
            reply = self._reply()
            if reply == "ok":
                break
            replies.append(reply)
        return replies

    def home(self, waiting: Iterable[None]) -> None:
        """Run to the switches. GRBL gives no reports meanwhile."""
        self.homed = False
        self._reset()  # after a limit alarm it hears nothing else
        self.command("$H", waiting)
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

    def status(self) -> Status:
        """GRBL may report in inches, and in work coordinates whose offset it seldom sends."""
        to_mm = _MM_PER_INCH if self.settings.reports_inches else 1.0
        for _ in range(_REPORTS_PER_OFFSET):
            state, *parts = self._report()
            fields = {}
            for part in parts:
                name, _colon, numbers = part.partition(":")
                if name in ("MPos", "WPos", "WCO"):
                    fields[name] = to_mm * np.array(numbers.split(",")[:2], dtype=float)
            self._offset_mm = fields.get("WCO", self._offset_mm)
            if "MPos" in fields:
                return Status(state, fields["MPos"])
            if "WPos" in fields and self._offset_mm is not None:
                return Status(state, fields["WPos"] + self._offset_mm)
            time.sleep(_REPORT_EVERY_S)
        raise DeviceError("GRBL reports no usable position. Set $10=1.")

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
        for _ in within(braking_s + self.timeout_s, "It does not brake"):
            state = self._report()[0]
            # One "Idle" is not enough: it is also reported just before a move starts.
            if state == "Hold:0" or state == earlier == "Idle":
                return True
            if not state.startswith(("Run", "Hold", "Idle")):
                break
            earlier = state
            time.sleep(_REPORT_EVERY_S)
        return False

    def _reset(self) -> None:
        """For half a second after a limit alarm GRBL drops a reset, so a second one may be due."""
        self._offset_mm = None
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
        return self._skip_to(re.compile("^<"), self.timeout_s)

    def _skip_to(self, pattern: re.Pattern[str], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if pattern.search(self._line()):
                return True
        return False

    def _report(self) -> list[str]:
        """The fields of a new status report. The first is the state."""
        self._write(_REPORT)
        for _ in within(self.timeout_s, _SILENT):
            reply = self._reply()
            if reply.startswith("<"):
                break
        return reply.strip("<>").split("|")

    def _reply(self) -> str:
        """The next line, or "" if none is whole yet. A complaint becomes an error."""
        line = self._line()
        if line.startswith("ALARM:") or _BANNER.search(line):
            self.homed = False
        if line.startswith(("error:", "ALARM:")) and line != _NOT_HOMED:
            raise DeviceError(f"GRBL says {line}: {_MEANINGS.get(line, 'see its manual')}.")
        if _BANNER.search(line):
            raise DeviceError("GRBL restarted and lost its position. Check its power; home it.")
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

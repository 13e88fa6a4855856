"""The line protocol of GRBL 1.1, over pyserial."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from labkit.devices.device import within
from labkit.errors import DeviceError, import_extra
from labkit.geometry import Floats

HOLD, RESET = b"!", b"\x18"
_BOOT_S = 2.5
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
    state: str
    machine_mm: Floats


class Grbl:
    """One line at a time. A lost link is never reopened, so nothing old can be sent again."""

    def __init__(self, port: str, baud: int, timeout_s: float) -> None:
        serial = import_extra("serial", "gantry")
        self.timeout_s = timeout_s
        self._unread: bytes = b""
        self._offset: Floats | None = None
        try:
            self._port = serial.serial_for_url(
                port, baud, timeout=0.02, write_timeout=timeout_s, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(f"Cannot open {port}: {error}. Check [gantry] port.") from None
        try:
            if not self._await_banner():  # opening the port reboots most boards, but not all
                self.reset()
            replies = self.command("$$", within(timeout_s, "GRBL does not answer"))
            pairs = (re.match(r"\$(\d+)=([\d.]+)", reply) for reply in replies)
            self.settings = {int(pair[1]): float(pair[2]) for pair in pairs if pair}
        except BaseException:
            self.close()
            raise

    def command(self, line: str, waiting: Iterable[None]) -> list[str]:
        """Send a line, and return whatever comes before its "ok". That only means queued."""
        self.write(line.encode() + b"\n")
        replies = []
        for reply in self._replies(waiting):
            if reply == "ok":
                break
            replies.append(reply)
        return replies

    def status(self, timeout_s: float | None = None) -> Status:
        """GRBL may report in inches, and in work coordinates whose offset it seldom sends."""
        for _ in range(32):
            self.write(b"?")
            replies = self._replies(within(timeout_s or self.timeout_s, "GRBL does not answer"))
            state, *parts = next(r for r in replies if r.startswith("<")).strip("<>").split("|")
            to_mm = 25.4 if self.settings.get(13) else 1.0
            fields = {
                name: to_mm * np.array(numbers.split(",")[:2], dtype=float)
                for name, _, numbers in (part.partition(":") for part in parts)
                if name in ("MPos", "WPos", "WCO")
            }
            self._offset = fields.get("WCO", self._offset)
            if "MPos" in fields:
                return Status(state, fields["MPos"])
            if "WPos" in fields and self._offset is not None:
                return Status(state, fields["WPos"] + self._offset)
            time.sleep(0.2)
        raise DeviceError("GRBL reports no usable position. Set $10=1.")

    def reset(self) -> None:
        """Discard every queued move."""
        self.write(RESET)
        self._offset = None
        if not self._await_banner():
            raise DeviceError("No GRBL 1.1 answers. Check the port, the baud rate and the power.")

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise self._lost() from error

    def close(self) -> None:
        self._port.close()

    def _await_banner(self) -> bool:
        deadline = time.monotonic() + min(_BOOT_S, 2 * self.timeout_s)
        while time.monotonic() < deadline:
            if "Grbl 1.1" in self._line():
                return True
        return False

    def _replies(self, waiting: Iterable[None]) -> Iterator[str]:
        for _ in waiting:
            line = self._line()
            if line.startswith(("error:", "ALARM:")):
                raise DeviceError(f"GRBL says {line}: {_MEANINGS.get(line, 'see its manual')}.")
            if line.startswith("Grbl"):
                raise DeviceError("GRBL restarted and lost its position. Check its power; home it.")
            if line:
                yield line

    def _line(self) -> str:
        try:
            self._unread += self._port.read_until(b"\n")
        except OSError as error:
            raise self._lost() from error
        if not self._unread.endswith(b"\n"):
            return ""
        line, self._unread = self._unread, b""
        return str(line, errors="replace").strip()

    def _lost(self) -> DeviceError:
        self.close()
        return DeviceError(
            "The link to GRBL is lost, and a move already sent may still finish. Cut the motors' "
            "power if need be, check the cable, and open the rig again."
        )

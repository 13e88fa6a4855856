"""An imitation of a GRBL 1.1 or grblHAL controller."""

import re
import threading
import time
from collections import deque

import numpy as np

from labkit.devices.stand_ins.carriage import Carriage
from labkit.devices.stand_ins.serial_line import SerialLine
from labkit.geometry import Floats

_BOOT_S = 0.2
_DROPS_RESETS_S = 0.5  # for so long after a limit alarm
_LONGEST_LINE = 79
_REPORTS_PER_OFFSET = 10
_MM_PER_INCH = 25.4
# By GRBL's own numbers. The rates and accelerations are far above a real board's.
_SETTINGS = {
    10: 1.0,  # report machine coordinates, not work coordinates
    13: 0.0,  # report inches
    20: 1.0,  # soft limits
    21: 0.0,  # hard limits
    22: 1.0,  # homing
    23: 0.0,  # a bit for each axis whose switch is at the low end
    24: 3_000.0,  # homing's locating rate, mm/min
    25: 30_000.0,  # homing's seeking rate, mm/min
    27: 1.0,  # pull-off, mm
    110: 30_000.0,  # top rates, mm/min
    111: 30_000.0,
    120: 30_000.0,  # accelerations, mm/s²
    121: 30_000.0,
}


class GrblBoard:
    """Connecting reboots it, as opening an Arduino's port does.

    Parameters
    ----------
    travel_mm : (float, float)
        The length of each axis.
    speedup : float
        How many times faster than real time it moves.

    Attributes
    ----------
    settings : dict of int to float
        GRBL's numbered settings. Change them before a driver connects.
    zero_at_home : bool
        Imitates a build with HOMING_FORCE_SET_ORIGIN.
    hal : bool
        Imitates grblHAL's greeting.
    silent : bool
        A fault: it obeys, but says nothing. The others are `alarm` and `unplug`.
    received : list of str
        Every line that it was sent.
    """

    def __init__(self, travel_mm: tuple[float, float], speedup: float = 1.0) -> None:
        self.settings = _SETTINGS | {130: travel_mm[0], 131: travel_mm[1]}
        self.speedup, self.zero_at_home, self.hal, self.silent = speedup, False, False, False
        self.work_offset_mm = np.array([-120.0, -45.0])
        self.received: list[str] = []
        self.state = "Alarm"
        self.carriage = Carriage(-np.array(travel_mm) / 2)
        self._lines: deque[str] = deque()
        self._homing: deque[tuple[Floats, float]] = deque()  # each leg's target and rate
        self._feed: float | None = None
        self._partial, self._reports, self._deaf = b"", 0, False
        self._alarm_s = -np.inf
        self._lock, self._running = threading.RLock(), True
        self._cable = SerialLine()
        self.url = self._cable.url
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def head_mm(self) -> Floats:
        """Where the head is, in machine coordinates."""
        return self.carriage.position_mm

    def alarm(self, code: int = 1) -> None:
        """Raise a limit alarm, after which only a reset is heard, and that not at once."""
        with self._lock:
            self.carriage.cut()
            self.state, self._deaf, self._alarm_s = "Alarm", True, time.monotonic()
            self._say(f"ALARM:{code}", "[MSG:Reset to continue]")

    def unplug(self) -> None:
        """Pull the cable. A move that it was sent goes on."""
        self._cable.unplug()

    def close(self) -> None:
        """Switch it off."""
        self._running = False
        self._thread.join()
        self._cable.close()

    def _serve(self) -> None:
        last_s = time.monotonic()
        while self._running:
            if self._cable.accept():
                time.sleep(_BOOT_S)
                self.state = "Alarm" if self.settings[22] else "Idle"
                self._reset()
            data, now_s = self._cable.read(), time.monotonic()
            with self._lock:
                self._advance(self.speedup * (now_s - last_s))
                for byte in data:
                    self._hear(bytes([byte]))
                while self._lines and self.state in ("Idle", "Alarm") and not self._deaf:
                    self._say(*self._obey(self._lines.popleft()))
            last_s = now_s

    def _hear(self, byte: bytes) -> None:
        if byte == b"\x18" and time.monotonic() > self._alarm_s + _DROPS_RESETS_S:
            self._reset()
        elif self._deaf or (self.state == "Home" and byte in b"?!"):
            return
        elif byte == b"?":
            self._report()
        elif byte == b"!":
            if self.state in ("Idle", "Run"):
                self.carriage.brake()
                self.state = "Hold:1" if self.state == "Run" else "Hold:0"
        elif byte in b"\r\n":  # so "\r\n" is two lines, and earns two replies
            self.received.append(self._partial.decode(errors="replace"))
            self._lines.append(self.received[-1].replace(" ", "").upper())
            self._partial = b""
        else:
            self._partial += byte

    def _reset(self) -> None:
        if self.state in ("Run", "Hold:1", "Home"):
            self._say("ALARM:6" if self.state == "Home" else "ALARM:3")
        self.state = "Idle" if self.state in ("Idle", "Hold:0") else "Alarm"
        self.carriage.cut()
        self._feed, self._partial, self._reports, self._deaf = None, b"", 0, False
        self._lines.clear()
        self._say("", f"{'GrblHAL 1.1f' if self.hal else 'Grbl 1.1h'} ['$' for help]")
        if self.state == "Alarm":
            self._say("ALARM:11" if self.hal else "[MSG:'$H'|'$X' to unlock]")

    def _advance(self, elapsed_s: float) -> None:
        self.carriage.advance(elapsed_s)
        on_a_switch = np.any(self._inward() * (self.head_mm - self._switches_mm()) <= 0)
        if self.state == "Run" and self.settings[21] and on_a_switch:
            self.alarm(1)
        if self.carriage.is_moving:
            return
        if self.state == "Home" and self._homing:
            self._go(*self._homing.popleft())
        elif self.state == "Home":
            self.state = "Idle"
            self._say("ok")
        else:
            self.state = {"Run": "Idle", "Hold:1": "Hold:0"}.get(self.state, self.state)

    def _obey(self, line: str) -> list[str]:
        if len(line) > _LONGEST_LINE:
            return ["error:11"]
        if line.startswith("$"):
            return self._obey_system(line)
        if self.state == "Alarm" and line:
            return ["error:9"]
        if not re.fullmatch(r"(G(1|4|21|53|90|94)(?!\d)|[XYFP]-?\d+\.?\d*)*", line):
            return ["error:20"]
        words = re.findall(r"([A-Z])([^A-Z]+)", line)
        values = {letter: float(number) for letter, number in words}
        self._feed = values.get("F", self._feed)
        if "X" not in values and "Y" not in values:
            return ["ok"]
        if not self._feed:
            return ["error:22"]
        target_mm = np.array([values.get(axis, np.nan) for axis in "XY"])
        if ("G", "53") not in words:
            target_mm += self.work_offset_mm
        target_mm = np.where(np.isnan(target_mm), self.head_mm, target_mm)
        depth_mm = target_mm * (self._inward() if self.zero_at_home else -1)
        if self.settings[20] and np.any((depth_mm < 0) | (depth_mm > self._pair(130))):
            self.alarm(2)
            return []
        self.state = "Run"
        self._go(target_mm, self._feed)
        return ["ok"]

    def _obey_system(self, line: str) -> list[str]:
        if line == "$$":
            return [*(f"${key}={value:.3f}" for key, value in self.settings.items()), "ok"]
        if line == "$I":
            options = "VZ" if self.zero_at_home else "V"
            return ["[VER:1.1h.20190825:]", f"[OPT:{options},15,128]", "ok"]
        if line != "$H":
            return ["error:3"]
        if not self.settings[22]:
            return ["error:5"]
        switches_mm, seek, locate = self._switches_mm(), self.settings[25], self.settings[24]
        clear_mm = switches_mm + self._inward() * self.settings[27]
        legs = (switches_mm, seek), (clear_mm, seek), (switches_mm, locate), (clear_mm, seek)
        self.state, self._homing = "Home", deque(legs)
        return []

    def _go(self, target_mm: Floats, feed_mm_min: float) -> None:
        self.carriage.go(target_mm, feed_mm_min / 60, self._pair(110) / 60, self._pair(120))

    def _inward(self) -> Floats:
        """For each axis, the sign of the way from its switch into the travel."""
        return np.array([1.0 if int(self.settings[23]) & bit else -1.0 for bit in (1, 2)])

    def _switches_mm(self) -> Floats:
        if self.zero_at_home:
            return -self._inward() * self.settings[27]
        return np.where(self._inward() > 0, -self._pair(130), 0.0)

    def _pair(self, number: int) -> Floats:
        """A setting for x, and the next one, for y."""
        return np.array([self.settings[number], self.settings[number + 1]])

    def _report(self) -> None:
        def listed(xy_mm: Floats) -> str:
            if self.settings[13]:
                return ",".join(f"{mm / _MM_PER_INCH:.4f}" for mm in (*xy_mm, 0))
            return ",".join(f"{mm:.3f}" for mm in (*xy_mm, 0))

        fields = [self.state, f"MPos:{listed(self.head_mm)}", "FS:0,0"]
        if not int(self.settings[10]) & 1:
            fields[1] = f"WPos:{listed(self.head_mm - self.work_offset_mm)}"
        if self._reports % _REPORTS_PER_OFFSET == 0:
            fields.append(f"WCO:{listed(self.work_offset_mm)}")
        self._say(f"<{'|'.join(fields)}>")
        self._reports += 1

    def _say(self, *lines: str) -> None:
        if lines and not self.silent:
            self._cable.write("".join(f"{line}\r\n" for line in lines).encode())

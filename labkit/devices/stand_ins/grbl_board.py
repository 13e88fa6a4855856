"""An imitated GRBL 1.1 or grblHAL controller. Its cable is a socket, which pyserial can open."""

import math
import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from labkit.devices.stand_ins.loopback import Loopback
from labkit.geometry import Floats

_TICK_S = 0.002
_STEP_S = 0.005  # of the head's motion, in the board's own time
_BUFFER_BYTES = 128  # as GRBL's
_BOOT_S = 0.2
_DROPS_RESETS_S = 0.5  # for so long after a limit alarm
_REPORTS_PER_OFFSET = 10
_MM_PER_INCH = 25.4
_WORK_OFFSET_MM = np.array([-120.0, -45.0])  # so that a driver must not take it for zero
_MOVE = r"(?:G21|G90|G94)*G53G1X(-?[\d.]+)Y(-?[\d.]+)F([1-9][\d.]*)"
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


class GrblBoard(Loopback):
    """Connecting reboots it, as opening an Arduino's port does.

    Of G-code it knows the dwell, and straight moves in machine coordinates with X, Y and F given.
    Its head speeds up and brakes at a steady rate. It keeps to the limits of the slower axis, so
    that a move takes as long as it ever can on a real board.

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
    state : str
        What it would report, such as "Idle" or "Run".
    head_mm, speed_mm_s
        Where the head is, in machine coordinates, and how fast it moves.
    """

    def __init__(self, travel_mm: tuple[float, float], speedup: float = 1.0) -> None:
        self.settings = _SETTINGS | {130: travel_mm[0], 131: travel_mm[1]}
        self.speedup, self.zero_at_home, self.hal, self.silent = speedup, False, False, False
        self.received: list[str] = []
        self.state, self.head_mm, self.speed_mm_s = "Alarm", -np.array(travel_mm) / 2, 0.0
        self._lines: deque[str] = deque()
        self._legs: deque[tuple[Floats, float]] = deque()  # each one's target, and rate in mm/min
        self._partial, self._reports, self._deaf = b"", 0, False
        self._alarm_s, self._ticked_s = -math.inf, time.monotonic()
        self._lock, self._one_client = threading.RLock(), threading.Lock()
        self._cable: socket.socket | None = None
        super().__init__(_TICK_S)
        self.url = f"socket://127.0.0.1:{self.port}"

    def alarm(self, code: int = 1) -> None:
        """Raise a limit alarm, after which only a reset is heard, and that not at once."""
        with self._lock:
            self._stop_dead()
            self.state, self._deaf, self._alarm_s = "Alarm", True, time.monotonic()
            self._say(f"ALARM:{code}", "[MSG:Reset to continue]")

    def unplug(self) -> None:
        """Pull the cable. A move that it was sent goes on, and a new client may connect."""
        if self._cable:
            with suppress(OSError):
                self._cable.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Switch it off."""
        super().close()
        self.unplug()

    def finish_request(self, request: Any, client_address: object) -> None:
        """Boot for a new client, and listen until it hangs up."""
        with self._one_client, suppress(OSError):
            self._cable = request
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            time.sleep(_BOOT_S)
            with self._lock:
                self.state = "Alarm" if self.settings[22] else "Idle"
                self._reset()
            while data := request.recv(_BUFFER_BYTES):
                with self._lock:
                    for byte in data:
                        self._hear(bytes([byte]))
                    self.service_actions()

    def service_actions(self) -> None:
        """Let time pass, and then obey the lines whose turn has come."""
        with self._lock:
            before_s, self._ticked_s = self._ticked_s, time.monotonic()
            self._advance(self.speedup * (self._ticked_s - before_s))
            while self._lines and self.state in ("Idle", "Alarm") and not self._deaf:
                self._say(*self._obey(self._lines.popleft()))

    def _hear(self, byte: bytes) -> None:
        if byte == b"\x18" and time.monotonic() > self._alarm_s + _DROPS_RESETS_S:
            self._reset()
        elif self._deaf or (self.state == "Home" and byte in b"?!"):
            return
        elif byte == b"?":
            self._report()
        elif byte == b"!":
            self.state = {"Run": "Hold:1", "Idle": "Hold:0"}.get(self.state, self.state)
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
        self._stop_dead()
        self._partial, self._reports, self._deaf = b"", 0, False
        self._lines.clear()
        self._say("", f"{'GrblHAL 1.1f' if self.hal else 'Grbl 1.1h'} ['$' for help]")
        if self.state == "Alarm":
            self._say("ALARM:11" if self.hal else "[MSG:'$H'|'$X' to unlock]")

    def _advance(self, elapsed_s: float) -> None:
        while self._legs and elapsed_s > 0:
            self._step(min(elapsed_s, _STEP_S))
            elapsed_s -= _STEP_S
        on_a_switch = np.any(self._inward() * (self.head_mm - self._switches_mm()) <= 0)
        if self.state == "Run" and self.settings[21] and on_a_switch:
            self.alarm(1)
        if not self._legs:
            if self.state == "Home":
                self._say("ok")
            at_rest = {"Home": "Idle", "Run": "Idle", "Hold:1": "Hold:0"}
            self.state = at_rest.get(self.state, self.state)

    def _step(self, step_s: float) -> None:
        target_mm, rate_mm_min = self._legs[0]
        gap_mm, acceleration = math.dist(target_mm, self.head_mm), min(self._pair(120))
        top_mm_s = 0.0 if self.state == "Hold:1" else min(rate_mm_min, *self._pair(110)) / 60
        wanted_mm_s = min(top_mm_s, math.sqrt(2 * acceleration * gap_mm))  # so as to brake in time
        change_mm_s = acceleration * step_s
        self.speed_mm_s += min(max(wanted_mm_s - self.speed_mm_s, -change_mm_s), change_mm_s)
        stride_mm = self.speed_mm_s * step_s
        if stride_mm >= gap_mm:
            self.head_mm, self.speed_mm_s = self._legs.popleft()[0], 0.0
        elif stride_mm <= 0:
            self._stop_dead()
        else:
            self.head_mm = self.head_mm + stride_mm / gap_mm * (target_mm - self.head_mm)

    def _stop_dead(self) -> None:
        self._legs.clear()
        self.speed_mm_s = 0.0

    def _obey(self, line: str) -> list[str]:
        if line.startswith("$"):
            return self._obey_system(line)
        if self.state == "Alarm" and line:
            return ["error:9"]
        if re.fullmatch(r"(G4P[\d.]+)?", line):  # a line's turn comes only once the head is at rest
            return ["ok"]
        if not (move := re.fullmatch(_MOVE, line)):
            return ["error:20"]
        target_mm, rate_mm_min = np.array([float(move[1]), float(move[2])]), float(move[3])
        depth_mm = target_mm * (self._inward() if self.zero_at_home else -1)
        if self.settings[20] and np.any((depth_mm < 0) | (depth_mm > self._pair(130))):
            self.alarm(2)
            return []
        self.state, self._legs = "Run", deque([(target_mm, rate_mm_min)])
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
        self.state, self._legs = "Home", deque(legs)
        return []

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
        if int(self.settings[10]) & 1:
            fields = [self.state, self._field("MPos", self.head_mm), "FS:0,0"]
        else:
            fields = [self.state, self._field("WPos", self.head_mm - _WORK_OFFSET_MM), "FS:0,0"]
        if self._reports % _REPORTS_PER_OFFSET == 0:
            fields.append(self._field("WCO", _WORK_OFFSET_MM))
        self._say(f"<{'|'.join(fields)}>")
        self._reports += 1

    def _field(self, name: str, xy_mm: Floats) -> str:
        unit_mm, decimals = (_MM_PER_INCH, 4) if self.settings[13] else (1, 3)
        return f"{name}:" + ",".join(f"{mm / unit_mm:.{decimals}f}" for mm in (*xy_mm, 0))

    def _say(self, *lines: str) -> None:
        if self._cable and not self.silent:
            with suppress(OSError):
                self._cable.sendall("".join(f"{line}\r\n" for line in lines).encode())

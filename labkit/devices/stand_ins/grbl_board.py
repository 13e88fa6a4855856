"""A GRBL 1.1 controller on a loopback socket, which pyserial opens as socket://."""

import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np

from labkit.geometry import Floats

_BANNER = "\r\nGrbl 1.1h ['$' for help]"
_PULL_OFF_MM = 1.0
_BRAKING_S = 0.05


class GrblBoard:
    """Connecting reboots it, as opening an Arduino's port does.

    Faults: `alarm()`, `unplug()`, `silent`, and `settings` such as 13 (inches) and 10 (work
    coordinates). `received` keeps every line. Motion runs `speedup` times faster than commanded.
    """

    def __init__(self, travel_mm: tuple[float, float], speedup: float = 1.0) -> None:
        self.settings = {10: 1.0, 13: 0.0, 20: 1.0, 22: 1.0, 110: 30_000.0, 111: 30_000.0}
        self.settings |= {130: travel_mm[0], 131: travel_mm[1]}
        self.head_mm: Floats = -np.array(travel_mm) / 2
        self.work_offset_mm = np.array([-120.0, -45.0])
        self.received: list[str] = []
        self.state, self.silent, self.speedup = "Alarm", False, speedup
        self._lines: deque[str] = deque()
        self._target_mm: Floats | None = None
        self._feed: float | None = None
        self._partial, self._reports, self._held_s, self._frozen = b"", 0, 0.0, False
        self._peer: socket.socket | None = None
        self._lock, self._running = threading.RLock(), True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.002)
        self.url = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def alarm(self, code: int = 1) -> None:
        """A limit alarm, after which only a reset is heard."""
        with self._lock:
            self.state, self._target_mm, self._frozen = "Alarm", None, True
            self._say(f"ALARM:{code}", "[MSG:Reset to continue]")

    def unplug(self) -> None:
        with self._lock:
            if self._peer:
                self._peer.close()
            self._peer = None

    def close(self) -> None:
        self._running = False
        self._thread.join()
        self.unplug()
        self._listener.close()

    def _serve(self) -> None:
        last_s = time.monotonic()
        while self._running:
            with suppress(TimeoutError):
                self._listen()
            with self._lock:
                self._advance(-last_s + (last_s := time.monotonic()))

    def _listen(self) -> None:
        if (peer := self._peer) is None:
            peer = self._listener.accept()[0]
            peer.settimeout(0.002)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            time.sleep(0.2)  # booting
            self._peer, self.state = peer, "Alarm" if self.settings[22] else "Idle"
            self._reset()
        try:
            data = peer.recv(128)
        except TimeoutError:
            raise
        except OSError:
            data = b""
        if not data:
            self.unplug()
        with self._lock:
            for byte in data:
                self._hear(bytes([byte]))

    def _hear(self, byte: bytes) -> None:
        if byte == b"\x18":
            self._reset()
        elif self._frozen or (self.state == "Home" and byte in b"?!"):
            return
        elif byte == b"?":
            self._report()
        elif byte == b"!":
            if self.state in ("Idle", "Run"):
                self.state, self._held_s = "Hold:1" if self.state == "Run" else "Hold:0", 0.0
        elif byte in b"\r\n":  # so "\r\n" is two lines, and earns two replies
            self.received.append(self._partial.decode(errors="replace"))
            self._lines.append(self.received[-1].replace(" ", "").upper())
            self._partial = b""
        else:
            self._partial += byte

    def _reset(self) -> None:
        if self.state in ("Run", "Hold:1", "Home"):
            self._say("ALARM:3")
        self.state = "Idle" if self.state in ("Idle", "Hold:0") else "Alarm"
        self._target_mm, self._feed = None, None
        self._partial, self._reports, self._frozen = b"", 0, False
        self._lines.clear()
        self._say(_BANNER, *["[MSG:'$H'|'$X' to unlock]"] * (self.state == "Alarm"))

    def _advance(self, elapsed_s: float) -> None:
        if self.state == "Hold:1":
            self._held_s += elapsed_s
            self.state = "Hold:0" if self._held_s > _BRAKING_S else "Hold:1"
        if self._target_mm is not None and self.state in ("Run", "Home"):
            gap_mm = float(np.linalg.norm(self._target_mm - self.head_mm))
            share = (self._feed or 30_000) / 60 * elapsed_s * self.speedup / max(gap_mm, 1e-9)
            self.head_mm = self.head_mm + min(share, 1) * (self._target_mm - self.head_mm)
            if share >= 1:
                self._say(*["ok"] * (self.state == "Home"))
                self.state, self._target_mm = "Idle", None
        while self._lines and self.state in ("Idle", "Alarm") and not self._frozen:
            self._say(*self._obey(self._lines.popleft()))

    def _obey(self, line: str) -> list[str]:
        if len(line) > 79:
            return ["error:11"]
        if line == "$$":
            return [*(f"${key}={value:.3f}" for key, value in self.settings.items()), "ok"]
        if line == "$H" and self.settings[22]:
            self.state, self._target_mm = "Home", np.full(2, -_PULL_OFF_MM)
            return []
        if line.startswith("$"):
            return ["error:5" if line == "$H" else "error:3"]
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
        offset_mm = self.work_offset_mm * (("G", "53") not in words)
        target_mm = np.array([values.get(axis, np.nan) for axis in "XY"]) + offset_mm
        target_mm = np.where(np.isnan(target_mm), self.head_mm, target_mm)
        if np.any((target_mm > 0) | (-target_mm > [self.settings[130], self.settings[131]])):
            self.alarm(2)
            return []
        self.state, self._target_mm = "Run", target_mm
        return ["ok"]

    def _report(self) -> None:
        def listed(xy_mm: Floats) -> str:
            inches = self.settings[13]
            return ",".join(f"{v / 25.4:.4f}" if inches else f"{v:.3f}" for v in (*xy_mm, 0))

        machine = int(self.settings[10]) & 1
        place = listed(self.head_mm - (0 if machine else self.work_offset_mm))
        offset = f"|WCO:{listed(self.work_offset_mm)}" if self._reports % 10 == 0 else ""
        self._say(f"<{self.state}|{'MPos' if machine else 'WPos'}:{place}|FS:0,0{offset}>")
        self._reports += 1

    def _say(self, *lines: str) -> None:
        if self._peer and lines and not self.silent:
            with suppress(OSError):
                self._peer.sendall("".join(f"{line}\r\n" for line in lines).encode())

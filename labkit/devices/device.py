"""What every real rig does to be safe, whatever its driver.

A machine moves only while Stop can be heard and its position is fresh, and it is known to stand
still before labkit lets go of it.
"""

import hashlib
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labkit.adapters import check_may_move
from labkit.devices.holders import Holder
from labkit.errors import DeviceError, InputError
from labkit.geometry import Bounds, Pose
from labkit.optics import Lens
from labkit.panorama import Image

# How long ago a Stop button may last have been heard from. A busy page may pause for a second or
# two, so a new move waits for it, and only a longer silence breaks off a move that has begun.
_SILENCE_TO_START_S = 1.0
_SILENCE_TO_HALT_S = 3.0
_WAIT_FOR_BUTTON_S = 60.0
_UNHEARD = "the page with its Stop button does not answer. Run the panel's cell again"
POLL_S = 0.005  # how often a wait looks for Stop, and for what it awaits
_DIGEST_LENGTH = 10

# A Stop button sets this for every rig, even for one that a waiting cell has yet to open.
stop_pressed = threading.Event()


class StoppedError(DeviceError):
    """The rig was told to stop, or its Stop button could not be heard."""


class Device(Holder, ABC):
    """The base of every driver. It refuses moves out of bounds, and halts on any error.

    A driver supplies `grab`, `position_m`, `_move`, `_halt` and `_disconnect`. Its waits loop
    over `_waiting`, which is where Stop is heard. Use a device in a `with` block, or `close` it.

    Parameters
    ----------
    bounds : Bounds
        The workspace and its keep-out zones, in metres.
    lens : Lens, optional
        What turns the camera's frames into panoramas.
    """

    def __init__(self, bounds: Bounds, lens: Lens | None = None) -> None:
        self.bounds, self.lens = bounds, lens
        self._stopped = threading.Event()
        self._busy = threading.Lock()
        self._may_be_moving = False
        self._closed = False
        self._buttons: list[Callable[[], float]] = []
        super().__init__()

    @property
    def elevation_deg(self) -> tuple[float, float] | None:
        """The elevations of the panoramas' top and bottom edges, if the lens knows them."""
        return None if self.lens is None else self.lens.elevation_deg

    @property
    def identity(self) -> dict[str, object]:
        """Short strings that are equal only for the same driver, machine and lens."""
        return {
            "driver": type(self).__name__,
            "machine": _digest(self._machine()),
            "lens": _digest(self.lens),
        }

    @property
    def stopped(self) -> bool:
        """Whether `stop` has been called or any Stop button pressed, with no `resume` since."""
        return self._stopped.is_set() or stop_pressed.is_set()

    def move_to(self, pose: Pose) -> None:
        """Go straight to a pose, and return once the rig stands still there.

        Parameters
        ----------
        pose : Pose
            The target, in metres and degrees.

        Raises
        ------
        InputError
            If the target is outside the workspace, or the way meets a keep-out zone.
        DeviceError
            If the rig fails or is stopped. It has then been halted, unless the message says not.
        """
        with self._in_control():
            self._refuse_unless_allowed(pose.xy_m, pose.xy_m)
            self._refuse_unless_allowed(self.position_m() or pose.xy_m, pose.xy_m)
            with self._moving():
                self._move(pose)

    def travel_to(self, pose: Pose) -> None:
        """Go to a pose in straight legs, round any keep-out zone that is in the way.

        Parameters
        ----------
        pose : Pose
            The target, in metres and degrees.
        """
        with self._in_control():
            self._refuse_unless_allowed(pose.xy_m, pose.xy_m)
            corners_m = self.bounds.detour(self.position_m() or pose.xy_m, pose.xy_m)
        for x_m, y_m in corners_m:
            self.move_to(Pose(x_m, y_m, pose.heading_deg))
        self.move_to(pose)

    def stop(self) -> None:
        """Halt, and refuse to move until `resume` is called. Any thread may call it."""
        self._stopped.set()

    def resume(self) -> None:
        """Allow moves again after `stop`, or a Stop button. This moves nothing by itself."""
        stop_pressed.clear()
        self._stopped.clear()

    def home(self) -> None:
        """Find the origin, if this kind of rig must. It may move the rig."""

    def close(self) -> None:
        """Bring the rig to rest and free its ports. Warn if it cannot be seen to stand still."""
        self.stop()
        with self._busy:  # a move on another thread halts first
            if self._closed:
                return
            self._closed = True
            try:
                self._come_to_rest()
            except DeviceError as error:
                warnings.warn(str(error), stacklevel=2)
            finally:
                super().close()
                self._disconnect()

    @contextmanager
    def supervised(self, silent_s: Callable[[], float]) -> Iterator[None]:
        """Within this block, move only while a Stop button is known to be heard.

        A move waits to start until the button has been heard within the last second, and is broken
        off after three seconds of silence.

        Parameters
        ----------
        silent_s : callable
            Returns the seconds since the button last showed that it can be heard.
        """
        self._buttons.append(silent_s)
        try:
            yield
        finally:
            self._buttons.remove(silent_s)

    @abstractmethod
    def grab(self) -> Image:
        """Return a panorama taken after this call began: (rows, columns), greys in [0, 1]."""

    @abstractmethod
    def position_m(self) -> tuple[float, float] | None:
        """Return the present x and y in metres, or None for a rig that cannot measure them."""

    @abstractmethod
    def _move(self, pose: Pose) -> None:
        """Go straight to an allowed pose, and return once the machine stands still."""

    @abstractmethod
    def _halt(self) -> None:
        """Brake, and return once the machine stands still. Raise DeviceError if that is unknown."""

    @abstractmethod
    def _disconnect(self) -> None:
        """Free the ports."""

    def _machine(self) -> object:
        """What tells this machine, and its frame of reference, from others of its kind."""
        return self.bounds.workspace

    def _refuse_unless_allowed(
        self, start_m: tuple[float, float], end_m: tuple[float, float]
    ) -> None:
        place = f"({end_m[0]:.3f}, {end_m[1]:.3f}) m"
        if not self.bounds.workspace.contains(*end_m):
            raise InputError(f"{place} is outside the workspace, so the move was not sent.")
        if any(zone.meets(start_m, end_m) for zone in self.bounds.keep_out):
            raise InputError(f"The way to {place} meets a keep-out zone, so the move was not sent.")

    @contextmanager
    def _in_control(self) -> Iterator[None]:
        """Have the machine to oneself, at rest, with Stop heard and not pressed."""
        check_may_move()
        if not self._busy.acquire(blocking=False):
            raise DeviceError("The rig is busy with another move. Wait for it, or stop it.")
        try:
            if self._closed:
                raise DeviceError("This rig is closed. Open it again with lk.open_rig.")
            self._come_to_rest()  # the last halt may itself have been interrupted
            for _ in within(_WAIT_FOR_BUTTON_S, f"The rig did not move: {_UNHEARD}", POLL_S):
                if self._silence_s() <= _SILENCE_TO_START_S or self.stopped:
                    break
            self._raise_if_stopped()
            yield
        finally:
            self._busy.release()

    @contextmanager
    def _moving(self) -> Iterator[None]:
        """Halt if anything at all breaks off the motion in this block."""
        self._may_be_moving = True
        try:
            yield
        except BaseException as cause:
            try:
                self._come_to_rest()
            except DeviceError as error:
                reason = str(cause) or "an interrupt."
                raise DeviceError(f"{error} Before that: {reason}") from cause
            raise
        self._may_be_moving = False

    def _come_to_rest(self) -> None:
        if not self._may_be_moving:
            return
        try:
            self._halt()
        except DeviceError as error:
            raise DeviceError(
                f"The rig may still be moving: cut its motors' power if it is. {error}"
            ) from error
        self._may_be_moving = False

    def _silence_s(self) -> float:
        return max((silent_s() for silent_s in list(self._buttons)), default=0.0)

    def _raise_if_stopped(self) -> None:
        if self.stopped:
            raise StoppedError("The rig was stopped. Press a job's button, or call resume().")
        if self._silence_s() > _SILENCE_TO_HALT_S:
            self.stop()
            raise DeviceError(f"The rig was stopped, because {_UNHEARD}.")

    def _waiting(self, timeout_s: float, complaint: str, pause_s: float = 0.0) -> Iterator[None]:
        """A loop like `within`, which also ends in an error at once on `stop`."""
        for _ in within(timeout_s, complaint, pause_s):
            self._raise_if_stopped()
            yield


def within(timeout_s: float, complaint: str, pause_s: float = 0.0) -> Iterator[None]:
    """A loop that pauses after each round, and ends in an error at the time-out.

    Every wait for a device is such a loop, which the caller leaves once its condition holds.
    """
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        yield
        time.sleep(pause_s)
    raise DeviceError(f"{complaint} (waited {timeout_s:.1f} s).")


@contextmanager
def on_failure(close: Callable[[], object]) -> Iterator[None]:
    """Call `close` if anything breaks off this block, so that a half-opened rig holds no port."""
    try:
        yield
    except BaseException:
        close()
        raise


def _digest(value: object) -> str:
    """A short token for a value, so that a password in a camera's address is never saved."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:_DIGEST_LENGTH]

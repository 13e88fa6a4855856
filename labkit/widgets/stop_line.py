"""A rig's Stop button, and the proof that it can be heard."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget

from labkit.devices.device import Device, stop_pressed
from labkit.widgets import kernel_hooks
from labkit.widgets.controls import button, close_all

_PING_EVERY_S = 0.25
_RENEW_AFTER_S = 3.0  # anywidget gives up for good on a script that takes two seconds to start


class _PageEnd(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


class StopLine:
    """The line from a Stop button to a rig.

    While a job runs, the kernel pings the page. The answers come by the same way as a click would,
    so while they come, Stop can be heard. When they do not, the rig does not move.
    """

    def __init__(self, rig: Device) -> None:
        self._rig, self._kernel = rig, kernel_hooks.page_kernel()
        self._page: str | None = None
        self._answered_s = -math.inf
        self._widgets: list[Any] = []
        self.button = self.urgent_button("Stop", self.stop, button_style="danger")
        self._page_end = self._new_page_end()

    def stop(self) -> None:
        """Halt this rig, and let no rig move until a person says so."""
        self._rig.stop()
        stop_pressed.set()

    def urgent_button(self, label: str, action: Callable[[], object], **style: Any) -> Any:
        """A button that is heard while a cell runs. Its action must not block."""

        def act(_: dict[str, Any]) -> bool:
            action()
            return True

        return self._overheard(button(label, action, **style), act)

    def job_button(self, label: str, start: Callable[[], object]) -> Any:
        """A button that lifts a Stop at once, and calls `start` when the kernel gets to it.

        So a press that waits behind a cell does not lift a Stop that was pressed after it.
        """

        def lift(_: dict[str, Any]) -> bool:
            self._rig.resume()
            return False

        def take_turn() -> None:
            if self._kernel is None:  # with no page, nothing has been overheard
                self._rig.resume()
            start()

        return self._overheard(button(label, take_turn), lift)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """In this block the rig moves only while the page answers, and stops on an interrupt."""
        if self._kernel is None:  # there is no page, so Stop is Ctrl-C
            yield
            return
        self._page, self._answered_s = None, -math.inf
        over = threading.Event()
        pinging = threading.Thread(target=self._ping, args=(over,), daemon=True)
        pinging.start()
        kernel_hooks.on_interrupt.append(self.stop)
        try:
            with self._rig.supervised(lambda: time.monotonic() - self._answered_s):
                yield
        finally:
            kernel_hooks.on_interrupt.remove(self.stop)
            over.set()
            pinging.join()

    def close(self) -> None:
        """Stop listening, and close the buttons."""
        while self._widgets:
            kernel_hooks.forget(self._widgets[-1])
            close_all(self._widgets.pop())

    def _overheard(self, widget: Any, listener: kernel_hooks.Listener) -> Any:
        if self._kernel is not None:
            kernel_hooks.overhear(self._kernel, widget, listener)
        self._widgets.append(widget)
        return widget

    def _new_page_end(self) -> Any:
        """Its script runs in the page as soon as it is made, so it need not be on show."""
        return self._overheard(_PageEnd(), self._hear)

    def _ping(self, over: threading.Event) -> None:
        renewed_s = time.monotonic()
        while not over.is_set():
            if self._page is None and time.monotonic() - renewed_s > _RENEW_AFTER_S:
                self._page_end, renewed_s = self._new_page_end(), time.monotonic()
            self._page_end.send({"event": "ping", "sent_s": time.monotonic()})
            over.wait(_PING_EVERY_S)
        self._page_end.send({"event": "over"})

    def _hear(self, message: dict[str, Any]) -> bool:
        """Act on a press of the floating button, or on an answer to a ping."""
        if message["event"] == "click":
            self.stop()
            return True
        self._page = self._page or message["page"]
        if message["page"] == self._page:  # a job does not outlive the page that watched it begin
            self._answered_s = message["sent_s"]
        return True

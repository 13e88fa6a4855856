"""A rig's Stop button, which is heard whatever the kernel is doing, and the proof that it is.

A widget's messages wait in one queue with the cells, so a click is not handled until every cell
before it has run. But ipykernel 7 fills that queue from a thread of its own, and there a message
can be overheard as soon as it arrives.
"""

import math
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import anywidget
from IPython.core.getipython import get_ipython

from labkit.devices.device import Device, stop_pressed
from labkit.widgets.controls import button, close_all

_PING_EVERY_S = 0.25
_RENEW_AFTER_S = 3.0  # anywidget gives up for good on a script that takes two seconds to start

# For a widget's id: what is given each of its messages at once, on the kernel's own thread, and
# whether the message then also joins the queue.
_listeners: dict[str, tuple[Callable[[Any], object], bool]] = {}
_on_interrupt: list[Callable[[], object]] = []


class _PageEnd(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


class StopLine:
    """The line from a Stop button to a rig.

    While a job runs, the kernel pings the page. The answers come by the same way as a click would,
    so while they come, Stop can be heard. When they do not, the rig does not move.
    """

    def __init__(self, rig: Device) -> None:
        self._rig, self._kernel = rig, _page_kernel()
        if self._kernel is not None:
            _watch_messages(self._kernel)
            _watch_interrupts(self._kernel)
        self._page: str | None = None
        self._answered_s = -math.inf
        self._widgets: list[Any] = []
        self.button = self.urgent_button("Stop", self.stop, button_style="danger")
        # Its script runs in the page as soon as it is made, so it need not be on show.
        self._page_end = self._overheard(_PageEnd(), self._hear)

    def stop(self) -> None:
        """Halt this rig, and let no rig move until a person says so."""
        self._rig.stop()
        stop_pressed.set()

    def urgent_button(self, label: str, action: Callable[[], object], **style: Any) -> Any:
        """A button that is heard while a cell runs. Its action must not block."""
        return self._overheard(button(label, action, **style), lambda _: action())

    def job_button(self, label: str, start: Callable[[], object]) -> Any:
        """A button that lifts a Stop at once, and calls `start` when the kernel gets to it.

        So a press that waits behind a cell does not lift a Stop that was pressed after it.
        """

        def take_turn() -> None:
            if self._kernel is None:  # with no page, nothing has been overheard
                self._rig.resume()
            start()

        return self._overheard(button(label, take_turn), lambda _: self._rig.resume(), queue=True)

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
        _on_interrupt.append(self.stop)
        try:
            with self._rig.supervised(lambda: time.monotonic() - self._answered_s):
                yield
        finally:
            _on_interrupt.remove(self.stop)
            over.set()
            pinging.join()

    def close(self) -> None:
        """Stop listening, and close the buttons."""
        while self._widgets:
            _listeners.pop(self._widgets[-1].model_id, None)
            close_all(self._widgets.pop())

    def _overheard(self, widget: Any, hear: Callable[[Any], object], queue: bool = False) -> Any:
        _listeners[widget.model_id] = hear, queue
        self._widgets.append(widget)
        return widget

    def _ping(self, over: threading.Event) -> None:
        renewed_s = time.monotonic()
        while not over.is_set():
            if self._page is None and time.monotonic() - renewed_s > _RENEW_AFTER_S:
                self._page_end = self._overheard(_PageEnd(), self._hear)
                renewed_s = time.monotonic()
            self._page_end.send({"event": "ping", "sent_s": time.monotonic()})
            over.wait(_PING_EVERY_S)
        self._page_end.send({"event": "over"})

    def _hear(self, message: dict[str, Any]) -> None:
        """Act on a press of the floating button, or on an answer to a ping."""
        if message["event"] == "click":
            self.stop()
        elif self._page in (None, message["page"]):  # a job does not outlive the page it began on
            self._page, self._answered_s = message["page"], message["sent_s"]


def _page_kernel() -> Any:
    """The kernel, if a person is running it from a page. None in a script, and under nbconvert."""
    kernel = getattr(get_ipython(), "kernel", None)
    # A program that runs a notebook by itself says that nobody is there to answer input().
    attended = kernel and kernel.get_parent().get("content", {}).get("allow_stdin", True)
    return kernel if attended else None


@cache
def _watch_messages(kernel: Any) -> None:
    """ipykernel does not promise these attributes, so a browser test guards them."""
    join_queue = kernel.shell_channel_thread_main  # if it is gone, fail before taking any message

    async def receive(frames: list[Any]) -> None:
        if _overhear(kernel.session, frames):
            await join_queue(frames)

    stream = kernel.shell_stream
    stream.io_loop.add_callback(stream.on_recv, receive, copy=False)


def _overhear(session: Any, frames: list[Any]) -> bool:
    """Give a message to its listener, if it has one. Return whether it is to join the queue."""
    _, parts = session.feed_identities(frames, copy=False)
    message = session.deserialize(parts, content=False, copy=False)  # this checks its signature
    if message["msg_type"] != "comm_msg":
        return True
    content = session.unpack(message["content"])
    hear, queue = _listeners.get(content["comm_id"], (None, True))
    if hear is None or content["data"].get("method") != "custom":
        return True
    hear(content["data"]["content"])
    return queue


@cache
def _watch_interrupts(kernel: Any) -> None:
    """Python writes the number of each signal to a socket, even while a cell is deep in C code."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    # Between cells the kernel puts this handler in place. Its own, SIG_IGN, would write nothing.
    kernel.saved_sigint_handler = lambda *_: None

    def listen() -> None:
        with reader, writer:
            while numbers := reader.recv(1):
                if signal.SIGINT in numbers:
                    for action in list(_on_interrupt):
                        action()

    threading.Thread(target=listen, daemon=True).start()

"""Progress of long loops: a text bar by default, or whoever is listening."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO, TypeVar

from tqdm import tqdm

T = TypeVar("T")
Listener = Callable[[str, int, int | None], None]

# Jupyter drops a kernel's messages beyond 1,000 a second, and a panel's last update with them.
_REPORT_EVERY_S = 0.1
_BAR_AFTER_S = 2.0  # a shorter wait needs no bar

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_has_bar = ContextVar("has_bar", default=False)


def track(items: Iterable[T], label: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Yield `items`, showing progress after two seconds. `done` more were dealt with earlier."""
    if total is None and isinstance(items, Sized):
        total = done + len(items)
    listener = _listener.get()
    if listener is None:
        yield from _with_bar(items, label, total, done)
        return
    for number, item in enumerate(items, done):
        listener(label, number, total)
        yield item


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to `listener(label, done, total)`, which may raise to cancel.

    It hears of the first item, and then of at most ten a second, however many loops there are.
    """
    reported_s = -math.inf

    def now_and_then(label: str, done: int, total: int | None) -> None:
        nonlocal reported_s
        if time.monotonic() - reported_s >= _REPORT_EVERY_S:
            reported_s = time.monotonic()
            listener(label, done, total)

    token = _listener.set(now_and_then)
    try:
        yield
    finally:
        _listener.reset(token)


def aside() -> TextIO:
    """Where to print what is not a result: to stderr, unless that is Jupyter's, which is red."""
    return sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr


def _with_bar(items: Iterable[T], label: str, total: int | None, done: int) -> Iterator[T]:
    """Only the outermost loop gets a bar."""
    stream = aside()
    is_inner = _has_bar.get()
    quiet: dict[str, Any] = {"disable": True} if is_inner else {}
    _has_bar.set(True)
    try:
        yield from tqdm(
            items, label, total, initial=done, delay=_BAR_AFTER_S, leave=False, file=stream, **quiet
        )
    finally:
        _has_bar.set(is_inner)

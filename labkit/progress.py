"""Progress of long loops: a text bar by default, or whoever is listening."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_barred = ContextVar("barred", default=False)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, showing progress once the loop has lasted two seconds."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    listener = _listener.get()
    if listener is None:
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter's stderr is red
        inner = _barred.get()  # only the outermost loop gets a bar
        _barred.set(True)
        try:
            quiet: dict[str, Any] = {"disable": True} if inner else {}
            yield from tqdm(
                items, desc=label, total=total, delay=2, leave=False, file=stream, **quiet
            )
        finally:
            _barred.set(inner)
        return
    for done, item in enumerate(items):
        listener(label, done, total)
        yield item


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to `listener(label, done, total)`, which may raise to cancel."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

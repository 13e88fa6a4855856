"""The one cache, so that a changed scan range or occlusion repeats no capture and no training.

A result is shared between callers only if it rests on nothing that can change unseen. A user's own
class or rig can, so whatever rests on one is made afresh each time. A panel cannot afford that, so
it watches for edits, and has its results `Kept` until there is one.
"""

import copy
import pickle
import threading
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import numpy as np

from labkit.devices.conditions import Conditions
from labkit.recording import Recording
from labkit.route.eye import Eye
from labkit.route.sampling import Sampling
from labkit.worlds import World

T = TypeVar("T")

_SHARED_BYTES = 30e6  # for all but the last two results, which may be a large capture and its model
_MOST_KEPT = 16  # by one panel: enough for a race of eight, with and without a corridor
_UNCHANGING = (type(None), int, float, str, np.generic, World, Eye, Sampling, Conditions)

_shared: dict[Hashable, bytes] = {}  # pickled results, oldest first
_lock = threading.Lock()
_kept: ContextVar["Kept | None"] = ContextVar("kept", default=None)


def remembered(make: Callable[..., T], /, *args: Any, **options: Any) -> T:
    """Return `make(*args, **options)`, without calling it if the result is known already."""
    kept, call = _kept.get(), partial(make, *args, **options)
    return kept.result_of(call) if kept else _shared_result_of(call)


def _shared_result_of(call: "partial[T]") -> T:
    """Each caller gets a copy, so that nothing done to a result reaches the next."""
    if any(map(_is_users_own, _arguments(call))):
        return call()
    key = _key(call, _content)
    with _lock:
        pickled = _shared.pop(key, None)
    result: T = pickle.loads(pickled) if pickled else call()
    pickled = pickled or pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
    with _lock:
        _shared[key], room = pickled, _SHARED_BYTES
        for earlier in reversed(list(_shared)[:-2]):
            if len(_shared[earlier]) > room:
                del _shared[earlier]
            else:
                room -= len(_shared[earlier])
    return result


class Kept:
    """The results that one panel has asked for. Looking one up takes no time, however large it is.

    `state_of(things)` must give something new whenever a user's own things may have been edited.
    """

    def __init__(self, state_of: Callable[[list[Any]], object]) -> None:
        self._state_of, self._state = state_of, object()
        # Each result is kept with its call, so that no other argument comes to have the same id.
        self._results: dict[Hashable, tuple[partial[Any], Any]] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Forget what rests on edited code. Then, in this block, `remembered` looks here first."""
        if self._state != self._present_state():
            self._results = {
                key: (call, result)
                for key, (call, result) in self._results.items()
                if not any(map(_is_users_own, _arguments(call)))
            }
        try:
            with _looking_in(self):
                yield
        finally:
            self._state = self._present_state()  # what code changes by running is no edit

    def result_of(self, call: "partial[T]") -> T:
        """What this call returned when it was last made."""
        key = _key(call, _content_or_id)
        if key in self._results:
            self._results[key] = self._results.pop(key)  # now it is the newest
        else:
            with _looking_in(None):  # it needs a model again, but not the views that made it
                self._results[key] = call, _shared_result_of(call)
        if len(self._results) > _MOST_KEPT:
            del self._results[next(iter(self._results))]
        result: T = self._results[key][1]
        if any(map(callable, _arguments(call))):
            # A copy of a user's own model, so that one run leaves no trace in the next.
            with suppress(TypeError):  # it holds a lock or an open file
                return copy.deepcopy(result)
        return result

    def _present_state(self) -> object:
        arguments = [each for call, _ in self._results.values() for each in _arguments(call)]
        code = {id(each): each for each in arguments if callable(each)}
        return self._state_of(list(code.values()))


@contextmanager
def _looking_in(kept: Kept | None) -> Iterator[None]:
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)


def _arguments(call: "partial[Any]") -> list[Any]:
    return [*call.args, *call.keywords.values()]


def _is_users_own(value: object) -> bool:
    return not isinstance(value, (*_UNCHANGING, np.ndarray, Recording))


def _key(call: "partial[Any]", describe: Callable[[Any], Hashable]) -> Hashable:
    return call.func, *call.keywords, *map(describe, _arguments(call))


def _content(value: Any) -> Hashable:
    """Arrays and recordings can be edited in place, so they are known by what they now hold."""
    if isinstance(value, Recording):
        pixels = value.panoramas.shape, zlib.crc32(value.panoramas.data)
        return pixels, _content(value.poses), _content(value.modules), value.elevation_deg
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def _content_or_id(value: Any) -> Hashable:
    return _content(value) if isinstance(value, (*_UNCHANGING, np.ndarray)) else id(value)

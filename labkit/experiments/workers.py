"""Running many jobs: in turn, on this computer's cores, or on any executor."""

import gc
import io
import multiprocessing
import os
import pickle
import random
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from tqdm import tqdm

from labkit.errors import InputError
from labkit.kernels import THREAD_VARIABLES

T = TypeVar("T")

# NumPy's `Generator` keeps its state in a `BitGenerator`.
_GENERATORS = (np.random.BitGenerator, np.random.RandomState, random.Random)


def run_jobs(
    jobs: Mapping[int, Callable[[], T]], workers: int, executor: Executor | None
) -> Generator[tuple[int, T], None, None]:
    """Yield each job's number and result as it finishes. Closing this cancels the rest."""
    if workers > 1 and executor is not None:
        raise InputError("Give workers or an executor, not both: an executor has its own workers.")
    if executor is not None:
        yield from _submit(jobs, executor)
    elif workers > 1 and jobs:
        with _processes(min(workers, len(jobs))) as pool:
            yield from _submit(jobs, pool)
    else:
        for number, job in jobs.items():
            yield number, job()


def _submit(jobs: Mapping[int, Callable[[], T]], executor: Executor) -> Iterator[tuple[int, T]]:
    owners: dict[object, object] = {}
    futures = {executor.submit(Parcel(job, owners)): number for number, job in jobs.items()}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()
        for generator in list(owners):
            move_on(generator)


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    """Worker processes of one thread each, which end when this process does, however it ends."""
    from loky import ProcessPoolExecutor  # unlike Python's own, it can kill its workers

    their_end, our_end = multiprocessing.Pipe(duplex=False)
    environment = dict.fromkeys([*THREAD_VARIABLES, "TQDM_DISABLE"], "1")
    environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "2e9"  # by default it takes two scans for a leak
    pool = ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(their_end,), env=environment
    )
    with their_end, our_end:
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _start_worker(lifeline: Connection) -> None:
    """Exit with the parent: it never sends anything, but its death closes the pipe."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a killed process leaks


# Keeping random draws distinct when trials run in other processes.
#
# Trials that share a generator in one process each move it on. Another process has only a copy, and
# every copy would give the same numbers. So the copies are seeded afresh.


class Parcel:
    """A job that takes generators of its own with it, if an executor sends it elsewhere.

    `owners` is shared by all the jobs of a sweep. It notes which first took each generator.
    """

    def __init__(self, job: Callable[[], Any], owners: dict[object, object]) -> None:
        self.job, self.owners = job, owners

    def __call__(self) -> Any:
        return self.job()

    def __reduce__(self) -> tuple[Any, ...]:
        packed = io.BytesIO()
        _Packer(packed, self).dump(self.job)
        return partial, (_unpack_and_run, packed.getvalue(), os.getpid())


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Meets every generator that goes with a job: in a setting, a closure or a notebook's cell."""

    def __init__(self, file: io.BytesIO, parcel: Parcel) -> None:
        super().__init__(file)
        self._parcel = parcel

    def reducer_override(self, value: Any) -> Any:
        """The first job takes a generator as it is. Each other gets one that is seeded from it."""
        kind, parcel = type(value), self._parcel
        is_generator = issubclass(kind, _GENERATORS)
        if is_generator and parcel.owners.setdefault(value, parcel) is not parcel:
            return kind, (_draw_seed(value),)
        return super().reducer_override(value)


def move_on(generator: Any) -> None:
    """Seed a generator from itself, so that it does not repeat what a copy of it has drawn."""
    _seed(generator, _draw_seed(generator))


def _draw_seed(generator: Any) -> int | list[int]:
    if isinstance(generator, random.Random):
        return generator.getrandbits(128)
    return list(np.random.Generator(_core_of(generator)).bytes(16))


def _seed(generator: Any, seed: Any) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed)
    else:
        core = _core_of(generator)
        core.state = type(core)(seed).state


def _core_of(generator: Any) -> Any:
    """NumPy's `BitGenerator` itself, or the one inside a `RandomState`."""
    return getattr(generator, "_bit_generator", generator)


def _unpack_and_run(packed: bytes, sender: int) -> Any:
    job = pickle.loads(packed)  # this imports the modules that the job names
    if os.getpid() != sender:
        _seed_what_modules_hold(len(sys.modules))
    return job()


@cache
def _seed_what_modules_hold(imported: int) -> None:
    """Seed the generators that no job carries, such as `np.random`'s, again after any import."""
    seen: set[int] = set()
    waiting: list[Any] = [sys.modules]
    while waiting:
        value = waiting.pop()
        if gc.is_tracked(value) and id(value) not in seen:
            seen.add(id(value))
            waiting += gc.get_referents(value)
            if issubclass(type(value), _GENERATORS):
                _seed(value, None)

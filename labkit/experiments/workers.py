"""Running many jobs: in turn, on this computer's cores, or on any executor."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from labkit.experiments.draws import Parcel, move_on
from labkit.kernels import THREAD_VARIABLES

T = TypeVar("T")


def run_jobs(
    jobs: Mapping[int, Callable[[], T]], workers: int, executor: Executor | None
) -> Generator[tuple[int, T], None, None]:
    """Yield each job's number and result as it finishes. Closing this cancels the rest."""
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
    pool = ProcessPoolExecutor(
        count, initializer=_exit_when_closed, initargs=(their_end,), env=environment
    )
    with their_end, our_end:
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _exit_when_closed(lifeline: Connection) -> None:
    """In a worker: nothing is ever sent, but the system closes the pipe when the parent dies."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

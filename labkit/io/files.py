"""Writing files so that no interruption, and no second writer, can spoil them."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from labkit.errors import FileError, InputError

_LOCK = ".labkit.lock"


def as_path(path: str | Path) -> Path:
    """A user's path, with a leading ~ standing for their home folder."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A path must be text or a pathlib.Path, not {type(path).__name__}.")
    # Unlike Path.expanduser, this leaves a name such as "~draft" alone.
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def creating(path: Path) -> Iterator[BinaryIO]:
    """Write a new file, and wait until it is on the disk."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and swap at the end, so that an interruption leaves it as it was.

    A process that is killed leaves its draft behind, so each write clears those of earlier ones.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with creating(draft) as file:
            yield file
        try:
            draft.replace(path)
        except FileNotFoundError:
            # A second writer has finished meanwhile, and cleared this draft. Its file stands.
            if not path.exists():
                raise
        for stale in path.parent.glob(f".{glob.escape(path.name)}.????????.draft"):
            with suppress(OSError):  # Windows keeps a file that is still being written
                stale.unlink()
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other writers out of `folder`. The system lifts the lock if this process dies."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise FileError(
            f"Another save or capture is writing to {folder}. Wait for it, or choose a new folder."
        ) from None
    try:
        yield
    finally:
        lock.release()

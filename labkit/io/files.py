"""Finding and reading the files that users name, and writing so that no interruption spoils one."""

import glob
import io
import os
import secrets
import shutil
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from labkit.errors import FileError, InputError

MAX_TEXT_MB = 100
_LFS_POINTER = b"version https://git-lfs"  # how the stand-in for a large file in Git begins


def as_path(path: str | Path) -> Path:
    """A user's path, with a leading ~ standing for their home folder."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A path must be text or a pathlib.Path, not {type(path).__name__}.")
    # Unlike Path.expanduser, this leaves a name such as "~draft" alone.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def inside(folder: Path, name: str) -> Path:
    """The file that a table or metadata calls `name`, which must lie within `folder`."""
    # A Mac may store "é" as two characters, where a keyboard types it as one.
    for spelling in name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name):
        path = folder / spelling.replace("\\", "/")
        has_drive_letter = ":" in name[:2]
        if has_drive_letter or not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"The file name {name!r} leads out of {folder}. Move the file inside.")
        if path.is_file():
            return path
    raise FileError(f"{folder / name} is listed but missing. Restore it, or remove its row.")


def check_file(path: Path) -> None:
    """Refuse a file that is missing, or that Git LFS has left as a pointer."""
    if not path.is_file():
        raise FileError(f"{path} does not exist, or is not a file. Check the path.")
    if first_bytes(path, len(_LFS_POINTER)) == _LFS_POINTER:
        raise FileError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")


def first_bytes(path: Path, count: int) -> bytes:
    """The start of a file, which tells what kind it is."""
    with path.open("rb") as file:
        return file.read(count)


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with every line ending as `\\n`."""
    from bs4.dammit import UnicodeDammit

    check_file(path)
    if path.stat().st_size > MAX_TEXT_MB * 1e6:
        raise InputError(f"{path} is over the limit of {MAX_TEXT_MB} MB for a text file. Split it.")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a text file. Save it again as text, in UTF-8.")
    return io.StringIO(text, newline=None).read()


def warn(path: Path, message: str) -> None:
    """Tell the user what was passed over in a file, or is doubtful about it."""
    warnings.warn(f"{path}: {message}", stacklevel=2)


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
def creating(path: Path) -> Iterator[BinaryIO]:
    """Write a new file, and wait until it is on the disk."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other writers out of `folder`. The system lifts the lock if this process dies."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".labkit.lock", timeout=0):
            yield
    except Timeout:
        raise FileError(f"Another save or capture is writing to {folder}. Wait for it.") from None


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder within `folder`, in which files wait until they are all written."""
    stage = folder / ".labkit-draft"
    shutil.rmtree(stage, ignore_errors=True)  # a process that was killed may have left one
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)

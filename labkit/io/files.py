"""Reading text and writing files, safely."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from labkit.errors import FileError, InputError

MAX_TEXT_MB = 100


def read_text(path: Path) -> str:
    if not path.is_file():
        raise FileError(f"{path} does not exist, or is not a file. Check the path.")
    if path.stat().st_size > MAX_TEXT_MB * 1e6:
        raise InputError(f"{path} is over the limit of {MAX_TEXT_MB} MB for a text file. Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    refuse_lfs_pointer(path, text[:40].encode())
    return text


def refuse_lfs_pointer(path: Path, start: bytes) -> None:
    if start.startswith(b"version https://git-lfs"):
        raise FileError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")


def inside(folder: Path, name: str) -> Path:
    """The file that a table or metadata calls `name`, which must lie within `folder`."""
    path = folder / name.replace("\\", "/")
    if ":" in name[:2] or not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"The file name {name!r} leads out of {folder}. Move the file inside.")
    if not path.is_file():
        raise FileError(f"{path} is listed but missing. Restore it, or remove its row.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and swap at the end, so that an interruption leaves it as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

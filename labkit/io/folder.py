"""A folder of images, with or without `poses.csv`. labkit's own recordings are such folders."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError
from labkit.io import columns
from labkit.io.files import inside, read_text, warn
from labkit.io.images import SUFFIXES, Frame, count_frames, read_frames, read_still
from labkit.io.source import Source
from labkit.io.tables import Table, read_table
from labkit.optics import Strip
from labkit.panorama import as_elevation_span

VERSION = 3
MARKER, TABLE, UNFINISHED = "labkit.json", "poses.csv", "unfinished.csv"
DIGEST = "table_sha256"  # in the marker: of the table as labkit wrote it
FILE_HEADERS = ("filename", "file", "image")
_TABLES = (TABLE, "poses.tsv", "poses.txt", "poses.xlsx", "poses.xlsm")  # the first found is read
# Files that hold neither views nor poses, by their ending and by their whole name less the ending.
_ASIDE_SUFFIXES = {".ipynb", ".md", ".npz", ".pdf", ".py", ".toml", ".xmp"}
_ASIDE_STEMS = {"database_metadata", "desktop", "labkit", "license", "notes", "readme", "thumbs"}
_MAY_HOLD_POSES = {".csv", ".json", ".ods", ".tsv", ".txt", ".xls", ".xlsx", ".yaml"}
# A number with one point in it. With more, as in 9.05.01, it is a time of day or a date.
_DECIMAL = r"(?<!\d)(?<!\d\.)\d+\.\d+(?!\.?\d)"


def open_folder(folder: Path) -> Source:
    """The images in the order of the folder's table, or with no table in the order of name."""
    marker = read_marker(folder)
    files = {path.name.lower(): path for path in _contents(folder)}
    names = [name for name in ((*_TABLES, UNFINISHED) if marker else _TABLES) if name in files]
    if names:
        table = read_table(files[names[0]], FILE_HEADERS)
        table = _rows_done(table) if names[0] == UNFINISHED else table
        source = tabled_source(table, listed_frames(table))
    else:
        source = _open_untabled(folder)
    if marker:
        source.lens_for, source.saved_by_labkit = lambda _: Strip(), True
        source.elevation_deg = marker.get("elevation_deg")
        source.poses_are_labkits = DIGEST not in marker or not is_edited(folder)
    return source


def read_marker(folder: Path) -> dict[str, Any]:
    """What labkit noted of the recording in `folder`; nothing if labkit did not save it."""
    path = folder / MARKER
    if not path.exists():
        return {}
    try:
        marker = dict(json.loads(read_text(path)))
        if marker["version"] <= VERSION:
            if marker.get("elevation_deg") is not None:
                marker["elevation_deg"] = as_elevation_span(marker["elevation_deg"])
            return marker
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Delete it: the folder reads without it.") from None
    raise InputError(f"{folder} was saved by a newer labkit. Upgrade labkit to open it.")


def is_edited(folder: Path) -> bool:
    """Whether a table of a saved recording is, or may be, no longer as labkit wrote it."""
    return any(digest(table) != read_marker(folder).get(DIGEST) for table in saved_tables(folder))


def saved_tables(folder: Path) -> list[Path]:
    """The tables that a saved recording has: as a rule, one."""
    return [folder / name for name in (TABLE, UNFINISHED) if (folder / name).exists()]


def digest(table: Path) -> str:
    """A fingerprint of a table's text."""
    return hashlib.sha256(read_text(table).encode()).hexdigest()


def file_names(table: Table) -> list[str]:
    """The image that each row names."""
    return table.text(next(header for header in FILE_HEADERS if header in table.headers))


def tabled_source(table: Table, frames: Iterator[Frame]) -> Source:
    """A frame for each row of a table, which gives their poses, modules and times."""
    source = Source(table.path.parent, frames, len(table.rows))
    source.poses = columns.poses(table)
    source.modules, source.times_s = columns.modules(table), columns.times_s(table)
    return source


def listed_frames(table: Table) -> Iterator[Frame]:
    """The images that a table names. What else lies beside it gets a warning."""
    folder, names = table.path.parent, file_names(table)
    if "" in names:
        line = list(table.rows)[names.index("")]
        raise InputError(f"{table.path}, line {line}: the file name is blank.")
    # The first frame shows whether all will fit in memory. Looking for the rest can take a while.
    yield read_still(inside(folder, names[0]))
    files = [inside(folder, name) for name in names]
    file, times = Counter(files).most_common(1)[0]
    if times > 1:
        raise InputError(f"{table.path} lists {file.name} {times} times. Keep one row for each.")
    if not (folder / UNFINISHED).exists():  # the images of an interrupted save are no news
        beside = [path for path in _contents(folder) if path.is_file() and path != table.path]
        _warn_of_unread(beside, files, f"labkit reads only what {table.path.name} lists.")
    yield from map(read_still, files[1:])


def _warn_of_unread(paths: list[Path], read: list[Path], advice: str) -> None:
    """Name those of `paths` that might hold views or poses, and are passed over.

    Cameras save one picture under one name in several files, such as raw and as a JPEG. The one
    that is `read` stands for them all.
    """
    pictures = {path.stem for path in read}
    unread = []
    for path in paths:
        stem, suffix = path.stem.lower(), path.suffix.lower()
        is_aside = stem in _ASIDE_STEMS or (suffix in _ASIDE_SUFFIXES and stem != "poses")
        if not is_aside and (path.stem not in pictures or suffix in _MAY_HOLD_POSES):
            unread.append(path)
    if unread:
        warn(unread[0].parent, f"not read: {_some_names(unread)}. {advice}")


def _contents(folder: Path) -> list[Path]:
    """Hidden files, and Excel's locks, are not the user's."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))


def _some_names(paths: list[Path], most: int = 3) -> str:
    """The first few names, for a message."""
    names = ", ".join(path.name for path in paths[:most])
    return names if len(paths) <= most else f"{names} and {len(paths) - most:,} more"


def _open_untabled(folder: Path) -> Source:
    contents = _contents(folder)
    files = [path for path in contents if path.suffix.lower() in SUFFIXES]
    stems = Counter(file.stem.lower() for file in files)
    # An Insta360's picture gives way to the one that was exported from it.
    files = [f for f in files if f.suffix.lower() != ".insp" or stems[f.stem.lower()] == 1]
    if not files:
        raise FileError(
            f"{folder} holds no images that labkit reads ({_some_names(contents) or 'empty'}). "
            "Give the folder that has the JPEGs or PNGs in it, or the path of a video or a bag."
        )
    stem, times = Counter(file.stem.lower() for file in files).most_common(1)[0]
    if times > 1:
        twins = _some_names([file for file in files if file.stem.lower() == stem])
        raise InputError(f"{folder} holds one picture twice: {twins}. Keep one kind of file.")
    _warn_of_unread(contents, files, f"labkit reads usual images, and a table called {TABLE}.")
    files = _in_natural_order(files)
    if len(files) == 1:
        return Source(folder, read_frames(files[0]), count_frames(files[0]))
    if count_frames(files[0]) == 1:
        return Source(folder, _stills(files), len(files))

    warn(folder, f"its {len(files)} animations are joined end to end, each as a module of its own.")
    counts = [count_frames(file) for file in files]
    frames = (Frame(each.name, each.pixels) for file in files for each in read_frames(file))
    return Source(folder, frames, sum(counts), modules=np.repeat(np.arange(len(files)), counts))


def _in_natural_order(paths: list[Path]) -> list[Path]:
    """Sort by name, with numbers by value: img10 after img9, and 12.5 after 12.25."""
    decimals = [number for path in paths for number in re.findall(_DECIMAL, path.stem)]
    fractions = [number.partition(".")[2] for number in decimals]
    # Only a counter goes from 1.9 to 1.10. A decimal would have been written as 1.1, or as 1.90.
    ends_in_zero = any(len(digits) > 1 and digits.endswith("0") for digits in fractions)
    counters = ends_in_zero and len({len(digits) for digits in fractions}) > 1
    number = r"(\d+)" if counters else rf"({_DECIMAL}|\d+)"

    def key(path: Path) -> list[str | Decimal]:
        """Text and numbers by turns."""
        parts = re.split(number, path.stem.lower())
        return [Decimal(part) if k % 2 else part for k, part in enumerate(parts)]

    return sorted(paths, key=key)


def _stills(files: list[Path]) -> Iterator[Frame]:
    """Photographs in order of name, with a warning if their times run in another."""
    times_s = []
    for frame in map(read_still, files):
        times_s.append(frame.time_s)
        yield frame
    known_s = [time_s for time_s in times_s if not math.isnan(time_s)]
    if known_s != sorted(known_s):
        advice = f"Rename them, or list them in {TABLE}."
        warn(files[0].parent, f"its images are read by name, but taken in another order. {advice}")


def _rows_done(table: Table) -> Table:
    """The rows of an unfinished recording whose images were written."""
    folder = table.path.parent
    named_rows = zip(file_names(table), table.rows.items(), strict=True)
    rows = {line: row for name, (line, row) in named_rows if (folder / name).exists()}
    progress = f"it is unfinished: {len(rows)} of {len(table.rows)} views were written."
    if not rows:
        raise FileError(f"{folder}: {progress} Capture or save it again.")
    warn(folder, f"{progress} Capture or save it again to complete it.")
    return replace(table, rows=rows)

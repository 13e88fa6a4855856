"""A folder of images, with or without `poses.csv`. labkit's own recordings are such folders."""

import hashlib
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError
from labkit.geometry import Floats
from labkit.io import columns
from labkit.io.files import inside, read_text
from labkit.io.images import Frame, count_frames, read_frames, read_still
from labkit.io.listing import Listing, list_folder, some_names, warn_of_unread
from labkit.io.source import Source, check_view_count
from labkit.io.tables import Table, read_table
from labkit.optics import Strip
from labkit.panorama import as_elevation_span

VERSION = 2
MARKER, TABLE, UNFINISHED = "labkit.json", "poses.csv", "unfinished.csv"
DIGEST = "table_sha256"  # in the marker: of the table as labkit wrote it
FILE_HEADERS = ("filename", "file", "image")


def open_folder(folder: Path) -> Source:
    """The images in the order of the folder's table, or with no table in the order of name."""
    marker, listing = read_marker(folder), list_folder(folder)
    table_path = _table_of_poses(folder, listing, ours=marker is not None)
    source = _open_tabled(table_path) if table_path else _open_untabled(folder, listing)
    if marker is None:
        return source
    return replace(
        source,
        lens_for=lambda _: Strip(),
        elevation_deg=marker.get("elevation_deg"),
        saved_by_labkit=True,
        poses_are_labkits=DIGEST not in marker or not is_edited(folder),
    )


def open_image(path: Path) -> Source:
    """A photograph, or each frame of an animation."""
    return Source(path, read_frames(path), count_frames(path))


def is_edited(folder: Path) -> bool:
    """Whether a table of a saved recording is, or may be, no longer as labkit wrote it."""
    written = (read_marker(folder) or {}).get(DIGEST)
    return any(digest(table) != written for table in saved_tables(folder))


def saved_tables(folder: Path) -> list[Path]:
    """The tables that a saved recording has: as a rule, one."""
    return [folder / name for name in (TABLE, UNFINISHED) if (folder / name).exists()]


def digest(table: Path) -> str:
    """A fingerprint of a table's text."""
    return hashlib.sha256(read_text(table).encode()).hexdigest()


def file_names(table: Table) -> list[str]:
    """The image that each row names."""
    return table.text(next(header for header in FILE_HEADERS if header in table.headers))


def tabled_source(table: Table, frames: Iterator[Frame], poses: Floats) -> Source:
    """A frame for each row of a table, which gives their modules and times."""
    modules, times_s = columns.modules(table), columns.times_s(table)
    return Source(table.path.parent, frames, len(table.rows), lambda _: poses, modules, times_s)


def listed_frames(table: Table) -> Iterator[Frame]:
    """The images that a table names. Any that it leaves out get a warning."""
    folder, names = table.path.parent, file_names(table)
    for line, name in zip(table.rows, names, strict=True):
        if not name:
            raise InputError(f"{table.path}, line {line}: the file name is blank.")
    # The first frame shows whether all will fit in memory. Looking for the rest can take a while.
    yield read_still(inside(folder, names[0]))
    files = [inside(folder, name) for name in names]
    file, times = Counter(files).most_common(1)[0]
    if times > 1:
        raise InputError(f"{table.path} lists {file.name} {times} times. Keep one row for each.")
    if not (folder / UNFINISHED).exists():  # the images of an interrupted save are no news
        listing = list_folder(folder)
        unlisted = sorted({*listing.images, *listing.unreadable_images} - set(files))
        warn_of_unread(unlisted, f"{table.path.name} does not list them, so they are left out.")
    yield from map(read_still, files[1:])


def read_marker(folder: Path) -> dict[str, Any] | None:
    """What labkit noted of the recording in `folder`; None if labkit did not save it."""
    path = folder / MARKER
    if not path.exists():
        return None
    try:
        marker = dict(json.loads(read_text(path)))
        newer = marker["version"] > VERSION
        if not newer and marker.get("elevation_deg") is not None:
            marker["elevation_deg"] = as_elevation_span(marker["elevation_deg"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Delete it: the folder reads without it.") from None
    if newer:
        raise InputError(f"{folder} was saved by a newer labkit. Upgrade labkit to open it.")
    return marker


def _table_of_poses(folder: Path, listing: Listing, ours: bool) -> Path | None:
    """The one table to read, if there is one. Any other is named in a warning."""
    tables = [path for path in listing.tables if not (ours and path.name == UNFINISHED)]
    named = [path for path in tables if path.stem.lower() == "poses"]
    chosen = [path for path in named if path.name.lower() == TABLE] or named
    if len(chosen) > 1:
        raise InputError(f"{folder} holds {some_names(chosen)}. Keep one table of poses.")
    others = [path for path in tables if path not in chosen]
    warn_of_unread(others, f"Poses come from one table alone, which is called {TABLE}.")
    if not chosen and ours and (folder / UNFINISHED).exists():
        return folder / UNFINISHED
    return chosen[0] if chosen else None


def _open_tabled(table_path: Path) -> Source:
    table = read_table(table_path, FILE_HEADERS)
    if table_path.name == UNFINISHED:
        table = _rows_done(table)
    check_view_count(table_path, len(table.rows))
    return tabled_source(table, listed_frames(table), columns.poses(table))


def _open_untabled(folder: Path, listing: Listing) -> Source:
    files = listing.images
    if listing.unreadable_images:
        raise InputError(
            f"{folder} holds {some_names(listing.unreadable_images)}, of a kind that labkit cannot "
            "read. Convert such images to JPEG or PNG under the same names, or move them out."
        )
    if not files:
        instead = f" It holds {some_names(listing.others)}." if listing.others else ""
        raise FileError(
            f"{folder} holds no images.{instead} Give the folder that has them directly in it, or "
            "the path of a video or a bag."
        )
    stems = Counter(file.stem.casefold() for file in files)
    if twins := sorted(file for file in files if stems[file.stem.casefold()] > 1):
        raise InputError(
            f"{folder} holds {some_names(twins)}: pictures of one name, which would each be read "
            f"twice. Keep one kind, or list those to read in {TABLE}."
        )
    warn_of_unread(listing.others, f"Only images, and a table called {TABLE}, are.")
    if count_frames(files[0]) == 1:
        return Source(folder, map(read_still, files), len(files), in_order_of_name=True)
    if len(files) == 1:
        return open_image(files[0])

    warnings.warn(
        f"{folder} holds {len(files)} animations. They are joined end to end, each as a module of "
        "its own. To read one alone, give its path.",
        stacklevel=5,
    )
    counts = [count_frames(file) for file in files]
    frames = (Frame(each.name, each.pixels) for file in files for each in read_frames(file))
    return Source(folder, frames, sum(counts), modules=np.repeat(np.arange(len(files)), counts))


def _rows_done(table: Table) -> Table:
    """The rows of an unfinished recording whose images were written."""
    folder = table.path.parent
    named_rows = zip(file_names(table), table.rows.items(), strict=True)
    rows = {line: row for name, (line, row) in named_rows if (folder / name).exists()}
    progress = f"{folder} is unfinished: {len(rows)} of {len(table.rows)} views were written."
    if not rows:
        raise FileError(f"{progress} Capture or save it again.")
    warnings.warn(f"{progress} Capture or save it again to complete it.", stacklevel=6)
    return replace(table, rows=rows)

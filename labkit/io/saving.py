"""Writing labkit's own recording, so that nothing is deleted before its replacement is whole.

A folder's table says which images make up its recording. New images take names that the old ones
do not have, such as `view1_00000.png`, so the single step of renaming a new table into place
switches from one to the other. Until then the new files wait in a hidden subfolder: a full disk or
an interruption leaves the old recording as it was, and the next save clears what a killed one left.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError
from labkit.io import columns
from labkit.io import folder as saved
from labkit.io.files import as_path, creating, replacing, sole_writer, staging
from labkit.io.folder import (
    FILE_HEADERS,
    MARKER,
    TABLE,
    UNFINISHED,
    file_names,
    is_edited,
    read_marker,
)
from labkit.io.images import read_still, write_png
from labkit.io.loading import load_recording
from labkit.io.tables import read_table
from labkit.panorama import Image, as_panorama
from labkit.progress import track
from labkit.recording import Recording

OUR_IMAGES = re.compile(r"view\d*_\d{5,}\.png")


def save_recording(recording: Recording, path: str | Path) -> None:
    """Save a recording as a folder of 16-bit PNGs, with their poses and times in `poses.csv`.

    Parameters
    ----------
    recording : Recording
        The views to save.
    path : str or Path
        A new or empty folder, or one that holds a recording saved by labkit. That recording is
        replaced, but only once the new one is wholly on disk. If you have edited its table, it is
        kept whole in the subfolder `earlier-1`; or left alone, if it is this very recording.
        Only the images that labkit wrote and the old table lists are deleted.

    Raises
    ------
    OSError
        If the folder holds other files, or another save or capture is writing to it.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.SimulatedRig(lk.worlds.arena())
    >>> lk.save_recording(lk.capture_grid(rig, [(1, 1.5), (2, 1)]), "two-views")
    >>> len(lk.load_recording("two-views"))
    2
    """
    if not isinstance(recording, Recording):
        raise InputError("recording must be an lk.Recording(panoramas, poses); the path is second.")
    folder = as_path(path)
    with claiming(folder):
        if saved.is_edited(folder):
            if _holds(folder, recording):
                return
            copy_aside(folder)
        with staging(folder) as stage:
            names = unused_names(folder, len(recording))
            for name, panorama in zip(track(names, "Saving"), recording.panoramas, strict=True):
                with creating(stage / name) as file:
                    write_png(file, panorama, bits=16)
            install(stage, TABLE, names, recording)


def copy_aside(folder: Path) -> None:
    """Keep the folder's recording in a subfolder, before a new one takes its place."""
    aside = next(path for k in count(1) if not (path := folder / f"earlier-{k}").exists())
    with staging(folder) as stage:
        for name in (MARKER, TABLE, UNFINISHED, *listed_images(folder)):
            if (folder / name).exists():
                with creating(stage / name) as copy:
                    copy.write((folder / name).read_bytes())
        stage.rename(aside)
    print(f"The recording that was in {folder} is kept in {aside}.")


def _holds(folder: Path, recording: Recording) -> bool:
    """Whether the folder's finished recording is this one."""
    import joblib

    with suppress(InputError, FileError):  # then it holds none that can be read
        finished = not (folder / UNFINISHED).exists()
        return finished and bool(joblib.hash(load_recording(folder)) == joblib.hash(recording))
    return False


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """Become the only writer to a folder that is new, empty or labkit's own."""
    if folder.is_file() or (any(folder.glob("[!.]*")) and not saved.read_marker(folder)):
        raise FileError(f"{folder} holds files that labkit did not save. Choose a new folder.")
    with sole_writer(folder):
        yield


def unused_names(folder: Path, views: int) -> list[str]:
    """Names for this many images, that clash with no file in the folder, present or planned."""
    names = [each.name for each in folder.iterdir()] + listed_images(folder)
    taken = {name.partition("_")[0] for name in names}
    stem = next(name for k in count() if (name := f"view{k or ''}") not in taken)
    return [f"{stem}_{view:05}.png" for view in range(views)]


def listed_images(folder: Path) -> list[str]:
    """The images that the folder's tables list, apart from any that labkit did not name."""
    tables = (read_table(path, FILE_HEADERS) for path in saved.saved_tables(folder))
    return [name for table in tables for name in file_names(table) if OUR_IMAGES.fullmatch(name)]


def install(
    stage: Path, table: str, names: list[str], recording: Recording, rig: object = None
) -> None:
    """Switch a folder over to a new `table`, with any images in its stage, and delete the old.

    Everything is written before anything is renamed, so a full disk changes nothing.
    """
    folder = stage.parent
    replaced = set(listed_images(folder)) - set(names)
    other_table = UNFINISHED if table == TABLE else TABLE
    _write_table(stage / table, names, recording)
    notes = {saved.DIGEST: saved.digest(stage / table), **({"rig": rig} if rig else {})}
    _write_marker(stage / MARKER, elevation_deg=recording.elevation_deg, **notes)
    # While the tables are swapped, the span reads as unknown, and never as the other recording's.
    _write_marker(stage / "between", elevation_deg=None)

    for image in stage.glob("*.png"):
        image.replace(folder / image.name)
    (stage / "between").replace(folder / MARKER)
    (stage / table).replace(folder / table)
    (folder / other_table).unlink(missing_ok=True)
    (stage / MARKER).replace(folder / MARKER)
    for name in replaced:
        (folder / name).unlink(missing_ok=True)


def _write_table(path: Path, names: list[str], recording: Recording) -> None:
    """Every digit of each number, and a blank for what is unknown."""
    import pandas as pd

    table = pd.DataFrame(recording.poses, names, ["x_m", "y_m", "heading_deg"])
    table = table.assign(module=recording.modules, time_s=recording.times_s)
    with creating(path) as file:
        table.to_csv(file, index_label="filename", lineterminator="\n")


def _write_marker(path: Path, **facts: object) -> None:
    marker = {"format": "labkit recording", "version": saved.VERSION, **facts}
    with creating(path) as file:
        file.write(json.dumps(marker, indent=1).encode())


# The folder that a capture fills, view by view, so that an interrupted capture can resume.
#
# Until the last view is in, the table is called `unfinished.csv` and lists every planned view.

_SAME_POSE = 1e-9  # in metres and in degrees: rounding, and nothing more


class CaptureFolder:
    """A claimed folder, checked against the capture's `plan` and the identity of its `rig`.

    Nothing in it changes until the first new view is written. Only then does a finished recording
    of the same poses move to the subfolder `earlier-1`, or `earlier-2` and so on.
    """

    def __init__(self, folder: Path, plan: Recording, rig: dict[str, Any]) -> None:
        self._folder, self._plan = folder, plan
        self._rig = json.loads(json.dumps(rig))  # as it will read back, with lists for tuples
        self._finished_before = (folder / TABLE).exists()
        self._begun = (folder / UNFINISHED).exists() and not self._finished_before
        if self._finished_before:
            self._check_poses(TABLE)
        if self._begun:
            self._check_poses(UNFINISHED)
            self._check_rig()
            self._names = file_names(read_table(folder / UNFINISHED, FILE_HEADERS))
            if not all(OUR_IMAGES.fullmatch(name) for name in self._names):
                raise FileError(f"{folder / UNFINISHED} lists files that labkit did not save.")
        else:
            self._names = unused_names(folder, len(plan))

    def taken(self) -> int:
        """How many views were taken before the interruption."""
        return sum((self._folder / name).exists() for name in self._names)

    def read(self, view: int) -> tuple[Image, float] | None:
        """A view that was taken before the interruption, and its time; or None."""
        path = self._folder / self._names[view]
        if not path.exists():
            return None
        frame = read_still(path)
        return as_panorama(frame.pixels), frame.time_s

    def write(self, view: int, panorama: Image, time_s: float) -> None:
        """Keep a view. Its time goes inside the PNG, so that neither is ever saved alone."""
        if not self._begun:
            if self._finished_before:
                copy_aside(self._folder)
            with staging(self._folder) as stage:
                install(stage, UNFINISHED, self._names, self._plan, self._rig)
            self._begun = True
        with replacing(self._folder / self._names[view]) as file:
            write_png(file, panorama, bits=16, time_s=time_s)

    def finish(self, recording: Recording) -> None:
        """Mark the capture as whole. What the user has added to its table meanwhile is kept."""
        if is_edited(self._folder):
            copy_aside(self._folder)
        with staging(self._folder) as stage:
            install(stage, TABLE, self._names, recording, self._rig)

    def _check_poses(self, table: str) -> None:
        theirs = columns.poses(read_table(self._folder / table, FILE_HEADERS))
        ours = self._plan.poses
        if theirs.shape != ours.shape or not np.allclose(theirs, ours, rtol=0, atol=_SAME_POSE):
            raise FileError(f"{self._folder} holds a capture of other poses. Choose a new folder.")

    def _check_rig(self) -> None:
        theirs = read_marker(self._folder).get("rig")
        if not isinstance(theirs, dict):
            raise FileError(
                f"{self._folder} holds an unfinished capture that does not say which rig took it, "
                "so it cannot be resumed. Choose a new folder."
            )
        differing = [key for key in theirs | self._rig if theirs.get(key) != self._rig.get(key)]
        if differing:
            raise FileError(
                f"{self._folder} holds an unfinished capture by another rig or lens (they differ "
                f"in {', '.join(differing)}). Resume it with that rig, or choose a new folder."
            )

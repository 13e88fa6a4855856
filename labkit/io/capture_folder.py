"""The folder that a capture fills, view by view, so that an interrupted capture can resume.

Until the last view is in, the table is called `unfinished.csv` and lists every planned view.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError
from labkit.io import columns
from labkit.io.draft import OUR_IMAGES, copy_aside, install, unused_names
from labkit.io.files import replacing, staging
from labkit.io.folder import FILE_HEADERS, TABLE, UNFINISHED, file_names, is_edited, read_marker
from labkit.io.images import read_still, write_png
from labkit.io.tables import read_table
from labkit.panorama import Image, as_panorama
from labkit.recording import Recording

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

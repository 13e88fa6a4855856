"""labkit's own recording: a folder of images, with or without `poses.csv`.

A save writes its table as `unfinished.csv`, then the images, and last renames the table. Until that
one step, any earlier recording in the folder is untouched.
"""

import json
import re
import warnings
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np

from labkit.errors import FileError, InputError
from labkit.geometry import Floats, Ints
from labkit.io.files import inside, read_text, replacing
from labkit.io.images import images_in, read_frame, write_png
from labkit.io.source import Source, check_view_count
from labkit.io.tables import Table, read_table
from labkit.optics import Strip
from labkit.panorama import Image, as_panorama
from labkit.progress import track
from labkit.recording import Recording

VERSION = 1
_MARKER, _TABLE, _UNFINISHED = "labkit.json", "poses.csv", "unfinished.csv"
_FILE_HEADERS = ("filename", "file", "image")
_OUR_IMAGES = re.compile(r"view\d*_\d{5,}\.png")


def save_recording(recording: Recording, path: str | Path) -> None:
    """Write 16-bit PNGs and `poses.csv`, in a new folder or over a recording that labkit saved."""
    draft = Draft(Path(path), recording.poses, recording.modules, resume=False)
    for view, panorama in enumerate(track(recording.panoramas, "Saving")):
        draft.write(view, panorama)
    draft.finish()


class Draft:
    """A recording on its way to disk. With `resume`, views written before are kept."""

    def __init__(self, folder: Path, poses: Floats, modules: Ints, *, resume: bool) -> None:
        self.folder = folder
        visible = [each for each in folder.glob("*") if not each.name.startswith(".")]
        if folder.is_file() or (visible and not _is_ours(folder)):
            raise FileError(f"{folder} holds files that labkit did not save. Choose a new folder.")
        earlier = [folder / name for name in (_UNFINISHED, _TABLE) if (folder / name).exists()]
        if resume and earlier:
            table = read_table(earlier[0], _FILE_HEADERS)
            if table.poses().shape != poses.shape or not np.allclose(table.poses(), poses, 0, 1e-9):
                raise FileError(f"{folder} holds a capture of other poses. Choose a new folder.")
            self.names = _names(table)
            if not all(_OUR_IMAGES.fullmatch(name) for name in self.names):
                raise FileError(f"{earlier[0]} lists files that labkit did not save.")
            return
        taken = {each.name.partition("_")[0] for each in visible}
        stem = next(stem for k in count() if (stem := f"view{k or ''}") not in taken)
        self.names = [f"{stem}_{view:05}.png" for view in range(len(poses))]
        abandoned = self._listed_in(_UNFINISHED)
        with replacing(folder / _MARKER) as file:
            file.write(json.dumps({"format": "labkit recording", "version": VERSION}).encode())
        with replacing(folder / _UNFINISHED) as file:
            file.write(b"filename,x_m,y_m,heading_deg,module\n")
            for name, pose, module in zip(self.names, poses.tolist(), modules, strict=True):
                cells = ("" if np.isnan(value) else repr(value) for value in pose)
                file.write(f"{name},{','.join(cells)},{module}\n".encode())
        self._remove(abandoned)

    def read(self, view: int) -> Image | None:
        path = self.folder / self.names[view]
        return as_panorama(read_frame(path)) if path.exists() else None

    def write(self, view: int, panorama: Image) -> None:
        write_png(self.folder / self.names[view], panorama, np.uint16)

    def finish(self) -> None:
        if (self.folder / _UNFINISHED).exists():
            replaced = self._listed_in(_TABLE)
            (self.folder / _UNFINISHED).replace(self.folder / _TABLE)
            self._remove(replaced)

    def _listed_in(self, name: str) -> set[str]:
        path = self.folder / name
        return set(_names(read_table(path, _FILE_HEADERS))) if path.exists() else set()

    def _remove(self, names: set[str]) -> None:
        for name in filter(_OUR_IMAGES.fullmatch, names - set(self.names)):
            (self.folder / name).unlink(missing_ok=True)


def open_folder(folder: Path) -> Source:
    ours = _is_ours(folder)
    files = images_in(folder)
    tables = {each.name.lower(): each for each in folder.glob("[!.]*.[cC][sS][vV]")}
    poses, modules = np.full((len(files), 3), np.nan), None
    if _TABLE in tables or (ours and _UNFINISHED in tables):
        table = read_table(tables.get(_TABLE) or tables[_UNFINISHED], _FILE_HEADERS)
        if _TABLE not in tables:
            table = _rows_done(table)
        check_view_count(folder, len(table.rows))
        listed = listed_images(table, _names(table))
        poses, modules = table.poses(), _modules(table)
        if _UNFINISHED not in tables:
            warn_of_unlisted(files, listed, table)
        files = listed
    elif tables:
        raise InputError(
            f"{folder} holds {', '.join(sorted(tables))} but no {_TABLE}. Give the table of poses "
            "that name, or move it out to read the images without poses."
        )
    if not files:
        raise FileError(f"{folder} holds no images. Give the folder that has them directly in it.")
    check_view_count(folder, len(files))
    frames = ((str(file), read_frame(file)) for file in files)
    return Source(folder, frames, poses, modules, (lambda _: Strip()) if ours else None, exact=ours)


def listed_images(table: Table, names: list[str]) -> list[Path]:
    """The files that a table names, all checked before any is read."""
    for line, name in zip(table.rows, names, strict=True):
        if not name:
            raise InputError(f"{table.path}, line {line}: the file name is blank.")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"{table.path} lists {name} {times} times. Keep one row for each image.")
    return [inside(table.path.parent, name) for name in names]


def warn_of_unlisted(present: list[Path], listed: list[Path], table: Table) -> None:
    if unlisted := sorted(set(present) - set(listed)):
        message = f"{table.path} does not list {len(unlisted)} images, such as {unlisted[0].name}."
        warnings.warn(f"{message} They are left out.", stacklevel=4)


def _is_ours(folder: Path) -> bool:
    marker = folder / _MARKER
    if not marker.exists():
        return False
    try:
        newer = json.loads(read_text(marker))["version"] > VERSION
    except (json.JSONDecodeError, KeyError, TypeError):
        raise InputError(f"{marker} is damaged. Delete it: the folder reads without it.") from None
    if newer:
        raise InputError(f"{folder} was saved by a newer labkit. Upgrade labkit to open it.")
    return True


def _names(table: Table) -> list[str]:
    return table.text(next(header for header in _FILE_HEADERS if header in table.headers))


def _modules(table: Table) -> Ints | None:
    """Whole numbers as they stand; other labels, such as "lobby", numbered in order of name."""
    if "module" not in table.headers:
        return None
    labels = table.text("module")
    if all(re.fullmatch(r"-?\d{1,18}", label) for label in labels):
        return np.array(labels, dtype=np.int64)
    return np.unique([label.lower() for label in labels], return_inverse=True)[1]


def _rows_done(table: Table) -> Table:
    folder = table.path.parent
    rows = {line: row for line, row in table.rows.items() if (folder / row[0]).exists()}
    progress = f"{folder} is unfinished: {len(rows)} of {len(table.rows)} views were written."
    if not rows:
        raise FileError(f"{progress} Capture or save it again.")
    warnings.warn(f"{progress} Capture or save it again to complete it.", stacklevel=4)
    return Table(table.path, table.headers, rows, table.separator)

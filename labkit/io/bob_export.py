"""Writing image databases for the BoB robotics library."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError, check_choice
from labkit.geometry import Floats, Ints
from labkit.io.bob import ENTRIES, METADATA, OUR_CAMERA
from labkit.io.draft import staging
from labkit.io.files import as_path, sole_writer
from labkit.io.images import write_png
from labkit.progress import track
from labkit.recording import Recording

_SAME_PLACE_DECIMALS = 3  # of a millimetre
_OFF_GRID = 0.01  # of the spacing: how far a place may lie from its grid point


def export_bob(recording: Recording, path: str | Path, kind: str = "route") -> None:
    """Write a recording as a new BoB image database.

    Images have 8 bits, positions are in millimetres, and headings are anticlockwise from +x.
    Times, modules and the elevation span are written where the recording has them.

    Parameters
    ----------
    recording : Recording
        The views to write.
    path : str or Path
        A folder that is new or empty.
    kind : {"route", "grid"}
        For a grid, the positions must lie on one; it may have holes.

    Examples
    --------
    >>> import labkit as lk
    >>> grid = lk.capture_grid(lk.SimulatedRig(lk.worlds.arena()), [(1, 1.5), (2, 1)])
    >>> lk.export_bob(grid, "two-places", kind="grid")
    >>> lk.load_recording("two-places").poses.tolist()
    [[1.0, 1.5, 0.0], [2.0, 1.0, 0.0]]
    """
    import yaml

    check_choice("kind", kind, ("route", "grid"))
    folder = as_path(path)
    metadata, columns = _describe(recording, kind)
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    table = "".join(", ".join(map(str, row)) + "\n" for row in rows)
    text = yaml.safe_dump({"metadata": metadata}, default_flow_style=None, sort_keys=False)

    if folder.is_file() or any(folder.glob("[!.]*")):
        raise FileError(f"{folder} is already in use. Choose a new folder.")
    with sole_writer(folder), staging(folder) as draft:
        names = columns["Filename"]
        for name, panorama in zip(track(names, "Exporting"), recording.panoramas, strict=True):
            write_png(draft / name, panorama, np.uint8)
        (draft / METADATA).write_text(f"%YAML:1.0\n---\n{text}")
        (draft / ENTRIES).write_text(table)
        for name in [*names, METADATA, ENTRIES]:  # until the table is in, it reads as no database
            (draft / name).replace(folder / name)


def _describe(recording: Recording, kind: str) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The metadata, and the table's columns by their headers."""
    count, height, width = recording.panoramas.shape
    camera = {"name": OUR_CAMERA, "resolution": [width, height], "isPanoramic": 1}
    if recording.elevation_deg is not None:
        camera["elevationDegrees"] = list(recording.elevation_deg)
    metadata = {"type": kind, "camera": camera, "needsUnwrapping": 0, "isGreyscale": 1}
    points_mm = recording.poses[:, :2] * 1000
    columns: dict[str, list[Any]] = {
        "X [mm]": _unambiguous(points_mm[:, 0]),
        "Y [mm]": _unambiguous(points_mm[:, 1]),
        "Z [mm]": [0] * count,
        "Heading [degrees]": _unambiguous(recording.poses[:, 2]),
        "Filename": [f"image_{view:05}.png" for view in range(count)],
    }
    if kind == "grid":
        metadata["grid"], cells = _lattice(points_mm)
        columns |= dict(zip(("Grid X", "Grid Y", "Grid Z"), cells.T.tolist(), strict=True))
    if recording.times_s is not None:
        columns["Timestamp [ms]"] = _unambiguous(recording.times_s * 1000)
    if recording.modules.any():
        columns["Module"] = recording.modules.tolist()
    return metadata, columns


def _unambiguous(values: Floats) -> list[str]:
    """Every digit, and at least four decimals, so that none can be taken for thousands."""
    return [np.format_float_positional(value, min_digits=4) for value in values]


def _lattice(points_mm: Floats) -> tuple[dict[str, list[float]], Ints]:
    """The grid that the points lie on, and the x, y and z index of each."""
    begin = points_mm.min(axis=0)
    gaps = [np.diff(np.unique(values.round(_SAME_PLACE_DECIMALS))) for values in points_mm.T]
    separation = np.array([gap.min() if len(gap) else 0.0 for gap in gaps])
    cells = (points_mm - begin) / np.where(separation > 0, separation, 1)
    if not np.all(np.abs(cells - cells.round()) < _OFF_GRID):
        raise InputError('The positions of recording do not lie on a grid. Use kind="route".')
    indices = np.pad(cells.round().astype(int), [(0, 0), (0, 1)])
    grid = {
        "beginAtMM": [*begin.tolist(), 0.0],
        "separationMM": [*separation.tolist(), 0.0],
        "size": (indices.max(axis=0) + 1).tolist(),
    }
    return grid, indices

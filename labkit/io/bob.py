"""Image databases of the BoB robotics library (Brains on Board, University of Sussex)."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError, check_choice
from labkit.geometry import Floats, Ints
from labkit.io.files import as_path, creating, inside, read_text, sole_writer, staging
from labkit.io.folder import listed_frames, tabled_source
from labkit.io.images import Frame, write_png
from labkit.io.source import LEAST_STRIP_ASPECT, Source
from labkit.io.tables import Table, read_table
from labkit.io.video import open_video
from labkit.optics import Lens, MirrorRing, Strip
from labkit.panorama import Shape, as_elevation_span
from labkit.progress import track
from labkit.recording import Recording

ENTRIES, METADATA = "database_entries.csv", "database_metadata.yaml"
OUR_CAMERA = "labkit"
# For each convention, an offset and a sign: our heading is offset + sign × theirs.
_HEADINGS = {"anticlockwise": (0.0, 1.0), "compass": (90.0, -1.0), "unknown": (np.nan, 0.0)}
_HEADING_OF_CAMERA = {"opengl": "compass", "gantry": "anticlockwise", OUR_CAMERA: "anticlockwise"}
_ELEVATION_OF_CAMERA = {"opengl": (60.0, -15.0)}  # the ant world's renderer
# The library's own presets, in the order of an unwrapper's keys. A centre is in shares of the
# frame's width and height, and the radii are in shares of its height.
_UNWRAPPER_KEYS = ("centre", "inner", "outer", "flip", "offsetDegrees")
_RING_OF_CAMERA = {
    "gantry": ((0.495833, 0.5), 0.225694, 0.435764, False, 0),
    "gazebo_panoramic_camera": ((0.5, 0.5), 0.0, 0.5, False, 0),
    "pixpro_usb": ((0.506944, 0.510417), 0.094, 0.49, False, 0),
    "pixpro_wifi": ((0.5, 0.524414), 0.0244141, 0.5, False, 0),
    "see3cam": ((0.49375, 0.461111), 0.183333, 0.408333, True, -90),
    "webcam360": ((0.454861, 0.204861), 0.0868056, 0.190972, False, 0),
}
_SAME_PLACE_DECIMALS = 3  # of a millimetre
_OFF_GRID = 0.01  # of the spacing: how far a place may lie from its grid point


def open_database(folder: Path, heading: str | None) -> Source:
    """A route or a grid, of images or of a video. `heading` names the table's convention."""
    metadata = _read_metadata(folder / METADATA)
    camera = metadata["camera"]
    table = read_table(folder / ENTRIES, ["xmm"])
    has_images = "filename" in table.headers and any(table.text("filename"))
    source = tabled_source(table, listed_frames(table) if has_images else _filmed(table, metadata))
    source.lens_for = partial(_lens, metadata, folder)
    source.elevation_deg = camera.get("elevationDegrees", _ELEVATION_OF_CAMERA.get(camera["name"]))

    headings_deg = source.poses[:, 2]
    heading = heading or _HEADING_OF_CAMERA.get(camera["name"])
    if heading is None and not np.isnan(headings_deg).all():
        raise InputError(
            f"{table.path} does not say which heading convention it uses. Pass heading: "
            '"anticlockwise" (from +x), "compass" (clockwise from +y) or "unknown".'
        )
    check_choice("heading", heading or "unknown", _HEADINGS)
    offset_deg, sign = _HEADINGS[heading or "unknown"]
    source.poses[:, 2] = offset_deg + sign * headings_deg
    never_turned = metadata.get("type") == "route" and bool(np.ptp(source.poses[:, 2]) == 0)
    source.fixed_camera_route = never_turned and camera["name"] != OUR_CAMERA
    return source


def _read_metadata(path: Path) -> dict[str, Any]:
    """The metadata, always with a camera that has a name, and with true booleans."""
    import yaml

    if not path.exists():
        return {"camera": {"name": ""}}
    text = re.sub(r"%YAML[: ]1\.\d", "", read_text(path))  # OpenCV's "%YAML:1.0" is not YAML
    try:
        metadata = dict(yaml.safe_load(text)["metadata"])
        camera = metadata["camera"] = dict(metadata.get("camera") or {})
        camera["name"] = str(camera.get("name", ""))
        for table, key in (metadata, "needsUnwrapping"), (camera, "isPanoramic"):
            if key in table:
                table[key] = bool(float(table[key]))
        if "elevationDegrees" in camera:
            camera["elevationDegrees"] = as_elevation_span(camera["elevationDegrees"])
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not image-database metadata ({error}). Mend it.") from None
    return metadata


def _filmed(table: Table, metadata: dict[str, Any]) -> Iterator[Frame]:
    """The frames of the database's video that the table's column Frame picks, counting from 0."""
    if "videoFile" not in metadata:
        raise InputError(f"{table.path} has no Filename column, and {METADATA} no videoFile.")
    video = open_video(inside(table.path.parent, str(metadata["videoFile"])))
    wanted: Floats = np.arange(len(table.rows), dtype=np.float64)
    if "frame" in table.headers:
        wanted = table.numbers("frame", often_thousands=True)
    if not (np.all(np.diff([0, *wanted, video.count - 1]) >= 0) and np.all(wanted % 1 == 0)):
        raise InputError(f"{table.path}: Frame must rise, within the video's {video.count} frames.")
    times = Counter(wanted)
    # All are decoded: a frame lost on the way would shift every number, and shows only at the end.
    for number, frame in enumerate(video.frames):
        yield from [frame] * times.pop(number, 0)
    if times:
        raise FileError(f"{video.path} ends before frame {min(times):g}. It may have been trimmed.")


def _lens(metadata: dict[str, Any], folder: Path, shape: Shape) -> Lens | None:
    """The lens that the metadata describes, or None if it describes none.

    The presets are the library's own numbers, and have met no real frames here.
    """
    height, width = shape
    camera = metadata["camera"]
    if camera["name"] == OUR_CAMERA:
        return Strip()
    # Where needsUnwrapping is absent, the library itself goes by isPanoramic.
    may_be_raw = camera.get("isPanoramic") and width < LEAST_STRIP_ASPECT * height
    if not metadata.get("needsUnwrapping", may_be_raw):
        return None
    preset = zip(_UNWRAPPER_KEYS, _RING_OF_CAMERA.get(camera["name"], ()), strict=False)
    ring: Any = metadata.get("unwrapper") or dict(preset)
    try:
        return MirrorRing(
            frame_px=(width, height),
            centre_px=(width * ring["centre"][0], height * ring["centre"][1]),
            inner_px=height * ring["inner"],
            outer_px=height * ring["outer"],
            forward_deg=-ring.get("offsetDegrees", 0),
            sky_inside=not ring.get("flip"),
        )
    except (TypeError, LookupError):
        raise InputError(
            f"{folder} holds raw rings, and {METADATA} does not say how to unwrap them. Calibrate "
            "a MirrorRing and pass it as lens."
        ) from None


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
            with creating(draft / name) as file:
                write_png(file, panorama, bits=8)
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

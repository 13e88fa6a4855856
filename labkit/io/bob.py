"""Reading image databases of the BoB robotics library (Brains on Board, University of Sussex)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import InputError, check_choice
from labkit.geometry import Floats
from labkit.io import columns
from labkit.io.files import inside, read_text
from labkit.io.folder import listed_frames, tabled_source
from labkit.io.images import Frame
from labkit.io.numbers import read_numbers
from labkit.io.source import LEAST_STRIP_ASPECT, Source, check_view_count
from labkit.io.tables import Table, read_table
from labkit.io.video import chosen_frames, packet_times_s
from labkit.optics import Lens, MirrorRing, Strip
from labkit.panorama import Shape, as_elevation_span

ENTRIES, METADATA = "database_entries.csv", "database_metadata.yaml"
OUR_CAMERA = "labkit"
# For each convention, an offset and a sign: our heading is offset + sign × theirs.
_HEADINGS = {"anticlockwise": (0.0, 1.0), "compass": (90.0, -1.0), "unknown": (np.nan, 0.0)}
_HEADING_OF_CAMERA = {"opengl": "compass", "gantry": "anticlockwise", OUR_CAMERA: "anticlockwise"}
_ELEVATION_OF_CAMERA = {"opengl": (60.0, -15.0)}  # the ant world's renderer
# The library's own presets. A centre is in shares of width and height; radii, of the height.
_RING_OF_CAMERA = {
    "gantry": {"centre": (0.495833, 0.5), "inner": 0.225694, "outer": 0.435764},
    "gazebo_panoramic_camera": {"centre": (0.5, 0.5), "inner": 0.0, "outer": 0.5},
    "pixpro_usb": {"centre": (0.506944, 0.510417), "inner": 0.094, "outer": 0.49},
    "pixpro_wifi": {"centre": (0.5, 0.524414), "inner": 0.0244141, "outer": 0.5},
    "see3cam": {
        "centre": (0.49375, 0.461111),
        "inner": 0.183333,
        "outer": 0.408333,
        "flip": True,
        "offsetDegrees": -90,
    },
    "webcam360": {"centre": (0.454861, 0.204861), "inner": 0.0868056, "outer": 0.190972},
}


def open_database(folder: Path, heading: str | None) -> Source:
    """A route or a grid, of images or of a video. `heading` names the table's convention."""
    metadata = _read_metadata(folder / METADATA)
    camera = metadata["camera"]
    table = read_table(folder / ENTRIES, ["xmm"])
    check_view_count(folder, len(table.rows))
    poses = columns.poses(table)
    heading = heading or _HEADING_OF_CAMERA.get(camera["name"])
    poses[:, 2] = _our_headings(poses[:, 2], heading, table.path)
    never_turned = metadata.get("type") == "route" and bool(np.ptp(poses[:, 2]) == 0)
    return replace(
        tabled_source(table, _frames(table, metadata), poses),
        elevation_deg=camera.get("elevationDegrees") or _ELEVATION_OF_CAMERA.get(camera["name"]),
        lens_for=partial(_lens, metadata, folder),
        fixed_camera_route=never_turned and camera["name"] != OUR_CAMERA,
    )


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


def _our_headings(theirs_deg: Floats, convention: str | None, path: Path) -> Floats:
    if convention is None:
        if np.isnan(theirs_deg).all():
            return theirs_deg
        raise InputError(
            f"{path} does not say which heading convention it uses. Pass heading: "
            '"anticlockwise" (from +x), "compass" (clockwise from +y) or "unknown".'
        )
    check_choice("heading", convention, _HEADINGS)
    offset_deg, sign = _HEADINGS[convention]
    return offset_deg + sign * theirs_deg


def _frames(table: Table, metadata: dict[str, Any]) -> Iterator[Frame]:
    if "filename" in table.headers and any(table.text("filename")):
        return listed_frames(table)
    if "videoFile" not in metadata:
        raise InputError(f"{table.path} has no Filename column, and {METADATA} no videoFile.")
    video = inside(table.path.parent, str(metadata["videoFile"]))
    stored_s = packet_times_s(video)
    count = len(stored_s)
    wanted: Floats = np.arange(len(table.rows), dtype=np.float64)
    if "frame" in table.headers:
        wanted = read_numbers(table, "frame", often_thousands=True)
    rising_within_video = np.all(np.diff([0, *wanted, count - 1]) >= 0)
    if not (rising_within_video and np.all(wanted % 1 == 0)):
        raise InputError(
            f"{table.path}: Frame must rise, within the {count} frames of {video.name}."
        )
    return chosen_frames(video, stored_s, wanted.astype(int).tolist())


def _lens(metadata: dict[str, Any], folder: Path, shape: Shape) -> Lens | None:
    """The lens that the metadata describes, or None if it describes none."""
    height, width = shape
    camera = metadata["camera"]
    if camera["name"] == OUR_CAMERA:
        return Strip()
    # Where needsUnwrapping is absent, the library itself goes by isPanoramic.
    may_be_raw = camera.get("isPanoramic") and width < LEAST_STRIP_ASPECT * height
    if not metadata.get("needsUnwrapping", may_be_raw):
        return None
    ring: Any = metadata.get("unwrapper") or _RING_OF_CAMERA.get(camera["name"])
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

"""One call that reads any recording."""

from pathlib import Path

import numpy as np

from labkit.errors import FileError, InputError, check_count, check_range
from labkit.geometry import Floats, travel_headings_deg, wrap_deg
from labkit.io import bag, bob, video
from labkit.io.folder import open_folder
from labkit.io.profile import load_lens
from labkit.io.source import Source, read_panoramas
from labkit.optics import Lens
from labkit.panorama import Image, turn, turn_between
from labkit.recording import Recording


def load_recording(
    path: str | Path,
    lens: Lens | str | Path | None = None,
    *,
    columns: int | None = None,
    heading: str | None = None,
    heading_offset_deg: float = 0.0,
    face_route: bool | None = None,
    image_topic: str | None = None,
    odometry_topic: str | None = None,
) -> Recording:
    """Read a folder of images, a BoB image database, a video, or a ROS 1 or ROS 2 bag.

    lens: "strip", "equirectangular", "dual-fisheye", a `Lens`, or a rig profile. It is needed
        unless the frames are plainly strips or the source describes its camera.
    columns: the width of the panoramas. Strips up to 720 keep theirs, and raw frames get 360.
    heading: a database's convention: "anticlockwise", "compass" or "unknown".
    heading_offset_deg: added to every heading.
    face_route: turn each view to face the direction of travel. By default that is done for a
        database route whose camera never turned.
    image_topic, odometry_topic: needed for a bag that has several.
    """
    check_range("heading_offset_deg", heading_offset_deg, -360, 360)
    if columns is not None:
        check_count("columns", columns, 4, 4000)
    optics = load_lens(lens) if isinstance(lens, str | Path) else lens
    source = _open(Path(path).expanduser(), heading, image_topic, odometry_topic)
    panoramas = read_panoramas(source, optics, columns)
    poses = source.poses + np.array([0, 0, heading_offset_deg])
    if not source.exact:
        _refuse_reversed_turns(source.path, panoramas, poses[:, 2])
    if source.fixed_camera_route if face_route is None else face_route:
        _face_route(source.path, panoramas, poses)
    return Recording(panoramas, poses, source.modules)


def _open(path: Path, heading: str | None, image_topic: str | None, odometry: str | None) -> Source:
    if not path.exists():
        raise FileError(f"{path} does not exist. Check the path.")
    if (path / bob.ENTRIES).exists():
        return bob.open_database(path, heading)
    if heading is not None:
        raise InputError(f"heading is for image databases; in {path} it must be anticlockwise.")
    files = list(path.iterdir()) if (path / "metadata.yaml").exists() else [path]
    if any(file.suffix.lower() in bag.SUFFIXES for file in files):
        return bag.open_bag(path, image_topic, odometry)
    if path.is_dir():
        return open_folder(path)
    if path.suffix.lower() in video.SUFFIXES:
        return video.open_video(path)
    raise InputError(f"{path} is not a folder, a video or a bag. For images, give their folder.")


def _refuse_reversed_turns(path: Path, panoramas: Image, headings_deg: Floats) -> None:
    """Where the headings say that the camera turned left, the images must say so too."""
    marks = np.flatnonzero(np.isfinite(headings_deg))[:1].tolist()
    agree = oppose = 0
    for k in range(marks[0] if marks else len(panoramas), len(panoramas)):
        said_deg = wrap_deg(headings_deg[k] - headings_deg[marks[-1]])
        if abs(said_deg) >= 20 and len(marks) <= 40:
            seen_deg = turn_between(panoramas[marks[-1]], panoramas[k])
            agree += abs(wrap_deg(seen_deg - said_deg)) < 8
            oppose += abs(wrap_deg(seen_deg + said_deg)) < 8
            marks.append(k)
    if oppose >= max(3, 4 * agree, len(marks) / 2):
        raise InputError(
            f"{path}: where the headings turn left, the images turn right. Either the headings are "
            "clockwise, or the lens needs mirrored set the other way."
        )


def _face_route(path: Path, panoramas: Image, poses: Floats) -> None:
    if not np.isfinite(poses).all():
        raise InputError(f"{path}: face_route needs every position and heading. Set it to False.")
    stride_m = max(0.01 * float(np.hypot(*np.ptp(poses[:, :2], axis=0))), 1e-6)
    for k, travel_deg in enumerate(travel_headings_deg(poses[:, :2], stride_m)):
        if np.isfinite(travel_deg):
            panoramas[k], poses[k, 2] = turn(panoramas[k], travel_deg - poses[k, 2]), travel_deg

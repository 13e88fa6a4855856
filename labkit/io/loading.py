"""One call that reads any recording."""

import warnings
from pathlib import Path

import numpy as np
from PIL.Image import DecompressionBombWarning

from labkit.errors import FileError, InputError, check_count, check_range
from labkit.geometry import Floats, travel_headings_deg, wrap_deg
from labkit.io import bag, bob, images, video
from labkit.io.files import as_path, warn
from labkit.io.folder import TABLE, open_folder
from labkit.io.profile import load_lens
from labkit.io.source import Source, read_views
from labkit.optics import Lens
from labkit.optics.lenses import MAX_COLUMNS, MIN_COLUMNS
from labkit.panorama import Image, as_elevation_span, turn, turn_between
from labkit.recording import Recording

# The check that headings turn as the images and the route do.
_TELLING_DEG = 40  # two readings of the headings must differ by this much, to be told apart
_SAME_TURN_DEG = 15
_NEAREST_PAIRS = 9  # only views from nearly one spot show the turn between them
_FEWEST_PAIRS = 3
_OUTNUMBERING = 4  # how many pairs must bear a mistake out, for each that speaks against it
_STRIDE_SHARE = 0.01  # of a route's extent: the stretch over which its direction is taken


def load_recording(
    path: str | Path,
    lens: Lens | str | Path | None = None,
    *,
    columns: int | None = None,
    elevation_deg: tuple[float, float] | None = None,
    heading: str | None = None,
    heading_offset_deg: float = 0.0,
    face_route: bool | None = None,
    image_topic: str | None = None,
    odometry_topic: str | None = None,
) -> Recording:
    """Read panoramas, with their poses, times and elevation span where the source has them.

    Parameters
    ----------
    path : str or Path
        A folder of images, a photograph, an animation, a video, a BoB image database, or a ROS 1
        or ROS 2 bag.
    lens : Lens, str or Path, optional
        "strip", "equirectangular", "dual-fisheye", "theta-s", a lens from `lk.optics`, or the path
        of a rig profile. It is needed unless the frames are plainly 360° strips or the source
        describes its camera.
    columns : int, optional
        The width of the panoramas. Strips keep theirs up to 720, and raw frames get 360.
    elevation_deg : (float, float), optional
        The elevations of the panoramas' top and bottom edges. From a whole sphere, this band is
        kept. For strips and rings, it states what they show, and no pixel changes.
    heading : {"anticlockwise", "compass", "unknown"}, optional
        The convention of an image database's headings.
    heading_offset_deg : float
        Added to every heading.
    face_route : bool, optional
        Whether to turn each view to face the direction of travel. By default that is done for a
        database route whose camera never turned.
    image_topic, odometry_topic : str, optional
        Needed for a bag that has several.

    Returns
    -------
    Recording
        What the source does not say is left unknown: NaN in poses, and otherwise None. Times come
        from a table's time column; or else from the frames themselves, if that tells most of them
        apart: a photograph's EXIF, when an animation or a video shows each, or a bag's header
        stamps. The elevation span is the lens's, a photo sphere's or the saved one. For a BoB
        database of the ant world, it is +60° to −15°.

    Raises
    ------
    InputError, FileError
        For anything that cannot be read with certainty. The message names the file and the cause.

    Notes
    -----
    To stay under 600 MB, a long source is read at fewer columns, with a warning, unless `columns`
    is given. Saved recordings, and folders of strips up to 720 columns, are never narrowed unasked.

    Headings that are clockwise or in radians are refused, where a bend in the positions or a turn
    in the images shows it. A straight route, or a few sparse views, cannot. A table as labkit saved
    it is not checked.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.SimulatedRig(lk.worlds.arena())
    >>> lk.save_recording(lk.capture_grid(rig, [(1, 1.5), (2, 1)]), "two-views")
    >>> lk.load_recording("two-views", columns=180)
    Recording(2 views of 180 × 35, 2 with positions)
    """
    check_range("heading_offset_deg", heading_offset_deg, -360, 360)
    if columns is not None:
        check_count("columns", columns, MIN_COLUMNS, MAX_COLUMNS)
    if elevation_deg is not None:
        elevation_deg = as_elevation_span(elevation_deg)
    if lens is not None and not isinstance(lens, Lens):
        lens = load_lens(lens if isinstance(lens, Path) else str(lens))

    # Pillow warns of an image of 90 million pixels, which a 360° camera's may well have.
    with warnings.catch_warnings(action="ignore", category=DecompressionBombWarning):
        source = open_source(path, heading, image_topic, odometry_topic)
        panoramas, own_s, elevation_deg = read_views(source, lens, columns, elevation_deg)
    poses = source.poses[: len(panoramas)]
    if not source.poses_are_labkits:
        _check_headings(source.path, panoramas, poses)
    poses[:, 2] += heading_offset_deg
    if face_route or (face_route is None and source.fixed_camera_route):
        _face_route(source.path, panoramas, poses)
    times_s = source.times_s
    if times_s is None or np.isnan(times_s).all():
        # A clock that stands still, or is too coarse to tell the frames apart, gives no times.
        times_s = own_s if len(np.unique(own_s[np.isfinite(own_s)])) > len(own_s) / 2 else None
    return Recording(panoramas, poses, source.modules, elevation_deg, times_s)


def open_source(
    path: str | Path,
    heading: str | None = None,
    image_topic: str | None = None,
    odometry_topic: str | None = None,
) -> Source:
    """Hand a path to the reader of its kind."""
    path = as_path(path)
    if not path.exists():
        raise FileError(f"{path} does not exist. Check the path.")
    if (image_topic or odometry_topic) and not bag.is_bag(path):
        raise InputError(f"image_topic and odometry_topic are for bags, and {path} is not one.")
    if (path / bob.ENTRIES).exists():
        return bob.open_database(path, heading)
    if heading is not None:
        raise InputError(f"heading is for image databases; in {path} it must be anticlockwise.")
    if bag.is_bag(path):
        return bag.open_bag(path, image_topic, odometry_topic)
    if path.is_dir():
        return open_folder(path)
    if path.suffix.lower() in images.SUFFIXES:
        return Source(path, images.read_frames(path), images.count_frames(path))
    if path.suffix.lower() in video.SUFFIXES:
        for table in path.with_suffix(".csv"), path.with_name(TABLE):
            if table.exists():
                warn(path.parent, f"not read: {table.name}. A video is read without poses.")
        return video.open_video(path)
    raise InputError(
        f"{path} is not a folder, or an image, video or bag of a kind that labkit reads. Convert "
        "an image to JPEG or PNG, and a video to MP4. For a table of poses, give its folder."
    )


def _check_headings(path: Path, panoramas: Image, poses: Floats) -> None:
    """Refuse headings that turn as the images or the route do only when read in another way."""
    known = np.flatnonzero(np.isfinite(poses[:, 2]))
    # Pairs of views that are 1, 2, 4 and so on apart, the nearest first.
    gaps = 2 ** np.arange(len(poses).bit_length())
    first, second = np.hstack([(known[:-gap], known[gap:]) for gap in gaps])
    travel_deg = _travel_deg(poses)
    route_deg, said_deg = (each[second] - each[first] for each in (travel_deg, poses[:, 2]))
    mistakes = {"clockwise, or the lens or the y axis is mirrored": -said_deg}
    if np.abs(poses[known, 2]).max(initial=0) < 4 * np.pi:
        mistakes["in radians"] = np.degrees(said_deg)
        mistakes["clockwise and in radians"] = -np.degrees(said_deg)
    for mistake, meant_deg in mistakes.items():
        pairs = np.flatnonzero(np.abs(wrap_deg(meant_deg - said_deg)) >= _TELLING_DEG)
        near = pairs[:_NEAREST_PAIRS]
        seen_deg = [turn_between(panoramas[first[k]], panoramas[second[k]]) for k in near]
        by_images = _bears_out(np.array(seen_deg), meant_deg[near], said_deg[near])
        if by_images or _bears_out(route_deg[pairs], meant_deg[pairs], said_deg[pairs]):
            raise InputError(
                f"{path}: the headings do not turn as the {'images' if by_images else 'positions'} "
                f"do. They seem to be {mistake}. Give them in degrees, anticlockwise from +x."
            )


def _bears_out(true_deg: Floats, meant_deg: Floats, said_deg: Floats) -> bool:
    """Whether the true turns are often the meant ones, and seldom those that the headings say."""
    meant, said = (np.abs(wrap_deg([meant_deg, said_deg] - true_deg)) < _SAME_TURN_DEG).sum(axis=1)
    return bool(meant >= max(_FEWEST_PAIRS, _OUTNUMBERING * said) and meant > len(true_deg) / 3)


def _travel_deg(poses: Floats) -> Floats:
    """The direction of travel at each pose; NaN where it is unknown."""
    travel_deg = np.full(len(poses), np.nan)
    placed = np.isfinite(poses[:, :2]).all(axis=1)
    points_m = poses[placed, :2]
    if placed.any() and (extent_m := np.hypot(*np.ptp(points_m, axis=0))):
        travel_deg[placed] = travel_headings_deg(points_m, _STRIDE_SHARE * extent_m)
    return travel_deg


def _face_route(path: Path, panoramas: Image, poses: Floats) -> None:
    """Turn each view, and its heading, to the direction of travel, in place."""
    if not np.isfinite(poses).all():
        raise InputError(f"{path}: face_route needs every position and heading. Set it to False.")
    for view, travel_deg in enumerate(_travel_deg(poses)):
        if np.isfinite(travel_deg):
            panoramas[view] = turn(panoramas[view], travel_deg - poses[view, 2])
            poses[view, 2] = travel_deg

"""What every reader produces, and how its frames become panoramas.

Reference: Google, "Photo Sphere XMP Metadata". Its "Spherical Video RFC" uses the same names.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from labkit.errors import FileError, InputError
from labkit.geometry import Floats, Ints
from labkit.io.files import warn
from labkit.io.images import Frame
from labkit.optics import Equirectangular, Lens, Strip
from labkit.optics.lenses import DEFAULT_COLUMNS
from labkit.optics.seams import ends_meet, is_stereo_pair
from labkit.panorama import Image, Shape, filled
from labkit.progress import track

Span = tuple[float, float] | None  # the elevations of a panorama's top and bottom, if known

MAX_VIEWS = 200_000
MAX_BYTES = 4e9  # of panoramas in memory
LEAST_STRIP_ASPECT = 2.5  # whole spheres are 2:1, and raw frames are squarer still
_COMFORTABLE_BYTES = 6e8  # what a small laptop can spare
_WIDEST_STRIP = 720
_NARROWER_COLUMNS = (360, 240, 180, 120, 90, 60)
_FRAMES_TRIED = 5  # a lens must fit one of the first few frames: any one may be spoilt
_GOPRO_MAX_SHAPES = ((1344, 4096), (736, 2272))  # of a track of its .360 video, at 5.6K and 3K
_ROUNDING = 0.01  # sizes in a sphere's tags that differ by less than this share are the same


@dataclass
class Source:
    """Grey frames that have not been read yet, and what is known about them."""

    path: Path
    frames: Iterator[Frame]
    count: int  # no fewer than there are frames: a video's true number shows only in decoding
    poses: Floats = field(init=False)  # one for each frame, and NaN until a reader fills them in
    modules: Ints | None = None
    times_s: Floats | None = None  # from a table, which outranks the frames' own times
    elevation_deg: Span = None
    lens_for: Callable[[Shape], Lens | None] = lambda _: None  # from a frame's shape to its lens
    saved_by_labkit: bool = False  # and so never resampled unasked
    poses_are_labkits: bool = False  # and so need no check
    fixed_camera_route: bool = False

    def __post_init__(self) -> None:
        check_view_count(self.path, self.count)
        self.poses = np.full((self.count, 3), np.nan)

    def bytes_for(self, rows: int, columns: int) -> int:
        """The memory that its panoramas would take, at four bytes a pixel."""
        return 4 * self.count * rows * columns


def check_view_count(path: Path, count: int) -> None:
    """Refuse a source of more than `MAX_VIEWS` views."""
    if count > MAX_VIEWS:
        raise InputError(f"{path} has {count:,} views, over the limit of {MAX_VIEWS:,}. Split it.")


def read_views(
    source: Source, given: Lens | None, columns: int | None, elevation_deg: Span
) -> tuple[Image, Floats, Span]:
    """The panoramas, the frames' own times, and the elevation span.

    Each frame is unwrapped as it is read, so that only the panoramas are ever held.
    """
    first = next(source.frames, None)
    if first is None:
        raise FileError(f"{source.path} holds no readable frame. It may be truncated.")
    shape = first.pixels.shape
    given = given or source.lens_for(shape)
    first_lens = _lens_of(first, given, elevation_deg)
    columns = columns or _default_columns(source, first_lens, shape)
    panoramas = _room_for(source, first_lens.rows(shape, columns), columns)
    times_s: list[float] = []
    frames = _fitting(first_lens, chain([first], source.frames))
    for view, frame in enumerate(track(frames, "Reading", source.count)):
        lens = _lens_of(frame, given, elevation_deg)
        if (kind := _kind(frame, lens)) != (first_kind := _kind(first, first_lens)):
            raise InputError(
                f"{frame.name} is {kind}, but {first.name} is {first_kind}. That suggests mixed "
                "cameras. Keep one kind of image."
            )
        if view == source.count:
            raise FileError(f"{source.path} is damaged: it has more frames than it lists.")
        panoramas[view] = lens.unwrap(frame.pixels, columns)
        times_s.append(frame.time_s)

    panoramas = panoramas[: len(times_s)]
    assumed_strips = given is None and isinstance(first_lens, Strip)
    if assumed_strips and (not ends_meet(panoramas) or all(map(is_stereo_pair, panoramas))):
        raise InputError(
            f"{source.path}: the ends of its frames do not meet, or their halves are alike. A "
            "forward camera's frames, cube faces and stereo pairs cannot be used. If these do go "
            'once all the way round, pass lens="strip".'
        )
    return panoramas, np.array(times_s), first_lens.elevation_deg or source.elevation_deg


def _kind(frame: Frame, lens: Lens) -> str:
    """What all the frames of a source must have in common, in words."""
    height, width = frame.pixels.shape
    return f"{width} × {height} ({type(lens).__name__}, elevation_deg={lens.elevation_deg})"


def _lens_of(frame: Frame, lens: Lens | None, elevation_deg: Span) -> Lens:
    """The given lens, completed by the frame's tags. With neither, a wide frame is a strip."""
    height, width = frame.pixels.shape
    if (height, width) in _GOPRO_MAX_SHAPES:
        raise InputError(
            f"{frame.name} is three of the six cube faces that a GoPro Max records. Export it from "
            "GoPro Player as an equirectangular MP4."
        )
    declares_sphere = frame.sphere_tags.get("ProjectionType", "").lower() == "equirectangular"
    if declares_sphere and isinstance(lens, Equirectangular | None):
        lens = _declared_lens(frame, lens or Equirectangular()) or lens
    if lens is None and width < LEAST_STRIP_ASPECT * height:
        raise InputError(
            f"{frame.name} is {width} × {height}, too tall to be sure that it is a panorama: it "
            "may be a raw mirror ring, or a forward camera's frame. Say what it is with lens: "
            '"strip", "equirectangular", "dual-fisheye", a calibrated MirrorRing, or a rig profile.'
        )
    lens = lens or Strip()
    return lens if elevation_deg is None else replace(lens, elevation_deg=elevation_deg)


def _declared_lens(frame: Frame, given: Equirectangular) -> Equirectangular | None:
    """The lens in a sphere's tags, with what the user has set kept. None if they are stale."""

    def number(name: str, default: float) -> float:
        try:
            return float(frame.sphere_tags.get(name, default))
        except ValueError:
            raise InputError(f"{frame.name}: its tag {name} is not a number.") from None

    rows, columns = frame.pixels.shape
    width = number("CroppedAreaImageWidthPixels", columns)
    height = number("CroppedAreaImageHeightPixels", width / 2)
    full_width = number("FullPanoWidthPixels", width)
    full_height = number("FullPanoHeightPixels", max(full_width / 2, height))
    if min(width, height, full_height) <= 0:
        raise InputError(f"{frame.name}: the sizes in its tags are not all positive.")
    if width < full_width * (1 - _ROUNDING):
        raise InputError(f"{frame.name} spans {360 * width / full_width:.0f}°, not the full 360°.")
    if abs(rows * width / columns - height) > _ROUNDING * full_height:
        return None  # an editor has cropped the picture, and left its metadata as it was

    top_deg = 90 - 180 * number("CroppedAreaTopPixels", 0) / full_height
    bottom_deg = max(top_deg - 180 * height / full_height, -90)
    top_deg, bottom_deg = given.frame_elevation_deg or (top_deg, bottom_deg)
    band_deg = given.elevation_deg
    if band_deg == Equirectangular().elevation_deg:
        band_deg = min(band_deg[0], top_deg), max(band_deg[1], bottom_deg)
    return replace(
        given,
        elevation_deg=band_deg,
        frame_elevation_deg=(top_deg, bottom_deg),
        pitch_deg=number("PosePitchDegrees", 0) if given.pitch_deg is None else given.pitch_deg,
        roll_deg=number("PoseRollDegrees", 0) if given.roll_deg is None else given.roll_deg,
    )


def _fitting(lens: Lens, frames: Iterator[Frame]) -> Iterator[Frame]:
    """The same frames, unless the lens fits none of the first few."""
    complaints = []
    for frame in islice(frames, _FRAMES_TRIED):
        yield frame
        try:
            lens.check_fits(filled(frame.pixels))
            break
        except InputError as error:
            complaints.append(f"{frame.name}: {error}")
    else:
        raise InputError(complaints[0])
    yield from frames


def _default_columns(source: Source, lens: Lens, shape: Shape) -> int:
    """The natural width, or for a long source the widest that fits comfortably in memory."""
    width = shape[1]
    small_strips = isinstance(lens, Strip) and source.path.is_dir() and width <= _WIDEST_STRIP
    if source.saved_by_labkit or small_strips:
        return width
    natural = min(width, _WIDEST_STRIP) if isinstance(lens, Strip) else DEFAULT_COLUMNS
    for columns in [natural, *(each for each in _NARROWER_COLUMNS if each < natural)]:
        if source.bytes_for(lens.rows(shape, columns), columns) <= _COMFORTABLE_BYTES:
            break
    if columns < natural:
        warn(source.path, f"it is long, so it is read at {columns} columns. Pass columns for more.")
    return columns


def _room_for(source: Source, rows: int, columns: int) -> Image:
    if (size := source.bytes_for(rows, columns)) > MAX_BYTES:
        raise InputError(
            f"{source.path}: {source.count:,} views of {columns} × {rows} need {size / 1e9:.1f} "
            f"GB, over the limit of {MAX_BYTES / 1e9:g} GB. Pass fewer columns."
        )
    return np.empty((source.count, rows, columns), dtype=np.float32)

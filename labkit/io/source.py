"""What every reader produces, and how its frames become panoramas."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from labkit.errors import FileError, InputError
from labkit.geometry import Floats, Ints
from labkit.io.images import Frame
from labkit.io.photo_sphere import declared_lens
from labkit.optics import Equirectangular, Lens, Strip
from labkit.optics.lenses import DEFAULT_COLUMNS
from labkit.optics.seams import ends_meet, is_stereo_pair
from labkit.panorama import Image, Shape
from labkit.progress import track

MAX_VIEWS = 200_000
MAX_BYTES = 4e9  # of panoramas in memory
LEAST_STRIP_ASPECT = 2.5  # whole spheres are 2:1, and raw frames are squarer still
_COMFORTABLE_BYTES = 6e8  # what a small laptop can spare
_WIDEST_STRIP = 720
_NARROWER_COLUMNS = (360, 240, 180, 120, 90, 60)
_BYTES_PER_PIXEL = 4
_FRAMES_TRIED = 5  # a lens must fit one of the first few frames: any one may be spoilt
_GOPRO_MAX_SHAPES = ((1344, 4096), (736, 2272))  # of a track of its .360 video, at 5.6K and 3K


@dataclass(frozen=True)
class Source:
    """Grey frames that have not been read yet, and what is known about them."""

    path: Path
    frames: Iterator[Frame]
    count: int  # no fewer than there are frames: a video's true number shows only in decoding
    poses_at: Callable[[Floats], Floats] | None = None  # from the frames' own times to their poses
    modules: Ints | None = None
    times_s: Floats | None = None  # from a table, which outranks the frames' own times
    elevation_deg: tuple[float, float] | None = None
    lens_for: Callable[[Shape], Lens | None] | None = None  # from a frame's shape to its lens
    saved_by_labkit: bool = False  # and so never resampled unasked
    poses_are_labkits: bool = False  # and so need no check
    fixed_camera_route: bool = False
    in_order_of_name: bool = False

    def __post_init__(self) -> None:
        check_view_count(self.path, self.count)


def check_view_count(path: Path, count: int) -> None:
    """Refuse a source of more than `MAX_VIEWS` views."""
    if count > MAX_VIEWS:
        raise InputError(f"{path} has {count:,} views, over the limit of {MAX_VIEWS:,}. Split it.")


def read_views(
    source: Source,
    lens: Lens | None,
    columns: int | None,
    elevation_deg: tuple[float, float] | None,
) -> tuple[Image, Floats, tuple[float, float] | None]:
    """The panoramas, the frames' own times, and the elevation span if it is known.

    Each frame is unwrapped as it is read, so that only the panoramas are ever held.
    """
    first = next(source.frames, None)
    if first is None:
        raise FileError(f"{source.path} holds no readable frame. It may be truncated.")
    if first.shape in _GOPRO_MAX_SHAPES:
        raise InputError(
            f"{first.name} is three of the six cube faces that a GoPro Max records. Export it from "
            "GoPro Player as an equirectangular MP4."
        )
    if lens is None and source.lens_for is not None:
        lens = source.lens_for(first.shape)
    first_lens = _lens_of(first, lens, elevation_deg)
    columns = columns or _default_columns(source, first_lens, first.shape)
    panoramas = _room_for(source, first_lens.rows(first.shape, columns), columns)
    times_s: list[float] = []
    frames = _fitting(first_lens, chain([first], source.frames))
    for frame in track(frames, "Reading", source.count):
        frame_lens = _lens_of(frame, lens, elevation_deg)
        _check_alike(frame, frame_lens, first, first_lens)
        panoramas[len(times_s)] = frame_lens.unwrap(frame.pixels, columns)
        times_s.append(frame.time_s)

    panoramas = panoramas[: len(times_s)]
    assumed_strips = lens is None and isinstance(first_lens, Strip)
    if assumed_strips and (not ends_meet(panoramas) or all(map(is_stereo_pair, panoramas))):
        raise InputError(
            f"{source.path}: the ends of its frames do not meet, or their halves are alike. A "
            "forward camera's frames, cube faces and stereo pairs cannot be used. If these do go "
            'once all the way round, pass lens="strip".'
        )
    return panoramas, np.array(times_s), first_lens.elevation_deg or source.elevation_deg


def _lens_of(frame: Frame, given: Lens | None, elevation_deg: tuple[float, float] | None) -> Lens:
    """The given lens, completed by the frame's tags. With neither, a wide frame is a strip."""
    lens = given
    if given is None or isinstance(given, Equirectangular):
        lens = declared_lens(frame, given or Equirectangular()) or given
    height, width = frame.shape
    if lens is None and width < LEAST_STRIP_ASPECT * height:
        raise InputError(
            f"{frame.name} is {width} × {height}, too tall to be sure that it is a panorama: it "
            "may be a raw mirror ring, or a forward camera's frame. Say what it is with lens: "
            '"strip", "equirectangular", "dual-fisheye", a calibrated MirrorRing, or a rig profile.'
        )
    lens = lens or Strip()
    return lens if elevation_deg is None else replace(lens, elevation_deg=elevation_deg)


def _fitting(lens: Lens, frames: Iterator[Frame]) -> Iterator[Frame]:
    """The same frames, unless the lens fits none of the first few."""
    complaints = []
    for frame in islice(frames, _FRAMES_TRIED):
        yield frame
        try:
            lens.check_fits(frame.pixels)
        except InputError as error:
            complaints.append(f"{frame.name}: {error}")
        else:
            yield from frames
            return
    raise InputError(complaints[0])


def _check_alike(frame: Frame, lens: Lens, first: Frame, first_lens: Lens) -> None:
    if frame.shape != first.shape:
        raise InputError(
            f"{frame.name} is {frame.shape[1]} × {frame.shape[0]}, but {first.name} is "
            f"{first.shape[1]} × {first.shape[0]}. Mixed sizes suggest mixed cameras; keep one "
            "size."
        )
    if type(lens) is not type(first_lens) or lens.elevation_deg != first_lens.elevation_deg:
        raise InputError(
            f"{frame.name} does not declare the same part of the sphere as {first.name}. Keep one "
            "kind of image, or pass lens and elevation_deg."
        )


def _default_columns(source: Source, lens: Lens, shape: Shape) -> int:
    """The natural width, or for a long source the widest that fits comfortably in memory."""
    width = shape[1]
    small_strips = isinstance(lens, Strip) and source.path.is_dir() and width <= _WIDEST_STRIP
    if source.saved_by_labkit or small_strips:
        return width
    natural = min(width, _WIDEST_STRIP) if isinstance(lens, Strip) else DEFAULT_COLUMNS
    for columns in [natural, *(each for each in _NARROWER_COLUMNS if each < natural)]:
        pixels = source.count * lens.rows(shape, columns) * columns
        if pixels * _BYTES_PER_PIXEL <= _COMFORTABLE_BYTES:
            break
    if columns < natural:
        warnings.warn(
            f"{source.path} is long, so it is read at {columns} columns. Pass columns for more.",
            stacklevel=4,
        )
    return columns


def _room_for(source: Source, rows: int, columns: int) -> Image:
    size = source.count * rows * columns * _BYTES_PER_PIXEL
    if size > MAX_BYTES:
        raise InputError(
            f"{source.path}: {source.count:,} views of {columns} × {rows} need {size / 1e9:.1f} "
            f"GB, over the limit of {MAX_BYTES / 1e9:g} GB. Pass fewer columns."
        )
    return np.empty((source.count, rows, columns), dtype=np.float32)

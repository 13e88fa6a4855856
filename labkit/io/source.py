"""What every reader produces, and how its frames become panoramas."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from labkit.errors import FileError, InputError
from labkit.geometry import Floats, Ints
from labkit.optics import Lens, Strip
from labkit.panorama import Image, Shape
from labkit.progress import track

MAX_VIEWS = 200_000
_MAX_BYTES = 4e9
_COMFORTABLE_BYTES = 6e8
_WIDEST_STRIP = 720
_LEAST_STRIP_ASPECT = 2.5

Frames = Iterator[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Source:
    """Named grey frames, not yet read, and a pose for each.

    lens: what the source itself says about its camera, given the shape of a frame.
    """

    path: Path
    frames: Frames
    poses: Floats
    modules: Ints | None = None
    lens: Callable[[Shape], Lens] | None = None
    exact: bool = False  # saved by labkit, so never resampled unasked
    fixed_camera_route: bool = False


def check_view_count(path: Path, count: int) -> None:
    if count > MAX_VIEWS:
        raise InputError(f"{path} has {count:,} views, over the limit of {MAX_VIEWS:,}. Split it.")


def read_panoramas(source: Source, lens: Lens | None, columns: int | None) -> Image:
    """Reduce each frame as it is read, so that only the panoramas are ever held."""
    count = len(source.poses)
    first = next(source.frames, None)
    if first is None:
        raise FileError(f"{source.path} holds no readable frame. It may be truncated.")
    first_name, shape = first[0], (first[1].shape[0], first[1].shape[1])
    lens = lens or (source.lens or _strip_if_plain(first_name))(shape)
    columns = columns or _columns(source, lens, shape)
    if 4 * count * lens.rows(shape, columns) * columns > _MAX_BYTES:
        raise InputError(f"{source.path} needs over {_MAX_BYTES / 1e9:g} GB. Pass fewer columns.")
    panoramas = np.empty((count, lens.rows(shape, columns), columns), dtype=np.float32)
    done = 0
    for name, frame in track(chain([first], source.frames), "Reading", count):
        if frame.shape != shape:
            raise InputError(
                f"{name} is {frame.shape[1]} × {frame.shape[0]}, but {first_name} is "
                f"{shape[1]} × {shape[0]}. Mixed sizes suggest mixed cameras; keep one size."
            )
        panoramas[done] = lens.unwrap(frame, columns)
        done += 1
    if done < count:
        raise FileError(f"{source.path} is truncated: only {done} of {count} frames can be read.")
    return panoramas


def _strip_if_plain(name: str) -> Callable[[Shape], Lens]:
    def lens(shape: Shape) -> Lens:
        if shape[1] < _LEAST_STRIP_ASPECT * shape[0]:
            raise InputError(
                f"{name} is {shape[1]} × {shape[0]}, too tall to be sure that it is a panorama: it "
                'may be a raw mirror ring. Say which with lens: "strip", "equirectangular", '
                '"dual-fisheye", a calibrated MirrorRing, or a rig profile.'
            )
        return Strip()

    return lens


def _columns(source: Source, lens: Lens, shape: Shape) -> int:
    if source.exact:
        return shape[1]
    natural = min(shape[1], _WIDEST_STRIP) if isinstance(lens, Strip) else 360
    if isinstance(lens, Strip) and source.path.is_dir() and shape[1] <= _WIDEST_STRIP:
        return natural
    for columns in (natural, *(each for each in (360, 240, 180, 120, 90, 60) if each < natural)):
        if 4 * len(source.poses) * lens.rows(shape, columns) * columns <= _COMFORTABLE_BYTES:
            break
    if columns < min(natural, 360):
        message = (
            f"{source.path} is long, so it is read at {columns} columns. Pass columns for more."
        )
        warnings.warn(message, stacklevel=4)
    return columns

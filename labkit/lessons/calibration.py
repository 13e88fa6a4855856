"""The computation behind the calibration panel."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import FileError
from labkit.io.files import as_path
from labkit.io.loading import open_source
from labkit.io.profile import load_lens, read_profile
from labkit.optics import Lens, MirrorRing
from labkit.panorama import Image, as_panorama


@runtime_checkable
class HasRawFrames(Protocol):
    """A rig or a camera that can show what it sees before unwrapping."""

    def frame(self) -> np.ndarray: ...


RawFrame = ArrayLike | str | Path | HasRawFrames


def raw_frame(source: RawFrame, name: str) -> Image:
    """A grey frame: as given, from a rig, or the first that `load_recording` would read."""
    if isinstance(source, HasRawFrames):
        return as_panorama(source.frame(), name)
    if not isinstance(source, str | Path):
        return as_panorama(source, name)
    for frame in open_source(source).frames:
        return as_panorama(frame.pixels, name)
    raise FileError(f"{source} holds no readable frame.")


def saved_lens(profile: str | Path) -> Lens | None:
    """The lens in a profile, or None if there is no such file or it has no [lens] yet."""
    path = as_path(profile)
    return load_lens(path) if path.exists() and read_profile(path).get("lens") else None


def calibrate(frame: Image, x_px: float, y_px: float, **ring: Any) -> tuple[MirrorRing, Image]:
    """The ring with this centre and these other fields, and the panorama that it makes."""
    lens = MirrorRing(frame_px=(frame.shape[1], frame.shape[0]), centre_px=(x_px, y_px), **ring)
    return lens, lens.unwrap(frame)

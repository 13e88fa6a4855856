"""What every lens does, and the lens of a frame that is a panorama already.

To unwrap a frame is to average it over the patch that each pixel of the panorama covers. The frame
is first shrunk until a patch is a few pixels across. Each patch is then sampled at least once a
pixel, with bilinear weights, so no pixel of it is missed. The weights form a sparse matrix, which
is worked out once for a whole video.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

from labkit.errors import check_count, check_range
from labkit.geometry import Floats
from labkit.panorama import Image, Shape, as_elevation_span, as_panorama, turned_views

DEFAULT_COLUMNS = 360  # a degree a pixel
MIN_COLUMNS, MAX_COLUMNS = 4, 4000
_PATCH_PX = 4  # the longer side of a patch after shrinking: smaller blurs, and larger is slower
_PROBES = 32  # patches measured along each side of the panorama
_NUDGE = 1e-3  # of a patch: so small a step seldom crosses a seam


@dataclass(frozen=True, kw_only=True)
class Lens:
    """The base of every kind of panoramic camera. A new kind defines `place`.

    Parameters
    ----------
    forward_deg : float
        Where forward lies, anticlockwise from the frame's own centre or top.
    mirrored : bool
        Whether the frame has left and right swapped.
    elevation_deg : (float, float), optional
        How far above the horizon the panorama's top and bottom edges look. None if unknown.
    """

    forward_deg: float = 0.0
    mirrored: bool = False
    elevation_deg: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_range("forward_deg", self.forward_deg, -360, 360)
        if self.elevation_deg is not None:
            object.__setattr__(self, "elevation_deg", as_elevation_span(self.elevation_deg))

    def unwrap(self, frame: ArrayLike, columns: int = DEFAULT_COLUMNS) -> Image:
        """The panorama in a frame. Each pixel is the mean of the patch that it covers.

        Parameters
        ----------
        frame : array of shape (height, width)
            Greys in [0, 1], or in 8 or 16 bits.
        columns : int
            The width of the panorama, from 4 to 4000.

        Returns
        -------
        array of shape (rows, columns)
            Greys in [0, 1], with forward at the centre and the robot's left on the left.
        """
        check_count("columns", columns, MIN_COLUMNS, MAX_COLUMNS)
        if isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.ndim == 2:
            pixels, white = frame, 255  # scaling the panorama is cheaper than scaling the frame
        else:
            pixels, white = as_panorama(frame, "frame"), 1
        shrink, weights = _sampling(self, pixels.shape, columns)
        if shrink > 1:
            pixels = np.asarray(PIL.Image.fromarray(pixels).reduce(shrink))
        panorama = (weights @ pixels.ravel()).reshape(-1, columns) / np.float32(white)
        return np.asarray(panorama.clip(0, 1))

    def rows(self, frame_shape: Shape, columns: int) -> int:
        """The height of a panorama `columns` wide, from frames of (height, width) `frame_shape`."""
        return max(round(columns / 4), 1)

    def place(self, frame_shape: Shape, down: Floats, left_deg: Floats) -> tuple[Floats, Floats]:
        """Where directions land in the frame.

        Parameters
        ----------
        frame_shape : (int, int)
            The frame's height and width.
        down : array
            How far down the panorama: 0 at its top edge and 1 at its bottom edge.
        left_deg : array
            Azimuths, anticlockwise from the frame's own centre or top. Broadcast with `down`.

        Returns
        -------
        y, x : arrays
            Distances from the frame's top left corner, in pixels.
        """
        raise NotImplementedError

    def check_fits(self, frame: ArrayLike) -> None:
        """Raise `InputError` if a grey `frame` plainly did not come through this lens."""


@dataclass(frozen=True, kw_only=True)
class Strip(Lens):
    """A frame that is a panorama already, 360° wide. It keeps its proportions.

    Parameters
    ----------
    forward_deg, mirrored, elevation_deg
        As for `Lens`.
    """

    def rows(self, frame_shape: Shape, columns: int) -> int:
        """The height that keeps the frame's proportions at a width of `columns`."""
        return max(round(frame_shape[0] * columns / frame_shape[1]), 1)

    def unwrap(self, frame: ArrayLike, columns: int = DEFAULT_COLUMNS) -> Image:
        """The frame, turned to face forward and resampled. See `Lens.unwrap`."""
        image = as_panorama(frame, "frame")
        shape = self.rows(image.shape, columns), columns
        if shape != image.shape or self.forward_deg:
            image = turned_views(image, [self.forward_deg], shape)[0]
        return image[:, ::-1] if self.mirrored else image


@lru_cache(maxsize=4)
def _sampling(lens: Lens, frame_shape: Shape, columns: int) -> tuple[int, Any]:
    """How many times to shrink a frame, and the weights of its pixels in each of the panorama's."""
    from scipy.sparse import csr_array

    def landing(down: Floats, across: Floats) -> Floats:
        """y and x in the frame, of points that are each from 0 to 1 in the panorama."""
        left_deg = 360 * across - 180 if lens.mirrored else 180 - 360 * across
        y, x = lens.place(frame_shape, down, lens.forward_deg + left_deg)
        return np.array(np.broadcast_arrays(y, x))

    # How high and wide are the largest patches, in the frame's pixels? A quantile tells, because a
    # probe that does cross a seam jumps across the frame.
    rows = lens.rows(frame_shape, columns)
    down, across = np.meshgrid(_midpoints(_PROBES), _midpoints(_PROBES))
    nudged = landing(down + _NUDGE / rows, across), landing(down, across + _NUDGE / columns)
    moves_px = [np.hypot(*(each - landing(down, across))) for each in nudged]
    patch_px = [np.quantile(each, 0.95) / _NUDGE for each in moves_px]
    shrink = max(1, int(min(max(patch_px) / _PATCH_PX, min(patch_px))))
    samples_down, samples_across = (max(1, math.ceil(side / shrink)) for side in patch_px)
    height, width = (math.ceil(side / shrink) for side in frame_shape)

    # The axes are: row, column, sample down the patch, sample across it.
    downs = _midpoints(rows * samples_down).reshape(rows, 1, samples_down, 1)
    acrosses = _midpoints(columns * samples_across).reshape(1, columns, 1, samples_across)
    y, x = landing(downs, acrosses) / shrink
    pixels, shares = [], []
    corners = product(_two_nearest(y, height), _two_nearest(x, width))
    for (row, row_share), (column, column_share) in corners:
        pixels.append(row * width + column)
        shares.append(row_share * column_share / (samples_down * samples_across))

    indices, values = np.stack(pixels, axis=-1).ravel(), np.stack(shares, axis=-1).ravel()
    starts = np.arange(0, len(indices) + 1, len(indices) // (rows * columns), dtype=np.int32)
    return shrink, csr_array((values, indices, starts), shape=(rows * columns, height * width))


def _midpoints(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _two_nearest(position: Floats, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pixel on either side of each position, with its share. The frame's edge is repeated."""
    index = np.clip(position - 0.5, 0, size - 1).astype(np.float32)
    whole = np.floor(index)
    before, share_after = whole.astype(np.int32), index - whole
    return [(before, 1 - share_after), (np.minimum(before + 1, size - 1), share_after)]

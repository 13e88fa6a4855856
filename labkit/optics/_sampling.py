"""Averaging a frame over the patch that each pixel of a panorama covers.

The frame is first shrunk until a patch is a few pixels across. Each patch is then sampled at least
once a pixel, with bilinear weights, so no pixel of it is missed. The weights form a sparse matrix,
which is worked out once for a whole video.
"""

import math
from collections.abc import Callable

import numpy as np
import PIL.Image

from labkit.geometry import Floats
from labkit.panorama import Image, Shape

# From (down, across) in the panorama, each from 0 to 1, to (y, x) from the frame's corner.
Mapping = Callable[[Floats, Floats], tuple[Floats, Floats]]
# From a frame of uint8 or float32 to its panorama, on the same scale of greys.
Sampler = Callable[[np.ndarray], Image]

_PATCH_PX = 4  # the longer side of a patch after shrinking: smaller blurs, and larger is slower
_PROBES = 32  # patches measured along each side of the panorama
_NUDGE = 1e-3  # of a patch: so small a step seldom crosses a seam


def make_sampler(mapping: Mapping, frame_shape: Shape, shape: Shape) -> Sampler:
    """The sampler that follows `mapping`, to make panoramas of `shape` from frames of one size."""
    from scipy.sparse import csr_array

    rows, columns = shape
    patch_px = _patch_px(mapping, shape)
    shrink = max(1, int(min(max(patch_px) / _PATCH_PX, min(patch_px))))
    samples_down, samples_across = (max(1, math.ceil(side / shrink)) for side in patch_px)
    height, width = (math.ceil(side / shrink) for side in frame_shape)

    # The axes are: row, column, sample down the patch, sample across it.
    down = _midpoints(rows * samples_down).reshape(rows, 1, samples_down, 1)
    across = _midpoints(columns * samples_across).reshape(1, columns, 1, samples_across)
    y, x = np.broadcast_arrays(*mapping(down, across))
    pixels, shares = [], []
    nearest_columns = _two_nearest(x / shrink, width)
    for row, row_share in _two_nearest(y / shrink, height):
        for column, column_share in nearest_columns:
            pixels.append(row * width + column)
            shares.append(row_share * column_share / (samples_down * samples_across))

    indices, values = np.stack(pixels, axis=-1).ravel(), np.stack(shares, axis=-1).ravel()
    starts = np.arange(0, len(indices) + 1, len(indices) // (rows * columns), dtype=np.int32)
    weights = csr_array((values, indices, starts), shape=(rows * columns, height * width))

    def sample(frame: np.ndarray) -> Image:
        if shrink > 1:
            frame = np.asarray(PIL.Image.fromarray(frame).reduce(shrink))
        return np.asarray(weights @ frame.ravel()).reshape(shape)

    return sample


def _midpoints(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _patch_px(mapping: Mapping, shape: Shape) -> tuple[float, float]:
    """The height and width, in the frame's pixels, of the largest patches."""
    down, across = np.meshgrid(_midpoints(_PROBES), _midpoints(_PROBES))
    y, x = mapping(down, across)

    def stretch(moved_y: Floats, moved_x: Floats) -> float:
        # A quantile, because a probe that does cross a seam jumps across the frame.
        return float(np.quantile(np.hypot(moved_y - y, moved_x - x), 0.95)) / _NUDGE

    height_px = stretch(*mapping(down + _NUDGE / shape[0], across))
    width_px = stretch(*mapping(down, across + _NUDGE / shape[1]))
    return height_px, width_px


def _two_nearest(position: Floats, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pixel on either side of each position, with its share. The frame's edge is repeated."""
    index = np.clip(position - 0.5, 0, size - 1).astype(np.float32)
    whole = np.floor(index)
    before, share_after = whole.astype(np.int32), index - whole
    return [(before, 1 - share_after), (np.minimum(before + 1, size - 1), share_after)]

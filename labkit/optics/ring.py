"""The catadioptric camera, which looks into a curved mirror and sees the world as a ring.

One frame shows where the ring lies, and a second, after a left turn, which way round it is.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_range
from labkit.geometry import Floats, Ints
from labkit.optics.lenses import Lens
from labkit.panorama import Image, Shape, as_panorama, filled, resize, turn_between

_WORKING_PX = 480  # the search runs on a frame shrunk to this size
_SMALLEST_PX, _LEAST_CONTRAST = 16, 0.05
_LEAST_TURN_DEG = 10  # nearer than this to no turn, or to a half turn, left and right look alike
# The rest were chosen on simulated rings and one real one. Lengths are in working pixels.
_EDGE_BLUR_PX, _VOTE_BLUR_PX = 1.5, 2
_EDGE_QUANTILE = 0.93  # only the strongest edges vote for the centre
_WIDEST_RING = 0.75  # the largest radius, as a share of the frame's shorter side
_THIN_LINE_PX, _JAGGED_RIM_PX = 9, 15  # widths of the median filters that remove these
_BUSY_SHARE = 0.3  # of the greatest detail: radii with more belong to the ring
_RIM_SLACK = 0.1  # of the busy stretch: how far inside it a rim may lie


@dataclass(frozen=True, kw_only=True)
class MirrorRing(Lens):
    """The ring seen in a curved mirror, or by one upward fisheye.

    Rows are evenly spaced in radius. Where the frame cuts the ring off, its edge is repeated.

    Parameters
    ----------
    frame_px : (int, int)
        The width and height of the frames. A frame of another size is refused.
    centre_px : (float, float)
        The column and row of the ring's centre.
    inner_px, outer_px : float
        The radii between which the world is seen.
    sky_inside : bool
        Whether the ring's inner edge is the top of the panorama.
    forward_deg, mirrored, elevation_deg
        As for `Lens`.
    """

    frame_px: tuple[int, int]
    centre_px: tuple[float, float]
    inner_px: float
    outer_px: float
    sky_inside: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for centre, size in zip(self.centre_px, self.frame_px, strict=True):
            check_range("Each of centre_px", centre, 0, size)
        check_range("inner_px", self.inner_px, 0)
        check_range("outer_px", self.outer_px, self.inner_px + 1, 2 * max(self.frame_px))
        object.__setattr__(self, "frame_px", tuple(self.frame_px))
        object.__setattr__(self, "centre_px", tuple(self.centre_px))

    def place(self, frame_shape: Shape, down: Floats, left_deg: Floats) -> tuple[Floats, Floats]:
        """Azimuth is the angle round the ring, and elevation the radius. See `Lens.place`."""
        if frame_shape[::-1] != self.frame_px:
            raise InputError(
                f"The ring was calibrated on frames of {self.frame_px}, but this one is "
                f"{frame_shape[::-1]}. Set the camera to that size, or calibrate again."
            )
        radius = np.interp(down, (0, 1), self._top_and_bottom_px)
        x, y = np.add(self.centre_px, 0.5)  # from a pixel's number to its middle
        return y - radius * np.cos(np.radians(left_deg)), x - radius * np.sin(np.radians(left_deg))

    def wrap(self, panorama: ArrayLike) -> Image:
        """The inverse of `unwrap`: the raw frame that this camera would see.

        Parameters
        ----------
        panorama : array of shape (rows, columns)

        Returns
        -------
        array of shape (height, width)
            Greys in [0, 1], black outside the ring.
        """
        image = as_panorama(panorama)
        pixels_then_black = np.append(image, np.float32(0))
        return pixels_then_black.take(_pixel_seen(self, image.shape))

    @property
    def _top_and_bottom_px(self) -> tuple[float, float]:
        return (self.inner_px, self.outer_px) if self.sky_inside else (self.outer_px, self.inner_px)


@lru_cache(maxsize=4)
def _pixel_seen(ring: MirrorRing, shape: Shape) -> Ints:
    """For each pixel of the frame, its flat index in a panorama of `shape`; -1 off the ring."""
    rows, columns = shape
    y, x = np.indices(ring.frame_px[::-1])
    left, up = ring.centre_px[0] - x, ring.centre_px[1] - y
    left_deg = np.degrees(np.arctan2(left, up)) - ring.forward_deg
    if ring.mirrored:
        left_deg = -left_deg
    top, bottom = ring._top_and_bottom_px
    row = np.floor((np.hypot(left, up) - top) / (bottom - top) * rows).astype(int)
    column = np.floor((180 - left_deg) / 360 * columns).astype(int) % columns
    return np.where((row >= 0) & (row < rows), row * columns + column, -1)


def find_ring(frame: ArrayLike) -> MirrorRing:
    """Find the centre and the radii of a mirror's ring.

    Parameters
    ----------
    frame : array of shape (height, width)
        A raw grey frame.

    Returns
    -------
    MirrorRing
        One frame cannot show handedness or forward, so those are left at their defaults.
    """
    image = filled(as_panorama(frame, "frame"))
    height, width = image.shape
    scale = max(max(height, width) / _WORKING_PX, 1)
    small = resize(image, (round(height / scale), round(width / scale)))
    if min(small.shape) < _SMALLEST_PX or np.ptp(small) < _LEAST_CONTRAST:
        raise InputError("frame is blank or tiny, so no ring shows. Check the lens cap and light.")
    centre = _centre(small)
    inner, outer = _radii(small, centre)
    y, x = ((centre + 0.5) * scale - 0.5).round(1).tolist()
    return MirrorRing(
        frame_px=(width, height),
        centre_px=(x, y),
        inner_px=round(inner * scale),
        outer_px=round(outer * scale),
    )


def settle_handedness(
    ring: MirrorRing, before: ArrayLike, after_left_turn: ArrayLike
) -> MirrorRing:
    """Find out whether a ring swaps left and right.

    Parameters
    ----------
    ring : MirrorRing
        The ring, such as `find_ring` gives.
    before, after_left_turn : arrays of shape (height, width)
        Two raw grey frames, between which the camera turned left by 20° to 160°.

    Returns
    -------
    MirrorRing
        The same ring, with `mirrored` set so that the turn comes out as a left turn.
    """
    left_deg = turn_between(ring.unwrap(before), ring.unwrap(after_left_turn))
    if not _LEAST_TURN_DEG <= abs(left_deg) <= 180 - _LEAST_TURN_DEG:
        raise InputError(
            f"The frames are {abs(left_deg):.0f}° apart, which settles nothing. Turn the camera "
            "left by about a quarter turn between them."
        )
    return ring if left_deg > 0 else replace(ring, mirrored=not ring.mirrored)


def _centre(image: Image) -> Floats:
    """A circle's edges all point at its centre, so each edge votes along its own gradient."""
    from scipy.ndimage import gaussian_filter

    slopes = np.stack(np.gradient(gaussian_filter(image, _EDGE_BLUR_PX)), axis=-1)
    strength = np.linalg.norm(slopes, axis=-1)
    edges = strength > max(np.quantile(strength, _EDGE_QUANTILE), 1e-6)
    points, directions = np.argwhere(edges), slopes[edges] / strength[edges, None]
    votes = np.zeros(image.shape)
    for reach in range(-max(image.shape), max(image.shape)):
        reached = (points + reach * directions).round().astype(int)
        in_frame = ((reached >= 0) & (reached < image.shape)).all(axis=1)
        np.add.at(votes, tuple(reached[in_frame].T), 1)
    peak = gaussian_filter(votes, _VOTE_BLUR_PX).argmax()
    return np.array(np.unravel_index(peak, image.shape), dtype=np.float64)


def _radii(image: Image, centre: Floats) -> tuple[float, float]:
    """The ring is the stretch of radii with most detail, widened to the rim on either side."""
    from scipy.ndimage import label, mean, median, median_filter, sum_labels

    y, x = np.indices(image.shape) - centre[:, None, None]
    radius = np.hypot(y, x)
    rings = radius.round().astype(int)
    index = np.arange(min(rings.max(), round(_WIDEST_RING * min(image.shape))))
    down, right = np.gradient(image)
    # Detail is change along each circle, which the rims themselves do not have.
    detail = mean(np.abs(down * x - right * y) / np.maximum(radius, 1), rings, index)
    # A rim is a step in grey that goes all the way round. The median filter drops thin lines.
    rim = np.abs(np.gradient(median_filter(median(image, rings, index), _THIN_LINE_PX)))
    detail = median_filter(detail, _JAGGED_RIM_PX)
    runs, count = label(detail > _BUSY_SHARE * detail.max())
    busy = index[runs == 1 + sum_labels(detail, runs, np.arange(1, count + 1)).argmax()]
    slack = int(len(busy) * _RIM_SLACK)
    # The ramp favours the rim nearest the picture over the camera's own reflection within it.
    inner = rim[: busy[0] + slack + 1] * np.linspace(0, 1, busy[0] + slack + 1)
    outer = busy[-1] - slack + rim[busy[-1] - slack :].argmax()
    return float(inner.argmax()), float(max(outer, inner.argmax() + 2))

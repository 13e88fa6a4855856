"""Finding a mirror's ring in a frame, and which way round it is."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError
from labkit.geometry import Floats
from labkit.optics.lenses import MirrorRing
from labkit.panorama import Image, as_panorama, resize, turn_between

_WORKING_PX = 480


def find_ring(frame: ArrayLike) -> MirrorRing:
    """Centre and radii. One frame cannot show handedness or forward: those are left as defaults."""
    image = as_panorama(frame, "frame")
    height, width = image.shape
    scale = max(max(height, width) / _WORKING_PX, 1)
    small = resize(image, (round(height / scale), round(width / scale)))
    if min(small.shape) < 16 or np.ptp(small) < 0.05:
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
    """Set `mirrored` from two frames, between which the camera turned left by 20° to 160°."""
    left_deg = turn_between(ring.unwrap(before), ring.unwrap(after_left_turn))
    if not 10 <= abs(left_deg) <= 170:
        raise InputError(
            f"The frames are {abs(left_deg):.0f}° apart, which settles nothing. Turn the camera "
            "left by about a quarter turn between them."
        )
    return ring if left_deg > 0 else replace(ring, mirrored=not ring.mirrored)


def _centre(image: Image) -> Floats:
    """A circle's edges all point at its centre, so each edge votes along its own gradient."""
    from scipy.ndimage import gaussian_filter

    slopes = np.stack(np.gradient(gaussian_filter(image, 1.5)), axis=-1)
    strength = np.linalg.norm(slopes, axis=-1)
    edges = strength > max(np.quantile(strength, 0.93), 1e-6)
    points, directions = np.argwhere(edges), slopes[edges] / strength[edges, None]
    votes = np.zeros(image.shape)
    for reach in range(-max(image.shape), max(image.shape)):
        reached = (points + reach * directions).round().astype(int)
        np.add.at(
            votes, tuple(reached[((reached >= 0) & (reached < image.shape)).all(axis=1)].T), 1
        )
    peak = gaussian_filter(votes, 2).argmax()
    return np.array(np.unravel_index(peak, image.shape), dtype=np.float64)


def _radii(image: Image, centre: Floats) -> tuple[float, float]:
    """The ring is the stretch of radii with most detail, widened to the rim on either side."""
    from scipy.ndimage import label, mean, median, median_filter, sum_labels

    y, x = np.indices(image.shape) - centre[:, None, None]
    radius = np.hypot(y, x)
    rings = radius.round().astype(int)
    index = np.arange(min(rings.max(), round(0.75 * min(image.shape))))
    down, right = np.gradient(image)
    detail = mean(np.abs(down * x - right * y) / np.maximum(radius, 1), rings, index)
    # A rim is a step in grey that goes all the way round. The median filter drops thin lines.
    rim = np.abs(np.gradient(median_filter(median(image, rings, index), 9)))
    detail = median_filter(detail, 15)  # a jagged rim is not detail
    runs, count = label(detail > 0.3 * detail.max())
    busy = index[runs == 1 + sum_labels(detail, runs, np.arange(1, count + 1)).argmax()]
    slack = len(busy) // 10
    inner = rim[: busy[0] + slack + 1] * np.linspace(0, 1, busy[0] + slack + 1)
    outer = busy[-1] - slack + rim[busy[-1] - slack :].argmax()
    return float(inner.argmax()), float(max(outer, inner.argmax() + 2))

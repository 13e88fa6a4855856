"""Finding how far the camera leans, and undoing it.

A leaning camera sees the scene raised on one side and lowered on the other, along a sine wave. A
tilt is that wave's two amplitudes, in rows: how far the scene has sunk ahead, and on the left.
"""

from functools import cache

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.panorama import Image, Shape, azimuths_deg
from labkit.route.sector_memory import _kernels
from labkit.route.sector_memory.retina import Retina

_MOST_ROWS = 11  # about a third of the view's height, or 26° in a view that spans 75°
_COST_PER_ROW = 0.1  # in perfectly matched sectors: with nothing to go by, the camera is level


def find_tilt(retina: Retina, edges: Image, expected: Image) -> Floats:
    """The tilt (2,) that best lines up the level edges of a view with those `expected`."""
    seen, wanted = _profiles(retina, edges), _profiles(retina, expected)
    margin = np.zeros((retina.sectors, _MOST_ROWS))
    padded = np.hstack([margin, seen, margin])
    shifted = np.lib.stride_tricks.sliding_window_view(padded, retina.rows, axis=1)
    likeness = np.einsum("sdr,sr->sd", shifted, wanted)  # of each sector at each drop
    # Squaring lets a few sectors that match well outvote many that are hidden.
    votes = np.maximum(likeness, 0) ** 2
    tilts, costs, drops = _candidates(retina.sectors)
    scores = votes.take(drops).sum(axis=0) - costs
    return np.asarray(tilts[scores.argmax()])


def levelled(retina: Retina, image: Image, tilt: Floats) -> Image:
    """What a level camera would have seen. The rim is repeated where this one saw nothing."""
    if retina.elevation_deg is None:  # with no angles to go by, the columns only slide up and down
        pixels = np.indices(image.shape, dtype=np.float32)
        pixels[0] += tilt @ _wave(retina.columns)
        return _kernels.interpolate(image, pixels[0], pixels[1])

    from scipy.spatial.transform import Rotation  # slow to import

    # Find the row and the column at which the tilted camera sees each pixel of a level one.
    top, bottom = np.radians(retina.elevation_deg).tolist()
    per_row = (top - bottom) / retina.rows
    rotation = Rotation.from_rotvec(per_row * np.array([-tilt[1], tilt[0], 0])).as_matrix()
    rays = rotation.astype(np.float32) @ _rays(image.shape, retina.elevation_deg)
    forward, left, up = rays.reshape(3, *image.shape)
    rows = (top - np.arcsin(up.clip(-1, 1))) / per_row - 0.5
    columns = (0.5 - np.arctan2(left, forward) / (2 * np.pi)) * retina.columns - 0.5
    return _kernels.interpolate(image, rows, columns)


@cache
def _rays(shape: Shape, elevation_deg: tuple[float, float]) -> Floats:
    """Each pixel's direction, as forward, left and up: (3, pixels)."""
    centres_deg = np.linspace(*elevation_deg, 2 * shape[0] + 1)[1::2]
    around, up = np.meshgrid(np.radians(azimuths_deg(shape[1])), np.radians(centres_deg))
    rays = [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
    return np.array(rays, dtype=np.float32).reshape(3, -1)


def _profiles(retina: Retina, edges: Image) -> Floats:
    """Each sector's level edges from top to bottom, at a length of nearly one: (sectors, rows)."""
    profiles = np.einsum("rsc->sr", edges[1].reshape(retina.rows, retina.sectors, -1))
    profiles /= retina.sector_columns
    squares = (profiles**2).sum(axis=1, keepdims=True) + retina.faint**2 * retina.rows
    return np.asarray(profiles / np.sqrt(squares))


def _wave(count: int) -> Floats:
    """The cosine and the sine (2, count) of directions evenly spread round a panorama."""
    azimuths = np.radians(azimuths_deg(count))
    return np.array([np.cos(azimuths), np.sin(azimuths)])


@cache
def _candidates(sectors: int) -> tuple[Floats, Floats, Ints]:
    """The tilts to try, their costs, and which of the flattened votes each gets."""
    steps = np.arange(-_MOST_ROWS, _MOST_ROWS + 1.0)
    tilts = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    tilts = tilts[np.hypot(*tilts.T) <= _MOST_ROWS]
    drops = np.rint(tilts @ _wave(sectors)).astype(int) + _MOST_ROWS
    votes = drops + np.arange(sectors) * len(steps)
    return tilts, _COST_PER_ROW * np.hypot(*tilts.T), votes.T.copy()

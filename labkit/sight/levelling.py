"""Finding how far the camera leans, and undoing it.

A leaning camera sees the scene raised on one side and lowered on the other, along a sine wave. A
tilt is that wave's two amplitudes, in rows of a small view: how far the scene has sunk ahead, and
on the left.
"""

from functools import cache

import numpy as np

from labkit.geometry import Floats, Ints, unit_vectors
from labkit.panorama import Image, azimuths_deg, tilt
from labkit.sight import _kernels
from labkit.sight.describing import SHAPE, TINY, edges, lengths

Span = tuple[float, float]

LEVEL = np.zeros(2)
_STRIPS = 24  # round the view; each votes for how far it has sunk
_MOST_ROWS = 11  # about a third of the view's height, or 26° in a view that spans 75°
_COST_PER_ROW = 0.1  # in perfectly matched strips: with nothing to go by, the camera is level
# In a view this narrow, a tilt only slides the columns up and down. That needs no true angles.
_THIN_SPAN: Span = (1.0, -1.0)


def find_tilt(view: Image, expected: Image, facing_deg: float) -> Floats:
    """The tilt (2,) that best lines up the level edges of a view with those of an `expected` one.

    The view faces `facing_deg` to the left of that.
    """
    turned = np.roll(expected, round(facing_deg / 360 * expected.shape[1]), axis=1)
    tilts, drops = _candidates(_STRIPS, _MOST_ROWS)
    votes = _kernels.votes_for_tilts(_profiles(view), _profiles(turned), drops)
    return np.asarray(tilts[(votes - _COST_PER_ROW * np.hypot(*tilts.T)).argmax()])


def in_degrees(tilt_rows: Floats, span: Span) -> tuple[float, float]:
    """The pitch and the roll that a tilt stands for."""
    pitch_deg, roll_deg = (tilt_rows * (span[0] - span[1]) / SHAPE[0]).tolist()
    return pitch_deg, roll_deg


def levelled(view: Image, tilt_rows: Floats, span: Span | None) -> Image:
    """What a level camera would have seen. The rim is repeated where this one saw nothing."""
    if not tilt_rows.any():
        return view
    span = span or _THIN_SPAN
    return tilt(view, span, *in_degrees(-tilt_rows, span))


def _profiles(view: Image) -> Floats:
    """Each strip's level edges from top to bottom, at a length of one: (strips, rows)."""
    strips = edges(view)[..., 1].reshape(len(view), _STRIPS, -1)
    profiles = np.ascontiguousarray((strips @ np.ones(strips.shape[2], np.float32)).T)
    profiles[:, 1:] += profiles[:, :-1]  # so that edges match a little out of place
    return np.asarray(profiles / (lengths(profiles)[:, None] + TINY))


@cache
def _candidates(strips: int, most_rows: int) -> tuple[Floats, Ints]:
    """The tilts (n, 2) to try, and by how many rows each makes each strip drop: (n, strips)."""
    steps = np.arange(-most_rows, most_rows + 1.0)
    tilts = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    tilts = tilts[np.hypot(*tilts.T) <= most_rows]
    return tilts, np.rint(tilts @ unit_vectors(azimuths_deg(strips)).T).astype(int)

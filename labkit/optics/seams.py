"""Whether a picture joins up where it should: at a strip's ends, and between two fisheyes.

The thresholds were chosen on real strips and spheres, on crops of them, and on a Theta S frame.
"""

from itertools import product

import numpy as np

from labkit.panorama import Image, filled, resize

_FRAMES_JUDGED = 50  # spread over the recording
_JUDGED_SHAPE = (32, 360)  # frames are shrunk to this, so that fine texture counts for little
_SEAM_STEPS = 1.5  # a real panorama's seam was seen to reach 1.2 times its largest other step
_GREY_LEVEL = 1 / 255
_BORDER_GREY = 0.03  # a column this near to black, or to white, in every frame is padding
_PAIR_SHAPE = (32, 32)  # so coarse that the two eyes of a stereo pair see the same
_PAIR_CORRELATION = 0.8  # stereo pairs mostly pass 0.9; the halves of real views reached 0.7

RIM_STEP_DEG = 0.5  # between the samples of a rim, both along it and across it
_DETAIL_DEG = (1.0, 8.0)  # finer than this is noise and parallax, and coarser is shading
_SLACK_DEG = 4  # how far the two rims may be out of line
_ARCS = 8
_LEAST_CONTRAST = 0.01
_LEAST_CORRELATION = 0.6
_SURE_CORRELATION = 0.85  # a level horizon alone can make the halves of any picture look alike
_MOST_STRAY_LIGHT = 0.01  # the share of the pixels outside the circles that may be lit


def ends_meet(strips: Image) -> bool:
    """Whether frames (views, rows, columns) close into a circle, as 360° panoramas do.

    A panorama's last and first columns are neighbours, so the step between them is like those
    between other neighbours. A forward camera's show unrelated things, and the step stands out.
    """
    shape = min(strips.shape[1], _JUDGED_SHAPE[0]), min(strips.shape[2], _JUDGED_SHAPE[1])
    judged = strips[:: max(len(strips) // _FRAMES_JUDGED, 1)]
    bands = _without_borders(np.array([filled(resize(strip, shape)) for strip in judged]))
    steps = np.abs(bands - np.roll(bands, 1, axis=2)).mean(axis=(0, 1))
    return bool(steps[0] <= _SEAM_STEPS * (steps[1:].max(initial=0) + _GREY_LEVEL))


def is_stereo_pair(frame: Image) -> bool:
    """Whether a frame shows one picture twice, one above the other or side by side."""
    small = filled(resize(frame, _PAIR_SHAPE))
    for axis in 0, 1:
        halves = np.array(np.split(small, 2, axis))
        # The sky, and upright things, are alike in the two halves of any picture.
        halves -= halves.mean(axis=1, keepdims=True)
        halves -= halves.mean(axis=2, keepdims=True)
        if halves.std() > _LEAST_CONTRAST and _correlation(*halves) > _PAIR_CORRELATION:
            return True
    return False


def rims_agree(front: Image, rear: Image, outside: Image) -> bool:
    """Whether two fisheyes show the same things in the band (across, along) that both see.

    Each arc of the band is judged alone, so that one strong edge cannot speak for the whole. An
    arc with nothing in it is no evidence either way. The rims must agree more closely if the
    pixels `outside` the circles are not dark, as they are round a real fisheye.
    """
    stray_light = np.mean(outside > front.mean() / 2) if outside.size else 0
    least = _LEAST_CORRELATION if stray_light < _MOST_STRAY_LIGHT else _SURE_CORRELATION
    front, rear = _detail(front), _detail(rear)
    slack = round(_SLACK_DEG / RIM_STEP_DEG)
    shifts = list(product(range(-slack, slack + 1, 2), repeat=2))  # across and along
    middle = slice(slack, -slack)
    correlations = []
    for arc in np.array_split(np.arange(front.shape[1]), _ARCS):
        seen = front[middle, arc]
        if max(seen.std(), rear[middle, arc].std()) < _LEAST_CONTRAST:
            continue
        moved = (np.roll(rear, shift, axis=(0, 1)) for shift in shifts)
        correlations.append(max(_correlation(seen, each[middle, arc]) for each in moved))
    return not correlations or bool(np.median(correlations) >= least)


def _without_borders(bands: Image) -> Image:
    """Black or white bars at both sides would make any picture's ends look alike."""
    black = bands.max(axis=(0, 1)) < _BORDER_GREY
    white = bands.min(axis=(0, 1)) > 1 - _BORDER_GREY
    picture = np.flatnonzero(~black & ~white)
    if len(picture) < 3 or picture[0] == 0 or picture[-1] == len(black) - 1:
        return bands
    return bands[:, :, picture[0] + 1 : picture[-1]]  # the outermost two are partly bar


def _detail(rim: Image) -> Image:
    from scipy.ndimage import gaussian_filter1d

    fine, coarse = (
        gaussian_filter1d(rim, width_deg / RIM_STEP_DEG, axis=1, mode="wrap")
        for width_deg in _DETAIL_DEG
    )
    return np.asarray(fine - coarse)


def _correlation(one: Image, other: Image) -> float:
    spread = one.std() * other.std()
    return float(np.mean((one - one.mean()) * (other - other.mean())) / spread) if spread else 0.0

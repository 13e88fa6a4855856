"""Notebook 10: compass readings, and a mirror camera's frames."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats, unit_vectors, wrap_deg
from labkit_course.exercises.exercise import Arguments, Exercise


def _from_compass(compass_deg: float) -> float:
    return wrap_deg(-wrap_deg(compass_deg - 90.0))


def _unwrap(
    frame: Floats,
    centre: tuple[float, float],
    radii: Floats,
    azimuths_deg: Floats,
    to_pixel: Callable[[Floats], Floats] = np.rint,
) -> Floats:
    up_and_left = np.multiply.outer(radii, unit_vectors(azimuths_deg))
    rows_and_columns = to_pixel(centre[::-1] - up_and_left).astype(int)
    return np.asarray(frame[rows_and_columns[..., 0], rows_and_columns[..., 1]])


def _draw_frame(rng: Generator) -> Arguments:
    centre = rng.uniform(8, 10), int(rng.integers(11, 14))  # the lesson's centre is whole
    return rng.random((22, 22)), centre, rng.uniform(2, 7, 2), rng.uniform(-180, 180, 5)


EXERCISES = [
    Exercise(
        "from_compass",
        _from_compass,
        lambda rng: (rng.uniform(0, 360),),
        "Subtract the reading from 90°, and wrap the result with (angle + 180) % 360 - 180.",
        {
            "Subtract the other way round: 90° minus the reading.": lambda c: -_from_compass(c),
            "A compass starts from north, which is 90° here.": lambda c: wrap_deg(-c),
            "A compass runs clockwise, so subtract its reading.": lambda c: wrap_deg(90 + c),
            "Wrap the result, so that it is not below -180°.": lambda c: 90 - c,
            "Wrap into -180° to 180°, and not into 0° to 360°.": lambda c: (90 - c) % 360,
        },
        examples=[(80,), (300,)],
    ),
    Exercise(
        "unwrap",
        _unwrap,
        _draw_frame,
        "Find x and y for every radius and azimuth, round them, and look up frame[y, x].",
        {
            "Rows come first: frame[y, x].": lambda frame, *a: _unwrap(frame.T, *a),
            "That is the mirror image. Left is toward smaller x.": (
                lambda f, c, radii, azimuths: _unwrap(f, c, radii, -azimuths)
            ),
            "In a picture y grows downward, so ahead is toward smaller y.": (
                lambda f, c, radii, azimuths: _unwrap(f, c, radii, 180 - azimuths)
            ),
            "np.cos and np.sin want radians.": (
                lambda f, c, radii, azimuths: _unwrap(f, c, radii, np.degrees(azimuths))
            ),
            "Round to the nearest pixel first. astype(int) alone rounds down.": (
                partial(_unwrap, to_pixel=np.floor)
            ),
        },
    ),
]

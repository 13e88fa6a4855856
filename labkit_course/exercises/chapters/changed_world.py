"""Notebook 11: edges, and the shifts of sectors."""

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats, Ints, unit_vectors
from labkit_course.exercises.exercise import Arguments, Exercise


def _steps(values: Floats) -> Floats:
    return np.diff(values, axis=1, append=values[:, :1])


def _at_unit_size(edges: Floats) -> Floats:
    return np.asarray(edges * np.sqrt(edges.size) / np.linalg.norm(edges))


def _log_edges(view: Floats) -> Floats:
    return _at_unit_size(_steps(np.log(view)))


def _sector_shifts(stored: Floats, seen: Floats, width: int, reach: int) -> Ints:
    found = []
    for start in range(0, stored.shape[1], width):
        columns = np.arange(start, start + width)
        misfits = {
            shift: np.linalg.norm(seen.take(columns - shift, 1, mode="wrap") - stored[:, columns])
            for shift in range(-reach, reach + 1)
        }
        found.append(min(misfits, key=misfits.__getitem__))
    return np.array(found)


def _draw_flow(rng: Generator) -> Arguments:
    """Each sector has moved by a shift of its own."""
    width, sectors, reach = rng.integers([5, 3, 2], [8, 5, 4]).tolist()
    seen = rng.random((3, width * sectors))
    shifts = rng.integers(-reach, reach, sectors, endpoint=True).repeat(width)
    stored = seen.take(np.arange(len(shifts)) - shifts, axis=1, mode="wrap")
    return stored + rng.normal(0, 0.05, seen.shape), seen, width, reach


def _fit_wave(directions_deg: Floats, shifts: Floats) -> Floats:
    table = np.insert(unit_vectors(directions_deg), 0, 1, axis=1)
    return np.asarray(np.linalg.solve(table.T @ table, table.T @ shifts))


def _draw_wave(rng: Generator) -> Arguments:
    """The directions are uneven, so that plain averages are not the best fit."""
    sectors = int(rng.integers(6, 12))
    return rng.uniform(-180, 180, sectors), rng.normal(rng.uniform(-9, 9), 4, sectors)


EXERCISES = [
    Exercise(
        "log_edges",
        _log_edges,
        lambda rng: (rng.uniform(0.05, 1, (rng.integers(2, 4), rng.integers(4, 8))),),
        "The right-hand neighbours are np.roll(logs, -1, axis=1). The root mean square is "
        "np.sqrt(np.mean(edges**2)).",
        {
            "Take logarithms first, or a shadow still weakens its edges.": (
                lambda view: _at_unit_size(_steps(view))
            ),
            "Divide by the root mean square, or gamma still matters.": lambda v: _steps(np.log(v)),
            "Subtract the pixel from its neighbour, not the other way.": lambda v: -_log_edges(v),
            "You took the left-hand neighbour. The right-hand one is a roll by -1.": (
                lambda view: -np.roll(_log_edges(view), 1, axis=1)
            ),
            "np.diff loses a column. The last column's neighbour is the first.": (
                lambda view: _at_unit_size(np.diff(np.log(view), axis=1))
            ),
        },
        examples=[(np.array([[0.2, 0.8, 0.8, 0.4]]),)],
    ),
    Exercise(
        "sector_shifts",
        _sector_shifts,
        _draw_flow,
        "For each shift, roll `seen`, and sum the squared differences within each sector. Return "
        "each sector's best shift.",
        {
            "The sign is wrong. Roll `seen` by +shift.": lambda *a: -_sector_shifts(*a),
            "Those are positions in the list of shifts. Look up the shifts themselves.": (
                lambda a, b, width, reach: _sector_shifts(a, b, width, reach) + reach
            ),
            "That is one shift for the whole view. Each sector needs its own.": (
                lambda a, b, width, reach: _sector_shifts(a, b, a.shape[1], reach)[0]
            ),
        },
    ),
    Exercise(
        "fit_wave",
        _fit_wave,
        _draw_wave,
        "The table has a row for each direction, and the columns 1, cosine and sine. "
        "np.linalg.lstsq returns several things, of which you want the first.",
        {
            "np.cos and np.sin want radians.": lambda d, shifts: _fit_wave(np.degrees(d), shifts),
            "b goes with the cosine, and c with the sine.": lambda *a: _fit_wave(*a)[[0, 2, 1]],
            "The constant a comes first.": lambda *a: _fit_wave(*a)[[1, 2, 0]],
            "The column of ones is missing, so there is no a.": (
                lambda d, shifts: np.linalg.lstsq(unit_vectors(d), shifts)[0]
            ),
        },
        examples=[(np.array([0, 90, 180, -90]), np.array([-14, -10, -6, -10]))],
    ),
]

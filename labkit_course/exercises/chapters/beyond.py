"""Notebooks 10 to 12, which go beyond the two papers: a real camera, a changed world, homing."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats, Ints, unit_vectors, wrap_deg
from labkit_course.exercises.exercise import Arguments, Chapter, Mistakes

YOUR_OWN = Chapter("10-your-own.ipynb")
CHANGED_WORLD = Chapter("11-changed-world.ipynb")
HOMING = Chapter("12-homing.ipynb")
CHAPTERS = YOUR_OWN, CHANGED_WORLD, HOMING


# Exercise: from_compass


def _from_compass(compass_deg: float) -> float:
    return wrap_deg(-wrap_deg(compass_deg - 90.0))


def _draw_reading(rng: Generator) -> Arguments:
    return (rng.uniform(0, 360),)


hint = "Subtract the reading from 90°, and wrap the result with (angle + 180) % 360 - 180."
mistakes: Mistakes = {
    "Subtract the other way round: 90° minus the reading.": lambda c: -_from_compass(c),
    "A compass starts from north, which is 90° here.": lambda c: wrap_deg(-c),
    "A compass runs clockwise, so subtract its reading.": lambda c: wrap_deg(90 + c),
    "Wrap the result, so that it is not below -180°.": lambda c: 90 - c,
    "Wrap into -180° to 180°, and not into 0° to 360°.": lambda c: (90 - c) % 360,
}
examples: list[Arguments] = [(80,), (300,)]
YOUR_OWN.add("from_compass", _from_compass, _draw_reading, hint, mistakes, examples)


# Exercise: unwrap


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


hint = "Find x and y for every radius and azimuth, round them, and look up frame[y, x]."
mistakes = {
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
}
YOUR_OWN.add("unwrap", _unwrap, _draw_frame, hint, mistakes)


# Exercise: log_edges


def _steps(values: Floats) -> Floats:
    return np.diff(values, axis=1, append=values[:, :1])


def _at_unit_size(edges: Floats) -> Floats:
    return np.asarray(edges * np.sqrt(edges.size) / np.linalg.norm(edges))


def _log_edges(view: Floats) -> Floats:
    return _at_unit_size(_steps(np.log(view)))


def _draw_view(rng: Generator) -> Arguments:
    """No pixel is black, as that has no logarithm."""
    return (rng.uniform(0.05, 1, (rng.integers(2, 4), rng.integers(4, 8))),)


hint = (
    "The right-hand neighbours are np.roll(logs, -1, axis=1). The root mean square is "
    "np.sqrt(np.mean(edges**2))."
)
mistakes = {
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
}
examples = [(np.array([[0.2, 0.8, 0.8, 0.4]]),)]
CHANGED_WORLD.add("log_edges", _log_edges, _draw_view, hint, mistakes, examples)


# Exercise: sector_shifts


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


hint = (
    "For each shift, roll `seen`, and sum the squared differences within each sector. Return "
    "each sector's best shift."
)
mistakes = {
    "The sign is wrong. Roll `seen` by +shift.": lambda *a: -_sector_shifts(*a),
    "Those are positions in the list of shifts. Look up the shifts themselves.": (
        lambda a, b, width, reach: _sector_shifts(a, b, width, reach) + reach
    ),
    "That is one shift for the whole view. Each sector needs its own.": (
        lambda a, b, width, reach: _sector_shifts(a, b, a.shape[1], reach)[0]
    ),
}
CHANGED_WORLD.add("sector_shifts", _sector_shifts, _draw_flow, hint, mistakes)


# Exercise: fit_wave


def _fit_wave(directions_deg: Floats, shifts: Floats) -> Floats:
    table = np.insert(unit_vectors(directions_deg), 0, 1, axis=1)
    return np.asarray(np.linalg.solve(table.T @ table, table.T @ shifts))


def _draw_wave(rng: Generator) -> Arguments:
    """The directions are uneven, so that plain averages are not the best fit."""
    sectors = int(rng.integers(6, 12))
    return rng.uniform(-180, 180, sectors), rng.normal(rng.uniform(-9, 9), 4, sectors)


hint = (
    "The table has a row for each direction, and the columns 1, cosine and sine. "
    "np.linalg.lstsq returns several things, of which you want the first."
)
mistakes = {
    "np.cos and np.sin want radians.": lambda d, shifts: _fit_wave(np.degrees(d), shifts),
    "b goes with the cosine, and c with the sine.": lambda *a: _fit_wave(*a)[[0, 2, 1]],
    "The constant a comes first.": lambda *a: _fit_wave(*a)[[1, 2, 0]],
    "The column of ones is missing, so there is no a.": (
        lambda d, shifts: np.linalg.lstsq(unit_vectors(d), shifts)[0]
    ),
}
examples = [(np.array([0, 90, 180, -90]), np.array([-14, -10, -6, -10]))]
CHANGED_WORLD.add("fit_wave", _fit_wave, _draw_wave, hint, mistakes, examples)


# Exercise: landmark_vector


def _landmark_vector(here_deg: Floats, home_deg: Floats) -> Floats:
    return np.asarray(unit_vectors(here_deg).mean(axis=0) - unit_vectors(home_deg).mean(axis=0))


def _draw_bearings(rng: Generator) -> Arguments:
    return tuple(rng.uniform(-180, 180, (2, rng.integers(3, 7))))


hint = "Each arrow is (cos, sin) of its direction. Average the arrows, and not the angles."
mistakes = {
    "That points away from home. Take here minus home.": lambda *a: -_landmark_vector(*a),
    "np.cos and np.sin want radians.": lambda *a: _landmark_vector(*np.degrees(a)),
    "x is the cosine, and y the sine.": lambda *a: _landmark_vector(*a)[::-1],
    "Take the mean of the arrows, not their sum.": (
        lambda here, home: _landmark_vector(here, home) * len(here)
    ),
    "Subtract the mean arrow at home.": lambda here, _: unit_vectors(here).mean(axis=0),
}
examples = [(np.array([135, -135]), np.array([90, -90]))]
HOMING.add("landmark_vector", _landmark_vector, _draw_bearings, hint, mistakes, examples)


# Exercise: move_cost


def _best_matches(distances: Floats, alpha: int, psi: int) -> Floats:
    """Each column's least distance, with both views rolled so that home lies at column 0."""
    n = len(distances)
    rolled = np.roll(distances, (-alpha, -alpha - psi), axis=(0, 1))
    here, there = np.indices((n, n))
    behind = n // 2
    between = (np.minimum(here, behind) <= there) & (there <= np.maximum(here, behind))
    allowed = np.where(here == 0, there == 0, between)
    return np.asarray(rolled.min(axis=1, where=allowed, initial=np.inf))


def _move_cost(distances: Floats, alpha: int, psi: int) -> float:
    return float(_best_matches(distances, alpha, psi).sum())


def _draw_move(rng: Generator) -> Arguments:
    n = 2 * int(rng.integers(3, 8))
    return rng.random((n, n)), int(rng.integers(n)), int(rng.integers(n))


hint = "Check the range of y. It includes 0 and its far end, and is only 0 where x is 0."
mistakes = {
    "The turn psi is not used.": lambda d, alpha, psi: _move_cost(d, alpha, 0),
    "Add psi; do not subtract it.": lambda d, alpha, psi: _move_cost(d, alpha, -psi),
    "The view's column comes first: distances[i, j].": lambda d, *a: _move_cost(d.T, *a),
    "Each column takes its best match, which is the least distance.": (
        lambda d, *a: -_move_cost(-d, *a)
    ),
    "Sum over the columns; do not average them.": lambda *a: _best_matches(*a).mean(),
}
HOMING.add("move_cost", _move_cost, _draw_move, hint, mistakes)


# Exercise: shortest_way


def _shortest_way(neighbours: list[list[int]], start: int, goal: int) -> list[int]:
    import networkx as nx

    return list(nx.shortest_path(nx.Graph(dict(enumerate(neighbours))), start, goal))


def _draw_graph(rng: Generator) -> Arguments:
    """A loop with short cuts, numbered at random, so that there are ways of many lengths."""
    ring = rng.permutation(rng.integers(9, 15)).tolist()
    links = [*pairwise([*ring, ring[0]]), *rng.choice(ring, (2, 2), replace=False).tolist()]
    neighbours: list[set[int]] = [set() for _ in ring]
    for a, b in links:
        neighbours[a].add(b)
        neighbours[b].add(a)
    return [sorted(each) for each in neighbours], ring[0], ring[rng.integers(len(ring))]


def _as_short_a_way(answer: Any, expected: list[int], arguments: Arguments) -> bool:
    neighbours, start, goal = arguments
    linked = all(b in neighbours[a] for a, b in pairwise(answer))
    return linked and len(answer) == len(expected) and (answer[0], answer[-1]) == (start, goal)


hint = (
    "Take places from the front of the queue, with pop(0), and note where a place was reached "
    "from only the first time. If the start is the goal, the way is [start]."
)
mistakes = {
    "The way runs backward. Reverse it.": lambda *a: _shortest_way(*a)[::-1],
    "Include the start.": lambda *a: _shortest_way(*a)[1:],
    "Include the goal.": lambda *a: _shortest_way(*a)[:-1],
}
examples = [([[1, 2], [0, 3], [0, 3], [1, 2, 4], [3]], 0, 4)]
HOMING.add(
    "shortest_way", _shortest_way, _draw_graph, hint, mistakes, examples, accepts=_as_short_a_way
)

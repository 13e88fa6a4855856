"""Notebook 12: home vectors, and planning on a graph."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats, unit_vectors
from labkit_course.exercises.exercise import Arguments, Exercise


def _landmark_vector(here_deg: Floats, home_deg: Floats) -> Floats:
    return np.asarray(unit_vectors(here_deg).mean(axis=0) - unit_vectors(home_deg).mean(axis=0))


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


EXERCISES = [
    Exercise(
        "landmark_vector",
        _landmark_vector,
        lambda rng: tuple(rng.uniform(-180, 180, (2, rng.integers(3, 7)))),
        "Each arrow is (cos, sin) of its direction. Average the arrows, and not the angles.",
        {
            "That points away from home. Take here minus home.": lambda *a: -_landmark_vector(*a),
            "np.cos and np.sin want radians.": lambda *a: _landmark_vector(*np.degrees(a)),
            "x is the cosine, and y the sine.": lambda *a: _landmark_vector(*a)[::-1],
            "Take the mean of the arrows, not their sum.": (
                lambda here, home: _landmark_vector(here, home) * len(here)
            ),
            "Subtract the mean arrow at home.": lambda here, _: unit_vectors(here).mean(axis=0),
        },
        examples=[(np.array([135, -135]), np.array([90, -90]))],
    ),
    Exercise(
        "move_cost",
        _move_cost,
        _draw_move,
        "Check the range of y. It includes 0 and its far end, and is only 0 where x is 0.",
        {
            "The turn psi is not used.": lambda d, alpha, psi: _move_cost(d, alpha, 0),
            "Add psi; do not subtract it.": lambda d, alpha, psi: _move_cost(d, alpha, -psi),
            "The view's column comes first: distances[i, j].": lambda d, *a: _move_cost(d.T, *a),
            "Each column takes its best match, which is the least distance.": (
                lambda d, *a: -_move_cost(-d, *a)
            ),
            "Sum over the columns; do not average them.": lambda *a: _best_matches(*a).mean(),
        },
    ),
    Exercise(
        "shortest_way",
        _shortest_way,
        _draw_graph,
        "Take places from the front of the queue, with pop(0), and note where a place was reached "
        "from only the first time. If the start is the goal, the way is [start].",
        {
            "The way runs backward. Reverse it.": lambda *a: _shortest_way(*a)[::-1],
            "Include the start.": lambda *a: _shortest_way(*a)[1:],
            "Include the goal.": lambda *a: _shortest_way(*a)[:-1],
        },
        examples=[([[1, 2], [0, 3], [0, 3], [1, 2, 4], [3]], 0, 4)],
        accepts=_as_short_a_way,
    ),
]

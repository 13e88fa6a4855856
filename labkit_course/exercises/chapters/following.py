"""Notebooks 5 and 6: scoring, steering, scanning and walking."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from labkit import Pose
from labkit.errors import InputError
from labkit.geometry import Floats, wrap_deg
from labkit.route import mean_direction, paper, scan_offsets
from labkit_course.exercises.chapters.seeing import draw_scan
from labkit_course.exercises.exercise import Arguments, Chapter, Mistakes

FOLLOWING = Chapter("05-following.ipynb")
RACE = Chapter("06-race.ipynb")
CHAPTERS = FOLLOWING, RACE


# Exercise: margin


def _margin(values: Floats, stumps: list[Any]) -> Floats:
    votes = [paper.stump_votes(values, stump[:3]) for stump in stumps]
    return np.asarray(np.array(stumps)[:, 3] @ votes)


def _draw_classifier(rng: Generator) -> Arguments:
    """Values and thresholds are whole or halves, so that many a value equals its threshold."""
    thresholds = rng.integers(-2, 3, rng.integers(2, 6)) / 2
    stumps = [
        (int(rng.integers(6)), threshold, int(rng.choice([-1, 1])), rng.uniform(0.2, 2))
        for threshold in thresholds
    ]
    return rng.integers(-3, 4, (rng.integers(2, 6), 6)) / 2, stumps


hint = "For each stump, take the votes on values[:, feature], and add alpha times them up."
mistakes: Mistakes = {
    "Weigh each vote by its alpha.": lambda v, s: _margin(v, [(*e[:3], 1) for e in s]),
    "The parity is not used.": lambda v, s: _margin(v, [(*e[:2], 1, e[3]) for e in s]),
    "Keep the size of the sum as well as its sign.": lambda v, s: np.sign(_margin(v, s)),
    "Only the last stump counts. Add each to a total.": lambda v, s: _margin(v, s[-1:]),
    "Add the votes up; do not average them.": lambda v, s: _margin(v, s) / len(s),
    "A value that equals the threshold is not above it.": lambda v, s: _margin(v + 1e-9, s),
    "np.sign gives 0 at the threshold itself, and a stump must always vote.": (
        lambda v, s: (_margin(v + 1e-9, s) + _margin(v, s)) / 2
    ),
}
examples: list[Arguments] = [(np.array([[1.0, 5], [3, 2]]), [(0, 2, 1, 0.5), (1, 4, -1, 0.25)])]
FOLLOWING.add("margin", _margin, _draw_classifier, hint, mistakes, examples)


# Exercise: steer


def _steer(offsets_deg: Floats, scores: Floats) -> float | None:
    return mean_direction(np.asarray(offsets_deg), np.maximum(scores, 0))


hint = "Average the offsets with positive scores, weighted by those. With none, return None."
mistakes = {
    "Leave out the directions whose scores are negative.": (
        lambda o, s: o @ s / s.sum() if s.max() > 0 else None
    ),
    "A negative score is a vote against. Give it no weight at all.": (
        lambda o, s: _steer(o, np.abs(s))
    ),
    "Weight each direction by its score.": lambda o, s: _steer(o, np.sign(s)),
    "With no positive score return None, since 0 would mean that ahead is familiar.": (
        lambda o, s: _steer(o, s) or 0
    ),
    "Divide by the sum of the positive scores.": (
        lambda o, s: o @ np.maximum(s, 0) if s.max() > 0 else None
    ),
}
examples = [(np.array([-20, -10, 0, 10]), np.array([-4.0, -1, 1, 3]))]
FOLLOWING.add("steer", _steer, draw_scan, hint, mistakes, examples)


# Exercise: scan


@dataclass(frozen=True, repr=False)
class _ToyModel:
    """Its scores wave with the direction, and the panorama's first pixel raises them."""

    phase: float

    def __repr__(self) -> str:
        return "a model"

    def scores(self, panorama: Floats, offsets_deg: Floats) -> Floats:
        if np.ndim(offsets_deg) != 1:  # a real model refuses it too
            raise InputError("model.scores takes all the offsets at once, as an array.")
        return np.asarray(np.cos(np.divide(offsets_deg, 40) + self.phase) + panorama[0, 0] - 0.7)


def _scan_among(offsets_deg: Floats, model: Any, panorama: Floats) -> float:
    return _steer(offsets_deg, model.scores(panorama, offsets_deg)) or 0.0


def _scan(model: Any, panorama: Floats, scan_deg: float, step_deg: float) -> float:
    return _scan_among(scan_offsets(scan_deg, step_deg), model, panorama)


def _draw_look(rng: Generator) -> Arguments:
    step_deg = int(rng.choice([2, 5, 10]))
    scan_deg = step_deg * int(rng.integers(2, 8))
    return _ToyModel(rng.uniform(-3, 3)), rng.random((1, 4)), scan_deg, step_deg


hint = "Make the offsets, ask model.scores about them, and steer. Return 0 in place of None."
mistakes = {
    "np.arange stops short of its end, so you never look fully to the left.": (
        lambda m, p, scan, step: _scan_among(scan_offsets(scan, step)[:-1], m, p)
    ),
    "You look only to the left. Begin at -scan_deg.": (
        lambda m, p, scan, step: _scan_among(np.arange(0, scan + 1, step), m, p)
    ),
    "The offsets should be step_deg apart.": lambda m, p, scan, step: _scan(m, p, scan, 1),
    "When steer returns None, go straight on: return 0.": lambda *a: _scan(*a) or None,
}
FOLLOWING.add("scan", _scan, _draw_look, hint, mistakes, needs=["steer"])


# Exercise: walk


def _walk(
    look: Callable[..., Floats],
    decide: Callable[[Floats], float],
    start: tuple[float, float, float],
    step_m: float,
    steps: int,
    move: Callable[[Pose, float, float], Pose] = lambda pose, turn, m: pose.turned(turn).moved(m),
) -> Floats:
    poses = [Pose(*start)]
    for _ in range(steps):
        here = poses[-1]
        poses.append(move(here, decide(look(*here.xy_m, here.heading_deg)), step_m))
    return np.array([pose.xy_m for pose in poses])


def _draw_walk(rng: Generator) -> Arguments:
    gains_deg = rng.uniform(-40, 40, 3)

    def look(x_m: float, y_m: float, heading_deg: float) -> Floats:
        return np.array([[np.sin(x_m), np.cos(y_m), np.sin(np.radians(wrap_deg(heading_deg)))]])

    def decide(panorama: Floats) -> float:
        return float(panorama[0] @ gains_deg)

    start = rng.uniform(-2, 2), rng.uniform(-2, 2), rng.uniform(-180, 180)
    return look, decide, start, rng.uniform(0.1, 0.5), int(rng.integers(2, 6))


hint = (
    "Look, add the turn to the heading, and step: x by the cosine and y by the sine, of the "
    "heading in radians."
)
mistakes = {
    "Begin the path with the start itself.": lambda *a: _walk(*a)[1:],
    "There is one step too few.": lambda *a: _walk(*a)[:-1],
    "Turn first, and then step.": (
        partial(_walk, move=lambda pose, turn, m: pose.moved(m).turned(turn))
    ),
    "A left turn adds to the heading.": (
        partial(_walk, move=lambda pose, turn, m: pose.turned(-turn).moved(m))
    ),
    "The turn is measured from the present heading, so add it on.": (
        partial(_walk, move=lambda pose, turn, m: Pose(pose.x_m, pose.y_m, turn).moved(m))
    ),
}
FOLLOWING.add("walk", _walk, _draw_walk, hint, mistakes)


# Exercise: perfect_memory


def _differences(stored: Floats, views: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    flat = views.reshape(len(views), -1), stored.reshape(len(stored), -1)
    return np.asarray(cdist(*flat, "sqeuclidean") / views[0].size)


def _draw_memory(rng: Generator) -> Arguments:
    return rng.random((rng.integers(5, 9), 2, 3)), rng.random((rng.integers(2, 5), 2, 3))


def _perfect_memory(stored: Floats, views: Floats) -> Any:
    return -_differences(stored, views).min(axis=1)


hint = "For each view, find its mean squared difference to every stored view, and keep the least."
mistakes = {
    "A small difference must give a high score, so change the sign.": (
        lambda s, v: _differences(s, v).min(axis=1)
    ),
    "You kept the worst match. Keep the best.": lambda s, v: -_differences(s, v).max(axis=1),
    "Do not average over the stored views. One good match is enough.": (
        lambda s, v: -_differences(s, v).mean(axis=1)
    ),
    "That is a score for each stored view. Give one for each of `views`.": (
        lambda s, v: -_differences(s, v).min(axis=0)
    ),
    "Take the mean over the pixels, not the sum.": (
        lambda s, v: -_differences(s, v).min(axis=1) * v[0].size
    ),
}
RACE.add("perfect_memory", _perfect_memory, _draw_memory, hint, mistakes)

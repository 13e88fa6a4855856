"""Notebooks 1 and 2: comparing, turning and shrinking panoramas."""

from typing import Any

import numpy as np
from numpy.random import Generator

from labkit import panorama
from labkit.geometry import Floats, wrap_deg
from labkit_course.exercises.exercise import Arguments, Chapter, Mistakes, same

TOUR = Chapter("01-tour.ipynb")
CAPTURE = Chapter("02-capture.ipynb")
CHAPTERS = TOUR, CAPTURE


_STRIP = np.array([[0.1, 0.2, 0.4, 0.8], [0.3, 0.5, 0.9, 0.7]])


# Exercise: difference


def _difference(a: Floats, b: Floats) -> float:
    return float(np.linalg.norm(a - b) ** 2 / a.size)


def _two_views(rng: Generator) -> Arguments:
    return tuple(rng.random((2, rng.integers(2, 5), rng.integers(5, 9))))


hint = "Subtract, square each pixel's difference, and take the mean of them all."
mistakes: Mistakes = {
    "That is the sum. Take the mean.": lambda a, b: _difference(a, b) * a.size,
    "Square first and average afterwards, or light and dark errors cancel.": (
        lambda a, b: np.mean(a - b) ** 2
    ),
    "Square the differences; do not take their absolute values.": lambda a, b: np.abs(a - b).mean(),
    "Leave out the square root.": lambda a, b: _difference(a, b) ** 0.5,
    "len counts only the rows. Divide by the number of pixels.": (
        lambda a, b: _difference(a, b) * a.shape[1]
    ),
    "Square the difference, (a - b) ** 2, and not each view.": lambda a, b: np.mean(a**2 - b**2),
}
examples: list[Arguments] = [(np.array([[0.2, 0.8]]), np.array([[0.5, 0.4]]))]
TOUR.add("difference", _difference, _two_views, hint, mistakes, examples)


# Exercise: best_turn


def _best_turn(offsets_deg: Floats, scores: Floats) -> float:
    return float(max(zip(scores, offsets_deg, strict=True))[1])


def draw_scan(rng: Generator) -> Arguments:
    """Offsets that need not be centred, and scores that may all have one sign."""
    offsets_deg = np.arange(-rng.integers(2, 7), rng.integers(2, 7)) * rng.choice([2.5, 5, 10])
    return offsets_deg, rng.normal(rng.uniform(-3, 3), 1.5, len(offsets_deg))


hint = "np.argmax finds where the highest score is. All the scores may be negative."
mistakes = {
    "That is the best score's index. Look up the offset there.": lambda o, s: s.argmax(),
    "That is the score itself. Return its offset.": lambda o, s: s.max(),
    "You chose the lowest score. High is familiar.": lambda o, s: _best_turn(o, -s),
    "A large negative score is very unfamiliar, so keep the signs.": (
        lambda o, s: _best_turn(o, np.abs(s))
    ),
}
examples = [(np.array([-10, 0, 10]), np.array([-0.9, -0.5, -0.2]))]
TOUR.add("best_turn", _best_turn, draw_scan, hint, mistakes, examples)


# Exercise: turn_left


def _turn_left(view: Floats, degrees: float) -> Floats:
    column_deg = 360 / view.shape[1]
    return panorama.turn(view, round(degrees / column_deg) * column_deg)


def _view_and_turn(rng: Generator) -> Arguments:
    return rng.random((rng.integers(2, 5), rng.integers(5, 30))), rng.uniform(-400, 400)


hint = "Work out how many columns the turn is, round it, and use np.roll along the columns."
mistakes = {
    "That is a right turn. In a left turn, things slide to the right.": (
        lambda view, degrees: _turn_left(view, -degrees)
    ),
    "Without axis=1, np.roll spills each row into the next.": (
        lambda view, degrees: np.roll(view, round(degrees * view.shape[1] / 360))
    ),
    "int() and // cut the fraction off. Use round().": (
        lambda view, degrees: np.roll(view, int(degrees * view.shape[1] / 360), axis=1)
    ),
    "A column is not always one degree: it is 360 / columns.": (
        lambda view, degrees: np.roll(view, round(degrees), axis=1)
    ),
    "shape[0] and len count the rows. The columns are shape[1].": (
        lambda view, degrees: np.roll(view, round(degrees * len(view) / 360), axis=1)
    ),
}
examples = [(_STRIP, 90)]
CAPTURE.add("turn_left", _turn_left, _view_and_turn, hint, mistakes, examples)


# Exercise: shrink


def _shrink(view: Floats, rows: int, columns: int) -> Floats:
    return panorama.resize(view, (rows, columns))


def _view_and_size(rng: Generator) -> Arguments:
    rows, columns, height, width = rng.choice(np.arange(2, 7), 4, replace=False).tolist()
    return rng.random((rows * height, columns * width)), rows, columns


hint = "Each new pixel is the mean of a block of (old rows / rows) × (old columns / columns)."
mistakes = {
    "You picked one pixel from each block. Take the block's mean.": (
        lambda view, r, c: view[:: len(view) // r, :: view.shape[1] // c]
    ),
    "That is each block's sum. Take its mean.": (
        lambda view, r, c: _shrink(view, r, c) * view.size / (r * c)
    ),
    "You averaged pixels that lie far apart. In the reshape, the count of blocks comes "
    "before the size of a block.": (
        lambda view, r, c: view.reshape(-1, r, view.shape[1] // c, c).mean(axis=(0, 2))
    ),
    "rows and columns are the size of the answer, not the size of a block.": (
        lambda view, r, c: _shrink(view, len(view) // r, view.shape[1] // c)
    ),
}
examples = [(_STRIP, 1, 2)]
CAPTURE.add("shrink", _shrink, _view_and_size, hint, mistakes, examples)


# Exercise: visual_compass


def _visual_compass(stored: Floats, seen: Floats) -> float:
    """The least squared difference is the greatest correlation, which an FFT finds at once."""
    spectrum = np.fft.rfft(stored) * np.fft.rfft(seen).conj()
    columns = stored.shape[1]
    best = np.fft.irfft(spectrum.sum(axis=0), columns).argmax()
    return float(wrap_deg(best * 360 / columns))


def _stored_and_seen(rng: Generator) -> Arguments:
    stored = rng.random((3, 2 * rng.integers(4, 20) + 1))  # with odd columns, no turn is 180°
    seen = np.roll(stored, rng.integers(stored.shape[1]), axis=1)
    return stored, np.clip(seen + rng.normal(0, 0.1, seen.shape), 0, 1)


def _same_turn(answer: Any, expected: float, arguments: Arguments) -> bool:
    return bool(abs(answer) <= 180) and same(wrap_deg(answer - expected), 0)


hint = "Try every whole-column turn of `seen`, and keep the one that differs least from `stored`."
mistakes = {
    "That is the turn that the robot has made. Return the turn that undoes it.": (
        lambda stored, seen: _visual_compass(seen, stored)
    ),
    "Wrap the answer: 270° to the left is -90°.": (
        lambda stored, seen: _visual_compass(stored, seen) % 360
    ),
    "That is a number of columns. Convert it to degrees.": (
        lambda stored, seen: _visual_compass(stored, seen) % 360 * seen.shape[1] / 360
    ),
    "You kept the greatest difference. Keep the least.": (
        lambda stored, seen: _visual_compass(stored, -seen)
    ),
}
examples = [(_STRIP, np.roll(_STRIP, 1, axis=1))]
CAPTURE.add(
    "visual_compass",
    _visual_compass,
    _stored_and_seen,
    hint,
    mistakes,
    examples,
    accepts=_same_turn,
    needs=["turn_left"],
)

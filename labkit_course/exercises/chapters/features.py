"""Notebook 3: Haar-like features and the integral image."""

from typing import Any

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats
from labkit.route.haar import PATTERNS
from labkit_course.exercises.exercise import Arguments, Exercise

_IMAGE = np.array([[1.0, 2, 4, 8], [3, 5, 9, 7]])
_SHAPE = 22, 25  # so large that a box still fits with its numbers in the wrong order


def _box(rng: Generator) -> list[int]:
    """A top, a left, a height and a width that all differ. Some boxes touch the image's edge."""
    height, width = rng.choice(np.arange(1, 6), 2, replace=False).tolist()
    top, left = rng.choice(6, 2, replace=False).tolist()
    return [top, left, height, width]


def _integral_image(image: Floats) -> Floats:
    rows, columns = image.shape
    return np.asarray(np.tri(rows) @ image @ np.tri(columns).T)


def _padded(image: Floats) -> Floats:
    return np.pad(_integral_image(image), (1, 0))


def _draw_table(rng: Generator) -> Floats:
    """The table of one image, or the tables of several, stacked along the last axis."""
    tables = [_padded(rng.random(_SHAPE)) for _ in range(3)]
    return np.dstack(tables) if rng.random() < 0.25 else tables[0]


def _haar_feature(table: Floats, pattern: Any, top: int, left: int, height: int, width: int) -> Any:
    rows, columns = np.shape(pattern)
    corners = table[top::height, left::width][: rows + 1, : columns + 1]
    sums = np.diff(np.diff(corners, axis=0), axis=1)
    return np.einsum("ij,ij...", pattern, sums) / (height * width)


def _rectangle_mean(table: Floats, *box: int) -> Any:
    return _haar_feature(table, [[1]], *box)


def _two_rectangles(image: Floats, *box: int) -> Any:
    return _haar_feature(_padded(image), PATTERNS["two side by side"], *box)


def _draw_feature(rng: Generator) -> Arguments:
    pattern = list(PATTERNS.values())[rng.integers(len(PATTERNS))]
    return _draw_table(rng), np.array(pattern), *_box(rng)


_TOP_AND_LEFT = "top and left are swapped. Rows come first: [top, left]."
_HEIGHT_AND_WIDTH = "height and width are swapped. The height counts rows, and the width columns."

EXERCISES = [
    Exercise(
        "two_rectangles",
        _two_rectangles,
        lambda rng: (rng.random(_SHAPE), *_box(rng)),
        "The left cell is image[top : top + height, left : left + width].",
        {
            _TOP_AND_LEFT: lambda i, t, x, h, w: _two_rectangles(i, x, t, h, w),
            _HEIGHT_AND_WIDTH: lambda i, t, x, h, w: _two_rectangles(i, t, x, w, h),
            "Subtract the right cell from the left one.": lambda *a: -_two_rectangles(*a),
            "Use each cell's mean, not its sum.": (
                lambda i, t, x, h, w: _two_rectangles(i, t, x, h, w) * h * w
            ),
            "Your second cell lies below the first. It belongs to the right.": (
                lambda i, *box: _haar_feature(_padded(i), PATTERNS["two stacked"], *box)
            ),
        },
        examples=[(_IMAGE, 0, 0, 2, 2), (_IMAGE, 0, 1, 2, 1)],
    ),
    Exercise(
        "integral_image",
        _integral_image,
        lambda rng: (rng.random((rng.integers(2, 6), rng.integers(6, 10))),),
        "Take a running sum down the rows, and then a running sum of that across the columns.",
        {
            "You summed only downward. Sum the result across as well.": lambda i: i.cumsum(axis=0),
            "You summed only across. Sum the result downward as well.": lambda i: i.cumsum(axis=1),
            "Without an axis, cumsum runs through the rows as if they were one line.": (
                lambda i: i.cumsum().reshape(i.shape)
            ),
            "Apply the second running sum to the result of the first; do not add the two.": (
                lambda i: i.cumsum(axis=0) + i.cumsum(axis=1)
            ),
            "Keep the image's shape. The border of zeros is added afterwards.": _padded,
        },
        examples=[(_IMAGE,)],
    ),
    Exercise(
        "rectangle_mean",
        _rectangle_mean,
        lambda rng: (_draw_table(rng), *_box(rng)),
        "Look up the four corners, with bottom = top + height and right = left + width. Leave any "
        "third axis of the table alone.",
        {
            _TOP_AND_LEFT: lambda s, t, x, h, w: _rectangle_mean(s, x, t, h, w),
            _HEIGHT_AND_WIDTH: lambda s, t, x, h, w: _rectangle_mean(s, t, x, w, h),
            "That is the sum. Divide by the number of pixels.": (
                lambda s, t, x, h, w: _rectangle_mean(s, t, x, h, w) * h * w
            ),
            "The top left block has been taken away twice. Add it back once.": (
                lambda s, t, x, h, w: _rectangle_mean(s, t, x, h, w) - s[t, x] / (h * w)
            ),
            "The top left corner is added, not subtracted.": (
                lambda s, t, x, h, w: _rectangle_mean(s, t, x, h, w) - 2 * s[t, x] / (h * w)
            ),
            "The table has its border of zeros, so no index needs a - 1.": (
                lambda s, *box: _rectangle_mean(np.roll(s, (1, 1), axis=(0, 1)), *box)
            ),
        },
        examples=[(_padded(_IMAGE), 1, 2, 1, 2)],
    ),
    Exercise(
        "haar_feature",
        _haar_feature,
        _draw_feature,
        "Cell (i, j) begins at top + i * height and left + j * width. Add up its mean times "
        "pattern[i, j].",
        {
            _TOP_AND_LEFT: lambda s, p, t, x, h, w: _haar_feature(s, p, x, t, h, w),
            _HEIGHT_AND_WIDTH: lambda s, p, t, x, h, w: _haar_feature(s, p, t, x, w, h),
            "The pattern lies on its side. Its first index goes down, and its second across.": (
                lambda s, p, *box: _haar_feature(s, p.T, *box)
            ),
            "Multiply each cell's mean by its weight in the pattern.": (
                lambda s, p, *box: _haar_feature(s, np.ones_like(p), *box)
            ),
            "The weights are not all +1 or -1. Use them as they are.": (
                lambda s, p, *box: _haar_feature(s, np.sign(p), *box)
            ),
            "Only the last cell counts. Add each one to a total.": (
                lambda s, p, *box: _haar_feature(s, np.pad(p[-1:, -1:], _before_last(p)), *box)
            ),
        },
        examples=[(_padded(_IMAGE), np.array([[1, -1]]), 0, 0, 2, 2)],
        needs=["rectangle_mean"],
    ),
]


def _before_last(pattern: Floats) -> list[tuple[int, int]]:
    return [(size - 1, 0) for size in pattern.shape]

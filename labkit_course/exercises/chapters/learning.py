"""Notebooks 3 and 4: Haar-like features, the integral image, stumps and AdaBoost."""

from typing import Any

import numpy as np
from numpy.random import Generator

from labkit import boost
from labkit.geometry import Floats
from labkit.route import PATTERNS, paper
from labkit_course.exercises.exercise import Arguments, Chapter, Mistakes, same

FEATURES = Chapter("03-features.ipynb")
TRAINING = Chapter("04-training.ipynb")
CHAPTERS = FEATURES, TRAINING


_IMAGE = np.array([[1.0, 2, 4, 8], [3, 5, 9, 7]])
_SHAPE = 22, 25  # so large that a box still fits with its numbers in the wrong order
_TOP_AND_LEFT = "top and left are swapped. Rows come first: [top, left]."
_HEIGHT_AND_WIDTH = "height and width are swapped. The height counts rows, and the width columns."


# Exercise: two_rectangles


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


def _haar_feature(table: Floats, pattern: Any, top: int, left: int, height: int, width: int) -> Any:
    rows, columns = np.shape(pattern)
    corners = table[top::height, left::width][: rows + 1, : columns + 1]
    sums = np.diff(np.diff(corners, axis=0), axis=1)
    return np.einsum("ij,ij...", pattern, sums) / (height * width)


def _two_rectangles(image: Floats, *box: int) -> Any:
    return _haar_feature(_padded(image), PATTERNS["two side by side"], *box)


def _image_and_box(rng: Generator) -> Arguments:
    return rng.random(_SHAPE), *_box(rng)


hint = "The left cell is image[top : top + height, left : left + width]."
mistakes: Mistakes = {
    _TOP_AND_LEFT: lambda i, t, x, h, w: _two_rectangles(i, x, t, h, w),
    _HEIGHT_AND_WIDTH: lambda i, t, x, h, w: _two_rectangles(i, t, x, w, h),
    "Subtract the right cell from the left one.": lambda *a: -_two_rectangles(*a),
    "Use each cell's mean, not its sum.": (
        lambda i, t, x, h, w: _two_rectangles(i, t, x, h, w) * h * w
    ),
    "Your second cell lies below the first. It belongs to the right.": (
        lambda i, *box: _haar_feature(_padded(i), PATTERNS["two stacked"], *box)
    ),
}
examples: list[Arguments] = [(_IMAGE, 0, 0, 2, 2), (_IMAGE, 0, 1, 2, 1)]
FEATURES.add("two_rectangles", _two_rectangles, _image_and_box, hint, mistakes, examples)


# Exercise: integral_image


def _draw_image(rng: Generator) -> Arguments:
    return (rng.random((rng.integers(2, 6), rng.integers(6, 10))),)


hint = "Take a running sum down the rows, and then a running sum of that across the columns."
mistakes = {
    "You summed only downward. Sum the result across as well.": lambda i: i.cumsum(axis=0),
    "You summed only across. Sum the result downward as well.": lambda i: i.cumsum(axis=1),
    "Without an axis, cumsum runs through the rows as if they were one line.": (
        lambda i: i.cumsum().reshape(i.shape)
    ),
    "Apply the second running sum to the result of the first; do not add the two.": (
        lambda i: i.cumsum(axis=0) + i.cumsum(axis=1)
    ),
    "Keep the image's shape. The border of zeros is added afterwards.": _padded,
}
examples = [(_IMAGE,)]
FEATURES.add("integral_image", _integral_image, _draw_image, hint, mistakes, examples)


# Exercise: rectangle_mean


def _draw_table(rng: Generator) -> Floats:
    """The table of one image, or the tables of several, stacked along the last axis."""
    tables = [_padded(rng.random(_SHAPE)) for _ in range(3)]
    return np.dstack(tables) if rng.random() < 0.25 else tables[0]


def _rectangle_mean(table: Floats, *box: int) -> Any:
    return _haar_feature(table, [[1]], *box)


def _table_and_box(rng: Generator) -> Arguments:
    return _draw_table(rng), *_box(rng)


hint = (
    "Look up the four corners, with bottom = top + height and right = left + width. Leave any "
    "third axis of the table alone."
)
mistakes = {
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
}
examples = [(_padded(_IMAGE), 1, 2, 1, 2)]
FEATURES.add("rectangle_mean", _rectangle_mean, _table_and_box, hint, mistakes, examples)


# Exercise: haar_feature


def _draw_pattern(rng: Generator) -> Arguments:
    pattern = list(PATTERNS.values())[rng.integers(len(PATTERNS))]
    return _draw_table(rng), np.array(pattern), *_box(rng)


def _before_last(pattern: Floats) -> list[tuple[int, int]]:
    return [(size - 1, 0) for size in pattern.shape]


hint = (
    "Cell (i, j) begins at top + i * height and left + j * width. Add up its mean times "
    "pattern[i, j]."
)
mistakes = {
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
}
examples = [(_padded(_IMAGE), np.array([[1, -1]]), 0, 0, 2, 2)]
FEATURES.add(
    "haar_feature", _haar_feature, _draw_pattern, hint, mistakes, examples, needs=["rectangle_mean"]
)


_VALUES, _LABELS = np.array([3.0, 1, 4, 2, 5]), np.array([1, -1, -1, -1, 1])
_WEIGHTS = np.array([0.3, 0.1, 0.15, 0.2, 0.25])


# Exercise: stump


def _stump(values: Floats, threshold: float, parity: int) -> Floats:
    return paper.stump_votes(np.reshape(values, (-1, 1)), (0, threshold, parity))


def _draw_stump(rng: Generator) -> Arguments:
    values = rng.integers(-4, 5, 7) / 2
    return values, float(rng.choice(values)), int(rng.choice([-1, 1]))


hint = "np.where(condition, a, b) chooses between a and b for each value."
mistakes = {
    "A value that equals the threshold is not above it.": lambda v, t, p: _stump(v, t - 1e-9, p),
    "The parity is not used.": lambda v, t, p: _stump(v, t, 1),
    "The votes are the wrong way round. Above the threshold, the vote is the parity.": (
        lambda v, t, p: _stump(v, t, -p)
    ),
    "The other vote is minus the parity, not 0.": lambda v, t, p: p * (v > t),
    "np.sign gives 0 at the threshold itself, and a stump must always vote.": (
        lambda v, t, p: p * np.sign(v - t)
    ),
}
examples = [(np.array([1.0, 2, 3]), 2, -1)]
TRAINING.add("stump", _stump, _draw_stump, hint, mistakes, examples)


# Exercise: best_threshold


def _draw_examples(rng: Generator, features: int, examples: int) -> tuple[Floats, Floats, Floats]:
    """Values that often repeat, both labels, and uneven weights."""
    labels = rng.permutation(np.append([1, 1, -1, -1], rng.choice([-1, 1], examples - 4)))
    return rng.integers(-9, 10, (examples, features)) / 4, labels, rng.dirichlet([2] * examples)


def _draw_feature(rng: Generator) -> Arguments:
    values, labels, weights = _draw_examples(rng, 1, int(rng.integers(7, 15)))
    return values[:, 0], labels, weights


def _error(values: Floats, labels: Floats, weights: Floats, threshold: float, parity: int) -> float:
    return float(weights @ (_stump(values, threshold, parity) != labels))


def _best_threshold(values: Floats, labels: Floats, weights: Floats) -> tuple[float, float, int]:
    _, threshold, parity = paper.best_stump(values[:, None], labels, weights)
    return _error(values, labels, weights, threshold, parity), threshold, parity


def _as_good_a_threshold(answer: Any, expected: Any, arguments: Arguments) -> bool:
    """Any stump of least error will do, if its threshold lies midway between two values."""
    (error, threshold, parity), (values, labels, weights) = answer, arguments
    return (
        same(error, expected[0])
        and same(_error(values, labels, weights, threshold, parity), expected[0])
        and _is_midway(values, threshold)
    )


def _is_midway(values: Floats, threshold: float) -> bool:
    below, above = values[values <= threshold], values[values > threshold]
    return not (below.size and above.size) or same(threshold, (below.max() + above.min()) / 2)


def _parting_equal_values(values: Floats, labels: Floats, weights: Floats) -> Any:
    nudged = values + 1e-9 * np.argsort(np.argsort(values))
    return _best_threshold(nudged, labels, weights)


def _with_parity_one(values: Floats, labels: Floats, weights: Floats) -> Any:
    levels = np.unique(values)
    thresholds = [-np.inf, *(levels[:-1] + levels[1:]) / 2]
    return min((_error(values, labels, weights, each, 1), each, 1) for each in thresholds)


def _with_parity_turned(values: Floats, labels: Floats, weights: Floats) -> Any:
    return _best_threshold(values, -labels, weights)


def _on_a_value(values: Floats, labels: Floats, weights: Floats) -> Any:
    error, threshold, parity = _best_threshold(values, labels, weights)
    return error, values[values < threshold].max(initial=-np.inf), parity


hint = (
    "Sort the labels and the weights in the same order as the values. Count the cut below "
    "all the values too, but none between equal values. Check that the error "
    "belongs to the threshold that you return."
)
mistakes = {
    "You tried only parity +1. With parity -1, the error is 1 minus that.": _with_parity_one,
    "The parity is the wrong way round.": _with_parity_turned,
    "You cut between two equal values, which no threshold can do.": _parting_equal_values,
    "Put the threshold midway between two values, not on one of them.": _on_a_value,
}
examples = [(_VALUES, _LABELS, _WEIGHTS)]
TRAINING.add(
    "best_threshold",
    _best_threshold,
    _draw_feature,
    hint,
    mistakes,
    examples,
    accepts=_as_good_a_threshold,
)


# Exercise: best_stump


def _as_good_a_stump(answer: Any, expected: Any, arguments: Arguments) -> bool:
    values, labels, weights = arguments
    error, least = [
        _error(values[:, feature], labels, weights, threshold, parity)
        for feature, threshold, parity in (answer, expected)
    ]
    return same(error, least)


def _of_feature(feature: int, values: Floats, labels: Floats, weights: Floats) -> Any:
    return feature, *_best_threshold(values[:, feature], labels, weights)[1:]


def _worst_stump(values: Floats, labels: Floats, weights: Floats) -> Any:
    errors = [_best_threshold(column, labels, weights)[0] for column in values.T]
    return _of_feature(int(np.argmax(errors)), values, labels, weights)


def _draw_features(rng: Generator) -> Arguments:
    return _draw_examples(rng, int(rng.integers(3, 6)), 10)


hint = "Call best_threshold on each column, values[:, feature], and keep the one of least error."
mistakes = {
    "You kept the greatest error. Keep the least.": _worst_stump,
    "You always return the last feature. Remember the least error so far.": (
        lambda v, y, w: _of_feature(v.shape[1] - 1, v, y, w)
    ),
    "You always return the first feature. Is the return inside the loop?": (
        lambda v, y, w: _of_feature(0, v, y, w)
    ),
}
TRAINING.add(
    "best_stump",
    paper.best_stump,
    _draw_features,
    hint,
    mistakes,
    accepts=_as_good_a_stump,
    needs=["best_threshold"],
)


# Exercise: boosting_round


def _draw_round(rng: Generator) -> Arguments:
    """Mistakes of both kinds, which may outweigh the right votes."""
    _, labels, weights = _draw_examples(rng, 1, int(rng.integers(6, 12)))
    votes = np.where(rng.random(len(labels)) < 0.3, -labels, labels)
    labels[:3], votes[:3] = (1, -1, 1), (1, 1, -1)
    return weights, votes.astype(float), labels.astype(float)  # as the panel gives them


def _round_with(alpha: float, weights: Floats, votes: Floats, labels: Floats) -> Any:
    moved = weights * np.where(votes == labels, np.exp(-alpha), np.exp(alpha))
    return alpha, moved / moved.sum()


def _alpha(error: float) -> float:
    return float(np.arctanh(1 - 2 * error))


def _unscaled_round(weights: Floats, votes: Floats, labels: Floats) -> Any:
    alpha, scaled = paper.boosting_round(weights, votes, labels)
    return alpha, scaled / np.cosh(alpha)


def _reversed_round(weights: Floats, votes: Floats, labels: Floats) -> Any:
    alpha = _alpha(weights @ (votes != labels))
    return alpha, _round_with(-alpha, weights, votes, labels)[1]


hint = "The mistakes are where votes != labels. They must gain weight, and the rest lose it."
mistakes = {
    "The error is the weight of the mistakes, not their number.": (
        lambda w, h, y: _round_with(_alpha(np.mean(h != y)), w, h, y)
    ),
    "You count only false alarms. A miss is a mistake too: use votes != labels.": (
        lambda w, h, y: _round_with(_alpha(w @ (h > y)), w, h, y)
    ),
    "You count only misses. A false alarm is a mistake too: use votes != labels.": (
        lambda w, h, y: _round_with(_alpha(w @ (h < y)), w, h, y)
    ),
    "α has the wrong sign. It is positive when the error is under a half.": (
        lambda w, h, y: _round_with(_alpha(w @ (h == y)), w, h, y)
    ),
    "α is twice too large. The factor ½ is missing.": (
        lambda w, h, y: _round_with(2 * _alpha(w @ (h != y)), w, h, y)
    ),
    "Divide the new weights by their sum.": _unscaled_round,
    "Your mistakes lose weight. Mind the minus sign in the exponent.": _reversed_round,
}
examples = [(np.full(4, 0.25), np.array([1, 1, -1, 1]), np.array([1, 1, -1, -1]))]
TRAINING.add("boosting_round", paper.boosting_round, _draw_round, hint, mistakes, examples)


# Exercise: adaboost


def _adaboost(values: Floats, labels: Floats, weights: Floats, rounds: int) -> list[Any]:
    stumps = boost.fit(values, labels, rounds, weights=weights)
    parts = stumps.features, stumps.thresholds, stumps.parities, stumps.alphas
    return list(zip(*(part.tolist() for part in parts), strict=True))


def _same_classifier(answer: Any, expected: Any, arguments: Arguments) -> bool:
    """Two stumps that vote alike on every example are equally good."""
    votes, right_votes = [
        [alpha * _stump(arguments[0][:, j], threshold, p) for j, threshold, p, alpha in stumps]
        for stumps in (answer, expected)
    ]
    return same(votes, right_votes) and all(abs(parity) == 1 for _, _, parity, _ in answer)


def _draw_training(rng: Generator) -> Arguments:
    return *_draw_examples(rng, 3, 30), int(rng.integers(2, 5))


hint = (
    "In each round: find the best stump, take its votes, and get α and the new weights. "
    "Append (feature, threshold, parity, alpha), in that order."
)
mistakes = {
    "Every round picks the same stump. Hand the new weights on to the next round.": (
        lambda v, y, w, rounds: _adaboost(v, y, w, 1) * rounds
    ),
    "There is only one stump. Is the return inside the loop?": (
        lambda v, y, w, rounds: _adaboost(v, y, w, 1)
    ),
    "There is one round too few.": lambda v, y, w, rounds: _adaboost(v, y, w, rounds - 1),
}
TRAINING.add(
    "adaboost",
    _adaboost,
    _draw_training,
    hint,
    mistakes,
    accepts=_same_classifier,
    needs=["stump", "best_threshold", "best_stump", "boosting_round"],
)

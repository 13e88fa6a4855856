"""Notebook 4: stumps and AdaBoost."""

from typing import Any

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats
from labkit.route import boost, paper
from labkit_course.exercises.exercise import Arguments, Exercise, same

_VALUES, _LABELS = np.array([3.0, 1, 4, 2, 5]), np.array([1, -1, -1, -1, 1])
_WEIGHTS = np.array([0.3, 0.1, 0.15, 0.2, 0.25])


def _stump(values: Floats, threshold: float, parity: int) -> Floats:
    return paper.stump_votes(np.reshape(values, (-1, 1)), (0, threshold, parity))


def _draw_stump(rng: Generator) -> Arguments:
    values = rng.integers(-4, 5, 7) / 2
    return values, float(rng.choice(values)), int(rng.choice([-1, 1]))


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


EXERCISES = [
    Exercise(
        "stump",
        _stump,
        _draw_stump,
        "np.where(condition, a, b) chooses between a and b for each value.",
        {
            "A value that equals the threshold is not above it.": (
                lambda v, t, p: _stump(v, t - 1e-9, p)
            ),
            "The parity is not used.": lambda v, t, p: _stump(v, t, 1),
            "The votes are the wrong way round. Above the threshold, the vote is the parity.": (
                lambda v, t, p: _stump(v, t, -p)
            ),
            "The other vote is minus the parity, not 0.": lambda v, t, p: p * (v > t),
            "np.sign gives 0 at the threshold itself, and a stump must always vote.": (
                lambda v, t, p: p * np.sign(v - t)
            ),
        },
        examples=[(np.array([1.0, 2, 3]), 2, -1)],
    ),
    Exercise(
        "best_threshold",
        _best_threshold,
        _draw_feature,
        "Sort the labels and the weights in the same order as the values. Count the cut below "
        "all the values too, but none between equal values. Check that the error "
        "belongs to the threshold that you return.",
        {
            "You tried only parity +1. With parity -1, the error is 1 minus that.": (
                _with_parity_one
            ),
            "The parity is the wrong way round.": _with_parity_turned,
            "You cut between two equal values, which no threshold can do.": _parting_equal_values,
            "Put the threshold midway between two values, not on one of them.": _on_a_value,
        },
        examples=[(_VALUES, _LABELS, _WEIGHTS)],
        accepts=_as_good_a_threshold,
    ),
    Exercise(
        "best_stump",
        paper.best_stump,
        lambda rng: _draw_examples(rng, int(rng.integers(3, 6)), 10),
        "Call best_threshold on each column, values[:, feature], and keep the one of least error.",
        {
            "You kept the greatest error. Keep the least.": _worst_stump,
            "You always return the last feature. Remember the least error so far.": (
                lambda v, y, w: _of_feature(v.shape[1] - 1, v, y, w)
            ),
            "You always return the first feature. Is the return inside the loop?": (
                lambda v, y, w: _of_feature(0, v, y, w)
            ),
        },
        accepts=_as_good_a_stump,
        needs=["best_threshold"],
    ),
    Exercise(
        "boosting_round",
        paper.boosting_round,
        _draw_round,
        "The mistakes are where votes != labels. They must gain weight, and the rest lose it.",
        {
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
        },
        examples=[(np.full(4, 0.25), np.array([1, 1, -1, 1]), np.array([1, 1, -1, -1]))],
    ),
    Exercise(
        "adaboost",
        _adaboost,
        lambda rng: (*_draw_examples(rng, 3, 30), int(rng.integers(2, 5))),
        "In each round: find the best stump, take its votes, and get α and the new weights. "
        "Append (feature, threshold, parity, alpha), in that order.",
        {
            "Every round picks the same stump. Hand the new weights on to the next round.": (
                lambda v, y, w, rounds: _adaboost(v, y, w, 1) * rounds
            ),
            "There is only one stump. Is the return inside the loop?": (
                lambda v, y, w, rounds: _adaboost(v, y, w, 1)
            ),
            "There is one round too few.": lambda v, y, w, rounds: _adaboost(v, y, w, rounds - 1),
        },
        accepts=_same_classifier,
        needs=["stump", "best_threshold", "best_stump", "boosting_round"],
    ),
]

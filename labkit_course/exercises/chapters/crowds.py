"""Notebook 9: fusion that allows for hidden sectors, and the filter over time."""

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats
from labkit_course.exercises.exercise import Arguments, Exercise


def _tolerant(ratios: Floats, hidden: float) -> Floats:
    return np.asarray(np.average([ratios, np.ones_like(ratios)], 0, [1 - hidden, hidden]))


def _draw_ratios(rng: Generator) -> Floats:
    """One ratio for each sector, or a table of them."""
    table = (2, 3) if rng.random() < 0.25 else ()
    return np.exp(rng.normal(0, 1.5, (rng.integers(3, 9), *table)))


def _chain_ratio(ratios: Floats, stay: float) -> Floats:
    """The backward algorithm, which reaches the same sum from the other end."""
    change = np.array([[stay, 1 - stay], [1 - stay, stay]])
    by_state = np.stack([ratios, np.ones_like(ratios)], axis=-1)
    still_to_come = np.ones(2)
    for sector in by_state[::-1]:
        still_to_come = (sector * still_to_come) @ change
    return np.asarray(still_to_come.mean(axis=-1))


def _filter_step(belief: Floats, moves: Floats, likelihood: Floats, carried: float) -> Floats:
    moves_or_carried = moves + carried * (1 / len(belief) - moves)
    joint = np.einsum("i,ij,j->j", belief, moves_or_carried, likelihood)
    return np.asarray(joint / joint.sum())


def _draw_step(rng: Generator) -> Arguments:
    ones = np.ones(rng.integers(3, 7))
    moves = rng.dirichlet(ones / 2, len(ones))
    return rng.dirichlet(ones), moves, 2 * rng.random(len(ones)), rng.uniform(0.05, 0.4)


EXERCISES = [
    Exercise(
        "tolerant",
        _tolerant,
        lambda rng: (_draw_ratios(rng), rng.uniform(0.05, 0.95)),
        "Mix each ratio with 1, which is the ratio of a hidden sector.",
        {
            "The weights are swapped. The ratio counts when the sector is not hidden.": (
                lambda ratios, hidden: _tolerant(ratios, 1 - hidden)
            ),
            "A hidden sector has the ratio 1, not 0.": lambda r, hidden: (1 - hidden) * r,
            "The ratio needs its weight, 1 - hidden.": lambda r, hidden: r + hidden,
            "A floor would end the veto too, but the rule here is a mixture.": np.maximum,
        },
        examples=[(np.array([0.0, 11]), 0.1)],
    ),
    Exercise(
        "chain_ratio",
        _chain_ratio,
        lambda rng: (_draw_ratios(rng), rng.uniform(0.6, 0.98)),
        "Work out both new totals from the old two before you overwrite either. Then multiply "
        "only the clear one by the ratio, and at the end return their sum.",
        {
            "`stay` is not used, so each sector is hidden regardless of its neighbour.": (
                lambda ratios, stay: _chain_ratio(ratios, 0.5)
            ),
            "stay and 1 - stay are swapped.": lambda ratios, stay: _chain_ratio(ratios, 1 - stay),
            "The two totals begin at a half each.": lambda *a: 2 * _chain_ratio(*a),
            "The ratio multiplies only the clear total. A hidden sector says nothing.": (
                lambda ratios, stay: np.prod(ratios, axis=0)
            ),
        },
        examples=[(np.array([9.0, 0]), 0.9)],
    ),
    Exercise(
        "filter_step",
        _filter_step,
        _draw_step,
        "Predict with belief @ moves, mix in the chance of being carried, multiply by the "
        "likelihood, and divide by the sum.",
        {
            "moves[i, j] leads from i to j, so the prediction is belief @ moves.": (
                lambda b, m, q, c: _filter_step(b, m.T, q, c)
            ),
            "The chance of being carried is not used.": lambda b, m, q, c: _filter_step(b, m, q, 0),
            "The belief is never moved.": lambda b, m, q, c: _filter_step(b, np.eye(len(b)), q, c),
            "Share `carried` among the places: divide it by their number.": (
                lambda b, m, q, c: _filter_step(b, (1 - c) * m + c, q, 0)
            ),
            "The likelihood is not used.": lambda b, m, q, c: _filter_step(b, m, q**0, c),
        },
    ),
]

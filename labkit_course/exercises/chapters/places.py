"""Notebooks 7 to 9: sectors, eigenspaces, their fusion, and fusion in a crowd and over time."""

from typing import Any

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats
from labkit.place import Eigenspace, aligned, choose_sectors, cut, sector_map, unit_norm
from labkit_course.exercises.exercise import Arguments, Chapter, Mistakes, same

SECTORS = Chapter("07-sectors.ipynb")
LOCALIZATION = Chapter("08-localization.ipynb")
CROWDS = Chapter("09-crowds.ipynb")
CHAPTERS = SECTORS, LOCALIZATION, CROWDS


# Exercise: describe_sectors


def _describe(panorama: Floats, width: int, step: int) -> Floats:
    return unit_norm(cut(panorama, width, step))


def _unscaled(panorama: Floats, width: int, step: int) -> Floats:
    return cut(panorama, width, step).reshape(-1, len(panorama) * width)


def _draw_panorama(rng: Generator) -> Arguments:
    step = int(rng.integers(1, 4))
    panorama = rng.random((rng.integers(2, 4), step * rng.integers(5, 9)))
    return panorama, step + int(rng.integers(1, 4)), step


hint = (
    "Sector k has the columns (k * step + np.arange(width)) % columns. Flatten it, and divide "
    "it by its own length."
)
mistakes: Mistakes = {
    "Divide each sector by its length, np.linalg.norm.": _unscaled,
    "Divide by the length, np.linalg.norm, and not by the sum.": (
        lambda *a: _unscaled(*a) / _unscaled(*a).sum(axis=1, keepdims=True)
    ),
    "Scale each sector by its own length, not by that of them all.": (
        lambda *a: _unscaled(*a) / np.linalg.norm(_unscaled(*a))
    ),
    "The last sectors are missing. They wrap round to the first columns.": (
        lambda p, width, step: _describe(p, width, step)[: (p.shape[1] - width) // step + 1]
    ),
    "Sectors overlap: they begin `step` columns apart, not `width`.": (
        lambda p, width, step: _describe(p, width, width)
    ),
}
examples: list[Arguments] = [(np.array([[3.0, 4, 0, 4]]), 2, 1)]
SECTORS.add("describe_sectors", _describe, _draw_panorama, hint, mistakes, examples)


# Exercise: fit_eigenspace


def _fit(vectors: Floats, dimensions: int) -> tuple[Floats, Floats]:
    space = Eigenspace.fit(vectors, dimensions)
    return space.mean, space.axes


def _eigenvectors(vectors: Floats) -> Floats:
    return np.linalg.eigh(np.cov(vectors.T)).eigenvectors


def _draw_cloud(rng: Generator) -> Arguments:
    """Points far from the origin, spread unevenly along slanting axes."""
    pixels = int(rng.integers(4, 8))
    slant = np.linalg.qr(rng.normal(size=(pixels, pixels)))[0]
    points = rng.normal(size=(rng.integers(12, 30), pixels)) * 0.6 ** np.arange(pixels)
    return points @ slant + rng.uniform(1, 3, pixels), int(rng.integers(1, 4))


def _same_space(answer: Any, expected: Any, arguments: Arguments) -> bool:
    """An axis is as good pointing either way."""
    mean, axes = answer
    signs = np.sign(np.sum(axes * expected[1], axis=1, keepdims=True))
    return same(mean, expected[0]) and same(axes, signs * expected[1])


hint = (
    "The mean is a vector, vectors.mean(axis=0). Take the eigenvectors of the covariance as "
    "rows, in order of falling eigenvalue."
)
mistakes = {
    "Subtract the mean before you take the covariance.": (
        lambda v, d: (v.mean(axis=0), np.linalg.svd(v).Vh[:d])
    ),
    "Those are the narrowest directions. eigh lists the smallest eigenvalue first.": (
        lambda v, d: (v.mean(axis=0), _eigenvectors(v).T[:d])
    ),
    "You took rows of eigh's result. The eigenvectors are its columns.": (
        lambda v, d: (v.mean(axis=0), _eigenvectors(v)[::-1][:d])
    ),
    "Transpose the axes, so that there is one axis in each row.": (
        lambda v, d: (v.mean(axis=0), _fit(v, d)[1].T)
    ),
    "Those are the right axes, but they go widest first.": (
        lambda v, d: (v.mean(axis=0), _fit(v, d)[1][::-1])
    ),
}
SECTORS.add(
    "fit_eigenspace",
    _fit,
    _draw_cloud,
    hint,
    mistakes,
    accepts=_same_space,
    alike=lambda answer, mistaken: same(np.abs(answer[1]), np.abs(mistaken[1])),
)


# Exercise: project


def _project(vectors: Floats, mean: Floats, axes: Floats) -> tuple[Floats, Floats]:
    space = Eigenspace(mean, axes)
    return space.project(vectors), space.residual(vectors)


def _draw_projection(rng: Generator) -> Arguments:
    vectors, dimensions = _draw_cloud(rng)
    mean, axes = _fit(vectors[4:], dimensions)
    return vectors[:4], mean.astype(float), axes.astype(float)


hint = (
    "The points are (vectors - mean) @ axes.T. Rebuild the vectors from them, and sum the "
    "squares of what is missing along each row."
)
mistakes = {
    "Subtract the mean first.": lambda v, mean, axes: _project(v, 0 * mean, axes),
    "Return the squared length of what is left out, with no square root.": (
        lambda *a: (_project(*a)[0], _project(*a)[1] ** 0.5)
    ),
    "Sum the squares over the pixels; do not average them.": (
        lambda v, *a: (_project(v, *a)[0], _project(v, *a)[1] / v.shape[1])
    ),
    "Give what is left out for each vector: sum with axis=1.": (
        lambda *a: (_project(*a)[0], _project(*a)[1].sum())
    ),
}
SECTORS.add("project", _project, _draw_projection, hint, mistakes)


# Exercise: bayes_update


def _scaled(numbers: Floats) -> Floats:
    return np.asarray(numbers / numbers.sum())


def _bayes_update(prior: Floats, likelihood: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.exp(sector_map.multiply(np.log(prior), np.log(likelihood)))


def _draw_bayes(rng: Generator) -> Arguments:
    shape = (2, 3) if rng.random() < 0.5 else (int(rng.integers(3, 7)),)
    return _scaled(rng.random(shape)), 3 * rng.random(shape)


hint = "Multiply entry by entry, and divide by the sum of the whole result."
mistakes = {
    "Divide by the sum, so that the answer adds up to 1.": lambda p, q: p * q,
    "Evidence is multiplied, not added.": lambda p, q: _scaled(p + q),
    "The prior is not used.": lambda p, q: _scaled(q),
    "Multiply the two; do not take the smaller.": lambda p, q: _scaled(np.minimum(p, q)),
    "Divide by the sum, not by the largest entry.": lambda p, q: p * q / np.max(p * q),
    "The whole table adds up to 1, not each row.": (
        lambda p, q: p * q / np.sum(p * q, axis=-1, keepdims=True)
    ),
}
examples = [(np.array([0.4, 0.4, 0.2]), np.array([0.9, 0.05, 0.1]))]
LOCALIZATION.add("bayes_update", _bayes_update, _draw_bayes, hint, mistakes, examples)


# Exercise: log_gaussian


def _log_gaussian(point: Floats, stored: Floats, variance: float) -> Floats:
    squared = np.einsum("...i,...i", stored, stored) - 2 * stored @ point + point @ point
    return sector_map.log_likelihood(squared, variance)[:, ::2]


def _draw_gaussian(rng: Generator) -> Arguments:
    dimensions = int(rng.integers(5, 8))
    return rng.normal(size=dimensions), rng.normal(size=(3, 4, dimensions)), rng.uniform(0.1, 0.8)


hint = "Sum the squared differences over the last axis, and divide by -2 times the variance."
mistakes = {
    "Far points must be unlikely: the minus sign is missing.": lambda *a: -_log_gaussian(*a),
    "The 2 in 2σ² is missing.": lambda *a: 2 * _log_gaussian(*a),
    "The variance is σ² already, so do not square it.": (
        lambda point, stored, variance: _log_gaussian(point, stored, variance**2)
    ),
    "Return the logarithm: leave np.exp out.": lambda *a: np.exp(_log_gaussian(*a)),
    "Sum over the dimensions; do not average them.": (
        lambda point, *a: _log_gaussian(point, *a) / len(point)
    ),
    "Brackets are missing: divide by (2 * variance).": (
        lambda point, stored, variance: _log_gaussian(point, stored, 1 / variance)
    ),
}
examples = [(np.array([1.0, 2]), np.array([[[1.0, 2], [4, 6]]]), 0.25)]
LOCALIZATION.add("log_gaussian", _log_gaussian, _draw_gaussian, hint, mistakes, examples)


# Exercise: add_mixtures


def _add_mixtures(logs: Floats) -> Floats:
    return sector_map.log_likelihood(-logs, variance=0.5)


def _between(logs: Floats, mixtures: Floats) -> Floats:
    return np.dstack([logs, mixtures]).reshape(len(logs), -1)


def _draw_table(rng: Generator) -> Arguments:
    """Some tables lie so far below zero that np.exp gives nothing but zeros."""
    return (rng.normal(rng.choice([-2, -2, -2, -900]), 2, (2, rng.integers(3, 6))),)


hint = (
    "The even columns are the old ones. For the odd ones use np.logaddexp, since np.exp of a "
    "very negative number is 0."
)
mistakes = {
    "You averaged the logarithms. Average the likelihoods, with np.logaddexp.": (
        lambda logs: _between(logs, (logs + np.roll(logs, -1, axis=1)) / 2)
    ),
    "That is the sum of the two. Halve it, by subtracting np.log(2).": (
        lambda logs: _between(logs, _add_mixtures(logs)[:, 1::2] + np.log(2))
    ),
    "You mixed each column with the one before. The next is np.roll(logs, -1, axis=1).": (
        lambda logs: _between(logs, np.roll(_add_mixtures(logs)[:, 1::2], 1, axis=1))
    ),
    "Each mixture goes between its two columns, not at the end.": (
        lambda logs: np.hstack([logs, _add_mixtures(logs)[:, 1::2]])
    ),
}
examples = [(np.log([[0.8, 0.2, 0.4]]),)]
LOCALIZATION.add("add_mixtures", _add_mixtures, _draw_table, hint, mistakes, examples)


# Exercise: fuse


def _fuse(logs: Floats, sectors: Any) -> Floats:
    return np.asarray(aligned(logs)[list(sectors)].sum(axis=0))


def _fuse_by(columns: int, logs: Floats, sectors: Any) -> Any:
    return sum(np.roll(logs[k], columns * k, axis=1) for k in sectors)


def _draw_logs(rng: Generator) -> Floats:
    """Some sectors fit nothing well, and yet have a clear winner, as a covered one does."""
    sectors = int(rng.integers(4, 8))
    spreads = rng.choice([1, 1, 2, 8], (sectors, 1, 1))
    return np.asarray(-spreads * rng.uniform(0.5, 3, (sectors, 3, 2 * sectors)))


def _draw_fusion(rng: Generator) -> Arguments:
    """The notebook lists sectors in a list, a tuple and a range, which index arrays differently."""
    logs = _draw_logs(rng)
    some = rng.choice(len(logs), rng.integers(1, 4), replace=False).tolist()
    return logs, [some, tuple(some), range(len(logs))][rng.integers(3)]


hint = (
    "Roll sector k's table back by 2 * k columns, along axis 1, and add the tables up. "
    "`sectors` may be a tuple, so loop over it, or index with list(sectors)."
)
mistakes = {
    "You shift the wrong way. Roll back, by -2 * k.": lambda *a: _fuse_by(2, *a),
    "A sector is two columns, since a mixture lies between each pair.": lambda *a: _fuse_by(-1, *a),
    "Shift each table before you add it.": lambda *a: _fuse_by(0, *a),
    "These are logarithms, so add them in order to multiply.": (
        lambda logs, sectors: aligned(logs)[list(sectors)].prod(axis=0)
    ),
    "Fuse only the sectors that are listed.": lambda logs, _: aligned(logs).sum(axis=0),
}
LOCALIZATION.add("fuse", _fuse, _draw_fusion, hint, mistakes)


# Exercise: best_pair


def _best_pair(logs: Floats) -> tuple[int, ...]:
    return tuple(choose_sectors(logs, 2))


def _best_pair_by(likelihood: float, posterior: float, logs: Floats) -> tuple[int, int]:
    """The best pair if the two terms of its merit had these weights."""
    first, second = np.triu_indices(len(logs), k=1)
    by_place = np.logaddexp.reduce(aligned(logs)[first] + aligned(logs)[second], axis=2)
    best, total = by_place.max(axis=1), np.logaddexp.reduce(by_place, axis=1)
    pair = np.argmax(likelihood * best + posterior * (best - total))
    return int(first[pair]), int(second[pair])


hint = (
    "For every pair of different sectors: fuse, sum over directions with np.logaddexp.reduce, "
    "and add the best place's log likelihood to its log posterior."
)
mistakes = {
    "You judge by the posterior alone, but even rubbish has a clear winner. Add the "
    "likelihood.": lambda logs: _best_pair_by(0, 1, logs),
    "You judge by the likelihood alone, but a bare wall fits everywhere. Add the "
    "posterior.": lambda logs: _best_pair_by(1, 0, logs),
    "You kept the worst pair.": lambda logs: _best_pair_by(-1, -1, logs),
}
LOCALIZATION.add(
    "best_pair",
    _best_pair,
    lambda rng: (_draw_logs(rng),),
    hint,
    mistakes,
    accepts=lambda answer, expected, _: sorted(answer) == sorted(expected),
    alike=lambda answer, mistaken: sorted(answer) == sorted(mistaken),
    needs=["fuse"],
)


# Exercise: tolerant


def _tolerant(ratios: Floats, hidden: float) -> Floats:
    return np.asarray(np.average([ratios, np.ones_like(ratios)], 0, [1 - hidden, hidden]))


def _draw_ratios(rng: Generator) -> Floats:
    """One ratio for each sector, or a table of them."""
    table = (2, 3) if rng.random() < 0.25 else ()
    return np.exp(rng.normal(0, 1.5, (rng.integers(3, 9), *table)))


def _ratios_and_hidden(rng: Generator) -> Arguments:
    return _draw_ratios(rng), rng.uniform(0.05, 0.95)


hint = "Mix each ratio with 1, which is the ratio of a hidden sector."
mistakes = {
    "The weights are swapped. The ratio counts when the sector is not hidden.": (
        lambda ratios, hidden: _tolerant(ratios, 1 - hidden)
    ),
    "A hidden sector has the ratio 1, not 0.": lambda r, hidden: (1 - hidden) * r,
    "The ratio needs its weight, 1 - hidden.": lambda r, hidden: r + hidden,
    "A floor would end the veto too, but the rule here is a mixture.": np.maximum,
}
examples = [(np.array([0.0, 11]), 0.1)]
CROWDS.add("tolerant", _tolerant, _ratios_and_hidden, hint, mistakes, examples)


# Exercise: chain_ratio


def _chain_ratio(ratios: Floats, stay: float) -> Floats:
    """The backward algorithm, which reaches the same sum from the other end."""
    change = np.array([[stay, 1 - stay], [1 - stay, stay]])
    by_state = np.stack([ratios, np.ones_like(ratios)], axis=-1)
    still_to_come = np.ones(2)
    for sector in by_state[::-1]:
        still_to_come = (sector * still_to_come) @ change
    return np.asarray(still_to_come.mean(axis=-1))


def _ratios_and_stay(rng: Generator) -> Arguments:
    return _draw_ratios(rng), rng.uniform(0.6, 0.98)


hint = (
    "Work out both new totals from the old two before you overwrite either. Then multiply "
    "only the clear one by the ratio, and at the end return their sum."
)
mistakes = {
    "`stay` is not used, so each sector is hidden regardless of its neighbour.": (
        lambda ratios, stay: _chain_ratio(ratios, 0.5)
    ),
    "stay and 1 - stay are swapped.": lambda ratios, stay: _chain_ratio(ratios, 1 - stay),
    "The two totals begin at a half each.": lambda *a: 2 * _chain_ratio(*a),
    "The ratio multiplies only the clear total. A hidden sector says nothing.": (
        lambda ratios, stay: np.prod(ratios, axis=0)
    ),
}
examples = [(np.array([9.0, 0]), 0.9)]
CROWDS.add("chain_ratio", _chain_ratio, _ratios_and_stay, hint, mistakes, examples)


# Exercise: filter_step


def _filter_step(belief: Floats, moves: Floats, likelihood: Floats, carried: float) -> Floats:
    moves_or_carried = moves + carried * (1 / len(belief) - moves)
    joint = np.einsum("i,ij,j->j", belief, moves_or_carried, likelihood)
    return np.asarray(joint / joint.sum())


def _draw_step(rng: Generator) -> Arguments:
    ones = np.ones(rng.integers(3, 7))
    moves = rng.dirichlet(ones / 2, len(ones))
    return rng.dirichlet(ones), moves, 2 * rng.random(len(ones)), rng.uniform(0.05, 0.4)


hint = (
    "Predict with belief @ moves, mix in the chance of being carried, multiply by the "
    "likelihood, and divide by the sum."
)
mistakes = {
    "moves[i, j] leads from i to j, so the prediction is belief @ moves.": (
        lambda b, m, q, c: _filter_step(b, m.T, q, c)
    ),
    "The chance of being carried is not used.": lambda b, m, q, c: _filter_step(b, m, q, 0),
    "The belief is never moved.": lambda b, m, q, c: _filter_step(b, np.eye(len(b)), q, c),
    "Share `carried` among the places: divide it by their number.": (
        lambda b, m, q, c: _filter_step(b, (1 - c) * m + c, q, 0)
    ),
    "The likelihood is not used.": lambda b, m, q, c: _filter_step(b, m, q**0, c),
}
CROWDS.add("filter_step", _filter_step, _draw_step, hint, mistakes)

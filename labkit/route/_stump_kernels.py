"""Fast twins of `paper.best_stump` and of Σ α·`paper.stump_votes`. They add no new idea.

Give each example the signed weight w·y. A stump's *edge*, Σ w·y·h = 1 − 2·error, is then the signed
weight above its threshold minus that below it. So with the examples sorted once by each feature,
one running sum tries all of a feature's thresholds.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.kernels import kernel, thread_count

T = TypeVar("T")

_VALUES_PER_THREAD = 400_000  # with less work than this, waking a thread costs more than it saves
_SORTED_AT_ONCE = 256  # features; their keys then stay in the processor's cache
_SPARE_BITS = 29  # float64 has this many more bits of mantissa than float32


@contextmanager
def fast_stump_search(
    values: Floats, labels: Floats | Ints, tried: int | None = None, seed: int = 0
) -> Iterator[Callable[[Floats], tuple[int, float, int]]]:
    """A weak learner for `values` (examples, features), among all features or `tried` random ones.

    It maps the examples' weights to a feature, a threshold and a parity.
    """
    by_feature = np.ascontiguousarray(values.T)
    features, examples = by_feature.shape
    every_feature = np.arange(features)
    order = np.empty(by_feature.shape, dtype=np.uint16 if examples <= 2**16 else np.uint32)
    rng = np.random.default_rng(seed)

    def sort(part: slice) -> None:
        sort_examples(by_feature[part], order[part])

    def weak_learner(weights: Floats) -> tuple[int, float, int]:
        candidates = every_feature if tried is None else rng.integers(features, size=tried)
        signed = weights * labels

        def search(part: slice) -> tuple[float, int, float]:
            return _best_candidate(by_feature, order, signed, candidates[part])

        found = _spread(threads, search, len(candidates), examples)
        edge, feature, threshold = max(found, key=lambda stump: abs(stump[0]))
        return feature, threshold, 1 if edge >= 0 else -1

    with ThreadPoolExecutor(thread_count()) as threads:
        _spread(threads, sort, features, examples)
        yield weak_learner


def summed_votes(values: Floats, features: Ints, thresholds: Floats, votes: Floats) -> Floats:
    """For each example, the `votes` whose feature is above its threshold, less the others."""
    # With one set of types for every caller, the kernel is compiled only once.
    stumps = features.astype(np.int64), thresholds.astype(np.float64), votes.astype(np.float64)
    return _add_votes(np.ascontiguousarray(values.T), *stumps)


def sort_examples(values: Floats, order: Ints) -> None:
    """Fill each row of `order` with the examples in rising order of that row of `values`."""
    if values.dtype != np.float32:
        order[:] = np.argsort(values, axis=1)
        return
    # Widening to float64 leaves the low bits free to carry the index: twice as fast as argsort.
    for first in range(0, len(values), _SORTED_AT_ONCE):
        block = slice(first, first + _SORTED_AT_ONCE)
        keys = values[block].astype(np.float64).view(np.int64)
        keys |= np.arange(values.shape[1])
        keys.view(np.float64).sort(axis=1)
        order[block] = keys & (2**_SPARE_BITS - 1)


def _spread(threads: Executor, work: Callable[[slice], T], features: int, examples: int) -> list[T]:
    """Do `work` on consecutive slices of the features, the first slice on this thread."""
    parts = max(1, min(thread_count(), features * examples // _VALUES_PER_THREAD))
    size = math.ceil(features / parts)
    others = [threads.submit(work, slice(k, k + size)) for k in range(size, features, size)]
    return [work(slice(0, size)), *(other.result() for other in others)]


@kernel
def _best_candidate(
    values: Floats, order: Ints, signed: Floats, candidates: Ints
) -> tuple[float, int, float]:
    """Edge, feature and threshold of the best candidate; a negative edge means parity -1."""
    best = 0.0, int(candidates[0]), -np.inf
    half, last = signed.sum() / 2, len(candidates) - 1
    for k in range(0, len(candidates), 4):
        # Four sums at once keep the processor busy. They ignore ties, so they only bound the edge.
        four = (
            candidates[k],
            candidates[min(k + 1, last)],
            candidates[min(k + 2, last)],
            candidates[min(k + 3, last)],
        )
        a, b, c, d = order[four[0]], order[four[1]], order[four[2]], order[four[3]]
        sum_a = sum_b = sum_c = sum_d = half
        top_a = top_b = top_c = top_d = abs(half)
        for rank in range(len(signed)):
            sum_a -= signed[a[rank]]
            sum_b -= signed[b[rank]]
            sum_c -= signed[c[rank]]
            sum_d -= signed[d[rank]]
            top_a, top_b = max(top_a, abs(sum_a)), max(top_b, abs(sum_b))
            top_c, top_d = max(top_c, abs(sum_c)), max(top_d, abs(sum_d))
        tops = top_a, top_b, top_c, top_d
        for i in range(4):
            if 2 * tops[i] > abs(best[0]):
                edge, threshold = _best_threshold(values[four[i]], order[four[i]], signed, half)
                if abs(edge) > abs(best[0]):
                    best = edge, int(four[i]), threshold
    return best


@kernel
def _best_threshold(
    values: Floats, order: Ints, signed: Floats, half: float
) -> tuple[float, float]:
    running, best, threshold = half, half, -np.inf
    for rank in range(len(order) - 1):
        running -= signed[order[rank]]
        if abs(running) > abs(best):
            below, above = np.float64(values[order[rank]]), np.float64(values[order[rank + 1]])
            if below < above:  # no threshold can part equal values
                middle = below / 2 + above / 2
                best, threshold = running, float(middle if middle < above else below)
    return 2 * best, threshold


@kernel
def _add_votes(values: Floats, features: Ints, thresholds: Floats, votes: Floats) -> Floats:
    total = np.zeros(values.shape[1])
    for stump in range(len(votes)):
        feature, threshold, vote = features[stump], thresholds[stump], votes[stump]
        for example in range(len(total)):
            total[example] += vote if values[feature, example] > threshold else -vote
    return total

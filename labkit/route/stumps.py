"""The exact search for the best stump, which is where boosting spends its time.

A stump votes +1 on one side of a threshold on one feature, and -1 on the other. Give each example
the signed weight w·y. A stump's *edge*, Σ w·y·h = 1 − 2·error, is then the signed weight above the
threshold minus that below it. So with each feature sorted once, a round is one running sum.
"""

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.kernels import kernel


def sort_examples(values: Floats, order: Ints) -> None:
    """Fill each row of `order` with the examples in rising order of that row of `values`."""
    if values.dtype != np.float32:
        order[:] = np.argsort(values, axis=1)
        return
    # Widening to float64 leaves 29 low bits free to carry the index: twice as fast as argsort.
    for first in range(0, len(values), 256):
        keys = values[first : first + 256].astype(np.float64).view(np.int64)
        keys |= np.arange(values.shape[1])
        keys.view(np.float64).sort(axis=1)
        order[first : first + 256] = keys & (2**29 - 1)


@kernel
def best_stump(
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
def add_votes(
    values: Floats, features: Ints, thresholds: Floats, votes: Floats, total: Floats
) -> None:
    for stump in range(len(votes)):
        feature, threshold, vote = features[stump], thresholds[stump], votes[stump]
        for example in range(len(total)):
            total[example] += vote if values[feature, example] > threshold else -vote

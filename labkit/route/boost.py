"""Discrete AdaBoost with stumps (Freund and Schapire), as Viola and Jones use it."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Floats, Ints
from labkit.kernels import thread_count
from labkit.progress import track
from labkit.route.stumps import best_stump, sort_examples

T = TypeVar("T")

_LEAST_ERROR = 1e-10  # gives a faultless stump a large vote, not an infinite one
_VALUES_PER_THREAD = 400_000  # with less work than this, waking a thread costs more than it saves


@dataclass(frozen=True, eq=False)
class Stumps:
    """Stump t votes `parities[t]` where feature `features[t]` is above `thresholds[t]`, and the
    opposite elsewhere. Its vote counts `alphas[t]`."""

    features: Ints
    thresholds: Floats
    parities: Ints
    alphas: Floats

    def __post_init__(self) -> None:
        parts = self.features, self.thresholds, self.parities, self.alphas
        if any(part.shape != (len(self),) for part in parts) or np.any(self.features < 0):
            raise InputError("Each stump needs a feature, a threshold, a parity and an alpha.")

    def __len__(self) -> int:
        return len(self.alphas)

    def __repr__(self) -> str:
        return f"Stumps({len(self)} rounds)"

    def votes(self, features: ArrayLike) -> Floats:
        """α·h for each example and stump: (examples, rounds)."""
        table = _as_table(features)
        if table.shape[1] <= self.features.max(initial=0):
            raise InputError(f"features has {table.shape[1]} columns, fewer than in training.")
        vote = self.parities * self.alphas
        return np.where(table[:, self.features] > self.thresholds, vote, -vote)

    def margin(self, features: ArrayLike) -> Floats:
        """Σ α·h for each example. Its sign is the class, and its size the confidence."""
        return np.asarray(self.votes(features).sum(axis=1))


def fit(
    features: ArrayLike,
    labels: ArrayLike,
    rounds: int = 100,
    *,
    tried: int | None = None,
    rate: float = 1.0,
    seed: int = 0,
) -> Stumps:
    """Boost stumps on `features` (examples, features) and `labels` of +1 and -1.

    Each round takes the exact best stump, among all features or among `tried` random ones. `rate`
    shrinks each vote. Boosting ends early once a stump is faultless or none beats chance.
    """
    values = np.ascontiguousarray(_as_table(features).T)
    count, examples = values.shape
    y = _as_labels(labels, examples)
    check_count("rounds", rounds, 1, 100_000)
    check_range("rate", rate, 1e-3, 1)
    if tried is not None:
        check_count("tried", tried, 1)
    rng = np.random.default_rng(seed)
    everything = np.arange(count)
    order = np.empty(values.shape, dtype=np.uint16 if examples <= 2**16 else np.uint32)
    weights = np.full(examples, 1 / examples)
    chosen = []
    with ThreadPoolExecutor(thread_count()) as threads:
        spread = partial(_spread, threads, examples)
        spread(count, lambda part: sort_examples(values[part], order[part]))
        for _ in track(range(rounds), "Boosting"):
            candidates = everything if tried is None else rng.integers(count, size=tried)
            search = partial(_search, values, order, weights * y, candidates)
            edge, feature, threshold = max(spread(len(candidates), search), key=lambda s: abs(s[0]))
            error = max((1 - abs(edge)) / 2, _LEAST_ERROR)
            parity = 1 if edge >= 0 else -1
            alpha = rate * 0.5 * np.log((1 - error) / error)
            chosen.append((feature, threshold, parity, alpha))
            if error == _LEAST_ERROR or (tried is None and abs(edge) < _LEAST_ERROR):
                break
            votes = np.where(values[feature] > np.float64(threshold), parity, -parity)
            weights = weights * np.where(votes == y, np.exp(-alpha), np.exp(alpha))
            weights /= weights.sum()
    picked, thresholds, parities, alphas = np.array(chosen).T.copy()
    return Stumps(picked.astype(np.int32), thresholds, parities.astype(np.int8), alphas)


def _search(
    values: Floats, order: Ints, signed: Floats, candidates: Ints, part: slice
) -> tuple[float, int, float]:
    return best_stump(values, order, signed, candidates[part])


def _spread(threads: Executor, examples: int, count: int, work: Callable[[slice], T]) -> list[T]:
    """Do `work` on consecutive slices of `count` features, the first slice on this thread."""
    size = -(-count // max(1, min(thread_count(), count * examples // _VALUES_PER_THREAD)))
    others = [threads.submit(work, slice(k, k + size)) for k in range(size, count, size)]
    return [work(slice(0, size)), *(other.result() for other in others)]


def _as_table(features: ArrayLike) -> Floats:
    table = np.asarray(features)
    if table.ndim != 2 or table.size == 0 or table.dtype.kind not in "buif":
        raise InputError(f"features must be numbers, (examples, features), not {table.shape}.")
    if not np.isfinite(table).all():
        raise InputError("features holds NaN or infinity; remove or fill those entries.")
    return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)


def _as_labels(labels: ArrayLike, examples: int) -> Floats:
    y = np.asarray(labels)
    if y.shape != (examples,):
        raise InputError(f"labels must have shape ({examples},), one per example, not {y.shape}.")
    if set(y.tolist()) != {-1, 1}:
        raise InputError("labels must all be +1 or -1, with both classes present.")
    return y.astype(np.float64)

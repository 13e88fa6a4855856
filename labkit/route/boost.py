"""Discrete AdaBoost with stumps (Freund and Schapire), as Viola and Jones use it."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_count
from labkit.geometry import Floats, Ints
from labkit.kernels import thread_count
from labkit.progress import track
from labkit.route.stumps import add_votes, best_stump, sort_examples

T = TypeVar("T")
Round = Callable[[Floats, Floats, Floats], tuple[float, Floats]]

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

    def margin(self, features: ArrayLike) -> Floats:
        """Σ α·h for each example. Its sign is the class, and its size the confidence."""
        table = _as_table(features)
        if table.shape[1] <= self.features.max(initial=0):
            raise InputError(f"features has {table.shape[1]} columns, fewer than in training.")
        margins, votes = np.zeros(len(table)), (self.parities * self.alphas).astype(np.float64)
        stumps = self.features.astype(np.int64), self.thresholds.astype(np.float64), votes
        add_votes(np.ascontiguousarray(table.T), *stumps, margins)
        return margins

    def first(self, rounds: int) -> "Stumps":
        """The classifier as it stood after so many rounds."""
        parts = self.features, self.thresholds, self.parities, self.alphas
        return Stumps(*(part[:rounds] for part in parts))  # type: ignore[arg-type]


def boosting_round(weights: Floats, votes: Floats, labels: Floats) -> tuple[float, Floats]:
    """A stump's α, and the new weights: its mistakes count for more in the next round."""
    error = min(max(weights[votes != labels].sum(), _LEAST_ERROR), 1 - _LEAST_ERROR)
    alpha = 0.5 * np.log((1 - error) / error)
    weights = weights * np.exp(-alpha * labels * votes)
    return alpha, weights / weights.sum()


def fit(
    features: ArrayLike,
    labels: ArrayLike,
    rounds: int = 100,
    *,
    tried: int | None = None,
    seed: int = 0,
    weights: ArrayLike | None = None,
    update: Round = boosting_round,
) -> Stumps:
    """Boost stumps on `features` (examples, features) and `labels` of +1 and -1.

    Each round takes the exact best stump, among all features or among `tried` random ones.
    The examples start with equal `weights` unless those are given. Boosting ends early once a
    stump is faultless or none beats chance.
    """
    values = np.ascontiguousarray(_as_table(features).T)
    count, examples = values.shape
    y = _as_labels(labels, examples)
    check_count("rounds", rounds, 1, 100_000)
    if tried is not None:
        check_count("tried", tried, 1)
    rng = np.random.default_rng(seed)
    everything = np.arange(count)
    order = np.empty(values.shape, dtype=np.uint16 if examples <= 2**16 else np.uint32)
    w = _as_weights(weights, examples)
    chosen = []
    with ThreadPoolExecutor(thread_count()) as threads:
        spread = partial(_spread, threads, examples)
        spread(count, lambda part: sort_examples(values[part], order[part]))
        for _ in track(range(rounds), "Boosting"):
            candidates = everything if tried is None else rng.integers(count, size=tried)
            search = partial(_search, values, order, w * y, candidates)
            edge, feature, threshold = max(spread(len(candidates), search), key=lambda s: abs(s[0]))
            parity = 1.0 if edge >= 0 else -1.0
            votes = np.where(values[feature] > np.float64(threshold), parity, -parity)
            alpha, w = update(w, votes, y)
            chosen.append((feature, threshold, parity, alpha))
            if np.array_equal(votes, y) or (tried is None and abs(edge) < _LEAST_ERROR):
                break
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
    if not np.isfinite([table.min(), table.max()]).all():
        raise InputError("features holds NaN or infinity; remove or fill those entries.")
    return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)


def _as_labels(labels: ArrayLike, examples: int) -> Floats:
    y = np.asarray(labels)
    if y.shape != (examples,):
        raise InputError(f"labels must have shape ({examples},), one per example, not {y.shape}.")
    if set(y.tolist()) != {-1, 1}:
        raise InputError("labels must all be +1 or -1, with both classes present.")
    return y.astype(np.float64)


def _as_weights(weights: ArrayLike | None, examples: int) -> Floats:
    w = np.ones(examples) if weights is None else np.asarray(weights, dtype=np.float64)
    if w.shape != (examples,) or not np.all((w > 0) & np.isfinite(w)):
        raise InputError(f"weights must be {examples} positive numbers, one per example.")
    return np.asarray(w / w.sum())

"""The published method, from top to bottom. Section numbers are the paper's.

Baddeley, Graham, Philippides and Husbands, "Route Learning Through Classification".

1. Take views that face along the route, and views that face away from it (section 2).
2. Measure a pool of random Haar-like features on each (section 2.1; `haar.PATTERNS` draws them).
3. Let AdaBoost choose a hundred, and weigh their votes (section 2.1).
4. To follow the route, score the view in several directions, and turn to the weighted mean of
   those that the classifier accepts (section 2.3; `lk.scan` does the looking).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_count
from labkit.geometry import Floats, Ints
from labkit.panorama import Image
from labkit.progress import track
from labkit.recording import Recording
from labkit.route._stump_kernels import fast_stump_search, summed_votes
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.features import Pool, as_feature_table, random_pool
from labkit.route.sampling import Sampling, sample
from labkit.route.steering import mean_direction
from labkit.tags import saved_as

# The paper's settings, all from section 2.
COLUMNS = 36  # ten degrees a pixel
SAMPLING = Sampling(negatives_deg=(45,), noise_deg=float(np.degrees(0.1)))
POOL_SIZE = 10_000
ROUNDS = 100

MAX_ROUNDS = 100_000  # far beyond any use, so that a mistyped number is refused at once
_LEAST_ERROR = 1e-10  # gives a faultless stump a large vote, not an infinite one

Stump = tuple[int, float, int]  # a feature j, a threshold θ and a parity p
WeakLearner = Callable[[Floats], Stump]  # from the examples' weights to a stump
Round = Callable[[Floats, Floats, Floats], tuple[float, Floats]]  # as `boosting_round`


# Sections 2 and 2.3: from a recording to a classifier.


def train_paper(
    recording: Recording,
    *,
    seed: int,
    eye: Eye = OPEN_EYE,
    sampling: Sampling = SAMPLING,
    features: str = "haar",
    pool_size: int = POOL_SIZE,
    rounds: int = ROUNDS,
) -> PaperModel:
    """Learn a route as published. This is `lk.train(recording, "paper")`.

    Parameters
    ----------
    recording : Recording
        Views that face along the route.
    seed : int
        Chooses the pool of features and the noise in each view's direction.
    eye : Eye
        What is seen. Left open, it has 10° a pixel and takes the greys as they are.
    sampling : Sampling
        Which views are positive and which negative.
    features : {"haar", "gabor"}
        Gabor filters are the paper's proposal for future work (section 5).
    pool_size, rounds : int
        How many features are on offer, and how many are chosen.

    Returns
    -------
    PaperModel
    """
    eye = eye.fitted(recording, COLUMNS)
    pool = random_pool(features, pool_size, recording, sampling, eye, seed)
    examples = sample(recording, sampling, eye, seed)
    values, labels = pool.values(examples.views), examples.labels

    weights = np.full(len(labels), 1 / len(labels))  # W₁(i) = 1 / m
    with fast_stump_search(values, labels) as weak_learner:  # `best_stump`, compiled
        stumps = adaboost(values, labels, weights, weak_learner, rounds, boosting_round)
    return PaperModel(eye, *drop_unused(pool, stumps))


# Section 2.1: the weak learner. A stump is one feature with a threshold.


def stump_votes(values: Floats, stump: Stump) -> Floats:
    """h(x) for each row of `values` (examples, features): p where f_j(x) > θ, and −p elsewhere.

    The paper writes h_j(x) = [p_j f_j(x) < p_j θ_j], which is the same with p's sign turned.
    """
    feature, threshold, parity = stump
    above = values[:, feature].astype(np.float64) > threshold
    return np.where(above, 1.0, -1.0) * parity


def best_stump(values: Floats, labels: Floats, weights: Floats) -> Stump:
    """The stump of least weighted error ε = Σ W(i)·[h(x_i) ≠ y_i], found by trying them all."""
    best, least_error = (0, -np.inf, 1), np.inf
    for feature in range(values.shape[1]):
        levels = np.unique(values[:, feature]).astype(np.float64)
        between_levels = (levels[:-1] + levels[1:]) / 2
        for threshold in [-np.inf, *between_levels]:
            for parity in 1, -1:
                stump = feature, threshold, parity
                error = weights[stump_votes(values, stump) != labels].sum()
                if error < least_error:
                    best, least_error = stump, error
    return best


# Section 2.1: AdaBoost, as in the paper's pseudocode.


def adaboost(
    values: Floats,
    labels: Floats | Ints,
    weights: Floats,
    weak_learner: WeakLearner,
    rounds: int,
    update: Round,
) -> Stumps:
    """In each round, find a stump, give it a say, and make its mistakes count for more."""
    check_count("rounds", rounds, 1, MAX_ROUNDS)
    labels = labels.astype(np.float64)
    chosen = []
    for _ in track(range(rounds), "Boosting"):  # for t = 1, ..., T
        stump = weak_learner(weights)  # the h_t of least error with respect to W_t
        votes = stump_votes(values, stump)
        alpha, weights = update(weights, votes, labels)  # α_t and W_{t+1}
        chosen.append((*stump, alpha))
        if np.array_equal(votes, labels):
            break  # a faultless stump leaves nothing to learn
    features, thresholds, parities, alphas = np.array(chosen).T.copy()
    return Stumps(features.astype(np.int32), thresholds, parities.astype(np.int8), alphas)


def boosting_round(weights: Floats, votes: Floats, labels: Floats) -> tuple[float, Floats]:
    """Weigh one stump, and reweigh the examples.

    Parameters
    ----------
    weights : array of shape (examples,)
        W_t, which sums to 1.
    votes, labels : arrays of shape (examples,)
        The stump's answers h_t(x_i) and the right ones y_i, each +1 or -1.

    Returns
    -------
    alpha : float
        α_t = ½ ln((1 − ε_t) / ε_t), where ε_t is the weight of the stump's mistakes.
    weights : array of shape (examples,)
        W_{t+1}(i) = W_t(i) exp(−α_t y_i h_t(x_i)) / Z_t, where Z_t makes the sum 1.
    """
    error = weights[votes != labels].sum()
    error = min(max(error, _LEAST_ERROR), 1 - _LEAST_ERROR)
    alpha = 0.5 * np.log((1 - error) / error)
    weights = weights * np.exp(-alpha * labels * votes)
    return alpha, weights / weights.sum()


# Section 2.1: the strong classifier H(x) = sign(Σ α_t h_t(x)), with confidence |Σ α_t h_t(x)|.


@saved_as("stumps")
@dataclass(frozen=True, eq=False)
class Stumps:
    """A strong classifier: the stumps that boosting chose, in order.

    Attributes
    ----------
    features, thresholds, parities, alphas : arrays of shape (rounds,)
        Stump t votes `parities[t]` where feature `features[t]` is above `thresholds[t]`, and the
        opposite elsewhere. Its vote counts `alphas[t]`.
    """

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
        """Σ α_t h_t(x) for each example.

        Parameters
        ----------
        features : array of shape (examples, features)
            With the same columns as in training.

        Returns
        -------
        array of shape (examples,)
            The sign is the class, and the size is the confidence.
        """
        values = as_feature_table(features)
        if values.shape[1] <= self.features.max(initial=0):
            raise InputError(f"features has {values.shape[1]} columns, fewer than in training.")
        return summed_votes(values, self.features, self.thresholds, self.parities * self.alphas)

    def first(self, rounds: int) -> Stumps:
        """The classifier as it stood part-way through training.

        Parameters
        ----------
        rounds : int
            How many stumps to keep.

        Returns
        -------
        Stumps
        """
        kept = slice(rounds)
        return Stumps(
            self.features[kept], self.thresholds[kept], self.parities[kept], self.alphas[kept]
        )


def drop_unused(pool: Pool, stumps: Stumps) -> tuple[Pool, Stumps]:
    """Keep only the features that a stump reads, and only the precision that features have."""
    used, renumbered = np.unique(stumps.features, return_inverse=True)
    return pool.take(used), replace(
        stumps,
        features=renumbered.astype(np.min_scalar_type(len(used))),
        thresholds=stumps.thresholds.astype(np.float32),
        alphas=stumps.alphas.astype(np.float32),
    )


# Section 2.3: following the route.


@saved_as("paper-classifier")
@dataclass(frozen=True, eq=False)
class PaperModel:
    """A route, remembered as a classifier of views.

    Attributes
    ----------
    eye : Eye
    pool : HaarPool or GaborPool
        The features that the stumps read.
    stumps : Stumps
    boundary : float
        The score that parts views on the route from views off it.
    """

    eye: Eye
    pool: Pool
    stumps: Stumps
    boundary: float = 0.0

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.stumps)} stumps on a {type(self.pool).__name__})"

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        """Σ α_t h_t(x) for the view x after each left turn. See `lk.Familiarity`."""
        views = self.eye.views(panorama, offsets_deg)
        return self.stumps.margin(self.pool.values(views))

    def steer(self, offsets_deg: Floats, scores: Floats) -> float | None:
        """The mean of the positive directions, weighted by confidence; None if there is none."""
        return mean_direction(offsets_deg, weights=np.maximum(scores, 0))
